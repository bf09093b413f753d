//! Determinants.

use super::Promoted;
use crate::Array;
use crate::ir::Linalg;
use crate::ops::arange;

/// The determinant. Its first three derivatives are right at singular matrices too.
#[track_caller]
pub fn det(a: &Array) -> Array {
    let promoted = Promoted::square("det", a);
    let a = &promoted.matrices;
    if let [2 | 3, _] = a.matrix_size() {
        // The polynomial is cheaper than pivoting, and exact for small integers.
        let terms = a.slice_axis(0..1, -2) * small_cofactors(a).slice_axis(0..1, -2);
        return promoted.restore(terms.sum([-2, -1]));
    }
    let [det] = promoted.apply(Linalg::Det);
    det
}

/// The determinant's sign and the logarithm of its absolute value, which cannot overflow.
///
/// A complex determinant's sign has modulus 1. A singular matrix gives 0 and -inf.
///
/// ```
/// # use tracelift::prelude::*;
/// let (sign, log) = linalg::slogdet(&(-1e200 * eye(3, F64)));
/// assert_eq!((sign.item::<f64>(), log.item::<f64>().round()), (-1.0, 1382.0));
/// ```
#[track_caller]
pub fn slogdet(a: &Array) -> (Array, Array) {
    Promoted::square("slogdet", a).apply(Linalg::LogDet).into()
}

/// The cofactors of matrices up to 3 by 3, as polynomials in their elements.
#[track_caller]
pub(crate) fn small_cofactors(a: &Array) -> Array {
    match a.matrix_size() {
        [0 | 1, _] => a.ones_like(),
        [2, _] => {
            let (index, opposite) = (arange(2, crate::DType::I32), a.flip([-2, -1]));
            index.expand_dims(1).equal(&index).select(&opposite, -&opposite)
        }
        _ => {
            let (next, last) = (a.roll(-1, -2), a.roll(-2, -2));
            next.roll(-1, -1) * last.roll(-2, -1) - next.roll(-2, -1) * last.roll(-1, -1)
        }
    }
}
