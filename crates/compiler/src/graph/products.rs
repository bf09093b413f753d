//! Matrix products in one canonical form.
//!
//! As for folds, the order of a sum of floats depends on shapes alone.

use std::ops::RangeInclusive;

use tracelift_ir::{Axes, Binary, Contraction, DType, Monoid, Primitive, Shape};

use super::build::Builder;
use super::order::{
    CHUNKS, FEW_OUTPUTS, LONG_CHAIN, LONG_CHUNKS, LONG_ROW, NARROW_MATRIX, SHORT_CHAIN, TALL_MATRIX, THIN,
};
use super::stranded::is_stranded;
use super::{Graph, Id, Op};
use crate::tuning::FEW_ROWS;

impl Graph {
    /// The terms in each chain of a [`Op::Dot`], of which the last may have fewer.
    pub fn chain_length(&self, dot: Id) -> usize {
        let depth = self.operand(dot, 1).shape[self[dot].shape.len() - 2];
        if depth < LONG_CHAIN || !self[dot].dtype.is_float() { depth } else { SHORT_CHAIN }
    }

    /// Whether the operands of a [`Op::Dot`] are narrower than its sums.
    pub fn is_narrow(&self, dot: Id) -> bool {
        self.operand(dot, 0).dtype != self[dot].dtype
    }
}

/// How the terms of each element of a product are added up.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// They are rounded, and then folded.
    Folded,
    /// They are rounded, and then folded as an outer axis is. One operand is a vector.
    Stacked,
    /// Each chunk of this length is a product of its own, and those are folded.
    Chunked(usize),
    /// As [`Op::Dot`] does.
    Chained,
    /// As [`Op::StrandedDot`] does. It `is_by_rows` if a vector multiplies a matrix whose last axis is contracted.
    Stranded { is_by_rows: bool },
}

impl Order {
    /// That of `matrices` products of `m` rows and `n` columns, whose contraction is made of axes of the sizes `depth`.
    pub fn of(matrices: usize, [m, n]: [usize; 2], depth: &[usize]) -> Order {
        match depth.iter().product() {
            1 => Order::Folded,
            LONG_CHAIN.. if matrices * m * n <= FEW_OUTPUTS || m <= THIN || n == 1 => {
                Order::Chunked(chunk_length(depth, CHUNKS))
            }
            k if k > *LONG_CHUNKS.end() => Order::Chunked(chunk_length(depth, LONG_CHUNKS)),
            _ => Order::Chained,
        }
    }
}

impl Builder {
    pub fn dot(&mut self, x: Id, y: Id, contraction: &Contraction, shape: &[usize]) -> Id {
        let Contraction { contract, batch } = contraction;
        if self[x].size() == 0 || self[y].size() == 0 {
            return self.zeros(self[x].dtype, shape);
        }
        let free = |id: Id, side: usize| -> Axes {
            (0..self[id].shape.len()).filter(|a| !contract[side].contains(a) && !batch[side].contains(a)).collect()
        };
        let sizes = |id: Id, axes: &[usize]| -> Shape { axes.iter().map(|&axis| self[id].shape[axis]).collect() };
        let (rows, columns) = (free(x, 0), free(y, 1));
        let (outer, depth) = (sizes(x, &batch[0]), sizes(x, &contract[0]));
        let [m, k, n] = [&sizes(x, &rows), &depth, &sizes(y, &columns)].map(|sizes| sizes.iter().product::<usize>());
        let runs_along = |id: Id, side: usize| {
            self[id].shape.iter().rposition(|&size| size > 1).is_some_and(|axis| contract[side].contains(&axis))
        };
        let in_strands = k >= LONG_ROW && (n == 1 && (m == 1 || runs_along(x, 0)) || m == 1 && runs_along(y, 1));
        let (dtype, matrices) = (self[x].dtype, outer.iter().product());
        let is_tall = m.min(n) == 1 && TALL_MATRIX.contains(&k) && NARROW_MATRIX.contains(&(m * n));
        let order = match matrices {
            _ if dtype.is_float() && is_stranded([m, k, n], in_strands) => Order::Stranded { is_by_rows: in_strands },
            _ if in_strands => Order::Folded,
            1 if is_tall && dtype.is_float() => Order::Stacked,
            _ => Order::of(matrices, [m, n], &depth),
        };

        let ([x, y], sums) = self.factors([x, y], k);
        if let Some(product) =
            self.product_of_words([x, y], contraction, [&rows, &columns], &[&outer[..], &[m, n]].concat())
        {
            let product = self.convert(product, dtype);
            return self.reshape(product, shape);
        }
        let x = self.transpose(x, &[&batch[0][..], &rows, &contract[0]].concat());
        let y = self.transpose(y, &[&batch[1][..], &contract[1], &columns].concat());
        let (x, y) =
            (self.reshape(x, &[&outer[..], &[m, k]].concat()), self.reshape(y, &[&outer[..], &[k, n]].concat()));
        let product = self.matrix_product(x, y, order, sums);
        let product = self.convert(product, dtype);
        self.reshape(product, shape)
    }

    /// `[batch.., m, k]` by `[batch.., k, n]`, of operands and in a type that [`Builder::factors`] gave.
    pub(super) fn matrix_product(&mut self, x: Id, y: Id, order: Order, sums: DType) -> Id {
        let widens = sums.is_float() || matches!(order, Order::Folded);
        let [x, y] = [x, y].map(|operand| if widens { self.convert(operand, sums) } else { operand });
        let is_tiled = matches!(order, Order::Chunked(_) | Order::Chained);
        let y = if is_tiled { self.packed(y, self.product_sizes(x, y).1[0]).unwrap_or(y) } else { y };
        match order {
            Order::Folded => self.sum_of_products(x, y),
            Order::Stacked => self.sum_of_rows(x, y),
            Order::Chunked(length) => self.chunked_product(x, y, length, sums),
            Order::Chained => self.chained_product(x, y, sums),
            Order::Stranded { is_by_rows } => self.stranded_product(x, y, is_by_rows),
        }
    }

