//! The QR iteration on a tridiagonal or a bidiagonal band.
//!
//! All lanes work towards the same last element. A *sweep* chases a bulge down to it, from the first element that no
//! negligible coupling parts from it. That differs between lanes, and a lane that the sweep has not reached, or that is
//! done, is rotated by the identity. So no matrix's result depends on the others.

use super::numbers::{Number, two_to};
use super::reductions::Band;
use crate::matrices::division::Problem;
use crate::matrices::element::Element;
use crate::slots::Unit;

/// The most sweeps for one value. It takes about two.
const MOST_SWEEPS: usize = 30;

/// The columns that the rotations mix. Those are real, so a complex basis is given as a real one of twice the height.
pub struct Basis<'a, N> {
    pub height: usize,
    pub elements: &'a mut [N],
}

#[derive(Clone, Copy)]
struct Rotation<N> {
    cos: N,
    sin: N,
}

impl<N: Number> Rotation<N> {
    /// The rotation that clears `y`, in the lanes where `reach` is positive, and what it makes of `x`.
    #[inline(always)]
    fn clearing(reach: N, x: N, y: N) -> (Self, N) {
        let (square, zero) = ((x * x).plus_product(y, y), x.like(0.0));
        let (length, turns) = (square.sqrt(), reach.if_positive(square - x.least_square(), zero));
        let (cos, sin) = (turns.if_positive(x / length, x.like(1.0)), turns.if_positive(y / length, zero));
        (Rotation { cos, sin }, turns.if_positive(length, x))
    }

    #[inline(always)]
    fn apply(self, x: N, y: N) -> [N; 2] {
        [(self.cos * x).plus_product(self.sin, y), (self.cos * y).minus_product(self.sin, x)]
    }

    /// Mixes columns `j` and `j + 1` of a basis, if it has any.
    #[inline(always)]
    fn turn(self, basis: &mut Basis<'_, N>, j: usize) {
        if !basis.elements.is_empty() {
            let (first, later) = basis.elements[j * basis.height..].split_at_mut(basis.height);
            for (x, y) in first.iter_mut().zip(later) {
                [*x, *y] = self.apply(*x, *y);
            }
        }
    }
}

/// The size below which an element of a band counts as 0, however small its neighbours are.
#[inline(always)]
fn floor<N: Number>(like: N) -> N {
    like.like(two_to(-N::Float::MAX_EXPONENT / 3))
}

