//! Reduces an angle by whole quarter turns, however large it is.

use std::f64::consts::FRAC_2_PI;

use super::coefficients::{HALF_PI, HALF_PI_POSITIVE, TWO_OVER_PI};
use super::double_word::DoubleWord;
use super::{Term, by_precision};
use crate::element::format::{Format, two_to};

/// An angle as `turns * π/2 + rest`, with `rest` within about ±π/4. Only the two low bits of `turns` are meaningful.
#[derive(Clone, Copy)]
pub(super) struct Quadrant<'a> {
    pub turns: Term<'a>,
    pub rest: Term<'a>,
}

impl<'a> Quadrant<'a> {
    pub fn of(x: Term<'a>) -> Self {
        let rounder = Format::of(x).rounder();
        let turns = x.mul_add(FRAC_2_PI, rounder);
        let rest = (0..3).fold(x, |rest, part| (turns - rounder).mul_add(-HALF_PI_POSITIVE.get(part, x), rest));
        let is_huge = x.abs().gt(by_precision(x, || two_to(15), || two_to(32)));
        // A sine and a cosine of one angle, which its derivative brings together, then share their polynomials too.
        let [turns, rest] = x.shared("quadrant", || is_huge.rarely([turns, rest], || reduce_huge(x)));
        Quadrant { turns: turns.bits(), rest }
    }
}

/// Payne and Hanek's method. With `x` an integer times a power of two, the leading bits of `2/π` add only whole turns,
/// so the next four words of it give the fraction of a turn, even for the floats nearest to a multiple of `π/2`.
fn reduce_huge<'a>(x: Term<'a>) -> [Term<'a>; 2] {
    let format = Format::of(x);
    let digits = format.fraction + 1;
    let exponent = ((x.abs().bits() >> format.fraction) - format.bias).max(0);
    let integer = x.significand().with_sign_of(x) * two_to(format.fraction);
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|word| {
        let start = (word * digits) as usize;
        let single = || exponent.look_up(&SINGLE_WORDS[start..], x.kind());
        let bits = by_precision(x, single, || exponent.look_up(&DOUBLE_WORDS[start..], x.kind()));
        DoubleWord::product(integer * two_to(2 - digits * (word + 1)), bits)
    });

    // Every step is exact until the last integer is gone, so nothing is lost where the rest cancels.
    let mut turns = x.like(format.rounder());
    let mut fraction = |y: Term<'a>| {
        turns = turns + y.round();
        y - y.round()
    };
    let leading = fraction((first.high * 0.25).round().mul_add(-4.0, first.high) + first.low);
    let sum = DoubleWord::sum(leading, fraction(second.high));
    let rest = DoubleWord::sum(fraction(sum.high), sum.low + second.low) + third.high + (third.low + fourth.high);
    // The last term makes NaN of an infinity.
    [turns, (rest * DoubleWord::constant(&HALF_PI, x)).rounded() + x.abs() * 0.0]
}

/// The word of `2/π` that a float with this exponent needs first, as an integer.
const fn word(exponent: usize, format: Format) -> u64 {
    let digits = format.fraction as usize + 1;
    let (mut word, mut place) = (0, exponent);
    while place < exponent + digits {
        let bit = match place.checked_sub(digits + 1) {
            Some(index) => (TWO_OVER_PI[index / 64] >> (63 - index % 64)) & 1,
            None => 0,
        };
        (word, place) = (2 * word + bit, place + 1);
    }
    word
}

macro_rules! words {
    ($name:ident, $float:ty, $format:expr) => {
        static $name: [$float; ($format.bias + 2 + 3 * ($format.fraction + 1)) as usize] = {
            let (mut words, mut exponent) = ([0.0; _], 0);
            while exponent < words.len() {
                words[exponent] = word(exponent, $format) as $float;
                exponent += 1;
            }
            words
        };
    };
}

words!(SINGLE_WORDS, f32, Format::F32);
words!(DOUBLE_WORDS, f64, Format::F64);
