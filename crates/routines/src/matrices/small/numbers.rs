//! The two kinds of number that the factorisations are written in: that of [`One`] matrix, and those of several in
//! [`Lanes`]. Each operation rounds alike in both.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{cast_slice, cast_slice_mut};

use crate::matrices::element::Element;
use crate::slots::{Real, Slot, Unit, ZERO};

/// A real element type.
pub trait Float: Real + Element<Part = Self> {}

impl<T: Real + Element<Part = T>> Float for T {}

/// A number of each of some matrices, with the operators of a single one.
pub trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Neg<Output = Self>
{
    type Float: Float;

    /// How many matrices they are.
    const LANES: usize;

    fn zero(unit: Unit<Self::Float>) -> Self;

    /// A number in every lane.
    fn like(self, value: f64) -> Self;

    fn get(&self, lane: usize) -> Self::Float;

    fn set(&mut self, lane: usize, value: Self::Float);

    /// `self + x y`, rounded once.
    fn plus_product(self, x: Self, y: Self) -> Self;

    /// `self - x y`, rounded once.
    fn minus_product(self, x: Self, y: Self) -> Self;

    fn sqrt(self) -> Self;

    fn abs(self) -> Self;

    /// `then` in the lanes where this is less than `other`, and `or` in the rest.
    fn if_less(self, other: Self, then: Self, or: Self) -> Self;

    fn is_any_positive(self) -> bool;

    /// Subtracts `factor v` from as many complex entries at the start of `x` as fill vectors along it, and says how many.
    #[inline(always)]
    fn subtract_along(_x: &mut [Self], _factor: [Self; 2], _v: &[Self]) -> usize {
        0
    }

    #[inline(always)]
    fn if_positive(self, then: Self, or: Self) -> Self {
        self.like(0.0).if_less(self, then, or)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }

    /// The least sum of squares that has all its digits. What is smaller is far below a rounding error of the matrix.
    #[inline(always)]
    fn least_square(self) -> Self {
        self.like(two_to(2 - Self::Float::MAX_EXPONENT) / Self::Float::EPSILON)
    }
}

/// Methods that must be inlined into [`Unit::run`].
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}
pub(super) use inlined;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Lanes<T>(Unit<T>, Slot);

impl<T: Float> Number for Lanes<T> {
    type Float = T;

    const LANES: usize = T::LANES;

    inlined! {
        fn zero(unit: Unit<T>) -> Self { Lanes(unit, ZERO) }
        fn like(self, value: f64) -> Self { Lanes(self.0, self.0.splat(T::narrow(value.into()))) }
        fn get(&self, lane: usize) -> T { cast_slice(&self.1)[lane] }
        fn set(&mut self, lane: usize, value: T) { cast_slice_mut(&mut self.1)[lane] = value; }
        fn plus_product(self, x: Self, y: Self) -> Self { Lanes(self.0, self.0.plus_product(x.1, y.1, self.1)) }
        fn minus_product(self, x: Self, y: Self) -> Self { Lanes(self.0, self.0.minus_product(x.1, y.1, self.1)) }
        fn sqrt(self) -> Self { Lanes(self.0, self.0.square_root(self.1)) }
        fn abs(self) -> Self { Lanes(self.0, self.0.absolute(self.1)) }

        fn if_less(self, other: Self, then: Self, or: Self) -> Self {
            Lanes(self.0, self.0.if_less(self.1, other.1, then.1, or.1))
        }

        fn is_any_positive(self) -> bool {
            let [a, b, c, d] = self.if_positive(self, self.like(0.0)).1;
            a | b | c | d != 0
        }
    }
}

/// The compiler puts neighbours in a real column of these into vectors.
#[derive(Clone, Copy)]
pub struct One<T>(T, Unit<T>);

