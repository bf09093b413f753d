//! The graph as text, for dumps.

use std::fmt::{self, Display, Formatter};

use tracelift_ir::{Scalar, Type};

use super::{CallKind, Graph, Id, Op};

impl Display for Id {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Graph {
    /// A node and its type, as in `%3: f32[8]`.
    pub fn declaration(&self, id: Id) -> String {
        format!("{id}: {}", Type::new(self[id].dtype, &self[id].shape))
    }

    /// What a node does, without its operands.
    pub fn label(&self, id: Id) -> String {
        match &self[id].op {
            Op::Constant(literal) if self[id].shape.is_empty() => match literal.get(0) {
                Scalar::Bool(value) => value.to_string(),
                Scalar::Int(value) => value.to_string(),
                Scalar::Float(value) => format!("{value:?}"),
                Scalar::Complex(re, im) => format!("{re:?}{im:+?}i"),
            },
            Op::Elementwise(primitive) => primitive.name().to_owned(),
            Op::Fold(fold) => format!("fold_{:?}", fold.monoid).to_lowercase(),
            Op::Cumulative { monoid, .. } => format!("cumulative_{monoid:?}").to_lowercase(),
            Op::DynamicSlice => "dynamic_slice".to_owned(),
            Op::StrandedDot => "stranded_dot".to_owned(),
            Op::WordDot(_) => "word_dot".to_owned(),
            Op::Call(position) => match self.calls[*position].kind {
                CallKind::Counted { counter, .. } => format!("for {counter}"),
                CallKind::While => "while".to_owned(),
                CallKind::Alarm => "alarm".to_owned(),
                CallKind::Cond => "cond".to_owned(),
                CallKind::Map { counter } => format!("map {counter}"),
                CallKind::Routine(ref primitive) if self.calls[*position].scale != 1.0 => {
                    format!("{:?} * {}", self.calls[*position].scale, primitive.name())
                }
                CallKind::Routine(ref primitive) => primitive.name().to_owned(),
            },
            op => format!("{op:?}").split('(').next().unwrap_or_default().to_lowercase(),
        }
    }

    fn write_region(&self, f: &mut Formatter<'_>, region: usize, results: &[Id], indent: usize) -> fmt::Result {
        let list = |ids: &[Id]| ids.iter().map(|id| format!(" {id}")).collect::<String>();
        for &id in self.regions[region].nodes.iter().filter(|&&id| self[id].op != Op::Result) {
            let call = self.call(id);
            let defined = call.map_or(std::slice::from_ref(&id), |call| &call.results);
            let defined: Vec<String> = defined.iter().map(|&id| self.declaration(id)).collect();
            writeln!(f, "{:indent$}{} = {}{}", "", defined.join(", "), self.label(id), list(&self[id].operands))?;
            for body in call.iter().flat_map(|call| &call.bodies) {
                self.write_region(f, body.region, &body.results, indent + 2)?;
            }
        }
        writeln!(f, "{:indent$}yield{}", "", list(results))
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_region(f, 0, &self.outputs, 0)
    }
}
