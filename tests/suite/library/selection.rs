//! Selection gives what a whole sort would, without one.

use tracelift::prelude::*;

use super::sorts::awkward;
use super::{assert_same_on_any_threads, random};

/// Rows with special values, with many ties, of one value, in order, and with no pattern.
fn rows(length: usize) -> Array {
    let plain = random(&[length], F64, 0) * 100;
    let special = Array::from_slice(&awkward(length), [length]);
    stack([special, (&plain / 30).round(), plain.full_like(f64::NEG_INFINITY), arange(length, F64), plain], 0)
}

#[track_caller]
fn assert_same_bits(found: &Array, right: &Array) {
    let bits = |x: &Array| if x.dtype() == Bool { x.astype(U8) } else { x.bitcast(U8) }.to_vec::<u8>();
    assert!(found.shape() == right.shape() && bits(found) == bits(right), "{found}\nis not\n{right}");
}

/// How many times the compiled program calls each of the two routines.
fn selections_and_sorts<Y: Tree>(f: impl Fn(&Array) -> Y + Send + Sync, x: &Array) -> [usize; 2] {
    let text = trace(f)(x).show(Stage::Simplified).unwrap();
    ["= argsort_at ", "= sort "].map(|routine| text.matches(routine).count())
}

#[test]
fn the_top_of_a_row_is_that_of_its_sort() {
    let types = [F64, F32, F16, BF16, I8, U16, I32, U64, Bool, C64];
    let sizes = [[7, 7], [127, 3], [128, 0], [129, 2], [1301, 5], [1301, 700], [2050, 40]];
    for (dtype, [length, k]) in types.map(|dtype| (dtype, [1301, 4])).into_iter().chain(sizes.map(|size| (F64, size))) {
        let x = rows(length).astype(dtype);
        let (order, (values, positions)) = (x.argsort_descending(1).slice_axis(0..k, 1), x.top_k(k, -1));
        assert_same_bits(&positions, &order.astype(I32));
        assert_same_bits(&values, &x.take_along_axis(&order, 1));
        assert_same_bits(&x.t().top_k(k, 0).1.t(), &positions);
    }
    let x = rows(1301).at(s![4]);
    let slopes = grad(|x: &Array| x.top_k(3, -1).0.sum(..))(&x);
    assert_eq!(slopes.flatnonzero(3, -1).to_vec::<i64>(), x.top_k(3, -1).1.sort(0).to_vec::<i64>());
}

#[test]
fn many_short_rows_are_ranked_without_a_routine() {
    for (dtype, [count, length, k], calls) in [
        (F32, [128, 8, 2], 0),
        (F64, [131, 20, 5], 0),
        (U32, [131, 3, 3], 0),
        (F32, [127, 8, 2], 1),
        (F32, [131, 21, 2], 1),
    ] {
        let x = Array::from_slice(&awkward(count * length), [count, length]).astype(dtype);
        assert_eq!(selections_and_sorts(|x| x.top_k(k, 1), &x), [calls, 0]);
        assert_same_bits(&x.top_k(k, 1).1, &x.argsort_descending(1).slice_axis(0..k, 1).astype(I32));
        let least = |x: &Array| x.argsort(1).slice_axis(0..k, 1);
        assert_same_bits(&jit(least)(&x), &least(&x));
    }
}

#[test]
fn rows_of_one_element_need_no_routine() {
    let x = Array::from_slice(&awkward(9), [9, 1]);
    let f = |x: &Array| (x.sort(1), x.argsort(1), x.top_k(1, 1), x.top_k(0, 1));
    assert_eq!(selections_and_sorts(f, &x), [0, 0]);
    let (sorted, order, (top, position), (none, _)) = jit(f)(&x);
    [sorted, top].iter().for_each(|found| assert_same_bits(found, &x));
    assert_eq!((order.to_vec::<i64>(), position.to_vec::<i32>(), none.shape()), (vec![0; 9], vec![0; 9], &[9, 0][..]));
}

