//! Unrolls the factorisations and solves of small real matrices into scalar arithmetic.
//!
//! A call of a routine costs far more than such a matrix's arithmetic, and hides it from the compiler. Unrolled, it
//! stays in registers inside a loop, and a batch becomes a map that is vectorised across its matrices. The choice
//! depends on an equation's types alone, so a primitive gives the same bits eagerly and in any program.

mod algorithms;
mod determinant;
mod jacobi;
mod matrix;
mod reflections;
mod scaling;

use tracelift_ir::{Equation, Linalg, Primitive, Program, Results, Type, Value};

use super::inline::{Nested, rewrite_nested, substitute};

/// The most rows or columns of a matrix that is unrolled. The code grows with the cube of this.
const MAX_ORDER: usize = 6;
/// The most right-hand sides of a solve that is unrolled.
const MAX_RIGHT_HAND_SIDES: usize = 8;

/// Unrolls what is small at any depth. The result is `program` itself if nothing is.
pub fn rewrite(program: &Program) -> Program {
    rewrite_nested(
        program,
        |program| program.equations().iter().any(|equation| unrolled(program, equation).is_some()),
        rebuild,
    )
}

/// What `equation` applies, if it is to be unrolled.
fn unrolled(program: &Program, equation: &Equation) -> Option<Linalg> {
    let Primitive::Linalg(linalg) = equation.primitive else { return None };
    let (a, last) = (&program[equation.operands[0]], &program[*equation.operands.last()?]);
    let is_small = a.shape[a.rank() - 2..].iter().all(|&size| size <= MAX_ORDER)
        && last.shape[last.rank() - 1] <= MAX_RIGHT_HAND_SIDES
        && last.size() > 0;
    let has_formula = !matches!(linalg, Linalg::CompletePivots | Linalg::Schur | Linalg::Eig { .. });
    (has_formula && is_small && a.dtype.is_float()).then_some(linalg)
}

fn rebuild(program: &Program, rewritten: Nested) -> Program {
    substitute(program, rewritten, |equation, operands| {
        let linalg = unrolled(program, equation)?;
        Some(unroll(linalg, operands, equation.results.iter().map(|&var| &program[var]).collect()))
    })
}

/// Unrolls one equation: in place for one matrix, and as the body of a map for a batch.
fn unroll<'a>(linalg: Linalg, operands: &[Value<'a>], results: Vec<&Type>) -> Results<'a> {
    // The first operand of `LuSolve`, the matrix before it was factored, is there only for the derivative.
    let operands = if matches!(linalg, Linalg::LuSolve { .. }) { &operands[1..] } else { operands };
    let batch_rank = operands[0].rank() - 2;
    let length = operands[0].shape()[..batch_rank].iter().product();
    let unbatched = |ty: &Type| ty.with_shape(&ty.shape[batch_rank..]);
    let types: Vec<Type> = operands.iter().map(|x| unbatched(&x.ty())).collect();
    let result_types: Vec<Type> = results.iter().map(|ty| unbatched(ty)).collect();

    let values = if length == 1 {
        unroll_one(linalg, operands, &types, &result_types)
    } else {
        let draft = operands[0].draft();
        let body = draft.sibling().program(types.clone(), |_, xs| Ok(unroll_one(linalg, xs, &types, &result_types)))?;
        let stacked: Vec<_> =
            operands.iter().zip(&types).map(|(x, ty)| x.reshape(&[&[length], &ty.shape[..]].concat())).collect();
        draft.apply_many(Primitive::Scan { body, length, constants: 0, carries: 0, reverse: false }, &stacked)?
    };
    Ok(values.into_iter().zip(&results).map(|(x, ty)| x.reshape(&ty.shape)).collect())
}

/// The results for one matrix. The types are those of the operands and the results without their batch axes.
fn unroll_one<'a>(linalg: Linalg, operands: &[Value<'a>], types: &[Type], results: &[Type]) -> Vec<Value<'a>> {
    let matrices = operands.iter().zip(types).map(|(&x, ty)| matrix::split(x, &ty.shape)).collect();
    algorithms::apply(linalg, matrices).iter().zip(results).map(|(elements, ty)| matrix::join(elements, ty)).collect()
}
