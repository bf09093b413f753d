use std::cmp::Ordering;

use tracelift::prelude::*;

use super::{assert_refused, assert_same_on_any_threads, noise, random};

fn order(x: f64, y: f64) -> Ordering {
    x.partial_cmp(&y).unwrap_or(x.is_nan().cmp(&y.is_nan()))
}

/// The positions that the standard library's stable sort gives.
fn stable_order(values: &[f64], descending: bool) -> Vec<i64> {
    let mut positions: Vec<usize> = (0..values.len()).collect();
    positions.sort_by(|&i, &j| if descending { order(values[j], values[i]) } else { order(values[i], values[j]) });
    positions.into_iter().map(|position| position as i64).collect()
}

/// Values with ties, near ties, both zeros, infinities and several NaNs.
pub(super) fn awkward(count: usize) -> Vec<f64> {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::from_bits(0x7ffc << 48), f64::INFINITY, f64::NEG_INFINITY];
    let pick = |(i, x): (usize, f64)| match i % 4 {
        0 => special[(x.abs() * 7.0) as usize],
        1 => 1.0 + (x * 8.0).round() * f64::EPSILON,
        _ => x * 100.0,
    };
    noise(count, 1).into_iter().enumerate().map(pick).collect()
}

#[test]
fn every_real_type_sorts_stably_and_keeps_its_bits() {
    for &dtype in DType::ALL.iter().filter(|dtype| !dtype.is_complex()) {
        let x = Array::from_slice(&awkward(600), [600]).astype(dtype);
        let bits = |x: &Array| if dtype == Bool { x.astype(U8) } else { x.bitcast(U8) }.to_vec::<u8>();
        let (values, original) = (x.astype(F64).to_vec::<f64>(), bits(&x));
        let results = [(x.sort(0), x.argsort(0)), (x.sort_descending(0), x.argsort_descending(0))];
        for ((sorted, positions), descending) in results.into_iter().zip([false, true]) {
            let expected = stable_order(&values, descending);
            assert_eq!(positions.to_vec::<i64>(), expected, "{dtype}");
            let moved = expected.iter().flat_map(|&i| &original[i as usize * dtype.size()..][..dtype.size()]);
            assert!(bits(&sorted).iter().eq(moved), "{dtype}");
        }
    }
}

/// Seven rows are sorted one by one, and more side by side.
#[test]
fn short_rows_sort_as_each_does_alone() {
    let types = [Bool, I8, U16, F16, I32, F32, U64].map(|dtype| (dtype, [19, 21]));
    let shapes = [[7, 5], [8, 5], [2100, 1], [150, 33], [128, 512], [129, 513], [256, 1024], [257, 1025]];
    for (dtype, [count, length]) in types.into_iter().chain(shapes.map(|shape| (F64, shape))) {
        let x = Array::from_slice(&awkward(count * length), [count, length]).astype(dtype);
        let bits = |x: &Array| if dtype == Bool { x.astype(U8) } else { x.bitcast(U8) }.to_vec::<u8>();
        let values = x.astype(F64).to_vec::<f64>();
        let results = [(x.sort(1), x.argsort(1)), (x.sort_descending(1), x.argsort_descending(1))];
        for ((sorted, positions), descending) in results.iter().zip([false, true]) {
            let expected = Vec::from_iter(values.chunks(length).flat_map(|row| stable_order(row, descending)));
            assert!(positions.to_vec::<i64>() == expected, "{dtype}[{count},{length}]");
            assert!(bits(sorted) == bits(&x.take_along_axis(positions, 1)), "{dtype}[{count},{length}]");
        }
        let top = results[1].1.slice_axis(0..length.min(3), 1);
        assert!(x.top_k(length.min(3), 1).1.astype(I64).to_vec::<i64>() == top.to_vec::<i64>());
    }
}

#[test]
fn a_long_row_is_shared_between_threads() {
    let values = awkward(45_000);
    let x = Array::from_slice(&values, [values.len()]);
    assert_same_on_any_threads(|| x.sort_descending(0));
    let positions = Options::current().with_threads(3).scope(|| x.argsort(0));
    assert!(positions.to_vec::<i64>() == stable_order(&values, false));
}

#[test]
fn many_rows_are_shared_between_threads() {
    let x = Array::from_slice(&awkward(7 * 1001 * 5), [7, 1001, 5]);
    assert_same_on_any_threads(|| x.sort(2));
    assert_same_on_any_threads(|| x.argsort(1));
}

#[test]
fn an_inner_axis_sorts_as_the_last_one_does() {
    let x = random(&[3, 20, 5], F32, 0);
    assert_eq!(x.sort(1).to_vec::<f32>(), x.mt().sort(2).mt().to_vec::<f32>());
    assert_eq!(vmap(|row: &Array| row.argsort(0), 0)(&x).to_vec::<i64>(), x.argsort(1).to_vec::<i64>());
}

#[test]
fn complex_numbers_sort_by_real_part_first() {
    let z = complex(array([2.0, 1.0, f64::NAN, 1.0, 1.0]), array([0.0, 5.0, 0.0, -1.0, 5.0]));
    for z in [z.astype(C64), z] {
        assert_eq!(z.argsort(0).to_vec::<i64>(), [3, 1, 4, 0, 2]);
        assert_eq!(z.sort(0).searchsorted(&z).to_vec::<i32>(), [3, 1, 4, 0, 1]);
    }
}

#[test]
fn a_search_counts_the_smaller_elements_at_every_length() {
    for length in 0..10 {
        let (sorted, values) = (arange(length, I32) * 2, arange(22, I32) - 1);
        let count = |limit: i32| (0..length as i32).filter(|i| 2 * i < limit).count() as i32;
        assert_eq!(sorted.searchsorted(&values).to_vec::<i32>(), (-1..21).map(count).collect::<Vec<_>>());
        assert_eq!(sorted.searchsorted_right(&values).to_vec::<i32>(), (0..22).map(count).collect::<Vec<_>>());
    }
}

#[test]
fn misuse_names_its_cause() {
    let x = ones([2, 3], F32);
    assert_refused(|| x.sort(2), "axis 2 is out of range for f32[2,3]");
    assert_refused(|| x.top_k(4, -1), "cannot take 4 elements");
    assert_refused(|| x.partition(-4, 1), "no position -4");
    assert_refused(|| x.searchsorted(1.0), "needs a sorted vector");
}

#[test]
fn a_key_of_few_values_sorts_stably() {
    for (length, dtype, values) in [(255, Bool, 2), (256, Bool, 2), (1301, U8, 4), (1301, I8, 5), (45_003, U8, 3)] {
        let keys = ((random(&[length], F64, 0).abs() * 1000).astype(I32) % values).astype(dtype);
        let (plain, options) = (keys.astype(F64).to_vec::<f64>(), Options::current().with_threads(3));
        assert!(options.scope(|| keys.argsort(0)).to_vec::<i64>() == stable_order(&plain, false));
        assert!(jit(|x: &Array| x.argsort_descending(0))(&keys).to_vec::<i64>() == stable_order(&plain, true));
        assert!(keys.sort(0).astype(F64).to_vec::<f64>().is_sorted());
    }
}

#[test]
fn later_keys_decide_first_and_ties_keep_their_order() {
    let (minor, major) = ((random(&[200], F64, 0) * 2).round(), (random(&[200], F64, 1) * 3).astype(I8));
    assert_eq!(lexsort([&minor, &major], 0).to_vec::<i64>(), (&major * 8 + &minor).argsort(0).to_vec::<i64>());
}
