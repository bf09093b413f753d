//! Rewrites complex arithmetic as real arithmetic on separate arrays of real and imaginary parts.

mod elementwise;
mod folds;
mod functions;
mod pair;
mod products;
#[cfg(test)]
mod tests;

use std::cell::RefCell;

use pair::Complex;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use tracelift_ir::{CallKind, DType, Draft, Literal, Monoid, Primitive, Program, Scalar, Type, Value, Var};

use super::inline::{WELL_TYPED, inline};

/// An equivalent program, or the same one if it has no complex value. A complex output is never weak.
///
/// Complex values remain only where they are stored whole: as the inputs, outputs and constants of the program, around
/// a `Bitcast` to or from pairs of floats, and around `Fft`, `Linalg` and the effects.
pub(crate) fn rewrite(program: &Program) -> Program {
    let cache = Cache::default();
    if cache.has_complex(program) { cache.translate(program, Boundary::Whole) } else { program.clone() }
}

/// How complex values enter and leave a program.
#[derive(Clone, Copy, PartialEq)]
enum Boundary {
    /// As complex arrays, as the caller of the outermost program expects.
    Whole,
    /// As two real arrays each.
    Split,
}

/// What is known of nested programs, which may be shared many times over.
#[derive(Default)]
struct Cache {
    has_complex: RefCell<FxHashMap<Program, bool>>,
    split: RefCell<FxHashMap<Program, Program>>,
}

impl Cache {
    fn has_complex(&self, program: &Program) -> bool {
        if let Some(&known) = self.has_complex.borrow().get(program) {
            return known;
        }
        let any_complex = |vars: &[Var]| vars.iter().any(|&var| program[var].dtype.is_complex());
        let found = any_complex(program.inputs())
            || program.equations().iter().any(|equation| {
                any_complex(&equation.results)
                    || equation.primitive.programs().iter().any(|body| self.has_complex(body))
            });
        self.has_complex.borrow_mut().insert(program.clone(), found);
        found
    }

    /// A nested program, with two inputs or outputs for each complex one.
    fn nested(&self, program: &Program) -> Program {
        if !self.has_complex(program) {
            return program.clone();
        }
        let known = self.split.borrow().get(program).cloned();
        known.unwrap_or_else(|| {
            let split = self.translate(program, Boundary::Split);
            self.split.borrow_mut().insert(program.clone(), split.clone());
            split
        })
    }

    fn translate(&self, program: &Program, boundary: Boundary) -> Program {
        let types: Vec<Type> = program.inputs().iter().map(|&input| program[input].clone()).collect();
        let translated = match boundary {
            Boundary::Whole => Draft::new().program(types, |draft, inputs| {
                let outputs =
                    Rewriter { draft, cache: self }.inline(program, inputs.iter().map(|&x| split(x)).collect());
                Ok(outputs.iter().map(|output| output.join()).collect())
            }),
            Boundary::Split => Draft::new().program(types.iter().flat_map(part_types).collect(), |draft, inputs| {
                Ok(flatten(&Rewriter { draft, cache: self }.inline(program, unflatten(inputs, &types))))
            }),
        };
        translated.expect(WELL_TYPED)
    }
}

/// What a variable of the old program has become.
#[derive(Clone, Copy)]
enum Rewritten<'a> {
    Real(Value<'a>),
    /// The parts, and the complex array that they were split from, if any.
    Complex(Complex<'a>, Option<Value<'a>>),
}

type RewrittenList<'a> = SmallVec<[Rewritten<'a>; 3]>;

impl<'a> From<Complex<'a>> for Rewritten<'a> {
    fn from(parts: Complex<'a>) -> Self {
        Rewritten::Complex(parts, None)
    }
}

impl<'a> Rewritten<'a> {
    fn ty(self) -> Type {
        match self {
            Rewritten::Real(x) => x.ty(),
            Rewritten::Complex(z, _) => {
                let part = z.re.ty();
                Type { dtype: if part.dtype == DType::F32 { DType::C64 } else { DType::C128 }, ..part }
            }
        }
    }

