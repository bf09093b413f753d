//! Sums in a loop whose term is zero but for a few elements, as updates of those elements.
//!
//! JAX's gradient of reading `x[t]` writes one row into an array of zeros, and adds all of that to the gradient so far. Taken
//! literally, a loop over `t` would be quadratic.

use tracelift_ir::{Binary, DType, Monoid, Node, Padding, Primitive, Scalar, Value};

/// The most pieces of one term, which keeps the time to look for them linear.
const MOST_PIECES: usize = 16;
/// Updates pay if the array has so many times their elements.
const SPARSITY: usize = 4;

/// `x + y`, if just one of them is made of a few pieces among zeros.
pub(super) fn add_in_place<'a>(x: Value<'a>, y: Value<'a>) -> Option<Value<'a>> {
    (x.ty() == y.ty() && x.dtype() != DType::Bool).then_some(())?;
    let (sum, pieces) = match (pieces(x), pieces(y)) {
        (None, Some(pieces)) => (x, pieces),
        (Some(pieces), None) => (y, pieces),
        _ => return None,
    };
    let touched: usize = pieces.iter().map(|piece| elements(piece).ty().size()).sum();
    (SPARSITY * touched <= sum.ty().size()).then(|| pieces.iter().fold(sum, add_piece))
}

/// The equations that put elements among zeros, if a term is the sum of those.
fn pieces(term: Value<'_>) -> Option<Vec<Node<'_>>> {
    let is_zero =
        |x: Value| matches!(x.uniform_value(), Some(Scalar::Int(0) | Scalar::Float(0.0) | Scalar::Complex(0.0, 0.0)));
    let is_edge = |padding: &Padding| padding.low >= 0 && padding.high >= 0 && padding.interior == 0;
    let (mut waiting, mut pieces) = (vec![term], Vec::new());
    while let Some(term) = waiting.pop() {
        let node = term.definition(|_| waiting.len() + pieces.len() < MOST_PIECES)?;
        match (&node.primitive, &node.operands[..]) {
            (Primitive::Binary(Binary::Add), &[x, y]) if x.ty() == y.ty() => waiting.extend([y, x]),
            (Primitive::DynamicUpdateSlice | Primitive::Scatter { combine: Some(Monoid::Add), .. }, &[x, ..])
                if is_zero(x) =>
            {
                pieces.push(node);
            }
            (Primitive::Pad(paddings), &[_, fill]) if is_zero(fill) && paddings.iter().all(is_edge) => {
                pieces.push(node)
            }
            _ => return None,
        }
    }
    Some(pieces)
}

fn elements<'a>(piece: &Node<'a>) -> Value<'a> {
    piece.operands[usize::from(!matches!(piece.primitive, Primitive::Pad(_)))]
}

fn add_piece<'a>(sum: Value<'a>, piece: &Node<'a>) -> Value<'a> {
    let (draft, elements) = (sum.draft(), elements(piece));
    let starts: Vec<Value> = match &piece.primitive {
        Primitive::Pad(paddings) => {
            paddings.iter().map(|padding| draft.integer(DType::I64, padding.low as i64)).collect()
        }
        Primitive::DynamicUpdateSlice => piece.operands[2..].to_vec(),
        scatter => return draft.apply(scatter.clone(), &[&[sum], &piece.operands[1..]].concat()),
    };
    let old = draft.apply(Primitive::DynamicSlice(elements.shape()), &[&[sum], &starts[..]].concat());
    draft.apply(Primitive::DynamicUpdateSlice, &[&[sum, old + elements], &starts[..]].concat())
}
