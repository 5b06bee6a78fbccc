//! The wave programs, run as a user runs them, against a plain model of the same scheme.

#[path = "support/programs.rs"]
mod programs;

use programs::{Outcome, Program, source_file};
use std::f64::consts::PI;
use std::fs;

const PROGRAMS: [&str; 2] = ["wave", "wave-fortran"];
const EXCHANGES: [&str; 2] = ["host", "device"];

#[derive(Clone, Copy, Debug)]
struct Case {
    size: [i64; 3],
    order: i64,
    steps: i64,
}

/// No rank count from 2 to 4 divides all of these sides.
const UNEVEN: Case = Case {
    size: [13, 10, 17],
    order: 4,
    steps: 7,
};

impl Case {
    fn dt(&self) -> f64 {
        0.25 / self.size.into_iter().max().unwrap() as f64
    }

    fn points(&self) -> impl Iterator<Item = [i64; 3]> {
        let [nx, ny, nz] = self.size;
        (0..nx * ny * nz).map(move |at| [at % nx, at / nx % ny, at / (nx * ny)])
    }

    fn exact(&self, t: f64) -> Vec<f64> {
        let value = |point: [i64; 3]| {
            let [x, y, z] = [0, 1, 2].map(|axis| point[axis] as f64 / self.size[axis] as f64);
            (2.0 * PI * (x + 2.0 * y + 3.0 * z - 14f64.sqrt() * t)).sin()
        };
        self.points().map(value).collect()
    }

    fn second_difference(&self, u: &[f64], point: [i64; 3], axis: usize) -> f64 {
        let at = |shift: i64| {
            let mut point = point;
            point[axis] = (point[axis] + shift).rem_euclid(self.size[axis]);
            u[(point[0] + self.size[0] * (point[1] + self.size[1] * point[2])) as usize]
        };
        let (centre, weights): (f64, &[f64]) = match self.order {
            2 => (2.0, &[1.0]),
            4 => (5.0 / 2.0, &[4.0 / 3.0, -1.0 / 12.0]),
            _ => (49.0 / 18.0, &[3.0 / 2.0, -3.0 / 20.0, 1.0 / 90.0]),
        };
        let pairs = (1..).zip(weights).map(|(d, w)| w * (at(-d) + at(d)));
        pairs.sum::<f64>() - centre * at(0)
    }

    fn model(&self) -> Vec<f64> {
        let courant = self.size.map(|n| self.dt() * n as f64);
        let (mut past, mut now) = (self.exact(-self.dt()), self.exact(0.0));
        for _ in 0..self.steps {
            for (at, point) in self.points().enumerate() {
                let term =
                    |a: usize| courant[a] * courant[a] * self.second_difference(&now, point, a);
                past[at] = (2.0 * now[at] - past[at]) + (term(0) + term(1) + term(2));
            }
            (past, now) = (now, past);
        }
        now
    }

    /// The outcome, and the dump.
    fn run(&self, program: &str, ranks: usize, exchange: &str, model: &str) -> (Outcome, Vec<f64>) {
        let folder = tempfile::tempdir().unwrap();
        let dump = folder.path().join("u.bin");
        let (Self { order, steps, .. }, [nx, ny, nz]) = (self, self.size);
        let text = format!(
            "Wave::nx = {nx}\nWave::ny = {ny}\nWave::nz = {nz}\nWave::order = {order}\n\
             Wave::steps = {steps}\nWave::exchange = {exchange:?}\nWave::dump = {dump:?}\n\
             OpenCLRunTime::memory_model = {model:?}\n"
        );
        let outcome = run_with(program, ranks, &text);
        let bytes = fs::read(dump).unwrap_or_default();
        (outcome, bytemuck::pod_collect_to_vec(&bytes))
    }

    fn assert_equals_model(&self, program: &str, ranks: usize, exchange: &str, model: &str) {
        let (outcome, dump) = self.run(program, ranks, exchange, model);
        let outcome = outcome.succeeds();
        let (expected, what) = (self.model(), (self, program, ranks, exchange, model));
        assert_eq!(dump.len(), expected.len(), "{what:?}");
        for (point, (got, wanted)) in self.points().zip(dump.iter().zip(&expected)) {
            assert!(
                got.to_bits() == wanted.to_bits(),
                "{got} in place of {wanted} at {point:?} for {what:?}"
            );
        }
        let exact = self.exact(self.steps as f64 * self.dt());
        let (error, printed) = (distance(&dump, &exact), outcome.number("max error:"));
        assert!(
            (printed - error).abs() <= 1e-6 * error,
            "the error is {error}, not {printed}, for {what:?}"
        );
    }
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    let differences = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    differences.max_by(f64::total_cmp).unwrap()
}

fn run_with(program: &str, ranks: usize, parameters: &str) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, parameters).unwrap();
    Program::built(program).ranks(ranks).arg(file.path()).run()
}

