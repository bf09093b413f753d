//! Maps and batched loops, whose rows run in lanes or on several threads.

use tracelift::prelude::*;

use super::shown;
use crate::support::{Log, assert_close, assert_same, failure, noise, widths};

/// Calls `check` for each width of vectors, on one thread and on three.
fn every_way(check: impl Fn()) {
    for (&simd, threads) in widths().iter().flat_map(|simd| [(simd, 1), (simd, 3)]) {
        Options::current().with_simd(simd).with_threads(threads).scope(&check);
    }
}

/// What `f` gives for each row, in a loop that has a carry and so is no map.
fn in_order(f: impl Fn(&Array) -> Array + Send + Sync, x: &Array) -> Array {
    jit(|x: &Array| scan(|count: &Array, row| (count + 1, f(row)), &array(0), x).1)(x)
}

fn is_in_lanes(f: impl Fn(&Array) -> Array + Send + Sync, x: &Array) -> bool {
    shown(f, x, Stage::Kernels).contains("= map")
}

/// The number of tasks that share the passes of a loop.
fn shared_tasks(f: impl Fn(&Array) -> Array + Send + Sync, x: &Array, threads: usize) -> usize {
    let (f, stats) = jit_with_stats(f);
    Options::current().with_threads(threads).scope(|| f(x));
    let report = stats.report().unwrap().to_string();
    let line = report.lines().find(|line| line.contains(": for "));
    line.map_or(1, |line| line.split(' ').nth(2).unwrap().parse().unwrap())
}

/// Walks up to 20 by steps from a table. From below -30 the index is out of range, and the walk would never end.
fn walk(x: &Array) -> Array {
    let table = noise(&[31], 1).abs() + 0.3;
    while_loop(|x| x.less(20), |x| x + table.at(s![&x.abs().astype(I32)]) * x.greater(-31) * (x.sin() + 1.5), x)
}

#[test]
fn a_checked_index_stays_in_lanes() {
    let x = 10 * noise(&[333], 2);
    let counted = |x: &Array| fori_loop(0, 20, |_, x| x + noise(&[31], 1).at(s![&x.astype(I32)]), x);
    for f in [Box::new(walk) as Func<fn(Array) -> Array>, grad(walk), Box::new(counted)] {
        assert!(is_in_lanes(vmap(f.clone(), 0), &x));
        let expected = in_order(&f, &x);
        every_way(|| assert_same(&jit(vmap(f.clone(), 0))(&x), &expected));
    }
}

#[test]
fn a_row_that_fails_stops_the_endless_rows_after_it_on_every_call() {
    let count_down =
        |x: &Array| while_loop(|x| x.not_equal(0), |x| x - ones([9], F64).at(s![&x.astype(I32)]) * x.greater(1), x);
    let x = ones([100_000], F64).update(s![0]).set(12);
    every_way(|| {
        let f = jit(vmap(count_down, 0));
        (0..2).for_each(|_| assert!(failure(|| f(&x)).0.contains("index 12 is out")));
    });
}

#[test]
fn the_first_row_to_fail_is_reported_whichever_fails_soonest() {
    // The earlier row fails only after its walk.
    let both = |x: &Array| walk(x) + noise(&[9], 3).at(s![&x.astype(I32)]);
    let x = noise(&[5003], 2).update(s![2777]).set(12.5).update(s![2778]).set(-40).update(s![4100]).set(-50);
    every_way(|| {
        assert!(failure(|| jit(|x: &Array| map(both, x))(&x)).0.contains("index 12 is out"));
        assert!(failure(|| jit(vmap(grad(walk), 0))(&x)).0.contains("index 40 is out"));
        assert!(
            failure(|| jit(|x: &Array| scan_reverse(|(), x| ((), both(x)), &(), x).1)(&x)).0.contains("index 50 is")
        );
    });
}

#[test]
fn a_lane_that_skips_a_check_does_not_fail() {
    let read = |i: &Array| cond(&i.less(4), || array([1.0, 2.0, 3.0, 4.0]).at(s![i]), || zeros([], F64));
    assert_same(&jit(vmap(read, 0))(&arange(7, I32)), &array([1.0, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0]));
}

#[test]
fn the_gradient_of_a_batched_while_loop_stays_in_lanes() {
    // The rows take from 1 to some 5,000 steps: less than one stretch of the log, and more than the stack has slots for.
    let grow = |rate: &Array| while_loop(|x| x.less(2), |x| x + rate * (1.2 + x.sin()), &array(0.0));
    let rates = (4 * noise(&[37], 1) - 4.3).exp();
    assert!(is_in_lanes(vmap(grad(grow), 0), &rates));
    let expected = in_order(grad(grow), &rates);
    assert_close(&expected, &jvp(vmap(grow, 0), &rates, &ones([37], F64)).1);
    every_way(|| assert_same(&jit(vmap(grad(grow), 0))(&rates), &expected));
}

