//! Seeded random programs, against the naive interpreter and against finite differences.
//!
//! Each test runs a few seeds. `TRACELIFT_SEEDS` chooses others, as `17` or as `1000..21000`; with `--nocapture` each
//! seed is then printed before it runs, so that even a crash can be traced. A failure is shrunk and printed as IR.

mod checks;
pub mod data;
mod dice;
mod reference;
mod scope;
mod steps;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{env, thread};

use checks::{derivatives, lowers_for_arm, same_bits, same_bits_as_eager};
use scope::{Plan, Recipe, Step};
use steps::*;
use tracelift::prelude::{Array, catch, trace};

/// A run stops at this many failures.
const MAX_FAILURES: usize = 5;

const STRAIGHT: Recipe = Recipe {
    steps: &[
        unary, unary, unary, binary, binary, binary, binary, convert, rearrange, rearrange, resize, resize, index,
        update, reduce, reduce, cumulative, product,
    ],
    nesting: &[],
    depth: 0,
    length: 12,
    limits: &[6, 20, 70, 70, 300, 300, 5000],
    smooth: false,
};

const CONTROL: Recipe = Recipe {
    nesting: &[branch, branch, loop_on_carry, loop_on_carry, loop_of_rows, loop_of_rows, repeated_block, call],
    depth: 3,
    length: 5,
    limits: &[4, 12, 40, 150, 600],
    ..STRAIGHT
};

const TRANSFORMED: Recipe = Recipe {
    nesting: &[branch, loop_on_carry, loop_of_rows, repeated_block, call, lanes, lanes, derivative, derivative],
    length: 4,
    ..CONTROL
};

#[test]
fn chains_of_movement() {
    run(Recipe { steps: &[rearrange, resize, resize], length: 8, ..STRAIGHT }, same_bits, 0..60);
}

#[test]
fn straight_lines() {
    run(STRAIGHT, same_bits, 0..80);
}

#[test]
fn products_with_their_neighbours() {
    let steps: &[Step] = &[product, product, product, unary, binary, binary, convert, rearrange, resize, index, reduce];
    run(Recipe { steps, length: 5, limits: &[1200, 4000, 16_000], ..STRAIGHT }, same_bits, 0..12);
}

#[test]
fn long_loops_over_small_arrays() {
    let steps: &[Step] = &[binary, binary, binary, unary, convert, rearrange, resize, index, update, reduce, product];
    run(
        Recipe {
            steps,
            nesting: &[long_loop, long_loop, branch],
            depth: 2,
            length: 6,
            limits: &[4, 9, 16],
            ..STRAIGHT
        },
        same_bits,
        0..60,
    );
}

#[test]
fn many_short_rows() {
    let steps: &[Step] = &[columns, columns, columns, unary, binary, convert, reduce, cumulative, resize, product];
    let nesting: &[Step] = &[repeated_block, derivative, call];
    run(Recipe { steps, nesting, depth: 1, length: 5, limits: &[150, 600, 2500], ..CONTROL }, same_bits, 0..16);
}

#[test]
fn tall_products() {
    run(Recipe { steps: &[tall_product, unary], length: 2, limits: &[5000], ..STRAIGHT }, same_bits, 0..4);
}

#[test]
fn large_scatters() {
    let steps: &[Step] = &[scatter, scatter, unary, binary, convert];
    run(Recipe { steps, length: 3, limits: &[5000], ..STRAIGHT }, same_bits_as_eager, 0..8);
}

#[test]
fn buffers_that_bodies_share() {
    let steps: &[Step] = &[reduce, reduce, update, update, update, bitcast, bitcast, rearrange, binary];
    let nesting: &[Step] = &[repeated_block, repeated_block, repeated_block, loop_of_rows, lanes];
    run(Recipe { steps, nesting, depth: 2, length: 4, limits: &[16, 64, 1000], ..CONTROL }, same_bits, 0..30);
}

#[test]
fn buffers_through_deep_nests() {
    let steps: &[Step] = &[update, update, update, cumulative, index, rearrange, resize, binary];
    let nesting: &[Step] = &[branch, branch, loop_on_carry, loop_of_rows, repeated_block, lanes, derivative];
    run(Recipe { steps, nesting, depth: 3, length: 3, limits: &[40, 200, 1500], ..CONTROL }, same_bits, 0..20);
}

#[test]
fn control_flow() {
    run(CONTROL, same_bits, 0..40);
}

#[test]
fn under_transforms() {
    run(TRANSFORMED, same_bits, 0..40);
}

#[test]
fn lanes_that_part() {
    let recipe = Recipe { steps: &[unary, binary, update, index, reduce], length: 3, depth: 2, ..CONTROL };
    let nesting: &[Step] = &[parting_lanes, parting_lanes, branch, derivative];
    run(Recipe { nesting, limits: &[40, 150], ..recipe }, same_bits, 0..12);
}

#[test]
fn large_batches_of_lanes_that_part() {
    let recipe = Recipe { steps: &[unary, binary, reduce], nesting: &[parting_lanes], length: 3, depth: 1, ..CONTROL };
    run(Recipe { limits: &[5000, 170_000], ..recipe }, same_bits_as_eager, 0..6);
}

