//! Sparse Jacobians and Hessians against dense ones, and their patterns against those counted by hand.

use tracelift::prelude::*;
use tracelift::sparse::{self, Matrix};

use crate::support::{assert_close, count, noise};

/// Checks the values at two inputs, and that the pattern has so many entries.
#[track_caller]
fn check(shape: &[usize], entries: usize, f: impl Fn(&Array) -> Array + Send + Sync) {
    let (jacobian, dense) = (sparse::jacobian(&f), jit(jacfwd(&f)));
    for x in [noise(shape, 1), -noise(shape, 2)] {
        let found = jacobian(&x);
        assert_close(&found.to_dense(), &dense(&x).reshape(found.shape()));
        assert_eq!(found.values().size(), entries);
    }
}

#[test]
fn movement_keeps_one_entry_for_each_element() {
    check(&[3, 4], 12, |x| x.t().flip(0).sin());
    check(&[3, 4], 8, |x| concatenate([x.at(s![1.., ..;2]), x.at(s![0]).reshape([2, 2])], 1));
    check(&[5], 5, |x| x.pad_interior([(2, 1, 1)], 1.0).exp());
    check(&[5], 15, |x| x.broadcast_to([3, 5]).square());
    check(&[4, 4], 10, |x| x.tril(0));
}

#[test]
fn folds_and_products_join_what_they_add() {
    check(&[3, 4], 12, |x| x.logsumexp(1));
    check(&[3, 4], 48, |x| x.softmax(1));
    check(&[3, 4], 30, |x| x.cumsum(1));
    check(&[3, 4], 24, |x| x.matmul(&noise(&[4, 2], 3)));
    check(&[2, 2, 2], 24, |x| x.matmul(x));
    check(&[6], 11, |x| (eye(6, F64) - eye_offset(6, 6, 1, F64)).matmul(&x.tanh()));
    check(&[6], 6, |x| x.diag(0).matmul(x));
    check(&[2, 4], 32, |x| x.sort(1));
}

#[test]
fn a_convolution_skips_the_zeros_of_its_kernel() {
    let cross = array([[0.0, 1.0, 0.0], [1.0, -4.0, 1.0], [0.0, 1.0, 0.0]]).reshape([1, 1, 3, 3]);
    check(&[2, 1, 5, 6], 2 * 3 * 4 * 5, |x| nn::conv(x, &cross, None));
}

#[cfg(all(feature = "fft", feature = "linalg"))]
#[test]
fn library_routines_mix_each_row_or_matrix_alone() {
    check(&[2, 4], 24, |x| fft::rfft(x, -1).real());
    check(&[3, 2, 2], 48, |x| linalg::inv(&(x + 3.0 * eye(2, F64))));
}

#[test]
fn captured_indices_are_followed_and_others_could_be_any() {
    let ids = array([3, -1, 0, 0]);
    check(&[6, 2], 8, |x| x.take(&ids, 0));
    check(&[4], 4, |x| x.segment_sum(&array([1, 1, 0, 2]), 3));
    check(&[6], 6, |x| x.update(s![&ids]).set(x.at(s![1..5])));
    check(&[3, 4], 12, |x| x.take_along_axis(&x.argmax(-1).expand_dims(1), 1));
    check(&[4], 8, |x| x.segment_sum(&x.greater(0.0).astype(I32), 2));
    check(&[2, 5], 20, |x| x.dynamic_slice_axis(x.at(s![0, 0]).greater(0.0).astype(I32), 2, 1));

    let moved = sparse::jacobian(|x: &Array, ids: &Array| x.take(ids, 0));
    assert_eq!(moved(&ones(3, F64), &array([2])).to_dense().to_vec::<f64>(), [0.0, 0.0, 1.0]);
    assert_eq!(moved(&ones(3, F64), &array([0])).to_dense().to_vec::<f64>(), [1.0, 0.0, 0.0]);
}

