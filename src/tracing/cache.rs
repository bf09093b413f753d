//! Bounded caches that hold no lock while a value is made or dropped.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::ir::Program;

/// A few shared entries, of which the one longest unused gives way. They are searched in turn, so keys need no hash.
pub(crate) struct Cache<T: ?Sized, const CAPACITY: usize> {
    /// The most recently used is last.
    entries: Mutex<Vec<Arc<T>>>,
}

impl<T: ?Sized, const CAPACITY: usize> Cache<T, CAPACITY> {
    pub(crate) const fn new() -> Self {
        Cache { entries: Mutex::new(Vec::new()) }
    }

    /// The most recently used entry that `matches`.
    pub(crate) fn find(&self, mut matches: impl FnMut(&T) -> bool) -> Option<Arc<T>> {
        let mut entries = self.lock();
        let position = entries.iter().rposition(|entry| matches(entry))?;
        if position + 1 < entries.len() {
            entries[position..].rotate_left(1);
        }
        entries.last().cloned()
    }

    /// Adds an entry. Threads that miss at once each add their own, and the spare ones age out.
    pub(crate) fn insert(&self, entry: Arc<T>) -> Arc<T> {
        let mut entries = self.lock();
        let evicted = (entries.len() == CAPACITY).then(|| entries.remove(0));
        entries.push(entry.clone());
        drop(entries);
        drop(evicted);
        entry
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Arc<T>>> {
        // A panic in a comparison leaves the entries as they were.
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: ?Sized, const CAPACITY: usize> Default for Cache<T, CAPACITY> {
    fn default() -> Self {
        Cache::new()
    }
}

/// What `make` derives from `program` for this `key`, remembered for as long as the program lives.
///
/// Keys of different types never meet. The value must not hold `program` itself, or neither would be freed.
pub(crate) fn derived<K, V>(program: &Program, key: K, make: impl FnOnce() -> V) -> V
where
    K: PartialEq + Send + Sync + 'static,
    V: Clone + Send + Sync + 'static,
{
    let cache = program.attachment::<Cache<dyn Any + Send + Sync, 64>>();
    let entry = cache
        .find(|entry| entry.downcast_ref::<(K, V)>().is_some_and(|(other, _)| *other == key))
        .unwrap_or_else(|| cache.insert(Arc::new((key, make()))));
    entry.downcast_ref::<(K, V)>().expect("the entry was chosen by its type").1.clone()
}
