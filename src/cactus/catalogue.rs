//! Cactus's variables, by index and by name.

use crate::Result;
use crate::error::error;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Variable {
    /// With its implementation, as `grid::x`.
    pub name: String,
    pub group_name: String,
    pub group: i32,
    pub is_grid_function: bool,
    pub element_size: usize,
    /// 1 for a real, 2 for a complex number, otherwise 0.
    pub reals_per_element: usize,
    /// Carpet may prolongate and restrict it.
    pub is_transported: bool,
    pub is_persistent: bool,
}

pub struct Catalogue {
    variables: Vec<Variable>,
    by_name: FxHashMap<String, Vec<u32>>,
    by_group_name: FxHashMap<String, Vec<u32>>,
}

/// The name without its implementation.
pub fn bare(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

impl Catalogue {
    pub fn new(variables: Vec<Variable>) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        let mut by_group_name = by_name.clone();
        for (index, variable) in (0..).zip(&variables) {
            let (name, group) = (without_index(&variable.name), &*variable.group_name);
            let wildcard = format!("{}*", name.strip_suffix(bare(&name)).unwrap_or_default());
            for name in [&name, bare(&name), group, bare(group), &wildcard, "all"] {
                let members = by_name.entry(name.to_lowercase()).or_default();
                if members.last() != Some(&index) {
                    members.push(index);
                }
            }
            by_group_name
                .entry(group.to_lowercase())
                .or_default()
                .push(index);
        }
        Self {
            variables,
            by_name,
            by_group_name,
        }
    }

    /// Checks an index that came from C.
    pub fn checked(&self, index: i32) -> Result<u32> {
        let count = self.variables.len();
        let known = u32::try_from(index)
            .ok()
            .filter(|&index| (index as usize) < count);
        known.ok_or_else(|| error!(Invalid, "there is no variable {index}: Cactus has {count}"))
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Variable)> {
        (0..).zip(&self.variables)
    }

    pub fn group(&self, name: &str) -> Option<&[u32]> {
        self.by_group_name
            .get(&name.to_lowercase())
            .map(Vec::as_slice)
    }

    /// The variables that a variable or group name stands for, and its count of `_p` suffixes.
    /// An element of a vector stands for the whole vector.
    pub fn find(&self, name: &str) -> Option<(&[u32], u32)> {
        let name = without_index(name).to_lowercase();
        let stems = std::iter::successors(Some(&*name), |name| name.strip_suffix("_p"));
        stems
            .zip(0..)
            .find_map(|(stem, age)| Some((&**self.by_name.get(stem)?, age)))
    }
}

impl std::ops::Index<u32> for Catalogue {
    type Output = Variable;

    fn index(&self, index: u32) -> &Variable {
        &self.variables[index as usize]
    }
}

fn without_index(name: &str) -> String {
    let parts = name.split_once('[').zip(name.split_once(']'));
    parts.map_or_else(
        || name.to_owned(),
        |((before, _), (_, after))| format!("{before}{after}"),
    )
}
