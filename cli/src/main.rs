//! The `oclrt` tool.

mod bench;
mod devices;
mod grid;
mod library;
mod pattern;
mod results;
mod selftest;
mod session;
mod verify;
mod world;

use anyhow::Result;
use clap::Parser;
use openclruntime::config::{ParameterFile, Settings};
use session::Overrides;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Checks and times OpenCLRunTime on this machine.
#[derive(Parser)]
#[command(name = "oclrt", version)]
enum Command {
    /// Lists the OpenCL devices and the memory models that each allows, and marks the default
    Devices(Overrides),
    /// Prints the settings that a parameter file gives, or what is wrong with it
    Check {
        /// A parameter file in Cactus's syntax
        file: PathBuf,
    },
    /// Distributes, exchanges and gathers a mesh, and compares it with a serial model
    Verify(verify::Options),
    /// Times the library beside other methods, and checks every result
    Bench(bench::Options),
    /// Checks every memory model, transfer method and transport on this machine
    Selftest(Overrides),
    /// Joins the benchmark's JSON lines, with other programs' as further baselines
    Merge(results::Inputs),
    /// Draws the benchmark's JSON lines as SVG, on standard output
    Plot(results::Inputs),
}

fn main() -> ExitCode {
    let success = |()| ExitCode::SUCCESS;
    let outcome = match Command::parse() {
        Command::Devices(overrides) => devices::run(&overrides).map(success),
        Command::Check { file } => check(&file).map(success),
        Command::Verify(options) => world::run(|world| verify::run(world, &options)),
        Command::Bench(options) => world::run(|world| bench::run(world, &options)),
        Command::Selftest(overrides) => world::run(|world| selftest::run(world, &overrides)),
        Command::Merge(inputs) => results::merge(&inputs).map(success),
        Command::Plot(inputs) => results::plot(&inputs).map(success),
    };
    outcome.unwrap_or_else(|error| {
        // One write, so that the lines of several ranks do not mix.
        let _ = std::io::stderr().write_all(format!("oclrt: {error:#}\n").as_bytes());
        ExitCode::FAILURE
    })
}

fn check(file: &Path) -> Result<()> {
    let settings = Settings::from_file(&ParameterFile::read(file)?)?;
    Ok(write!(std::io::stdout(), "{settings}")?)
}