/// C on every rank count with both exchanges; Fortran on every rank count with one of them.
fn assert_all_rank_counts_agree(model: &str) {
    for ranks in 1..=4 {
        for exchange in EXCHANGES {
            UNEVEN.assert_equals_model("wave", ranks, exchange, model);
        }
        UNEVEN.assert_equals_model("wave-fortran", ranks, EXCHANGES[ranks % 2], model);
    }
}

#[test]
fn same_bits_under_copy() {
    assert_all_rank_counts_agree("copy");
}

#[test]
fn same_bits_under_map() {
    assert_all_rank_counts_agree("map");
}

#[test]
fn same_bits_under_auto() {
    assert_all_rank_counts_agree("auto");
}

#[test]
fn same_bits_under_always_mapped_unless_the_device_has_its_own_memory() {
    let (probe, _) = UNEVEN.run("wave", 2, "device", "always-mapped");
    if probe.success || probe.stderr.contains("(CPU,") {
        assert_all_rank_counts_agree("always-mapped");
    } else {
        probe.fails_with("use \"copy\"");
        eprintln!("skipped: this device refuses always-mapped");
    }
}

#[test]
fn blocks_thinner_than_their_ghosts_and_ranks_without_a_block() {
    for (size, order, ranks) in [
        ([9, 1, 2], 6, 1),
        ([5, 2, 1], 6, 4),
        ([1, 1, 3], 4, 4),
        ([1, 1, 1], 2, 2),
    ] {
        let case = Case {
            size,
            order,
            steps: 4,
        };
        for program in PROGRAMS {
            for exchange in EXCHANGES {
                case.assert_equals_model(program, ranks, exchange, "copy");
            }
        }
    }
}

#[test]
fn no_steps_leave_the_initial_data() {
    for program in PROGRAMS {
        Case { steps: 0, ..UNEVEN }.assert_equals_model(program, 2, "device", "copy");
    }
}

/// Leapfrog is of second order, so that is how the error against the true solution falls. Against
/// the same time steps with an exact Laplacian, it falls with the order of the differences.
#[test]
fn the_error_falls_with_the_order_of_the_scheme() {
    for order in [2, 4, 6] {
        let [coarse, fine] = [32, 64].map(|n| {
            let case = Case {
                size: [n; 3],
                order,
                steps: n / 2,
            };
            let (outcome, dump) = case.run("wave", 1, "device", "auto");
            let total = outcome.succeeds().number("max error:");
            [total, distance(&dump, &with_exact_laplacian(&case))]
        });
        let [total, spatial] = [0, 1].map(|kind| (coarse[kind] / fine[kind]).log2());
        assert!(
            (spatial - order as f64).abs() < 0.15,
            "order {order} converges in space at {spatial}"
        );
        // At order 4 the errors in space and in time have opposite signs, and cancel in part.
        assert!(
            order == 4 || (total - 2.0).abs() < 0.15,
            "order {order} converges at {total}"
        );
    }
}

fn with_exact_laplacian(case: &Case) -> Vec<f64> {
    let factor = 2.0 - 14.0 * (2.0 * PI * case.dt()).powi(2);
    let starts = case.exact(-case.dt()).into_iter().zip(case.exact(0.0));
    let step = |(past, now): (f64, f64), _| (now, factor * now - past);
    starts
        .map(|start| (0..case.steps).fold(start, step).1)
        .collect()
}

#[test]
fn bad_parameters_are_named() {
    for program in PROGRAMS {
        for (parameters, message) in [
            ("Wave::order = 3", "Wave::order"),
            ("Wave::ny = 0", "Wave::ny"),
            ("Wave::nx = 2.5", "Wave::nx"),
            ("Wave::steps = -1", "Wave::steps"),
            ("Wave::stepz = 1", "steps"),
            ("Wave::exchange = \"gpu\"", "Wave::exchange"),
            ("OpenCLRunTime::memory_model = \"cpy\"", "cpy"),
            ("Wave::steps = 0\nWave::dump = \"none/u.bin\"", "none/u.bin"),
        ] {
            run_with(program, 2, parameters).fails_with(message);
        }
        let missing = Program::built(program).arg("missing.par");
        missing.run().fails_with("missing.par");
    }
}

#[test]
fn verbose_reports_each_launch() {
    let parameters = "Wave::steps = 3\nWave::exchange = host\nOpenCLRunTime::verbose = yes";
    let outcome = run_with("wave", 1, parameters);
    assert_eq!(
        outcome.stderr.matches("leapfrog is launched").count(),
        3,
        "{outcome}"
    );
}

#[test]
fn the_example_file_runs_without_a_launcher() {
    let file = source_file("examples/wave/wave.par");
    let outcome = Program::built("wave").arg(file).run().succeeds();
    assert!(outcome.number("max error:") < 2e-3, "{outcome}");
    assert!(outcome.number("seconds per step:") > 0.0, "{outcome}");
    assert!(outcome.stdout.contains("Transfers by cause"), "{outcome}");
}
