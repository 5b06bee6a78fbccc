//! What routines touch: their READS and WRITES clauses, `host_routines`, and the stock table.

use super::area::{Area, Part};
use super::catalogue::{Catalogue, bare};
use crate::Result;
use crate::config::AcceleratorSettings;
use crate::error::{ensure, error};
use crate::store::Intent;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// No grid is this wide, and sums with it cannot overflow.
const MAX_MARGIN: u32 = 1 << 20;

/// One declared access to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// `None` for all.
    pub timelevel: Option<u32>,
    pub area: Area,
    /// Never `Write`: a routine may skip points that it declares, or return early.
    pub intent: Intent,
}

impl Use {
    pub fn covers(&self, timelevel: u32) -> bool {
        self.timelevel.is_none_or(|named| named == timelevel)
    }
}

/// A routine's uses of grid functions, by variable.
pub type Uses = FxHashMap<u32, Vec<Use>>;

/// What a routine does to the host's arrays.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// It may read and write anything.
    Unknown,
    /// It only launches kernels.
    Device,
    Listed(Arc<Uses>),
    /// What its READS and WRITES clauses say.
    Scheduled,
    /// It applies the physical boundary conditions that are selected.
    BoundaryConditions,
    /// It fills the symmetry boundaries of the selected variables.
    Symmetry,
    /// It reads a group only after asking whether that has storage, and writes none.
    Queried,
    /// As `Queried`, and asking means that a checkpoint is being written.
    Checkpoint,
}

#[derive(Debug)]
pub struct Declaration {
    /// `Thorn::routine`, where either name may start or end with `*`.
    pub pattern: String,
    pub effect: Effect,
}

impl Declaration {
    pub fn matches(&self, thorn: &str, routine: &str) -> bool {
        let fits = |pattern: &str, name: &str| {
            let (pattern, name) = (pattern.to_lowercase(), name.to_lowercase());
            match pattern.split_once('*') {
                Some((head, tail)) => name
                    .strip_prefix(head)
                    .is_some_and(|rest| rest.ends_with(tail)),
                None => pattern == name,
            }
        };
        let patterns = self.pattern.split_once("::");
        patterns.is_some_and(|(first, second)| fits(first, thorn) && fits(second, routine))
    }
}

/// Reads entries such as `Thorn::routine: reads a b(boundary+1) writes c(boundary)`.
pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Vec<Declaration>> {
    let words = words(text);
    let mut entries = words.chunk_by(|_, next| !next.ends_with(':'));
    entries.try_fold(Vec::new(), |mut declarations, entry| {
        let pattern = entry[0]
            .strip_suffix(':')
            .filter(|head| head.contains("::"));
        let pattern = pattern.ok_or_else(|| {
            error!(
                Parameter,
                "an entry starts with \"Thorn::routine:\", not with {:?}", entry[0]
            )
        })?;
        let effect = effect(&entry[1..], catalogue).map_err(|error| error.context(pattern))?;
        declarations.push(Declaration {
            pattern: pattern.to_owned(),
            effect,
        });
        Ok(declarations)
    })
}

/// Splits at blanks, commas, semicolons and single colons; a bracket stays with its name.
fn words(text: &str) -> Vec<String> {
    let code = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let code = code.collect::<Vec<_>>().join(" ");
    let parts: Vec<_> = code
        .split("::")
        .map(|part| part.replace(':', ": "))
        .collect();
    let (mut words, mut in_brackets) = (Vec::<String>::new(), false);
    for piece in parts.join("::").replace([',', ';'], " ").split_whitespace() {
        match words.last_mut() {
            Some(word) if in_brackets || piece.starts_with(['(', ':']) => word.push_str(piece),
            _ => words.push(piece.to_owned()),
        }
        in_brackets = (in_brackets || piece.contains('(')) && !piece.contains(')');
    }
    words
}

