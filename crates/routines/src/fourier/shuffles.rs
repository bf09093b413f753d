//! Moving numbers between the lanes of slots.

#[cfg(target_arch = "x86_64")]
pub use avx::{transpose, unzip, unzip_halves, zip, zip_halves};
#[cfg(not(target_arch = "x86_64"))]
pub use plain::{transpose, unzip, unzip_halves, zip, zip_halves};

/// The most lanes of a slot.
pub const MOST_LANES: usize = 8;

/// The definitions, which serve where there are no instructions to name.
#[cfg(any(test, not(target_arch = "x86_64")))]
mod plain {
    use bytemuck::{cast_slice, cast_slice_mut};

    use super::MOST_LANES;
    use crate::fourier::points::{Float, Point};
    use crate::slots::{Slot, Unit};

    /// Number `i` of the result is number `source(i)` of `slots`.
    #[inline(always)]
    fn permuted<T: Float, const N: usize>(
        slots: [Slot; N],
        count: usize,
        source: impl Fn(usize) -> usize,
    ) -> [Slot; N] {
        let mut result = slots;
        for (i, x) in cast_slice_mut::<_, T>(&mut result[..count]).iter_mut().enumerate() {
            *x = cast_slice(&slots)[source(i)];
        }
        result
    }

    /// Transposes the square that the first slots make.
    #[inline(always)]
    pub fn transpose<T: Float>(_: Unit<T>, slots: [Slot; MOST_LANES]) -> [Slot; MOST_LANES] {
        permuted::<T, MOST_LANES>(slots, T::LANES, |i| i % T::LANES * T::LANES + i / T::LANES)
    }

    /// Parts some complex numbers into their real and imaginary parts.
    #[inline(always)]
    pub fn unzip<T: Float>(_: Unit<T>, numbers: [Slot; 2]) -> Point {
        permuted::<T, 2>(numbers, 2, |i| i % T::LANES * 2 + i / T::LANES)
    }

    /// The inverse of [`unzip`].
    #[inline(always)]
    pub fn zip<T: Float>(_: Unit<T>, point: Point) -> [Slot; 2] {
        permuted::<T, 2>(point, 2, |i| i % 2 * T::LANES + i / 2)
    }

    /// Exchanges the high half of the first slot and the low half of the second.
    #[inline(always)]
    fn halves([[a, b, c, d], [e, f, g, h]]: [Slot; 2]) -> [Slot; 2] {
        [[a, b, e, f], [c, d, g, h]]
    }

    /// Like [`unzip`], but no number leaves its half of a slot. That is quicker, and leaves the lanes out of order.
    #[inline(always)]
    pub fn unzip_halves<T: Float>(unit: Unit<T>, numbers: [Slot; 2]) -> Point {
        unzip(unit, halves(numbers))
    }

    /// The inverse of [`unzip_halves`].
    #[inline(always)]
    pub fn zip_halves<T: Float>(unit: Unit<T>, point: Point) -> [Slot; 2] {
        halves(zip(unit, point))
    }
}

#[cfg(target_arch = "x86_64")]
mod avx {
    use bytemuck::cast;

    use super::MOST_LANES;
    use crate::fourier::points::{Float, Point};
    use crate::slots::{Slot, Unit};

    /// The low halves of two slots, and their high halves.
    #[inline(always)]
    fn halves<T>(unit: Unit<T>, x: Slot, y: Slot) -> [Slot; 2] {
        let (avx, x, y) = (unit.0.avx, cast(x), cast(y));
        [cast(avx._mm256_permute2f128_pd::<0x20>(x, y)), cast(avx._mm256_permute2f128_pd::<0x31>(x, y))]
    }

    /// Within each half, the first 64 bits of two slots, and their last.
    #[inline(always)]
    fn quarters<T>(unit: Unit<T>, x: Slot, y: Slot) -> [Slot; 2] {
        let (avx, x, y) = (unit.0.avx, cast(x), cast(y));
        [cast(avx._mm256_unpacklo_pd(x, y)), cast(avx._mm256_unpackhi_pd(x, y))]
    }

    /// Within each half, the `f32`s of two slots by turns.
    #[inline(always)]
    fn alternate<T>(unit: Unit<T>, x: Slot, y: Slot) -> [Slot; 2] {
        let (avx, x, y) = (unit.0.avx, cast(x), cast(y));
        [cast(avx._mm256_unpacklo_ps(x, y)), cast(avx._mm256_unpackhi_ps(x, y))]
    }

    #[inline(always)]
    pub fn transpose<T: Float>(unit: Unit<T>, mut x: [Slot; MOST_LANES]) -> [Slot; MOST_LANES] {
        let half = T::LANES / 2;
        for i in 0..half {
            [x[i], x[half + i]] = halves(unit, x[i], x[half + i]);
        }
        for at in [0, half] {
            if half == 2 {
                [x[at], x[at + 1]] = quarters(unit, x[at], x[at + 1]);
            } else {
                let (top, bottom) = (alternate(unit, x[at], x[at + 1]), alternate(unit, x[at + 2], x[at + 3]));
                [x[at], x[at + 1]] = quarters(unit, top[0], bottom[0]);
                [x[at + 2], x[at + 3]] = quarters(unit, top[1], bottom[1]);
            }
        }
        x
    }

    #[inline(always)]
    pub fn unzip<T: Float>(unit: Unit<T>, [first, second]: [Slot; 2]) -> Point {
        unzip_halves(unit, halves(unit, first, second))
    }

    #[inline(always)]
    pub fn unzip_halves<T: Float>(unit: Unit<T>, [x, y]: [Slot; 2]) -> Point {
        if T::LANES == 4 {
            return quarters(unit, x, y);
        }
        let (avx, x, y) = (unit.0.avx, cast(x), cast(y));
        [cast(avx._mm256_shuffle_ps::<0x88>(x, y)), cast(avx._mm256_shuffle_ps::<0xdd>(x, y))]
    }

    #[inline(always)]
    pub fn zip<T: Float>(unit: Unit<T>, point: Point) -> [Slot; 2] {
        let [x, y] = zip_halves(unit, point);
        halves(unit, x, y)
    }

    #[inline(always)]
    pub fn zip_halves<T: Float>(unit: Unit<T>, [re, im]: Point) -> [Slot; 2] {
        if T::LANES == 4 { quarters(unit, re, im) } else { alternate(unit, re, im) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fourier::points::Float;
    use crate::slots::{Slot, Unit};

    fn agree<T: Float>() {
        let Some(unit) = Unit::<T>::new() else { return };
        let slots: [Slot; MOST_LANES] = bytemuck::cast(std::array::from_fn::<u32, 64, _>(|i| i as u32));
        let point = [slots[0], slots[1]];
        assert_eq!(transpose(unit, slots), plain::transpose(unit, slots));
        assert_eq!(unzip(unit, point), plain::unzip(unit, point));
        assert_eq!(zip(unit, point), plain::zip(unit, point));
        assert_eq!(unzip_halves(unit, point), plain::unzip_halves(unit, point));
        assert_eq!(zip_halves(unit, point), plain::zip_halves(unit, point));
        assert_eq!(zip(unit, unzip(unit, point)), point);
    }

    #[test]
    fn the_instructions_agree_with_the_definitions() {
        agree::<f32>();
        agree::<f64>();
    }
}
