//! What is where in a ROCm folder, as AMD's packages, conda's and distributions' lay it out.

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::path::{self, Path, PathBuf};

const ROCR: &str = "libhsa-runtime64.so.1";
/// The usual one, Debian's and Fedora's.
const LIBRARY_FOLDERS: [&str; 3] = ["lib", "lib/x86_64-linux-gnu", "lib64"];
const HIP_VERSION_HEADER: &str = "include/hip/hip_version.h";
/// AMD's two, and Fedora's. Debian's have numbers.
const LLVM_FOLDERS: [&str; 3] = ["lib/llvm", "llvm", "lib64/rocm/llvm"];
const BITCODE_FOLDERS: [&str; 2] = ["amdgcn/bitcode", "lib/amdgcn/bitcode"];
const OLDEST_MAJOR: u32 = 6;

/// Which parts of ROCm a task needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// ROCr alone, which is enough to run programs on rocdev.
    Runtime,
    /// Also clang, the device libraries, the HIP headers and AMD's HIP runtime.
    Everything,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Runtime => "ROCr (libhsa-runtime64) of ROCm 6 or later",
            Self::Everything => "ROCm 6 or later with clang and HIP",
        })
    }
}

/// Why a folder is not used.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Unsuitable {
    /// It records no version of ROCm.
    #[error("it is not a ROCm installation (it has no .info/version and no HIP library)")]
    NotRocm,
    /// It is this version.
    #[error("it is ROCm {0}, and rocdev needs 6.0 or later")]
    Version(String),
    /// It is this version, and lacks this part.
    #[error("this ROCm {0} has no {1}")]
    Lacks(String, &'static str),
}

/// An installation of ROCm 6 or later.
#[derive(Clone, Debug)]
pub struct Toolchain {
    root: PathBuf,
    version: String,
}

impl Toolchain {
    pub(crate) fn open(root: &Path, need: Need) -> Result<Self, Unsuitable> {
        let root = path::absolute(root).map_err(|_| Unsuitable::NotRocm)?;
        let version = rocm_version(&root).ok_or(Unsuitable::NotRocm)?;
        if numbers(&version) < vec![OLDEST_MAJOR] {
            return Err(Unsuitable::Version(version));
        }
        let toolchain = Self { root, version };
        match toolchain.missing_part(need) {
            Some(part) => Err(Unsuitable::Lacks(toolchain.version, part)),
            None => Ok(toolchain),
        }
    }