fn effect(words: &[String], catalogue: &Catalogue) -> Result<Effect> {
    if let [word] = words {
        match word.to_lowercase().as_str() {
            "nothing" => return Ok(Effect::Listed(Arc::default())),
            "everything" => return Ok(Effect::Unknown),
            "scheduled" => return Ok(Effect::Scheduled),
            "boundary-conditions" => return Ok(Effect::BoundaryConditions),
            "symmetry" => return Ok(Effect::Symmetry),
            "queried" => return Ok(Effect::Queried),
            "checkpoint" => return Ok(Effect::Checkpoint),
            _ => {}
        }
    }
    let (mut uses, mut intent, mut names) = (Uses::default(), None, 0);
    for word in words {
        match word.to_lowercase().as_str() {
            "reads" | "writes" if intent.is_some() && names == 0 => break,
            "reads" => (intent, names) = (Some(Intent::Read), 0),
            "writes" => (intent, names) = (Some(Intent::Update), 0),
            _ => {
                let Some(intent) = intent else { break };
                let (name, area) = split_area(word)?;
                let (variables, age) = catalogue
                    .find(name)
                    .ok_or_else(|| error!(Parameter, "{name:?} is no variable or group"))?;
                add(
                    &mut uses,
                    catalogue,
                    variables,
                    Use {
                        timelevel: Some(age),
                        area,
                        intent,
                    },
                );
                names += 1;
            }
        }
    }
    ensure!(
        names > 0,
        Parameter,
        "expected \"nothing\", \"scheduled\", or \"reads\" or \"writes\" and some names, but found {:?}",
        words.join(" ")
    );
    Ok(Effect::Listed(uses.into()))
}

fn split_area(word: &str) -> Result<(&str, Area)> {
    let (name, region) = word.split_once('(').unwrap_or((word, "everywhere)"));
    let area = region.strip_suffix(')').and_then(|region| {
        let (part, margin) = region.split_once('+').unwrap_or((region, "0"));
        let part = match part.to_lowercase().as_str() {
            "everywhere" | "all" | "scalar" => Part::Everywhere,
            "interior" | "in" => Part::Interior,
            "interiorwithboundary" => Part::InteriorWithBoundary,
            "boundary" => Part::Boundary,
            "ghosts" => Part::Ghosts,
            _ => return None,
        };
        let margin = margin.parse::<u32>().ok()?.min(MAX_MARGIN).into();
        Some(Area { part, margin })
    });
    let area = area.ok_or_else(|| {
        error!(
            Parameter,
            "the region in {word:?} is not everywhere, interior, interiorwithboundary, boundary or ghosts, with an optional +N"
        )
    })?;
    Ok((name, area))
}

fn add(uses: &mut Uses, catalogue: &Catalogue, variables: &[u32], each: Use) {
    for &variable in variables
        .iter()
        .filter(|&&index| catalogue[index].is_grid_function)
    {
        uses.entry(variable).or_default().push(each);
    }
}

/// The uses in a routine's READS and WRITES clauses. A plain name covers every timelevel, unless
/// a parameter says otherwise or the routine names some past timelevel itself.
pub fn scheduled(
    [reads, writes]: [&[String]; 2],
    catalogue: &Catalogue,
    settings: &AcceleratorSettings,
) -> Result<Uses> {
    let reads = reads
        .iter()
        .map(|clause| (clause, Intent::Read, settings.only_reads_current_timelevel));
    let writes = writes.iter().map(|clause| {
        (
            clause,
            Intent::Update,
            settings.only_writes_current_timelevel,
        )
    });
    let mut clauses = Vec::new();
    for (clause, intent, only_current) in reads.chain(writes) {
        let (name, area) = split_area(clause)?;
        // A clause may name the thorn where Cactus's own name has the implementation.
        let found = catalogue.find(name).or_else(|| catalogue.find(bare(name)));
        // A group without members is the one thing that Cactus accepts and no variable names.
        let (variables, age) = found.unwrap_or_default();
        clauses.push((variables, age, area, intent, only_current));
    }
    let names_the_past = clauses.iter().any(|clause| clause.1 > 0);
    let mut uses = Uses::default();
    for (variables, age, area, intent, only_current) in clauses {
        let timelevel = (names_the_past || only_current).then_some(age);
        add(
            &mut uses,
            catalogue,
            variables,
            Use {
                timelevel,
                area,
                intent,
            },
        );
    }
    Ok(uses)
}
