//! Loops over small and large state.

use tracelift::prelude::*;

use super::inputs::{noise, noise_f64};
use super::{Case, Sizes, case};

pub fn heat_stencil(sizes: Sizes) -> Box<dyn Case> {
    fn step(u: &Array) -> Array {
        let p = u.pad([(1, 1), (1, 1)], 0);
        let neighbours = p.at(s![..-2, 1..-1]) + p.at(s![2.., 1..-1]) + p.at(s![1..-1, ..-2]) + p.at(s![1..-1, 2..]);
        u + 0.2 * (neighbours - 4 * u)
    }
    let [m, n] = [sizes.data(256), sizes.width(256)];
    case(|u: &Array| fori_loop(0, 200, |_, u| step(u), u), (noise([m, n], 1, 1.0),), m * n)
}

pub fn ode_grad(sizes: Sizes) -> Box<dyn Case> {
    const H: f64 = 0.002;
    let steps = sizes.data(5000);
    let loss = move |k: &Array, y0: &Array| {
        let k = k.unstack(0);
        let rate = |y: &Array| {
            let y = y.unstack(0);
            stack([&k[0] * &y[0] - &k[1] * &y[0] * &y[1], &k[2] * &y[0] * &y[1] - &k[3] * &y[1]], 0)
        };
        let rk4 = |y: &Array| {
            let a = rate(y);
            let b = rate(&(y + H / 2.0 * &a));
            let c = rate(&(y + H / 2.0 * &b));
            let y = y + H / 6.0 * (a + 2 * b + 2 * &c + rate(&(y + H * &c)));
            (y.clone(), y)
        };
        (scan_steps(rk4, y0, steps).1 - 1).square().mean(..)
    };
    case(value_and_grad(loss), (array([1.5, 1.0, 1.0, 3.0]), array([1.0, 1.0])), steps)
}

pub fn leapfrog(sizes: Sizes) -> Box<dyn Case> {
    fn energy(q: &Array, x: &Array, y: &Array) -> Array {
        let z = x.matmul(q);
        (z.logaddexp(0) - y * &z).sum(..) + 0.5 * q.square().sum(..)
    }
    fn f(start: &(Array, Array), x: &Array, y: &Array) -> (Array, Array) {
        let step = |_: &Array, (q, p): &(Array, Array)| {
            let p = p - 0.01 * grad(energy)(q, x, y);
            (q + 0.01 * &p, p)
        };
        fori_loop(0, 200, step, start)
    }
    let [m, n] = [sizes.data(1000), sizes.width(25)];
    let start = (noise_f64([n], 1, 0.1), noise_f64([n], 2, 1.0));
    case(f, (start, noise_f64([m, n], 3, 1.0), noise([m], 4, 1.0).greater(0).astype(F64)), m * n)
}

pub fn kalman_grad(sizes: Sizes) -> Box<dyn Case> {
    fn loss(a: &Array, h: &Array, ys: &Array) -> Array {
        let step = |(m, p): &(Array, Array), y: &Array| {
            let (m, p) = (a.matmul(m), a.matmul(p).matmul(&a.t()) + 0.1 * eye(4, F64));
            let (s, r) = (h.matmul(&p).matmul(&h.t()) + 0.5 * eye(2, F64), y - h.matmul(&m));
            let gain = linalg::solve(&s, &h.matmul(&p)).t();
            let cost = r.matmul(&linalg::solve(&s, &r)) + linalg::slogdet(&s).1;
            ((m + gain.matmul(&r), &p - gain.matmul(h).matmul(&p)), cost)
        };
        scan(step, &(zeros([4], F64), eye(4, F64)), ys).1.mean(..)
    }
    let steps = sizes.data(1000);
    let arguments = (noise_f64([4, 4], 1, 0.5), noise_f64([2, 4], 2, 1.0), noise_f64([steps, 2], 3, 1.0));
    case(value_and_grad(loss), arguments, steps)
}

pub fn mandelbrot(sizes: Sizes) -> Box<dyn Case> {
    fn escape(cr: &Array, ci: &Array) -> Array {
        let [_, _, steps] = while_loop(
            |[r, i, n]| (r * r + i * i).less(4) & n.less(100),
            |[r, i, n]| [r * r - i * i + cr, 2 * r * i + ci, n + 1],
            &[cr.clone(), ci.clone(), zeros([], I32)],
        );
        steps
    }
    let n = sizes.data(65536);
    case(vmap(escape, 0), (noise([n], 1, 1.5) - 0.5, noise([n], 2, 1.2)), n)
}

pub fn gru_grad(sizes: Sizes) -> Box<dyn Case> {
    fn loss([w, u, b]: &[Array; 3], xs: &Array) -> Array {
        let step = |h: &Array, x: &Array| {
            let (input, hidden) = ((x.matmul(w) + b).split(3, 1), h.matmul(u).split(3, 1));
            let (r, z) = ((&input[0] + &hidden[0]).sigmoid(), (&input[1] + &hidden[1]).sigmoid());
            let h = (1 - &z) * (&input[2] + r * &hidden[2]).tanh() + z * h;
            (h.clone(), h)
        };
        scan(step, &zeros([xs.shape()[1], u.shape()[0]], F32), xs).1.square().mean(..)
    }
    let [steps, batch, inputs, state] = [sizes.data(200), sizes.width(16), sizes.width(32), sizes.width(64)];
    let params = [noise([inputs, 3 * state], 1, 0.2), noise([state, 3 * state], 2, 0.2), noise([3 * state], 3, 0.1)];
    let work = steps * batch * state * (inputs + state);
    case(value_and_grad(loss), (params, noise([steps, batch, inputs], 4, 1.0)), work)
}
