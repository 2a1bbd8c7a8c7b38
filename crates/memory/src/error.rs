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
    /// An address or a size is not a multiple of the unit of virtual memory.
    #[error("{size} bytes at {address:#x} are not a whole number of aligned pages")]
    Misaligned {
        /// The first byte, or zero if there is none yet.
        address: usize,
        /// The size.
        size: usize,
    },
    /// A range is not, or is not inside, one reservation of addresses.
    #[error("{size} bytes at {address:#x} were not reserved as such")]
    NotReserved {
        /// Its first byte.
        address: usize,
        /// Its size.
        size: usize,
    },
    /// Reserved addresses that should be vacant are not.
    #[error("some of the {size} bytes at {address:#x} are mapped")]
    Mapped {
        /// The first byte.
        address: usize,
        /// The size.
        size: usize,
    },
    /// No physical memory is mapped at the address.
    #[error("no physical memory is mapped at {0:#x}")]
    NotMapped(usize),
    /// A range starts or ends inside a mapping.
    #[error("{size} bytes at {address:#x} start or end inside a mapping")]
    PartOfMapping {
        /// Its first byte.
        address: usize,
        /// Its size.
        size: usize,
    },
    /// The access set for the mapping at this address does not allow the operation.
    #[error("the access set for the mapping at {0:#x} does not allow this")]
    Forbidden(usize),
    /// A handle or descriptor is not one of the kind expected.
    #[error("the handle is damaged, or was not made for this by this version of rocdev")]
    BadHandle,
    /// What a handle names cannot be had.
    #[error("what the handle names is gone, or out of this process's reach")]
    Unavailable,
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
