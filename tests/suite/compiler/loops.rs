//! Scans and other loops whose steps depend on one another.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::{compiled, normal, shown};
use crate::support::{assert_close, assert_same, ramp};

/// The last of some steps that Rust takes, one eager op after another.
fn stepped(step: impl Fn(&Array) -> Array, x: &Array, steps: usize) -> Array {
    (0..steps).fold(x.clone(), |x, _| step(&x))
}

#[test]
fn a_stacked_row_is_written_by_the_loop_that_computes_it() {
    for shape in [&[501][..], &[7, 33]] {
        let (x, step) = (normal(shape), |x: &Array| x + 0.01 * x.sin());
        let trajectory = |x: &Array| scan_steps(|x| (step(x), x.exp()), x, 9).1;
        assert_eq!(shown(trajectory, &x, Stage::Kernels).matches("for [").count(), 1);
        assert_same(&jit(trajectory)(&x).at(s![8]), &stepped(step, &x, 8).exp());
    }
}

#[test]
fn the_tiles_of_a_step_do_not_depend_on_the_number_of_steps() {
    let tile = |steps: usize| {
        let trajectory = move |x: &Array| scan_steps(|x| (x.softmax(-1), x.exp()), x, steps).1;
        let loops = shown(trajectory, &normal(&[400, 50]), Stage::Loops);
        loops.split_once("\nf1").unwrap().1.to_owned()
    };
    assert_eq!(tile(20), tile(5000));
}

#[test]
fn earlier_states_are_handed_on_without_a_copy() {
    for (history, steps) in [(2, 9), (2, 10), (2, 11), (3, 9), (3, 10), (3, 11), (3, 12)] {
        let first: Vec<Array> = (0..history).map(|n| normal(&[333]) + n).collect();
        let step = |states: &Vec<Array>| {
            let next = states[0].flip(0).sin() - &states[history - 1];
            [&[next], &states[..history - 1]].concat()
        };
        let run = |first: &Vec<Array>| fori_loop(0, steps, |_, states| step(states), first);
        let loops = shown(run, &first, Stage::Loops);
        let pass = loops.split_once("for ").unwrap().1.split_once("next").unwrap().0;
        assert!(pass.contains("call") && !pass.contains("copy"), "{pass}");
        let expected = (0..steps).fold(first.clone(), |states, _| step(&states));
        assert_same(&stack(jit(run)(&first), 0), &stack(expected, 0));
    }
}

#[test]
fn several_cheap_elementwise_steps_are_one_pass_over_memory() {
    let step = |x: &Array, rate: &Array| x * rate + 0.5;
    // Only an array that outgrows the cache has a loop of several steps.
    for (size, steps, passes) in
        [(1001, 1, 0), (1001, 8, 0), (1001, 9, 9), (70_001, 15, 0), (70_001, 16, 2), (70_001, 29, 3)]
    {
        let (x, rates) = (normal(&[size]), normal(&[steps]));
        for is_reversed in [false, true] {
            let body = |x: &Array, rate: &Array| (step(x, rate), ());
            let run = |x: &Array| {
                (if is_reversed { scan_reverse(body, &x.abs(), &rates) } else { scan(body, &x.abs(), &rates) }).0 + 1
            };
            match passes {
                0 => assert_eq!(compiled(run, x.clone()).kernels(), 1),
                _ => assert!(shown(run, &x, Stage::Loops).contains(&format!("in 0..{passes} by 1"))),
            }
            let rates = if is_reversed { rates.flip(0) } else { rates.clone() };
            let expected = rates.unstack(0).iter().fold(x.abs(), |x, rate| step(&x, rate)) + 1;
            assert!(jit(run)(&x).equal(&expected).all(..).item::<bool>());
        }
    }
    let costly = |x: &Array| fori_loop(0, 3, |_, x: &Array| x.sin(), x);
    assert!(shown(costly, &normal(&[70_001]), Stage::Kernels).contains("= for"));
}

#[test]
fn a_loop_multiplies_short_rows_from_a_transposed_copy() {
    for (rows, length, dtype) in
        [(7, 25, F64), (8, 16, F32), (1001, 25, F64), (37, 33, F32), (64, 64, F16), (64, 65, F64)]
    {
        let (matrix, vectors) = (normal(&[rows, length]).astype(dtype), normal(&[20, length]).astype(dtype));
        let run = |(matrix, vectors): &(Array, Array)| {
            scan(|count: &Array, vector: &Array| (count + 1, matrix.matmul(vector)), &array(0), vectors).1
        };
        let arguments = (matrix.clone(), vectors.clone());
        assert_eq!(shown(run, &arguments, Stage::Kernels).contains("fold_add"), rows < 8 || length > 64);
        assert_same(&jit(run)(&arguments).at(s![13]), &matrix.matmul(&vectors.at(s![13])));
    }
}

