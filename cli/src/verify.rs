//! `oclrt verify`: distributes, exchanges and gathers a mesh, and compares it with a serial model.

use crate::library::{Runtime, ok};
use crate::session::{Overrides, Session, Wrong};
use crate::world::World;
use anyhow::{Context, Result, bail, ensure};
use openclruntime::config::Settings;
use openclruntime::ffi::*;
use openclruntime::geometry::Region;
use openclruntime::host::HostMemory;
use openclruntime::{Error, ErrorKind};
use std::ffi::c_int;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    case: Case,
    #[command(flatten)]
    overrides: Overrides,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Case {
    /// Global cells; one number stands for all three axes
    #[arg(long, value_name = "X,Y,Z", default_value = "32", value_parser = three_numbers, allow_hyphen_values = true)]
    pub size: [i64; 3],
    /// Ghost widths
    #[arg(long, value_name = "X,Y,Z", default_value = "1", value_parser = three_numbers, allow_hyphen_values = true)]
    pub ghost: [i64; 3],
    /// The periodic axes, such as xy, or none
    #[arg(long, value_name = "AXES", default_value = "none", value_parser = axes)]
    pub periodic: [bool; 3],
    /// Cuts each rank's cells into blocks with sides of at most this; 0 for no limit
    #[arg(long, value_name = "X,Y,Z", default_value = "0", value_parser = three_numbers, allow_hyphen_values = true)]
    pub block_size: [i64; 3],
    /// Variables in the one exchange
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    pub variables: u16,
    /// The type of their elements
    #[arg(
        long = "type",
        value_name = "TYPE",
        default_value = "f64",
        ignore_case = true
    )]
    pub element: Element,
}

#[derive(clap::ValueEnum, Clone, Copy)]
#[repr(i32)]
pub enum Element {
    F64 = OCLRT_F64,
    F32 = OCLRT_F32,
    I64 = OCLRT_I64,
    I32 = OCLRT_I32,
    I16 = OCLRT_I16,
    I8 = OCLRT_I8,
    U64 = OCLRT_U64,
    U32 = OCLRT_U32,
    U16 = OCLRT_U16,
    U8 = OCLRT_U8,
}

impl Element {
    fn size(self) -> usize {
        match self {
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::F32 | Self::I32 | Self::U32 => 4,
            Self::I16 | Self::U16 => 2,
            Self::I8 | Self::U8 => 1,
        }
    }
}

fn three_numbers(text: &str) -> Result<[i64; 3]> {
    let numbers = text.split(',').map(|number| number.trim().parse());
    match numbers.collect::<Result<Vec<_>, _>>()?[..] {
        [all] => Ok([all; 3]),
        [x, y, z] => Ok([x, y, z]),
        _ => bail!("give one number, or three with commas between them"),
    }
}

fn axes(text: &str) -> Result<[bool; 3]> {
    let text = text.to_lowercase();
    let is_known = text == "none" || text.chars().all(|letter| "xyz, ".contains(letter));
    ensure!(is_known, "give some of the letters x, y and z, or none");
    Ok(['x', 'y', 'z'].map(|axis| text.contains(axis)))
}

/// What a point holds before anything reaches it. No byte of the model has this value.
const UNTOUCHED: u8 = 0xFF;

impl Case {
    /// The model: the bytes of a global point, which may lie outside the domain.
    fn expected(&self, variable: c_int, point: [i64; 4]) -> impl Iterator<Item = u8> + use<> {
        let cell = (0..3).try_fold(i64::from(variable), |cell, axis| {
            let wrapped = point[axis].rem_euclid(self.size[axis]);
            (self.periodic[axis] || wrapped == point[axis])
                .then(|| cell * self.size[axis] + wrapped)
        });
        let random = |cell| fastrand::Rng::with_seed(cell as u64).u64(..).to_le_bytes();
        let bytes = cell.map_or([UNTOUCHED; 8], |cell| {
            random(cell).map(|byte| byte % UNTOUCHED)
        });
        bytes.into_iter().take(self.element.size())
    }

    fn compare(&self, what: &str, variable: c_int, points: Region, found: &[u8]) -> Result<()> {
        let values = points.points().zip(found.chunks(self.element.size()));
        let mut wrong = values
            .filter(|(point, value)| self.expected(variable, *point).ne(value.iter().copied()));
        let Some((point, value)) = wrong.next() else {
            return Ok(());
        };
        let expected: Vec<_> = self.expected(variable, point).collect();
        bail!(
            "{} points of variable {variable} are wrong in {what}; the first, at {:?}, has the bytes {value:02x?} and should have {expected:02x?}",
            1 + wrong.count(),
            &point[..3]
        )
    }

    /// Gives the number of values that this rank has compared in its blocks.
    pub fn verify(&self, session: &Session, settings: &Settings) -> Result<u64> {
        session.with_runtime(settings, |runtime| {
            let mesh = Mesh::distribute(self, session.world, runtime)?;
            let exchange = runtime.create_exchange(self.variables.into())?;
            ok(oclrt_exchange_run(runtime.handle, exchange))?;
            mesh.compare()
        })
    }
}

struct Mesh<'a> {
    case: &'a Case,
    world: &'a World,
    runtime: &'a Runtime,
    /// This rank's arrays, each with its global points.
    arrays: Vec<(oclrt_array, Region, HostMemory)>,
    /// The whole domain on rank 0, and nothing on the others.
    gathered: Region,
}