    fn missing_part(&self, need: Need) -> Option<&'static str> {
        let parts = [
            (ROCR, self.libraries().join(ROCR).exists()),
            ("libamdhip64", self.amd_hip_library().exists()),
            ("clang++", self.llvm_tool("clang++").exists()),
            ("device libraries", self.device_libraries().exists()),
            ("HIP headers", self.hip_version().is_some()),
        ];
        let needed = if need == Need::Runtime { &parts[..1] } else { &parts[..] };
        needed.iter().find(|(_, present)| !present).map(|&(part, _)| part)
    }

    /// The absolute path of the folder: the value for `ROCM_PATH`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether it is the distribution's, whose other libraries are the system's own.
    pub fn is_distributions(&self) -> bool {
        self.root == Path::new(crate::DISTRIBUTION_ROOT)
    }

    /// ROCm's version, such as `6.3.3`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The folder of ROCr, comgr and the other shared libraries.
    pub fn libraries(&self) -> PathBuf {
        self.first_holding(&LIBRARY_FOLDERS, ROCR)
    }

    /// AMD's own HIP runtime.
    pub fn amd_hip_library(&self) -> PathBuf {
        self.libraries().join(format!("libamdhip64.so.{}", self.hip_major()))
    }

    /// The major version of its HIP: 6 or 7. ROCm's own has gone on to 10.
    pub fn hip_major(&self) -> u32 {
        let version = self.hip_version().unwrap_or_else(|| self.version.clone());
        numbers(&version).first().map_or(OLDEST_MAJOR, |major| (*major).min(7))
    }

    /// The path of one of LLVM's programs, such as `llvm-objdump`.
    pub fn llvm_tool(&self, name: &str) -> PathBuf {
        self.llvm().join("bin").join(name)
    }

    /// The folder of the device libraries' bitcode.
    pub fn device_libraries(&self) -> PathBuf {
        bitcode_of(&self.llvm()).unwrap_or_else(|| self.first_holding(&BITCODE_FOLDERS, "ockl.bc"))
    }

    /// A distribution may have several, of which ROCm's is the one with device libraries.
    fn llvm(&self) -> PathBuf {
        let usual = LLVM_FOLDERS.map(|folder| self.root.join(folder));
        let numbered = newest_first(&self.root.join("lib"), "llvm-");
        let mut all = [&usual[..], &numbered, std::slice::from_ref(&self.root)].concat();
        all.retain(|llvm| llvm.join("bin/clang++").exists());
        let own = all.iter().find(|llvm| bitcode_of(llvm).is_some());
        own.or(all.first()).unwrap_or(&usual[0]).clone()
    }

    /// The version of the HIP headers, which need not be ROCm's.
    pub(crate) fn hip_version(&self) -> Option<String> {
        let header = fs::read_to_string(self.root.join(HIP_VERSION_HEADER)).ok()?;
        let part = |name: &str| {
            let definition = format!("#define HIP_VERSION_{name} ");
            header.lines().find_map(|line| line.strip_prefix(&definition)).map(str::trim)
        };
        Some(format!("{}.{}.{}", part("MAJOR")?, part("MINOR")?, part("PATCH")?))
    }

    /// The first of `folders` that holds `file`, or else the first.
    fn first_holding(&self, folders: &[&str], file: &str) -> PathBuf {
        let holding = folders.iter().find(|folder| self.root.join(folder).join(file).exists());
        self.root.join(holding.unwrap_or(&folders[0]))
    }
}

/// The device libraries in the resource folder of this LLVM's clang.
fn bitcode_of(llvm: &Path) -> Option<PathBuf> {
    let resources = newest_first(&llvm.join("lib/clang"), "");
    let mut folders = resources.iter().flat_map(|it| BITCODE_FOLDERS.map(|folder| it.join(folder)));
    folders.find(|folder| folder.join("ockl.bc").exists())
}

