//! Factorisations.

use tracelift_ir::Linalg;

use super::Promoted;
use crate::ops::eye_offset;
use crate::tracing::Array;

/// The lower triangular `l` with `l lᴴ = (a + aᴴ) / 2`. The upper factor is `l.mt().conj()`.
///
/// The triangle is NaN unless the matrix is positive definite.
///
/// ```
/// # use tracelift::prelude::*;
/// let l = linalg::cholesky(&array([[4.0, 2.0], [2.0, 10.0]]));
/// assert_eq!(l.to_vec::<f64>(), [2.0, 0.0, 1.0, 3.0]);
/// ```
#[track_caller]
pub fn cholesky(a: &Array) -> Array {
    let [factor] = Promoted::square("cholesky", a).symmetrised().apply(Linalg::Cholesky);
    factor
}

/// `(rows, l, u)` by partial pivoting: row `i` of `l u` is row `rows[i]` of `a`.
///
/// For `a` of `[m, n]` and `k = min(m, n)`, `rows` is `i32[m]`, `l` is `[m, k]` and lower triangular with ones on its
/// diagonal, and `u` is `[k, n]` and upper triangular.
///
/// ```
/// # use tracelift::prelude::*;
/// let a = array([[1.0, 2.0], [4.0, 4.0]]);
/// let (rows, l, u) = linalg::lu(&a);
/// assert_eq!(l.matmul(&u).to_vec::<f64>(), a.take(&rows, 0).to_vec::<f64>());
/// ```
#[track_caller]
pub fn lu(a: &Array) -> (Array, Array, Array) {
    let [lu, _, rows] = Promoted::new("lu", a).apply(Linalg::Lu);
    let [m, n] = a.matrix_size();
    let k = m.min(n);
    let l = lu.slice_axis(0..k, -1).tril(-1) + eye_offset(m, k, 0, lu.dtype());
    (rows, l.cast_like(&lu), lu.slice_axis(0..k, -2).triu(0))
}

/// The factors of [`lu`] in one matrix, and the order of the rows, for [`lu_solve`](super::lu_solve).
///
/// The matrix holds `u`, and below the diagonal `l`. Unlike SciPy's pivots, `rows` is an order and not a list of swaps.
#[track_caller]
pub fn lu_factor(a: &Array) -> (Array, Array) {
    let [lu, _, rows] = Promoted::new("lu_factor", a).apply(Linalg::Lu);
    (lu, rows)
}

/// `(q, r)` with `q r = a`, where `q` has `min(m, n)` orthonormal columns and `r` is upper triangular.
///
/// It is differentiable where that many leading columns of `a` are independent.
#[track_caller]
pub fn qr(a: &Array) -> (Array, Array) {
    Promoted::new("qr", a).apply(Linalg::Qr { full: false }).into()
}

/// As [`qr`], but `q` is square, and `r` has the shape of `a`.
///
/// The added columns of `q` are any basis of their span, so only what does not depend on the choice has a derivative.
#[track_caller]
pub fn qr_full(a: &Array) -> (Array, Array) {
    Promoted::new("qr_full", a).apply(Linalg::Qr { full: true }).into()
}

/// The ascending eigenvalues of `(a + aᴴ) / 2`, and a matrix whose columns are orthonormal eigenvectors.
///
/// The vectors' signs are arbitrary, and those of a repeated eigenvalue have NaN for a derivative.
///
/// ```
/// # use tracelift::prelude::*;
/// let a = array([[2.0, 1.0], [1.0, 2.0]]);
/// let (values, vectors) = linalg::eigh(&a);
/// assert!(a.matmul(&vectors).allclose(&vectors * values, Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn eigh(a: &Array) -> (Array, Array) {
    Promoted::square("eigh", a).symmetrised().apply(Linalg::Eigh { vectors: true }).into()
}

/// The eigenvalues of [`eigh`] alone.
#[track_caller]
pub fn eigvalsh(a: &Array) -> Array {
    let [values] = Promoted::square("eigvalsh", a).symmetrised().apply(Linalg::Eigh { vectors: false });
    values
}