impl<'a> Mesh<'a> {
    fn distribute(case: &'a Case, world: &'a World, runtime: &'a Runtime) -> Result<Self> {
        let domain = oclrt_domain {
            size: case.size,
            ghost: case.ghost.map(|width| [width; 2]),
            periodic: case.periodic.map(c_int::from),
            max_block_size: case.block_size,
            ..Default::default()
        };
        runtime.decompose(domain, &[])?;
        let gathered = Region::spatial([0; 3], if world.is_root() { case.size } else { [0; 3] });
        let mut mesh = Self {
            case,
            world,
            runtime,
            arrays: Vec::new(),
            gathered,
        };
        let description = oclrt_variable {
            element: case.element as c_int,
            ..Default::default()
        };
        for number in 0..case.variables {
            let variable = runtime.add_variable(&format!("u{number}"), description)?;
            let mut values = mesh.blank(gathered)?;
            for (block, oclrt_block { size, offset, .. }) in (0..).zip(runtime.blocks()?) {
                let array = oclrt_array {
                    variable,
                    block,
                    ..Default::default()
                };
                let points = Region::spatial([0; 3], size).shifted(offset);
                let blank = mesh.blank(points)?;
                let memory = runtime.register(array, blank.len(), variable % 2 == 1)?;
                memory.write(&blank);
                mesh.arrays.push((array, points, memory));
            }
            let model = gathered
                .points()
                .flat_map(|point| case.expected(variable, point));
            values
                .iter_mut()
                .zip(model)
                .for_each(|(byte, value)| *byte = value);
            runtime.distribute(variable, &values)?;
        }
        Ok(mesh)
    }

    fn blank(&self, points: Region) -> Result<Vec<u8>> {
        let (size, mut bytes) = (
            (points.volume() as usize).saturating_mul(self.case.element.size()),
            Vec::new(),
        );
        bytes
            .try_reserve_exact(size)
            .with_context(|| format!("cannot allocate {size} bytes"))?;
        bytes.resize(size, UNTOUCHED);
        Ok(bytes)
    }

    fn compare(&self) -> Result<u64> {
        let mut verdict = Ok(());
        for variable in 0..self.case.variables.into() {
            let mut values = self.blank(self.gathered)?;
            self.runtime.gather(variable, &mut values)?;
            verdict = verdict.and_then(|()| {
                self.case
                    .compare("the gathered mesh", variable, self.gathered, &values)
            });
        }
        for &(array, points, memory) in &self.arrays {
            self.runtime.access(array, OCLRT_HOST, OCLRT_READ)?;
            let what = format!("block {}", array.block);
            verdict = verdict.and_then(|()| {
                self.case
                    .compare(&what, array.variable, points, &memory.to_vec())
            });
        }
        let verdict = verdict.map_err(|error| Error::new(ErrorKind::Invalid, error.to_string()));
        self.world
            .comm
            .agree(verdict)
            .map_err(|error| Wrong(error.message))?;
        Ok(self
            .arrays
            .iter()
            .map(|(_, points, _)| points.volume())
            .sum())
    }
}

pub fn run(world: &World, options: &Options) -> Result<ExitCode> {
    let session = Session::open(world, &options.overrides)?;
    let compared = options.case.verify(&session, &session.settings)?;
    let counts = world.comm.all_gather(&compared.to_ne_bytes())?;
    let total: u64 = counts
        .chunks(8)
        .map(bytemuck::pod_read_unaligned::<u64>)
        .sum();
    world.print(format_args!(
        "OK: all {total} cells and ghosts, and the gathered mesh, agree with the model\n{}; ranks: {}",
        session.device.info,
        world.ranks()
    ))?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CASE: Case = Case {
        size: [6, 4, 1],
        ghost: [1, 1, 0],
        periodic: [true, false, false],
        block_size: [3; 3],
        variables: 2,
        element: Element::U8,
    };

    /// What the comparison says once `meddle` has had the distributed mesh.
    fn complaint(meddle: impl FnOnce(&Mesh) -> Result<()>) -> String {
        let world = World::serial();
        let session = Session::open(&world, &Overrides::default()).unwrap();
        let outcome = session.with_runtime(&session.settings, |runtime| {
            let mesh = Mesh::distribute(&CASE, &world, runtime)?;
            meddle(&mesh)?;
            mesh.compare()
        });
        outcome.unwrap_err().downcast::<Wrong>().unwrap().0
    }

    /// Exchanges, and then changes one point of the second variable's first block.
    fn spoil(mesh: &Mesh, at: usize) -> Result<()> {
        ok(oclrt_exchange_run(
            mesh.runtime.handle,
            mesh.runtime.create_exchange(2)?,
        ))?;
        let (array, _, memory) = mesh.arrays[mesh.arrays.len() / 2];
        mesh.runtime.access(array, OCLRT_HOST, OCLRT_UPDATE)?;
        memory.part(at, 1).write(&[!memory.to_vec()[at]]);
        Ok(())
    }

    #[test]
    fn a_missing_exchange_fails() {
        assert!(complaint(|_| Ok(())).contains("of variable 0 are wrong in block 0"));
    }

    #[test]
    fn one_wrong_point_fails_wherever_it_lies() {
        for (at, place) in [
            (0, "block 0; the first, at [-1, -1, 0]"),
            (5, "block 0; the first, at [-1, 0, 0]"),
            (6, "the gathered mesh; the first, at [0, 0, 0]"),
        ] {
            let complaint = complaint(|mesh| spoil(mesh, at));
            assert!(
                complaint.starts_with(&format!("1 points of variable 1 are wrong in {place}")),
                "{complaint}"
            );
        }
    }
}
