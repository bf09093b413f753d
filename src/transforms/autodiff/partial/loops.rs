//! The halves of loops.

use tracelift_ir::{DType, Primitive, Program, Type, Var};

use super::residuals::{Policy, choose, is_cheap, is_view};
use super::{Results, Separated, bind_known};
use crate::error::fail;
use crate::tracing::{Array, bind_all, evaluate, stage_closed, types_of};
use crate::transforms::autodiff::dataflow::{Vars, ancestors_in_loop, descendants, extract, is_repeatable};

use crate::transforms::carries::mark_carry;
use crate::transforms::emit::zeros;
use crate::transforms::mask::{include, omit, pick};

/// The most elements of a carry that is worth saving only to recompute other residuals from it.
const SMALL_CARRY: usize = 64;

/// Separates a loop's body, marking as unknown each part of the carry that is so at any step.
fn settle(body: &Program, carry: std::ops::Range<usize>, unknown: &[bool]) -> (Separated, Vec<bool>) {
    let mut unknown = unknown.to_vec();
    loop {
        let separated = Separated::new(body, &unknown);
        if !mark_carry(body, &mut unknown, carry.clone(), &separated.unknown_outputs()) {
            return (separated, unknown);
        }
    }
}

/// The known scan stacks only the residuals that change from step to step. Those that do not are computed once before
/// it, and constants and rows of `xs` go straight to the unknown scan.
pub(super) fn scan(
    body: &Program,
    constants: usize,
    carries: usize,
    scan: impl Fn(Program, usize, usize) -> Primitive,
    operands: &[Array],
    unknown: &[bool],
) -> Results {
    let carry = constants..constants + carries;
    let (body, unknown) = settle(body, carry.clone(), unknown);
    let (program, inputs, outputs) = (&body.program, body.program.inputs(), body.program.outputs());
    let mut is_unknown = body.unknown_outputs();
    include(&mut is_unknown, &unknown[carry.clone()]);
    let (known_outputs, unknown_outputs) = (omit(outputs, &is_unknown), pick(outputs, &is_unknown));
    let [known_carry, unknown_carry] = [omit, pick].map(|keep| keep(&inputs[carry.clone()], &unknown[carry.clone()]));
    let (known_ys, rows) = (&known_outputs[known_carry.len()..], &inputs[carry.end..]);

    // A known part of the carry that each step hands on unchanged is as good as a constant.
    let is_fixed = |k: usize| k < constants || (carry.contains(&k) && inputs[k] == outputs[k - constants]);
    let fixed: Vec<bool> = (0..inputs.len()).map(|k| !unknown[k] && is_fixed(k)).collect();
    let varying = varying(program, &omit(inputs, &fixed));
    let held = with_invariants(program, &varying, &[&pick(inputs, &fixed), rows, known_ys].concat());
    let chosen = fewest_bytes(&body, &unknown_outputs, &held, &known_carry);

    // What each variable stands for outside the loop: a whole value, or the stack of its values at all steps.
    let mut outside = Outside(vec![None; program.var_count()]);
    outside.define(inputs, operands);
    let (changing, invariant) = (pick(&chosen, &varying.mask(&chosen)), omit(&chosen, &varying.mask(&chosen)));
    let hoisted = omit(&invariant, &Vars::new(program, inputs).mask(&invariant));
    let before = extract(program, &pick(inputs, &fixed), &hoisted, |_| false);
    outside.define(&hoisted, &evaluate(&before, &pick(operands, &fixed)));

    let saved = omit(&changing, &Vars::new(program, &[rows, known_ys].concat()).mask(&changing));
    let known_inputs = [hoisted, omit(inputs, &unknown)].concat();
    let known_constants = known_inputs.len() - omit(&inputs[constants..], &unknown[constants..]).len();
    let now = body.known_half(&known_inputs, &[&known_outputs[..], &saved].concat());
    let (known, stacks) =
        bind_known(scan(now, known_constants, known_carry.len()), &outside.values(&known_inputs), saved.len());

    let steady: Vec<bool> = (0..inputs.len()).map(|k| k < constants || fixed[k]).collect();
    let tables = tables(&body, &omit(inputs, &steady));
    let before = extract(program, &pick(inputs, &steady), &tables, |_| false);
    outside.define(&tables, &evaluate(&before, &pick(operands, &steady)));

    let whole = [invariant, tables, pick(&inputs[..constants], &unknown), unknown_carry.clone()].concat();
    let stacked = [changing, pick(rows, &unknown[carry.end..])].concat();
    let mut operands = outside.values(&whole);
    outside.define(known_ys, &known[known_carry.len()..]);
    outside.define(&saved, &stacks);
    operands.extend(outside.values(&stacked));
    let later = body.unknown_half(&[&whole[..], &stacked].concat(), &unknown_outputs);
    let unknown = bind_all(scan(later, whole.len() - unknown_carry.len(), unknown_carry.len()), &operands);
    Results { is_unknown, known, unknown }
}

