//! LAPACK's factorisations by Householder reflections `1 - τ v vᴴ`, which pack each `v` into the column that it
//! cleared.

use tracelift_ir::{DType, Monoid, Type, Value};

use super::arrays::{by_parts, conj, parts};
use super::factor::{Grid, exchange, identity, line, matrix_shape, pivot, squared_norms};
use super::scaling::normalise;
use super::step::{Step, ensure};

pub struct Reflection<'a> {
    /// A column.
    v: Value<'a>,
    tau: Value<'a>,
}

impl<'a> Reflection<'a> {
    /// The reflection whose adjoint clears a column below row `j`, and the column that this leaves, with `v` packed in
    /// it.
    pub fn clearing(grid: &Grid<'a>, column: Value<'a>, j: Value<'a>) -> (Reflection<'a>, Value<'a>) {
        let (&Grid { down, rows, .. }, dtype) = (grid, column.dtype());
        // Every multiple of a column has the same reflection. The squares of one near 1 neither overflow nor vanish.
        let (scaled, largest) = normalise(rows.ge(j).select(column, 0), &[down]);
        let (alpha, below) = (line(scaled, down, rows, j), rows.gt(j));
        let has_tail = (below & column.ne(0)).reduce_keeping(Monoid::Or, &[down]);
        let reflects = has_tail | alpha.ne(conj(alpha));
        let norm = reflects.select(squared_norms(scaled, down), 1).sqrt();
        let beta = parts(alpha)[0].lt(0).select(norm, -norm).convert(dtype);

        let tau = reflects.select((beta - alpha) / beta, 0);
        let tail = scaled / (alpha - beta);
        let head = (rows.eq(j) & reflects).select(by_parts(beta, |part| part * largest), column);
        (Reflection { v: below.select(tail, rows.eq(j).convert(dtype)), tau }, below.select(tail, head))
    }

    pub fn adjoint(&self) -> Reflection<'a> {
        Reflection { v: self.v, tau: conj(self.tau) }
    }

    /// Its product with `a`.
    pub fn on_left(&self, a: Value<'a>) -> Value<'a> {
        let projection = (conj(self.v) * a).reduce_keeping(Monoid::Add, &[a.rank().saturating_sub(2)]);
        a - self.tau * self.v * projection
    }

    /// The product of `a` with it.
    pub fn on_right(&self, a: Value<'a>) -> Value<'a> {
        let down = a.rank().saturating_sub(2);
        let row = self.v.swap_axes(down, down + 1);
        a - self.tau * (a * row).reduce_keeping(Monoid::Add, &[down + 1]) * conj(row)
    }
}

/// One step of a QR factorisation: the matrix after it, and its `τ`.
fn reduce_column<'a>(grid: &Grid<'a>, a: Value<'a>, j: Value<'a>) -> [Value<'a>; 2] {
    let (q, packed) = Reflection::clearing(grid, line(a, grid.across, grid.columns, j), j);
    [grid.columns.gt(j).select(q.adjoint().on_left(a), grid.columns.eq(j).select(packed, a)), q.tau]
}

/// `geqrf`: `r` with the vectors below it, and their factors.
pub fn householder(a: Value<'_>) -> Step<[Value<'_>; 2]> {
    let grid @ &Grid { down, rows, columns, .. } = &Grid::of(a)?;
    // Scaling a column scales that of `r` and changes nothing else, so each is brought near 1.
    let (a, units) = normalise(a, &[down]);
    let results = grid.sweep(&[a], |carry, j| reduce_column(grid, carry[0], j).into())?;
    let r = by_parts(results[0], |part| part * units);
    Ok([rows.le(columns).select(r, results[0]), results[1]])
}

/// `geqp3`: the same, where each step takes the longest of the columns that are left. Their order is the second result.
pub fn pivoted_householder(a: Value<'_>) -> Step<[Value<'_>; 3]> {
    let grid @ &Grid { down, across, rows, columns, .. } = &Grid::of(a)?;
    let (a, unit) = normalise(a, &[down, across]);
    let results = grid.sweep(&[a, columns], |carry, j| {
        let (rest, units) = normalise(rows.ge(j).select(carry[0], 0), &[down]);
        let longest = pivot(squared_norms(rest, down).sqrt() * units, columns.ge(j), columns, &[across]);
        let [a, order] = [carry[0], carry[1]].map(|x| exchange(x, across, columns, [j, longest]));
        let [a, tau] = reduce_column(grid, a, j);
        vec![a, order, tau]
    })?;
    let r = by_parts(results[0], |part| part * unit);
    Ok([rows.le(columns).select(r, results[0]), results[1].take(down, 0), results[2]])
}

/// `gehrd`: `qᴴ a q`, which is zero below the diagonal beside the main one. The vectors are packed there.
pub fn hessenberg(a: Value<'_>) -> Step<[Value<'_>; 2]> {
    let grid @ &Grid { down, across, rows, columns, .. } = &Grid::of(a)?;
    ensure!(grid.shape[down] == grid.shape[across], "it needs a square matrix, but got {}", a.ty());
    let (a, unit) = normalise(a, &[down, across]);
    let results = grid.sweep(&[a], |carry, j| {
        let (q, packed) = Reflection::clearing(grid, line(carry[0], across, columns, j), j + 1);
        let reflected = q.on_right(q.adjoint().on_left(carry[0]));
        vec![columns.gt(j).select(reflected, columns.eq(j).select(packed, carry[0])), q.tau]
    })?;
    let h = by_parts(results[0], |part| part * unit);
    Ok([rows.le(columns + 1).select(h, results[0]), results[1].narrow(down, 0, grid.shape[down].saturating_sub(1))])
}

/// `orgqr`: the first `width` columns of the product `q` of the reflections that are packed in `a`.
pub fn orthogonal_factor<'a>(a: Value<'a>, taus: Value<'a>, width: usize) -> Step<Value<'a>> {
    let (batch, m, _) = matrix_shape(a)?;
    apply_reflections(a, taus, identity(a.draft(), a.dtype(), &batch, m, width), false)
}

/// `ormqr`: `q x`, or `qᴴ x` if `adjoint`.
pub fn apply_reflections<'a>(a: Value<'a>, taus: Value<'a>, x: Value<'a>, adjoint: bool) -> Step<Value<'a>> {
    let grid @ &Grid { down, across, rows, columns, .. } = &Grid::of(a)?;
    let (draft, Type { dtype, shape, .. }) = (a.draft(), taus.ty());
    ensure!(shape.len() == across && shape[..down] == grid.shape[..down], "{} does not suit {}", taus.ty(), a.ty());
    let taus = taus.transpose(&[down].into_iter().chain(0..down).collect::<Vec<_>>());
    let product = draft.scan(!adjoint, &[x], &[draft.iota(DType::I32, &[shape[down]], 0), taus], |x, step| {
        let (j, tau) = (step[0], step[1].reshape(&[&shape[..down], &[1, 1]].concat()));
        let q = Reflection { v: rows.gt(j).select(line(a, across, columns, j), rows.eq(j).convert(dtype)), tau };
        Ok(vec![if adjoint { q.adjoint() } else { q }.on_left(x[0])])
    })?;
    Ok(product[0])
}
