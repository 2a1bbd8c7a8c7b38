//! Finds or installs the ROCm components that rocdev runs on, and compiles HIP with them.
//!
//! A [`Toolchain`] is a folder laid out like `/opt/rocm`: the user's own ROCm, or the pinned
//! one that [`setup`] puts in their cache. This crate knows what is where inside it. Loading the
//! libraries is left to `hsa-sys`, and arranging a program's environment to the `rocdev` command.
//!
//! This crate is a part of the `rocdev` command and its libraries, and promises no Rust API.

mod cache;
mod cmake;
mod compile;
mod install;
mod layout;

use std::env;
use std::io;
use std::path::{Path, PathBuf};

pub use cache::{Entry, cache, generated_folder};
pub use install::setup;
pub use layout::{Need, Toolchain, Unsuitable};

/// The folder of the pinned toolchain within the cache. Its last part goes up when the pins in
/// `install.py` change, so that two releases of rocdev can share a cache.
const PINNED_FOLDER: &str = "rocm-6.3.3-1";

/// Written last by the installer: a pinned toolchain without it was interrupted.
const COMPLETE_MARKER: &str = ".complete";

/// Where a distribution puts its ROCm.
const DISTRIBUTION_ROOT: &str = "/usr";

/// Why there is no toolchain.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The environment names no place for the cache.
    #[error("cannot tell where the cache belongs: set HOME or XDG_CACHE_HOME to an absolute path")]
    NoCache,
    /// Nothing suitable is installed.
    #[error("{need} not found in ROCM_PATH, /opt/rocm*, /usr or {}: run `rocdev setup`", cache.display())]
    NotInstalled {
        /// What was looked for.
        need: Need,
        /// The cache that was searched.
        cache: PathBuf,
    },
    /// The cache cannot be written.
    #[error("cannot write {}", path.display())]
    Cache {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The installer's interpreter cannot be started.
    #[error("set-up needs python3 with pip on PATH, and python3 cannot be started")]
    Python(#[source] io::Error),
    /// The installer stopped early, and has said why on stderr.
    #[error("set-up did not finish ({0}); `rocdev setup` continues from what it has downloaded")]
    Installer(std::process::ExitStatus),
}

/// The first of `ROCM_PATH`, `/opt/rocm`, `/opt/rocm-*`, `/usr` and the pinned toolchain that
/// meets `need`.
///
/// A `ROCM_PATH` that does not is named on stderr, since the user asked for it.
pub fn find(need: Need) -> Result<Toolchain, Error> {
    search(need, false)
}

/// Like [`find`], but tells `passed_over` of each folder that does not meet `need`, and prints nothing.
pub fn find_noting(
    need: Need,
    mut passed_over: impl FnMut(&Path, Unsuitable),
) -> Result<Toolchain, Error> {
    for root in users_roots() {
        match Toolchain::open(&root, need) {
            Ok(toolchain) => return Ok(toolchain),
            Err(why) => passed_over(&root, why),
        }
    }
    let cache = cache()?;
    pinned(&cache, need).ok_or(Error::NotInstalled { need, cache })
}

/// Whether a program that is started from here has a ROCm, of any version, without rocdev's help.
pub fn user_has_rocm() -> bool {
    let holds = |variable, file| {
        env::split_paths(&env::var_os(variable).unwrap_or_default())
            .any(|it| it.join(file).exists())
    };
    users_roots().iter().any(|root| layout::is_rocm(root))
        || holds("PATH", "hipcc")
        || holds("LD_LIBRARY_PATH", "libhsa-runtime64.so.1")
}

/// The folders in which the user has, or claims to have, a ROCm.
fn users_roots() -> Vec<PathBuf> {
    let mut roots = Vec::from_iter(named_root());
    let standard = Some(Path::new("/opt/rocm")).filter(|root| root.exists());
    let distributed = Some(Path::new(DISTRIBUTION_ROOT)).filter(|root| layout::is_rocm(root));
    let versioned = layout::newest_first(Path::new("/opt"), "rocm-");
    for root in standard.into_iter().chain(versioned.iter().map(|it| &**it)).chain(distributed) {
        if !roots.iter().any(|known| known == root) {
            roots.push(root.into());
        }
    }
    roots
}

fn search(need: Need, explain_all: bool) -> Result<Toolchain, Error> {
    find_noting(need, |root, why| {
        if explain_all || named_root().is_some_and(|named| named == root) {
            eprintln!("rocdev: passing over {}: {why}", root.display());
        }
    })
}

fn named_root() -> Option<PathBuf> {
    env::var_os("ROCM_PATH").filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn pinned(cache: &Path, need: Need) -> Option<Toolchain> {
    let root = cache.join(PINNED_FOLDER);
    Toolchain::open(&root, need).ok().filter(|_| root.join(COMPLETE_MARKER).exists())
}
