//! Random operations, with their operands brought into the range where they are defined.

use super::{Generator, INDEX, KINDS};
use tracelift_compiler::loop_ir::{Binary, Comparison, Kind, Type, Unary, Value};

impl Generator {
    /// A value in scope, a constant, a load or, above depth 0, an operation.
    pub(super) fn value(&mut self, ty: Type, depth: usize) -> Value {
        let known: Vec<_> = self.in_scope.iter().copied().filter(|&value| self.b.ty(value) == ty).collect();
        match self.random.below(8) {
            0..3 if depth > 0 => self.operation(ty, depth - 1),
            0..6 if !known.is_empty() => self.random.pick(&known),
            6 => self.constant(ty),
            _ => self.plain_load(ty),
        }
    }

    /// An integer that has only bits of `bits`.
    pub(super) fn bounded(&mut self, ty: Type, bits: u64) -> Value {
        let (value, bits) = (self.value(ty, 0), self.b.constant(ty.kind, bits));
        self.b.binary(Binary::And, value, bits)
    }

    /// An index that is 0 or 1.
    pub(super) fn flag(&mut self, depth: usize) -> Value {
        let ty = self.usual_type();
        let truth = self.comparison(if ty.kind.is_mask() { INDEX } else { ty }, depth - 1);
        let truth = if ty.kind.is_mask() { self.value(ty, depth - 1) } else { truth };
        self.b.any(truth)
    }

    /// The value, with a number for each NaN, whose bits the back ends need not agree on.
    pub(super) fn without_nan(&mut self, x: Value) -> Value {
        let kind = self.b.ty(x).kind;
        if !kind.is_float() {
            return x;
        }
        let (is_nan, number) = (self.b.compare(Comparison::Unordered, x, x), self.float(kind, 1.25));
        self.b.select(is_nan, number, x)
    }

    /// One of the kinds of which a register holds this many lanes.
    pub(super) fn fitting(&mut self, kinds: &[Kind], lanes: usize) -> Kind {
        let fits =
            |kind: &Kind| if *kind == Kind::Index { lanes == 1 } else { 8 * kind.size() * lanes <= self.b.width() };
        self.random.pick(&kinds.iter().copied().filter(fits).collect::<Vec<_>>())
    }

    pub(super) fn operation(&mut self, ty: Type, depth: usize) -> Value {
        let Type { kind, lanes } = ty;
        let has_bits = ty != INDEX && !kind.is_mask();
        match self.random.below(16) {
            0 => self.unary(ty, depth),
            1 => self.conversion(ty, depth),
            2 => {
                let mask = Type { kind: kind.mask(), lanes };
                let condition = if ty == INDEX { self.flag(1) } else { self.value(mask, depth) };
                let [x, y] = [(); 2].map(|()| self.value(ty, depth));
                self.b.select(condition, x, y)
            }
            3 if ty == INDEX => self.flag(depth + 1),
            3 if lanes > 1 => {
                let scalar = self.value(Type { kind, lanes: 1 }, depth);
                self.b.splat(scalar, lanes)
            }
            3 if has_bits => {
                let lanes = (self.b.width() / 8 / kind.size()) >> self.random.below(2);
                let vector = self.value(Type { kind, lanes }, depth);
                self.b.extract(vector, self.random.below(lanes))
            }
            4 if has_bits => {
                let float = if kind.size() == 4 { Kind::F32 } else { Kind::F64 };
                let x = self.value(Type { kind: if kind.is_float() { kind.integer() } else { float }, lanes }, depth);
                let x = self.without_nan(x);
                self.b.bitcast(x, kind)
            }
            6 if has_bits && self.random.one_in(2) => self.assembled(ty, depth),
            5 | 6 if has_bits => {
                let ([x, y], pattern) = ([(); 2].map(|()| self.value(ty, depth)), self.pattern(lanes));
                self.b.shuffle(x, y, &pattern)
            }
            7 | 8 if !kind.is_mask() => {
                let access = self.any_access(ty);
                self.b.load(access, ty)
            }
            9..12 if kind.is_float() => {
                let [x, y, z] = [(); 3].map(|()| self.value(ty, depth));
                self.b.mul_add(x, y, z)
            }
            9 | 10 if kind == Kind::I32 && lanes > 1 => {
                let [x, y, z] = [(); 3].map(|()| self.value(ty, depth));
                let has_quads = self.has_vnni && ty.bytes() > 16 && self.random.one_in(2);
                let pairs =
                    if ty.bytes() > 16 && self.random.one_in(3) { Binary::DotBytePairs } else { Binary::DotPairs };
                let dot = self.b.binary(if has_quads { Binary::DotQuads } else { pairs }, x, y);
                if self.random.one_in(3) { dot } else { self.b.binary(Binary::Add, dot, z) }
            }
            11 if kind == Kind::I32 && lanes >= 4 => self.within_lanes(ty, depth),
            4..12 if kind.is_mask() => {
                let kind =
                    self.random.pick(if kind.size() == 4 { &[Kind::I32, Kind::F32] } else { &[Kind::I64, Kind::F64] });
                self.comparison(Type { kind, lanes }, depth)
            }
            _ => self.binary(ty, depth),
        }
    }

