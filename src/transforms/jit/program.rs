//! From functions to programs, and back.

use super::jitted::stage_function;
use crate::error::fail;
use crate::function::flat_fn;
use crate::ir::{CallKind, Primitive, Program};
use crate::tracing::{Array, at, bind_many, derived, source, types_of};
use crate::tree::{Flat, Parts};
use crate::{Func, Function, Signature, Tree};

/// Gives the program that `f` makes of the arguments' types, without running it.
///
/// The program takes the arguments' leaves in order, then any tracers of enclosing transforms that `f` captured. It
/// gives the leaves of the output.
///
/// ```
/// use tracelift::prelude::*;
///
/// let program = trace(|x: &Array| x.sin() * x)(&zeros([3], F32));
/// assert_eq!(program.equations().len(), 2);
/// println!("{program}");
/// ```
#[track_caller]
pub fn trace<'a, S: Signature>(f: impl Function<S> + 'a) -> Func<'a, S::Returning<Program>> {
    let (f, source) = (flat_fn(f), source());
    S::Returning::<Program>::func(move |arguments| {
        let types = types_of(arguments.leaves.iter().copied());
        at(source, || stage_function("trace", &*f, &arguments.structure(), &types).0)
    })
}

/// Calls a program as a jitted function is called: compiled once, and open to every transform.
///
/// ```
/// use tracelift::prelude::*;
///
/// let program = trace(|x: &Array| x * x)(&array(0.0));
/// let slope = grad(|x: &Array| call_program(&program, &[x]).remove(0));
/// assert_eq!(slope(&array(3.0)).item::<f64>(), 6.0);
/// ```
///
/// # Panics
/// If the program is malformed, or the arguments do not have the types of its inputs.
#[track_caller]
pub fn call_program(program: &Program, arguments: &[&Array]) -> Vec<Array> {
    expect_valid("call_program", program);
    bind_many(Primitive::Call { body: program.clone(), kind: CallKind::Jit }, arguments)
}

/// Generated code trusts its program, and one from outside may have been built by hand. Each is verified once.
#[track_caller]
pub(super) fn expect_valid(op: &str, program: &Program) {
    #[derive(PartialEq)]
    struct Verified;
    if let Err(error) = derived(program, Verified, || program.verify()) {
        fail(op, format_args!("the program is malformed: {error}"));
    }
}

/// A program is a static value: a tree with no leaves.
impl Tree for Program {
    fn take_apart<'a>(&'a self, flat: &mut Flat<'a>) {
        flat.static_value(self);
    }

    fn put_together(parts: &mut Parts<'_>) -> Program {
        parts.static_value()
    }

    fn for_each_leaf_mut(&mut self, _: &mut dyn FnMut(&mut Array)) {}
}
