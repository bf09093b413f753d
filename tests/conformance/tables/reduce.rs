//! The family `reduce`.

use tracelift::prelude::*;

use crate::case::Call;

/// Evaluates `$body` with `axis` and `keepdims` in the form in which a user writes them.
macro_rules! with_axes {
    ($c:ident, |$axes:ident| $body:expr) => {
        match (listed_axes($c), $c.flag("keepdims"), ..) {
            (Some($axes), false, _) => $body,
            (None, false, $axes) => $body,
            (Some(listed), true, _) => {
                let $axes = Keep(listed);
                $body
            }
            (None, true, all) => {
                let $axes = Keep(all);
                $body
            }
        }
    };
}

fn listed_axes(c: &Call) -> Option<Vec<isize>> {
    c.optional("axis", |c, key| if c.json(key).is_array() { c.ints(key) } else { vec![c.int(key)] })
}

pub fn call(c: &Call) -> Option<Vec<Array>> {
    Some(vec![match c.op() {
        "sum" => with_axes!(c, |axes| c[0].sum(axes)),
        "prod" => with_axes!(c, |axes| c[0].prod(axes)),
        "mean" => with_axes!(c, |axes| c[0].mean(axes)),
        "all" => with_axes!(c, |axes| c[0].all(axes)),
        "any" => with_axes!(c, |axes| c[0].any(axes)),
        "count_nonzero" => with_axes!(c, |axes| c[0].count_nonzero(axes)),
        "median" => with_axes!(c, |axes| c[0].median(axes)),
        "max" => with_axes!(c, |axes| c[0].max(axes)),
        "min" => with_axes!(c, |axes| c[0].min(axes)),
        "argmax" => with_axes!(c, |axes| c[0].argmax(axes)),
        "argmin" => with_axes!(c, |axes| c[0].argmin(axes)),
        "var" => with_axes!(c, |axes| c[0].var_ddof(c.size("ddof"), axes)),
        "std" => with_axes!(c, |axes| c[0].std_ddof(c.size("ddof"), axes)),
        "logsumexp" => {
            let x = c.get(1).map_or(c[0].clone(), |mask| mask.select(&c[0], f64::NEG_INFINITY));
            with_axes!(c, |axes| x.logsumexp(axes))
        }
        _ => return None,
    }])
}
