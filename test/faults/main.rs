//! Failing calls, misuse and long runs, by the C programs of this folder. See docs/guarantees.md.

#[path = "../support/programs.rs"]
mod programs;

use openclruntime::device::{DeviceKind, all_devices};
use programs::{Outcome, Program, build_folder, source_file};
use std::process::Command;

const CPU: &str = "late";
const GPU: &str = "late,discrete";
const NVIDIA: &str = "late,discrete,nvidia";
const WINDOWS: &str = "exchange_transport=shared-window";

/// Poses and settings that between them take each model, method and kind of device.
const ONE_RANK: [(&str, &str); 9] = [
    (CPU, "memory_model=map"),
    (CPU, "memory_model=always-mapped transfer_method=staged"),
    (CPU, "memory_model=copy transfer_method=direct"),
    (CPU, "memory_model=copy transfer_method=mapped"),
    (GPU, "memory_model=map"),
    (GPU, "transfer_method=mixed"),
    (GPU, "transfer_method=staged device_memory_limit=0.5"),
    (NVIDIA, "transfer_method=zero-copy"),
    (NVIDIA, ""),
];
const TWO_RANKS: [(&str, &str); 4] = [
    (CPU, ""),
    (NVIDIA, ""),
    (GPU, "exchange_transport=staged"),
    (GPU, WINDOWS),
];

/// The shim's poses rest on a device that shares the host's memory.
macro_rules! needs_cpu_device {
    () => {
        let devices = all_devices().unwrap();
        if !devices.iter().any(|each| each.kind == DeviceKind::Cpu) {
            return eprintln!("skipped: the shim needs an OpenCL driver for the CPU");
        }
    };
}

/// `name=value` pairs as parameters. No cache is used unless they name one.
fn parameters(settings: &str) -> String {
    let uncached = (!settings.contains("kernel_cache")).then_some("kernel_cache_size=0");
    let lines = settings.split_whitespace().chain(uncached).map(|setting| {
        let (name, value) = setting.split_once('=').unwrap();
        format!("OpenCLRunTime::{name} = \"{value}\"\n")
    });
    lines.collect()
}

fn on_shim(program: Program, pose: &str) -> Program {
    program
        .env("OPENCL_DYLIB_PATH", build_folder().join("test/libshim.so"))
        .env("OCLRT_SHIM", pose)
        .time_limit(900)
}

fn sweep(kind: &str, (pose, settings): (&str, &str)) -> Program {
    on_shim(Program::built("test/faults-sweep"), pose).args([kind, &parameters(settings)])
}

fn case(name: &str, settings: &str) -> Program {
    Program::built("test/faults-cases").args([name, &parameters(settings)])
}

#[track_caller]
fn sees_errors(program: Program, least: f64) {
    let outcome = program.run().succeeds();
    assert!(outcome.number("errors:") >= least, "{outcome}");
}

#[test]
fn each_opencl_call_can_fail_once_and_be_tried_again() {
    needs_cpu_device!();
    for setup in ONE_RANK {
        sees_errors(sweep("once", setup), 100.0);
    }
}

#[test]
fn each_opencl_call_can_fail_on_one_of_two_ranks() {
    needs_cpu_device!();
    for setup in TWO_RANKS {
        sees_errors(sweep("once", setup).ranks(2), 100.0);
    }
}

#[test]
fn a_device_can_be_lost_at_any_call() {
    needs_cpu_device!();
    sees_errors(sweep("lost", (CPU, "")), 100.0);
    sees_errors(sweep("lost", (NVIDIA, "")).ranks(2), 100.0);
}

#[test]
#[ignore = "takes minutes: make test-large"]
fn no_opencl_call_is_left_out_on_either_rank() {
    needs_cpu_device!();
    let cache = tempfile::tempdir().unwrap();
    let cached = format!("kernel_cache_dir={}", cache.path().display());
    for setup in ONE_RANK.into_iter().chain([(CPU, &*cached)]) {
        sees_errors(sweep("every", setup), 200.0);
    }
    for setup in TWO_RANKS {
        sees_errors(sweep("every", setup).arg("0").ranks(2), 200.0);
    }
}

