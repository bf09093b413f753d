//! A schedule as text: each kernel with its loops, and the index expression of each read.

use std::fmt::{self, Formatter};

use super::{Action, Reach, Schedule, Stage};
use crate::compiler::graph::{Graph, Id};
use crate::compiler::index::{Indices, Read};

impl Schedule {
    pub fn show(&self, graph: &Graph, indices: &Indices) -> String {
        fmt::from_fn(|f| self.write_region(f, graph, indices, 0, &graph.outputs, 0)).to_string()
    }

    fn write_region(
        &self,
        f: &mut Formatter<'_>,
        graph: &Graph,
        indices: &Indices,
        region: usize,
        results: &[Id],
        indent: usize,
    ) -> fmt::Result {
        let list = |ids: &[Id]| ids.iter().map(|&id| format!(" {}", graph.owner(id))).collect::<String>();
        for step in &self.steps[region] {
            match step.action {
                Action::Scalars(ref stage) => writeln!(f, "{:indent$}{}", "", self.stage(graph, indices, stage))?,
                Action::Kernel(ref kernel) => {
                    writeln!(f, "{:indent$}kernel", "")?;
                    for nest in &kernel.nests {
                        writeln!(f, "{:indent$}  for {:?}", "", nest.leader().extents)?;
                        for stage in &nest.stages {
                            writeln!(f, "{:indent$}    {}", "", self.stage(graph, indices, stage))?;
                        }
                    }
                }
                Action::Call(id) => {
                    let call = graph.call(id).expect("the node is a call");
                    let results: Vec<String> = call.results.iter().map(|&id| graph.declaration(id)).collect();
                    writeln!(
                        f,
                        "{:indent$}{} = {}{}",
                        "",
                        results.join(", "),
                        graph.label(id),
                        list(&graph[id].operands)
                    )?;
                    for body in &call.bodies {
                        self.write_region(f, graph, indices, body.region, &body.results, indent + 2)?;
                    }
                }
            }
        }
        writeln!(f, "{:indent$}yield{}", "", list(results))
    }

    fn stage(&self, graph: &Graph, indices: &Indices, stage: &Stage) -> String {
        let read = |Read { node, index, .. }: &Read| {
            format!(" {node}[{}]", index.iter().map(|&expr| indices.show(expr)).collect::<Vec<_>>().join(", "))
        };
        let home = match self.reach(stage.root) {
            _ if self.is_stored(stage.root) => "",
            Reach::Tile => " (tile)",
            _ => " (registers)",
        };
        let reads: String = stage.reads.iter().map(read).collect();
        format!("{}{home} = {} of{reads}", graph.declaration(stage.root), graph.label(stage.root))
    }
}
