//! The verifier of the graph. It checks that:
//!
//! - every node that is needed is listed once, in its own region, after its operands;
//! - an operand, or a result of a region, is in that region or one around it;
//! - the type and shape of every node follow from those of its operands, and views stay within theirs;
//! - no arithmetic is complex, and nothing computes an empty array;
//! - the carries, results and operands of every loop and branch agree.

use tracelift_ir::{DType, Shape, Type, other_axes, result_types};

use super::factors::NARROW;
use super::{Body, Call, CallKind, Combine, Graph, Id, Node, Op};
use crate::fault::{Verdict, ensure};

impl Graph {
    pub fn verify(&self) -> Verdict {
        let mut verifier = Verifier { graph: self, in_scope: vec![false; self.node_count()], seen: 0 };
        verifier.region(0, &self.outputs)?;
        ensure!(verifier.seen == self.ids().count(), "a node that is needed is in no region");
        for &leaf in &self.state {
            ensure!(self.agree(self.inputs[leaf], self.outputs[leaf]), "leaf {leaf} of the state changes its type");
        }
        Ok(())
    }

    fn agree(&self, a: Id, b: Id) -> bool {
        (self[a].dtype, &self[a].shape) == (self[b].dtype, &self[b].shape)
    }
}

struct Verifier<'a> {
    graph: &'a Graph,
    in_scope: Vec<bool>,
    seen: usize,
}

impl Verifier<'_> {
    fn region(&mut self, region: usize, results: &[Id]) -> Verdict {
        let (graph, nodes) = (self.graph, &self.graph.regions[region].nodes);
        for &id in nodes {
            ensure!(graph[id].region == region && !self.in_scope[id.index()], "{id} is listed in the wrong place");
            self.expect_in_scope(&graph[id].operands, id)?;
            match graph.call(id) {
                Some(call) => self.call(id, call)?,
                None => {
                    ensure!(is_well_typed(graph, &graph[id]), "{} does not suit its operands", graph.declaration(id))
                }
            }
            self.in_scope[id.index()] = true;
        }
        self.expect_in_scope(results, format_args!("the end of region {region}"))?;
        nodes.iter().for_each(|id| self.in_scope[id.index()] = false);
        self.seen += nodes.len();
        Ok(())
    }

    fn expect_in_scope(&self, ids: &[Id], user: impl std::fmt::Display) -> Verdict {
        match ids.iter().find(|id| !self.in_scope[id.index()]) {
            Some(id) => Err(format!("{id} is not in scope at {user}")),
            None => Ok(()),
        }
    }

    fn call(&mut self, id: Id, call: &Call) -> Verdict {
        let (graph, operands) = (self.graph, &self.graph[id].operands[..]);
        let agree = |ids: &[Id]| {
            ids.len() == call.results.len() && ids.iter().zip(&call.results).all(|(&a, &b)| graph.agree(a, b))
        };
        let is_scalar = |id: Id, dtype: DType| graph[id].dtype == dtype && graph[id].size() == 1;
        let is_loop = |Body { carries, results, .. }: &Body| agree(operands) && agree(carries) && agree(results);
        let is_sound = match (&call.kind, &call.bodies[..]) {
            (&CallKind::Counted { counter, .. }, [body]) => is_loop(body) && graph[counter].region == body.region,
            (CallKind::While, [body]) => is_loop(body) && is_scalar(operands[0], DType::Bool),
            (CallKind::Cond, bodies @ [_, ..]) => {
                is_scalar(operands[0], DType::I32) && bodies.iter().all(|body| agree(&body.results))
            }
            (&CallKind::Map { counter }, [body]) => {
                let stacks = |(&row, &all): (&Id, &Id)| {
                    Some(all) == graph.alarm(call)
                        || graph[all].shape[..] == [&[graph.length(counter)], &graph[row].shape[..]].concat()
                };
                body.results.len() == call.results.len() && body.results.iter().zip(&call.results).all(stacks)
            }
            (CallKind::Alarm, []) => graph.regions[graph[id].region].mapped,
            (CallKind::Routine(_), []) => true,
            _ => false,
        };
        ensure!(is_sound, "the operands, bodies and results of `{}` at {id} do not agree", graph.label(id));
        call.bodies.iter().try_for_each(|body| self.region(body.region, &body.results))
    }
}

