//! Turns the arguments of an ordinary compiler call into a clang command for HIP.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use crate::Toolchain;

/// Options whose value is the next argument and may look like an input file.
const TAKES_A_FILE: [&str; 10] =
    ["-o", "-include", "-imacros", "-MF", "-MJ", "-MQ", "-MT", "-T", "-Xclang", "-Xlinker"];

impl Toolchain {
    /// A clang command that compiles the C++ files among `arguments` as HIP and links with the HIP
    /// runtime. It builds for `targets`, such as `gfx90a`, unless the arguments name their own.
    pub fn compiler(&self, arguments: &[impl AsRef<OsStr>], targets: &[String]) -> Command {
        let arguments: Vec<&OsStr> = arguments.iter().map(AsRef::as_ref).collect();
        let given = |prefix: &str| {
            arguments.iter().any(|given| given.as_encoded_bytes().starts_with(prefix.as_bytes()))
        };
        let mut clang = Command::new(self.llvm_tool("clang++"));

        // Defaults come first, so that the user's flags win. Each is unused in some mode.
        clang.args(["--start-no-unused-arguments", "-O2"]);
        clang.args(self.location_flags());
        clang.arg("-D__HIP_PLATFORM_AMD__");
        if !["--offload-arch", "--cuda-gpu-arch"].into_iter().any(given) {
            clang.args(targets.iter().map(|target| format!("--offload-arch={target}")));
        }
        if given("-shared") {
            clang.arg("-fPIC");
        }
        if given("-fgpu-rdc") {
            clang.arg("--hip-link");
        }
        clang.arg("--end-no-unused-arguments");

        clang.args(with_languages(&arguments));

        if !["--genco", "--cuda-device-only", "--offload-device-only"].into_iter().any(given) {
            clang.arg("--start-no-unused-arguments").arg(joined("-L", &self.libraries()));
            clang.args(self.run_path_flags());
            clang.args(["-lamdhip64", "--end-no-unused-arguments"]);
        }
        clang
    }

    /// Tells clang where HIP is. It would find only what is laid out as in AMD's packages.
    pub(crate) fn location_flags(&self) -> Vec<OsString> {
        let mut flags = vec![
            joined("--rocm-path=", self.root()),
            joined("--rocm-device-lib-path=", &self.device_libraries()),
        ];
        flags.extend(self.hip_version().map(|version| format!("--hip-version={version}").into()));
        flags.push(joined("-idirafter", &self.root().join("include")));
        flags
    }

    /// Lets a program find this ROCm's libraries. `-Wl,` would split the path at commas.
    pub(crate) fn run_path_flags(&self) -> [OsString; 4] {
        ["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), self.libraries().into()]
    }
}

fn joined(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

/// Puts `-x LANGUAGE` before each input, until the user's own `-x` takes over.
fn with_languages<'a>(arguments: &[&'a OsStr]) -> Vec<&'a OsStr> {
    let mut result = Vec::new();
    let (mut is_value, mut user_chose) = (false, false);
    for &argument in arguments {
        let bytes = argument.as_encoded_bytes();
        user_chose |= !is_value && bytes.starts_with(b"-x");
        let may_be_input = !is_value && !user_chose && !matches!(bytes, [b'-' | b'@', ..]);
        if may_be_input && let Some(language) = language(Path::new(argument)) {
            result.extend(["-x", language].map(OsStr::new));
        }
        // hipcc's spelling of a device-only build.
        result.push(if argument == "--genco" { "--cuda-device-only".as_ref() } else { argument });
        is_value = !is_value && TAKES_A_FILE.iter().any(|option| argument == *option);
    }
    result
}

/// How clang should read `path`, or `None` if it is no input.
fn language(path: &Path) -> Option<&'static str> {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    match extension.to_ascii_lowercase().as_str() {
        _ if path.is_dir() => None,
        "c" if extension == "c" => Some("c"),
        "hip" | "cu" | "cpp" | "cc" | "cxx" | "c++" | "c" => Some("hip"),
        "o" | "a" | "so" => Some("none"),
        _ => path.is_file().then_some("none"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(line: &str) -> OsString {
        let arguments: Vec<&OsStr> = line.split(' ').map(OsStr::new).collect();
        with_languages(&arguments).join(OsStr::new(" "))
    }

    #[test]
    fn each_input_gets_its_language_and_keeps_its_place() {
        assert_eq!(
            rewritten("a.CPP b.o -I src c.c -lm d.a"),
            "-x hip a.CPP -x none b.o -I src -x c c.c -lm -x none d.a"
        );
    }

    #[test]
    fn the_value_of_an_option_is_no_input() {
        assert_eq!(rewritten("-c a.hip -o a.o -MT b.o"), "-c -x hip a.hip -o a.o -MT b.o");
    }

    #[test]
    fn the_users_own_language_wins() {
        assert_eq!(rewritten("a.cpp -x c++ b.cpp"), "-x hip a.cpp -x c++ b.cpp");
    }
}
