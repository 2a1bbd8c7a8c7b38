//! Executables built by earlier processes.
//!
//! An entry is its key and then a [`Binary`]. The key's first three digits name the file, so there
//! are never more than 4096, and a new entry just replaces whatever was there. An entry that cannot
//! be read or written only costs a compilation.

use std::path::PathBuf;
use std::{env, fs, io};

use super::binary::Binary;

/// What makes the result depend on more than the text, once its blanks and line joins are removed.
const UNCACHEABLE: [&str; 5] = ["include", "#import", "#embed", "__DATE__", "__TIME"];

pub struct Entry {
    key: String,
    folder: PathBuf,
}

impl Entry {
    /// `None` if this build should not be cached.
    pub fn of(source: &[u8], target: &str, options: &[String]) -> Option<Self> {
        let macros = options.iter().filter(|option| option.starts_with("-D"));
        let text = macros.fold(String::from_utf8_lossy(source), |text, it| text + it.as_str());
        let text = text.replace([' ', '\t', '\r'], "").replace("\\\n", "");
        if UNCACHEABLE.iter().any(|word| text.contains(word))
            || env::var_os("ROCDEV_OPENCL_CACHE").is_some_and(|it| it == "0")
        {
            return None;
        }
        let compiler = (env!("CARGO_PKG_VERSION"), compiler::installation().ok()?);
        let inputs = format!("{:?}", (compiler, target, options, md5::compute(source)));
        let folder = rocdev_toolchain::cache().ok()?.join("opencl");
        Some(Self { key: format!("{:x}", md5::compute(inputs)), folder })
    }

    pub fn load(&self, target: &str) -> Option<Binary> {
        let bytes = fs::read(self.path()).ok()?;
        let binary = Binary::decode_own(bytes.strip_prefix(self.key.as_bytes())?, target)?;
        tracing::info!(target: "rocdev::code", "found a program in {}", self.path().display());
        Some(binary)
    }

    pub fn store(&self, binary: &Binary) {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let file = tempfile::NamedTempFile::new_in(&self.folder)?;
            fs::write(&file, [self.key.as_bytes(), &binary.encode()].concat())?;
            Ok(file.persist(self.path()).map(drop)?)
        };
        if let Err(error) = write() {
            tracing::warn!(target: "rocdev::code", "cannot write {}: {error}", self.path().display());
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(&self.key[..3])
    }
}
