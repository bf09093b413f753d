//! From a program to machine code.

mod backend;
mod bootstrap;
mod element;
mod expand;
mod loop_ir;

pub use bootstrap::Report;
pub(crate) use bootstrap::{Executable, Workspace, compile};
