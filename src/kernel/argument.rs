//! What a plain kernel is given, and whether its parameters can take it.

use crate::device::{Buffer, Declaration, Device, HostAllocation, Passing, Program, Rect};
use crate::error::{ensure, error};
use crate::host::ElementType::{self, F32, F64, I8, I16, I32, I64, Opaque, U8, U16, U32, U64};
use crate::{ErrorKind, Result};

#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// An array that starts `offset` bytes into `buffer`.
    Memory {
        buffer: &'a Buffer,
        offset: u64,
        element: ElementType,
    },
    Integer(i64),
    Real(f64),
}

/// An [`Argument`] whose array need not be on the device yet.
#[derive(Clone, Copy, Debug)]
pub enum ArgumentKind {
    Memory(ElementType),
    Integer(i64),
    Real(f64),
}

impl Argument<'_> {
    pub fn kind(&self) -> ArgumentKind {
        match *self {
            Self::Memory { element, .. } => ArgumentKind::Memory(element),
            Self::Integer(value) => ArgumentKind::Integer(value),
            Self::Real(value) => ArgumentKind::Real(value),
        }
    }
}

const SCALARS: [ElementType; 10] = [F64, F32, I64, I32, I16, I8, U64, U32, U16, U8];

fn is_real(element: ElementType) -> bool {
    matches!(element, F64 | F32)
}

fn is_signed(element: ElementType) -> bool {
    !matches!(element, U64 | U32 | U16 | U8)
}

fn scalar_named(name: &str) -> Option<ElementType> {
    SCALARS.into_iter().find(|each| each.opencl_name() == name)
}

/// What a parameter is, or points to.
#[derive(Clone, Copy)]
struct Type {
    /// A vector's is that of its lanes. `None` for `void` or a structure, which takes any array.
    element: Option<ElementType>,
    is_scalar: bool,
    alignment: usize,
}

impl Type {
    const ANY: Self = Self {
        element: None,
        is_scalar: false,
        alignment: 1,
    };

    fn built_in(name: &str) -> Option<Self> {
        let lane = name.trim_end_matches(|each: char| each.is_ascii_digit());
        let lanes = name[lane.len()..]
            .parse()
            .map_or(1, usize::next_power_of_two);
        let numbers = scalar_named(lane).map(|element| Self {
            element: Some(element),
            is_scalar: lanes == 1,
            alignment: lanes * element.size(),
        });
        numbers.or((name == "void").then_some(Self::ANY))
    }

    /// Runs a kernel that tells what a `typedef` or structure in `source` is.
    fn probed(device: &Device, source: &str, options: &str, name: &str) -> Result<Self> {
        let ask = |definitions: &str| {
            let probe = include_str!("type_probe.cl");
            let source = format!("{source}\n\n#define OCLRT_PROBED {name}\n{definitions}{probe}");
            match device.build("the type probe", &source, options) {
                Err(error) if error.kind == ErrorKind::Compile => Ok(None),
                program => run_probe(device, &program?).map(Some),
            }
        };
        let Some([alignment, facts @ ..]) = ask("#define OCLRT_SCALAR\n")? else {
            return Ok(Self {
                alignment: ask("")?.map_or(1, |facts| facts[0] as usize),
                ..Self::ANY
            });
        };
        let element = SCALARS.into_iter().find(|&each| {
            let size = each.size() as u32;
            facts == [size, is_real(each).into(), is_signed(each).into()]
        });
        Ok(Self {
            element,
            is_scalar: element.is_some(),
            alignment: alignment as usize,
        })
    }
}

fn run_probe(device: &Device, program: &Program) -> Result<[u32; 4]> {
    const BYTES: usize = size_of::<[u32; 4]>();
    let (buffer, host) = (device.allocate(BYTES as u64)?, HostAllocation::new(BYTES)?);
    let mut kernel = program.kernel("oclrt_probe")?;
    kernel.set_buffer(0, Some(&buffer))?;
    device.queue.launch(&kernel, [1; 3], None)?;
    let all = Rect::contiguous(0, 0, BYTES);
    device.queue.read(&buffer, host.memory(), &all)?.wait()?;
    Ok(bytemuck::pod_read_unaligned(&host.memory().to_vec()))
}

