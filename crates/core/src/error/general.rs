//! The one error type of all calls.

use super::{ArgumentError, CaptureError, Fault, GraphError, ImageError, LaunchError};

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
    /// This compiler option would load a library into the process, or could hide one that does.
    #[error("the compiler option {0:?} is not allowed, since it can load other code")]
    ForbiddenOption(String),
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
    /// The latest record of a shared event will never be reached.
    #[error("the process that recorded the event ended or faulted before reaching it")]
    Abandoned,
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

impl Error {
    pub(crate) fn exhausted(size: usize) -> Self {
        memory::Error::Exhausted { kind: memory::Kind::Device, size }.into()
    }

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
