//! The text form of programs, which `docs/ir.md` describes. `Display` writes it and `FromStr` reads it.

mod element;
mod parameters;
mod parse;
mod print;
mod scanner;

pub use scanner::{ParseError, Parsed, Scanner};

/// The word that every text starts with. The format's version follows it.
pub const MAGIC: &str = "tracelift";

/// The version that is written. Every later release reads it.
const VERSION: u32 = 1;
