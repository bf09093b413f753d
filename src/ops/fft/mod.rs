//! Discrete Fourier transforms of any length, over one axis or several.
//!
//! Where NumPy has `fft`, `fft2` and `fftn`, here the axes say which is meant: `-1`, `[-2, -1]` or `..`. Integers and
//! half floats are transformed as `f32` or `f64`. Running a transform needs the feature `fft`.
//!
//! ```
//! use tracelift::prelude::*;
//!
//! let signal = array([1.0, 0.0, -1.0, 0.0]);
//! let spectrum = fft::rfft(&signal, -1);
//! assert_eq!(spectrum.abs().to_vec::<f64>(), [0.0, 2.0, 0.0]);
//! assert_eq!(fft::irfft(&spectrum, -1).to_vec::<f64>(), [1.0, 0.0, -1.0, 0.0]);
//! ```

use tracelift_ir::DType::{self, C64, C128, F64};
use tracelift_ir::FftKind::{self, *};
use tracelift_ir::{Axes, Padding, Primitive, Scalar, Shape};

use super::{Domain, arange};
use crate::arguments::{AxisSet, Ints, List, signed, sizes};
use crate::error::fail;
use crate::tracing::{Array, bind};

/// Which direction of a transform is divided by its number of points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Both, by the square root, so that the transform keeps lengths.
    Ortho,
    /// The forward transform.
    Forward,
}

/// The options of a transform.
///
/// ```
/// # use tracelift::prelude::*;
/// let options = fft::FftOptions::default().lengths(8).norm(fft::Norm::Ortho);
/// assert_eq!(fft::rfft_with(&ones(5, F32), 0, options).shape(), [5]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FftOptions {
    lengths: Option<List>,
    norm: Norm,
}

impl FftOptions {
    /// The length in time of each transformed axis. The input is cut, or padded with zeros, to suit.
    #[must_use]
    pub fn lengths(self, lengths: impl Ints) -> FftOptions {
        FftOptions { lengths: Some(lengths.ints()), ..self }
    }

    /// How the result is scaled.
    #[must_use]
    pub fn norm(self, norm: Norm) -> FftOptions {
        FftOptions { norm, ..self }
    }
}

macro_rules! transforms {
    ($($(#[$doc:meta])* $name:ident, $with:ident: $kind:ident;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(x: &Array, axes: impl AxisSet) -> Array {
            $with(x, axes, FftOptions::default())
        }

        #[doc = concat!("[`", stringify!($name), "()`] with other lengths or another scale.")]
        #[track_caller]
        pub fn $with(x: &Array, axes: impl AxisSet, options: FftOptions) -> Array {
            transform($kind, x, axes.listed(), options)
        }
    )*};
}

transforms! {
    /// The complex spectrum along `axes`.
    fft, fft_with: Forward;
    /// The inverse of [`fft()`].
    ifft, ifft_with: Inverse;
    /// The spectrum of a real array. The last of `axes` keeps only the `n / 2 + 1` bins that the others mirror.
    rfft, rfft_with: RealForward;
    /// The inverse of [`rfft()`]. The last of `axes` gets `2 * (bins - 1)` samples: for an odd number, give the lengths.
    irfft, irfft_with: RealInverse;
}

#[track_caller]
fn transform(kind: FftKind, x: &Array, listed: Option<List>, options: FftOptions) -> Array {
    let op = kind.name();
    let axes: Axes = match listed {
        Some(listed) => x.distinct_axes(op, &listed, x.ndim()),
        None => (0..x.ndim()).collect(),
    };
    let lengths = lengths(kind, x, &axes, options.lengths);
    let domain = if kind == RealForward { Domain::Float } else { Domain::Inexact };
    let mut x = x.promoted(op, domain).widened();
    if kind != RealForward {
        x = x.cast(if x.dtype().real() == F64 { C128 } else { C64 }, x.is_weak());
    }

    // Only the last axis is real, so it comes first on the way out and last on the way back.
    let is_inverse = matches!(kind, Inverse | RealInverse);
    let others = if is_inverse { Inverse } else { Forward };
    for step in 0..axes.len() {
        let i = if is_inverse { step } else { axes.len() - 1 - step };
        let (kind, axis, length) = (if i + 1 == axes.len() { kind } else { others }, axes[i], lengths[i]);
        x = resized(&x, axis, if kind == RealInverse { length / 2 + 1 } else { length });
        x = bind(Primitive::Fft { kind, axis, length }, &[&x]);
    }

    let points: f64 = lengths.iter().map(|&length| length as f64).product();
    match (options.norm, is_inverse) {
        (Norm::Backward, false) | (Norm::Forward, true) => x,
        (Norm::Ortho, _) => scaled(&x, points.sqrt().recip()),
        _ => scaled(&x, points.recip()),
    }
}

