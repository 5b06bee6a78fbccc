//! `oclrt devices`.

use crate::session::Overrides;
use anyhow::Result;
use openclruntime::device::{Device, DeviceInfo, all_devices, choose_device};
use std::io::Write;

pub fn run(overrides: &Overrides) -> Result<()> {
    let (settings, devices) = (overrides.settings()?, all_devices()?);
    let (default, mut out) = (choose_device(&devices, &settings, 0), std::io::stdout());
    for (number, info) in devices.iter().enumerate() {
        match default {
            Ok(default) if default == number => writeln!(out, "* {info}, the default")?,
            _ => writeln!(out, "  {info}")?,
        }
        let doubles = if info.double_vector_width > 0 {
            "with"
        } else {
            "without"
        };
        writeln!(out, "    {}; {}", info.vendor, info.driver)?;
        writeln!(
            out,
            "    {} compute units, {doubles} doubles",
            info.compute_units
        )?;
        match memory_models(info) {
            Ok(models) => writeln!(out, "    memory models: {models}")?,
            Err(error) => writeln!(out, "    cannot be used: {error}")?,
        }
    }
    Ok(default.map(drop)?)
}

fn memory_models(info: &DeviceInfo) -> Result<String> {
    let allowed = match Device::open(info.clone())?.shares_arrays()? {
        true => "copy, map, always-mapped",
        false => "copy, map (not always-mapped: host and device miss each other's writes)",
    };
    let auto = match info.shares_host_memory {
        true => "map for arrays that stay allocated, otherwise copy",
        false => "copy",
    };
    Ok(format!("{allowed}; auto is {auto}"))
}
