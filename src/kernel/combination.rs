//! Linear combinations of whole arrays, rounded as in MoL's host loop.

use super::shape;
use crate::Result;
use crate::device::{Buffer, Device, Kernel};
use crate::error::{ensure, error};
use crate::geometry::BoxCopy;
use crate::host::{ElementType, Key};
use crate::store::{Intent, Side, Store};
use smallvec::SmallVec;
use std::time::Duration;

/// The most terms of one launch. A longer sum carries on from its partial result.
const TERMS: usize = 8;
const POINTS_PER_ITEM: usize = 4;
/// With more sources than this, MoL starts a fresh sum from +0.
const UNROLLED_BY_MOL: usize = 4;

/// A buffer and the offset of an array in it.
type Place<'a> = (&'a Buffer, u64);

/// Serves one store.
#[derive(Default)]
pub struct LinearCombination {
    /// By number of terms, for `float` and for `double`; empty until needed.
    kernels: [Vec<Kernel>; 2],
    /// Holds a long sum whose later terms still need the target's old values.
    partial: Option<Buffer>,
}

impl LinearCombination {
    /// Sets `target` to `scale` times itself plus each source times its factor, and does not wait.
    /// An operand with a zero coefficient is not read. Undefined points give undefined results.
    pub fn run(
        &mut self,
        store: &mut Store,
        target: Key,
        scale: f64,
        sources: &[(Key, f64)],
    ) -> Result<()> {
        let real = store.bound(target)?.element;
        self.run_on_parts(store, real, target, scale, sources)
    }

    /// Refuses what [`Self::run`] would refuse, for callers that have not changed anything yet.
    pub fn check(store: &Store, target: Key, sources: &[(Key, f64)]) -> Result<()> {
        check(store, store.bound(target)?.element, target, sources).map(drop)
    }

    /// As [`Self::run`], for elements that consist of `real`s, such as complex numbers.
    pub fn run_on_parts(
        &mut self,
        store: &mut Store,
        real: ElementType,
        target: Key,
        scale: f64,
        sources: &[(Key, f64)],
    ) -> Result<()> {
        let walk = check(store, real, target, sources)?;
        let operands = std::iter::once((target, scale)).chain(sources.iter().copied());
        let terms: SmallVec<[_; TERMS]> = operands.filter(|term| term.1 != 0.0).collect();
        let mut accesses = SmallVec::<[_; TERMS]>::new();
        accesses.push(store.whole(target, Intent::Write)?);
        for (key, _) in &terms {
            accesses.push(store.whole(*key, Intent::Read)?);
        }
        if real == ElementType::F64 {
            store
                .device
                .info
                .require_doubles("this linear combination")?;
        }
        store.prepare(Side::Device, &accesses)?;

        let place = |key| store.view(key).map(|view| (view.buffer, view.offset));
        let placed = terms.iter().map(|&(key, factor)| Ok((place(key)?, factor)));
        let placed: Vec<_> = placed.collect::<Result<_>>()?;
        // Adding to -0 changes nothing, not even the sign of a zero.
        let is_fresh = terms.is_empty() || (scale == 0.0 && sources.len() > UNROLLED_BY_MOL);
        let start = if is_fresh { 0.0 } else { -0.0 };
        if let Err(error) = self.add_up(&store.device, real, &walk, place(target)?, start, &placed)
        {
            return store.spoil(target).and(Err(error));
        }
        store
            .counters
            .add_launch("LinearCombination", Duration::ZERO);
        store.mark_written(Side::Device, &accesses)
    }

