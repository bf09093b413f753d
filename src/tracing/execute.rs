//! The hand-over of programs to the compiler, and of arrays to its executables.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use tracelift_compiler::{Machine, Request, Stage};
use tracelift_ir::{Program, Type};

use super::functions::{Functions, Held};
use super::nan_checks::with_nan_checks;
use super::{Array, Footprint, constants, derived, output_types};
use crate::error::{Error, OrRaise};
use crate::runtime::{Buffer, Executable, Options, StandardMode, pack, threads};

/// The results of a primitive or a program, of which there are seldom many.
pub(crate) type Arrays = SmallVec<[Array; 2]>;

thread_local! {
    static COMPILATIONS: Cell<usize> = const { Cell::new(0) };
}

/// How many programs this thread has compiled, those of eager ops included.
///
/// A warm loop should leave it unchanged:
///
/// ```
/// use tracelift::prelude::*;
///
/// let x = array([1.0, 2.0]);
/// let _ = &x * 2.0;
/// let before = compilations();
/// let _ = &x * 3.0;
/// assert_eq!(compilations(), before);
/// ```
pub fn compilations() -> usize {
    COMPILATIONS.get()
}

pub(super) fn count_compilation() {
    COMPILATIONS.set(COMPILATIONS.get() + 1);
}

/// The options that change a program's machine code, and so are part of every cache key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Target {
    pub machine: Machine,
    pub nan_checks: bool,
    pub kernel_times: bool,
}

impl Target {
    #[inline]
    pub(crate) fn current() -> Target {
        let options = Options::current();
        Target { machine: options.machine(), nan_checks: options.nan_checks(), kernel_times: options.kernel_times() }
    }
}

/// A program's machine code, with the types of its results.
pub(crate) struct Compiled {
    pub executable: Executable,
    pub outputs: Vec<Type>,
    /// The bytes of the constants that the compiler made, such as the parts of a complex one.
    own_constants: usize,
    /// What later programs may be built from.
    functions: Held,
}

impl Footprint for Compiled {
    fn footprint(&self) -> usize {
        self.executable.footprint() + self.outputs.footprint() + self.own_constants + self.functions.footprint()
    }
}

impl Compiled {
    /// Compiles for the current options.
    #[track_caller]
    pub(crate) fn new(program: &Program) -> Compiled {
        Compiled::with(program, &[], false)
    }

    /// At the positions of `state`, the output is written over the input. If `rows_vary`, kernels are made to serve
    /// programs of other shapes too.
    #[track_caller]
    pub(crate) fn with(program: &Program, state: &[usize], rows_vary: bool) -> Compiled {
        count_compilation();
        let (options, _mode) = (Options::current(), StandardMode::enter());
        let checked = options.nan_checks().then(|| with_nan_checks(program));
        let functions = Functions::default();
        let executable =
            compile(checked.as_ref().unwrap_or(program), &options, &functions, state, rows_vary).or_raise();
        let given: FxHashSet<_> = constants(program).map(|literal| literal.bytes().as_ptr()).collect();
        let own_constants =
            executable.constants().filter(|bytes| !given.contains(&bytes.as_ptr())).map(<[u8]>::len).sum();
        Compiled { executable, outputs: output_types(program), own_constants, functions: functions.held.into_inner() }
    }

    /// Like [`Compiled::with`] without state, but only once for each program and target.
    pub(crate) fn cached(program: &Program, rows_vary: bool) -> Arc<Compiled> {
        derived(program, Target::current(), || Arc::new(Compiled::with(program, &[], rows_vary)))
    }

    /// Runs on arrays that are data of the program's input types.
    #[track_caller]
    pub(crate) fn run<'a>(&self, arguments: impl IntoIterator<Item = &'a Array>) -> Arrays {
        // These short lists are filled by pushing, which takes half the time of collecting.
        let mut inputs = SmallVec::<[&Buffer; 8]>::new();
        arguments.into_iter().for_each(|argument| inputs.push(argument.buffer().expect("only data is run")));
        self.wrap(self.executable.run(&inputs).or_raise())
    }

    pub(crate) fn wrap(&self, results: impl IntoIterator<Item = Buffer>) -> Arrays {
        let mut arrays = Arrays::new();
        self.outputs.iter().zip(results).for_each(|(ty, buffer)| arrays.push(Array::from_buffer(ty.clone(), buffer)));
        arrays
    }
}

fn compile(
    program: &Program,
    options: &Options,
    functions: &Functions,
    state: &[usize],
    rows_vary: bool,
) -> Result<Executable, Error> {
    let machine = options.machine();
    let side_by_side = |jobs, job: &(dyn Fn(usize) + Sync)| threads::for_each(jobs, machine.threads, job);
    let request = Request {
        state,
        launches_all: options.kernel_times(),
        rows_vary,
        store: Some(functions),
        for_each: Some(&side_by_side),
        packer: Some(pack),
    };
    for &stage in Stage::ALL.iter().filter(|&&stage| options.dumps(stage)) {
        eprintln!("=== {stage} ===\n{}", tracelift_compiler::show_with(program, &machine, stage, request)?);
    }
    let artifact = tracelift_compiler::compile_with(program, &machine, request)?;
    Executable::load(artifact, options, functions.compiled.get())
}
