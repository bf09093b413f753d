//! The family `creation`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "zeros" => zeros(c.ints("shape"), c.dtype("dtype")),
        "ones" => ones(c.ints("shape"), c.dtype("dtype")),
        "full" => full(c.ints("shape"), &c[0], c[0].dtype()),
        "zeros_like" => retyped(c).zeros_like(),
        "ones_like" => retyped(c).ones_like(),
        "full_like" => c[0].full_like(&c[1]),
        "eye" => eye_offset(c.size("n"), c.size("m"), c.int("k"), c.dtype("dtype")),
        "tri" => tri(c.size("n"), c.size("m"), c.int("k"), c.dtype("dtype")),
        "arange" if ["start", "stop", "step"].iter().all(|key| c.json(key).is_i64()) => {
            arange_step(c.int("start"), c.int("stop"), c.int("step"), c.dtype("dtype"))
        }
        "arange" => arange_step(c.float("start"), c.float("stop"), c.float("step"), c.dtype("dtype")),
        "linspace" if c.flag("endpoint") => linspace(&c[0], &c[1], c.size("num"), (&c[0] / &c[1]).dtype()),
        "linspace" => linspace_open(&c[0], &c[1], c.size("num"), (&c[0] / &c[1]).dtype()),
        "meshgrid" => {
            let grids = meshgrid(c.rest(0));
            let cartesian = c.text("indexing") == "xy" && grids.len() > 1;
            return Some(if cartesian { grids.map_leaves(|grid| grid.swapaxes(0, 1)) } else { grids });
        }
        "one_hot" => c[0].one_hot(c.size("num_classes"), c.dtype("dtype")).moveaxis(-1, c.int("axis")),
        "shape" => array(Vec::from_iter(c[0].shape().iter().map(|&size| size as i64))),
        "ndim" => array(c[0].ndim()),
        "size" => array(c[0].size()),
        _ => return None,
    }])
}

fn retyped(c: &Call) -> Array {
    c[0].astype(c.optional("dtype", Call::dtype).unwrap_or(c[0].dtype()))
}
