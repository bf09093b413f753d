//! The transform of one long sequence, as those of the columns of two matrices, which fit in the cache and which threads
//! can share.
//!
//! The samples are read as a matrix of `height` rows. Its columns are transformed, bin `k` of column `j` is multiplied
//! by the root to the power `j k`, and they become the rows of a second matrix. Once the columns of that are transformed
//! too, it holds the spectrum in order. Of real samples only the left half of the second matrix is made, which is enough
//! to fill in the first half of the spectrum, and the inverse takes the same steps backwards.

use std::borrow::Cow;

use bytemuck::{cast_slice, cast_slice_mut, zeroed_vec};
use num_complex::Complex;

use super::lanes::InLanes;
use super::moves::{Rows, read_rows, write_rows};
use super::points::{Float, Point};
use super::{Crew, Plan, Transform, number, root, turning};
use crate::slots::{Unit, ZERO};

/// The shortest side of the matrices. With less, too many lanes are idle.
const LEAST_SIDE: usize = 16;

pub struct Long<T> {
    transform: Transform,
    /// The transform of the columns of samples, and that of the second matrix.
    steps: [InLanes<T>; 2],
    /// The factor of bin `k` is the product of two. One is for its group's first column, with a row for each group.
    coarse: Vec<Complex<T>>,
    /// The other is for its lane.
    fine: Vec<Point>,
}

impl<T: Float> Long<T> {
    /// There is none unless the length is the product of two sides that are at most `longest`.
    pub fn new(unit: Unit<T>, transform: Transform, longest: usize) -> Option<Self> {
        let Transform { length, inverse, real, .. } = transform;
        let width = (LEAST_SIDE..=length.isqrt()).rev().find(|&side| length.is_multiple_of(side))?;
        let height = Some(length / width).filter(|&height| height <= longest)?;
        let steps = [(height, real), (width, false)]
            .map(|(length, real)| InLanes::new(unit, Transform { length, real, ..transform }));

        let bins = 0..if real { height / 2 + 1 } else { height };
        let factor = |power: usize| root::<T>(if inverse { length - power } else { power }, length);
        let coarse = (0..width).step_by(T::LANES).flat_map(|j| bins.clone().map(move |k| factor(j * k))).collect();
        let of_lanes = |k: usize| {
            let mut point = [ZERO; 2];
            for lane in 0..T::LANES {
                let Complex { re, im } = factor(lane * k);
                (cast_slice_mut(&mut point[0])[lane], cast_slice_mut(&mut point[1])[lane]) = (re, im);
            }
            point
        };
        Some(Long { transform, steps, coarse, fine: bins.map(of_lanes).collect() })
    }

    /// The sides of the matrix of samples.
    fn size(&self) -> [usize; 2] {
        self.steps.each_ref().map(|step| step.transform.length)
    }

    /// Multiplies the bins of the group that starts at `column`. Bin `k` is the point at `place(k)`.
    #[inline(always)]
    fn twiddle(&self, column: usize, place: impl Fn(usize) -> usize, points: &mut [Point]) {
        let (unit, coarse) = (self.steps[0].group.unit, &self.coarse[column / T::LANES * self.fine.len()..]);
        for (k, (&coarse, &fine)) in coarse.iter().zip(&self.fine).enumerate() {
            let point = &mut points[place(k)];
            *point = unit.product(*point, unit.product(fine, unit.point(coarse)));
        }
    }

    /// Makes the second matrix from the samples, and transforms it.
    fn samples_first(&self, crew: Crew<'_>, scale: f64, samples: &[T], second: &mut [T]) {
        let (step @ InLanes { group, .. }, width) = (&self.steps[0], self.size()[1]);
        let (band, row, parts) = (crew.share_of(width, T::LANES), group.after.len(), step.transform.parts()[0]);
        crew.share(second.chunks_mut(band * row).collect(), &|task, rows: &mut [T]| {
            step.for_each_run(rows.len() / row, 1, &mut |_, run, groups, spare| {
                run.read(
                    group.unit,
                    Rows::Strided(&samples[task * band * parts..], width * parts),
                    &group.before,
                    groups,
                );
                let rows = rows[run.start * row..].chunks_mut(T::LANES * row);
                for (i, (points, rows)) in groups.chunks_mut(group.points()).zip(rows).enumerate() {
                    group.transform(points, spare);
                    group.unit.run(
                        #[inline(always)]
                        || {
                            self.twiddle(task * band + run.start + i * T::LANES, |k| k, points);
                            write_rows(group.unit, rows, &points.as_flattened()[group.after.clone()], T::one());
                        },
                    );
                }
            });
        });
        self.steps[1].columns(crew, scale, self.fine.len(), &[], cast_slice_mut(second));
    }

