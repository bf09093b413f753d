//! Stable sorts, all reduced to the unstable sort of unsigned words.
//!
//! A lone array is sorted as its keys, since equal keys hide their order. Otherwise each word is a key above a
//! position, so no two are equal, and the sorted positions say how to move the arrays. Keys that take only a few
//! values are counted instead, and many short rows are sorted side by side.

mod arrange;
mod classes;
#[cfg(target_arch = "x86_64")]
mod filters;
mod keys;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod network;
#[cfg(target_arch = "x86_64")]
mod quicksort;
pub(super) mod selection;
#[cfg(target_arch = "x86_64")]
mod side_by_side;
mod words;

use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrange::{Column, arrange};
use bytemuck::{cast_slice, cast_slice_mut};
use classes::Classes;
use keys::{Keys, Order};
use network::{Found, Network};
use smallvec::SmallVec;
use tracelift_ir::{DType, Type};
use words::Word;

use super::sharing::{for_each_stretch, task_count};
use crate::runtime::Routine;

/// The rough nanoseconds that sorting takes for each element.
const WORK: usize = 4;
/// Short rows are turned into keys and back in groups of about this many elements.
const CACHED: usize = 2048;
/// The longest rows that are sorted side by side: of a lone array, whose longer rows fill the vectors of a quicksort, and
/// of several arrays.
const SIDE_BY_SIDE: [u16; 2] = [512, 1024];

pub(super) fn routine(operands: &[&Type], axis: usize, keys: usize, descending: bool) -> Routine {
    let shape = &operands[0].shape;
    let (count, width) = (shape[..axis].iter().product(), shape[axis + 1..].iter().product());
    let (dtypes, length) = (Vec::from_iter(operands.iter().map(|ty| ty.dtype)), shape[axis]);
    let longest = SIDE_BY_SIDE[usize::from(dtypes.len() > 1 || dtypes[0].size() < 4)];
    let network = (keys == 1 && !dtypes[0].is_complex() && Network::suits(count * width, length, longest))
        .then(|| Network::new(length, &Vec::from_iter(0..length)));
    let sort = Sort { dtypes, keys, descending, length, network };
    Arc::new(move |operands, results| {
        if width == 1 {
            sort.rows(operands, results, count);
        } else {
            sort.columns(operands, results, count, width);
        }
        Ok(())
    })
}

struct Sort {
    dtypes: Vec<DType>,
    keys: usize,
    descending: bool,
    /// The length of the axis.
    length: usize,
    /// Present if the rows are sorted side by side.
    network: Option<Network>,
}

impl Sort {
    /// Sorts each column of `count` matrices, by way of their transposes.
    fn columns(&self, operands: &[&[u8]], results: &mut [&mut [u8]], count: usize, width: usize) {
        // The results first hold the transposed operands.
        for ((operand, result), dtype) in operands.iter().zip(results.iter_mut()).zip(&self.dtypes) {
            gather(dtype.size(), operand, transposition(count, self.length, width), result);
        }
        let mut sorted: Vec<Vec<u64>> = operands.iter().map(|bytes| vec![0; bytes.len().div_ceil(8)]).collect();
        let mut sorted: Vec<&mut [u8]> =
            sorted.iter_mut().zip(operands).map(|(words, bytes)| &mut cast_slice_mut(words)[..bytes.len()]).collect();
        self.rows(&results.iter().map(|bytes| &**bytes).collect::<Vec<_>>(), &mut sorted, count * width);
        for ((sorted, result), dtype) in sorted.iter().zip(results).zip(&self.dtypes) {
            gather(dtype.size(), sorted, transposition(count, width, self.length), result);
        }
    }

    /// Sorts `count` consecutive rows. Threads share the rows if there are enough, and otherwise the work of each.
    fn rows(&self, operands: &[&[u8]], results: &mut [&mut [u8]], count: usize) {
        let work = WORK * self.length;
        let tasks = if count >= task_count(work.saturating_mul(count)) { 1 } else { task_count(work) };
        // Counting is quicker than a network. The first row stands for the others, which are sorted either way.
        let has_few_keys = || {
            let first = operands[0].get(..self.length);
            first.is_some_and(|first| Classes::of(self.dtypes[0], first, self.descending, 1).is_some())
        };
        let network = self.network.as_ref().filter(|_| !has_few_keys());
        let sort = |_, operands: &[&[u8]], results: &mut [&mut [u8]]| match self.dtypes[..] {
            [DType::F32 | DType::I32 | DType::U32] => self.sort_alone::<u32>(operands[0], results[0], tasks),
            [DType::F64 | DType::I64 | DType::U64] => self.sort_alone::<u64>(operands[0], results[0], tasks),
            _ => match network {
                Some(network) => self.sort_short(network, operands, results),
                None => self.sort_together(operands, results, tasks),
            },
        };
        if tasks > 1 { sort(count, operands, results) } else { for_each_stretch(operands, results, count, work, sort) }
    }

