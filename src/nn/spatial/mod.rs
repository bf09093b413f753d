//! Ops on `[batch, channels, spatial...]`, with any number of spatial axes.

mod conv;
mod deform;
mod geometry;
mod options;
mod patches;
mod pool;
mod resize;

pub use conv::{conv, conv_transpose, conv_transpose_with, conv_with};
pub use deform::deform_conv2d;
pub use options::{ConvOptions, PoolOptions};
pub use patches::{fold, unfold};
pub use pool::*;
pub use resize::*;
