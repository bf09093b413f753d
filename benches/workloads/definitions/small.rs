//! Small programs, where overheads count.

use tracelift::prelude::*;

use super::inputs::{noise, noise_f64};
use super::layers::{Mlp, mlp, mlp_params};
use super::{Case, Sizes, case};

pub fn tiny_call(sizes: Sizes) -> Box<dyn Case> {
    let n = sizes.data(8);
    case(|x: &Array, y: &Array| (x * y + 1).sum(..), (noise([n], 1, 1.0), noise([n], 2, 1.0)), n)
}

pub fn rosenbrock_hessian(sizes: Sizes) -> Box<dyn Case> {
    fn rosenbrock(x: &Array) -> Array {
        let (head, tail) = (x.at(s![..-1]), x.at(s![1..]));
        (100 * (tail - head.square()).square() + (1 - head).square()).sum(..)
    }
    let n = sizes.side(100);
    case(hessian(rosenbrock), (noise_f64([n], 1, 1.0),), n * n)
}

pub fn pinn_grad(sizes: Sizes) -> Box<dyn Case> {
    fn residual(params: &Mlp, point: &Array) -> Array {
        let solution = |q: &Array| mlp(params, q, Array::tanh).at(s![0]);
        hessian(solution)(point).trace(0, 0, 1) - point.sin().prod(..)
    }
    fn loss(params: &Mlp, points: &Array) -> Array {
        vmap(residual, (None, 0))(params, points).square().mean(..)
    }
    let [n, hidden] = [sizes.data(256), sizes.width(32)];
    case(value_and_grad(loss), (mlp_params(&[2, hidden, hidden, 1]), noise([n, 2], 1, 1.0)), n * hidden * hidden)
}
