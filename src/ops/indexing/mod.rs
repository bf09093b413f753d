//! Reading and writing by position.

mod dynamic;
mod raw;
