//! Why a machine was refused.

use std::io;
use std::path::{Path, PathBuf};

use crate::Machine;

/// Why a machine could not be loaded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The name is neither a built-in machine nor a path.
    #[error(
        "there is no machine `{0}`: give a TOML file, a topology dump, or one of {names}",
        names = Machine::built_in_names().collect::<Vec<_>>().join(", ")
    )]
    Unknown(String),
    /// A file could not be read.
    #[error("{}: {cause}", file.display())]
    Read {
        /// The file or folder.
        file: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file is wrong as a whole: its syntax, its size, or its absence from a dump.
    #[error("{}: {problem}", file.display())]
    File {
        /// The file; inside an archive, the archive's path followed by the member's.
        file: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// One key is missing, unknown or has a bad value.
    #[error("{}: `{key}` {problem}", file.display())]
    Key {
        /// The file; inside an archive, the archive's path followed by the member's.
        file: PathBuf,
        /// The key, such as `gpu[1].cpu`.
        key: String,
        /// What is wrong with it.
        problem: String,
    },
}

impl Error {
    pub(crate) fn read(file: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read { file: file.into(), cause }
    }

    pub(crate) fn file(file: &Path, problem: impl Into<String>) -> Self {
        Self::File { file: file.into(), problem: problem.into() }
    }

    pub(crate) fn key(file: &Path, key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Key { file: file.into(), key: key.into(), problem: problem.into() }
    }
}
