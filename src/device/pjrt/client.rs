//! A plugin's client, which owns its devices.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::declarations::{self as c, Handle};
use super::plugin::{Event, Failure, Plugin, items, text};
use crate::device::options::{OptionValue, Value};
use crate::device::usage::Usage;

type Settings = [(String, OptionValue)];

pub(in crate::device) struct Client {
    pub(super) plugin: Plugin,
    pub(super) handle: Handle,
    settings: Box<Settings>,
    pub platform: String,
    devices: Vec<Description>,
    usage: Mutex<Usage>,
    /// The ends of the programs that may still be running.
    running: Mutex<Vec<Event>>,
    /// Held while a program is queued on several devices. Were two queued in different orders on two devices, their
    /// collectives would wait for each other.
    pub(super) launch: Mutex<()>,
}

struct Description {
    /// It belongs to the client.
    handle: Handle,
    id: i32,
    kind: String,
}

// SAFETY: any thread may use and free a client, and use its devices.
unsafe impl Send for Client {}
// SAFETY: as above, and several may do so at once.
unsafe impl Sync for Client {}

impl Client {
    /// The plugin's client with these settings, which is made unless one is alive. A second would share no array with
    /// the first, and on a GPU would find most of the memory taken.
    pub fn shared(plugin: Plugin, settings: &Settings) -> Result<Arc<Client>, Failure> {
        static CLIENTS: Mutex<Vec<Weak<Client>>> = Mutex::new(Vec::new());
        let mut clients = lock(&CLIENTS);
        clients.retain(|client| client.strong_count() > 0);
        let serves = |client: &Arc<Client>| client.plugin == plugin && *client.settings == *settings;
        if let Some(client) = clients.iter().filter_map(Weak::upgrade).find(serves) {
            return Ok(client);
        }
        let client = Arc::new(Client::new(plugin, settings)?);
        clients.push(Arc::downgrade(&client));
        Ok(client)
    }

    fn new(plugin: Plugin, settings: &Settings) -> Result<Client, Failure> {
        let values: Vec<_> = settings.iter().map(|(name, value)| named_value(name, value)).collect();
        let arguments =
            c::ClientCreate { create_options: values.as_ptr(), num_options: values.len(), ..Default::default() };
        // SAFETY: the options, and the strings that they point to, outlive the call.
        let handle = unsafe { plugin.call(arguments) }?.client;
        let (usage, running, launch) = Default::default();
        let (settings, platform, devices) = (settings.into(), String::new(), Vec::new());
        // From here on an error frees the handle.
        let mut client = Client { plugin, handle, settings, platform, devices, usage, running, launch };
        // SAFETY: the client is alive, and it owns the devices, descriptions, lists and strings that it lends.
        unsafe {
            let name = plugin.call(c::ClientPlatformName { client: handle, ..Default::default() })?;
            client.platform = text(name.platform_name, name.platform_name_size);
            let list = plugin.call(c::ClientAddressableDevices { client: handle, ..Default::default() })?;
            for &device in items(list.addressable_devices, list.num_addressable_devices) {
                let device_description =
                    plugin.call(c::DeviceGetDescription { device, ..Default::default() })?.device_description;
                let id = plugin.call(c::DeviceDescriptionId { device_description, ..Default::default() })?.id;
                let kind = plugin.call(c::DeviceDescriptionKind { device_description, ..Default::default() })?;
                let kind = text(kind.device_kind, kind.device_kind_size);
                client.devices.push(Description { handle: device, id, kind });
            }
        }
        Ok(client)
    }

    pub fn processors(self: &Arc<Client>) -> impl Iterator<Item = Processor> {
        (0..self.devices.len()).map(|index| Processor { client: self.clone(), index })
    }

    pub fn usage(&self) -> MutexGuard<'_, Usage> {
        lock(&self.usage)
    }

    /// Notes the ends of a program that has been queued.
    pub(super) fn outlive(&self, ends: impl Iterator<Item = Event>) {
        let mut running = lock(&self.running);
        running.retain(|end| !end.is_ready());
        running.extend(ends);
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // The header does not promise that a client waits for its programs. No one is left to want their errors.
        lock(&self.running).drain(..).for_each(|end| _ = end.wait());
        // SAFETY: we own the client, and each of its buffers and executables held it until that was freed.
        let _ = unsafe { self.plugin.call(c::ClientDestroy { client: self.handle, ..Default::default() }) };
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The result points into `name` and `value`.
fn named_value(name: &str, OptionValue(value): &OptionValue) -> c::NamedValue {
    let leading = |bytes: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    let (r#type, int64_value, value_size) = match value {
        Value::Text(text) => (c::STRING_VALUE, text.as_ptr().expose_provenance() as u64, text.len()),
        Value::Integer(number) => (c::INT64_VALUE, number.cast_unsigned(), 1),
        Value::Integers(list) => (c::INT64_LIST_VALUE, list.as_ptr().expose_provenance() as u64, list.len()),
        Value::Float(number) => (c::FLOAT_VALUE, leading(&number.to_ne_bytes()), 1),
        Value::Flag(flag) => (c::BOOL_VALUE, leading(&[u8::from(*flag)]), 1),
    };
    c::NamedValue { name: name.as_ptr(), name_size: name.len(), r#type, int64_value, value_size, ..Default::default() }
}

/// One device of a client.
#[derive(Clone)]
pub(in crate::device) struct Processor {
    pub client: Arc<Client>,
    index: usize,
}

impl Processor {
    pub(super) fn handle(&self) -> Handle {
        self.client.devices[self.index].handle
    }

    pub fn id(&self) -> i32 {
        self.client.devices[self.index].id
    }

    pub fn kind(&self) -> &str {
        &self.client.devices[self.index].kind
    }

    /// What messages call it, such as `cuda:0`.
    pub fn name(&self) -> String {
        format!("{}:{}", self.client.platform, self.id())
    }
}

impl PartialEq for Processor {
    fn eq(&self, other: &Processor) -> bool {
        Arc::ptr_eq(&self.client, &other.client) && self.index == other.index
    }
}