/// The eigenvalues of any square matrix, and a matrix whose columns are its eigenvectors. Both are complex.
///
/// The values ascend by real part, and then by imaginary part. Those of a real matrix are real or exact conjugate
/// pairs. Each vector has length 1, and its largest element is real, with either sign. A defective matrix gives vectors
/// that are dependent to rounding: [`schur`] is the stable way to work with one.
///
/// The vectors of a repeated eigenvalue have NaN for a derivative. The others have a first derivative even then, and
/// even if that eigenvalue is defective.
///
/// ```
/// # use tracelift::prelude::*;
/// let a = array([[0.0, -2.0], [2.0, 0.0]]);
/// let (values, vectors) = linalg::eig(&a);
/// assert!(values.allclose(complex(0.0, array([-2.0, 2.0])), Tolerance::default()).item::<bool>());
/// assert!(a.matmul(&vectors).allclose(&vectors * values, Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn eig(a: &Array) -> (Array, Array) {
    let [values, vectors] = Promoted::square("eig", a).apply(Linalg::Eig { vectors: true });
    let (order, last) = (values.argsort(-1), values.ndim() - 1);
    let columns = order.expand_dims(-2).broadcast_to(vectors.shape());
    (values.gather_along(last, &order), vectors.gather_along(last + 1, &columns))
}

/// The eigenvalues of [`eig`] alone. They are differentiable where the matrix is not defective.
///
/// ```
/// # use tracelift::prelude::*;
/// let growth = |a: &Array| linalg::eigvals(a).real().max(-1);
/// let slopes = grad(growth)(&array([[-1.0, -2.0], [2.0, -1.0]]));
/// assert!(slopes.allclose(0.5 * eye(2, F64), Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn eigvals(a: &Array) -> Array {
    let [values] = Promoted::square("eigvals", a).apply(Linalg::Eig { vectors: false });
    values.sort(-1)
}

/// Schur's form `(t, z)`, with `a = z t zᴴ`, where `z` is unitary and `t` has the eigenvalues on its diagonal.
///
/// `t` is upper triangular, except that a real one has a block `[[p, b], [c, p]]` on its diagonal for each pair of
/// eigenvalues `p ± √(b c)` that is not real. For a triangular `t`, cast `a` to a complex type.
///
/// The order of the eigenvalues and the signs or phases of the columns of `z` are arbitrary, so only what does not
/// depend on them has a derivative. It is infinite where eigenvalues repeat.
///
/// ```
/// # use tracelift::prelude::*;
/// let a = array([[1.0, 2.0], [3.0, 4.0]]);
/// let (t, z) = linalg::schur(&a);
/// assert_eq!(t.at(s![1, 0]).item::<f64>(), 0.0);
/// assert!(z.matmul(&t).matmul(&z.t()).allclose(&a, Tolerance::default()).item::<bool>());
/// ```
#[track_caller]
pub fn schur(a: &Array) -> (Array, Array) {
    Promoted::square("schur", a).apply(Linalg::Schur).into()
}

/// The reduced singular value decomposition `(u, s, vh)`, with `a = u diag(s) vh` and `s` descending.
///
/// This is NumPy's `full_matrices=False`. The vectors' signs are arbitrary, and those of a repeated singular value
/// have NaN for a derivative.
///
/// ```
/// # use tracelift::prelude::*;
/// let a = array([[0.0, 2.0], [3.0, 0.0], [0.0, 0.0]]);
/// let (u, s, vh) = linalg::svd(&a);
/// assert_eq!((u.shape(), s.shape(), vh.shape()), (&[3, 2][..], &[2][..], &[2, 2][..]));
/// assert!(((u * s).matmul(&vh) - a).abs().max(..).item::<f64>() < 1e-14);
/// ```
#[track_caller]
pub fn svd(a: &Array) -> (Array, Array, Array) {
    let [s, u, vh] = Promoted::new("svd", a).apply(Linalg::Svd { vectors: true, full: false });
    (u, s, vh)
}

/// As [`svd`], but `u` and `vh` are square. The added vectors are as those of [`qr_full`].
#[track_caller]
pub fn svd_full(a: &Array) -> (Array, Array, Array) {
    let [s, u, vh] = Promoted::new("svd_full", a).apply(Linalg::Svd { vectors: true, full: true });
    (u, s, vh)
}

/// The singular values of [`svd`] alone.
#[track_caller]
pub fn svdvals(a: &Array) -> Array {
    let [values] = Promoted::new("svdvals", a).apply(Linalg::Svd { vectors: false, full: false });
    values
}
