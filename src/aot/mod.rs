//! Compiling ahead of time: a function as an object file that needs no JIT, no Rust runtime and no library.
//!
//! [`define`] traces a function. For C and C++, [`Definition::compile`] then gives the object and its header:
//!
//! ```
//! use tracelift::{aot, prelude::*};
//!
//! let energy = |x: &Array| (x * x).sum(..);
//! let object = aot::define("force", grad(energy))(&zeros([3], F64)).compile()?;
//! assert!(object.header().contains("int force(const double *in0, double *out0, void *workspace);"));
//! # let folder = std::env::temp_dir().join(format!("tracelift-force-{}", std::process::id()));
//! object.write(&folder)?; // force.o and force.h
//! # std::fs::remove_dir_all(folder).unwrap();
//! # Ok::<(), Error>(())
//! ```
//!
//! For Rust, [`Definition::link`] does the same from a build script, and writes a safe wrapper. `docs/aot.md` has the manual.

mod header;
mod interface;
mod names;
mod object;
mod routines;
mod script;
mod target;
mod wrapper;

use std::fs;
use std::path::Path;

use tracelift_compiler::standalone::Request;

use crate::caller::{at, source};
use crate::error::{Error, fail};
use crate::function::{Func, Function, Signature, flat_fn};
use crate::program::Program;
use crate::runtime::{Options, StandardMode, threads};
use crate::tracing::Array;
use crate::transforms::trace_flat;
use crate::tree::{Flat, Parts, Tree};
use interface::Interface;
use target::Target;

/// Traces `f` for the types of the arguments that the result is called with. Their values are not used.
///
/// The compiled function takes the leaves of the arguments in order, and writes those of the output. What `f` captures, and
/// the static parts of its arguments, become constants.
///
/// # Panics
/// If `f` does, or if it captures a tracer of an enclosing transform.
#[track_caller]
pub fn define<'a, S: Signature>(name: &str, f: impl Function<S> + 'a) -> Func<'a, S::Returning<Definition>> {
    let (name, f, source) = (name.to_owned(), flat_fn(f), source());
    S::Returning::<Definition>::func(move |arguments| {
        at(source, || {
            let (program, output) = trace_flat("aot::define", &*f, arguments);
            if program.inputs().len() > arguments.leaves.len() {
                fail("aot::define", format_args!("`{name}` captures a tracer. Make that an argument"));
            }
            Definition { paths: [arguments.structure().paths(), output.paths()], ..Definition::new(&name, &program) }
        })
    })
}

/// A program with a name, which is ready to be compiled for some target.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Definition {
    name: String,
    program: Program,
    /// Of each input, and of each output.
    paths: [Vec<String>; 2],
    triple: Option<String>,
    simd: Option<usize>,
}

impl Definition {
    /// Names a program, such as an imported one. The path of each input and output is its position.
    #[track_caller]
    pub fn new(name: &str, program: &Program) -> Definition {
        program.verified("Definition::new");
        let paths = [program.inputs(), program.outputs()].map(|all| (0..all.len()).map(|n| n.to_string()).collect());
        Definition { name: name.to_owned(), program: program.clone(), paths, triple: None, simd: None }
    }

    /// Chooses the target, such as `aarch64-apple-ios` or `x86_64-pc-windows-msvc`.
    ///
    /// Without this it is this computer's, or in [`link`](Self::link) the one that Cargo builds for. The other architecture
    /// than this computer's needs the feature `cross`.
    pub fn with_target(self, triple: &str) -> Definition {
        Definition { triple: Some(triple.to_owned()), ..self }
    }

    /// Builds only for vectors of 128, 256 or 512 bits, which makes the object smaller. On a CPU that lacks them, a call
    /// fails. Without this, each call uses the widest that the CPU has.
    pub fn with_simd(self, bits: usize) -> Definition {
        Definition { simd: Some(bits), ..self }
    }

    /// Compiles the function for C and C++.
    ///
    /// # Errors
    /// If the name is no identifier or is taken by C, if there is no back end for the target, or if the program has an FFT, a
    /// print or a callback.
    pub fn compile(&self) -> Result<Object, Error> {
        names::check_for_c(&self.name)?;
        let target = Target::new(self.triple.as_deref(), self.simd)?;
        let (bytes, interface) = self.build(&target, &self.name)?;
        Ok(Object { bytes, header: header::write(&interface, &target), interface })
    }

    /// The bytes of the object file, in which the function is called `symbol`.
    fn build(&self, target: &Target, symbol: &str) -> Result<(Vec<u8>, Interface), Error> {
        let (_mode, threads) = (StandardMode::enter(), Options::current().threads());
        let side_by_side = |jobs, job: &(dyn Fn(usize) + Sync)| threads::for_each(jobs, threads, job);
        let request =
            Request { machines: &target.machines, formulas: routines::formulas, for_each: Some(&side_by_side) };
        let image = tracelift_compiler::compile_standalone(self.program.ir(), request)?;
        let interface = Interface::new(&self.name, &self.program, &self.paths, &image);
        Ok((object::write(image, symbol, &target.triple)?, interface))
    }
}

/// A definition is a static value: a tree with no leaves.
impl Tree for Definition {
    type WithLeaves<L: Tree> = Self;

    fn with_leaves<L: Tree>(&self, _: &mut dyn FnMut(&Array) -> L) -> Self {
        self.clone()
    }

    fn take_apart<'a>(&'a self, flat: &mut Flat<'a>) {
        flat.static_value(self);
    }

    fn for_each_leaf_mut(&mut self, _: &mut dyn FnMut(&mut Array)) {}

    fn put_together(parts: &mut Parts<'_>) -> Definition {
        parts.static_value()
    }
}

/// An object file and its C header. The same definition always gives the same bytes, on any computer.
#[derive(Clone)]
pub struct Object {
    bytes: Vec<u8>,
    header: String,
    interface: Interface,
}

impl Object {
    /// The contents of the object file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The text of the header.
    pub fn header(&self) -> &str {
        &self.header
    }

    /// The bytes of the workspace that a call needs.
    pub fn workspace_bytes(&self) -> usize {
        self.interface.workspace_bytes
    }

    /// The most stack that a call takes.
    pub fn stack_bytes(&self) -> usize {
        self.interface.stack_bytes
    }

    /// Writes `NAME.o` and `NAME.h` to a folder, which is made if need be.
    ///
    /// # Errors
    /// If a file cannot be written.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let (folder, name) = (folder.as_ref(), &self.interface.name);
        fs::create_dir_all(folder).map_err(|error| file_error(folder, "cannot make the folder", error))?;
        write_file(&folder.join(format!("{name}.o")), &self.bytes)?;
        write_file(&folder.join(format!("{name}.h")), self.header.as_bytes())
    }
}

impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Object").field("bytes", &self.bytes.len()).field("interface", &self.interface).finish()
    }
}

fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    fs::write(path, bytes).map_err(|error| file_error(path, "cannot write it", error))
}

fn file_error(path: &Path, action: &str, error: std::io::Error) -> Error {
    Error::File { path: path.to_owned(), message: format!("{action}: {error}") }
}

fn misuse(message: String) -> Error {
    Error::misuse("compile", message, None)
}
