//! Whatever is done to a text, parsing it gives an error or a program that is sound and prints back.

use tracelift_ir::Program;

use crate::VERSION_1;

/// A linear congruential generator.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

#[test]
fn mutated_texts_are_refused_or_sound() {
    let tokens: Vec<_> = VERSION_1.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let odd = ["", "0", "-1,", "4294967296", "9223372036854775807", "\"", "\\", "é", "(", "fn", "\n", "\0"];
    let (mut random, mut accepted) = (Random(0), 0);
    for _ in 0..2000 {
        let mut mutant = tokens.clone();
        for _ in 0..=random.below(2) {
            let source = if random.below(2) == 0 { &tokens[..] } else { &odd };
            mutant[random.below(tokens.len())] = source[random.below(source.len())];
        }
        if let Ok(program) = mutant.concat().parse::<Program>() {
            program.verify().unwrap();
            let text = program.to_string();
            assert_eq!(text.parse::<Program>().unwrap().to_string(), text);
            accepted += 1;
        }
    }
    assert!(accepted > 20, "only {accepted} mutants reached the verifier");
}
