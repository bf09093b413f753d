//! The QR factorisation, from the calls that JAX spells it with.
//!
//! LAPACK's `geqrf` gives `r` packed together with the reflections, `orgqr` multiplies those into `q`, and a mask cuts
//! `r` out. Both calls are imported as loops. Where a region wants nothing of them but `q` and `r`, our own
//! factorisation takes their place. It is both or neither, since two methods may choose different signs for a row.

use tracelift_ir::{Block, DType, Linalg, Primitive, Span, Value};

use crate::formulas::factor::matrix_shape;
use crate::formulas::step::Step;
use crate::stablehlo::syntax::Operation;

/// The calls of `geqrf` in a region.
#[derive(Default)]
pub(super) struct Reflections<'a>(Vec<Packed<'a>>);

struct Packed<'a> {
    matrix: Value<'a>,
    /// The two results of `geqrf`.
    packed: Value<'a>,
    taus: Value<'a>,
    /// The values that are leading columns of `q`, and leading rows of `r`.
    qs: Vec<Value<'a>>,
    rs: Vec<Value<'a>>,
}

impl<'a> Reflections<'a> {
    /// Takes note of an operation that has been imported.
    pub fn note(&mut self, op: &Operation, operands: &[Value<'a>], results: &[Value<'a>]) {
        let calls = |routines: &[&str]| {
            let target = op.attributes.word("call_target_name").unwrap_or_default();
            target.starts_with("lapack_") && routines.iter().any(|routine| target.ends_with(routine))
        };
        match (operands, results, self.0.last_mut()) {
            (&[matrix], &[packed, taus], _) if op.name == "stablehlo.custom_call" && calls(&["geqrf_ffi"]) => {
                self.0.push(Packed { matrix, packed, taus, qs: Vec::new(), rs: Vec::new() });
            }
            (&[vectors, taus], &[q], Some(last)) if taus == last.taus && calls(&["orgqr_ffi", "ungqr_ffi"]) => {
                last.qs.extend(last.holds_vectors(vectors).then_some(q));
            }
            (_, &[r], Some(last)) => last.rs.extend(last.is_triangle(r).then_some(r)),
            _ => {}
        }
    }

    /// The results of the region, by way of our own factorisation where it can serve.
    pub fn recover(self, results: Vec<Value<'a>>) -> Vec<Value<'a>> {
        let Some(first) = self.0.first().filter(|_| cfg!(feature = "linalg")) else { return results };
        let (draft, mark) = (first.matrix.draft(), first.matrix.var().index() + 1);
        let block = Block { draft, mark, parameters: Vec::new(), results, effects: Vec::new() };
        let replaced = draft.attempt(|| {
            let pairs = self.0.iter().map(Packed::replacements).collect::<Step<Vec<_>>>()?;
            block.substitute(pairs.concat())
        });
        let is_whole = |replaced: &Vec<Value<'a>>| {
            let loops: Vec<Primitive> = self.0.iter().filter_map(Packed::own_loop).collect();
            block.with_results(replaced.clone()).reach().nodes.iter().all(|node| !loops.contains(&node.primitive))
        };
        replaced.ok().filter(is_whole).unwrap_or(block.results)
    }
}

impl<'a> Packed<'a> {
    fn replacements(&self) -> Step<Vec<(Value<'a>, Value<'a>)>> {
        let (batch, m, n) = matrix_shape(self.matrix)?;
        let (down, across) = (batch.len(), batch.len() + 1);
        let sizes = self.qs.iter().map(|q| q.shape()[across]).chain(self.rs.iter().map(|r| r.shape()[down]));
        let qr = Linalg::Qr { full: sizes.max() > Some(m.min(n)) };
        let factors = self.matrix.draft().apply_many(Primitive::Linalg(qr), &[self.matrix])?;
        let qs = self.qs.iter().map(|&q| (q, factors[0].narrow(across, 0, q.shape()[across])));
        Ok(qs.chain(self.rs.iter().map(|&r| (r, factors[1].narrow(down, 0, r.shape()[down])))).collect())
    }

    /// The loop that finds the reflections.
    fn own_loop(&self) -> Option<Primitive> {
        let first =
            std::iter::successors(self.taus.definition(|_| true), |node| node.operands.first()?.definition(|_| true));
        first.map(|node| node.primitive).find(|primitive| matches!(primitive, Primitive::Scan { .. }))
    }

    /// Whether `x` is the packed matrix, perhaps without some of its last rows or columns.
    fn is_corner(&self, x: Value<'a>) -> bool {
        let is_leading = |span: &Span| (span.start, span.step) == (0, 1);
        let corner =
            x.definition(|slice| matches!(&slice.primitive, Primitive::Slice(spans) if spans.iter().all(is_leading)));
        let batch = ..self.packed.rank() - 2;
        corner.map_or(x, |slice| slice.operands[0]) == self.packed && x.shape()[batch] == self.packed.shape()[batch]
    }

    /// Whether `x` has the packed matrix's rows and all its reflections. JAX cuts or pads it to the width of `q`.
    fn holds_vectors(&self, x: Value<'a>) -> bool {
        let (shape, down) = (self.packed.shape(), self.packed.rank() - 2);
        let only_extends = |primitive: &Primitive| matches!(primitive, Primitive::Pad(paddings) if paddings.iter().all(|padding| (padding.low, padding.interior) == (0, 0)));
        let unpadded = x.definition(|pad| only_extends(&pad.primitive)).map_or(x, |pad| pad.operands[0]);
        let is_large =
            |x: Value| x.shape()[..=down] == shape[..=down] && x.shape()[down + 1] >= shape[down].min(shape[down + 1]);
        self.is_corner(unpadded) && is_large(unpadded) && is_large(x)
    }

    /// Whether `x` is some leading rows of the packed matrix, with zeros below the diagonal as `jnp.triu` puts them.
    fn is_triangle(&self, x: Value<'a>) -> bool {
        let Some([mask, zero, rows]) = x.operands_of(&Primitive::Select) else { return false };
        let (draft, shape, rank) = (x.draft(), x.shape(), x.rank());
        let is_below = |dtype: DType| {
            let [row, column] = [0, 1].map(|axis| draft.iota(dtype, &shape[rank - 2..], axis));
            (row + -1).ge(column).broadcast(&shape, &[rank - 2, rank - 1]) == mask
        };
        self.is_corner(rows)
            && shape[..] == rows.shape()[..]
            && shape.last() == self.packed.shape().last()
            && zero.unbroadcast() == x.like(0)
            && [DType::I32, DType::I64].into_iter().any(is_below)
    }
}
