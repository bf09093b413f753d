//! From a planned program to code, in which nothing is made twice.
//!
//! Each distinct kernel is looked for in the [`Store`], and so is each other function once it has been lowered. What is
//! missing is lowered side by side, and then translated side by side. The pieces of a very long entry are instead
//! translated as they are lowered, so that its loop IR is never in memory all at once.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{TrySendError, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{iter, mem};

use rustc_hash::FxHashMap;

use crate::artifact::{Artifact, Field};
use crate::backend::{self, Addressing, Backend, ForEach, Object};
use crate::error::Error;
use crate::fuse::Schedule;
use crate::graph::Graph;
use crate::index::Indices;
use crate::loop_ir::Function;
use crate::lower::{self, Catalogue, IsKnown, Launch, List, Module, Outlet, Recipe, Starts, Unit, Word};
use crate::machine::Machine;
use crate::memory::Memory;
use crate::stage::Stage;
use crate::store::{Key, Source, Store, Stored};
use crate::tuning::{MIN_SHARED_VALUES, STREAMED_PIECES};

/// A program that is ready to be lowered, and how that is to be done.
pub(crate) struct Assembly<'a> {
    pub graph: &'a Graph,
    pub schedule: &'a Schedule,
    pub memory: &'a Memory,
    pub machine: &'a Machine,
    pub starts: Starts,
    pub rows_vary: bool,
    pub for_each: Option<ForEach<'a>>,
    pub store: Option<&'a dyn Store>,
}

/// A function or a list of the artifact.
enum Part {
    Found(Arc<Stored>),
    Kernel(Recipe, Function, Launch),
    Function(Function),
    /// A piece that was translated while the entry was being lowered.
    Translated(Result<Object, Error>),
    List(List),
}

impl Part {
    /// The function that is yet to be translated.
    fn function(&self) -> Option<&Function> {
        match self {
            Part::Kernel(_, function, _) | Part::Function(function) => Some(function),
            Part::Found(_) | Part::Translated(_) | Part::List(_) => None,
        }
    }
}

