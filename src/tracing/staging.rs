//! The interpreter that records primitives as a program.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tracelift_ir::{Builder, Literal, Primitive, Program, Type, Var};

use super::{Array, Interpreter, Trace, Tracer, interpret, resolve};
use crate::caller::{at, source};
use crate::error::{Error, fail, raise};

/// Records all that `f` does to arguments of the given types. Data that it uses becomes constants, without a copy.
///
/// Returns the program and the tracers of outer transforms that `f` used. The program takes the arguments, then those.
#[track_caller]
pub(crate) fn stage(
    name: &'static str,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> Vec<Array>,
) -> (Program, Vec<Array>) {
    record(name, Extent::Everything, types, f)
}

/// Like [`stage`], for an `f` that gives something beside its results, such as their structure.
#[track_caller]
pub(crate) fn stage_with<T>(
    name: &'static str,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> (Vec<Array>, T),
) -> (Program, Vec<Array>, T) {
    record_with(name, Extent::Everything, types, f)
}

/// Like [`stage_body`], for an `f` that gives something beside its results.
#[cfg(feature = "pjrt")]
#[track_caller]
pub(crate) fn stage_body_with<T>(
    name: &'static str,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> (Vec<Array>, T),
) -> (Program, Vec<Array>, T) {
    record_with(name, Extent::Operations, types, f)
}

#[track_caller]
fn record_with<T>(
    name: &'static str,
    extent: Extent,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> (Vec<Array>, T),
) -> (Program, Vec<Array>, T) {
    let mut beside = None;
    let (program, captured) = record(name, extent, types, |arguments| {
        let (results, given) = f(arguments);
        beside = Some(given);
        results
    });
    (program, captured, beside.expect("staging calls the function"))
}

/// Like [`stage`], for an `f` that uses no outer tracer, such as one that evaluates a program.
#[track_caller]
pub(crate) fn stage_closed(name: &'static str, types: &[Type], f: impl FnOnce(&[Array]) -> Vec<Array>) -> Program {
    let (program, captured) = stage(name, types, f);
    if let Some(tracer) = captured.first() {
        fail(name, format_args!("the function captures a traced {}. Pass it as an argument instead", tracer.ty()));
    }
    program
}

/// Like [`stage`], but data of more than one element is captured too, so that the program does not change with it.
#[track_caller]
pub(crate) fn stage_body(
    name: &'static str,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> Vec<Array>,
) -> (Program, Vec<Array>) {
    record(name, Extent::Operations, types, f)
}

/// Like [`stage`], but records only what depends on the arguments. The rest runs as it would outside, and those of
/// its values that the program needs, data too, are captured.
#[track_caller]
pub(crate) fn stage_dependent(
    name: &'static str,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> Vec<Array>,
) -> (Program, Vec<Array>) {
    record(name, Extent::Dependent, types, f)
}

/// How much of a function is recorded.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Everything,
    Operations,
    Dependent,
}

impl Extent {
    /// Whether data of this type becomes a constant of the program, rather than being captured.
    fn includes(self, data: &Type) -> bool {
        self == Extent::Everything || (self == Extent::Operations && data.size() <= 1)
    }
}

struct Staging {
    extent: Extent,
    recording: RefCell<Recording>,
}

#[derive(Default)]
struct Recording {
    builder: Builder,
    equations: usize,
    captured: Vec<Array>,
    /// The variables of arrays from outside, by address. A constant or `captured` keeps each one alive.
    imported: FxHashMap<usize, Var>,
    /// Those of scalars, by value, since each use of a Rust number makes an array of its own.
    scalars: FxHashMap<Literal, Var>,
}

impl Tracer for Var {}

#[track_caller]
fn record(
    name: &'static str,
    extent: Extent,
    types: &[Type],
    f: impl FnOnce(&[Array]) -> Vec<Array>,
) -> (Program, Vec<Array>) {
    let staging = Rc::new(Staging { extent, recording: RefCell::default() });
    let line = source();
    interpret(name, staging.clone(), |trace| {
        if extent != Extent::Dependent {
            trace.become_ambient();
        }
        let input = |ty: &Type| trace.tracer(ty.clone(), staging.recording.borrow_mut().builder.input(ty.clone()));
        let results = f(&types.iter().map(input).collect::<Vec<_>>());
        let outputs: Vec<Var> =
            at(line, || results.iter().map(|result| staging.var(trace, &resolve(result))).collect());
        let Recording { builder, captured, .. } = staging.recording.take();
        let program = builder.finish(&outputs);
        if let Err(limit) = program.check_limits() {
            too_large(trace, &limit);
        }
        (program, captured)
    })
}

#[cold]
fn too_large(trace: Trace, limit: &str) -> ! {
    let advice = "Rust's own loops and recursion are unrolled. Write a long one with `scan` or `while_loop`";
    raise(Error::Limit { message: format!("{trace}: {limit}. {advice}") })
}

impl Staging {
    /// The variable that stands for `array`.
    fn var(&self, trace: Trace, array: &Array) -> Var {
        if let Some(&var) = trace.payload(array) {
            return var;
        }
        array.expect_usable(trace.name());
        let Recording { builder, captured, imported, scalars, .. } = &mut *self.recording.borrow_mut();
        // Making a literal fetches an array from its device, so it is done only where one is wanted.
        let Some(literal) = self.extent.includes(array.ty()).then(|| array.literal()).flatten() else {
            return *imported.entry(array.address()).or_insert_with(|| {
                captured.push(array.clone());
                builder.input(array.ty().clone())
            });
        };
        let mut define = |literal| {
            builder.push(Primitive::Constant(literal), &[], source()).expect("an array is a valid constant")[0]
        };
        match array.ndim() {
            0 => *scalars.entry(literal).or_insert_with_key(|literal| define(literal.clone())),
            _ => *imported.entry(array.address()).or_insert_with(|| define(literal)),
        }
    }
}

impl Interpreter for Staging {
    fn process(&self, trace: Trace, primitive: Primitive, operands: &[&Array]) -> Vec<Array> {
        let operands: SmallVec<[Var; 4]> = operands.iter().map(|operand| self.var(trace, operand)).collect();
        let Recording { builder, equations, .. } = &mut *self.recording.borrow_mut();
        *equations += 1;
        // Checked as it grows, so that an endless loop is an error long before memory runs out.
        if *equations > Program::MAX_EQUATIONS {
            too_large(trace, &format!("the program has over {} equations", Program::MAX_EQUATIONS));
        }
        match builder.push(primitive, &operands, source()) {
            Ok(results) => results.iter().map(|&var| trace.tracer(builder[var].clone(), var)).collect(),
            Err(error) => fail(error.primitive, error.message),
        }
    }
}
