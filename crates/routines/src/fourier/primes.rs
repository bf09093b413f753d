//! The factors of a length, and Rader's butterfly for a large prime.
//!
//! The numbers from 1 to `p - 1` are the powers of some `g`, modulo the prime `p`. In that order, the products of
//! sample `gᵃ` with the roots for bin `g⁻ᵇ` depend on `b - a` alone, so they are a convolution. Two transforms of
//! length `p - 1` compute that, or two of any length from `2p - 3` on, with zeros for padding.

use num_complex::Complex;
use rustfft::FftPlanner;

use super::group::Group;
use super::points::{Float, Point};
use super::{has_only, number, root};
use crate::slots::{Unit, ZERO};

/// The largest prime that may have a plain butterfly, whose cost and rounding error for a point grow with it.
const LARGEST_PLAIN: usize = 113;

/// The factors of `n` in the order of their passes. The first pass needs no twiddles, so the largest prime has it.
pub fn radices(n: usize) -> Vec<usize> {
    let twos = n.trailing_zeros() as usize;
    let mut radices = odd_primes(n);
    radices.reverse();
    let fours = if twos < 2 { 0 } else { [0, 2, 1][twos % 3] };
    radices.extend(std::iter::repeat_n(2, usize::from(twos == 1)));
    radices.extend(std::iter::repeat_n(4, fours));
    radices.extend(std::iter::repeat_n(8, (twos - 2 * fours) / 3));
    radices
}

/// The odd prime factors in ascending order, with repeats.
fn odd_primes(n: usize) -> Vec<usize> {
    let (mut rest, mut primes, mut trial) = (n >> n.trailing_zeros(), Vec::new(), 3);
    while trial * trial <= rest {
        if rest.is_multiple_of(trial) {
            primes.push(trial);
            rest /= trial;
        } else {
            trial += 2;
        }
    }
    primes.extend((rest > 1).then_some(rest));
    primes
}

/// The rough cost of a transform by plain butterflies, in multiply-adds.
fn plain_cost(n: usize) -> usize {
    n * radices(n).iter().map(|&radix| if radix.is_multiple_of(2) { radix.max(6) } else { radix + 3 }).sum::<usize>()
}

/// The length of the cheapest convolution for a radix, unless its plain butterfly is cheaper.
pub fn convolution_length(radix: usize) -> Option<usize> {
    if radix < 32 {
        return None;
    }
    let padded =
        (2 * radix - 2..=(2 * radix - 2).next_power_of_two()).step_by(2).filter(|&n| has_only(&[2, 3, 5, 7], n));
    let unpadded = Some(radix - 1).filter(|&n| odd_primes(n).iter().all(|&prime| prime < 32));
    let cost = |length: &usize| 2 * plain_cost(*length) + 8 * (length + radix);
    padded.chain(unpadded).min_by_key(cost).filter(|length| radix > LARGEST_PLAIN || cost(length) < plain_cost(radix))
}

pub struct Rader<T> {
    unit: Unit<T>,
    is_real: bool,
    /// The powers of `g`, from 1.
    powers: Vec<u32>,
    /// The forward and the inverse transform of the convolution.
    groups: Box<[Group<T>; 2]>,
    /// The spectrum that the samples' is multiplied by. It is that of a real sequence, half the sum of each root's two
    /// parts. Half way round, the real parts repeat and the imaginary ones change sign, which tells them apart again.
    kernel: Vec<Complex<T>>,
}

impl<T: Float> Rader<T> {
    pub fn new(unit: Unit<T>, prime: usize, length: usize, is_real: bool) -> Self {
        let (powers, count) = (powers_of_generator(prime), prime - 1);
        let mut kernel = vec![Complex::<f64>::ZERO; length];
        for shift in 0..count {
            let root = root::<f64>(powers[(count - shift) % count] as usize, prime);
            kernel[shift].re = (root.re + root.im) / (2 * length) as f64;
            if shift > 0 {
                kernel[length - count + shift] = kernel[shift];
            }
        }
        FftPlanner::new().plan_fft_forward(length).process(&mut kernel);
        let bins = if is_real { length / 2 + 1 } else { length };
        let kernel = kernel[..bins].iter().map(|z| Complex::new(number(z.re), number(z.im))).collect();
        let groups = Box::new([false, true].map(|inverse| Group::new(unit, length, inverse, is_real)));
        Rader { unit, is_real, powers, groups, kernel }
    }

    pub fn spare_points(&self) -> usize {
        self.groups[0].points() + self.groups[1].points() + self.groups[0].spare_points()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.powers[..]) + size_of_val(&self.kernel[..]) + self.groups[0].bytes() + self.groups[1].bytes()
    }

    /// Does what [`Unit::odd`] does.
    pub fn run(&self, x: &mut [Point], spare: &mut [Point]) {
        self.unit.run(
            #[inline(always)]
            || if self.is_real { self.convolve::<1>(x, spare) } else { self.convolve::<2>(x, spare) },
        );
    }

    #[inline(always)]
    fn convolve<const PARTS: usize>(&self, x: &mut [Point], spare: &mut [Point]) {
        let (unit, [forward, inverse], powers, first) = (self.unit, &*self.groups, &self.powers[..], x[0]);
        let (spectrum, spare) = spare.split_at_mut(forward.points());
        let (sums, spare) = spare.split_at_mut(inverse.points());

        let slots = spectrum.as_flattened_mut();
        let (samples, padding) = forward.before.as_chunks::<PARTS>().0.split_at(powers.len());
        for (places, &power) in samples.iter().zip(powers) {
            slots[places[0] as usize..][..PARTS].copy_from_slice(&x[power as usize][..PARTS]);
        }
        for places in padding {
            slots[places[0] as usize..][..PARTS].fill(ZERO);
        }
        forward.transform(spectrum, spare);

        let total = unit.both(first, spectrum[0])[0];
        x[0] = if PARTS == 1 { [total[0], ZERO] } else { total };
        for ((&bin, &factor), places) in spectrum.iter().zip(&self.kernel).zip(inverse.before.as_chunks::<2>().0) {
            sums[places[0] as usize / 2] = unit.product(bin, unit.point(factor));
        }
        inverse.transform(sums, spare);

        let (sums, half) = (sums.as_flattened().as_chunks::<PARTS>().0, powers.len() / 2);
        for (b, (near, far)) in sums.iter().zip(&sums[half..][..half]).enumerate() {
            let q = powers[if b == 0 { 0 } else { 2 * half - b }] as usize;
            // Of the bins `q` and `-q`, the one in the first half is named.
            let (q, near, far) = if q <= half { (q, near, far) } else { (x.len() - q, far, near) };
            let [cosines, sines] = unit.both([near[0], near[PARTS - 1]], [far[0], far[PARTS - 1]]);
            unit.set_pair::<PARTS>(x, q, [unit.both(first, cosines)[0], sines]);
        }
    }
}

/// The powers of the least number that has all the others among them, modulo an odd prime.
fn powers_of_generator(prime: usize) -> Vec<u32> {
    let powers = |g: u64| {
        let next = move |&power: &u32| Some((u64::from(power) * g % prime as u64) as u32).filter(|&next| next != 1);
        std::iter::successors(Some(1), next).collect::<Vec<u32>>()
    };
    (2..).map(powers).find(|powers| powers.len() == prime - 1).expect("every prime has a generator")
}
