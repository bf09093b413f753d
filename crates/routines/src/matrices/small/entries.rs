//! The arithmetic of the *entries* of a matrix: `[x]` for a real one, and `[re, im]` for a complex one.
//!
//! Each part is a [`Number`] of its own, so complex products need no shuffle. And a complex column is also a real one of
//! twice the length, which is all that a norm or a real rotation needs to know.

use super::numbers::{Number, inlined};

/// The operations on a number of one or two parts.
pub trait Entry<N: Number>: Copy {
    fn real(x: N) -> Self;

    fn conjugate(self) -> Self;

    fn reciprocal(self) -> Self;

    /// Applies `f` to the corresponding parts of two entries.
    fn by_parts(self, other: Self, f: impl Fn(N, N) -> N) -> Self;

    fn times(self, other: Self) -> Self;

    /// `self + x y`.
    fn plus_product(self, x: Self, y: Self) -> Self;

    /// `self - x y`.
    fn minus_product(self, x: Self, y: Self) -> Self;

    inlined! {
        fn plus(self, other: Self) -> Self { self.by_parts(other, #[inline(always)] |x, y| x + y) }
        fn negated(self) -> Self { self.by_parts(self, #[inline(always)] |x, _| -x) }
        fn scaled(self, factor: N) -> Self { self.by_parts(self, #[inline(always)] |x, _| x * factor) }
    }
}

/// The entry with these parts. The second is not evaluated for a real one.
macro_rules! entry {
    ($re:expr, $im:expr) => {{
        let mut parts = [$re; P];
        if P == 2 {
            parts[P - 1] = $im;
        }
        parts
    }};
}

impl<N: Number, const P: usize> Entry<N> for [N; P] {
    #[inline(always)]
    fn real(x: N) -> Self {
        entry!(x, x.like(0.0))
    }

    #[inline(always)]
    fn conjugate(self) -> Self {
        entry!(self[0], -self[1])
    }

    #[inline(always)]
    fn reciprocal(self) -> Self {
        let (re, one) = (self[0], self[0].like(1.0));
        if P == 1 { [one / re; P] } else { self.conjugate().scaled(one / (re * re).plus_product(self[1], self[1])) }
    }

    #[inline(always)]
    fn by_parts(self, other: Self, f: impl Fn(N, N) -> N) -> Self {
        entry!(f(self[0], other[0]), f(self[1], other[1]))
    }

    #[inline(always)]
    fn times(self, y: Self) -> Self {
        let z = y.scaled(self[0]);
        if P == 1 { z } else { entry!(z[0].minus_product(self[1], y[1]), z[1].plus_product(self[1], y[0])) }
    }

    #[inline(always)]
    fn plus_product(self, x: Self, y: Self) -> Self {
        let z = entry!(self[0].plus_product(x[0], y[0]), self[1].plus_product(x[0], y[1]));
        if P == 1 { z } else { entry!(z[0].minus_product(x[1], y[1]), z[1].plus_product(x[1], y[0])) }
    }

    #[inline(always)]
    fn minus_product(self, x: Self, y: Self) -> Self {
        let z = entry!(self[0].minus_product(x[0], y[0]), self[1].minus_product(x[0], y[1]));
        if P == 1 { z } else { entry!(z[0].plus_product(x[1], y[1]), z[1].minus_product(x[1], y[0])) }
    }
}
