use crate::TargetId;

/// The result of reading an image or a code object.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an image or a code object was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data starts with no known magic number.
    #[error("not an offload bundle or an AMDGPU code object")]
    UnknownFormat,
    /// The data ends before the named part does.
    #[error("the image is truncated in its {0}")]
    Truncated(&'static str),
    /// The data contradicts itself.
    #[error("the image is corrupt: {0}")]
    Corrupt(String),
    /// The data may be sound, but is of a version or kind that this crate does not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A size or a count is too large.
    #[error("{what} is {value}, above the limit of {limit}")]
    #[non_exhaustive]
    TooLarge {
        /// The quantity.
        what: &'static str,
        /// Its value in the input.
        value: u64,
        /// The most that is accepted.
        limit: u64,
    },
    /// The text is not a target id.
    #[error("{0:?} is not a target id such as gfx90a:xnack-")]
    BadTargetId(String),
    /// The image holds no code that the GPU can run.
    #[error("no code for {device}: the image has code for {}; build it with --offload-arch={}", list(available), device.processor)]
    #[non_exhaustive]
    NoCodeForDevice {
        /// The GPU.
        device: TargetId,
        /// What the image was built for.
        available: Vec<TargetId>,
    },
}

fn list(targets: &[TargetId]) -> String {
    if targets.is_empty() {
        return "no GPU".into();
    }
    targets.iter().map(TargetId::to_string).collect::<Vec<_>>().join(", ")
}

/// Not a `From`, which would make the version of the ELF reader part of this crate's interface.
pub(crate) fn corrupt(error: object::Error) -> Error {
    Error::Corrupt(error.to_string())
}

/// Refuses the input as corrupt unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::Error::Corrupt(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// `value` as a length, if it is within `limit`.
pub(crate) fn within(what: &'static str, value: u64, limit: u64) -> Result<usize> {
    let length = usize::try_from(value).ok().filter(|_| value <= limit);
    length.ok_or(Error::TooLarge { what, value, limit })
}
