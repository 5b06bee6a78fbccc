//! Bad input to the C functions gets a status and a message, and changes nothing.

use openclruntime::ffi::*;
use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

#[track_caller]
fn refused(status: c_int, expected: c_int, words: &str) {
    // SAFETY: the library returns a string.
    let message = unsafe { CStr::from_ptr(oclrt_last_error()) }.to_string_lossy();
    assert!(
        status == expected && message.contains(words),
        "status {status}: {message}"
    );
}

#[track_caller]
fn invalid(status: c_int, words: &str) {
    refused(status, OCLRT_ERROR_INVALID, words);
}

fn create(parameters: &CStr) -> (c_int, *mut oclrt_runtime) {
    let (options, mut runtime) = (
        oclrt_options {
            parameters: parameters.as_ptr(),
            ..Default::default()
        },
        null_mut(),
    );
    // SAFETY: the options' pointers are null or strings.
    (
        unsafe { oclrt_create(Some(&options), Some(&mut runtime)) },
        runtime,
    )
}

const U: oclrt_array = oclrt_array {
    variable: 0,
    timelevel: 0,
    block: 0,
    level: 0,
};

/// A runtime with variable 0, of two timelevels, whose first is `values`.
fn with_array(values: &mut [f64; 64]) -> *mut oclrt_runtime {
    let (status, runtime) = create(c"OpenCLRunTime::memory_model = copy");
    let block = oclrt_block {
        size: [4; 3],
        ..Default::default()
    };
    let variable = oclrt_variable {
        name: c"u".as_ptr(),
        timelevels: 2,
        ..Default::default()
    };
    let storage = oclrt_storage {
        host: values.as_mut_ptr().cast(),
        ..Default::default()
    };
    // SAFETY: each test keeps the values until it has destroyed the runtime.
    let statuses = unsafe {
        [
            status,
            oclrt_add_block(runtime, 0, Some(&block), None),
            oclrt_add_variable(runtime, Some(&variable), Some(&mut 0)),
            oclrt_register(runtime, U, Some(&storage)),
        ]
    };
    assert_eq!(statuses, [OCLRT_OK; 4]);
    runtime
}

/// Entries are a variable, a level and a timelevel.
fn transfer(to_device: bool, runtime: *mut oclrt_runtime, entries: &[[c_int; 3]]) -> c_int {
    let [vars, rls, tls] = [0, 1, 2].map(|column| {
        entries
            .iter()
            .map(|entry| entry[column])
            .collect::<Vec<_>>()
    });
    let copy = if to_device {
        OpenCLRunTime_CopyToDevice
    } else {
        OpenCLRunTime_CopyToHost
    };
    // SAFETY: the lists have one length.
    unsafe {
        copy(
            runtime.cast(),
            vars.as_ptr(),
            rls.as_ptr(),
            tls.as_ptr(),
            entries.len() as c_int,
            Some(&mut 0),
        )
    }
}

#[test]
fn a_list_with_one_bad_entry_moves_nothing() {
    let mut values = [1.0; 64];
    let runtime = with_array(&mut values);
    assert_eq!(transfer(true, runtime, &[[0; 3]]), OCLRT_OK);
    values.fill(2.0);
    for (bad, words) in [
        ([7, 0, 0], "unknown variable 7"),
        ([-1, 0, 0], "unknown variable -1"),
        ([0, 3, 0], "level 3 has no grid"),
        ([0, 0, 2], "\"u\" has no timelevel 2"),
        ([0, 0, -1], "\"u\" has no timelevel -1"),
        (
            [0, 0, 1],
            "\"u\", timelevel 1 (level 0, block 0) has no array",
        ),
    ] {
        invalid(transfer(true, runtime, &[[0; 3], bad]), words);
        invalid(transfer(false, runtime, &[[0; 3], bad]), words);
        assert_eq!(values, [2.0; 64]);
    }
    // SAFETY: each list is null or has the one entry.
    unsafe {
        let (handle, zero) = (runtime.cast(), [0].as_ptr());
        invalid(
            OpenCLRunTime_CopyCycle(handle, zero, zero, zero, 1),
            "no newer timelevel",
        );
        invalid(
            OpenCLRunTime_CopyFromPast(handle, zero, zero, zero, 1),
            "timelevel 1 (level 0, block 0) has no array",
        );
        invalid(
            OpenCLRunTime_CopyPreSync(handle, zero, null(), zero, 1),
            "rls is a null pointer",
        );
        invalid(
            OpenCLRunTime_CopyPostSync(handle, zero, zero, zero, -1),
            "is -1, and must not be negative",
        );
        invalid(
            OpenCLRunTime_CopyToDevice(handle, zero, zero, zero, 1, None),
            "moved is a null pointer",
        );
        assert_eq!(
            OpenCLRunTime_CreateVariables(handle, null(), null(), null(), 0),
            OCLRT_OK
        );
    }
    assert_eq!(
        (transfer(false, runtime, &[[0; 3]]), values),
        (OCLRT_OK, [1.0; 64])
    );
    oclrt_destroy(runtime);
}

