//! A user's ordinary `__kernel`, run on arrays that lie anywhere in their buffers.
//!
//! Each pointer parameter becomes a buffer and an offset, and is declared anew at the top of the
//! body. The buffer keeps `restrict`, which compilers heed on parameters alone.

use super::argument::{Argument, ArgumentKind, Parameter, ScalarBytes};
use super::shape;
use super::text::{self, Definition};
use crate::Result;
use crate::device::{Declaration, Device, DeviceInfo, DeviceKind, Kernel, Passing, Queue};
use crate::error::{ensure, error};

/// The kernel's name for the compiler, so that the user's may be a built-in's, such as `step`.
const ENTRY: &str = "oclrt_kernel";

/// Source without these words cannot tell that a launch was rounded up to whole groups.
const GROUP_WORDS: [&str; 9] = [
    "barrier",
    "get_global_size",
    "get_global_linear_id",
    "get_num_groups",
    "get_local_",
    "get_group_id",
    "work_group_",
    "sub_group",
    "include",
];

const GUARD: &str = "if (get_global_id(0) >= oclrt_end.x || get_global_id(1) >= oclrt_end.y || \
    get_global_id(2) >= oclrt_end.z) return;";

/// What becomes of a launch that its groups do not divide.
#[derive(Clone, Copy, PartialEq)]
enum Overhang {
    /// Work-items past the end return at once.
    Guarded,
    /// Other groups are chosen: a guard would keep a CPU's compiler from vectorising.
    Regrouped,
    /// The kernel would notice either.
    Refused,
}

pub struct PlainKernel {
    name: String,
    kernel: Kernel,
    parameters: Vec<Parameter>,
    device: DeviceInfo,
    overhang: Overhang,
}

