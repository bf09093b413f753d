//! Whatever is done to a text, parsing it gives an error or a sound program.

use tracelift::stablehlo;

use super::exercise::{check_forms, check_run};
use super::{PRIMITIVES, recorded, recorded_names};

const ODD_TOKENS: [&str; 12] =
    ["", "0", "1", "2", "-1", "4294967296", "9223372036854775807", "\"", "é", "(", "}", "\n"];

/// A linear congruential generator.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    /// Replaces a token. Most often a number replaces a number, which gets past the syntax to the rules.
    fn mutate(&mut self, text: &str) -> String {
        let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
        let tokens = text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && class(a) == class(b));
        let mut tokens: Vec<_> = tokens.map(|token| str::from_utf8(token).unwrap()).collect();
        let numbers: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at].parse::<u16>().is_ok()).collect();
        let (at, new) = match self.below(4) {
            0 => (self.below(tokens.len()), tokens[self.below(tokens.len())]),
            1 => (self.below(tokens.len()), ODD_TOKENS[self.below(ODD_TOKENS.len())]),
            _ => (numbers[self.below(numbers.len())], ODD_TOKENS[1 + self.below(6)]),
        };
        let old = std::mem::replace(&mut tokens[at], new);
        if self.below(4) == 0 {
            // A size that changes everywhere often leaves a well-typed program.
            tokens.iter_mut().filter(|token| **token == old).for_each(|token| *token = new);
        }
        tokens.concat()
    }
}

/// Tries mutants of each text, and runs a few of those that are accepted and differ.
fn check_mutants(texts: &[String], each: usize, parse: impl Fn(&str) -> Option<tracelift::Program>) {
    let (mut random, mut changed, mut run) = (Random(0), 0, 0);
    for text in texts {
        let (original, quota) = (parse(text).unwrap().to_string(), run + each.div_ceil(100));
        for _ in 0..each {
            if let Some(program) = parse(&random.mutate(text)).filter(|program| program.to_string() != original) {
                check_forms(&program);
                changed += 1;
                run += usize::from(run < quota && check_run(&program));
            }
        }
    }
    assert!(changed > 30 && run > 8, "only {changed} mutants were new programs, and {run} were run");
}

#[test]
fn mutated_stablehlo_is_refused_or_sound() {
    let mut texts: Vec<_> = recorded_names().iter().map(|name| recorded(name)).collect();
    texts.push(stablehlo::export(&PRIMITIVES.parse().unwrap()).unwrap());
    check_mutants(&texts, 100, |text| stablehlo::import(text).ok());
}

#[test]
fn mutated_ir_is_refused_or_sound() {
    // A `while` might never end.
    let (start, end) = (PRIMITIVES.find("  doubled:").unwrap(), PRIMITIVES.find("  total:").unwrap());
    let text = [&PRIMITIVES[..start], &PRIMITIVES[end..]].concat().replace(" doubled,", "");
    check_mutants(&[text], 1000, |text| text.parse().ok());
}

#[test]
fn fuzz_seeds_reach_the_compiler() {
    for seed in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds")).unwrap() {
        let text = std::fs::read_to_string(seed.unwrap().path()).unwrap();
        assert!(check_run(&text.parse().unwrap()), "{text}");
    }
}
