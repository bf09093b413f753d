//! From a program's equations to nodes.

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use tracelift_ir::{CallKind, DType, Equation, Literal, Primitive, Program, Shape, Type};

use super::build::Builder;
use super::scan::Scan;
use super::scatter::Positions;
use super::{Graph, Id, Op, Stride};
use crate::error::Error;
use crate::panels::Packer;

/// Inlining can make a program exponentially larger, and must stop before memory does.
const MAX_NODES: usize = 10_000_000;

/// The simplified graph of a program whose complex arithmetic has been expanded.
pub(crate) fn import(program: &Program, state: &[usize], packer: Option<Packer>) -> Result<Graph, Error> {
    let (graph, regrets) = attempt(program, state, packer, Regrets::default())?;
    if regrets == Regrets::default() { Ok(graph) } else { Ok(attempt(program, state, packer, regrets)?.0) }
}

/// The layouts that only the finished graph shows to be a loss, each by its number among its kind.
#[derive(Default, PartialEq)]
struct Regrets {
    /// Convolutions that [keep their channels last](super::layout).
    turned: FxHashSet<usize>,
    /// Products that [transpose their matrix](super::align).
    transposed: FxHashSet<usize>,
}

/// The graph that does without some layouts.
fn attempt(
    program: &Program,
    state: &[usize],
    packer: Option<Packer>,
    without: Regrets,
) -> Result<(Graph, Regrets), Error> {
    let mut builder = Builder::new(2 * program.var_count());
    (builder.layouts.plain, builder.transposes.refused) = (without.turned, without.transposed);
    (builder.graph.state, builder.packer) = (state.to_vec(), packer);
    let input = |(position, &var)| {
        let Type { dtype, shape, .. } = &program[var];
        builder.pin(Op::Input(position), &[], *dtype, shape)
    };
    let inputs: Vec<Id> = program.inputs().iter().enumerate().map(input).collect();
    let outputs = builder.inline(program, &inputs)?;
    let mut graph = Graph { inputs, outputs, ..builder.graph };
    graph.scale_in_transforms();
    graph.prune();
    let regrets = Regrets { turned: builder.layouts.regrets(&graph), transposed: builder.transposes.regrets(&graph) };
    Ok((graph, regrets))
}

/// The terms of a product may become a node, so the limit on elements holds for them too.
fn check_terms(program: &Program, Equation { primitive, operands, results, .. }: &Equation) -> Result<(), Error> {
    let shape = |position: usize| &program[operands[position]].shape;
    let depth: usize = match primitive {
        Primitive::Dot(product) => product.contract[0].iter().map(|&axis| shape(0)[axis]).product(),
        Primitive::Conv(_) => shape(1)[2..].iter().product(),
        _ => return Ok(()),
    };
    let result = &program[results[0]];
    if result.size().saturating_mul(depth) > Type::MAX_ELEMENTS {
        let message = format!("a product is too large: {result} with {depth} terms in each element is over 2^56 terms");
        return Err(Error::Limit(message));
    }
    Ok(())
}

impl Builder {
    pub fn inline(&mut self, program: &Program, inputs: &[Id]) -> Result<Vec<Id>, Error> {
        let mut nodes = vec![Id(0); program.var_count()];
        program.inputs().iter().zip(inputs).for_each(|(var, &id)| nodes[var.index()] = id);
        for equation in program.equations() {
            let operands: SmallVec<[Id; 4]> = equation.operands.iter().map(|var| nodes[var.index()]).collect();
            check_terms(program, equation)?;
            let outer = self.source;
            self.source = equation.source.or(outer);
            let results = self.equation(program, equation, &operands)?;
            self.source = outer;
            equation.results.iter().zip(results).for_each(|(var, id)| nodes[var.index()] = id);
            if self.graph.node_count() > MAX_NODES {
                let message = format!("the program has over {MAX_NODES} operations. Write repeated work as a `scan`");
                return Err(Error::Limit(message));
            }
        }
        Ok(program.outputs().iter().map(|var| nodes[var.index()]).collect())
    }

