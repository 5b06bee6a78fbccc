//! Running the caller's kernels on registered arrays.

use super::{Simulation, fresh_id};
use crate::Result;
use crate::device::Buffer;
use crate::error::{ensure, error};
use crate::exchange::SharedKernel;
use crate::geometry::{Layout, Region};
use crate::host::{ElementType, Host, Key};
use crate::kernel::{Argument, ArgumentKind, PlainKernel};
use crate::store::{Access, Intent, Side, Store};
use std::array::from_fn;
use std::sync::PoisonError;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId(pub i32);

pub enum KernelArgument {
    /// Without a `region`, [`Intent::Write`] covers the points of the launch, in all
    /// components, and the others cover the whole array.
    Array {
        key: Key,
        intent: Intent,
        region: Option<Region>,
    },
    /// A buffer of the caller's, which the library does not track.
    #[doc(hidden)]
    Buffer(Buffer),
    Integer(i64),
    Real(f64),
}

impl KernelArgument {
    pub fn array(key: Key, intent: Intent) -> Self {
        Self::Array {
            key,
            intent,
            region: None,
        }
    }

    fn kind(&self, host: &dyn Host) -> Result<ArgumentKind> {
        Ok(match self {
            Self::Array { key, .. } => ArgumentKind::Memory(host.array(*key)?.element),
            Self::Buffer(_) => ArgumentKind::Memory(ElementType::Opaque(1)),
            Self::Integer(value) => ArgumentKind::Integer(*value),
            Self::Real(value) => ArgumentKind::Real(*value),
        })
    }

    fn located<'a>(&'a self, store: &'a Store) -> Result<Argument<'a>> {
        Ok(match self {
            Self::Array { key, .. } => store.view(*key)?.into(),
            Self::Buffer(buffer) => Argument::Memory {
                buffer,
                offset: 0,
                element: ElementType::Opaque(1),
            },
            Self::Integer(value) => Argument::Integer(*value),
            Self::Real(value) => Argument::Real(*value),
        })
    }
}

impl Simulation {
    /// Compiles the `__kernel` called `name`, with `options` after the setting `opencl_options`.
    pub fn compile(&mut self, source: &str, name: &str, options: &str) -> Result<KernelId> {
        let options = format!("{} {options}", self.runtime.settings.opencl_options);
        let kernel = PlainKernel::compile(&self.runtime.store.device, source, name, &options)?;
        let id = KernelId(fresh_id());
        self.kernels.insert(id, SharedKernel::new(kernel.into()));
        Ok(id)
    }

    pub fn destroy_kernel(&mut self, id: KernelId) -> Result<()> {
        self.kernel(id)?;
        self.kernels.remove(&id);
        Ok(())
    }

    pub(super) fn kernel(&self, id: KernelId) -> Result<SharedKernel> {
        self.kernels.get(&id).cloned().ok_or_else(|| {
            error!(
                Invalid,
                "{} is not a kernel of this runtime, or was destroyed", id.0
            )
        })
    }

    /// Moves to the device what the kernel reads, and enqueues it with one work-item for each
    /// point of `range` in x, y and z, whose global id is that point. Does not wait.
    pub fn run_kernel(
        &mut self,
        id: KernelId,
        range: &Region,
        group: Option<[usize; 3]>,
        arguments: &[KernelArgument],
    ) -> Result<()> {
        let kernel = self.kernel(id)?;
        let mut kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        let range = range.with_components(1);
        ensure!(
            (0..3).all(|axis| (0..=range.hi[axis]).contains(&range.lo[axis])),
            Invalid,
            "kernel {:?} cannot run over {range}, which is inverted or starts below 0",
            kernel.name()
        );
        ensure!(
            range.hi.into_iter().fold(1, i64::saturating_mul) <= Layout::MAX_BYTES,
            Invalid,
            "kernel {:?} cannot run over {range}, which reaches past 2^56 points",
            kernel.name()
        );
        let (first, size) = (
            from_fn(|axis| range.lo[axis] as usize),
            from_fn(|axis| range.extent()[axis] as usize),
        );
        let kinds = arguments.iter().map(|argument| argument.kind(&self.mesh));
        kernel.check(&kinds.collect::<Result<Vec<_>>>()?, size, group)?;
        let accesses = self.kernel_accesses(&kernel, &range, arguments)?;

        let store = &mut self.runtime.store;
        store.counters.set_cause(kernel.name());
        store.check_defined(&accesses)?;
        for (index, argument) in arguments.iter().enumerate() {
            if let KernelArgument::Array { key, .. } = argument {
                store.align(*key, kernel.alignment(index))?;
            }
        }
        store.prepare(Side::Device, &accesses)?;
        let located: Vec<_> = arguments
            .iter()
            .map(|argument| argument.located(store))
            .collect::<Result<_>>()?;
        kernel.launch(&store.device.queue, &located, first, size, group)?;
        store.mark_written(Side::Device, &accesses)?;
        store.counters.add_launch(kernel.name(), Duration::ZERO);
        store.device.queue.flush()?;
        if self.runtime.settings.verbose {
            log::info!("{} is launched over {range}", kernel.name());
        }
        self.move_messages_on()
    }

    fn kernel_accesses(
        &self,
        kernel: &PlainKernel,
        range: &Region,
        arguments: &[KernelArgument],
    ) -> Result<Vec<Access>> {
        let mut accesses = Vec::with_capacity(arguments.len());
        for (index, argument) in arguments.iter().enumerate() {
            if let KernelArgument::Array {
                key,
                intent,
                region,
            } = *argument
            {
                ensure!(
                    kernel.may_write(index) || !intent.writes(),
                    Invalid,
                    "kernel {:?} is said to write {}, but its parameter {} points to const",
                    kernel.name(),
                    self.mesh.describe(key),
                    index + 1
                );
                let written = range.with_components(self.mesh.variable(key.variable)?.components);
                accesses.push(self.checked_access(
                    key,
                    intent,
                    region.or((intent == Intent::Write).then_some(written)),
                )?);
            }
        }
        Ok(accesses)
    }
}