#[test]
fn each_lane_has_its_own_table() {
    for (size, dtype) in [(8, F64), (9, F32), (64, I16), (65, F64), (301, U8), (2048, F64), (2049, F64)] {
        let tally = |row: &Array| {
            let step = |(x, table): &(Array, Array)| {
                let i = (x * 997).astype(I32) % size;
                let old = table.at(s![&(&i >> 1)]);
                (x + 0.3, cond(&(&i % 3).equal(0), || table.clone(), || table.update(s![&i]).add(old + 1)))
            };
            while_loop(|(x, _)| x.less(9), step, &(9 * row.at(s![0]).abs(), (5 * row.abs()).astype(dtype))).1
        };
        let x = noise(&[21, size], 4);
        assert_eq!(is_in_lanes(vmap(tally, 0), &x), size <= 2048);
        let expected = in_order(tally, &x);
        every_way(|| assert_same(&jit(vmap(tally, 0))(&x), &expected));
    }
}

#[test]
fn lanes_exchange_their_tables_and_start_from_shared_ones() {
    let shuffle = |x: &Array| {
        let step = |(x, a, b): &(Array, Array, Array)| {
            (x + 0.4, b.flip(0), a.update(s![&(x * 13).astype(I32)]).set(x * b.at(s![1])))
        };
        while_loop(|(x, ..)| x.less(5), step, &(5 * x.abs(), noise(&[70], 1), noise(&[70], 2))).1
    };
    let x = noise(&[19], 5);
    assert!(is_in_lanes(vmap(shuffle, 0), &x));
    every_way(|| assert_same(&jit(vmap(shuffle, 0))(&x), &in_order(shuffle, &x)));
}

#[test]
fn stragglers_run_again_side_by_side() {
    let collatz = |n: &Array| {
        let step = |[n, steps]: &[Array; 2]| [(n & 1).equal(0).select(n >> 1, 3 * n + 1), steps + 1];
        let [_, steps] = while_loop(|[n, _]| n.greater(1), step, &[n.clone(), zeros([], I32)]);
        // A row that has been left behind must not reach this check.
        stack([arange(300, I32).at(s![&(&steps - n.greater(26).select(5, 0) - 300)]), steps], 0)
    };
    let code = |rows: usize| shown(vmap(collatz, 0), &ones([rows], I32), Stage::Loops).matches("while").count();
    assert!(code(4096) > code(4032));
    for rows in [4095, 4096, 4097, 13_001] {
        // Most rows take a few steps, and some a hundred or more.
        let x = (arange(rows, I32) % 7).equal(0).select(arange(rows, I32), arange(rows, I32) % 5);
        let expected = in_order(collatz, &x);
        every_way(|| assert_same(&jit(vmap(collatz, 0))(&x), &expected));
    }
}

fn settle(x: &Array) -> Array {
    while_loop(|x| x.square().mean(..).greater(0.05), |x| 0.9 * x.sin(), x)
}

#[test]
fn threads_share_the_rows_of_a_map_over_larger_arrays() {
    let scale = |x: &Array| x.at(s![0, 0]).cos();
    let sorted = |x: &Array| map(|row: &Array| (row * scale(x)).sort(0).cumsum(0).at(s![7]), x);
    for shape in [[203, 65], [13, 1001]] {
        let x = noise(&shape, 6);
        assert!(shared_tasks(vmap(settle, 0), &x, 3) >= 3 && shared_tasks(sorted, &x, 3) >= 3);
        assert_eq!(shared_tasks(vmap(settle, 0), &x, 1), 1);
        let expected = [in_order(settle, &x), in_order(|row| (row * scale(&x)).sort(0).cumsum(0).at(s![7]), &x)];
        let slopes = in_order(grad(|x: &Array| settle(x).sum(..)), &x);
        every_way(|| {
            assert_same(&jit(vmap(settle, 0))(&x), &expected[0]);
            assert_same(&jit(sorted)(&x), &expected[1]);
            assert_same(&jit(grad(|x: &Array| vmap(settle, 0)(x).sum(..)))(&x), &slopes);
        });
    }
}

#[test]
fn a_few_large_rows_share_their_kernels_instead() {
    assert_eq!(shared_tasks(|x| map(Array::exp, x), &noise(&[3, 200_000], 1), 2), 1);
    assert_eq!(shared_tasks(|x| map(Array::exp, x), &noise(&[3, 100], 1), 2), 1);
}

#[test]
fn shared_rows_report_the_first_failure_and_leave_the_state() {
    let read = |row: &Array| settle(row) + row.at(s![&row.at(s![0]).astype(I32)]);
    let x = noise(&[101, 99], 6).update(s![49, 0]).set(500).update(s![51, 0]).set(600).update(s![99, 0]).set(700);
    assert!(shared_tasks(vmap(read, 0), &noise(&[101, 99], 6), 3) >= 3);
    every_way(|| {
        assert!(failure(|| jit(vmap(read, 0))(&x)).0.contains("index 500 is out"));
        let mut state = &x * 1;
        let update = jit_mut(|state: &mut Array, x: &Array| *state = vmap(read, 0)(x));
        assert!(catch(|| update(&mut state, &x)).is_err());
        assert_same(&state, &x);
    });
}

#[test]
fn rows_with_callbacks_run_in_order() {
    let log = Log::default();
    let noted = |row: &Array| {
        log.record(&row.at(s![0]));
        settle(row)
    };
    let x = noise(&[90, 99], 6).update(s![.., 0]).set(arange(90, F64));
    Options::current().with_threads(3).scope(|| jit(|x: &Array| map(noted, x))(&x));
    assert_eq!(log.take(), Vec::from_iter(0..90));
}
