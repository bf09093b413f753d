//! Any text is refused by the parser of the IR, or gives a sound program.

#![no_main]

#[path = "../../tests/suite/stablehlo/exercise.rs"]
mod exercise;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(program) = text.parse() {
        exercise::check_forms(&program);
        exercise::check_run(&program);
    }
});
