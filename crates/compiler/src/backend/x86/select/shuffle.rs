//! Shuffles. Each is seen as a pattern of 32-bit words, and gets the cheapest instruction that makes that pattern.
//!
//! A *quad* is 128 bits, or four words. Instructions that stay within quads are the quickest.

use smallvec::SmallVec;

use super::Selector;
use crate::backend::x86::machine::Operand::{Any, Byte, Memory, Use};
use crate::backend::x86::machine::{Class, Reg};
use crate::backend::x86::opcodes::*;
use crate::loop_ir::{Kind, Type, Value};

/// The number of the first word of the second source.
pub(super) const SECOND: usize = 16;

/// The source of each word, unless any will do.
type Pattern = SmallVec<[Option<usize>; 16]>;

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, x: Value, y: Value, lanes: &[u8]) -> Reg {
        let ty = self.function.ty(x);
        let repeats =
            lanes.len() > ty.lanes && (0..).zip(lanes).all(|(lane, &pick)| usize::from(pick) == lane % ty.lanes);
        let is_only_use = x == y && self.state(x).uses == 2;
        if let Some(address) =
            self.state(x).address.take_if(|at| repeats && is_only_use && ty.bytes() == 16 && !at.broadcast)
        {
            return self.vector(BROADCAST_QUAD, lanes.len() * ty.kind.size(), &[Memory(address)]);
        }
        let words = ty.kind.size() / 4;
        let pattern = lanes.iter().flat_map(|&lane| {
            let lane = usize::from(lane);
            let first = if lane < ty.lanes { lane * words } else { SECOND + (lane - ty.lanes) * words };
            (first..first + words).map(Some)
        });
        let (x, y) = (self.reg(x), self.reg(y));
        self.rearrange(x, y, &pattern.collect::<Pattern>())
    }

    pub(super) fn rearrange(&mut self, x: Reg, y: Reg, pattern: &[Option<usize>]) -> Reg {
        let picks = || pattern.iter().flatten();
        let result_words = pattern.len().max(4);
        let words = picks().map(|pick| pick % SECOND + 1).fold(result_words, usize::max).next_power_of_two();
        let (x, y) = (x.view(4 * words), y.view(4 * words));
        let mut pattern = Pattern::from_slice(pattern);
        pattern.resize(words, None);
        let result = if x.var == y.var || picks().all(|&pick| pick < SECOND) {
            self.permute(x, &map(&pattern, |pick| Some(pick % SECOND)), result_words)
        } else if picks().all(|&pick| pick >= SECOND) {
            self.permute(y, &map(&pattern, |pick| Some(pick % SECOND)), result_words)
        } else {
            self.interleave(x, y, &pattern)
        };
        result.view(4 * result_words)
    }

    /// A shuffle of one source, of which the first `wanted` words matter.
    fn permute(&mut self, x: Reg, pattern: &[Option<usize>], wanted: usize) -> Reg {
        let bytes = x.size();
        if fits(pattern, |word| word) {
            return x;
        }
        let part = pattern.iter().flatten().next().map_or(0, |pick| pick / wanted);
        if part > 0 && pattern.iter().flatten().all(|pick| pick / wanted == part) {
            let opcode = if wanted == 4 { EXTRACT_128 } else { EXTRACT_256 };
            let extracted = self.variable(Class::Vector, 4 * wanted, None);
            self.define(opcode.code(self.evex, bytes), extracted, &[Use(x), Byte(part as u8)]);
            return self.rearrange(extracted, extracted, &map(&pattern[..wanted], |pick| Some(pick % wanted)));
        }
        if let Some(local) = within_quads(pattern) {
            self.vector(PERMUTE_IN_QUADS, bytes, &[Any(x), Byte(selector(&local, 2))])
        } else if let (32, Some(pairs)) = (bytes, in_groups(pattern, 2)) {
            self.vector(PERMUTE_PAIRS, bytes, &[Any(x), Byte(selector(&pairs, 2))])
        } else if let Some(quads) = in_groups(pattern, 4) {
            self.vector(SHUFFLE_QUADS, bytes, &[Use(x), Use(x), Byte(selector(&quads, 2))])
        } else {
            let positions = self.words(Kind::I32, pattern, |pick| pick);
            self.apply(PERMUTE, positions, x)
        }
    }

    /// A shuffle that needs both sources.
    fn interleave(&mut self, x: Reg, y: Reg, pattern: &[Option<usize>]) -> Reg {
        if fits(&map(pattern, |pick| Some(pick % SECOND)), |word| word) {
            return self.blend_words(x, y, pattern);
        }
        let swapped = map(pattern, |pick| Some(pick ^ SECOND));
        if let Some(result) = self.in_one_step(x, y, pattern).or_else(|| self.in_one_step(y, x, &swapped)) {
            return result;
        }
        if self.evex {
            let positions = self.words(Kind::I32, pattern, |pick| pick % SECOND + pick / SECOND * pattern.len());
            return self.update(PERMUTE_TWO.code(true, x.size()), x, &[Use(positions), Any(y)]);
        }
        let [x, y] = [(x, pattern), (y, &swapped)].map(|(source, pattern)| {
            self.rearrange(source, source, &map(pattern, |pick| (pick < SECOND).then_some(pick)))
        });
        self.blend_words(x, y, pattern)
    }

    /// The shuffle, if an instruction that needs no constant makes it of the sources in this order.
    fn in_one_step(&mut self, x: Reg, y: Reg, pattern: &[Option<usize>]) -> Option<Reg> {
        let (opcode, immediate) = if let Some(local) = within_quads(pattern) {
            for (opcode, first) in [(UNPACK_LOW, 0), (UNPACK_HIGH, 2)] {
                if fits(&local, |word| word % 2 * SECOND + first + word / 2) {
                    return Some(self.apply(opcode, x, y));
                }
            }
            (SHUFFLE, is_half_of_each(&local, SECOND).then(|| selector(&local, 2))?)
        } else {
            let quads = in_groups(pattern, 4)?;
            let immediate = match self.evex {
                true => is_half_of_each(&quads, SECOND / 4).then(|| selector(&quads, quads.len().ilog2()))?,
                false => selector(&map(&quads, |quad| Some(quad % 2 + quad / (SECOND / 4) * 2)), 4),
            };
            (SHUFFLE_QUADS, immediate)
        };
        Some(self.vector(opcode, x.size(), &[Use(x), Any(y), Byte(immediate)]))
    }

    /// Each word from its own place in the source that the pattern names.
    fn blend_words(&mut self, x: Reg, y: Reg, pattern: &[Option<usize>]) -> Reg {
        if self.evex {
            let mask = self.words(Kind::Mask32, pattern, |pick| pick / SECOND);
            return self.blend(Type { kind: Kind::F32, lanes: pattern.len() }, mask, Any(y), x);
        }
        let sources = selector(&map(pattern, |pick| Some(pick / SECOND)), 1);
        self.vector(BLEND_BY, x.size(), &[Use(x), Any(y), Byte(sources)])
    }

    /// A constant with a lane for each word of a pattern.
    fn words(&mut self, kind: Kind, pattern: &[Option<usize>], lane: impl Fn(usize) -> usize) -> Reg {
        let lanes: SmallVec<[u64; 16]> = pattern.iter().map(|pick| pick.map_or(0, &lane) as u64).collect();
        self.constant(Type { kind, lanes: lanes.len() }, &lanes)
    }
}