/// The unknown arrays that every step makes anew only to read a part, as in `x.t().at(s![i])`. They are made before the loop,
/// since in reverse each step would otherwise pass a whole array of cotangents back through them.
fn tables(body: &Separated, changing: &[Var]) -> Vec<Var> {
    let (program, mut tables) = (&body.program, Vec::new());
    let (mut refused, varying) = (Vars::new(program, program.inputs()), varying(program, changing));
    for equation in program.equations().iter().filter(|equation| varying.has_any(&equation.results)) {
        let read = match equation.primitive {
            Primitive::DynamicSlice(_) | Primitive::Gather { .. } => &equation.operands[..1],
            Primitive::Scan { constants, .. } => &equation.operands[..constants],
            _ => continue,
        };
        for &var in read {
            if body.unknown.has(var) && !varying.has(var) && !refused.has(var) && program[var].size() > SMALL_CARRY {
                refused.extend(&[var]);
                tables.push(var);
            }
        }
    }
    tables
}

struct Outside(Vec<Option<Array>>);

impl Outside {
    fn define(&mut self, vars: &[Var], values: &[Array]) {
        vars.iter().zip(values).for_each(|(var, value)| self.0[var.index()] = Some(value.clone()));
    }

    fn values(&self, vars: &[Var]) -> Vec<Array> {
        vars.iter().map(|var| self.0[var.index()].clone().expect("the variable has a value outside")).collect()
    }
}

/// The variables that may differ from step to step: those that come of `inputs` or of a callback.
fn varying(body: &Program, inputs: &[Var]) -> Vars {
    let callbacks = body.equations().iter().filter(|equation| !is_repeatable(&equation.primitive));
    descendants(body, &callbacks.flat_map(|equation| &equation.results).chain(inputs).copied().collect::<Vec<_>>())
}

/// The `given` variables and those that are worth computing once before a loop, none of which a step has to save.
fn with_invariants(body: &Program, varying: &Vars, given: &[Var]) -> Vars {
    let mut held = Vars::new(body, given);
    for equation in body.equations().iter().filter(|equation| !is_view(&equation.primitive)) {
        held.extend(&omit(&equation.results, &varying.mask(&equation.results)));
    }
    held
}

/// What a step of a separated loop should save, so that `outputs` can later be computed from its `unknown` inputs
/// without the `state`. Its other inputs are the same at every step.
pub(in crate::transforms::autodiff) fn step_residuals(
    program: &Program,
    unknown: &[Var],
    state: &[Var],
    outputs: &[Var],
) -> Vec<Var> {
    let varying = varying(program, &[unknown, state].concat());
    let held = with_invariants(program, &varying, &omit(program.inputs(), &varying.mask(program.inputs())));
    let body = Separated { program: program.clone(), unknown: descendants(program, unknown) };
    let chosen = fewest_bytes(&body, outputs, &held, state);
    pick(&chosen, &varying.mask(&chosen))
}

