//! Differentiated programs.

use tracelift::prelude::*;

use crate::support::snapshot;

fn layer(w: &Array, x: &Array) -> Array {
    (x.matmul(w) + 1.0).tanh().sum(..)
}

fn f32s(shape: &[usize]) -> Array {
    zeros(shape, F32)
}

#[test]
fn straight_lines() {
    let (w, x) = (f32s(&[3, 2]), f32s(&[4, 3]));
    snapshot("autodiff/jvp_of_layer", trace(|w: &Array, x: &Array| jvp(|w| layer(w, x), w, w))(&w, &x));
    snapshot("autodiff/grad_of_layer", trace(grad(layer))(&w, &x));
    snapshot("autodiff/grad_of_jit", trace(grad(jit(layer)))(&w, &x));
    snapshot("autodiff/grad_of_checkpoint", trace(grad(checkpoint(layer)))(&w, &x));
    snapshot("autodiff/vmap_of_grad", trace(vmap(grad(layer), (None, 0)))(&w, &x));
    snapshot("autodiff/hessian", trace(hessian(|x: &Array| x.sin().sum(..)))(&f32s(&[3])));
}

#[test]
fn indexing() {
    let lookup = |table: &Array, ids: &Array| table.at_clipped(s![ids]).sum(..);
    snapshot("autodiff/grad_of_gather", trace(grad(lookup))(&f32s(&[100, 4]), &zeros([8], U32)));
    let halves = |x: &Array| (x.at(s![..3]) * x.at(s![3..])).sum(..);
    snapshot("autodiff/grad_of_split", trace(grad(halves))(&f32s(&[6])));
}

#[test]
fn control_flow() {
    let branch = |x: &Array| cond(&x.greater(0.0), || x.sin(), || x * x);
    snapshot("autodiff/grad_of_cond", trace(grad(branch))(&f32s(&[])));
    let filter = |decay: &Array, xs: &Array| scan(|state, x| (decay.exp() * state + x, ()), &array(0.0), xs).0;
    snapshot("autodiff/grad_of_scan", trace(grad(filter))(&f32s(&[]), &f32s(&[10])));
    let power = |x: &Array| while_loop(|c| c.less(10.0), |c| c * x, x);
    snapshot("autodiff/grad_of_while_loop", trace(grad(power))(&f32s(&[])));
}

#[test]
fn custom_rules() {
    let clipped = |x: &Array| 5.0 * custom_vjp(Array::sin, |x| (x.sin(), ()), |(), g| g.minimum(1.0), x);
    snapshot("autodiff/custom_vjp", trace(clipped)(&f32s(&[])));
    snapshot("autodiff/grad_of_custom_vjp", trace(grad(clipped))(&f32s(&[])));
}
