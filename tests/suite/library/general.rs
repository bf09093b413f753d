//! Eigenvalues of general matrices, Schur's form, and the functions and equations that are built on it.

use tracelift::linalg::*;
use tracelift::prelude::*;

use super::{assert_close, assert_refused, assert_same_on_any_threads, random};
use crate::support::floats;

#[track_caller]
fn check<X: Tree, Y: Tree>(f: impl Fn(&X) -> Y + Send + Sync, x: &X) {
    check_grads(jit(f), x, 2).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn eigenvectors_have_derivatives_to_second_order() {
    // A product of two elements does not depend on the vector's sign, but does on its length and phase.
    check(|a: &Array| (eig(a).0, eig(a).1.square()), &random(&[2, 4, 4], F64, 0));
    check(eig, &random(&[3, 3], C128, 1));
}

#[test]
fn a_vector_has_a_derivative_though_other_values_repeat() {
    let repeated = array([1.0, 1.0, 1.0, 3.0]).diag(0);
    let rank_one = (arange(4, F64) + 1).outer(&array([0.1, 0.2, 0.3, 0.4]));
    let a = stack([repeated.update(s![0, 1]).set(1.0), repeated.clone(), ones([4, 4], F64), rank_one], 0);
    let largest = |a: &Array| (eig(a).1.at(s![.., .., -1]).square(), eigvals(a).at(s![.., -1]));
    check_grads(jit(largest), &a, 1).unwrap();
    let symmetric = |a: &Array| (eigh(a).1.at(s![.., -1]).square(), svd(a).0.at(s![.., 0]).square());
    check_grads(jit(symmetric), &repeated, 1).unwrap();

    let vectors: [fn(&Array) -> Array; 3] = [|a| eig(a).1.real(), |a| eigh(a).1, |a| svd(a).0];
    for vectors in vectors {
        let of_repeated = |a: &Array| vectors(a).at(s![.., 1]).sum(..);
        assert!(grad(of_repeated)(&repeated).isnan().any(..).item::<bool>());
        assert!(jvp(of_repeated, &repeated, &random(&[4, 4], F64, 0)).1.item::<f64>().is_nan());
    }
}

#[test]
fn a_real_form_with_blocks_has_derivatives_to_second_order() {
    // Pairs of eigenvalues lie on both sides of the cuts between halves.
    let a = random(&[12, 5, 5], F64, 2);
    let starts = schur(&a).0.diagonal(-1, -2, -1).not_equal(0).any(0);
    assert!(starts.sum(0).item::<i64>() >= 3, "{starts}");
    check(|a: &Array| schur(a).map_leaves(Array::square), &a);
}

#[test]
fn the_form_of_a_rotation_has_a_derivative() {
    let (a, da) = (array([[0.6, -0.8], [0.8, 0.6]]), random(&[2, 2], F64, 0));
    let rebuilt = |a: &Array| {
        let (t, z) = schur(a);
        z.matmul(&t).matmul(&z.t())
    };
    assert_close(&jvp(rebuilt, &a, &da).1, &da, 1e-14);
}

#[test]
fn functions_have_second_derivatives_at_a_defective_matrix() {
    let a = array([[2.0, 1.0, 0.0], [0.0, 2.0, 1.0], [0.0, 0.0, 2.0]]);
    check(|a: &Array| (sqrtm(a), logm(a)), &a);
    let equations = |(a, q): &(Array, Array)| (solve_sylvester(a, &a.square(), q), solve_discrete_lyapunov(a, q));
    check(equations, &(a, random(&[2, 3, 3], F64, 0)));
}

#[test]
fn what_is_not_finite_gives_nan_and_spoils_no_neighbour() {
    for bad in [f64::NAN, f64::INFINITY] {
        let good = random(&[3, 3], F64, 0) + 3 * eye(3, F64);
        let a = stack([good.update(s![2, 0]).set(bad), good.clone()], 0);
        let all = |a: &Array| (eig(a), schur(a), [sqrtm(a), logm(a), solve_continuous_lyapunov(a, &eye(3, F64))]);
        for (found, right) in all(&a).leaves().into_iter().zip(all(&good).leaves()) {
            assert!(found.at(s![0]).isnan().all(..).item::<bool>(), "{found}");
            assert_close(&found.at(s![1]), right, 1e-13);
        }
    }
}

#[test]
fn a_result_that_is_not_real_needs_a_complex_type() {
    let a = array([[-4.0, 0.0], [0.0, -4.0]]);
    assert!(stack([sqrtm(&a), logm(&a), logm(&ones([2, 2], F64).triu(1))], 0).isnan().all(..).item::<bool>());
    // The two zeros in the imaginary parts differ in sign.
    let a = complex(a, array([[0.0, 0.0], [0.0, -0.0]]));
    assert_close(&sqrtm(&a), &(complex(0.0, 2.0) * eye(2, F64)), 1e-15);
    assert_close(&logm(&a), &(complex(4_f64.ln(), std::f64::consts::PI) * eye(2, F64)), 1e-15);
}

#[test]
fn a_singular_covariance_has_a_root_and_a_nilpotent_matrix_has_none() {
    let samples = random(&[20, 6, 2], F64, 0);
    let outer = |x: Array| x.outer(&x);
    let whole = [ones([6], F64), arange(6, F64), arange(6, F64) % 2, 0.1 * ones([6], F64)].map(outer);
    let others = [zeros([6, 6], F64), array([1.0, 0.0, 0.0, 4.0, 0.0, 0.0]).diag(0)];
    let a = concatenate([samples.matmul(&samples.mt()), stack(whole, 0), stack(others, 0)], 0);
    let root = sqrtm(&a);
    assert_close(&root.matmul(&root), &a, 1e-13);
    assert_close(&root.mt(), &root, 1e-6);
    assert_close(&sqrtm(&a.astype(C128)), &root, 1e-6);
    assert!(!sqrtm(&eye_offset(2, 2, 1, F64)).isfinite().all(..).item::<bool>());
}

#[test]
fn a_jordan_block_with_no_root_has_none_in_any_basis() {
    let basis = eye(4, F64) + 0.2 * random(&[30, 4, 4], F64, 0);
    for dtype in [F32, F64] {
        let are_finite = |value: f64, coupling: f64| {
            let a = array([value, value, 1.0, 2.0]).diag(0).update(s![0, 1]).set(coupling);
            let a = basis.matmul(&a).matmul(&inv(&basis)).astype(dtype);
            [sqrtm(&a), logm(&a)].map(|x| x.isfinite().all([1, 2]).sum(0).item::<i64>())
        };
        assert_eq!([are_finite(0.0, 1.0), are_finite(-1.0, 1.0)], [[0, 0]; 2]);
        assert_eq!([are_finite(0.0, 0.0), are_finite(0.05, 1.0)], [[30, 0], [30, 30]]);
    }
    // Rounding its elements does not bring this one any nearer to such a block.
    let a = array([[1e-10, 1.0], [0.0, 1e-10]]);
    assert_close(&(sqrtm(&a).at(s![0, 1]) / 5e4), &array(1.0), 1e-14);
    assert_close(&(logm(&a).at(s![0, 1]) / 1e10), &array(1.0), 1e-14);
}

#[test]
fn small_roots_of_a_polynomial_keep_their_digits() {
    let roots = [1e-12, 1e-6, 1.0, 1e6, 1e12];
    let times = |p: Array, root: &f64| p.convolve(&array([1.0, -root]), Overlap::Full);
    let coefficients = roots.iter().fold(array([1.0]), times);
    let companion = eye_offset(5, 5, -1, F64).update(s![0]).set(-coefficients.at(s![1..]));
    assert_close(&(eigvals(&companion) / array(roots)), &ones([5], F64), 1e-12);
}

#[test]
fn types_and_empty_shapes() {
    let (values, vectors) = eig(&eye(2, BF16));
    assert_eq!([values.dtype(), vectors.dtype(), sqrtm(&eye(2, F16)).dtype()], [C64, C64, F16]);
    assert_eq!(floats(&sqrtm(&array([[9]]))), [3.0]);
    for shape in [[2, 0, 0], [0, 2, 2]] {
        let all = |a: &Array| [eig(a).1.real(), schur(a).0, sqrtm(a), logm(a), solve_sylvester(a, a, a)];
        let a = zeros(shape, F64);
        assert!(jvp(all, &a, &a).1.iter().all(|x| x.shape() == shape));
        assert_eq!(matrix_rank(&a).to_vec::<i64>(), vec![0; shape[0]]);
    }
}

#[test]
fn a_large_matrix_has_the_same_bits_on_any_threads() {
    let a = random(&[200, 200], F64, 0);
    assert_same_on_any_threads(|| eig(&a).1.real());
    assert!(eig(&a).0.equal(eigvals(&a)).all(..).item::<bool>());
}

#[test]
fn a_truncated_solution_has_second_derivatives_where_singular_values_repeat() {
    let options = RankOptions::default().rcond(0.3);
    let a = array([2.0, 2.0, 0.2, 0.2]).diag(0).pad([(0, 1), (0, 0)], 0);
    check(|a: &Array| (lstsq_with(a, &arange(5, F64), options), pinv_with(&a.t(), options)), &a);
}

#[test]
fn a_long_tridiagonal_system_is_solved_with_its_gradient() {
    // The diagonal is 0, so every step exchanges rows.
    let (n, bands) = (10_000, [1.0, 0.0, -1.0]);
    let [below, diagonal, above] = bands.map(|x| full([n], x, F64));
    let b = random(&[2, n, 1], F64, 0);
    let x = tridiagonal_solve(&below, &diagonal, &above, &b);
    let wide = x.pad([(0, 0), (1, 1), (0, 0)], 0);
    assert_close(&(wide.slice_axis(0..n, 1) - wide.slice_axis(2..n + 2, 1)), &b, 1e-12);
    // The matrix is skew, so its transpose gives the opposite solution.
    let slopes = grad(|c: &Array| (tridiagonal_solve(&below, &diagonal, &above, c) * &b).sum(..))(&b);
    assert_close(&slopes, &-x, 1e-12);
}

#[test]
fn triangles_are_listed_in_the_order_of_their_masks() {
    for (rows, columns, k) in [(3, 5, 1), (5, 2, -2), (2, 2, isize::MAX), (2, 2, isize::MIN), (0, 3, 0)] {
        let numbers = arange(rows * columns, I64).reshape([rows, columns]) + 1;
        let kinds =
            [(tril_indices(rows, columns, k), numbers.tril(k)), (triu_indices(rows, columns, k), numbers.triu(k))];
        for ((i, j), kept) in kinds {
            let right: Vec<i64> = kept.to_vec().into_iter().filter(|&number| number > 0).collect();
            assert_eq!((i * columns + j + 1).to_vec::<i64>(), right);
        }
    }
}

#[test]
fn misuse_is_refused() {
    let (a, b) = (eye(3, F64), ones([3], F64));
    // These are SciPy's pivots, and not an order.
    assert_refused(|| lu_solve(&a, &array([2, 2, 2]), &b), "must be an order of the rows");
    assert_refused(|| lu_solve(&a, &array([1, 2, 3]), &b), "lacks row 0");
    assert_refused(|| lu_solve(&a, &array([0, 1, -1]), &b), "lacks row 2");
    assert_refused(|| lu_solve(&a, &b, &b), "needs an integer for each row");
    assert_refused(|| tridiagonal_solve(&b.at(s![1..]), &b, &b, &b), "Each band must have 3 elements");
    assert_refused(|| solve_sylvester(&a, &eye(2, F64), &a), "`q` must be 3 by 2");
    assert_refused(|| schur(&b), "needs square matrices");
    assert_refused(|| matrix_rank(&(&a / 0)), "has no rank");
    assert_refused(|| tril_indices(1 << 40, 1 << 40, 0), "too many positions");
}
