//! Typed settings, and the reader of Cactus parameter files for hosts outside Cactus.
//!
//! To add a parameter, declare it in `param.ccl` and give it a field in `settings.rs`.

mod expression;
mod file;
mod reader;
mod schema;
mod settings;
mod tokens;
mod value;

pub use file::ParameterFile;
pub use schema::{Parameter, parameters};
pub use settings::{
    AcceleratorSettings, DeviceType, MemoryModel, Settings, TransferMethod, Transport,
};
pub use value::Value;

/// Most bytes in a parameter file.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// Most settings in a parameter file, counting each array element.
pub const MAX_SETTINGS: usize = 100_000;
/// Deepest nesting of brackets in a value.
pub const MAX_NESTING: usize = 64;
/// Most bytes of text that evaluating a file may produce, counting intermediate results.
pub const MAX_TEXT_BYTES: usize = 64 << 20;
/// Most characters in a name.
pub const MAX_NAME_LENGTH: usize = 256;
