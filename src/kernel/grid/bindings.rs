//! The arrays and parameters that one call gives names to.

use super::source::Source;
use super::{Constant, KernelHost};
use crate::Result;
use crate::error::ensure;
use crate::host::Key;
use crate::kernel::text::is_identifier;

pub(super) const MATTER_STATE: &str = "stress_energy_state";
const ASSUMED_MATTER: &str = "assume_stress_energy_state";
const ASSUMED_JACOBIAN: &str = "assume_use_jacobian";
/// Kranc's kernels read these without listing them.
const MATTER_GROUPS: [&str; 3] = [
    "TmunuBase::stress_energy_scalar",
    "TmunuBase::stress_energy_vector",
    "TmunuBase::stress_energy_tensor",
];
const MATTER_VARIABLES: [&str; 10] = [
    "eTtt", "eTtx", "eTty", "eTtz", "eTxx", "eTxy", "eTxz", "eTyy", "eTyz", "eTzz",
];

/// The two forms of a call's arguments.
#[derive(Clone, Debug)]
pub enum Variables<'a> {
    /// Every timelevel of every member, named `u`, `u_p` and so on.
    Groups(Vec<&'a str>),
    /// Variable, timelevel and name.
    Listed(Vec<(i32, i32, &'a str)>),
}

/// Only what the source may use.
pub(super) struct Bindings {
    pub arrays: Vec<(String, Key)>,
    pub constants: Vec<(String, Constant)>,
    /// Names that must compile although nothing reads them.
    pub null_arrays: Vec<&'static str>,
}

/// The words of `source` that are parameters, in a fixed order.
pub(super) fn parameter_names(host: &dyn KernelHost, thorn: &str, source: &Source) -> Vec<String> {
    let is_parameter = |word: &&String| parameter(host, thorn, word).is_some();
    let mut names: Vec<_> = source.words.iter().filter(is_parameter).cloned().collect();
    names.sort_unstable();
    names
}

fn parameter(host: &dyn KernelHost, thorn: &str, name: &str) -> Option<Constant> {
    host.parameter(thorn, name).or(match name {
        ASSUMED_MATTER | ASSUMED_JACOBIAN => Some(Constant::Integer(-1)),
        MATTER_STATE => Some(Constant::Integer(0)),
        _ => None,
    })
}

impl Bindings {
    pub fn new(
        host: &dyn KernelHost,
        thorn: &str,
        source: &Source,
        parameters: &[String],
        variables: &Variables,
    ) -> Result<Self> {
        let value = |name: &String| Some((name.clone(), parameter(host, thorn, name)?));
        let mut bindings = Self {
            arrays: Vec::new(),
            constants: parameters.iter().filter_map(value).collect(),
            null_arrays: Vec::new(),
        };
        bindings.refuse_jacobians()?;
        match variables {
            Variables::Groups(groups) => bindings.add_groups(host, source, groups)?,
            Variables::Listed(listed) => {
                for &(variable, timelevel, name) in listed {
                    ensure!(
                        is_identifier(name),
                        Invalid,
                        "the alias {name:?} is not a C identifier"
                    );
                    let key = host.key(variable, timelevel)?;
                    if source.may_use(name) {
                        bindings.add(host, name.into(), key)?;
                    }
                }
            }
        }
        let is_missing =
            |name: &&str| source.words.contains(*name) && bindings.key_of(name).is_none();
        let missing: Vec<_> = MATTER_VARIABLES.into_iter().filter(is_missing).collect();
        if !missing.is_empty() && bindings.has_matter() {
            bindings.add_groups(host, source, &MATTER_GROUPS)?;
            for name in missing {
                ensure!(
                    bindings.key_of(name).is_some(),
                    Invalid,
                    "it reads {name}, which has no storage"
                );
            }
        } else if source.words.contains(MATTER_STATE) {
            bindings.null_arrays = missing;
        }
        // Strings are not offered, the prelude has the Jacobian's names, and an array hides a parameter.
        let Self {
            arrays, constants, ..
        } = &mut bindings;
        constants.retain(|(name, value)| {
            !matches!(value, Constant::Text(_))
                && name != "jacobian_identity_map"
                && arrays.iter().all(|array| array.0 != *name)
        });
        Ok(bindings)
    }

    fn key_of(&self, name: &str) -> Option<Key> {
        self.arrays
            .iter()
            .find(|array| array.0 == name)
            .map(|array| array.1)
    }

    fn constant(&self, name: &str) -> Option<&Constant> {
        self.constants
            .iter()
            .find(|each| each.0 == name)
            .map(|each| &each.1)
    }

    /// GenericFD's switches are negative where the kernel is to find out for itself.
    fn assumed(&self, name: &str) -> Option<bool> {
        match self.constant(name) {
            Some(&Constant::Integer(value @ 0..)) => Some(value != 0),
            _ => None,
        }
    }

    fn has_matter(&self) -> bool {
        self.assumed(ASSUMED_MATTER).or(self.assumed(MATTER_STATE)) == Some(true)
    }

    fn refuse_jacobians(&self) -> Result<()> {
        let is_named = matches!(self.constant("jacobian_group"), Some(Constant::Text(group)) if !group.is_empty());
        ensure!(
            !self.assumed(ASSUMED_JACOBIAN).unwrap_or(is_named),
            Unsupported,
            "GenericFD::jacobian_group or {ASSUMED_JACOBIAN} asks for Jacobians, which kernels cannot use"
        );
        Ok(())
    }

    fn add_groups(
        &mut self,
        host: &dyn KernelHost,
        source: &Source,
        groups: &[&str],
    ) -> Result<()> {
        for group in groups {
            for member in host.group(group)? {
                let mut name = member.name.replace(']', "").replace('[', "_");
                for timelevel in 0..member.timelevels {
                    if source.may_use(&name) && is_identifier(&name) {
                        self.add(
                            host,
                            name.clone(),
                            host.key(member.variable, timelevel as i32)?,
                        )?;
                    }
                    name += "_p";
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, host: &dyn KernelHost, name: String, key: Key) -> Result<()> {
        match self.key_of(&name) {
            None => self.arrays.push((name, key)),
            Some(first) => ensure!(
                first == key,
                Invalid,
                "{name} names both {}, timelevel {}, and {}, timelevel {}",
                host.name(first.variable),
                first.timelevel,
                host.name(key.variable),
                key.timelevel
            ),
        }
        Ok(())
    }
}
