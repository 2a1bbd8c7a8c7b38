//! From hiprtc's options to clang's.

use std::env;

use compiler::HIP_RUNTIME_OPTIONS;
use rocdev_core::{FrontEnd, Settings};

use crate::release::release;

pub struct Options {
    /// The target, if the options name one.
    pub target: Option<String>,
    /// Whether the product is bitcode for the linker rather than a code object.
    pub relocatable: bool,
    pub clang: Vec<String>,
}

impl Options {
    pub fn translate(given: impl IntoIterator<Item = String>) -> Self {
        let (mut target, mut built_in_header, mut passed) = (None, true, Vec::new());
        if !Settings::from_env(FrontEnd::Hip).wgp_mode {
            passed.push("-mcumode".into());
        }
        for option in given {
            match option.split_once('=').unwrap_or((&option, "")) {
                ("--offload-arch" | "--gpu-architecture", name) => {
                    target.get_or_insert_with(|| name.to_owned());
                }
                ("--hiprtc-no-builtin-header", _) => built_in_header = false,
                ("" | "-hip-pch", _) => {}
                _ => passed.push(option),
            }
        }
        // The headers are those of the ROCm that is installed.
        let [major, minor, patch] = compiler::hip_version().unwrap_or(release().version);
        let standard = if major < 7 { "-std=c++14" } else { "" };
        let defaults = format!(
            "-O3 {standard} -Wno-gnu-line-marker -Wno-missing-prototypes \
             --hip-version={major}.{minor}.{patch} -DHIP_VERSION_MAJOR={major} \
             -DHIP_VERSION_MINOR={minor} -DHIP_VERSION_PATCH={patch}"
        );
        let header = HIP_RUNTIME_OPTIONS.iter().filter(|_| built_in_header).map(|&it| it.into());
        let relocatable = passed.iter().any(|option| option == "-fgpu-rdc");
        Self { target, relocatable, clang: words(&defaults).chain(header).chain(passed).collect() }
    }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(String::from)
}

/// The options that the user adds to every build through an environment variable.
pub fn from_environment(variable: &str) -> Vec<String> {
    words(&env::var(variable).unwrap_or_default()).collect()
}