#[test]
fn each_mpi_set_up_call_can_fail_on_one_rank() {
    needs_cpu_device!();
    for rank in ["0", "1"] {
        sees_errors(sweep("mpi", (GPU, WINDOWS)).arg(rank).ranks(2), 10.0);
    }
}

#[test]
fn a_run_needs_no_pinned_memory() {
    needs_cpu_device!();
    for pose in [CPU, NVIDIA] {
        let pose = format!("{pose},no_pinned_memory");
        for settings in ["", "memory_model=copy exchange_transport=staged"] {
            sweep("none", (&pose, settings)).ranks(2).run().succeeds();
        }
    }
}

#[test]
fn a_build_that_fails_without_a_diagnostic_is_tried_again() {
    needs_cpu_device!();
    let pose = format!("{CPU},flaky_builds");
    sweep("none", (&pose, "")).run().succeeds();
    on_shim(case("flaky_builds", ""), CPU).run().succeeds();
}

#[test]
fn a_small_dev_shm_only_rules_out_shared_windows() {
    needs_cpu_device!();
    // Only the ranks see the small folder, in which Open MPI's own buffers are not put.
    const SHRINK: &str = r#"mount -t tmpfs -o size=64k tmpfs /dev/shm && exec "$@""#;
    let shrunk = ["--map-root-user", "--mount", "sh", "-c", SHRINK, "sh"];
    let probe = Command::new("unshare").args(shrunk).arg("true").output();
    if !probe.is_ok_and(|probe| probe.status.success()) {
        return eprintln!("skipped: this system does not let a test mount its own /dev/shm");
    }
    let windows = |outcome: Outcome| outcome.succeeds().number("windows:");
    assert!(windows(sweep("none", (GPU, WINDOWS)).ranks(2).run()) > 0.0);
    let small = on_shim(Program::at("unshare"), GPU)
        .args(shrunk)
        .arg(build_folder().join("test/faults-sweep"))
        .args(["none", &parameters(WINDOWS)])
        .env("OMPI_MCA_btl", "self,tcp")
        .env("OMPI_MCA_btl_tcp_if_include", "lo");
    assert_eq!(windows(small.ranks(2).run()), 0.0);
}

#[test]
fn all_ranks_take_the_fastest_rehearsed_transport_and_keep_it_for_like_messages() {
    needs_cpu_device!();
    let case = on_shim(case("rehearsals", "veryverbose=yes"), NVIDIA);
    let output = case.ranks(2).run().succeeds().to_string();
    let [first, second] = ["0 ", "1 "].map(|rank| {
        let lines = output.lines().filter_map(|line| line.strip_prefix(rank));
        Vec::from_iter(lines.filter(|line| line.contains(" in chunks from ")))
    });
    assert_eq!(first, second);
    let races = Vec::from_iter(first.split_inclusive(|line| line.starts_with("such messages")));
    assert_eq!(races.len(), 2, "{output}");
    for race in races {
        let (verdict, trials) = race.split_last().unwrap();
        for transport in ["direct", "staged", "shared-window"] {
            assert!(trials.iter().any(|trial| trial.contains(transport)));
        }
        let nanoseconds = |trial: &&&str| trial.rsplit(' ').nth(1).unwrap().parse::<u64>().unwrap();
        let fastest = trials.iter().min_by_key(nanoseconds).unwrap();
        let route = verdict.strip_prefix("such messages will go by ").unwrap();
        assert!(
            fastest.starts_with(&format!("rehearsed {route}:")),
            "{output}"
        );
    }
}

#[test]
fn a_distribution_or_gather_leaves_no_command_on_the_callers_buffer() {
    needs_cpu_device!();
    for method in ["mapped", "staged", "zero-copy"] {
        let settings = format!("memory_model=copy transfer_method={method}");
        let case = on_shim(case("meshes_wait", &settings), CPU);
        case.time_limit(120).run().succeeds();
    }
}

