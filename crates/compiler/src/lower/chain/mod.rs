//! The innermost loop of a nest that folds or accumulates: that over its ordered axis, which carries the running
//! results.

mod apart;
mod extended;
mod unbroken;

use tracelift_ir::{Monoid, Scalar};

use super::emitter::Emitter;
use super::plan::{Plan, Strands, stranded_fold};
use super::point::{self, Point};
use super::sweep::{Sweep, Window};
use super::{prefetch, strands};
use crate::element;
use crate::fuse::{Formula, Nest};
use crate::graph::{Graph, Id, Op};
use crate::index::Expr;
use crate::loop_ir::Value;

pub(super) struct Chain<'a> {
    nest: &'a Nest,
    /// The ordered axis, and the formulas that run along it.
    along: usize,
    ordered: Vec<&'a Formula>,
}

impl Chain<'_> {
    pub fn of(nest: &Nest) -> Option<Chain<'_>> {
        let along = nest.leader().along?;
        Some(Chain { nest, along, ordered: nest.formulas.iter().filter(|formula| formula.along.is_some()).collect() })
    }

    /// The number of terms at a point.
    pub fn length(&self, emitter: &Emitter, point: &Point) -> usize {
        let leader = self.nest.leader();
        match leader.blocks(emitter.graph) {
            Some(fold) => emitter.block_length(leader.root, fold, &point.index),
            None => leader.extents[self.along],
        }
    }

    /// Runs all the terms of some points side by side, or only those in a window, after those that were stored.
    pub fn emit(&self, emitter: &mut Emitter, plan: &Plan, points: &[Point], terms: Option<Window>) {
        let (graph, ordered) = (emitter.graph, &self.ordered[..]);
        if let Op::Cumulative { is_extended: true, .. } = graph[ordered[0].root].op {
            return self.extended_running_sum(emitter, plan, points);
        }
        let totals = match plan.strands {
            Strands::Unbroken if terms.is_none() => return self.fold_unbroken(emitter, plan, &points[0]),
            Strands::InTurn if terms.is_none() => {
                points.iter().flat_map(|point| self.joined_strands(emitter, plan, point)).collect()
            }
            Strands::Apart => self.fold_apart(emitter, plan, points),
            _ => self.totals(emitter, plan, points, terms),
        };
        emitter.interleaving(|emitter| {
            for (number, formula) in ordered.iter().enumerate() {
                let totals: Vec<Value> = totals[number..].iter().copied().step_by(ordered.len()).collect();
                match graph[formula.root].op {
                    Op::Fold(fold) if plan.strands.are_in_lanes() => {
                        strands::finish(emitter, formula, fold, points, &totals)
                    }
                    Op::Fold(_) => points
                        .iter()
                        .zip(totals)
                        .for_each(|(point, total)| point::write(emitter, formula, point, total)),
                    _ => {}
                }
            }
        });
    }

    /// For each fold at one point, a vector that all its strands have been joined into.
    fn joined_strands(&self, emitter: &mut Emitter, plan: &Plan, point: &Point) -> Vec<Value> {
        let totals = self.totals(emitter, plan, std::slice::from_ref(point), None);
        let join = |(number, formula): (usize, &&Formula)| {
            let vectors = totals[number..].iter().copied().step_by(self.ordered.len()).collect();
            strands::join_vectors(emitter, formula.root, monoid(emitter.graph, formula.root), vectors)
        };
        self.ordered.iter().enumerate().map(join).collect()
    }

    /// The running results once the terms are in.
    fn totals(&self, emitter: &mut Emitter, plan: &Plan, points: &[Point], terms: Option<Window>) -> Vec<Value> {
        let (graph, ordered) = (emitter.graph, &self.ordered[..]);
        let length = self.length(emitter, &points[0]);
        let ((role, step), strands) = (plan.terms, stranded_fold(graph, self.nest).map_or(1, |fold| fold.strands));
        let vectors = strands.min(length).div_ceil(emitter.lanes);

        // There is a running result for each point, each vector of the strands, and each ordered formula.
        let identities: Vec<Value> = ordered.iter().map(|formula| identity(emitter, formula.root)).collect();
        let mut initial = identities.repeat(points.len() * vectors);
        if let Some(terms) = terms {
            emitter.b.begin_if(terms.start);
            let pairs = points.iter().flat_map(|point| ordered.iter().map(move |formula| (point, formula.root)));
            let stored: Vec<Value> = pairs.map(|(point, root)| stored(emitter, root, point)).collect();
            emitter.b.begin_else(&stored);
            initial = emitter.b.end_if(&initial);
        }
        let sweep = Sweep::new(length, step, terms);
        emitter.sweep(sweep, initial, &mut |emitter, first, count, mut running| {
            let positions = emitter.positions(role, first, count);
            emitter.interleaving(|emitter| {
                for (point, running) in points.iter().zip(running.chunks_mut(vectors * ordered.len())) {
                    for (number, &(position, mask)) in positions.iter().enumerate() {
                        let running = &mut running[number % vectors * ordered.len()..];
                        let point = Point { mask: mask.unwrap_or(point.mask), ..self.moved(point, position) };
                        self.take_in_with_others(emitter, plan, &point, running);
                    }
                }
            });
            running
        })
    }

    /// Takes in the terms at a point, and computes the other formulas of the nest there.
    fn take_in_with_others(&self, emitter: &mut Emitter, plan: &Plan, point: &Point, running: &mut [Value]) {
        prefetch::emit(emitter, self.nest, &plan.streams, point);
        let others = self.nest.formulas.iter().filter(|formula| formula.along.is_none());
        point::emit(emitter, others.map(|formula| (formula, point.clone())), |emitter| {
            self.take_in(emitter, plan, point, running)
        });
    }

    /// Joins the term of each ordered formula at a point to its running result.
    fn take_in(&self, emitter: &mut Emitter, plan: &Plan, point: &Point, running: &mut [Value]) {
        for (formula, running) in self.ordered.iter().zip(running) {
            let term = term(emitter, formula, point);
            let joined = emitter.join(formula.root, monoid(emitter.graph, formula.root), *running, term);
            match emitter.graph[formula.root].op {
                Op::Fold(_) if plan.strands.are_in_lanes() => *running = emitter.blend(point.mask, joined, *running),
                Op::Fold(_) => *running = joined,
                _ => {
                    *running = joined;
                    write_running(emitter, formula, point, joined);
                }
            }
        }
    }

    /// A point at another position on the ordered axis.
    fn moved(&self, point: &Point, position: Expr) -> Point {
        let mut point = point.clone();
        point.index[self.along] = position;
        point
    }
}

