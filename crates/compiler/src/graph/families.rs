//! Nodes that must be kept in the same way, since one takes over the memory or the registers of another.

use super::{CallKind, Graph, Id};

/// A partition of nodes. Each starts in a family of its own.
#[derive(Default)]
pub(crate) struct Families {
    /// An earlier member of each node's family, or the node itself if it is the head. So are all nodes beyond the end.
    parents: Vec<Id>,
}

impl Families {
    pub fn join(&mut self, a: Id, b: Id) {
        let (a, b) = (self.head(a), self.head(b));
        let later = a.max(b);
        self.parents.extend((self.parents.len() as u32..=later.0).map(Id));
        self.parents[later.index()] = a.min(b);
    }

    /// The member that stands for a node's family.
    pub fn head(&mut self, mut id: Id) -> Id {
        while let Some(&parent) = self.parents.get(id.index()).filter(|&&parent| parent != id) {
            self.parents[id.index()] = self.parents[parent.index()];
            id = self.parents[id.index()];
        }
        id
    }
}

impl Graph {
    /// The pairs of nodes that a node makes versions of one array: an update and what it changes, or a result of a loop
    /// or branch and each array that may become that result.
    pub fn versions(&self, id: Id) -> Vec<[Id; 2]> {
        let node = &self[id];
        let Some(call) = self.call(id).filter(|call| !matches!(call.kind, CallKind::Map { .. })) else {
            return Vec::from_iter(node.op.is_in_place().then(|| [id, self.owner(node.operands[0])]));
        };
        let mut pairs = Vec::new();
        for body in &call.bodies {
            for sources in [&body.results, &body.carries, &node.operands[..body.carries.len()]] {
                pairs.extend(call.results.iter().zip(sources).map(|(&result, &source)| [result, self.owner(source)]));
            }
        }
        pairs
    }
}
