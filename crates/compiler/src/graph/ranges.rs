//! Bounds on integers and truth values, by which a check that cannot fail, or the wrapping of an index, is left out.
//!
//! The usual case is a loop that indexes by its counter: `fori_loop(0, 8, |i, _| x.dynamic_slice([4 * i], 4), ..)`.

use tracelift_ir::{Binary, Comparison, DType, Primitive, Program, Scalar, Var};

use super::build::Builder;
use super::{Id, Op};
use crate::tuning::MOST_VISITS;

/// The least and the greatest value that any element may have. False is 0 and true is 1.
pub(super) type Bounds = [i128; 2];

impl Builder {
    /// Whether no element of a `bool` array can be true.
    pub fn is_never_true(&self, id: Id) -> bool {
        self.bounds(id, &mut { MOST_VISITS }) == Some([0, 0])
    }

    /// The result of comparing two single integers in a loop, if their bounds settle it, as they do for a counter and 0.
    pub fn settled(&mut self, primitive: &Primitive, operands: &[Id]) -> Option<Id> {
        let (&Primitive::Compare(comparison), &[x, y]) = (primitive, operands) else { return None };
        (!self.counters.is_empty() && self[x].dtype.is_integer() && self[x].size() * self[y].size() == 1)
            .then_some(())?;
        let [always, sometimes] = compared(comparison, self.range(x), self.range(y))?;
        (always == sometimes).then(|| self.scalar(DType::Bool, Scalar::Bool(always == 1)))
    }

    /// The bounds of an array of integers or truth values.
    pub fn range(&self, id: Id) -> Bounds {
        self.bounds(id, &mut { MOST_VISITS }).expect("the array holds no floats")
    }

    /// Records the bounds of each carry that a scan's body only adds a constant to. `inputs` are the body's for them.
    pub fn bound_counters(&mut self, body: &Program, inputs: &[Var], carries: &[Id], initial: &[Id], length: usize) {
        let defining = |var: Var| body.equations().iter().rev().find(|equation| equation.results.contains(&var));
        for (((&input, &output), &carry), &first) in inputs.iter().zip(body.outputs()).zip(carries).zip(initial) {
            if !self[carry].dtype.is_integer() || self[carry].size() != 1 {
                continue;
            }
            let step = defining(output).and_then(|sum| match (&sum.primitive, &sum.operands[..]) {
                (Primitive::Binary(Binary::Add), &[x, y]) if x == input => match &defining(y)?.primitive {
                    Primitive::Constant(step) => integer(step.get(0)),
                    _ => None,
                },
                _ => None,
            });
            if let Some(travel) = step.and_then(|step| step.checked_mul(length as i128 - 1))
                && let Some([low, high]) = self.bounds(first, &mut { MOST_VISITS })
                && let bounds = [low.saturating_add(travel.min(0)), high.saturating_add(travel.max(0))]
                && fits(bounds, self[carry].dtype)
            {
                self.counters.insert(carry, bounds);
            }
        }
    }

    /// `None` for floats. Where nothing more is known, or the arithmetic could wrap, they are those of the type.
    fn bounds(&self, id: Id, visits: &mut usize) -> Option<Bounds> {
        let dtype = self[id].dtype;
        let whole = of_type(dtype)?;
        let Some(left) = visits.checked_sub(1) else { return Some(whole) };
        *visits = left;
        Some(self.exact_bounds(id, visits).filter(|&bounds| fits(bounds, dtype)).unwrap_or(whole))
    }

    /// The bounds that the node would have if integers did not wrap.
    fn exact_bounds(&self, id: Id, visits: &mut usize) -> Option<Bounds> {
        let node = &self[id];
        let mut operand = |position: usize| self.bounds(node.operands[position], visits);
        match &node.op {
            Op::Constant(_) => integer(self.as_scalar(id)?).map(|value| [value; 2]),
            Op::Iota => Some([0, node.size() as i128 - 1]),
            Op::Counter(length) => Some([0, *length as i128 - 1]),
            Op::Carry => self.counters.get(&id).copied(),
            op if op.is_view() => operand(0),
            Op::Elementwise(Primitive::Convert { .. }) => operand(0),
            Op::Elementwise(Primitive::Select) => match operand(0)? {
                [1, 1] => operand(1),
                [0, 0] => operand(2),
                _ => operand(1).zip(operand(2)).map(|([a, b], [c, d])| [a.min(c), b.max(d)]),
            },
            Op::Elementwise(Primitive::Compare(comparison)) => compared(*comparison, operand(0)?, operand(1)?),
            Op::Elementwise(Primitive::Binary(binary)) => combined(*binary, node.dtype, operand(0)?, operand(1)?),
            _ => None,
        }
    }
}

fn combined(binary: Binary, dtype: DType, [a, b]: Bounds, [c, d]: Bounds) -> Option<Bounds> {
    Some(match binary {
        Binary::Add => [a + c, b + d],
        Binary::Sub => [a - d, b - c],
        Binary::Mul => {
            let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
            [*corners.iter().min()?, *corners.iter().max()?]
        }
        Binary::Min => [a.min(c), b.min(d)],
        Binary::Max => [a.max(c), b.max(d)],
        Binary::And if dtype == DType::Bool => [a.min(c), b.min(d)],
        Binary::Or if dtype == DType::Bool => [a.max(c), b.max(d)],
        Binary::Xor if dtype == DType::Bool && a == b && c == d => [a ^ c; 2],
        Binary::And if c >= 0 => [0, d],
        Binary::Div if a >= 0 && c > 0 => [a / d, b / c],
        Binary::Rem if a >= 0 && c > 0 => [0, b.min(d - 1)],
        _ => return None,
    })
}

fn compared(comparison: Comparison, [a, b]: Bounds, [c, d]: Bounds) -> Option<Bounds> {
    let (always, sometimes) = match comparison {
        Comparison::Lt => (b < c, a < d),
        Comparison::Le => (b <= c, a <= d),
        Comparison::Gt => (a > d, b > c),
        Comparison::Ge => (a >= d, b >= c),
        Comparison::Eq | Comparison::Ne => return None,
    };
    Some([always.into(), sometimes.into()])
}

fn integer(scalar: Scalar) -> Option<i128> {
    match scalar {
        Scalar::Bool(truth) => Some(truth.into()),
        Scalar::Int(value) => Some(value),
        _ => None,
    }
}

fn of_type(dtype: DType) -> Option<Bounds> {
    match dtype {
        DType::Bool => Some([0, 1]),
        _ if dtype.is_integer() => {
            let count = 1 << (8 * dtype.size());
            Some(if dtype.is_signed() { [-count / 2, count / 2 - 1] } else { [0, count - 1] })
        }
        _ => None,
    }
}

pub(super) fn fits([low, high]: Bounds, dtype: DType) -> bool {
    of_type(dtype).is_some_and(|[least, most]| least <= low && high <= most)
}
