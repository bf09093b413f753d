//! The derivative of Schur's form.

use tracelift_ir::DType::Bool;
use tracelift_ir::Linalg;

use super::Duals;
use crate::ops::eye_offset;
use crate::ops::linalg::bind_linalg;
use crate::ops::linalg::triangular::{Halves, Untangling, padded, sylvester};
use crate::tracing::Array;

/// A block whose elements beside the diagonal cancel to this share is taken for a multiple of a rotation.
const ROUND: f64 = 1e-4;

/// With `dz = z ω` for a skew `ω`, `dt = zᴴ da z + t ω - ω t`. The lower triangle of `ω` is what keeps `t` in its form.
pub(super) fn schur(a: &Array, da: &Array) -> Duals {
    let [t, z] = bind_linalg(Linalg::Schur, &[a]);
    let (n, moved) = (a.matrix_size()[0], z.adjoint().matmul(da).matmul(&z));
    let change = |rotation: &Array| &moved + t.matmul(rotation) - rotation.matmul(&t);
    let (rotation, dt) = if a.dtype().is_complex() || n < 2 {
        let lower = clearing(&t, &moved);
        let rotation = &lower - lower.adjoint();
        let dt = change(&rotation).triu(0);
        (rotation, dt)
    } else {
        let g = Untangling::of(&t);
        let starts = padded(&g.starts, [(0, 0), (0, 1)]);
        let in_blocks = starts & eye_offset(n, n, -1, Bool);
        let lower = clearing(&g.on_both(&t, false).triu(0), &g.on_both(&moved, false));
        let lower = in_blocks.select(0, g.on_both(&lower, true).real().tril(-1));
        let angles = levelling(&t, &change(&(&lower - lower.mt())), &g.starts);
        let lower = in_blocks.select(padded(&angles, [(0, 0), (0, 1)]), lower);
        let rotation = &lower - lower.mt();
        let dt = change(&rotation);
        (rotation, in_blocks.select(&dt, dt.triu(0)))
    };
    let dz = z.matmul(&rotation);
    (vec![t, z], vec![Some(dt), Some(dz)])
}

/// The `l`, zero on and above its diagonal, for which `e + t l - l t` is upper triangular, as `t` is.
fn clearing(t: &Array, e: &Array) -> Array {
    if t.matrix_size()[0] < 2 {
        return e.tril(-1);
    }
    let halves = Halves::of(t);
    let ([first, coupling, zero, second], [top, _, corner, bottom]) = (halves.split(t), halves.split(e));
    let l = sylvester(&-&second, &first, &corner);
    let rest = [&(top + coupling.matmul(&l)), &(bottom - l.matmul(&coupling))];
    let [top, bottom] = Halves::both([[&first, &second], rest], |[t, e]| clearing(&t, &e));
    halves.join([&top, &zero.zeros_like(), &l, &bottom])
}

/// The angle by which each block of `t` must turn for its diagonal to stay level under the change `dt`, as a row.
///
/// A multiple of a rotation is level at any angle, so none would do. It is not turned.
fn levelling(t: &Array, dt: &Array, starts: &Array) -> Array {
    let band = |x: &Array, k: i32| x.diagonal(k, -2, -1).expand_dims(-2);
    let (n, b, c, own) = (t.matrix_size()[0], band(t, 1), band(t, -1), band(dt, 0));
    let turns = starts & (&b + &c).abs().greater(ROUND * b.abs());
    turns.select(own.slice_axis(1..n, -1) - own.slice_axis(0..n - 1, -1), 0) / turns.select(2 * (b + c), 1)
}
