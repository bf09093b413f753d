//! What must hold of a random program.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use tracelift::prelude::*;
use tracelift_compiler::{Machine, show};
use tracelift_ir::Literal;

use super::data::{elements, to_literal};
use super::dice::Dice;
use super::reference;
use super::scope::Plan;
use crate::support::widths;

/// Every way to run the program gives the reference's bits.
pub fn same_bits(plan: &Plan) -> Result<(), String> {
    every_way(plan, |program, inputs| reference::evaluate(program.ir(), inputs))
}

/// The same where the interpreter is too slow or has other bits. It shows that fusion changes nothing.
pub fn same_bits_as_eager(plan: &Plan) -> Result<(), String> {
    every_way(plan, |_, inputs| Ok(plan.outputs(inputs).iter().map(to_literal).collect()))
}

/// An object file gives the bits of `jit`, with all its widths or with one, as the seed has it.
#[cfg(all(feature = "aot", target_os = "linux"))]
pub fn same_bits_as_object(plan: &Plan) -> Result<(), String> {
    use crate::aot::runner;
    let inputs = plan.inputs();
    let program = trace(|xs: &Vec<Array>| plan.outputs(xs))(&inputs);
    let simd = widths().get(plan.seed as usize % 4).copied().filter(|_| !runner::is_emulated());
    let expected: Vec<Literal> = program.call(&inputs.leaves()).iter().map(to_literal).collect();
    compare(&format!("as an object for {simd:?} bits"), &runner::run(&program, &inputs.leaves(), simd)?, &expected)
}

/// The compiler is a pure function, so it gives the same loops for another machine every time.
pub fn lowers_for_arm(plan: &Plan) -> Result<(), String> {
    let program = trace(|xs: &Vec<Array>| plan.outputs(xs))(&plan.inputs());
    let loops = || show(program.ir(), &Machine::NEON, Stage::Loops).map_err(|error| error.to_string());
    if loops()? == loops()? { Ok(()) } else { Err("two compilations differ".into()) }
}

fn every_way(
    plan: &Plan,
    reference: impl Fn(&Program, &[Array]) -> Result<Vec<Literal>, String>,
) -> Result<(), String> {
    let inputs = plan.inputs();
    let program = trace(|xs: &Vec<Array>| plan.outputs(xs))(&inputs);
    program.ir().verify().map_err(|error| error.to_string())?;
    let expected = reference(&program, &inputs)?;

    for &simd in widths() {
        for threads in [1, 2, 3, 7] {
            let options = Options::current().with_simd(simd).with_threads(threads);
            let found = options.scope(|| program.call(&inputs.leaves()));
            compare(&format!("compiled for {simd} bits on {threads} threads"), &found, &expected)?;
        }
    }
    compare("eagerly", &plan.outputs(&inputs), &expected)?;

    let mut state = plan.inputs();
    jit_mut(|xs: &mut Vec<Array>| *xs = plan.outputs(xs))(&mut state);
    compare("in place of its inputs", &state, &expected)?;

    let (mut state, before) = (plan.inputs(), inputs.iter().map(to_literal).collect::<Vec<_>>());
    let fails_last = jit_mut(|xs: &mut Vec<Array>| {
        *xs = plan.outputs(xs);
        callback(|_: &Vec<Array>| -> () { resume_unwind(Box::new("the last step fails")) }, &(), xs);
    });
    catch_unwind(AssertUnwindSafe(|| fails_last(&mut state))).expect_err("the callback panics");
    compare("as the state after a failure", &state, &before)?;
    compare("as inputs after the calls", &inputs, &plan.inputs().iter().map(to_literal).collect::<Vec<_>>())
}

