//! The steps for one group of matrices: into the lanes, through the factorisation, and out in order.

use bytemuck::Zeroable;

use super::iteration::{Basis, diagonalise};
use super::numbers::{Matrix, Number, target_exponent};
use super::reductions::{Band, bidiagonalise, multiply_out, triangularise, tridiagonalise};
use super::{Factorisation, Results};
use crate::matrices::division::Problem;
use crate::matrices::element::{Element, largest_exponent, times_two_to};
use crate::matrices::fill;
use crate::slots::Unit;

/// The room for a matrix in each lane, whose entries have `P` parts.
pub struct Work<N: Number, const P: usize> {
    unit: Unit<N::Float>,
    a: Matrix<N, P>,
    /// For each lane, the power of two that each column of `a` has been multiplied by.
    exponents: Vec<i32>,
    /// The reflections from the right.
    rows: Matrix<N, P>,
    /// For the reflections that start on the diagonal, and for those that start beside it.
    taus: [Vec<[N; P]>; 2],
    band: Band<N>,
    /// The left and the right one. One that is not wanted has no column.
    bases: [Matrix<N, P>; 2],
    spare: Vec<[N; P]>,
    order: Vec<usize>,
}

impl<N: Number, const P: usize> Work<N, P> {
    /// For bases of these `widths`.
    pub fn new(unit: Unit<N::Float>, [m, n]: [usize; 2], widths: [usize; 2]) -> Self {
        let k = m.min(n);
        let line = |length| vec![[N::zero(unit); P]; length];
        Work {
            unit,
            a: Matrix::zeros(unit, [m, n]),
            exponents: vec![0; N::LANES * n],
            rows: Matrix::zeros(unit, [k, k]),
            taus: [line(k), line(k - 1)],
            band: Band { diagonal: vec![N::zero(unit); k], beside: vec![N::zero(unit); k] },
            bases: [Matrix::zeros(unit, [m, widths[0]]), Matrix::zeros(unit, [k, widths[1]])],
            spare: line(m),
            order: Vec::new(),
        }
    }

    /// Fills the lanes with zeros, which take no sweep.
    pub fn clear(&mut self) {
        self.a.elements.fill([N::zero(self.unit); P]);
    }

    /// Scales a matrix into its lane, unless it is not finite.
    pub fn load(&mut self, what: Factorisation, lane: usize, a: &[[N::Float; P]], [m, n]: [usize; 2]) -> Option<()> {
        let (height, width) = (self.a.height, self.a.width());
        // The factors of a wide matrix are the transposes of its transpose's.
        let [down, across] = if height == m { [n, 1] } else { [1, n] };
        // Of a Hermitian matrix, only the lower triangle and the real parts of the diagonal are read.
        let is_hermitian = matches!(what, Factorisation::Eigh);
        let rows = |j: usize| if is_hermitian { j + 1..height } else { 0..height };
        let column = |j: usize| rows(j).map(move |i| &a[i * down + j * across]);
        let corner = |j: usize| is_hermitian.then(|| &a[j * n + j][0]);
        let parts = |j: usize| column(j).flatten().chain(corner(j));
        let exponents = &mut self.exponents[lane * width..][..width];
        if matches!(what, Factorisation::Qr) {
            // Scaling a column scales that of `r` and changes nothing else.
            for (j, exponent) in exponents.iter_mut().enumerate() {
                *exponent = target_exponent::<N::Float>() - largest_exponent(parts(j))?;
            }
        } else {
            exponents.fill(target_exponent::<N::Float>() - largest_exponent((0..width).flat_map(parts))?);
        }
        for (j, &exponent) in exponents.iter().enumerate() {
            let scaled = times_two_to(exponent);
            for (entry, x) in self.a.split(rows(j).start, j).0.iter_mut().zip(column(j)) {
                entry.iter_mut().zip(x).for_each(|(part, &x)| part.set(lane, scaled(x)));
            }
            corner(j).inspect(|&&x| self.a.elements[j * height + j][0].set(lane, scaled(x)));
        }
        Some(())
    }