    /// An operation on the bytes, or the pairs of them, inside the lanes.
    fn within_lanes(&mut self, ty: Type, depth: usize) -> Value {
        use Binary::*;
        let x = self.value(ty, depth);
        if self.random.one_in(3) {
            let pick = |_| Some(self.random.below(20) as u8).filter(|&byte| byte < 16);
            let pattern: Vec<_> = (0..ty.bytes()).map(pick).collect();
            return self.b.bytes(x, &pattern);
        }
        let ops = [AddBytes, SubBytes, MinBytes, MaxBytes, AddShorts, SubShorts, MulShorts, MinShorts, MaxShorts];
        let (op, y) = (self.random.pick(&ops), self.value(ty, depth));
        self.b.binary(op, x, y)
    }

    /// Lanes of a few values of any lengths.
    fn assembled(&mut self, Type { kind, lanes }: Type, depth: usize) -> Value {
        let sizes = (self.b.width() / 8 / kind.size()).ilog2() as usize + 1;
        let most = self.random.pick(&[1, sizes, sizes]);
        let lengths: Vec<usize> = (0..1 + self.random.below(4)).map(|_| 1 << self.random.below(most)).collect();
        let values: Vec<_> =
            lengths.into_iter().map(|lanes| (self.value(Type { kind, lanes }, depth), lanes)).collect();
        let source = |_| {
            let (value, lanes) = self.random.pick(&values);
            Some((value, self.random.below(lanes)))
        };
        let sources: Vec<_> = (0..lanes).map(source).collect();
        self.b.assemble(kind, &sources)
    }

