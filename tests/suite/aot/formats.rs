//! Mach-O and COFF: LLVM's linker makes a program of each, whose code then runs here.

use std::process::Command;

use tracelift::aot::Definition;
use tracelift::prelude::*;

use super::runner::{Folder, architecture};
use crate::support::{assert_same, noise};

/// The linker comes with Rust.
fn lld() -> String {
    let libraries = Command::new("rustc").args(["--print", "target-libdir"]).output().unwrap().stdout;
    format!("{}/../bin/rust-lld", String::from_utf8(libraries).unwrap().trim())
}

/// It needs every kind of part: constants, the table of a huge angle, several tasks, a copy, a check, and more arguments
/// than there are registers for.
fn check(system: &str, link: &str, flags: &str) {
    let (weights, angles) = (noise(&[40, 300], 1), 1e20 * noise(&[300], 2));
    let f = |xs: &Vec<Array>| {
        let rows = (xs[0].matmul(&weights) + (&xs[1] * &angles).sin()).tanh();
        (rows.at(s![&xs[2]]), rows, xs[3..].to_vec())
    };
    let mut inputs = vec![noise(&[500, 40], 3), noise(&[300], 4), array([7, -1])];
    inputs.extend((5..9).map(|seed| noise(&[33], seed)));
    let (folder, program) = (Folder::new(), trace(f)(&inputs));
    let definition = Definition::new("f", &program).with_target(&format!("{}-{system}", architecture()));
    definition.compile().unwrap().write(folder.path()).unwrap();
    folder.command(&format!("{} {link} f.o", lld()));
    folder.write("image.h", include_str!("image.h"));

    let run =
        |inputs: &Vec<Array>| folder.drive(&format!("-DIMAGE=\"image\" {flags}"), &inputs.leaves(), &program.outputs());
    for (found, expected) in run(&inputs).unwrap().iter().zip(program.call(&inputs.leaves())) {
        assert_same(found, &expected);
    }
    inputs[2] = array([7, 500]);
    run(&inputs).unwrap_err();
}

#[test]
fn mach_o_links_and_runs() {
    let architecture = architecture().replace("aarch64", "arm64");
    let link = "-platform_version macos 12 12 -fatal_warnings -dead_strip -e _f -u _f_error -o image";
    check("apple-darwin", &format!("-flavor darwin -arch {architecture} {link}"), "");
}

#[test]
fn coff_links_and_runs() {
    let link = "-flavor link /wx /nodefaultlib /subsystem:console /entry:f /include:f_error /out:image";
    check("pc-windows-msvc", link, "-DIMAGE_IS_PE");
}

#[test]
fn the_triples_of_phones_and_boards_are_known() {
    let program = trace(|x: &Array| x.exp())(&zeros([9], F32));
    let start = |system: &str| {
        let object = Definition::new("f", &program).with_target(&format!("{}-{system}", architecture())).compile();
        object.unwrap().bytes()[..2].to_vec()
    };
    for system in ["linux-android", "unknown-none", "linux-gnu", "unknown-linux-musl", "unknown-freebsd"] {
        assert_eq!(start(system), b"\x7fE", "{system}");
    }
    assert_eq!(start("apple-ios"), b"\xcf\xfa");
    assert_eq!([start("pc-windows-gnu"), start("unknown-uefi")], [start("pc-windows-msvc"), start("pc-windows-msvc")]);
    // These are as C compilers spell them.
    for (system, like) in [
        ("w64-mingw32", "pc-windows-gnu"),
        ("pc-cygwin", "pc-windows-gnu"),
        ("linux-android21", "linux-android"),
        ("unknown-freebsd14.0", "unknown-freebsd"),
        ("apple-macos14", "apple-darwin"),
        ("apple-ios17.0-simulator", "apple-ios"),
    ] {
        assert_eq!(start(system), start(like), "{system}");
    }
}

#[test]
fn the_other_architecture_needs_its_feature() {
    let other = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };
    let definition = tracelift::aot::define("f", |x: &Array| x.exp())(&zeros([99], F32));
    match definition.with_target(&format!("{other}-unknown-linux-gnu")).compile() {
        Ok(object) => assert!(cfg!(feature = "cross") && object.header().contains(other)),
        Err(error) => assert!(!cfg!(feature = "cross") && error.to_string().contains("feature `cross`"), "{error}"),
    }
}