    fn add_up(
        &mut self,
        device: &Device,
        real: ElementType,
        walk: &BoxCopy,
        target: Place,
        start: f64,
        terms: &[(Place, f64)],
    ) -> Result<()> {
        if walk.bytes() == 0 {
            return Ok(());
        }
        let kernels = &mut self.kernels[usize::from(real == ElementType::F64)];
        if kernels.is_empty() {
            let options = format!("-DREAL={}", real.opencl_name());
            let program = device.build(
                "LinearCombination",
                include_str!("combination.cl"),
                &options,
            )?;
            let all = (0..=TERMS).map(|count| program.kernel(&format!("combine{count}")));
            *kernels = all.collect::<Result<_>>()?;
        }
        let (first, rest) = terms.split_at(terms.len().min(TERMS));
        let mut partial = target;
        if rest.iter().any(|term| term.0 == target) {
            let span = walk.reach(&walk.to).end as u64;
            let kept = self.partial.take().filter(|buffer| buffer.size() >= span);
            partial = (
                self.partial
                    .insert(kept.map_or_else(|| device.allocate(span), Ok)?),
                0,
            );
        }
        launch(
            device,
            &mut kernels[first.len()],
            real,
            walk,
            partial,
            start,
            first,
        )?;
        let mut chunks = rest.chunks(TERMS - 1).peekable();
        while let Some(chunk) = chunks.next() {
            let terms = [&[(partial, 1.0)], chunk].concat();
            let result = if chunks.peek().is_some() {
                partial
            } else {
                target
            };
            launch(
                device,
                &mut kernels[terms.len()],
                real,
                walk,
                result,
                -0.0,
                &terms,
            )?;
        }
        Ok(())
    }
}

/// The rows that all operands have in common. They leave out padding, which may be another's data.
fn check(store: &Store, real: ElementType, target: Key, sources: &[(Key, f64)]) -> Result<BoxCopy> {
    let rows = |key| {
        let array = store.bound(key)?;
        let layout = &array.layout;
        Ok((
            array.element,
            layout.extent(),
            BoxCopy::in_place(layout, &layout.region()),
        ))
    };
    let wanted @ (element, _, walk) = rows(target)?;
    ensure!(
        matches!(real, ElementType::F32 | ElementType::F64)
            && element.size().is_multiple_of(real.size()),
        Invalid,
        "a linear combination needs floats or doubles, and {} holds neither",
        store.describe(target)
    );
    for &(source, _) in sources {
        if rows(source)? != wanted {
            let [target, source] = [target, source].map(|key| {
                let array = store.array(key).expect("its rows were found");
                let (extent, strides) = (array.layout.extent(), array.layout.strides());
                format!(
                    "{} is {extent:?} of {:?} with byte strides {strides:?}",
                    store.describe(key),
                    array.element
                )
            });
            return Err(error!(
                Invalid,
                "a linear combination needs operands of one type and layout, but {target}, and {source}"
            ));
        }
    }
    Ok(walk)
}

fn launch(
    device: &Device,
    kernel: &mut Kernel,
    real: ElementType,
    walk: &BoxCopy,
    target: Place,
    start: f64,
    terms: &[(Place, f64)],
) -> Result<()> {
    let set_real = |kernel: &mut Kernel, index, value: f64| match real {
        ElementType::F32 => kernel.set_value(index, &(value as f32)),
        _ => kernel.set_value(index, &value),
    };
    let ([rows, planes, third, fourth], pitches) = (walk.counts, walk.to.strides);
    let length = walk.run as usize / real.size();
    let size = [
        length.div_ceil(POINTS_PER_ITEM),
        rows as usize,
        planes as usize,
    ];
    let group = shape::covering(&device.info, kernel.max_group_size, size);
    kernel.set_value(0, &[length as i64, rows, planes, 0])?;
    kernel.set_value(1, &[pitches[0], pitches[1]])?;
    set_real(kernel, 2, start)?;
    for outer in 0..third * fourth {
        let shift = (outer % third * pitches[2] + outer / third * pitches[3]) as u64;
        kernel.set_buffer(3, Some(target.0))?;
        kernel.set_value(4, &(target.1 + shift))?;
        for (&((buffer, offset), factor), index) in terms.iter().zip((5..).step_by(3)) {
            kernel.set_buffer(index, Some(buffer))?;
            kernel.set_value(index + 1, &(offset + shift))?;
            set_real(kernel, index + 2, factor)?;
        }
        device
            .queue
            .launch(kernel, shape::rounded(size, group), Some(group))?;
    }
    Ok(())
}
