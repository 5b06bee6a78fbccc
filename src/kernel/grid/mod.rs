//! `OpenCLRunTime_CallKernel`: a thorn's loop body, run over a box of the current block.

mod bindings;
mod host;
mod recipe;
mod source;
mod tuning;

pub use bindings::Variables;
pub use host::{Constant, Grid, KernelHost, Member};

use super::table::Table;
use super::text::file_stem;
use crate::config::Settings;
use crate::device::{Device, Kernel};
use crate::error::ensure;
use crate::geometry::{Layout, Region, RegionSet};
use crate::host::{ElementType, Key};
use crate::store::{Access, Intent, Side, Store};
use crate::{ErrorKind, Result};
use bindings::Bindings;
use recipe::{ENTRY, Recipe};
use source::Source;
use std::sync::{Arc, Weak};
use std::time::Instant;
use tuning::Tuning;

/// Programs that a kernel keeps, for integer parameters that are steered back and forth.
const KEPT_PROGRAMS: usize = 16;

pub struct GridKernel {
    thorn: String,
    name: String,
    label: String,
    source: Source,
    /// The words of the source that are parameters, once a host has been asked.
    parameters: Option<Vec<String>>,
    /// The last used comes last.
    programs: Vec<Compiled>,
    compilations: usize,
}

struct Compiled {
    /// A handle is static in the caller's code, and may outlive one runtime or serve two.
    device: Weak<Device>,
    recipe: Recipe,
    /// The recipe's, or scalar if the source compiles only so.
    tuning: Tuning,
    kernel: Kernel,
    table: Table,
}

impl GridKernel {
    pub fn new(thorn: &str, name: &str, file_scope: &str, body: &str) -> Self {
        Self {
            thorn: thorn.into(),
            name: name.into(),
            label: format!("{thorn}::{name}"),
            source: Source::new(file_scope, body),
            parameters: None,
            programs: Vec::new(),
            compilations: 0,
        }
    }

    /// `thorn::name`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// How many programs the calls so far have needed.
    pub fn compilations(&self) -> usize {
        self.compilations
    }

    /// Drops the programs that would keep a closed device's context alive.
    pub fn forget_closed_devices(&mut self) {
        self.programs.retain(|each| each.device.strong_count() > 0);
    }

    /// Runs the kernel on the box `imin..imax`, and waits for it unless the host will.
    pub fn call(
        &mut self,
        host: &dyn KernelHost,
        store: &mut Store,
        settings: &Settings,
        variables: &Variables,
        [imin, imax]: [[i32; 3]; 2],
    ) -> Result<()> {
        self.run(host, store, settings, variables, [imin, imax])
            .map_err(|error| error.context(format_args!("the kernel {}", self.label)))
    }

    fn run(
        &mut self,
        host: &dyn KernelHost,
        store: &mut Store,
        settings: &Settings,
        variables: &Variables,
        bounds: [[i32; 3]; 2],
    ) -> Result<()> {
        let (thorn, source, grid) = (&self.thorn, &self.source, host.grid()?);
        let parameters = self
            .parameters
            .get_or_insert_with(|| bindings::parameter_names(host, thorn, source));
        let bindings = Bindings::new(host, thorn, source, parameters, variables)?;
        let [lo, hi, lsh] = [bounds[0], bounds[1], grid.cctk_lsh].map(|point| point.map(i64::from));
        let (region, block) = (Region::spatial(lo, hi), Region::spatial([0; 3], lsh));
        if region.is_empty() {
            return Ok(());
        }
        ensure!(
            block.contains(&region),
            Invalid,
            "the box {region} does not lie within the block's {block}"
        );

        let mut accesses = Vec::new();
        for &(_, key) in &bindings.arrays {
            let declared = host.accesses(store, key, &region)?;
            check_array(store, key, &grid)?;
            // Even an array that is said to be untouched needs an address.
            accesses.push(Access {
                key,
                regions: RegionSet::default(),
                intent: Intent::Read,
            });
            accesses.extend(declared);
        }
        store.prepare(Side::Device, &accesses)?;
        let views = bindings.arrays.iter().map(|array| store.view(array.1));
        let views = views.collect::<Result<Vec<_>>>()?;

        let device = &store.device;
        let tuning = Tuning::new(&device.info, settings, source);
        let recipe = Recipe::new(
            &device.info,
            tuning,
            &settings.opencl_options,
            &bindings,
            &views,
        );
        let program = self.program(host, device, recipe)?;
        let start = Instant::now();
        let [size, group] =
            program
                .tuning
                .launch(&device.info, program.kernel.max_group_size, bounds)?;
        let values = program.recipe.values(&grid, bounds, &bindings, &views);
        program
            .kernel
            .set_buffer(0, Some(program.table.upload(device, &values.table)?))?;
        for (index, buffer) in values.buffers.into_iter().enumerate() {
            program.kernel.set_buffer(index + 1, buffer)?;
        }
        device.queue.launch(&program.kernel, size, Some(group))?;
        if !host.waits_later() {
            device.queue.finish()?;
        }

        let time = start.elapsed();
        store.counters.add_launch(&self.label, time);
        if settings.verbose {
            log::info!(
                "{} ran on {region} in {time:.1?}, as {size:?} work-items in groups of {group:?}",
                self.label
            );
        }
        store.mark_written(Side::Device, &accesses)
    }

