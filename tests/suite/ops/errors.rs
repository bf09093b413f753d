//! A misused op names itself, what was wrong, and the user's line.

use tracelift::prelude::*;

use crate::support::refused;

const SHAPE: &[usize] = &[2, 3];

#[test]
fn elementwise() {
    refused! { |x: SHAPE|
        x + ones(2, F32) => "add: cannot broadcast f32[2,3] and f32[2]: the sizes 3 and 2 differ",
        x.less(0).select(x, ones(4, F32)) => "select: cannot broadcast bool[2,3], f32[2,3] and f32[4]",
        x & 1 => "bitwise_and: needs integers or bools, but got f32[2,3] and 1",
        x.astype(U8) + 300 => "add: the number 300 does not fit u8",
        x.astype(U32).greater(-1) => "greater: the number -1 does not fit u32",
        x.astype(C64).erf() => "erf: needs real numbers, but got c64[2,3]",
        -x.less(0) => "negative: cannot negate bool[2,3]. Use `!`",
        x.less(0) - true => "subtract: cannot subtract true from bool[2,3]",
        x.astype(I32).pow(-1) => "pow: cannot raise i32[2,3] to the power -1",
        x.view(F64) => "view: rows of f32[2,3] take 12 bytes",
        x.bitcast(Bool) => "bitcast: cannot read f32[2,3] as bool",
    }
}

#[test]
fn axes_and_shapes() {
    refused! { |x: SHAPE|
        x.sum(2) => "sum: axis 2 is out of range for f32[2,3]. Use one from -2 to 1",
        x.sum(..).mean(0) => "mean: f32[] has no axis 0",
        x.var([1, -1]) => "var: [1, -1] names axis 1 of f32[2,3] twice",
        x.softmax(usize::MAX) => "softmax: axis 9223372036854775807 is out of range",
        x.at(s![..0]).argmax(0) => "argmax: axis 0 of f32[0,3] is empty",
        x.reshape([4, -1]) => "reshape: cannot give f32[2,3] the shape [4, -1]: 6 elements do not divide by 4",
        x.reshape([1usize << 62, 4]) => "reshape: cannot give f32[2,3] the shape",
        x + zeros([-1, 3], F32) => "zeros: the sizes [-1, 3] must not be negative",
        x.transpose([0]) => "transpose: f32[2,3] needs 2 axis numbers",
        x.broadcast_to([3, 3]) => "broadcast_to: cannot broadcast f32[2,3] to the shape [3, 3]",
        concatenate([x, &x.t()], 0) => "concatenate: cannot join f32[2,3] and f32[3,2] along axis 0",
        stack(x.unstack(0).iter().skip(2), 0) => "stack: needs at least one array",
        x.split(0, 0) => "split: cannot cut f32[2,3] into 0 pieces",
        x.split_at([2, 1], 1) => "split_at: the cuts [2, 1] of axis 1 of f32[2,3] must ascend",
        x.pad([(0, 1); 3], 0) => "pad: f32[2,3] needs 2 pairs of widths",
        x.astype(I32).pad([(0, 1)], 0.5) => "pad: cannot store 0.5 in i32[2,3] without loss",
        x.sliding_window(2, 0, 1) => "sliding_window: the window [2], strides [0] and dilations [1] must be positive",
        x.as_strided([2, 2], [isize::MAX, 1], 0) => "as_strided: the view reads elements 0 to",
        arange_step(0, x, 1, F32) => "arange_step: cannot count from 0 to f32[2,3] by 1",
    }
}

#[test]
fn absurd_sizes_are_refused_at_once() {
    let (x, huge) = (ones([2, 3], F32), usize::MAX);
    let calls: [&dyn Fn() -> Array; 10] = [
        &|| zeros([huge, huge], F32),
        &|| eye(huge, F32),
        &|| x.tile([huge, huge]),
        &|| x.repeat([huge, huge], 0),
        &|| x.pad([(huge, huge)], 0),
        &|| x.pad_with([(huge, 0)], PadMode::Wrap),
        &|| x.ravel().diag(isize::MIN),
        &|| x.sliding_window(huge, huge, huge).reshape(1),
        &|| arange_step(0.0, 1e300, 1.0, F64),
        &|| Key::new(0).normal([huge, 2], F32),
    ];
    for (position, call) in calls.into_iter().enumerate() {
        assert!(catch(call).is_err(), "call {position}");
    }
}