/// Makes a band diagonal, and turns the left and the right basis with it. Eigenvalues have only the first. The result
/// is positive in the lanes where that failed.
pub fn diagonalise<N: Number>(
    unit: Unit<N::Float>,
    problem: Problem,
    band: &mut Band<N>,
    mut bases: [Basis<'_, N>; 2],
    reach: &mut [N],
) -> N {
    unit.run(
        #[inline(always)]
        || iterate(problem, band, bases.each_mut(), reach),
    )
}

#[inline(always)]
fn iterate<N: Number>(
    problem: Problem,
    band: &mut Band<N>,
    [left, right]: [&mut Basis<'_, N>; 2],
    reach: &mut [N],
) -> N {
    let (zero, one) = (reach[0].like(0.0), reach[0].like(1.0));
    let mut failed = zero;
    for last in (1..band.diagonal.len()).rev() {
        for sweeps in 0..=MOST_SWEEPS {
            let first = find_reach(band, last, failed.if_positive(zero, one), reach);
            match problem {
                _ if first == last => break,
                _ if sweeps == MOST_SWEEPS => failed = reach[last - 1].if_positive(one, failed),
                Problem::Eigenvalues => sweep_tridiagonal(band, [first, last], reach, left),
                Problem::SingularValues => sweep_bidiagonal(band, [first, last], reach, [left, right]),
            }
        }
    }
    failed
}

/// Makes `reach[i]` positive in the `wanted` lanes where element `i` is joined to the `last`. Returns the first such `i`.
#[inline(always)]
fn find_reach<N: Number>(band: &Band<N>, last: usize, mut wanted: N, reach: &mut [N]) -> usize {
    for i in (0..last).rev() {
        let sizes = band.diagonal[i].abs() + band.diagonal[i + 1].abs();
        wanted =
            wanted.min(band.beside[i].abs() - floor(sizes).plus_product(sizes, sizes.like(N::Float::EPSILON / 2.0)));
        if !wanted.is_any_positive() {
            return i + 1;
        }
        reach[i] = wanted;
    }
    0
}

#[inline(always)]
fn sweep_tridiagonal<N: Number>(band: &mut Band<N>, [first, last]: [usize; 2], reach: &[N], basis: &mut Basis<'_, N>) {
    let (d, e, zero) = (&mut band.diagonal[..=last], &mut band.beside[..=last], reach[0].like(0.0));
    // Wilkinson's shift: the eigenvalue of the last two rows that is nearer to the last element.
    let (gap, square) = ((d[last - 1] - d[last]) * zero.like(0.5), e[last - 1] * e[last - 1]);
    let root = square.plus_product(gap, gap).sqrt();
    let shift = d[last] - square / gap.if_less(zero, gap - root, gap + root);
    // `earlier` is the reach of the step before. Where that is not positive, the sweep starts here.
    let (mut earlier, mut above, mut bulge) = (zero, zero, zero);
    for i in first..last {
        let (x, y) = (earlier.if_positive(above, d[i] - shift), earlier.if_positive(bulge, e[i]));
        let (rotation @ Rotation { cos, sin }, length) = Rotation::clearing(reach[i], x, y);
        if i > first {
            e[i - 1] = earlier.if_positive(length, above);
        }
        let moved = (sin * (d[i + 1] - d[i])).plus_product(cos, e[i] + e[i]);
        (d[i], d[i + 1]) = (d[i].plus_product(sin, moved), d[i + 1].minus_product(sin, moved));
        (earlier, above) = (reach[i], (-e[i]).plus_product(cos, moved));
        (bulge, e[i + 1]) = (sin * e[i + 1], cos * e[i + 1]);
        rotation.turn(basis, i);
    }
    e[last - 1] = above;
}

#[inline(always)]
fn sweep_bidiagonal<N: Number>(
    band: &mut Band<N>,
    [first, last]: [usize; 2],
    reach: &[N],
    [left, right]: [&mut Basis<'_, N>; 2],
) {
    let (d, e, zero) = (&mut band.diagonal[..=last], &mut band.beside[..=last], reach[0].like(0.0));
    // The shift is the lesser singular value of the last two rows.
    let (a, b, square) = (d[last - 1].abs(), d[last].abs(), e[last - 1] * e[last - 1]);
    let mut shift = (a + a) * b / (square.plus_product(a + b, a + b).sqrt() + square.plus_product(a - b, a - b).sqrt());
    // A zero on the diagonal would stop the bulge. Without a shift, it moves to the end instead.
    for i in first..last {
        shift = reach[i].if_positive(d[i].abs().if_less(floor(zero), zero, shift), shift);
    }
    let (mut earlier, mut above, mut bulge) = (zero, zero, zero);
    for i in first..last {
        // A multiple of `(d² - shift², d e)` whose squares are in range.
        let size = d[i].abs() + shift;
        let sign = shift.if_positive(d[i] / size, d[i].if_less(zero, zero.like(-1.0), zero.like(1.0)));
        let (x, y) = (earlier.if_positive(above, d[i].abs() - shift), earlier.if_positive(bulge, sign * e[i]));
        let (rotation, length) = Rotation::clearing(reach[i], x, y);
        if i > first {
            e[i - 1] = earlier.if_positive(length, above);
        }
        let ([corner, beside], [below, next]) =
            (rotation.apply(d[i], e[i]), [rotation.sin * d[i + 1], rotation.cos * d[i + 1]]);
        rotation.turn(right, i);

        let (rotation, length) = Rotation::clearing(reach[i], corner, below);
        (earlier, d[i], [above, d[i + 1]]) = (reach[i], length, rotation.apply(beside, next));
        (bulge, e[i + 1]) = (rotation.sin * e[i + 1], rotation.cos * e[i + 1]);
        rotation.turn(left, i);
    }
    e[last - 1] = above;
}
