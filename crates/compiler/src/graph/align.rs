//! Copies of the matrices that a loop multiplies by vectors. A copy is made once, before the loop, and changes no result.
//!
//! Such a product is bound by its loads, and from L2 a load that straddles two lines takes twice as long. So each row of
//! a copy starts on a cache line. If the rows are short, summing the lanes of each costs more than its products do, and
//! the copy is transposed, unless another product adds up the same rows: both then share each tile of one copy in L1.

use rustc_hash::FxHashSet;
use tracelift_ir::{Binary, Padding, Primitive, Shape};

use super::build::Builder;
use super::{Graph, Id, Op};
use crate::tuning::{
    CACHE_LINE, LAYOUT_DEPTH, MANY_PASSES, MAX_ALIGNED_BYTES, MAX_TRANSPOSED_ROW, MIN_ALIGNED_BYTES,
    MIN_TRANSPOSED_ROWS,
};

/// The products that would like a transposed copy, and those that speak against one.
#[derive(Default)]
pub(super) struct Transposes {
    /// The array behind the matrix of each that has asked so far.
    asked: Vec<Id>,
    /// That of each sum of a matrix's rows, and its terms.
    pub summed: Vec<[Id; 2]>,
    /// The numbers of those that get none, as an earlier attempt has found.
    pub refused: FxHashSet<usize>,
}

impl Transposes {
    /// The numbers of those whose matrices are read by rows too in the finished graph.
    pub fn regrets(&self, graph: &Graph) -> FxHashSet<usize> {
        let summed: FxHashSet<Id> =
            self.summed.iter().filter(|[_, terms]| graph.live[terms.index()]).map(|x| x[0]).collect();
        (0..self.asked.len()).filter(|&number| summed.contains(&self.asked[number])).collect()
    }
}

impl Builder {
    /// The array that a matrix is a reshaped or transposed view of.
    pub fn behind(&self, matrix: Id) -> Id {
        let source = |&view: &Id| {
            let &x = self[view].operands.first().filter(|_| self[view].op.is_view())?;
            (self[x].size() == self[view].size()).then_some(x)
        };
        std::iter::successors(Some(matrix), source).take(LAYOUT_DEPTH).last().unwrap_or(matrix)
    }

    /// `matrix` as the operand of a product with `vectors`, which reads it along its last axis.
    pub fn aligned(&mut self, matrix: Id, vectors: Id) -> Id {
        let (dtype, mut shape) = (self[matrix].dtype, Shape::from(&self[matrix].shape[..]));
        let last = shape.len() - 1;
        let (length, pitch) = (shape[last], shape[last].next_multiple_of(CACHE_LINE / dtype.size()));
        let bytes = self[matrix].bytes() / length * pitch;
        let is_ragged = pitch > length && 2 * pitch <= 3 * length && shape[last - 1] > 1;
        if !is_ragged || bytes < MIN_ALIGNED_BYTES || self.reuses(matrix, vectors) < MANY_PASSES {
            return matrix;
        }
        let mut padding = vec![Padding::default(); shape.len()];
        (padding[last].high, shape[last]) = ((pitch - length) as isize, pitch);
        let zero = self.integer(dtype, 0);
        let padded = self.pad(matrix, zero, &padding, &shape);
        if self.admits_copy(padded) { self.narrow(padded, last, 0, length) } else { matrix }
    }

    /// `sums` from a transposed copy, if they are those of a vector's products with each short row of such a matrix.
    /// The terms are whole columns, and are added in the order of the fold that they replace.
    pub fn by_columns(&mut self, sums: Id, operands: [Id; 2]) -> Option<Id> {
        let Op::Fold(fold) = self[self.graph.owner(sums)].op else { return None };
        let [vector, matrix] =
            if self[operands[0]].size() < self[operands[1]].size() { operands } else { [operands[1], operands[0]] };
        let (dtype, &[rows, length]) = (self[matrix].dtype, &self[matrix].shape[..]) else { return None };
        let is_short = fold.strands > 1 && fold.block == length && length <= MAX_TRANSPOSED_ROW;
        if !is_short || rows < MIN_TRANSPOSED_ROWS || self.reuses(matrix, vector) < MANY_PASSES {
            return None;
        }
        self.transposes.asked.push(self.behind(matrix));
        if self.transposes.refused.contains(&(self.transposes.asked.len() - 1)) {
            return None;
        }
        let (transposed, zero) = (self.transpose(matrix, &[1, 0]), self.integer(dtype, 0));
        let pitch = rows.next_multiple_of(CACHE_LINE / dtype.size());
        let padding = [Padding::default(), Padding { high: (pitch - rows) as isize, ..Padding::default() }];
        let padded = self.pad(transposed, zero, &padding, &[length, pitch]);
        let copy = self.add(Op::Copy, &[padded], dtype, &[length, pitch]);
        let columns = self.admits_copy(copy).then(|| self.narrow(copy, 1, 0, rows))?;

        let apply =
            |builder: &mut Builder, op, x, y| builder.elementwise(Primitive::Binary(op), &[x, y], dtype, &[1, rows]);
        let term = |builder: &mut Builder, k| {
            let (column, factor) = (builder.narrow(columns, 0, k, 1), builder.narrow(vector, 1, k, 1));
            apply(builder, Binary::Mul, column, factor)
        };
        let total = fold.write_out(self, length, term, |builder, x, y| apply(builder, Binary::Add, x, y));
        Some(self.reshape(total, &self[sums].shape.clone()))
    }

    /// Whether there is room for a copy. Copies are counted, not matrices, since each checkpoint makes its own. One that
    /// is refused is dead code.
    fn admits_copy(&mut self, copy: Id) -> bool {
        if !self.aligned.contains(&copy) {
            if self.aligned.iter().chain([&copy]).map(|&copy| self[copy].bytes()).sum::<usize>() > MAX_ALIGNED_BYTES {
                return false;
            }
            self.aligned.push(copy);
        }
        true
    }
}
