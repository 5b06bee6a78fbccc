//! Which device a rank takes.

use super::{DeviceInfo, DeviceKind};
use crate::Result;
use crate::config::{DeviceType, Settings};
use crate::error::error;

/// The position in `devices` of the one for a node's `node_rank`-th rank. The candidates are the
/// devices of the best kind that the settings allow, on the first platform that has one.
pub fn choose_device(devices: &[DeviceInfo], settings: &Settings, node_rank: u32) -> Result<usize> {
    let wanted_kind = match settings.opencl_device_type {
        DeviceType::Any => None,
        DeviceType::Cpu => Some(DeviceKind::Cpu),
        DeviceType::Gpu => Some(DeviceKind::Gpu),
        DeviceType::Accelerator => Some(DeviceKind::Accelerator),
    };
    let wanted_name = settings.opencl_platform.to_lowercase();
    let allowed = |device: &&DeviceInfo| {
        let names = [&device.platform_name, &device.vendor];
        wanted_kind.is_none_or(|kind| kind == device.kind)
            && names
                .iter()
                .any(|name| name.to_lowercase().contains(&wanted_name))
    };
    // An integrated GPU is a poor second to a card.
    let class = |device: &DeviceInfo| (device.kind, device.shares_host_memory);
    let best = devices
        .iter()
        .filter(allowed)
        .min_by_key(|device| class(device));
    let best = best.ok_or_else(|| {
        let found: Vec<_> = devices.iter().map(ToString::to_string).collect();
        error!(Unsupported,
            "no OpenCL device matches opencl_device_type = \"{}\" and opencl_platform = \"{}\"; found {}",
            settings.opencl_device_type, settings.opencl_platform, found.join("; "))
    })?;
    let is_candidate = |device: &DeviceInfo| {
        allowed(&device)
            && class(device) == class(best)
            && device.platform_id() == best.platform_id()
    };
    let candidates: Vec<_> = (0..devices.len())
        .filter(|&at| is_candidate(&devices[at]))
        .collect();
    let index = settings
        .opencl_device_index
        .unwrap_or(node_rank as usize % candidates.len());
    candidates.get(index).copied().ok_or_else(|| {
        error!(
            Unsupported,
            "opencl_device_index is {index}, but there are only {} devices like {best}",
            candidates.len()
        )
    })
}