    fn sort_alone<W: Word>(&self, x: &[u8], sorted: &mut [u8], tasks: usize) {
        let keys = Keys::<W>::new(self.dtypes[0], self.descending);
        let group = self.length * self.network.as_ref().map_or(CACHED.div_ceil(self.length), Network::cached_rows);
        let mut unsorted = Vec::new();
        for (x, sorted) in cast_slice(x).chunks(group).zip(cast_slice_mut(sorted).chunks_mut(group)) {
            let is_lossy = AtomicBool::new(false);
            words::in_parts(sorted, tasks, |start, part| {
                is_lossy.fetch_or(W::vectorised(|| keys.encode_all(&x[start..], part)), Ordering::Relaxed);
            });
            let decode = |part: &mut [W]| W::vectorised(|| keys.decode_all(part));
            if let Some(network) = &self.network {
                unsorted.clear();
                unsorted.extend_from_slice(sorted);
                W::follow(network, &unsorted, Found::Keys(sorted));
                decode(sorted);
            } else if group == self.length {
                words::sort(sorted, tasks, decode);
            } else {
                sorted.chunks_mut(self.length).for_each(W::sort);
                decode(sorted);
            }
            if is_lossy.into_inner() {
                let rows = x.chunks(self.length).zip(sorted.chunks_mut(self.length));
                rows.for_each(|(x, sorted)| keys.restore(x, sorted));
            }
        }
    }

    /// A result that is empty is not wanted, here and in the next.
    fn sort_short(&self, network: &Network, operands: &[&[u8]], results: &mut [&mut [u8]]) {
        let order = Order { dtype: self.dtypes[0], descending: self.descending, total: false };
        let (size, ranks) = (operands[0].len() / order.dtype.size(), Vec::from_iter(0..self.length));
        let group = size.min(self.length * network.cached_rows());
        let row_starts = Vec::from_iter((0..group).step_by(self.length).flat_map(|start| repeat_n(start, self.length)));
        let mut positions = vec![0; group];
        for start in (0..size).step_by(group) {
            let positions = &mut positions[..group.min(size - start)];
            let part = |dtype: DType| start * dtype.size()..size.min(start + group) * dtype.size();
            network.argsort_at(&operands[0][part(order.dtype)], order, &ranks, positions);
            let arrays = self.dtypes.iter().zip(operands).zip(results.iter_mut());
            for ((&dtype, x), sorted) in arrays.filter(|(_, sorted)| !sorted.is_empty()) {
                let sources = positions.iter().zip(&row_starts).map(|(&position, start)| start + position as usize);
                gather(dtype.size(), &x[part(dtype)], sources, &mut sorted[part(dtype)]);
            }
        }
    }

    fn sort_together<'a>(&self, operands: &[&'a [u8]], results: &mut [&mut [u8]], tasks: usize) {
        let mut order = Vec::new();
        for start in (0..operands[0].len() / self.dtypes[0].size()).step_by(self.length) {
            let row = |dtype: DType| start * dtype.size()..(start + self.length) * dtype.size();
            let arrays = self.dtypes.iter().zip(operands).zip(results.iter_mut());
            let wanted = arrays.filter(|(_, sorted)| !sorted.is_empty());
            let rows = wanted.map(|((&dtype, x), sorted)| (&x[row(dtype)], &mut sorted[row(dtype)]));
            if self.keys == 1
                && let Some(classes) =
                    Classes::of(self.dtypes[0], &operands[0][row(self.dtypes[0])], self.descending, tasks)
            {
                rows.for_each(|(x, sorted)| classes.distribute(x, sorted));
                continue;
            }
            let keys = self.dtypes.iter().zip(operands).take(self.keys);
            let column = |(&dtype, x): (&DType, &&'a [u8])| {
                Column::parts(dtype, Keys::new(dtype, self.descending), &x[row(dtype)])
            };
            let columns: SmallVec<[Column; 2]> = keys.flat_map(column).collect();
            order.clear();
            order.extend(0..self.length as u64);
            arrange(&mut order, &columns, self.length, None, tasks);
            for (x, sorted) in rows {
                gather(x.len() / self.length, x, order.iter().map(|&position| position as usize), sorted);
            }
        }
    }
}

/// Where the elements of the transposes of `count` matrices come from.
fn transposition(count: usize, height: usize, width: usize) -> impl Iterator<Item = usize> {
    let starts = (0..count).flat_map(move |matrix| (0..width).map(move |column| matrix * height * width + column));
    starts.flat_map(move |start| (0..height).map(move |row| start + row * width))
}

/// Fills `to` with the elements of `from` at `positions`.
fn gather(size: usize, from: &[u8], positions: impl Iterator<Item = usize>, to: &mut [u8]) {
    fn sized<const SIZE: usize>(from: &[u8], positions: impl Iterator<Item = usize>, to: &mut [u8]) {
        let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
        positions.enumerate().for_each(|(i, position)| to[i] = from[position]);
    }
    match size {
        1 => sized::<1>(from, positions, to),
        2 => sized::<2>(from, positions, to),
        4 => sized::<4>(from, positions, to),
        8 => sized::<8>(from, positions, to),
        _ => sized::<16>(from, positions, to),
    }
}
