//! The program asserts its own results.

use std::process::Command;

#[test]
fn the_program_passes_and_its_caught_error_is_silent() {
    let output = Command::new(env!("CARGO_BIN_EXE_tracelift-dependent")).output().expect("the program starts");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("tanh"), "it prints the gradient's program");
}
