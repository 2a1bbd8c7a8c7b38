//! Why a launch is refused.

/// Why the hardware cannot run a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LaunchError {
    /// The grid or the workgroup is empty along some axis.
    #[error("the grid or the workgroup is empty")]
    Empty,
    /// An axis of the grid has 2^32 work-items or more.
    #[error("an axis of the grid has more than 2^32 - 1 work-items")]
    GridTooLarge,
    /// The workgroup is larger than the device allows.
    #[error("a workgroup of {0:?} exceeds the limit of the device")]
    GroupTooLarge([u32; 3]),
    /// The workgroup is larger than the kernel was compiled for.
    #[error("the kernel was compiled for workgroups of at most {0} work-items")]
    OverLaunchBounds(u32),
    /// The kernel demands another workgroup shape.
    #[error("the kernel was compiled for workgroups of exactly {0:?}")]
    WrongGroup([u32; 3]),
    /// The kernel assumes whole workgroups, and the grid ends in a partial one.
    #[error("the kernel was compiled for grids of whole workgroups")]
    PartialGroup,
    /// Static and dynamic shared memory together exceed the device's.
    #[error("{needed} bytes of shared memory exceed the limit of {limit}")]
    TooMuchSharedMemory {
        /// The bytes that each workgroup would have.
        needed: u64,
        /// The most that it may have.
        limit: u32,
    },
    /// The kernel needs more scratch memory for each work-item than hardware can address.
    #[error("{0} bytes of private memory for each work-item exceed the limit of the device")]
    TooMuchScratch(u32),
    /// The arguments do not fit a queue.
    #[error("{0} bytes of arguments exceed the limit of {limit}", limit = queue::MAX_KERNARG_BYTES)]
    ArgumentsTooLarge(usize),
    /// The workgroups of a cooperative launch cannot all be resident at once.
    #[error("a cooperative grid of {groups} workgroups exceeds the {limit} that can be resident")]
    NotResident {
        /// The workgroups asked for.
        groups: u64,
        /// The most that fit.
        limit: u64,
    },
}

/// How a list of arguments differs from a kernel's parameters.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    /// There are too few or too many.
    #[error("it takes {expected} arguments, not {found}")]
    Count {
        /// The number of parameters.
        expected: usize,
        /// The number of arguments.
        found: usize,
    },
    /// One is of the wrong kind or size.
    #[error("argument {index}{} must be {expected}, not {found}", name.as_ref().map_or(String::new(), |name| format!(" ({name})")))]
    Mismatch {
        /// Its position, from zero.
        index: usize,
        /// The parameter's name, if the compiler kept it.
        name: Option<String>,
        /// What the kernel takes there.
        expected: String,
        /// What was passed.
        found: String,
    },
    /// One has no value: the pointer to it is null, or the packed block ends before it does.
    #[error("argument {0} is missing")]
    Missing(usize),
}
