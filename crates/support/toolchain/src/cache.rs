//! The user's cache, and the small folders that rocdev generates in it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::Error;

/// rocdev's cache: `$XDG_CACHE_HOME/rocdev`, or `~/.cache/rocdev`. It may not exist yet.
pub fn cache() -> Result<PathBuf, Error> {
    // The XDG specification says to ignore a relative path.
    let absolute = |path: &PathBuf| path.is_absolute();
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(absolute);
    let home = || env::home_dir().filter(absolute).map(|home| home.join(".cache"));
    Ok(xdg.or_else(home).ok_or(Error::NoCache)?.join("rocdev"))
}

/// What [`generated_folder`] puts at one path.
#[derive(Hash)]
pub enum Entry {
    /// A plain file.
    File(Vec<u8>),
    /// An executable file.
    Script(Vec<u8>),
    /// A symbolic link.
    Link(PathBuf),
}

/// A folder under `kind` in the cache that has these entries. It is named after them and appears
/// whole, so that processes can share it and it outlasts them.
pub fn generated_folder(kind: &str, entries: &[(String, Entry)]) -> Result<PathBuf, Error> {
    let mut hasher = DefaultHasher::new();
    entries.hash(&mut hasher);
    let parent = cache()?.join(kind);
    let folder = parent.join(format!("{:016x}", hasher.finish()));
    let generate = || {
        fs::create_dir_all(&parent)?;
        let partial = tempfile::tempdir_in(&parent)?;
        let whole = partial.path().join("whole");
        entries.iter().try_for_each(|(name, entry)| entry.write(&whole.join(name)))?;
        // Another process may have got there first.
        fs::rename(whole, &folder)
            .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
    };
    if !folder.exists() {
        generate().map_err(cannot_write(&folder))?;
    }
    Ok(folder)
}

impl Entry {
    fn write(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self {
            Self::File(bytes) => fs::write(path, bytes),
            Self::Script(bytes) => fs::write(path, bytes)
                .and_then(|()| fs::set_permissions(path, PermissionsExt::from_mode(0o755))),
            Self::Link(target) => symlink(target, path),
        }
    }
}

pub(crate) fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |source| Error::Cache { path: path.to_owned(), source }
}
