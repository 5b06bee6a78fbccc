//! Parameter files as people type them, and the settings that they give.

use std::sync::Mutex;

use openclruntime::config::*;
use openclruntime::{ErrorKind, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: &str) -> Result<ParameterFile> {
    ParameterFile::parse(text, "runs/pulse.par")
}

fn load(text: &str) -> Result<Settings> {
    Settings::from_file(&parse(text)?)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let error = result.expect_err(parts[0]);
    assert_eq!(error.kind, ErrorKind::Parameter);
    for part in parts {
        assert!(error.message.contains(part), "no `{part}` in: {error}");
    }
}

#[test]
fn defaults_are_the_safe_ones() {
    let settings = Settings::default();
    assert_eq!(settings.memory_model, MemoryModel::Auto);
    assert_eq!(settings.opencl_device_type, DeviceType::Any);
    assert_eq!(settings.opencl_device_index, None);
    assert_eq!(settings.opencl_options, "");
    assert_eq!(Settings::from_file(&ParameterFile::default()), Ok(settings));
}

#[test]
fn every_parameter_with_an_effect_has_a_field_that_takes_each_keyword() {
    let printed = Settings::default().to_string();
    for parameter in parameters().iter().filter(|each| each.has_effect()) {
        let name = parameter.full_name();
        let default = format!("{name} = {}\n", parameter.default_literal());
        assert!(printed.contains(&default), "Settings lacks {default}");
        if default.ends_with("\"\n") {
            for word in parameter.range().split(", ") {
                let line = format!("{name} = \"{word}\"\n");
                assert!(load(&line).unwrap().to_string().contains(&line), "{line}");
            }
        }
    }
}

#[test]
fn the_manual_agrees_with_param_ccl() {
    let manual = include_str!("../docs/parameters.md");
    let rows = parameters().iter().map(|each| {
        let (name, range, default) = (each.full_name(), each.range(), each.default_literal());
        format!("| `{name}` | {range} | `{default}` |")
    });
    let missing: Vec<_> = rows.filter(|row| !manual.contains(row)).collect();
    let missing = missing.join("\n");
    assert!(missing.is_empty(), "docs/parameters.md lacks:\n{missing}");
    let listed = |line: &&str| {
        line.starts_with("| `OpenCLRunTime::") || line.starts_with("| `Accelerator::")
    };
    assert_eq!(manual.lines().filter(listed).count(), parameters().len());
}

