//! Grid kernels, reductions and linear combinations from C, on the built-in host.

#[path = "support/programs.rs"]
mod programs;

use programs::Program;

#[test]
fn both_forms_run_on_the_selected_block_and_misuse_is_refused() {
    for model in ["copy", "map"] {
        let folder = tempfile::tempdir().unwrap();
        let parameters = format!(
            "OpenCLRunTime::memory_model = {model}\nWave::speed = 1.5\nWave::reach = 1\nIO::out_dir = \"{}\"",
            folder.path().display()
        );
        Program::built("test/call_kernel")
            .arg(parameters)
            .run()
            .succeeds();
        assert!(folder.path().join("step.cl").exists() && folder.path().join("step.log").exists());
    }
}

#[test]
fn reductions_count_each_point_once_and_fail_on_all_ranks() {
    for (ranks, model) in [(1, "map"), (3, "copy")] {
        let parameters = format!("OpenCLRunTime::memory_model = {model}");
        Program::built("test/reduce")
            .ranks(ranks)
            .arg(parameters)
            .run()
            .succeeds();
    }
}
