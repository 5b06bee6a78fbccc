//! Compiled programs and their kernels.

use super::diagnostics::relocated;
use super::handle::{Check, Handle};
use super::{Buffer, Device, DeviceInfo};
use crate::Result;
use crate::error::error;
use opencl3::error_codes::{
    CL_BUILD_PROGRAM_FAILURE, CL_INVALID_BUILD_OPTIONS, CL_INVALID_KERNEL_NAME,
};
use opencl3::types::{cl_device_id, cl_int, cl_kernel, cl_program};
use opencl3::{kernel, program};
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Once;
use std::time::SystemTime;

/// Doubles wherever the device has them, and arithmetic that rounds as the host's does.
const PREAMBLE: &str = "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n\
    #ifndef __FAST_RELAXED_MATH__\n#pragma OPENCL FP_CONTRACT OFF\n#endif\n#line 1\n";

/// Environment variables through which drivers take further options.
const DRIVER_OPTIONS: [&str; 4] = [
    "POCL_EXTRA_BUILD_FLAGS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "OCLGRIND_BUILD_OPTIONS",
];

pub struct Program {
    handle: Handle,
    device: usize,
    /// What the compiler said.
    pub log: String,
    pub is_from_cache: bool,
}

pub struct Kernel {
    handle: Handle,
    /// Its name on the timeline.
    pub label: String,
    /// The most work-items that a group of this kernel can have.
    pub max_group_size: usize,
    /// The shape that `reqd_work_group_size` asks for.
    pub required_group: Option<[usize; 3]>,
}

fn c_string(what: &str, text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(Invalid, "{what} {text:?} contains a NUL"))
}

/// Whether the compiler might read a file, or its clock. The word in a comment's prose is harmless.
fn depends_on_outside(source: &str, options: &str) -> bool {
    let source = source.replace("\\\r\n", "").replace("\\\n", "");
    let is_prose = |before: &str| {
        before.trim_end().ends_with(char::is_alphanumeric) && before.ends_with(char::is_whitespace)
    };
    let mut mentions = ["include", "import", "__DATE__", "__TIME"]
        .iter()
        .flat_map(|word| source.match_indices(word));
    mentions.any(|(at, word)| word.starts_with('_') || !is_prose(&source[..at]))
        || ["-include", "-imacros"]
            .iter()
            .any(|option| options.contains(option))
}

impl Device {
    /// Compiles `source`, or takes the program from the cache; `label` says in an error whose it is.
    pub fn build(&self, label: &str, source: &str, options: &str) -> Result<Program> {
        let compile = || self.compile(label, source, options);
        let load = |entry: &[u8]| self.load(entry, options);
        self.cached(
            "program",
            [source, options],
            compile,
            Program::to_entry,
            load,
        )
    }

