//! A traced function as a program on devices: compiling it, and running it.

use std::sync::Arc;

use tracelift_ir::{Source, Type};

use super::compile_options;
use super::layout::{self, Grid, Layout};
use super::pjrt::Executable;
use super::place::{Captured, Place};
use super::shards::Shards;
use crate::caller::source;
use crate::error::{Error, OrRaise, raise};
use crate::runtime::StandardMode;
use crate::stablehlo::{self, Check, Notes, Precision};
use crate::tracing::{Array, Footprint, Resident, for_device, output_types};
use crate::transforms::Version;

/// A plugin does not tell how much of the host's memory an executable holds. XLA's for the CPU holds about so much, and
/// so much more for each byte of the program's text.
const EXECUTABLE_BYTES: usize = 1 << 20;
const BYTES_PER_CHARACTER: usize = 32;

/// The layouts of the leaves that a function takes and gives.
pub(super) struct Layouts {
    pub arguments: Vec<Arc<Layout>>,
    pub outputs: Vec<Arc<Layout>>,
}

pub(super) struct Code {
    op: &'static str,
    source: Source,
    /// It takes the arguments' leaves and then `captured`. It gives the outputs' leaves, and a status if it has checks.
    executable: Executable,
    captured: Vec<Arc<Captured>>,
    layouts: Layouts,
    types: Vec<Type>,
    /// The leaves of the state whose memory the outputs at the same positions may take, ascending.
    pub donated: Vec<usize>,
    checks: Vec<Check>,
    text_length: usize,
}

/// What a run gives.
pub(super) struct Outcome {
    pub outputs: Vec<Array>,
    /// After a failed check, the outputs at the positions of [`Code::donated`] have the values of those arguments.
    pub verdict: Result<(), Error>,
}

impl Code {
    pub fn compile(
        op: &'static str,
        place: &Place,
        precision: Precision,
        version: &Version,
        mut layouts: Layouts,
    ) -> Code {
        let (processors, _mode) = (&place.grid.processors, StandardMode::enter());
        let keeps_layout = |&leaf: &usize| layouts.arguments[leaf] == layouts.outputs[leaf];
        let donated: Vec<usize> = version.donated.iter().copied().filter(keeps_layout).collect();
        let (program, constants) = for_device(&version.program);
        let (program, checks) = stablehlo::without_effects(op, &program, &donated).or_raise();
        let captured: Vec<_> = version.captured.iter().chain(&constants).map(|x| place.capture(op, x)).collect();
        let types = output_types(&program);
        layouts.outputs.extend(types[layouts.outputs.len()..].iter().map(|status| Arc::new(place.grid.whole(status))));

        let text = stablehlo::lower(&program, precision, &notes(&place.grid, &layouts, &captured, &donated));
        let text = text.or_raise();
        let tiles: Vec<_> = layouts.outputs.iter().map(|layout| layout.tile.clone()).collect();
        let executable = compile_options::compile(processors, &text, &tiles).unwrap_or_else(|failure| {
            let line = source().map_or_else(String::new, |line| format!(" at {line}"));
            raise(match failure.explain(format!("{} refuses the function{line}", layout::name(processors))) {
                Error::Device { message } => Error::Compile { message },
                other => other,
            })
        });
        // Selecting the old state may have changed which types are weak.
        let types = output_types(&version.program);
        Code { op, source: source(), executable, captured, layouts, types, donated, checks, text_length: text.len() }
    }

    /// Whether a run reads this leaf's own buffers, rather than those of a copy.
    pub fn reads_in_place(&self, position: usize, leaf: &Array) -> bool {
        Shards::of(leaf, &self.layouts.arguments[position]).is_some()
    }

