//! Work-group shapes.

use crate::Result;
use crate::device::{DeviceInfo, DeviceKind};
use crate::error::ensure;

/// Enough work-items to hide a GPU's latency, and few enough to leave it groups to switch between.
pub const GROUP_SIZE: usize = 256;
/// The work-items that a GPU runs in step, and whose loads it merges.
const WARP: usize = 32;

/// Fills a group of at most `limit` work-items, x first. `fit(axis, most)` picks an axis's size.
fn fill(device: &DeviceInfo, limit: usize, fit: impl Fn(usize, usize) -> usize) -> [usize; 3] {
    let mut room = limit.max(1);
    [0, 1, 2].map(|axis| {
        let size = fit(axis, room.min(device.max_group_shape[axis]));
        room /= size;
        size
    })
}

/// A fast group for a launch that may be rounded up to whole groups. Only powers of two occur,
/// since some drivers compile anew for each shape.
pub fn covering(device: &DeviceInfo, limit: usize, size: [usize; 3]) -> [usize; 3] {
    let is_flat = size[1] == 1 && size[2] == 1;
    let widest = match device.kind {
        _ if is_flat => GROUP_SIZE,
        DeviceKind::Cpu => 2 * WARP,
        _ if size[0].is_multiple_of(2 * WARP) => 2 * WARP,
        _ => WARP,
    };
    fill(device, limit.min(GROUP_SIZE), |axis, most| {
        let most = if axis == 0 { most.min(widest) } else { most };
        size[axis].next_power_of_two().min(1 << most.ilog2())
    })
}

/// The largest group that divides `size`. A CPU does best with whole rows.
pub fn dividing(device: &DeviceInfo, limit: usize, size: [usize; 3]) -> [usize; 3] {
    let row = if device.kind == DeviceKind::Cpu {
        size[0]
    } else {
        0
    };
    fill(device, limit.min(GROUP_SIZE.max(row)), |axis, most| {
        let divisor = (1..=most).rfind(|n| size[axis].is_multiple_of(*n));
        divisor.unwrap_or(1)
    })
}

/// Refuses a group that the device, or a kernel that allows `limit` work-items, cannot run.
pub fn check(device: &DeviceInfo, limit: usize, group: [usize; 3]) -> Result<()> {
    let most = device.max_group_shape;
    ensure!(
        (0..3).all(|axis| (1..=most[axis]).contains(&group[axis]))
            && group.iter().product::<usize>() <= limit,
        Invalid,
        "the work-group {group:?} must be from [1, 1, 1] to {most:?}, with at most {limit} work-items"
    );
    Ok(())
}

/// `size` rounded up to whole groups.
pub fn rounded(size: [usize; 3], group: [usize; 3]) -> [usize; 3] {
    [0, 1, 2].map(|axis| size[axis].next_multiple_of(group[axis]))
}