fn is_well_typed(graph: &Graph, node: &Node) -> bool {
    let operands: Vec<&Node> = node.operands.iter().map(|&id| &graph[id]).collect();
    let (shape, rank) = (&node.shape[..], node.shape.len());
    let broadcasts = |x: &Node| {
        x.shape.is_empty()
            || x.shape.len() == rank && x.shape.iter().zip(shape).all(|(&from, &to)| from == 1 || from == to)
    };
    let are_starts =
        |starts: &[&Node]| starts.len() == rank && starts.iter().all(|x| x.dtype.is_integer() && x.size() == 1);
    let fits_in =
        |small: &[usize], large: &[usize]| small.len() == large.len() && small.iter().zip(large).all(|(a, b)| a <= b);
    match (&node.op, &operands[..]) {
        (Op::Input(_) | Op::Undefined | Op::Carry, []) => true,
        (Op::Result, [call]) => matches!(call.op, Op::Call(_)),
        _ if node.size() == 0 => false,
        (Op::Constant(literal), []) => literal.ty().matches(&Type::new(node.dtype, shape)),
        (Op::Iota, []) => rank == 1 && matches!(node.dtype, DType::I32 | DType::I64),
        (Op::Counter(_), []) => rank == 0 && node.dtype == DType::I64,
        (Op::Reinterpret, [x]) => x.bytes() == node.bytes(),
        (Op::Reshape, [x]) => x.dtype == node.dtype && x.size() == node.size(),
        _ if node.dtype.is_complex() => false,
        (Op::Elementwise(primitive), operands) => {
            let scalars: Vec<Type> = operands.iter().map(|x| Type::new(x.dtype, &[])).collect();
            let types = result_types(primitive, &scalars.iter().collect::<Vec<_>>());
            operands.iter().all(|x| broadcasts(x)) && types.is_ok_and(|types| types[0].dtype == node.dtype)
        }
        (Op::WordDot(_), [x, y]) => {
            node.dtype == DType::I32
                && [x, y].iter().all(|x| x.dtype.is_integer() && x.dtype.size() == 4 && broadcasts(x))
        }
        (Op::Dot | Op::StrandedDot, [x, y]) if rank >= 2 && x.shape.len() == rank => {
            let (depth, types) = (x.shape[rank - 1], [x.dtype, y.dtype]);
            let is_narrow = node.dtype == DType::I32 && types.iter().all(|dtype| NARROW.contains(dtype));
            (is_narrow || node.dtype.size() >= 4 && types == [node.dtype; 2])
                && [&x.shape, &y.shape] == [&resized(shape, rank - 1, depth), &resized(shape, rank - 2, depth)]
        }
        (Op::Cumulative { .. }, [x]) => x.shape == node.shape && x.dtype == super::folds::accumulator(node.dtype),
        (_, [x, ..]) if x.dtype != node.dtype => false,
        (Op::Copy, [x]) => x.shape == node.shape,
        (Op::Broadcast, [x]) => broadcasts(x),
        (Op::Strided(strides), [x]) => {
            let stays_within = |(stride, &size): (&super::Stride, &usize)| {
                let reaches = stride.steps.iter().map(|&(axis, step)| step * (shape[axis] as isize - 1));
                let ends = [reaches.clone().filter(|&reach| reach < 0).sum(), reaches.filter(|&reach| reach > 0).sum()];
                ends.iter().all(|&end| stride.start.checked_add_signed(end).is_some_and(|end| end < size))
            };
            strides.len() == x.shape.len() && strides.iter().zip(&x.shape).all(stays_within)
        }
        (Op::Pad(padding), [x, fill]) => {
            let padded = padding.iter().zip(&x.shape).map(|(padding, &size)| {
                (size + (size - 1) * padding.interior).saturating_add_signed(padding.low + padding.high)
            });
            padded.eq(shape.iter().copied())
                && fill.dtype == node.dtype
                && (fill.shape.is_empty() || fill.shape == node.shape)
        }
        (&Op::Concatenate(axis), pieces) => {
            let lines_up = |x: &&Node| x.dtype == node.dtype && resized(&x.shape, axis, shape[axis]) == node.shape;
            pieces.iter().all(lines_up) && pieces.iter().map(|x| x.shape[axis]).sum::<usize>() == shape[axis]
        }
        (Op::DynamicSlice, [x, starts @ ..]) => fits_in(shape, &x.shape) && are_starts(starts),
        (Op::Update, [x, window, starts @ ..]) => {
            x.shape == node.shape && window.dtype == node.dtype && fits_in(&window.shape, shape) && are_starts(starts)
        }
        (Op::Gather(axes), [x, indices @ ..]) => {
            gathered(&x.shape, axes, indices).is_some_and(|read| read == node.shape)
        }
        (Op::Scatter(axes, Combine::AddGroups), [x, updates, keys, table]) => {
            x.shape == node.shape
                && (rank, &axes[..], updates.dtype, table.dtype) == (2, &[0], node.dtype, DType::I32)
                && table.size() == shape[0] + 1 + keys.size()
                && gathered(shape, axes, &[keys]).is_some_and(|read| read == updates.shape)
        }
        (Op::Scatter(axes, combine), [x, updates, indices @ ..]) => {
            let pairs = axes.iter().max().filter(|_| *combine == Combine::AddExactly).map(|last| last + 1);
            let places = pairs.map_or(node.shape.clone(), |pairs| resized(shape, pairs, 1));
            x.shape == node.shape
                && updates.dtype == node.dtype
                && pairs.is_none_or(|pairs| shape[pairs] == 2)
                && gathered(&places, axes, indices).is_some_and(|read| read == updates.shape)
        }
        (Op::Fold(fold), [x]) => resized(&x.shape, fold.axis, x.shape[fold.axis].div_ceil(fold.block)) == node.shape,
        _ => false,
    }
}

