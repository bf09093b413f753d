//! The eigenvalues and vectors of `diag(p) + z zᵀ`, from the roots of `1 + Σ z² / (p - λ)`.
//!
//! As Gu and Eisenstat showed, the vectors are orthogonal however close the roots lie, if each root is kept as its
//! distance from the nearer pole and `z` is replaced by the one for which those roots are exact.

use std::sync::OnceLock;

use super::sharing::{Threads, share};
use super::vectors::vectorised;

/// The number of roots or vectors that are one task.
const BATCH: usize = 32;
/// Interpolation takes about five steps. The rest are for bisection, where it fails.
const MOST_STEPS: usize = 200;

pub struct Secular {
    /// They ascend, and differ.
    poles: Vec<f64>,
    /// Whether `p` is their squares, as it is for singular values.
    squares: bool,
    /// For each root, the nearer pole and the distance from it.
    roots: Vec<(usize, f64)>,
    exact_z: Vec<f64>,
}

impl Secular {
    /// No element of `z` may be 0. The roots are found to the precision `epsilon`.
    pub fn solve(threads: &dyn Threads, poles: Vec<f64>, z: &[f64], squares: bool, epsilon: f64) -> Secular {
        let mut this = Secular { poles, squares, roots: Vec::new(), exact_z: Vec::new() };
        let weights: Vec<f64> = z.iter().map(|z| z * z).collect();
        this.roots = for_all(threads, z.len(), &|i| this.root(i, &weights, epsilon));
        this.exact_z = for_all(threads, z.len(), &|j| {
            let ratios = (0..z.len()).filter(|&i| i != j).map(|i| this.past_root(j, i) / this.past_pole(j, i));
            (-this.past_root(j, j) * ratios.product::<f64>()).sqrt().copysign(z[j])
        });
        this
    }

    /// Root `i`, or its square root if the poles were squared.
    pub fn value(&self, i: usize) -> f64 {
        let (pole, distance) = (self.poles[self.roots[i].0], self.roots[i].1);
        if self.squares { (pole * pole + distance).sqrt() } else { pole + distance }
    }

    /// The vector of root `i`, not yet of length 1.
    pub fn vector(&self, i: usize) -> Vec<f64> {
        self.exact_z.iter().enumerate().map(|(j, z)| z / self.past_root(j, i)).collect()
    }

    /// The left singular vector that goes with it. The first pole is 0, and stands for the row that holds `z`.
    pub fn left_vector(&self, i: usize) -> Vec<f64> {
        let mut vector = self.vector(i);
        vector.iter_mut().zip(&self.poles).for_each(|(x, pole)| *x *= pole);
        vector[0] = -1.0;
        vector
    }

    /// `p[j] - p[i]`, to full precision.
    #[inline]
    fn past_pole(&self, j: usize, i: usize) -> f64 {
        let (a, b) = (self.poles[j], self.poles[i]);
        if self.squares { (a - b) * (a + b) } else { a - b }
    }

    /// `p[j]` less root `i`, to full precision.
    #[inline]
    fn past_root(&self, j: usize, i: usize) -> f64 {
        self.past_pole(j, self.roots[i].0) - self.roots[i].1
    }

    /// The root between poles `i` and `i + 1`. Each step replaces the poles on either side by the nearest one, with the
    /// weight that gives the same slope.
    fn root(&self, i: usize, weights: &[f64], epsilon: f64) -> (usize, f64) {
        let (count, mut origin) = (weights.len(), i);
        let seen_from = |origin| (0..count).map(|j| self.past_pole(j, origin)).collect::<Vec<_>>();
        let (mut poles, is_last) = (seen_from(i), i + 1 == count);
        let gap = if is_last { 2.0 * weights.iter().sum::<f64>() } else { poles[i + 1] };
        let (mut low, mut high, mut x) = (0.0, gap, gap / 2.0);
        for step in 0..MOST_STEPS {
            let [(below, slope_below), (above, slope_above)] = [0..i + 1, i + 1..count].map(|side| {
                vectorised(
                    #[inline(always)]
                    || sum_and_slope(&poles[side.clone()], &weights[side], x),
                )
            });
            let f = 1.0 + below + above;
            if f.abs() <= epsilon * (1.0 - below + above) {
                break;
            }
            if step == 0 && f < 0.0 && !is_last {
                (origin, poles, high, x) = (i + 1, seen_from(i + 1), 0.0, -gap / 2.0);
            }
            *(if f < 0.0 { &mut low } else { &mut high }) = x;

            let (left, right) = (poles[i], if is_last { x } else { poles[i + 1] });
            let constant = f - (left - x) * slope_below - (right - x) * slope_above;
            let (on_left, on_right) = ((left - x).powi(2) * slope_below, (right - x).powi(2) * slope_above);
            // One of the two poles is the origin, so this quadratic loses no digits of a root that is close to it.
            let (a, b) = (constant * (left + right) + on_left + on_right, on_left * right + on_right * left);
            let radical = (a * a - 4.0 * b * constant).abs().sqrt();
            let next = match is_last {
                true => on_left / constant,
                false if a <= 0.0 => (a - radical) / (2.0 * constant),
                false => 2.0 * b / (a + radical),
            };
            if (next - x).abs().min(high - low) <= 2.0 * f64::EPSILON * x.abs() {
                break;
            }
            x = if low < next && next < high { next } else { low.midpoint(high) };
        }
        (origin, x)
    }
}

/// `Σ weight / (pole - x)` and its derivative, in four chains, which run in vectors.
#[inline(always)]
fn sum_and_slope(poles: &[f64], weights: &[f64], x: f64) -> (f64, f64) {
    let (mut sums, mut slopes) = ([0.0; 4], [0.0; 4]);
    let mut add = |poles: &[f64], weights: &[f64]| {
        for (lane, (pole, weight)) in poles.iter().zip(weights).enumerate() {
            let inverse = 1.0 / (pole - x);
            sums[lane] += weight * inverse;
            slopes[lane] += weight * inverse * inverse;
        }
    };
    let ((poles, last_poles), (weights, last_weights)) = (poles.as_chunks::<4>(), weights.as_chunks::<4>());
    for (poles, weights) in poles.iter().zip(weights) {
        add(poles, weights);
    }
    add(last_poles, last_weights);
    (sums.iter().sum(), slopes.iter().sum())
}

/// `f` of each number below `count`.
pub fn for_all<R: Send + Sync>(threads: &dyn Threads, count: usize, f: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    if count <= 2 * BATCH {
        return (0..count).map(f).collect();
    }
    let results: Vec<OnceLock<R>> = (0..count).map(|_| OnceLock::new()).collect();
    share(threads, results.chunks(BATCH).collect(), &|task, batch| {
        batch.iter().zip(task * BATCH..).for_each(|(result, i)| _ = result.get_or_init(|| f(i)));
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