#[test]
fn a_partition_has_the_sorted_element_between_the_smaller_and_the_larger() {
    for (dtype, length, kth) in [(F32, 2047, 5), (F32, 2048, 1024), (F64, 2051, 2050), (F16, 2051, 0), (I8, 3001, 999)]
    {
        let x = rows(length).astype(dtype);
        let (parted, positions, order) = (x.partition(kth, 1), x.argpartition(kth, 1), x.argsort(1));
        assert_same_bits(&parted, &x.take_along_axis(&positions, 1));
        assert_same_bits(&x.t().partition(kth, 0).t(), &parted);
        for part in [0..kth, kth..kth + 1, kth + 1..length] {
            assert_same_bits(&positions.slice_axis(part.clone(), 1).sort(1), &order.slice_axis(part, 1).sort(1));
        }
    }
}

#[test]
fn medians_and_quantiles_read_the_sorted_elements() {
    for (dtype, length) in [(F64, 2047), (F32, 2049), (F64, 4097)] {
        let (x, last) = (rows(length).astype(dtype).slice_axis(1..5, 0), length as i64 - 1);
        let places = array([last, 0, last / 2]);
        assert_same_bits(&(x.median(1) + 0.0), &(x.sort(1).at(s![.., length / 2]) + 0.0));
        assert_same_bits(&(x.t().quantile(&places / last as f64, 0) + 0.0), &(x.sort(1).take(&places, 1).t() + 0.0));
        assert!(rows(length).median(1).at(s![0]).item::<f64>().is_nan());
    }
    assert_eq!(arange(4000, F32).flip(0).median(0).item::<f32>(), 1999.5);
    assert_eq!(arange(4001, F64).flip(0).quantile(1.0 / 128.0, 0).item::<f64>(), 31.25);
}

#[test]
fn a_few_places_of_a_sort_are_selected() {
    let reads: [fn(&Array) -> Array; 7] = [
        |x| x.sort(1).at(s![.., ..5]),
        |x| x.argsort(1).at(s![1.., -3..]),
        |x| x.t().argsort_descending(0).at(s![100..104]),
        |x| x.sort(1).flip(1).at(s![.., ..9]),
        |x| x.sort(1).take(&array([[2000, -1], [3, 3]]), 1),
        |x| x.sort(1).dynamic_slice_axis(x.at(s![3, 77]).astype(U8), 3, 1),
        |x| {
            let sorted = x.sort_descending(1);
            stack([sorted.at(s![.., 7]), sorted.at(s![.., &x.at(s![3, 1500]).astype(I32)])], 0)
        },
    ];
    let x = rows(2051).astype(F32);
    for (number, read) in reads.into_iter().enumerate() {
        assert_eq!(selections_and_sorts(read, &x), [1, 0], "read {number}");
        assert_same_bits(&jit(read)(&x), &read(&x));
    }
}

#[test]
fn a_sort_stays_where_much_of_it_is_read() {
    let reads: [fn(&Array) -> Array; 4] = [
        |x| x.sort(1).at(s![.., ..1000]),
        |x| x.sort(1).at(s![0]),
        |x| x.sort(1) - x.sort(1).at(s![.., ..1]).max(..),
        |x| {
            let order = x.argsort(1);
            order.at(s![.., &order.at(s![0, 0])])
        },
    ];
    let x = rows(2051).astype(F32);
    for (read, counts) in reads.into_iter().zip([[0, 1], [0, 1], [1, 1], [0, 1]]) {
        assert_eq!(selections_and_sorts(read, &x), counts);
        assert_same_bits(&jit(read)(&x).nan_to_num(), &read(&x).nan_to_num());
    }
}

#[test]
fn the_ops_and_their_gradients_sort_nothing() {
    let ops: [fn(&Array) -> Array; 3] = [|x| x.top_k(9, 0).0, |x| x.median(0), |x| x.quantile(array([0.1, 0.9]), 0)];
    let x = ones([5001, 3], F32);
    for op in ops {
        assert_eq!(selections_and_sorts(op, &x), [1, 0]);
        assert_eq!(selections_and_sorts(grad(|x: &Array| op(x).square().sum(..)), &x), [1, 0]);
    }
}

#[test]
fn a_long_row_is_shared_between_threads() {
    let x = Array::from_slice(&awkward(300_007), [300_007]).astype(F32);
    assert_same_on_any_threads(|| x.top_k(40, 0).1);
    assert_same_on_any_threads(|| x.partition(150_000, 0));
}
