//! `oclrt bench`: times the exported C functions beside other methods.

mod baseline;
mod exchange;
mod row;
mod shapes;
mod timing;
mod transfers;

use crate::session::{Overrides, Session, is_unsupported};
use crate::world::World;
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use openclruntime::config::Settings;
use row::{Figures, Row};
use std::cell::RefCell;
use std::collections::HashMap;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;
use timing::{Timer, WarmUp};

#[derive(clap::Args)]
pub struct Options {
    /// Runs a few small cases
    #[arg(long)]
    quick: bool,
    /// Prints one JSON object a line
    #[arg(long)]
    json: bool,
    /// Runs only these operations
    #[arg(long, value_name = "OPERATION", value_delimiter = ',')]
    only: Vec<String>,
    /// Runs only the cases whose name contains one of these texts
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    case: Vec<String>,
    /// Leaves out the other methods and the limits
    #[arg(long)]
    no_baselines: bool,
    /// Also times each forced transfer method or transport, as further baselines
    #[arg(long)]
    forced: bool,
    /// Lists the cases instead of running them
    #[arg(long)]
    list: bool,
    #[command(flatten)]
    overrides: Overrides,
}

type Measure = dyn Fn(&Bench) -> Result<Figures>;

struct Job {
    operation: &'static str,
    case: String,
    /// Whether ranks work together in it. Several ranks run only these jobs unless asked.
    is_collective: bool,
    measure: Box<Measure>,
}

impl Job {
    fn new(
        operation: &'static str,
        case: impl ToString,
        measure: impl Fn(&Bench) -> Result<Figures> + 'static,
    ) -> Self {
        Self {
            operation,
            case: case.to_string(),
            is_collective: false,
            measure: Box::new(measure),
        }
    }

    fn collective(mut self) -> Self {
        self.is_collective = true;
        self
    }
}

struct Bench<'a> {
    session: &'a Session<'a>,
    options: &'a Options,
    timer: Timer<'a>,
    remembered: RefCell<HashMap<String, f64>>,
}

impl Bench<'_> {
    /// Times the library under the settings given, and if asked under each of the `forced`.
    fn library(
        &self,
        forced: impl IntoIterator<Item = (&'static str, Settings)>,
        measure: impl Fn(&Settings, WarmUp) -> Result<f64>,
    ) -> Result<Figures> {
        let mut figures = Figures::new(measure(&self.session.settings, WarmUp::LIBRARY)?);
        for (name, settings) in forced.into_iter().filter(|_| self.options.forced) {
            let name = format!("forced-{name}");
            match measure(&settings, WarmUp::BRIEF) {
                Err(error) if is_unsupported(&error) => {}
                seconds => drop(
                    figures
                        .baselines
                        .insert(name.clone(), seconds.context(name)?),
                ),
            }
        }
        Ok(figures)
    }

    fn baseline(
        &self,
        figures: &mut Figures,
        name: &'static str,
        measure: impl FnOnce() -> Result<f64>,
    ) -> Result<()> {
        if !self.options.no_baselines {
            figures
                .baselines
                .insert(name.into(), measure().context(name)?);
        }
        Ok(())
    }

    fn limit(
        &self,
        figures: &mut Figures,
        name: &'static str,
        measure: impl FnOnce() -> Result<f64>,
    ) -> Result<()> {
        if !self.options.no_baselines {
            figures.limits.insert(name.into(), measure().context(name)?);
        }
        Ok(())
    }

    /// Measures what several rows share only for the first.
    fn once(&self, key: String, measure: impl FnOnce() -> Result<f64>) -> Result<f64> {
        if let Some(known) = self.remembered.borrow().get(&key) {
            return Ok(*known);
        }
        let value = measure()?;
        self.remembered.borrow_mut().insert(key, value);
        Ok(value)
    }
}

fn select(options: &Options, ranks: u32) -> Result<Vec<Job>> {
    let mut jobs = transfers::jobs(options);
    jobs.extend(exchange::jobs(options));
    let mut known: Vec<_> = jobs.iter().map(|job| job.operation).collect();
    known.sort_unstable();
    known.dedup();
    for name in &options.only {
        ensure!(
            known.contains(&name.as_str()),
            "there is no operation {name:?}; there are {}",
            known.join(", ")
        );
    }
    jobs.retain(|job| {
        let is_named = options.only.iter().any(|name| name == job.operation);
        let is_default = options.only.is_empty() && (ranks == 1 || job.is_collective);
        let matches = options.case.iter().any(|text| job.case.contains(text));
        (is_named || is_default) && (matches || options.case.is_empty())
    });
    ensure!(
        !jobs.is_empty(),
        "no case's name contains any of {:?}; --list shows them",
        options.case
    );
    Ok(jobs)
}

pub fn run(world: &World, options: &Options) -> Result<ExitCode> {
    let jobs = select(options, world.ranks())?;
    let print = |line: String| match world.is_root() {
        true => writeln!(std::io::stdout(), "{line}"),
        false => Ok(()),
    };
    if options.list {
        jobs.iter()
            .try_for_each(|job| print(format!("{:<14} {}", job.operation, job.case)))?;
        return Ok(ExitCode::SUCCESS);
    }
    let session = Session::open(world, &options.overrides)?;
    let budget = Duration::from_millis(if options.quick { 20 } else { 60 });
    let bench = Bench {
        session: &session,
        options,
        timer: Timer { world, budget },
        remembered: RefCell::default(),
    };
    if !options.json {
        print(format!("{}; ranks: {}", session.device.info, world.ranks()))?;
    }
    let (progress, mut status) = (progress_bar(world, jobs.len())?, ExitCode::SUCCESS);
    for job in progress.wrap_iter(jobs.into_iter()) {
        let label = format!("{} {}", job.operation, job.case);
        progress.set_message(label.clone());
        let figures = match (job.measure)(&bench) {
            Ok(figures) => figures,
            Err(error) if session.is_shared(&error) => {
                let verdict = if is_unsupported(&error) {
                    "skipped"
                } else {
                    "FAILED"
                };
                if !is_unsupported(&error) {
                    status = ExitCode::FAILURE;
                }
                if world.is_root() {
                    progress.suspend(|| eprintln!("{verdict}: {label}: {error:#}"));
                }
                continue;
            }
            Err(error) => return Err(error.context(label)),
        };
        let row = Row {
            operation: job.operation.into(),
            case: job.case,
            device: session.device.info.name.clone(),
            ranks: world.ranks(),
            figures,
        };
        let line = if options.json {
            serde_json::to_string(&row)?
        } else {
            row.to_string()
        };
        progress.suspend(|| print(line))?;
    }
    progress.finish_and_clear();
    Ok(status)
}

/// Shows only on a terminal.
fn progress_bar(world: &World, jobs: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed} {msg}")?;
    Ok(match world.is_root() {
        true => ProgressBar::new(jobs as u64).with_style(style),
        false => ProgressBar::hidden(),
    })
}
