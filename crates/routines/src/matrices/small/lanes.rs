//! A number of each of several matrices, with the operators of a single one.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::matrices::element::Element;
use crate::slots::{Real, Slot, Unit, ZERO};

/// A real element type.
pub trait Float: Real + Element<Part = Self> {}

impl<T: Real + Element<Part = T>> Float for T {}

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Lanes<T>(Unit<T>, Slot);

macro_rules! operators {
    ($($trait:ident $name:ident $method:ident;)*) => {$(
        impl<T: Float> $trait for Lanes<T> {
            type Output = Self;

            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Lanes(self.0, self.0.$method(self.1, other.1))
            }
        }
    )*};
}

operators! { Add add plus; Sub sub minus; Mul mul times; Div div quotient; }

impl<T: Float> Neg for Lanes<T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.like(0.0) - self
    }
}

impl<T: Float> Lanes<T> {
    pub fn zero(unit: Unit<T>) -> Self {
        Lanes(unit, ZERO)
    }

    #[inline(always)]
    pub fn unit(self) -> Unit<T> {
        self.0
    }

    /// A number in every lane.
    #[inline(always)]
    pub fn like(self, value: f64) -> Self {
        Lanes(self.0, self.0.splat(T::narrow(value.into())))
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> T {
        cast_slice(&self.1)[lane]
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: T) {
        cast_slice_mut(&mut self.1)[lane] = value;
    }

    /// `self + x y`.
    #[inline(always)]
    pub fn plus_product(self, x: Self, y: Self) -> Self {
        Lanes(self.0, self.0.plus_product(x.1, y.1, self.1))
    }

    /// `self - x y`.
    #[inline(always)]
    pub fn minus_product(self, x: Self, y: Self) -> Self {
        Lanes(self.0, self.0.minus_product(x.1, y.1, self.1))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Lanes(self.0, self.0.square_root(self.1))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Lanes(self.0, self.0.absolute(self.1))
    }

    /// `then` in the lanes where this is less than `other`, and `or` in the rest.
    #[inline(always)]
    pub fn if_less(self, other: Self, then: Self, or: Self) -> Self {
        Lanes(self.0, self.0.if_less(self.1, other.1, then.1, or.1))
    }

    #[inline(always)]
    pub fn if_positive(self, then: Self, or: Self) -> Self {
        self.like(0.0).if_less(self, then, or)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }

    #[inline(always)]
    pub fn is_any_positive(self) -> bool {
        let [a, b, c, d] = self.if_positive(self, self.like(0.0)).1;
        a | b | c | d != 0
    }

    /// The least sum of squares that has all its digits. What is smaller is far below a rounding error of the matrix.
    #[inline(always)]
    pub fn least_square(self) -> Self {
        self.like(two_to(2 - T::MAX_EXPONENT) / T::EPSILON)
    }
}

/// The exponent to which the largest element is brought. Squares are then finite, with much room for small ones.
pub fn target_exponent<T: Float>() -> i32 {
    T::MAX_EXPONENT / 4
}

#[inline(always)]
pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Matrices of one size, whose columns follow one another.
pub struct Matrix<T> {
    pub height: usize,
    pub elements: Vec<Lanes<T>>,
}

impl<T: Float> Matrix<T> {
    pub fn zeros(unit: Unit<T>, [m, n]: [usize; 2]) -> Self {
        Matrix { height: m, elements: vec![Lanes::zero(unit); m * n] }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.elements.len() / self.height
    }

    #[inline(always)]
    pub fn get(&self, lane: usize, i: usize, j: usize) -> T {
        self.elements[j * self.height + i].get(lane)
    }

    /// Column `j` from `row` down, and the later columns.
    #[inline(always)]
    pub fn split(&mut self, row: usize, j: usize) -> (&mut [Lanes<T>], &mut [Lanes<T>]) {
        self.elements[j * self.height + row..].split_at_mut(self.height - row)
    }
}
