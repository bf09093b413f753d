//! The family `movement`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "reshape" => c[0].reshape(c.ints("shape")),
        "flatten" => c[0].flatten(c.int("start"), c.int("end")),
        "unflatten" => c[0].unflatten(c.ints("shape"), c.int("axis")),
        "ravel" => c[0].ravel(),
        "copy" | "contiguous" => c[0].clone(),
        "transpose" => c.optional("axes", Call::ints).map_or_else(|| c[0].t(), |axes| c[0].transpose(axes)),
        "swapaxes" => c[0].swapaxes(c.int("axis1"), c.int("axis2")),
        "moveaxis" => c[0].moveaxis(c.ints("source"), c.ints("destination")),
        "expand_dims" => c[0].expand_dims(c.ints("axis")),
        "squeeze" => c.optional("axis", Call::ints).map_or_else(|| c[0].squeeze(..), |axes| c[0].squeeze(axes)),
        "flip" => c.optional("axis", Call::ints).map_or_else(|| c[0].flip(..), |axes| c[0].flip(axes)),
        "broadcast_to" => c[0].broadcast_to(c.ints("shape")),
        "broadcast_arrays" => return Some(broadcast_arrays(c.rest(0))),
        "concatenate" => concatenate(c.rest(0), c.int("axis")),
        "stack" => stack(c.rest(0), c.int("axis")),
        "hstack" => hstack(c.rest(0)),
        "vstack" => vstack(c.rest(0)),
        "unstack" => return Some(c[0].unstack(c.int("axis"))),
        "split" => return Some(c[0].split(c.size("sections"), c.int("axis"))),
        "array_split" => return Some(c[0].array_split(c.size("sections"), c.int("axis"))),
        "split_at" => return Some(c[0].split_at(c.ints("indices"), c.int("axis"))),
        "chunk" => return Some(c[0].chunk(c.size("chunks"), c.int("axis"))),
        "tile" => c[0].tile(c.ints("reps")),
        "repeat" => match c.optional("axis", Call::int) {
            Some(axis) => c[0].repeat(c.ints("repeats"), axis),
            None => c[0].ravel().repeat(c.ints("repeats"), 0),
        },
        "roll" => match c.optional("axis", Call::ints) {
            Some(axes) => c[0].roll(c.ints("shift"), axes),
            None => c[0].ravel().roll(c.ints("shift"), 0).reshape(c[0].shape()),
        },
        "pad" => pad(c),
        "lax_pad" => {
            let widths: Vec<_> = c.rows("config").iter().map(|row| (row[0], row[1], row[2] as usize)).collect();
            c[0].pad_interior(widths, &c[1])
        }
        "slice" => c[0].slice(c.ints("start"), c.ints("stop"), c.ints("strides")),
        "as_strided" => c[0].as_strided(c.ints("shape"), c.ints("strides"), c.size("offset")),
        "sliding_window" => c[0].sliding_window(c.ints("window"), c.ints("stride"), c.ints("dilation")),
        "triu" => c[0].triu(c.int("k")),
        "tril" => c[0].tril(c.int("k")),
        "diag" => c[0].diag(c.int("k")),
        "diagonal" => c[0].diagonal(c.int("offset"), c.int("axis1"), c.int("axis2")),
        "trace" => c[0].trace(c.int("offset"), c.int("axis1"), c.int("axis2")),
        _ => return None,
    }])
}

fn pad(c: &Call) -> Array {
    let widths: Vec<_> = c.rows("widths").iter().map(|row| (row[0], row[1])).collect();
    let mode = match c.text("mode") {
        "constant" => return c[0].pad(widths, c.get(1).unwrap_or(&array(false))),
        "edge" => PadMode::Edge,
        "reflect" => PadMode::Reflect,
        "symmetric" => PadMode::Symmetric,
        "wrap" => PadMode::Wrap,
        other => panic!("{other} is no mode of padding"),
    };
    c[0].pad_with(widths, mode)
}