fn compare(how: &str, found: &[Array], expected: &[Literal]) -> Result<(), String> {
    assert_eq!(found.len(), expected.len());
    for (n, (found, expected)) in found.iter().map(to_literal).zip(expected).enumerate() {
        let ty = expected.ty();
        if !found.ty().matches(ty) {
            return Err(format!("{how}, output {n} is {}, not {ty}", found.ty()));
        }
        if found.bytes() == expected.bytes() {
            continue;
        }
        let wrong: Vec<usize> =
            (0..ty.size()).filter(|&at| !reference::same(found.get(at), expected.get(at))).collect();
        if let Some(&at) = wrong.first() {
            let ([found, expected], count) = ([&found, expected].map(|x| x.get(at).display(ty.dtype)), wrong.len());
            return Err(format!(
                "{how}, {count} of output {n}, a {ty}, differ: element {at} is {found}, not {expected}"
            ));
        }
    }
    Ok(())
}

type Curve<'a> = Func<'a, fn(Array) -> Array>;

/// Along a line through the inputs, the derivatives of a weighted sum of the outputs match finite differences: the first
/// in both modes, and the second in two of the four pairs of modes. `vmap` of one of them matches a loop.
pub fn derivatives(plan: &Plan) -> Result<(), String> {
    let (inputs, dice) = (plan.inputs(), Dice::new(plan.seed.rotate_left(32) ^ 1));
    let noise = |dice: &Dice, x: &Array| elements(dice, x.shape(), F64, false);
    let (directions, seed) = (inputs.map_leaves(|x| noise(&dice, x)), dice.bits());
    let curve: Curve = Box::new(|t: &Array| {
        let (outputs, dice) = (plan.outputs(&inputs.zip_map(&directions, |x, dx| x + t * dx)), Dice::new(seed));
        outputs.iter().map(|y| (y * noise(&dice, y)).sum(..) / (y.size().max(1) as f64).sqrt()).sum::<Array>() + t
    });
    let compiled = jit(curve.clone());
    for inner in MODES {
        let (derivative, outer) = (differentiate(inner, curve.clone()), dice.choose(&MODES));
        let slope = jit(derivative.clone());
        matches_differences(inner, &compiled, &slope)?;
        matches_differences(&format!("{outer} of {inner}"), &slope, &jit(differentiate(outer, derivative.clone())))?;
        if inner == "grad" {
            matches_loop(derivative, &slope)?;
        }
    }
    Ok(())
}

const MODES: [&str; 2] = ["jvp", "grad"];

fn differentiate<'a>(mode: &str, f: Curve<'a>) -> Curve<'a> {
    if mode == "grad" { grad(f) } else { Box::new(move |t: &Array| jvp(&f, t, &array(1.0)).1) }
}

/// A kink near 0 spoils the long steps or one side, and rounding spoils the short ones, so any one may vouch for it.
fn matches_differences(name: &str, f: &Curve, slope: &Curve) -> Result<(), String> {
    let at = |t: f64| f(&array(t)).item::<f64>();
    let (found, mut estimates) = (slope(&array(0.0)).item::<f64>(), Vec::new());
    for step in [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9] {
        let one_sided = |step: f64| (4.0 * at(step) - at(2.0 * step) - 3.0 * at(0.0)) / (2.0 * step);
        estimates.extend([(at(step) - at(-step)) / (2.0 * step), one_sided(step), one_sided(-step)]);
        if estimates.iter().any(|estimate| (estimate - found).abs() <= 1e-6 * (1.0 + found.abs())) {
            return Ok(());
        }
    }
    Err(format!("{name} gives {found}, but finite differences give {estimates:?}"))
}

fn matches_loop(f: Curve, compiled: &Curve) -> Result<(), String> {
    let points = [0.0, 0.3, -0.7];
    let found = jit(vmap(f, 0))(&array(points)).to_vec::<f64>();
    let expected = points.map(|t| compiled(&array(t)).item::<f64>());
    match found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= 1e-8 * (1.0 + expected.abs()))
    {
        true => Ok(()),
        false => Err(format!("vmap of grad gives {found:?}, but a loop gives {expected:?}")),
    }
}
