//! Each primitive's batching rule against a loop, for every subset of batched operands.

use tracelift::ir::{self, Binary, Comparison, Contraction, ConvAxis, Monoid, Padding, Primitive, Span, Type, Unary};
use tracelift::prelude::*;

use super::{assert_same, ramp};

const LANES: usize = 3;

fn values(shape: &[usize]) -> Array {
    ramp(&[&[LANES], shape].concat())
}

/// Indices, some of which are out of range on either side.
fn indices(shape: &[usize], dtype: DType) -> Array {
    let shape = [&[LANES], shape].concat();
    let elements: Vec<i64> = [1, 6, -1, 0, 2, 1, 3].into_iter().cycle().take(shape.iter().product()).collect();
    Array::from_slice(&elements, shape).astype(dtype)
}

/// Each operand has a row for each lane. One that is not batched is its first row.
#[track_caller]
fn check_rule(primitive: Primitive, operands: &[Array]) {
    let rows: Vec<Vec<Array>> = operands.iter().map(|operand| operand.unstack(0)).collect();
    let mut builder = ir::Builder::new();
    let inputs: Vec<_> = rows.iter().map(|rows| builder.input(Type::new(rows[0].dtype(), rows[0].shape()))).collect();
    let results = builder.push(primitive, &inputs, None).unwrap();
    let program = builder.finish(&results);
    let apply = |operands: &Vec<Array>| call_program(&program, &operands.leaves()).remove(0);

    for subset in 1..1 << operands.len() {
        let batched = move |operand: usize| subset >> operand & 1 == 1;
        let lane = |lane| (0..rows.len()).map(|n| rows[n][if batched(n) { lane } else { 0 }].clone()).collect();
        let expected = stack((0..LANES).map(|n| apply(&lane(n))), 0);
        let arguments = (0..rows.len()).map(|n| if batched(n) { &operands[n] } else { &rows[n][0] }.clone()).collect();
        let mapped = vmap(apply, by_path(move |path| batched(path.parse().unwrap()).then_some(0)));
        assert_same(&mapped(&arguments), &expected);
    }
}

#[test]
fn elementwise() {
    check_rule(Primitive::Unary(Unary::Neg), &[values(&[2])]);
    check_rule(Primitive::Binary(Binary::Sub), &[values(&[3, 1]), values(&[1, 2])]);
    check_rule(Primitive::Binary(Binary::Sub), &[values(&[]), values(&[3])]);
    check_rule(Primitive::Compare(Comparison::Lt), &[values(&[]), -values(&[])]);
    check_rule(Primitive::Select, &[values(&[]).greater(0), values(&[2, 3]), values(&[])]);
    check_rule(Primitive::Convert { dtype: I8, weak: false }, &[values(&[2])]);
    check_rule(Primitive::Threefry { word: 1 }, &[&[][..], &[], &[3], &[3]].map(|shape| indices(shape, U32)));
    check_rule(Primitive::Bitcast(U32), &[values(&[2])]);
    check_rule(Primitive::StopGradient, &[values(&[2])]);
}

#[test]
fn movement() {
    let x = [values(&[2, 3, 4])];
    let span = |start, size, step| Span { start, size, step };
    check_rule(Primitive::Reshape([6, 4][..].into()), &x);
    check_rule(Primitive::Transpose([2, 0, 1][..].into()), &x);
    check_rule(Primitive::Broadcast { shape: [2, 5, 3, 4].into(), axes: [0, 2, 3][..].into() }, &x);
    check_rule(Primitive::Slice(vec![span(1, 1, 1), span(0, 2, 2), span(1, 3, 1)].into()), &x);
    check_rule(Primitive::Flip([0, 2][..].into()), &x);
    check_rule(Primitive::Window { axis: 2, size: 2, stride: 1, dilation: 2 }, &x);
    check_rule(Primitive::Concatenate { axis: 1 }, &[values(&[2, 1]), values(&[2, 3])]);
    let paddings = [Padding { low: 1, high: -1, interior: 1 }, Padding { low: 0, high: 2, interior: 0 }];
    check_rule(Primitive::Pad(paddings.into()), &[values(&[2, 3]), values(&[])]);
}

#[test]
fn dynamic_slices() {
    let starts = [indices(&[], I8), indices(&[], U64)];
    for sizes in [[2, 3], [4, 1], [4, 5], [0, 2]] {
        check_rule(Primitive::DynamicSlice(sizes[..].into()), &[&[values(&[4, 5])][..], &starts].concat());
        check_rule(Primitive::DynamicUpdateSlice, &[&[values(&[4, 5]), 100 + values(&sizes)][..], &starts].concat());
    }
}

#[test]
fn gathers_and_scatters() {
    let (x, rows, columns) = (values(&[4, 2, 3]), indices(&[5], I32), indices(&[5], I64).flip(1));
    check_rule(Primitive::Gather { axes: [2, 0][..].into() }, &[x.clone(), columns.clone(), rows.clone()]);
    check_rule(Primitive::Gather { axes: [1][..].into() }, &[x.clone(), indices(&[], U8)]);
    for combine in [None, Some(Monoid::Add)] {
        let operands = [x.clone(), values(&[5, 2]), columns.clone(), rows.clone()];
        check_rule(Primitive::Scatter { axes: [2, 0][..].into(), combine }, &operands);
    }
}

#[test]
fn reductions() {
    check_rule(Primitive::Reduce { monoid: Monoid::Add, axes: [0, 2][..].into() }, &[values(&[2, 3, 4])]);
    check_rule(Primitive::Cumulative { monoid: Monoid::Max, axis: 0, reverse: true }, &[values(&[4, 2])]);
}

#[test]
fn products() {
    let pair = |x: &[usize], y: &[usize]| [x.into(), y.into()];
    let dot = |contract, batch| Primitive::Dot(Box::new(Contraction { contract, batch }));
    check_rule(dot(pair(&[1], &[0]), pair(&[], &[])), &[values(&[2, 4]), values(&[4])]);
    check_rule(dot(pair(&[0], &[2]), pair(&[2], &[1])), &[values(&[4, 5, 2]), values(&[3, 2, 4, 6])]);
    let axis = ConvAxis { padding: Padding { low: 1, high: 0, interior: 0 }, stride: 2, dilation: 1 };
    check_rule(Primitive::Conv(vec![axis]), &[values(&[2, 4, 2, 6]), values(&[2, 5, 2, 3])]);
}