impl PlainKernel {
    pub fn compile(device: &Device, source: &str, name: &str, options: &str) -> Result<Self> {
        let label = format!("the kernel {name:?}");
        let source = text::line_directive(name) + source.trim_start_matches('\u{feff}');
        let definitions = text::definitions(&source, name);
        if definitions.is_empty() {
            device.build(&label, &source, options)?;
            return Err(error!(
                Compile,
                "the source has no definition \"__kernel void {name}(...) {{\""
            ));
        }
        let renames = definitions.iter().map(|each| (each.name.clone(), ENTRY));
        let renamed = text::splice(&source, renames);
        let as_named =
            |error: crate::Error| crate::Error::new(error.kind, error.message.replace(ENTRY, name));
        let declarations = device.signature(&label, &renamed, options, ENTRY);
        let parameters =
            Parameter::resolve(device, &renamed, options, declarations.map_err(as_named)?)
                .map_err(|error| error.context(&label))?;
        let mut words = text::tokens(&source).chain(text::tokens(options));
        let overhang = match (
            words.any(|(_, word)| GROUP_WORDS.iter().any(|each| word.contains(each))),
            device.info.kind,
        ) {
            (true, _) => Overhang::Refused,
            (false, DeviceKind::Cpu) => Overhang::Regrouped,
            (false, _) => Overhang::Guarded,
        };
        let rewritten = rewrite(
            &source,
            &definitions,
            &parameters,
            overhang == Overhang::Guarded,
        );
        let program = device
            .build(&label, &rewritten, options)
            .map_err(as_named)?;
        Ok(Self {
            name: name.into(),
            kernel: program.kernel(ENTRY)?.labelled(name),
            parameters,
            device: device.info.clone(),
            overhang,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the parameter at `index` is a pointer through which the kernel may write.
    pub fn may_write(&self, index: usize) -> bool {
        let declared = self.parameters.get(index).map(|each| &each.declared);
        declared.is_some_and(|each| each.passing == Passing::Array && !each.is_const)
    }

    /// What the address of the array for the parameter at `index` must be a multiple of.
    pub fn alignment(&self, index: usize) -> usize {
        self.parameters.get(index).map_or(1, Parameter::alignment)
    }

    /// Refuses what [`Self::launch`] would refuse, for callers that have not changed anything yet.
    pub fn check(
        &self,
        arguments: &[ArgumentKind],
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<()> {
        self.check_count(arguments.len())?;
        for (index, argument) in arguments.iter().enumerate() {
            self.accept(index, *argument)?;
        }
        self.group_for(size, group).map(drop)
    }

    /// Runs the global ids `first..first + size`, and does not wait.
    pub fn launch(
        &mut self,
        queue: &Queue,
        arguments: &[Argument],
        first: [usize; 3],
        size: [usize; 3],
        group: Option<[usize; 3]>,
    ) -> Result<()> {
        self.check_count(arguments.len())?;
        let group = self.group_for(size, group)?;
        let rounded = shape::rounded(size, group);
        let end = [0, 1, 2, 2].map(|axis| first[axis].saturating_add(size[axis]) as u64);
        self.kernel.set_value(0, &end)?;
        let mut slot = 1;
        for (index, argument) in arguments.iter().enumerate() {
            let bytes = self.accept(index, argument.kind())?;
            if let Argument::Memory { buffer, offset, .. } = argument {
                self.kernel.set_buffer(slot, Some(buffer))?;
                slot += 1;
                self.kernel.set_value(slot, offset)?;
            } else {
                self.kernel.set_bytes(slot, &bytes)?;
            }
            slot += 1;
        }
        queue
            .launch_at(&self.kernel, first, rounded, Some(group))
            .map_err(|error| self.blame(error))
    }

    fn blame(&self, error: crate::Error) -> crate::Error {
        error.context(format_args!("the kernel {:?}", self.name))
    }

    fn check_count(&self, given: usize) -> Result<()> {
        let names = || self.parameters.iter().map(|each| &*each.declared.name);
        ensure!(
            given == self.parameters.len(),
            Invalid,
            "the kernel {:?} takes {} arguments ({}), but was given {given}",
            self.name,
            self.parameters.len(),
            names().collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }

    fn accept(&self, index: usize, argument: ArgumentKind) -> Result<ScalarBytes> {
        let parameter = &self.parameters[index];
        parameter.accept(argument).map_err(|error| {
            let (number, name) = (index + 1, &parameter.declared.name);
            self.blame(error.context(format_args!("parameter {number}, {name}")))
        })
    }

    fn group_for(&self, size: [usize; 3], asked: Option<[usize; 3]>) -> Result<[usize; 3]> {
        let (limit, required) = (self.kernel.max_group_size, self.kernel.required_group);
        let choose = || match self.overhang {
            Overhang::Guarded => shape::covering(&self.device, limit, size),
            _ => shape::dividing(&self.device, limit, size),
        };
        let Some(group) = asked.or(required) else {
            return Ok(choose());
        };
        shape::check(&self.device, limit, group).map_err(|error| self.blame(error))?;
        let divides = size.contains(&0) || shape::rounded(size, group) == size;
        let refusal = match (required, self.overhang) {
            (Some(required), _) if required != group => {
                error!(
                    Invalid,
                    "it requires the work-group {required:?}, not {group:?}"
                )
            }
            (_, overhang) if divides || overhang == Overhang::Guarded => return Ok(group),
            (None, Overhang::Regrouped) => return Ok(choose()),
            _ => error!(
                Invalid,
                "it depends on its work-groups, so the group {group:?} must divide the size {size:?}"
            ),
        };
        Err(self.blame(refusal))
    }
}

fn rewrite(
    source: &str,
    definitions: &[Definition],
    parameters: &[Parameter],
    is_guarded: bool,
) -> String {
    let mut list = String::from("ulong4 oclrt_end");
    let mut opening = String::from(if is_guarded { GUARD } else { "" });
    for declared in parameters.iter().map(|each| &each.declared) {
        let Declaration {
            name, type_name, ..
        } = declared;
        if declared.passing == Passing::Value {
            list += &format!(", {type_name} {name}");
            continue;
        }
        let word = |is_there: bool, word| if is_there { word } else { "" };
        let (constant, volatile) = (
            word(declared.is_const, "const"),
            word(declared.is_volatile, "volatile"),
        );
        let (space, restrict) = (
            format!("__global {constant} {volatile}"),
            word(declared.is_restrict, "restrict"),
        );
        list += &format!(", {space} char *{restrict} oclrt_base_{name}, ulong oclrt_offset_{name}");
        opening += &format!(
            " {space} {type_name} *{name} = ({space} {type_name} *)(oclrt_base_{name} + oclrt_offset_{name});"
        );
    }
    let edits = definitions.iter().flat_map(|each| {
        [
            (each.name.clone(), ENTRY),
            (each.parameters.clone(), &*list),
            (each.body..each.body, &*opening),
        ]
    });
    text::splice(source, edits)
}
