//! A solve on vectors: its outputs, and their derivatives.
//!
//! The values come from a march that no derivative passes through, so they are the same under every transform. Each
//! derivative makes a march of its own, whose steps also suit the [probes](super::probes), and differentiates those steps.

use tracelift_ir::DType::Bool;

use super::control::Control;
use super::ending::Ending;
use super::event::{Watch, delay};
use super::field::{Closed, Field};
use super::march::{March, Progress};
use super::options::{Method, Settings};
use super::probes::{Perturbed, Probes};
use super::step::{Piece, Span};
use crate::ops::ones;
use crate::tracing::Array;
use crate::transforms::{cond, scan, spoiled_unless, stop_gradient, with_derivatives_of};
use crate::tree::Tree;

/// What of a problem is not an array.
#[derive(Clone)]
pub(super) struct Solver {
    pub slope: Closed,
    pub event: Option<Closed>,
    pub settings: Settings,
}

#[derive(Clone, Tree)]
pub(super) struct Inputs {
    pub state: Array,
    pub start: Array,
    /// A vector, or one time.
    pub times: Array,
    /// What the slope captured, and what the event's function did.
    pub parameters: Vec<Array>,
    pub event_parameters: Vec<Array>,
    pub atol: Array,
}

/// The results that have derivatives.
#[derive(Clone, Tree)]
pub(super) struct Outputs {
    /// The state at each time.
    pub states: Array,
    /// If there is an event, the time at which the solve stopped, and the state there.
    pub stop: Option<(Array, Array)>,
}

impl Outputs {
    /// Applies `f` to whether each output was found, and the output. `found` has a flag for each time.
    fn map(&self, found: &Array, f: impl Fn(&Array, &Array) -> Array) -> Outputs {
        let stop = self.stop.map_leaves(|x| f(&found.all(..), x));
        Outputs { states: f(&found.expand_dims(-1), &self.states), stop }
    }
}

pub(super) struct Run {
    pub outputs: Outputs,
    /// Whether each of the states was found.
    found: Array,
    pub happened: Array,
    /// If there is an event, its time if that is at the edge of the slope's domain, or else NaN.
    edge: Option<Array>,
    pub ending: Ending,
}

/// How many derivatives are being taken in each part of the inputs.
#[derive(Default)]
struct Orders {
    all: usize,
    times: usize,
    perturbed: Vec<Perturbed>,
}

impl Orders {
    /// From the flags that each derivative has for the leaves of the inputs.
    fn of(inputs: &Inputs, derivatives: &[Vec<bool>]) -> Orders {
        let mut orders = Orders { all: derivatives.len(), ..Orders::default() };
        for flags in derivatives {
            let &[state, start, times, ref rest @ ..] = &flags[..] else {
                unreachable!("the inputs have these leaves")
            };
            orders.times += usize::from(start || times);
            orders
                .perturbed
                .push(Perturbed { state, parameters: [&rest[..inputs.parameters.len()], &[start]].concat() });
        }
        orders
    }
}

impl Solver {
    /// Solves. What is not found is NaN, unless the settings make that an error.
    pub fn solve(self, inputs: &Inputs) -> Run {
        let run = self.run(&stop_gradient(inputs), &Orders::default(), None);
        let values = run.outputs.map(&run.found, |found, x| found.select(x, f64::NAN));
        let stand_in = move |(inputs, found, edge): &(Inputs, Array, Option<Array>), derivatives: &[Vec<bool>]| {
            // It goes no further than the solve did.
            let times = found.select(&inputs.times, &inputs.start);
            let run = self.run(&Inputs { times, ..inputs.clone() }, &Orders::of(inputs, derivatives), edge.as_ref());
            if self.settings.must_finish {
                return run.outputs;
            }
            // What was not found is made to depend on every input, so that each of its derivatives is spoiled.
            let floats = inputs.leaves().into_iter().filter(|leaf| leaf.dtype().is_inexact());
            let everything: Array = floats.map(|leaf| leaf.real().sum(..).cast_like(&inputs.state)).sum();
            run.outputs.map(&(found & run.found.all(..)), |found, x| {
                spoiled_unless(self.settings.op, found, &found.select(x, &everything))
            })
        };
        let argument = (inputs.clone(), run.found.clone(), run.edge.clone());
        Run { outputs: with_derivatives_of("ode", &values, &argument, stand_in), ..run }
    }