    /// Equal calls share their results, as equal nodes do. Inlined again, they would share all but their loops.
    fn inline_once(&mut self, program: &Program, inputs: &[Id]) -> Result<Vec<Id>, Error> {
        let key = (self.scope, program.address(), inputs.to_vec());
        if let Some((_, results)) = self.inlined.get(&key)
            && results.iter().all(|&id| self.is_in_scope(id))
        {
            return Ok(results.clone());
        }
        let results = self.inline(program, inputs)?;
        self.inlined.insert(key, (program.clone(), results.clone()));
        Ok(results)
    }

    fn equation(
        &mut self,
        program: &Program,
        equation: &Equation,
        operands: &[Id],
    ) -> Result<SmallVec<[Id; 2]>, Error> {
        let types = || equation.results.iter().map(|&var| program[var].clone()).collect::<Vec<_>>();
        let results = match &equation.primitive {
            Primitive::Call { body, kind: CallKind::Checkpoint } => {
                self.scopes += 1;
                let outer = std::mem::replace(&mut self.scope, self.scopes);
                let results = self.inline(body, operands)?;
                self.scope = outer;
                results
            }
            Primitive::Call { body, kind: CallKind::Jit } if !body.has_effects() => self.inline_once(body, operands)?,
            Primitive::Call { body, .. } => self.inline(body, operands)?,
            Primitive::Cond(branches) => self.cond(branches, operands, &types())?,
            Primitive::While { condition, body } => self.while_loop(condition, body, operands)?,
            &Primitive::Scan { ref body, length, constants, carries, reverse } => {
                let (constants, rest) = operands.split_at(constants);
                let (initial, xs) = rest.split_at(carries);
                self.scan(Scan { body, length, reverse, constants, initial, xs })?
            }
            check @ Primitive::Check(_) => self.check(check, operands)?,
            // One element is in order already.
            &Primitive::Sort { axis, .. } if self[operands[0]].shape[axis] == 1 => operands.to_vec(),
            Primitive::ArgsortAt { .. } if self[operands[0]].shape.last() == Some(&1) => {
                let zero = self.integer(DType::I64, 0);
                vec![self.broadcast(zero, &types()[0].shape)]
            }
            Primitive::Sort { .. }
            | Primitive::ArgsortAt { .. }
            | Primitive::Fft { .. }
            | Primitive::Linalg(_)
            | Primitive::Print(_)
            | Primitive::Callback { .. } => self.routine(&equation.primitive, operands, &types()),
            primitive => {
                let ty = &program[equation.results[0]];
                let turned = if ty.size() > 0 { self.keeping_layout(primitive, operands, ty) } else { None };
                return Ok(smallvec![turned.unwrap_or_else(|| self.array(primitive, operands, ty))]);
            }
        };
        Ok(results.into())
    }

