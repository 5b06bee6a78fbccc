//! The settings of a parameter file, and typed access to them.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use strsim::osa_distance;

use super::reader::Reader;
use super::value::{Outcome, Value};
use super::{MAX_FILE_BYTES, parameters};
use crate::error::{ensure, error};
use crate::{Error, Result};

/// A parameter file in Cactus's syntax. Names match in any letter case.
#[derive(Clone, Debug, Default)]
pub struct ParameterFile {
    /// By lower-case `thorn::name` or `thorn::name[index]`.
    pub(super) entries: BTreeMap<String, Entry>,
    active_thorns: HashSet<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// As the file spells it.
    pub name: String,
    pub value: Outcome,
    pub source: Arc<str>,
    pub line: usize,
}

impl Entry {
    /// Cactus accepts a parameter twice only with the same value.
    pub fn repeated(&self, later: &Value) -> Outcome {
        let earlier = self.value.as_ref()?;
        let same = earlier == later
            || matches!((earlier.boolean(), later.boolean()), (Ok(a), Ok(b)) if a == b)
            || matches!((earlier.real(), later.real()), (Ok(a), Ok(b)) if a == b)
            || parameters().iter().any(|ours| {
                ours.full_name().eq_ignore_ascii_case(&self.name)
                    && ours
                        .check(earlier)
                        .is_ok_and(|a| ours.check(later) == Ok(a))
            });
        if same {
            return Ok(later.clone());
        }
        let (later, earlier, line) = (later.brief(), earlier.brief(), self.line);
        Err(format!(
            "set to {later}, but to {earlier} on line {line}; keep one"
        ))
    }

    fn error(&self, message: &str) -> Error {
        let (source, line, name) = (&self.source, self.line, &self.name);
        error!(Parameter, "{source}:{line}: {name}: {message}")
    }
}

impl ParameterFile {
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let name = path.as_ref().to_string_lossy();
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|why| error!(Parameter, "cannot read the parameter file {name}: {why}"))?;
        Self::parse(&String::from_utf8_lossy(&bytes), &name)
    }

    /// Reads `text`. The `name` stands for the file in errors and in `$parfile`.
    pub fn parse(text: &str, name: &str) -> Result<Self> {
        ensure!(
            text.len() <= MAX_FILE_BYTES,
            Parameter,
            "{name}: a parameter file may have at most {} MiB",
            MAX_FILE_BYTES >> 20
        );
        Reader::read(&text.replace("\r\n", "\n").replace('\r', "\n"), name)
    }

    /// Adds the settings of `other`, which win over those already here.
    pub fn overlay(&mut self, other: Self) {
        self.entries.extend(other.entries);
        self.active_thorns.extend(other.active_thorns);
    }

    /// The value of a parameter such as `Wave::nx` or `Wave::origin[2]`, if it is set.
    pub fn integer(&self, name: &str) -> Result<Option<i64>> {
        self.get(name, Value::integer)
    }

    /// With the type that it was written in.
    pub fn value(&self, name: &str) -> Result<Option<Value>> {
        self.get(name, |value| Ok(value.clone()))
    }

    pub fn real(&self, name: &str) -> Result<Option<f64>> {
        self.get(name, Value::real)
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>> {
        self.get(name, Value::boolean)
    }

    pub fn string(&self, name: &str) -> Result<Option<String>> {
        self.get(name, Value::text)
    }

    /// Refuses the first setting of `thorn` that is not `known`, or that misspells `thorn`.
    /// Known names have no `Thorn::`; an array's name ends in `[]`.
    pub fn check_names(&self, thorn: &str, known: &[&str]) -> Result<()> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| (&entry.source, entry.line));
        let wanted = thorn.to_ascii_lowercase();
        for (key, entry) in entries {
            let (owner, name) = key.split_once("::").unwrap_or_default();
            let name = name
                .split_once('[')
                .map_or(name.into(), |(array, _)| format!("{array}[]"));
            let is_known = known.iter().any(|known| known.eq_ignore_ascii_case(&name));
            let misspelt = match owner == wanted {
                true => !is_known,
                false => self.is_near_miss(owner, &wanted, is_known),
            };
            if misspelt {
                let hint = nearest(thorn, &name, known);
                let hint = hint.map_or(String::new(), |name| format!("; did you mean {name}?"));
                return Err(entry.error(&format!("no such parameter{hint}")));
            }
        }
        Ok(())
    }

    /// Whether `owner` is more likely a slip for `thorn` than a thorn of its own.
    fn is_near_miss(&self, owner: &str, thorn: &str, has_parameter: bool) -> bool {
        let slips = (thorn.len() / 5).max(1);
        let close =
            owner.len().abs_diff(thorn.len()) <= slips && osa_distance(owner, thorn) <= slips;
        if self.active_thorns.contains(owner) {
            return close && has_parameter;
        }
        let same_start = thorn.get(..5).is_some_and(|start| owner.starts_with(start));
        close || (same_start && has_parameter)
    }

    pub(super) fn activate(&mut self, thorns: &str) {
        let thorns = thorns.split_whitespace().map(str::to_ascii_lowercase);
        self.active_thorns.extend(thorns);
    }

    pub(super) fn get<T>(
        &self,
        name: &str,
        convert: impl Fn(&Value) -> Outcome<T>,
    ) -> Result<Option<T>> {
        let Some(entry) = self.entries.get(&name.to_ascii_lowercase()) else {
            return Ok(None);
        };
        let value = entry
            .value
            .as_ref()
            .map_err(String::clone)
            .and_then(convert);
        value.map(Some).map_err(|why| entry.error(&why))
    }
}

/// The known name nearest to `name`, or one of ours if only the thorn is wrong.
fn nearest(thorn: &str, name: &str, known: &[&str]) -> Option<String> {
    let ours = parameters().iter().filter(|ours| ours.name == name);
    let candidates = known.iter().map(|known| (thorn, *known));
    let (thorn, nearest) = candidates
        .chain(ours.map(|ours| (ours.thorn, ours.name)))
        .min_by_key(|(_, known)| {
            let known = known.to_ascii_lowercase();
            // A shortened name is far in edits, yet the likeliest meaning.
            let edits = osa_distance(&known, name);
            if known.contains(name) {
                edits.min(2)
            } else {
                edits
            }
        })?;
    Some(format!("{thorn}::{nearest}"))
}
