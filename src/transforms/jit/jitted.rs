//! A jitted function: its cache of traced versions, and how they are called.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHasher;
use tracelift_ir::{CallKind, Primitive, Program, Source, Type};

use super::JitStats;
use super::loan::Loan;
use crate::caller::{at, source};
use crate::function::FlatFn;
use crate::tracing::{
    Array, Arrays, Cache, Compiled, FUNCTIONS, Footprint, Target, aliases, bind_many, is_staging, stage_with, types_of,
};
use crate::transforms::argument_name;
use crate::tree::{Flat, Structure, Tree};

/// So many versions get code for their exact shapes, such as a batch for training and one for testing. A function that
/// needs more probably gets a stream of shapes.
const EXACT_VERSIONS: usize = 2;

/// Stages a function of trees, giving its program, the arrays that it captured and its output's structure.
type Stager = fn(&'static str, &FlatFn<'_>, &Structure, &[Type]) -> (Program, Vec<Array>, Structure);

pub(crate) struct Jitted<'a> {
    pub name: &'static str,
    /// The line that built it, which its errors name.
    pub source: Source,
    f: Box<FlatFn<'a>>,
    pub stage: Stager,
    versions: Cache<Version>,
    /// How many versions have been compiled.
    compilations: AtomicUsize,
    stats: Option<JitStats>,
}

/// The function as traced for one kind of arguments.
pub(crate) struct Version {
    pub arguments: Structure,
    pub types: Vec<Type>,
    target: Target,
    /// It takes the arguments' leaves, then `captured`.
    pub program: Program,
    /// Tracers of outer transforms, and any data that the [`Stager`] keeps out of the program.
    pub captured: Vec<Array>,
    pub output: Structure,
    /// The leaves of mutable state that are overwritten by the output at the same position.
    pub donated: Vec<usize>,
    /// Absent until the function is called outside all transforms.
    compiled: OnceLock<Arc<Compiled>>,
}

impl<'a> Jitted<'a> {
    #[track_caller]
    pub fn new(name: &'static str, f: Box<FlatFn<'a>>, stats: Option<JitStats>) -> Jitted<'a> {
        let (versions, compilations) = (Cache::new(&FUNCTIONS), AtomicUsize::new(0));
        Jitted { name, source: source(), f, stage: stage_function, versions, compilations, stats }
    }

    /// The version for these arguments, whose first `state` leaves are mutable.
    pub fn version(&self, arguments: &Flat<'_>, state: usize) -> Arc<Version> {
        let target = Target::current();
        let found = self.versions.find(
            || hash_types(arguments),
            |version| {
                version.target == target
                    && arguments.has_structure(&version.arguments)
                    && version.types.iter().zip(&arguments.leaves).all(|(ty, leaf)| ty == leaf.ty())
                    && version.captured.iter().all(Array::is_usable)
            },
        );
        found.unwrap_or_else(|| at(self.source, || self.trace(arguments, state, target)))
    }

    #[cold]
    fn trace(&self, arguments: &Flat<'_>, state: usize, target: Target) -> Arc<Version> {
        let (structure, types) = (arguments.structure(), types_of(arguments.leaves.iter().copied()));
        let (program, captured, output) = (self.stage)(self.name, &*self.f, &structure, &types);
        let donated = (0..state.min(program.outputs().len()))
            .filter(|&leaf| program[program.outputs()[leaf]].matches(&types[leaf]))
            .collect();
        let compiled = OnceLock::new();
        let version = Version { arguments: structure, types, target, program, captured, output, donated, compiled };
        if let Some(stats) = &self.stats {
            let previous = self.versions.latest();
            let unknown = if stats.compilations() == 0 { "it was the first call" } else { "its programs were evicted" };
            stats.record_miss(previous.map_or_else(|| unknown.into(), |old| version.change_from(&old)));
        }
        // Under aliases the program holds what its captures stood for this time only.
        if !aliases().is_empty() {
            return Arc::new(version);
        }
        // The tracers of a transform that has ended can serve no call, but still hold its arrays.
        if !version.captured.is_empty() {
            self.versions.discard(|old| !old.captured.iter().all(Array::is_usable));
        }
        self.versions.insert(hash_types(arguments), version.footprint(), Arc::new(version))
    }

    pub fn call(&self, version: &Version, leaves: &[&Array]) -> Arrays {
        at(self.source, || {
            if version.runs_directly(leaves) {
                return self.compiled(version).run(leaves.iter().copied());
            }
            version.bind(leaves)
        })
    }

    /// Calls a function of mutable state. The caller must rebuild the state from the first results.
    pub fn call_mut(&self, state: &mut impl Tree, rest: &Flat<'_>) -> (Arc<Version>, Arrays) {
        at(self.source, || {
            let arguments = rest.with_first(state);
            let version = self.version(&arguments, arguments.argument(0).len());
            if !version.runs_directly(&arguments.leaves) {
                let results = version.bind(&arguments.leaves);
                return (version, results);
            }
            let compiled = self.compiled(&version);
            let inputs = arguments.leaves.iter().map(|leaf| leaf.data(self.name).clone()).collect();
            drop(arguments);

            let results = Loan::new(state, &version.donated, &version.types, inputs).run(compiled);
            (version, results)
        })
    }

    fn compiled<'v>(&self, version: &'v Version) -> &'v Compiled {
        version.compiled.get().unwrap_or_else(|| {
            let rows_vary = self.compilations.fetch_add(1, Ordering::Relaxed) >= EXACT_VERSIONS;
            // Compiled outside `get_or_init`, which would block other threads.
            let compiled = match &version.donated[..] {
                [] => Compiled::cached(&version.program, rows_vary),
                state => Arc::new(Compiled::with(&version.program, state, rows_vary)),
            };
            if let Some(stats) = &self.stats {
                stats.record_report(compiled.executable.report());
            }
            self.versions.grow(version, compiled.footprint());
            version.compiled.get_or_init(|| compiled)
        })
    }
}

