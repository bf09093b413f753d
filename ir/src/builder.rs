//! Making programs.

use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::primitive::Primitive;
use crate::program::{Contents, Equation, Program, Source, Var};
use crate::rules::{TypeError, result_types};
use crate::types::Type;

/// A new variable shares the entry of an equal type if that is among this many of the latest.
const RECENT_TYPES: usize = 8;

/// A program under construction. `builder[var]` is a variable's type.
#[derive(Debug, Default)]
pub struct Builder(Contents);

impl Builder {
    /// An empty program.
    pub fn new() -> Builder {
        Builder::default()
    }

    /// Adds a parameter after the others. This may be done at any time.
    pub fn input(&mut self, ty: Type) -> Var {
        let var = self.declare(ty);
        self.0.inputs.push(var);
        var
    }

    /// Adds an equation and returns its results, or says why the operands do not suit the primitive.
    pub fn push(
        &mut self,
        primitive: Primitive,
        operands: &[Var],
        source: Source,
    ) -> Result<SmallVec<[Var; 2]>, TypeError> {
        let types = result_types(&primitive, &operands.iter().map(|&var| &self[var]).collect::<SmallVec<[_; 4]>>())?;
        Ok(self.push_typed(primitive, operands, types, source))
    }

    /// Adds an equation whose result types are already known to obey the rule.
    pub(crate) fn push_typed(
        &mut self,
        primitive: Primitive,
        operands: &[Var],
        types: impl IntoIterator<Item = Type>,
        source: Source,
    ) -> SmallVec<[Var; 2]> {
        let results: SmallVec<_> = types.into_iter().map(|ty| self.declare(ty)).collect();
        self.0.has_effects |= primitive.has_effects();
        self.0.inlined_length = self.0.inlined_length.saturating_add(1);
        for nested in primitive.programs() {
            self.0.depth = self.0.depth.max(nested.0.depth + 1);
            self.0.inlined_length = self.0.inlined_length.saturating_add(nested.0.inlined_length);
        }
        self.0.equations.push(Equation { primitive, operands: operands.into(), results: results.clone(), source });
        results
    }

    pub(crate) fn inputs(&self) -> &[Var] {
        &self.0.inputs
    }

    pub(crate) fn equations(&self) -> &[Equation] {
        &self.0.equations
    }

    /// Ends the program with its results.
    pub fn finish(mut self, outputs: &[Var]) -> Program {
        self.0.outputs = outputs.to_vec();
        Program(Arc::new(self.0))
    }

    fn declare(&mut self, ty: Type) -> Var {
        let Contents { types, type_numbers, .. } = &mut self.0;
        let mut recent = (0..types.len()).rev().take(RECENT_TYPES);
        let number = recent.find(|&number| types[number] == ty).unwrap_or_else(|| {
            types.push(ty);
            types.len() - 1
        });
        type_numbers.push(number as u32);
        Var(type_numbers.len() as u32 - 1)
    }
}

impl Index<Var> for Builder {
    type Output = Type;

    fn index(&self, var: Var) -> &Type {
        &self.0.types[self.0.type_numbers[var.index()] as usize]
    }
}
