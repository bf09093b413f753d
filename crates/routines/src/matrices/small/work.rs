//! The steps for one group of matrices: into the lanes, through the factorisation, and out in order.

use bytemuck::Zeroable;

use super::iteration::diagonalise;
use super::numbers::{Matrix, Number, target_exponent};
use super::reductions::{Band, bidiagonalise, multiply_out, triangularise, tridiagonalise};
use super::{Factorisation, Results};
use crate::matrices::division::Problem;
use crate::matrices::element::{Element, largest_exponent, times_two_to};
use crate::matrices::fill;
use crate::slots::Unit;

/// The room for a matrix in each lane.
pub struct Work<N: Number> {
    unit: Unit<N::Float>,
    a: Matrix<N>,
    /// For each lane, the power of two that each column of `a` has been multiplied by.
    exponents: Vec<i32>,
    /// The reflections from the right.
    rows: Matrix<N>,
    /// For the reflections that start on the diagonal, and for those that start beside it.
    taus: [Vec<N>; 2],
    band: Band<N>,
    /// The left and the right one. One that is not wanted has no column.
    bases: [Matrix<N>; 2],
    spare: Vec<N>,
    order: Vec<usize>,
}

impl<N: Number> Work<N> {
    /// For bases of these `widths`.
    pub fn new(unit: Unit<N::Float>, [m, n]: [usize; 2], widths: [usize; 2]) -> Self {
        let k = m.min(n);
        let line = |length| vec![N::zero(unit); length];
        Work {
            unit,
            a: Matrix::zeros(unit, [m, n]),
            exponents: vec![0; N::LANES * n],
            rows: Matrix::zeros(unit, [k, k]),
            taus: [line(k), line(k - 1)],
            band: Band { diagonal: line(k), beside: line(k) },
            bases: [Matrix::zeros(unit, [m, widths[0]]), Matrix::zeros(unit, [k, widths[1]])],
            spare: line(m),
            order: Vec::new(),
        }
    }

    /// Fills the lanes with zeros, which take no sweep.
    pub fn clear(&mut self) {
        self.a.elements.fill(N::zero(self.unit));
    }

    /// Scales a matrix into its lane, unless it is not finite.
    pub fn load(&mut self, what: Factorisation, lane: usize, a: &[N::Float], [m, n]: [usize; 2]) -> Option<()> {
        let (height, width) = (self.a.height, self.a.width());
        // The factors of a wide matrix are the transposes of its transpose's.
        let [down, across] = if height == m { [n, 1] } else { [1, n] };
        let top = |j: usize| if matches!(what, Factorisation::Eigh) { j } else { 0 };
        let column = |j: usize| (top(j)..height).map(move |i| &a[i * down + j * across]);
        let exponents = &mut self.exponents[lane * width..][..width];
        if matches!(what, Factorisation::Qr) {
            // Scaling a column scales that of `r` and changes nothing else.
            for (j, exponent) in exponents.iter_mut().enumerate() {
                *exponent = target_exponent::<N::Float>() - largest_exponent(column(j))?;
            }
        } else {
            exponents.fill(target_exponent::<N::Float>() - largest_exponent((0..width).flat_map(column))?);
        }
        for (j, &exponent) in exponents.iter().enumerate() {
            let scaled = times_two_to(exponent);
            self.a.split(top(j), j).0.iter_mut().zip(column(j)).for_each(|(lanes, &x)| lanes.set(lane, scaled(x)));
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
        match what {
            Factorisation::Qr => N::zero(unit),
            Factorisation::Eigh => self.iterate(Problem::Eigenvalues),
            Factorisation::Svd => self.iterate(Problem::SingularValues),
        }
    }

    fn iterate(&mut self, problem: Problem) -> N {
        self.unit.run(
            #[inline(always)]
            || diagonalise(problem, &mut self.band, self.bases.each_mut(), &mut self.spare),
        )
    }

    pub fn write_qr(&self, lane: usize, [q, r, _]: Results<'_, N::Float>) {
        let (n, basis) = (self.a.width(), &self.bases[0]);
        fill(q, basis.width(), |i, j| basis.get(lane, i, j));
        r.fill(N::Float::zeroed());
        for (j, &exponent) in self.exponents[lane * n..][..n].iter().enumerate() {
            let unscaled = times_two_to(-exponent);
            (0..j.min(self.a.height)).for_each(|i| r[i * n + j] = unscaled(self.a.get(lane, i, j)));
            self.band.diagonal.get(j).inspect(|length| r[j * n + j] = unscaled(length.get(lane)));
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

    /// An element of a basis whose columns are in order. A rotation by the identity may have turned -0 into 0, so all are.
    fn vector(&self, side: usize, lane: usize, i: usize, j: usize) -> N::Float {
        let (j, x) = (self.order[j], self.bases[side].get(lane, i, self.order[j]).widen().re);
        let is_reversed = side == 1 && self.band.diagonal[j].get(lane).widen().re < 0.0;
        N::Float::narrow((if is_reversed { -x } else { x } + 0.0).into())
    }

    pub fn write_eigh(&mut self, lane: usize, [values, vectors, _]: Results<'_, N::Float>) {
        self.write_values(lane, values, |x| x, 1.0);
        fill(vectors, values.len(), |i, j| self.vector(0, lane, i, j));
    }

    pub fn write_svd(&mut self, lane: usize, is_wide: bool, [values, u, vh]: Results<'_, N::Float>) {
        self.write_values(lane, values, f64::abs, -1.0);
        let (left, right) = (usize::from(is_wide), usize::from(!is_wide));
        fill(u, self.bases[left].width(), |i, j| self.vector(left, lane, i, j));
        fill(vh, self.bases[right].height, |i, j| self.vector(right, lane, j, i));
    }
}
