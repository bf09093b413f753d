//! The linear model of a least-squares problem, and its best step within a radius.
//!
//! The Jacobian is reduced to a triangle by orthogonal steps, and never multiplied by its transpose, which would square
//! its condition. Most steps are then one substitution. For the others, the singular values of that triangle give the step
//! for any damping in closed form.

use crate::arguments::Keep;
use crate::linalg::{self, Triangle};
use crate::ops::scaling::scale_of;
use crate::ops::{concatenate, eye, stack, zeros};
use crate::solve::vectors::{counter, norm, quotient};
use crate::tracing::Array;
use crate::transforms::{cond, while_loop};
use crate::tree::Tree;

/// Up to this many unknowns, the reduction is written out, so that it fuses with the residuals and calls no routine.
const FEW_UNKNOWNS: usize = 6;
/// A step may be this many times as long as the radius.
const LEEWAY: f64 = 1.1;
/// The search for a damping converges quadratically, in a handful of rounds. This only ends one that has met NaN.
const MAX_ROUNDS: i32 = 40;

/// The residuals `r` and their Jacobian `J = Q R` at a point.
#[derive(Tree)]
pub(super) struct Model {
    pub x: Array,
    /// The norm of `r`.
    pub size: Array,
    /// The norm of each column of `J`.
    pub lengths: Array,
    /// `R`.
    triangle: Array,
    /// `Qᵀ r`.
    projection: Array,
}

impl Model {
    /// `slopes` is the transposed Jacobian.
    pub fn new(slopes: &Array, residuals: &Array, x: Array) -> Model {
        let n = x.size();
        let columns = concatenate([slopes, &residuals.expand_dims(0)], 0);
        let scales = scale_of(&columns, Keep(1));
        let (columns, scales) = (columns * scales.reciprocal(), scales.squeeze(1));
        let lengths = columns.square().sum(1).sqrt() * &scales;
        let rows = if n <= FEW_UNKNOWNS { gram_schmidt(columns.unstack(0)) } else { householder(&columns) } * scales;
        let [(triangle, projection), (lengths, size)] =
            [rows, lengths].map(|both| (both.slice_axis(0..n, -1), both.slice_axis(n..n + 1, -1).squeeze(-1)));
        Model { x, size, lengths, triangle, projection }
    }

    /// `Jᵀ r`, over the norm of `r`.
    pub fn gradient(&self) -> Array {
        quotient(&self.projection, &self.size).matmul(&self.triangle)
    }

    /// The length of a step is the norm of its product with `weights`.
    pub fn propose(&self, weights: &Array, radius: &Array, epsilon: f64) -> Proposal {
        let is_independent = self.triangle.diag(0).abs().greater(epsilon.sqrt() * &self.lengths).all(0);
        let triangle = is_independent.select(&self.triangle, eye(self.x.size(), self.x.dtype()));
        let change = -linalg::solve_triangular(&triangle, &self.projection, Triangle::Upper);
        let (length, promise) = (norm(&(weights * &change)), quotient(&self.projection, &self.size).square().sum(0));
        let is_plain = is_independent & length.less_equal(LEEWAY * radius);
        let full = Step { change, length, slope: promise.clone(), promise, is_damped: !&is_plain };
        cond(
            &is_plain,
            || Proposal { step: full.clone(), full, has_full_rank: is_plain.clone() },
            || Spectrum::new(self, weights, epsilon).propose(radius),
        )
    }
}

#[derive(Tree)]
pub(super) struct Proposal {
    /// The Gauss-Newton step, which goes to the least point of the model.
    pub full: Step,
    /// The best step whose length is about the radius or less.
    pub step: Step,
    /// Whether no direction was left out of them for being lost in rounding.
    pub has_full_rank: Array,
}

#[derive(Clone, Tree)]
pub(super) struct Step {
    pub change: Array,
    pub length: Array,
    /// The share of the sum of squares that the model expects it to remove.
    pub promise: Array,
    /// Half the share that its initial slope would remove.
    pub slope: Array,
    pub is_damped: Array,
}

