//! Every way in which a call can fail.

use crate::Fault;
use crate::graph::{CaptureError, GraphError};
use crate::image::ImageError;

/// The result of a call into the device layer.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// ROCr is not installed, or refused a call.
    #[error(transparent)]
    Hsa(#[from] hsa::Error),
    /// ROCr runs, but there is nothing to run on. Holds the reason.
    #[error("no AMD GPU is available: {0}")]
    NoDevice(String),
    /// A device index is out of range.
    #[error("there is no device {index}; the number of devices is {count}")]
    NoSuchDevice {
        /// The index asked for.
        index: usize,
        /// The number of devices.
        count: usize,
    },
    /// Two things that must belong to the same device do not.
    #[error("a {what} of device {found} cannot be used with device {expected}")]
    WrongDevice {
        /// What was passed.
        what: &'static str,
        /// The device that it belongs to.
        found: usize,
        /// The device that it should belong to.
        expected: usize,
    },
    /// Memory could not be had, found or given back.
    #[error(transparent)]
    Memory(#[from] memory::Error),
    /// Source code could not be compiled.
    #[error("{cause}\n{log}")]
    Compile {
        /// What failed.
        cause: compiler::Error,
        /// The compiler's diagnostics.
        log: String,
    },
    /// A code object is damaged, or has no code for this GPU.
    #[error(transparent)]
    CodeObject(#[from] code_object::Error),
    /// A code object's printf formats are damaged.
    #[error(transparent)]
    Printf(#[from] printf::Error),
    /// A module has no kernel or variable of this name.
    #[error("the module has no {what} named {name:?}")]
    NoSuchSymbol {
        /// `kernel` or `variable`.
        what: &'static str,
        /// The name asked for.
        name: String,
    },
    /// The hardware cannot run a launch of this shape.
    #[error("cannot launch: {0}")]
    Launch(#[from] LaunchError),
    /// The arguments do not match the kernel's parameters.
    #[error("cannot launch {kernel}: {problem}")]
    Argument {
        /// The kernel's name.
        kernel: String,
        /// What does not match.
        problem: ArgumentError,
    },
    /// A graph cannot be built, changed or launched in this way.
    #[error(transparent)]
    Graph(#[from] GraphError),
    /// A rule of stream capture was broken.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// An image cannot be made or used in this way.
    #[error(transparent)]
    Image(#[from] ImageError),
    /// Two buffers that should be equally long are not.
    #[error("cannot copy {from} elements into {to}")]
    LengthMismatch {
        /// The elements of the target.
        to: usize,
        /// The elements of the source.
        from: usize,
    },
    /// A value breaks the rule that this states.
    #[error("invalid value: {0}")]
    InvalidValue(&'static str),
    /// The machine lacks what this names.
    #[error("this machine has no {0}")]
    Unsupported(&'static str),
    /// An event has no time: it was never recorded, or was made without timing.
    #[error("the event has no time stamp")]
    Untimed,
    /// The work asked about has not finished.
    #[error("the work has not finished")]
    NotReady,
    /// A host function waited for work that cannot finish until it returns.
    #[error("a host function cannot wait for its own stream")]
    WouldDeadlock,
    /// The operating system refused a thread.
    #[error("cannot start a thread: {0}")]
    NoThread(std::io::ErrorKind),
    /// The operating system refused the memory through which an event is shared.
    #[error("cannot make a shared memory segment: {0}")]
    NoSharedMemory(std::io::ErrorKind),
    /// A GPU has faulted. Every later call fails in the same way.
    #[error(transparent)]
    Fault(Fault),
}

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

impl Error {
    pub(crate) fn is_exhaustion(&self) -> bool {
        matches!(self, Self::Memory(memory::Error::Exhausted { .. }))
    }
}

impl From<signal::Halted> for Error {
    fn from(_: signal::Halted) -> Self {
        Self::Fault(Fault::first().expect("waits are halted only after the fault is recorded"))
    }
}

impl From<queue::Error> for Error {
    fn from(error: queue::Error) -> Self {
        match error {
            queue::Error::TooLarge { kernarg_bytes, .. } => {
                LaunchError::ArgumentsTooLarge(kernarg_bytes).into()
            }
            queue::Error::Halted(halted) => halted.into(),
            queue::Error::Memory(error) => error.into(),
            queue::Error::Hsa(error) => error.into(),
        }
    }
}
