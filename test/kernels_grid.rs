//! `CallKernel`'s loop bodies, on a host of the test's own.

mod kernels_support;

use kernels_support::{Bench, MODELS, assert_refused, dense, noise};
use openclruntime::config::{MemoryModel, Settings};
use openclruntime::geometry::{ComponentOrder, Layout, Patch, Region};
use openclruntime::host::{ElementType::F64, Host, HostArray, Key};
use openclruntime::kernel::{Constant, Grid, GridKernel, KernelHost, Member, Variables};
use openclruntime::store::{Access, Intent, Store};
use openclruntime::{Error, ErrorKind, Result};
use std::collections::HashMap;
use std::path::PathBuf;

const LSH: [i32; 3] = [37, 11, 4];
const ALL: [[i32; 3]; 2] = [[0; 3], LSH];

/// Each group is one variable, whose timelevels are consecutive arrays of the bench.
#[derive(Default)]
struct Thorn {
    grid: Grid,
    groups: HashMap<String, Vec<Member>>,
    parameters: HashMap<&'static str, Constant>,
    folder: Option<PathBuf>,
}

impl Host for Thorn {
    fn name(&self, variable: u32) -> String {
        format!("v{variable}")
    }
    fn keys(&self, _: i32, _: i32, _: i32) -> Result<Vec<Key>> {
        unreachable!("a kernel runs on one block")
    }
    fn array(&self, _: Key) -> Result<HostArray> {
        unreachable!("the bench binds its arrays")
    }
    fn patch(&self, _: Key) -> Result<Patch> {
        unreachable!("a kernel fills no ghosts")
    }
}

impl KernelHost for Thorn {
    fn grid(&self) -> Result<Grid> {
        Ok(self.grid)
    }
    fn group(&self, name: &str) -> Result<Vec<Member>> {
        let members = self.groups.get(name).cloned();
        members.ok_or_else(|| Error::new(ErrorKind::Invalid, format!("no group {name}")))
    }
    fn key(&self, variable: i32, timelevel: i32) -> Result<Key> {
        Ok(Key {
            variable: (variable + timelevel) as u32,
            ..Key::default()
        })
    }
    fn parameter(&self, _: &str, name: &str) -> Option<Constant> {
        self.parameters.get(name).cloned()
    }
    fn accesses(&self, store: &mut Store, key: Key, _: &Region) -> Result<Vec<Access>> {
        Ok(vec![store.whole(key, Intent::Update)?])
    }
    fn output_folder(&self) -> Option<PathBuf> {
        self.folder.clone()
    }
}

struct Run {
    bench: Bench,
    thorn: Thorn,
    settings: Settings,
}

impl Run {
    fn new(model: MemoryModel, padding: i32) -> Self {
        let cctk_ash = [LSH[0] + padding, LSH[1] + padding, LSH[2]];
        let grid = Grid {
            cctk_lsh: LSH,
            cctk_ash,
            delta_space: [0.3, 0.7, 0.1],
            ..Grid::default()
        };
        Self {
            bench: Bench::new(model),
            thorn: Thorn {
                grid,
                ..Thorn::default()
            },
            settings: Settings::default(),
        }
    }

    /// A new array of noise, as the next timelevel of `group`'s variable `name`.
    fn add(&mut self, group: &str, name: &str) -> (Key, Vec<f64>) {
        let [lsh, ash] =
            [LSH, self.thorn.grid.cctk_ash].map(|[x, y, z]| [x, y, z, 1].map(i64::from));
        let layout = Layout::padded(8, lsh, ash, ComponentOrder::Last).unwrap();
        let values = noise(
            self.bench.store.keys().count() as u64,
            layout.span() as usize / 8,
        );
        let key = self.bench.add(F64, layout, &values);
        let members = self.thorn.groups.entry(group.into()).or_default();
        match members.last_mut().filter(|last| last.name == name) {
            Some(last) => last.timelevels += 1,
            None => members.push(Member {
                variable: key.variable as i32,
                name: name.into(),
                timelevels: 1,
            }),
        }
        (key, values)
    }

    fn call(
        &mut self,
        kernel: &mut GridKernel,
        variables: &Variables,
        bounds: [[i32; 3]; 2],
    ) -> Result<()> {
        kernel.call(
            &self.thorn,
            &mut self.bench.store,
            &self.settings,
            variables,
            bounds,
        )
    }

