//! What other thorns' routines do between the hooks.

use crate::carpet::{Carpet, digest, fill, here, inner, routine};
use crate::world::{RHS, U, block_of, points, world};
use openclruntime::Result;
use openclruntime::cactus::Scheduled;
use openclruntime::geometry::Region;

/// Something that other thorns do on the present level.
#[derive(Clone, Copy, Debug)]
pub enum Deed {
    Nothing,
    Undeclared,
    /// Has clauses that leave something out, in a thorn without device routines.
    HalfDeclared,
    Declared,
    Condition(&'static str),
    Mirror,
    Kernel,
    KernelThenHost,
    SyncByCall,
    Reduction,
    Output,
    ForeignOutput,
    Triggered,
    Steer,
    CopyFromPast,
}
use Deed::*;

pub const DEEDS: [Deed; 17] = [
    Nothing,
    Undeclared,
    HalfDeclared,
    Declared,
    Condition("flat"),
    Condition("radiation"),
    Condition("custom"),
    Mirror,
    Kernel,
    KernelThenHost,
    SyncByCall,
    Reduction,
    Output,
    ForeignOutput,
    Triggered,
    Steer,
    CopyFromPast,
];

pub fn clauses(name: &str, on_device: Option<bool>, reads: &str, writes: &str) -> Scheduled {
    let list = |text: &str| text.split_whitespace().map(String::from).collect();
    Scheduled {
        on_device,
        reads: list(reads),
        writes: list(writes),
        ..routine(name)
    }
}

/// The points of the present component within `depth` of a physical face.
fn physical_shell(depth: i64) -> Vec<Region> {
    let (_, level, component) = here(U);
    let mut depths = block_of(level, component)
        .is_outer
        .map(|sides| sides.map(|outer| depth * i64::from(outer)));
    depths[0][0] = 0;
    points().minus(&points().shrunk(&depths)).collect()
}

fn damp(_: &mut Carpet) -> Result<()> {
    fill(
        here(RHS),
        0,
        [inner(3)],
        digest(here(U), 1, [points()]) + digest(here(RHS), 0, [points()]),
    );
    Ok(())
}

fn apply_condition(condition: &str) {
    let falls_off = world(|world| world.parameters.contains_key("Boundary::radpower"));
    let depth = match condition {
        "custom" => 5,
        "radiation" if falls_off => 4,
        _ => 3,
    };
    let timelevels = 0..=usize::from(condition == "radiation");
    let inside = timelevels.map(|timelevel| digest(here(U), timelevel, physical_shell(depth)));
    fill(here(U), 0, physical_shell(2), inside.sum());
}

pub fn perform(carpet: &mut Carpet, deed: Deed) -> Result<()> {
    match deed {
        Nothing => Ok(()),
        Undeclared => carpet.call_local(&routine("Other::Damp"), damp),
        HalfDeclared => carpet.call_local(
            &clauses("Other::Half", None, "", "Wave::rhs(boundary)"),
            damp,
        ),
        Declared => carpet.call_local(
            &clauses(
                "Other::Edge",
                Some(false),
                "Wave::u_p(boundary)",
                "rhs(boundary)",
            ),
            |_| {
                fill(
                    here(RHS),
                    0,
                    physical_shell(1),
                    digest(here(U), 1, physical_shell(2)),
                );
                Ok(())
            },
        ),
        Condition(condition) => {
            world(|world| world.selected = Some(condition));
            carpet.call_local(&routine("Boundary::Boundary_ApplyPhysicalBCs"), |_| {
                apply_condition(condition);
                Ok(())
            })
        }
        Mirror => {
            world(|world| world.selected = Some("flat"));
            carpet.call_local(
                &routine("ReflectionSymmetry::ReflectionSymmetry_Apply"),
                |_| {
                    if here(U).1 == 0 {
                        let image = digest(here(U), 0, [points().with_axis(0, 3, 5)]);
                        fill(here(U), 0, [points().with_axis(0, 0, 2)], image);
                    }
                    Ok(())
                },
            )
        }
        Kernel => {
            let smooth = Scheduled {
                synced_groups: vec![U],
                ..clauses("Wave::Smooth", Some(true), "rhs", "Wave::state(interior)")
            };
            carpet.call_local(&smooth, |carpet| carpet.stencil(RHS, U))
        }
        KernelThenHost => carpet.call_local(&routine("Other::Mixed"), |carpet| {
            carpet.stencil(U, RHS)?;
            damp(carpet)?;
            carpet.combine((U, 0), 1.0, &[(RHS, 0, 0.5)])
        }),
        SyncByCall => carpet.call(&clauses("Other::Sync", Some(false), "", ""), |carpet| {
            carpet.hook(|thorn| thorn.sync_ahead(&[U]))?;
            carpet.sync(U)
        }),
        Reduction => carpet.call(
            &clauses("Other::Norm", Some(false), "Wave::u", ""),
            |carpet| {
                carpet.look_at(U, 3);
                Ok(())
            },
        ),
        Output => carpet.output(U),
        ForeignOutput => carpet
            .hook(|thorn| thorn.output_method("IOJpeg", None))
            .map(|()| carpet.look_at(RHS, 1)),
        Triggered => carpet
            .hook(|thorn| thorn.output_method("IOHDF5", Some(RHS)))
            .map(|()| carpet.look_at(RHS, 1)),
        Steer => {
            world(|world| world.set("Wave::gain", "0.375"));
            Ok(())
        }
        CopyFromPast => {
            carpet.call_local(&clauses("Wave::Restart", Some(true), "", ""), |carpet| {
                match &mut carpet.thorn {
                    Some(thorn) => thorn.copy_from_past(&[U]),
                    None => carpet.combine((U, 0), 0.0, &[(U, 1, 1.0)]),
                }
            })
        }
    }
}