    /// Queues the program, and waits for it only if it has checks. Of the [donated](Code::donated) leaves, it uses up
    /// all but those that are `spared`.
    pub fn run(&self, leaves: &[&Array], spared: &[usize]) -> Outcome {
        let places = || leaves.iter().zip(&self.layouts.arguments);
        let copy = |(leaf, layout): (&&Array, _)| {
            Shards::of(leaf, layout).is_none().then(|| Shards::send(self.op, leaf, layout))
        };
        let copies: Vec<Option<Shards>> = places().map(copy).collect();
        let arguments = leaves.iter().zip(&copies).filter_map(|(leaf, copy)| copy.as_ref().or_else(|| leaf.resident()));
        let inputs = arguments.chain(self.captured.iter().map(|captured| captured.shards()));
        let inputs: Vec<_> = inputs.map(|shards| &shards.buffers[..]).collect();
        // A copy is ours to use up.
        let spared: Vec<_> = spared.iter().filter(|&&leaf| copies[leaf].is_none()).map(|&leaf| leaf as i64).collect();

        let results = self.executable.run(&inputs, &spared).unwrap_or_else(|failure| {
            let line = self.source.map_or_else(String::new, |line| format!(" at {line}"));
            // An argument may have been lost with an earlier call, and this one may lose those that it was to use up.
            let residents =
                || leaves.iter().enumerate().filter_map(|(at, leaf)| Some((at, leaf.resident::<Shards>()?)));
            residents().filter(|(_, shards)| shards.was_at_stake()).for_each(|(_, shards)| shards.wait().or_raise());
            let error = failure.explain(format!("{} cannot run the function{line}", self.place()));
            let is_at_stake = |at| self.donated.contains(&at) && !spared.contains(&(at as i64)) && copies[at].is_none();
            residents().filter(|&(at, _)| is_at_stake(at)).for_each(|(_, shards)| shards.note_stake(&error));
            raise(error)
        });
        let shards = |(buffers, layout): (_, &Arc<Layout>)| Shards::new(layout, buffers, self.source);
        let mut results = results.into_iter().zip(&self.layouts.outputs).map(shards);
        let outputs = self.types.iter().zip(&mut results).map(|(ty, shards)| shards.into_array(ty)).collect();
        Outcome { outputs, verdict: results.next().map_or(Ok(()), |status| self.judge(&status)) }
    }

    fn place(&self) -> String {
        layout::name(&self.executable.processors)
    }

    fn judge(&self, status: &Shards) -> Result<(), Error> {
        let status = status.fetch()?;
        let status: &[u64] = status.elements();
        let Some(number) = status[0].checked_sub(1) else { return Ok(()) };
        let unknown = || Error::Device { message: format!("{} gave a status that names no check", self.place()) };
        Err(self.checks.get(number as usize).map_or_else(unknown, |check| check.error(status)))
    }
}

/// What XLA is told beside the program: how each array is split, and which arguments are donated.
fn notes(grid: &Grid, layouts: &Layouts, captured: &[Arc<Captured>], donated: &[usize]) -> Notes {
    let devices = grid.processors.len();
    let sharding = |layout: &Arc<Layout>| (devices > 1).then(|| layout.attribute());
    let input = |(position, layout)| {
        let alias = donated.binary_search(&position).ok().map(|_| format!("tf.aliasing_output = {position} : i32"));
        sharding(layout).into_iter().chain(alias).collect::<Vec<_>>().join(", ")
    };
    let inputs = layouts.arguments.iter().chain(captured.iter().map(|captured| &captured.shards().layout));
    Notes {
        module: format!("mhlo.num_partitions = {devices} : i32, mhlo.num_replicas = 1 : i32"),
        mesh: if devices > 1 { grid.declaration() + "\n" } else { String::new() },
        function: String::new(),
        inputs: inputs.enumerate().map(input).collect(),
        outputs: layouts.outputs.iter().filter_map(sharding).collect(),
    }
}

/// The arrays that it captured are charged to the function's version, or are the user's.
impl Footprint for Code {
    fn footprint(&self) -> usize {
        EXECUTABLE_BYTES + BYTES_PER_CHARACTER * self.text_length
    }
}
