//! Writes out the sorts and factorisations that are otherwise left to the host.

use tracelift_ir::{Equation, Primitive, Program, Results, Value};

use super::inline::{Nested, rewrite_nested, substitute};
use super::linalg;

/// Gives the results of a sort, a selection or a factorisation, in terms of other primitives. Those may be plainer ones of
/// these kinds.
pub type Formulas = for<'a> fn(&Primitive, &[Value<'a>]) -> Results<'a>;

/// Replaces them at any depth. Small matrices are unrolled as ever, and so keep their bits.
pub(crate) fn rewrite(program: &Program, formulas: Formulas) -> Program {
    let rebuild = |program: &Program, rewritten: Nested| {
        substitute(program, rewritten, |equation, xs| has_formula(equation).then(|| formulas(&equation.primitive, xs)))
    };
    let program = linalg::rewrite(program);
    let plainer = rewrite_nested(&program, |program| program.equations().iter().any(has_formula), rebuild);
    if plainer == program { program } else { rewrite(&plainer, formulas) }
}

fn has_formula(equation: &Equation) -> bool {
    matches!(equation.primitive, Primitive::Sort { .. } | Primitive::ArgsortAt { .. } | Primitive::Linalg(_))
}
