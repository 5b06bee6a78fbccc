//! How a box is dealt out to work-items.

use super::source::Source;
use crate::Result;
use crate::config::Settings;
use crate::device::{DeviceInfo, DeviceKind};
use crate::kernel::shape;

/// Large kernels fill a GPU's registers, and small groups waste fewer of them.
const LARGEST_CHOSEN_GROUP: usize = 128;
/// On a CPU, enough rows to pay for what a body computes ahead of its loop.
const CPU_TILE: [usize; 3] = [1, 8, 1];
const GROUP_MACROS: [&str; 3] = ["GROUP_SIZE_I", "GROUP_SIZE_J", "GROUP_SIZE_K"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tuning {
    pub width: usize,
    /// 0 where each launch chooses.
    group: [usize; 3],
    tile: [usize; 3],
    /// A work-item runs along a whole row, which a CPU's compiler can vectorise.
    has_whole_rows: bool,
}

impl Tuning {
    pub fn new(device: &DeviceInfo, settings: &Settings, source: &Source) -> Self {
        let is_cpu = device.kind == DeviceKind::Cpu;
        let group = [
            settings.group_size_x,
            settings.group_size_y,
            settings.group_size_z,
        ];
        let tile = [
            settings.tile_size_x,
            settings.tile_size_y,
            settings.tile_size_z,
        ];
        let or = |given: [usize; 3], default: [usize; 3]| {
            [0, 1, 2].map(|axis| {
                if given[axis] == 0 {
                    default[axis]
                } else {
                    given[axis]
                }
            })
        };
        let knows_group = GROUP_MACROS.iter().any(|name| source.may_use(name));
        let default_group = match (is_cpu, knows_group) {
            (true, _) => [1; 3],
            (false, true) => [32, 1, 1],
            (false, false) => [0; 3],
        };
        Self {
            width: if source.is_vectorised {
                settings.vector_size_x.max(1)
            } else {
                1
            },
            group: or(group, default_group),
            tile: or(tile, if is_cpu { CPU_TILE } else { [1; 3] }),
            has_whole_rows: is_cpu && tile[0] == 0 && group[0] <= 1,
        }
    }

    pub fn scalar(self) -> Self {
        Self { width: 1, ..self }
    }

    pub fn defines(&self) -> String {
        let mut text = format!(
            "#define VECTOR_SIZE_I {}\n#define OCLRT_WHOLE_ROWS {}\n",
            self.width,
            u8::from(self.has_whole_rows)
        );
        for (axis, letter) in ["I", "J", "K"].into_iter().enumerate() {
            text += &format!("#define GROUP_SIZE_{letter} {}\n", self.group[axis]);
            text += &format!("#define TILE_SIZE_{letter} {}\n", self.tile[axis]);
        }
        text
    }

    /// The launch's size and group, for a kernel that allows `limit` work-items in a group.
    pub fn launch(
        &self,
        device: &DeviceInfo,
        limit: usize,
        [imin, imax]: [[i32; 3]; 2],
    ) -> Result<[[usize; 3]; 2]> {
        let mut steps = [0, 1, 2].map(|axis| (imax[axis] - imin[axis]) as usize);
        steps[0] = match self.has_whole_rows {
            true => 1,
            false => (imax[0] as usize).div_ceil(self.width) - imin[0] as usize / self.width,
        };
        let size = [0, 1, 2].map(|axis| steps[axis].div_ceil(self.tile[axis]));
        let given = self.group.map(|size| size.max(1));
        shape::check(device, limit, given)?;
        let room = limit.min(LARGEST_CHOSEN_GROUP) / given.iter().product::<usize>();
        let open = [0, 1, 2].map(|axis| if self.group[axis] == 0 { size[axis] } else { 1 });
        let chosen = shape::covering(device, room, open);
        let group = [0, 1, 2].map(|axis| given[axis] * chosen[axis]);
        Ok([shape::rounded(size, group), group])
    }
}
