use tracelift::linalg::*;
use tracelift::prelude::*;

use super::{assert_close, assert_refused, assert_same_on_any_threads, gap, random};
use crate::support::{assert_absolute, assert_relative, assert_same};

const TYPES: [(DType, f64); 4] = [(F32, 2e-4), (F64, 1e-12), (C64, 2e-4), (C128, 1e-12)];

fn adjoint(a: &Array) -> Array {
    a.mt().conj()
}

#[track_caller]
fn assert_orthonormal(q: &Array, tolerance: f64) {
    let gram = adjoint(q).matmul(q);
    assert_close(&gram, &eye(gram.shape()[gram.ndim() - 1], F64).broadcast_to(gram.shape()), tolerance);
}

/// Checks every factorisation that takes any matrix, by multiplying it out.
fn check_factors(a: &Array, tolerance: f64) {
    let (rows, l, u) = lu(a);
    assert_close(&l.matmul(&u), &a.at(s![&rows]), tolerance);
    for (q, r) in [qr(a), qr_full(a)] {
        assert_close(&q.matmul(&r.triu(0)), a, tolerance);
        assert_orthonormal(&q, tolerance);
    }
    for (u, s, vh) in [svd(a), svd_full(a)] {
        let k = s.size();
        assert_close(&(u.slice_axis(0..k, 1) * &s).matmul(&vh.slice_axis(0..k, 0)), a, tolerance);
        assert_close(&s.sort_descending(0), &svdvals(a), tolerance);
        assert_orthonormal(&u, tolerance);
        assert_orthonormal(&adjoint(&vh), tolerance);
    }
}

fn check_eigh(a: &Array, tolerance: f64) {
    let (w, v) = eigh(a);
    assert_close(&(&v * &w).matmul(&adjoint(&v)), &(0.5 * (a + adjoint(a))), tolerance);
    assert_close(&w.sort(0), &eigvalsh(a), tolerance);
    assert_orthonormal(&v, tolerance);
}

#[test]
fn factors_multiply_back_in_every_type_and_shape() {
    for (dtype, tolerance) in TYPES {
        for shape in [[1, 1], [20, 20], [19, 5], [9, 21], [0, 3], [3, 0]] {
            check_factors(&random(&shape, dtype, 0), tolerance);
        }
        check_eigh(&random(&[20, 20], dtype, 0), tolerance);
    }
}

#[test]
fn deficient_matrices_are_factorised_too() {
    for n in [5, 52] {
        let low_rank = random(&[n, 2], F64, 0).matmul(&random(&[2, n], F64, 1));
        for a in [low_rank, zeros([n, n], F64), eye(n, F64), ones([n, n], F64), eye_offset(n, n, 1, F64)] {
            check_factors(&a, 1e-12);
            check_eigh(&a, 1e-12);
        }
    }
}

#[test]
fn singular_values_descend_when_most_are_zero() {
    assert!(svdvals(&ones([100, 100], F64)).to_vec::<f64>().is_sorted_by(|x, y| x >= y));
    let graded = random(&[140, 140], F32, 0) * (-arange(140, F32)).exp2();
    let (u, s, vh) = svd(&graded);
    assert!(s.to_vec::<f32>().is_sorted_by(|x, y| x >= y));
    assert_close(&(u.slice_axis(0..2, 0) * s).matmul(&vh), &graded.slice_axis(0..2, 0), 1e-5);
}

#[test]
fn solves_leave_no_residual() {
    for (dtype, tolerance) in TYPES {
        for n in [3, 7, 35] {
            let (a, b) = (random(&[2, n, n], dtype, 0), random(&[2, n, 3], dtype, 1));
            assert_close(&a.matmul(&solve(&a, &b)), &b, 10.0 * tolerance);
            let definite = a.matmul(&adjoint(&a)) + eye(n, dtype);
            let l = cholesky(&definite);
            assert_close(&l.matmul(&adjoint(&l)), &definite, tolerance);
            assert_close(&definite.matmul(&cho_solve(&l, &b)), &b, tolerance);
            assert_close(&definite.triu(0).matmul(&solve_triangular(&definite, &b, Triangle::Upper)), &b, tolerance);
            let (sign, log) = slogdet(&a);
            assert_close(&(sign * log.exp() / det(&a)), &ones(2, F64), tolerance);
            assert_close(&(2.0 * log), &slogdet(&a.matmul(&adjoint(&a))).1, 100.0 * tolerance);
        }
    }
}