#[test]
fn both_sides_of_a_choice_count_unless_it_is_known() {
    check(&[6], 12, |x| x.greater(0.0).select(x.roll(1, 0), x.roll(2, 0)));
    check(&[6], 6, |x| arange(6, I32).less(3).select(x.roll(1, 0), x.roll(2, 0)));
    check(&[6], 9, |x| (arange(6, I32).less(3) & x.greater(0.0)).select(x.roll(1, 0), x));
    check(&[6], 12, |x| cond(&x.at(s![0]).greater(0.0), || x.roll(1, 0), || x.square()));
    check(&[6], 6, |x| x * stop_gradient(&x.sum(..)) + x.roll(1, 0).floor());
}

#[test]
fn loops_spread_as_far_as_they_can_run() {
    check(&[9], 36, |x| fori_loop(0, 3, |_, x| x + x.roll(1, 0).sin(), x));
    check(&[9], 16, |x| fori_loop(0, 8, |i, y| y.update(s![i]).set(x.at(s![i]) * x.at(s![&(i + 1)])), &zeros(8, F64)));
    check(&[70], 70 * 71 / 2, |x| scan(|sum, x| (0.5 * sum + x, 0.5 * sum + x), &zeros([], F64), x).1);
    check(&[3, 2], 12, |x| fori_loop(0, 100_000, |_, x| x + 1e-6 * x.flip(1), x));
    check(&[3, 2], 12, |x| while_loop(|x| x.abs().max(..).less(9.0), |x| 2.0 * x + x.flip(1), x));
}

#[test]
fn a_full_row_and_a_full_column_stay_cheap() {
    let bordered = |x: &Array| concatenate([x * x.at(s![0]), x.square().sum(Keep(0))], 0);
    check(&[40], 79 + 40, bordered);
    let jacobian = sparse::jacobian(bordered)(&ones(50_000, F64));
    assert_eq!(jacobian.matmul(&ones(50_000, F64)).at(s![-2..]).to_vec::<f64>(), [2.0, 1e5]);
}

#[test]
fn a_full_row_is_sound_where_forward_mode_is() {
    check(&[40], 80, |x| concatenate([x.square(), x.greater(0.0).select(x.sqrt(), x).sum(Keep(0))], 0));
    // The slope of the root at 0 is in another row. A row that is itself NaN takes no pass for each column.
    let x = arange(50_000, F64);
    let rows = |x: &Array| (x.sqrt(), x.sum(..), (x - 1e9).sqrt().sum(..));
    let values = sparse::jacobian(rows)(&x).values();
    assert!((values.at(s![50_000..100_000]).equal(1.0) & values.at(s![100_000..]).isnan()).all(..).item::<bool>());
}

#[test]
fn nothing_outside_the_pattern_is_seen() {
    // The first and last rows are shorter than the others, and the second output is of another type.
    let f = |x: &Array| (x.pad([(1, 1)], 0.0).diff(2, 0) * x, x.at(s![..3]).exp().astype(F32));
    let x = noise(&[9], 1);
    let (jacobian, dense) = (sparse::jacobian(f)(&x), jacfwd(|x: &Array| f(x).ravel())(&x));
    assert!(jacobian.ravel().size() > jacobian.values().size());
    let (moved, mask) = (jacobian.map_leaves(|x| x + 1.0), dense.not_equal(0.0));
    let (dense, columns) = (dense + &mask, noise(&[9, 2], 2));
    assert_close(&moved.to_dense(), &dense);
    assert_close(&moved.t().to_dense(), &dense.t());
    assert_close(&moved.diagonal(), &dense.diag(0));
    assert_close(&moved.matmul(&columns), &dense.matmul(&columns));
    assert!(moved.triplets::<f64>().into_iter().map(|(_, _, x)| x).eq(moved.values().to_vec::<f64>()));
    let is_spoiled = moved.matmul(&x.update(s![0]).set(f64::NAN)).isnan();
    assert_eq!(is_spoiled.to_vec::<bool>(), mask.at(s![.., 0]).to_vec::<bool>());
}

#[test]
fn many_colours_give_the_same_entries() {
    // There are more than are taken together, and too many for their seeds to be stored.
    let (f, x) = (|x: &Array| x.softmax(1), noise(&[900, 50], 1));
    let direction = noise(&[900, 50], 2);
    assert_close(&sparse::jacobian(f)(&x).matmul(&direction.ravel()), &jvp(f, &x, &direction).1.ravel());
}

