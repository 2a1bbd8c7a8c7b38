//! Lets a race detector follow the order that the program has asked for.
//!
//! Packets do not show it: streams share queues, and a wait that is over already leaves none. So the
//! library named by `ROCDEV_ALLOCATION_TOOL` hears of *lines*, if it has all of these functions. A line
//! is a stream, a graph's node, or a record of how far one of those had got. Line 0 is the host.
//!
//! ```c
//! // A new line, after all the work of `after` so far. With no name, it has that line's name and device.
//! uint64_t rocdev_tool_v1_line(uint64_t after, const char* name, uint32_t device);
//! void rocdev_tool_v1_line_end(uint64_t line);
//! // The later work of `line` follows that of `earlier` so far. For the host: it has seen that finish.
//! void rocdev_tool_v1_follow(uint64_t line, uint64_t earlier);
//! // The host has seen all the work of a device finish.
//! void rocdev_tool_v1_device_done(uint32_t device);
//! // The next work of `line` is the packet about to be written here. `transfer` is null for a
//! // kernel, or else words such as "a copy".
//! void rocdev_tool_v1_packet(uint64_t line, const void* packet, const char* transfer);
//! // It is a copy that an engine will do, or that the CPU has just done into device memory.
//! void rocdev_tool_v1_copy(uint64_t line, void* to, const void* from, size_t size, bool by_cpu);
//! // It is the host's: the program's function, or the runtime's own. Returns a line that stands for it.
//! uint64_t rocdev_tool_v1_host_work(uint64_t line, bool is_programs);
//! // The calling thread starts such work or, with 0, ends it.
//! void rocdev_tool_v1_running(uint64_t work);
//! ```

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::ops::Deref;
use std::ptr;
use std::sync::LazyLock;

use memory::tool_function;

const HOST: u64 = 0;

static TOOL: LazyLock<Option<Tool>> = LazyLock::new(|| {
    // SAFETY: the functions have the types that are given above.
    unsafe {
        Some(Tool {
            line: tool_function(c"rocdev_tool_v1_line")?,
            line_end: tool_function(c"rocdev_tool_v1_line_end")?,
            follow: tool_function(c"rocdev_tool_v1_follow")?,
            device_done: tool_function(c"rocdev_tool_v1_device_done")?,
            packet: tool_function(c"rocdev_tool_v1_packet")?,
            copy: tool_function(c"rocdev_tool_v1_copy")?,
            host_work: tool_function(c"rocdev_tool_v1_host_work")?,
            running: tool_function(c"rocdev_tool_v1_running")?,
        })
    }
});

thread_local! {
    /// The line that gets this thread's work, whichever strand it is given to.
    static ACTING: Cell<Option<Line>> = const { Cell::new(None) };
}

#[derive(Debug)]
struct Tool {
    line: extern "C" fn(u64, *const c_char, u32) -> u64,
    line_end: extern "C" fn(u64),
    follow: extern "C" fn(u64, u64),
    device_done: extern "C" fn(u32),
    packet: extern "C" fn(u64, usize, *const c_char),
    copy: extern "C" fn(u64, usize, usize, usize, bool),
    host_work: extern "C" fn(u64, bool) -> u64,
    running: extern "C" fn(u64),
}

/// A tool's name for work that is in order. There are none without such a tool.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    tool: &'static Tool,
    id: u64,
}

/// A [`Line`], which ends when this is dropped.
#[derive(Debug)]
pub struct OwnedLine(Line);

/// Tells the tool, if there is one, that the host has waited for all of `device`.
#[inline]
pub fn announce_device_done(device: usize) {
    TOOL.as_ref().inspect(|tool| (tool.device_done)(device as u32));
}

impl OwnedLine {
    pub(crate) fn named(name: impl FnOnce() -> String, device: usize) -> Option<Self> {
        let tool = TOOL.as_ref()?;
        let name = CString::new(name()).unwrap_or_default();
        Some(Self(Line { tool, id: (tool.line)(HOST, name.as_ptr(), device as u32) }))
    }

    /// The line that gets its strand's work.
    #[cold]
    pub(crate) fn acting(&self) -> Line {
        ACTING.get().unwrap_or(self.0)
    }

    /// Does the host work that `line` stands for, if there is one.
    pub fn run<T>(line: Option<Self>, work: impl FnOnce() -> T) -> T {
        struct Running(OwnedLine);
        impl Drop for Running {
            fn drop(&mut self) {
                (self.0.tool.running)(HOST);
            }
        }
        let _running = line.inspect(|line| (line.tool.running)(line.id)).map(Running);
        work()
    }
}

impl Line {
    /// A new line after its work so far.
    #[cold]
    pub fn fork(self) -> OwnedLine {
        OwnedLine(Self { id: (self.tool.line)(self.id, ptr::null(), 0), ..self })
    }

    /// Its later work follows that of `earlier` so far.
    #[cold]
    pub fn follow(self, earlier: Self) {
        (self.tool.follow)(self.id, earlier.id);
    }

    /// The host has seen its work finish.
    #[cold]
    pub fn announce_done(self) {
        (self.tool.follow)(HOST, self.id);
    }

    /// All that `submit` gives to strands is this line's work, and not theirs.
    pub fn act<T>(self, submit: impl FnOnce() -> T) -> T {
        let outer = ACTING.replace(Some(self));
        let result = submit();
        ACTING.set(outer);
        result
    }

    /// Its next work is a copy by an engine, or else one that the CPU has made into VRAM.
    #[cold]
    pub fn announce_copy(self, to: usize, from: usize, size: usize, by_cpu: bool) {
        (self.tool.copy)(self.id, to, from, size, by_cpu);
    }

    /// Its next work is the host's, for [`OwnedLine::run`].
    #[cold]
    pub fn host_work(self, is_programs: bool) -> OwnedLine {
        OwnedLine(Self { id: (self.tool.host_work)(self.id, is_programs), ..self })
    }

    #[cold]
    pub(crate) fn announce_packet(self, address: usize, transfer: Option<&CStr>) {
        (self.tool.packet)(self.id, address, transfer.map_or(ptr::null(), CStr::as_ptr));
    }
}

impl Deref for OwnedLine {
    type Target = Line;

    fn deref(&self) -> &Line {
        &self.0
    }
}

impl Drop for OwnedLine {
    fn drop(&mut self) {
        (self.tool.line_end)(self.id);
    }
}
