//! From a function to its program.

use super::jitted::stage_function;
use crate::caller::{at, source};
use crate::function::{FlatFn, Func, Function, Signature, flat_fn};
use crate::program::Program;
use crate::tracing::types_of;
use crate::tree::{Flat, Structure};

/// Gives the program that `f` makes of the arguments' types, without running it.
///
/// The program takes the arguments' leaves in order, then any tracers of enclosing transforms that `f` captured. It
/// gives the leaves of the output.
///
/// ```
/// use tracelift::prelude::*;
///
/// let program = trace(|x: &Array| x.sin() * x)(&zeros([3], F32));
/// assert_eq!(program.equation_count(), 2);
/// println!("{program}");
/// ```
#[track_caller]
pub fn trace<'a, S: Signature>(f: impl Function<S> + 'a) -> Func<'a, S::Returning<Program>> {
    let (f, source) = (flat_fn(f), source());
    S::Returning::<Program>::func(move |arguments| at(source, || trace_flat("trace", &*f, arguments).0))
}

/// The program of a function, and the structure of its output.
pub(crate) fn trace_flat(name: &'static str, f: &FlatFn<'_>, arguments: &Flat<'_>) -> (Program, Structure) {
    let types = types_of(arguments.leaves.iter().copied());
    let (program, _, output) = stage_function(name, f, &arguments.structure(), &types);
    (Program::from(program), output)
}
