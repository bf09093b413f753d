//! Small programs, where overheads count.

use tracelift::prelude::*;

use super::inputs::{noise, noise_f64};
use super::layers::{Mlp, mlp, mlp_params};
use super::{Case, case};

pub fn tiny_call() -> Box<dyn Case> {
    case(|x: &Array, y: &Array| (x * y + 1).sum(..), (noise([8], 1, 1.0), noise([8], 2, 1.0)))
}

pub fn rosenbrock_hessian() -> Box<dyn Case> {
    fn rosenbrock(x: &Array) -> Array {
        let (head, tail) = (x.at(s![..-1]), x.at(s![1..]));
        (100 * (tail - head.square()).square() + (1 - head).square()).sum(..)
    }
    case(hessian(rosenbrock), (noise_f64([100], 1, 1.0),))
}

pub fn pinn_grad() -> Box<dyn Case> {
    fn residual(params: &Mlp, point: &Array) -> Array {
        let solution = |q: &Array| mlp(params, q, Array::tanh).at(s![0]);
        hessian(solution)(point).trace(0, 0, 1) - point.sin().prod(..)
    }
    fn loss(params: &Mlp, points: &Array) -> Array {
        vmap(residual, (None, 0))(params, points).square().mean(..)
    }
    case(value_and_grad(loss), (mlp_params(&[2, 32, 32, 1]), noise([256, 2], 1, 1.0)))
}