    /// The node of a primitive that gives one array and nests no program.
    pub(super) fn array(&mut self, primitive: &Primitive, operands: &[Id], ty: &Type) -> Id {
        let (dtype, shape) = (ty.dtype, &ty.shape[..]);
        if ty.size() == 0 {
            return self.pin(Op::Undefined, &[], dtype, shape);
        }
        match (primitive, operands) {
            (Primitive::Constant(literal), _) if ty.size() == 1 => {
                // In one form, so that equal scalars are shared whatever their weakness.
                let scalar = self.constant(Literal::from_bytes(Type::new(dtype, &[]), literal.bytes()));
                self.reshape(scalar, shape)
            }
            (Primitive::Constant(literal), _) => self.constant(literal.clone()),
            (Primitive::Iota { .. }, _) => {
                let narrowest = if i32::try_from(ty.size()).is_ok() { DType::I32 } else { DType::I64 };
                let iota = self.add(Op::Iota, &[], narrowest, shape);
                self.convert(iota, dtype)
            }
            (Primitive::Convert { .. }, &[x]) => self.convert(x, dtype),
            (Primitive::Bitcast(_), &[x]) => self.bitcast(x, dtype, shape),
            (Primitive::StopGradient, &[x]) => x,
            (Primitive::Select, &[condition, x, y]) if let Some(updated) = self.guarded_updates(condition, [x, y]) => {
                updated
            }
            (Primitive::Reshape(_), &[x]) => self.reshape(x, shape),
            (Primitive::Transpose(permutation), &[x]) => self.transpose(x, permutation),
            (Primitive::Broadcast { axes, .. }, &[x]) => {
                let mut aligned: Shape = smallvec![1; shape.len()];
                axes.iter().zip(&self[x].shape).for_each(|(&axis, &size)| aligned[axis] = size);
                let x = self.reshape(x, &aligned);
                self.broadcast(x, shape)
            }
            (Primitive::Slice(spans), &[x]) => self.slice(x, spans),
            (Primitive::Flip(axes), &[x]) => {
                let flipped = |axis: usize| Stride { start: shape[axis] - 1, steps: smallvec![(axis, -1)] };
                let stride = |axis| if axes.contains(&axis) { flipped(axis) } else { Stride::along(axis) };
                self.strided(x, (0..shape.len()).map(stride), shape)
            }
            (&Primitive::Window { axis, stride, dilation, .. }, &[x]) => {
                let last = shape.len() - 1;
                let mut strides: Vec<_> = (0..last).map(Stride::along).collect();
                strides[axis].steps = smallvec![(axis, stride as isize), (last, dilation as isize)];
                self.strided(x, strides, shape)
            }
            (Primitive::Pad(padding), &[x, fill]) => self.pad(x, fill, padding, shape),
            (Primitive::Concatenate { axis }, pieces) => self.concatenate(pieces, *axis, shape),
            (Primitive::DynamicSlice(_), [x, starts @ ..]) => self.dynamic_slice(*x, starts, shape),
            (Primitive::DynamicUpdateSlice, [x, update, starts @ ..]) => self.update(*x, *update, starts),
            (Primitive::Gather { axes }, _) => self.add(Op::Gather(axes.clone()), operands, dtype, shape),
            (Primitive::Scatter { .. }, &[x, updates, ..]) if self[updates].size() == 0 => x,
            (Primitive::Scatter { axes, combine }, [x, updates, indices @ ..]) => {
                let at = Positions { axes, indices };
                self.one_hot_scatter(*x, *updates, at, *combine)
                    .unwrap_or_else(|| self.scatter(*x, *updates, at, *combine))
            }
            (Primitive::Reduce { monoid, axes }, &[x]) => self.reduce(x, *monoid, axes, shape),
            (&Primitive::Cumulative { monoid, axis, reverse }, &[x]) => self.cumulative(x, monoid, axis, reverse),
            (Primitive::Dot(contraction), &[x, y]) => self.dot(x, y, contraction, shape),
            (Primitive::Conv(geometry), &[x, filter]) => self.conv(x, filter, geometry, shape),
            _ => {
                assert!(primitive.is_elementwise(), "{} has no node", primitive.name());
                self.elementwise(primitive.clone(), operands, dtype, shape)
            }
        }
    }

    fn bitcast(&mut self, x: Id, dtype: DType, shape: &[usize]) -> Id {
        let (from, owner) = (self[x].dtype, self.graph.owner(x));
        if self[owner].dtype == dtype {
            self.reshape(owner, shape)
        } else if from.size() == dtype.size() && !from.is_complex() && !dtype.is_complex() {
            self.elementwise(Primitive::Bitcast(dtype), &[x], dtype, shape)
        } else {
            self.add(Op::Reinterpret, &[owner], dtype, shape)
        }
    }
}
