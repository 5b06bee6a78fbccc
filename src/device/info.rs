//! What the installed devices say of themselves.

use super::handle::Check;
use crate::Result;
use crate::error::{ensure, error};
use opencl3::device::{self as cl, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::{cl_device_id, cl_platform_id};
use std::fmt;

/// In order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    Gpu,
    Accelerator,
    Cpu,
}

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    device: Device,
    platform: Platform,
    pub name: String,
    pub vendor: String,
    pub platform_name: String,
    pub driver: String,
    pub kind: DeviceKind,
    pub memory: u64,
    pub max_allocation: u64,
    pub max_group_size: usize,
    pub max_group_shape: [usize; 3],
    /// Bytes of arguments that a kernel may take.
    pub max_parameter_size: usize,
    pub compute_units: u32,
    /// 0 for a device without doubles.
    pub double_vector_width: u32,
    pub shares_host_memory: bool,
    pub rounds_f32_division: bool,
    extensions: String,
}

impl DeviceInfo {
    pub(super) fn query(id: cl_device_id) -> Result<Self> {
        Self::read(Device::new(id)).check("clGetDeviceInfo")
    }

    fn read(device: Device) -> opencl3::Result<Self> {
        let platform = Platform::new(device.platform()?);
        let kind = match device.dev_type()? {
            bits if bits & cl::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            bits if bits & cl::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            _ => DeviceKind::Accelerator,
        };
        let shape = device.max_work_item_sizes()?;
        Ok(Self {
            device,
            platform,
            name: device.name()?.trim().to_owned(),
            vendor: device.vendor()?,
            platform_name: platform.name()?,
            driver: format!("{}, driver {}", device.version()?, device.driver_version()?),
            kind,
            memory: device.global_mem_size()?,
            max_allocation: device.max_mem_alloc_size()?,
            max_group_size: device.max_work_group_size()?,
            max_group_shape: std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1)),
            max_parameter_size: device.max_parameter_size()?,
            compute_units: device.max_compute_units()?,
            double_vector_width: device.max_preferred_vector_width_double()?,
            shares_host_memory: device.host_unified_memory()?,
            rounds_f32_division: device.single_fp_config()?
                & cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                != 0,
            extensions: device.extensions()?,
        })
    }

    pub fn require_doubles(&self, user: &str) -> Result<()> {
        ensure!(
            self.double_vector_width > 0,
            Unsupported,
            "{user} needs doubles, and {self} has none"
        );
        Ok(())
    }

    /// The loader would jump through a null pointer for a function that the driver lacks.
    pub(super) fn require_opencl_1_2(&self) -> Result<()> {
        let is_older = ["OpenCL 1.0", "OpenCL 1.1"].map(|old| self.driver.starts_with(old));
        ensure!(
            is_older == [false; 2],
            Unsupported,
            "{self} has {}, but OpenCL 1.2 or later is needed",
            self.driver
        );
        Ok(())
    }

    pub fn id(&self) -> cl_device_id {
        self.device.id()
    }

    pub fn platform_id(&self) -> cl_platform_id {
        self.platform.id()
    }

    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.split_whitespace().any(|each| each == name)
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = ["GPU", "accelerator", "CPU"][self.kind as usize];
        let gib = self.memory as f64 / f64::from(1 << 30);
        write!(
            f,
            "{} ({kind}, {gib:.1} GiB, {})",
            self.name, self.platform_name
        )
    }
}

/// Every device of every platform, or an error that says what to install.
pub fn all_devices() -> Result<Vec<DeviceInfo>> {
    // Some drivers set themselves up in the first query, and not safely on two threads at once.
    static FIRST_QUERY: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _alone = FIRST_QUERY.lock();
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(error!(
                Unsupported,
                "no OpenCL device: the loader libOpenCL.so.1 was not found; install it \
                 (Debian: ocl-icd-libopencl1) or add its folder to LD_LIBRARY_PATH"
            ));
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        platforms => platforms.check("clGetPlatformIDs")?,
    };
    let mut devices = Vec::new();
    for platform in &platforms {
        for id in platform
            .get_devices(cl::CL_DEVICE_TYPE_ALL)
            .check("clGetDeviceIDs")?
        {
            devices.push(DeviceInfo::query(id)?);
        }
    }
    ensure!(
        !devices.is_empty(),
        Unsupported,
        "no OpenCL device: {} drivers are registered in /etc/OpenCL/vendors (or OCL_ICD_VENDORS) \
         and none has one; install your GPU vendor's, or PoCL for the CPU (Debian: pocl-opencl-icd)",
        platforms.len()
    );
    Ok(devices)
}
