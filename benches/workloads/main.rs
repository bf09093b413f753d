//! Times the workloads, and prints a JSON line for each, as `benches/peers/peer.py` does for JAX and PyTorch.
//!
//! Run it with `cargo bench --bench workloads -- [WORKLOAD or GROUP]...`. With `--profile` it prints the time of each
//! kernel in 100 calls instead, and with `--sizes` how the time for a unit of work changes at other sizes. With
//! `--plugin=PATH` it times them on the first device of a PJRT plugin.

mod definitions;

use std::process::ExitCode;
use std::time::Instant;

use definitions::{Case, GROUPS, Sizes, fingerprint};
use serde_json::json;
use tracelift::device::{self, Device};
use tracelift::prelude::*;

const BATCHES: usize = 11;
const BATCH_SECONDS: f64 = 0.05;

/// What is done with each workload, given its name.
type Action = Box<dyn Fn(&str, Make)>;

fn main() -> ExitCode {
    // Cargo adds the flag `--bench`.
    let (flags, wanted): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with("--"));
    let run: Action = match flags.iter().map(String::as_str).find(|&flag| flag != "--bench") {
        None => Box::new(measure),
        Some("--profile") => Box::new(profile),
        Some("--sizes") => Box::new(resize),
        Some(flag) if let Some(path) = flag.strip_prefix("--plugin=") => match Device::load(path) {
            Ok(device) => Box::new(move |name, make| measure_on(&device, name, make)),
            Err(error) => {
                eprintln!("{error}");
                return ExitCode::FAILURE;
            }
        },
        Some(unknown) => {
            eprintln!("`{unknown}` is not `--profile`, `--sizes` or `--plugin=PATH`");
            return ExitCode::FAILURE;
        }
    };
    let all =
        || GROUPS.iter().flat_map(|&(group, members)| members.iter().map(move |&(name, make)| (group, name, make)));
    if let Some(unknown) = wanted.iter().find(|word| all().all(|(group, name, _)| *word != group && *word != name)) {
        eprintln!("`{unknown}` is neither a group nor a workload. These are:");
        for (group, members) in GROUPS {
            eprintln!("  {group}: {}", members.iter().map(|member| member.0).collect::<Vec<_>>().join(" "));
        }
        return ExitCode::FAILURE;
    }

    // The peers start their runtimes like this too, so that no row pays for that. A vector starts both back ends.
    jit(|x: &Array| x - 1)(&array([0.0; 32]));
    for (group, name, make) in all() {
        if wanted.is_empty() || wanted.iter().any(|word| word == group || word == name) {
            run(name, make);
        }
    }
    ExitCode::SUCCESS
}

type Make = fn(Sizes) -> Box<dyn Case>;

fn profile(name: &str, make: Make) {
    let case = make(Sizes::Usual);
    Options::current().with_kernel_times(true).scope(|| case.run(100));
    println!("{name}\n{}", case.report());
}

fn resize(name: &str, make: Make) {
    let [usual, large, odd] = [Sizes::Usual, Sizes::Large, Sizes::Odd].map(|sizes| {
        let case = make(sizes);
        let (seconds, report) = (time(|repeats| case.run(repeats)).1, case.report());
        (seconds / case.work() as f64, (report.peak_bytes() - report.scratch_bytes()) as f64 / seconds / 1e9)
    });
    let [large_ratio, odd_ratio] = [large, odd].map(|other| other.0 / usual.0);
    println!("{name:22} large {large_ratio:.2} ({:.1} GB/s of arguments and results), odd {odd_ratio:.2}", large.1);
}

/// The seconds of the first call, and of the median call afterwards.
fn time(run: impl Fn(usize)) -> (f64, f64) {
    let seconds = |repeats: usize| {
        let start = Instant::now();
        run(repeats);
        start.elapsed().as_secs_f64() / repeats as f64
    };
    let first = seconds(1);
    let repeats = ((BATCH_SECONDS / seconds(3).max(1e-6)) as usize).max(1);
    seconds(2 * repeats);
    let mut batches = [repeats; BATCHES].map(seconds);
    batches.sort_by(f64::total_cmp);
    (first, batches[BATCHES / 2])
}

fn measure(name: &str, make: Make) {
    let case = make(Sizes::Usual);
    let (first, median) = time(|repeats| case.run(repeats));
    let outputs: Vec<_> = case.outputs().iter().map(fingerprint).collect();
    let row = json!({
        "name": name,
        "first_call_ms": first * 1e3,
        "median_us": median * 1e6,
        "kernels": case.report().kernels(),
        "peak_bytes": case.report().peak_bytes(),
        "outputs": outputs,
    });
    println!("{row}");
}

/// As for JAX, the arguments are on the device beforehand, and each call is waited for.
fn measure_on(device: &Device, name: &str, make: Make) {
    let (program, arguments) = make(Sizes::Usual).program();
    let function = device.jit(|leaves: &Vec<Array>| program.call(&leaves.iter().collect::<Vec<_>>()));
    let arguments = device.put(&arguments);
    let call = |_| device::wait(&function(&arguments)).unwrap_or_else(|error| panic!("{name}: {error}"));
    let (first, median) = time(|repeats| (0..repeats).for_each(call));
    let outputs: Vec<_> = function(&arguments).iter().map(fingerprint).collect();
    let row = json!({
        "name": name,
        "first_call_ms": first * 1e3,
        "median_us": median * 1e6,
        "platform": device.platform(),
        "kind": device.kind(),
        "outputs": outputs,
    });
    println!("{row}");
}
