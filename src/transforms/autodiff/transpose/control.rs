//! Transposes of calls, branches and scans. Each is handed its operands' cotangents so far, and updates them.

use std::ops::Range;

use super::{Flow, backward, fail_nonlinear};
use crate::ir::{CallKind, Primitive, Program, Var};
use crate::tracing::{Array, bind_all, derived, stage_closed, types_of};
use crate::transforms::autodiff::dataflow::{ancestors_in_loop, pruned};
use crate::transforms::autodiff::{custom, loops};
use crate::transforms::emit::{Tangent, instantiate, sum};
use crate::transforms::mask::{include, pick, present, unpick};

/// A map stays one if its constants' cotangents, which it must then stack, have at most this many elements.
const FEW_ELEMENTS: usize = 64;

pub(super) fn call(body: &Program, kind: &CallKind, flow: &mut Flow) {
    if let CallKind::Custom(rule) = kind {
        let cotangents = instantiated(body, body.outputs(), &flow.cotangents, &vec![true; body.outputs().len()]);
        let terms = custom::pull_back(rule, &flow.known, &cotangents);
        return flow.add(0, terms);
    }
    transpose_all(std::slice::from_ref(body), flow, 0, |mut bodies, operands| {
        bind_all(Primitive::Call { body: bodies.remove(0), kind: kind.clone() }, &operands)
    });
}

pub(super) fn cond(branches: &[Program], flow: &mut Flow) {
    let index = flow.known[0].clone().unwrap_or_else(|| fail_nonlinear("cond"));
    transpose_all(branches, flow, 1, |branches, operands| {
        bind_all(Primitive::Cond(branches), &[vec![index], operands].concat())
    });
}

/// Transposes programs that take the operands from `first` on into programs of one type, and has `bind` apply them.
fn transpose_all(
    bodies: &[Program],
    flow: &mut Flow,
    first: usize,
    bind: impl FnOnce(Vec<Program>, Vec<Array>) -> Vec<Array>,
) {
    let linear = &flow.linear()[first..];
    let mut updated = vec![false; linear.len()];
    for body in bodies {
        include(&mut updated, &receivers(body, linear, &flow.cotangents, 0..0));
    }
    let seeds = take(&mut flow.sums[first..], &updated);
    let all = [&flow.known[first..], &seeds, &flow.cotangents].concat();
    let (mask, operands): (_, Vec<Array>) = (present(&all), all.into_iter().flatten().collect());

    let transposed = |body: &Program| {
        #[derive(PartialEq)]
        struct Transposed(Vec<bool>, Vec<bool>);
        derived(body, Transposed(mask.clone(), updated.clone()), || {
            pruned(&stage_closed("transpose", &types_of(&operands), |arguments| {
                let mut all = unpick(arguments.iter().cloned(), &mask);
                let (known, rest) = all.split_at_mut(linear.len());
                let (sums, cotangents) = rest.split_at_mut(linear.len());
                backward(body, known, sums, cotangents);
                instantiated(body, body.inputs(), sums, &updated)
            }))
        })
    };
    let results = bind(bodies.iter().map(transposed).collect(), operands);
    flow.add(first, unpick(results, &updated));
}

/// The scan runs the other way. Its carry holds the cotangents of the constants and of the carry.
pub(super) fn scan(body: &Program, length: usize, carry: Range<usize>, reverse: bool, flow: &mut Flow) {
    let inputs = body.inputs();
    // A part of the carry is linear even if it starts from a known zero.
    flow.known[carry.clone()].fill(None);
    let updated = receivers(body, &flow.linear(), &flow.cotangents, carry.clone());
    // Stacking the constants' cotangents and summing them afterwards keeps the steps of a map independent.
    let size: usize = pick(&inputs[..carry.start], &updated).iter().map(|&var| body[var].size()).sum();
    let is_map = !updated[carry.clone()].contains(&true) && size <= FEW_ELEMENTS;
    let carried: Vec<bool> = (0..inputs.len()).map(|k| updated[k] && k < carry.end && !is_map).collect();
    let stacked: Vec<bool> = updated.iter().zip(&carried).map(|(&updated, &carried)| updated && !carried).collect();

    let start = [&take(&mut flow.sums[..carry.start], &carried), &flow.cotangents[..carry.len()]].concat();
    let start = instantiated(body, inputs, &start, &carried);
    let xs = [&flow.known[carry.end..], &flow.cotangents[carry.len()..]].concat();
    let (mask, xs): (_, Vec<Array>) = (present(&xs), xs.into_iter().flatten().collect());

    let mut results = loops::scan(length, !reverse, &start, &xs, |state, rows| {
        let mut sums = unpick(state.iter().cloned(), &carried);
        let rows = unpick(rows.iter().cloned(), &mask);
        let (known, cotangents) = rows.split_at(inputs.len() - carry.end);
        let cotangents = [&take(&mut sums[carry.clone()], &carried[carry.clone()]), cotangents].concat();
        backward(body, &[&flow.known[..carry.end], known].concat(), &mut sums, &cotangents);
        [&carried, &stacked].map(|mask| instantiated(body, inputs, &sums, mask)).concat()
    });
    let mut stacks = unpick(results.split_off(start.len()), &stacked);
    stacks[..carry.start].iter_mut().flatten().for_each(|stack| *stack = sum(stack, &[0]));
    flow.add(0, unpick(results, &carried));
    flow.add(0, stacks);
}

/// The `linear` inputs that the `cotangents` reach, over any number of steps if some inputs are a `carry`.
pub(super) fn receivers(body: &Program, linear: &[bool], cotangents: &[Tangent], carry: Range<usize>) -> Vec<bool> {
    let (carry, given) = (&body.inputs()[carry], present(cotangents));
    // A part of the carry whose last value has a cotangent carries one, whether or not the body reads it.
    let targets = [pick(body.outputs(), &given), pick(carry, &given)].concat();
    let reached = ancestors_in_loop(body, &targets, carry, body.outputs()).mask(body.inputs());
    reached.iter().zip(linear).map(|(&reached, &linear)| reached && linear).collect()
}

/// Moves out the sums that `mask` picks.
pub(super) fn take(sums: &mut [Tangent], mask: &[bool]) -> Vec<Tangent> {
    sums.iter_mut().zip(mask).map(|(sum, &flag)| sum.take_if(|_| flag)).collect()
}

/// The cotangents of the variables that `mask` picks, with real zeros for symbolic ones.
pub(super) fn instantiated(body: &Program, vars: &[Var], cotangents: &[Tangent], mask: &[bool]) -> Vec<Array> {
    let picked = vars.iter().zip(cotangents).zip(mask).filter(|(_, flag)| **flag);
    picked.map(|((&var, cotangent), _)| instantiate(cotangent, &body[var])).collect()
}