#[test]
fn products() {
    refused! { |x: SHAPE|
        x.matmul(x) => "matmul: cannot contract f32[2,3] with f32[2,3]: the inner sizes 3 and 2 differ. Transpose one",
        ones([4, 1, 2], F32).matmul(&stack([x, x], 0)) => "matmul: cannot multiply f32[4,1,2] by f32[2,2,3]: the batch",
        x.cross(x, 0) => "cross: axis 0 of both f32[2,3] and f32[2,3] must have size 3",
        einsum("ij,jk", [x, x]) => "einsum: \"ij,jk\" does not suit f32[2,3] and f32[2,3]: `j` has the sizes 3 and 2",
        einsum("i", [x]) => "einsum: \"i\" does not suit f32[2,3]: \"i\" must name each axis",
        einsum("i.j", [x]) => "einsum: \"i.j\" does not suit f32[2,3]: '.' is not a letter",
        einsum("ij->ii", [x]) => "einsum: \"ij->ii\" does not suit f32[2,3]: the result's `i` must",
    }
}

#[test]
fn indices() {
    let ids = |x: &Array| x.at(s![0]).astype(I8) * array([1i8, -4, 9]);
    refused! { |x: SHAPE|
        x.at(s![0, 3]) => "at: index 3 is out of range for axis 1 of f32[2,3], which has size 3",
        x.at(s![.., ids(x)]) => "at: index -4 is out of range for axis 1 of f32[2,3], which has size 3",
        x.take(&ids(x).astype(U64), 0) => "take: index 18446744073709551612 is out of range for axis 0",
        x.update(s![ids(x)]).add(1) => "update: index -4 is out of range for axis 0 of f32[2,3], which has size 2",
        x.at(s![..0]).at(s![ids(x)]) => "at: index 1 is out of range for axis 0 of f32[0,3], which has size 0",
        x.at(s![..0]).at_clipped(s![0]) => "at_clipped: axis 0 of f32[0,3] is empty",
        ids(x).bincount(20) => "bincount: -4 is outside the range 0..20",
        x.at(s![.., array([true, false])]) => "at: the mask bool[2] does not fit f32[2,3] at axis 1",
        x.take(&x.less(0), 0) => "take: indices must be integers, but got bool[2,3]",
        ids(x).unravel_index([2, 5]) => "unravel_index: the shape [2, 5] has no position -4",
        x.at(s![x]) => "at: indices must be integers, but got f32[2,3]",
        x.at(s![0, 0, 0]) => "at: the index names 3 axes, but f32[2,3] has 2",
        x.at(s![..., ...]) => "at: an index may hold only one `...`",
        x.at(s![0;1]) => "s!: only a range takes a step",
        x.update(s![0]).set(x) => "update: cannot broadcast f32[2,3] to the shape [3]",
        x.astype(I32).update(s![..]).set(x) => "update: cannot store f32[2,3] in i32[2,3] without loss",
        x.dynamic_slice([0.5, 0.0], [1, 1]) => "dynamic_slice: a start must be an integer scalar, but got 0.5",
    }
}

#[test]
fn a_traced_mask_has_no_shape_to_select() {
    let positive = jit(|x: &Array| x.at(s![x.greater(0)]));
    crate::support::assert_blames(
        catch(|| positive(&ones(3, F32))).map(drop),
        "at: cannot index by the mask bool[3] while it is traced",
    );
}

#[test]
fn statistics_and_samples() {
    refused! { |x: SHAPE|
        x.quantile(50, 0) => "quantile: 50",
        x.histogram(&array([0, 2, 1])) => "histogram: the edges must ascend, but 1",
        x.histogram(&array([0])) => "histogram: needs a vector of 2 or more edges, but got i32[1]",
        x.convolve(x, Overlap::Full) => "convolve: needs two vectors that are not empty, but got f32[2,3]",
        x.interp(&ones(2, F32), &ones(3, F32)) => "interp: needs two vectors of one length",
        x.trapezoid(x, 1) => "trapezoid: cannot broadcast f32[2,2] and f32[2,3]",
        lexsort([x, &x.t()], 0) => "lexsort: the keys f32[2,3] and f32[3,2] differ in shape",
        linalg::lstsq(x, &x.t()) => "lstsq: cannot solve f32[2,3] for f32[3,2]",
        associative_scan(|a: &Array, b| a.less(b), x, 1) => "associative_scan: the function must keep each type",
    }
}

#[test]
fn keys() {
    refused! { |x: SHAPE|
        Key::new(x) => "Key::new: needs an integer scalar, but got f32[2,3]",
        Key::new(0).split_many(4).normal(x.shape(), F32) => "normal: needs one key, a u32[2], but got u32[4,2]",
        Key::new(0).uniform(x.shape(), I32) => "uniform: draws real floats, not i32",
        Key::new(0).bernoulli(3, x) => "bernoulli: the parameter f32[2,3] does not broadcast to the shape [3]",
        Key::new(0).randint(x.shape(), 5, 5, I32) => "randint: the range 5..5 is empty",
        Key::new(0).dropout(x, 1.5) => "dropout: the rate 1.5 is a probability",
    }
}
