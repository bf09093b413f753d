//! Memory on one device.

use std::ffi::c_int;

use tracelift_ir::{DType, Type};

use super::client::Processor;
use super::declarations::{self as c, Handle};
use super::plugin::{Event, Failure, Plugin};

/// An array on one device, which may not have been computed yet.
pub(in crate::device) struct DeviceBuffer {
    pub(super) processor: Processor,
    pub(super) handle: Handle,
    rank: usize,
    bytes: usize,
}

// SAFETY: any thread may use and free a buffer.
unsafe impl Send for DeviceBuffer {}
// SAFETY: as above, and several may do so at once.
unsafe impl Sync for DeviceBuffer {}

impl DeviceBuffer {
    /// # Safety
    /// `handle` must be a living buffer of that type on that device, which the result then owns.
    pub(super) unsafe fn new(processor: &Processor, handle: Handle, ty: &Type) -> DeviceBuffer {
        let mut usage = processor.client.usage();
        usage.buffers += 1;
        usage.bytes = usage.bytes.wrapping_add(ty.bytes());
        DeviceBuffer { processor: processor.clone(), handle, rank: ty.rank(), bytes: ty.bytes() }
    }

    /// Copies row-major elements to a device.
    pub fn send(processor: &Processor, ty: &Type, bytes: &[u8]) -> Result<DeviceBuffer, Failure> {
        assert_eq!(bytes.len(), ty.bytes(), "the bytes are those of the type");
        let (client, dims) = (&processor.client, ty.shape.iter().map(|&size| size as i64).collect::<Vec<_>>());
        let arguments = c::ClientBufferFromHostBuffer {
            client: client.handle,
            data: bytes.as_ptr(),
            r#type: element_type(ty.dtype),
            dims: dims.as_ptr(),
            num_dims: dims.len(),
            host_buffer_semantics: c::COPIED_DURING_CALL,
            device: processor.handle(),
            ..Default::default()
        };
        // SAFETY: the device is the client's, the bytes are as many as the sizes say, and the plugin reads both only
        // during the call. The buffer and the event that it gives are ours to free.
        let buffer = unsafe {
            let made = client.plugin.call(arguments)?;
            drop(Event::new(client.plugin, made.done_with_host_buffer));
            DeviceBuffer::new(processor, made.buffer, ty)
        };
        client.usage().bytes_sent += bytes.len() as u64;
        Ok(buffer)
    }

    /// Waits for the elements, and copies them to the host in row-major order.
    pub fn fetch(&self, bytes: &mut [u8]) -> Result<(), Failure> {
        assert_eq!(bytes.len(), self.bytes, "there is room for the elements");
        // A failed computation may leave a buffer without memory, which not every plugin checks before it copies.
        self.wait()?;
        if bytes.is_empty() {
            return Ok(());
        }
        let order: Vec<i64> = (0..self.rank as i64).rev().collect();
        let tiled =
            c::TiledLayout { minor_to_major: order.as_ptr(), minor_to_major_size: order.len(), ..Default::default() };
        let mut layout = c::MemoryLayout { tiled, r#type: c::TILED, ..Default::default() };
        let arguments = c::BufferToHostBuffer {
            src: self.handle,
            host_layout: &raw mut layout,
            dst: bytes.as_mut_ptr(),
            dst_size: bytes.len(),
            ..Default::default()
        };
        // SAFETY: the buffer is alive, and the bytes stay borrowed until the event, which is ours, ends the copy.
        unsafe { Event::new(self.plugin(), self.plugin().call(arguments)?.event) }.wait()?;
        self.processor.client.usage().bytes_fetched += bytes.len() as u64;
        Ok(())
    }

    /// Waits until the elements have been computed.
    pub fn wait(&self) -> Result<(), Failure> {
        self.readiness()?.wait()
    }

    /// Whether [`wait`](DeviceBuffer::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.readiness().map_or(true, |event| event.is_ready())
    }

    fn readiness(&self) -> Result<Event, Failure> {
        let arguments = c::BufferReadyEvent { buffer: self.handle, ..Default::default() };
        // SAFETY: the buffer is alive, and the event is ours to free.
        Ok(unsafe { Event::new(self.plugin(), self.plugin().call(arguments)?.event) })
    }

    fn plugin(&self) -> Plugin {
        self.processor.client.plugin
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        // SAFETY: we own the buffer, donated or not. The plugin keeps its memory until the programs that use it end.
        let _ = unsafe { self.plugin().call(c::BufferDestroy { buffer: self.handle, ..Default::default() }) };
        let mut usage = self.processor.client.usage();
        usage.buffers -= 1;
        usage.bytes = usage.bytes.wrapping_sub(self.bytes);
    }
}

fn element_type(dtype: DType) -> c_int {
    match dtype {
        DType::Bool => c::PRED,
        DType::I8 => c::S8,
        DType::I16 => c::S16,
        DType::I32 => c::S32,
        DType::I64 => c::S64,
        DType::U8 => c::U8,
        DType::U16 => c::U16,
        DType::U32 => c::U32,
        DType::U64 => c::U64,
        DType::F16 => c::F16,
        DType::BF16 => c::BF16,
        DType::F32 => c::F32,
        DType::F64 => c::F64,
        DType::C64 => c::C64,
        DType::C128 => c::C128,
        _ => unreachable!("every element type has a case"),
    }
}