#[test]
fn a_regression_reads_a_tall_narrow_matrix_in_one_kernel() {
    for (rows, columns, is_folded) in
        [(255, 8, false), (256, 32, true), (4095, 25, true), (4096, 25, false), (301, 7, false), (301, 33, false)]
    {
        let slope = |(x, weights): &(Array, Array)| x.matmul(weights).tanh().matmul(x);
        let arguments = (normal(&[rows, columns]), normal(&[columns]));
        let report = compiled(slope, arguments.clone()).to_string();
        assert_eq!(!report.contains("dot"), is_folded);
        if rows == 4095 {
            let first = report.lines().next().unwrap();
            assert_eq!(first.matches("fold_add").count(), 2, "{report}");
        }
        // Small integers have an exact sum in any order.
        let (x, vector) = (ramp(&[rows, columns]), ramp(&[rows]));
        let expected = (&x * vector.expand_dims(1)).astype(I64).sum(0).astype(F64);
        assert_same(&vector.matmul(&x), &expected);
        assert_same(&einsum("ij,i->j", &[&x, &vector]), &expected);
    }
}

#[test]
fn a_loop_over_a_tiny_array_uses_vectors_if_it_has_enough_to_compute() {
    let (costly, cheap) = (|x: &Array| x + 0.01 * x.sin().exp(), |x: &Array| 0.9 * x + 0.1);
    for size in 1..=17 {
        let x = normal(&[size]);
        for (step, uses_vectors) in [(&costly as &(dyn Fn(&Array) -> Array + Sync), size > 2), (&cheap, size > 16)] {
            // A loop that calls the host stays in the entry, so only a kernel can have wide vectors.
            let printing = |x: &Array| scan_steps(|x| (step(x), debug_print("step", &[])), x, 40).0;
            assert_eq!(shown(printing, &x, Stage::Kernels).contains("kernel"), uses_vectors);
            let run = |x: &Array| scan_steps(|x| (step(x), x.clone()), x, 40);
            assert_eq!(shown(run, &x, Stage::Kernels).contains("kernel"), size > 16);
            assert!(!uses_vectors || shown(run, &x, Stage::Loops).contains("f32x"));
            let (last, all) = jit(run)(&x);
            assert_same(&last, &stepped(step, &x, 40));
            assert_same(&all.at(s![3]), &stepped(step, &x, 3));
        }
    }
}

#[test]
fn a_tiny_array_passes_between_scalars_and_vectors() {
    let x = normal(&[11]);
    let (first, step) = (|x: &Array| x.flip(0) + 1, |x: &Array| (x.sin() * x.at(s![3])).exp());
    let last = |x: &Array| x.cumsum(0) * 2;
    let run = |x: &Array| {
        let branch = |i: &Array, x: &Array| cond(&i.less(30), || step(x), || x.clone());
        last(&fori_loop(0, 33, branch, &first(x)))
    };
    assert_same(&jit(run)(&x), &last(&stepped(step, &first(&x), 30)));
}

#[test]
fn a_loop_of_regressions_reads_one_copy_of_its_matrix() {
    let step = |x: &Array, weights: &Array| weights - 0.001 * x.matmul(weights).tanh().matmul(x);
    let descend = |(x, weights): &(Array, Array)| fori_loop(0, 20, |_, weights| step(x, weights), weights);
    let (x, weights) = (normal(&[1001, 25]).astype(F64), normal(&[25]).astype(F64));
    assert_same(&jit(descend)(&(x.clone(), weights.clone())), &stepped(|weights| step(&x, weights), &weights, 20));
    let kernels = shown(descend, &(x, weights), Stage::Kernels);
    assert_eq!(["copy", "pad"].map(|op| kernels.matches(&format!("= {op} ")).count()), [0, 1], "{kernels}");
}

#[test]
fn a_softplus_does_not_test_for_a_tie_of_infinities() {
    let graph = shown(|x: &Array| x.logaddexp(0), &normal(&[100]), Stage::Simplified);
    assert!(!graph.contains("= eq ") && graph.contains("= exp "), "{graph}");
}