/// Stores a running result, which for half floats is wider than its element.
fn write_running(emitter: &mut Emitter, formula: &Formula, point: &Point, running: Value) {
    let [from, to] = [emitter.graph.operand(formula.root, 0), &emitter.graph[formula.root]].map(|node| node.dtype);
    let element = element::convert(&mut emitter.b, running, from, to);
    point::write(emitter, formula, point, element);
}

fn term(emitter: &mut Emitter, formula: &Formula, point: &Point) -> Value {
    let sources =
        formula.sources(emitter.graph, emitter.indices, &point.index).expect("an ordered formula has a source");
    emitter.read(&sources[0], point.mask)
}

/// What a fold has stored at a point.
fn stored(emitter: &mut Emitter, root: Id, point: &Point) -> Value {
    let node = &emitter.graph[root];
    let position = emitter.indices.flatten(&point.index[..node.shape.len()], &node.shape);
    emitter.load(root, position, point.mask)
}

fn monoid(graph: &Graph, id: Id) -> Monoid {
    match graph[id].op {
        Op::Fold(fold) => fold.monoid,
        Op::Cumulative { monoid, .. } => monoid,
        _ => unreachable!("only folds have a running result"),
    }
}

/// A vector that changes no bit of what is joined to it.
fn identity(emitter: &mut Emitter, id: Id) -> Value {
    let (monoid, dtype) = (monoid(emitter.graph, id), emitter.graph.operand(id, 0).dtype);
    let identity = if monoid == Monoid::Add { Scalar::Float(-0.0) } else { monoid.identity(dtype).get(0) };
    let identity = emitter.constant(dtype, identity);
    emitter.b.splat(identity, emitter.lanes)
}
