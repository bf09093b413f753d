//! The derivatives of the eigenvalues and eigenvectors of a general matrix.
//!
//! A value `w` and its vector `v` change by the `dw` and `y` that solve a *bordered* system, with 0 for `g`:
//!
//! ```text
//! (w - a) y + dw v = da v
//!             vᴴ y = g
//! ```
//!
//! That is regular if `w` does not repeat, whatever the other eigenvalues do. The systems of all pairs are the columns of
//! one, with `dw` or `g` as a last row. In the basis of the eigenvectors they are diagonal, and so are solved together.
//! But if an eigenvalue repeats, its vectors may be dependent to rounding. Each system then needs a factorisation.

use std::sync::Arc;

use tracelift_ir::DType::{F32, I32};
use tracelift_ir::Linalg;

use super::Duals;
use super::factors::{inverse_gaps, is_simple};
use crate::arguments::Keep;
use crate::ops::linalg::bind_linalg;
use crate::ops::linalg::triangular::padded;
use crate::ops::{arange, complex, concatenate, eye};
use crate::tracing::Array;
use crate::transforms::autodiff::{System, spoiled_tangent};
use crate::transforms::{linear_transpose, stop_gradient, while_loop};

/// The share of the digits that a solution in the basis must keep.
const SOUND_DIGITS: f64 = 0.6;

pub(super) fn eig(a: &Array, da: &Array, vectors: bool) -> Duals {
    let [w, v] = bind_linalg(Linalg::Eig { vectors: true }, &[a]);
    if a.size() == 0 {
        return ([w, v][..1 + usize::from(vectors)].into(), vec![None; 1 + usize::from(vectors)]);
    }
    let matvec = |x: &Array, pairs: &[Array]| Pairs::of(pairs).times(x);
    let system =
        System::new("eig", Arc::new(matvec), |b, pairs, is_transposed| Pairs::of(pairs).solve(b, is_transposed));
    let moved = padded(&da.astype(v.dtype()).matmul(&v), [(0, 1), (0, 0)]);
    let a = a.astype(v.dtype());
    let [suits, is_apart] = methods(stop_gradient(&[a.clone(), w.clone(), v.clone()]));
    let (turn, dw) = split(&system.solve(&moved, &[a, w.clone(), v.clone(), suits.clone(), is_apart.clone()]));
    let dw = spoiled_tangent("eig", &(&suits | &is_apart), &dw);
    if !vectors {
        return (vec![w], vec![Some(dw.squeeze(-2))]);
    }
    // Each vector also turns by the phase that keeps its largest element real.
    let real = v.stop_gradient().imag().equal(0).select(v.stop_gradient().real().abs(), 0);
    let largest = |x: &Array| x.gather_along(v.ndim() - 2, &real.argmax(Keep(-2)));
    let dv = &turn - &v * complex(0.0, largest(&turn).imag() / largest(&v).real());
    let dv = spoiled_tangent("eig", &(suits & is_simple(&w) | is_apart), &dv);
    (vec![w, v], vec![Some(dw.squeeze(-2)), Some(dv)])
}

/// All rows but the last, and the last.
fn split(x: &Array) -> (Array, Array) {
    let n = x.matrix_size()[1];
    (x.slice_axis(0..n, -2), x.slice_axis(n..n + 1, -2))
}

/// Which systems suit the basis, and which of the others can be solved apart, as two rows.
///
/// One suits it if the solution for a vector of no pattern leaves a small residual. Otherwise its value must differ from
/// all others by more than rounding.
fn methods([a, w, v]: [Array; 3]) -> [Array; 2] {
    let (n, dtype, row) = (v.matrix_size()[0], v.dtype(), w.expand_dims(-2));
    let probe = (arange(n, dtype.real()).square() + 1).sin().astype(dtype).expand_dims(1);
    let [coordinates] = bind_linalg(Linalg::Solve, &[&v, &probe.broadcast_to([w.shape(), &[1]].concat())]);
    let [y, own] =
        [inverse_gaps(&w), row.equal(row.mt()).astype(dtype)].map(|factors| v.matmul(&(factors * &coordinates)));
    let residual = &y * row - a.matmul(&y) + own - probe;
    let epsilon = if dtype.real() == F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let largest = a.abs().max(Keep([-2, -1]));
    let terms = 1 + &largest * y.abs().max(Keep(-2));
    let suits = residual.abs().max(Keep(-2)).less_equal(epsilon.powf(SOUND_DIGITS) * terms);
    let copies =
        (w.expand_dims(-2) - w.expand_dims(-1)).abs().less_equal(4.0 * n as f64 * epsilon * largest).sum(Keep(-2));
    let is_apart = !&suits & copies.equal(1);
    [suits, is_apart]
}

struct Pairs<'a> {
    a: &'a Array,
    w: &'a Array,
    v: &'a Array,
    /// The [`methods`].
    suits: &'a Array,
    is_apart: &'a Array,
}

impl Pairs<'_> {
    fn of(parameters: &[Array]) -> Pairs<'_> {
        Pairs {
            a: &parameters[0],
            w: &parameters[1],
            v: &parameters[2],
            suits: &parameters[3],
            is_apart: &parameters[4],
        }
    }

    fn times(&self, x: &Array) -> Array {
        let (y, dw) = split(x);
        let top = &y * self.w.expand_dims(-2) - self.a.matmul(&y) + dw * self.v;
        concatenate([top, (self.v.conj() * y).sum(Keep(-2))], -2)
    }

    fn solve(&self, b: &Array, is_transposed: bool) -> Array {
        // A column that is 0 or has no solution stays as it is. It is then finite, and spoils no other.
        let is_used = b.not_equal(0).any(Keep(-2));
        let (is_together, is_apart) = (&is_used & self.suits, is_used & self.is_apart);
        let together = |b: &Array| self.in_the_basis(b);
        let rest = is_together.select(b, 0);
        let x = if is_transposed { linear_transpose(together, b)(&rest) } else { together(&rest) };

        let columns = arange(b.matrix_size()[1], I32);
        let solve_one = |(x, is_left): &(Array, Array)| {
            let column = is_left.select(&columns, -1).max(..);
            let matrix = self.bordered(&column);
            let matrix = if is_transposed { matrix.mt() } else { matrix };
            let [found] = bind_linalg(Linalg::Solve, &[&matrix, &b.dynamic_slice_axis_clipped(&column, 1, -1)]);
            let is_solved = is_left & columns.equal(column);
            (is_solved.select(found, x), is_left & !is_solved)
        };
        while_loop(|(_, is_left)| is_left.any(..), solve_one, &(is_together.select(x, b), is_apart)).0
    }

    /// The solution of all systems. The vector of a repeated value does not turn towards the others of that value.
    fn in_the_basis(&self, b: &Array) -> Array {
        let (moved, g) = split(b);
        let [coordinates] = bind_linalg(Linalg::Solve, &[self.v, &moved]);
        let y = self.v.matmul(&(inverse_gaps(self.w) * &coordinates));
        let y = &y + self.v * (g - (self.v.conj() * &y).sum(Keep(-2)));
        concatenate([y, coordinates.diagonal(0, -2, -1).expand_dims(-2)], -2)
    }

    /// The matrix of one pair's system.
    fn bordered(&self, column: &Array) -> Array {
        let [w, v] = [&self.w.expand_dims(-2), self.v].map(|x| x.dynamic_slice_axis_clipped(column, 1, -1));
        let top = concatenate([&(w * eye(v.matrix_size()[0], v.dtype()) - self.a), &v], -1);
        concatenate([top, padded(&v.adjoint(), [(0, 0), (0, 1)])], -2)
    }
}
