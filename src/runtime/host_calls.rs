//! The functions that generated code calls. None unwinds: a failure is kept in the [`Context`], and reported by status.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;
use std::{mem, ptr, slice};

use smallvec::SmallVec;
use tracelift_compiler::Import;
use tracelift_ir::{Primitive, Type};

use super::convention::with_convention;
use super::journal::Journal;
use super::threads::{Order, Task, Words};
use super::{Buffer, Options, Routine, StandardMode, effects, library, threads};
use crate::error::Error;

/// A routine, with the lengths in bytes of its operands and results.
pub(crate) struct HostCall {
    routine: Routine,
    operands: Vec<usize>,
    results: Vec<usize>,
    /// The size of their widest element.
    alignment: usize,
}

impl HostCall {
    pub fn new(call: tracelift_compiler::Routine) -> Result<HostCall, Error> {
        let tracelift_compiler::Routine { primitive, operands: types, results, scale, source } = call;
        let alignment = types.iter().chain(&results).map(|ty| ty.dtype.size()).fold(1, usize::max);
        let [operands, results] = [&types, &results].map(|types| types.iter().map(Type::bytes).collect());
        let routine = match &primitive {
            Primitive::Check(message) => effects::check(message, types, source),
            Primitive::Print(message) => effects::print(message, types),
            Primitive::Callback { function, .. } => effects::callback(function, source)?,
            _ => library::routine(&primitive, &types.iter().collect::<Vec<_>>(), scale)?,
        };
        Ok(HostCall { routine, operands, results, alignment })
    }

    /// A routine needs aligned elements. A caller's own slice that was bitcast to a wider type may have none.
    fn run(&self, operands: &[&[u8]], results: &mut [&mut [u8]]) -> Result<(), Error> {
        let mut slices = operands.iter().copied().chain(results.iter().map(|result| &**result));
        if slices.all(|slice| slice.as_ptr().addr().is_multiple_of(self.alignment)) {
            return (self.routine)(operands, results);
        }
        let read = operands.iter().map(|bytes| Buffer::from_bytes(bytes)).collect::<Result<Vec<_>, _>>()?;
        let mut written = results.iter().map(|bytes| Buffer::from_bytes(bytes)).collect::<Result<Vec<_>, _>>()?;
        let read: Vec<&[u8]> = read.iter().map(Buffer::bytes).collect();
        (self.routine)(&read, &mut written.iter_mut().filter_map(Buffer::bytes_mut).collect::<Vec<_>>())?;
        results.iter_mut().zip(&written).for_each(|(result, copy)| result.copy_from_slice(copy.bytes()));
        Ok(())
    }
}

/// What one run of a program keeps for these functions.
pub(crate) struct Context<'a> {
    pub routines: &'a [HostCall],
    pub threads: usize,
    /// Whether the tasks of every kernel are begun in ascending order.
    pub is_ordered: bool,
    /// The scratch memory of the first thread, and the distance to the next one's.
    pub scratch: usize,
    pub scratch_bytes: usize,
    /// The nanoseconds spent in each kernel, unless this is empty.
    pub times: &'a [AtomicU64],
    pub journal: Journal,
    pub failure: Option<Failure>,
}

impl Context<'_> {
    /// Calls `run(seat, task, words)` for each task of the kernel with this number.
    fn run_tasks(&self, tasks: usize, number: usize, order: Order, words: Words, run: &Task) {
        let timer = self.times.get(number).map(|total| (total, Instant::now()));
        threads::for_each_seated(tasks, self.threads, order, words, run);
        if let Some((total, start)) = timer {
            total.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
    }
}

pub(crate) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// The address of what generated code imports.
pub(crate) fn address(import: Import) -> usize {
    // Cranelift calls these as it would call C's library, in the system's own convention.
    macro_rules! math {
        ($float:ident, $module:ident::$function:ident($($argument:ident),*)) => {{
            extern "C" fn wrapper($($argument: $float),*) -> $float {
                $module::$function($($argument),*)
            }
            wrapper as *const ()
        }};
    }
    let function = match import {
        Import::Copy => copy as *const (),
        Import::Launch => launch as *const (),
        Import::Share => share as *const (),
        Import::Routine => routine as *const (),
        Import::Save => save as *const (),
        // Not `mul_add`, which calls the C library: MinGW's does not round correctly.
        Import::Math("fmaf") => math!(f32, libm::fmaf(x, y, z)),
        Import::Math("fma") => math!(f64, libm::fma(x, y, z)),
        Import::Math("ceilf") => math!(f32, f32::ceil(x)),
        Import::Math("ceil") => math!(f64, f64::ceil(x)),
        Import::Math("floorf") => math!(f32, f32::floor(x)),
        Import::Math("floor") => math!(f64, f64::floor(x)),
        Import::Math("truncf") => math!(f32, f32::trunc(x)),
        Import::Math("trunc") => math!(f64, f64::trunc(x)),
        Import::Math("roundevenf") => math!(f32, f32::round_ties_even(x)),
        Import::Math("roundeven") => math!(f64, f64::round_ties_even(x)),
        Import::Math(name) => unreachable!("the compiler does not call `{name}`"),
    };
    function.expose_provenance()
}

