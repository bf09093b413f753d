//! The arithmetic of *slots*. A slot holds one real number of each of several sequences or matrices, one in each lane.

#![cfg_attr(not(feature = "linalg"), allow(dead_code, reason = "transforms neither divide nor compare"))]

use std::marker::PhantomData;

use bytemuck::{Pod, bytes_of, bytes_of_mut, pod_read_unaligned};
use pulp::Simd;

#[cfg(target_arch = "x86_64")]
pub type Native = pulp::x86::V3;
#[cfg(target_arch = "aarch64")]
pub type Native = pulp::aarch64::Neon;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub type Native = pulp::Scalar;

/// The bits of four `f64`s or eight `f32`s.
pub type Slot = [u64; 4];

pub const ZERO: Slot = [0; 4];
const SLOT_BYTES: usize = size_of::<Slot>();

/// A float type, and the arithmetic of the CPU's vectors of it.
pub trait Real: Pod + Send + Sync {
    const LANES: usize = SLOT_BYTES / size_of::<Self>();

    type Vector: Pod;

    fn splat(simd: Native, x: Self) -> Self::Vector;
    fn plus(simd: Native, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn minus(simd: Native, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn times(simd: Native, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// `z + x y`.
    fn plus_product(simd: Native, x: Self::Vector, y: Self::Vector, z: Self::Vector) -> Self::Vector;
    /// `z - x y`.
    fn minus_product(simd: Native, x: Self::Vector, y: Self::Vector, z: Self::Vector) -> Self::Vector;
    fn quotient(simd: Native, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    fn square_root(simd: Native, x: Self::Vector) -> Self::Vector;
    fn absolute(simd: Native, x: Self::Vector) -> Self::Vector;
    /// `then` where `x < y`, and `or` elsewhere.
    fn if_less(simd: Native, x: Self::Vector, y: Self::Vector, then: Self::Vector, or: Self::Vector) -> Self::Vector;
}

macro_rules! floats {
    ($($float:ty: $vector:ident $splat:ident $less:ident $select:ident $($name:ident($($x:ident),*) $method:ident),*;)*) => {$(
        impl Real for $float {
            type Vector = <Native as Simd>::$vector;

            #[inline(always)]
            fn splat(simd: Native, x: Self) -> Self::Vector {
                simd.$splat(x)
            }

            #[inline(always)]
            fn if_less(simd: Native, x: Self::Vector, y: Self::Vector, then: Self::Vector, or: Self::Vector) -> Self::Vector {
                simd.$select(simd.$less(x, y), then, or)
            }

            $(#[inline(always)]
            fn $name(simd: Native, $($x: Self::Vector),*) -> Self::Vector {
                simd.$method($($x),*)
            })*
        }
    )*};
}

floats! {
    f32: f32s splat_f32s less_than_f32s select_f32s plus(x, y) add_f32s, minus(x, y) sub_f32s, times(x, y) mul_f32s,
        plus_product(x, y, z) mul_add_e_f32s, minus_product(x, y, z) negate_mul_add_e_f32s,
        quotient(x, y) div_f32s, square_root(x) sqrt_f32s, absolute(x) abs_f32s;
    f64: f64s splat_f64s less_than_f64s select_f64s plus(x, y) add_f64s, minus(x, y) sub_f64s, times(x, y) mul_f64s,
        plus_product(x, y, z) mul_add_e_f64s, minus_product(x, y, z) negate_mul_add_e_f64s,
        quotient(x, y) div_f64s, square_root(x) sqrt_f64s, absolute(x) abs_f64s;
}

/// The CPU's vector unit, for slots of `T`. Its methods are quick only where they are inlined into [`Unit::run`].
#[derive(Clone, Copy)]
pub struct Unit<T>(pub Native, PhantomData<T>);

/// Methods that apply those of [`Real`] to each vector of a slot.
macro_rules! by_vectors {
    ($($name:ident($($x:ident),*))*) => {$(
        #[inline(always)]
        pub fn $name(self, $($x: Slot),*) -> Slot {
            let (mut result, size) = (ZERO, size_of::<T::Vector>());
            for part in 0..SLOT_BYTES / size {
                let vector = T::$name(self.0, $(pod_read_unaligned(&bytes_of(&$x)[part * size..][..size])),*);
                bytes_of_mut(&mut result)[part * size..][..size].copy_from_slice(bytes_of(&vector));
            }
            result
        }
    )*};
}

impl<T: Real> Unit<T> {
    /// There is none on a CPU without such vectors.
    pub fn new() -> Option<Self> {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        let native = Native::try_new();
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let native = None;
        native.map(|native| Unit(native, PhantomData))
    }

    /// Runs a closure, which must be marked `#[inline(always)]`, with the unit's instructions.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        /// With one of these on the stack, the registers that are put aside there do not straddle cache lines.
        #[repr(align(32))]
        struct Aligned(#[expect(dead_code, reason = "it only takes room")] u8);
        Simd::vectorize(
            self.0,
            #[inline(always)]
            || {
                std::hint::black_box(&Aligned(std::hint::black_box(0)));
                work()
            },
        )
    }

    by_vectors! { plus(x, y) minus(x, y) times(x, y) plus_product(x, y, z) minus_product(x, y, z) }
    by_vectors! { quotient(x, y) square_root(x) absolute(x) if_less(x, y, then, or) }

    #[inline(always)]
    pub fn splat(self, x: T) -> Slot {
        let (mut result, vector) = (ZERO, T::splat(self.0, x));
        for part in bytes_of_mut(&mut result).chunks_exact_mut(size_of::<T::Vector>()) {
            part.copy_from_slice(bytes_of(&vector));
        }
        result
    }
}