    /// The parts of a complex value. A real value is given as both parts: the indices of a gather, say, serve for each.
    fn parts(self) -> Complex<'a> {
        match self {
            Rewritten::Real(x) => Complex { re: x, im: x },
            Rewritten::Complex(z, _) => z,
        }
    }

    /// The value as it lies in memory, with a last axis for the parts if it is complex.
    fn interleaved(self) -> Value<'a> {
        match self {
            Rewritten::Real(x) => x,
            Rewritten::Complex(z, Some(whole)) => whole.bitcast(z.re.dtype()),
            Rewritten::Complex(z, None) => z.re.draft().stack_last(&[z.re, z.im]),
        }
    }

    /// The value as one array, which is complex if the old variable was.
    fn join(self) -> Value<'a> {
        match self {
            Rewritten::Real(x) => x,
            Rewritten::Complex(_, whole) => whole.unwrap_or_else(|| self.interleaved().bitcast(self.ty().dtype)),
        }
    }
}

/// The inverse of [`Rewritten::join`].
fn split(whole: Value) -> Rewritten {
    match whole.dtype() {
        dtype if dtype.is_complex() => Rewritten::Complex(deinterleave(whole.bitcast(dtype.real())), Some(whole)),
        _ => Rewritten::Real(whole),
    }
}

/// The parts of an array whose last axis holds them.
fn deinterleave(pairs: Value) -> Complex {
    let last = pairs.rank() - 1;
    Complex { re: pairs.take(last, 0), im: pairs.take(last, 1) }
}

/// The real arrays of some values, in order: two for each complex one.
fn flatten<'a>(values: &[Rewritten<'a>]) -> Vec<Value<'a>> {
    let parts = |value: &Rewritten<'a>| -> SmallVec<[Value; 2]> {
        match *value {
            Rewritten::Real(x) => smallvec![x],
            Rewritten::Complex(z, _) => smallvec![z.re, z.im],
        }
    };
    values.iter().flat_map(parts).collect()
}

/// The inverse of [`flatten`], for values of these types.
fn unflatten<'a>(parts: &[Value<'a>], types: &[Type]) -> RewrittenList<'a> {
    let mut parts = parts.iter().copied();
    let mut next = || parts.next().expect("an array for each part");
    let value = |ty: &Type| {
        if ty.dtype.is_complex() { Complex { re: next(), im: next() }.into() } else { Rewritten::Real(next()) }
    };
    types.iter().map(value).collect()
}

/// The types of the arrays that [`flatten`] makes of one value.
fn part_types(ty: &Type) -> Vec<Type> {
    if ty.dtype.is_complex() { vec![Type::new(ty.dtype.real(), &ty.shape); 2] } else { vec![ty.clone()] }
}

#[derive(Clone, Copy)]
struct Rewriter<'a, 'cache> {
    draft: &'a Draft,
    cache: &'cache Cache,
}

