//! The family `resize`.

use tracelift::nn::Interpolation;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let mode = |key| match c.text(key) {
        "nearest" => Interpolation::Nearest,
        "nearest_exact" => Interpolation::NearestExact,
        "linear" => Interpolation::Linear,
        "cubic" => Interpolation::Cubic,
        "lanczos3" => Interpolation::Lanczos3,
        other => panic!("there is no mode `{other}`"),
    };
    Some(vec![match c.op() {
        "interpolate" if c.flag("align_corners") => nn::interpolate_aligned(&c[0], c.sizes("size"), mode("mode")),
        "interpolate" => nn::interpolate(&c[0], c.sizes("size"), mode("mode")),
        "resize" if c.flag("antialias") => nn::resize(&c[0], c.sizes("shape"), mode("method")),
        "resize" => nn::resize_aliased(&c[0], c.sizes("shape"), mode("method")),
        _ => return None,
    }])
}
