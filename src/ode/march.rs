//! The loop that takes steps.

use tracelift_ir::DType::{Bool, I32};

use super::control::{Control, shortest};
use super::event::{Samples, Watch};
use super::field::Field;
use super::options::{Method, epsilon};
use super::probes::Probes;
use super::step::{Change, Piece, Point, Span, Step};
use super::{explicit, stiff};
use crate::ops::zeros;
use crate::tracing::Array;
use crate::transforms::{while_loop, with_derivatives_of};
use crate::tree::Tree;

/// The logarithm of the error that a step is given if the event's function is too rough over it.
const ROUGH: f64 = 6.0;
/// The share of the time covered within which a derivative's march expects the event that the solve found.
const NEAR_EDGE: f64 = 0.05;

/// The carry of the loop. Derivatives pass only through `state` and `piece`.
#[derive(Clone, Tree)]
pub(super) struct Progress {
    pub time: Array,
    pub state: Array,
    /// The slope of the state.
    slope: Array,
    probes: Vec<Point>,
    /// The last attempt. Unless the solve has failed, the loop ends on one that was accepted.
    pub piece: Piece,
    /// The logarithm of its error, relative to the tolerance.
    pub error: Array,
    /// The length of the next attempt.
    pub length: Array,
    pub attempts: Array,
    pub steps: Array,
    pub watch: Option<Watch>,
    /// Whether an attempt across the event has been NaN.
    pub has_met_edge: Array,
}

pub(super) struct March<'a> {
    pub control: Control<'a>,
    pub field: &'a Field,
    pub event: Option<&'a Field>,
    pub probes: Probes,
    pub is_differentiated: bool,
    /// For a derivative, the time of the event if the solve met the edge of the slope's domain there, or else NaN.
    pub edge: Option<&'a Array>,
    pub span: Span,
    /// 1, or -1 to go backwards.
    pub direction: Array,
}

