//! The folder of compiled programs. A new context stands for a new run or rank.

mod kernels_support;

use kernels_support::open_device;
use openclruntime::config::Settings;
use openclruntime::device::{Device, HostAllocation, Rect};
use openclruntime::host::ElementType::F64;
use openclruntime::kernel::{Argument, PlainKernel};
use std::fs;
use std::path::{Path, PathBuf};

const SOURCE: &str =
    "/* We include nothing. */ kernel void f(global double *x) { *x = sin(VALUE / 3.0); }";

fn device(folder: &Path, kernel_cache_size: f64) -> Device {
    let kernel_cache_dir = folder.to_str().unwrap().into();
    open_device().with_cache(&Settings {
        kernel_cache_dir,
        kernel_cache_size,
        ..Settings::default()
    })
}

fn result_of(device: &Device, launch: impl FnOnce(&openclruntime::device::Buffer)) -> f64 {
    let (buffer, host) = (device.allocate(8).unwrap(), HostAllocation::new(8).unwrap());
    launch(&buffer);
    let read = device
        .queue
        .read(&buffer, host.memory(), &Rect::contiguous(0, 0, 8));
    read.unwrap().wait().unwrap();
    bytemuck::pod_read_unaligned(&host.memory().to_vec())
}

/// The kernel's result, and whether it came from the cache.
fn run(device: &Device, source: &str, options: &str) -> (f64, bool) {
    let program = device.build("the test", source, options).unwrap();
    let mut kernel = program.kernel("f").unwrap();
    let result = result_of(device, |buffer| {
        kernel.set_buffer(0, Some(buffer)).unwrap();
        device.queue.launch(&kernel, [1; 3], None).unwrap();
    });
    (result, program.is_from_cache)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn a_second_run_gets_the_same_bits_and_any_change_a_new_program() {
    let folder = tempfile::tempdir().unwrap();
    let run = |source: &str, options| run(&device(folder.path(), 64.0), source, options);
    let (first, was_cached) = run(SOURCE, "-DVALUE=1");
    assert!(!was_cached && (first - (1.0f64 / 3.0).sin()).abs() < 1e-15);
    assert_eq!(run(SOURCE, "-DVALUE=1"), (first, true));
    assert_eq!(run(SOURCE, "-DVALUE=0"), (0.0, false));
    assert_eq!(
        run(&SOURCE.replace("sin", "floor"), "-DVALUE=1"),
        (0.0, false)
    );
    assert_eq!(files(folder.path()).len(), 3);
}

#[test]
fn a_plain_kernel_keeps_its_signature() {
    let folder = tempfile::tempdir().unwrap();
    let source = "typedef float real; kernel void f(global double *x, const real y) { *x = y; }";
    for _ in 0..2 {
        let device = device(folder.path(), 64.0);
        let mut kernel = PlainKernel::compile(&device, source, "f", "").unwrap();
        let result = result_of(&device, |buffer| {
            let arguments = [
                Argument::Memory {
                    buffer,
                    offset: 0,
                    element: F64,
                },
                Argument::Real(0.1),
            ];
            kernel
                .launch(&device.queue, &arguments, [0; 3], [1; 3], None)
                .unwrap();
        });
        assert_eq!(result, f64::from(0.1f32));
    }
}

#[test]
fn ranks_that_start_together_compile_once() {
    let folder = tempfile::tempdir().unwrap();
    let results = std::thread::scope(|scope| {
        let devices = [(); 4].map(|()| device(folder.path(), 64.0));
        let ranks = devices.map(|device| scope.spawn(move || run(&device, SOURCE, "-DVALUE=2")));
        ranks.map(|rank| rank.join().unwrap())
    });
    assert!(results.iter().all(|result| result.0 == results[0].0));
    assert_eq!(results.iter().filter(|result| !result.1).count(), 1);
    assert_eq!(files(folder.path()).len(), 1);
}

#[test]
fn a_damaged_entry_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let device = device(folder.path(), 64.0);
    run(&device, SOURCE, "-DVALUE=0");
    let other_path = files(folder.path()).remove(0);
    let other = fs::read(&other_path).unwrap();
    fs::remove_file(other_path).unwrap();
    let (right, _) = run(&device, SOURCE, "-DVALUE=1");
    let path = files(folder.path()).remove(0);
    let good = fs::read(&path).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    for damaged in [&[][..], &good[..good.len() / 2], &flipped, &other] {
        fs::write(&path, damaged).unwrap();
        assert_eq!(run(&device, SOURCE, "-DVALUE=1"), (right, false));
        assert_eq!(run(&device, SOURCE, "-DVALUE=1"), (right, true));
    }
}

#[test]
fn a_cache_that_is_off_too_small_or_unwritable_only_compiles_again() {
    let folder = tempfile::tempdir().unwrap();
    let obstacle = tempfile::NamedTempFile::new().unwrap();
    for (place, size) in [
        (folder.path(), 0.0),
        (folder.path(), 1e-4),
        (&obstacle.path().join("cache"), 64.0),
    ] {
        let device = device(place, size);
        assert_eq!(
            [(); 2].map(|()| run(&device, SOURCE, "-DVALUE=0")),
            [(0.0, false); 2]
        );
    }
    assert!(files(folder.path()).is_empty());
}

#[test]
fn the_folder_stays_bounded_and_other_files_stay() {
    let folder = tempfile::tempdir().unwrap();
    let size = |path: &PathBuf| fs::metadata(path).unwrap().len() as f64 / f64::from(1 << 20);
    run(&device(folder.path(), 64.0), SOURCE, "-DVALUE=1");
    let limit = 2.5 * size(&files(folder.path())[0]);
    let theirs = folder.path().join("thesis.tex");
    fs::write(&theirs, vec![0; 1 << 20]).unwrap();
    let device = device(folder.path(), limit);
    for value in 2..5 {
        run(&device, SOURCE, &format!("-DVALUE={value}"));
    }
    assert!(files(folder.path()).iter().map(size).sum::<f64>() - size(&theirs) <= limit);
    assert!(run(&device, SOURCE, "-DVALUE=4").1 && !run(&device, SOURCE, "-DVALUE=1").1);
}

#[test]
fn an_included_file_is_read_every_time() {
    let folder = tempfile::tempdir().unwrap();
    let (device, options) = (
        device(folder.path(), 64.0),
        format!("-I{}", folder.path().display()),
    );
    for directive in ["#include", "# /* */ inc\\\nlude"] {
        let source =
            format!("{directive} \"value.h\"\nkernel void f(global double *x) {{ *x = VALUE; }}");
        for value in [1.0, 2.0] {
            fs::write(
                folder.path().join("value.h"),
                format!("#define VALUE {value}\n"),
            )
            .unwrap();
            assert_eq!(run(&device, &source, &options), (value, false));
        }
    }
}
