//! What XLA's partitioner gets wrong, or makes slow, when an array is split over a mesh. Without a mesh nothing here applies.

use tracelift_ir::{Binary, DType, Literal, Monoid, Primitive, Program, Scalar, Type};

use super::text::{Value, Writer, list};
use crate::formulas::floats::total_order;
use crate::formulas::step::Step;
use crate::stablehlo::shortcuts;

/// A fold of floats by `Max` or `Min` as one of integers, since the collectives that join the devices' parts drop NaN.
pub(super) fn extreme_of_integers(primitive: &Primitive, operands: &[&Type]) -> Step<Option<Program>> {
    let (monoid, arrays) = match *primitive {
        Primitive::Reduce { monoid, .. } => (monoid, 1),
        Primitive::Scatter { combine: Some(monoid), .. } => (monoid, 2),
        _ => return Ok(None),
    };
    let Type { dtype, .. } = *operands[0];
    // The identity of the integers stands for no float that an empty fold could give.
    if !matches!(monoid, Monoid::Max | Monoid::Min) || !dtype.is_float() || operands[0].size() == 0 {
        return Ok(None);
    }
    // As an integer it is the one that always wins, and that is the key of a NaN.
    let winner = if monoid == Monoid::Max { f64::INFINITY } else { f64::NEG_INFINITY };
    let program = shortcuts::draft().program(operands.iter().copied().cloned().collect(), |draft, xs| {
        let keys = xs[..arrays].iter().map(|&x| x.is_nan().select(winner, total_order(x)));
        let key = draft.apply(primitive.clone(), &keys.chain(xs[arrays..].iter().copied()).collect::<Vec<_>>());
        // The map from bits to keys is its own inverse.
        Ok(vec![total_order(key).bitcast(dtype)])
    });
    program.map(Some)
}

impl Writer {
    /// An array of which every device has all, in row-major order.
    pub(super) fn gathered(&mut self, x: &Value) -> Step<Value> {
        if !self.has_mesh {
            return Ok(x.clone());
        }
        let flat = self.apply(Primitive::Reshape([x.ty.size()][..].into()), std::slice::from_ref(x))?;
        let whole = self.whole_along(&flat, 0);
        self.apply(Primitive::Reshape(x.ty.shape.clone()), &[whole])
    }

    /// An array that is not cut along one axis. XLA chooses for the others.
    pub(super) fn whole_along(&mut self, x: &Value, axis: usize) -> Value {
        if !self.has_mesh {
            return x.clone();
        }
        let axes = list((0..x.ty.rank()).map(|at| if at == axis { "{}" } else { "{?}" }));
        let sharding = format!("sharding = #sdy.sharding<@mesh, [{axes}]>");
        self.op("sdy.sharding_constraint", std::slice::from_ref(x), &sharding, x.ty.clone())
    }

    /// The operands of a `DynamicUpdateSlice`, with starts at which the block fits. The partitioner finds the device that
    /// is to write before it clamps them, and so would find none.
    pub(super) fn with_fitting_starts(&mut self, xs: &[Value]) -> Step<Vec<Value>> {
        let mut operands = xs.to_vec();
        for (axis, start) in operands[2..].iter_mut().enumerate() {
            let (dtype, room) = (start.ty.dtype, (xs[0].ty.shape[axis] - xs[1].ty.shape[axis]) as i128);
            let last = if dtype == DType::I32 { room.min(i32::MAX.into()) } else { room };
            for (function, limit) in [(Binary::Max, 0), (Binary::Min, last)] {
                let limit = self.constant(&Literal::scalar(dtype, Scalar::Int(limit)));
                *start = self.apply(Primitive::Binary(function), &[start.clone(), limit])?;
            }
        }
        Ok(operands)
    }
}