fn map(pattern: &[Option<usize>], change: impl Fn(usize) -> Option<usize>) -> Pattern {
    pattern.iter().map(|pick| pick.and_then(&change)).collect()
}

fn fits(pattern: &[Option<usize>], expected: impl Fn(usize) -> usize) -> bool {
    pattern.iter().enumerate().all(|(word, pick)| pick.is_none_or(|pick| pick == expected(word)))
}

/// Whether the lower half comes from the first source, and the upper from the one whose numbers start at `second`.
fn is_half_of_each(pattern: &[Option<usize>], second: usize) -> bool {
    fits(&map(pattern, |pick| Some(pick / second)), |place| 2 * place / pattern.len())
}

/// The low bits of each pick, packed into an immediate.
fn selector(pattern: &[Option<usize>], bits: u32) -> u8 {
    pattern.iter().rev().fold(0, |packed, pick| packed << bits | (pick.unwrap_or(0) % (1 << bits)) as u8)
}

/// The pattern of the first quad, if each quad makes the same one from its own place in the sources.
fn within_quads(pattern: &[Option<usize>]) -> Option<Pattern> {
    summarise(pattern, 4, |word, pick| (pick % SECOND / 4 == word / 4).then(|| (word % 4, pick - word / 4 * 4)))
}

/// The same pattern in aligned groups of words, if it keeps them whole.
fn in_groups(pattern: &[Option<usize>], size: usize) -> Option<Pattern> {
    summarise(pattern, pattern.len() / size, |word, pick| {
        (pick % size == word % size).then(|| (word / size, pick / size))
    })
}

/// A shorter pattern, if every word and its pick imply a place in it and a pick there, and they all agree.
fn summarise(
    pattern: &[Option<usize>],
    length: usize,
    implies: impl Fn(usize, usize) -> Option<(usize, usize)>,
) -> Option<Pattern> {
    let mut summary = Pattern::from_elem(None, length);
    for (word, pick) in pattern.iter().enumerate().filter_map(|(word, pick)| Some((word, (*pick)?))) {
        let (place, pick) = implies(word, pick)?;
        if summary[place].replace(pick).is_some_and(|earlier| earlier != pick) {
            return None;
        }
    }
    Some(summary)
}
