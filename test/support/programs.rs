//! Finds the programs that `make programs` builds, and runs them alone or under an MPI launcher.
//!
//! Nothing here depends on where the tests were compiled, so that they can be carried to another
//! machine. `OCLRT_BUILD_DIR` names the programs' folder, and `MPIRUN` the launcher.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The status with which `timeout` reports that it had to stop the program.
const TIMED_OUT: i32 = 124;

/// Spinning ranks would starve each other where there are more of them than cores, and probing
/// for fast networks takes longer than most tests.
const OPEN_MPI_DEFAULTS: [(&str, &str); 2] = [
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_pml", "ob1"),
];

pub struct Program {
    path: PathBuf,
    arguments: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
    ranks: Option<usize>,
    seconds: u32,
}

/// A program that has ended by itself.
pub struct Outcome {
    pub success: bool,
    pub stdout: String,
    pub stderr: String,
    command: String,
}

/// `OCLRT_BUILD_DIR`, or else `build` in the top folder of the sources.
pub fn build_folder() -> PathBuf {
    env::var_os("OCLRT_BUILD_DIR").map_or_else(|| source_file("build"), PathBuf::from)
}

/// A path in the top folder of the sources, which is the current folder or one above it.
pub fn source_file(path: &str) -> PathBuf {
    let here = env::current_dir().unwrap();
    let top = here.ancestors().find(|at| at.join("param.ccl").exists());
    top.expect("tests run in the source or the staged folder")
        .join(path)
}

impl Program {
    /// A program in [`build_folder`], such as `wave` or `test/channel`.
    pub fn built(name: &str) -> Self {
        let path = build_folder().join(name);
        assert!(path.exists(), "{path:?} is missing: run `make programs`");
        Self::at(path)
    }

    pub fn at(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            arguments: Vec::new(),
            environment: Vec::new(),
            ranks: None,
            seconds: 300,
        }
    }

    /// Starts the program through the launcher, even for one rank.
    pub fn ranks(mut self, ranks: usize) -> Self {
        self.ranks = Some(ranks);
        self
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments
            .extend(arguments.into_iter().map(|one| one.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn time_limit(mut self, seconds: u32) -> Self {
        self.seconds = seconds;
        self
    }

    /// Panics if the program outlasts its time limit, so that a hang never passes for a refusal.
    pub fn run(self) -> Outcome {
        // Open MPI's launchers race for their session folder if they share one.
        let session = tempfile::tempdir().unwrap();
        let mut command = self.command();
        command.env("OMPI_MCA_orte_tmpdir_base", session.path());
        let output = command.stdin(Stdio::null()).output().unwrap();
        let outcome = Outcome {
            success: output.status.success(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            command: format!(
                "{:?} {:?} on {} ranks: {}",
                self.path,
                self.arguments,
                self.ranks.unwrap_or(1),
                output.status
            ),
        };
        assert!(
            output.status.code().is_some_and(|code| code != TIMED_OUT),
            "killed, or still running after {} s: {outcome}",
            self.seconds
        );
        outcome
    }

    fn command(&self) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", r#". "$0" && exec timeout -k 5 "$@""#]);
        command.arg(source_file("packaging/mpi-environment"));
        command.arg(self.seconds.to_string());
        if let Some(ranks) = self.ranks {
            let launcher = env::var("MPIRUN").unwrap_or_else(|_| "mpirun".into());
            command.args(launcher.split_whitespace());
            command.args(["-n", &ranks.to_string()]);
        }
        command.arg(&self.path).args(&self.arguments);
        let unset = |(name, _): &(&str, &str)| env::var_os(name).is_none();
        command.envs(OPEN_MPI_DEFAULTS.into_iter().filter(unset));
        command.envs(self.environment.iter().cloned());
        command
    }
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.success, "{self}");
        self
    }

    #[track_caller]
    pub fn fails_with(self, message: &str) -> Self {
        assert!(
            !self.success && self.stderr.contains(message),
            "expected a failure with {message:?} from {self}"
        );
        self
    }

    /// The number after `label` at the start of a line of the output.
    #[track_caller]
    pub fn number(&self, label: &str) -> f64 {
        let rest = self.stdout.lines().find_map(|at| at.strip_prefix(label));
        let number = rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        number.unwrap_or_else(|| panic!("no number after {label:?} from {self}"))
    }
}

impl Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}\n{}\n{}", self.command, self.stdout, self.stderr)
    }
}
