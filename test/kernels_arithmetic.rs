//! Linear combinations and reductions, against the same sums on the host.

mod kernels_support;

use kernels_support::{Bench, MODELS, assert_refused, dense, noise};
use openclruntime::geometry::{ComponentOrder, Layout, Region};
use openclruntime::host::ElementType::{self, F32, F64, I8, I64, Opaque, U32};
use openclruntime::host::Key;
use openclruntime::kernel::{LinearCombination, Reducer, Reduction};
use openclruntime::store::Side;
use std::ops::{Add, Mul};

const REDUCTIONS: [Reduction; 4] = [
    Reduction::Min,
    Reduction::Max,
    Reduction::MaxAbs,
    Reduction::Sum,
];

fn layouts(element: ElementType) -> Vec<Layout> {
    let size = element.size();
    let padded = |order| Layout::padded(size, [13, 5, 3, 2], [16, 6, 4, 3], order).unwrap();
    let interleaved = [2, 11, 47, 200].map(|stride| stride * size as i64);
    vec![
        dense(element, [1, 1, 1]),
        dense(element, [41, 37, 13]),
        padded(ComponentOrder::Last),
        padded(ComponentOrder::First),
        Layout::strided(size, [5, 4, 3, 2], interleaved).unwrap(),
    ]
}

fn indices(layout: &Layout, region: &Region) -> Vec<usize> {
    let offsets = region.points().map(|point| layout.offset_of(point));
    offsets
        .map(|offset| (offset / layout.element_size()) as usize)
        .collect()
}

fn length(layout: &Layout) -> usize {
    layout.span() as usize / layout.element_size() as usize
}

/// The scale, and sources by number; the target is number 0.
fn combinations() -> Vec<(f64, Vec<(usize, f64)>)> {
    let terms = |count, which: fn(usize) -> usize| {
        (0..count)
            .map(|n| (which(n), 1.0 / (n as f64 + 3.0)))
            .collect()
    };
    let mut all: Vec<_> = (0..10)
        .map(|count| (1.0 / 3.0, terms(count, |n| 1 + n % 3)))
        .collect();
    all.extend([
        (0.0, terms(3, |n| n)),
        (-0.7, terms(25, |n| n % 4)),
        (0.0, terms(16, |n| 1 + n % 3)),
        (0.0, vec![]),
    ]);
    all
}

fn check_combinations<T>(element: ElementType, round: fn(f64) -> T)
where
    T: bytemuck::Pod + Add<Output = T> + Mul<Output = T>,
{
    for model in MODELS {
        let (mut bench, mut combination) = (Bench::new(model), LinearCombination::default());
        for layout in layouts(element) {
            let mut arrays = [0, 1, 2, 3].map(|seed| {
                noise(seed, length(&layout))
                    .into_iter()
                    .map(round)
                    .collect::<Vec<_>>()
            });
            let keys = arrays
                .each_ref()
                .map(|values| bench.add(element, layout, values));
            for (scale, terms) in combinations() {
                let sources: Vec<_> = terms.iter().map(|&(n, factor)| (keys[n], factor)).collect();
                combination
                    .run(&mut bench.store, keys[0], scale, &sources)
                    .unwrap();
                for at in indices(&layout, &layout.region()) {
                    let own = (scale != 0.0).then_some((0, scale));
                    let products = own
                        .iter()
                        .chain(&terms)
                        .map(|&(n, factor)| round(factor) * arrays[n][at]);
                    arrays[0][at] = products.reduce(Add::add).unwrap_or(round(0.0));
                }
                assert!(
                    bench.read::<u8>(keys[0]) == bytemuck::cast_slice::<T, u8>(&arrays[0]),
                    "{model}, {layout:?}, {scale}, {terms:?}"
                );
            }
        }
    }
}

#[test]
fn combinations_of_doubles_are_the_hosts_bit_for_bit() {
    check_combinations(F64, |value| value);
}

#[test]
fn combinations_of_floats_are_the_hosts_bit_for_bit() {
    check_combinations(F32, |value| value as f32);
}

#[test]
fn zero_coefficients_load_nothing_and_zeros_keep_their_sign() {
    let (mut bench, mut combination) = (Bench::new(MODELS[0]), LinearCombination::default());
    let [target, poison, source] = [[f64::NAN; 2], [f64::NAN; 2], [-0.0, 2.0]]
        .map(|values| bench.add(F64, dense(F64, [2, 1, 1]), &values));
    combination
        .run(
            &mut bench.store,
            target,
            0.0,
            &[(poison, 0.0), (source, 1.5)],
        )
        .unwrap();
    assert_eq!(bench.store.counters.total().to_device, 16);
    assert_eq!(bench.read::<u64>(target), [-0.0, 3.0].map(f64::to_bits));
    combination
        .run(&mut bench.store, target, 0.0, &[(source, 1.0); 5])
        .unwrap();
    assert_eq!(bench.read::<u64>(target), [0.0, 10.0].map(f64::to_bits));
}

