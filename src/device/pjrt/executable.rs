//! A program that a plugin has compiled.

use tracelift_ir::Type;

use super::buffer::DeviceBuffer;
use super::client::{Client, Processor, lock};
use super::declarations::{self as c, Handle};
use super::plugin::{Event, Failure, items};

pub(in crate::device) struct Executable {
    handle: Handle,
    /// The device of each partition. All are of one client.
    pub processors: Vec<Processor>,
    /// The types of the results on each device.
    outputs: Vec<Type>,
}

// SAFETY: any thread may run and free an executable.
unsafe impl Send for Executable {}
// SAFETY: as above, and several may run it at once.
unsafe impl Sync for Executable {}

impl Executable {
    /// Compiles StableHLO text with a serialised `CompileOptionsProto`, which must assign it to `processors`.
    pub fn compile(
        processors: &[Processor],
        text: &str,
        options: &[u8],
        outputs: &[Type],
    ) -> Result<Executable, Failure> {
        const FORMAT: &str = "mlir";
        let client = &processors[0].client;
        let program = c::Program {
            code: text.as_ptr(),
            code_size: text.len(),
            format: FORMAT.as_ptr(),
            format_size: FORMAT.len(),
            ..Default::default()
        };
        let arguments = c::ClientCompile {
            client: client.handle,
            program: &raw const program,
            compile_options: options.as_ptr(),
            compile_options_size: options.len(),
            ..Default::default()
        };
        // SAFETY: the client is alive, and the text and the options, which it only reads, outlive the call.
        let handle = unsafe { client.plugin.call(arguments) }?.executable;
        client.usage().executables += 1;
        let executable = Executable { handle, processors: processors.to_vec(), outputs: outputs.to_vec() };
        executable.verify().map(|()| executable)
    }

    /// Makes sure of what [`run`](Executable::run) relies on: the order of the devices, and the number of results.
    fn verify(&self) -> Result<(), Failure> {
        let (plugin, loaded_executable) = (self.client().plugin, self.handle);
        // SAFETY: the loaded executable is alive and owns its list of devices. The other executable is ours to free.
        let (has_devices, count) = unsafe {
            let list =
                plugin.call(c::LoadedExecutableAddressableDevices { executable: self.handle, ..Default::default() })?;
            let devices = items(list.addressable_devices, list.num_addressable_devices);
            let executable =
                plugin.call(c::LoadedExecutableGetExecutable { loaded_executable, ..Default::default() })?.executable;
            let count = plugin.call(c::ExecutableNumOutputs { executable, ..Default::default() });
            plugin.call(c::ExecutableDestroy { executable, ..Default::default() })?;
            (devices.iter().copied().eq(self.processors.iter().map(Processor::handle)), count?.num_outputs)
        };
        match (has_devices, self.outputs.len()) {
            (false, _) => Err(Failure::new("the plugin chose other devices than it was asked to".into())),
            (_, wanted) if wanted != count => Err(Failure::new(format!("it has {count} results, not {wanted}"))),
            _ => Ok(()),
        }
    }

    /// Queues the program, and gives its results at once. Each argument and each result has a buffer for each device.
    ///
    /// An argument that the program marks as donated is used up, unless its position is among `spared`. Any later use
    /// of it is then an error of the plugin's.
    pub fn run(&self, arguments: &[&[DeviceBuffer]], spared: &[i64]) -> Result<Vec<Vec<DeviceBuffer>>, Failure> {
        let (client, devices, results) = (self.client(), self.processors.len(), self.outputs.len());
        let is_in_place = |buffers: &&[DeviceBuffer]| buffers.iter().map(|x| &x.processor).eq(&self.processors);
        assert!(arguments.iter().all(is_in_place), "the arguments are on the program's devices");

        // Two tables with a row for each device, and the address of each row.
        let inputs: Vec<Handle> = (0..devices).flat_map(|at| arguments.iter().map(move |x| x[at].handle)).collect();
        let mut outputs = vec![Handle::default(); devices * results];
        let (first_input, first_output) = (inputs.as_ptr(), outputs.as_mut_ptr());
        let input_rows: Vec<_> = (0..devices).map(|at| first_input.wrapping_add(at * arguments.len())).collect();
        let output_rows: Vec<_> = (0..devices).map(|at| first_output.wrapping_add(at * results)).collect();
        let mut ends = vec![Handle::default(); devices];
        let mut options = c::ExecuteOptions {
            non_donatable_input_indices: spared.as_ptr(),
            num_non_donatable_input_indices: spared.len(),
            ..Default::default()
        };
        let call = c::LoadedExecutableExecute {
            executable: self.handle,
            options: &raw mut options,
            argument_lists: input_rows.as_ptr(),
            num_devices: devices,
            num_args: arguments.len(),
            output_lists: output_rows.as_ptr(),
            device_complete_events: ends.as_mut_ptr(),
            ..Default::default()
        };
        let turn = (devices > 1).then(|| lock(&client.launch));
        // SAFETY: all handles are alive and of one client, and the lists have the lengths that `verify` confirmed.
        unsafe { client.plugin.call(call) }?;
        drop(turn);

        // SAFETY: after a call that succeeds, the events are ours to free.
        client.outlive(ends.into_iter().map(|end| unsafe { Event::new(client.plugin, end) }));
        let result = |(position, ty): (usize, &Type)| {
            let column = self.processors.iter().zip(outputs[position..].iter().step_by(results));
            // SAFETY: so are the buffers, each of which is taken once.
            column.map(|(processor, &handle)| unsafe { DeviceBuffer::new(processor, handle, ty) }).collect()
        };
        Ok(self.outputs.iter().enumerate().map(result).collect())
    }

    fn client(&self) -> &Client {
        &self.processors[0].client
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let arguments = c::LoadedExecutableDestroy { executable: self.handle, ..Default::default() };
        // SAFETY: we own the executable. The plugin keeps what a run still needs until that ends.
        let _ = unsafe { self.client().plugin.call(arguments) };
        self.client().usage().executables -= 1;
    }
}
