//! Runs a test's body on several ranks, and gives it communicators and simulations.

use crate::programs::Program;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::*;
use openclruntime::Result;
use openclruntime::comm::Comm;
use openclruntime::config::{ParameterFile, Settings};
use openclruntime::device::{Device, all_devices, choose_device};
use openclruntime::standalone::Simulation;
use std::fmt::Debug;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::time::Instant;

const IS_RANK: &str = "OCLRT_TEST_IS_RANK";
const FINISHED: &str = "a rank has finished";

/// What a failure is reported with.
static CASE: Mutex<String> = Mutex::new(String::new());

pub fn name_case(case: impl Debug) {
    *CASE.lock().unwrap() = format!("{case:?}");
}

/// Leaves a line that shows how far a launch came before it hung.
pub fn run_case(name: &str, case: impl FnOnce()) {
    name_case(name);
    let (start, rank) = (Instant::now(), SimpleCommunicator::world().rank());
    case();
    if rank == 0 {
        println!("passed {name} in {:.1?}", start.elapsed());
    }
}

/// Calls each body with a name, since one launch holds many cases.
macro_rules! cases {
    ($argument:expr => $($case:ident),+ $(,)?) => {{$(
        $crate::world::run_case(stringify!($case), || $case($argument));
    )+}};
}
pub(crate) use cases;

pub struct World {
    pub all: SimpleCommunicator,
    /// All simulations share its context, since a GPU is slow to make one.
    pub device: Device,
    universe: Option<mpi::environment::Universe>,
}

/// Starts the calling test on `ranks` ranks, each of which runs `body`.
pub fn on_ranks(ranks: usize, body: impl FnOnce(&mut World)) {
    if std::env::var_os(IS_RANK).is_some() {
        return run_rank(body);
    }
    let output = Program::at(std::env::current_exe().unwrap())
        .ranks(ranks)
        .args(["--exact", "--include-ignored", "--nocapture"])
        .arg(std::thread::current().name().unwrap())
        .env(IS_RANK, "1")
        // PoCL would compile the pack kernels anew for each shape of box.
        .env("POCL_WORK_GROUP_SPECIALIZATION", "0")
        .run()
        .succeeds();
    assert_eq!(output.stdout.matches(FINISHED).count(), ranks);
    for line in output
        .stdout
        .lines()
        .filter(|line| line.contains("skipped"))
    {
        println!("{line}");
    }
}

fn run_rank(body: impl FnOnce(&mut World)) {
    // Unwinding would wait for the other ranks in the collective destructors.
    std::panic::set_hook(Box::new(|failure| {
        eprintln!("{failure}\nin the case {}", CASE.lock().unwrap());
        std::process::exit(1);
    }));
    let universe = mpi::initialize().unwrap();
    let (all, mut devices) = (universe.world(), all_devices().unwrap());
    let defaults = Settings::from_file(&ParameterFile::default()).unwrap();
    let chosen = choose_device(&devices, &defaults, all.rank() as u32).unwrap();
    body(&mut World {
        all,
        device: Device::open(devices.swap_remove(chosen)).unwrap(),
        universe: Some(universe),
    });
    println!("{FINISHED}");
}

pub fn comm(group: &impl Communicator) -> Comm {
    // SAFETY: the communicator is live.
    let handle = unsafe { mpi::ffi::RSMPI_Comm_c2f(group.as_raw()) };
    Comm::from_fortran_handle(handle).unwrap()
}

pub fn split(group: &impl Communicator, colour: i32) -> SimpleCommunicator {
    group.split_by_color(Color::with_value(colour)).unwrap()
}

/// A transport and a memory model.
pub type Setup = [&'static str; 2];

/// Stands for a transport: shared windows, on nodes of two ranks.
pub const TWO_RANK_NODES: &str = "two-rank nodes";

impl World {
    /// `settings` has a `name = value` on each line.
    pub fn simulation(&self, group: &impl Communicator, settings: &str) -> Simulation {
        let lines = settings
            .lines()
            .map(|line| format!("OpenCLRunTime::{line}\n"));
        let parameters = ParameterFile::parse(&lines.collect::<String>(), "the test").unwrap();
        // SAFETY: the context is live.
        let device = unsafe { Device::adopt(self.device.context(), null_mut(), null_mut()) };
        Simulation::start(comm(group), Ok((parameters, Some(device.unwrap())))).unwrap()
    }

    pub fn set_up(&self, group: &impl Communicator, [transport, model]: Setup) -> Simulation {
        let has_nodes = transport == TWO_RANK_NODES;
        let transport = if has_nodes {
            "shared-window"
        } else {
            transport
        };
        let mut simulation = self.simulation(
            group,
            &format!("exchange_transport = \"{transport}\"\nmemory_model = \"{model}\""),
        );
        if has_nodes {
            simulation.runtime.node = comm(&split(group, group.rank() / 2));
        }
        simulation
    }

    /// Every transport that the device has, with memory models that `turn` rotates.
    pub fn setups(&self, turn: usize) -> Vec<Setup> {
        let mut transports = vec!["auto", "staged", "shared-window", TWO_RANK_NODES];
        let mut models = vec!["copy", "map", "copy", "auto"];
        self.offer(&mut transports, "direct", self.device.has_zero_copy());
        self.offer(&mut models, "always-mapped", self.device.shares_arrays());
        let pairs = transports
            .into_iter()
            .zip(models.into_iter().cycle().skip(turn));
        pairs.map(Setup::from).collect()
    }

    fn offer(&self, choices: &mut Vec<&'static str>, choice: &'static str, works: Result<bool>) {
        if works.unwrap() {
            choices.push(choice);
        } else if self.all.rank() == 0 {
            println!("skipped {choice:?}, which {} cannot do", self.device.info);
        }
    }

    pub fn finalize(&mut self) {
        self.universe = None;
    }
}

/// The call has failed, with a message that has all these words.
#[track_caller]
pub fn refused<T>(outcome: Result<T>, words: &[&str]) -> openclruntime::Error {
    let error = outcome.err().expect("the call should have been refused");
    let has_words = words.iter().all(|word| error.message.contains(word));
    assert!(has_words, "{:?} lacks one of {words:?}", error.message);
    error
}

/// As [`refused`], with the very same error on every rank.
#[track_caller]
pub fn refused_by_all<T>(outcome: Result<T>, simulation: &Simulation, words: &[&str]) {
    let error = format!("{:?}", refused(outcome, words));
    let first = simulation.runtime.comm.broadcast(0, error.as_bytes());
    assert_eq!(error.as_bytes(), first.unwrap());
}
