//! Runs the tool as its users do.

use std::process::{Command, Output};

/// Make's copy if there is one, since staged tests run where cargo's is not.
fn tool_path() -> String {
    std::env::var("OCLRT_BUILD_DIR").map_or(env!("CARGO_BIN_EXE_oclrt").into(), |at| at + "/oclrt")
}

fn tool(arguments: &str) -> Command {
    let mut command = Command::new(tool_path());
    command.args(arguments.split_whitespace());
    command
}

#[cfg(feature = "mpi")]
fn on_ranks(ranks: u32, arguments: &str) -> Command {
    let mut command = Command::new("timeout");
    command
        .args(["600", &std::env::var("MPIRUN").unwrap_or("mpirun".into())])
        .args(["-np", &ranks.to_string(), &tool_path()])
        .args(arguments.split_whitespace())
        .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
        .env("OMPI_MCA_rmaps_base_oversubscribe", "1");
    command
}

fn printed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(status.success(), "{command:?}: {status}\n{stdout}{stderr}");
    stdout
}

#[track_caller]
fn assert_refused(command: &mut Command, cause: &str) {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(
        matches!(status.code(), Some(1 | 2)) && stderr.contains(cause),
        "{command:?}: {status}\n{stderr}"
    );
}

#[test]
fn devices_marks_one_default_and_names_its_memory_models() {
    let list = printed(&mut tool("devices"));
    assert_eq!(
        list.lines().filter(|line| line.starts_with('*')).count(),
        1,
        "{list}"
    );
    assert!(list.contains("memory models: copy, map"), "{list}");
    assert_refused(
        &mut tool("devices --set OpenCLRunTime::opencl_platform=nobody"),
        "no OpenCL device matches",
    );
}

#[test]
fn devices_explains_a_missing_driver() {
    let no_drivers = tempfile::tempdir().unwrap();
    let mut command = tool("devices");
    command
        .env("OCL_ICD_VENDORS", no_drivers.path())
        .env_remove("OCL_ICD_FILENAMES");
    assert_refused(&mut command, "install your GPU vendor's");
}

#[test]
fn check_prints_the_settings_or_the_fault() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a run.par");
    assert_refused(tool("check").arg(&path), "a run.par");
    std::fs::write(
        &path,
        "Wave::nx = 8\r\nopenclruntime::Memory_Model = MAP # ours\r\n",
    )
    .unwrap();
    let settings = printed(tool("check").arg(&path));
    assert!(
        settings.contains("OpenCLRunTime::memory_model = \"map\""),
        "{settings}"
    );
    std::fs::write(&path, &settings).unwrap();
    assert_eq!(printed(tool("check").arg(&path)), settings);
    std::fs::write(&path, "\nOpenCLRunTime::memory_modle = map\n").unwrap();
    assert_refused(tool("check").arg(&path), "a run.par:2");
    assert_refused(tool("check").arg(&path), "memory_model");
}

#[test]
fn verify_counts_what_it_compares() {
    let report = printed(&mut tool(
        "verify --size 64,8,1 --ghost 2,2,0 --periodic xy --block-size 16 --variables 3",
    ));
    assert!(
        report.starts_with(&format!("OK: all {} ", 3 * 4 * 20 * 12)),
        "{report}"
    );
    for element in ["f32", "i16", "u8"] {
        printed(tool("verify --size 5,7,3 --ghost 3,1,4 --periodic z --type").arg(element));
    }
}

#[test]
fn verify_refuses_bad_input() {
    assert_refused(&mut tool("verify --size 8,8"), "three with commas");
    assert_refused(&mut tool("verify --periodic xw"), "the letters x, y and z");
    assert_refused(&mut tool("verify --ghost -1"), "-1");
    assert_refused(&mut tool("verify --size 0,4,4"), "0");
    assert_refused(&mut tool("verify --size 100000"), "bytes");
}

#[cfg(feature = "mpi")]
#[test]
fn verify_runs_and_fails_on_several_ranks() {
    let report = printed(&mut on_ranks(
        3,
        "verify --size 13,7,5 --ghost 2 --periodic xz --block-size 4 --variables 2",
    ));
    assert!(report.contains("ranks: 3"), "{report}");
    assert_refused(&mut on_ranks(2, "verify --ghost -1"), "-1");
}
