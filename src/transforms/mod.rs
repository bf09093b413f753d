//! The transforms, as interpreters over the primitives.

mod autodiff;
mod batching;
mod carries;
mod control;
mod emit;
mod jit;
mod library;
mod mask;

pub(crate) use autodiff::{
    Closed, Equation, Parameters, System, conformed, has_callback, pruned, settled, spoiled_unless,
    with_derivatives_of, with_jvp, with_pullback,
};
pub use autodiff::{
    Jacobian, Objective, check_grads, checkpoint, closure_convert, custom_jvp, custom_linear_solve, custom_root,
    custom_vjp, grad, hessian, jacfwd, jacrev, jvp, linear_transpose, linearize, stop_gradient, value_and_grad,
    value_and_jacfwd, value_and_jacrev, vjp,
};
pub use batching::{IntoMapping, MapAxis, Mapping, axes, by_path, custom_vmap, vmap};
pub use control::{
    LoopBound, associative_scan, callback, cond, debug_print, ensure, fori_loop, map, scan, scan_reverse, scan_steps,
    switch, while_loop,
};
pub(crate) use jit::jit_flat;
#[cfg(feature = "aot")]
pub(crate) use jit::trace_flat;
pub use jit::{CompiledFn, InputSlice, JitStats, OutputSlice, jit, jit_mut, jit_mut_with_stats, jit_with_stats, trace};
#[cfg(feature = "pjrt")]
pub(crate) use jit::{Jitted, Version};

use crate::tree::Structure;

/// Names a leaf in a message: "leaf `w` of the carry", or just "the carry" if that is one array.
pub(crate) fn leaf_name(structure: &Structure, leaf: usize, tree: &str) -> String {
    match structure.paths()[leaf].as_str() {
        "" => tree.to_owned(),
        path => format!("leaf `{path}` of {tree}"),
    }
}

/// Names a leaf of a function's arguments: "leaf `w` of argument 0", or just "argument 0".
pub(crate) fn argument_name(arguments: &Structure, leaf: usize) -> String {
    let path = &arguments.paths()[leaf];
    match path.split_once('.') {
        Some((argument, path)) => format!("leaf `{path}` of argument {argument}"),
        None => format!("argument {path}"),
    }
}
