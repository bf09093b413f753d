//! Times generated kernels against the best that Rust has ahead of time. `benches/README.md` says how to run it.

mod gelu;
mod matmul;

use std::process::ExitCode;
use std::time::Instant;

const BATCHES: usize = 11;
const BATCH_SECONDS: f64 = 0.02;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let passes = match arguments.split_first() {
        Some((name, [])) if name == "gelu" => gelu::compare(),
        Some((name, words)) if name == "matmul" => matmul::compare(words),
        _ => {
            eprintln!("give `gelu`, or `matmul` and any words that the rows to run must contain");
            false
        }
    };
    if passes { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The median seconds of a call of each function. Their batches alternate, so that a busy spell slows both.
fn seconds(mut functions: [&mut dyn FnMut(); 2]) -> [f64; 2] {
    let mut batch = |side: usize, repeats: usize| {
        let start = Instant::now();
        (0..repeats).for_each(|_| functions[side]());
        start.elapsed().as_secs_f64() / repeats as f64
    };
    let repeats = [0, 1].map(|side| {
        batch(side, 1);
        (BATCH_SECONDS / batch(side, 3)).ceil() as usize
    });
    let batches = [(); BATCHES].map(|()| [0, 1].map(|side| batch(side, repeats[side])));
    [0, 1].map(|side| {
        let mut times = batches.map(|batch| batch[side]);
        times.sort_by(f64::total_cmp);
        times[BATCHES / 2]
    })
}

/// Numbers from -1 to 1 in no order, with so few digits that a sum of products of them is exact in `f32`.
fn noise(count: usize, seed: u64) -> impl Iterator<Item = f32> {
    let mix = |bits: u64| (bits ^ (bits >> 29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (seed << 32..).take(count).map(move |position| (mix(mix(position)) as i64 >> 59) as f32 / 16.0)
}
