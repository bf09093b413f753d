//! Eigenvalues and singular values by one-sided Jacobi rotations, which need only array operations.

use tracelift_ir::{DType, Monoid, Primitive, Value};

use super::arrays::{conj, parts};
use super::factor::{adjoint, diagonal, hermitian, identity, matrix_shape, product, squared_norms};
use super::reflections::{householder, orthogonal_factor};
use super::scaling::{epsilon, normalise};
use super::step::Step;

/// Convergence is quadratic, and takes about ten sweeps.
const MOST_SWEEPS: i64 = 40;

/// The ascending eigenvalues and the eigenvectors, from the lower triangle.
pub fn eigh(a: Value<'_>) -> Step<[Value<'_>; 2]> {
    let (batch, n, _) = matrix_shape(a)?;
    let (down, dtype) = (batch.len(), a.dtype());
    let identity = identity(a.draft(), DType::Bool, &batch, n, n);
    let (a, scale) = normalise(hermitian(a)?, &[down, down + 1]);

    // Shifted past its norm, the matrix is positive definite, and its singular vectors are its eigenvectors.
    let norm = squared_norms(a, down).reduce_keeping(Monoid::Add, &[down + 1]).sqrt();
    let [_, v] = orthogonalise(identity.select(a + (norm * 1.5).convert(dtype), a))?;

    let quotients = parts(conj(v) * product(a, v))[0].reduce_keeping(Monoid::Add, &[down]);
    let values = quotients * scale;
    Ok([sort_columns(values, values, false)?.take(down, 0), sort_columns(v, values, false)?])
}

/// The descending singular values, `u` and `vᴴ`.
pub fn svd(a: Value<'_>, full: bool) -> Step<[Value<'_>; 3]> {
    let (batch, m, n) = matrix_shape(a)?;
    if m < n {
        let [values, u, v] = svd(adjoint(a)?, full)?;
        return Ok([values, adjoint(v)?, adjoint(u)?]);
    }
    let (down, width, (a, scale)) =
        (batch.len(), if full { m } else { n }, normalise(a, &[batch.len(), batch.len() + 1]));
    let [image, v] = orthogonalise(a)?;
    let (columns, units) = normalise(image, &[down]);
    let values = squared_norms(columns, down).sqrt() * units * scale;

    // Reflections turn the orthogonal columns into unit ones, and complete the basis where those vanish or run out.
    let [packed, taus] = householder(sort_columns(image, values, true)?)?;
    let lengths = diagonal(packed)?.narrow(down, 0, width).reshape(&[&batch[..], &[1, width]].concat());
    let phases = lengths.ne(0).select(lengths.sign(), 1);
    let u = orthogonal_factor(packed, taus, width)? * phases;
    Ok([sort_columns(values, values, true)?.take(down, 0), u, adjoint(sort_columns(v, values, true)?)?])
}

/// The columns of `a` in the order of a row of keys.
fn sort_columns<'a>(a: Value<'a>, keys: Value<'a>, descending: bool) -> Step<Value<'a>> {
    let (draft, axis) = (a.draft(), a.checked()?.rank() - 1);
    let positions = draft.iota(DType::I32, &keys.shape(), axis);
    let order = draft.apply_many(Primitive::Sort { axis, keys: 1, descending }, &[keys, positions])?[1];
    Ok(a.take_along(axis, order.expand(&a.shape())))
}

/// `a v`, whose columns are orthogonal, and the unitary `v`.
///
/// The two are stacked, and their columns sit on two sides of a table. Each round rotates all facing pairs at once and
/// then moves everyone but the first on by a seat, so that in a sweep all pairs meet and everyone ends where they
/// began.
fn orthogonalise<'a>(a: Value<'a>) -> Step<[Value<'a>; 2]> {
    let (batch, m, n) = matrix_shape(a)?;
    let (down, across, seats, dtype) = (batch.len(), batch.len() + 1, n.div_ceil(2), a.dtype());
    let draft = a.draft();
    let join = |axis, parts: &[Value<'a>]| draft.concatenate(parts, axis);
    let identity = identity(draft, dtype, &batch, n, n);
    if n < 2 {
        return Ok([a, identity]);
    }
    // An odd number of columns is joined by one of zeros, which never rotates.
    let spare = draft.zeros(dtype, &[&batch[..], &[m + n, n % 2]].concat());
    let columns = join(across, &[join(down, &[a, identity]), spare]);
    let some = |x: Value<'a>, start, size| x.narrow(across, start, size);

    let round = |state: &[Value<'a>], _: &[Value<'a>]| {
        let [mut left, mut right, rotated] = rotate(state[0], state[1], m);
        if seats > 1 {
            (left, right) = (
                join(across, &[some(left, 0, 1), some(right, 0, 1), some(left, 1, seats - 2)]),
                join(across, &[some(right, 1, seats - 1), some(left, seats - 1, 1)]),
            );
        }
        Ok(vec![left, right, state[2] | rotated])
    };
    let (no, yes) = (draft.integer(DType::Bool, 0), draft.integer(DType::Bool, 1));
    let start = [some(columns, 0, seats), some(columns, seats, seats), yes, draft.integer(DType::I32, 0)];
    let condition = draft.block(Value::types(&start), |state| Step::Ok(vec![state[2] & state[3].lt(MOST_SWEEPS)]))?;
    let sweep = draft.block(Value::types(&start), |state| {
        let swept =
            draft.scan(false, &[state[0], state[1], no], &[draft.iota(DType::I32, &[2 * seats - 1], 0)], round)?;
        Step::Ok([swept, vec![state[3] + 1]].concat())
    })?;
    let columns = some(join(across, &draft.while_loop(condition, sweep, &start)?[..2]), 0, n);
    Ok([columns.narrow(down, 0, m), columns.narrow(down, m, n)])
}

/// Rotates each pair of columns so that their first `m` rows are orthogonal, and says whether any pair needed it.
fn rotate<'a>(left: Value<'a>, right: Value<'a>, m: usize) -> [Value<'a>; 3] {
    let (rank, dtype) = (left.rank(), left.dtype());
    let (x, y) = (left.narrow(rank - 2, 0, m), right.narrow(rank - 2, 0, m));
    let (xx, yy) = (squared_norms(x, rank - 2), squared_norms(y, rank - 2));
    let xy = (conj(x) * y).reduce_keeping(Monoid::Add, &[rank - 2]);

    let epsilon = epsilon(x);
    let is_oblique = xy.abs().gt(xx.sqrt() * yy.sqrt() * (epsilon * (m as f64).sqrt()));
    // What is left of a null column is noise, which would never settle.
    let rotates = is_oblique & xx.min(yy).gt(epsilon.powi(4));
    let xy = rotates.select(xy, 1);

    let cotangent = (yy - xx) / (xy.abs() * 2);
    let root = (cotangent * cotangent + 1).sqrt();
    let sum = cotangent.lt(0).select(cotangent - root, cotangent + root);
    let tangent = rotates.convert(dtype.real()) / sum;
    let cos = (tangent * tangent + 1).rsqrt();
    let (cos, sin) = (cos.convert(dtype), (cos * tangent).convert(dtype));
    let right = right * conj(xy.sign());
    [cos * left - sin * right, sin * left + cos * right, rotates.reduce(Monoid::Or, &(0..rank).collect::<Vec<_>>())]
}
