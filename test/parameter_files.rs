//! Parameter files as people type them, and the settings that they give.

use openclruntime::config::{MemoryModel, ParameterFile, Settings};

#[test]
fn printed_settings_read_back() {
    let settings = Settings {
        memory_model: MemoryModel::AlwaysMapped,
        ..Settings::default()
    };
    let file = ParameterFile::parse(&settings.to_string(), "run.par").unwrap();
    assert_eq!(Settings::from_file(&file).unwrap(), settings);
}