    fn float(&mut self, kind: Kind, value: f64) -> Value {
        self.b.constant(kind, if kind == Kind::F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    fn constant(&mut self, ty: Type) -> Value {
        let distinct = self.random.pick(&[1, 1, ty.lanes]);
        let bits: Vec<_> = (0..distinct).map(|_| self.random.element(ty.kind)).collect();
        self.b.lanes(ty.kind, &bits.repeat(ty.lanes / distinct))
    }

    fn plain_load(&mut self, ty: Type) -> Value {
        if ty.kind.is_mask() {
            let [x, y] = [(); 2].map(|()| self.plain_load(Type { kind: ty.kind.integer(), ..ty }));
            return self.b.compare(Comparison::Lt, x, y);
        }
        let mut access = super::access(self.b.parameter(0));
        access.offset = 8 * self.random.below(128) as i32;
        let lanes = self.random.pick(&[1, ty.lanes, ty.lanes, ty.lanes]);
        let loaded = self.b.load(access, Type { lanes, ..ty });
        self.b.splat(loaded, ty.lanes)
    }

    fn unary(&mut self, ty: Type, depth: usize) -> Value {
        use Unary::*;
        let op = self.random.pick(match ty.kind {
            Kind::F32 | Kind::F64 => &[Neg, Abs, Sqrt, Floor, Ceil, Trunc, Round],
            Kind::I32 if self.b.width() > 128 => &[Not, FromHalf, ToHalf],
            _ => &[Not],
        });
        let x = self.value(ty, depth);
        self.b.unary(op, x)
    }

    fn binary(&mut self, ty: Type, depth: usize) -> Value {
        use Binary::*;
        let ops =
            [And, Or, Xor, Add, Sub, Mul, Div, Min, Max, Shl, Shr, ShrSigned, DivUnsigned, MinUnsigned, MaxUnsigned];
        let op = self.random.pick(match ty.kind {
            Kind::Mask32 | Kind::Mask64 => &ops[..3],
            Kind::F32 | Kind::F64 => &ops[..9],
            Kind::Index => &ops[..12],
            Kind::I32 | Kind::I64 => &ops,
        });
        let [mut x, mut y] = [(); 2].map(|()| self.value(ty, depth));
        match op {
            And | Or | Xor => [x, y] = [x, y].map(|operand| self.without_nan(operand)),
            Shl | Shr | ShrSigned => {
                let most = self.b.constant(ty.kind, 8 * ty.kind.size() as u64 - 1);
                y = self.b.binary(And, y, most);
            }
            Div | DivUnsigned if !ty.kind.is_float() => {
                let [one, two, three] = [1, 2, 3].map(|bits| self.b.constant(ty.kind, bits));
                let above = self.b.binary(Add, y, one);
                let may_trap = self.b.compare(Comparison::LtUnsigned, above, two);
                y = self.b.select(may_trap, three, y);
            }
            _ => {}
        }
        self.b.binary(op, x, y)
    }

    fn comparison(&mut self, operands: Type, depth: usize) -> Value {
        use Comparison::*;
        let ops: &[_] = if operands.kind.is_float() {
            &[Eq, Ne, Lt, Le, Unordered]
        } else {
            &[Eq, Ne, Lt, Le, LtUnsigned, LeUnsigned]
        };
        let [x, y] = [(); 2].map(|()| self.value(operands, depth));
        self.b.compare(self.random.pick(ops), x, y)
    }

    fn conversion(&mut self, ty: Type, depth: usize) -> Value {
        let kind = self.fitting(if ty.kind.is_mask() { &KINDS[5..] } else { &KINDS[..5] }, ty.lanes);
        let mut x = self.value(Type { kind, ..ty }, depth);
        if kind.is_float() && !ty.kind.is_float() {
            let limit = if ty.kind.size() == 4 { 2e9 } else { 9e18 };
            for (op, limit) in [(Binary::Min, limit), (Binary::Max, -limit)] {
                let limit = self.float(kind, limit);
                x = self.b.binary(op, x, limit);
            }
        }
        self.b.convert(x, ty.kind)
    }

    /// A shuffle, mostly of the regular forms that have instructions of their own.
    fn pattern(&mut self, lanes: usize) -> Vec<u8> {
        let size = 1 << self.random.below(lanes.ilog2() as usize + 1);
        let picks: Vec<_> = (0..lanes).map(|_| self.random.below(2 * lanes)).collect();
        let (form, sources) = (self.random.below(8), self.random.pick(&[1, 2, 2]));
        let source = |lane: usize| match form {
            0 => picks[lane],
            1 => picks[lane / size] / size * size + lane % size,
            2 => lane / size * size + picks[lane % size] % size + 2 * (lane % size) / size * lanes,
            3 => lane / size * size + lane % size / 2 + picks[0] % 2 * size / 2 + lane % 2 * lanes,
            4 => lane + picks[lane] % 2 * lanes,
            5 => lane + picks[0],
            6 => picks[lane / size] % lanes / size * size + lane % size + 2 * lane / lanes * lanes,
            _ => lane ^ picks[0],
        };
        (0..lanes).map(|lane| (source(lane) % (sources * lanes)) as u8).collect()
    }
}
