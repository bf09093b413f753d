//! The transforms, as interpreters over the primitives.

mod autodiff;
mod batching;
mod control;
mod emit;
mod jit;
mod library;
mod mask;

pub use autodiff::*;
pub use batching::*;
pub use control::*;
pub use jit::*;

use crate::tree::Structure;

/// Names a leaf in a message: "leaf `w` of the carry", or just "the carry" if that is one array.
fn leaf_name(structure: &Structure, leaf: usize, tree: &str) -> String {
    match structure.paths()[leaf].as_str() {
        "" => tree.to_owned(),
        path => format!("leaf `{path}` of {tree}"),
    }
}

/// Names a leaf of a function's arguments: "leaf `w` of argument 0", or just "argument 0".
fn argument_name(arguments: &Structure, leaf: usize) -> String {
    let path = &arguments.paths()[leaf];
    match path.split_once('.') {
        Some((argument, path)) => format!("leaf `{path}` of argument {argument}"),
        None => format!("argument {path}"),
    }
}
