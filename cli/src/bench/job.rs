//! One case of one operation, and what it is measured with.

use super::timing::Timer;
use super::{Figures, Row, Scale, WarmUp, copies, costs, exchange, on_device, transfers};
use crate::grid::{Grid, Shape, Storage};
use crate::session::{Session, is_unsupported};
use anyhow::{Context, Result};
use openclruntime::config::Settings;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;
use std::time::Duration;

type Measure = dyn Fn(&Bench) -> Result<Figures>;

pub struct Job {
    pub operation: &'static str,
    pub case: String,
    /// Whether ranks work together in it. Several ranks run only these jobs unless asked.
    pub is_collective: bool,
    measure: Box<Measure>,
}

impl Job {
    pub fn all(scale: Scale) -> Vec<Self> {
        let lists = [
            transfers::jobs,
            exchange::jobs,
            copies::jobs,
            on_device::jobs,
            costs::jobs,
        ];
        lists.iter().flat_map(|jobs| jobs(scale)).collect()
    }

    pub fn new(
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

    pub fn for_each(
        operation: &'static str,
        shapes: &[Shape],
        measure: fn(&Bench, &Shape) -> Result<Figures>,
    ) -> Vec<Self> {
        let job = |&shape: &Shape| Self::new(operation, shape, move |bench| measure(bench, &shape));
        shapes.iter().map(job).collect()
    }

    pub fn collective(mut self) -> Self {
        self.is_collective = true;
        self
    }

    pub fn run(&self, bench: &Bench) -> Result<Row> {
        Ok(Row {
            operation: self.operation.into(),
            case: self.case.clone(),
            device: bench.session.device.info.name.clone(),
            ranks: bench.session.world.ranks(),
            figures: (self.measure)(bench)?,
        })
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.operation, self.case)
    }
}

/// What is measured beside the library.
#[derive(Clone, Copy, Default)]
pub struct Company {
    pub baselines: bool,
    pub forced: bool,
}

#[derive(Clone)]
pub struct Bench<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) settings: Settings,
    pub(super) scale: Scale,
    pub(super) timer: Timer<'a>,
    company: Company,
    remembered: Rc<RefCell<HashMap<String, f64>>>,
}

impl<'a> Bench<'a> {
    pub(super) fn new(session: &'a Session, scale: Scale, company: Company) -> Self {
        let milliseconds = if scale == Scale::Tiny {
            0
        } else {
            scale.pick(20, 60)
        };
        let timer = Timer {
            world: session.world,
            budget: Duration::from_millis(milliseconds),
        };
        Self {
            session,
            settings: session.settings.clone(),
            scale,
            timer,
            company,
            remembered: Rc::default(),
        }
    }

    /// Runs these operations on tiny shapes, for the sake of their checks.
    pub fn check(session: &'a Session, settings: &Settings, operations: &[&str]) -> Result<()> {
        let bench = Self::new(session, Scale::Tiny, Company::default()).under(settings.clone());
        let mut jobs = Job::all(Scale::Tiny);
        jobs.retain(|job| operations.contains(&job.operation));
        jobs.iter()
            .try_for_each(|job| job.run(&bench).map(drop).with_context(|| job.to_string()))
    }

    pub(super) fn under(&self, settings: Settings) -> Self {
        Self {
            settings,
            ..self.clone()
        }
    }

    pub(super) fn on_grid<T>(
        &self,
        shape: &Shape,
        storage: Storage,
        body: impl FnOnce(&Grid) -> Result<T>,
    ) -> Result<T> {
        self.session.with_runtime(&self.settings, |runtime| {
            body(&Grid::new(self.session, runtime, shape, storage)?)
        })
    }

    /// Times the library under the settings given, and if asked under each of the `forced`.
    pub(super) fn library(
        &self,
        forced: impl IntoIterator<Item = (&'static str, Settings)>,
        measure: impl Fn(&Bench, WarmUp) -> Result<f64>,
    ) -> Result<Figures> {
        let mut figures = Figures::new(measure(self, WarmUp::LIBRARY)?);
        for (name, settings) in forced.into_iter().filter(|_| self.company.forced) {
            let (name, seconds) = (
                format!("forced-{name}"),
                measure(&self.under(settings), WarmUp::BRIEF),
            );
            if !seconds.as_ref().is_err_and(is_unsupported) {
                figures
                    .baselines
                    .insert(name.clone(), seconds.context(name)?);
            }
        }
        Ok(figures)
    }

    pub(super) fn baseline(
        &self,
        figures: &mut Figures,
        name: &'static str,
        measure: impl FnOnce() -> Result<f64>,
    ) -> Result<()> {
        if self.company.baselines {
            figures
                .baselines
                .insert(name.into(), measure().context(name)?);
        }
        Ok(())
    }

    pub(super) fn limit(
        &self,
        figures: &mut Figures,
        name: &'static str,
        measure: impl FnOnce() -> Result<f64>,
    ) -> Result<()> {
        if self.company.baselines {
            figures.limits.insert(name.into(), measure().context(name)?);
        }
        Ok(())
    }

    /// Measures what several rows share only for the first.
    pub(super) fn once(&self, key: String, measure: impl FnOnce() -> Result<f64>) -> Result<f64> {
        if let Some(known) = self.remembered.borrow().get(&key) {
            return Ok(*known);
        }
        let value = measure()?;
        self.remembered.borrow_mut().insert(key, value);
        Ok(value)
    }
}
