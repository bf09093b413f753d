//! The messages of likely mistakes.

use std::sync::Mutex;

use tracelift::prelude::*;

use crate::support::{messages, ramp, snapshot};

#[test]
fn arguments_and_outputs() {
    let (x, slot) = (ramp(&[2]), Mutex::new(None));
    vjp(|x: &Array| *slot.lock().unwrap() = Some(x.clone()), &x);
    let escaped = slot.into_inner().unwrap().unwrap();
    let text = messages! {
        line!() => grad(|x: &Array| x * 2)(&x),
        line!() => grad(|x: &Array| x * x)(&array(3)),
        line!() => value_and_grad(|x: &Array| complex(x, x).sum(..))(&x),
        line!() => jvp(Array::sin, &x, &ramp(&[3])),
        line!() => jvp(Array::sin, &x, &x.astype(F32)),
        line!() => jvp(|x| x[0].sin(), &vec![x.clone()], &vec![]),
        line!() => vjp(|x| (x.sum(0), x.clone()), &x).1(&(x.clone(), x.clone())),
        line!() => linearize(Array::sin, &x).1(&array(1.0)),
        line!() => &escaped + 1,
        line!() => jvp(|_| escaped.clone(), &x, &x),
        line!() => vmap(|_: &Array| escaped.clone(), 0)(&ramp(&[0])),
    };
    snapshot("autodiff/errors_of_arguments", text);
}

#[test]
fn rules() {
    let x = ramp(&[2]);
    let slope = |f: &(dyn Fn(&Array) -> Array + Sync)| grad(|x: &Array| f(x).sum(..))(&x);
    let rule = |c: Array| move |x: &Array, dx: &Array| (x * &c, dx * &c);
    let (scale, scale_line) = (|x: &Array, c: &Array| custom_jvp(|x| x * c, rule(c.clone()), x), line!());
    let (on_host, on_host_line) = (|x: &Array| callback(Array::clone, x, x), line!());
    let parsed: Program = trace(|x: &Array| scale(x, &array(2)))(&x).to_string().parse().unwrap();
    let text = messages! {
        line!() => linear_transpose(|x| x.sin(), &x)(&x),
        line!() => linear_transpose(|x| x * x, &x)(&x),
        line!() => slope(&|x| custom_jvp(Array::sin, |x, dx| (x.sin(), dx.sin()), x)),
        line!() => slope(&|x| custom_jvp(Array::sin, |x, dx| (x.sin(), dx.sum(0)), x)),
        line!() => grad(|x: &Array| custom_jvp(Array::sin, |x, dx| (dx * x.cos(), x.sin()), x))(&array(1.0)),
        line!() => slope(&jit(|x: &Array| custom_jvp(Array::sin, |x, dx| (x.sum(0), dx.sum(0)), x))),
        line!() => slope(&|x| custom_vjp(Array::sin, |x| (x.sin(), ()), |(), g| g.sum(0), x)),
        line!() => jvp(|x| custom_vjp(Array::sin, |x| (x.sin(), ()), |(), g| g.minimum(1), x), &x, &x),
        scale_line => slope(&|c| scale(&x, c)),
        scale_line => slope(&|c| scale(c, c)),
        scale_line => slope(&jit(|c: &Array| scale(c, c))),
        line!() => slope(&|x| parsed.call(&[x]).remove(0)),
        on_host_line => slope(&on_host),
        line!() => slope(&|x| fori_loop(0, array(2), |_, x| x * on_host(&x.stop_gradient()), x)),
    };
    snapshot("autodiff/errors_of_rules", text);
}
