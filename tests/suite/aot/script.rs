//! What a build script writes, linked into a program that has neither Rust's standard library nor C's.
#![cfg(target_arch = "x86_64")]

use std::env;
use std::process::Command;

use tracelift::aot;
use tracelift::prelude::*;

use super::runner::Folder;

/// Its exit status is the number of the first thing that is wrong.
const PROGRAM: &str = r#"
#![no_std]
#![no_main]
#![deny(warnings, missing_docs)]
//! A program.

/// Libraries of errors have such names too.
#[allow(dead_code, non_snake_case)]
mod shadowed {
    fn Ok() {}
    fn Err() {}
    include!("tanh.rs");
}
use shadowed::tanh;

include!("pick.rs");
include!("large.rs");
include!("pick_error.rs");
include!("pick_raw.rs");

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    exit(9)
}

fn exit(status: usize) -> ! {
    unsafe { core::arch::asm!("syscall", in("rax") 60, in("rdi") status, options(noreturn)) }
}

core::arch::global_asm!(".globl _start", "_start: call {}", sym start);

extern "C" fn start() -> ! {
    static mut LARGE: [f32; 50_000] = [0.0; 50_000];
    static mut WORKSPACE: [u8; LARGE_WORKSPACE_BYTES] = [0; LARGE_WORKSPACE_BYTES];
    let (large, workspace) = unsafe { (&mut *&raw mut LARGE, &mut *&raw mut WORKSPACE) };
    let table = [[1, 2, 3], [4, 5, 6]];
    let holds = [
        tanh(0.0) == Ok(1.0),
        pick_error(1.0) == Ok(-1.0) && pick_raw(2.0) == Ok(-2.0),
        matches!(pick(&table, 1, [1.0, 2.0]), Ok(([4, 5, 6], [false, true, true], [-3.0, 4.0], 0x3c00))),
        pick(&table, 2, [0.0; 2]).is_err_and(|message| matches!(message.as_bytes(), [.., b'0'..=b'9'])),
        large_into(2.0, large, &mut []).is_err() && large_into(2.0, large, workspace).is_ok() && large[49_999] == 99_998.0,
    ];
    exit(holds.iter().position(|holds| !holds).map_or(0, |position| position + 1))
}
"#;

/// The test starts itself again, with the variables that Cargo gives to a build script.
#[test]
fn a_wrapper_links_into_a_program_with_no_library() {
    if env::var_os("OUT_DIR").is_some() {
        // Its symbol is not its name, so it may be called as a function of C's is.
        aot::define("tanh", grad(|x: &Array| x.tanh()))(&array(0.0)).link().unwrap();
        let pick =
            |table: &Array, i: &Array, z: &Array| (table.at(s![i]), table.at(s![i]).greater(4), z * z, i.astype(F16));
        aot::define("pick", pick)(&zeros([2, 3], I16), &zeros([], U8), &zeros([], C64)).link().unwrap();
        for name in ["pick_error", "pick_raw"] {
            aot::define(name, |x: &Array| -x)(&array(0.0)).link().unwrap();
        }
        return aot::define("large", |x: &Array| x * arange(50_000, F32))(&zeros([], F32)).link().unwrap();
    }
    let (folder, mut script) = (Folder::new(), Command::new(env::current_exe().unwrap()));
    script
        .args(["--nocapture", "aot::script::"])
        .env("OUT_DIR", folder.path())
        .env("TARGET", "x86_64-unknown-linux-gnu");
    let printed = script.envs([("CARGO_PKG_NAME", "a-b"), ("CARGO_PKG_VERSION", "1.0.0+c")]).output().unwrap().stdout;
    assert!(
        String::from_utf8(printed).unwrap().contains(&format!("rustc-link-search=native={}", folder.path().display()))
    );

    folder.write("main.rs", PROGRAM);
    folder.command(
        "rustc --edition 2021 -O -C panic=abort -C relocation-model=static -C link-arg=-nostdlib -C link-arg=-static -L . main.rs",
    );
    folder.command("./main");
}
