//! Compiled programs and their kernels.

use super::handle::{Check, Handle};
use super::{Buffer, Device};
use crate::Result;
use crate::error::error;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME,
};
use opencl3::types::{cl_device_id, cl_kernel};
use opencl3::{kernel, program};
use std::ffi::CString;
use std::ptr::null_mut;

/// Doubles wherever the device has them, and arithmetic that rounds as the host's does.
const PREAMBLE: &str = "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n\
    #ifndef __FAST_RELAXED_MATH__\n#pragma OPENCL FP_CONTRACT OFF\n#endif\n#line 1\n";

pub struct Program {
    handle: Handle,
    device: usize,
    /// What the compiler said.
    pub log: String,
}

pub struct Kernel {
    handle: Handle,
    /// The most work-items that a group of this kernel can have.
    pub max_group_size: usize,
    /// The shape that `reqd_work_group_size` asks for.
    pub required_group: Option<[usize; 3]>,
}

fn c_string(what: &str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(Invalid, "{what} {text:?} contains a NUL"))
}

impl Device {
    /// Compiles `source`; `label` says in an error whose it is.
    pub fn build(&self, label: &str, source: &str, options: &str) -> Result<Program> {
        let exact = if self.info.rounds_f32_division {
            "-cl-fp32-correctly-rounded-divide-sqrt "
        } else {
            ""
        };
        let all_options = c_string("the compiler option", &format!("{exact}{options}"))?;
        let raw =
            program::create_program_with_source(self.context(), &[&format!("{PREAMBLE}{source}")]);
        let handle = Handle::new(
            raw.check("clCreateProgramWithSource")?,
            program::release_program,
        );
        let device = self.info.id();
        let built = program::build_program(handle.get(), &[device], &all_options, None, null_mut());
        let log =
            program::get_program_build_info(handle.get(), device, program::CL_PROGRAM_BUILD_LOG);
        let log = String::from(log.check("clGetProgramBuildInfo")?)
            .trim()
            .to_owned();
        match built {
            Err(CL_BUILD_PROGRAM_FAILURE) => {
                return Err(error!(Compile, "{label} does not compile:\n{log}"));
            }
            Err(CL_INVALID_BUILD_OPTIONS) => {
                return Err(error!(
                    Compile,
                    "{label}: the compiler refuses the options {options:?}\n{log}"
                ));
            }
            built => built.check("clBuildProgram")?,
        }
        Ok(Program {
            handle,
            device: device as usize,
            log,
        })
    }
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let raw =
            match kernel::create_kernel(self.handle.get(), &c_string("the kernel name", name)?) {
                Err(CL_INVALID_KERNEL_NAME) => {
                    return Err(error!(
                        Compile,
                        "the source has no __kernel called {name:?}"
                    ));
                }
                raw => raw.check("clCreateKernel")?,
            };
        let handle = Handle::new(raw, kernel::release_kernel);
        let info = |name| {
            kernel::get_kernel_work_group_info(raw, self.device as cl_device_id, name)
                .check("clGetKernelWorkGroupInfo")
        };
        let required = Vec::<usize>::from(info(kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?);
        Ok(Kernel {
            handle,
            max_group_size: info(kernel::CL_KERNEL_WORK_GROUP_SIZE)?.into(),
            required_group: required.try_into().ok().filter(|shape| *shape != [0; 3]),
        })
    }
}

impl Kernel {
    pub fn get(&self) -> cl_kernel {
        self.handle.get()
    }

    /// `None` passes a null pointer.
    pub fn set_buffer(&mut self, index: usize, buffer: Option<&Buffer>) -> Result<()> {
        self.set_value(
            index,
            &buffer.map_or(0, |buffer| buffer.get().expose_provenance()),
        )
    }

    pub fn set_value<T: bytemuck::NoUninit>(&mut self, index: usize, value: &T) -> Result<()> {
        self.set_bytes(index, bytemuck::bytes_of(value))
    }

    pub fn set_bytes(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: OpenCL copies the bytes, and `&mut self` keeps other threads off the kernel.
        unsafe {
            kernel::set_kernel_arg(self.get(), index as u32, bytes.len(), bytes.as_ptr().cast())
        }
        .check("clSetKernelArg")
    }
}
