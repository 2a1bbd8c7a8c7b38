//! Tells the package that links this crate into a shared library where its version script is.

fn main() {
    let package = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=version_script={package}/exports.map");
}
