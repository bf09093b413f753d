//! Programs and their equations.

use std::any::Any;
use std::fmt::{self, Display, Formatter};
use std::hash::{Hash, Hasher};
use std::ops::Index;
use std::panic::Location;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use crate::primitive::Primitive;
use crate::types::Type;

/// A variable of one program. Variables are numbered from 0, so tables can be indexed by them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub(crate) u32);

impl Var {
    /// The variable's number.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where an equation came from, if that is known.
pub type Source = Option<Origin>;

/// The line that an equation came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The line of Rust that was traced.
    Rust(&'static Location<'static>),
    /// The line of the text that was parsed, counted from 1.
    Text(u32),
}

impl Origin {
    /// The name of the file, or for a parsed text a stand-in.
    pub fn file(self) -> &'static str {
        self.location().map_or("<text>", Location::file)
    }

    /// The line, counted from 1.
    pub fn line(self) -> u32 {
        match self {
            Origin::Rust(location) => location.line(),
            Origin::Text(line) => line,
        }
    }

    /// The place in Rust, if it is one.
    pub fn location(self) -> Option<&'static Location<'static>> {
        if let Origin::Rust(location) = self { Some(location) } else { None }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Rust(location) => location.fmt(f),
            Origin::Text(line) => write!(f, "line {line} of the program's text"),
        }
    }
}

/// One application of a primitive.
#[derive(Clone, Debug)]
pub struct Equation {
    /// What is applied.
    pub primitive: Primitive,
    /// The variables that it reads.
    pub operands: SmallVec<[Var; 3]>,
    /// The variables that it defines.
    pub results: SmallVec<[Var; 2]>,
    /// Where it came from.
    pub source: Source,
}

/// A closed, typed function in single-assignment form. `program[var]` is a variable's type.
///
/// Clones share their contents. Programs are equal, and hash alike, only if they are clones of each other.
#[derive(Clone, Debug)]
pub struct Program(pub(crate) Arc<Contents>);

#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// Variables often share an entry here, which keeps a long program small.
    pub types: Vec<Type>,
    /// The entry of each variable.
    pub type_numbers: Vec<u32>,
    pub inputs: Vec<Var>,
    pub equations: Vec<Equation>,
    pub outputs: Vec<Var>,
    pub has_effects: bool,
    /// How deep the programs nested in this one go: 0 if there are none.
    pub depth: usize,
    /// The number of equations, counting those of a nested program wherever it is used. It saturates.
    pub inlined_length: usize,
    pub attachment: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Program {
    /// The parameters.
    pub fn inputs(&self) -> &[Var] {
        &self.0.inputs
    }

    /// The equations, each after those that define its operands.
    pub fn equations(&self) -> &[Equation] {
        &self.0.equations
    }

    /// The results. They may repeat, and may be inputs.
    pub fn outputs(&self) -> &[Var] {
        &self.0.outputs
    }

    /// The number of variables.
    pub fn var_count(&self) -> usize {
        self.0.type_numbers.len()
    }

    /// Whether any equation, at any depth, has an effect.
    pub fn has_effects(&self) -> bool {
        self.0.has_effects
    }

    /// A number that only clones share while the program lives, for use as a key.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// A value that lives as long as the program, for caching what is derived from it.
    ///
    /// # Panics
    /// If the program already has an attachment of another type.
    pub fn attachment<T: Any + Default + Send + Sync>(&self) -> &T {
        let attachment = self.0.attachment.get_or_init(|| Box::new(T::default()));
        attachment.downcast_ref().expect("a program has one type of attachment")
    }
}

impl Index<Var> for Program {
    type Output = Type;

    fn index(&self, var: Var) -> &Type {
        &self.0.types[self.0.type_numbers[var.index()] as usize]
    }
}

impl PartialEq for Program {
    fn eq(&self, other: &Program) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Program {}

impl Hash for Program {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}
