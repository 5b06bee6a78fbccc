//! `oclrt bench`: times the exported C functions beside other methods.

mod baseline;
mod copies;
mod costs;
mod exchange;
mod job;
mod on_device;
mod row;
mod shapes;
mod stencil;
mod timing;
mod transfers;

pub use job::Bench;
pub use row::Row;

use crate::session::{Overrides, Session, Tally};
use crate::world::World;
use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use job::{Company, Job};
use row::Figures;
use shapes::Scale;
use std::process::ExitCode;
use timing::WarmUp;

#[derive(clap::Args)]
pub struct Options {
    /// Runs a few small cases
    #[arg(long, group = "scale")]
    quick: bool,
    /// Adds extreme cases: 8^3 to 512^3, odd, prime and flat, up to 200 variables and 4,096 blocks
    #[arg(long, group = "scale")]
    wide: bool,
    /// Draws the shapes at random, so that nobody can have tuned to them
    #[arg(long, group = "scale")]
    seed: Option<u64>,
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

impl Options {
    fn scale(&self) -> Scale {
        match self.seed {
            Some(seed) => Scale::Drawn(seed),
            None if self.quick => Scale::Quick,
            None if self.wide => Scale::Wide,
            None => Scale::Standard,
        }
    }

    fn jobs(&self, ranks: u32) -> Result<Vec<Job>> {
        let mut jobs = Job::all(self.scale());
        let mut known: Vec<_> = jobs.iter().map(|job| job.operation).collect();
        known.sort_unstable();
        known.dedup();
        for name in &self.only {
            ensure!(
                known.contains(&name.as_str()),
                "there is no operation {name:?}; there are {}",
                known.join(", ")
            );
        }
        jobs.retain(|job| {
            let is_named = self.only.iter().any(|name| name == job.operation);
            let is_default = self.only.is_empty() && (ranks == 1 || job.is_collective);
            let matches = self.case.iter().any(|text| job.case.contains(text));
            (is_named || is_default) && (matches || self.case.is_empty())
        });
        ensure!(
            !jobs.is_empty(),
            "no case's name contains any of {:?}; --list shows them",
            self.case
        );
        Ok(jobs)
    }
}

pub fn run(world: &World, options: &Options) -> Result<ExitCode> {
    let jobs = options.jobs(world.ranks())?;
    if options.list {
        jobs.iter().try_for_each(|job| world.print(job))?;
        return Ok(ExitCode::SUCCESS);
    }
    let session = Session::open(world, &options.overrides)?;
    let company = Company {
        baselines: !options.no_baselines,
        forced: options.forced,
    };
    let bench = Bench::new(&session, options.scale(), company);
    if !options.json {
        world.print(format_args!(
            "{}; ranks: {}",
            session.device.info,
            world.ranks()
        ))?;
    }
    let (progress, mut tally) = (progress_bar(world, jobs.len())?, Tally::default());
    for job in progress.wrap_iter(jobs.iter()) {
        progress.set_message(job.to_string());
        let outcome = tally.count(&session, &job.to_string(), job.run(&bench))?;
        progress.suspend(|| match outcome {
            Ok(row) if options.json => world.print(serde_json::to_string(&row)?),
            Ok(row) => world.print(row),
            Err(note) => {
                if world.is_root() {
                    eprintln!("{note}");
                }
                Ok(())
            }
        })?;
    }
    progress.finish_and_clear();
    Ok(tally.status())
}

/// Shows only on a terminal.
fn progress_bar(world: &World, jobs: usize) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{bar:24} {pos}/{len} {elapsed} {msg}")?;
    Ok(match world.is_root() {
        true => ProgressBar::new(jobs as u64).with_style(style),
        false => ProgressBar::hidden(),
    })
}
