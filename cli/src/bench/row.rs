//! One line of results.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub operation: String,
    pub case: String,
    pub device: String,
    pub ranks: u32,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Figures {
    pub seconds: f64,
    /// The seconds of other ways to do the same.
    #[serde(default)]
    pub baselines: BTreeMap<String, f64>,
    /// The seconds that the hardware needs for a part of the job.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, f64>,
    /// What else was measured, such as bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: BTreeMap<String, f64>,
}

impl Row {
    /// The same for the rows of all programs that did this job.
    pub fn label(&self) -> String {
        let plural = if self.ranks == 1 { "" } else { "s" };
        format!(
            "{} {}, {} rank{plural}",
            self.operation, self.case, self.ranks
        )
    }
}

impl Figures {
    pub fn new(seconds: f64) -> Self {
        Self {
            seconds,
            ..Self::default()
        }
    }

    pub fn detail(mut self, name: &str, value: f64) -> Self {
        self.details.insert(name.into(), value);
        self
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Figures {
            seconds,
            baselines,
            limits,
            details,
        } = &self.figures;
        write!(
            f,
            "{:<11} {:<32} {:>11.1} us",
            self.operation,
            self.case,
            seconds * 1e6
        )?;
        for (name, other) in baselines {
            write!(f, " | {name} {:.1} ({:.2}x)", other * 1e6, other / seconds)?;
        }
        for (name, limit) in limits {
            write!(
                f,
                " | {name} {:.1} ({:.0}%)",
                limit * 1e6,
                limit / seconds * 100.0
            )?;
        }
        details
            .iter()
            .try_for_each(|(name, value)| write!(f, " | {name} {value}"))
    }
}
