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
    let launcher = std::env::var("MPIRUN").unwrap_or("mpirun".into());
    command
        .arg("600")
        .args(launcher.split_whitespace())
        .args(["-np", &ranks.to_string(), &tool_path()])
        .args(arguments.split_whitespace())
        .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .env("OMPI_MCA_mpi_yield_when_idle", "1")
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

fn rows(lines: &str) -> Vec<serde_json::Value> {
    lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn the_quick_benchmark_gives_a_row_for_each_case_that_it_lists() {
    let rows = rows(&printed(&mut tool("bench --quick --json")));
    let name = |row: &serde_json::Value| {
        ["operation", "case"]
            .map(|key| row[key].as_str().unwrap())
            .join(" ")
    };
    let mut listed: Vec<_> = printed(&mut tool("bench --quick --list"))
        .lines()
        .map(String::from)
        .collect();
    if printed(&mut tool("devices")).contains("not always-mapped") {
        eprintln!("skipped: always-mapped, which a device here does not allow");
        listed.retain(|case| {
            !case.ends_with("always-mapped") || rows.iter().any(|row| name(row) == *case)
        });
    }
    assert_eq!(rows.iter().map(name).collect::<Vec<_>>(), listed);
    for row in &rows {
        let mut times = row["baselines"]
            .as_object()
            .unwrap()
            .values()
            .chain([&row["seconds"]]);
        assert!(
            times.all(|seconds| seconds.as_f64().unwrap() > 0.0),
            "{row}"
        );
        assert!(row["ranks"] == 1 && row["device"].is_string(), "{row}");
    }
}

#[test]
fn the_benchmark_draws_its_shapes_from_the_seed_and_refuses_unknown_names() {
    let [one, again, other] =
        [1, 1, 2].map(|seed| printed(&mut tool(&format!("bench --list --seed {seed}"))));
    assert!(one == again && one != other);
    assert_refused(&mut tool("bench --only exchnage"), "exchange");
    assert_refused(&mut tool("bench --case nothing"), "--list");
    assert_refused(
        &mut tool("bench --set OpenCLRunTime::memory_model=none"),
        "always-mapped",
    );
}

#[cfg(feature = "mpi")]
#[test]
fn the_baseline_exchanges_are_right_on_several_ranks() {
    let rows = rows(&printed(&mut on_ranks(
        3,
        "bench --quick --json --forced --only exchange --case b16",
    )));
    assert_eq!((rows.len(), &rows[0]["ranks"]), (1, &3.into()));
    assert_eq!(
        rows[0]["details"]["bytes_sent_per_rank"],
        f64::from(2 * 36 * 36 * 19 * 8)
    );
    for name in [
        "per-axis",
        "per-direction",
        "forced-staged",
        "forced-shared-window",
    ] {
        assert!(rows[0]["baselines"][name].is_number(), "{}", rows[0]);
    }
}

#[test]
fn another_programs_best_becomes_a_baseline_and_is_plotted() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, rows: &[(u32, f64)]| {
        let line = |&(ranks, seconds): &(u32, f64)| {
            let row = serde_json::json!({"operation": "a", "case": "<b>", "device": "c", "ranks": ranks, "seconds": seconds});
            format!("{row}\r\n\n")
        };
        std::fs::write(
            folder.path().join(name),
            rows.iter().map(line).collect::<String>(),
        )
        .unwrap();
    };
    write("ours", &[(1, 1.0), (2, 2.0)]);
    write("theirs", &[(2, 5.0), (2, 3.0), (2, 4.0)]);
    write("unrelated", &[(8, 1.0)]);
    let run = |arguments| printed(tool(arguments).current_dir(&folder));
    let merged = rows(&run("merge ours --baseline peer=theirs"));
    assert_eq!(merged[0]["baselines"], serde_json::json!({}));
    assert_eq!(merged[1]["baselines"], serde_json::json!({"peer": 3.0}));
    let svg = run("plot ours --baseline peer=theirs");
    assert!(svg.contains("a &lt;b&gt;, 2 ranks"), "{svg}");
    assert_eq!(
        svg.matches("<circle").count(),
        3 + 2,
        "three times and a key of two"
    );
    assert_refused(
        tool("merge ours --baseline peer=unrelated").current_dir(&folder),
        "no row of unrelated",
    );
}

#[test]
fn selftest_says_what_it_skips() {
    let report = printed(&mut tool("selftest"));
    assert!(
        report.contains("ok: memory model copy, transfer method staged"),
        "{report}"
    );
    assert!(
        report.contains("skipped: the transports between ranks: there is one rank"),
        "{report}"
    );
}

#[cfg(feature = "mpi")]
#[test]
fn selftest_covers_the_transports_on_two_ranks() {
    let report = printed(&mut on_ranks(2, "selftest"));
    assert!(
        report.contains("ok: memory model copy, transport shared-window"),
        "{report}"
    );
}
