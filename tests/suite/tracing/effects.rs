//! Callbacks and prints.

use std::sync::Arc;

use tracelift::prelude::*;

use crate::support::{Log, check};

#[test]
fn callbacks_run_in_program_order_on_every_call() {
    let log = Log::default();
    let f = |x: &Array| {
        log.record(x);
        fori_loop(0, 2, |i, ()| log.record(&(x + i + 1)), &());
        log.record(&array(0));
    };
    let jitted = jit(f);
    f(&array(10));
    jitted(&array(20));
    jitted(&array(30));
    assert_eq!(log.take(), [10, 11, 12, 0, 20, 21, 22, 0, 30, 31, 32, 0]);
}

#[test]
fn only_the_lanes_that_get_there_call_back() {
    let log = Log::default();
    vmap(|x: &Array| cond(&x.greater(0), || log.record(x), || ()), 0)(&array([3, -1, 5]));
    assert_eq!(log.take(), [3, 5]);
}

#[test]
fn a_callback_gives_results_and_may_use_ops() {
    let f = |x: &Array| callback(|x: &Array| (x.sum(0), x * 2), &(array(0.0), x.clone()), x).1 + 1;
    check(f, array([1.0, 2.0]), array([3.0, 5.0]));
    check(vmap(f, 0), array([[1.0], [2.0]]), array([[3.0], [5.0]]));
}

#[test]
fn an_eager_loop_lets_go_of_its_callback() {
    let log = Log::default();
    fori_loop(0, 2, |i, ()| log.record(i), &());
    assert_eq!((log.take(), Arc::strong_count(&log.0)), (vec![0, 1], 1));
}

#[test]
fn a_print_of_constants_is_part_of_the_program() {
    let program = trace(|| debug_print("x = {}", &[&array(1)]))();
    assert!(program.ir().has_effects());
}

#[test]
fn a_dropped_function_frees_all_that_it_compiled() {
    let log = Log::default();
    let f = jit(|x: &Array| log.record(x));
    f(&array(1));
    vmap(&f, 0)(&array([2, 3]));
    drop(f);
    assert_eq!((log.take(), Arc::strong_count(&log.0)), (vec![1, 2, 3], 1));
}
