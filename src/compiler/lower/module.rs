//! What lowering collects: functions, and all that they refer to.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tracelift_ir::Literal;

use super::kernel::Launch;
use crate::Options;
use crate::compiler::fuse::Action;
use crate::compiler::graph::{Graph, Id};
use crate::compiler::loop_ir::Function;
use crate::compiler::memory::Block;
use crate::compiler::report::KernelReport;
use crate::runtime::Routine;
use crate::runtime::host_calls::HostCall;

/// The widest element, which routines may take a constant's bytes to be aligned to.
const ELEMENT_ALIGNMENT: usize = 16;

#[derive(Default)]
pub(crate) struct Module {
    pub(super) width: usize,
    /// The threads that tasks are sized for. Any number can run them.
    pub(super) threads: usize,
    pub is_timed: bool,
    /// The position of each kernel's function. Equal kernels, as of a network's layers, are compiled once.
    positions: FxHashMap<Function, usize>,
    pub kernels: Vec<KernelReport>,
    pub routines: Vec<HostCall>,
    /// The constants whose addresses are in the code.
    pub constants: FxHashMap<Block, Arc<dyn AsRef<[u8]> + Send + Sync>>,
    /// The most addresses that a kernel or a routine is given.
    pub table_length: usize,
    /// The scratch memory that each thread needs.
    pub scratch_bytes: usize,
    pub largest_tile: usize,
    pub is_parallel: bool,
}

/// A literal as bytes.
struct Constant(Literal);

/// A copy of a literal that is not aligned, and its length.
struct Aligned(Vec<u128>, usize);

impl AsRef<[u8]> for Constant {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl AsRef<[u8]> for Aligned {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[..self.1]
    }
}

impl Module {
    pub(super) fn new(options: &Options) -> Module {
        Module {
            width: options.simd(),
            threads: options.threads(),
            is_timed: options.kernel_times(),
            ..Module::default()
        }
    }

    /// The position of a kernel's function, and the kernel's own number.
    pub(super) fn add_kernel(
        &mut self,
        function: Function,
        launch: &Launch,
        action: &Action,
        graph: &Graph,
    ) -> (usize, usize) {
        self.scratch_bytes = self.scratch_bytes.max(launch.scratch.most);
        self.largest_tile = self.largest_tile.max(launch.largest_tile);
        self.is_parallel |= launch.tasks > 1;
        self.kernels.push(KernelReport::new(graph, action, launch.tasks));
        let next = self.positions.len() + 1;
        (*self.positions.entry(function).or_insert(next), self.kernels.len() - 1)
    }

    pub(super) fn add_routine(&mut self, routine: &Routine, graph: &Graph, operands: &[Id], results: &[Id]) -> usize {
        let alignment = operands.iter().chain(results).map(|&id| graph[id].dtype.size()).fold(1, usize::max);
        let [operands, results] = [operands, results].map(|ids| ids.iter().map(|&id| graph[id].bytes()).collect());
        self.routines.push(HostCall { routine: Arc::clone(routine), operands, results, alignment });
        self.routines.len() - 1
    }

    /// The address of a constant.
    pub(super) fn add_constant(&mut self, block: Block, literal: &Literal) -> usize {
        let bytes = self.constants.entry(block).or_insert_with(|| match literal.bytes() {
            bytes if bytes.as_ptr().addr().is_multiple_of(ELEMENT_ALIGNMENT) => Arc::new(Constant(literal.clone())),
            bytes => Arc::new(Aligned(bytemuck::pod_collect_to_vec(bytes), bytes.len())),
        });
        let bytes = (**bytes).as_ref();
        assert_eq!(bytes.len(), literal.ty().bytes(), "a constant's bytes do not fit its type");
        bytes.as_ptr().expose_provenance()
    }

    /// The entry, and then the kernels' functions.
    pub(super) fn functions(&mut self, entry: Function) -> Vec<Function> {
        let mut functions: Vec<_> = self.positions.drain().chain([(entry, 0)]).collect();
        functions.sort_by_key(|&(_, position)| position);
        functions.into_iter().map(|(function, _)| function).collect()
    }
}
