//! The family `fft`.

use tracelift::fft::*;
use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "fft" | "fftn" => fft_with(&c[0], transformed_axes(c), options(c)),
        "ifft" | "ifftn" => ifft_with(&c[0], transformed_axes(c), options(c)),
        "rfft" | "rfftn" => rfft_with(&c[0], transformed_axes(c), options(c)),
        "irfft" | "irfftn" => irfft_with(&c[0], transformed_axes(c), options(c)),
        "fftshift" => fftshift(&c[0], listed_axes(c)),
        "ifftshift" => ifftshift(&c[0], listed_axes(c)),
        "fftfreq" => fftfreq(c.size("n"), c.float("d"), F64),
        "rfftfreq" => rfftfreq(c.size("n"), c.float("d"), F64),
        _ => return None,
    }])
}

fn listed_axes(c: &Call) -> Vec<isize> {
    c.optional("axes", Call::ints).unwrap_or_else(|| (0..c[0].ndim() as isize).collect())
}

fn transformed_axes(c: &Call) -> Vec<isize> {
    if c.op().ends_with('n') { listed_axes(c) } else { vec![c.int("axis")] }
}

fn options(c: &Call) -> FftOptions {
    let options = FftOptions::default().norm(match c.text("norm") {
        "backward" => Norm::Backward,
        "ortho" => Norm::Ortho,
        "forward" => Norm::Forward,
        other => panic!("{other} is no norm"),
    });
    let lengths =
        if c.op().ends_with('n') { c.optional("s", Call::ints) } else { c.optional("n", Call::int).map(|n| vec![n]) };
    lengths.into_iter().fold(options, FftOptions::lengths)
}
