//! The messages of likely mistakes.

use std::sync::{Arc, Mutex};

use tracelift::prelude::*;
use tracelift_ir as ir;

use crate::support::{messages, ramp, snapshot};

#[derive(Clone, Tree)]
struct State {
    count: Array,
    sums: Vec<Array>,
}

fn state() -> State {
    State { count: array(0), sums: vec![zeros([2], F32)] }
}

#[test]
fn tracers() {
    let (x, slot) = (ramp(&[2]), Mutex::new(None));
    jit(|x: &Array| *slot.lock().unwrap() = Some(x.clone()))(&x);
    let escaped = slot.into_inner().unwrap().unwrap();
    let text = messages! {
        line!() => jit(|x: &Array| array(x.sum(0).item::<f64>()))(&x),
        line!() => vmap(|x: &Array| array(x.item::<f64>()), 0)(&x),
        line!() => &escaped + 1,
        line!() => escaped.to_vec::<f64>(),
        line!() => jit(|| escaped.clone())(),
        line!() => jit(|x: &Array| x * &escaped)(&x),
        line!() => jit(|x: &Array| x.clone())(&escaped),
    };
    snapshot("tracing/errors_of_tracers", text);
}

#[test]
fn maps() {
    let (x, y) = (ramp(&[2, 3]), ramp(&[3]));
    let text = messages! {
        line!() => vmap(|x: &Array, y: &Array| x + y, 0)(&x, &y),
        line!() => vmap(|x: &Array| x + 1, 2)(&x),
        line!() => vmap(|s: &State| s.clone(), 0)(&state()),
        line!() => vmap(|x: &Array| x + 1, (None,))(&x),
        line!() => vmap(|x: &Array| x + 1, axes(0).out(None))(&x),
        line!() => vmap(|x: &Array| (x + 1, x.sum(0)), axes(0).out(1))(&x),
        line!() => vmap(|x: &Array| x + 1, axes(0).chunk(0))(&x),
        line!() => vmap(|x: &Array| x + ramp(&[2]), 0)(&x),
        line!() => vmap(|x: &Array| custom_vmap(|x| x.sum(0), |rows| rows.sum(0), x), 0)(&x),
        line!() => vmap(|x: &Array| custom_vmap(|y| x + y, |rows| rows + 1, &y), 0)(&x),
    };
    snapshot("tracing/errors_of_vmap", text);
}

#[test]
fn control_flow() {
    let (x, yes) = (ramp(&[2]), array(true));
    let widen = |s: &State| State { sums: vec![&s.sums[0] + &x], ..s.clone() };
    let grow = |s: &State| State { sums: vec![s.sums[0].clone(); 2], ..s.clone() };
    let text = messages! {
        line!() => while_loop(|s| s.count.less(3), widen, &state()),
        line!() => fori_loop(0, 3, |_, s| grow(s), &state()),
        line!() => scan(|c, x| (c + x, ()), &array(0.0), &ramp(&[3, 2])),
        line!() => fori_loop(0, 3, |_, _| array(1_u8), &array(0.5)),
        line!() => cond(&yes, state, || widen(&state())),
        line!() => cond(&yes, state, || grow(&state())),
        line!() => switch(&array(0), 3, |n| ramp(&[n / 2])),
        line!() => cond(&x.greater(0), || (), || ()),
        line!() => while_loop(|c| c.sum(0), |c| c - 1, &x),
        line!() => switch(&x, 2, |_| ()),
        line!() => switch(&array(0), 0, |_| ()),
        line!() => fori_loop(0, array(2.5), |_, ()| (), &()),
        line!() => map(|_| (), &(x.clone(), ramp(&[3]))),
        line!() => map(|_| (), &state()),
        line!() => map(|()| (), &()),
        line!() => debug_print("{} and {}", &[&x]),
        line!() => jit(|x: &Array| callback(|x: &Array| x.sum(0), x, x))(&x),
    };
    snapshot("tracing/errors_of_control_flow", text);
}

#[test]
fn programs() {
    let program = trace(|x: &Array| x + 1)(&ramp(&[2]));
    let (mut compiled, mut y) = (CompiledFn::new(&program), [0.0; 2]);
    let mut builder = ir::Builder::new();
    let too_short = ir::Literal::shared(ir::Type::new(U8, &[1000]), Arc::new([0_u8; 8]));
    let constant = builder.push(ir::Primitive::Constant(too_short), &[], None).unwrap();
    let malformed = Program::from(builder.finish(&constant));
    let text = messages! {
        line!() => malformed.call(&[]),
        line!() => CompiledFn::new(&malformed),
        line!() => program.call(&[&ramp(&[3])]),
        line!() => program.call(&[]),
        line!() => compiled.call([&[1.0_f32, 2.0]], [&mut y]),
        line!() => compiled.call([&[1.0, 2.0]], [&mut y[..1]]),
        line!() => compiled.call([&[1.0, 2.0]; 2], [&mut y]),
    };
    snapshot("tracing/errors_of_programs", text);
}

#[test]
fn batched_equations_keep_the_users_line() {
    let (f, line) = (|x: &Array, i: &Array| (x.dynamic_slice([i], [2]) * i).softmax(0), line!());
    for f in [vmap(f, (None, 0)), vmap(jit(f), (None, 0))] {
        let program = trace(f)(&ramp(&[5]), &array([1, 2]));
        let top = program.ir().equations();
        let equations = top[0].primitive.programs().first().map_or(top, |body| body.equations());
        for source in equations.iter().map(|equation| equation.source.unwrap()) {
            assert_eq!((source.file(), source.line()), (file!(), line));
        }
    }
}
