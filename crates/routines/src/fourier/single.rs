//! Transforms of one sequence at a time, by rustfft.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use num_complex::Complex;
use rustfft::num_traits::Zero;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::{Crew, PLAN_OVERHEAD, Plan, Transform, has_only, number, numbers_of, root, turning};

/// Short rows are copied, transformed and scaled this many numbers at a time, which stay in the first cache.
const CACHED_NUMBERS: usize = 1024;

pub struct Planned<T> {
    transform: Transform,
    fft: Arc<dyn Fft<T>>,
    /// A real sequence of even length is read as a complex one of half the length. The spectra of its even and odd
    /// samples are then parted and joined with these factors, `-i exp(-2πik / length)`. Otherwise there are none.
    twiddles: Vec<Complex<T>>,
}

/// Room for one sequence and for rustfft.
struct Scratch<T> {
    sequence: Vec<Complex<T>>,
    fft: Vec<Complex<T>>,
}

impl<T: FftNum + Pod> Planned<T> {
    pub fn new(transform: Transform) -> Self {
        let (Transform { length, inverse, .. }, points) = (transform, transform.points());
        let direction = if inverse { FftDirection::Inverse } else { FftDirection::Forward };
        let fft = FftPlanner::new().plan_fft(points, direction);
        let twiddles = (0..if points < length { points } else { 0 }).map(|k| root(4 * k + length, 4 * length));
        Planned { transform, fft, twiddles: twiddles.collect() }
    }

    fn scratch(&self) -> Scratch<T> {
        let zeros = |count| vec![Complex::zero(); count];
        let sequence = zeros(if self.transform.real { self.fft.len() } else { 0 });
        Scratch { sequence, fft: zeros(self.fft.get_inplace_scratch_len()) }
    }

    fn transform_rows(&self, input: &[T], output: &mut [T], scratch: &mut Scratch<T>) {
        let Transform { length, inverse, real, .. } = self.transform;
        let bins = length / 2 + 1;
        if !real {
            output[..input.len()].copy_from_slice(input);
            self.fft.process_with_scratch(cast_slice_mut(output), &mut scratch.fft);
        } else if inverse {
            let rows = cast_slice(input).chunks(bins).zip(output.chunks_mut(length));
            rows.for_each(|(bins, samples)| self.real_inverse(bins, samples, scratch));
        } else {
            let rows = input.chunks(length).zip(cast_slice_mut(output).chunks_mut(bins));
            rows.for_each(|(samples, bins)| self.real_forward(samples, bins, scratch));
        }
    }

    fn real_forward(&self, samples: &[T], bins: &mut [Complex<T>], Scratch { sequence, fft }: &mut Scratch<T>) {
        let half = self.twiddles.len();
        if half == 0 {
            sequence.iter_mut().zip(samples).for_each(|(z, &x)| *z = x.into());
            self.fft.process_with_scratch(sequence, fft);
            bins.copy_from_slice(&sequence[..bins.len()]);
            bins[0].im = T::zero();
            return;
        }
        sequence.copy_from_slice(cast_slice(samples));
        self.fft.process_with_scratch(sequence, fft);
        bins[0] = (sequence[0].re + sequence[0].im).into();
        bins[half] = (sequence[0].re - sequence[0].im).into();
        let mirrored = sequence[1..].iter().zip(sequence.iter().rev());
        for ((bin, (z, mirror)), twiddle) in bins[1..].iter_mut().zip(mirrored).zip(&self.twiddles[1..]) {
            *bin = (z + mirror.conj() + twiddle * (z - mirror.conj())) * number::<T>(0.5);
        }
    }

    /// The imaginary parts of the bins that are their own mirror images are ignored.
    fn real_inverse(&self, bins: &[Complex<T>], samples: &mut [T], Scratch { sequence, fft }: &mut Scratch<T>) {
        let half = self.twiddles.len();
        if half == 0 {
            let (low, high) = sequence.split_at_mut(bins.len());
            low.copy_from_slice(bins);
            low[0].im = T::zero();
            high.iter_mut().zip(bins.iter().rev()).for_each(|(z, bin)| *z = bin.conj());
            self.fft.process_with_scratch(sequence, fft);
            samples.iter_mut().zip(sequence).for_each(|(x, z)| *x = z.re);
            return;
        }
        let packed: &mut [Complex<T>] = cast_slice_mut(samples);
        packed[0] = Complex::new(bins[0].re + bins[half].re, bins[0].re - bins[half].re);
        let mirrored = bins[1..].iter().zip(bins[..half].iter().rev());
        for ((z, (bin, mirror)), twiddle) in packed[1..].iter_mut().zip(mirrored).zip(&self.twiddles[1..]) {
            *z = bin + mirror.conj() + twiddle.conj() * (bin - mirror.conj());
        }
        self.fft.process_with_scratch(packed, fft);
    }
}

impl<T: FftNum + Pod> Plan for Planned<T> {
    fn rows(&self, crew: Crew<'_>, scale: f64, input: &[u8], output: &mut [u8]) {
        let sizes = self.transform.numbers().map(|numbers| numbers * CACHED_NUMBERS.div_ceil(2 * self.fft.len()));
        crew.stretches::<T>(numbers_of(input), cast_slice_mut(output), sizes, &|input, output| {
            let (mut inputs, mut scratch, factor) = (input.chunks(sizes[0]), self.scratch(), number::<T>(scale));
            for output in output.chunks_mut(sizes[1]) {
                self.transform_rows(inputs.next().unwrap_or_default(), output, &mut scratch);
                if scale != 1.0 {
                    output.iter_mut().for_each(|x| *x = *x * factor);
                }
            }
        });
    }

    fn columns(&self, crew: Crew<'_>, scale: f64, width: usize, input: &[u8], output: &mut [u8]) {
        turning::columns(self, self.transform, crew, scale, width, input, output);
    }

    fn bytes(&self) -> usize {
        // rustfft does not say what it holds: a table for each level of the transform, and for Rader's algorithm one of
        // indices. Where a level pads to a longer transform, as Bluestein's does, the scratch shows that length.
        let (length, scratch) = (self.fft.len(), self.fft.get_inplace_scratch_len());
        let has_butterflies = has_only(&[2, 3, 5, 7, 11], length);
        let numbers = if has_butterflies { length + length / 16 } else { 2 * length + scratch + scratch / 8 };
        (numbers + self.twiddles.len()) * size_of::<Complex<T>>() + PLAN_OVERHEAD
    }
}
