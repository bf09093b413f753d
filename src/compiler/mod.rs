//! From a program to machine code.

mod backend;
mod element;
mod expand;
mod loop_ir;
