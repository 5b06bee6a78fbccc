//! The typed settings of both thorns.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::ParameterFile;
use super::schema::{ACCELERATOR, Parameter, RUNTIME, parameters};
use super::value::Value;
use crate::Result;
use crate::error::error;

/// A type that holds a parameter. `from_value` gets values already checked against `param.ccl`.
trait Field: Sized {
    fn from_value(value: &Value) -> Option<Self>;
    fn to_value(&self) -> Value;
}

macro_rules! fields {
    ($($type:ty: $from:expr, $to:expr;)+) => {$(
        impl Field for $type {
            fn from_value(value: &Value) -> Option<Self> {
                let from: fn(&Value) -> Option<Self> = $from;
                from(value)
            }
            fn to_value(&self) -> Value {
                let to: fn(&Self) -> Value = $to;
                to(self)
            }
        }
    )+};
}

fields! {
    bool: |value| value.boolean().ok(), |field| Value::Boolean(*field);
    f64: |value| value.real().ok(), |field| Value::Real(*field);
    String: |value| value.text().ok(), |field| Value::Text(field.clone());
    usize: |value| value.integer().ok()?.try_into().ok(), |field| Value::Integer(*field as i64);
    Option<usize>: |value| Some(value.integer().ok()?.try_into().ok()),
        |field| field.map_or(Value::Integer(-1), |index| index.to_value());
}

macro_rules! keywords {
    ($($(#[$doc:meta])* $type:ident { $($variant:ident = $keyword:literal),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $type {
            $($variant),+
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword),+
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.keyword())
            }
        }

        fields! {
            $type: |value| Self::ALL.iter().copied().find(|each| each.to_value() == *value),
                |field| Value::Text(field.keyword().into());
        }
    )+};
}

keywords! {
    /// How host and device hold a variable.
    MemoryModel { Auto = "auto", Copy = "copy", Map = "map", AlwaysMapped = "always-mapped" }
    /// The kind of device to use. `Any` prefers a GPU.
    DeviceType { Any = "any", Cpu = "CPU", Gpu = "GPU", Accelerator = "accelerator" }
    /// How boxes move between host and device.
    TransferMethod {
        Auto = "auto", Direct = "direct", Staged = "staged", ZeroCopy = "zero-copy", Mixed = "mixed", Mapped = "mapped"
    }
    /// How the ghost exchange moves data between ranks.
    Transport { Auto = "auto", Staged = "staged", SharedWindow = "shared-window", Direct = "direct" }
}

/// Declares a thorn's struct, with a field for each parameter and then those after `+`.
macro_rules! settings {
    ($(#[$doc:meta])* $type:ident of $thorn:ident {
        $($(#[$field_doc:meta])* $field:ident: $field_type:ty,)+
        $(+ $(#[$extra_doc:meta])* $extra:ident: $extra_type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $type {
            $($(#[$field_doc])* pub $field: $field_type,)+
            $($(#[$extra_doc])* pub $extra: $extra_type,)*
        }

        impl $type {
            fn new(given: &Given, $($extra: $extra_type),*) -> Self {
                Self { $($field: field(given, $thorn, stringify!($field)),)+ $($extra),* }
            }

            fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $(
                    let value = self.$field.to_value().literal();
                    writeln!(f, "{}::{} = {value}", $thorn, stringify!($field))?;
                )+
                Ok(())
            }
        }
    };
}

settings! {
    /// The parameters of `param.ccl`, which describes each. Prints as a parameter file.
    Settings of RUNTIME {
        verbose: bool,
        veryverbose: bool,
        timeline_file: String,
        opencl_device_type: DeviceType,
        opencl_platform: String,
        /// `None` spreads a node's ranks over the devices.
        opencl_device_index: Option<usize>,
        memory_model: MemoryModel,
        /// In MiB; 0 for all that the device has.
        device_memory_limit: f64,
        transfer_method: TransferMethod,
        pin_host_arrays: bool,
        host_threads: usize,
        exchange_transport: Transport,
        /// In seconds; 0 for none.
        exchange_timeout: f64,
        opencl_options: String,
        kernel_cache_dir: String,
        /// In MiB; 0 for no cache.
        kernel_cache_size: f64,
        vector_size_x: usize,
        group_size_x: usize,
        group_size_y: usize,
        group_size_z: usize,
        tile_size_x: usize,
        tile_size_y: usize,
        tile_size_z: usize,
        host_routines: String,
        check_declarations: bool,
        + accelerator: AcceleratorSettings,
        + /// The parameters without effect that were set, as `Thorn::name`.
        ignored: Vec<&'static str>,
    }
}

settings! {
    /// The parameters of `thorns/Accelerator/param.ccl`.
    AcceleratorSettings of ACCELERATOR {
        verbose: bool,
        veryverbose: bool,
        only_reads_current_timelevel: bool,
        only_writes_current_timelevel: bool,
    }
}

/// Each parameter, with its checked value if it was set.
type Given = [(&'static Parameter, Option<Value>)];

fn field<T: Field>(given: &Given, thorn: &str, name: &str) -> T {
    given
        .iter()
        .find(|(parameter, _)| (parameter.thorn, parameter.name) == (thorn, name))
        .and_then(|(parameter, value)| T::from_value(value.as_ref().unwrap_or(&parameter.default)))
        .unwrap_or_else(|| panic!("the field for {thorn}::{name} disagrees with param.ccl"))
}

impl Settings {
    /// Takes our two thorns' settings from a file, refusing misspelt names.
    pub fn from_file(file: &ParameterFile) -> Result<Self> {
        for thorn in [RUNTIME, ACCELERATOR] {
            let declared = parameters().iter().filter(|each| each.thorn == thorn);
            file.check_names(thorn, &declared.map(|each| each.name).collect::<Vec<_>>())?;
        }
        Self::load(|parameter| file.get(parameter.full_name(), |value| parameter.check(value)))
    }

    /// Asks `lookup(thorn, name)` for each parameter's value as plain text, as Cactus prints
    /// it. `None`, or the default, counts as not set.
    pub fn from_lookup(mut lookup: impl FnMut(&str, &str) -> Option<String>) -> Result<Self> {
        Self::load(|parameter| {
            let text = lookup(parameter.thorn, parameter.name);
            let value = text
                .map(|text| parameter.check(&Value::Text(text)))
                .transpose();
            let value =
                value.map_err(|why| error!(Parameter, "{}: {why}", parameter.full_name()))?;
            Ok(value.filter(|value| *value != parameter.default))
        })
    }

    fn load(mut value: impl FnMut(&Parameter) -> Result<Option<Value>>) -> Result<Self> {
        let given = parameters().iter().map(|each| Ok((each, value(each)?)));
        let given = given.collect::<Result<Vec<_>>>()?;
        let ignored = given
            .iter()
            .filter(|(parameter, value)| value.is_some() && !parameter.has_effect())
            .inspect(|(parameter, _)| report_once(parameter))
            .map(|(parameter, _)| parameter.full_name());
        let accelerator = AcceleratorSettings::new(&given);
        Ok(Self::new(&given, accelerator, ignored.collect()))
    }
}

fn report_once(parameter: &'static Parameter) {
    static REPORTED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut reported = REPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    if reported.insert(parameter.full_name()) {
        log::warn!(
            "{} is set. {}",
            parameter.full_name(),
            parameter.description
        );
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::load(|_| Ok(None)).expect("defaults need no checking")
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f)?;
        self.accelerator.write(f)?;
        let mut ignored = self.ignored.iter();
        ignored.try_for_each(|name| writeln!(f, "# {name} is set, but has no effect"))
    }
}
