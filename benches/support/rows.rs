//! What `library` and `science` share: choosing rows by name, and timing each as one jitted call.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::Instant;

use serde_json::{Value, json};
use tracelift::prelude::*;

const BATCHES: usize = 7;
const BATCH_SECONDS: f64 = 0.04;

/// A name, its inputs, and what is jitted and timed.
pub type Row<Y> = (&'static str, fn() -> Vec<Array>, fn(&[Array]) -> Y);

/// Prints a JSON line for each row that the command line names, or else for all. Its `field` holds the `summary` of the
/// row's output.
pub fn run<Y: Tree + 'static>(rows: &[Row<Y>], field: &str, summary: fn(&Y) -> Value) -> ExitCode {
    // Cargo adds the flag `--bench`.
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let names: Vec<&str> = rows.iter().map(|row| row.0).collect();
    if let Some(unknown) = wanted.iter().find(|word| !names.contains(&word.as_str())) {
        eprintln!("`{unknown}` is not a benchmark. These are: {}", names.join(" "));
        return ExitCode::FAILURE;
    }
    for &(name, make, f) in rows.iter().filter(|row| wanted.is_empty() || wanted.iter().any(|word| word == row.0)) {
        let (inputs, compiled) = (make(), jit(|inputs: &Vec<Array>| f(inputs)));
        let start = Instant::now();
        let output = compiled(&inputs);
        let (first_ms, summary) = (start.elapsed().as_secs_f64() * 1e3, summary(&output));
        drop(output);
        let median_us = median_seconds(|| drop(black_box(compiled(&inputs)))) * 1e6;
        println!("{}", json!({ "name": name, "first_call_ms": first_ms, "median_us": median_us, field: summary }));
    }
    ExitCode::SUCCESS
}

fn median_seconds(call: impl Fn()) -> f64 {
    let seconds = |repeats: usize| {
        let start = Instant::now();
        (0..repeats).for_each(|_| call());
        start.elapsed().as_secs_f64() / repeats as f64
    };
    let repeats = ((BATCH_SECONDS / seconds(2)) as usize).max(1);
    let mut batches = [repeats; BATCHES].map(seconds);
    batches.sort_by(f64::total_cmp);
    batches[BATCHES / 2]
}