pub(super) struct Parameter {
    pub declared: Declaration,
    resolved: Type,
}

impl Parameter {
    /// Finds the type behind each declaration of a kernel in `source`.
    pub fn resolve(
        device: &Device,
        source: &str,
        options: &str,
        declarations: Vec<Declaration>,
    ) -> Result<Vec<Self>> {
        let mut parameters: Vec<Self> = Vec::new();
        for declared in declarations {
            let (name, type_name) = (&declared.name, &declared.type_name);
            let mut earlier = parameters.iter();
            let same = earlier.find(|each| each.declared.type_name == *type_name);
            let resolved = match Type::built_in(type_name).or(same.map(|same| same.resolved)) {
                _ if declared.passing == Passing::Other => Type::ANY,
                Some(known) => known,
                None => Type::probed(device, source, options, type_name)?,
            };
            ensure!(
                declared.passing == Passing::Array || resolved.is_scalar,
                Unsupported,
                "the parameter {name} is neither a __global pointer nor a single number; \
                 declare __local arrays in the body, and pass a structure or vector by its members"
            );
            parameters.push(Self { declared, resolved });
        }
        Ok(parameters)
    }

    pub fn alignment(&self) -> usize {
        self.resolved.alignment
    }

    /// Refuses what the parameter cannot take. For a number, gives the bytes to pass.
    pub fn accept(&self, argument: ArgumentKind) -> Result<ScalarBytes> {
        let type_name = &self.declared.type_name;
        match (self.declared.passing, self.resolved.element, argument) {
            (Passing::Array, wanted, ArgumentKind::Memory(given)) => {
                ensure!(
                    matches!(given, Opaque(_)) || wanted.is_none_or(|wanted| wanted == given),
                    Invalid,
                    "it points to {type_name}, but the array holds {}",
                    given.opencl_name()
                );
                Ok(ScalarBytes::new())
            }
            (Passing::Value, Some(element), ArgumentKind::Integer(value)) => {
                convert(element, Some(value.into()), value as f64, value as f32)
                    .ok_or_else(|| error!(Invalid, "its type {type_name} cannot hold {value}"))
            }
            (Passing::Value, Some(element), ArgumentKind::Real(value)) => {
                let whole = (value.fract() == 0.0).then_some(value as i128);
                convert(element, whole, value, value as f32)
                    .ok_or_else(|| error!(Invalid, "its type {type_name} cannot hold {value:?}"))
            }
            (Passing::Array, ..) => Err(error!(Invalid, "it is a pointer, but was given a number")),
            _ => Err(error!(Invalid, "it is a number, but was given an array")),
        }
    }
}

pub(super) type ScalarBytes = smallvec::SmallVec<[u8; 8]>;

/// A number's bytes as an `element`, unless more than rounding would change it.
fn convert(
    element: ElementType,
    whole: Option<i128>,
    double: f64,
    single: f32,
) -> Option<ScalarBytes> {
    fn narrow<T: TryFrom<i128> + bytemuck::NoUninit>(whole: Option<i128>) -> Option<ScalarBytes> {
        Some(bytemuck::bytes_of(&T::try_from(whole?).ok()?).into())
    }
    match element {
        F64 => Some(double.to_ne_bytes().into()),
        F32 => (single.is_finite() == double.is_finite()).then(|| single.to_ne_bytes()[..].into()),
        I64 => narrow::<i64>(whole),
        I32 => narrow::<i32>(whole),
        I16 => narrow::<i16>(whole),
        I8 => narrow::<i8>(whole),
        U64 => narrow::<u64>(whole),
        U32 => narrow::<u32>(whole),
        U16 => narrow::<u16>(whole),
        U8 => narrow::<u8>(whole),
        Opaque(_) => None,
    }
}

impl<'a> From<crate::store::View<'a>> for Argument<'a> {
    fn from(view: crate::store::View<'a>) -> Self {
        Self::Memory {
            buffer: view.buffer,
            offset: view.offset,
            element: view.element,
        }
    }
}
