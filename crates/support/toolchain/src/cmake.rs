//! A toolchain file and packages through which CMake builds HIP projects.
//!
//! CMake wants a compiler that needs no flags and, beside it, the `hip-lang` and `hip` packages.
//! They go in a folder of the cache that is laid out like a ROCm, since the real one may be
//! somebody else's.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::{Entry, Error, Toolchain, generated_folder};

const TOOLCHAIN_FILE: &str = "toolchain.cmake";

const PACKAGES: [(&str, &str); 3] = [
    ("hip", include_str!("../cmake/hip-config.cmake")),
    ("hip-lang", include_str!("../cmake/hip-lang-config.cmake")),
    ("hiprtc", include_str!("../cmake/hiprtc-config.cmake")),
];

impl Toolchain {
    /// The file for CMake's `--toolchain`. It builds for `targets` unless the project has its own.
    pub fn cmake_file(&self, targets: &[String]) -> Result<PathBuf, Error> {
        let file = |text: &str| Entry::File(text.into());
        let mut entries = vec![
            (TOOLCHAIN_FILE.into(), file(include_str!("../cmake/toolchain.cmake"))),
            ("library.cmake".into(), file(include_str!("../cmake/library.cmake"))),
            ("rocm.cmake".into(), Entry::File(self.cmake_variables(targets))),
            ("bin/clang++".into(), Entry::Script(self.compiler_script())),
            ("include/hip".into(), Entry::Link(self.root().join("include/hip"))),
        ];
        // For `find_library`.
        for name in ["libamdhip64.so", "libhiprtc.so"] {
            entries.push((format!("lib/{name}"), Entry::Link(self.libraries().join(name))));
        }
        for (name, config) in PACKAGES {
            let version = include_str!("../cmake/version.cmake");
            entries.push((format!("lib/cmake/{name}/{name}-config.cmake"), file(config)));
            entries.push((format!("lib/cmake/{name}/{name}-config-version.cmake"), file(version)));
        }
        Ok(generated_folder("cmake", &entries)?.join(TOOLCHAIN_FILE))
    }

    fn cmake_variables(&self, targets: &[String]) -> Vec<u8> {
        let set = |name: &str, value: &OsStr| {
            [b"set(", name.as_bytes(), b" [====[", value.as_bytes(), b"]====])\n"].concat()
        };
        [
            set("ROCDEV_ROCM", self.root().as_ref()),
            set("ROCDEV_LIBRARIES", self.libraries().as_ref()),
            set("ROCDEV_HIP_MAJOR", self.hip_major().to_string().as_ref()),
            set("ROCDEV_SCAN_DEPS", self.llvm_tool("clang-scan-deps").as_ref()),
            set("ROCDEV_HIP_VERSION", self.hip_version().unwrap_or_default().as_ref()),
            set("ROCDEV_TARGETS", targets.join(";").as_ref()),
        ]
        .concat()
    }

    fn compiler_script(&self) -> Vec<u8> {
        let mut line = vec![self.llvm_tool("clang++").into(), "--start-no-unused-arguments".into()];
        line.extend(self.location_flags());
        line.extend(self.run_path_flags());
        // A project's other libraries are the system's. The pinned clang would see only its own.
        if Path::new("/usr/include/c++").exists() {
            // The HIP runtime may need a newer C++ library than that, and gets it by the run path.
            line.extend(["--sysroot=/", "-Wl,--allow-shlib-undefined"].map(Into::into));
        }
        line.push("--end-no-unused-arguments".into());
        let line = shlex::bytes::try_join(line.iter().map(|word| word.as_bytes()));
        [b"#!/bin/sh\nexec ", &line.expect("a path has no NUL")[..], b" \"$@\"\n"].concat()
    }
}
