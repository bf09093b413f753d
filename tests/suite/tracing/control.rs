//! Branches and loops.

use tracelift::prelude::*;

use crate::support::{check, floats, ramp};

#[test]
fn branches_capture_different_values() {
    let f = |(x, y): &(Array, Array)| cond(&x.greater(0), || x * 2, || y - x);
    check(f, (array(3.0), array(10.0)), array(6.0));
    check(f, (array(-3.0), array(10.0)), array(13.0));
}

#[test]
fn a_weak_branch_takes_the_type_of_the_other() {
    let f = |x: &Array| cond(&x.greater(0), || x.clone(), || array(0));
    check(f, array(-1.0_f32), array(0.0_f32));
    assert!(!f(&array(-1.0_f32)).is_weak());
}

#[test]
fn a_switch_clamps_an_index_of_any_width() {
    let f = |i: &Array| switch(i, 3, array);
    for (index, expected) in [(array(-1), 0), (array(1_u8), 1), (array(1_i64 << 32), 2), (array(u64::MAX), 2)] {
        check(f, index, array(expected));
    }
}

#[test]
fn a_weak_carry_adopts_the_type_of_the_body() {
    check(|xs| scan(|sum, x| (sum + x, ()), &array(0), xs).0, array([0.5_f32, 1.0]), array(1.5_f32));
    // The second leaf learns its type only from the first.
    let lagged = |x: &Array| fori_loop(0, 3, |_, (a, b)| (a + x, b + a), &(array(0.0), array(0.0))).1;
    check(lagged, array(2.0_f32), array(6.0_f32));
    check(|x| while_loop(|c| c.less(3), |_| array(8), x), array(0_u8), array(8_u8));
}

#[test]
fn a_scan_runs_in_reverse_and_over_trees() {
    let xs = (array([1.0, 2.0, 3.0]), array([[1.0], [10.0], [100.0]]));
    let f = |xs: &(Array, Array)| scan_reverse(|sum, (a, b)| (sum + a * b, vec![sum.clone()]), &zeros([1], F64), xs);
    check(|xs| f(xs).0, xs.clone(), array([321.0]));
    check(|xs| f(xs).1.remove(0), xs, array([[320.0], [300.0], [0.0]]));
}

#[test]
fn loops_count() {
    let sum = |lower: LoopBound, upper: LoopBound| fori_loop(lower, upper, |i, sum| sum + i, &array(0)).astype(I64);
    check(|()| sum((-2).into(), 5.into()), (), array(7));
    check(|()| sum(5.into(), 2.into()), (), array(0));
    check(|n| sum((-2).into(), n.into()), array(5_u8), array(7));
    check(|n| sum(n.into(), 300.into()), array(127_i8), array((127..300).sum::<i64>()));
    check(|x| scan_steps(|x| (x * 2, x + 1), x, 3).1, array(1.0), array([2.0, 3.0, 5.0]));
    check(|xs| map(|x| x.sum(0), xs), array([[1.0, 2.0], [3.0, 4.0]]), array([3.0, 7.0]));
}

#[test]
fn loops_and_branches_nest() {
    let collatz = |n: &Array| {
        let step = |(n, steps): &(Array, Array)| (cond(&(n % 2).equal(0), || n >> 1, || n * 3 + 1), steps + 1);
        while_loop(|(n, _)| n.greater(1), step, &(n.clone(), array(0))).1
    };
    check(|ns| map(collatz, ns), array([1_i64, 6, 27]), array([0_i64, 8, 111]));
    check(vmap(collatz, 0), array([1_i64, 6, 27]), array([0_i64, 8, 111]));
}

#[test]
fn an_eager_loop_is_compiled_once_for_changing_data() {
    let run = |w: &Array| floats(&scan(|c, x| (c * w + x, ()), &zeros([2], F64), &ones([2, 2], F64)).0);
    assert_eq!(run(&array([2.0, 3.0])), [3.0, 4.0]);
    let before = compilations();
    assert_eq!(run(&array([5.0, 6.0])), [6.0, 7.0]);
    assert_eq!(compilations(), before);
}

#[test]
fn eager_loops_that_differ_share_no_code() {
    let run = |k: f64, steps: usize| fori_loop(0, steps, |_, c| c * k, &ramp(&[])).item::<f64>();
    assert_eq!([run(2.0, 1), run(3.0, 1), run(3.0, 2)], [-18.0, -27.0, -81.0]);
}
