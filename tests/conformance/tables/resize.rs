//! The family `resize`.

use tracelift::prelude::*;

use crate::case::Call;

pub fn call(_: &Call) -> Option<Vec<Array>> {
    None
}
