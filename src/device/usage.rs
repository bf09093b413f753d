//! Counts of what lives on devices, and of what has travelled.

/// What a plugin's devices hold now, and what has been copied since it was loaded. It comes from
/// [`Device::usage`](super::Device::usage).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The number of buffers. An array has one on each device of its mesh.
    pub buffers: usize,
    /// The bytes of their elements.
    pub bytes: usize,
    /// The number of compiled programs.
    pub executables: usize,
    /// The bytes copied from the host to the devices.
    pub bytes_sent: u64,
    /// The bytes copied back.
    pub bytes_fetched: u64,
}
