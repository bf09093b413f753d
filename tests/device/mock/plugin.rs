//! A plugin with one device, which has no memory and compiles nothing. `loading.rs` builds it.
//!
//! The variables `MAJOR`, `MINOR` and `FUNCTIONS` give its version and the length of its table when it is built.

#![allow(dead_code)]

#[path = "../../../src/device/pjrt/declarations.rs"]
mod c;

use std::ffi::c_int;
use std::ptr::{dangling_mut, null_mut};

use c::{Call, Handle};

#[cfg(dependent)]
#[link(name = "absent")]
unsafe extern "C" {
    safe fn absent();
}

#[repr(C)]
struct Table {
    head: c::Api,
    functions: [Option<c::Function>; 80],
}

impl Table {
    fn set<C: Call>(&mut self, function: extern "C" fn(&mut C) -> Handle) {
        // SAFETY: the function is called with a pointer to its own struct.
        self.functions[C::INDEX] = Some(unsafe { std::mem::transmute(function) });
    }
}

/// The mock is of a version that lacks this flag.
const UNKNOWN_FLAG: &str = "xla_cpu_enable_fast_min_max";

type Failure = (c_int, String);

fn failure(code: c_int, message: impl Into<String>) -> Handle {
    Box::into_raw(Box::<Failure>::new((code, message.into()))).cast()
}

/// Gives each function its body. One that does not return an error succeeds.
macro_rules! functions {
    ($table:ident: $($Name:ident |$arguments:pat_param| $body:expr;)*) => {$({
        #[allow(unreachable_code)]
        extern "C" fn function($arguments: &mut c::$Name) -> Handle {
            $body;
            null_mut()
        }
        $table.set(function);
    })*};
}

#[unsafe(no_mangle)]
extern "C" fn GetPjrtApi() -> *const Table {
    #[cfg(dependent)]
    absent();
    let [major_version, minor_version, count] =
        [env!("MAJOR"), env!("MINOR"), env!("FUNCTIONS")].map(|n| n.parse().unwrap());
    let head = c::Api {
        struct_size: size_of::<c::Api>() + count as usize * size_of::<c::Function>(),
        extension_start: null_mut(),
        pjrt_api_version: c::Version { major_version, minor_version, ..Default::default() },
    };
    let table = Box::leak(Box::new(Table { head, functions: [None; 80] }));
    // SAFETY, of each block: an error is a box from `failure`, and the caller lends what its arguments point to.
    functions! { table:
        ErrorDestroy |a| drop(unsafe { Box::<Failure>::from_raw(a.error.cast()) });
        ErrorMessage |a| {
            let (_, text) = unsafe { &*a.error.cast::<Failure>() };
            (a.message, a.message_size) = (text.as_ptr(), text.len());
        };
        ErrorGetCode |a| a.code = unsafe { (*a.error.cast::<Failure>()).0 };
        PluginInitialize |_| ();
        ClientCreate |a| match a.num_options {
            0 => a.client = dangling_mut(),
            count => return failure(3, format!("no such options: {:?}", options(a.create_options, count))),
        };
        ClientDestroy |_| ();
        ClientPlatformName |a| (a.platform_name, a.platform_name_size) = ("mock".as_ptr(), 4);
        ClientAddressableDevices |a| {
            (a.addressable_devices, a.num_addressable_devices) = (Box::into_raw(Box::new(dangling_mut())), 1)
        };
        DeviceGetDescription |a| a.device_description = dangling_mut();
        DeviceDescriptionId |a| a.id = 7;
        DeviceDescriptionKind |a| (a.device_kind, a.device_kind_size) = ("Mock 1".as_ptr(), 6);
        ClientBufferFromHostBuffer |_| return failure(c::RESOURCE_EXHAUSTED, "0 bytes are free");
        ClientCompile |a| return match unsafe { text(a.compile_options, a.compile_options_size) }.contains(UNKNOWN_FLAG) {
            true => failure(3, format!("No such compile option: '{UNKNOWN_FLAG}'")),
            false => failure(12, format!("cannot read {}", unsafe { text((*a.program).code, (*a.program).code_size) })),
        };
    }
    table
}

/// # Safety
/// So many bytes must lie at `start`.
unsafe fn text(start: *const u8, length: usize) -> String {
    // SAFETY: the caller vouches for it.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start, length) }).into_owned()
}

fn options(start: *const c::NamedValue, count: usize) -> Vec<String> {
    // SAFETY, of each block: the caller lends the options and their strings.
    let show = |option: &c::NamedValue| {
        let value = match (option.r#type, option.int64_value) {
            (c::STRING_VALUE, address) => unsafe { text(address as *const u8, option.value_size) },
            (c::INT64_LIST_VALUE, address) => {
                format!("{:?}", unsafe { std::slice::from_raw_parts(address as *const i64, option.value_size) })
            }
            (c::FLOAT_VALUE, bits) => f32::from_bits(bits as u32).to_string(),
            (c::BOOL_VALUE, bits) => (bits as u8 == 1).to_string(),
            (_, bits) => (bits as i64).to_string(),
        };
        format!("{}={value}", unsafe { text(option.name, option.name_size) })
    };
    unsafe { std::slice::from_raw_parts(start, count) }.iter().map(show).collect()
}
