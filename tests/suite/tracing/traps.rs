//! Faults that other tracing compilers have shipped, each with its right value.

use tracelift::prelude::*;
use tracelift_ir::{self as ir, Binary, Primitive, Type};

use crate::support::{check, floats};

fn ints<const N: usize>(elements: [i64; N]) -> Array {
    array(elements)
}

fn rows<const N: usize, const M: usize>(elements: [[i64; N]; M]) -> Array {
    array(elements)
}

#[test]
fn a_batch_axis_past_the_second() {
    let add = vmap(|m: &Array| m.update(s![&ints([0])]).add(array([[1.0, 2.0]])), axes(2).out(2));
    check(|x| add(x).at(s![0]), zeros([2, 2, 3], F64), array([[1.0; 3], [2.0; 3]]));
}

#[test]
fn only_the_source_is_batched_then_both() {
    let pick = vmap(vmap(|r: &Array, i: &Array| r.at(s![i]), (0, None)), 0);
    check(|i| pick(&arange(12, I64).reshape([2, 2, 3]), i), ints([2, 0]), rows([[2, 5], [6, 9]]));
}

#[test]
fn a_loop_under_two_maps() {
    let times = |s: &Array, n: &Array| while_loop(|c| c.0.less(n), |c| (&c.0 + 1, &c.1 + s), &(array(0), array(0))).1;
    let f = vmap(|s: &Array| vmap(|n: &Array| times(s, n), 0)(&ints([1, 3])), 0);
    check(f, ints([10, 7]), rows([[10, 30], [7, 21]]));
}

#[test]
fn a_body_that_returns_a_constant() {
    check(vmap(|x: &Array| while_loop(|c| c.less(3), |_| array(8), x), 0), ints([0, 5]), ints([8, 5]));
}

#[test]
fn the_branch_not_taken_puts_no_nan_in_the_gradient() {
    let f = vmap(|x: &Array| cond(&x.greater(0), || x.log(), || 2.0 * x), 0);
    check(grad(|v: &Array| f(v).sum(..)), array([0.0, 4.0]), array([2.0, 0.25]));
}

#[test]
fn the_branch_not_taken_does_not_loop_for_ever() {
    let f = |x: &Array| cond(&x.greater(0), || while_loop(|c| c.less(8), |c| 2.0 * c, x), || x.clone());
    check(vmap(f, 0), array([3.0, 0.0]), array([12.0, 0.0]));
}

#[test]
fn a_finished_lane_raises_no_index_error() {
    let step = |(i, sum): &(Array, Array)| (i + 1, sum + ints([1, 2, 4]).at(s![i]));
    let f = |i: &Array| while_loop(|c| c.0.less(3), step, &(i.clone(), array(0))).1;
    check(vmap(f, 0), ints([0, 2]), ints([7, 4]));
}

#[test]
fn a_branch_inside_a_scan() {
    let f = |x: &Array| scan_steps(|c| (cond(&c.less(10), || c * x, || c.clone()), ()), &array(1.0), 5).0;
    check(grad(f), array(2.0), array(32.0));
}

#[test]
fn reverse_mode_through_while() {
    check(grad(|x: &Array| while_loop(|c| c.less(10), |c| c * x, &array(1.0))), array(2.0), array(32.0));
}

#[test]
fn a_scan_of_no_steps() {
    check(|xs| scan(|c, x| (c + x, c.clone()), &array(4.0), xs).0, zeros([0], F64), array(4.0));
}

#[test]
fn carries_that_swap() {
    let f = |pair: &[Array; 2]| stack(fori_loop(0, 3, |_, [a, b]| [b.clone(), a.clone()], pair), 0);
    check(f, [array([1.0]), array([2.0])], array([[2.0], [1.0]]));
}

#[test]
fn padding_does_not_move_across_an_op() {
    check(|x: &Array| (1.0 / x).pad([(1, 1)], 0), array([4.0]), array([0.0, 0.25, 0.0]));
}

#[test]
fn a_slice_wholly_inside_the_padding() {
    check(|x| x.pad([(0, 1)], 9).at(s![2]), ints([1, 2]), array(9));
}

#[test]
fn a_reshape_of_a_padded_view() {
    check(|x| x.pad([(0, 0), (1, 0)], 0).reshape([3, 2]), rows([[1, 2], [3, 4]]), rows([[0, 1], [2, 0], [3, 4]]));
}

#[test]
fn a_crop_and_a_pad_do_not_cancel() {
    check(|x| x.at(s![1..]).pad([(1, 0)], 0), ints([100, 2, 3]), ints([0, 2, 3]));
}

#[test]
fn an_update_in_place_that_reads_its_own_buffer() {
    let shift = |y: &Array| y.update(s![1..]).set(y.at(s![..-1]));
    check(|x| shift(&(x * 2)), ints([1, 2, 3, 4]), ints([2, 2, 4, 6]));
    let mut state = ints([2, 4, 6, 8]);
    jit_mut(|y: &mut Array| *y = shift(y))(&mut state);
    assert_eq!(state.to_vec::<i64>(), [2, 2, 4, 6]);
}

#[test]
fn reduce_then_broadcast_transposed() {
    check(|x| x.t().var(1), array([[1.0, 2.0, 3.0], [3.0, 6.0, 9.0]]), array([1.0, 4.0, 9.0]));
}

#[test]
fn no_multiply_add_is_fused_behind_the_users_back() {
    check(|[a, b, c, d]| a * b - c * d, [4097.0_f32; 4].map(array), array(0.0_f32));
}

#[test]
fn identities_of_real_numbers_do_not_hold_for_floats() {
    check(|x| x * 0.0, array(f64::INFINITY), array(f64::NAN));
}

#[test]
fn the_two_zeros_are_two_constants() {
    check(|x| stack([1.0 / (x * 0.0), 1.0 / (x * -0.0)], 0), array(1.0), array([f64::INFINITY, f64::NEG_INFINITY]));
}

#[test]
fn sums_do_not_stall_on_an_outer_axis() {
    check(|()| ones([20_000_000, 2], F32).mean(0), (), array([1.0_f32, 1.0]));
}

#[test]
fn integer_division_never_traps() {
    let mut builder = ir::Builder::new();
    let operands = [(); 2].map(|()| builder.input(Type::new(I32, &[2])));
    let quotient = builder.push(Primitive::Binary(Binary::Div), &operands, None).unwrap();
    let program = Program::from(builder.finish(&quotient));
    let divide = |[x, y]: &[Array; 2]| program.call(&[x, y]).remove(0);
    check(divide, [array([9, i32::MIN]), array([0, -1])], array([-1, i32::MIN]));
}

#[test]
fn an_oversized_shift_in_vector_body_and_tail_alike() {
    check(|(x, n)| (x << n).max(..), (full([37], 3, I32), full([37], 32, I32)), zeros([0; 0], I32));
}

#[test]
fn each_closure_has_its_own_cache() {
    assert_eq!([10, 20].map(|k| jit(move |x: &Array| x + k)(&array(1)).item::<i64>()), [11, 21]);
}

#[test]
fn a_later_call_does_not_overwrite_an_earlier_result() {
    let double = jit(|x: &Array| x * 2);
    let results = [1.0, 2.0, 3.0].map(|x| double(&array(x)));
    assert_eq!(results.each_ref().map(floats), [[2.0], [4.0], [6.0]]);
}