impl Version {
    /// Whether no transform has to see the call.
    pub fn runs_directly(&self, leaves: &[&Array]) -> bool {
        !self.captured.iter().any(Array::is_tracer) && !is_staging() && !leaves.iter().any(|leaf| leaf.is_tracer())
    }

    pub fn bind(&self, leaves: &[&Array]) -> Arrays {
        let operands: Vec<&Array> = leaves.iter().copied().chain(&self.captured).collect();
        bind_many(Primitive::Call { body: self.program.clone(), kind: CallKind::Jit }, &operands).into()
    }

    /// Why `old` could not serve the call that this version was traced for.
    fn change_from(&self, old: &Version) -> String {
        if let Some(difference) = self.arguments.difference(&old.arguments) {
            return format!("the arguments' structure changed: {difference}");
        }
        if let Some((leaf, (new, old))) = self.types.iter().zip(&old.types).enumerate().find(|(_, (a, b))| a != b) {
            let note = if new.matches(old) { " (`~` marks the weak type of a Rust scalar)" } else { "" };
            return format!("{} is {new:#}, and was {old:#}{note}", argument_name(&self.arguments, leaf));
        }
        match (self.target, old.target) {
            (Target { machine: new, .. }, Target { machine: old, .. }) if new != old => {
                match new.threads == old.threads {
                    true => format!("the vector width is {}, and was {}", new.vector_bits, old.vector_bits),
                    false => format!("the number of threads is {}, and was {}", new.threads, old.threads),
                }
            }
            (new, old) if new.nan_checks != old.nan_checks => "NaN checks were switched".into(),
            (new, old) if new != old => "the timing of kernels was switched".into(),
            _ => "it captured a tracer of a transform that has ended".into(),
        }
    }
}

/// Its code is charged for when it is compiled.
impl Footprint for Version {
    fn footprint(&self) -> usize {
        // Each leaf has its type here, and again among the inputs and the outputs of the code.
        let leaves = 4 * self.types.footprint();
        // As for a program's constants, data that the user also holds does not count.
        let own = self.captured.iter().filter(|x| !x.is_tracer() && x.is_unique()).map(|x| x.ty().bytes());
        leaves + own.sum::<usize>() + self.arguments.footprint() + self.output.footprint() + self.program.footprint()
    }
}

fn hash_types(arguments: &Flat<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    arguments.leaves.iter().for_each(|leaf| leaf.ty().hash(&mut hasher));
    hasher.finish()
}

/// Stages a function of trees, giving also its output's structure.
pub(super) fn stage_function(
    name: &'static str,
    f: &FlatFn<'_>,
    arguments: &Structure,
    types: &[Type],
) -> (Program, Vec<Array>, Structure) {
    stage_with(name, types, |leaves| f(arguments, leaves))
}
