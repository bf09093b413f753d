//! Looks for cliffs: lengths of an axis at which an element costs twice what it does at the next length.
//!
//! Run it with `cargo bench --bench sweep -- [KIND or TYPE or LENGTH or FIRST..LAST]...`. With `--costs` it prints
//! every cost too.

mod kinds;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use kinds::{Inputs, KINDS, Kind};
use tracelift::prelude::*;

/// The elements at every length: enough to hide the cost of a call, and too few for memory to hide that of the code.
const ELEMENTS: usize = 1 << 18;
/// The ratio of neighbours' costs that is a cliff.
const CLIFF: f64 = 2.0;
/// The ratio from which a first measurement may hide one.
const SUSPECT: f64 = 1.6;
/// The least time for which a case is called over and over.
const BATCH: Duration = Duration::from_millis(2);
/// How often two neighbours that look like a cliff are measured again, in turn.
const RETRIALS: usize = 9;
const TYPES: [DType; 4] = [F32, F64, F16, BF16];

/// What the command line asks for.
#[derive(Default)]
struct Choice {
    kinds: Vec<Kind>,
    types: Vec<DType>,
    lengths: Vec<usize>,
    shows_costs: bool,
}

impl Choice {
    /// Gives back the first word that means nothing. Where no word chooses, all are taken.
    fn parse(words: impl Iterator<Item = String>) -> Result<Choice, String> {
        let mut choice = Choice::default();
        // Cargo adds the flag `--bench`.
        for word in words.filter(|word| word != "--bench") {
            let (first, last) = word.split_once("..").unwrap_or((&word, &word));
            if let (Ok(first @ 1..), Ok(last @ 1..=ELEMENTS)) = (first.parse(), last.parse()) {
                choice.lengths.extend(first..=last);
            } else if let Some(&kind) = KINDS.iter().find(|kind| kind.0 == word) {
                choice.kinds.push(kind);
            } else if let Some(&dtype) = TYPES.iter().find(|dtype| dtype.to_string() == word) {
                choice.types.push(dtype);
            } else if word == "--costs" {
                choice.shows_costs = true;
            } else {
                return Err(word);
            }
        }
        let around_powers = (7..=12).flat_map(|power| (1 << power) - 1..=(1 << power) + 1);
        fill(&mut choice.lengths, (1..=70).chain(around_powers));
        fill(&mut choice.kinds, KINDS);
        fill(&mut choice.types, TYPES);
        Ok(choice)
    }
}

fn fill<T>(chosen: &mut Vec<T>, all: impl IntoIterator<Item = T>) {
    if chosen.is_empty() {
        chosen.extend(all);
    }
}

/// One program at one length.
struct Case<'a> {
    length: usize,
    inputs: &'a Inputs,
    function: Func<'static, fn(Inputs) -> Array>,
    /// The nanoseconds for an element.
    cost: f64,
}

impl Case<'_> {
    fn new((_, program): Kind, length: usize, inputs: &Inputs) -> Case<'_> {
        let case = Case { length, inputs, function: jit(program), cost: 0.0 };
        (case.function)(inputs);
        Case { cost: case.measure(), ..case }
    }

    /// The cost of the quickest call of a batch.
    fn measure(&self) -> f64 {
        let (batch, mut least) = (Instant::now(), Duration::MAX);
        while batch.elapsed() < BATCH {
            let call = Instant::now();
            (self.function)(self.inputs);
            least = least.min(call.elapsed());
        }
        least.as_secs_f64() * 1e9 / self.inputs.elements() as f64
    }
}

fn ratio([a, b]: [f64; 2]) -> f64 {
    a.max(b) / a.min(b)
}

/// The costs of two neighbours, if they are a cliff. A busy machine changes its speed from one moment to the next, so the
/// verdict is that of the median of several trials, in each of which both are measured.
fn cliff([a, b]: [&Case; 2]) -> Option<[f64; 2]> {
    (a.length + 1 == b.length && ratio([a.cost, b.cost]) >= SUSPECT).then_some(())?;
    let mut trials = [(); RETRIALS].map(|()| [a.measure(), b.measure()]);
    trials.sort_by(|x, y| (x[0] / x[1]).total_cmp(&(y[0] / y[1])));
    Some(trials[RETRIALS / 2]).filter(|&costs| ratio(costs) >= CLIFF)
}

/// Prints the cliffs of one kind in one type, and gives their number.
fn sweep(kind: Kind, dtype: DType, inputs: &[Inputs], choice: &Choice) -> usize {
    let case = |(&length, inputs)| Case::new(kind, length, inputs);
    let cases: Vec<Case> = choice.lengths.iter().zip(inputs).map(case).collect();
    if choice.shows_costs {
        let costs: Vec<String> = cases.iter().map(|case| format!("{}:{:.3}", case.length, case.cost)).collect();
        println!("{} {dtype}  {}", kind.0, costs.join(" "));
    }
    let report = |pair: &[Case]| {
        let ([a, b], length) = (cliff([&pair[0], &pair[1]])?, pair[0].length);
        println!("cliff: {} {dtype} takes {a:.2} ns at {length}, and {b:.2} ns at {}", kind.0, length + 1);
        Some(())
    };
    cases.windows(2).filter_map(report).count()
}

fn main() -> ExitCode {
    let choice = match Choice::parse(std::env::args().skip(1)) {
        Ok(choice) => choice,
        Err(word) => {
            eprintln!("`{word}` is no length, no range such as `2..17`, no float type, and none of these kinds:");
            eprintln!("  {}", KINDS.map(|kind| kind.0).join(" "));
            return ExitCode::FAILURE;
        }
    };
    let mut cliffs = 0;
    for &dtype in &choice.types {
        let noise = Key::new(0).normal([ELEMENTS], dtype);
        let inputs: Vec<Inputs> = choice.lengths.iter().map(|&length| Inputs::new(&noise, length)).collect();
        cliffs += choice.kinds.iter().map(|&kind| sweep(kind, dtype, &inputs, &choice)).sum::<usize>();
    }
    println!("{cliffs} cliffs");
    if cliffs == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
