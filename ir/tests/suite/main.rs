//! Tests of the IR: casts, type rules, the verifier and the text form.

mod casts;
mod mutation;
mod rules;
mod text;
mod verify;

use tracelift_ir::{ParseError, Program};

/// A program with every primitive, as version 1 of the text form writes it. It must parse in every later release.
const VERSION_1: &str = include_str!("version_1.tl");

/// Parses a `main` whose parameters and body are given.
fn parse(parameters: &str, body: &str) -> Result<Program, ParseError> {
    format!("tracelift 1\nfn main({parameters}) {{\n{body}\n}}").parse()
}
