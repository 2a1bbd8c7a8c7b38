//! What a kernel may need of the host and the runtime while it runs.

use code_object::Hidden;
use queue::Lane;

use crate::{Result, Stream};

/// The services that a kernel may use, each of which costs something to set up.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    pub hostcall: bool,
    pub heap: bool,
    pub printf_buffer: bool,
    queue: bool,
}

/// The addresses of those services for one launch; null where the kernel has no need.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Services {
    pub hostcall: usize,
    pub heap: usize,
    pub printf: usize,
    pub queue: usize,
    /// The id of the first work-item, which only OpenCL moves from zero.
    pub global_offset: [u64; 3],
}

impl Needs {
    pub(super) fn of(metadata: &code_object::Kernel, has_printf_formats: bool) -> Self {
        let uses = |kind| metadata.hidden_offset(kind).is_some();
        Self {
            hostcall: uses(Hidden::HostcallBuffer),
            heap: uses(Hidden::Heap),
            printf_buffer: uses(Hidden::PrintfBuffer) && has_printf_formats,
            queue: uses(Hidden::QueuePointer),
        }
    }

    #[inline]
    pub fn any(self) -> bool {
        self.hostcall | self.heap | self.printf_buffer | self.queue
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            hostcall: self.hostcall | other.hostcall,
            heap: self.heap | other.heap,
            printf_buffer: self.printf_buffer | other.printf_buffer,
            queue: self.queue | other.queue,
        }
    }
}

impl Services {
    /// Those of `needs` that all launches on `lane` share, ready for the next work of `stream`.
    #[inline]
    pub fn shared(stream: &Stream, lane: &Lane, needs: Needs) -> Result<Self> {
        let device = stream.device();
        device.runtime().check()?;
        Ok(Self {
            hostcall: if needs.hostcall { device.hostcall_buffer(lane.queue())? } else { 0 },
            heap: if needs.heap { device.heap_for(stream)? } else { 0 },
            printf: 0,
            global_offset: [0; 3],
            queue: if needs.queue { lane.queue().address() } else { 0 },
        })
    }
}
