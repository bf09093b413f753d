//! Machine code with all that it needs, and the ways to run it.

use std::mem::{self, MaybeUninit};
use std::panic;

use smallvec::SmallVec;
use tracelift_compiler::{Artifact, Layout, Symbol};
use tracelift_ir::Literal;

use super::code::Code;
use super::convention::with_convention;
use super::host_calls::{self, Context, Failure, HostCall};
use super::journal::Journal;
use super::packed::is_packed;
use super::{Buffer, Options, Report, StandardMode};
use crate::error::Error;

/// A run that needs no more memory than this takes it from the stack.
const STACK_BYTES: usize = 1024;
/// The widest element, which routines may take a constant's bytes to be aligned to.
const ELEMENT_ALIGNMENT: usize = 16;

#[repr(align(64))]
struct StackRoom(MaybeUninit<[u8; STACK_BYTES]>);

/// The addresses of a run's inputs, and then of its outputs.
type Arguments = SmallVec<[usize; 8]>;

/// A program that is ready to run. It holds nothing of the program itself, which may therefore own it.
pub(crate) struct Executable {
    code: Code,
    /// The arrays whose addresses are in the code.
    constants: Vec<Constant>,
    routines: Vec<HostCall>,
    layout: Layout,
    report: Report,
}

/// A literal, or a copy of one that is not aligned.
enum Constant {
    Shared(Literal),
    Copied(Buffer),
}

impl Constant {
    fn new(literal: Literal) -> Result<Constant, Error> {
        assert_eq!(literal.bytes().len(), literal.ty().bytes(), "a constant's bytes do not fit its type");
        if literal.bytes().as_ptr().addr().is_multiple_of(ELEMENT_ALIGNMENT) {
            return Ok(Constant::Shared(literal));
        }
        Buffer::from_bytes(literal.bytes()).map(Constant::Copied)
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Constant::Shared(literal) => literal.bytes(),
            Constant::Copied(buffer) => buffer.bytes(),
        }
    }
}

/// The memory of one run on one thread.
pub(crate) struct Workspace {
    room: Buffer,
    arguments: Arguments,
}

