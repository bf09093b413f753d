//! A fold whose lanes hold different results, so that each strand is a chain of whole vectors.
//!
//! The tree that joins the strands is walked depth first, which keeps few of them in registers. Its last join is of the
//! even strands with the odd ones, and each of those halves is split likewise by the next bit of their numbers.

use super::{Chain, identity, monoid};
use crate::index::Expr;
use crate::loop_ir::Value;
use crate::lower::emitter::Emitter;
use crate::lower::plan::{Plan, stranded_fold};
use crate::lower::point::Point;
use crate::tuning::UNROLLED_CODE;

struct Tree<'t> {
    chain: &'t Chain<'t>,
    plan: &'t Plan,
    points: &'t [Point],
    strands: usize,
    length: usize,
    /// A running result for each point and each fold, before any term.
    identities: Vec<Value>,
}

impl Chain<'_> {
    /// The result of each fold at each point.
    pub(super) fn fold_apart(&self, emitter: &mut Emitter, plan: &Plan, points: &[Point]) -> Vec<Value> {
        let strands = stranded_fold(emitter.graph, self.nest).map_or(1, |fold| fold.strands);
        let identities: Vec<Value> = self.ordered.iter().map(|formula| identity(emitter, formula.root)).collect();
        let (length, identities) = (self.length(emitter, &points[0]), identities.repeat(points.len()));
        let tree = Tree { chain: self, plan, points, strands, length, identities };
        if length * points.len() * self.nest.cost() <= UNROLLED_CODE {
            tree.written_out(emitter, 0, 1)
        } else {
            let first = emitter.indices.constant(0);
            tree.in_loops(emitter, first, 1)
        }
    }
}

impl Tree<'_> {
    /// Joins the strands from `first` on that are `apart`.
    fn written_out(&self, emitter: &mut Emitter, first: usize, apart: usize) -> Vec<Value> {
        if apart < self.strands {
            let [low, high] = [first, first + apart].map(|first| self.written_out(emitter, first, 2 * apart));
            return if first + apart < self.length { self.join(emitter, &low, &high) } else { low };
        }
        (first..self.length).step_by(apart).fold(self.identities.clone(), |running, term| {
            let term = emitter.indices.constant(term as i64);
            self.take_in(emitter, term, running)
        })
    }

    /// The same, with a loop of two passes for each level of the tree.
    fn in_loops(&self, emitter: &mut Emitter, first: Expr, apart: usize) -> Vec<Value> {
        let start = emitter.scalar(first);
        let end = match apart < self.strands {
            true => emitter.add_constant(start, 2 * apart as i64),
            false => emitter.b.index(self.length as i64),
        };
        let (counter, running) = emitter.b.begin_for(start, end, apart as i64, &self.identities);
        let next = if apart < self.strands {
            let first = emitter.bind(counter, 1, 0, 2 * apart - 1);
            let half = self.in_loops(emitter, first, 2 * apart);
            self.join(emitter, &running, &half)
        } else {
            let term = emitter.bind(counter, 1, 0, self.length - 1);
            self.take_in(emitter, term, running)
        };
        emitter.b.end_for(&next)
    }

    fn take_in(&self, emitter: &mut Emitter, term: Expr, mut running: Vec<Value>) -> Vec<Value> {
        for (point, running) in self.points.iter().zip(running.chunks_mut(self.chain.ordered.len())) {
            self.chain.take_in_with_others(emitter, self.plan, &self.chain.moved(point, term), running);
        }
        running
    }

    fn join(&self, emitter: &mut Emitter, low: &[Value], high: &[Value]) -> Vec<Value> {
        let roots = self.chain.ordered.iter().map(|formula| formula.root).cycle();
        let join = |(root, (&low, &high))| emitter.join(root, monoid(emitter.graph, root), low, high);
        roots.zip(low.iter().zip(high)).map(join).collect()
    }
}