fn resized(shape: &[usize], axis: usize, size: usize) -> Shape {
    shape.iter().enumerate().map(|(other, &own)| if other == axis { size } else { own }).collect()
}

/// The shape of what some indices select, if they are integers of one shape.
fn gathered(shape: &[usize], axes: &[usize], indices: &[&Node]) -> Option<Shape> {
    let points = &indices.first().filter(|_| indices.len() == axes.len())?.shape;
    let others = other_axes(shape.len(), axes).into_iter().map(|axis| shape[axis]);
    indices
        .iter()
        .all(|x| x.dtype.is_integer() && x.shape == *points)
        .then(|| points.iter().copied().chain(others).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{find, graph};

    #[track_caller]
    fn assert_rejected(fault: &str, spoil: impl FnOnce(&mut Graph)) {
        let mut graph = graph();
        graph.verify().unwrap();
        spoil(&mut graph);
        let verdict = graph.verify().unwrap_err();
        assert!(verdict.contains(fault), "{verdict}");
    }

    #[test]
    fn a_node_out_of_place_is_rejected() {
        assert_rejected("not in scope", |graph| graph.regions[0].nodes.reverse());
        assert_rejected("not in scope at the end", |graph| graph.outputs[0] = find(graph, "sin"));
        assert_rejected("wrong place", |graph| {
            let first = graph.regions[0].nodes[0];
            graph.regions[0].nodes.push(first);
        });
    }

    #[test]
    fn a_wrong_type_or_shape_is_rejected() {
        let change = |label: &'static str, spoil: fn(&mut Node)| {
            move |graph: &mut Graph| {
                let id = find(graph, label);
                spoil(&mut graph.nodes[id.index()]);
            }
        };
        assert_rejected("does not suit", change("exp", |node| node.dtype = DType::F64));
        assert_rejected("does not suit", change("strided", |node| node.shape[1] += 1));
        assert_rejected("does not suit", change("fold_add", |node| node.shape[0] += 1));
        assert_rejected("do not agree", change("carry", |node| node.shape[0] += 1));
    }
}