    /// Each point of the box, with its index.
    fn points(&self, [lo, hi]: [[i32; 3]; 2]) -> impl Iterator<Item = ([f64; 3], usize)> + use<> {
        let [x, y, _] = self.thorn.grid.cctk_ash.map(i64::from);
        let points = Region::spatial(lo.map(i64::from), hi.map(i64::from)).points();
        points
            .map(move |[i, j, k, _]| ([i, j, k].map(|n| n as f64), (i + x * (j + y * k)) as usize))
    }
}

fn group(name: &str) -> Variables<'_> {
    Variables::Groups(vec![name])
}

fn scalar(statements: &str) -> GridKernel {
    let body = format!(
        "CCTK_LOOP3(all, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], 0, 0, 0) {{
           const ptrdiff_t at = CCTK_GFINDEX3D(cctkGH, i, j, k);
           {statements}
         }} CCTK_ENDLOOP3(all); // the end"
    );
    GridKernel::new("Thorn", "scalar", "", &body)
}

fn vector(file_scope: &str, statements: &str) -> GridKernel {
    let body = format!(
        "const ptrdiff_t di = 1, dj = cctk_ash[0], dk = dj * cctk_ash[1];
         #pragma omp parallel
         CCTK_LOOP3STR(all, i, j, k, imin[0], imin[1], imin[2], imax[0], imax[1], imax[2], 0, 0, 0,
                       first, end, CCTK_REAL_VEC_SIZE) {{
           const ptrdiff_t at = di * i + dj * j + dk * k;
           CCTK_REAL_VEC value;
           vec_store_partial_prepare(i, first, end);
           {statements}
         }} CCTK_ENDLOOP3STR(all);"
    );
    GridKernel::new("Thorn", "vector", file_scope, &body)
}

/// Vector width, group and tile.
const TUNINGS: [(usize, [usize; 3], [usize; 3]); 7] = [
    (0, [0; 3], [0; 3]),
    (1, [8, 2, 1], [1; 3]),
    (2, [0, 2, 0], [3, 2, 3]),
    (4, [0; 3], [0; 3]),
    (4, [4, 1, 2], [1; 3]),
    (8, [32, 1, 1], [128, 100, 67]),
    (16, [0; 3], [0; 3]),
];

fn tune(settings: &mut Settings, (width, group, tile): (usize, [usize; 3], [usize; 3])) {
    settings.vector_size_x = width;
    [
        settings.group_size_x,
        settings.group_size_y,
        settings.group_size_z,
    ] = group;
    [
        settings.tile_size_x,
        settings.tile_size_y,
        settings.tile_size_z,
    ] = tile;
}

#[test]
fn scalar_and_vector_bodies_visit_each_point_once_under_every_tuning() {
    let difference =
        "#define DX(u) ksub(KRANC_GFOFFSET3D(u, 1, 0, 0), KRANC_GFOFFSET3D(u, -1, 0, 0))";
    let mut kernels = [
        scalar("u[at] += (u_p[at + 1] - u_p[at - 1]) * CCTK_DELTA_SPACE(0) + i;"),
        vector(
            difference,
            "value = kmadd(DX(&u_p[at]), ToReal(CCTK_DELTA_SPACE(0)), kadd(ToReal(i), vec_index));
                            vec_store_nta(u[at], kadd(vec_load(u[at]), value));",
        ),
    ];
    let boxes = [
        [[1, 0, 0], [36, 11, 4]],
        [[34, 2, 3], [36, 11, 4]],
        [[5, 1, 1], [6, 2, 2]],
        [[9, 3, 1], [7, 5, 2]],
    ];
    for (model, padding) in MODELS.into_iter().zip([3, 0]) {
        let mut run = Run::new(model, padding);
        let ((key, mut u), (_, past)) = (run.add("g", "u"), run.add("g", "u"));
        for tuning in TUNINGS {
            tune(&mut run.settings, tuning);
            for kernel in &mut kernels {
                let compilations = kernel.compilations();
                for bounds in boxes {
                    run.call(kernel, &group("g"), bounds).unwrap();
                    for ([i, ..], at) in run.points(bounds) {
                        u[at] += (past[at + 1] - past[at - 1]) * 0.3 + i;
                    }
                    assert!(
                        run.bench.read::<f64>(key) == u,
                        "{model}, {tuning:?}, {bounds:?}"
                    );
                }
                assert!(kernel.compilations() <= compilations + 1);
            }
        }
    }
}

