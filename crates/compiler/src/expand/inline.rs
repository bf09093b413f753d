//! The walks over a program that the expansions share.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tracelift_ir::{Draft, Equation, Program, Results, Value, Var};

/// Why no equation that an expansion writes can fail.
pub(super) const WELL_TYPED: &str = "an expansion keeps a program well typed";

/// Runs `program` on stand-ins `T` for its variables, and returns those of its outputs. `apply` gives the results of
/// one equation, and what it writes into `draft` is attributed to that equation's line of source.
pub(super) fn inline<T: Copy, Results: IntoIterator<Item = T>>(
    draft: &Draft,
    program: &Program,
    inputs: impl IntoIterator<Item = T>,
    apply: impl Fn(&Equation, &[T]) -> Results,
) -> SmallVec<[T; 3]> {
    let mut values = vec![None; program.var_count()];
    program.inputs().iter().zip(inputs).for_each(|(var, input)| values[var.index()] = Some(input));
    let read = |values: &[Option<T>], vars: &[Var]| -> SmallVec<[T; 3]> {
        vars.iter().map(|var| values[var.index()].expect("a variable is defined before its use")).collect()
    };
    for equation in program.equations() {
        draft.set_source(equation.source);
        let results = apply(equation, &read(&values, &equation.operands));
        equation.results.iter().zip(results).for_each(|(var, result)| values[var.index()] = Some(result));
    }
    read(&values, program.outputs())
}

/// A program written again, an equation at a time. `replace` gives the results of those that do not stay as they are.
pub(super) fn substitute(
    program: &Program,
    rewritten: Nested,
    replace: impl for<'a> Fn(&Equation, &[Value<'a>]) -> Option<Results<'a>>,
) -> Program {
    let types = program.inputs().iter().map(|&input| program[input].clone()).collect();
    let rebuilt = Draft::new().program(types, |draft, inputs| {
        let outputs = inline(draft, program, inputs.iter().copied(), |equation, operands| {
            let kept = || draft.apply_many(equation.primitive.map_programs(rewritten), operands);
            replace(equation, operands).unwrap_or_else(kept).expect(WELL_TYPED)
        });
        Ok(outputs.into_vec())
    });
    rebuilt.expect(WELL_TYPED)
}

/// A program's nested programs, as they have been rewritten.
pub(super) type Nested<'a> = &'a dyn Fn(&Program) -> Program;

/// Applies `rebuild` to each program, at any depth, that the rewrite `applies` to or that nests one. The others stay as
/// they are, and one that is used in several places stays shared.
pub(super) fn rewrite_nested(
    program: &Program,
    applies: fn(&Program) -> bool,
    rebuild: impl Fn(&Program, Nested) -> Program,
) -> Program {
    struct Walk<'a> {
        done: FxHashMap<Program, Program>,
        applies: fn(&Program) -> bool,
        rebuild: &'a dyn Fn(&Program, Nested) -> Program,
    }
    fn visit(walk: &mut Walk, program: &Program) -> Program {
        if let Some(rewritten) = walk.done.get(program) {
            return rewritten.clone();
        }
        let mut changes = (walk.applies)(program);
        for nested in program.equations().iter().flat_map(|equation| equation.primitive.programs()) {
            changes |= visit(walk, nested) != *nested;
        }
        let rewritten =
            if changes { (walk.rebuild)(program, &|nested| walk.done[nested].clone()) } else { program.clone() };
        walk.done.insert(program.clone(), rewritten.clone());
        rewritten
    }
    visit(&mut Walk { done: FxHashMap::default(), applies, rebuild: &rebuild }, program)
}
