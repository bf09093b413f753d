//! Branches, `while` loops and calls of the host.

use tracelift_ir::{DType, Monoid, Primitive, Program, Scalar, Type};

use super::build::Builder;
use super::{Body, Call, CallKind, Id, Op};
use crate::error::Error;
use crate::tuning::MANY_PASSES;

impl Builder {
    pub fn cond(&mut self, branches: &[Program], operands: &[Id], types: &[Type]) -> Result<Vec<Id>, Error> {
        let (index, operands) = (operands[0], &operands[1..]);
        if let Some(Scalar::Int(index)) = self.as_scalar(index) {
            return self.inline(&branches[index.clamp(0, branches.len() as i128 - 1) as usize], operands);
        }
        let bodies = branches.iter().map(|branch| self.branch(|builder| builder.inline(branch, operands)));
        let bodies = bodies.collect::<Result<_, _>>()?;
        Ok(self.call(CallKind::Cond, &[index], bodies, types, branches.iter().any(Program::has_effects)))
    }

    /// The condition becomes the first carry, so that a loop has one region.
    pub fn while_loop(&mut self, condition: &Program, body: &Program, operands: &[Id]) -> Result<Vec<Id>, Error> {
        let (constants, initial) = operands.split_at(operands.len() - body.outputs().len());
        let initial = [&self.inline(condition, operands)?, initial].concat();
        let region = self.open_region(Some(MANY_PASSES));
        let carries = self.carries(&initial);
        let next = self.inline(body, &[constants, &carries[1..]].concat())?;
        let results = [self.inline(condition, &[constants, &next].concat())?, next].concat();
        self.close_region();
        let (types, has_effects) = (self.types(&initial), condition.has_effects() || body.has_effects());
        let bodies = vec![Body { region, carries, results }];
        Ok(self.call(CallKind::While, &initial, bodies, &types, has_effects).split_off(1))
    }

    /// Only whether anything failed is computed up front. What the message shows is left to a branch.
    pub fn check(&mut self, check: &Primitive, operands: &[Id]) -> Result<Vec<Id>, Error> {
        let axes: Vec<usize> = (0..self[operands[0]].shape.len()).collect();
        let failed = self.reduce(operands[0], Monoid::Or, &axes, &[]);
        if self.as_scalar(failed) == Some(Scalar::Bool(false)) || self.is_never_true(operands[0]) {
            return Ok(Vec::new());
        }
        let index = self.convert(failed, DType::I32);
        let pass = self.branch(|_| Ok(Vec::new()))?;
        let fail = self.branch(|builder| {
            let types = builder.types(operands);
            // A complex array is only ever bytes in memory, and an empty one has nothing to compute.
            let copy = |(&id, ty): (&Id, &Type)| match ty.dtype.is_complex() || ty.size() == 0 {
                true => id,
                false => builder.pin(Op::Copy, &[id], ty.dtype, &ty.shape),
            };
            let copies: Vec<Id> = operands.iter().zip(&types).map(copy).collect();
            Ok(builder.routine(check, &copies, &[]))
        })?;
        Ok(self.call(CallKind::Cond, &[index], vec![pass, fail], &[], true))
    }

    pub fn routine(&mut self, primitive: &Primitive, operands: &[Id], results: &[Type]) -> Vec<Id> {
        self.call(CallKind::Routine(primitive.clone()), operands, Vec::new(), results, primitive.has_effects())
    }

    pub fn call(
        &mut self,
        kind: CallKind,
        operands: &[Id],
        bodies: Vec<Body>,
        types: &[Type],
        has_effects: bool,
    ) -> Vec<Id> {
        let call = self.pin(Op::Call(self.graph.calls.len()), operands, DType::Bool, &[0]);
        let results: Vec<Id> = types.iter().map(|ty| self.pin(Op::Result, &[call], ty.dtype, &ty.shape)).collect();
        self.graph.calls.push(Call { kind, bodies, results: results.clone(), has_effects, scale: 1.0 });
        results
    }

    pub fn branch(&mut self, build: impl FnOnce(&mut Builder) -> Result<Vec<Id>, Error>) -> Result<Body, Error> {
        let region = self.open_region(None);
        let results = build(self)?;
        self.close_region();
        Ok(Body { region, carries: Vec::new(), results })
    }

    pub fn carries(&mut self, initial: &[Id]) -> Vec<Id> {
        self.types(initial).iter().map(|ty| self.pin(Op::Carry, &[], ty.dtype, &ty.shape)).collect()
    }

    pub fn types(&self, ids: &[Id]) -> Vec<Type> {
        ids.iter().map(|&id| Type::new(self[id].dtype, &self[id].shape)).collect()
    }
}
