//! Runs the programs of `test/fortran`, and holds the Fortran module against the C headers.

#[path = "support/programs.rs"]
mod programs;

use openclruntime::ffi;
use programs::{Outcome, Program, source_file};
use std::collections::BTreeMap;

fn is_left_out() -> bool {
    let is_left_out = std::env::var("FORTRAN").is_ok_and(|wanted| wanted != "yes");
    if is_left_out {
        eprintln!("skipped: built with FORTRAN=no");
    }
    is_left_out
}

/// `always-mapped` is missing because GPUs refuse it, and nothing in the module depends on it.
fn under_each_model(name: &str, ranks: Option<usize>, judge: fn(Outcome) -> Outcome) {
    if is_left_out() {
        return;
    }
    for model in ["copy", "map"] {
        let mut program = Program::built(&format!("test/fortran_{name}"))
            .arg(format!("OpenCLRunTime::memory_model = {model}"));
        if let Some(ranks) = ranks {
            program = program.ranks(ranks);
        }
        let outcome = judge(program.run());
        assert!(outcome.stdout.contains("passed"), "{outcome}");
    }
}

#[test]
fn arrays_keep_their_types_and_bounds() {
    under_each_model("arrays", None, Outcome::succeeds);
}

#[test]
fn parameters_kernels_and_entry_points_work() {
    under_each_model("runtime", None, Outcome::succeeds);
}

#[test]
fn mistakes_are_refused_and_stop_a_caller_without_stat() {
    under_each_model("refusals", None, |outcome| {
        outcome.fails_with("is not a runtime from oclrt_create")
    });
}

#[test]
fn exchanges_fill_the_ghosts() {
    for ranks in [1, 3] {
        under_each_model("exchange", Some(ranks), Outcome::succeeds);
    }
}

#[test]
fn a_channel_with_walls_and_a_cfl_step_equals_a_serial_model() {
    for ranks in 1..=3 {
        under_each_model("channel", Some(ranks), Outcome::succeeds);
    }
}

/// Files of `include/` without their comments, which start at `comment`.
fn code(files: &[&str], comment: &str) -> String {
    let read = |file| std::fs::read_to_string(source_file(&format!("include/{file}"))).unwrap();
    let text: String = files.iter().map(read).collect();
    let lines = text.lines().flat_map(|line| line.split(comment).next());
    lines.collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_break = |letter: char| !letter.is_alphanumeric() && !"_-".contains(letter);
    text.split(is_break).filter(|word| !word.is_empty())
}

/// Each `OCLRT_` name that a number follows.
fn constants(code: &str) -> BTreeMap<&str, i32> {
    let pairs = words(code).zip(words(code).skip(1));
    let named = pairs.filter(|(name, _)| name.starts_with("OCLRT_"));
    named
        .filter_map(|(name, value)| Some((name, value.parse().ok()?)))
        .collect()
}

#[test]
fn the_constants_are_the_headers() {
    let (header, module) = (code(&["oclrt.h"], "//"), code(&["oclrt.f90"], "!"));
    let mut expected = constants(&header);
    // Fortran ignores case, and the functions that make such arguments have these names.
    for taken in ["OCLRT_INTEGER", "OCLRT_REAL", "OCLRT_BUFFER"] {
        expected.remove(taken).unwrap();
    }
    assert_eq!(constants(&module), expected);
}

#[test]
fn every_c_function_is_bound_and_called() {
    let headers = code(&["oclrt.h", "OpenCLRunTime.h"], "//");
    let bindings = code(&["fortran/c_functions.inc"], "!");
    let parts = [
        "runtime",
        "grid",
        "arrays",
        "kernels",
        "exchange",
        "entry_points",
    ];
    let wrappers: String = parts
        .map(|part| code(&[&format!("fortran/{part}.inc")], "!"))
        .concat();
    let heads = headers.lines().filter_map(|line| line.split_once('('));
    let functions: Vec<_> = heads
        .filter_map(|(head, _)| {
            let name = words(head).next_back()?;
            let short = name
                .strip_prefix("oclrt_")
                .or(name.strip_prefix("OpenCLRunTime_"))?;
            Some((name, format!("c_{short}")))
        })
        .collect();
    assert!(functions.len() > 50, "{functions:?}");
    for (name, bound) in functions {
        assert!(
            bindings.contains(&format!("name='{name}'")),
            "{name} has no binding"
        );
        assert!(
            words(&wrappers).any(|word| word == bound),
            "{name} has no wrapper"
        );
    }
}

#[test]
fn the_types_have_the_sizes_of_the_headers_structs() {
    macro_rules! sizes {
        ($($name:ident)*) => { BTreeMap::from([$((stringify!($name), size_of::<ffi::$name>())),*]) };
    }
    // The header is generated from these.
    let expected = sizes!(
        oclrt_argument oclrt_array oclrt_block oclrt_box oclrt_coordinates oclrt_device oclrt_domain
        oclrt_field oclrt_options oclrt_owned_box oclrt_stencil oclrt_storage oclrt_traffic
        oclrt_variable oclrt_view
    );
    for line in code(&["oclrt.h"], "//").lines() {
        if let Some(name) = line
            .strip_prefix("} ")
            .and_then(|rest| rest.strip_suffix(';'))
        {
            assert!(expected.contains_key(name), "{name} is not compared");
        }
    }
    if is_left_out() {
        return;
    }
    let printed = Program::built("test/fortran_sizes").run().succeeds();
    for (name, size) in expected {
        assert_eq!(printed.number(&format!("{name} ")), size as f64, "{name}");
    }
}