impl Executable {
    /// Loads what was compiled for the machine of these options, of which so many functions were new.
    pub fn load(artifact: Artifact, options: &Options, new_functions: usize) -> Result<Executable, Error> {
        let Artifact { code, constants, routines, layout, summary } = artifact;
        let constants = constants.into_iter().map(Constant::new).collect::<Result<Vec<_>, _>>()?;
        let routines = routines.into_iter().map(HostCall::new).collect::<Result<_, _>>()?;
        let code = Code::load(&code, |symbol| match symbol {
            Symbol::Constant(index) => constants[index].bytes().as_ptr().expose_provenance(),
            Symbol::Table(table) => table.as_ptr().expose_provenance(),
            Symbol::Import(import) => host_calls::address(import),
            Symbol::Function(_) => unreachable!("the code places its own functions"),
        })?;
        Ok(Executable {
            code,
            constants,
            routines,
            report: Report::new(summary, &layout, options, new_functions),
            layout,
        })
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The bytes that it holds, but for its [`constants`](Self::constants). Its small tables are guessed, generously.
    pub fn footprint(&self) -> usize {
        let records = 4 + self.report.kernels() + self.routines.len() + self.constants.len();
        self.code.bytes() + 512 * records + 32 * (self.layout.inputs.len() + self.layout.outputs.len())
    }

    /// The arrays whose addresses are in the code, but for packed copies, which have a bound of their own.
    pub fn constants(&self) -> impl Iterator<Item = &[u8]> {
        let is_copy = |constant: &Constant| matches!(constant, Constant::Shared(literal) if is_packed(literal));
        self.constants.iter().filter(move |constant| !is_copy(constant)).map(Constant::bytes)
    }

    #[inline]
    pub fn run(&self, inputs: &[&Buffer]) -> Result<SmallVec<[Buffer; 2]>, Error> {
        assert!(self.layout.state.is_empty(), "a program with state runs in place");
        let mut outputs = SmallVec::new();
        for &bytes in &self.layout.outputs {
            outputs.push(Buffer::uninit(bytes)?);
        }
        // SAFETY: the outputs are new, and of the right lengths.
        unsafe { self.run_on(inputs, &outputs) }?;
        Ok(outputs)
    }

    /// Writes each output of the state over its input, or over a copy if that is shared. After an error or a panic the
    /// inputs are as they were.
    pub fn run_in_place(&self, inputs: &mut [Buffer]) -> Result<SmallVec<[Buffer; 2]>, Error> {
        let mut state = self.layout.state.iter().peekable();
        let output = |(position, &bytes)| match state.next_if_eq(&&position).map(|&leaf| &inputs[leaf]) {
            Some(old) if old.is_unique() => Ok(old.clone()),
            Some(old) => Buffer::from_bytes(old.bytes()),
            None => Buffer::uninit(bytes),
        };
        let outputs: SmallVec<[Buffer; 2]> =
            self.layout.outputs.iter().enumerate().map(output).collect::<Result<_, _>>()?;
        let mut inputs: Vec<&Buffer> = inputs.iter().collect();
        self.layout.state.iter().for_each(|&leaf| inputs[leaf] = &outputs[leaf]);
        // SAFETY: each output is new, or an input that only the mutably borrowed list has and whose length is checked.
        unsafe { self.run_on(&inputs, &outputs) }?;
        Ok(outputs)
    }

    pub fn workspace(&self) -> Result<Workspace, Error> {
        let arguments = Arguments::from_elem(0, self.layout.inputs.len() + self.layout.outputs.len());
        Ok(Workspace { room: Buffer::uninit(self.room_bytes(1))?, arguments })
    }

    /// Runs on one thread. Only routines allocate.
    #[inline]
    pub fn run_into(
        &self,
        workspace: &mut Workspace,
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
    ) -> Result<(), Error> {
        let Workspace { room, arguments } = workspace;
        check_lengths(inputs.iter().map(|input| input.len()), &self.layout.inputs);
        check_lengths(outputs.iter().map(|output| output.len()), &self.layout.outputs);
        assert!(self.layout.state.is_empty() && room.len() >= self.room_bytes(1), "the workspace is another program's");
        let (read, written) = arguments.split_at_mut(inputs.len());
        assert_eq!(written.len(), outputs.len(), "the workspace is another program's");
        read.iter_mut().zip(inputs).for_each(|(slot, input)| *slot = input.as_ptr().expose_provenance());
        written.iter_mut().zip(outputs).for_each(|(slot, output)| *slot = output.as_mut_ptr().expose_provenance());
        // SAFETY: the lengths were checked, and the outputs and the workspace are borrowed mutably.
        unsafe { self.enter(arguments, room.as_ptr().cast_mut(), 1) }
    }

    /// # Safety
    /// The outputs must have the program's lengths, and nothing else may have them.
    #[inline]
    unsafe fn run_on(&self, inputs: &[&Buffer], outputs: &[Buffer]) -> Result<(), Error> {
        check_lengths(inputs.iter().map(|input| input.len()), &self.layout.inputs);
        let mut arguments = Arguments::new();
        inputs.iter().for_each(|input| arguments.push(input.as_ptr().expose_provenance()));
        outputs.iter().for_each(|output| arguments.push(output.as_ptr().expose_provenance()));
        let threads = if self.layout.is_parallel { Options::current().threads() } else { 1 };
        let (bytes, mut stack) = (self.room_bytes(threads), StackRoom(MaybeUninit::uninit()));
        // A routine sees its arrays as slices, which must be initialised.
        let heap = (bytes > STACK_BYTES || !self.routines.is_empty()).then(|| Buffer::uninit(bytes)).transpose()?;
        let room = heap.as_ref().map_or(stack.0.as_mut_ptr().cast(), |heap| heap.as_ptr().cast_mut());
        // SAFETY: the inputs' lengths were checked, the room is new, and the caller vouches for the outputs.
        unsafe { self.enter(&arguments, room, threads) }
    }

    #[inline]
    fn room_bytes(&self, threads: usize) -> usize {
        self.layout.scratch.saturating_mul(threads).saturating_add(self.layout.arena)
    }

    /// # Safety
    /// The arguments must have the program's lengths, and `room` those for `threads`. Nothing else may use the
    /// outputs or the room meanwhile.
    #[inline]
    unsafe fn enter(&self, arguments: &[usize], room: *mut u8, threads: usize) -> Result<(), Error> {
        type Entry = with_convention!(unsafe fn(*const usize, usize, usize, &mut Context) -> usize);
        let (arena, routines) = (room.expose_provenance(), &self.routines);
        let scratch = arena + self.layout.arena;
        let times = self.report.clocks();
        let (scratch_bytes, is_ordered, journal) = (self.layout.scratch, self.layout.is_ordered, Journal::default());
        let mut context =
            Context { routines, threads, is_ordered, scratch, scratch_bytes, times, journal, failure: None };
        let _mode = StandardMode::enter();
        let (entry, shared) = (self.code.entry(), &mut context);
        // SAFETY: the entry touches only the arguments, the room and the constants.
        self.code.with_stack(move || unsafe {
            mem::transmute::<usize, Entry>(entry)(arguments.as_ptr(), arena, scratch, shared);
        })?;
        if threads > 1 || !routines.is_empty() {
            super::threads::end_call();
        }
        let Some(failure) = context.failure else { return Ok(()) };
        // SAFETY: generated code saves only parts of the outputs, which the caller vouches for.
        unsafe { context.journal.undo() };
        Err(resume(failure))
    }
}

/// A routine's error. If it panicked instead, so does this.
#[cold]
fn resume(failure: Failure) -> Error {
    match failure {
        Failure::Error(error) => error,
        Failure::Panic(payload) => panic::resume_unwind(payload),
    }
}

#[inline]
fn check_lengths(lengths: impl Iterator<Item = usize>, expected: &[usize]) {
    assert!(lengths.eq(expected.iter().copied()), "the arrays are not those that the program was compiled for");
}
