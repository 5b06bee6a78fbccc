//! One variable's part in an exchange.

use crate::Result;
use crate::error::ensure;
use crate::geometry::{COMPONENT_AXIS, Centring, ComponentOrder, Direction, Layout, Region};
use crate::host::{ElementType, Key};
use crate::kernel::{ArgumentKind, PlainKernel};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// Each box starts on a multiple of this many bytes in a message.
pub(super) const PIECE_ALIGNMENT: usize = 16;

/// A value for each place where a ghost can lie, at [`direction_index`].
pub type PerDirection<T> = [T; 27];

pub type SharedKernel = Arc<Mutex<PlainKernel>>;

/// `direction` says on each axis whether the ghost lies below (-1), beside (0) or above (1)
/// the block that receives it.
pub fn direction_index(direction: Direction) -> usize {
    let [x, y, z] = direction.map(|side| (side + 1) as usize);
    x + 3 * y + 9 * z
}

/// The caller's own way to turn a box of points into bytes and back.
#[derive(Clone)]
pub struct Packer {
    pub pack: SharedKernel,
    pub unpack: SharedKernel,
    /// 0 sends nothing in that direction.
    pub bytes_per_point: PerDirection<u32>,
}

impl Packer {
    /// A wait that found its kernel unfit would leave the ghosts half filled.
    fn check(&self, element: ElementType) -> Result<()> {
        let memories = [element, ElementType::Opaque(1)].map(ArgumentKind::Memory);
        let (strides, direction) = (
            [ArgumentKind::Integer(1); 4],
            [ArgumentKind::Integer(-1); 3],
        );
        let arguments = [&memories[..], &strides, &direction].concat();
        [&self.pack, &self.unpack].iter().try_for_each(|kernel| {
            let kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
            ensure!(
                kernel.alignment(1) <= PIECE_ALIGNMENT,
                Invalid,
                "the kernel {:?} needs its message aligned to {} bytes, but gets {PIECE_ALIGNMENT}",
                kernel.name(),
                kernel.alignment(1)
            );
            kernel.check(&arguments, [1; 3], None)
        })
    }

    /// What the arrays' addresses must be a multiple of.
    pub(super) fn alignment(&self) -> usize {
        let [pack, unpack] = [&self.pack, &self.unpack].map(|kernel| {
            kernel
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .alignment(0)
        });
        pack.max(unpack)
    }
}

#[derive(Clone)]
pub struct Field {
    pub name: Arc<str>,
    pub variable: u32,
    pub timelevel: u32,
    pub element: ElementType,
    pub components: i64,
    pub order: ComponentOrder,
    pub centring: Centring,
    /// Bit `c` is set if component `c` travels; `None` for all.
    pub component_masks: Option<PerDirection<u64>>,
    pub packer: Option<Packer>,
}

impl Field {
    pub fn key(&self, level: u32, block: u32) -> Key {
        Key {
            variable: self.variable,
            level,
            block,
            timelevel: self.timelevel,
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self {
            name, components, ..
        } = self;
        for mask in self.component_masks.iter().flatten() {
            ensure!(
                self.packer.is_none(),
                Invalid,
                "{name:?} has both component masks and kernels of its own"
            );
            ensure!(
                *components <= 64,
                Invalid,
                "a mask has 64 bits, but {name:?} has {components} components"
            );
            ensure!(
                i64::from(64 - mask.leading_zeros()) <= *components,
                Invalid,
                "the mask {mask:#x} names a component beyond the {components} of {name:?}"
            );
        }
        self.packer
            .as_ref()
            .map_or(Ok(()), |packer| packer.check(self.element))
    }

    /// Whether an exchange may leave some of a ghost point as it was.
    pub(super) fn is_partial(&self) -> bool {
        self.component_masks.is_some() || self.packer.is_some()
    }

    /// The points of `region` once for each run of components that travels in `direction`.
    pub(super) fn parts(
        &self,
        region: Region,
        direction: Direction,
    ) -> impl Iterator<Item = Region> {
        let mask = self
            .component_masks
            .as_ref()
            .map(|masks| masks[direction_index(direction)]);
        let travels = move |component: &i64| mask.is_none_or(|mask| mask >> component & 1 == 1);
        let mut end = 0;
        std::iter::from_fn(move || {
            let first = (end..self.components).find(travels)?;
            end = (first..self.components)
                .find(|c| !travels(c))
                .unwrap_or(self.components);
            Some(region.with_axis(COMPONENT_AXIS, first, end))
        })
    }

    /// How the points of `region` lie in a message.
    pub(super) fn packed(&self, region: &Region) -> Result<Layout> {
        Layout::dense(self.element.size(), region.extent(), self.order)
    }
}

/// All that the ranks must agree on.
impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            timelevel,
            element,
            components,
            order,
            centring,
            ..
        } = self;
        write!(
            f,
            "variable {name:?} at timelevel {timelevel} ({element:?}, {components} components {order:?}, vertex-centred {centring:?})"
        )?;
        if let Some(masks) = &self.component_masks {
            write!(f, " with the masks {masks:x?}")?;
        }
        if let Some(packer) = &self.packer {
            write!(f, " packed into {:?} bytes a point", packer.bytes_per_point)?;
        }
        Ok(())
    }
}
