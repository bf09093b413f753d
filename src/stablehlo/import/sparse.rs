//! The product of a sparse matrix in compressed rows with a dense vector or matrix, which JAX calls by name on a CPU.

use tracelift_ir::{Axes, DType, Monoid, Primitive, Value};

use super::Rule;
use crate::formulas::arrays::wide_index;
use crate::formulas::step::{Step, ensure};

impl<'a> Rule<'_, 'a> {
    /// Row `i` has the entries from `starts[i]` up to `starts[i + 1]`. Those past the last row are padding.
    pub(super) fn sparse_product(&self) -> Step<Value<'a>> {
        let ([entries, starts, columns, x], result) = (self.exactly()?, self.result()?);
        let fits = entries.rank() == 1
            && columns.shape() == entries.shape()
            && result.shape.first().is_some_and(|rows| starts.shape()[..] == [rows + 1]);
        ensure!(fits, "{}, {} and {} are not the compressed rows of {result}", entries.ty(), starts.ty(), columns.ty());
        let (draft, axes) = (self.draft, || Axes::from_elem(0, 1));
        let add = |shape: &[usize], terms: Value<'a>, places| {
            let scatter = Primitive::Scatter { axes: axes(), combine: Some(Monoid::Add) };
            draft.apply(scatter, &[draft.zeros(terms.dtype(), shape), terms, places])
        };
        // An entry's row is one less than the number of rows that start at or before it.
        let marks = add(&entries.shape(), draft.integer(DType::I64, 1).expand(&starts.shape()), wide_index(starts)?);
        let rows = marks.apply(Primitive::Cumulative { monoid: Monoid::Add, axis: 0, reverse: false }) - 1;
        let factors = draft.apply(Primitive::Gather { axes: axes() }, &[x, columns]);
        Ok(add(&result.shape, entries.expand(&factors.shape()) * factors, rows))
    }
}
