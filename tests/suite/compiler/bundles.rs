//! Small arrays in vectors.

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};

use super::{compiled, normal};
use crate::support::widths;

fn loops(f: impl Fn(&Array) -> Array + Send + Sync, x: Array, machine: Machine) -> String {
    show(trace(f)(&x).ir(), &machine, Stage::Loops).unwrap()
}

#[test]
fn a_loop_of_small_products_fills_the_vectors_of_every_machine() {
    let f = |a: &Array| scan_steps(|p| (a.matmul(p) + a, p.clone()), a, 100).1;
    for (machine, vector, products) in
        [(Machine::AVX512, "f32x16", 4), (Machine::AVX2, "f32x8", 8), (Machine::NEON, "f32x4", 16)]
    {
        let text = loops(f, zeros([4, 4], F32), machine);
        let lines: Vec<_> = text.lines().filter(|line| line.contains("mul_add")).collect();
        assert!(lines.len() == products && lines.iter().all(|line| line.contains(vector)), "{text}");
    }
}

#[test]
fn a_loop_that_would_wait_for_shuffles_keeps_scalars() {
    let rate = |y: &Array| {
        let y = y.unstack(0);
        stack([&y[1] * &y[2], &y[0] - &y[2], &y[1] + &y[0]], 0)
    };
    let text = loops(|y| fori_loop(0, 100, |_, y| y + 0.01 * rate(y), y), zeros([3], F64), Machine::AVX512);
    assert!(!text.contains("f64x4"), "{text}");
}

#[test]
fn a_branch_keeps_a_loop_in_bundles_but_a_guard_inside_a_loop_is_not_worth_a_call() {
    let branching = |a: &Array| {
        let step = |_: &Array, p: &Array| {
            let q = a.matmul(p);
            cond(&q.at(s![0, 0]).greater(0), || q.t(), || 0.5 * &q)
        };
        fori_loop(0, 20, step, a)
    };
    assert!(loops(branching, zeros([4, 4], F32), Machine::AVX512).contains("f32x16 = mul_add"));
    let bits = |x: Array| x.bitcast(U32).to_vec::<u32>();
    let a = normal(&[4, 4]);
    let step = |p: Array, _| {
        let q = a.matmul(&p);
        if q.at(s![0, 0]).item::<f32>() > 0.0 { q.t() } else { 0.5 * q }
    };
    assert_eq!(bits(jit(branching)(&a)), bits((0..20).fold(a.clone(), step)));

    let shrink = |p: &Array| while_loop(|p| p.at(s![0, 0]).greater(50), |p| 0.5 * p, p);
    let guarded = |a: &Array| fori_loop(0, 20, |_, p| shrink(&(p + a)), a);
    assert!(!loops(guarded, zeros([4, 4], F64), Machine::AVX512).contains("call"));
}

#[test]
fn the_entry_computes_small_arrays_in_vectors() {
    let text = loops(|x| x * x + 1, zeros([4], F32), Machine::AVX512);
    assert!(text.matches("f32x4 = ").count() == 3 && !text.contains("f32 = "), "{text}");
}

#[test]
fn a_gather_may_take_one_position_for_all_lanes() {
    let f = |x: &Array, at: &Array| x.at_clipped(s![.., &(at + 1)]).t() * 2;
    let (x, at) = (array([[0i64, 1, 2, 3, 4], [5, 6, 7, 8, 9]]), array([3i64, 0, 1]));
    assert_eq!(jit(|x: &Array, at: &Array| f(&(x + 1), at))(&x, &at).to_vec::<i64>(), [10, 20, 4, 14, 6, 16]);
}

#[test]
fn bundles_change_no_bit() {
    fn step(a: &Array, (p, above): &(Array, Array), row: &Array) -> ((Array, Array), Array) {
        let rolled = concatenate([p.at(s![1..]), p.at(s![..1])], 0);
        let next = (0..3).fold(p.clone(), |q, _| above.select(&q * a + row, rolled.flip(1) - &q).maximum(a));
        let next = next.update(s![0, 0]).set(next.max(..)) - p.pad([(0, 0), (1, 0)], 1).at(s![.., ..-1]);
        ((next.clone(), next.greater(&rolled) ^ above), next.t())
    }
    for (shape, dtype) in [[1, 3], [2, 2], [5, 1], [2, 3], [3, 3], [3, 4], [2, 7], [4, 4]]
        .into_iter()
        .zip([[F32, F64], [I64, U8], [F16, I32], [F64, BF16]].into_iter().cycle())
        .flat_map(|(shape, dtypes)| dtypes.map(|dtype| (shape, dtype)))
    {
        let rows = (3 * normal(&[12, shape[1]])).astype(dtype);
        let a = (2 * normal(&shape)).astype(dtype);
        let in_a_loop = |a: &Array| scan(|carry, row| step(a, carry, row), &(a.clone(), a.greater(0)), &rows);
        let bits = |x: &Array| x.astype(F64).bitcast(U64).to_vec::<u64>();
        let (mut carry, mut expected) = ((a.clone(), a.greater(0)), Vec::new());
        for row in rows.unstack(0) {
            let (next, output) = step(&a, &carry, &row);
            carry = next;
            expected.push(output);
        }
        for &simd in widths() {
            Options::current().with_simd(simd).scope(|| {
                compiled(|a: &Array| step(a, &(a + a, a.less(1)), &a.at(s![0])), a.clone());
                let ((last, above), outputs) = jit(in_a_loop)(&a);
                assert_eq!(bits(&outputs), bits(&stack(expected.clone(), 0)), "{shape:?} of {dtype} at {simd} bits");
                assert_eq!([bits(&last), bits(&above)], [bits(&carry.0), bits(&carry.1)]);
            });
        }
    }
}

#[test]
fn a_long_formula_on_a_tiny_array_is_one_kernel() {
    let formula = |steps: usize| move |x: &Array| (0..steps).fold(x.clone(), |y, _| (&y * x + 0.1).tanh() * y);
    for length in [4, 9, 16, 24] {
        assert_eq!(compiled(formula(20), normal(&[length])).kernels(), 1);
    }
    assert_eq!(compiled(formula(2), normal(&[4])).kernels(), 0);
}

#[test]
fn the_steps_of_a_short_formula_on_a_tiny_array_are_planned_as_one() {
    let f = |x: &Array| x.less(0).select(x * 2 + 1, x.abs()) * x;
    assert_eq!(super::shown(f, &normal(&[4]), Stage::Kernels).matches("scalars").count(), 1);
    assert_eq!(compiled(f, normal(&[4])).kernels(), 0);
}
