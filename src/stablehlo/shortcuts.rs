//! StableHLO spells out every broadcast and reshape. These rules drop the needless ones, so that they hide no pattern.

use tracelift_ir::{Draft, Primitive, Span, Type, Value};

/// A draft that takes the shortcuts, and in which equal equations share their results.
pub(super) fn draft() -> Draft {
    Draft::sharing(shortcut)
}

fn shortcut<'a>(primitive: &Primitive, operands: &[Value<'a>], result: &Type) -> Option<Value<'a>> {
    use Primitive::*;
    let x = *operands.first()?;
    let (unchanged, is_filled) = (x.ty() == *result, |&x: &Value| x.unbroadcast() != x);
    let fill = |value: Value<'a>| value.broadcast(&result.shape, &[]);
    Some(match primitive {
        Reshape(_) | Broadcast { .. } | Slice(_) | Convert { .. } | Bitcast(_) if unchanged => x,
        Transpose(permutation) if permutation.is_sorted() => x,
        Flip(axes) if axes.is_empty() => x,
        Pad(paddings) if paddings.iter().all(|padding| *padding == Default::default()) => x,
        Reshape(_) | Broadcast { .. } | Slice(_) | Transpose(_) if is_filled(&x) => fill(x.unbroadcast()),
        Reshape(shape) if let Some(gathered) = gathered_as(x, shape) => gathered,
        Reshape(shape) => {
            let source =
                x.definition(|equation| matches!(equation.primitive, Reshape(_) | Broadcast { .. }))?.operands[0];
            (source.ty().size() == result.size()).then(|| source.reshape(shape))?
        }
        Transpose(outer) => {
            let node = x.definition(|equation| matches!(equation.primitive, Transpose(_)))?;
            let Transpose(inner) = node.primitive else { return None };
            node.operands[0].transpose(&outer.iter().map(|&axis| inner[axis]).collect::<Vec<_>>())
        }
        Concatenate { .. } if operands.len() == 1 => x,
        Slice(spans) => joined_part(x, spans, result)?,
        Convert { dtype, .. } if let Some(value) = x.uniform_value() => fill(x.draft().constant(*dtype, value)),
        _ if primitive.is_elementwise() && operands.iter().any(is_filled) => {
            let operands: Vec<_> = operands.iter().map(|x| x.unbroadcast()).collect();
            x.draft().apply(primitive.clone(), &operands).expand(&result.shape)
        }
        _ => return None,
    })
}

/// A gather of single elements that is reshaped to drop axes of one, as a gather whose indices never had them.
fn gathered_as<'a>(x: Value<'a>, shape: &[usize]) -> Option<Value<'a>> {
    let node = x.definition(|equation| matches!(equation.primitive, Primitive::Gather { .. }))?;
    let (&table, indices) = node.operands.split_first()?;
    let is_squeezed = x.shape().iter().filter(|&&size| size != 1).eq(shape);
    (is_squeezed && table.rank() == indices.len()).then(|| {
        let operands: Vec<_> = [table].into_iter().chain(indices.iter().map(|index| index.reshape(shape))).collect();
        x.draft().apply(node.primitive, &operands)
    })
}

/// The operand of a concatenation that a slice takes back out, as happens to the parts of an index.
fn joined_part<'a>(x: Value<'a>, spans: &[Span], result: &Type) -> Option<Value<'a>> {
    let node = x.definition(|equation| equation.operands.len() <= Type::MAX_RANK)?;
    let Primitive::Concatenate { axis } = node.primitive else { return None };
    let mut end = 0;
    node.operands.into_iter().find(|part| {
        let start = end;
        end += part.shape()[axis];
        (spans[axis].start, spans[axis].step) == (start, 1) && part.ty() == *result
    })
}
