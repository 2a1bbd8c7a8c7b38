//! Registers an OpenCL driver with the loader, beside those that are registered already.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rocdev_toolchain::{Entry, generated_folder};

/// Names a folder of `.icd` files, each with the name of a driver's library. ocl-icd also takes one
/// such file, or one library.
pub const VARIABLE: &str = "OCL_ICD_VENDORS";

const AMD: &str = "libamdocl64.so";

/// AMD's driver, as it is registered or else by its usual name.
pub fn amd() -> String {
    registered().into_iter().find(|it| is_amd(it)).unwrap_or(AMD.into())
}

fn is_amd(library: &str) -> bool {
    library.contains("libamdocl")
}

/// The value for [`VARIABLE`] that makes `library` the one driver of AMD GPUs, and the first. If
/// no folder can be made, it is the only driver.
pub fn with(library: &str) -> OsString {
    let mut others = registered();
    others
        .retain(|other| !other.is_empty() && !is_amd(other) && !other.contains("librocdev_opencl"));
    if others.is_empty() {
        return library.into();
    }
    let listing = |(index, name)| (format!("{index}.icd"), Entry::File(format!("{name}\n").into()));
    let listings = [library.to_owned()].into_iter().chain(others).enumerate().map(listing);
    generated_folder("opencl-vendors", &Vec::from_iter(listings))
        .map_or_else(|_| library.into(), PathBuf::into_os_string)
}

/// The libraries that the loader would load now.
fn registered() -> BTreeSet<String> {
    let named = |variable| env::var_os(variable).filter(|value| !value.is_empty());
    let usual = PathBuf::from(named("OPENCL_VENDOR_PATH").unwrap_or("/etc/OpenCL/vendors".into()));
    let chosen = named(VARIABLE).map_or(usual.clone(), PathBuf::from);
    let is_listing = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let files = match fs::read_dir(&chosen) {
        Ok(entries) => {
            entries.flatten().map(|entry| entry.path()).filter(|it| is_listing(it)).collect()
        }
        Err(_) if is_listing(&chosen) => vec![usual.join(&chosen), chosen],
        Err(_) if chosen == usual => Vec::new(),
        Err(_) => return chosen.into_os_string().into_string().into_iter().collect(),
    };
    files.iter().flat_map(fs::read_to_string).map(|text| text.trim().to_owned()).collect()
}
