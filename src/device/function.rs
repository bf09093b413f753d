//! The forms of `jit` and `jit_mut` that run on devices. They trace and cache as the host's do.

use std::sync::Arc;

use super::code::{Code, Layouts, Outcome};
use super::place::Place;
use super::split::Split;
use crate::caller::at;
use crate::error::{OrRaise, raise};
use crate::function::{FlatFn, Func, FuncMut, HasFirst, Signature};
use crate::stablehlo::Precision;
use crate::tracing::{Array, derived, output_types, stage_body_with};
use crate::transforms::{JitStats, Jitted, Version, argument_name, leaf_name};
use crate::tree::{Flat, Tree};

/// Where and how a function runs.
pub(super) struct Plan {
    pub place: Arc<Place>,
    pub precision: Precision,
    /// One for each argument.
    pub arguments: Vec<Split>,
    pub output: Split,
}

impl Plan {
    #[track_caller]
    pub fn jit<'a, S: Signature>(self, f: Box<FlatFn<'a>>, stats: Option<JitStats>) -> Func<'a, S> {
        let function = Function::new(self, f, false, stats);
        S::func(move |arguments| {
            let (version, outputs) = function.call(arguments);
            version.output.rebuild(outputs)
        })
    }

    #[track_caller]
    pub fn jit_mut<'a, S: HasFirst>(self, f: Box<FlatFn<'a>>, stats: Option<JitStats>) -> FuncMut<'a, S> {
        let function = Function::new(self, f, true, stats);
        S::func_mut(move |state, rest| {
            let (version, Outcome { outputs, verdict }, used_up) = function.call_mut(&rest.with_first(state));
            if let Err(error) = verdict {
                let mut position = 0;
                state.for_each_leaf_mut(&mut |leaf| {
                    if used_up.binary_search(&position).is_ok() {
                        *leaf = outputs[position].clone();
                    }
                    position += 1;
                });
                raise(error);
            }
            let output;
            (*state, output) = version.output.rebuild(outputs);
            output
        })
    }
}

struct Function<'a> {
    jitted: Jitted<'a>,
    plan: Plan,
    has_state: bool,
}

impl<'a> Function<'a> {
    #[track_caller]
    fn new(plan: Plan, f: Box<FlatFn<'a>>, has_state: bool, stats: Option<JitStats>) -> Function<'a> {
        let mut jitted = Jitted::new(if has_state { "jit_mut" } else { "jit" }, f, stats);
        // Data that the function captures stays out of its program, so that what is on a device is not fetched.
        jitted.stage = |name, f, arguments, types| stage_body_with(name, types, |leaves| f(arguments, leaves));
        Function { jitted, plan, has_state }
    }

    fn call(&self, arguments: &Flat<'_>) -> (Arc<Version>, Vec<Array>) {
        let (version, Outcome { outputs, verdict }, _) = self.call_mut(arguments);
        verdict.or_raise();
        (version, outputs)
    }

    /// Runs the function, and also tells which leaves of the state it has used up. After a failed check, the outputs at
    /// those positions have the types and values that the leaves had.
    fn call_mut(&self, arguments: &Flat<'_>) -> (Arc<Version>, Outcome, Vec<usize>) {
        at(self.jitted.source, || {
            let (state, leaves) = (if self.has_state { arguments.argument(0).len() } else { 0 }, &arguments.leaves);
            let version = self.jitted.version(arguments, state);
            if !version.runs_directly(leaves) {
                let outputs = version.bind(leaves).into_vec();
                return (version, Outcome { outputs, verdict: Ok(()) }, Vec::new());
            }
            let code = self.code(&version);
            let (used_up, spared): (Vec<_>, Vec<_>) = code
                .donated
                .iter()
                .partition(|&&leaf| leaves[leaf].is_unique() && code.reads_in_place(leaf, leaves[leaf]));
            let mut outcome = code.run(leaves, &spared);
            if outcome.verdict.is_err() {
                used_up.iter().for_each(|&leaf| outcome.outputs[leaf].set_weak(leaves[leaf].is_weak()));
            }
            (version, outcome, used_up)
        })
    }

    /// A version's program belongs to this function alone, so its code is kept with it.
    fn code(&self, version: &Version) -> Arc<Code> {
        #[derive(PartialEq)]
        struct OnDevices;
        let Plan { place, precision, .. } = &self.plan;
        derived(&version.program, OnDevices, || {
            Arc::new(Code::compile(self.jitted.name, place, *precision, version, self.layouts(version)))
        })
    }

    fn layouts(&self, version: &Version) -> Layouts {
        let (op, Plan { place, arguments, output, .. }) = (self.jitted.name, &self.plan);
        let (mut layouts, outputs) =
            (Layouts { arguments: Vec::new(), outputs: Vec::new() }, output_types(&version.program));
        for (leaf, (ty, path)) in version.types.iter().zip(version.arguments.paths()).enumerate() {
            let (argument, path) = first_and_rest(&path);
            let name = || argument_name(&version.arguments, leaf);
            layouts.arguments.push(place.layout(op, ty, &arguments[argument], path, name));
        }
        for (leaf, (ty, path)) in outputs.iter().zip(version.output.paths()).enumerate() {
            // A function of state gives the pair of the next state and its output.
            let (split, path, whole) = match self.has_state.then(|| first_and_rest(&path)) {
                Some((0, path)) => (&arguments[0], path, "the next state"),
                Some((_, path)) => (output, path, "the output"),
                None => (output, &*path, "the output"),
            };
            let name = || match (self.has_state, path) {
                (false, _) => leaf_name(&version.output, leaf, whole),
                (true, "") => whole.to_owned(),
                (true, _) => format!("leaf `{path}` of {whole}"),
            };
            layouts.outputs.push(place.layout(op, ty, split, path, name));
        }
        layouts
    }
}

/// Takes apart the path of a leaf of a tuple: `1.w` is `w` in part 1.
fn first_and_rest(path: &str) -> (usize, &str) {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    (first.parse().expect("the parts of a tuple are numbered"), rest)
}
