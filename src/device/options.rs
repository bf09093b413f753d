//! What a plugin is told when it is loaded.

/// The options of [`Device::list`](super::Device::list).
///
/// ```
/// use tracelift::device::PluginOptions;
///
/// // NVIDIA's plugin takes three quarters of each GPU's memory at once, unless it is told not to.
/// let options = PluginOptions::default().set("preallocate", false).set("visible_devices", [0, 2]);
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PluginOptions {
    pub(super) cpu_devices: Option<usize>,
    /// In the order of their names, so that equal settings compare equal.
    pub(super) settings: Vec<(String, OptionValue)>,
}

impl PluginOptions {
    /// Asks a plugin for the CPU to act as so many devices, from 1 to 256. Other plugins have the devices that they have.
    pub fn cpu_devices(self, count: usize) -> PluginOptions {
        PluginOptions { cpu_devices: Some(count), ..self }
    }

    /// Sets one of the plugin's own options to a `bool`, an integer, a list of integers, a float or a string.
    pub fn set(mut self, name: &str, value: impl Into<OptionValue>) -> PluginOptions {
        match self.settings.binary_search_by(|(other, _)| other.as_str().cmp(name)) {
            Ok(position) => self.settings[position].1 = value.into(),
            Err(position) => self.settings.insert(position, (name.to_owned(), value.into())),
        }
        self
    }
}

/// The value of a plugin's option, for [`PluginOptions::set`].
#[derive(Clone, Debug, PartialEq)]
pub struct OptionValue(pub(super) Value);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Flag(bool),
    Integer(i64),
    Integers(Vec<i64>),
    Float(f32),
    Text(String),
}

macro_rules! conversions {
    ($($value:ident: $Type:ty => $converted:expr,)*) => {$(
        impl From<$Type> for OptionValue {
            fn from($value: $Type) -> OptionValue {
                OptionValue($converted)
            }
        }
    )*};
}

conversions! {
    flag: bool => Value::Flag(flag),
    number: i64 => Value::Integer(number),
    numbers: &[i64] => Value::Integers(numbers.to_vec()),
    number: f64 => Value::Float(number as f32),
    text: &str => Value::Text(text.to_owned()),
}

impl<const N: usize> From<[i64; N]> for OptionValue {
    fn from(numbers: [i64; N]) -> OptionValue {
        OptionValue::from(&numbers[..])
    }
}