#[test]
fn neither_a_source_nor_a_sub_buffer_is_mapped_for_writing() {
    needs_cpu_device!();
    let case = case("write_maps", "memory_model=copy transfer_method=mapped");
    on_shim(case, CPU).run().succeeds();
}

#[test]
fn ranks_that_force_different_transports_are_refused() {
    case("two_transports", "").ranks(2).run().succeeds();
}

#[test]
fn the_job_ends_when_a_rank_dies() {
    let job = case("dying_rank", "").ranks(2).time_limit(120);
    job.run().fails_with("rank 1 dies");
}

#[test]
fn a_rank_can_give_up_on_a_silent_one() {
    let settings = "exchange_transport=shared-window exchange_timeout=8";
    let job = case("silent_rank", settings).ranks(2).time_limit(120);
    job.run().fails_with("rank 0 has given up");
}

#[test]
fn misuse_is_refused_and_loses_nothing() {
    Program::built("test/faults-misuse").run().succeeds();
}

#[test]
fn every_function_that_takes_a_runtime_is_given_wrong_ones() {
    let read = |path| std::fs::read_to_string(source_file(path)).unwrap();
    let (header, misuse) = (read("include/oclrt.h"), read("test/faults/misuse.c"));
    let declared = header.lines().filter_map(|line| line.strip_prefix("int "));
    let names: Vec<_> = declared.filter_map(|rest| rest.split('(').next()).collect();
    assert!(names.len() > 40);
    for name in names.iter().filter(|name| **name != "oclrt_create") {
        let call = format!("NO({name}(h");
        assert!(misuse.contains(&call), "add {call}, ..)) to misuse.c");
    }
}

#[test]
fn mpi_is_not_called_at_the_wrong_time_or_from_the_wrong_thread() {
    for name in [
        "outside_mpi",
        "funneled",
        "serialized",
        "wrong_communicators",
    ] {
        let case = case(name, "exchange_transport=shared-window");
        case.ranks(2).run().succeeds();
    }
}

#[test]
fn no_pin_outlives_the_window_that_mpi_finalize_frees() {
    needs_cpu_device!();
    let case = on_shim(case("outside_mpi", WINDOWS), GPU);
    case.ranks(2).run().succeeds();
}

#[test]
fn a_timeline_is_written_as_far_as_it_can_be_after_mpi_has_ended() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("timeline.json");
    let settings = format!("timeline_file={}", path.display());
    case("outside_mpi", &settings).ranks(2).run().succeeds();
    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert!(events.iter().any(|event| event["name"] == "message"));
}

#[test]
fn an_exit_handler_can_report_fail_and_destroy() {
    let outcome = case("exit_handler", "").run().succeeds();
    assert!(outcome.stdout.contains("Transfers by cause"), "{outcome}");
}

#[test]
fn a_vector_pointer_gets_no_misaligned_array() {
    for model in ["auto", "copy", "map"] {
        let settings = format!("memory_model={model}");
        case("vectors", &settings).run().succeeds();
    }
}

#[test]
fn threads_share_a_runtime_or_have_their_own() {
    case("threads", "memory_model=copy").run().succeeds();
}

#[test]
fn a_poor_device_is_refused_only_for_what_it_lacks() {
    needs_cpu_device!();
    for name in ["no_doubles", "unfit_devices"] {
        on_shim(case(name, ""), GPU).run().succeeds();
    }
}

fn soak(steps: &str, layouts: &str, pose: &str) {
    needs_cpu_device!();
    let program = on_shim(Program::built("test/faults-soak"), pose);
    let outcome = program.args([steps, layouts, &parameters("")]).ranks(2);
    println!("{}", outcome.run().succeeds().stdout);
}

#[test]
fn soak_briefly() {
    soak("2000", "6", "");
    soak("2000", "6", "discrete,nvidia");
}

#[test]
#[ignore = "takes minutes: make test-large"]
fn soak_for_100_000_steps_in_layouts_that_never_return() {
    soak("100000", "4000", "");
    soak("100000", "4000", "discrete,nvidia");
}
