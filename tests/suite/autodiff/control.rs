//! Derivatives of branches and scans: their values, what they save, and the lanes that sit them out.

use tracelift::prelude::*;
use tracelift_ir::Primitive;

use super::largest_value;
use crate::support::{Log, all_equations, assert_close, check, check_close, count, noise};

fn cell(w: &Array, h: &Array, x: &Array) -> Array {
    (w.matmul(h) + x).tanh()
}

#[test]
fn a_scan_has_the_derivatives_of_its_unrolled_loop() {
    let x = (noise(&[2, 2], 1), noise(&[2], 2), noise(&[4, 2], 3));
    for reverse in [false, true] {
        let rolled = |(w, h, xs): &(Array, Array, Array)| {
            let step = |h: &Array, x: &Array| (cell(w, h, x), h * x);
            let (h, ys) = if reverse { scan_reverse(step, h, xs) } else { scan(step, h, xs) };
            h.sum(..) * ys.sin().sum(..)
        };
        let unrolled = |(w, h, xs): &(Array, Array, Array)| {
            let rows = if reverse { xs.flip(0) } else { xs.clone() }.unstack(0);
            let step = |(h, sum): (Array, Array), x| (cell(w, &h, x), sum + (h * x).sin().sum(..));
            let (h, sum) = rows.iter().fold((h.clone(), array(0.0)), step);
            h.sum(..) * sum
        };
        check_close(grad(rolled), x.clone(), grad(unrolled)(&x));
        check_grads(rolled, &x, 2).unwrap();
    }
}

#[test]
fn a_tangent_can_take_several_steps_to_reach_a_carry() {
    let shift =
        |x: &Array| fori_loop(0, 4, |_, [a, b, _]| [a * x, a.clone(), b.clone()], &[1.0; 3].map(array))[2].clone();
    check(grad(shift), array(3.0), array(6.0));
    check(|x| jvp(shift, x, &array(1.0)).1, array(3.0), array(6.0));
}

#[test]
fn a_loop_of_no_steps_passes_the_gradient_through() {
    let f = |x: &Array| scan(|c, row| (c * row * x, c.clone()), &(2.0 * x), &zeros([0], F64)).0;
    check(grad(f), array(3.0), array(2.0));
    check(grad(|x: &Array| while_loop(|c| c.less(0), |c| c * x, &(2.0 * x))), array(3.0), array(2.0));
}

#[test]
fn each_branch_may_use_other_values() {
    let f = |(a, b): &(Array, Array), i: &Array| {
        switch(i, 3, |n| [a.sin().sum(..), (a * b).sum(..).exp(), array(1.0)][n].clone())
    };
    for index in -1..4 {
        check_grads(|x| f(x, &array(index)), &(noise(&[3], 1), array(0.5)), 2).unwrap();
    }
}

/// The number of elements that the first scan of a program stacks for each step.
fn saved_per_step(program: &Program) -> usize {
    let stacked = |(_, equation): (_, &tracelift_ir::Equation)| match &equation.primitive {
        Primitive::Scan { body, carries, .. } => Some(body.outputs()[*carries..].iter().map(|&y| body[y].size()).sum()),
        _ => None,
    };
    all_equations(program).into_iter().find_map(stacked).unwrap()
}

#[test]
fn what_is_the_same_at_each_step_is_not_saved_for_each() {
    let f = |w: &Array, xs: &Array| scan(|h, x| (cell(&w.exp(), h, x), ()), &zeros([10], F64), xs).0.sum(..);
    let program = trace(grad(f))(&zeros([10, 10], F64), &zeros([50, 10], F64));
    assert!(saved_per_step(&program) <= 20, "{program}");
    assert_eq!(largest_value(&program), 50 * 10);
}

#[test]
fn a_buffer_that_is_written_an_element_at_a_time_is_not_saved() {
    let fill = |x: &Array, steps: usize| {
        let step = |i: &Array, buffer: &Array| buffer.update(s![i]).set((buffer.at(s![i - 1]) + x).sin());
        fori_loop(1, steps, step, &zeros([steps], F64)).sum(..)
    };
    assert!(largest_value(&trace(grad(|x: &Array| fill(x, 1000)))(&array(1.0))) <= 1000);
    check_grads(|x| fill(x, 5), &array(0.7), 2).unwrap();
}

