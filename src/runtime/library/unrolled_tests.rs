//! The unrolled programs, run on the oracle, against the routines that they replace.

use tracelift_compiler::expand::linalg::rewrite;
use tracelift_ir::DType::{self, *};
use tracelift_ir::Linalg::{self, *};
use tracelift_ir::{Builder, CallKind, Literal, Primitive, Program, Scalar, Type, result_types};

use crate::runtime::{Buffer, library};

fn program(primitive: Primitive, operands: &[&Type]) -> Program {
    let mut builder = Builder::new();
    let inputs: Vec<_> = operands.iter().map(|&ty| builder.input(ty.clone())).collect();
    let results = builder.push(primitive, &inputs, None).unwrap();
    builder.finish(&results)
}

fn by_routine(linalg: Linalg, operands: &[Literal]) -> Vec<Literal> {
    let (primitive, types) = (Primitive::Linalg(linalg), operands.iter().map(Literal::ty).collect::<Vec<_>>());
    let results = result_types(&primitive, &types).unwrap();
    let mut buffers: Vec<_> = results.iter().map(|ty| Buffer::zeroed(ty.bytes()).unwrap()).collect();
    let mut bytes: Vec<_> = buffers.iter_mut().filter_map(Buffer::bytes_mut).collect();
    let routine = library::routine(&primitive, &types, 1.0).unwrap();
    routine(&operands.iter().map(Literal::bytes).collect::<Vec<_>>(), &mut bytes).unwrap();
    results.into_iter().zip(buffers).map(|(ty, buffer)| Literal::from_bytes(ty, buffer.bytes())).collect()
}

fn check(linalg: Linalg, operands: &[Literal]) {
    let unrolled = rewrite(&program(Primitive::Linalg(linalg), &operands.iter().map(Literal::ty).collect::<Vec<_>>()));
    let results = tracelift_oracle::evaluate(&unrolled, operands).unwrap();
    for (got, want) in results.iter().zip(by_routine(linalg, operands)) {
        assert_eq!(got.ty(), want.ty());
        for pair in got.elements().zip(want.elements()) {
            let agrees = match pair {
                (Scalar::Float(x), Scalar::Float(y)) => {
                    x == y || (x - y).abs() < 1e-9 * (1.0 + y.abs()) || (x.is_nan() && y.is_nan())
                }
                (x, y) => x == y,
            };
            assert!(agrees, "{linalg:?} of {}: {pair:?}", operands[0].ty());
        }
    }
}

/// Matrices with no pattern, but for `diagonal` added to their diagonals.
fn matrices(batch: &[usize], m: usize, n: usize, diagonal: f64) -> Literal {
    let ty = Type::new(F64, &[batch, &[m, n]].concat());
    let element = |i: usize| ((i * i + 1) as f64).sin() + if i / n % m == i % n { diagonal } else { 0.0 };
    Literal::from_scalars(ty.clone(), (0..ty.size()).map(element).map(Scalar::Float))
}

#[test]
fn every_size_agrees_with_the_routines() {
    for (n, batch) in (1..=6).zip([&[][..], &[3, 2], &[8], &[1], &[2], &[]]) {
        let (a, b) = (matrices(batch, n, n, 0.0), matrices(batch, n, 2, 0.5));
        for linalg in [Lu, Det, LogDet, Cholesky] {
            check(linalg, std::slice::from_ref(&a));
        }
        check(Cholesky, &[matrices(batch, n, n, 7.0)]);
        check(Lu, &[matrices(batch, n, 4, 0.0)]);
        for full in [false, true] {
            check(Qr { full }, &[matrices(batch, n, 4, 0.0)]);
        }
        check(Eigh { vectors: false }, std::slice::from_ref(&a));
        check(Svd { vectors: false, full: false }, &[matrices(batch, n, 4, 0.0)]);
        check(Solve, &[a.clone(), b.clone()]);
        for discrete in [false, true] {
            check(Sylvester { discrete }, &[a.clone(), matrices(batch, 2, 2, 3.0), b.clone()]);
        }
        let factors = by_routine(Lu, std::slice::from_ref(&a));
        for [lower, transpose, unit_diagonal] in (0..8).map(|bits| [1, 2, 4].map(|bit| bits & bit != 0)) {
            check(TriangularSolve { lower, transpose, unit_diagonal }, &[a.clone(), b.clone()]);
        }
        for transpose in [false, true] {
            check(LuSolve { transpose }, &[a.clone(), factors[0].clone(), factors[2].clone(), b.clone()]);
        }
    }
}

#[test]
fn ties_and_zero_pivots_are_treated_as_by_the_routines() {
    let elements = [[0, 1, 2, 0, 2, 4, 0, -2, 1], [1, 2, 3, -2, 1, 0, 2, -1, 0], [0; 9]];
    let a = Literal::from_scalars(Type::new(F64, &[3, 3, 3]), elements.as_flattened().iter().map(|&x| Scalar::Int(x)));
    for linalg in [Lu, Det, LogDet, Cholesky] {
        check(linalg, std::slice::from_ref(&a));
    }
}

#[test]
fn a_batch_of_solves_is_one_map_at_any_depth() {
    let types = [&Type::new(F32, &[10, 20, 3, 3]), &Type::new(F32, &[10, 20, 3, 1])];
    let body = program(Primitive::Linalg(Solve), &types);
    let rewritten = rewrite(&program(Primitive::Call { body, kind: CallKind::Jit }, &types));
    let body = rewritten.equations()[0].primitive.programs()[0];
    let work: Vec<_> = body.equations().iter().filter(|eq| !matches!(eq.primitive, Primitive::Reshape(_))).collect();
    assert!(matches!(work[..], [only] if matches!(only.primitive, Primitive::Scan { length: 200, carries: 0, .. })));
}

#[test]
fn what_is_large_complex_or_empty_is_left_alone() {
    let cases: [(DType, &[usize]); 4] = [(F64, &[7, 7]), (C64, &[2, 2]), (F32, &[0, 0]), (F32, &[0, 2, 2])];
    for (dtype, shape) in cases {
        let original = program(Primitive::Linalg(Det), &[&Type::new(dtype, shape)]);
        assert_eq!(rewrite(&original), original);
    }
}