impl March<'_> {
    pub fn start(&self, state: &Array) -> Progress {
        let (field, time, frozen) = (self.field.frozen(), &self.span.start, state.stop_gradient());
        let mut probes = self.probes.start(&field, time, &frozen);
        let first = probes.remove(0);
        Progress {
            time: time.clone(),
            state: state.clone(),
            length: self.control.first_length(&field, time, &first, &self.span.length()),
            slope: first.slope,
            probes,
            piece: Piece::constant(time, state),
            error: zeros([], state.dtype()),
            attempts: zeros([], I32),
            steps: zeros([], I32),
            watch: self.event.map(|event| Watch::start(&event.frozen(), time, &frozen)),
            has_met_edge: zeros([], Bool),
        }
    }

    /// Takes steps until one passes `time` or the event, or the solve fails.
    pub fn to(&self, time: &Array, progress: &Progress) -> Progress {
        let goes_on = |now: &Progress| {
            let can_step = now.length.greater(shortest(&now.time)) & now.attempts.less(self.control.settings.max_steps);
            let goes_on = can_step & !self.is_at_or_past(&now.time, time);
            now.watch.iter().fold(goes_on, |goes_on, watch| goes_on & !watch.has_crossed())
        };
        while_loop(goes_on, |now| self.attempt(now), progress)
    }

    pub fn is_at_or_past(&self, time: &Array, mark: &Array) -> Array {
        ((time - mark) * &self.direction).greater_equal(0)
    }

    fn attempt(&self, now: &Progress) -> Progress {
        // The last two steps share what is left, since the interpolant of a tiny one has a poor slope.
        let left = (&self.span.end - &now.time).abs();
        let length = now.length.minimum(0.5 * &left);
        let end = left.less_equal(&now.length).select(&self.span.end, &now.time + &self.direction * length);
        let (span, method) = (Span { start: now.time.clone(), end }, self.control.settings.method);

        let first = Point { state: now.state.stop_gradient(), slope: now.slope.clone() };
        let points = [std::slice::from_ref(&first), &now.probes].concat();
        let steps = self.probes.apply(&self.field.frozen(), &points, &|field, from| step(method, field, &span, from));
        let mut error = self.control.log_error(&points, &steps);
        let mut piece = Piece { span, first: first.state, change: steps[0].change.clone() };
        let mut has_met_edge = now.has_met_edge.clone();
        let watch = self.event.zip(now.watch.as_ref()).map(|(event, watch)| {
            // If the slope is not defined beyond the event, every step across it is NaN. A short one goes straight instead.
            let ((straight, is_negligible), is_lost) = (self.straight(&piece, &now.slope), error.isnan());
            piece.change = straight.zip_map(&piece.change, |straight, curved| is_lost.select(straight, curved));
            let (seen, samples) = watch.over(&event.frozen(), &piece, self.control.settings.crossing);
            let meets_edge = is_lost & seen.has_crossed();
            has_met_edge |= &meets_edge;
            let is_at_edge = meets_edge & is_negligible;
            error = is_at_edge.select(0.0, self.with_roughness(&error, &samples.roughness(), &piece.span));
            let Some(edge) = self.edge else { return Watch { is_at_edge, ..seen } };
            let stops_short = self.stops_short(edge, &piece.span, &samples);
            Watch {
                before: stops_short.select(&watch.level, &seen.before),
                is_at_edge: is_at_edge | stops_short,
                ..seen
            }
        });

        let is_accepted = error.less_equal(0);
        let is_sound = watch.iter().fold(is_accepted.clone(), |is_sound, watch| is_sound & !&watch.is_at_edge);
        let change = self.differentiable(&piece, &now.state, &is_sound);
        let probes = steps[1..].iter().map(|step| step.end.clone()).collect();
        let ahead = (piece.span.end.clone(), &now.state + &change.total, steps[0].end.slope.clone(), probes, watch);
        let behind = (now.time.clone(), now.state.clone(), now.slope.clone(), now.probes.clone(), now.watch.clone());
        let (time, state, slope, probes, watch) = ahead.zip_map(&behind, |new, old| is_accepted.select(new, old));
        Progress {
            time,
            state,
            slope,
            probes,
            watch,
            has_met_edge,
            length: self.control.next_length(&piece.span.length().abs().minimum(&now.length), &error, &now.error),
            error,
            piece: Piece { span: piece.span, first: now.state.clone(), change },
            attempts: &now.attempts + 1,
            steps: &now.steps + is_accepted.astype(I32),
        }
    }

    /// Whether a derivative's march ends before an event at the `edge`.
    ///
    /// The event's time moves by the sensitivity of its function over the rate of that. Where a tank runs dry both tend to
    /// 0, and are lost in errors. But their quotient has a limit, which it is near a little earlier.
    fn stops_short(&self, edge: &Array, span: &Span, samples: &Samples) -> Array {
        let covered = (edge - &self.span.start).abs();
        let margin = self.control.settings.epsilon.cbrt() * &covered;
        (edge - &span.end).abs().less(NEAR_EDGE * covered) & samples.curves_into_zero(&(margin / span.length().abs()))
    }

    /// The change along the `slope` over a piece, and whether the piece is so short that no better one is needed.
    fn straight(&self, piece: &Piece, slope: &Array) -> (Change, Array) {
        let (span, total) = (&piece.span, piece.span.length().cast_like(slope) * slope);
        let is_tolerated = total.abs().less_equal(&self.control.atol + self.control.settings.rtol * piece.first.abs());
        let is_negligible = !self.is_long(span) & is_tolerated.all(0) | !is_resolved(span);
        (Change::straight(total), is_negligible)
    }

    /// The error of a step, raised if the event's function is rough over it. One with a kink or a jump is rough over any
    /// step, so the shortest are let through.
    fn with_roughness(&self, error: &Array, roughness: &Array, span: &Span) -> Array {
        let is_rough = roughness.greater(0) & self.is_long(span);
        roughness.isnan().select(f64::NAN, is_rough.select(error.maximum(ROUGH), error))
    }

    /// Whether a step is more than a trace of the time that has been covered.
    fn is_long(&self, span: &Span) -> Array {
        let resolution = epsilon(span.end.dtype()).sqrt();
        let covered = (&span.start - &self.span.start).abs().maximum(resolution * self.span.length().abs());
        span.length().abs().greater(resolution * covered) & is_resolved(span)
    }

    /// The change over a piece, with its derivatives in the parameters and in the `state` at which it starts.
    fn differentiable(&self, piece: &Piece, state: &Array, is_sound: &Array) -> Change {
        if !self.is_differentiated {
            return piece.change.clone();
        }
        // A step that is not sound may hold NaN, which would spoil a gradient. One of no length takes its place.
        let Span { start, end } = &piece.span;
        let span = Span { start: start.clone(), end: is_sound.select(end, start) };
        let (function, method) = (self.field.function.clone(), self.control.settings.method);
        let again = move |(span, state, parameters): &(Span, Array, Vec<Array>), _: &[Vec<bool>]| {
            let field = Field { function: function.clone(), parameters: parameters.clone() };
            step(method, &field, span, &Point { state: state.clone(), slope: field.at(&span.start, state) }).change
        };
        let argument = (span, state.clone(), self.field.parameters.clone());
        with_derivatives_of("ode_step", &piece.change, &argument, again)
    }
}

/// Whether a step is well above the rounding of the time.
fn is_resolved(span: &Span) -> Array {
    span.length().abs().greater(100.0 * shortest(&span.end))
}

fn step(method: Method, field: &Field, span: &Span, from: &Point) -> Step {
    match method {
        Method::Explicit => explicit::step(field, span, from),
        Method::Stiff => stiff::step(field, span, from),
    }
}