#[test]
fn null_destroyed_and_foreign_handles() {
    let mut values = [0.0; 64];
    let runtime = with_array(&mut values);
    assert_eq!(oclrt_destroy(runtime), OCLRT_OK);
    for handle in [runtime, values.as_mut_ptr().cast()] {
        invalid(
            oclrt_finish(handle),
            "is not a runtime from oclrt_create, or was destroyed",
        );
        invalid(transfer(true, handle, &[]), "is not a runtime");
        invalid(oclrt_destroy(handle), "is not a runtime");
    }
    invalid(oclrt_finish(null_mut()), "null pointer");
    invalid(transfer(true, null_mut(), &[]), "null pointer");
}

#[test]
fn bad_shapes_and_storage() {
    let mut values = [0.0; 64];
    let runtime = with_array(&mut values);
    let add = |size, width| {
        oclrt_add_block(
            runtime,
            0,
            Some(&oclrt_block {
                size,
                ghost: [[width; 2]; 3],
                ..Default::default()
            }),
            None,
        )
    };
    invalid(add([4, -4, 4], 0), "[4, -4, 4]");
    invalid(add([4; 3], -1), "[[-1, -1]");
    invalid(add([1 << 40; 3], 0), "1099511627776");
    let (past, start) = (oclrt_array { timelevel: 1, ..U }, values.as_mut_ptr());
    // SAFETY: every one of these is refused before its memory is touched.
    let register = |array, host: *mut f64, allocated| unsafe {
        oclrt_register(
            runtime,
            array,
            Some(&oclrt_storage {
                host: host.cast(),
                allocated,
                ..Default::default()
            }),
        )
    };
    invalid(register(past, null_mut(), [0; 4]), "null pointer");
    invalid(register(U, start, [0; 4]), "has an array already");
    invalid(
        register(past, start.wrapping_add(63), [0; 4]),
        "overlaps that of variable \"u\", timelevel 0",
    );
    invalid(
        register(past, start.wrapping_byte_add(513), [0; 4]),
        "does not suit elements of type F64",
    );
    invalid(
        register(past, start, [3, 0, 0, 0]),
        "[3, 4, 4, 1] is smaller than",
    );
    invalid(
        register(oclrt_array { block: 1, ..past }, start, [0; 4]),
        "unknown block 1",
    );
    let outside = oclrt_box {
        lo: [0; 4],
        hi: [5, 4, 4, 0],
    };
    invalid(
        oclrt_access(runtime, U, OCLRT_HOST, OCLRT_READ, Some(&outside)),
        "[0..5, 0..4, 0..4] does not lie within",
    );
    invalid(
        oclrt_access(runtime, U, 9, OCLRT_READ, None),
        "9 is not OCLRT_DEVICE or OCLRT_HOST",
    );
    invalid(oclrt_cycle(runtime, 0, 0), "has no array");
    oclrt_destroy(runtime);
}

#[test]
fn bad_settings() {
    refused(
        create(c"OpenCLRunTime::memory_modle = copy").0,
        OCLRT_ERROR_PARAMETER,
        "memory_model",
    );
    refused(
        create(c"OpenCLRunTime::opencl_platform = \"no such\"").0,
        OCLRT_ERROR_UNSUPPORTED,
        "no OpenCL device matches",
    );
    refused(
        create(c"OpenCLRunTime::opencl_device_index = 999").0,
        OCLRT_ERROR_UNSUPPORTED,
        "opencl_device_index is 999",
    );
    let options = oclrt_options {
        communicator: &0,
        ..Default::default()
    };
    // SAFETY: the communicator points to an integer.
    let status = unsafe { oclrt_create(Some(&options), Some(&mut null_mut())) };
    refused(
        status,
        if cfg!(feature = "mpi") {
            OCLRT_ERROR_MPI
        } else {
            OCLRT_ERROR_UNSUPPORTED
        },
        "MPI",
    );
}

#[test]
fn two_runtimes_each_called_from_several_threads() {
    let mut arrays = [[1.0; 64], [2.0; 64]];
    let runtimes = arrays.each_mut().map(|values| with_array(values).addr());
    let handle = std::ptr::without_provenance_mut;
    std::thread::scope(|scope| {
        for runtime in runtimes.repeat(3) {
            scope.spawn(move || {
                (0..40).for_each(|round| {
                    assert_eq!(
                        transfer(round % 2 == 0, handle(runtime), &[[0; 3]]),
                        OCLRT_OK
                    )
                })
            });
        }
    });
    for runtime in runtimes.map(handle) {
        let mut traffic = oclrt_traffic::default();
        assert_eq!(oclrt_get_traffic(runtime, Some(&mut traffic)), OCLRT_OK);
        assert_eq!(
            [traffic.bytes_to_device, traffic.bytes_to_host],
            [3 * 20 * 512; 2]
        );
        oclrt_destroy(runtime);
    }
    assert_eq!(arrays, [[1.0; 64], [2.0; 64]]);
}
