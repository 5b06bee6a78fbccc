//! `OpenCLRunTime_CallKernel` from C, on the built-in host.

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