#[test]
fn batch_axes_broadcast_and_a_shared_matrix_is_factorised_once() {
    let (a, b) = (random(&[2, 1, 8, 8], F64, 0), random(&[4, 1, 3, 8, 2], F64, 1));
    assert_close(&a.matmul(&solve(&a, &b)), &b.broadcast_to([4, 2, 3, 8, 2]), 1e-12);

    let (a, b) = (random(&[8, 8], F64, 0), random(&[5, 8], F64, 1));
    let mapped = vmap(solve, (None, 0));
    assert_close(&mapped(&a, &b), &solve(&a, &b.t()).t(), 1e-12);
    assert!(!trace(mapped)(&a, &b).to_string().contains("[5,8,8]"));
}

#[test]
fn singular_and_indefinite_matrices_give_what_jax_gives() {
    for n in [2, 5, 12] {
        let singular = ones([n, n], F64);
        assert_eq!(det(&singular).item::<f64>().to_bits(), 0);
        let (sign, log) = slogdet(&singular);
        assert_eq!((sign.item::<f64>(), log.item::<f64>()), (0.0, f64::NEG_INFINITY));
        assert!(!inv(&singular).isfinite().any(..).item::<bool>());
        let factors = cholesky(&stack([singular, eye(n, F64)], 0)).unstack(0);
        assert!(factors[0].isnan().array_equal(&tri(n, n, 0, Bool)).item::<bool>());
        assert_close(&factors[1], &eye(n, F64), 0.0);
    }
}

#[test]
fn an_element_that_is_not_finite_gives_nan() {
    for n in [4, 9] {
        let spoiled = |value: f64| (random(&[n, n], F64, 0) + 9.0 * eye(n, F64)).update(s![2, 1]).set(value);
        for a in [spoiled(f64::NAN), spoiled(f64::INFINITY)] {
            for result in [svd(&a).0, svdvals(&a), eigh(&a).1, eigvalsh(&a), qr(&a).1, pinv(&a), cholesky(&a)] {
                assert!(result.isnan().any(..).item::<bool>());
            }
        }
        let a = spoiled(f64::NAN);
        assert!([det(&a), slogdet(&a).0, inv(&a).sum(..)].iter().all(|x| x.item::<f64>().is_nan()));
    }
}