/// All but the last row of the triangular factor of these columns. The modified method is as stable for that as
/// reflections are.
fn gram_schmidt(mut columns: Vec<Array>) -> Array {
    let mut rows = Vec::new();
    while columns.len() > 1 {
        let products: Vec<Array> = columns.iter().map(|column| (&columns[0] * column).sum(0)).collect();
        let first = columns.remove(0);
        for (column, product) in columns.iter_mut().zip(&products[1..]) {
            *column = &*column - quotient(product, &products[0]) * &first;
        }
        rows.push(quotient(&stack(&products, 0), &products[0].sqrt()).pad([(rows.len(), 0)], 0));
    }
    stack(rows, 0)
}

/// The same, for columns that are the rows of a matrix.
///
/// With zeros on top, the reflections are the steps of Gram and Schmidt's method (Björck and Paige, 1992). So the rounding
/// of large residuals does not leak into unknowns that have no part in them.
fn householder(columns: &Array) -> Array {
    let count = columns.shape()[0];
    linalg::qr(&columns.t().pad([(count, 0), (0, 0)], 0)).1.slice_axis(0..count - 1, 0)
}

/// A model in the basis of its singular vectors, with the unknowns weighted, and the norm of the residual as 1.
struct Spectrum {
    /// The singular values. Those that are lost in rounding are 1, and have no part of the residual.
    values: Array,
    /// The part of the residual along each singular vector.
    parts: Array,
    /// Its rows are the singular vectors, as steps of the unknowns.
    directions: Array,
    size: Array,
    has_full_rank: Array,
}

impl Spectrum {
    fn new(model: &Model, weights: &Array, epsilon: f64) -> Spectrum {
        let (u, values, vt) = linalg::svd(&quotient(&model.triangle, weights));
        let is_kept = values.greater(epsilon * model.x.size() as f64 * values.max(0));
        Spectrum {
            parts: is_kept.select(quotient(&model.projection, &model.size).matmul(&u), 0),
            values: is_kept.select(values, 1),
            directions: weights.greater(0).select(quotient(&(vt * &model.size), weights), 0),
            size: model.size.clone(),
            has_full_rank: is_kept.all(0),
        }
    }

    fn propose(self, radius: &Array) -> Proposal {
        let radius = quotient(radius, &self.size);
        let is_long = |(damping, rounds): &(Array, Array)| {
            length(&self.coordinates(damping)).greater(LEEWAY * &radius) & rounds.less(MAX_ROUNDS)
        };
        // The inverse of the length is concave and nearly linear in the damping, so Newton's method never overshoots.
        let stiffen = |(damping, rounds): &(Array, Array)| {
            let coordinates = self.coordinates(damping);
            let length = length(&coordinates);
            let slope = ((coordinates / &length).square() / (self.values.square() + damping)).sum(0);
            (damping + (length / &radius - 1.0) / slope, rounds + 1)
        };
        let none = zeros([], self.values.dtype());
        let damping = while_loop(is_long, stiffen, &(none.clone(), counter())).0;
        Proposal { full: self.damped(&none), step: self.damped(&damping), has_full_rank: self.has_full_rank }
    }

    fn coordinates(&self, damping: &Array) -> Array {
        &self.values * &self.parts / (self.values.square() + damping)
    }

    fn damped(&self, damping: &Array) -> Step {
        let coordinates = self.coordinates(damping);
        let removed = &self.values * &coordinates;
        Step {
            change: -coordinates.matmul(&self.directions),
            length: length(&coordinates) * &self.size,
            promise: (&removed * (2.0 * &self.parts - &removed)).sum(0),
            slope: (removed * &self.parts).sum(0),
            is_damped: damping.greater(0),
        }
    }
}

/// The norm of a vector whose squares are known to be in range.
fn length(x: &Array) -> Array {
    x.square().sum(0).sqrt()
}