/// The better of two choices of residuals: with the small parts of the carry saved in any case, and without.
fn fewest_bytes(body: &Separated, outputs: &[Var], held: &Vars, carry: &[Var]) -> Vec<Var> {
    let small: Vec<Var> = carry.iter().copied().filter(|&var| body.program[var].size() <= SMALL_CARRY).collect();
    let bytes = |vars: &[Var]| vars.iter().filter(|&&var| !held.has(var)).map(|&var| body.program[var].bytes()).sum();
    let [plain, seeded] =
        [&[], &small[..]].map(|seeds| choose(body, outputs, &Policy { held, seeds, repeats: is_cheap }));
    std::cmp::min_by_key::<_, _, usize>(plain, seeded, |vars| bytes(vars))
}

/// The steps cannot be stacked, since their number is not known beforehand. So the known loop only counts them, and the
/// unknown one repeats as much of the known carry as it needs. Its first constant is the count, and the first part of its
/// carry is the number of the step.
pub(super) fn while_loop(condition: &Program, body: &Program, operands: &[Array], unknown: &[bool]) -> Results {
    let constants = operands.len() - body.outputs().len();
    let (body, unknown) = settle(body, constants..operands.len(), unknown);
    let (inputs, outputs, is_unknown) = (body.program.inputs(), body.program.outputs(), unknown[constants..].to_vec());
    let condition = Separated::new(condition, &unknown);
    if condition.unknown_outputs()[0] {
        fail(
            "while_loop",
            "cannot be transposed, since its condition depends on the values that it should be linear in. If it solves a \
             linear system, wrap it in `solve::custom_linear_solve`",
        );
    }
    let counter = [zeros(&Type::new(DType::I64, &[]))];

    let test = condition.known_half(&omit(condition.program.inputs(), &unknown), condition.program.outputs());
    let step = body.known_half(&omit(inputs, &unknown), &omit(outputs, &is_unknown));
    let arguments = [&omit(operands, &unknown)[..], &counter].concat();
    let (types, last) = (types_of(&arguments), arguments.len() - 1);
    let now = Primitive::While {
        condition: stage_closed("while_loop", &types, |xs| evaluate(&test, &xs[..last])),
        body: stage_closed("while_loop", &types, |xs| [evaluate(&step, &xs[..last]), vec![&xs[last] + 1]].concat()),
    };
    let (known, count) = bind_known(now, &arguments, 1);

    let acting = body.program.equations().iter().filter(|e| e.primitive.has_effects() && body.is_unknown(e));
    let targets: Vec<Var> = acting.flat_map(|e| e.operands.clone()).chain(pick(outputs, &is_unknown)).collect();
    let needed = ancestors_in_loop(&body.program, &targets, &inputs[constants..], outputs);
    let mut repeated = body.program.equations().iter().filter(|e| !body.is_unknown(e) && needed.has_any(&e.results));
    if repeated.any(|equation| !is_repeatable(&equation.primitive)) {
        fail(
            "while_loop",
            "reverse mode runs this loop's steps again, which would repeat a callback whose result it needs. Use \
             `scan` or `fori_loop`, which save that result",
        );
    }
    let mut kept = needed.mask(inputs);
    include(&mut kept, &unknown);
    let step = body.unknown_half(&pick(inputs, &kept), &pick(outputs, &kept[constants..]));
    let [fixed, carry] = [0..constants, constants..kept.len()].map(|part| pick(&operands[part.clone()], &kept[part]));
    let arguments = [&count[..], &fixed, &counter, &carry].concat();
    let (types, position) = (types_of(&arguments), 1 + fixed.len());
    let later = Primitive::While {
        condition: stage_closed("while_loop", &types, |xs| vec![xs[position].less(&xs[0])]),
        body: stage_closed("while_loop", &types, |xs| {
            [vec![&xs[position] + 1], evaluate(&step, &[&xs[1..position], &xs[position + 1..]].concat())].concat()
        }),
    };
    let unknown = pick(&bind_all(later, &arguments)[1..], &pick(&is_unknown, &kept[constants..]));
    Results { is_unknown, known, unknown }
}