#[test]
fn huge_and_tiny_elements_do_not_overflow_on_the_way() {
    let a = random(&[8, 8], F64, 0);
    for scale in [1e-300, 1e300] {
        let scaled = &a * scale;
        assert_close(&(svdvals(&scaled) / scale), &svdvals(&a), 1e-13);
        assert_close(&(eigvalsh(&scaled) / scale), &eigvalsh(&a), 1e-13);
        assert_close(&(qr(&scaled).1 / scale), &qr(&a).1, 1e-13);
        assert_close(&(inv(&scaled) * scale), &inv(&a), 1e-12);
        assert_close(&(norm(&scaled, 0) / scale), &norm(&a, 0), 1e-15);
        assert_close(&(vector_norm(&scaled, 3.0, ..) / scale), &vector_norm(&a, 3.0, ..), 1e-15);
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let a = random(&[9, 40, 40], F32, 0);
    assert_same_on_any_threads(|| svd(&a).0);
    assert_same_on_any_threads(|| inv(&a));
}

#[test]
fn one_large_matrix_has_the_same_bits_on_any_threads() {
    for (n, dtype, tolerance) in [(421, F64, 1e-11), (270, C64, 1e-3)] {
        let a = random(&[n, n], dtype, 0);
        let definite = a.matmul(&adjoint(&a)) + eye(n, dtype) * n;
        assert_same_on_any_threads(|| inv(&a));
        assert_same_on_any_threads(|| cholesky(&definite));
        assert_same_on_any_threads(|| qr(&a).0);
        assert_same_on_any_threads(|| eigh(&definite).1);

        let ((rows, l, u), factor, (q, r), (w, v)) = (lu(&a), cholesky(&definite), qr(&a), eigh(&definite));
        assert_close(&l.matmul(&u), &a.take(&rows, 0), tolerance);
        assert_close(&definite.matmul(&solve(&definite, &a)), &a, tolerance);
        assert_close(&factor.matmul(&adjoint(&factor)), &definite, tolerance);
        assert_close(&q.matmul(&r), &a, tolerance);
        assert_close(&(&v * w).matmul(&adjoint(&v)), &definite, tolerance);
        assert!(cholesky(&definite.update(s![-1, -1]).set(-1.0)).at(s![0, 0]).isnan().item::<bool>());
    }
}

/// The rows below a column's head matter to its reflection only through their inner products, so their own `r` can
/// stand in for them. That matrix is small enough to be factorised whole.
#[test]
fn a_tall_matrix_is_factorised_in_leaves_with_the_same_signs() {
    for (dtype, tolerance) in TYPES {
        let a = random(&[2471, 5], dtype, 0);
        let (q, r) = qr(&a);
        assert_close(&r, &qr(&concatenate([a.at(s![..5]), qr(&a.at(s![5..])).1], 0)).1, tolerance);
        assert_close(&q.matmul(&r), &a, tolerance);
        assert_orthonormal(&q, tolerance);
        assert_same_on_any_threads(|| qr(&a).0);
        assert!(jit(|a: &Array| qr(a).1)(&a).equal(&r).all(..).item::<bool>());
    }
    let (a, probes) = (random(&[2053, 3], F64, 0), random(&[2053, 3], F64, 1));
    let (q, r) = qr_full(&a);
    assert_close(&q.matmul(&r), &a, 1e-12);
    assert_close(&q.t().matmul(&q.matmul(&probes)), &probes, 1e-12);
}

/// Rows of up to four elements are read by code of their own, and the scales are found from the bits of each part.
#[test]
fn thin_matrices_of_any_scale_multiply_back() {
    for ((dtype, tolerance), n) in TYPES.into_iter().flat_map(|ty| [1, 2, 3, 4, 9].map(|n| (ty, n))) {
        let (a, far) = (random(&[13_001, n], dtype, 0), if matches!(dtype, F32 | C64) { 100 } else { 900 });
        let scales: Vec<f64> = (0..n).map(|j| 2_f64.powi([far, -far, 0][j % 3])).collect();
        let scales = Array::from_slice(&scales, [n]).astype(dtype.real());
        let (q, r) = qr(&(&a * &scales));
        assert_close(&q.matmul(&(r * scales.reciprocal())), &a, tolerance);
        assert_orthonormal(&q, tolerance);
        assert!(qr(&a.update(s![-1, -1]).set(f64::NEG_INFINITY)).1.isnan().all(..).item::<bool>());
    }
}

/// A small matrix is factorised in lanes, and a large one by the general routine. The border here changes no factor.
#[test]
fn small_complex_factors_have_the_phases_of_large_ones() {
    for n in [1, 2, 3, 7] {
        let a = random(&[5, n, n], C128, 0);
        let corner = |x: &Array| x.slice_axis(0..n, 1).slice_axis(0..n, 2);
        let border = ((100 + arange(50, F64)).diag(0) * ones([5, 1, 1], C128)).update(s![.., ..n, ..n]).set(&a);
        let ((q, r), (large_q, large_r)) = (qr(&a), qr(&border));
        assert_close(&q, &corner(&large_q), 1e-13);
        assert_close(&r, &corner(&large_r), 1e-13);
        // As in LAPACK, the first element of each eigenvector is real, and that of each right singular vector.
        let (v, large_v) = (eigh(&a).1, corner(&eigh(&border).1));
        assert_close(&v.square(), &large_v.square(), 1e-12);
        for first in [v.at(s![.., 0]), svd(&a).2.at(s![.., .., 0])] {
            assert!(first.imag().equal(0).all(..).item::<bool>());
        }
    }
}

#[test]
fn a_factor_that_nothing_reads_is_not_formed() {
    let text = trace(|a: &Array| qr(a).1)(&ones([300, 10], F32)).show(Stage::Simplified).unwrap();
    assert!(text.contains(": f32[0], ") && text.contains(": f32[10,10] = qr "), "{text}");
}

#[test]
fn integers_and_half_floats_are_promoted() {
    for (given, expected) in [(I16, F32), (I32, F64), (I64, F64), (F16, F16), (BF16, BF16)] {
        let a = eye(4, given);
        for result in [inv(&a), det(&a), solve(&a, &a), svdvals(&a), norm(&a, ..), pinv(&a)] {
            assert_eq!(result.dtype(), expected);
        }
    }
}

#[test]
fn misuse_names_its_cause() {
    assert_refused(|| cholesky(&ones([2, 3], F32)), "needs square matrices on the last two axes, but got f32[2,3]");
    assert_refused(|| svd(&ones(3, F32)), "rank 2 or more");
    assert_refused(|| solve(&ones([5, 3, 3], F32), &ones([5, 3], F32)), "expand_dims(-1)");
    assert_refused(|| vector_norm(&ones(0, F32), -1.0, 0), "no norm of order -1");
}

fn qr_error(a: &Array) -> Array {
    let (q, r) = qr(a);
    gap(&q.astype(F64).matmul(&r.astype(F64)), a)
}

fn svd_error(a: &Array) -> Array {
    let (u, s, vh) = svd(a);
    gap(&(u.astype(F64) * s.expand_dims(-2)).matmul(&vh.astype(F64)), a)
}

#[test]
fn nearly_parallel_columns_are_told_apart() {
    let a = Key::new(0).normal([10_000, 3], F32) + 100;
    for error in [qr_error(&a), svd_error(&a), svd_error(&a.t())] {
        assert_absolute(&error, &[0.0], 5e-4);
    }
}

#[test]
fn very_long_columns_are_not_taken_for_zero() {
    assert_absolute(&qr_error(&Key::new(0).normal([600_000, 2], F32)), &[0.0], 1e-3);
    // The elements of a random unit column have the mean size `sqrt(2 / (π rows))`.
    let q = nn::init::orthogonal(&Key::new(0), [600_000, 2], F32);
    assert_relative(&q.astype(F64).abs().mean(0), &[0.00103, 0.00103], 2e-2);
}

#[test]
fn the_svd_of_half_rank_multiplies_back() {
    let [left, right] = Key::new(0).split();
    for (dtype, tolerance) in [(F32, 2e-5), (F64, 1e-13)] {
        let a = left.normal([8, 48, 24], dtype).matmul(&right.normal([8, 24, 48], dtype));
        assert_absolute(&svd_error(&a), &[0.0], tolerance);
    }
}

#[test]
fn repeating_the_columns_scales_the_singular_values_and_adds_zeros() {
    let x = Key::new(1).normal([48, 24], F64);
    let (twice, right) = (hstack([&x, &x]), concatenate([2_f64.sqrt() * svdvals(&x), zeros([24], F64)], 0));
    for values in [svd(&twice).1, svdvals(&twice)] {
        assert_absolute(&gap(&values, &right), &[0.0], 1e-13);
    }
}

#[test]
fn eigenvalues_are_found_where_the_iteration_stalls() {
    let sizes = (-150 * Key::new(0).uniform([100, 12, 1], F64)).exp2();
    let band = (sizes * eye_offset(12, 12, 1, F64)).astype(F32).update(s![.., 0, 1]).set(1.0);
    let (a, (w, v)) = (0.5 * (&band + band.mt()), eigh(&band));
    assert_close(&(&v * w.expand_dims(1)).matmul(&v.mt()), &a, 1e-5);
    assert_close(&eigvalsh(&band), &w, 1e-5);
}

#[test]
fn systems_at_the_ends_of_the_range_are_solved() {
    // Copies of one block, on both sides of the order up to which a solve is unrolled.
    for copies in [1, 4] {
        for scale in [2_f64.powi(127), 2_f64.powi(-140)] {
            let a = (eye(copies, F64).kron(&array([[1.0, 1.5], [1.0, -1.5]])) * scale).astype(F32);
            let b = (array([1.25, -0.25]).tile([copies]) * scale).astype(F32);
            assert_relative(&solve(&a, &b), &[0.5; 8][..2 * copies], 1e-6);
            assert_relative(&solve_triangular(&a, &b, Triangle::Lower), &[1.25, 1.0].repeat(copies), 1e-6);
        }
    }
}

#[test]
fn the_results_for_32_bit_integers_keep_an_f32_program_in_f32() {
    let (a, b) = (array([[4, 1], [1, 3]]), array([1, 2]));
    let (rows, l, u) = linalg::lu(&a);
    let solutions = [linalg::solve(&a, &b), linalg::lstsq(&a, &b), linalg::inv(&a), linalg::pinv(&a)];
    let others = [linalg::det(&a), linalg::expm(&a), linalg::cholesky(&a), linalg::svd(&a).0, linalg::eigh(&a).0, l, u];
    for result in solutions.iter().chain(&others) {
        assert_eq!((result.dtype(), (result * ones([], F32)).dtype()), (F64, F32));
    }
    assert!(!rows.is_weak() && !linalg::inv(&a.astype(F64)).is_weak());
}

#[test]
fn a_small_matrix_has_the_same_factors_in_any_company() {
    let all = |a: &Array| {
        let k = a.shape().iter().rev().take(2).copied().min().unwrap();
        let square = a.slice_axis(0..k, -1).slice_axis(0..k, -2);
        let (qr, svd) = (<[Array; 2]>::from(qr_full(a)), <[Array; 3]>::from(svd_full(a)));
        [&qr[..], &svd, &<[Array; 2]>::from(eigh(&square)), &[svdvals(a), eigvalsh(&square)]].concat()
    };
    let real = [([7, 7], F32), ([12, 7], F64), ([8, 19], F32), ([37, 29], F64), ([21, 75], F32)];
    for ([m, n], dtype) in real.into_iter().chain([([2, 2], C128), ([3, 5], C64), ([19, 8], C128)]) {
        // These take different numbers of sweeps, or none.
        let (a, line) = (random(&[m, n], dtype, 0), random(&[m, 1], dtype, 1));
        let odd = [a.zeros_like(), &line * a.at(s![0]), a.triu(1), a.triu(0).tril(0), &a * f64::NAN, &a * 1e30];
        let batch = concatenate([stack(odd, 0), random(&[5, m, n], dtype, 2)], 0);
        let together = all(&batch);
        for (i, a) in batch.unstack(0).iter().enumerate() {
            all(a).iter().zip(&together).for_each(|(alone, together)| assert_same(alone, &together.at(s![i])));
        }
        for part in [5..7, 5..8, 1..10, 1..11] {
            let of = |batch: &Array| batch.slice_axis(part.clone(), 0);
            all(&of(&batch)).iter().zip(&together).for_each(|(fewer, together)| assert_same(fewer, &of(together)));
        }
        let [u, s, vh] = [2, 3, 4].map(|i| together[i].at(s![1]));
        let k = m.min(n);
        assert_close(&(u.slice_axis(0..k, 1) * s).matmul(&vh.slice_axis(0..k, 0)), &batch.at(s![1]), 1e-5);
        assert!(together.iter().all(|factor| factor.at(s![4]).isnan().all(..).item::<bool>()));
    }
}

#[test]
fn the_singular_values_of_a_large_diagonal_are_exact() {
    let values = concatenate([array([3.0, 3.0, 0.7]), (-6 * arange(40, F64) - 1).exp(), zeros(2, F64)], 0);
    assert_same(&svdvals(&(-values.flip(0)).diag(0)), &values);
}

#[test]
fn the_eigenvalues_of_a_large_diagonal_are_exact() {
    let sizes = (-2 * arange(20, F64) - 1).exp();
    let values = concatenate([array([-3.0, -3.0]), -&sizes, zeros(2, F64), sizes.flip(0), array([0.7])], 0);
    for dtype in [F32, F64, C128] {
        assert_same(&eigvalsh(&values.flip(0).astype(dtype).diag(0)), &values.astype(dtype.real()));
    }
}
