//! The threads that a routine is lent.

use std::sync::{Mutex, PoisonError};

/// The threads that share the work of one call.
pub trait Threads: Sync {
    /// Calls `run` once for each task below `tasks`, on any threads, and waits for them all.
    fn for_each(&self, tasks: usize, run: &(dyn Fn(usize) + Sync));
}

/// The calling thread alone.
pub struct Alone;

impl Threads for Alone {
    fn for_each(&self, tasks: usize, run: &(dyn Fn(usize) + Sync)) {
        (0..tasks).for_each(run);
    }
}

/// Hands each of `tasks` to `run`, with its number.
pub(crate) fn share<T: Send>(threads: &dyn Threads, tasks: Vec<T>, run: &(dyn Fn(usize, T) + Sync)) {
    let slots: Vec<_> = tasks.into_iter().map(|task| Mutex::new(Some(task))).collect();
    threads.for_each(slots.len(), &|number| {
        let task = slots[number].lock().unwrap_or_else(PoisonError::into_inner).take();
        run(number, task.expect("each task runs once"));
    });
}
