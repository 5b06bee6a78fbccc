//! Crossing by the driver's own plain and rectangular reads and writes.

use super::Direction;
use super::batch::{Batch, Item};
use crate::Result;
use crate::device::{Queue, Rect};
use crate::geometry::{BoxCopy, End};

/// NVIDIA's driver drops the upper half of a rectangle's origin, and reports success.
const RECT_REACH: i64 = 1 << 32;

/// How many of the copy's axes one rectangular command can cover.
fn rect_axes(copy: &BoxCopy) -> usize {
    let both =
        |holds: &dyn Fn(&[i64; 4]) -> bool| holds(&copy.from.strides) && holds(&copy.to.strides);
    if !both(&|strides| strides[0] >= copy.run) {
        0
    } else if !both(&|strides| {
        strides[1] >= strides[0] * copy.counts[0] && strides[1] % strides[0] == 0
    }) {
        1
    } else {
        2
    }
}

/// About the number of commands that [`enqueue`] issues for `copy`.
pub(super) fn commands(copy: &BoxCopy) -> i64 {
    if copy.reach(&copy.from).end.max(copy.reach(&copy.to).end) > RECT_REACH {
        return copy.runs();
    }
    copy.counts[rect_axes(copy)..].iter().product()
}

/// Whether the copy takes few commands, or at least none for every few bytes.
pub(super) fn is_reasonable(copy: &BoxCopy) -> bool {
    commands(copy) <= 64 || copy.bytes() / commands(copy) >= 4096
}

pub(super) fn enqueue(
    queue: &Queue,
    batch: &Batch,
    item: &Item,
    direction: Direction,
) -> Result<()> {
    let (host, buffer) = item.host_and_device(direction);
    let (host, buffer) = (batch.host(host), batch.buffer(buffer));
    let upload = match direction {
        Direction::ToDevice => item.copy,
        Direction::ToHost => item.copy.reversed(),
    };
    let mut issue = |part: &BoxCopy| match direction {
        Direction::ToDevice => queue.write(buffer, host, &rect(part)).map(drop),
        Direction::ToHost => queue.read(buffer, host, &rect(part)).map(drop),
    };
    upload.for_each_slice(rect_axes(&upload), &mut |slice| {
        within(buffer.size() as i64, slice, &mut issue)
    })
}

/// Cuts off what NVIDIA's driver would get wrong: rows past [`RECT_REACH`], and a last slice or
/// row after whose start the buffer has no room for a whole pitch. Those go by themselves.
fn within(
    buffer_size: i64,
    upload: &BoxCopy,
    issue: &mut impl FnMut(&BoxCopy) -> Result<()>,
) -> Result<()> {
    let Some(axis) = upload.counts.iter().rposition(|&count| count > 1) else {
        return issue(upload);
    };
    let count = upload.counts[axis];
    let cut = match upload.to.offset + count * upload.to.strides[axis] {
        end if end > RECT_REACH => count / 2,
        end if end > buffer_size => count - 1,
        _ => return issue(upload),
    };
    within(buffer_size, &upload.part(axis, 0, cut), issue)?;
    within(buffer_size, &upload.part(axis, cut, count - cut), issue)
}

fn rect(copy: &BoxCopy) -> Rect {
    let (host, buffer) = (&copy.from, &copy.to);
    // OpenCL works out a pitch given as 0.
    let pitches = |end: &End| {
        [0, 1].map(|axis| {
            if copy.counts[axis] > 1 {
                end.strides[axis] as usize
            } else {
                0
            }
        })
    };
    Rect {
        shape: [copy.run, copy.counts[0], copy.counts[1]].map(|n| n as usize),
        buffer_offset: buffer.offset as usize,
        buffer_pitches: pitches(buffer),
        host_offset: host.offset as usize,
        host_pitches: pitches(host),
    }
}