#[test]
fn a_loop_may_be_larger_than_the_box() {
    let body = "LC_LOOP3(all, i, j, k, 0, 0, 0, cctk_lsh[0], cctk_lsh[1], cctk_lsh[2], 0, 0, 0) {
                  u[CCTK_GFINDEX3D(cctkGH, i, j, k)] += 1; } LC_ENDLOOP3(all);";
    let (mut run, mut kernel) = (
        Run::new(MODELS[0], 0),
        GridKernel::new("Thorn", "all", "", body),
    );
    let (key, mut u) = run.add("g", "u");
    for tuning in &TUNINGS[..3] {
        tune(&mut run.settings, *tuning);
        run.call(&mut kernel, &group("g"), [[1; 3], [3, 2, 2]])
            .unwrap();
        u.iter_mut().for_each(|value| *value += 1.0);
        assert!(run.bench.read::<f64>(key) == u, "{tuning:?}");
    }
}

#[test]
fn the_preludes_functions_agree_with_the_hosts() {
    type Case = (&'static str, fn(f64) -> f64);
    let exact: [Case; 15] = [
        ("kmsub(x, x, kneg(x))", |x| x * x + x),
        ("knmadd(x, x, kdiv(x, ToReal(3)))", |x| -(x * x + x / 3.0)),
        ("knmsub(x, x, kmul(x, ToReal(Pi)))", |x| {
            -(x * x - x * std::f64::consts::PI)
        }),
        ("ksqrt(kfabs(x))", |x| x.abs().sqrt()),
        ("kfmax(kfnabs(x), kfmin(x, 0.25))", |x| {
            (-x.abs()).max(x.min(0.25))
        }),
        ("kcopysign(2, x)", |x| 2f64.copysign(x)),
        ("kadd(ksgn(x), ksgn(0))", f64::signum),
        ("kifthen(x > 0.5, x, 7)", |x| if x > 0.5 { x } else { 7.0 }),
        ("kifthen(dim == 3, x, 7)", |x| x),
        ("IfThen(dim == 2, x, INV(x))", |x| 1.0 / x),
        ("SQR(x) + ScalarSQR(3) + ScalarINV(4)", |x| {
            x * x + 9.0 + 0.25
        }),
        ("kpow(x, -1)", |x| 1.0 / x),
        ("ToReal(pow(dx, -1))", |_| 1.0 / 0.7),
        ("ToReal(pow(dx, -2))", |_| 0.7f64.powf(-2.0)),
        ("vec_loadu_maybe3(0, 0, 0, u[at])", |x| x),
    ];
    let rounded: [Case; 5] = [
        ("ksin(x) + kcos(x) * ktan(x)", |x| 2.0 * x.sin()),
        ("ksinh(x) + kcosh(x) * ktanh(x) - klog(kexp(x))", |x| {
            2.0 * x.sinh() - x
        }),
        ("kasin(x) + 2 * kacos(x) + katan(x) + katan2(x, 2)", |x| {
            x.asin() + 2.0 * x.acos() + x.atan() + x.atan2(2.0)
        }),
        ("kasinh(x) + kacosh(x + 3.0) + katanh(x / 2.0)", |x| {
            x.asinh() + (x + 3.0).acosh() + (x / 2.0).atanh()
        }),
        ("kpow(x + 2.0, 1.5)", |x| (x + 2.0).powf(1.5)),
    ];
    let cases = || {
        exact
            .iter()
            .map(|case| (case, 0.0))
            .chain(rounded.iter().map(|case| (case, 1e-13)))
    };
    let mut statements = String::from(
        "const CCTK_REAL dx = CCTK_DELTA_SPACE(1); const CCTK_REAL_VEC x = vec_loada(u[at]);",
    );
    statements.extend(
        cases()
            .enumerate()
            .map(|(n, (case, _))| format!("vec_storeu(r{n}[at], {});\n", case.0)),
    );
    for width in [1, 4] {
        let folder = tempfile::tempdir().unwrap();
        let mut run = Run::new(MODELS[0], 0);
        run.settings.vector_size_x = width;
        let (_, u) = run.add("g", "u");
        let keys: Vec<_> = cases()
            .enumerate()
            .map(|(n, _)| run.add("g", &format!("r{n}")).0)
            .collect();
        run.thorn.folder = Some(folder.path().into());
        run.call(&mut vector("", &statements), &group("g"), ALL)
            .unwrap();
        let text = std::fs::read_to_string(folder.path().join("vector.cl")).unwrap();
        assert!(
            text.contains(&format!("VECTOR_SIZE_I {width}\n")),
            "it fell back to one lane"
        );
        for (((text, function), tolerance), key) in cases().zip(keys) {
            let mut pairs = run.bench.read::<f64>(key).into_iter().zip(&u);
            assert!(
                pairs.all(|(result, x)| (result - function(*x)).abs() <= tolerance),
                "{text}, width {width}"
            );
        }
    }
}

#[test]
fn vector_code_that_needs_one_lane_gets_it() {
    let mut run = Run::new(MODELS[0], 0);
    run.settings.vector_size_x = 4;
    let (key, u) = run.add("g", "u");
    let outside = "CCTK_REAL_VEC twice(__global const double *u) { return 2 * vec_load(*u); }";
    run.call(
        &mut vector(outside, "vec_storea(u[at], twice(u + at));"),
        &group("g"),
        ALL,
    )
    .unwrap();
    run.call(&mut vector("", "u[at] *= kisgn(u[at]);"), &group("g"), ALL)
        .unwrap();
    assert!(
        run.bench
            .read::<f64>(key)
            .into_iter()
            .eq(u.iter().map(|value| 2.0 * value.abs()))
    );
}

#[test]
fn parameters_follow_steering_and_only_integers_recompile() {
    let mut run = Run::new(MODELS[0], 0);
    let (key, _) = run.add("g", "u");
    let mut kernel = scalar(
        "u[at] = third * order + weights[1] + counts[2] + cctk_time + cctk_iteration + cctk_lbnd[1];",
    );
    let steps = [
        (1.0 / 3.0, 2, 1),
        (0.1, 2, 1),
        (f64::INFINITY, 2, 1),
        (0.1, -4, 2),
        (0.2, 2, 2),
    ];
    for (step, (third, order, compilations)) in (1..).zip(steps) {
        run.thorn.parameters.extend([
            ("third", Constant::Real(third)),
            ("order", Constant::Integer(order)),
            ("weights", Constant::Reals(vec![0.0, -third.min(1.0)])),
            ("counts", Constant::Integers(vec![0, 0, 5])),
        ]);
        let grid = &mut run.thorn.grid;
        (grid.cctk_time, grid.cctk_iteration, grid.cctk_lbnd[1]) = (f64::from(step) / 7.0, step, 9);
        run.call(&mut kernel, &group("g"), ALL).unwrap();
        let wanted = third * order as f64 - third.min(1.0)
            + 5.0
            + f64::from(step) / 7.0
            + f64::from(step)
            + 9.0;
        assert!(
            run.bench
                .read::<f64>(key)
                .iter()
                .all(|value| *value == wanted),
            "step {step}"
        );
        assert_eq!(kernel.compilations(), compilations);
    }
}

#[test]
fn hundreds_of_arguments_fit_the_parameter_limit() {
    let mut run = Run::new(MemoryModel::Copy, 0);
    let count = (run.bench.store.device.info.max_parameter_size / 8).clamp(200, 600) + 20;
    let arrays: Vec<_> = (0..count)
        .map(|n| run.add("g", &format!("q[{n}]")))
        .collect();
    let last = count - 1;
    let sum: String = (0..last)
        .map(|n| format!("q_{last}[at] += q_{n}[at];"))
        .collect();
    run.call(&mut scalar(&sum), &group("g"), ALL).unwrap();
    let sums = run.points(ALL).map(|(_, at)| {
        arrays[..last]
            .iter()
            .fold(arrays[last].1[at], |sum, each| sum + each.1[at])
    });
    assert!(run.bench.read::<f64>(arrays[last].0).into_iter().eq(sums));
}

#[test]
fn listed_arguments_are_rebound_and_may_be_one_array() {
    let mut run = Run::new(MODELS[0], 0);
    let ((key, u), (past_key, past)) = (run.add("g", "u"), run.add("g", "u"));
    let mut kernel = scalar("a[at] += 1; b[at] *= 2; a[at] += 1;");
    let listed = |a, b| Variables::Listed(vec![(0, a, "a"), (0, b, "b"), (99, 0, "unused")]);
    for (a, b) in [(0, 1), (1, 0), (0, 0)] {
        run.call(&mut kernel, &listed(a, b), ALL).unwrap();
    }
    assert!(
        run.bench
            .read::<f64>(key)
            .into_iter()
            .eq(u.iter().map(|u| ((u + 1.0 + 1.0) * 2.0 + 1.0) * 2.0 + 1.0))
    );
    assert!(
        run.bench
            .read::<f64>(past_key)
            .into_iter()
            .eq(past.iter().map(|u| u * 2.0 + 1.0 + 1.0))
    );
}

#[test]
fn matter_is_read_when_there_is_any_and_jacobians_are_refused() {
    let mut run = Run::new(MODELS[0], 0);
    let ((key, _), (_, energy)) = (
        run.add("g", "u"),
        run.add("TmunuBase::stress_energy_scalar", "eTtt"),
    );
    run.add("TmunuBase::stress_energy_vector", "eTtx");
    run.add("TmunuBase::stress_energy_tensor", "eTxx");
    let mut kernel = scalar(
        "const bool has_matter = assume_stress_energy_state >= 0 ? assume_stress_energy_state : *stress_energy_state;
         u[at] = has_matter ? eTtt[at] : strlen(jacobian_group);",
    );
    run.thorn
        .parameters
        .insert("jacobian_group", Constant::Text(String::new()));
    run.call(&mut kernel, &group("g"), ALL).unwrap();
    assert!(run.bench.read::<f64>(key).iter().all(|value| *value == 0.0));
    run.thorn
        .parameters
        .insert("stress_energy_state", Constant::Integer(1));
    run.call(&mut kernel, &group("g"), ALL).unwrap();
    assert!(run.bench.read::<f64>(key) == energy);
    run.thorn.parameters.insert(
        "jacobian_group",
        Constant::Text("Coordinates::jacobian".into()),
    );
    assert_refused(run.call(&mut kernel, &group("g"), ALL), &["jacobian_group"]);
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let mut run = Run::new(MODELS[0], 0);
    let ((key, u), _) = (run.add("g", "u"), run.add("other", "u"));
    let small = run
        .bench
        .add(F64, dense(F64, [2, 1, 1]), &[0.0; 2])
        .variable as i32;
    let mut kernel = scalar("u[at] = 0;");
    for (variables, bounds, words) in [
        (group("g"), [[0; 3], [38, 1, 1]], "0..38"),
        (group("g"), [[-1, 0, 0], [1; 3]], "-1..1"),
        (group("h"), ALL, "no group h"),
        (
            Variables::Groups(vec!["g", "other"]),
            ALL,
            "u names both v0",
        ),
        (
            Variables::Listed(vec![(0, 0, "u = 0, *v")]),
            ALL,
            "not a C identifier",
        ),
        (Variables::Listed(vec![(small, 0, "u")]), ALL, "[37, 11, 4]"),
    ] {
        assert_refused(
            run.call(&mut kernel, &variables, bounds),
            &["Thorn::scalar", words],
        );
    }
    run.settings.group_size_x = 1 << 20;
    assert_refused(run.call(&mut kernel, &group("g"), ALL), &["1048576"]);
    run.settings.group_size_x = 0;

    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("output");
    run.thorn.folder = Some(folder.clone());
    let mut misspelt = GridKernel::new(
        "Thorn",
        "../a \"b\"",
        "\nint f() { return y; }",
        "\n\nu[0] = v;",
    );
    assert_refused(
        run.call(&mut misspelt, &group("g"), ALL),
        &["Thorn::../a \"b\"", "___a__b_:3:", "___a__b_-file-scope:2:"],
    );
    let saved = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    assert!(saved("___a__b_.cl").contains("u[0] = v;") && saved("___a__b_.log").contains(":3:"));
    assert!(run.bench.read::<f64>(key) == u);
}
