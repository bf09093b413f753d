//! Links an object file with `driver.c`, and runs it.
//!
//! By default all that is for this computer. `OBJECT_ARCHITECTURE`, `OBJECT_CC` and `OBJECT_RUNNER` choose another, as
//! `aarch64`, `aarch64-linux-gnu-gcc -static` and `qemu-aarch64`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, process};

use tracelift::aot::Definition;
use tracelift::prelude::*;
use tracelift_ir::{Literal, Type};

use crate::random::data::{to_array, to_literal};

pub fn architecture() -> String {
    env::var("OBJECT_ARCHITECTURE").unwrap_or_else(|_| env::consts::ARCH.to_owned())
}

/// Whether the programs run on another CPU than this one.
pub fn is_emulated() -> bool {
    env::var_os("OBJECT_RUNNER").is_some()
}

/// A folder of its own for one test, which is deleted on drop.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new() -> Folder {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("tracelift-object-{}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let folder = Folder(env::temp_dir().join(name));
        fs::create_dir_all(&folder.0).unwrap();
        folder
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.join(name), contents).unwrap();
    }

    /// Writes the object and the header for Linux on the architecture under test.
    pub fn add(&self, definition: Definition) {
        let triple = format!("{}-unknown-linux-gnu", architecture());
        definition.with_target(&triple).compile().unwrap().write(&self.0).unwrap();
    }

    /// Runs a command, whose words are between spaces.
    pub fn attempt(&self, line: &str) -> Output {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.0).output().unwrap_or_else(|error| panic!("cannot run `{line}`: {error}"))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn command(&self, line: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.attempt(line);
        assert!(status.success(), "`{line}` ends with {status}: {}", String::from_utf8_lossy(&stderr));
        stdout
    }

    #[track_caller]
    pub fn cc(&self, arguments: &str) {
        let compiler = env::var("OBJECT_CC").unwrap_or_else(|_| "cc".to_owned());
        self.command(&format!("{compiler} -Wall -Wextra -Werror {arguments}"));
    }

    /// Runs what `cc` has linked.
    #[track_caller]
    pub fn run(&self) -> Vec<u8> {
        self.command(&format!("{} ./a.out", env::var("OBJECT_RUNNER").unwrap_or_default()))
    }

    /// Calls the function `f` through `driver.c`, and gives the outputs or else the message of its status.
    pub fn drive(&self, linked: &str, inputs: &[&Array], outputs: &[ArrayType]) -> Result<Vec<Array>, String> {
        let outputs: Vec<Type> = outputs.iter().map(|ty| Type::new(ty.dtype(), ty.shape())).collect();
        let inputs: Vec<Literal> = inputs.iter().map(|x| to_literal(x)).collect();
        let types = inputs.iter().map(Literal::ty).chain(&outputs);
        let (sizes, arguments): (String, String) =
            types.enumerate().map(|(n, ty)| (format!("{}, ", ty.bytes()), format!("a[{n}], "))).unzip();
        let count = inputs.len();
        self.write(
            "call.h",
            format!("#define INPUTS {count}\n#define SIZES {sizes}\n#define ARGUMENTS(a) {arguments}\n"),
        );
        self.write("driver.c", include_str!("driver.c"));
        let mut file = fs::File::create(self.0.join("inputs")).unwrap();
        inputs.iter().for_each(|input| file.write_all(input.bytes()).unwrap());

        self.cc(&format!("-pthread driver.c {linked}"));
        let printed = self.run();
        let (&has_failed, mut rest) = printed.split_first().unwrap();
        if has_failed != 0 {
            return Err(String::from_utf8(rest.to_vec()).unwrap());
        }
        Ok(outputs
            .into_iter()
            .map(|ty| to_array(&Literal::from_bytes(ty.clone(), rest.split_off(..ty.bytes()).unwrap())))
            .collect())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

/// Compiles a program for one width or for all, and runs it.
pub fn run(program: &Program, inputs: &[&Array], simd: Option<usize>) -> Result<Vec<Array>, String> {
    let (folder, definition) = (Folder::new(), Definition::new("f", program));
    folder.add(simd.into_iter().fold(definition, Definition::with_simd));
    folder.drive("f.o", inputs, &program.outputs())
}
