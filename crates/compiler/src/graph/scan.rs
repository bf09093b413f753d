//! Scans, which become counted loops or maps.

use tracelift_ir::{Binary, DType, Primitive, Program, Type};

use super::build::Builder;
use super::{Body, CallKind, Id, Op};
use crate::error::Error;
use crate::tuning::{MAX_LANE_ARRAY, MIN_MAP_LENGTH};

/// A scan's body, with the nodes of its constants, its first carry and its `xs`.
#[derive(Clone, Copy)]
pub(super) struct Scan<'a> {
    pub body: &'a Program,
    pub length: usize,
    pub reverse: bool,
    pub constants: &'a [Id],
    pub initial: &'a [Id],
    pub xs: &'a [Id],
}

impl Scan<'_> {
    fn stacked_types(&self) -> Vec<Type> {
        let rows = self.body.outputs()[self.initial.len()..].iter().map(|&var| &self.body[var]);
        rows.map(|row| row.with_shape(&[&[self.length], &row.shape[..]].concat())).collect()
    }
}

impl Builder {
    pub fn scan(&mut self, scan: Scan) -> Result<Vec<Id>, Error> {
        let stacked = scan.stacked_types();
        if scan.length == 0 {
            return Ok([scan.initial, &self.blanks(&stacked)].concat());
        }
        if let Some(steps) = self.steps_together(scan) {
            return self.unroll(scan, steps);
        }
        let (mut first, sources) = (scan.initial.to_vec(), self.updated_stacks(scan));
        for (source, ty) in sources.iter().zip(stacked.iter().map(stack_type)) {
            first.push(source.unwrap_or_else(|| self.pin(Op::Undefined, &[], ty.dtype, &ty.shape)));
        }
        let (counter, mut body) = self.open_step(scan, &Vec::from_iter(sources.iter().rev().flatten().copied()))?;
        if scan.initial.is_empty()
            && scan.length >= MIN_MAP_LENGTH
            && let Some(arrays) = self.fit_in_lanes(&body)
        {
            self.close_region();
            let (results, alarm) = self.map(counter, body, arrays, &stacked);
            alarm.map_or(Ok(()), |alarm| self.find_failure(scan, alarm))?;
            return Ok(results);
        }
        // Each of `ys` is one more carry, which a step updates in place.
        let carries = scan.initial.len();
        let mut opened = body.carries.split_off(carries);
        for ((result, source), &first) in body.results[carries..].iter_mut().zip(&sources).zip(&first[carries..]) {
            let stack = source.and_then(|_| opened.pop()).unwrap_or_else(|| self.carries(&[first])[0]);
            *result = if source.is_some() { self.close_stack(*result) } else { self.with_row(stack, *result, counter) };
            body.carries.push(stack);
        }
        self.close_region();
        let is_independent = carries == 0 && scan.length > 1 && !self.has_ordered_effects(body.region);
        let (kind, types) = (CallKind::Counted { counter, reverse: scan.reverse, is_independent }, self.types(&first));
        let mut results = self.call(kind, &first, vec![body], &types, scan.body.has_effects());
        for (result, ty) in results[carries..].iter_mut().zip(&stacked) {
            *result = self.reshape(*result, &ty.shape);
        }
        Ok(results)
    }

    /// Opens the region of a step, in which a row of `xs` is a slice at the counter. Gives that counter too. Those of
    /// `xs` that are `updated` are opened as [stacks](super::stacks), whose carries follow the scan's own.
    fn open_step(&mut self, scan: Scan, updated: &[Id]) -> Result<(Id, Body), Error> {
        let Scan { body, length, constants, initial, xs, .. } = scan;
        let region = self.open_region(Some(length));
        let counter = self.pin(Op::Counter(length), &[], DType::I64, &[]);
        let mut carries = self.carries(initial);
        self.bound_counters(body, &body.inputs()[constants.len()..], &carries, initial, length);
        let stacks: Vec<[Id; 2]> = updated.iter().map(|&x| self.open_stack(x, counter)).collect();
        let row = |&x: &Id| match updated.iter().position(|&stack| stack == x) {
            Some(position) => stacks[position][1],
            None => self.row(x, counter),
        };
        let rows: Vec<Id> = xs.iter().map(row).collect();
        let results = self.inline(body, &[constants, &carries, &rows].concat())?;
        carries.extend(stacks.iter().map(|&[carry, _]| carry));
        Ok((counter, Body { region, carries, results }))
    }

    /// If a map has raised its alarm, runs its rows in order for the sake of their checks alone.
    fn find_failure(&mut self, scan: Scan, alarm: Id) -> Result<(), Error> {
        let pass = self.branch(|_| Ok(Vec::new()))?;
        let fail = self.branch(|builder| {
            let (counter, body) = builder.open_step(scan, &[])?;
            builder.close_region();
            let kind = CallKind::Counted { counter, reverse: scan.reverse, is_independent: false };
            Ok(builder.call(kind, &[], vec![Body { results: Vec::new(), ..body }], &[], true))
        })?;
        self.call(CallKind::Cond, &[alarm], vec![pass, fail], &[], true);
        Ok(())
    }

    /// Whether the regions from `first` on have an effect that users can see the order of, as they cannot a check's.
    fn has_ordered_effects(&self, first: usize) -> bool {
        self.nodes_from(first).filter_map(|id| self.graph.call(id)).any(|call| {
            matches!(&call.kind, CallKind::Routine(primitive) if call.has_effects && !matches!(primitive, Primitive::Check(_)))
        })
    }

    fn blanks(&mut self, types: &[Type]) -> Vec<Id> {
        types.iter().map(|ty| self.pin(Op::Undefined, &[], ty.dtype, &ty.shape)).collect()
    }

    pub fn row(&mut self, x: Id, position: Id) -> Id {
        let mut shape = self[x].shape.clone();
        shape[0] = 1;
        let starts = self.starts_at(position, shape.len());
        let row = self.dynamic_slice(x, &starts, &shape);
        self.reshape(row, &shape[1..])
    }

    /// A stack with the row at a counter replaced.
    pub fn with_row(&mut self, stack: Id, row: Id, counter: Id) -> Id {
        let mut shape = self[stack].shape.clone();
        shape[0] /= self.graph.length(counter);
        let height = self.integer(DType::I64, shape[0]);
        let first = self.on_integers(Binary::Mul, counter, height);
        let (row, starts) = (self.reshape(row, &shape), self.starts_at(first, shape.len()));
        self.update(stack, row, &starts)
    }

    /// The starts of a block that is at `first` on the leading axis.
    fn starts_at(&mut self, first: Id, rank: usize) -> Vec<Id> {
        let mut starts = vec![self.integer(DType::I64, 0); rank];
        starts[0] = first;
        starts
    }
}

/// The type in which a loop carries a stacked output. Its two leading axes are joined, so that writing a row has the
/// row's own shape, and shares the loops that compute it. One that may be in registers is better left as it is.
fn stack_type(stacked: &Type) -> Type {
    match stacked.shape[..] {
        [length, height, ref rest @ ..] if stacked.size() > MAX_LANE_ARRAY => {
            stacked.with_shape(&[&[length * height], rest].concat())
        }
        _ => stacked.clone(),
    }
}
