//! Lets a Fourier transform scale its result as it writes it, which spares an inverse one a pass over memory.

use smallvec::smallvec;
use tracelift_ir::{Binary, Primitive, Scalar};

use super::{CallKind, Graph, Id, Op};

/// A graph, and how often each node is read.
struct Search<'a> {
    graph: &'a Graph,
    reads: Vec<usize>,
}

impl Graph {
    /// Gives a transform the positive constant that its result is multiplied by, if nothing else reads that result.
    pub(super) fn scale_in_transforms(&mut self) {
        if !self.calls.iter().any(|call| matches!(call.kind, CallKind::Routine(Primitive::Fft { .. }))) {
            return;
        }
        self.live = self.liveness();
        let mut search = Search { graph: self, reads: vec![0; self.node_count()] };
        let yielded = self.calls.iter().flat_map(|call| &call.bodies).flat_map(|body| &body.results);
        for id in self.ids().flat_map(|id| &self[id].operands).chain(yielded).chain(&self.outputs) {
            search.reads[id.index()] += 1;
        }
        let found: Vec<_> = self.ids().filter_map(|id| Some((id, search.scaled_transform(id)?))).collect();
        for (id, (call, unscaled, scale)) in found {
            self.calls[call].scale = scale;
            let node = &mut self.nodes[id.index()];
            (node.op, node.operands) = (Op::Reshape, smallvec![unscaled]);
        }
    }
}

impl Search<'_> {
    /// If a node is a multiple of a transform: the position of that call, its array of floats, and the factor.
    fn scaled_transform(&self, id: Id) -> Option<(usize, Id, f64)> {
        let graph = self.graph;
        let (floats, scale, result) = match (&graph[id].op, &graph[id].operands[..]) {
            (&Op::Concatenate(axis), &[re, im]) if axis + 1 == graph[id].shape.len() => {
                let (pairs, scale) = self.scaled_part(re, 0).filter(|&same| self.scaled_part(im, 1) == Some(same))?;
                let is_whole = graph[pairs].op == Op::Reinterpret && graph[pairs].shape == graph[id].shape;
                (is_whole && self.reads[pairs.index()] == 2).then(|| (pairs, scale, graph[pairs].operands[0]))?
            }
            _ => self.product(id).map(|(result, scale)| (result, scale, result))?,
        };
        let Op::Call(call) = graph[self.operand_of_only(result, &Op::Result)?].op else { return None };
        matches!(graph.calls[call].kind, CallKind::Routine(Primitive::Fft { .. })).then_some((call, floats, scale))
    }

    /// If a node is a multiple of the real or the imaginary `part` of some pairs: those, and the factor.
    fn scaled_part(&self, id: Id, part: usize) -> Option<(Id, f64)> {
        let product = self.operand_of_only(id, &Op::Reshape).filter(|id| self.reads[id.index()] == 1)?;
        let (parts, scale) = self.product(product)?;
        let view = self.operand_of_only(parts, &Op::Reshape)?;
        let Op::Strided(strides) = &self.graph[view].op else { return None };
        let (pairs, (last, others)) = (self.graph[view].operands[0], strides.split_last()?);
        let is_part = self.graph[view].shape == self.graph[id].shape
            && last.start == part
            && last.steps.iter().all(|&(axis, _)| axis == others.len())
            && others.iter().enumerate().all(|(axis, stride)| stride.start == 0 && stride.steps[..] == [(axis, 1)]);
        (is_part && self.reads[view.index()] == 1).then_some((pairs, scale))
    }

    /// If a node is an array times a positive constant: those two.
    fn product(&self, id: Id) -> Option<(Id, f64)> {
        let node = &self.graph[id];
        let (Op::Elementwise(Primitive::Binary(Binary::Mul)), &[x, y]) = (&node.op, &node.operands[..]) else {
            return None;
        };
        [[x, y], [y, x]].into_iter().find_map(|[array, factor]| match &self.graph[factor].op {
            Op::Constant(literal) if self.graph[factor].shape.is_empty() => match literal.get(0) {
                Scalar::Float(scale) if scale > 0.0 && scale.is_finite() => Some((array, scale)),
                _ => None,
            },
            _ => None,
        })
    }

    /// The operand of a node that applies `op` and has one reader.
    fn operand_of_only(&self, id: Id, op: &Op) -> Option<Id> {
        (self.graph[id].op == *op && self.reads[id.index()] == 1).then(|| self.graph[id].operands[0])
    }
}
