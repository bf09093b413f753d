//! From a planned program to code, in which nothing is made twice.
//!
//! Each distinct kernel is looked for in the [`Store`], and so is each other function once it has been lowered. What is
//! missing is lowered side by side, and then translated side by side.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use crate::artifact::{Artifact, Field};
use crate::backend::{self, Addressing, Backend, ForEach, Object};
use crate::error::Error;
use crate::fuse::Schedule;
use crate::graph::Graph;
use crate::index::Indices;
use crate::loop_ir::Function;
use crate::lower::{self, Catalogue, IsKnown, Launch, List, Module, Recipe, Starts, Unit, Word};
use crate::machine::Machine;
use crate::memory::Memory;
use crate::stage::Stage;
use crate::store::{Key, Source, Store, Stored};
use crate::tuning::MIN_SHARED_VALUES;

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
    List(List),
}

impl Part {
    /// The function that is yet to be translated.
    fn function(&self) -> Option<&Function> {
        match self {
            Part::Kernel(_, function, _) | Part::Function(function) => Some(function),
            Part::Found(_) | Part::List(_) => None,
        }
    }
}

impl Assembly<'_> {
    pub fn artifact(&self, indices: &mut Indices) -> Result<Artifact, Error> {
        let (parts, Module { constants, routines, layout, summary, .. }) = self.lower(indices);
        let objects = self.translate(&parts, Addressing::Absolute)?;
        let mut linker = backend::Linker::default();
        for (part, object) in parts.into_iter().zip(objects) {
            let (source, launch) = match part {
                Part::Found(stored) => {
                    linker.add(&stored.object);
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
        let (parts, module) = self.lower(indices);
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
        let (parts, mut text) = (whole.lower(indices).0, String::new());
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

    /// The parts in the order of their symbols, and all else.
    fn lower(&self, indices: &mut Indices) -> (Vec<Part>, Module) {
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

        let kernels = lower::Kernels { catalogue: &catalogue, launches: &launches };
        let mut module = lower::lower(graph, schedule, memory, indices, machine, kernels, self.starts);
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
            Unit::List(list) => Part::List(list),
        };
        (std::mem::take(&mut module.units).into_iter().map(part).collect(), module)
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
