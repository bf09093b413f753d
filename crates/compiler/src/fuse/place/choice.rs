//! The choices for one node, given all the requests for it: whether it is inlined and, if not, how it is walked.

use rustc_hash::FxHashSet;
use tracelift_ir::{DType, Shape};

use super::{Placer, Use};
use crate::fuse::cost::{self, Demand};
use crate::fuse::{Columns, Formula, Place};
use crate::graph::{Id, Op, Stride};
use crate::index::{Expr, Read, Uses, Variable};
use crate::tuning::{
    CACHE_LINE, CACHED_BYTES, CHOSEN_PIECES, MAX_INDEX_WEIGHT, MAX_INLINED_COPIES, MAX_INLINED_DEPTH,
    MAX_INLINED_PLACES, MAX_LANE_ARRAY, TINY, UNROLLED, UNROLLED_SIZE, WIDENING_COST, WIDEST_ROW,
};

impl Placer<'_> {
    pub(super) fn inlines(&mut self, id: Id, uses: &[Use]) -> bool {
        let (graph, node) = (self.graph, &self.graph[id]);
        let is_required = self.required[id.index()];
        // A node has no uses if only a part of it that is cut away would be read.
        if !is_required && (uses.is_empty() || node.op == Op::Iota) {
            return true;
        }
        if self.is_better_transposed_whole(id, uses) {
            self.require(node.operands[0], false);
        }
        if is_required || !cost::can_inline(graph, id) {
            return false;
        }
        let x = graph.owner(node.operands[0]);
        // A view that repeats its operand leaves the storing to that.
        let repeats = node.op.is_view() && node.size() > graph[x].size();
        let is_heavy = |request: &Use| !repeats && self.indices.weight(&request.index) > MAX_INDEX_WEIGHT;
        let too_deep = uses.iter().any(|request| request.depth > MAX_INLINED_DEPTH || is_heavy(request));
        let too_wide =
            self.places(id, uses.iter()) > MAX_INLINED_PLACES && cost::can_inline(graph, x) && graph[x].size() > TINY;
        // A read that waits until it is needed would keep the old array alive, and the update would have to copy it.
        let in_the_way = self.updated.contains(&x) && node.size() < graph[x].size() && !self.registers.may_hold(x);
        if node.op == Op::Reshape || self.is_mapped(id) {
            let is_stored = (too_deep || in_the_way && self.is_mapped(x)) && node.size() <= MAX_LANE_ARRAY;
            return node.op == Op::Reshape || node.op.is_view() && !is_stored;
        }
        // In columns, the basis of a Jacobian and its like are constants.
        let is_fixed = |expr: &Expr| self.indices.as_constant(*expr).is_some();
        let in_columns = |request: &Use| self.placement.formulas[request.formula].columns.is_some();
        if !too_deep && self.costs.is_known(id) && uses.iter().all(|at| in_columns(at) && at.index.iter().all(is_fixed))
        {
            return true;
        }
        // Where a position is not known, every piece would be computed there.
        if let Op::Concatenate(axis) = node.op {
            let is_settled = node.operands.len() <= CHOSEN_PIECES
                || node.size() <= UNROLLED_SIZE
                || uses.iter().all(|request| is_fixed(&request.index[axis]));
            // A product does not cut its loops where the pieces meet, so it would load them all under masks.
            let is_masked = axis + 1 == node.shape.len()
                && node.bytes() <= CACHED_BYTES
                && uses.iter().any(|request| self.is_product(request.formula) && !is_fixed(&request.index[axis]));
            if !is_settled || is_masked || self.grains.joins_flattened(id) {
                return false;
            }
        }
        if !too_deep && !in_the_way && self.is_link(id, uses) {
            return true;
        }
        let copied = |request: &Use| match &*self.placement.formulas[request.formula] {
            Formula { columns: None, .. } => request.copies * cost::steps(graph, id) > MAX_INLINED_COPIES,
            formula => cost::steps(graph, id) > 1 && graph[x].size() / formula.points() > WIDEST_ROW,
        };
        if too_deep
            || too_wide
            || in_the_way
            || !node.op.is_view() && (self.registers.is_scalar(graph, id) || uses.iter().any(copied))
        {
            return false;
        }
        let uses: Vec<&Use> = uses.iter().filter(|request| !self.is_widened(id, request)).collect();
        if uses.is_empty() {
            return true;
        }
        let loops = |id: Id| graph.regions[graph[id].region].loops;
        // Twin folds ask as one.
        let mut asked = FxHashSet::default();
        let is_new = |request: &&Use| {
            let Formula { folded, extents, along, .. } = &*self.placement.formulas[request.formula];
            folded.is_none_or(|folded| asked.insert((folded, extents, along, request.index.clone())))
        };
        let uses: Vec<&Use> = uses.into_iter().filter(is_new).collect();
        let gathers: Vec<&Use> = uses.iter().copied().filter(|request| self.is_gathered(id, request)).collect();
        let repeats = |uses: &[&Use]| uses.iter().map(|at| self.evaluations(at)).sum::<f64>() / node.size() as f64;
        let demand = Demand {
            places: self.places(id, uses.iter().copied()),
            repeats: repeats(&uses),
            gathered: repeats(&gathers),
            in_loop: uses.iter().any(|request| loops(self.placement.formulas[request.formula].root) > loops(id)),
            is_packed: uses.iter().any(|request| self.is_product(request.formula)),
            has_one_user: uses.iter().all(|request| request.formula == uses[0].formula),
        };
        let inlines = self.costs.should_inline(id, demand);
        let loses_lanes = || self.costs.is_long_and_narrow(id) && uses.iter().all(|request| self.is_wide(id, request));
        let hopes = inlines && (self.costs.wants_tile(id, demand) || loses_lanes()) && (self.may_tile)(id);
        self.placement.hoped.extend(hopes.then_some(id));
        inlines && !hopes
    }

    /// Whether a node transposes short rows that are made by columns from several arrays, only to copy them, as a Jacobian
    /// does. Inlined, each of those arrays would be stored and transposed. Otherwise only their result leaves the registers.
    fn is_better_transposed_whole(&self, id: Id, uses: &[Use]) -> bool {
        let (graph, node) = (self.graph, &self.graph[id]);
        let Op::Strided(strides) = &node.op else { return false };
        let moves_last = |stride: &Stride| stride.steps.iter().any(|&(axis, _)| axis + 1 < node.shape.len());
        let copies = |request: &Use| graph[self.placement.formulas[request.formula].root].op.is_view();
        let x = node.operands[0];
        strides.last().is_some_and(moves_last)
            && node.size() == graph[x].size()
            && matches!(graph[x].op, Op::Elementwise(_))
            && self.grains.has_columns(x)
            && uses.iter().all(copies)
            && self.costs.has_many_sources(x)
    }

    /// Whether a node is a step of scalar code outside loops that only the next such step takes, element by element. A
    /// formula for each would give the same code, but for thousands of small leaves those outgrow the caches.
    fn is_link(&mut self, id: Id, uses: &[Use]) -> bool {
        let (graph, node, [request]) = (self.graph, &self.graph[id], uses) else { return false };
        let root = self.placement.formulas[request.formula].root;
        // One value of 64 bits would halve the lanes of all the formula's bundles.
        let is_alike = |&x: &Id| graph[x].dtype == DType::Bool || graph[x].dtype.size() == graph[root].dtype.size();
        // A step that is put off would keep the scalars that it reads waiting in registers.
        let can_wait = |&x: &Id| graph[x].size() > 1 || matches!(graph[graph.owner(x)].op, Op::Constant(_));
        [id, root].iter().all(|&step| matches!(graph[step].op, Op::Elementwise(_)))
            && self.placement.places[root.index()] == Place::Registers
            && (node.region, &node.shape) == (graph[root].region, &graph[root].shape)
            && graph.regions[node.region].loops == 0
            && self.registers.is_scalar(graph, id)
            && node.size() > 1
            && node.operands.iter().all(can_wait)
            && node.operands.iter().chain([&id]).all(is_alike)
            && request.index == self.indices.axes(&node.shape)
    }

    /// Whether a request is for a cheap step from the memory of a matrix to the registers of a product of few rows. Such a
    /// product waits for memory, so those steps cost it nothing, whereas a stored matrix of floats would be more to read.
    fn is_widened(&self, id: Id, request: &Use) -> bool {
        let (graph, node, formula) = (self.graph, &self.graph[id], &self.placement.formulas[request.formula]);
        let is_hoisted = graph.regions[graph[formula.root].region].loops > graph.regions[node.region].loops;
        // A loop would read both of two such operands on every pass.
        let joins_matrices = node.operands.iter().filter(|&&x| graph[x].size() == node.size()).count() > 1;
        formula.is_stranded_product(graph)
            && formula.spans_matrix(self.indices, &request.index)
            && !matches!(node.op, Op::Pad(_) | Op::Concatenate(_))
            && cost::own_cost(graph, id) <= WIDENING_COST
            && !(is_hoisted && joins_matrices)
    }

    /// Whether a request is for every element of a node, by a formula whose 64-bit values halve its lanes.
    fn is_wide(&self, id: Id, request: &Use) -> bool {
        let formula = &self.placement.formulas[request.formula];
        (formula.is_wide() || self.costs.is_wide(formula.root))
            && formula.columns.is_none()
            && matches!(formula.kind(self.graph), None | Some(Op::Fold(_)))
            && formula.points() >= self.graph[id].size()
    }

    /// Whether an array gives the positions of a request, and they are not the starts of runs that fill a vector.
    fn is_gathered(&mut self, id: Id, request: &Use) -> bool {
        if !self.indices.all_uses(&request.index).meets(Uses::DATA) {
            return false;
        }
        let (node, extents) = (&self.graph[id], &self.placement.formulas[request.formula].extents);
        let (position, mut elements) = (self.indices.flatten(&request.index, &node.shape), Vec::new());
        self.indices.elements(position, &mut elements);
        let varies = |axis: usize| elements.iter().any(|(_, at)| self.indices.all_uses(at).has(Variable::Axis(axis)));
        let is_run = |(axis, &extent): (usize, &usize)| {
            matches!(self.indices.stride(position, Variable::Axis(axis)), Some(1 | -1))
                && extent * node.dtype.size().max(4) >= CACHE_LINE / 2
        };
        (0..extents.len()).any(varies) && !extents.iter().enumerate().any(is_run)
    }

    /// The number of different places that would compute a node. The columns of one row count as one.
    fn places<'u>(&self, id: Id, uses: impl Iterator<Item = &'u Use>) -> usize {
        let share = |request: &Use| match &*self.placement.formulas[request.formula] {
            Formula { columns: None, .. } => WIDEST_ROW,
            formula => (WIDEST_ROW / self.graph[id].size().div_ceil(formula.points())).max(1),
        };
        uses.map(share).sum::<usize>().div_ceil(WIDEST_ROW)
    }

    /// How the formula for a node walks its elements. It follows a consumer that takes it by columns, so that the two
    /// can share loops.
    pub(super) fn layout(&mut self, id: Id, uses: &[Use]) -> Option<(Shape, Columns)> {
        let (graph, node) = (self.graph, &self.graph[id]);
        let rows = |request: &Use| {
            let formula = &self.placement.formulas[request.formula];
            let (width, read) =
                (formula.columns.map(|_| node.size() / formula.points())?, Read::new(id, request.index.clone()));
            formula.offset_in_row(graph, self.indices, &read, width).map(|_| formula.points())
        };
        match node.op {
            Op::Update => self.grains.layout(node.operands[1], None),
            _ if cost::can_inline(graph, id) => {
                let is_narrow =
                    |rows: &usize| node.size() * cost::steps(graph, id) <= rows * WIDEST_ROW || node.op == Op::Dot;
                self.grains.layout(id, uses.iter().find_map(rows).filter(is_narrow))
            }
            _ => None,
        }
    }

    fn is_product(&self, formula: usize) -> bool {
        let formula = &self.placement.formulas[formula];
        self.placement.places[formula.root.index()] == Place::Kernel && formula.is_product(self.graph)
    }

    fn evaluations(&self, request: &Use) -> f64 {
        let (formula, uses) = (&self.placement.formulas[request.formula], self.indices.all_uses(&request.index));
        // A product packs its right operand, and reuses that for every row.
        let is_product = self.is_product(request.formula) || formula.is_stranded_product(self.graph);
        let rows = formula.extents.len().wrapping_sub(3);
        let counts = |&(axis, &extent): &(usize, &usize)| {
            uses.has(Variable::Axis(axis)) || extent > UNROLLED && !(is_product && axis == rows)
        };
        let points: f64 = formula.extents.iter().enumerate().filter(counts).map(|(_, &extent)| extent as f64).product();
        // The last block of a fold may be short of its points.
        let filled = formula
            .blocks(self.graph)
            .map_or(1.0, |_| self.graph.operand(formula.root, 0).size() as f64 / formula.points() as f64);
        points * filled * request.share * if uses.has(Variable::Step(0)) { request.copies as f64 } else { 1.0 }
    }
}
