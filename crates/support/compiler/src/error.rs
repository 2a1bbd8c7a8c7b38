/// The result of a compilation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library of ROCm's could not be loaded.
    #[error("cannot load {library}: {reason}")]
    #[non_exhaustive]
    Missing {
        /// Its file name.
        library: &'static str,
        /// What the loader said.
        reason: String,
    },
    /// A name or an option holds a NUL byte.
    #[error("{0:?} holds a NUL byte")]
    Nul(String),
    /// comgr does not know the target.
    #[error("the compiler does not know the target {0:?}")]
    UnknownTarget(String),
    /// A step of the build failed; [`Job::log`](crate::Job::log) has the diagnostics.
    #[error("the build failed")]
    Build,
    /// Some other call to comgr failed.
    #[error("{call} failed with status {status}")]
    #[non_exhaustive]
    Comgr {
        /// The function.
        call: &'static str,
        /// Its `amd_comgr_status_t`.
        status: u32,
    },
}
