//! The family `cumulative`.

use tracelift::prelude::*;

use crate::case::Call;

macro_rules! running {
    ($c:ident, $fold:ident, $inclusive:expr) => {
        match ($c.int("axis"), $c.flag("reverse"), $inclusive) {
            (axis, false, true) => $c[0].$fold(axis),
            (axis, true, true) => $c[0].$fold(Reversed(axis)),
            (axis, false, false) => $c[0].$fold(Exclusive(axis)),
            (axis, true, false) => $c[0].$fold(Exclusive(Reversed(axis))),
        }
    };
}

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "cumsum" => running!(c, cumsum, c.flag("inclusive")),
        "cumprod" => running!(c, cumprod, c.flag("inclusive")),
        "cummax" => running!(c, cummax, c.flag("inclusive")),
        "cummin" => running!(c, cummin, c.flag("inclusive")),
        "cumlogsumexp" => running!(c, cumlogsumexp, true),
        "diff" => c[0].diff(c.size("n"), c.int("axis")),
        _ => return None,
    }])
}
