//! The calling convention of transforms.
