//! The family `sort`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(c: &Call) -> Option<Vec<Array>> {
    let along = || c.optional("axis", Call::int).map_or_else(|| (c[0].ravel(), 0), |axis| (c[0].clone(), axis));
    Some(vec![match c.op() {
        "sort" => {
            let (x, axis) = along();
            if c.flag("descending") { x.sort_descending(axis) } else { x.sort(axis) }
        }
        "argsort" => {
            let (x, axis) = along();
            if c.flag("descending") { x.argsort_descending(axis) } else { x.argsort(axis) }
        }
        "top_k" => return Some(<[Array; 2]>::from(c[0].top_k(c.size("k"), -1)).into()),
        "partition" => with_sorted_parts(c, c[0].partition(c.int("kth"), c.int("axis"))),
        "argpartition" => with_sorted_parts(c, c[0].argpartition(c.int("kth"), c.int("axis"))),
        "searchsorted" if c.text("side") == "right" => c[0].searchsorted_right(&c[1]),
        "searchsorted" => c[0].searchsorted(&c[1]),
        _ => return None,
    }])
}

/// The form of a partition that does not depend on the order within its parts.
fn with_sorted_parts(c: &Call, partitioned: Array) -> Array {
    let axis = c.int("axis").rem_euclid(partitioned.ndim() as isize);
    let kth = c.int("kth").rem_euclid(partitioned.shape()[axis as usize] as isize);
    concatenate(partitioned.split_at([kth, kth + 1], axis).iter().map(|part| part.sort(axis)), axis)
}
