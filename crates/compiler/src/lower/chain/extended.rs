//! Long running sums, which are kept in twice the precision of their terms.

use tracelift_ir::{DType, Scalar};

use super::{Chain, term, write_running};
use crate::loop_ir::{Binary, Builder, Comparison, Kind, Value};
use crate::lower::emitter::Emitter;
use crate::lower::plan::Plan;
use crate::lower::point::Point;
use crate::lower::sweep::Sweep;

impl Chain<'_> {
    pub(super) fn extended_running_sum(&self, emitter: &mut Emitter, plan: &Plan, points: &[Point]) {
        let formula = self.ordered[0];
        let is_double = emitter.graph[formula.root].dtype == DType::F64;
        let lanes = emitter.lanes.min(emitter.b.width() / 64);
        let zeros = if is_double { vec![-0.0, 0.0] } else { vec![-0.0; emitter.lanes / lanes] };
        let vector = |&zero: &f64| {
            let zero = emitter.constant(DType::F64, Scalar::Float(zero));
            emitter.b.splat(zero, lanes)
        };
        let initial = zeros.iter().map(vector).collect::<Vec<_>>().repeat(points.len());
        let (role, step) = plan.terms;
        let sweep = Sweep::new(formula.extents[self.along], step, None);
        emitter.sweep(sweep, initial, &mut |emitter, first, count, mut running| {
            let positions = emitter.positions(role, first, count);
            emitter.interleaving(|emitter| {
                for (point, running) in points.iter().zip(running.chunks_mut(zeros.len())) {
                    let points: Vec<Point> =
                        positions.iter().map(|&(position, _)| self.moved(point, position)).collect();
                    let terms: Vec<Value> = points.iter().map(|point| term(emitter, formula, point)).collect();
                    let add = if is_double { add_doubles } else { add_singles };
                    for (point, total) in points.iter().zip(add(&mut emitter.b, running, &terms)) {
                        write_running(emitter, formula, point, total);
                    }
                }
            });
            running
        });
    }
}

/// The sum after each term. The running sums of a vector of `f32` are vectors of `f64`, as many as its lanes need.
fn add_singles(b: &mut Builder, running: &mut [Value], terms: &[Value]) -> Vec<Value> {
    let lanes = b.ty(running[0]).lanes;
    let add = |&term: &Value| {
        let (term, mut totals) = (b.splat(term, lanes * running.len()), Vec::new());
        for (first, sum) in (0..).step_by(lanes).zip(&mut *running) {
            let part: Vec<_> = (first..first + lanes).map(|lane| Some((term, lane))).collect();
            let part = b.assemble(Kind::F32, &part);
            let part = b.convert(part, Kind::F64);
            *sum = b.binary(Binary::Add, *sum, part);
            let total = b.convert(*sum, Kind::F32);
            totals.extend((0..lanes).map(|lane| Some((total, lane))));
        }
        b.assemble(Kind::F32, &totals)
    };
    terms.iter().map(add).collect()
}

/// Likewise for `f64`, where Knuth's two-sum finds the *excess* that rounding has added to the sum. That is never -0, so
/// subtracting it keeps the sign of a zero. It is NaN from when the sum is infinite, and is then left out.
fn add_doubles(b: &mut Builder, running: &mut [Value], terms: &[Value]) -> Vec<Value> {
    let [sum, excess] = running else { unreachable!("a sum has an excess") };
    let add = |&term: &Value| {
        let next = b.binary(Binary::Add, *sum, term);
        let taken = b.binary(Binary::Sub, next, *sum);
        let kept = b.binary(Binary::Sub, next, taken);
        let [of_sum, of_term] = [(kept, *sum), (taken, term)].map(|(x, y)| b.binary(Binary::Sub, x, y));
        let added = b.binary(Binary::Add, of_sum, of_term);
        (*sum, *excess) = (next, b.binary(Binary::Add, *excess, added));
        [*sum, *excess, b.binary(Binary::Sub, *sum, *excess)]
    };
    let steps: Vec<[Value; 3]> = terms.iter().map(add).collect();
    let is_lost = b.compare(Comparison::Unordered, *excess, *excess);
    b.begin_if(is_lost);
    let mend = |&[sum, excess, total]: &[Value; 3]| {
        let is_lost = b.compare(Comparison::Unordered, excess, excess);
        b.select(is_lost, sum, total)
    };
    let mended: Vec<Value> = steps.iter().map(mend).collect();
    b.begin_else(&mended);
    b.end_if(&steps.iter().map(|&[.., total]| total).collect::<Vec<_>>())
}
