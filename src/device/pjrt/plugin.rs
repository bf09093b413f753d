//! Loading a plugin, calling its functions, and its errors and events.

use std::error::Error as _;
use std::ffi::c_void;
use std::fs::File;
use std::io::Read;
use std::path::{self, Path};
use std::sync::{Mutex, PoisonError};
use std::{mem, ptr, slice};

use libloading::Library;

use super::declarations::{self as c, Api, Call, Function, Handle};
use crate::error::Error;

/// A plugin's table of functions. The library is never unloaded, since XLA leaves threads running in it.
#[derive(Clone, Copy)]
pub(in crate::device) struct Plugin(&'static [Option<Function>]);

/// An error of the plugin's.
pub(in crate::device) struct Failure {
    pub message: String,
    is_out_of_memory: bool,
}

impl Failure {
    pub(super) fn new(message: String) -> Failure {
        Failure { message, is_out_of_memory: false }
    }

    /// The error for the user, who is told what `failed`.
    pub fn explain(self, failed: impl AsRef<str>) -> Error {
        let (failed, cause) = (failed.as_ref(), self.message);
        match self.is_out_of_memory {
            true => Error::Limit { message: format!("out of device memory: {failed}: {cause}") },
            false => Error::Device { message: format!("{failed}: {cause}") },
        }
    }
}

impl PartialEq for Plugin {
    fn eq(&self, other: &Plugin) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Plugin {
    /// Loads and starts the library at `path`, unless that has been done.
    pub fn load(path: &Path) -> Result<Plugin, Error> {
        static STARTED: Mutex<Vec<Plugin>> = Mutex::new(Vec::new());
        let refusal = |message| Error::File { path: path.to_owned(), message };
        let plugin = Plugin::open(path).map_err(refusal)?;
        let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
        if !started.contains(&plugin) {
            // SAFETY: there are no arguments.
            unsafe { plugin.call(c::PluginInitialize::default()) }
                .map_err(|failure| refusal(format!("the plugin cannot start: {}", failure.message)))?;
            started.push(plugin);
        }
        Ok(plugin)
    }

    fn open(path: &Path) -> Result<Plugin, String> {
        expect_whole(path)?;
        // The loader would search the system's folders for a bare name.
        let path = path::absolute(path).map_err(|error| error.to_string())?;
        // SAFETY: the user vouches for the library, whose initialisers run, by naming it as a plugin.
        let library = unsafe { Library::new(&path) }.map_err(|error| {
            let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot load the plugin, or a library that it needs: {cause}")
        })?;
        // SAFETY: PJRT gives this symbol this type.
        let entry = unsafe { library.get::<unsafe extern "C" fn() -> *const Api>("GetPjrtApi") }.map(|entry| *entry);
        mem::forget(library);
        let entry = entry.map_err(|_| "this library is no PJRT plugin: it has no function `GetPjrtApi`")?;
        // SAFETY: it takes nothing, and gives null or a table that lives as long as the library.
        let api = unsafe { entry() };
        // SAFETY: every version of the table starts with its size.
        if api.is_null() || unsafe { api.cast::<usize>().read() } < size_of::<Api>() {
            return Err("the plugin's `GetPjrtApi` gave no table of functions".into());
        }
        // SAFETY: the table is at least as long as its head.
        let Api { struct_size, pjrt_api_version: c::Version { major_version, minor_version, .. }, .. } =
            unsafe { api.read() };
        if major_version != c::MAJOR || minor_version < c::OLDEST_MINOR {
            let (major, minor) = (c::MAJOR, c::OLDEST_MINOR);
            return Err(format!(
                "the plugin has version {major_version}.{minor_version} of the PJRT API, but tracelift needs \
                 {major}.{minor} or a later {major}.x"
            ));
        }
        let count = (struct_size - size_of::<Api>()) / size_of::<Function>();
        // SAFETY: in these versions the rest of the table is pointers to functions, which never change.
        Ok(Plugin(unsafe { slice::from_raw_parts(api.add(1).cast(), count) }))
    }

    fn function<C: Call>(self) -> Option<Function> {
        self.0.get(C::INDEX).copied().flatten()
    }

    /// Calls a function, and gives its arguments back with their results filled in.
    ///
    /// # Safety
    /// The arguments must be what the header asks for, and their handles must be this plugin's, and alive.
    pub(super) unsafe fn call<C: Call>(self, mut arguments: C) -> Result<C, Failure> {
        let function = self.function::<C>().ok_or_else(|| Failure::new(format!("the plugin lacks `{}`", C::NAME)))?;
        // SAFETY: the function takes this struct, and the caller vouches for its contents.
        let error = unsafe { function((&raw mut arguments).cast()) };
        // SAFETY: an error that a function gives is the caller's to free.
        if error.is_null() { Ok(arguments) } else { Err(unsafe { self.take_error(error) }) }
    }

    /// # Safety
    /// As for [`Plugin::call`], and the function must be one that gives nothing.
    unsafe fn call_infallible<C: Call>(self, mut arguments: C) -> C {
        if let Some(function) = self.function::<C>() {
            // SAFETY: this is the function's true type, and the caller vouches for the arguments.
            unsafe {
                mem::transmute::<Function, unsafe extern "C" fn(*mut c_void)>(function)((&raw mut arguments).cast())
            };
        }
        arguments
    }

    /// # Safety
    /// `error` must be a living error of this plugin, which this frees.
    unsafe fn take_error(self, error: Handle) -> Failure {
        // SAFETY: the error lives until the last call, and its message as long as it does.
        unsafe {
            let told = self.call_infallible(c::ErrorMessage { error, ..Default::default() });
            let message = text(told.message, told.message_size).trim_end().to_owned();
            let mut code = c::ErrorGetCode { error, ..Default::default() };
            // Not through `call`, which would come back here for ever if this always failed.
            let another = self.function::<c::ErrorGetCode>().map(|function| function((&raw mut code).cast()));
            for error in another.into_iter().chain([error]).filter(|error| !error.is_null()) {
                self.call_infallible(c::ErrorDestroy { error, ..Default::default() });
            }
            // XLA's CPU client wraps this cause in an error of another code.
            let is_out_of_memory = code.code == c::RESOURCE_EXHAUSTED || message.contains("Out of memory");
            Failure { message, is_out_of_memory }
        }
    }
}

/// Refuses an ELF file that ends before its table of sections, as a broken download does. The loader would map it, and
/// the process would die at the first page that is missing.
fn expect_whole(path: &Path) -> Result<(), String> {
    let mut head = Vec::new();
    let read = File::open(path).and_then(|file| (&file).take(64).read_to_end(&mut head).and_then(|_| file.metadata()));
    let length = read.map_err(|error| format!("cannot read the plugin: {error}"))?.len();
    if head.len() == 64 && head.starts_with(b"\x7fELF\x02\x01") {
        let field =
            |at: usize, size: usize| head[at..at + size].iter().rfold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let end = field(0x28, 8).saturating_add(field(0x3A, 2) * field(0x3C, 2));
        if length < end {
            return Err(format!("the plugin is cut short: it has {length} of {end} bytes. Download it again"));
        }
    }
    Ok(())
}

/// A list that the plugin lends.
///
/// # Safety
/// Unless there are none, `length` items must lie at `start` for as long as the result is used.
pub(super) unsafe fn items<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
}

/// A copy of a string that the plugin lends.
///
/// # Safety
/// As for [`items`].
pub(super) unsafe fn text(start: *const u8, length: usize) -> String {
    // SAFETY: the caller vouches for it.
    String::from_utf8_lossy(unsafe { items(start, length) }).into_owned()
}

/// The end of some work that runs beside the caller.
pub(super) struct Event {
    plugin: Plugin,
    /// Null if the work was done at once.
    event: Handle,
}

// SAFETY: any thread may use and free an event.
unsafe impl Send for Event {}

impl Event {
    /// # Safety
    /// `event` must be null or a living event of the plugin, which the result then owns.
    pub unsafe fn new(plugin: Plugin, event: Handle) -> Event {
        Event { plugin, event }
    }

    /// Whether the work has ended, well or not.
    pub fn is_ready(&self) -> bool {
        let arguments = c::EventIsReady { event: self.event, ..Default::default() };
        // SAFETY: the event is alive.
        self.event.is_null() || unsafe { self.plugin.call(arguments) }.map_or(true, |told| told.is_ready)
    }

    /// Waits for the work, and gives its error.
    pub fn wait(self) -> Result<(), Failure> {
        if !self.event.is_null() {
            // SAFETY: the event is alive.
            unsafe { self.plugin.call(c::EventAwait { event: self.event, ..Default::default() }) }?;
        }
        Ok(())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event, which may be null.
        let _ = unsafe { self.plugin.call(c::EventDestroy { event: self.event, ..Default::default() }) };
    }
}
