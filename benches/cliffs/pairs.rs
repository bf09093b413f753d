//! The pairs. Each gives the cost of one program over that of its neighbour.

use std::time::Instant;

use tracelift::prelude::*;

/// A cost over its baseline, and the most that this may be.
pub struct Ratio {
    pub found: f64,
    pub limit: f64,
}

/// A name, and how to measure it.
pub type Pair = (&'static str, fn() -> Ratio);

macro_rules! named {
    ($($pair:ident,)*) => { &[$((stringify!($pair), $pair)),*] };
}

pub const PAIRS: &[Pair] = named![
    a_long_scan_costs_the_same_for_a_step,
    a_checked_index_costs_little_in_a_batched_loop,
    the_gradient_of_a_batched_while_loop_stays_in_lanes,
    the_gradient_of_a_while_loop_that_fills_an_array_is_near_linear,
    joining_flattened_results_is_a_copy,
    a_sum_over_a_short_last_axis_has_no_bad_lengths,
    a_softmax_over_a_short_last_axis_computes_each_exp_once,
    sixteen_elements_use_vectors,
    a_partition_is_quicker_than_a_sort,
    two_hundred_shapes_stay_compiled,
    compiling_is_linear_in_the_number_of_leaves,
    compiling_is_linear_in_a_chain_of_reshapes,
];

fn seconds<T>(work: impl Fn() -> T) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The quickest of at least 15 calls. Brief ones go on for 5 ms, since 15 would end before the threads have warmed up.
fn best<T>(call: impl Fn() -> T) -> f64 {
    let start = Instant::now();
    (0..)
        .take_while(|&calls| calls < 15 || start.elapsed().as_millis() < 5)
        .map(|_| seconds(&call))
        .fold(f64::MAX, f64::min)
}

fn within(limit: f64, cost: f64, baseline: f64) -> Ratio {
    Ratio { found: cost / baseline, limit }
}

fn noise(shape: impl Ints, dtype: DType) -> Array {
    Key::new(0).normal(shape, dtype)
}

fn a_long_scan_costs_the_same_for_a_step() -> Ratio {
    let run = |steps: usize| {
        let x = noise([500], F32);
        let f = jit(move |x: &Array| scan_steps(|x| (x + 0.01 * x.sin(), x.exp()), x, steps).1);
        best(|| f(&x)) / steps as f64
    };
    within(2.0, run(5000), run(50))
}

fn a_checked_index_costs_little_in_a_batched_loop() -> Ratio {
    let run = |checked: bool| {
        let (table, x) = (noise([64], F64).abs() + 0.01, noise([20_000], F64));
        let walk = move |x: &Array, table: &Array| {
            let read = |i: &Array| if checked { table.at(s![i]) } else { table.at_clipped(s![i]) };
            while_loop(|x| x.less(20.0), |x| x + read(&(x.abs().astype(I32) & 63)) * (x.sin() + 1.5), x)
        };
        let f = jit(vmap(walk, (0, None)));
        best(|| f(&x, &table))
    };
    within(1.5, run(true), run(false))
}

fn the_gradient_of_a_batched_while_loop_stays_in_lanes() -> Ratio {
    let settle = |a: &Array| while_loop(|x| (x.sinh() - a).abs().greater(1e-12), |x| x - (x.sinh() - a) / x.cosh(), a);
    let a = noise([20_000], F64);
    let (forward, reverse) = (jit(vmap(settle, 0)), jit(vmap(grad(settle), 0)));
    within(8.0, best(|| reverse(&a)), best(|| forward(&a)))
}

fn the_gradient_of_a_while_loop_that_fills_an_array_is_near_linear() -> Ratio {
    let run = |n: usize| {
        let fill = move |k: &Array| {
            let step = |(i, out): &(Array, Array)| (i + 1, out.update(s![i]).set((k * out.at(s![&(i - 1)])).cos()));
            while_loop(|(i, _)| i.less(n), step, &(array(1), ones([n], F64))).1.sum(..)
        };
        let f = jit(grad(fill));
        best(|| f(&array(0.5)))
    };
    within(20.0, run(50_000), run(5000))
}

fn joining_flattened_results_is_a_copy() -> Ratio {
    let (a, b) = (noise([100_000, 3], F64), noise([100_000, 3], F64));
    let apart = jit(|a: &Array, b: &Array| (a * b.at(s![.., ..1]), b * a.at(s![.., 1..2])));
    let joined = jit(|a: &Array, b: &Array| {
        let (p, q) = apart(a, b);
        concatenate([p.ravel(), q.ravel()], 0)
    });
    within(1.5, best(|| joined(&a, &b)), best(|| apart(&a, &b)))
}

fn a_sum_over_a_short_last_axis_has_no_bad_lengths() -> Ratio {
    let run = |n: usize| {
        let (x, f) = (noise([128_000 / n, n], F64), jit(|x: &Array| x.square().sum(-1)));
        best(|| f(&x))
    };
    within(2.0, (2..16).map(run).fold(0.0, f64::max), run(32))
}

fn a_softmax_over_a_short_last_axis_computes_each_exp_once() -> Ratio {
    let run = |n: usize| {
        let (x, f) = (noise([120_000 / n, n], F64), jit(|x: &Array| x.softmax(-1)));
        best(|| f(&x))
    };
    within(1.5, (2..8).map(run).fold(0.0, f64::max), run(60))
}

fn sixteen_elements_use_vectors() -> Ratio {
    let run = |n: usize| {
        let (x, f) = (noise([n], F32), jit(|x: &Array| scan_steps(|x| (x + 0.01 * x.sin().exp(), ()), x, 20_000).0));
        best(|| f(&x))
    };
    within(1.1, run(16), run(32))
}

fn a_partition_is_quicker_than_a_sort() -> Ratio {
    let x = noise([1_000_000], F32);
    let (partition, sort) = (jit(|x: &Array| x.partition(500_000, 0)), jit(|x: &Array| x.sort(0)));
    within(0.5, best(|| partition(&x)), best(|| sort(&x)))
}

fn two_hundred_shapes_stay_compiled() -> Ratio {
    let (f, stats) = jit_with_stats(|x: &Array| x.exp().sum(..));
    for n in (1..=200).chain(1..=200) {
        f(&ones([n], F32));
    }
    within(1.0, stats.compilations() as f64, 200.0)
}

fn compiling_is_linear_in_the_number_of_leaves() -> Ratio {
    let run = |leaves: usize| {
        let tree: Vec<Array> = (0..leaves).map(|i| full([4], i, F32)).collect();
        let optimizer = nn::Optimizer::adam(0.1);
        let state = optimizer.init(&tree);
        let step = || jit(|p: &Vec<Array>, s: &nn::OptimizerState| optimizer.update(p, p, s))(&tree, &state);
        Options::current().with_simd(128).scope(|| seconds(step))
    };
    run(10);
    within(13.0, run(3000), run(300))
}

fn compiling_is_linear_in_a_chain_of_reshapes() -> Ratio {
    let run = |links: usize| {
        let shuffle = |x: &Array| (0..links).fold(x.clone(), |x, i| x.reshape(([6, 35, 10, 21][i % 4], -1)).t()).sin();
        let x = ones([2310], F32);
        (0..3).map(|_| seconds(|| jit(shuffle)(&x))).fold(f64::MAX, f64::min)
    };
    within(15.0, run(60), run(6))
}
