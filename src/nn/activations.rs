//! Activation functions.
//!
//! Kinks are written with `select`, which gives each the slope that it has in JAX and lets NaN through.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::operands::{on_floats, per_channel};
use crate::error::fail;
use crate::ops::{Domain, Int};
use crate::tracing::{Array, at_caller};

/// Activation functions. See also [`sigmoid`](Self::sigmoid), [`tanh`](Self::tanh) and [`softmax`](Self::softmax).
///
/// ```
/// # use tracelift::prelude::*;
/// let x = array([-2.0, 0.0, 9.0]);
/// assert_eq!(x.relu().to_vec::<f64>(), [0.0, 0.0, 9.0]);
/// assert_eq!(x.leaky_relu(0.25).to_vec::<f64>(), [-0.5, 0.0, 9.0]);
/// ```
impl Array {
    /// `max(x, 0)`, with slope 0 at 0.
    #[track_caller]
    pub fn relu(&self) -> Array {
        let x = self.promoted("relu", Domain::Real);
        x.less_equal(0).select(0, &*x)
    }

    /// `x` clipped to between 0 and 6, with slope 0 at both.
    #[track_caller]
    pub fn relu6(&self) -> Array {
        let x = self.promoted("relu6", Domain::Real);
        x.greater_equal(6).select(6, x.relu())
    }

    /// `x`, or `slope * x` where it is negative.
    #[track_caller]
    pub fn leaky_relu(&self, slope: f64) -> Array {
        activate("leaky_relu", self, |x| x.greater_equal(0).select(x, slope * x))
    }

    /// `x` where it is positive, and otherwise `slope * x`. There is one slope, or one for each channel on axis 1.
    #[track_caller]
    pub fn prelu(&self, slope: &Array) -> Array {
        at_caller(|| {
            let is_shared = slope.size() == 1 && slope.ndim() <= 1;
            let slope = if is_shared { slope.reshape([]) } else { per_channel("prelu", "slope", slope, self) };
            let x = self.promoted("prelu", Domain::Real);
            x.greater(0).select(&*x, slope * &*x)
        })
    }

    /// `x` where it is positive, and otherwise `alpha * (exp(x) - 1)`.
    #[track_caller]
    pub fn elu(&self, alpha: f64) -> Array {
        activate("elu", self, |x| rectified(x, |negative| alpha * negative.expm1()))
    }

    /// `x` where it is positive, and otherwise `alpha * (exp(x / alpha) - 1)`, so that the slope is continuous.
    #[track_caller]
    pub fn celu(&self, alpha: f64) -> Array {
        if alpha == 0.0 {
            fail("celu", "alpha is a divisor, so it must not be 0. For that limit, use `relu`");
        }
        activate("celu", self, |x| rectified(x, |negative| alpha * (negative / alpha).expm1()))
    }

    /// The multiple of [`elu`](Self::elu) that keeps a mean of 0 and a variance of 1.
    #[track_caller]
    pub fn selu(&self) -> Array {
        const ALPHA: f64 = 1.673_263_242_354_377_2;
        const SCALE: f64 = 1.050_700_987_355_480_5;
        activate("selu", self, |x| SCALE * x.elu(ALPHA))
    }

    /// `x` times the normal distribution function of `x`. This is PyTorch's default; JAX's is
    /// [`gelu_tanh`](Self::gelu_tanh).
    #[track_caller]
    pub fn gelu(&self) -> Array {
        activate("gelu", self, |x| x * (0.5 * (x * -FRAC_1_SQRT_2).erfc()))
    }

    /// The approximation `x / 2 * (1 + tanh(sqrt(2 / π) * (x + 0.044715 x³)))` of [`gelu`](Self::gelu).
    #[track_caller]
    pub fn gelu_tanh(&self) -> Array {
        // `(1 + tanh(u)) / 2` is `sigmoid(2 u)`, which does not cancel for negative `u`.
        const LINEAR: f64 = SQRT_2 * FRAC_2_SQRT_PI;
        const CUBIC: f64 = 0.044715 * LINEAR;
        // The sigmoid is 0 or 1 long before this, and an infinite square would make its slope NaN.
        const SATURATED: f64 = 1e4;
        activate("gelu_tanh", self, |x| {
            let square = x.square();
            x * (x * (LINEAR + CUBIC * square.less(SATURATED).select(&square, SATURATED))).sigmoid()
        })
    }

    /// `x * sigmoid(x)`, also called swish.
    #[track_caller]
    pub fn silu(&self) -> Array {
        activate("silu", self, |x| x * x.sigmoid())
    }

    /// `log(1 + exp(x))`, without overflow.
    #[track_caller]
    pub fn softplus(&self) -> Array {
        activate("softplus", self, |x| x.relu() + softplus_excess(x))
    }

    /// `log(sigmoid(x))`, accurate where that rounds to 0 or 1.
    #[track_caller]
    pub fn log_sigmoid(&self) -> Array {
        activate("log_sigmoid", self, |x| -(-x).softplus())
    }

    /// `x * tanh(softplus(x))`.
    #[track_caller]
    pub fn mish(&self) -> Array {
        activate("mish", self, |x| x * x.softplus().tanh())
    }

    /// `relu6(x + 3) / 6`.
    #[track_caller]
    pub fn hard_sigmoid(&self) -> Array {
        activate("hard_sigmoid", self, |x| (x + 3).relu6() / 6)
    }

    /// `x * hard_sigmoid(x)`, also called hard swish.
    #[track_caller]
    pub fn hard_silu(&self) -> Array {
        activate("hard_silu", self, |x| x * x.hard_sigmoid())
    }

    /// `x` clipped to between -1 and 1, with slope 1 at both.
    #[track_caller]
    pub fn hard_tanh(&self) -> Array {
        activate("hard_tanh", self, |x| x.greater(1).select(1, x.less(-1).select(-1, x)))
    }

    /// `x / (1 + |x|)`.
    #[track_caller]
    pub fn soft_sign(&self) -> Array {
        activate("soft_sign", self, |x| x / (1 + x.abs()))
    }

    /// The gated linear unit: the first half of an axis times the sigmoid of the second.
    #[track_caller]
    pub fn glu(&self, axis: impl Int) -> Array {
        let axis = self.axis("glu", axis);
        if !self.shape()[axis].is_multiple_of(2) {
            fail("glu", format_args!("axis {axis} of {} holds values and gates, so its size must be even", self.ty()));
        }
        activate("glu", self, |x| {
            let halves = x.split(2, axis);
            &halves[0] * halves[1].sigmoid()
        })
    }
}

#[track_caller]
fn activate(op: &str, x: &Array, formula: impl FnOnce(&Array) -> Array) -> Array {
    at_caller(|| on_floats(op, x, formula))
}

/// `x` where it is positive, and `tail` elsewhere. That sees no positive number, whose slope could overflow.
fn rectified(x: &Array, tail: impl FnOnce(&Array) -> Array) -> Array {
    let positive = x.greater(0);
    positive.select(x, tail(&positive.select(0, x)))
}

/// `softplus(x) - relu(x)`. Its kink at 0 cancels that of `relu`, at every order.
pub(super) fn softplus_excess(x: &Array) -> Array {
    x.less_equal(0).select(x, -x).exp().log1p()
}