/// The entries of `folder` that are named `prefix` and a version.
pub(crate) fn newest_first(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let versioned = |entry: fs::DirEntry| {
        let version = numbers(entry.file_name().to_str()?.strip_prefix(prefix)?);
        (!version.is_empty()).then(|| (version, entry.path()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let found = BTreeSet::from_iter(entries.filter_map(versioned));
    found.into_iter().rev().map(|(_, path)| path).collect()
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

pub(crate) fn is_rocm(root: &Path) -> bool {
    rocm_version(root).is_some()
}

/// AMD's packages record `6.3.3-74` in a file; conda has a record named after each package.
fn rocm_version(root: &Path) -> Option<String> {
    let recorded = fs::read_to_string(root.join(".info/version")).ok().or_else(|| {
        fs::read_dir(root.join("conda-meta")).ok()?.flatten().find_map(|record| {
            Some(record.file_name().to_str()?.strip_prefix("rocr-runtime-")?.to_owned())
        })
    });
    let recorded = recorded.or_else(|| hip_library_version(root))?;
    recorded.split(['-', '\n', '\r', ' ']).find(|word| !word.is_empty()).map(str::to_owned)
}

/// A distribution records nothing, but `libamdhip64.so.6.4.43484` is of ROCm 6.4. Of several
/// versions, the newest counts.
fn hip_library_version(root: &Path) -> Option<String> {
    const NAME: &str = "libamdhip64.so.";
    let newest = |folder| newest_first(&root.join(folder), NAME).into_iter().next();
    let library = LIBRARY_FOLDERS.into_iter().find_map(newest)?;
    let version = library.file_name()?.to_str()?.strip_prefix(NAME)?;
    Some(Vec::from_iter(version.split('.').take(2)).join("."))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn amds_layout_is_understood() {
        let header = "#define HIP_VERSION_MAJOR 6\n#define HIP_VERSION_MINOR 1\n\
                      #define HIP_VERSION_PATCH 40093\n";
        let root = folder(&[
            (".info/version", "6.1.2-119\r\n"),
            ("lib/libhsa-runtime64.so.1", ""),
            ("lib/libamdhip64.so.6", ""),
            (HIP_VERSION_HEADER, header),
            ("llvm/bin/clang++", ""),
            ("amdgcn/bitcode/ockl.bc", ""),
        ]);
        let toolchain = Toolchain::open(root.path(), Need::Everything).unwrap();
        assert_eq!(toolchain.version(), "6.1.2");
        assert_eq!(toolchain.hip_version().unwrap(), "6.1.40093");
        assert_eq!(toolchain.llvm_tool("llvm-mc"), root.path().join("llvm/bin/llvm-mc"));
    }

    #[test]
    fn a_conda_prefix_with_rocr_alone_can_run_but_not_compile() {
        let root = folder(&[
            ("conda-meta/rocr-runtime-6.3.3-h8077cac_2.json", ""),
            ("lib/libhsa-runtime64.so.1", ""),
        ]);
        assert_eq!(Toolchain::open(root.path(), Need::Runtime).unwrap().version(), "6.3.3");
        let refusal = Toolchain::open(root.path(), Need::Everything).unwrap_err();
        assert_eq!(refusal, Unsuitable::Lacks("6.3.3".into(), "libamdhip64"));
    }

    #[test]
    fn a_distributions_rocm_is_known_by_its_hip_library() {
        for libraries in ["lib/x86_64-linux-gnu", "lib64"] {
            let [rocr, hip_6, hip_7] = [ROCR, "libamdhip64.so.6.4.43484", "libamdhip64.so.7.2.1"]
                .map(|name| format!("{libraries}/{name}"));
            let root = folder(&[(&rocr, ""), (&hip_6, ""), (&hip_7, "")]);
            let toolchain = Toolchain::open(root.path(), Need::Runtime).unwrap();
            assert_eq!((toolchain.version(), toolchain.hip_major()), ("7.2", 7));
            assert_eq!(toolchain.libraries(), root.path().join(libraries));

            fs::remove_file(root.path().join(hip_7)).unwrap();
            let toolchain = Toolchain::open(root.path(), Need::Runtime).unwrap();
            assert_eq!((toolchain.version(), toolchain.hip_major()), ("6.4", 6));
        }
    }

    #[test]
    fn of_several_llvms_the_newest_with_device_libraries_is_rocms() {
        let root = folder(&[
            (".info/version", "10.1.0"),
            ("lib/libhsa-runtime64.so.1", ""),
            ("lib/llvm-9/bin/clang++", ""),
            ("lib/llvm-9/lib/clang/9/amdgcn/bitcode/ockl.bc", ""),
            ("lib/llvm-22/bin/clang++", ""),
            ("lib/llvm-22/lib/clang/22/amdgcn/bitcode/ockl.bc", ""),
            ("lib/llvm-23/bin/clang++", ""),
        ]);
        let toolchain = Toolchain::open(root.path(), Need::Runtime).unwrap();
        let llvm = root.path().join("lib/llvm-22");
        assert_eq!(toolchain.llvm_tool("clang++"), llvm.join("bin/clang++"));
        assert_eq!(toolchain.device_libraries(), llvm.join("lib/clang/22/amdgcn/bitcode"));
        assert_eq!(toolchain.amd_hip_library(), root.path().join("lib/libamdhip64.so.7"));
    }

    #[test]
    fn old_versions_and_other_folders_are_refused() {
        for version in ["5.7.1", "4", "unknown"] {
            let root = folder(&[(".info/version", version), ("lib/libhsa-runtime64.so.1", "")]);
            let refusal = Toolchain::open(root.path(), Need::Runtime).unwrap_err();
            assert_eq!(refusal, Unsuitable::Version(version.into()));
        }
        let refusal =
            Toolchain::open(folder(&[("lib/libhsa-runtime64.so.1", "")]).path(), Need::Runtime)
                .unwrap_err();
        assert_eq!(refusal, Unsuitable::NotRocm);
    }
}