#[test]
fn operands_must_be_alike_and_real() {
    let (mut bench, mut combination) = (Bench::new(MODELS[0]), LinearCombination::default());
    let values = [1.0, 2.0, 3.0, 4.0];
    let [row, column, whole, complex] = [
        (F64, [4, 1, 1]),
        (F64, [1, 4, 1]),
        (I64, [4, 1, 1]),
        (Opaque(16), [2, 1, 1]),
    ]
    .map(|(element, shape)| bench.add(element, dense(element, shape), &values));
    let store = &mut bench.store;
    assert_refused(
        combination.run(store, row, 1.0, &[(column, 1.0)]),
        &["v0", "v1", "[1, 4, 1, 1]"],
    );
    assert_refused(combination.run(store, row, 1.0, &[(whole, 1.0)]), &["I64"]);
    assert_refused(
        combination.run(store, whole, 2.0, &[]),
        &["v2", "floats or doubles"],
    );
    assert_refused(
        combination.run(store, row, 1.0, &[(row.at(1), 1.0)]),
        &["timelevel 1"],
    );
    combination
        .run_on_parts(store, F64, complex, 2.0, &[(complex, 1.0)])
        .unwrap();
    assert_eq!(bench.read::<f64>(complex), [3.0, 6.0, 9.0, 12.0]);
    assert_eq!(bench.read::<f64>(row), values);
}

fn fold(reduction: Reduction, values: &[f64]) -> f64 {
    match reduction {
        Reduction::Min => values.iter().copied().fold(f64::INFINITY, f64::min),
        Reduction::Max => values.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        Reduction::MaxAbs => values.iter().map(|value| value.abs()).fold(0.0, f64::max),
        Reduction::Sum => values.iter().sum(),
    }
}

/// Whole numbers, whose sum is exact in any order. Adds two boxes of each layout.
fn add_boxes<T: bytemuck::Pod + Into<f64>>(
    bench: &mut Bench,
    (element, convert): (ElementType, fn(f64) -> T),
    boxes: &mut Vec<(Key, Region, Vec<f64>)>,
) {
    for layout in layouts(element) {
        let values: Vec<_> = noise(7, length(&layout))
            .iter()
            .map(|value| convert((value * 1e5).round() - 9.0))
            .collect();
        let key = bench.add(element, layout, &values);
        let inner = Region::new([1, 0, 1, 0], layout.extent());
        for region in [layout.region(), inner] {
            boxes.push((
                key,
                region,
                indices(&layout, &region)
                    .into_iter()
                    .map(|at| values[at].into())
                    .collect(),
            ));
        }
    }
}

#[test]
fn reductions_cover_exactly_their_boxes() {
    for model in MODELS {
        let (mut bench, mut reducer, mut boxes) =
            (Bench::new(model), Reducer::default(), Vec::new());
        add_boxes(&mut bench, (F64, |value| value), &mut boxes);
        add_boxes(&mut bench, (F32, |value| value as f32), &mut boxes);
        add_boxes(&mut bench, (I8, |value| value as i8), &mut boxes);
        add_boxes(&mut bench, (U32, |value| value as i32 as u32), &mut boxes);
        for reduction in REDUCTIONS {
            let mut merged = reduction.identity();
            for (key, region, values) in &boxes {
                let result = reducer
                    .run(&mut bench.store, reduction, &[(*key, *region)])
                    .unwrap();
                assert_eq!(
                    result,
                    fold(reduction, values),
                    "{model}, {reduction:?}, {key:?}, {region}"
                );
                merged = reduction.combine(merged, result);
            }
            let all: Vec<_> = boxes.iter().map(|each| (each.0, each.1)).collect();
            assert_eq!(
                reducer.run(&mut bench.store, reduction, &all).unwrap(),
                merged
            );
        }
    }
}

#[test]
fn sums_of_many_blocks_repeat_under_every_model() {
    let layout = dense(F64, [4, 4, 4]);
    let sums = MODELS.map(|model| {
        let (mut bench, mut reducer) = (Bench::posing(model, false), Reducer::default());
        let boxes: Vec<_> = (0..4096)
            .map(|seed| (bench.add(F64, layout, &noise(seed, 64)), layout.region()))
            .collect();
        [(); 2].map(|()| {
            reducer
                .run(&mut bench.store, Reduction::Sum, &boxes)
                .unwrap()
        })
    });
    assert_eq!(sums, [[sums[0][0]; 2]; 2]);
    let on_host: f64 = (0..4096).flat_map(|seed| noise(seed, 64)).sum();
    assert!((sums[0][0] - on_host).abs() < 1e-10);
}

#[test]
fn a_nan_anywhere_is_the_result() {
    let (mut bench, mut reducer) = (Bench::new(MODELS[0]), Reducer::default());
    let layout = dense(F64, [20_000, 1, 1]);
    for at in [0, 8191, 12_345, 19_999] {
        let mut values = noise(1, 20_000);
        values[at] = f64::NAN;
        let key = bench.add(F64, layout, &values);
        for reduction in REDUCTIONS {
            let result = reducer
                .run(&mut bench.store, reduction, &[(key, layout.region())])
                .unwrap();
            let merged = [
                reduction.combine(result, 1.0),
                reduction.combine(1.0, result),
            ];
            assert!(
                result.is_nan() && merged.iter().all(|value| value.is_nan()),
                "{reduction:?}, {at}"
            );
        }
    }
}

#[test]
fn wrong_boxes_are_refused() {
    let (mut bench, mut reducer) = (Bench::new(MODELS[0]), Reducer::default());
    let [real, opaque] =
        [F64, Opaque(8)].map(|element| bench.add(element, dense(element, [2, 1, 1]), &[0.0; 2]));
    let row = |length| Region::spatial([0; 3], [length, 1, 1]);
    bench
        .store
        .modified(Side::Device, real, &row(1).into())
        .unwrap();
    bench.store.spoil(real).unwrap();
    let mut sum = |key, region| reducer.run(&mut bench.store, Reduction::Sum, &[(key, region)]);
    assert_refused(sum(real, row(3)), &["v0", "0..3"]);
    assert_refused(sum(real, row(2)), &["v0", "neither"]);
    assert_refused(sum(opaque, row(2)), &["v1", "numbers"]);
}