impl Assembly<'_> {
    pub fn artifact(&self, indices: &mut Indices) -> Result<Artifact, Error> {
        let is_long = self.schedule.cuts.len() >= STREAMED_PIECES;
        let (parts, Module { constants, routines, layout, summary, .. }) = self.lower(indices, is_long);
        let objects = self.translate(&parts, Addressing::Absolute)?;
        let mut linker = backend::Linker::default();
        for (part, object) in parts.into_iter().zip(objects) {
            let (source, launch) = match part {
                Part::Found(stored) => {
                    linker.add(&stored.object);
                    continue;
                }
                Part::Translated(object) => {
                    linker.add(&object?);
                    continue;
                }
                Part::List(list) => {
                    linker.add(&data(&list));
                    continue;
                }
                Part::Kernel(recipe, _, launch) => (Source::Kernel(recipe), launch),
                Part::Function(function) => (Source::Function(function), Launch::default()),
            };
            let object = object.expect("the function has been translated");
            linker.add(&object);
            if let Some(store) = self.store {
                store.keep(Stored { machine: *self.machine, source, object, launch });
            }
        }
        Ok(Artifact { code: linker.finish(), constants, routines, layout, summary })
    }

    /// The functions in the order of their symbols, with relative addresses, and all else. There must be no store and no list.
    pub fn objects(&self, indices: &mut Indices) -> Result<(Vec<Object>, Module), Error> {
        let (parts, module) = self.lower(indices, false);
        let objects = self.translate(&parts, Addressing::Relative)?.into_iter().collect::<Option<_>>();
        Ok((objects.expect("every part is a new function"), module))
    }

    /// The code of each part that is a new function.
    fn translate(&self, parts: &[Part], addressing: Addressing) -> Result<Vec<Option<Object>>, Error> {
        let mut new: Vec<(usize, &Function)> =
            parts.iter().enumerate().filter_map(|(number, part)| Some((number, part.function()?))).collect();
        backend::verify(new.iter().copied(), parts.len())?;
        // The longest jobs start first, so that threads end together.
        new.sort_by_key(|(_, function)| std::cmp::Reverse(backend::effort(function)));
        let shareable: usize = new.iter().skip(1).map(|(_, function)| function.values.len()).sum();
        let backend = Backend::new(self.machine, addressing)?;
        let translate = |job: usize| backend.translate(new[job].1);
        let translated = self.map(new.len(), shareable >= MIN_SHARED_VALUES, translate);
        let mut objects: Vec<Option<Object>> = parts.iter().map(|_| None).collect();
        for (&(number, _), object) in new.iter().zip(translated) {
            objects[number] = Some(object?);
        }
        Ok(objects)
    }

    /// The text of every function at a stage.
    pub fn listing(self, indices: &mut Indices, stage: Stage) -> Result<String, Error> {
        let whole = Assembly { store: None, ..self };
        let (parts, mut text) = (whole.lower(indices, false).0, String::new());
        backend::verify(parts.iter().enumerate().filter_map(|(at, part)| Some((at, part.function()?))), parts.len())?;
        for (number, part) in parts.iter().enumerate() {
            let described = match part {
                Part::List(list) => list.to_string(),
                part => backend::describe(part.function().expect("there is no store"), self.machine, stage)?,
            };
            writeln!(text, "f{number}{described}").expect("a string takes any text");
        }
        Ok(text)
    }

    /// The parts in the order of their symbols, and all else. If it `streams`, the pieces of the entry come translated.
    fn lower(&self, indices: &mut Indices, streams: bool) -> (Vec<Part>, Module) {
        let Assembly { graph, schedule, memory, machine, .. } = *self;
        let find = |source| self.store?.find(&Key { machine, source });
        let is_known: IsKnown =
            &|recipe| self.store.is_some_and(|store| store.find(&Key::of(machine, recipe)).is_some());
        let catalogue = Catalogue::new(graph, schedule, memory, indices, *machine, self.rows_vary.then_some(is_known));
        let recipes = &catalogue.recipes;
        let found: Vec<Option<Arc<Stored>>> = recipes.iter().map(|recipe| find(Source::Kernel(recipe))).collect();

        let mut missing: Vec<usize> = (0..found.len()).filter(|&number| found[number].is_none()).collect();
        missing.sort_by_key(|&number| std::cmp::Reverse(recipes[number].effort()));
        let mut lowered: Vec<Option<(Function, Launch)>> = found.iter().map(|_| None).collect();
        let functions = self.map(missing.len(), true, |job| recipes[missing[job]].lower());
        missing.into_iter().zip(functions).for_each(|(number, function)| lowered[number] = Some(function));
        let launch = |(found, lowered): (&Option<Arc<Stored>>, &Option<(Function, Launch)>)| match found {
            Some(stored) => stored.launch,
            None => lowered.as_ref().expect("what was missing has been lowered").1,
        };
        let launches: Vec<Launch> = found.iter().zip(&lowered).map(launch).collect();

        let starts = self.starts;
        let mut lower = |outlet: Option<Outlet>| {
            let kernels = lower::Kernels { catalogue: &catalogue, launches: &launches, outlet };
            lower::lower(graph, schedule, memory, indices, machine, kernels, starts)
        };
        let (mut module, mut pieces) = if streams { self.stream(lower) } else { (lower(None), FxHashMap::default()) };
        let kernel = |((recipe, found), lowered): ((Recipe, Option<_>), Option<_>)| {
            found.map(Part::Found).or(lowered.map(|(function, launch)| Part::Kernel(recipe, function, launch)))
        };
        let mut kernels: Vec<Option<Part>> =
            catalogue.recipes.into_iter().zip(found).zip(lowered).map(kernel).collect();
        let part = |unit: Unit| match unit {
            Unit::Kernel(recipe) => kernels[recipe].take().expect("units are distinct"),
            Unit::Function(function) => {
                let key = Key { machine, source: Source::Function(&function) };
                self.store.and_then(|store| store.find(&key)).map_or(Part::Function(function), Part::Found)
            }
            Unit::Sent(position) => {
                Part::Translated(pieces.remove(&position).expect("all that was sent is translated"))
            }
            Unit::List(list) => Part::List(list),
        };
        (mem::take(&mut module.units).into_iter().map(part).collect(), module)
    }

    /// Runs `lower` on one thread, while any others translate what it sends. Gives the code for each position.
    fn stream(
        &self,
        lower: impl FnOnce(Option<Outlet>) -> Module + Send,
    ) -> (Module, FxHashMap<usize, Result<Object, Error>>) {
        let (machine, translated) = (self.machine, Mutex::new(BTreeMap::new()));
        let translate = |(serial, position, function): (usize, usize, Function)| {
            let object = backend::verify([(position, &function)].into_iter(), position + 1)
                .and_then(|()| Backend::new(machine, Addressing::Absolute)?.translate(&function));
            lock(&translated).insert(serial, (position, object));
        };
        let (sender, receiver) = sync_channel(machine.threads);
        let (first_job, receiver, module) = (Mutex::new(Some((lower, sender))), Mutex::new(receiver), OnceLock::new());
        // The first job to start does the lowering, so none waits for one that has yet to start.
        self.map(machine.threads, true, |_| {
            let job = lock(&first_job).take();
            if let Some((lower, sender)) = job {
                let sent = Cell::new(0);
                let outlet =
                    |position, function| match sender.try_send((sent.replace(sent.get() + 1), position, function)) {
                        Ok(()) => {}
                        Err(TrySendError::Full(piece) | TrySendError::Disconnected(piece)) => translate(piece),
                    };
                module.get_or_init(|| lower(Some(&outlet)));
            }
            iter::from_fn(|| lock(&receiver).recv().ok()).for_each(translate);
        });
        // If lowering began again, the later piece at a position is the one that counts.
        let pieces = mem::take(&mut *lock(&translated)).into_values().collect();
        (module.into_inner().expect("some job has run"), pieces)
    }

    /// The results of some jobs, which come longest first. They run side by side if they can and that `pays`.
    fn map<T: Send + Sync>(&self, jobs: usize, pays: bool, job: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let Some(for_each) = self.for_each.filter(|_| pays && jobs > 1) else { return (0..jobs).map(job).collect() };
        let (results, next): (Vec<_>, _) = ((0..jobs).map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
        for_each(jobs, &|_| {
            let number = next.fetch_add(1, Ordering::Relaxed);
            results[number].get_or_init(|| job(number));
        });
        results.into_iter().map(|result| result.into_inner().expect("every job has run")).collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A list as bytes that lie among the functions.
fn data(list: &List) -> Object {
    let mut object = Object::default();
    for word in list.words() {
        let number = match word {
            Word::Number(number) => number as u64,
            Word::Address(symbol) => {
                object.relocations.push((object.bytes.len(), Field::Whole, symbol));
                0
            }
        };
        object.bytes.extend(number.to_le_bytes());
    }
    object
}
