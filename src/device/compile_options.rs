//! XLA's `CompileOptionsProto`, which PJRT takes in the wire format of protocol buffers.
//!
//! The numbers of the fields are those of `xla/pjrt/proto/compile_options.proto` and `xla/xla_data.proto`.

use tracelift_ir::Type;

use super::pjrt::{Executable, Failure, Processor};

/// The flags of XLA's that we turn off.
const FLAGS: [&str; 4] = [
    // It lets a cast to a narrow float and back be skipped.
    "xla_allow_excess_precision",
    // They let `max` and `min` drop a NaN.
    "xla_cpu_enable_fast_min_max",
    "xla_gpu_enable_fast_min_max",
    // XLA turns it off itself for a program that comes as text, but warns each time.
    "xla_enable_hlo_sharding_v3",
];

/// Compiles a program with a partition on each of these devices, whose results there have the types of `outputs`.
pub(super) fn compile(processors: &[Processor], text: &str, outputs: &[Type]) -> Result<Executable, Failure> {
    let mut flags = FLAGS.to_vec();
    loop {
        match Executable::compile(processors, text, &serialised(processors, &flags), outputs) {
            // Flags come and go between versions, and XLA names one that it does not know.
            Err(failure) if let Some(at) = flags.iter().position(|flag| failure.message.contains(flag)) => {
                flags.remove(at);
            }
            outcome => return outcome,
        }
    }
}

fn serialised(processors: &[Processor], flags: &[&str]) -> Vec<u8> {
    let count = processors.len() as i64;
    // DeviceAssignmentProto: replica_count, computation_count, and the replica_device_ids of each computation_devices.
    let assignment = processors.iter().fold(Message::default().integer(1, 1).integer(2, count), |all, processor| {
        all.bytes(3, &Message::default().integer(1, processor.id().into()).0)
    });
    let build = Message::default()
        .integer(1, -1) // device_ordinal: the assignment decides
        .integer(4, 1) // num_replicas
        .integer(5, count) // num_partitions
        .integer(6, (count > 1).into()) // use_spmd_partitioning
        .bytes(9, &assignment.0) // device_assignment
        .integer(19, (count > 1).into()) // use_shardy_partitioner
        .integer(23, 1); // process_count
    let options = Message::default().bytes(3, &build.0); // executable_build_options
    // Each is an entry of env_option_overrides, whose value is an OptionOverrideProto with a bool_field.
    let off = |flag: &str| Message::default().bytes(1, flag.as_bytes()).bytes(2, &Message::default().integer(2, 0).0);
    flags.iter().fold(options, |options, flag| options.bytes(7, &off(flag).0)).0
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// Adds a field that is an integer or a `bool`.
    fn integer(self, field: u64, value: i64) -> Message {
        self.varint(field << 3).varint(value.cast_unsigned())
    }

    /// Adds a field that is a string or a message.
    fn bytes(self, field: u64, bytes: &[u8]) -> Message {
        let mut message = self.varint(field << 3 | 2).varint(bytes.len() as u64);
        message.0.extend_from_slice(bytes);
        message
    }

    /// Seven bits to a byte, lowest first. The top bit says that more follow.
    fn varint(mut self, mut value: u64) -> Message {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }
}
