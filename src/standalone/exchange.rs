//! Handing the ghost exchange, and whole meshes, to the library.

use super::{KernelId, Simulation, Variable, fresh_id};
use crate::Result;
use crate::exchange::{self, ExchangeSpec, Field, GlobalArray, Packer, PerDirection};
use crate::host::{HostMemory, Key};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExchangeId(pub i32);

/// One variable's part in an exchange.
#[derive(Clone, Copy, Debug, Default)]
pub struct FieldSpec {
    pub variable: u32,
    pub timelevel: u32,
    /// For each place where a ghost can lie, the components that it gets; `None` for all.
    pub component_masks: Option<PerDirection<u64>>,
    pub kernels: Option<PackKernels>,
}

/// Kernels that turn a box of points into bytes and back. Both take the array, the message,
/// the array's four strides in elements, and the ghost's direction on each axis.
#[derive(Clone, Copy, Debug)]
pub struct PackKernels {
    pub pack: KernelId,
    pub unpack: KernelId,
    pub bytes_per_point: PerDirection<u32>,
}

impl FieldSpec {
    /// All components of timelevel 0.
    pub fn new(variable: u32) -> Self {
        Self {
            variable,
            ..Self::default()
        }
    }
}

impl Simulation {
    /// Takes part in a collective call for which this rank has no valid arguments, so that
    /// every rank gets an error and none waits.
    pub fn agree<T>(&self, arguments: Result<T>) -> Result<T> {
        self.runtime.comm.agree(arguments)
    }

    /// Collective. The plan is made at the first start, and again whenever the blocks change.
    pub fn create_exchange(
        &mut self,
        spec: ExchangeSpec,
        fields: &[FieldSpec],
    ) -> Result<ExchangeId> {
        let spec = self
            .mesh
            .decomposition(spec.level)
            .and_then(|decomposition| {
                let domain = decomposition.neighbourhood.domain();
                spec.stencil(domain).validate(domain)?;
                fields
                    .iter()
                    .try_fold(spec, |spec, field| spec.with_field(self.field(field)?))
            });
        let id = fresh_id();
        self.exchanges
            .create(&self.runtime, id, spec)
            .map(|()| ExchangeId(id))
    }

    /// Collective.
    pub fn add_to_exchange(&mut self, id: ExchangeId, field: &FieldSpec) -> Result<()> {
        let field = self.field(field);
        self.exchanges.add_field(&self.runtime, id.0, field)
    }

    /// Collective.
    pub fn destroy_exchange(&mut self, id: ExchangeId) -> Result<()> {
        self.exchanges.destroy(&self.runtime, id.0)
    }

    /// Collective. The owned points are read now, and may be written as soon as this returns;
    /// the ghosts may be used after [`Self::wait_for_exchange`].
    pub fn start_exchange(&mut self, id: ExchangeId) -> Result<()> {
        let decomposition = self.mesh.decomposition(self.exchanges.level(id.0)?)?;
        self.exchanges.start(&mut self.runtime, id.0, decomposition)
    }

    /// A thread that may not call MPI leaves the messages to the wait.
    pub(super) fn move_messages_on(&mut self) -> Result<()> {
        match self.runtime.comm.check_thread() {
            Ok(()) => self.exchanges.progress(),
            Err(_) => Ok(()),
        }
    }

    /// Moves the messages on, and says whether a wait would return at once.
    pub fn test_exchange(&mut self, id: ExchangeId) -> Result<bool> {
        self.runtime.comm.check_running()?;
        self.exchanges.test(id.0)
    }

    /// Collective.
    pub fn wait_for_exchange(&mut self, id: ExchangeId) -> Result<()> {
        self.runtime.comm.check_running()?;
        self.exchanges.wait(&mut self.runtime, id.0)
    }

    /// Collective: a start and its wait.
    pub fn exchange(&mut self, id: ExchangeId) -> Result<()> {
        self.start_exchange(id)?;
        self.wait_for_exchange(id)
    }

    /// Collective. Gives each block its owned points of `mesh`, which `root` alone passes.
    /// The block in `key` is ignored.
    pub fn distribute<T: bytemuck::Pod>(&mut self, key: Key, root: u32, mesh: &[T]) -> Result<()> {
        HostMemory::with_copy_source(bytemuck::cast_slice(mesh), |memory| {
            self.relocate(exchange::distribute, key, root, memory)
        })
    }

    /// Collective. Fills `mesh`, which `root` alone passes, with all blocks' owned points.
    pub fn gather<T: bytemuck::Pod>(&mut self, key: Key, root: u32, mesh: &mut [T]) -> Result<()> {
        HostMemory::with_copy_target(bytemuck::cast_slice_mut(mesh), |memory| {
            self.relocate(exchange::gather, key, root, memory)
        })
    }

    pub(crate) fn relocate(
        &mut self,
        way: fn(&mut crate::runtime::Runtime, Result<GlobalArray>) -> Result<()>,
        key: Key,
        root: u32,
        memory: HostMemory,
    ) -> Result<()> {
        let Key {
            variable,
            level,
            timelevel,
            ..
        } = key;
        let global = self
            .field(&FieldSpec {
                timelevel,
                ..FieldSpec::new(variable)
            })
            .and_then(|field| {
                let decomposition = self.mesh.decomposition(level)?;
                for block in 0..decomposition.own_blocks.len() as u32 {
                    self.mesh.registration(field.key(level, block))?;
                }
                Ok(GlobalArray {
                    field,
                    level,
                    neighbourhood: &decomposition.neighbourhood,
                    root,
                    memory,
                })
            });
        way(&mut self.runtime, global)
    }

    fn field(&self, spec: &FieldSpec) -> Result<Field> {
        let FieldSpec {
            variable,
            timelevel,
            component_masks,
            kernels,
        } = *spec;
        let Variable {
            name,
            element,
            components,
            order,
            centring,
            ..
        } = self.mesh.variable_at(variable, timelevel)?.clone();
        let packer = kernels.map(
            |PackKernels {
                 pack,
                 unpack,
                 bytes_per_point,
             }| {
                Ok::<_, crate::Error>(Packer {
                    pack: self.kernel(pack)?,
                    unpack: self.kernel(unpack)?,
                    bytes_per_point,
                })
            },
        );
        Ok(Field {
            name: name.into(),
            variable,
            timelevel,
            element,
            components,
            order,
            centring,
            component_masks,
            packer: packer.transpose()?,
        })
    }
}
