//! Dead code: nodes, carries and results that reach no output and no effect.

use rustc_hash::FxHashMap;
use smallvec::smallvec;
use tracelift_ir::{Linalg, Primitive};

use super::{CallKind, Graph, Id, Op};

impl Graph {
    pub(super) fn prune(&mut self) {
        self.live = self.liveness();
        self.empty_unread_results();
        let live = &self.live;
        for node in &mut self.nodes {
            let Op::Call(position) = node.op else { continue };
            let call = &mut self.calls[position];
            let kept: Vec<bool> = call.results.iter().map(|id| live[id.index()]).collect();
            let keep = |ids: &[Id]| ids.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(&id, _)| id).collect();
            call.results = keep(&call.results);
            for body in &mut call.bodies {
                (body.carries, body.results) = (keep(&body.carries), keep(&body.results));
            }
            if matches!(call.kind, CallKind::Counted { .. } | CallKind::While) {
                node.operands = keep(&node.operands).into();
            }
        }
        self.regions.iter_mut().for_each(|region| region.nodes.retain(|id| live[id.index()]));
    }

    /// A routine is given all its results. One that it can leave out becomes empty if nothing reads it.
    fn empty_unread_results(&mut self) {
        for call in &self.calls {
            let CallKind::Routine(primitive) = &call.kind else { continue };
            if !call.results.iter().any(|id| self.live[id.index()]) && !call.has_effects {
                continue;
            }
            for (position, id) in call.results.iter().enumerate() {
                let shape = &mut self.nodes[id.index()].shape;
                let is_optional = match *primitive {
                    Primitive::Sort { axis, .. } => axis + 1 == shape.len(),
                    Primitive::Linalg(Linalg::Qr { .. }) => position == 0,
                    _ => false,
                };
                if !std::mem::replace(&mut self.live[id.index()], true) && is_optional {
                    *shape = smallvec![0];
                }
            }
        }
    }

    pub(super) fn liveness(&self) -> Vec<bool> {
        // A carry, the result that it ends as, and the values that they take live and die together.
        let mut ties: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        let mut work = [&self.outputs[..], &self.inputs].concat();
        for id in (0..self.nodes.len() as u32).map(Id) {
            let Some(call) = self.call(id) else { continue };
            let operands = &self[id].operands[..];
            let needs = match call.kind {
                CallKind::Counted { counter, .. } | CallKind::Map { counter } => vec![counter],
                CallKind::While => vec![call.results[0]],
                CallKind::Cond | CallKind::Alarm | CallKind::Routine(_) => operands.to_vec(),
            };
            ties.insert(id, needs);
            for (position, &result) in call.results.iter().enumerate() {
                let mut needs: Vec<Id> = call.bodies.iter().map(|body| body.results[position]).collect();
                if let Some(&carry) = call.bodies.first().and_then(|body| body.carries.get(position)) {
                    needs.extend([carry, operands[position]]);
                    ties.insert(carry, vec![result]);
                }
                needs.push(id);
                ties.insert(result, needs);
            }
            work.extend(call.has_effects.then_some(id));
        }
        let mut live = vec![false; self.nodes.len()];
        while let Some(id) = work.pop() {
            if !std::mem::replace(&mut live[id.index()], true) {
                work.extend(ties.get(&id).map_or(&self[id].operands[..], Vec::as_slice));
            }
        }
        live
    }
}