#[test]
fn a_reaction_and_diffusion_system_has_six_entries_in_a_row() {
    let rates = |(u, v): &(Array, Array)| {
        let diffusion = |w: &Array| w.roll(1, 0) + w.roll(-1, 0) + w.roll(1, 1) + w.roll(-1, 1) - 4.0 * w;
        (0.2 * diffusion(u) - u * v * v + 0.04 * (1.0 - u), 0.1 * diffusion(v) + u * v * v - 0.1 * v)
    };
    let [state, direction] = [1, 3].map(|seed| (noise(&[30, 37], seed), noise(&[30, 37], seed + 1)));
    let jacobian = sparse::jacobian(rates)(&state);
    assert_eq!(jacobian.values().size(), 6 * 2 * 30 * 37);
    let program = trace(sparse::jacobian(rates))(&state);
    assert_eq!([count(&program, "gather"), count(&program, "scan")], [0, 0]);
    assert_close(&jacobian.matmul(&direction.ravel()), &jvp(rates, &state, &direction).1.ravel());
    assert_close(&jacobian.t().matmul(&direction.ravel()), &vjp(rates, &state).1(&direction).ravel());
}

#[test]
fn hessians_of_sums_are_sparse() {
    let term = |a: &Array, b: &Array| 100.0 * (b - a * a).square() + (1.0 - a).square();
    let whole = |x: &Array| term(&x.at(s![..-1]), &x.at(s![1..])).sum(..);
    let looped = |x: &Array| fori_loop(0, 99, |i, sum| sum + term(&x.at(s![i]), &x.at(s![&(i + 1)])), &zeros([], F64));
    let x = noise(&[100], 1);
    for found in [sparse::hessian(whole)(&x), sparse::hessian(looped)(&x)] {
        assert_eq!(found.values().size(), 298);
        assert_close(&found.to_dense(), &jit(hessian(whole))(&x));
    }
}

#[test]
fn it_composes_with_the_transforms() {
    let f = |x: &Array, scale: &Array| (x * x.roll(1, 0) * scale).sin();
    let (xs, scale) = (noise(&[3, 5], 1), array(0.7));
    let batch: Matrix = vmap(sparse::jacobian(f), (0, None))(&xs, &scale);
    assert_close(&vmap(Matrix::to_dense, 0)(&batch), &vmap(jacfwd(f), (0, None))(&xs, &scale));
    assert!(catch(|| batch.to_dense()).unwrap_err().to_string().contains("use `vmap`"));

    let x = xs.at(s![0]);
    let by_sparse = |scale: &Array| sparse::jacobian(|x: &Array| f(x, scale))(&x).diagonal().square().sum(..);
    let by_dense = |scale: &Array| jacfwd(f)(&x, scale).diag(0).square().sum(..);
    assert_close(&jit(grad(by_sparse))(&scale), &grad(by_dense)(&scale));
}

#[test]
fn integers_and_empty_arrays_have_no_entries() {
    let f = |(n, x): &(Array, Array)| (x * n, n + 1, x.at(s![..0]));
    let jacobian = sparse::jacobian(f)(&(array([2, 3]), array([1.0, 1.0])));
    assert_eq!((jacobian.shape(), jacobian.triplets::<f64>()), ([4, 4], vec![(0, 2, 2.0), (1, 3, 3.0)]));
    check(&[3], 0, |x| x.zeros_like());
    check(&[0], 0, |x| x.exp());
}

#[test]
fn what_is_not_sparse_is_an_error() {
    let error = catch(|| sparse::jacobian(|x: &Array| x - x.mean(..))(&ones(40_000, F32))).unwrap_err().to_string();
    assert!(error.contains("not sparse") && error.contains("1600000000 entries"), "{error}");
    let error = catch(|| Matrix::new([2, 2], &[(0, 2)], &array([1.0]))).unwrap_err().to_string();
    assert!(error.contains("(0, 2) is outside"), "{error}");
}