    fn chained_product(&mut self, x: Id, y: Id, sums: DType) -> Id {
        let (outer, [m, _, n]) = self.product_sizes(x, y);
        let shape = [&outer[..], &[m, n]].concat();
        if n > 1 || m == 1 {
            let y = if m <= FEW_ROWS { self.aligned(y, x) } else { y };
            return self.add(Op::Dot, &[x, y], sums, &shape);
        }
        // Vectors run along the columns, so a single column is computed as a row.
        let (x, y) = (self.swap(y, outer.len()), self.swap(x, outer.len()));
        let row = self.chained_product(x, y, sums);
        self.reshape(row, &shape)
    }

    fn chunked_product(&mut self, x: Id, y: Id, length: usize, sums: DType) -> Id {
        let (outer, [m, k, n]) = self.product_sizes(x, y);
        let (rank, chunks, shape) = (outer.len(), k / length, [&outer[..], &[m, n]].concat());
        let even = chunks * length;
        let (left, right) = (self.narrow(x, rank + 1, 0, even), self.narrow(y, rank, 0, even));
        let left = self.reshape(left, &[&outer[..], &[m, chunks, length]].concat());
        let left = self.swap(left, rank);
        let right = self.reshape(right, &[&outer[..], &[chunks, length, n]].concat());
        let partial = self.chained_product(left, right, sums);
        let total = self.reduce(partial, Monoid::Add, &[rank], &shape);
        if even == k {
            return total;
        }
        let (left, right) = (self.narrow(x, rank + 1, even, k - even), self.narrow(y, rank, even, k - even));
        let rest = self.chained_product(left, right, sums);
        self.elementwise(Primitive::Binary(Binary::Add), &[total, rest], sums, &shape)
    }

    fn sum_of_products(&mut self, x: Id, y: Id) -> Id {
        let (dtype, (outer, [m, k, n])) = (self[x].dtype, self.product_sizes(x, y));
        let shape = |sizes: &[usize]| [&outer[..], sizes].concat();
        // The contracted axis goes last if the result is a vector, and otherwise between the other two.
        let sums = |builder: &mut Builder, x: Id, y: Id, terms: &[usize]| {
            let terms = builder.elementwise(Primitive::Binary(Binary::Mul), &[x, y], dtype, &shape(terms));
            builder.reduce(terms, Monoid::Add, &[outer.len() + 1], &shape(&[m, n]))
        };
        if m > 1 && n > 1 {
            let (x, y) = (self.reshape(x, &shape(&[m, k, 1])), self.reshape(y, &shape(&[1, k, n])));
            return sums(self, x, y, &[m, k, n]);
        }
        let y = self.swap(y, outer.len());
        let plain = sums(self, x, y, &[m * n, k]);
        self.by_columns(plain, [x, y]).unwrap_or_else(|| {
            let (x, y) = (self.aligned(x, y), self.aligned(y, x));
            sums(self, x, y, &[m * n, k])
        })
    }

    /// The rows of a matrix, each times an element of a vector.
    fn sum_of_rows(&mut self, x: Id, y: Id) -> Id {
        let (dtype, (outer, [m, k, n])) = (self[x].dtype, self.product_sizes(x, y));
        let x = self.swap(x, outer.len());
        let (vector, matrix) = if m == 1 { (x, y) } else { (y, x) };
        let (source, matrix) = (self.behind(matrix), self.aligned(matrix, vector));
        let terms = self.elementwise(
            Primitive::Binary(Binary::Mul),
            &[vector, matrix],
            dtype,
            &[&outer[..], &[k, m * n]].concat(),
        );
        self.transposes.summed.push([source, terms]);
        self.reduce(terms, Monoid::Add, &[outer.len()], &[&outer[..], &[m, n]].concat())
    }

    pub(super) fn product_sizes(&self, x: Id, y: Id) -> (Shape, [usize; 3]) {
        let rank = self[x].shape.len() - 2;
        (self[x].shape[..rank].into(), [self[x].shape[rank], self[y].shape[rank], self[y].shape[rank + 1]])
    }

    /// Exchanges an axis with the next.
    pub(super) fn swap(&mut self, x: Id, axis: usize) -> Id {
        let mut permutation: Axes = (0..self[x].shape.len()).collect();
        permutation.swap(axis, axis + 1);
        self.transpose(x, &permutation)
    }

    pub(super) fn zeros(&mut self, dtype: DType, shape: &[usize]) -> Id {
        let zero = self.integer(dtype, 0);
        self.broadcast(zero, shape)
    }
}

/// A chunk that is made of whole axes, or else of whole inner ones, or at least divides the contraction,
/// keeps the operands' addresses simple.
fn chunk_length(depth: &[usize], allowed: RangeInclusive<usize>) -> usize {
    let suffixes = (0..depth.len()).map(|first| depth[first..].iter().product::<usize>());
    let k: usize = depth.iter().product();
    let inner = suffixes.clone().find(|length| length < allowed.start()).unwrap_or(1);
    let repeats = allowed.clone().rev().filter(|length| length.is_multiple_of(inner) && 2 * length > *allowed.end());
    let mut lengths = suffixes.filter(|length| allowed.contains(length)).chain(repeats).chain(allowed.clone().rev());
    lengths.find(|&length| k.is_multiple_of(length)).unwrap_or(*allowed.end())
}
