//! The rules by which results must agree.

use tracelift::prelude::*;
use tracelift_ir::Scalar;

use crate::tensor::Tensor;

/// A case's `tol`: `None` for the default of each dtype, 0 for equality, or else a relative tolerance.
pub type Rule = Option<f64>;

/// The same bits, but for those of a NaN.
pub const EXACT: Rule = Some(0.0);

/// Describes the first difference, if there is one.
pub fn compare(got: &[Tensor], want: &[Tensor], rule: Rule) -> Result<(), String> {
    if got.len() != want.len() {
        return Err(format!("got {} results, want {}", got.len(), want.len()));
    }
    for (k, (got, want)) in got.iter().zip(want).enumerate() {
        if (got.dtype, &got.shape) != (want.dtype, &want.shape) {
            return Err(format!("result {k} is {}{:?}, want {}{:?}", got.dtype, got.shape, want.dtype, want.shape));
        }
        if let Some(i) = (0..want.data.len()).find(|&i| !agree(got.data[i], want.data[i], want.dtype, rule)) {
            return Err(format!("element {i} of result {k} is {:?}, want {:?}", got.data[i], want.data[i]));
        }
    }
    Ok(())
}

fn agree(got: Scalar, want: Scalar, dtype: DType, rule: Rule) -> bool {
    let (got, want) = match (got, want) {
        (Scalar::Float(got), Scalar::Float(want)) => ([got, 0.0], [want, 0.0]),
        (Scalar::Complex(a, b), Scalar::Complex(c, d)) => ([a, b], [c, d]),
        _ => return got == want,
    };
    // A part that is not finite must match as it is, and then takes no share in the distance.
    let same = |i: usize| got[i].to_bits() == want[i].to_bits() || (got[i].is_nan() && want[i].is_nan());
    let gap = |i: usize| if same(i) { 0.0 } else { got[i] - want[i] };
    let magnitude = |i: usize| if want[i].is_finite() { want[i] } else { 0.0 };
    let (distance, size) = (gap(0).hypot(gap(1)), magnitude(0).hypot(magnitude(1)));
    match rule {
        Some(0.0) => same(0) && same(1),
        Some(relative) => distance <= relative * size,
        None => distance <= default_tolerance(dtype) * (1.0 + size),
    }
}

fn default_tolerance(dtype: DType) -> f64 {
    match dtype.real() {
        F16 => 4e-3,
        BF16 => 3e-2,
        F32 => 5e-5,
        _ => 1e-9,
    }
}

#[test]
fn only_near_values_agree() {
    let floats = |got, want, rule| agree(Scalar::Float(got), Scalar::Float(want), F64, rule);
    assert!(floats(1.0 + 1e-10, 1.0, None) && !floats(1.0 + 1e-8, 1.0, None));
    assert!(floats(-f64::NAN, f64::NAN, EXACT) && !floats(f64::NAN, 1.0, None) && !floats(1.0, f64::NAN, None));
    assert!(!floats(f64::MAX, f64::INFINITY, None) && !floats(f64::NEG_INFINITY, f64::INFINITY, Some(1.0)));
    assert!(floats(-0.0, 0.0, None) && !floats(-0.0, 0.0, EXACT) && !floats(2e-300, 1e-300, Some(1e-3)));
}