#[test]
fn large_enough_for_threads() {
    run(Recipe { limits: &[60_000, 140_000, 300_000], depth: 1, ..TRANSFORMED }, same_bits, 0..6);
}

#[test]
fn layers_of_networks() {
    let steps: &[Step] = &[attend, attend, convolution, convolution, rescale, normalise, product, unary, binary];
    let nesting: &[Step] = &[derivative, derivative, derivative, lanes, call];
    run(Recipe { steps, nesting, depth: 2, length: 3, limits: &[100, 1000, 6000], ..CONTROL }, same_bits, 0..10);
}

#[test]
fn too_large_for_the_interpreter() {
    let steps: &[Step] = &[
        attend,
        convolution,
        rescale,
        normalise,
        product,
        product,
        reduce,
        reduce,
        unary,
        binary,
        rearrange,
        resize,
        index,
    ];
    let nesting: &[Step] = &[derivative, derivative, lanes];
    let limits = &[30_000, 200_000, 1_000_000];
    run(Recipe { steps, nesting, depth: 1, length: 4, limits, ..CONTROL }, same_bits_as_eager, 0..4);
}

#[cfg(all(feature = "fft", feature = "linalg"))]
#[test]
fn routines_with_their_neighbours() {
    let steps: &[Step] = &[factorise, factorise, fourier, product, binary, rearrange, resize, update];
    run(Recipe { steps, depth: 2, limits: &[20, 200, 5000], ..TRANSFORMED }, same_bits_as_eager, 0..10);
}

#[cfg(all(feature = "aot", target_os = "linux"))]
#[test]
fn object_files() {
    run(
        Recipe { depth: 2, length: 8, limits: &[6, 20, 70, 300, 5000, 100_000], ..TRANSFORMED },
        checks::same_bits_as_object,
        0..32,
    );
}

#[cfg(all(feature = "aot", target_os = "linux"))]
#[test]
fn object_files_of_networks() {
    let steps: &[Step] = &[attend, convolution, rescale, normalise, product, tall_product, scatter, columns, unary];
    let nesting: &[Step] = &[derivative, lanes, parting_lanes, long_loop];
    run(
        Recipe { steps, nesting, depth: 1, length: 3, limits: &[100, 1000, 6000], ..CONTROL },
        checks::same_bits_as_object,
        0..8,
    );
}

/// No lowering may come to need x86, or the host.
#[test]
fn programs_lower_for_arm() {
    run(Recipe { depth: 2, length: 8, limits: &[6, 20, 70, 300, 5000], ..TRANSFORMED }, lowers_for_arm, 0..60);
}

#[test]
fn derivatives_to_second_order() {
    run(Recipe { smooth: true, limits: &[4, 12, 40, 100], depth: 2, length: 5, ..TRANSFORMED }, derivatives, 0..20);
}

type Check = fn(&Plan) -> Result<(), String>;

fn run(recipe: Recipe, check: Check, usual: Range<u64>) {
    let chosen = env::var("TRACELIFT_SEEDS").ok().map(|text| parse_seeds(&text));
    let test = thread::current().name().unwrap_or_default().to_owned();
    let fails = |&seed: &u64| {
        if chosen.is_some() {
            eprintln!("{test}: seed {seed}");
        }
        let plan = Plan::new(recipe, seed, Vec::new());
        let Some(problem) = problem(&plan, check) else { return false };
        let (plan, problem) = shrink(plan, problem, check);
        let program = catch(|| trace(|xs: &Vec<Array>| plan.outputs(xs))(&plan.inputs()).to_string());
        eprintln!("{test} FAILS with TRACELIFT_SEEDS={seed}: {problem}\n{}\n", program.unwrap_or_default());
        true
    };
    let failures: Vec<u64> = chosen.clone().unwrap_or(usual).filter(fails).take(MAX_FAILURES).collect();
    assert!(failures.is_empty(), "the seeds {failures:?} fail");
}

fn parse_seeds(text: &str) -> Range<u64> {
    let number = |text: &str| text.trim().parse().expect("TRACELIFT_SEEDS is a number, or a range such as 0..1000");
    text.split_once("..").map_or_else(|| number(text)..number(text) + 1, |(first, end)| number(first)..number(end))
}

fn problem(plan: &Plan, check: Check) -> Option<String> {
    match catch_unwind(AssertUnwindSafe(|| catch(|| check(plan)))) {
        Ok(Ok(outcome)) => outcome.err(),
        Ok(Err(error)) => Some(format!("error: {error}")),
        Err(panic) => {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Some(format!("panic: {}", message.unwrap_or_default()))
        }
    }
}

/// Leaves out one step or output after another, for as long as the program still fails.
fn shrink(mut plan: Plan, mut message: String, check: Check) -> (Plan, String) {
    loop {
        let (before, met) = (plan.omitted.len(), plan.met.lock().unwrap().clone());
        for seed in met.into_iter().rev() {
            if !plan.omitted.contains(&seed) {
                let smaller = Plan::new(plan.recipe, plan.seed, [&plan.omitted[..], &[seed]].concat());
                if let Some(problem) = problem(&smaller, check) {
                    (plan, message) = (smaller, problem);
                }
            }
        }
        if plan.omitted.len() == before {
            return (plan, message);
        }
    }
}
