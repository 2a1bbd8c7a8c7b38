//! Why work could not be queued.

/// The result of an operation on a queue.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation on a queue failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// One submission has more packets or argument bytes than a queue can ever hold.
    #[error("{packets} packets with {kernarg_bytes} bytes of arguments do not fit a queue")]
    TooLarge {
        /// The packets asked for.
        packets: usize,
        /// The argument bytes asked for.
        kernarg_bytes: usize,
    },
    /// A GPU has faulted, so room will never come.
    #[error(transparent)]
    Halted(#[from] signal::Halted),
    /// A queue's own memory could not be allocated.
    #[error(transparent)]
    Memory(#[from] memory::Error),
    /// ROCr refused.
    #[error(transparent)]
    Hsa(#[from] hsa::Error),
}
