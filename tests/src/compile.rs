//! Compiles HIP sources, each once: results are kept under a hash of all that went into them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::gpus::default_targets;
use crate::{target_folder, toolchain, workspace};

/// Compiles `source` with clang's `flags` and gives the path of the result. The target is gfx90a,
/// or under `--hardware` this machine's, unless the flags have an `--offload-arch`.
pub fn compile(source: &Path, flags: &[impl AsRef<str>]) -> Result<PathBuf> {
    compile_for(&default_targets(), source, flags)
}

/// Like [`compile`], for these targets. A bare code object is for the first alone.
pub fn compile_for(
    targets: &[String],
    source: &Path,
    flags: &[impl AsRef<str>],
) -> Result<PathBuf> {
    let is_bare = flags.iter().any(|flag| flag.as_ref() == "--no-gpu-bundle-output");
    let targets = if is_bare { &targets[..1] } else { targets };
    let mut arguments: Vec<&OsStr> = flags.iter().map(|flag| flag.as_ref().as_ref()).collect();
    arguments.push(source.as_os_str());
    compile_with(toolchain().compiler(&arguments, targets), source)
}

/// Runs `clang`, which compiles `source` and names no output yet, unless its result is kept.
pub(crate) fn compile_with(mut clang: Command, source: &Path) -> Result<PathBuf> {
    let mut texts = BTreeMap::new();
    read_with_includes(source, &mut texts)?;
    let folder = cache_folder((format!("{clang:?}"), texts))?;
    let output = folder.join(source.file_stem().context("the source has no name")?);

    let lock = File::create(folder.join(".lock"))?;
    lock.lock()?;
    if !output.exists() {
        let partial = folder.join(".partial");
        let ran = clang.arg("-o").arg(&partial).output().context("cannot start clang")?;
        let complaints = String::from_utf8_lossy(&ran.stderr);
        ensure!(ran.status.success(), "{} does not compile:\n{complaints}", source.display());
        fs::rename(partial, &output)?;
    }
    Ok(output)
}

/// Compiles `tests/PATH`, such as `programs/sort.hip`, to an executable. Panics if it cannot.
pub fn program(path: &str) -> PathBuf {
    compile(&workspace().join("tests").join(path), &[""; 0]).unwrap_or_else(|e| panic!("{e:#}"))
}

/// Compiles HIP source text to a bare code object. Panics if it cannot.
///
/// `hip/hip_runtime.h` is included already. The target is as for [`compile`].
pub fn code_object(text: &str, flags: &[&str]) -> Vec<u8> {
    let build = || -> Result<Vec<u8>> {
        let folder = cache_folder(text)?;
        let source = folder.join("kernels.hip");
        // Another test may be reading the same source.
        let written = tempfile::NamedTempFile::new_in(&folder)?;
        fs::write(&written, text)?;
        written.persist(&source)?;
        let bare = ["--genco", "--no-gpu-bundle-output", "-include", "hip/hip_runtime.h"];
        Ok(fs::read(compile(&source, &[&bare, flags].concat())?)?)
    };
    build().unwrap_or_else(|error| panic!("{error:#}"))
}

fn cache_folder(key: impl Hash) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = target_folder().join(format!("compiled/{:016x}", hasher.finish()));
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Reads `path` and, recursively, the files that it includes in quotes.
fn read_with_includes(path: &Path, texts: &mut BTreeMap<PathBuf, String>) -> Result<()> {
    let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    let text = fs::read_to_string(&path)?;
    if texts.insert(path.clone(), text.clone()).is_some() {
        return Ok(());
    }
    let names = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    let included = names.map(|name| path.with_file_name(name));
    included.filter(|file| file.exists()).try_for_each(|file| read_with_includes(&file, texts))
}
