//! Elementwise nodes, with constants folded and exact identities applied.

use smallvec::SmallVec;
use tracelift_ir::{Binary, DType, Primitive, Scalar, Shape};

use super::build::Builder;
use super::{Id, Op};
use crate::element;
use crate::loop_ir::{self, Kind};
use crate::tuning::{TABULATED_COST, TABULATED_REPEATS};

impl Builder {
    /// Applies a primitive at the smallest shape that its operands allow, and broadcasts afterwards.
    pub fn elementwise(&mut self, primitive: Primitive, operands: &[Id], dtype: DType, shape: &[usize]) -> Id {
        if shape.contains(&0) {
            return self.pin(Op::Undefined, &[], dtype, shape);
        }
        let operands: SmallVec<[Id; 4]> = operands.iter().map(|&operand| self.unbroadcast(operand)).collect();
        let mut least = Shape::new();
        for shape in operands.iter().map(|&operand| &self[operand].shape).filter(|shape| !shape.is_empty()) {
            least.resize(shape.len(), 1);
            least.iter_mut().zip(shape).for_each(|(least, &size)| *least = size.max(*least));
        }
        let known = self.identity(&primitive, &operands, dtype).or_else(|| self.evaluate(&primitive, &operands, dtype));
        let known = known.or_else(|| self.settled(&primitive, &operands));
        let known = known.or_else(|| self.before_gathering(&primitive, &operands, dtype));
        let result = known.unwrap_or_else(|| self.add(Op::Elementwise(primitive), &operands, dtype, &least));
        self.broadcast(result, shape)
    }

    pub fn convert(&mut self, x: Id, dtype: DType) -> Id {
        let shape = self[x].shape.clone();
        self.elementwise(Primitive::Convert { dtype, weak: false }, &[x], dtype, &shape)
    }

    /// Whether the elements of an integer array are 0, 1, ... in row-major order.
    pub fn is_count(&self, mut id: Id) -> bool {
        loop {
            let node = &self[id];
            id = match node.op {
                Op::Reshape | Op::Elementwise(Primitive::Convert { dtype: DType::I64, .. }) => node.operands[0],
                ref op => return *op == Op::Iota,
            };
        }
    }

    /// The operand that is the result, bit for bit and whatever its value.
    fn identity(&self, primitive: &Primitive, operands: &[Id], dtype: DType) -> Option<Id> {
        let is = |id: Id, float: f64| match self.as_scalar(id) {
            Some(Scalar::Float(value)) => value.to_bits() == float.to_bits(),
            Some(Scalar::Int(value)) => value == float as i128,
            _ => false,
        };
        let integer = |id: Id| if let Some(Scalar::Int(value)) = self.as_scalar(id) { Some(value) } else { None };
        let truth = |id: Id| self.as_scalar(id).map(|value| value == Scalar::Bool(true));
        match (primitive, operands) {
            (Primitive::Convert { .. } | Primitive::Bitcast(_), &[x]) if self[x].dtype == dtype => Some(x),
            (Primitive::Binary(Binary::Mul | Binary::Div), &[x, y]) if is(y, 1.0) => Some(x),
            (Primitive::Binary(Binary::Mul), &[x, y]) if is(x, 1.0) => Some(y),
            (Primitive::Binary(Binary::Add), &[x, y]) if is(y, -0.0) => Some(x),
            (Primitive::Binary(Binary::Add), &[x, y]) if is(x, -0.0) => Some(y),
            (Primitive::Binary(Binary::Sub), &[x, y]) if is(y, 0.0) => Some(x),
            // The transpose of a gather clamps each index, those that count through a batch too.
            (Primitive::Binary(Binary::Max), &[x, y]) if self.is_count(x) => (integer(y)? <= 0).then_some(x),
            (Primitive::Binary(Binary::Min), &[x, y]) if self.is_count(x) => {
                (integer(y)? >= self[x].size() as i128 - 1).then_some(x)
            }
            (Primitive::Binary(op @ (Binary::And | Binary::Or)), &[x, y]) if dtype == DType::Bool => {
                let (known, other) = if truth(x).is_some() { (x, y) } else { (y, x) };
                truth(known).map(|holds| if holds == (*op == Binary::Or) { known } else { other })
            }
            (Primitive::Select, &[_, x, y]) if x == y => Some(x),
            (Primitive::Select, &[condition, x, y]) => truth(condition).map(|holds| if holds { x } else { y }),
            _ => None,
        }
    }

    /// A costly function of a gather that repeats the elements of its table, as a gather from the function of the table.
    fn before_gathering(&mut self, primitive: &Primitive, operands: &[Id], dtype: DType) -> Option<Id> {
        let &[x] = operands else { return None };
        let (gather, &table) = (&self[x], self[x].operands.first()?);
        let is_costly = element::cost(primitive, gather.dtype) as usize >= TABULATED_COST;
        if !matches!(gather.op, Op::Gather(_)) || !is_costly || gather.size() < TABULATED_REPEATS * self[table].size() {
            return None;
        }
        let (mut gather, shape) = (gather.clone(), self[table].shape.clone());
        gather.operands[0] = self.elementwise(primitive.clone(), &[table], dtype, &shape);
        Some(self.add(gather.op, &gather.operands, dtype, &gather.shape))
    }

    /// Folds scalar constants by lowering the operation, so the result has the bits that generated code would give.
    fn evaluate(&mut self, primitive: &Primitive, operands: &[Id], dtype: DType) -> Option<Id> {
        let scalars: SmallVec<[_; 4]> = operands.iter().map(|&id| self.as_scalar(id)).collect::<Option<_>>()?;
        let mut code = loop_ir::Builder::new(128, 0);
        let constant = |(&id, scalar): (&Id, _)| element::constant(&mut code, self[id].dtype, scalar);
        let values: SmallVec<[_; 4]> = operands.iter().zip(scalars).map(constant).collect();
        let result = element::apply(&mut code, primitive, self[*operands.last()?].dtype, &values);
        let bits = code.as_constant(result)?;
        let scalar = match code.ty(result).kind {
            Kind::F32 => Scalar::Float(f32::from_bits(bits as u32).into()),
            Kind::F64 => Scalar::Float(f64::from_bits(bits)),
            _ => Scalar::Int(bits.into()),
        };
        // A NaN stays an operation, since passing through `f64` could change a payload that a bitcast will read.
        (!matches!(scalar, Scalar::Float(value) if value.is_nan())).then(|| self.scalar(dtype, scalar))
    }
}
