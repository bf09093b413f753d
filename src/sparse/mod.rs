//! Sparse Jacobians and Hessians, whose patterns are found from the program.
//!
//! ```
//! use tracelift::prelude::*;
//! use tracelift::sparse;
//!
//! let second_difference = |u: &Array| u.at(s![..-2]) - 2.0 * u.at(s![1..-1]) + u.at(s![2..]);
//! let jacobian = sparse::jacobian(second_difference)(&zeros(1000, F64));
//! assert_eq!((jacobian.shape(), jacobian.values().size()), ([998, 1000], 3 * 998));
//! assert_eq!(jacobian.triplets::<f64>()[..3], [(0, 0, 1.0), (0, 1, -2.0), (0, 2, 1.0)]);
//! ```

mod colouring;
mod derivatives;
mod flow;
mod grid;
mod layout;
mod matrix;
mod pattern;
mod rules;
mod sources;

pub use derivatives::{hessian, jacobian};
pub use matrix::Matrix;