    fn run(&self, inputs: &Inputs, orders: &Orders, edge: Option<&Array>) -> Run {
        let (start, times) = (inputs.start.stop_gradient(), inputs.times.stop_gradient());
        let shift = if orders.times > 0 { &inputs.start - &start } else { start.zeros_like() };
        let field = Field::new(&self.slope, &inputs.parameters, &shift);
        let event = self.event.as_ref().map(|event| Field::new(event, &inputs.event_parameters, &shift));
        let direction = times.less(&start).any(..).select(-1.0, 1.0).cast_like(&start);
        let span = Span { start, end: &direction * (&direction * &times).max(..) };
        let march = March {
            control: Control { settings: &self.settings, atol: inputs.atol.stop_gradient() },
            field: &field,
            event: event.as_ref(),
            probes: Probes::new(&orders.perturbed, &field.frozen(), &span, &inputs.state.stop_gradient()),
            is_differentiated: orders.all > 0,
            edge,
            span,
            direction,
        };

        let reader = Reader { march: &march, orders, shift: &shift, is_last: times.ndim() == 0 };
        let visit = |progress: &Progress, time: &Array| {
            let progress = march.to(&time.stop_gradient(), progress);
            let state = reader.output(&progress, time);
            (progress, state)
        };
        let first = march.start(&inputs.state);
        let (last, states) =
            if reader.is_last { visit(&first, &inputs.times) } else { scan(visit, &first, &inputs.times) };

        let happened = last.watch.as_ref().map_or(!ones([], Bool), Watch::has_crossed);
        let found = march.is_at_or_past(&last.time, &times) | &happened;
        let ending = Ending::new(&last, &march.span.end, &found.all(..), &self.settings);
        if self.settings.must_finish {
            ending.expect_finished(&self.settings, orders.all > 0);
        }
        let Some((event, watch)) = event.as_ref().zip(last.watch.as_ref()) else {
            return Run { outputs: Outputs { states, stop: None }, found, happened, edge: None, ending };
        };
        let at_end = || match reader.is_last {
            true => (inputs.times.clone(), states.clone()),
            false => (last_row(&inputs.times), last_row(&states)),
        };
        let (time, state) = cond(&happened, || reader.event(event, watch, &last.piece), at_end);
        let is_after = &happened & !march.is_at_or_past(&time, &times);
        let states = is_after.expand_dims(-1).select(&state, states);
        let edge = Some((&happened & &last.has_met_edge).select(&time, f64::NAN));
        Run { outputs: Outputs { states, stop: Some((time, state)) }, found, happened, edge, ending }
    }
}

fn last_row(x: &Array) -> Array {
    x.slice_axis(x.shape()[0] - 1..x.shape()[0], 0).squeeze(0)
}

/// Reads the solution between steps.
///
/// Its derivatives in time come from the equation, which gives them exactly at every order. But the equation of a stiff
/// system magnifies the error of the state, so those of the stiff method come from the interpolant.
struct Reader<'a> {
    march: &'a March<'a>,
    orders: &'a Orders,
    shift: &'a Array,
    /// Whether the only output is at the end.
    is_last: bool,
}

impl Reader<'_> {
    /// The state at a time that the march has been asked to reach.
    fn output(&self, progress: &Progress, time: &Array) -> Array {
        let (frozen, piece) = (time.stop_gradient(), &progress.piece);
        if self.is_last && self.orders.times == 0 {
            return progress.state.clone();
        }
        let is_start = frozen.equal(&self.march.span.start);
        let is_inside = self.march.is_at_or_past(&progress.time, &frozen) & !&is_start;
        let length = is_inside.select(piece.span.length(), f64::INFINITY);
        let fraction = (&frozen - &piece.span.start) / &length;
        if self.orders.times == 0 {
            return piece.state_after(&fraction);
        }
        let mut later = time - &frozen - self.shift;
        let state = match self.march.control.settings.method {
            Method::Explicit => piece.state_after(&fraction),
            Method::Stiff => {
                let state = piece.state_after(&(fraction + &later / length));
                later = is_start.select(later, 0.0);
                state
            }
        };
        self.march.field.follow(&frozen, &state, &later, self.orders.times)
    }

    /// The time of the event that is in a piece, and the state then.
    fn event(&self, event: &Field, watch: &Watch, piece: &Piece) -> (Array, Array) {
        let (fraction, order) = (watch.root(event, piece), self.orders.all);
        // The slope may have no derivative at the edge of its domain. The last step there is too short to matter.
        let fraction = if order > 0 { watch.is_at_edge.select(0.0, fraction) } else { fraction };
        let time = piece.time_after(&fraction);
        let state = |later: &Array| match self.march.control.settings.method {
            Method::Explicit => self.march.field.follow(&time, &piece.state_after(&fraction), later, order),
            Method::Stiff => piece.state_after(&(&fraction + later / piece.span.length())),
        };
        let later = delay(event, &time, state, order);
        (&time + self.shift + &later, state(&later))
    }
}
