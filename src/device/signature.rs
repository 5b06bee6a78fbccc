//! A kernel's parameters, as the compiler sees them once macros are expanded.

use super::Device;
use super::handle::Check;
use crate::Result;
use crate::error::error;
use opencl3::kernel as cl;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    /// A pointer to `__global` or `__constant` memory.
    Array,
    /// A `__local` pointer or an image.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    pub name: String,
    pub passing: Passing,
    /// Of the value or of what is pointed to. A `typedef` keeps its own name.
    pub type_name: String,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

impl Declaration {
    fn parse(line: &str) -> Option<Self> {
        let mut parts = line.splitn(4, ' ');
        let (space, qualifiers): (u32, u64) =
            (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let (name, type_name) = (parts.next()?, parts.next()?);
        let has = |qualifier: u32| qualifiers & u64::from(qualifier) != 0;
        let pointee = type_name.strip_suffix('*');
        let is_constant = space == cl::CL_KERNEL_ARG_ADDRESS_CONSTANT;
        let passing = match pointee {
            None if space == cl::CL_KERNEL_ARG_ADDRESS_PRIVATE => Passing::Value,
            Some(_) if is_constant || space == cl::CL_KERNEL_ARG_ADDRESS_GLOBAL => Passing::Array,
            _ => Passing::Other,
        };
        Some(Self {
            name: name.into(),
            passing,
            type_name: pointee.unwrap_or(type_name).trim().into(),
            is_const: is_constant || has(cl::CL_KERNEL_ARG_TYPE_CONST),
            is_restrict: has(cl::CL_KERNEL_ARG_TYPE_RESTRICT),
            is_volatile: has(cl::CL_KERNEL_ARG_TYPE_VOLATILE),
        })
    }
}

impl Device {
    /// The parameters of the kernel `name` in `source`.
    pub fn signature(
        &self,
        label: &str,
        source: &str,
        options: &str,
        name: &str,
    ) -> Result<Vec<Declaration>> {
        // A program from a binary need not know its parameters, so the cache keeps the answer.
        let query = || self.describe_parameters(label, source, options, name);
        let save = |lines: &String| Some(lines.clone().into_bytes());
        let load = |entry: &[u8]| String::from_utf8(entry.to_vec()).ok();
        let lines = self.cached(
            &format!("signature of {name}"),
            [source, options],
            query,
            save,
            load,
        )?;
        let parse = |line| {
            Declaration::parse(line)
                .ok_or_else(|| error!(OpenCl, "{label} has a parameter {line:?}"))
        };
        lines.lines().map(parse).collect()
    }

    /// A line for each: address space, qualifiers, name and type.
    fn describe_parameters(
        &self,
        label: &str,
        source: &str,
        options: &str,
        name: &str,
    ) -> Result<String> {
        let program = self.compile(label, source, &format!("{options} -cl-kernel-arg-info"))?;
        let kernel = program.kernel(name)?;
        let count = cl::get_kernel_info(kernel.get(), cl::CL_KERNEL_NUM_ARGS);
        let line = |index| {
            let info = |name| {
                cl::get_kernel_arg_info(kernel.get(), index, name).check("clGetKernelArgInfo")
            };
            Ok(format!(
                "{} {} {} {}\n",
                u32::from(info(cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?),
                u64::from(info(cl::CL_KERNEL_ARG_TYPE_QUALIFIER)?),
                String::from(info(cl::CL_KERNEL_ARG_NAME)?),
                String::from(info(cl::CL_KERNEL_ARG_TYPE_NAME)?),
            ))
        };
        (0..u32::from(count.check("clGetKernelInfo")?))
            .map(line)
            .collect()
    }
}