    /// The same steps backwards, for real samples.
    fn samples_last(&self, crew: Crew<'_>, scale: f64, second: &mut [T], samples: &mut [T]) {
        self.steps[1].columns(crew, 1.0, self.fine.len(), &[], cast_slice_mut(second));
        let (step @ InLanes { group, .. }, width) = (&self.steps[0], self.size()[1]);
        let (band, row) = (crew.share_of(width, T::LANES), group.before.len());
        crew.bands(samples, width, band, &|start, output| {
            step.for_each_run(output[0].len(), 1, &mut |_, run, groups, spare| {
                let first = start + run.start;
                let rows = second[first * row..].chunks(T::LANES * row);
                for (i, (points, rows)) in groups.chunks_mut(group.points()).zip(rows).enumerate() {
                    group.unit.run(
                        #[inline(always)]
                        || {
                            read_rows(group.unit, rows, &group.before, points);
                            self.twiddle(first + i * T::LANES, |k| group.before[2 * k] as usize / 2, points);
                        },
                    );
                    group.transform(points, spare);
                }
                run.write(group.unit, output, group.after.start, groups, number(scale));
            });
        });
    }

    /// Fills in the spectrum from the left half of the second matrix. The right half mirrors it, upside down.
    fn unfold(&self, crew: Crew<'_>, second: &[Complex<T>], bins: &mut [Complex<T>]) {
        let ([height, width], half) = (self.size(), self.fine.len());
        let share = crew.share_of(bins.len().div_ceil(height), 1);
        crew.share(bins.chunks_mut(share * height).collect(), &|task, bins: &mut [Complex<T>]| {
            for (row, i) in bins.chunks_mut(height).zip(task * share..) {
                let (left, right) = row.split_at_mut(half.min(row.len()));
                left.copy_from_slice(&second[i * half..][..left.len()]);
                let images = &second[(width - 1 - i) * half..][..=height - half];
                right.iter_mut().zip(images.iter().rev()).for_each(|(bin, image)| *bin = image.conj());
            }
        });
        self.own_images().for_each(|k| bins[k].im = T::zero());
    }

    /// The inverse of [`Long::unfold`].
    fn fold(&self, crew: Crew<'_>, bins: &[Complex<T>], second: &mut [Complex<T>]) {
        let ([height, width], half) = (self.size(), self.fine.len());
        let share = crew.share_of(width, 1);
        crew.share(second.chunks_mut(share * half).collect(), &|task, rows: &mut [Complex<T>]| {
            for (row, i) in rows.chunks_mut(half).zip(task * share..) {
                let own = bins.get(i * height..).unwrap_or_default();
                let (left, right) = row.split_at_mut(half.min(own.len()));
                left.copy_from_slice(&own[..left.len()]);
                let images = bins.get(..=(width - i) * height - left.len()).unwrap_or_default();
                right.iter_mut().zip(images.iter().rev()).for_each(|(bin, image)| *bin = image.conj());
            }
        });
        self.own_images().for_each(|k| second[k / height * half + k % height].im = T::zero());
    }

    /// The bins that are their own mirror images, and so have no imaginary part.
    fn own_images(&self) -> impl Iterator<Item = usize> {
        let length = self.transform.length;
        [0].into_iter().chain(length.is_multiple_of(2).then_some(length / 2))
    }
}

impl<T: Float> Plan for Long<T> {
    fn rows(&self, crew: Crew<'_>, scale: f64, input: &[u8], output: &mut [u8]) {
        let (Transform { inverse, real, .. }, sizes) = (self.transform, self.transform.numbers());
        let run = |crew: Crew<'_>, input: &[T], output: &mut [T]| {
            let mut second: Vec<T> = zeroed_vec(if real { 2 * self.fine.len() * self.size()[1] } else { 0 });
            for (from, to) in input.chunks(sizes[0]).zip(output.chunks_mut(sizes[1])) {
                if !real {
                    self.samples_first(crew, scale, from, to);
                } else if inverse {
                    self.fold(crew, cast_slice(from), cast_slice_mut(&mut second));
                    self.samples_last(crew, scale, &mut second, to);
                } else {
                    self.samples_first(crew, scale, from, &mut second);
                    self.unfold(crew, cast_slice(&second), cast_slice_mut(to));
                }
            }
        };
        let output: &mut [T] = cast_slice_mut(output);
        let input = &*if input.is_empty() { Cow::from(output.to_vec()) } else { Cow::from(cast_slice(input)) };
        // Threads share the sequences if there are enough, and otherwise the columns of each.
        if input.len() / sizes[0] >= crew.tasks {
            crew.stretches(input, output, sizes, &|input, output| run(Crew::ALONE, input, output));
        } else {
            run(crew, input, output);
        }
    }

    fn columns(&self, crew: Crew<'_>, scale: f64, width: usize, input: &[u8], output: &mut [u8]) {
        turning::columns(self, self.transform, crew, scale, width, input, output);
    }

    fn bytes(&self) -> usize {
        let factors = self.coarse.capacity() * size_of::<Complex<T>>() + size_of_val(&self.fine[..]);
        self.steps[0].bytes() + self.steps[1].bytes() + factors
    }
}
