//! Fourier transforms, against the sums that define them. The error should grow like the logarithm of the length.

use std::f64::consts::TAU;

use tracelift::prelude::*;

use super::matrices::{Maker, Number};
use super::{TYPES, Verdict, epsilon, max_exponent};
use crate::effort;

/// Lengths for each of rustfft's algorithms, and one that is cut into columns. A real transform of an even length is a complex one of half of it.
fn lengths() -> Vec<usize> {
    let butterflies = [1, 2, 7, 31, 32];
    let mixed_radix = [243, 2310, 4096];
    // A prime takes Rader's algorithm if the number before it has only small factors, and otherwise Bluestein's.
    let (raders, bluesteins) = ([37, 2 * 257], [59, 2 * 1019, 71 * 83]);
    let quick = [&butterflies[..], &mixed_radix, &raders, &bluesteins, &[9009]].concat();
    let large = [65_536, 65_537, 100_003, 37 * 37 * 64, 500_009, 1 << 22];
    effort(quick.clone(), (1..600).chain(quick).chain(large).collect())
}

fn pairwise_sum(terms: &[Number]) -> Number {
    let (first, second) = terms.split_at(terms.len() / 2);
    if terms.len() <= 8 { terms.iter().sum() } else { pairwise_sum(first) + pairwise_sum(second) }
}

fn bin(samples: &[Number], k: usize) -> Number {
    let n = samples.len();
    let term = |(j, x): (usize, &Number)| x * Number::from_polar(1.0, -TAU * (j * k % n) as f64 / n as f64);
    pairwise_sum(&samples.iter().enumerate().map(term).collect::<Vec<_>>())
}

#[test]
fn transforms() {
    let mut verdict = Verdict::default();
    // Nine rows are enough to be transformed side by side.
    let in_lanes = effort(vec![30, 113, 167, 2310, 1001, 37 * 41], (1..600).chain([113 * 71, 8190]).collect());
    let sizes = lengths().into_iter().map(|n| [3, n]).chain(in_lanes.into_iter().map(|n| [9, n]));
    for ([rows, n], dtype) in sizes.flat_map(|size| TYPES.map(|dtype| (size, dtype))) {
        // Few digits, so that each type and each scale holds the same samples.
        let mut maker = Maker::new(dtype, n as i32);
        let coarse = |z: Number| Number::new((z.re * 1024.0).round() + 0.5, (z.im * 1024.0).round()) / 1024.0;
        let samples: Vec<Number> = (0..n).map(|_| coarse(maker.number())).collect();
        let top = max_exponent(dtype) - 4 - n.ilog2() as i32;
        let scales = [("plain", 1.0), ("near overflow", 2_f64.powi(top)), ("near underflow", 2_f64.powi(8 - top))];
        let both_ways = |x: &Array| {
            let (x, options) = (x.astype(dtype), fft::FftOptions::default().lengths(n));
            let spectrum = if dtype.is_complex() { fft::fft(&x, 1) } else { fft::rfft(&x, 1) };
            let back =
                if dtype.is_complex() { fft::ifft(&spectrum, 1) } else { fft::irfft_with(&spectrum, 1, options) };
            [spectrum.astype(C128), back.astype(C128)]
        };
        let [spectra, back] =
            jit(both_ways)(&maker.matrix([rows, n], |i, j| samples[j] * scales[i % 3].1)).map(|x| x.to_vec());
        let (width, length) = (spectra.len() / rows, samples.iter().map(Number::norm_sqr).sum::<f64>().sqrt());
        let bins = [0, 1 % width, width / 3, width / 2, width - 1].map(|k| (k, bin(&samples, k)));
        let rounding = epsilon(dtype) * (1.0 + (n as f64).log2()) * length;
        for (i, (name, scale)) in scales.into_iter().enumerate() {
            let error = |found: Number, right: Number| (found / scale - right).norm_sqr();
            let forward: f64 = bins.iter().map(|&(k, right)| error(spectra[i * width + k], right)).sum();
            let round_trip: f64 = samples.iter().enumerate().map(|(j, &right)| error(back[i * n + j], right)).sum();
            verdict.note(format!("the spectrum of {dtype}[{n}], {name}"), forward.sqrt() / rounding);
            verdict.note(format!("the round trip of {dtype}[{n}], {name}"), round_trip.sqrt() / rounding);
        }
    }
    verdict.pass();
}