impl<'a> Rewriter<'a, '_> {
    /// Rewrites the equations of `program` into the draft, and returns its outputs.
    fn inline(self, program: &Program, inputs: RewrittenList<'a>) -> RewrittenList<'a> {
        inline(self.draft, program, inputs, |equation, operands| self.apply(&equation.primitive, operands))
    }

    fn apply(self, primitive: &Primitive, operands: &[Rewritten<'a>]) -> RewrittenList<'a> {
        use Primitive::*;
        let operand_types: SmallVec<[Type; 3]> = operands.iter().map(|operand| operand.ty()).collect();
        let types = tracelift_ir::result_types(primitive, &operand_types.iter().collect::<SmallVec<[_; 3]>>())
            .expect("the program is well typed");
        let is_real = !operand_types.iter().chain(&types).any(|ty| ty.dtype.is_complex());
        let count = |operands: &[Rewritten]| flatten(operands).len();
        // Applies a primitive that takes and gives two arrays in the place of each complex one.
        let flat =
            |primitive| unflatten(&self.draft.apply_many(primitive, &flatten(operands)).expect(WELL_TYPED), &types);

        let result = match *primitive {
            Call { ref body, .. } => return flat(Call { body: self.cache.nested(body), kind: CallKind::Jit }),
            Cond(ref branches) => return flat(Cond(branches.iter().map(|branch| self.cache.nested(branch)).collect())),
            While { ref condition, ref body } => {
                return flat(While { condition: self.cache.nested(condition), body: self.cache.nested(body) });
            }
            Scan { ref body, length, constants, carries, reverse } => {
                let (constants, carries) = (count(&operands[..constants]), count(&operands[constants..][..carries]));
                return flat(Scan { body: self.cache.nested(body), length, constants, carries, reverse });
            }
            Sort { axis, keys, descending } => return flat(Sort { axis, keys: count(&operands[..keys]), descending }),
            ArgsortAt { .. } | Fft { .. } | Linalg(_) | Check(_) | Print(_) | Callback { .. } => {
                return self.apply_whole(primitive, operands);
            }
            _ if is_real => return self.apply_whole(primitive, operands),

            Constant(ref literal) if literal.ty().size() != 1 => return self.apply_whole(primitive, operands),
            Constant(ref literal) => self.constant(literal).into(),
            Iota { dtype, size } => {
                let re = self.draft.apply(Iota { dtype: dtype.real(), size }, &[]);
                Complex { re, im: re.like(0.0).expand(&[size]) }.into()
            }
            Bitcast(_) => reinterpret(operands[0], &types[0]),
            Unary(_) | Binary(_) | Compare(_) | Convert { .. } | Threefry { .. } => {
                elementwise::apply(primitive, operands, &types[0])
            }
            Dot(ref contraction) if products::has_long_rows(contraction, &operand_types) => {
                products::of_pairs(contraction, operands[0].interleaved(), operands[1].interleaved()).into()
            }
            Dot(_) | Conv(_) => {
                let product = |x, y| self.draft.apply(primitive.clone(), &[x, y]);
                operands[0].parts().product(operands[1].parts(), product).into()
            }
            Reduce { monoid, ref axes } if monoid != Monoid::Add => self.reduce(monoid, axes, operands[0]),
            Cumulative { monoid, axis, reverse } if monoid != Monoid::Add => {
                self.cumulate(monoid, axis, reverse, operands[0])
            }
            Scatter { ref axes, combine: Some(monoid) } if monoid != Monoid::Add => {
                self.scatter(monoid, axes, operands)
            }
            // As rows of two, the parts share the reading of many positions, and a vector.
            Scatter { combine: Some(Monoid::Add), .. } if operands[1].ty().size() >= operands[0].ty().size() => {
                let operands: Vec<_> = operands.iter().map(|x| x.interleaved()).collect();
                deinterleave(self.draft.apply(primitive.clone(), &operands)).into()
            }
            Select
            | StopGradient
            | Reshape(_)
            | Transpose(_)
            | Broadcast { .. }
            | Slice(_)
            | Flip(_)
            | Pad(_)
            | Concatenate { .. }
            | Window { .. }
            | DynamicSlice(_)
            | DynamicUpdateSlice
            | Gather { .. }
            | Scatter { .. }
            | Reduce { .. }
            | Cumulative { .. } => {
                let (re, im): (Vec<_>, Vec<_>) = operands.iter().map(|x| (x.parts().re, x.parts().im)).unzip();
                let [re, im] = [re, im].map(|parts| self.draft.apply(primitive.clone(), &parts));
                Complex { re, im }.into()
            }
        };
        smallvec![result]
    }

    /// Applies a primitive to operands that are joined, and splits its results.
    fn apply_whole(self, primitive: &Primitive, operands: &[Rewritten<'a>]) -> RewrittenList<'a> {
        let operands: SmallVec<[Value; 3]> = operands.iter().map(|operand| operand.join()).collect();
        self.draft.apply_many(primitive.clone(), &operands).expect(WELL_TYPED).into_iter().map(split).collect()
    }

    /// A constant of one element, as two that the simplifier can fold.
    fn constant(self, literal: &Literal) -> Complex<'a> {
        let Scalar::Complex(re, im) = literal.get(0) else { unreachable!("the constant is complex") };
        let ty = Type::new(literal.ty().dtype.real(), &literal.ty().shape);
        let part = |value| {
            self.draft.apply(Primitive::Constant(Literal::from_scalars(ty.clone(), [Scalar::Float(value)])), &[])
        };
        Complex { re: part(re), im: part(im) }
    }
}

/// A `Bitcast` with a complex type on either side, as one between the real types of their memory.
fn reinterpret<'a>(x: Rewritten<'a>, ty: &Type) -> Rewritten<'a> {
    let (mut floats, dtype) = (x.interleaved(), ty.dtype.real());
    let from = floats.ty();
    if from.dtype != dtype {
        let parts = dtype.size() / from.dtype.size();
        let grouped = if parts > 1 { floats.reshape(&[from.size() / parts, parts]) } else { floats };
        floats = grouped.bitcast(dtype);
    }
    if ty.dtype.is_complex() {
        deinterleave(floats.reshape(&[&ty.shape[..], &[2]].concat())).into()
    } else {
        Rewritten::Real(floats.reshape(&ty.shape))
    }
}