    /// Factorises. The result is positive in the lanes where that failed.
    pub fn run(&mut self, what: Factorisation) -> N {
        let Work { unit, a, rows, taus, band, bases: [left, right], spare, .. } = self;
        let unit = *unit;
        unit.run(
            #[inline(always)]
            || {
                let below = match what {
                    Factorisation::Qr => {
                        triangularise(a, &mut taus[0], &mut band.diagonal);
                        0
                    }
                    Factorisation::Eigh => {
                        tridiagonalise(a, &mut taus[1], band, spare);
                        1
                    }
                    Factorisation::Svd => {
                        bidiagonalise([a, rows], taus, band, spare);
                        multiply_out(rows, 1, &taus[1], right);
                        0
                    }
                };
                multiply_out(a, below, &taus[below], left);
            },
        );
        let problem = match what {
            Factorisation::Qr => return N::zero(unit),
            Factorisation::Eigh => Problem::Eigenvalues,
            Factorisation::Svd => Problem::SingularValues,
        };
        let bases = [left, right].map(|q| Basis { height: P * q.height, elements: q.elements.as_flattened_mut() });
        diagonalise(unit, problem, band, bases, spare.as_flattened_mut())
    }

    pub fn write_qr(&self, lane: usize, [q, r, _]: Results<'_, N::Float>) {
        let (n, basis) = (self.a.width(), &self.bases[0]);
        fill(q.as_chunks_mut().0, basis.width(), |i, j| basis.get(lane, i, j));
        r.fill(N::Float::zeroed());
        let r = r.as_chunks_mut().0;
        for (j, &exponent) in self.exponents[lane * n..][..n].iter().enumerate() {
            let unscaled = times_two_to(-exponent);
            (0..j.min(self.a.height)).for_each(|i| r[i * n + j] = self.a.get(lane, i, j).map(unscaled));
            self.band.diagonal.get(j).inspect(|length| r[j * n + j][0] = unscaled(length.get(lane)));
        }
    }

    /// Writes `value` of each element of the diagonal, ascending or else descending by its `sign`, and keeps that order.
    fn write_values(&mut self, lane: usize, values: &mut [N::Float], value: fn(f64) -> f64, sign: f64) {
        let value = |j: usize| value(self.band.diagonal[j].get(lane).widen().re) + 0.0;
        self.order.clear();
        self.order.extend(0..self.a.height);
        self.order[..values.len()].sort_by(|&i, &j| (sign * value(i)).total_cmp(&(sign * value(j))));
        let unscaled = times_two_to::<f64>(-self.exponents[lane * self.a.width()]);
        values.iter_mut().zip(&self.order).for_each(|(x, &j)| *x = N::Float::narrow(unscaled(value(j)).into()));
    }

    /// An element of the left basis, or of the conjugate of the right one, with the columns in order.
    fn vector(&self, side: usize, lane: usize, i: usize, j: usize) -> [N::Float; P] {
        let j = self.order[j];
        let (mut parts, is_right) = (self.bases[side].get(lane, i, j), side == 1);
        let is_reversed = is_right && self.band.diagonal[j].get(lane).widen().re < 0.0;
        for (x, is_negated) in parts.iter_mut().zip([is_reversed, is_reversed != is_right]) {
            // A rotation by the identity may have turned -0 into 0, so all are.
            *x = N::Float::narrow((if is_negated { -*x } else { *x }.widen().re + 0.0).into());
        }
        parts
    }

    pub fn write_eigh(&mut self, lane: usize, [values, vectors, _]: Results<'_, N::Float>) {
        self.write_values(lane, values, |x| x, 1.0);
        fill(vectors.as_chunks_mut().0, values.len(), |i, j| self.vector(0, lane, i, j));
    }

    pub fn write_svd(&mut self, lane: usize, is_wide: bool, [values, u, vh]: Results<'_, N::Float>) {
        self.write_values(lane, values, f64::abs, -1.0);
        let (left, right) = (usize::from(is_wide), usize::from(!is_wide));
        fill(u.as_chunks_mut().0, self.bases[left].width(), |i, j| self.vector(left, lane, i, j));
        fill(vh.as_chunks_mut().0, self.bases[right].height, |i, j| self.vector(right, lane, j, i));
    }
}
