//! The `oclrt` tool.

mod bench;
mod grid;
mod library;
mod pattern;
mod session;
mod world;

use clap::Parser;
use std::process::ExitCode;

/// Checks and times OpenCLRunTime on this machine.
#[derive(Parser)]
#[command(name = "oclrt", version)]
enum Command {
    /// Times the library beside other methods, and checks every result.
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Bench(options) => world::run(|world| bench::run(world, &options)),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("oclrt: {error:#}");
        ExitCode::FAILURE
    })
}
