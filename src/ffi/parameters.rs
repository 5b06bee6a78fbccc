//! The caller's own settings in the parameter file.

use super::handle::{oclrt_runtime, with_simulation};
use super::pointers::{required, text, write_text};
use crate::Result;
use crate::config::ParameterFile;
use std::ffi::{c_char, c_int};

/// # Safety
/// `name` is null or a string.
unsafe fn get_parameter<T>(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    get: fn(&ParameterFile, &str) -> Result<Option<T>>,
    store: impl FnOnce(Option<T>) -> Result<()>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    let name = unsafe { text(name) };
    with_simulation(runtime, |simulation| {
        let name = required(name, "name")?;
        store(get(&simulation.parameters, &name)?).map_err(|error| error.context(name))
    })
}

fn store_in<T>(target: Option<&mut T>, value: Option<T>) -> Result<()> {
    let target = required(target, "value")?;
    value.into_iter().for_each(|value| *target = value);
    Ok(())
}

/// Reads a parameter of the caller's own, such as `"Wave::nx"`. If it is not set, `value` keeps
/// the default that the caller has put there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_parameter_integer(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut i64>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::integer, |set| {
            store_in(value, set)
        })
    }
}

/// As `oclrt_get_parameter_integer`, for any number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_parameter_real(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut f64>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::real, |set| {
            store_in(value, set)
        })
    }
}

/// As `oclrt_get_parameter_integer`, and gives 1 or 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_parameter_boolean(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: Option<&mut c_int>,
) -> c_int {
    // SAFETY: the caller vouches for the name.
    unsafe {
        get_parameter(runtime, name, ParameterFile::boolean, |set| {
            store_in(value, set.map(c_int::from))
        })
    }
}

/// As `oclrt_get_parameter_integer`; `value` has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_get_parameter_string(
    runtime: *mut oclrt_runtime,
    name: *const c_char,
    value: *mut c_char,
    size: usize,
) -> c_int {
    // SAFETY: the caller vouches for the name and the buffer.
    unsafe {
        get_parameter(runtime, name, ParameterFile::string, |set| {
            set.map_or(Ok(()), |text| write_text(&text, value, size))
        })
    }
}

/// Refuses a setting `thorn::name` whose name is not among `names`, which spaces separate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn oclrt_check_parameters(
    runtime: *mut oclrt_runtime,
    thorn: *const c_char,
    names: *const c_char,
) -> c_int {
    // SAFETY: the caller vouches for both strings.
    let (thorn, names) = unsafe { (text(thorn), text(names)) };
    with_simulation(runtime, |simulation| {
        let names = required(names, "names")?;
        simulation.parameters.check_names(
            &required(thorn, "thorn")?,
            &names.split_whitespace().collect::<Vec<_>>(),
        )
    })
}
