//! Why memory could not be had, found or given back.

use crate::Kind;

/// The result of an operation on memory.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation on memory failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is not enough memory.
    #[error("out of memory: cannot allocate {size} bytes of {kind}")]
    Exhausted {
        /// The kind of memory asked for.
        kind: Kind,
        /// The bytes asked for.
        size: usize,
    },
    /// A range is empty, starts at null or wraps around.
    #[error("{size} bytes at {address:#x} are not a valid range")]
    InvalidRange {
        /// Its first byte.
        address: usize,
        /// Its size.
        size: usize,
    },
    /// No memory object holds the address.
    #[error("{0:#x} is not in any allocation")]
    Unknown(usize),
    /// The object that holds the address is of a kind that the operation does not apply to.
    #[error("{address:#x} is in {kind}, which this operation does not apply to")]
    WrongKind {
        /// The address passed.
        address: usize,
        /// The kind of its object.
        kind: Kind,
    },
    /// A range starts inside an object and runs past its end.
    #[error("{size} bytes at {address:#x} run past the end of their allocation")]
    OutOfBounds {
        /// Its first byte.
        address: usize,
        /// Its size.
        size: usize,
    },
    /// A range shares bytes with one that is registered or allocated already.
    #[error("the range at {0:#x} overlaps memory that is already registered")]
    Overlap(usize),
    /// One device can never access the other's memory.
    #[error("device {from} cannot reach the memory of device {owner}")]
    Unreachable {
        /// The device that would access it.
        from: usize,
        /// The device whose memory it is.
        owner: usize,
    },
    /// A location names a device that does not exist.
    #[error("there is no device {0}")]
    NoSuchDevice(usize),
    /// The machine lacks something.
    #[error("this machine has no {0}")]
    Unsupported(&'static str),
    /// ROCr refused.
    #[error(transparent)]
    Hsa(#[from] hsa::Error),
}