impl<T: Float> One<T> {
    /// [`Number::subtract_along`], which rounds as an entry's own product does. The compiler would leave that scalar.
    #[inline(always)]
    fn in_vectors(x: &mut [Self], [One(re, unit), One(im, _)]: [Self; 2], v: &[Self]) -> usize {
        let [mut real, mut imaginary] = [Lanes::zero(unit); 2];
        for k in 0..T::LANES {
            real.set(k, re);
            imaginary.set(k, if k % 2 == 0 { -im } else { im });
        }
        for (x, v) in x.chunks_exact_mut(T::LANES).zip(v.chunks_exact(T::LANES)) {
            let [mut own, mut straight, mut crossed] = [real; 3];
            for k in 0..T::LANES {
                own.set(k, x[k].0);
                straight.set(k, v[k].0);
                crossed.set(k, v[k ^ 1].0);
            }
            let own = own.minus_product(real, straight).minus_product(imaginary, crossed);
            for (k, x) in x.iter_mut().enumerate() {
                x.0 = own.get(k);
            }
        }
        x.len().min(v.len()) / T::LANES * T::LANES / 2
    }
}

macro_rules! ones {
    ($($float:ty)*) => {$(
        impl Number for One<$float> {
            type Float = $float;

            const LANES: usize = 1;

            inlined! {
                fn zero(unit: Unit<$float>) -> Self { One(0.0, unit) }
                fn like(self, value: f64) -> Self { One(<$float>::narrow(value.into()), self.1) }
                fn get(&self, _: usize) -> $float { self.0 }
                fn set(&mut self, _: usize, value: $float) { self.0 = value; }
                fn plus_product(self, x: Self, y: Self) -> Self { One(x.0.mul_add(y.0, self.0), self.1) }
                fn minus_product(self, x: Self, y: Self) -> Self { One((-x.0).mul_add(y.0, self.0), self.1) }
                fn sqrt(self) -> Self { One(self.0.sqrt(), self.1) }
                fn abs(self) -> Self { One(self.0.abs(), self.1) }
                fn if_less(self, other: Self, then: Self, or: Self) -> Self { if self.0 < other.0 { then } else { or } }
                fn is_any_positive(self) -> bool { self.0 > 0.0 }
                fn subtract_along(x: &mut [Self], factor: [Self; 2], v: &[Self]) -> usize { One::in_vectors(x, factor, v) }
            }
        }
    )*};
}

ones! { f32 f64 }

macro_rules! operators {
    ($($trait:ident $name:ident $method:ident;)*) => {$(
        impl<T: Float> $trait for Lanes<T> {
            type Output = Self;

            inlined! { fn $name(self, other: Self) -> Self { Lanes(self.0, self.0.$method(self.1, other.1)) } }
        }

        impl<T: $trait<Output = T>> $trait for One<T> {
            type Output = Self;

            inlined! { fn $name(self, other: Self) -> Self { One(self.0.$name(other.0), self.1) } }
        }
    )*};
}

operators! { Add add plus; Sub sub minus; Mul mul times; Div div quotient; }

impl<T: Float> Neg for Lanes<T> {
    type Output = Self;

    inlined! { fn neg(self) -> Self { self.like(0.0) - self } }
}

impl<T: Float + Sub<Output = T>> Neg for One<T> {
    type Output = Self;

    inlined! { fn neg(self) -> Self { One(T::zeroed(), self.1) - self } }
}

/// The exponent to which the largest element is brought. Squares are then finite, with much room for small ones.
pub fn target_exponent<T: Float>() -> i32 {
    T::MAX_EXPONENT / 4
}

#[inline(always)]
pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// Matrices of one size, whose columns follow one another. Their [entries](super::entries) have `P` parts.
pub struct Matrix<N, const P: usize> {
    pub height: usize,
    pub elements: Vec<[N; P]>,
}

impl<N: Number, const P: usize> Matrix<N, P> {
    pub fn zeros(unit: Unit<N::Float>, [m, n]: [usize; 2]) -> Self {
        Matrix { height: m, elements: vec![[N::zero(unit); P]; m * n] }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.elements.len() / self.height
    }

    #[inline(always)]
    pub fn get(&self, lane: usize, i: usize, j: usize) -> [N::Float; P] {
        self.elements[j * self.height + i].each_ref().map(|part| part.get(lane))
    }

    /// Column `j` from `row` down, and the later columns.
    #[inline(always)]
    pub fn split(&mut self, row: usize, j: usize) -> (&mut [[N; P]], &mut [[N; P]]) {
        self.elements[j * self.height + row..].split_at_mut(self.height - row)
    }
}
