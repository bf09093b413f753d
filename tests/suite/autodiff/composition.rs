//! The transforms in any order and to any depth.

use tracelift::prelude::*;

use crate::support::{assert_close, check, noise};

type Curve<'a> = Func<'a, fn(Array) -> Array>;
type Wrapper<'a> = fn(Curve<'a>) -> Curve<'a>;

/// Ways to wrap a function of one number: its name, whether it differentiates, and the wrapping.
fn wrappers<'a>() -> Vec<(&'static str, bool, Wrapper<'a>)> {
    fn pair(x: &Array) -> Array {
        stack([x + 1.0, x.clone()], 0)
    }
    vec![
        ("grad", true, |f| grad(f)),
        ("jvp", true, |f| Box::new(move |x: &Array| jvp(&f, x, &array(1.0)).1)),
        ("linearize", true, |f| Box::new(move |x: &Array| linearize(&f, x).1(&array(1.0)))),
        ("jacrev", true, |f| Box::new(move |x: &Array| jacrev(|x: &Array| f(x).reshape([1]))(x).sum(0))),
        ("jit", false, |f| jit(f)),
        ("captured by jit", false, |f| Box::new(move |x: &Array| jit(|| f(x))())),
        ("checkpoint", false, |f| checkpoint(f)),
        ("vmap", false, |f| Box::new(move |x: &Array| vmap(&f, 0)(&pair(x)).at(s![1]))),
        ("scan", false, |f| Box::new(move |x: &Array| scan(|_, x| (f(x), ()), &array(0.0), &pair(x)).0)),
        ("cond", false, |f| Box::new(move |x: &Array| cond(&x.less(1.0), || f(x), || x.log()))),
        ("while_loop", false, |f| {
            let step = move |(t, _): &(Array, Array)| (t + 1.0, f(t));
            Box::new(move |x: &Array| while_loop(|(t, _)| t.less(x + 0.5), &step, &(x.clone(), array(0.0))).1)
        }),
    ]
}

/// Each derivative is the last times 2, and its rules say so at every order.
fn bases() -> [Curve<'static>; 3] {
    fn by_jvp(x: &Array) -> Array {
        custom_jvp(|x| (2.0 * x).exp().stop_gradient(), |x, dx| (by_jvp(x), 2.0 * by_jvp(x) * dx), x)
    }
    fn by_vjp(x: &Array) -> Array {
        custom_vjp(|x| (2.0 * x).exp().stop_gradient(), |x| (by_vjp(x), x.clone()), |x, g| 2.0 * by_vjp(x) * g, x)
    }
    [Box::new(|x: &Array| (2.0 * x).exp()), Box::new(by_jvp), Box::new(by_vjp)]
}

/// Applies the wrappers that the digits of `choice` name, innermost first.
fn check_nest(base: usize, depth: u32, choice: usize) {
    let (wrappers, mut f, mut expected) = (wrappers(), bases()[base].clone(), 0.6_f64.exp());
    print!("base {base}");
    for level in 0..depth {
        let (name, differentiates, wrap) = wrappers[choice / wrappers.len().pow(level) % wrappers.len()];
        (f, expected) = (wrap(f), if differentiates { 2.0 * expected } else { expected });
        print!(", {name}");
    }
    println!();
    assert_close(&f(&array(0.3)), &array(expected));
}

#[test]
fn every_pair_around_every_kind_of_rule() {
    (0..3).for_each(|base| (0..wrappers().len().pow(2)).for_each(|choice| check_nest(base, 2, choice)));
}

#[test]
fn deeper_nests() {
    for (depth, stride) in [(3, 7), (4, 149), (5, 3209)] {
        (0..wrappers().len().pow(depth)).step_by(stride).for_each(|choice| check_nest(choice % 3, depth, choice));
    }
}

#[test]
fn a_derivative_of_high_order() {
    let sine: Curve = Box::new(Array::sin);
    assert_close(&(0..9).fold(sine, |f, _| grad(f))(&array(0.0)), &array(1.0));
}

#[test]
fn closures_keep_the_perturbations_of_three_levels_apart() {
    let inner = |x: &Array, y: &Array| jvp(|z| x * x * y * y * z * z, &(x * y), &array(1.0)).1;
    // That is 2 x³ y³. Its slope in y, at y = x, is 6 x⁵.
    check(grad(|x: &Array| grad(|y: &Array| inner(x, y))(x)), array(2.0), array(480.0));
}

#[test]
fn per_example_gradients_add_up_to_the_batch_gradient() {
    let loss = |w: &Array, x: &Array| x.matmul(w).tanh().square().sum(..);
    let (w, xs) = (noise(&[3, 2], 1), noise(&[5, 3], 2));
    let whole = grad(loss)(&w, &xs);
    assert_close(&vmap(grad(loss), (None, 0))(&w, &xs).sum(0), &whole);
    assert_close(&jit(vmap(grad(jit(loss)), axes((None, 0)).chunk(2)))(&w, &xs).sum(0), &whole);
    assert_close(&grad(|w: &Array| vmap(loss, axes((None, 0)).chunk(2))(w, &xs).sum(0))(&w), &whole);
}

#[test]
fn the_gradient_of_a_jitted_function_compiles_once() {
    let f = jit(|x: &Array| scan(|c, x| ((c * x).sin(), ()), &array(1.0), x).0);
    let (slope, x) = (grad(&f), noise(&[4], 1));
    let first = slope(&x);
    let before = compilations();
    assert_close(&slope(&x), &first);
    assert_close(&grad(&f)(&x), &first);
    assert_eq!(compilations(), before);
}

#[test]
fn a_custom_batching_rule_is_differentiated_where_it_is_used() {
    let f = |x: &Array| custom_vmap(|x| x * x, |xs| xs * xs * xs, x);
    check(grad(f), array(2.0), array(4.0));
    check(grad(|xs: &Array| vmap(f, 0)(xs).sum(..)), array([2.0]), array([12.0]));
    check(vmap(grad(f), 0), array([2.0]), array([4.0]));
}
