//! What a kernel may need of the host and the runtime while it runs.

use code_object::{Hidden, Role};

use super::Module;

/// The services that a kernel may use, each of which costs something to set up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    pub hostcall: bool,
    pub heap: bool,
    pub printf_buffer: bool,
    pub queue: bool,
    /// Whether its module has constructors, which must have run.
    pub constructors: bool,
}

/// The addresses of those services for one launch; null where the kernel has no need.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Services {
    pub hostcall: usize,
    pub heap: usize,
    pub printf: usize,
    pub queue: usize,
    pub grid_sync: usize,
}

impl Needs {
    pub(super) fn of(metadata: &code_object::Kernel, module: &Module) -> Self {
        let uses = |kind| metadata.hidden_offset(kind).is_some();
        Self {
            hostcall: uses(Hidden::HostcallBuffer),
            heap: uses(Hidden::Heap),
            printf_buffer: uses(Hidden::PrintfBuffer) && module.printf_formats().is_some(),
            queue: uses(Hidden::QueuePointer),
            constructors: metadata.role == Role::Normal && module.has_constructors(),
        }
    }

    #[inline]
    pub fn any(self) -> bool {
        self.hostcall | self.heap | self.printf_buffer | self.queue | self.constructors
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            hostcall: self.hostcall | other.hostcall,
            heap: self.heap | other.heap,
            printf_buffer: self.printf_buffer | other.printf_buffer,
            queue: self.queue | other.queue,
            constructors: self.constructors | other.constructors,
        }
    }
}