#[test]
fn the_copies_of_a_stencil_share_the_loads_of_its_weights() {
    let f = |(x, w): &(Array, Array)| (0..25).map(|tap| w.at(s![tap]) * x.at(s![tap..tap + 4096])).sum::<Array>();
    let operands = (normal(&[4120]), normal(&[25]));
    let assembly = show(trace(f)(&operands).ir(), &Machine::AVX2, Stage::Assembly).unwrap();
    let reloads = assembly.lines().filter(|line| line.contains("vmovups ymm") && line.contains("[rsp")).count();
    assert!(assembly.matches("vmulps").count() >= 100 && reloads <= 2 * 25, "{reloads} reloads");
    compiled(f, operands);
}

#[test]
fn long_chains_in_step_keep_their_bits_whatever_passes_are_left_over() {
    for length in (0..7).map(|vectors| 4096 + 16 * vectors + 3) {
        compiled(|x: &Array| (x.logaddexp(0).gelu_tanh(), x.abs().pow(x).sum(..)), normal(&[length]));
    }
}

#[test]
fn a_write_on_some_steps_touches_only_its_own_elements() {
    let writes: [fn(&Array, &Array, &Array) -> Array; 3] = [
        |all, i, row| all.update(s![i]).set(row),
        |all, i, row| all.update(s![i]).add(row).update(s![&(i % 5), 1]).set(-0.0),
        |all, i, row| all.update(s![&stack([i, &(i * 3), i], 0)]).dropping().add(row),
    ];
    let start = normal(&[40, 50]);
    for (write, writes_if) in writes.into_iter().flat_map(|write| [(write, true), (write, false)]) {
        let step = |i: &Array, all: &Array| {
            let (new, is_due) = (write(all, i, &all.at(s![&(39 - i)]).sin()), (i % 3).equal(0));
            if writes_if { is_due.select(new, all) } else { is_due.select(all, new) }
        };
        let f = |x: &Array| fori_loop(0, 40, step, x);
        assert_same(&jit(f)(&start), &(0..40).fold(start.clone(), |all, i| step(&array(i), &all)));
        let text = shown(f, &start, Stage::Simplified);
        assert!(!text.contains("f32[40,50] = select"), "{text}");
    }
}

#[test]
fn a_counter_is_wrapped_only_if_it_may_be_negative() {
    for first in [-1, 0] {
        let f = |x: &Array| fori_loop(first, 90, |i, sum| sum + x.at_clipped(s![i]), &zeros([], x.dtype()));
        assert_same(&jit(f)(&ramp(&[100])), &(first..90).map(|i| ramp(&[100]).at(s![i])).sum::<Array>());
        assert_eq!(shown(f, &ramp(&[100]), Stage::Simplified).contains("select"), first < 0);
    }
}

#[test]
fn a_choice_between_writes_may_differ_from_row_to_row() {
    let step = |i: &Array, all: &Array| {
        let (row, place) = (all.at(s![&(39 - i)]).sin(), (all.at(s![0, 0]).abs() * 7).astype(I64) + i);
        let [early, late] = [all.update(s![i]).set(&row), all.update(s![&place]).dropping().add(&row)];
        row.sum(..).greater(0).select(early, row.at(s![1]).greater(0).select(late, all))
    };
    let (f, start) = (vmap(|x: &Array| fori_loop(0, 40, step, x), 0), normal(&[3, 40, 50]));
    assert_same(&jit(&f)(&start), &(0..40).fold(start.clone(), |all, i| vmap(step, (None, 0))(&array(i), &all)));
    let text = shown(&f, &start, Stage::Simplified);
    assert!(!text.contains("f32[3,40,50] = select"), "{text}");

    let masked = |i: &Array, all: &Array| all.greater(0).select(all.update(s![i, 3..9]).set(-1), all);
    let start = normal(&[40, 50]);
    let expected = (0..40).fold(start.clone(), |all, i| masked(&array(i), &all));
    assert_same(&jit(|x: &Array| fori_loop(0, 40, masked, x))(&start), &expected);
}

#[test]
fn the_gradient_of_reading_a_function_of_a_captured_array_passes_back_through_it_once() {
    let read = |x: &Array, i: &Array, h: &Array| (h + (x.exp() * 2).t().at(s![.., i])).sin();
    let loss = |x: &Array| fori_loop(0, 40, |i, h| read(x, i, h), &zeros([5], F64)).sum(..);
    let unrolled = |x: &Array| (0..40).fold(zeros([5], F64), |h, i| read(x, &array(i), &h)).sum(..);
    let x = normal(&[40, 5]).astype(F64);
    assert_close(&jit(grad(loss))(&x), &grad(unrolled)(&x));
    let text = shown(grad(loss), &x, Stage::Simplified);
    let in_loops = text.lines().filter(|line| line.starts_with(' ') && line.contains("f64[40,5]"));
    assert_eq!(in_loops.count(), 0, "{text}");
}
