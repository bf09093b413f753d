//! Compiling from a build script, for the crate that Cargo is building.

use std::env;
use std::path::PathBuf;

use target_lexicon::Environment;

use super::target::Target;
use super::{Definition, misuse, names, object, wrapper, write_file};
use crate::error::Error;

impl Definition {
    /// In `build.rs`: compiles the function for Cargo's target, and writes a safe wrapper that links it.
    ///
    /// ```no_run
    /// use tracelift::{aot, prelude::*};
    ///
    /// fn main() -> Result<(), Error> {
    ///     aot::define("force", grad(|x: &Array| (x * x).sum(..)))(&zeros([3], F64)).link()
    /// }
    /// ```
    ///
    /// The crate needs tracelift only among its `[build-dependencies]`, and may be `no_std`. With
    /// `include!(concat!(env!("OUT_DIR"), "/force.rs"));` it gets these:
    ///
    /// ```text
    /// pub fn force(in0: &[f64; 3]) -> Result<[f64; 3], &'static str>
    /// pub fn force_into(in0: &[f64; 3], out0: &mut [f64; 3], workspace: &mut [u8]) -> Result<(), &'static str>
    /// pub const FORCE_WORKSPACE_BYTES: usize
    /// ```
    ///
    /// The first works on the stack, so it is left out if the outputs and the workspace have over 128 KB.
    ///
    /// # Errors
    /// As for [`compile`](Self::compile), though only Rust's keywords are taken, and if this is no build script.
    pub fn link(&self) -> Result<(), Error> {
        names::check_for_rust(&self.name)?;
        let folder = PathBuf::from(from_cargo("OUT_DIR")?);
        let triple = self.triple.clone().map_or_else(|| from_cargo("TARGET"), Ok)?;
        let target = Target::new(Some(&triple), self.simd)?;
        // All of a program's symbols share one space, with those of other crates, other versions and C's library.
        let owner = [from_cargo("CARGO_PKG_NAME")?, from_cargo("CARGO_PKG_VERSION")?].join("_");
        // The ending keeps the function `drift_error` apart from the one that explains the statuses of `drift`.
        let symbol = format!("tracelift_{}_{}_fn", owner.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), self.name);

        let (bytes, interface) = self.build(&target, &symbol)?;
        let library = match target.triple.environment {
            Environment::Msvc => format!("{symbol}.lib"),
            _ => format!("lib{symbol}.a"),
        };
        write_file(&folder.join(library), &object::archive(&bytes, &symbol, &target.triple)?)?;
        write_file(&folder.join(format!("{}.rs", self.name)), wrapper::write(&interface, &symbol).as_bytes())?;
        println!("cargo::rustc-link-search=native={}", folder.display());
        Ok(())
    }
}

fn from_cargo(variable: &str) -> Result<String, Error> {
    env::var(variable)
        .map_err(|error| misuse(format!("`link` is for build scripts, to which Cargo gives {variable}: {error}")))
}