/// The length in time of each of `axes`.
#[track_caller]
fn lengths(kind: FftKind, x: &Array, axes: &[usize], given: Option<List>) -> Shape {
    let (op, ty) = (kind.name(), x.ty());
    let mut lengths: Shape = axes.iter().map(|&axis| ty.shape[axis]).collect();
    if axes.is_empty() && matches!(kind, RealForward | RealInverse) {
        fail(op, format_args!("needs at least one axis of {ty} to transform"));
    }
    if let Some(given) = given {
        if given.len() != axes.len() {
            fail(op, format_args!("the axes {axes:?} of {ty} need one length each, but got {given:?}"));
        }
        lengths = sizes(op, given);
    } else if let (RealInverse, Some(last)) = (kind, lengths.last_mut()) {
        *last = 2 * last.saturating_sub(1);
    }
    if lengths.contains(&0) {
        fail(op, format_args!("cannot transform {ty} with the lengths {lengths:?}. Give lengths of 1 or more"));
    }
    lengths
}

/// `x` cut, or padded with zeros, to `size` along an axis.
#[track_caller]
fn resized(x: &Array, axis: usize, size: usize) -> Array {
    match signed(size) - signed(x.shape()[axis]) {
        0 => x.clone(),
        high => {
            let zero = Array::constant(x.dtype(), x.is_weak(), Scalar::Int(0));
            x.pad_axis(axis, Padding { high, ..Padding::default() }, &zero)
        }
    }
}

/// Multiplies the parts of a complex number one by one, which a compiled transform does as it writes them.
#[track_caller]
fn scaled(x: &Array, factor: f64) -> Array {
    if x.dtype().is_complex() { super::complex(x.real() * factor, x.imag() * factor) } else { x * factor }
}

/// Moves the frequency 0 from the start of each of `axes` to the middle.
#[track_caller]
pub fn fftshift(x: &Array, axes: impl AxisSet) -> Array {
    rolled_halfway(x, &x.axis_set("fftshift", axes.listed()), 1)
}

/// The inverse of [`fftshift`].
#[track_caller]
pub fn ifftshift(x: &Array, axes: impl AxisSet) -> Array {
    rolled_halfway(x, &x.axis_set("ifftshift", axes.listed()), -1)
}

#[track_caller]
fn rolled_halfway(x: &Array, axes: &[usize], direction: isize) -> Array {
    x.roll(axes.iter().map(|&axis| direction * signed(x.shape()[axis] / 2)).collect::<List>(), axes)
}

/// The frequency of each bin of [`fft()`], for `length` samples that are `spacing` apart.
///
/// ```
/// # use tracelift::prelude::*;
/// assert_eq!(fft::fftfreq(4, 0.5, F64).to_vec::<f64>(), [0.0, 0.5, -1.0, -0.5]);
/// ```
#[track_caller]
pub fn fftfreq(length: usize, spacing: f64, dtype: DType) -> Array {
    let bins = arange(length, F64);
    frequencies("fftfreq", bins.less(length.div_ceil(2)).select(&bins, &bins - length), length, spacing, dtype)
}

/// The frequency of each bin of [`rfft()`], for `length` samples that are `spacing` apart.
#[track_caller]
pub fn rfftfreq(length: usize, spacing: f64, dtype: DType) -> Array {
    frequencies("rfftfreq", arange(length / 2 + 1, F64), length, spacing, dtype)
}

#[track_caller]
fn frequencies(op: &str, cycles: Array, length: usize, spacing: f64, dtype: DType) -> Array {
    if length == 0 || !dtype.is_inexact() {
        fail(op, format_args!("needs a length of 1 or more and a float type, but got {length} and {dtype}"));
    }
    (cycles / (length as f64 * spacing)).astype(dtype)
}
