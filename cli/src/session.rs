//! What the commands that run the library share: the ranks, one device, and the settings.

use crate::library::{Runtime, log_warnings_only};
use crate::pattern::{DeviceArray, Painter, Place, Salts};
use crate::world::World;
use anyhow::Result;
use openclruntime::ErrorKind;
use openclruntime::config::{ParameterFile, Settings};
use openclruntime::device::{Device, all_devices, choose_device};
use openclruntime::host::HostMemory;
use std::fmt;
use std::process::ExitCode;

#[derive(clap::Args, Default)]
pub struct Overrides {
    /// Sets a parameter, as in 'OpenCLRunTime::memory_model = copy'; may be repeated
    #[arg(long, value_name = "SETTING")]
    set: Vec<String>,
}

impl Overrides {
    pub fn settings(&self) -> openclruntime::Result<Settings> {
        let mut file = ParameterFile::default();
        for setting in &self.set {
            file.overlay(ParameterFile::parse(setting, "--set")?);
        }
        Settings::from_file(&file)
    }
}

/// A result that differs from the model's. All ranks learn of it together.
#[derive(Debug)]
pub struct Wrong(pub String);

impl fmt::Display for Wrong {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Wrong {}

pub fn is_unsupported(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<openclruntime::Error>();
    cause.is_some_and(|cause| cause.kind == ErrorKind::Unsupported)
}

pub struct Session<'a> {
    pub world: &'a World,
    pub settings: Settings,
    /// All runtimes work in its context, since a GPU's takes long to make.
    pub device: Device,
    painter: Painter,
}

impl<'a> Session<'a> {
    pub fn open(world: &'a World, overrides: &Overrides) -> Result<Self> {
        let node_rank = world.comm.node()?.rank();
        let settings = overrides.settings()?;
        if !(settings.verbose || settings.veryverbose) {
            log_warnings_only();
        }
        let mut devices = all_devices()?;
        let chosen = choose_device(&devices, &settings, node_rank)?;
        Ok(Self {
            world,
            settings,
            device: Device::open(devices.swap_remove(chosen))?,
            painter: Painter::default(),
        })
    }

    /// Whether all ranks have this error, and so can go on to other work together.
    fn is_shared(&self, error: &anyhow::Error) -> bool {
        self.world.ranks() == 1 || error.is::<Wrong>() || is_unsupported(error)
    }

    pub fn with_runtime<T>(
        &self,
        settings: &Settings,
        body: impl FnOnce(&Runtime) -> Result<T>,
    ) -> Result<T> {
        let runtime = Runtime::create(settings, self.world.handle, &self.device)?;
        let outcome = body(&runtime);
        match &outcome {
            // Transfers may still be using its arrays.
            Err(error) if !self.is_shared(error) => std::mem::forget(runtime),
            _ => runtime.destroy()?,
        }
        outcome
    }

    /// Fails on all ranks if any has `wrong` values in `what`.
    pub fn require_right(&self, wrong: u64, what: &str) -> Result<()> {
        match self.world.most(wrong)? {
            0 => Ok(()),
            most => Err(Wrong(format!("a rank has {most} wrong values in {what}")).into()),
        }
    }

    pub fn paint(&self, arrays: &[DeviceArray], salts: Salts) -> Result<()> {
        self.painter.paint(&self.device, arrays, salts)
    }

    pub fn check_host(&self, arrays: &[(Place, HostMemory)], salts: Salts) -> Result<()> {
        let wrong = arrays
            .iter()
            .map(|(place, memory)| place.count_wrong_on_host(*memory, salts));
        self.require_right(wrong.sum(), "the host's arrays")
    }

    pub fn check(&self, arrays: &[DeviceArray], salts: Salts) -> Result<()> {
        let wrong = self.painter.count_wrong(&self.device, arrays, salts)?;
        self.require_right(wrong, "the device's arrays")
    }
}

/// How a series of checked runs went.
#[derive(Default)]
pub struct Tally {
    passed: u32,
    failed: u32,
    pub skipped: u32,
}

impl Tally {
    /// Gives the value, or a line on why there is none. Fails if the ranks cannot go on together.
    pub fn count<T>(
        &mut self,
        session: &Session,
        label: &str,
        outcome: Result<T>,
    ) -> Result<Result<T, String>> {
        let (count, outcome) = match outcome {
            Ok(value) => (&mut self.passed, Ok(value)),
            Err(error) if !session.is_shared(&error) => return Err(error.context(label.to_owned())),
            Err(error) if is_unsupported(&error) => (
                &mut self.skipped,
                Err(format!("skipped: {label}: {}", error.root_cause())),
            ),
            Err(error) => (&mut self.failed, Err(format!("FAILED: {label}: {error:#}"))),
        };
        *count += 1;
        Ok(outcome)
    }

    pub fn status(&self) -> ExitCode {
        ExitCode::from(u8::from(self.failed > 0))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            passed,
            failed,
            skipped,
        } = self;
        write!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}
