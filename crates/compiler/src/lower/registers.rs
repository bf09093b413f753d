//! Small arrays, with each element in a register and all their code written out.

use tracelift_ir::Monoid;

use super::emitter::Emitter;
use super::mask::Mask;
use crate::element;
use crate::graph::{Combine, Id, Op};
use crate::index::{Expr, Guard, Index};
use crate::loop_ir::Value;

impl Emitter<'_> {
    /// Every index of a shape, in row-major order.
    pub fn every_index(&mut self, shape: &[usize]) -> Vec<Index> {
        let index = |position: usize| {
            let position = self.indices.constant(position as i64);
            self.indices.unflatten(position, shape)
        };
        (0..shape.iter().product()).map(index).collect()
    }

    /// Every element of a node that is computed already.
    pub fn elements(&mut self, id: Id, mask: Mask) -> Vec<Value> {
        let graph = self.graph;
        self.every_index(&graph[id].shape).iter().map(|index| self.value(id, index, mask)).collect()
    }

    /// Computes a node into registers.
    pub fn evaluate(&mut self, id: Id, mask: Mask) {
        let graph = self.graph;
        let node = &graph[id];
        let elements = match node.op {
            Op::Cumulative { monoid, axis, reverse, .. } => {
                let mut elements = self.elements(node.operands[0], mask);
                let (stride, last) = (node.shape[axis + 1..].iter().product::<usize>(), elements.len() - 1);
                let at = |position: usize| if reverse { last - position } else { position };
                for position in (0..=last).filter(|position| position / stride % node.shape[axis] > 0) {
                    elements[at(position)] =
                        self.join(id, monoid, elements[at(position - stride)], elements[at(position)]);
                }
                let wide = graph.operand(id, 0).dtype;
                elements.into_iter().map(|running| element::convert(&mut self.b, running, wide, node.dtype)).collect()
            }
            Op::Scatter(_, combine) => self.scatter_in_registers(id, combine, mask),
            _ => self.every_index(&node.shape).iter().map(|index| self.compute(id, index, mask)).collect(),
        };
        self.registers.insert(id, elements);
    }

    /// The element of an array in registers at a position, which may be known only when the code runs.
    pub fn pick(&mut self, id: Id, position: Expr, mask: Mask) -> Value {
        let mut picked = None;
        for place in self.places(id, position) {
            let (element, is_here) = (self.registers[&id][place], self.is_at(position, place, mask));
            picked = Some(picked.map_or(element, |other| self.blend(is_here, element, other)));
        }
        picked.unwrap_or_else(|| self.zero(self.graph[id].dtype))
    }

    /// Combines two elements of the type of a node's first operand.
    pub fn join(&mut self, id: Id, monoid: Monoid, old: Value, new: Value) -> Value {
        element::binary(&mut self.b, monoid.binary(), self.graph.operand(id, 0).dtype, old, new)
    }

    fn scatter_in_registers(&mut self, id: Id, combine: Combine, mask: Mask) -> Vec<Value> {
        let graph = self.graph;
        let (node, updates) = (&graph[id], graph[id].operands[1]);
        let mut elements = self.elements(node.operands[0], mask);
        for index in self.every_index(&graph[updates].shape) {
            let Some(target) = self.indices.target(graph, id, &index) else { continue };
            let (update, is_inside) = (self.value(updates, &index, mask), self.guards(&target.guards, mask));
            let position = self.indices.flatten(&target.index, &node.shape);
            for place in self.places(id, position) {
                let is_here = self.is_at(position, place, mask);
                let joined = match combine {
                    Combine::Replace => update,
                    Combine::Join(monoid) => self.join(id, monoid, elements[place], update),
                    _ => unreachable!("a scatter in registers has few updates"),
                };
                let hit = self.both(is_inside, is_here);
                if !hit.is_empty() {
                    elements[place] = self.blend(hit, joined, elements[place]);
                }
            }
        }
        elements
    }

    /// The places in a node that a position might be.
    fn places(&self, id: Id, position: Expr) -> std::ops::Range<usize> {
        let [least, most] = self.indices.bounds(position);
        least.max(0) as usize..(most + 1).clamp(0, self.graph[id].size() as i64) as usize
    }

    fn is_at(&mut self, position: Expr, place: usize, mask: Mask) -> Mask {
        let position = self.indices.offset(position, -(place as i64));
        self.guards(&[Guard { position, size: 1 }], mask)
    }
}
