//! What each statement of a loop's body waits for, and how long. Time is counted in instructions that could issue.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::CountedLoop;
use crate::loop_ir::timing::latency;
use crate::loop_ir::{Builder, Kind, Op, Statement, Value};
use crate::tuning::{ISSUE_WIDTH, LONG_CHAIN_CYCLES};

/// A statement. A branch or a loop is one node, which is taken to go its short way.
#[derive(Default)]
pub struct Node {
    /// The nodes whose results it reads.
    pub operands: SmallVec<[u32; 4]>,
    /// The nodes that it must follow for the sake of memory.
    pub after: SmallVec<[u32; 4]>,
    pub latency: u32,
    /// Whether it takes the time of an instruction.
    pub issues: bool,
    /// The vector registers that its results take.
    pub results: u32,
    /// Whether a carry takes its result.
    pub escapes: bool,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The vector registers of the carries.
    pub carries: u32,
    /// The statements, nested ones included.
    pub statements: usize,
    /// The time to issue them all.
    pub work: u32,
    /// The time of the longest chain, and of the longest from a carry to a carry.
    pub span: u32,
    pub recurrence: u32,
}

/// What a statement does, with those inside it.
#[derive(Default)]
struct Summary {
    reads: Vec<Value>,
    statements: usize,
    loads: bool,
    /// Whether a store before it may change what it loads.
    sees_stores: bool,
    stores: bool,
}

impl Graph {
    /// There is none for a body that calls, returns, or holds a counted loop.
    pub fn new(b: &Builder, repeated: &CountedLoop, is_calm: bool) -> Option<Graph> {
        let is_vector = |value: Value| b.ty(value).kind != Kind::Index;
        let carries = repeated.carries.iter().filter(|carry| is_vector(carry.value)).count() as u32;
        let mut graph = Graph { carries, ..Graph::default() };
        let mut owners = FxHashMap::<Value, u32>::with_capacity_and_hasher(repeated.body.len(), Default::default());
        let (mut last_store, mut loads) = (None, SmallVec::new());
        // When each node's results arrive, counted from the start of the pass and from its carries.
        let mut arrivals: Vec<(u32, Option<u32>)> = Vec::new();
        let carried_values: FxHashSet<_> = repeated.carries.iter().map(|carry| carry.value).collect();
        let mut summary = Summary::default();

        for (number, statement) in (0..).zip(&repeated.body) {
            summary.reads.clear();
            summary = Summary { reads: summary.reads, ..Summary::default() };
            summary.add(b, statement)?;
            let results: SmallVec<[Value; 4]> = match statement {
                Statement::Let(value) => [*value].into_iter().collect(),
                Statement::If { merges, .. } => merges.iter().map(|merge| merge.value).collect(),
                Statement::While { carries, .. } => carries.iter().map(|carry| carry.value).collect(),
                _ => SmallVec::new(),
            };
            let cycles = if let Statement::Let(value) = statement { latency(b.op(*value), b.ty(*value)) } else { None };
            let mut node = Node {
                operands: summary.reads.iter().filter_map(|value| owners.get(value).copied()).collect(),
                latency: cycles.unwrap_or(0) * ISSUE_WIDTH,
                issues: cycles.is_some(),
                results: results.iter().filter(|&&value| is_vector(value)).count() as u32,
                ..Node::default()
            };
            node.operands.sort_unstable();
            node.operands.dedup();
            if summary.stores || summary.sees_stores || (summary.loads && !is_calm) {
                node.after.extend(last_store);
            }
            if summary.stores {
                node.after.append::<[u32; 4]>(&mut loads);
                last_store = Some(number);
            } else if summary.loads {
                loads.push(number);
            }

            let inputs = node.operands.iter().map(|&operand| arrivals[operand as usize]);
            let reads_carry = summary.reads.iter().any(|value| carried_values.contains(value));
            let (time, carried) =
                inputs.fold((0, reads_carry.then_some(0)), |(a, b), (c, d)| (a.max(c), Option::max(b, d)));
            arrivals.push((time + node.latency, carried.map(|time| time + node.latency)));
            owners.extend(results.into_iter().map(|value| (value, number)));
            graph.span = graph.span.max(time + node.latency);
            graph.work += u32::from(node.issues);
            graph.statements += summary.statements;
            graph.nodes.push(node);
        }
        for &owner in repeated.carries.iter().filter_map(|carry| owners.get(&carry.next)) {
            graph.nodes[owner as usize].escapes = true;
            graph.recurrence = graph.recurrence.max(arrivals[owner as usize].1.unwrap_or(0));
        }
        Some(graph)
    }
}

impl Graph {
    /// Whether a pass is mostly one chain, so long that a processor sees little of the next pass before its end.
    pub fn is_long_chain(&self) -> bool {
        self.span >= LONG_CHAIN_CYCLES * ISSUE_WIDTH && self.span > self.work
    }
}

impl Summary {
    fn add(&mut self, b: &Builder, statement: &Statement) -> Option<()> {
        self.statements += 1;
        let scopes = match statement {
            Statement::Let(value) => {
                match b.op(*value) {
                    Op::Call(..) => return None,
                    Op::Load(_) => {
                        self.loads = true;
                        self.sees_stores |= !b.reads.contains_key(value);
                    }
                    _ => {}
                }
                b.op(*value).visit_operands(|operand| self.reads.push(operand));
                return Some(());
            }
            Statement::Store(access, value) => {
                access.visit_operands(|operand| self.reads.push(operand));
                self.reads.push(*value);
                self.stores = true;
                return Some(());
            }
            Statement::Prefetch(base, _) => {
                self.reads.push(*base);
                return Some(());
            }
            Statement::If { condition, then, otherwise, merges } => {
                self.reads.extend(merges.iter().flat_map(|merge| [merge.then, merge.otherwise]).chain([*condition]));
                [then, otherwise]
            }
            Statement::While { carries, head, condition, body } => {
                self.reads.extend(carries.iter().flat_map(|carry| [carry.initial, carry.next]).chain([*condition]));
                [head, body]
            }
            Statement::For { .. } | Statement::ReturnIfNonzero(_) => return None,
        };
        scopes.into_iter().flatten().try_for_each(|statement| self.add(b, statement))
    }
}
