//! The inner loops of reflections, in the widest vectors that faer uses on this CPU.
//!
//! They work on [`Columns`], whose padding spares them any loop over a remainder.

#![allow(clippy::needless_range_loop, reason = "loops of a constant length index several arrays, and must unroll")]

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use faer::{MatMut, MatRef};
use pulp::{Arch, Simd, WithSimd};

use super::element::Element;

const CACHE_LINE: usize = 64;
/// A sum over more cache lines than this is split in two.
const PAIRWISE_LINES: usize = 128;
/// The most vectors that are added in one chain.
const CHAIN: usize = 16;

/// The number of elements in a cache line. Every slice that these loops take is a whole number of lines.
pub const fn line<T>() -> usize {
    CACHE_LINE / size_of::<T>()
}

/// A matrix of zeros at first, whose columns follow one another and each start a cache line.
pub struct Columns<T> {
    elements: Vec<T>,
    start: usize,
    count: usize,
    /// The length of a column, with its padding.
    pub height: usize,
}

impl<T: Element> Columns<T> {
    pub fn zeros(rows: usize, count: usize) -> Columns<T> {
        // With an odd number of lines in a column, neighbouring columns do not compete for places in the cache.
        let height = (rows.div_ceil(line::<T>()) | usize::from(rows > 8 * line::<T>())).max(1) * line::<T>();
        let elements: Vec<T> = bytemuck::zeroed_vec(height * count + line::<T>());
        let start = elements.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        Columns { elements, start, count, height }
    }

    pub fn column(&self, j: usize) -> &[T] {
        &self[j * self.height..][..self.height]
    }

    pub fn matrix(&self) -> MatRef<'_, T> {
        MatRef::from_column_major_slice(self, self.height, self.count)
    }

    pub fn matrix_mut(&mut self) -> MatMut<'_, T> {
        let (height, count) = (self.height, self.count);
        MatMut::from_column_major_slice_mut(self, height, count)
    }
}

impl<T> Deref for Columns<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.elements[self.start..][..self.height * self.count]
    }
}

impl<T> DerefMut for Columns<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.elements[self.start..][..self.height * self.count]
    }
}

/// The arithmetic of vectors of an element type.
pub trait Lanes: Pod {
    type Vector<S: Simd>: Pod;

    fn splat<S: Simd>(simd: S, x: Self) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, x: Self::Vector<S>, y: Self::Vector<S>) -> Self::Vector<S>;
    /// `x y + z`.
    fn mul_add<S: Simd>(simd: S, x: Self::Vector<S>, y: Self::Vector<S>, z: Self::Vector<S>) -> Self::Vector<S>;
    /// The same with the conjugate of `x`.
    fn conj_mul_add<S: Simd>(simd: S, x: Self::Vector<S>, y: Self::Vector<S>, z: Self::Vector<S>) -> Self::Vector<S>;
    /// The sum of the lanes.
    fn total<S: Simd>(simd: S, x: Self::Vector<S>) -> Self;
}

macro_rules! lanes {
    ($($element:ty: $vector:ident $splat:ident $plus:ident $mul_add:ident $conj_mul_add:ident $total:ident;)*) => {$(
        impl Lanes for $element {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, x: Self) -> S::$vector {
                simd.$splat(x)
            }

            #[inline(always)]
            fn plus<S: Simd>(simd: S, x: S::$vector, y: S::$vector) -> S::$vector {
                simd.$plus(x, y)
            }

            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, x: S::$vector, y: S::$vector, z: S::$vector) -> S::$vector {
                simd.$mul_add(x, y, z)
            }

            #[inline(always)]
            fn conj_mul_add<S: Simd>(simd: S, x: S::$vector, y: S::$vector, z: S::$vector) -> S::$vector {
                simd.$conj_mul_add(x, y, z)
            }

            #[inline(always)]
            fn total<S: Simd>(simd: S, x: S::$vector) -> Self {
                simd.$total(x)
            }
        }
    )*};
}

lanes! {
    f32: f32s splat_f32s add_f32s mul_add_e_f32s mul_add_e_f32s reduce_sum_f32s;
    f64: f64s splat_f64s add_f64s mul_add_e_f64s mul_add_e_f64s reduce_sum_f64s;
    num_complex::Complex32: c32s splat_c32s add_c32s mul_add_e_c32s conj_mul_add_e_c32s reduce_sum_c32s;
    num_complex::Complex64: c64s splat_c64s add_c64s mul_add_e_c64s conj_mul_add_e_c64s reduce_sum_c64s;
}

/// `vᴴ x` for each of `xs` and each of `vs`, summed pairwise.
pub fn dots<T: Element, const K: usize, const C: usize>(vs: [&[T]; K], xs: [&[T]; C]) -> [[T; K]; C] {
    let lines = vs[0].len() / line::<T>();
    if lines <= PAIRWISE_LINES {
        return Arch::new().dispatch(Dots { vs, xs });
    }
    let middle = lines / 2 * line::<T>();
    let mut sums = dots(vs.map(|v| &v[..middle]), xs.map(|x| &x[..middle]));
    let rest = dots(vs.map(|v| &v[middle..]), xs.map(|x| &x[middle..]));
    sums.as_flattened_mut().iter_mut().zip(rest.as_flattened()).for_each(|(sum, &rest)| *sum += rest);
    sums
}

pub fn dot<T: Element>(v: &[T], x: &[T]) -> T {
    dots([v], [x])[0][0]
}

/// Adds to each of `xs` its own multiples of `vs`.
pub fn add_multiples<T: Element, const K: usize, const C: usize>(
    xs: [&mut [T]; C],
    factors: [[T; K]; C],
    vs: [&[T]; K],
) {
    Arch::new().dispatch(Multiples { xs, factors, vs });
}

