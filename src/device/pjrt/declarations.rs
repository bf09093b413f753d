//! The part of `xla/pjrt/c/pjrt_c_api.h` that we use, at version 0.115, under the header's own names for fields.
//!
//! The test at its end has a C compiler compare it with a copy of the header. The mock plugin of the tests includes it.

use std::ffi::{c_char, c_int, c_void};
use std::mem::offset_of;

/// Another major version has other layouts.
pub const MAJOR: c_int = 0;
/// The last version that rearranged the table of functions. All that we call is older.
pub const OLDEST_MINOR: c_int = 57;

/// An object of the plugin's, such as a client, a buffer or an error.
pub type Handle = *mut c_void;

/// The form of every function: it takes its struct of arguments, and gives an error or null.
pub type Function = unsafe extern "C" fn(*mut c_void) -> Handle;

/// The struct of arguments of one function.
pub trait Call {
    /// The function's name.
    const NAME: &str;
    /// Its place in the table of functions.
    const INDEX: usize;
}

/// Declares structs that start, as nearly all of PJRT's do, with their size and a list of extensions. Each has a
/// default, in which the other fields are zero.
macro_rules! structs {
    ($($(#[$note:meta])* $Name:ident = $name:literal $(@ $index:literal)? { $($field:ident: $Type:ty),* $(,)? })*) => {
        $(
            $(#[$note])*
            #[repr(C)]
            pub struct $Name {
                pub struct_size: usize,
                pub extension_start: Handle,
                $(pub $field: $Type,)*
            }

            impl Default for $Name {
                fn default() -> $Name {
                    // The size ends with the last field, before any padding.
                    let ends = [offset_of!($Name, extension_start) + size_of::<Handle>()
                        $(, offset_of!($Name, $field) + size_of::<$Type>())*];
                    let struct_size = ends[ends.len() - 1];
                    $Name { struct_size, extension_start: Handle::default(), $($field: <$Type>::default(),)* }
                }
            }

            $(impl Call for $Name {
                const NAME: &str = $name;
                const INDEX: usize = $index;
            })?
        )*

        /// What these declarations say of the header, as expressions in C.
        #[cfg(test)]
        fn facts_of_structs() -> Vec<String> {
            let mut facts = Vec::new();
            $(
                let name = $name.to_owned();
                $(
                    facts.push(format!("offsetof(PJRT_Api, {name}) == {}", size_of::<Api>() + $index * size_of::<Function>()));
                    let name = name + "_Args";
                )?
                facts.push(format!("offsetof({name}, extension_start) == {}", offset_of!($Name, extension_start)));
                facts.push(format!("{name}_STRUCT_SIZE == {}", $Name::default().struct_size));
                facts.push(format!("sizeof({name}) == {}", size_of::<$Name>()));
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    facts.push(format!("offsetof({name}, {field}) == {}", offset_of!($Name, $field)));
                    facts.push(format!("sizeof((({name}*)0)->{field}) == {}", size_of::<$Type>()));
                )*
            )*
            facts
        }
    };
}

/// The head of `PJRT_Api`. The table of functions follows it, up to `struct_size`.
#[repr(C)]
pub struct Api {
    pub struct_size: usize,
    pub extension_start: Handle,
    pub pjrt_api_version: Version,
}

structs! {
    Version = "PJRT_Api_Version" { major_version: c_int, minor_version: c_int }
    /// The value is a union of 8 bytes: a number in its first bytes, or the address of a string or a list.
    NamedValue = "PJRT_NamedValue" {
        name: *const u8, name_size: usize, r#type: c_int, int64_value: u64, value_size: usize,
    }
    Program = "PJRT_Program" { code: *const u8, code_size: usize, format: *const u8, format_size: usize }
    TiledLayout = "PJRT_Buffer_MemoryLayout_Tiled" {
        minor_to_major: *const i64, minor_to_major_size: usize,
        tile_dims: *const i64, tile_dim_sizes: *const usize, num_tiles: usize,
    }
    /// `tiled` is the largest member of a union, and the one that the type 0 names.
    MemoryLayout = "PJRT_Buffer_MemoryLayout" { tiled: TiledLayout, r#type: c_int }
    ExecuteOptions = "PJRT_ExecuteOptions" {
        send_callbacks: Handle, recv_callbacks: Handle, num_send_ops: usize, num_recv_ops: usize, launch_id: c_int,
        non_donatable_input_indices: *const i64, num_non_donatable_input_indices: usize,
        context: Handle, call_location: *const c_char, num_tasks: usize, task_ids: Handle, incarnation_ids: Handle,
        multi_slice_config: Handle, use_major_to_minor_data_layout_for_callbacks: bool,
        hlo_output_callbacks: Handle, num_hlo_output_callbacks: usize,
    }

    /// Its function gives nothing.
    ErrorDestroy = "PJRT_Error_Destroy" @ 0 { error: Handle }
    /// Its function gives nothing.
    ErrorMessage = "PJRT_Error_Message" @ 1 { error: Handle, message: *const u8, message_size: usize }
    ErrorGetCode = "PJRT_Error_GetCode" @ 2 { error: Handle, code: c_int }
    PluginInitialize = "PJRT_Plugin_Initialize" @ 3 {}

    EventDestroy = "PJRT_Event_Destroy" @ 5 { event: Handle }
    EventIsReady = "PJRT_Event_IsReady" @ 6 { event: Handle, is_ready: bool }
    EventAwait = "PJRT_Event_Await" @ 8 { event: Handle }

    ClientCreate = "PJRT_Client_Create" @ 10 {
        create_options: *const NamedValue, num_options: usize,
        kv_get_callback: Handle, kv_get_user_arg: Handle, kv_put_callback: Handle, kv_put_user_arg: Handle,
        client: Handle, kv_try_get_callback: Handle, kv_try_get_user_arg: Handle,
    }
    ClientDestroy = "PJRT_Client_Destroy" @ 11 { client: Handle }
    ClientPlatformName = "PJRT_Client_PlatformName" @ 12 {
        client: Handle, platform_name: *const u8, platform_name_size: usize,
    }
    ClientAddressableDevices = "PJRT_Client_AddressableDevices" @ 16 {
        client: Handle, addressable_devices: *const Handle, num_addressable_devices: usize,
    }
    ClientCompile = "PJRT_Client_Compile" @ 20 {
        client: Handle, program: *const Program, compile_options: *const u8, compile_options_size: usize,
        executable: Handle,
    }
    ClientBufferFromHostBuffer = "PJRT_Client_BufferFromHostBuffer" @ 22 {
        client: Handle, data: *const u8, r#type: c_int, dims: *const i64, num_dims: usize,
        byte_strides: *const i64, num_byte_strides: usize, host_buffer_semantics: c_int,
        device: Handle, memory: Handle, device_layout: *const MemoryLayout,
        done_with_host_buffer: Handle, buffer: Handle,
    }

    DeviceDescriptionId = "PJRT_DeviceDescription_Id" @ 23 { device_description: Handle, id: c_int }
    DeviceDescriptionKind = "PJRT_DeviceDescription_Kind" @ 26 {
        device_description: Handle, device_kind: *const u8, device_kind_size: usize,
    }
    DeviceGetDescription = "PJRT_Device_GetDescription" @ 29 { device: Handle, device_description: Handle }

    ExecutableDestroy = "PJRT_Executable_Destroy" @ 40 { executable: Handle }
    ExecutableNumOutputs = "PJRT_Executable_NumOutputs" @ 44 { executable: Handle, num_outputs: usize }
    LoadedExecutableDestroy = "PJRT_LoadedExecutable_Destroy" @ 50 { executable: Handle }
    LoadedExecutableGetExecutable = "PJRT_LoadedExecutable_GetExecutable" @ 51 {
        loaded_executable: Handle, executable: Handle,
    }
    LoadedExecutableAddressableDevices = "PJRT_LoadedExecutable_AddressableDevices" @ 52 {
        executable: Handle, addressable_devices: *const Handle, num_addressable_devices: usize,
    }
    LoadedExecutableExecute = "PJRT_LoadedExecutable_Execute" @ 55 {
        executable: Handle, options: *mut ExecuteOptions,
        argument_lists: *const *const Handle, num_devices: usize, num_args: usize,
        output_lists: *const *mut Handle, device_complete_events: *mut Handle, execute_device: Handle,
    }

    BufferDestroy = "PJRT_Buffer_Destroy" @ 58 { buffer: Handle }
    BufferToHostBuffer = "PJRT_Buffer_ToHostBuffer" @ 70 {
        src: Handle, host_layout: *mut MemoryLayout, dst: *mut u8, dst_size: usize, event: Handle,
    }
    BufferReadyEvent = "PJRT_Buffer_ReadyEvent" @ 72 { buffer: Handle, event: Handle }
}

/// Declares some cases of the header's enums.
macro_rules! cases {
    ($($NAME:ident = $name:literal @ $value:literal,)*) => {
        $(pub const $NAME: c_int = $value;)*

        #[cfg(test)]
        const FACTS_OF_ENUMS: &[&str] = &[$(concat!($name, " == ", $value)),*];
    };
}

cases! {
    RESOURCE_EXHAUSTED = "PJRT_Error_Code_RESOURCE_EXHAUSTED" @ 8,
    COPIED_DURING_CALL = "PJRT_HostBufferSemantics_kImmutableOnlyDuringCall" @ 0,
    TILED = "PJRT_Buffer_MemoryLayout_Type_Tiled" @ 0,

    STRING_VALUE = "PJRT_NamedValue_kString" @ 0,
    INT64_VALUE = "PJRT_NamedValue_kInt64" @ 1,
    INT64_LIST_VALUE = "PJRT_NamedValue_kInt64List" @ 2,
    FLOAT_VALUE = "PJRT_NamedValue_kFloat" @ 3,
    BOOL_VALUE = "PJRT_NamedValue_kBool" @ 4,

    PRED = "PJRT_Buffer_Type_PRED" @ 1,
    S8 = "PJRT_Buffer_Type_S8" @ 2,
    S16 = "PJRT_Buffer_Type_S16" @ 3,
    S32 = "PJRT_Buffer_Type_S32" @ 4,
    S64 = "PJRT_Buffer_Type_S64" @ 5,
    U8 = "PJRT_Buffer_Type_U8" @ 6,
    U16 = "PJRT_Buffer_Type_U16" @ 7,
    U32 = "PJRT_Buffer_Type_U32" @ 8,
    U64 = "PJRT_Buffer_Type_U64" @ 9,
    F16 = "PJRT_Buffer_Type_F16" @ 10,
    F32 = "PJRT_Buffer_Type_F32" @ 11,
    F64 = "PJRT_Buffer_Type_F64" @ 12,
    BF16 = "PJRT_Buffer_Type_BF16" @ 13,
    C64 = "PJRT_Buffer_Type_C64" @ 14,
    C128 = "PJRT_Buffer_Type_C128" @ 15,
}

#[test]
#[ignore = "it needs a C compiler, and the path of the header in PJRT_HEADER"]
fn the_header_agrees() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let header = std::env::var("PJRT_HEADER").expect("PJRT_HEADER is set");
    let arguments = ["-fsyntax-only", "-include", &header, "-x", "c++", "-"];
    let mut compiler = Command::new("c++").args(arguments).stdin(Stdio::piped()).spawn().unwrap();
    let version = format!("offsetof(PJRT_Api, pjrt_api_version) == {}", offset_of!(Api, pjrt_api_version));
    let facts = [facts_of_structs(), vec![version, format!("PJRT_API_MAJOR == {MAJOR}")]].concat();
    for fact in facts.iter().map(String::as_str).chain(FACTS_OF_ENUMS.iter().copied()) {
        writeln!(compiler.stdin.as_ref().unwrap(), "static_assert({fact});").unwrap();
    }
    assert!(compiler.wait().unwrap().success());
    println!("{} facts hold", facts.len() + FACTS_OF_ENUMS.len());
}
