use tracelift::linalg::*;
use tracelift::prelude::*;

use super::{assert_close, assert_refused, gap, random};
use crate::support::{assert_absolute, assert_relative};

#[test]
fn least_squares_takes_the_shortest_solution() {
    assert_close(&lstsq(&ones([3, 2], F64), &array([1.0, 2.0, 3.0])), &ones(2, F64), 1e-14);
    let (a, b) = (random(&[2, 5, 3], F64, 0), random(&[5, 4], F64, 1));
    assert_close(&lstsq(&a, &b), &solve(&a.mt().matmul(&a), &a.mt().matmul(&b)), 1e-12);
}

#[test]
fn least_squares_keeps_a_small_column_of_a_tall_matrix() {
    let t = linspace(-1.0, 1.0, 20_000, F32);
    let design = stack([t.ones_like(), 0.02 * &t], 1);
    let line = lstsq(&design, &(1 + &t));
    assert!(line.allclose(array([1.0, 50.0]), Tolerance::default().rtol(1e-3)).item::<bool>(), "{line}");
}

#[test]
fn nearly_parallel_columns_are_told_apart() {
    let a = Key::new(0).normal([10_000, 3], F32) + 100;
    assert_relative(&lstsq(&a, &a.matmul(&array([1.0_f32, 2.0, 3.0]))), &[1.0, 2.0, 3.0], 1e-2);
}

#[test]
fn an_ill_conditioned_fit_leaves_a_small_residual() {
    let a = (arange(60, F64) / 59).expand_dims(1).pow(arange(13, F64));
    let b = a.sum(1);
    assert_absolute(&gap(&a.matmul(&lstsq(&a, &b)), &b), &[0.0], 1e-13);
}

#[test]
fn the_intercept_stays() {
    let x = arange(5000, F32);
    let (one, b) = (x.ones_like(), 2 * &x + 500);
    assert_relative(&lstsq(&stack([&one, &x], 1), &b), &[500.0, 2.0], 1e-3);
    assert_relative(&lstsq(&stack([&one, &x, &x], 1), &b), &[500.0, 1.0, 1.0], 1e-3);
}

#[test]
fn the_intercept_stays_beside_timestamps_whatever_is_repeated() {
    // Two rows make the matrices with repeats wide.
    for rows in [2, 100_000] {
        let t = linspace(0.0, 100.0, rows, F64) + 1.7e9;
        let (one, b) = (t.ones_like(), 2 * &t - 3e9);
        assert_relative(&lstsq(&stack([&one, &t], 1), &b), &[-3e9, 2.0], 1e-6);
        assert_relative(&lstsq(&stack([&one, &t, &(2 * &t), &one], 1), &b), &[-1.5e9, 0.4, 0.8, -1.5e9], 1e-6);
    }
}

#[test]
fn the_solution_is_shortest_in_the_given_units() {
    assert_relative(&lstsq(&array([[1.0, 1e9]]), &array([1.0])), &[1e-18, 1e-9], 1e-14);
    assert_relative(&lstsq(&array([[3.0, 0.0, 4e-9], [0.0, 0.0, 0.0]]), &array([9.0, 7.0])), &[3.0, 0.0, 4e-9], 1e-14);
    // Equations that contradict each other are weighed as they are given, in a wide system too.
    assert_relative(&lstsq(&array([[1.0; 3], [100.0; 3]]), &array([30_003.0, 0.0])), &[1.0; 3], 1e-12);
    assert_relative(&pinv(&zeros([2, 3], F64)), &[0.0; 6], 0.0);
}

#[test]
fn a_small_column_takes_part_in_a_dependence_of_large_ones() {
    // The sum keeps about six bits of `d`.
    let (t, d) = (linspace(0.0, 2e5, 1000, F32), Key::new(0).uniform(1000, F32));
    let found = lstsq(&stack([&t, &d, &(&t + &d)], 1), &(2 * &t + 3 * &d));
    assert_absolute(&found, &[1.0 / 3.0, 4.0 / 3.0, 5.0 / 3.0], 0.1);
}

#[test]
fn a_dependence_of_very_unequal_columns_leaves_a_small_residual() {
    for ratio in [1e3, 1e4, 1e5, 5e5, 1e6, 1e8] {
        let (t, d) = (linspace(0.0, ratio, 1000, F32), Key::new(0).uniform(1000, F32));
        let (a, b) = (stack([&t, &d, &(&t + &d)], 1), 2 * &t + 3 * &d);
        assert_absolute(&gap(&a.matmul(&lstsq(&a, &b)), &b), &[0.0], 2e-6);
    }
}

#[test]
fn the_pseudo_inverse_of_a_transpose_is_the_transpose() {
    let t = arange(50, F64) + 1.7e9;
    let a = stack([t.ones_like(), t], 1);
    let sizes = pinv(&a).abs().max(Keep(1));
    assert_close(&(pinv(&a.t()).t() / &sizes), &(pinv(&a) / sizes), 1e-6);
}

#[test]
fn a_large_constant_matrix_has_rank_one() {
    let x = lstsq(&full([400, 400], 0.1, F32), &full([400], 40, F32));
    assert_relative(&x, &[1.0; 400], 1e-4);
}

#[test]
fn a_matrix_is_solved_alike_alone_in_a_batch_and_under_jit() {
    let x = random(&[6, 2], F64, 0);
    let (deficient, b) = (hstack([&x, &(1e3 * &x)]), random(&[6], F64, 1));
    let both = stack([random(&[6, 4], F64, 2), deficient], 0);
    let together = lstsq(&both, &b);
    assert_eq!(jit(lstsq)(&both, &b).to_vec::<f64>(), together.to_vec::<f64>());
    assert_close(&vmap(lstsq, (0, None))(&both, &b), &together, 1e-13);
    assert_close(&stack(both.unstack(0).iter().map(|a| lstsq(a, &b)), 0), &together, 1e-13);
}

#[test]
fn rcond_is_relative_to_the_matrix_as_given() {
    let (a, options) = (array([4.0, 1e-3, 1e-30]).diag(0), |rcond| RankOptions::default().rcond(rcond));
    assert_relative(&pinv(&a).diag(0), &[0.25, 1e3, 1e30], 1e-15);
    assert_relative(&pinv_with(&a, options(1e-4)).diag(0), &[0.25, 1e3, 0.0], 1e-15);
    assert_relative(&lstsq_with(&a, &ones(3, F64), options(1e-3)), &[0.25, 0.0, 0.0], 1e-15);
    assert_refused(|| pinv_with(&a, options(-1.0)), "rcond must be finite and at least 0, but is -1");
    assert_refused(|| lstsq_with(&a, &a, options(f64::NAN)), "rcond must be finite");
}

#[test]
fn wide_matrices_of_even_and_uneven_units_share_a_batch() {
    let a = array([[[1.0, 2.0, -2.0]], [[3.0, 0.0, 4e-9]], [[1.0, 1e9, 1.0]]]);
    let right = (a.mt() / a.square().sum(Keep(-1))).to_vec::<f64>();
    for found in [pinv(&a), jit(pinv)(&a), jit(vmap(pinv, 0))(&a)] {
        assert_relative(&found, &right, 1e-14);
    }
    assert_relative(&jit(pinv)(&a.at(s![0])), &right[..3], 1e-14);
}
