//! PJRT, the C interface of XLA's plugins, made safe.
//!
//! Each object owns one handle and frees it when it is dropped. Buffers and executables hold their client, so it goes
//! last whatever the order in which they are dropped. PJRT lets any thread use any of them.

mod buffer;
mod client;
mod declarations;
mod executable;
mod plugin;

pub(super) use buffer::DeviceBuffer;
pub(super) use client::{Client, Processor};
pub(super) use executable::Executable;
pub(super) use plugin::{Failure, Plugin};