    /// What `make` gives for this source and these options, from the cache where possible.
    pub(super) fn cached<T>(
        &self,
        kind: &str,
        [source, options]: [&str; 2],
        make: impl FnOnce() -> Result<T>,
        save: impl FnOnce(&T) -> Option<Vec<u8>>,
        load: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<T> {
        let Some(cache) = self
            .cache
            .as_ref()
            .filter(|_| !depends_on_outside(source, options))
        else {
            return make();
        };
        let DeviceInfo {
            name,
            vendor,
            platform_name,
            driver,
            ..
        } = &self.info;
        let added = DRIVER_OPTIONS
            .map(|name| std::env::var(name).unwrap_or_default())
            .join("\n");
        let options = self.all_options(options);
        let slot = cache.slot(&[
            kind,
            name,
            vendor,
            platform_name,
            driver,
            &added,
            &options,
            PREAMBLE,
            source,
        ]);
        let find = || load(&slot.read()?);
        if let Some(found) = find() {
            return Ok(found);
        }
        let _claim = slot.claim_or_wait();
        if let Some(found) = find() {
            return Ok(found);
        }
        let made = make()?;
        if let Some(Err(cause)) = save(&made).map(|entry| slot.write(&entry)) {
            static SAID: Once = Once::new();
            SAID.call_once(|| log::warn!("cannot write to the kernel cache, so each run compiles anew; see kernel_cache_dir: {cause}"));
        }
        Ok(made)
    }

    fn all_options(&self, options: &str) -> String {
        match self.info.rounds_f32_division {
            true => format!("-cl-fp32-correctly-rounded-divide-sqrt {options}"),
            false => options.into(),
        }
    }

    pub(super) fn compile(&self, label: &str, source: &str, options: &str) -> Result<Program> {
        let mut text = format!("{PREAMBLE}{source}");
        if depends_on_outside(source, options) {
            // A driver's own cache may look at this text alone.
            text.insert_str(0, &format!("// {:?}\n", SystemTime::now()));
        }
        let attempt = || {
            let raw = program::create_program_with_source(self.context(), &[&text]);
            let raw = raw.check("clCreateProgramWithSource")?;
            self.run_compiler(raw, &text, options)
        };
        let (mut program, mut built) = attempt()?;
        // Some versions of PoCL fail, with no diagnostic, while another process is writing the
        // same program to PoCL's own cache.
        if built == Err(CL_BUILD_PROGRAM_FAILURE) && !program.log.contains("error") {
            (program, built) = attempt()?;
        }
        let log = &program.log;
        match built {
            Err(CL_BUILD_PROGRAM_FAILURE) => {
                if log.contains("double") {
                    let refusal = self.info.require_doubles(label);
                    refusal.map_err(|error| error!(Unsupported, "{error}:\n{log}"))?;
                }
                Err(error!(Compile, "{label} does not compile:\n{log}"))
            }
            Err(CL_INVALID_BUILD_OPTIONS) => Err(error!(
                Compile,
                "{label}: the compiler refuses the options {options:?}\n{log}"
            )),
            built => built.check("clBuildProgram").map(|()| program),
        }
    }

    fn load(&self, entry: &[u8], options: &str) -> Option<Program> {
        let (log, binary) = entry.split_at(entry.iter().position(|byte| *byte == 0)?);
        // SAFETY: the device is one of the context's.
        let raw = unsafe {
            program::create_program_with_binary(self.context(), &[self.info.id()], &[&binary[1..]])
        };
        let (program, built) = self.run_compiler(raw.ok()?, "", options).ok()?;
        built.ok().map(|()| Program {
            log: String::from_utf8_lossy(log).into(),
            is_from_cache: true,
            ..program
        })
    }

    /// Gives the program even if its build has failed, for the sake of its log.
    fn run_compiler(
        &self,
        raw: cl_program,
        text: &str,
        options: &str,
    ) -> Result<(Program, std::result::Result<(), cl_int>)> {
        let handle = Handle::new(raw, program::release_program);
        let all_options = c_string("the compiler option", &self.all_options(options))?;
        let device = self.info.id();
        let built = program::build_program(handle.get(), &[device], &all_options, None, null_mut());
        let log =
            program::get_program_build_info(handle.get(), device, program::CL_PROGRAM_BUILD_LOG);
        // A build that failed for want of memory may have no log, and its own error says more.
        let log = relocated(log.map(String::from).unwrap_or_default().trim(), text);
        let program = Program {
            handle,
            device: device as usize,
            log,
            is_from_cache: false,
        };
        Ok((program, built))
    }
}

impl Program {
    /// The log, a NUL and the binary.
    fn to_entry(&self) -> Option<Vec<u8>> {
        let info = |name| program::get_program_info(self.handle.get(), name).ok();
        let devices = Vec::<isize>::from(info(program::CL_PROGRAM_DEVICES)?);
        let ours = devices
            .iter()
            .position(|device| *device as usize == self.device)?;
        let binaries = Vec::<Vec<u8>>::from(info(program::CL_PROGRAM_BINARIES)?);
        let binary = binaries.get(ours).filter(|binary| !binary.is_empty())?;
        Some([self.log.replace('\0', "").as_bytes(), &[0], binary].concat())
    }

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
            label: name.to_owned(),
            max_group_size: info(kernel::CL_KERNEL_WORK_GROUP_SIZE)?.into(),
            required_group: required.try_into().ok().filter(|shape| *shape != [0; 3]),
        })
    }
}

impl Kernel {
    #[must_use]
    pub fn labelled(self, label: &str) -> Self {
        Self {
            label: label.to_owned(),
            ..self
        }
    }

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