    fn program(
        &mut self,
        host: &dyn KernelHost,
        device: &Arc<Device>,
        recipe: Recipe,
    ) -> Result<&mut Compiled> {
        let fits =
            |each: &Compiled| each.device.as_ptr() == Arc::as_ptr(device) && each.recipe == recipe;
        let program = match self.programs.iter().rposition(fits) {
            Some(at) => self.programs.remove(at),
            None => self.compile(host, device, recipe)?,
        };
        self.forget_closed_devices();
        if self.programs.len() == KEPT_PROGRAMS {
            self.programs.remove(0);
        }
        Ok(self.programs.push_mut(program))
    }

    fn compile(
        &mut self,
        host: &dyn KernelHost,
        device: &Arc<Device>,
        recipe: Recipe,
    ) -> Result<Compiled> {
        device.info.require_doubles("it")?;
        let build = |tuning| {
            let text = recipe.text(&self.label, &self.source, tuning);
            self.save(host, "cl", &text);
            let built = device.build("its source", &text, &recipe.options);
            self.save(
                host,
                "log",
                built
                    .as_ref()
                    .map_or_else(|error| &error.message, |program| &program.log),
            );
            Ok((built?.kernel(ENTRY)?.labelled(&self.label), tuning))
        };
        // Some vector code, such as a load outside a loop, is right only with one lane.
        let (kernel, tuning) = build(recipe.tuning).or_else(|error: crate::Error| {
            match error.kind == ErrorKind::Compile && recipe.tuning.width > 1 {
                true => build(recipe.tuning.scalar()),
                false => Err(error),
            }
        })?;
        self.compilations += 1;
        Ok(Compiled {
            device: Arc::downgrade(device),
            recipe,
            tuning,
            kernel,
            table: Table::default(),
        })
    }

    fn save(&self, host: &dyn KernelHost, extension: &str, text: &str) {
        let Some(folder) = host.output_folder() else {
            return;
        };
        let path = folder.join(format!("{}.{extension}", file_stem(&self.name)));
        if let Err(cause) =
            std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text))
        {
            log::warn!("cannot write {}: {cause}", path.display());
        }
    }
}

/// Refuses an array that `CCTK_GFINDEX3D` would misaddress.
fn check_array(store: &Store, key: Key, grid: &Grid) -> Result<()> {
    let array = store.bound(key)?;
    let ([x, y, _], size) = (grid.cctk_ash.map(i64::from), array.element.size() as i64);
    let is_on_grid = |layout: &Layout| {
        let wanted = [size, size * x, size * x * y];
        (0..3).all(|axis| {
            let points = layout.extent()[axis];
            points == i64::from(grid.cctk_lsh[axis])
                && (points == 1 || layout.strides()[axis] == wanted[axis])
        })
    };
    ensure!(
        !matches!(array.element, ElementType::Opaque(_)) && is_on_grid(&array.layout),
        Invalid,
        "{} is not a grid function of numbers with the block's shape {:?} within {:?}",
        store.describe(key),
        grid.cctk_lsh,
        grid.cctk_ash
    );
    Ok(())
}
