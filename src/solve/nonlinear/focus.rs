//! The part of a fit that the rounding of larger residuals has hidden.
//!
//! A fit ends when rounding hides all further progress in the sum of squares. Unknowns that act only on much smaller
//! residuals may then be far from their best. So they are fitted again, with the others held still, and with the large
//! residuals taken off.

use tracelift_ir::DType::Bool;

use super::problem::Problem;
use super::trust_region::Model;
use crate::ops::{ones, zeros};
use crate::solve::vectors::{norm, quotient, slopes};
use crate::tracing::Array;
use crate::tree::Tree;

/// An unknown gets another round if its residuals are this many times smaller than the largest...
const QUIET: f64 = 16.0;
/// ...and that round takes off the residuals that are this many times larger than its own.
const LOUD: f64 = 4.0;

#[derive(Clone, Tree)]
pub(super) struct Focus {
    /// Which unknowns may move.
    pub is_free: Array,
    /// Which residuals are left as they are, and what is taken off each of the others.
    is_left: Array,
    pub offsets: Array,
    /// The norm of what the other unknowns add to the residuals that are left. Rounding moves those by a share of it.
    pub background: Array,
}

impl Focus {
    pub fn whole(problem: &Problem) -> Focus {
        let (is_free, dtype) = (ones(problem.guess.size(), Bool), problem.guess.dtype());
        let is_left = ones(problem.result_size, Bool);
        Focus { is_free, is_left, offsets: zeros(problem.result_size, dtype), background: zeros([], dtype) }
    }

    pub fn model_at(&self, problem: &Problem, x: Array) -> Model {
        let (slopes, residuals) = self.linearised(problem, &x);
        Model::new(&self.is_free.expand_dims(1).select(slopes, 0), &residuals, x)
    }

    /// The transposed Jacobian, and the residuals.
    fn linearised(&self, problem: &Problem, x: &Array) -> (Array, Array) {
        let f = |x: &Array| problem.at(&x.reshape(problem.guess.shape())).ravel();
        (slopes(f, x), f(x) - &self.offsets)
    }

    /// The focus of the next round after one that ended at `x`.
    pub fn narrowed(&self, problem: &Problem, x: &Array) -> Focus {
        let (slopes, residuals) = self.linearised(problem, x);
        // The size of a residual is that of the terms that it is made of.
        let terms = (&slopes * x.expand_dims(1)).abs();
        let terms_of = |unknowns: &Array| unknowns.expand_dims(1).select(&terms, 0).sum(0);
        let sizes = terms_of(&self.is_free) + residuals.abs();
        let shares = quotient(&slopes, &slopes.abs().sum(1).expand_dims(1));
        let levels = shares.abs().matmul(&sizes);
        let is_quiet = &self.is_free & (QUIET * &levels).less(sizes.max(0));
        let is_loud = sizes.greater(LOUD * is_quiet.select(&levels, 0).max(0));

        // An unknown must owe most of its level to the other residuals, and the loud ones must not pull on it.
        let loud_part = shares.abs().matmul(&is_loud.select(&sizes, 0));
        let pull = shares.matmul(&is_loud.select(&residuals, 0)).abs();
        let is_free = is_quiet & loud_part.less_equal(0.5 * &levels) & pull.less_equal(problem.epsilon * &levels);
        let is_left = &self.is_left & !&is_loud;
        let background = norm(&is_left.select(terms_of(&!&is_free), 0));
        Focus { is_free, is_left, offsets: &self.offsets + is_loud.select(residuals, 0), background }
    }

    pub fn is_narrower_than(&self, other: &Focus) -> Array {
        (&other.is_left & !&self.is_left).any(0)
    }
}
