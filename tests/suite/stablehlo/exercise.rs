//! What must hold of any program that a parser accepts. The fuzz targets in `fuzz/` share this file.

use tracelift::{Options, catch, stablehlo};
use tracelift_ir::{Equation, Literal, Primitive, Program, Scalar, Type};

/// The most work that is worth running, in elements.
const BUDGET: usize = 20_000;

/// The program verifies, prints back and exports.
pub fn check_forms(program: &tracelift::Program) {
    program.ir().verify().unwrap();
    let text = program.to_string();
    assert_eq!(text.parse::<Program>().unwrap().to_string(), text);
    // The way back may pass a limit, but must not panic.
    _ = stablehlo::export(program).map(|text| stablehlo::import(&text));
}

/// Runs a program that is sure to end soon, and says whether it did.
///
/// The interpreter panics on any index out of bounds. Machine code that read stray memory would differ from it where
/// results are exact, and from itself at another vector width.
pub fn check_run(program: &tracelift::Program) -> bool {
    let program = program.ir();
    if work(program) > BUDGET {
        return false;
    }
    let closed = with_inputs(program);
    let wanted = tracelift_oracle::evaluate(&closed, &[]);
    let closed = tracelift::Program::from(closed);
    let run = |&bits: &usize| {
        let outputs = catch(|| Options::current().with_simd(bits).scope(|| closed.call(&[]))).ok()?;
        let part = |x: tracelift::Array| format!("{:?}", x.astype(tracelift::DType::F64).to_vec::<f64>());
        Some(outputs.into_iter().map(part).collect::<Vec<_>>())
    };
    let runs: Vec<_> = Options::simd_widths().iter().map(run).collect();
    assert!(runs.iter().all(|run| *run == runs[0]), "vector widths disagree on\n{closed}");
    if let (Ok(wanted), true) = (wanted, is_exact(program)) {
        let part = |x: &Literal| {
            let real =
                |element: Scalar| if let Scalar::Float(x) = element.cast(tracelift::DType::F64) { x } else { 0.0 };
            format!("{:?}", x.elements().map(real).collect::<Vec<_>>())
        };
        assert_eq!(runs[0], Some(wanted.iter().map(part).collect()), "the interpreter disagrees on\n{closed}");
    }
    true
}

/// A program with no inputs that calls this one on small numbers, some of them negative.
fn with_inputs(program: &Program) -> Program {
    let mut builder = tracelift_ir::Builder::new();
    let mut constant = |ty: &Type| {
        let literal = Literal::from_scalars(ty.clone(), (0..).map(|n| Scalar::Int(n * 7 % 11 - 3)));
        builder.push(Primitive::Constant(literal), &[], None).unwrap()[0]
    };
    let inputs: Vec<_> = program.inputs().iter().map(|&input| constant(&program[input])).collect();
    let call = Primitive::Call { body: program.clone(), kind: tracelift_ir::CallKind::Jit };
    let outputs = builder.push(call, &inputs, None).unwrap();
    builder.finish(&outputs)
}

/// A bound on the elements that a run touches. It saturates.
fn work(program: &Program) -> usize {
    let size = |var: &tracelift_ir::Var| program[*var].shape.iter().map(|&size| size.max(1)).product::<usize>();
    let cost = |Equation { primitive, operands, results, .. }: &Equation| {
        let largest = operands.iter().chain(results).map(size).max().unwrap_or(1);
        let nested = primitive.programs().into_iter().map(work).fold(0, usize::saturating_add);
        match primitive {
            Primitive::While { .. } | Primitive::Print(_) => usize::MAX,
            Primitive::Scan { length, .. } => {
                nested.saturating_add(1).saturating_mul(length + 1).saturating_add(largest)
            }
            Primitive::Dot(_) | Primitive::Conv(_) => size(&operands[1]).saturating_mul(size(&results[0])).max(largest),
            _ => largest.saturating_add(nested),
        }
    };
    program.equations().iter().map(cost).chain(program.inputs().iter().map(size)).fold(0, usize::saturating_add)
}

/// Whether the program does no arithmetic on floats, whose last bits the interpreter need not share.
fn is_exact(program: &Program) -> bool {
    use Primitive::*;
    program.equations().iter().all(|equation| match &equation.primitive {
        Unary(_) | Binary(_) | Bitcast(_) | Reduce { .. } | Cumulative { .. } | Dot(_) | Conv(_) => {
            !program[equation.operands[0]].dtype.is_inexact()
        }
        Scatter { combine: Some(_), .. } => !program[equation.operands[0]].dtype.is_inexact(),
        other => other.programs().into_iter().all(is_exact),
    })
}
