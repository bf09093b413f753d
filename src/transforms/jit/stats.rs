//! What a jitted function has compiled.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::runtime::Report;

/// A handle on the cache of a function from [`jit_with_stats`](crate::jit_with_stats).
#[derive(Clone, Debug)]
pub struct JitStats(Arc<Mutex<Record>>);

#[derive(Debug, Default)]
struct Record {
    compilations: usize,
    last_miss: Option<String>,
    report: Option<Report>,
}

impl JitStats {
    /// How many calls missed the cache, so that the function was traced for compiling anew.
    pub fn compilations(&self) -> usize {
        self.lock().compilations
    }

    /// Why the latest of those calls missed, such as `argument 0 is f32[3], and was f32[2]`.
    pub fn last_miss(&self) -> Option<String> {
        self.lock().last_miss.clone()
    }

    /// The kernels and memory of the code compiled last. There is none until a call outside all transforms, and
    /// none for a function that a plugin compiles.
    pub fn report(&self) -> Option<Report> {
        self.lock().report.clone()
    }

    pub(crate) fn new() -> JitStats {
        JitStats(Arc::default())
    }

    pub(super) fn record_miss(&self, reason: String) {
        let mut record = self.lock();
        record.compilations += 1;
        record.last_miss = Some(reason);
    }

    pub(super) fn record_report(&self, report: &Report) {
        self.lock().report = Some(report.clone());
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
