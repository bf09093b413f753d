//! Control flow rewritten to hold nothing of the user's, so that a cache may keep it after their arrays are dropped.
//!
//! A jitted function that a loop's body calls brings two things along: the arrays that it captured, as constants, and
//! custom rules, which are closures. The constants become operands. The rules are left out, since no transform sees a
//! primitive that is about to run.

use indexmap::IndexMap;
use tracelift_ir::{Builder, CallKind, Literal, Primitive, Program, Type, Var};

use super::{Footprint, derived};

/// A primitive that takes `constants` before its other operands, or after the index if it is a `Cond`.
#[derive(Clone)]
pub(super) struct Detached {
    pub primitive: Primitive,
    pub constants: Vec<Literal>,
}

impl Footprint for Detached {
    fn footprint(&self) -> usize {
        let programs: usize = self.primitive.programs().into_iter().map(Program::footprint).sum();
        programs + size_of::<Literal>() * self.constants.capacity()
    }
}

/// Constants, each once, by their address and type.
type Constants = IndexMap<(usize, Type), Literal, rustc_hash::FxBuildHasher>;

fn identity(literal: &Literal) -> (usize, Type) {
    (literal.bytes().as_ptr().addr(), literal.ty().clone())
}

/// A single number stays in the program, where it can be folded.
fn is_taken_out(literal: &Literal) -> bool {
    literal.ty().size() > 1
}

/// The primitive without what its programs hold, or `None` if that is nothing.
pub(super) fn detach(primitive: &Primitive) -> Option<Detached> {
    #[derive(PartialEq)]
    struct Key;
    match primitive {
        // Only a jitted function's program is met again.
        Primitive::Call { body, kind: CallKind::Jit } => derived(body, Key, || rewrite(primitive)),
        _ => rewrite(primitive),
    }
}

pub(super) fn rewrite(primitive: &Primitive) -> Option<Detached> {
    let mut held = Constants::default();
    if !collect_within(primitive, &mut held) {
        return None;
    }
    let mut primitive = primitive.map_programs(|program| taking(program, &held));
    match &mut primitive {
        Primitive::Scan { constants, .. } => *constants += held.len(),
        Primitive::Call { kind: kind @ CallKind::Custom(_), .. } => *kind = CallKind::Jit,
        _ => {}
    }
    Some(Detached { primitive, constants: held.into_values().collect() })
}

/// Adds the constants of a primitive's programs to `held`, and tells whether there is any, or any rule.
fn collect_within(primitive: &Primitive, held: &mut Constants) -> bool {
    let mut holds = matches!(primitive, Primitive::Call { kind: CallKind::Custom(_), .. });
    for equation in primitive.programs().into_iter().flat_map(Program::equations) {
        let mut take = |literal: &Literal| held.insert(identity(literal), literal.clone());
        holds |= match &equation.primitive {
            Primitive::Constant(literal) if is_taken_out(literal) => {
                take(literal);
                true
            }
            call @ Primitive::Call { kind: CallKind::Jit, .. } => {
                let detached = detach(call);
                detached.iter().flat_map(|call| &call.constants).for_each(|literal| _ = take(literal));
                detached.is_some()
            }
            other => collect_within(other, held),
        };
    }
    holds
}

/// The program with `held`, which include all its constants, as its first inputs.
fn taking(program: &Program, held: &Constants) -> Program {
    let (mut builder, mut vars) = (Builder::new(), vec![None; program.var_count()]);
    let inputs: Vec<Var> = held.values().map(|literal| builder.input(literal.ty().clone())).collect();
    let input = |literal: &Literal| inputs[held.get_index_of(&identity(literal)).expect("it was collected")];
    let renamed = |vars: &[Option<Var>], old: &[Var]| -> Vec<Var> {
        old.iter().map(|var| vars[var.index()].expect("defined before use")).collect()
    };
    for &var in program.inputs() {
        vars[var.index()] = Some(builder.input(program[var].clone()));
    }
    for equation in program.equations() {
        if let Primitive::Constant(literal) = &equation.primitive
            && is_taken_out(literal)
        {
            vars[equation.results[0].index()] = Some(input(literal));
            continue;
        }
        let mut operands = renamed(&vars, &equation.operands);
        let Detached { primitive, constants } = detach(&equation.primitive)
            .unwrap_or_else(|| Detached { primitive: equation.primitive.clone(), constants: Vec::new() });
        let first = usize::from(matches!(primitive, Primitive::Cond(_)));
        operands.splice(first..first, constants.iter().map(input));
        let results = builder.push(primitive, &operands, equation.source).expect("the types have not changed");
        equation.results.iter().zip(results).for_each(|(old, new)| vars[old.index()] = Some(new));
    }
    builder.finish(&renamed(&vars, program.outputs()))
}
