//! Constants, and operations that rearrange elements.

use tracelift_ir::{Axes, DType, Literal, Padding, Primitive, Span, Value};

use super::Rule;
use crate::formulas::step::{Step, ensure};
use crate::stablehlo::syntax::{Attribute, Dense};

impl<'a> Rule<'_, 'a> {
    /// The result of the operation, if it is of this family.
    pub(super) fn movement(&self, name: &str) -> Step<Option<Value<'a>>> {
        let (attributes, only) = (self.attributes, || self.exactly().map(|[x]| x));
        let primitive = match name {
            "constant" => return self.dense().map(Some),
            "iota" => {
                let (result, axis) = (self.result()?, attributes.integer("iota_dimension")?);
                return Ok(Some(self.draft.iota(result.dtype, &result.shape, axis)));
            }
            "get_dimension_size" => {
                let size = only()?.shape().get(attributes.integer("dimension")?).copied();
                return Ok(Some(self.draft.integer(DType::I32, size.ok_or("the axis is out of range")? as i64)));
            }
            "broadcast_in_dim" => return self.broadcast_in_any_order(only()?).map(Some),
            "broadcast" => {
                let (shape, added) = (self.result()?.shape.clone(), attributes.axes("broadcast_sizes")?.len());
                Primitive::Broadcast { axes: (added..shape.len()).collect(), shape }
            }
            "reshape" => Primitive::Reshape(self.result()?.shape.clone()),
            "transpose" => Primitive::Transpose(attributes.axes("permutation")?),
            "reverse" => Primitive::Flip(attributes.axes("dimensions")?),
            "concatenate" => Primitive::Concatenate { axis: attributes.integer("dimension")? },
            "slice" => {
                let each = |key, default| attributes.each::<usize>(key, only()?.rank(), default);
                let (starts, limits, steps) =
                    (each("start_indices", 0)?, each("limit_indices", 0)?, each("strides", 1)?);
                let span = |((start, limit), step): ((usize, usize), usize)| {
                    ensure!(start <= limit && step >= 1, "{start}:{limit}:{step} is not a range");
                    Ok(Span { start, size: (limit - start).div_ceil(step), step })
                };
                Primitive::Slice(starts.into_iter().zip(limits).zip(steps).map(span).collect::<Step<_>>()?)
            }
            "pad" => {
                let rank = self.result()?.rank();
                let (low, high) =
                    (attributes.each("edge_padding_low", rank, 0)?, attributes.each("edge_padding_high", rank, 0)?);
                let interior = attributes.each("interior_padding", rank, 0)?;
                Primitive::Pad(
                    (0..rank).map(|i| Padding { low: low[i], high: high[i], interior: interior[i] }).collect(),
                )
            }
            "dynamic_slice" => Primitive::DynamicSlice(attributes.axes("slice_sizes")?),
            "dynamic_update_slice" => Primitive::DynamicUpdateSlice,
            _ => return Ok(None),
        };
        Ok(Some(self.draft.apply(primitive, self.operands)))
    }

    pub(super) fn dense(&self) -> Step<Value<'a>> {
        let Some(Attribute::Dense(dense)) = self.attributes.get("value") else {
            return Err("its value must be written out as `dense<...>`".into());
        };
        let Dense { ty, elements } = &**dense;
        let stored = match elements.ty().size() {
            1 => Literal::from_bytes(ty.with_shape(&[]), elements.bytes()),
            _ => elements.clone(),
        };
        Ok(self.draft.apply(Primitive::Constant(stored), &[]).expand(&ty.shape))
    }

    fn broadcast_in_any_order(&self, x: Value<'a>) -> Step<Value<'a>> {
        let mut axes = self.attributes.axes("broadcast_dimensions")?;
        let mut order: Axes = (0..axes.len()).collect();
        order.sort_by_key(|&axis| axes[axis]);
        axes.sort_unstable();
        Ok(x.transpose(&order).broadcast(&self.result()?.shape, &axes))
    }
}
