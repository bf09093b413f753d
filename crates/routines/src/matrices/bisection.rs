//! The singular values of a bidiagonal matrix, by bisection. Each is found by itself, to a few roundings of its own size,
//! so lanes and threads share them.
//!
//! The number of values whose squares are below `x` is that of the negative pivots of `bᵀ b - x`. Those pivots follow
//! from the squares of the elements, without forming the product.

use pulp::Arch;

use super::division::Band;
use super::element::{Element, times_two_to};
use super::sharing::{Threads, share, strip_width};

/// The values that are sought together: enough to keep the divider busy.
const TOGETHER: usize = 32;
/// The band is multiplied by two to this power, which leaves more room for the squares of small elements.
const SCALE: i32 = 256;

/// The ascending values, to the precision of `T`. The largest element of the band must be about 1.
pub fn singular_values<T: Element>(threads: &dyn Threads, band: &Band) -> Vec<f64> {
    let (n, square) = (band.diagonal.len(), |&x: &f64| times_two_to(SCALE)(x).powi(2));
    let beside = band.beside.iter().map(square).chain([0.0]);
    let squares: Vec<[f64; 2]> = band.diagonal.iter().map(square).zip(beside).map(Into::into).collect();
    // Positive floats are ordered as their bits, so each step settles one of those.
    let last_bit = ((T::EPSILON / f64::EPSILON) as u64).ilog2().saturating_sub(4);
    let (mut values, each) = (vec![0.0; n], strip_width(n, 512 * n * n).next_multiple_of(TOGETHER));
    share(threads, values.chunks_mut(each).collect(), &|task, values| {
        for (values, first) in values.chunks_mut(TOGETHER).zip((task * each..).step_by(TOGETHER)) {
            let found = Arch::new().dispatch(
                #[inline(always)]
                || bisect(&squares, first, last_bit),
            );
            values.iter_mut().zip(found).for_each(|(value, square)| *value = times_two_to(-SCALE)(square.sqrt()));
        }
    });
    values
}

/// The squares of some values from the `first` on: for each, the largest `x` that no more than its number are below.
#[inline(always)]
fn bisect(squares: &[[f64; 2]], first: usize, last_bit: u32) -> [f64; TOGETHER] {
    let (mut found, most) = ([0.0_f64; TOGETHER], times_two_to(3 * SCALE)(1.0_f64));
    for bit in (last_bit..63).rev() {
        let (mut trials, mut shifts, mut counts) = (found, found, [0.0; TOGETHER]);
        for k in 0..TOGETHER {
            trials[k] = f64::from_bits((found[k].to_bits() | (1 << bit)).min(most.to_bits()));
            shifts[k] = -trials[k];
        }
        for &[diagonal, beside] in squares {
            let rounding = diagonal * f64::EPSILON + f64::MIN_POSITIVE;
            for k in 0..TOGETHER {
                let pivot = diagonal + shifts[k];
                counts[k] += if pivot < 0.0 { 1.0 } else { 0.0 };
                shifts[k] = beside * (shifts[k] / if pivot == 0.0 { rounding } else { pivot }) - trials[k];
            }
        }
        for k in 0..TOGETHER {
            found[k] = if counts[k] <= (first + k) as f64 { trials[k] } else { found[k] };
        }
    }
    found
}
