//! Moving lanes, and the moves that cancel or merge.

use smallvec::SmallVec;

use super::{Builder, INDEX};
use crate::loop_ir::{Op, Type, Value};

impl Builder {
    /// A value with `lanes` lanes, from one that has as many or one.
    pub fn splat(&mut self, x: Value, lanes: usize) -> Value {
        let from = self.ty(x);
        if from.lanes == lanes {
            return x;
        }
        debug_assert!(from.lanes == 1 && from != INDEX, "a splat of {from:?} to {lanes} lanes");
        let ty = Type { lanes, ..from };
        match *self.op(x) {
            Op::Constant(bits) => self.uniform(ty, bits),
            Op::Extract(vector, lane) => self.share(Op::Shuffle(vector, vector, vec![lane as u8; lanes].into()), ty),
            _ => self.share(Op::Splat(x), ty),
        }
    }

    pub fn extract(&mut self, x: Value, lane: usize) -> Value {
        let Type { kind, lanes } = self.ty(x);
        match (self.lane(x, lane), self.op(x)) {
            _ if lanes == 1 => x,
            (Some(bits), _) => self.constant(kind, bits),
            (_, &Op::Splat(scalar)) => scalar,
            _ => self.share(Op::Extract(x, lane), Type { kind, lanes: 1 }),
        }
    }

    /// Lane `i` is lane `pattern[i]` of the lanes of `x` followed by those of `y`.
    pub fn shuffle(&mut self, x: Value, y: Value, pattern: &[u8]) -> Value {
        let lanes = pattern.len();
        let ty = Type { lanes, ..self.common_type(x, y) };
        let operands = [x, y].map(|operand| self.conform(operand, ty));
        if let Some((x, y, pattern)) = self.composed(operands, pattern) {
            return self.shuffle(x, y, &pattern);
        }
        if let Some(halves) = self.halves_of_joins(operands, pattern) {
            return self.assemble(
                ty.kind,
                &(0..lanes).map(|lane| Some((halves[2 * lane / lanes], lane % (lanes / 2)))).collect::<Vec<_>>(),
            );
        }
        let sources =
            pattern.iter().map(|&source| (operands[usize::from(source) / lanes], usize::from(source) % lanes));
        if let Some(&whole) = operands.iter().find(|&&whole| sources.clone().eq((0..lanes).map(|lane| (whole, lane)))) {
            return whole;
        }
        match sources.map(|(operand, lane)| self.lane(operand, lane)).collect::<Option<SmallVec<[u64; 16]>>>() {
            Some(bits) => self.lanes(ty.kind, &bits),
            None => self.share(Op::Shuffle(operands[0], operands[1], pattern.into()), ty),
        }
    }

    /// One shuffle in place of a shuffle of shuffles, if they have only two sources. Under AVX-512 any pattern is one
    /// instruction, whereas elsewhere two simple ones may be quicker than the pattern that they make.
    fn composed(&self, operands: [Value; 2], pattern: &[u8]) -> Option<(Value, Value, SmallVec<[u8; 16]>)> {
        let lanes = pattern.len();
        let inner = operands.map(|operand| match self.op(operand) {
            Op::Shuffle(x, ..) if self.ty(*x).lanes != lanes => None,
            Op::Shuffle(x, y, inner) if x == y || operands[0] == operands[1] => Some(([*x, *y], inner)),
            _ => None,
        });
        let [x, y] = match inner {
            _ if self.width < 512 => return None,
            [None, None] => return None,
            [Some((sources, _)), _] if operands[0] == operands[1] => sources,
            _ => [0, 1].map(|side| inner[side].map_or(operands[side], |(sources, _)| sources[0])),
        };
        let source = |&lane: &u8| {
            let (side, lane) = (usize::from(lane) / lanes, usize::from(lane) % lanes);
            let lane = inner[side].map_or(lane, |(_, inner)| inner[lane].into());
            (if operands[0] == operands[1] { lane } else { side * lanes + lane % lanes }) as u8
        };
        Some((x, y, pattern.iter().map(source).collect()))
    }

    /// The two shorter vectors that a shuffle joins, if it takes whole halves of vectors that were joined from such.
    fn halves_of_joins(&self, operands: [Value; 2], pattern: &[u8]) -> Option<[Value; 2]> {
        let half = Some(pattern.len() / 2).filter(|&half| half > 1)?;
        let is_run = |picks: &[u8]| picks.iter().copied().eq((picks[0]..).take(picks.len()));
        let part = |picks: &[u8]| {
            let number = usize::from(picks[0]) / half;
            let Op::Shuffle(x, y, joining) = self.op(operands[number / 2]) else { return None };
            let is_join = self.ty(*x).lanes == half && self.ty(*y).lanes == half && joining[0] == 0 && is_run(joining);
            (is_join && usize::from(picks[0]) == number * half && is_run(picks)).then_some([*x, *y][number % 2])
        };
        Some([part(&pattern[..half])?, part(&pattern[half..])?])
    }
}