/// Runs a closure, which must be marked `#[inline(always)]`, with the CPU's widest vectors.
///
/// Given straight to `dispatch`, a closure that could be called twice is reached through a shim that lacks them.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    Arch::new().dispatch(work)
}

/// A vector of each factor. Left inside a loop, that of a `Complex32` is put together through memory on each step.
#[inline(always)]
fn splats<T: Element, S: Simd, const K: usize, const C: usize>(
    simd: S,
    factors: [[T; K]; C],
) -> [[T::Vector<S>; K]; C] {
    let mut vectors = [[Zeroable::zeroed(); K]; C];
    for (vector, &factor) in vectors.as_flattened_mut().iter_mut().zip(factors.as_flattened()) {
        *vector = T::splat(simd, factor);
    }
    vectors
}

/// Views slices of elements as `count` vectors each, so that no index below that is checked again.
#[inline(always)]
fn vectors<T: Element, S: Simd, const N: usize>(slices: [&[T]; N], count: usize) -> [&[T::Vector<S>]; N] {
    let mut vectors = [&[][..]; N];
    for i in 0..N {
        vectors[i] = &cast_slice(slices[i])[..count];
    }
    vectors
}

struct Dots<'a, T, const K: usize, const C: usize> {
    vs: [&'a [T]; K],
    xs: [&'a [T]; C],
}

impl<T: Element, const K: usize, const C: usize> WithSimd for Dots<'_, T, K, C> {
    type Output = [[T; K]; C];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let count = size_of_val(self.vs[0]) / size_of::<T::Vector<S>>();
        let (vs, xs) = (vectors::<T, S, K>(self.vs, count), vectors::<T, S, C>(self.xs, count));
        let zeros = [[T::Vector::<S>::zeroed(); K]; C];
        let mut sums = zeros;
        for start in (0..count).step_by(CHAIN) {
            let mut chains = zeros;
            for i in start..count.min(start + CHAIN) {
                for c in 0..C {
                    for k in 0..K {
                        chains[c][k] = T::conj_mul_add(simd, vs[k][i], xs[c][i], chains[c][k]);
                    }
                }
            }
            for (sum, &chain) in sums.as_flattened_mut().iter_mut().zip(chains.as_flattened()) {
                *sum = T::plus(simd, *sum, chain);
            }
        }
        let mut totals = [[T::zeroed(); K]; C];
        for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total = T::total(simd, sum);
        }
        totals
    }
}

struct Multiples<'a, T, const K: usize, const C: usize> {
    xs: [&'a mut [T]; C],
    factors: [[T; K]; C],
    vs: [&'a [T]; K],
}

impl<T: Element, const K: usize, const C: usize> WithSimd for Multiples<'_, T, K, C> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let count = size_of_val(self.vs[0]) / size_of::<T::Vector<S>>();
        let vs = vectors::<T, S, K>(self.vs, count);
        let xs = self.xs.map(|x| &mut cast_slice_mut::<T, T::Vector<S>>(x)[..count]);
        assert!(xs.iter().all(|x| x.len() == count));
        let factors = splats(simd, self.factors);
        for i in 0..count {
            let mut row = [T::Vector::<S>::zeroed(); K];
            for (loaded, v) in row.iter_mut().zip(vs) {
                *loaded = v[i];
            }
            for c in 0..C {
                let mut x = xs[c][i];
                for (&factor, v) in factors[c].iter().zip(row) {
                    x = T::mul_add(simd, factor, v, x);
                }
                xs[c][i] = x;
            }
        }
    }
}

/// One pass over two columns of a Hermitian matrix, which updates them and multiplies them by a vector.
///
/// All slices start at the cache line that holds the columns' diagonal elements.
pub struct HermitianPass<'a, T> {
    pub columns: [&'a mut [T]; 2],
    /// Each column first has its own multiples of these two added.
    pub updates: [&'a [T]; 2],
    pub factors: [[T; 2]; 2],
    /// The vector, and its elements at the columns' positions.
    pub u: &'a [T],
    pub own: [T; 2],
    /// Gains the columns' share of the product, past the first line.
    pub product: &'a mut [T],
}

impl<T: Element> HermitianPass<'_, T> {
    /// Returns what the columns, read as rows, add to the product at their own positions.
    pub fn run(self) -> [T; 2] {
        Arch::new().dispatch(self)
    }
}

impl<T: Element> WithSimd for HermitianPass<'_, T> {
    type Output = [T; 2];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> [T; 2] {
        let count = size_of_val(self.u) / size_of::<T::Vector<S>>();
        let [v, w, u] = vectors::<T, S, 3>([self.updates[0], self.updates[1], self.u], count);
        let [first, second] = self.columns;
        let [first, second, product] =
            [first, second, self.product].map(|x| &mut cast_slice_mut::<T, T::Vector<S>>(x)[..count]);
        assert!(first.len() == count && second.len() == count && product.len() == count);
        let (factors, [own]) = (splats(simd, self.factors), splats(simd, [self.own]));
        let mut sums = [T::Vector::<S>::zeroed(); 2];
        for i in 0..count {
            let (mut xs, mut y) = ([first[i], second[i]], product[i]);
            for (c, x) in xs.iter_mut().enumerate() {
                *x = T::mul_add(simd, factors[c][0], v[i], *x);
                *x = T::mul_add(simd, factors[c][1], w[i], *x);
                sums[c] = T::conj_mul_add(simd, *x, u[i], sums[c]);
                y = T::mul_add(simd, own[c], *x, y);
            }
            [first[i], second[i]] = xs;
            if i >= CACHE_LINE / size_of::<T::Vector<S>>() {
                product[i] = y;
            }
        }
        [T::total(simd, sums[0]), T::total(simd, sums[1])]
    }
}
