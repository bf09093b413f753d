//! The singular values of a bidiagonal matrix and the eigenvalues of a tridiagonal one, by bisection. Each is found by
//! itself, so lanes and threads share them.
//!
//! The number of eigenvalues of `t` below `x` is that of the negative pivots of `t - x`. For singular values `t` is
//! `bᵀ b`, whose pivots follow from the squares of the elements without forming the product. That finds each to a few
//! roundings of its own size.

use super::division::Band;
use super::element::{Element, times_two_to};
use super::sharing::{Threads, share, strip_width};
use super::vectors::vectorised;

/// The values that are sought together: enough to keep the divider busy.
const TOGETHER: usize = 32;
/// The band is multiplied by two to this power, which leaves more room for the squares of small elements.
const SCALE: i32 = 256;

/// The ascending values, to the precision of `T`. The largest element of the band must be about 1.
pub fn singular_values<T: Element>(threads: &dyn Threads, band: &Band) -> Vec<f64> {
    let squares = bisect_all::<T, true>(threads, band);
    squares.into_iter().map(|square| times_two_to(-SCALE)(square.sqrt())).collect()
}

/// The same for eigenvalues.
pub fn eigenvalues<T: Element>(threads: &dyn Threads, band: &Band) -> Vec<f64> {
    bisect_all::<T, false>(threads, band).into_iter().map(times_two_to(-SCALE)).collect()
}

/// The eigenvalues of the scaled band, or of `bᵀ b` if it is `BIDIAGONAL`.
fn bisect_all<T: Element, const BIDIAGONAL: bool>(threads: &dyn Threads, band: &Band) -> Vec<f64> {
    let (n, scaled) = (band.diagonal.len(), times_two_to::<f64>(SCALE));
    let diagonal = band.diagonal.iter().map(|&x| if BIDIAGONAL { scaled(x).powi(2) } else { scaled(x) });
    let beside = band.beside.iter().map(|&x| scaled(x).powi(2)).chain([0.0]);
    let rows: Vec<[f64; 2]> = diagonal.zip(beside).map(Into::into).collect();
    let last_bit = ((T::EPSILON / f64::EPSILON) as u64).ilog2().saturating_sub(4);
    let (mut values, each) = (vec![0.0; n], strip_width(n, 512 * n * n).next_multiple_of(TOGETHER));
    share(threads, values.chunks_mut(each).collect(), &|task, values| {
        for (values, first) in values.chunks_mut(TOGETHER).zip((task * each..).step_by(TOGETHER)) {
            let found = vectorised(
                #[inline(always)]
                || bisect::<BIDIAGONAL>(&rows, first, last_bit),
            );
            values.copy_from_slice(&found[..values.len()]);
        }
    });
    values
}

/// Some eigenvalues from the `first` on: for each, the largest `x` that no more than its number are below.
///
/// Each step settles one bit of the place of `x` among all floats. The first is the sign.
#[inline(always)]
fn bisect<const BIDIAGONAL: bool>(rows: &[[f64; 2]], first: usize, last_bit: u32) -> [f64; TOGETHER] {
    const SIGN: u64 = 1 << 63;
    let most = times_two_to(3 * SCALE)(1.0_f64).to_bits();
    let float_at = |place: u64| match place.checked_sub(SIGN) {
        Some(bits) => f64::from_bits(bits.min(most)),
        None => -f64::from_bits((SIGN - place).min(most)),
    };
    let mut places = [if BIDIAGONAL { SIGN } else { 0 }; TOGETHER];
    for bit in (last_bit..if BIDIAGONAL { 63 } else { 64 }).rev() {
        let (mut trials, mut shifts, mut counts) = ([0.0; TOGETHER], [0.0; TOGETHER], [0.0; TOGETHER]);
        for k in 0..TOGETHER {
            trials[k] = float_at(places[k] | (1 << bit));
            shifts[k] = -trials[k];
        }
        for &[diagonal, beside] in rows {
            let rounding = diagonal.abs() * f64::EPSILON + f64::MIN_POSITIVE;
            for k in 0..TOGETHER {
                let pivot = diagonal + shifts[k];
                counts[k] += if pivot < 0.0 { 1.0 } else { 0.0 };
                let pivot = if pivot == 0.0 { rounding } else { pivot };
                shifts[k] = if BIDIAGONAL { beside * (shifts[k] / pivot) } else { -beside / pivot } - trials[k];
            }
        }
        for k in 0..TOGETHER {
            places[k] |= u64::from(counts[k] <= (first + k) as f64) << bit;
        }
    }
    places.map(float_at)
}
