//! From a program to machine code.

mod backend;
mod element;
mod loop_ir;
