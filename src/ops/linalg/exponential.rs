//! The matrix exponential, by scaling and squaring (Higham, 2005).

use super::{MatrixNorm, Promoted, matrix_norm, solve};
use crate::DType::{F64, I32};
use crate::fori_loop;
use crate::ops::eye;
use crate::tracing::{Array, at_caller};

/// The exponential of each matrix. One that is not finite gives NaN.
///
/// ```
/// # use tracelift::prelude::*;
/// let shear = linalg::expm(&array([[0.0, 3.0], [0.0, 0.0]]));
/// assert!(shear.allclose(array([[1.0, 3.0], [0.0, 1.0]]), Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn expm(a: &Array) -> Array {
    let promoted = Promoted::square("expm", a);
    let a = &promoted.matrices;
    if a.size() == 0 {
        return promoted.restore(a.clone());
    }
    // The degree of the approximant, and the norm up to which it is exact to rounding.
    let (degree, reach) = if a.dtype().real() == F64 { (13, 5.37) } else { (7, 3.92) };
    promoted.restore(at_caller(|| {
        let norm = matrix_norm(&a.stop_gradient(), MatrixNorm::MaxColumnSum).expand_dims([-2, -1]);
        let halvings = norm.isfinite().select((&norm / reach).log2().ceil().maximum(0), 0);
        let scaled = norm.isfinite().select(a * (-&halvings).exp2(), f64::NAN);
        let square = |step: &Array, x: &Array| {
            // A matrix that is done is squared as zeros, lest it overflow and put NaN in the slopes.
            let goes_on = step.less(&halvings);
            let factor = goes_on.select(x, 0);
            goes_on.select(factor.matmul(&factor), x)
        };
        fori_loop(0, halvings.max(..).astype(I32), square, &pade(&scaled, degree))
    }))
}

/// `p(a) / p(-a)`, the diagonal Padé approximant of an odd `degree`.
fn pade(a: &Array, degree: usize) -> Array {
    let mut coefficients = vec![1.0];
    for k in 0..degree {
        coefficients.push(coefficients[k] * (degree - k) as f64 / ((2 * degree - k) * (k + 1)) as f64);
    }
    let mut even_powers = vec![eye(a.matrix_size()[0], a.dtype()), a.matmul(a)];
    while even_powers.len() <= degree / 2 {
        even_powers.push(even_powers[even_powers.len() - 1].matmul(&even_powers[1]));
    }
    let part = |parity: usize| -> Array {
        even_powers.iter().zip(coefficients[parity..].iter().step_by(2)).map(|(power, &c)| power * c).sum()
    };
    let (even, odd) = (part(0), a.matmul(&part(1)));
    solve(&(&even - &odd), &(even + odd))
}
