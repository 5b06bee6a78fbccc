//! Prints `include/oclrt.h`. Run it from the repository's root.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let config = cbindgen::Config::from_file("tools/header/cbindgen.toml")?;
    let builder = cbindgen::Builder::new().with_config(config);
    builder
        .with_src("src/ffi/mod.rs")
        .generate()?
        .write(std::io::stdout());
    Ok(())
}
