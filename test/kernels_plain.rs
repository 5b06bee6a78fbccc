//! Ordinary `__kernel` source on the store's arrays.

mod kernels_support;

use kernels_support::{Bench, MODELS, assert_refused, dense, noise, open_device};
use openclruntime::host::ElementType::{F32, F64, Opaque};
use openclruntime::host::Key;
use openclruntime::kernel::{Argument, ArgumentKind, PlainKernel};
use openclruntime::store::{Intent, Side};

const STEP: &str = r"
typedef double real;
#define INPUT(name) __global const real *restrict const name
// Not this one: __kernel void step(int n) {
__kernel void other(__global float *unused) { unused[0] = 0; }
__kernel void step(INPUT(u), /* (the result) */
#ifdef NEVER
                   int absent,
#endif
                   __global double v[], const real dt, unsigned int nx, size ny) {
  const size_t at = get_global_id(0) + nx * (get_global_id(1) + ny * get_global_id(2));
  v[at] += dt * u[at];
}";

const REVERSE: &str = r"
__kernel __attribute__((reqd_work_group_size(4, 1, 1)))
void reverse(__constant double *u, __global double *v) {
  __local double row[4];
  row[get_local_id(0)] = u[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  v[get_global_id(0)] = row[3 - get_local_id(0)];
}";

fn launch(
    bench: &mut Bench,
    kernel: &mut PlainKernel,
    (keys, numbers): (&[Key], &[Argument]),
    [first, size]: [[usize; 3]; 2],
    group: Option<[usize; 3]>,
) -> openclruntime::Result<()> {
    let store = &mut bench.store;
    let accesses = keys
        .iter()
        .map(|key| store.whole(*key, Intent::Update).unwrap());
    store.access(Side::Device, &accesses.collect::<Vec<_>>())?;
    let views = keys.iter().map(|key| store.view(*key).unwrap());
    let arrays = views.map(|view| Argument::Memory {
        buffer: view.buffer,
        offset: view.offset,
        element: view.element,
    });
    let arguments: Vec<_> = arrays.chain(numbers.iter().copied()).collect();
    kernel.launch(&store.device.queue, &arguments, first, size, group)
}

#[test]
fn exactly_the_box_is_run_once() {
    let boxes = [
        ([1, 2, 1], [37, 3, 2], None),
        ([0, 0, 0], [41, 7, 5], Some([8, 2, 2])),
        ([40, 0, 0], [1, 7, 5], None),
        ([3, 3, 3], [5, 0, 1], None),
    ];
    for model in MODELS {
        let mut bench = Bench::new(model);
        let (u, mut v) = (noise(1, 41 * 7 * 5), noise(2, 41 * 7 * 5));
        let keys = [&u, &v].map(|values| bench.add(F64, dense(F64, [41, 7, 5]), values));
        let mut step =
            PlainKernel::compile(&bench.store.device, STEP, "step", "-Dsize=short").unwrap();
        assert_eq!(
            [0, 1, 2].map(|index| step.may_write(index)),
            [false, true, false]
        );
        let numbers = [
            Argument::Real(0.1),
            Argument::Integer(41),
            Argument::Real(7.0),
        ];
        for (first, size, group) in boxes {
            launch(
                &mut bench,
                &mut step,
                (&keys, &numbers),
                [first, size],
                group,
            )
            .unwrap();
            for at in 0..v.len() {
                let point = [at % 41, at / 41 % 7, at / (41 * 7)];
                if (0..3).all(|axis| (first[axis]..first[axis] + size[axis]).contains(&point[axis]))
                {
                    v[at] += 0.1 * u[at];
                }
            }
            assert_eq!(bench.read::<f64>(keys[1]), v);
        }
    }
}

#[test]
fn kernels_that_know_their_groups_keep_them() {
    let mut bench = Bench::new(MODELS[0]);
    let u = noise(1, 12);
    let keys = [&u; 2].map(|values| bench.add(F64, dense(F64, [12, 1, 1]), values));
    let device = bench.store.device.clone();
    let mut run = |kernel: &mut _, length, group| {
        launch(
            &mut bench,
            kernel,
            (&keys, &[]),
            [[0; 3], [length, 1, 1]],
            group,
        )
        .map(|()| bench.read::<f64>(keys[1]))
    };
    let mut reverse = PlainKernel::compile(&device, REVERSE, "reverse", "").unwrap();
    let reversed: Vec<_> = (0..12).map(|at| u[at ^ 3]).collect();
    assert_eq!(run(&mut reverse, 12, None).unwrap(), reversed);
    assert_refused(
        run(&mut reverse, 11, None),
        &["reverse", "must divide", "[11, 1, 1]"],
    );
    assert_refused(
        run(&mut reverse, 12, Some([2, 1, 1])),
        &["requires", "[4, 1, 1]"],
    );
    assert_refused(run(&mut reverse, 12, Some([0, 1, 1])), &["[0, 1, 1]"]);

    let source = "kernel void count(global void *u, global double *v) { v[get_global_id(0)] = get_global_size(0); }";
    let mut count = PlainKernel::compile(&device, source, "count", "").unwrap();
    assert_eq!(run(&mut count, 11, None).unwrap()[..11], [11.0; 11]);
}

#[test]
fn wrong_arguments_are_named() {
    use ArgumentKind::{Integer, Memory, Real};
    let step = PlainKernel::compile(&open_device(), STEP, "step", "-Dsize=short").unwrap();
    let good = [
        Memory(F64),
        Memory(Opaque(16)),
        Integer(1),
        Integer(2),
        Real(3.0),
    ];
    step.check(&good, [1; 3], None).unwrap();
    assert_refused(
        step.check(&good[..4], [1; 3], None),
        &["takes 5", "u, v, dt, nx, ny", "given 4"],
    );
    for (index, wrong, words) in [
        (
            0,
            Memory(F32),
            "parameter 1, u: it points to real, but the array holds float",
        ),
        (1, Real(1.0), "v: it is a pointer"),
        (2, Memory(F64), "dt: it is a number"),
        (3, Integer(-1), "cannot hold -1"),
        (4, Integer(40_000), "cannot hold 40000"),
        (4, Real(2.5), "cannot hold 2.5"),
        (4, Real(f64::NAN), "cannot hold NaN"),
    ] {
        let mut arguments = good;
        arguments[index] = wrong;
        assert_refused(step.check(&arguments, [1; 3], None), &["step", words]);
    }
}

#[test]
fn wrong_source_is_named() {
    let device = open_device();
    let compile = |source, name| PlainKernel::compile(&device, source, name, "");
    let misspelt = "__kernel void f(__global int *u,\n int n) {\n  u[0] = m;\n}";
    assert_refused(compile(misspelt, "f"), &["\"f\" does not compile", "f:3:"]);
    assert_refused(compile(REVERSE, "revers"), &["no definition", "revers("]);
    assert_refused(
        compile(
            "void f(int n) {}\nkernel void g(global int *u) { *u = 0; }",
            "f",
        ),
        &["no __kernel called \"f\""],
    );
    assert_refused(
        compile("kernel void f(local int *row) {}", "f"),
        &["row", "__local"],
    );
    assert_refused(
        compile("typedef struct { int n; } s; kernel void f(s all) {}", "f"),
        &["all", "structure"],
    );
}