#[test]
fn spellings_and_layouts_give_the_same_settings() {
    let expected = Settings {
        memory_model: MemoryModel::AlwaysMapped,
        host_threads: 12,
        ..Settings::default()
    };
    for text in [
        "OpenCLRunTime::memory_model = \"always-mapped\"\nOpenCLRunTime::host_threads = 12\n",
        "openclruntime::MEMORY_MODEL=Always-Mapped OPENCLRUNTIME :: host_threads\t=\t+12.0",
        "\u{feff}# \"a\r\nOpenCLRunTime::memory_model =\r\n \"ALWAYS-MAPPED\" # b\r\nOpenCLRunTime::host_threads = \"12\"\r\n",
        "# old Mac\rOpenCLRunTime::memory_model\u{a0}= always-mapped\rOpenCLRunTime::host_threads = 1.2d1#",
        "!DESC \"A pulse\"\n$how = mapped\nGrid::n = [2, 3]\nOpenCLRunTime::memory_model = \"always-${how}\"
         OpenCLRunTime::host_threads = 4 * # cores\n grid::N[2 - 1]",
        "OpenCLRunTime::memory_model = always-mapped\nOpenCLRunTime::memory_model = \"Always-Mapped\"
         OpenCLRunTime::host_threads = 12\nOpenCLRunTime::host_threads = 11 + Accelerator::copy_back_every",
    ] {
        assert_eq!(load(text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn booleans_take_every_spelling() {
    for (words, expected) in [("yes Y TRUE t 1", true), ("No n false F 0", false)] {
        for word in words.split(' ') {
            let file = parse(&format!("A::bare = {word}\nA::quoted = \"{word}\"")).unwrap();
            assert_eq!(file.boolean("A::bare"), Ok(Some(expected)), "{word}");
            assert_eq!(file.boolean("A::quoted"), Ok(Some(expected)), "{word}");
        }
    }
}

#[test]
fn arithmetic_follows_cactus() {
    let value = |text: &str| parse(&format!("A::x = {text}")).unwrap();
    for (text, expected) in [
        ("1 + 2 * 3 - 4 - 1", 2.0),
        ("7 / 2 + 7 % 4", 6.0),
        ("7 / 2.", 3.5),
        ("1e1 / 4", 2.0),
        ("-2 ** 2", 4.0),
        ("3 * 2 ** -1 * (.5 + 1D-0)", 2.25),
        ("MAX(1, 5, 2) / min(2, 3)", 2.0),
        ("int(2.5) + int(3.5) + int(yes) + real(\"0.5\")", 7.5),
        ("floor(sqrt(abs(-17))) * cos($pi)", -4.0),
        (
            "int(1 < 2 && !(2 >= 3) || no) + int(a == b) + int(2 != 2.0)",
            1.0,
        ),
    ] {
        assert_eq!(value(text).real("A::x"), Ok(Some(expected)), "{text}");
    }
    for text in [
        "1 / 0",
        "9223372036854775807 + 1",
        "1 + yes",
        "erf(1)",
        "2.5",
    ] {
        assert_refused(value(text).integer("A::x"), &["pulse.par:1: A::x: "]);
    }
}

#[test]
fn strings_expand_as_in_cactus() {
    let search_path = std::env::var("PATH").unwrap();
    for (text, expected) in [
        ("$parfile", "pulse"),
        ("\"out/${parfile}_$n.bin $ 5\"", "out/pulse_64.bin $ 5"),
        ("\"$ENV{PATH}\"", &search_path),
        ("\"a # kept\n b # $dropped\n c\"", "a # kept\n b \n c"),
        (r#""-DNAME=\"é\"""#, r#"-DNAME=\"é\""#),
        ("./out/u-1.bin", "./out/u-1.bin"),
        ("out/$parfile + \"!\" * 2", "out/pulse!!"),
        ("4th", "4th"),
    ] {
        let file = parse(&format!("$n = 2**6\nA::s = {text}")).unwrap();
        assert_eq!(file.string("a::S").unwrap().as_deref(), Some(expected));
    }
}

#[test]
fn latin_1_is_fine_in_comments_but_not_in_a_string_that_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("latin.par");
    std::fs::write(
        path,
        b"# J\xfcrgen\nA::n = 3 # \xb5s\nA::dump = \"\xe9.bin\"",
    )
    .unwrap();
    let file = ParameterFile::read(path).unwrap();
    assert_eq!(file.integer("A::n"), Ok(Some(3)));
    assert_eq!(file.integer("A::unset"), Ok(None));
    assert_refused(file.string("A::dump"), &["latin.par:3", "UTF-8"]);
    assert_refused(
        ParameterFile::read("absent.par"),
        &["cannot read", "absent.par"],
    );
}

#[test]
fn other_thorns_settings_never_get_in_the_way() {
    let text = "ActiveThorns = \"OpenCL Time # first\n Accelerators # more\n\"
        activethorns = Carpet
        Carpet::ghost_size_x = Carpet::ghost_size + 1
        Time::verbose = yes
        Accelerators::energy = 7
        IO::out_dir = \"$ENV{OCLRT_NOT_SET}/$parfile\"
        Regrid::radius[Carpet::max_refinement_levels - 1] = 2
        OpenCLTest::size = 1";
    assert_eq!(load(text), Ok(Settings::default()));
    let ours = format!("{text}\nOpenCLRunTime::host_threads = Carpet::ghost_size_x");
    assert_refused(load(&ours), &[":11:", "Carpet::ghost_size is not set"]);
}

#[test]
fn mistakes_give_the_line_and_the_cause() {
    for (text, cause) in [
        (
            "OpenCLRunTime::memory_modle = copy",
            "mean OpenCLRunTime::memory_model?",
        ),
        (
            "OpenCLRunTime::platform = x",
            "mean OpenCLRunTime::opencl_platform?",
        ),
        (
            "OpenCLRuntim::memory_model = copy",
            "mean OpenCLRunTime::memory_model?",
        ),
        (
            "OpenCL::memory_model = copy",
            "mean OpenCLRunTime::memory_model?",
        ),
        (
            "Accelerator::memory_model = copy",
            "mean OpenCLRunTime::memory_model?",
        ),
        ("Acelerator::verbose = yes", "mean Accelerator::verbose?"),
        (
            "OpenCLRunTime::verbose = [yes]",
            "mean OpenCLRunTime::verbose?",
        ),
        (
            "OpenCLRunTime::memory_model = cpy",
            "\"cpy\" is not in its range: auto, copy, map",
        ),
        (
            "OpenCLRunTime::opencl_device_index = -2",
            "-2 is not in its range: -1, 0 or more",
        ),
        (
            "OpenCLRunTime::device_memory_limit = nan",
            "NaN is not in its range",
        ),
        (
            "OpenCLRunTime::vector_size_y = 2",
            "2 is not in its range: 1",
        ),
        (
            "OpenCLRunTime::host_threads = 2**32",
            "4294967296 is not a 32-bit",
        ),
        (
            "OpenCLRunTime::verbose = maybe",
            "\"maybe\" is not a boolean",
        ),
        ("OpenCLRunTime::opencl_platform = 1.0", "double quotes"),
        (
            "OpenCLRunTime::opencl_platform = $vendor",
            "$vendor is not defined",
        ),
        (
            "OpenCLRunTime::tile_size_x = 2",
            "set to 2, but to 1 on line 1",
        ),
        ("OpenCLRunTime::tile_size_y = 2", "already used its default"),
        ("OpenCLRunTime::verbose =\nA::b = 1", "verbose has no value"),
        ("OpenCLRunTime::verbose yes", "expected `=`"),
        (
            "OpenCLRunTime:verbose = yes",
            "expected `Thorn::parameter = value`",
        ),
        ("A::b = 'copy'", "double quotes"),
        ("A::b = \"copy\n", "no closing quote"),
        ("A::b = (1 + 2", "expected `)`"),
        ("A::b = 1,5", "found `,5`"),
        ("A::b = 2**3**2", "parentheses"),
    ] {
        let text =
            format!("OpenCLRunTime::tile_size_x = 1\nA::a = OpenCLRunTime::tile_size_y\n{text}");
        assert_refused(load(&text), &[cause, "runs/pulse.par:3: "]);
    }
    assert_refused(
        load("A::a = \"x\n\nA::b = \"y\""),
        &[":3:", "string on line 1"],
    );
}

#[test]
fn a_host_checks_its_own_names() {
    let check = |text| parse(text)?.check_names("Wave", &["nx", "steps", "origin[]"]);
    assert_eq!(
        check("wave::NX = 1 Wave::origin = [0, 1] WaveToy::nx = 2"),
        Ok(())
    );
    assert_refused(check("\nWave::step = 1"), &[":2:", "mean Wave::steps?"]);
    assert_refused(check("Waev::nx = 1"), &["mean Wave::nx?"]);
}

#[test]
fn an_overlay_wins_and_keeps_its_own_name_in_errors() {
    let mut file = parse("A::kept = 1 A::changed = 2").unwrap();
    file.overlay(ParameterFile::parse("a::CHANGED = 3\nA::bad = x", "extra").unwrap());
    assert_eq!(file.integer("A::kept"), Ok(Some(1)));
    assert_eq!(file.integer("A::changed"), Ok(Some(3)));
    assert_refused(file.integer("A::bad"), &["extra:2: A::bad"]);
}

#[test]
fn a_lookup_gives_what_a_file_gives() {
    let looked_up = Settings::from_lookup(|thorn, name| {
        let value = match (thorn, name) {
            ("OpenCLRunTime", "opencl_device_type") => "gpu",
            ("OpenCLRunTime", "device_memory_limit") => "1.5e+03",
            ("OpenCLRunTime", "disassemble_kernels") | ("Accelerator", "verbose") => "yes",
            _ => return None,
        };
        Some(value.into())
    });
    let text = "OpenCLRunTime::opencl_device_type = GPU Accelerator::verbose = yes
        OpenCLRunTime::device_memory_limit = 1500";
    assert_eq!(looked_up.unwrap(), load(text).unwrap());
    let bad = Settings::from_lookup(|_, name| (name == "host_threads").then(|| "-1".into()));
    assert_refused(bad, &["OpenCLRunTime::host_threads", "0 or more"]);
}

#[test]
fn a_parameter_without_effect_is_listed_and_reported_once() {
    struct Messages(Mutex<Vec<String>>);
    impl log::Log for Messages {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static MESSAGES: Messages = Messages(Mutex::new(Vec::new()));
    log::set_logger(&MESSAGES).unwrap();
    log::set_max_level(log::LevelFilter::Warn);
    for _ in 0..2 {
        let settings = load("openclruntime::unroll_size_z = 1").unwrap();
        assert_eq!(settings.ignored, ["OpenCLRunTime::unroll_size_z"]);
    }
    let messages = MESSAGES.0.lock().unwrap();
    assert_eq!(
        messages
            .iter()
            .filter(|m| m.contains("unroll_size_z"))
            .count(),
        1
    );
}

#[test]
fn limits_hold_exactly_and_stop_runaway_input() {
    let nested = |depth| {
        parse(&format!(
            "A::x = {}1{}",
            "abs(".repeat(depth),
            ")".repeat(depth)
        ))
    };
    assert_eq!(nested(MAX_NESTING).unwrap().integer("A::x"), Ok(Some(1)));
    assert_refused(nested(MAX_NESTING + 1), &["more than 64 deep"]);
    assert_refused(parse(&"A::x[".repeat(100_000)), &["more than 64 deep"]);
    assert!(parse(&"#".repeat(MAX_FILE_BYTES)).is_ok());
    assert_refused(ParameterFile::read("/dev/zero"), &["at most 4 MiB"]);
    let array = |length: usize| parse(&format!("A::x = [{}1]", "1,".repeat(length - 1)));
    assert!(array(MAX_SETTINGS).is_ok());
    assert_refused(array(MAX_SETTINGS + 1), &["more than 100000 settings"]);
    assert_refused(
        parse(&format!("$a = x {}", "$a = \"$a$a\"\n".repeat(99))),
        &["64 MiB"],
    );
    assert_refused(
        parse("A::x = x * 1e15").unwrap().string("A::x"),
        &["cannot work out"],
    );
    let named = |length| parse(&format!("A::{} = 1", "x".repeat(length)));
    assert!(named(MAX_NAME_LENGTH).is_ok());
    assert_refused(named(MAX_NAME_LENGTH + 1), &["longer than 256"]);
}

/// Compiles the pattern once; a bare `&str` strategy compiles it for every value.
fn matching(pattern: &str) -> BoxedStrategy<String> {
    prop::string::string_regex(pattern).unwrap().boxed()
}

/// Well-formed expressions with awkward operands, so that the fuzzer gets past the syntax.
fn expression() -> impl Strategy<Value = String> {
    let leaf = r#"-?(0|1|2\.5|1e999|9223372036854775807|nan)|!?yes|x|"é?\$?a?"|\$a|A::b"#;
    let operator = matching(r"[-+*/%<,]|\*\*|==|&&");
    let open = matching(r"(-|min|int|bool|log)?\(");
    matching(leaf).prop_recursive(4, 16, 2, move |inner| {
        (open.clone(), inner.clone(), operator.clone(), inner)
            .prop_map(|(open, a, op, b)| format!("{open}{a}{op}{b})"))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_causes_a_panic(
        value in expression(),
        at in any::<prop::sample::Index>(),
        damage in matching(r##"(["\\#$\[\]():=\r\n\x00é]|\PC){0,3}"##),
    ) {
        let text = format!("$a = 3 A::b = {value}\nA::c = [1, \"\n$a\"] OpenCLRunTime::host_threads = {value}");
        let (start, end) = text.split_at(text.floor_char_boundary(at.index(text.len())));
        for text in [&text, start, &format!("{start}{damage}{end}")] {
            if let Err(error) = load(text) {
                prop_assert!(error.message.starts_with("runs/pulse.par:"), "{error}");
            }
        }
    }

    #[test]
    fn printed_settings_read_back(
        opencl_options in matching(r#"([-a-zé $#{}\n]|\\"|\\\$|\\#){0,12}"#),
        device_memory_limit in prop::num::f64::POSITIVE,
        opencl_device_index in prop::option::of(0..9usize),
    ) {
        let settings = Settings { opencl_options, device_memory_limit, opencl_device_index, ..Settings::default() };
        prop_assert_eq!(load(&settings.to_string()), Ok(settings));
    }
}
