//! The regions of folds, sorts and scatters, which are functions of single elements.

use tracelift_ir::{Block, Monoid, Node, Primitive, Type, Value};

use crate::formulas::step::{Step, ensure};

/// Whether an equation computes each element of its result from the same element of its operands.
pub(super) fn is_elementwise(node: &Node) -> bool {
    match &node.primitive {
        Primitive::Constant(literal) => literal.ty().rank() == 0,
        Primitive::Bitcast(dtype) => dtype.size() == node.operands[0].dtype().size(),
        primitive => primitive.is_elementwise(),
    }
}

/// Applies a function of scalars to each element of arrays, which have `shape` or rank 0.
pub(super) fn lift<'a>(region: &Block<'a>, arguments: &[Value<'a>], shape: &[usize]) -> Step<Vec<Value<'a>>> {
    let wanted: Vec<_> = arguments.iter().map(|x| Type::new(x.dtype(), &[])).collect();
    ensure!(Value::types(&region.parameters) == wanted, "the parameters of its region do not suit its operands");
    ensure!(region.reach().nodes.iter().all(is_elementwise), "only elementwise operations are supported in its region");
    let results = region.substitute(region.parameters.iter().copied().zip(arguments.iter().copied()))?;
    Ok(results.into_iter().map(|result| result.expand(shape)).collect())
}

/// The monoid with which a region joins the two values of one operand, if that is all it does with them.
pub(super) fn monoid_of(region: &Block, operand: usize) -> Option<Monoid> {
    let (left, right) = region.parameters.split_at(region.parameters.len() / 2);
    let (x, y, result) = (*left.get(operand)?, right[operand], region.results.get(operand)?);
    Monoid::ALL.iter().copied().find(|monoid| {
        result.operands_of(&Primitive::Binary(monoid.binary())).is_some_and(|pair| pair == [x, y] || pair == [y, x])
    })
}
