//! Everything that a grid kernel's program text depends on, and that text.
//!
//! The kernel's first parameter is a table: the grid and box, each array's offset and pool, and
//! the real parameters. So none of those needs a new program. Buffers follow it.

use super::bindings::{Bindings, MATTER_STATE};
use super::source::Source;
use super::tuning::Tuning;
use super::{Constant, Grid};
use crate::device::{Buffer, DeviceInfo};
use crate::host::ElementType;
use crate::kernel::text::line_directive;
use crate::store::View;

pub(super) const ENTRY: &str = "oclrt_kernel";
/// Buffers for the arrays that the parameter limit leaves without one of their own.
const SHARED_BUFFERS: usize = 16;

#[derive(Debug, PartialEq)]
pub(super) struct Recipe {
    pub tuning: Tuning,
    pub options: String,
    arrays: Vec<(String, ElementType)>,
    /// So many arrays, the first ones, each have a `restrict` parameter to themselves.
    unshared: usize,
    /// One array has two names, so that `restrict` would be false.
    is_aliased: bool,
    /// Reals are zero here.
    constants: Vec<(String, Constant)>,
    null_arrays: Vec<&'static str>,
}

/// What one launch passes.
pub(super) struct Values<'a> {
    pub table: Vec<u64>,
    pub buffers: Vec<Option<&'a Buffer>>,
}

fn distinct<'a>(views: &[View<'a>]) -> Vec<&'a Buffer> {
    let mut buffers = Vec::new();
    for view in views {
        if !buffers.contains(&view.buffer) {
            buffers.push(view.buffer);
        }
    }
    buffers
}

impl Recipe {
    pub fn new(
        device: &DeviceInfo,
        tuning: Tuning,
        options: &str,
        bindings: &Bindings,
        views: &[View],
    ) -> Self {
        let room = device.max_parameter_size / size_of::<u64>() - 1;
        let unshared = room.saturating_sub(SHARED_BUFFERS);
        // Past that too, the driver has the last word: a CPU's takes more than it promises.
        let shares = views.len() > room && distinct(&views[unshared..]).len() <= SHARED_BUFFERS;
        let mut keys: Vec<_> = bindings.arrays.iter().map(|array| array.1).collect();
        keys.sort_unstable();
        let named = bindings.arrays.iter().zip(views);
        let constants = bindings.constants.iter().map(|(name, value)| {
            let fixed = match value {
                Constant::Real(_) => Constant::Real(0.0),
                Constant::Reals(all) => Constant::Reals(vec![0.0; all.len()]),
                other => other.clone(),
            };
            (name.clone(), fixed)
        });
        Self {
            tuning,
            options: options.into(),
            arrays: named
                .map(|((name, _), view)| (name.clone(), view.element))
                .collect(),
            unshared: if shares { unshared } else { views.len() },
            is_aliased: keys.windows(2).any(|pair| pair[0] == pair[1]),
            constants: constants.collect(),
            null_arrays: bindings.null_arrays.clone(),
        }
    }

    fn shared_buffers(&self) -> usize {
        if self.unshared < self.arrays.len() {
            SHARED_BUFFERS
        } else {
            0
        }
    }

    pub fn values<'a>(
        &self,
        grid: &Grid,
        bounds: [[i32; 3]; 2],
        bindings: &Bindings,
        views: &[View<'a>],
    ) -> Values<'a> {
        let mut table = bytemuck::cast_slice(std::slice::from_ref(grid)).to_vec();
        table.extend(bytemuck::cast::<_, [u64; 3]>(bounds));
        let (unshared, shared) = views.split_at(self.unshared);
        let pools = distinct(shared);
        table.extend(unshared.iter().map(|view| view.offset));
        for view in shared {
            let pool = pools
                .iter()
                .take_while(|pool| **pool != view.buffer)
                .count();
            table.extend([pool as u64, view.offset]);
        }
        for (_, value) in &bindings.constants {
            match value {
                Constant::Real(value) => table.push(value.to_bits()),
                Constant::Reals(all) => table.extend(all.iter().map(|value| value.to_bits())),
                _ => {}
            }
        }
        let mut buffers: Vec<_> = unshared.iter().map(|view| Some(view.buffer)).collect();
        buffers.extend((0..self.shared_buffers()).map(|pool| pools.get(pool).copied()));
        Values { table, buffers }
    }

    /// The compiler counts the lines of the body in `name`, and the others in `name-file-scope`.
    pub fn text(&self, name: &str, source: &Source, tuning: Tuning) -> String {
        let restrict = if self.is_aliased { "" } else { "restrict" };
        let pools: Vec<_> = (0..self.shared_buffers())
            .map(|n| format!("oclrt_pool{n}"))
            .collect();
        let mut text = tuning.defines() + include_str!("prelude.cl");
        text += &line_directive(&format!("{name}-file-scope"));
        text += &source.file_scope;
        text += "\n";
        text += &line_directive(&format!("{name}-arguments"));
        text += &format!("__kernel void {ENTRY}(__constant cGH *const cctkGH");
        text.extend(
            (0..self.unshared).map(|n| format!(",\n  __global char *{restrict} oclrt_base{n}")),
        );
        text.extend(
            pools
                .iter()
                .map(|pool| format!(",\n  __global char *{pool}")),
        );
        text += ") {\nOCLRT_GRID_LOCALS\n";
        text += "__constant ulong *const oclrt_table CCTK_ATTRIBUTE_UNUSED = (__constant ulong *)(cctkGH + 1);\n";
        if !pools.is_empty() {
            text += &format!(
                "__global char *const oclrt_pools[] = {{{}}};\n",
                pools.join(", ")
            );
        }
        text.extend(self.declarations(restrict));
        text + &line_directive(name) + &source.body + "\n\n}\n"
    }

    /// These read the table in the order in which [`Self::values`] fills it.
    fn declarations(&self, restrict: &str) -> Vec<String> {
        let mut used = 0;
        let mut take = |entries: usize| {
            used += entries;
            format!("oclrt_table[{}]", used - entries)
        };
        let mut lines = Vec::new();
        for (n, (name, element)) in self.arrays.iter().enumerate() {
            let base = match n < self.unshared {
                true => format!("oclrt_base{n}"),
                false => format!("oclrt_pools[{}]", take(1)),
            };
            let (pointer, offset) = (format!("__global {} *", element.opencl_name()), take(1));
            lines.push(format!(
                "{pointer}{restrict} const {name} = ({pointer})({base} + {offset});\n"
            ));
        }
        let nulls = self.null_arrays.iter();
        lines.extend(nulls.map(|name| format!("__global const double *const {name} = 0;\n")));
        lines.extend(self.constants.iter().map(|(name, value)| match value {
            Constant::Integer(value) if name == MATTER_STATE => integers(name, &[*value]),
            Constant::Integer(value) => {
                format!("const {} {name} = {value};\n", integer_type(&[*value]))
            }
            Constant::Integers(all) => integers(name, all),
            Constant::Real(_) => format!("const double {name} = as_double({});\n", take(1)),
            Constant::Reals(all) => {
                format!(
                    "__constant double *const {name} = (__constant double *)&{};\n",
                    take(all.len())
                )
            }
            Constant::Text(_) => String::new(),
        }));
        lines
    }
}

fn integer_type(values: &[i64]) -> &'static str {
    if values.iter().all(|value| i32::try_from(*value).is_ok()) {
        "int"
    } else {
        "long"
    }
}

fn integers(name: &str, values: &[i64]) -> String {
    format!(
        "const {} {name}[] = {{{}}};\n",
        integer_type(values),
        format!("{values:?}").trim_matches(['[', ']'])
    )
}