/// A function of a table of addresses, scratch memory and the number of a task.
type Kernel = with_convention!(unsafe fn(usize, usize, usize) -> usize);

/// A function of a table of addresses, an arena, scratch memory, a context and the number of a task.
type Passes = with_convention!(unsafe fn(usize, usize, usize, &mut Context, usize) -> usize);

with_convention!(
    /// # Safety
    /// Both addresses must hold `bytes` bytes.
    unsafe fn copy(to: *mut u8, from: *const u8, bytes: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(from, to, bytes) };
        0
    }
);

with_convention!(
    /// Adds some bytes of the state to the journal, and gives 1 if there was no memory for them.
    ///
    /// # Safety
    /// The address must hold `bytes` bytes of an output that was an input too.
    unsafe fn save(context: &mut Context, address: usize, bytes: usize) -> usize {
        // SAFETY: the caller's promise. No kernel runs while the entry function does.
        context.failure = unsafe { context.journal.save(address, bytes) }.err().map(Failure::Error);
        context.failure.is_some().into()
    }
);

with_convention!(
    /// Runs every task of a kernel.
    ///
    /// # Safety
    /// The table must hold the arrays that the kernel was compiled for, and the context scratch memory for each thread.
    unsafe fn launch(context: &Context, kernel: Kernel, table: usize, tasks: usize, number: usize) -> usize {
        let words = [kernel as usize, table, context.scratch, context.scratch_bytes];
        let order = if context.is_ordered { Order::Ascending } else { Order::alternating(tasks, context.threads) };
        context.run_tasks(tasks, number, order, words, &|seat, task, [kernel, table, scratch, scratch_bytes]| {
            // SAFETY: the first word is the kernel's address. Tasks write disjoint elements, and those that overlap in time
            // have different seats, so different scratch.
            unsafe { mem::transmute::<usize, Kernel>(kernel)(table, scratch + seat * scratch_bytes, task) };
        });
        0
    }
);

with_convention!(
    /// Runs every task of a shared loop, and gives 1 if one failed. The failure that is kept is the lowest task's.
    ///
    /// # Safety
    /// As for [`launch`]. Each thread's scratch memory must begin with `arena_bytes` for the function's own arena.
    unsafe fn share(
        context: &mut Context,
        passes: Passes,
        table: usize,
        tasks: usize,
        number: usize,
        arena_bytes: usize,
    ) -> usize {
        let Context { routines, is_ordered, scratch, scratch_bytes, times, .. } = *context;
        let (options, first) = (Options::current().with_threads(1), Mutex::new((tasks, None)));
        let lock = || first.lock().unwrap_or_else(PoisonError::into_inner);
        context.run_tasks(tasks, number, Order::Ascending, [0; 4], &|seat, task, _| {
            if lock().0 < task {
                return;
            }
            let arena = scratch + seat * scratch_bytes;
            let (scratch, journal) = (arena + arena_bytes, Journal::default());
            let mut own =
                Context { routines, threads: 1, is_ordered, scratch, scratch_bytes, times, journal, failure: None };
            // SAFETY: tasks write disjoint rows, and those that overlap in time have different seats, so different arenas.
            options.scope(|| unsafe { passes(table, arena, scratch, &mut own, task) });
            if own.failure.is_some()
                && let mut first = lock()
                && task < first.0
            {
                *first = (task, own.failure);
            }
        });
        context.failure = lock().1.take();
        context.failure.is_some().into()
    }
);

with_convention!(
    /// Calls a routine, and gives 1 if it failed.
    ///
    /// # Safety
    /// The table must hold the addresses of its operands and then of its results, which overlap nothing else, except
    /// that the first result may be exactly the first operand.
    unsafe fn routine(context: &mut Context, number: usize, table: *const *mut u8) -> usize {
        let call @ HostCall { operands, results, .. } = &context.routines[number];
        // SAFETY: the caller's promise. All of a run's memory is initialised.
        let (operands, mut results): (SmallVec<[_; 8]>, SmallVec<[_; 8]>) = unsafe {
            let addresses = slice::from_raw_parts(table, operands.len() + results.len());
            let (read, written) = addresses.split_at(operands.len());
            (
                read.iter()
                    .zip(operands)
                    .map(|(&address, &bytes)| {
                        let is_result = written.first() == Some(&address) && results[0] > 0;
                        slice::from_raw_parts(address.cast_const(), if is_result { 0 } else { bytes })
                    })
                    .collect(),
                written
                    .iter()
                    .zip(results)
                    .map(|(&address, &bytes)| slice::from_raw_parts_mut(address, bytes))
                    .collect(),
            )
        };
        context.failure = match panic::catch_unwind(AssertUnwindSafe(|| call.run(&operands, &mut results))) {
            Ok(outcome) => outcome.err().map(Failure::Error),
            Err(payload) => Some(Failure::Panic(payload)),
        };
        // A callback may have changed the mode.
        StandardMode::adopt();
        context.failure.is_some().into()
    }
);
