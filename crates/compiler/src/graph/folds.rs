//! The order of reductions. It depends on the operand's shape and the axes alone, so every schedule has the same bits.

use tracelift_ir::{DType, Monoid, Shape};

use super::build::Builder;
use super::order::{
    INNER_BLOCK, JOINED, LONG_OUTER_BLOCK, MAX_CHAIN, OUTER_BLOCK, SHORT_AXIS, STRAND_BYTES, THIN_ROW_BYTES,
};
use super::{Id, Op};

/// Folds each block of an axis to one element. The last block may be shorter.
///
/// Element `i` of a block joins strand `i % strands`, in ascending order. Then the upper half of the strands joins the
/// lower half, until one is left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fold {
    pub monoid: Monoid,
    pub axis: usize,
    pub block: usize,
    pub strands: usize,
}

impl Fold {
    /// Whether the fold is short enough to be written out wherever its result is needed.
    pub fn is_short(&self) -> bool {
        self.block < SHORT_AXIS
    }

    /// Writes out a block of `length` terms, at least one, in the fold's order.
    pub fn write_out<W, T: Copy>(
        &self,
        writer: &mut W,
        length: usize,
        term: impl Fn(&mut W, usize) -> T,
        join: impl Fn(&mut W, T, T) -> T,
    ) -> T {
        let mut strands: Vec<T> = Vec::new();
        for k in 0..length {
            let term = term(writer, k);
            match strands.get_mut(k % self.strands) {
                Some(strand) => *strand = join(writer, *strand, term),
                None => strands.push(term),
            }
        }
        while strands.len() > 1 {
            let upper = strands.split_off(strands.len().next_power_of_two() / 2);
            strands.iter_mut().zip(upper).for_each(|(low, high)| *low = join(writer, *low, high));
        }
        strands[0]
    }
}

/// The type that sums of `dtype` are kept in.
pub(super) fn accumulator(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// Whether vectors along rows of this shape would be at least half empty.
fn is_thin(row: &[usize], dtype: DType) -> bool {
    row.iter().product::<usize>() * dtype.size().max(4) <= THIN_ROW_BYTES
}

/// The folds that take `axes` away from an array, each with the shape in which it sees its operand.
pub(super) fn passes(shape: &[usize], dtype: DType, monoid: Monoid, axes: &[usize]) -> Vec<(Shape, Fold)> {
    let (mut sizes, mut passes) = (Shape::from(shape), Vec::new());
    while let Some(&last) = axes.iter().rfind(|&&axis| sizes[axis] > 1) {
        let run = (0..=last).rev().take_while(|axis| axes.contains(axis) || sizes[*axis] == 1);
        let length = |first: usize| sizes[first..=last].iter().product::<usize>();
        let first = match &sizes[last + 1..] {
            // Within one block, each strand's place in the rows that were joined is known while compiling.
            row if row.iter().all(|&size| size == 1) => {
                let short = run.take_while(|&first| first == last || length(first) <= INNER_BLOCK);
                short.clone().find(|&first| length(first) >= JOINED).or(short.last())
            }
            row if is_thin(row, dtype) => None,
            _ => run.last(),
        };
        let first = first.unwrap_or(last);
        let joined = length(first);
        sizes[first..=last].fill(1);
        sizes[last] = joined;
        while sizes[last] > 1 {
            let fold = first_fold(&sizes, dtype, monoid, last);
            passes.push((sizes.clone(), fold));
            sizes[last] = sizes[last].div_ceil(fold.block);
        }
    }
    passes
}

fn first_fold(shape: &[usize], dtype: DType, monoid: Monoid, axis: usize) -> Fold {
    let outer = if shape[axis] >= LONG_OUTER_BLOCK.pow(2) { LONG_OUTER_BLOCK } else { OUTER_BLOCK };
    let row = &shape[axis + 1..];
    let in_strands = row.iter().all(|&size| size == 1) || is_thin(row, dtype) && shape[axis] >= JOINED;
    let block = shape[axis].min(if in_strands { INNER_BLOCK } else { outer });
    let strands = if in_strands && block >= SHORT_AXIS { STRAND_BYTES / dtype.size().max(4) } else { 1 };
    Fold { monoid, axis, block, strands }
}

impl Builder {
    /// Folds `axes` away, the last first. `shape` is that of the result.
    pub fn reduce(&mut self, x: Id, monoid: Monoid, axes: &[usize], shape: &[usize]) -> Id {
        let dtype = self[x].dtype;
        if self[x].size() == 0 {
            let identity = self.constant(monoid.identity(dtype));
            return self.broadcast(identity, shape);
        }
        let (sizes, sums) = (self[x].shape.clone(), accumulator(dtype));
        let mut x = self.convert(x, sums);
        for (sizes, fold) in passes(&sizes, sums, monoid, axes) {
            x = self.reshape(x, &sizes);
            x = self.fold(x, fold);
        }
        let x = self.convert(x, dtype);
        self.reshape(x, shape)
    }

    pub(super) fn fold(&mut self, x: Id, fold: Fold) -> Id {
        let mut shape = self[x].shape.clone();
        shape[fold.axis] = shape[fold.axis].div_ceil(fold.block);
        self.add(Op::Fold(fold), &[x], self[x].dtype, &shape)
    }

    pub fn cumulative(&mut self, x: Id, monoid: Monoid, axis: usize, reverse: bool) -> Id {
        let (dtype, shape) = (self[x].dtype, self[x].shape.clone());
        if shape[axis] <= 1 {
            return x;
        }
        let wide = self.convert(x, accumulator(dtype));
        // A tree would bound the error too, but the sums of positive terms might then fail to ascend.
        let is_extended = monoid == Monoid::Add && dtype.is_float() && shape[axis] > MAX_CHAIN;
        let op = Op::Cumulative { monoid, axis, reverse, is_extended };
        self.add(op, &[wide], dtype, &shape)
    }
}