#[test]
fn reading_one_row_of_a_table_costs_one_row_of_its_gradient() {
    let f = |table: &Array, ids: &Array| scan(|sum, i| (sum + table.at(s![i]).sin().sum(..), ()), &array(0.0), ids).0;
    let program = trace(grad(f))(&zeros([1000, 4], F64), &zeros([7], I32));
    let is_whole = |(body, e): &(&tracelift_ir::Program, &tracelift_ir::Equation)| {
        *body != program.ir() && e.results.iter().any(|&var| body[var].size() == 4000)
    };
    let names: Vec<_> =
        all_equations(&program).iter().filter(|e| is_whole(e)).map(|(_, e)| e.primitive.name()).collect();
    assert!(names == ["dynamic_update_slice"] || names == ["scatter"], "{program}");
}

#[test]
fn effects_run_once_under_any_derivative() {
    let log = Log::default();
    let f = |x: &Array| {
        let step = |i: &Array, c: &Array| {
            cond(&i.greater(0), || log.record(c), || log.record(&array(-1)));
            c * x
        };
        jit(|x: &Array| fori_loop(0, 3, step, x))(x)
    };
    for derivative in [grad(f), jacfwd(f), hessian(f), grad(grad(f)), jit(grad(f)), grad(checkpoint(f))] {
        derivative(&array(2.0));
        assert_eq!(log.take(), [-1, 4, 8]);
    }
}

#[test]
fn an_index_is_checked_once_and_still_checked() {
    let f = |x: &Array, i: &Array| fori_loop(0, 2, |k, sum| sum + x.at(s![i + k]), &array(0.0));
    assert_eq!(count(&trace(grad(f))(&ones([3], F64), &array(0)), "check"), 1);
    let error = catch(|| jit(grad(f))(&ones([3], F64), &array(2))).unwrap_err();
    assert!(error.to_string().contains("index 3"), "{error}");
}

/// Checks the derivatives of `f` in a shared `w` and a mapped `x`, whichever way `vmap` and `grad` nest.
#[track_caller]
fn check_lanes(f: impl Fn(&Array, &Array) -> Array + Send + Sync, w: Array, xs: Array) {
    let slope = grad(|(w, x): &(Array, Array)| f(w, x));
    let (by_w, by_x): (Vec<_>, Vec<_>) = xs.unstack(0).into_iter().map(|x| slope(&(w.clone(), x))).unzip();
    let (by_w, by_x) = (stack(by_w, 0), stack(by_x, 0));
    assert!(by_w.isfinite().all(..).item::<bool>() && by_x.isfinite().all(..).item::<bool>());

    let total = |(w, xs): &(Array, Array)| vmap(&f, (None, 0))(w, xs).sum(0);
    check_close(grad(total), (w.clone(), xs.clone()), (by_w.sum(0), by_x.clone()));
    check_close(vmap(|x: &Array| slope(&(w.clone(), x.clone())), 0), xs.clone(), (by_w, by_x));
    let curvatures = stack(xs.unstack(0).iter().map(|x| hessian(&f)(&w, x)), 0);
    assert_close(&hessian(|w: &Array| total(&(w.clone(), xs.clone())))(&w), &curvatures.sum(0));
}

#[test]
fn a_lane_gets_no_nan_from_the_branch_it_does_not_take() {
    let f = |w: &Array, x: &Array| cond(&x.greater(0), || (w * x.log()).sin().sum(..), || (w / (x - 2.0)).sum(..));
    check_lanes(f, noise(&[2], 1), array([0.0, 2.0, -1.0]));
    check_lanes(|w, x| f(&w.square().reshape([9, -1]).sum(0), x), noise(&[72], 1), array([0.0, 2.0, -1.0]));
}

#[test]
fn a_lane_gets_no_nan_from_the_steps_it_does_not_take() {
    // One step more would take the root of a negative number.
    let f = |w: &Array, x: &Array| while_loop(|c| c.greater(1.0), |c| w * (c - 1.0).sqrt(), x);
    check_lanes(f, array(1.25), array([0.5, 1.5, 900.0]));
}

#[test]
fn a_lane_reads_no_index_in_the_steps_it_does_not_take() {
    let f = |w: &Array, x: &Array| fori_loop(x.astype(I64), 3, |i, c| c.sin() * w.at(s![i]), x);
    check_lanes(f, noise(&[3], 1), array([0.5, 2.5, 7.5]));
}
