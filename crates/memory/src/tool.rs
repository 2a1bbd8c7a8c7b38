//! Lets a memory checker or leak finder follow the program's allocations.
//!
//! ROCr's own tools interface shows neither which allocations are the program's, nor managed memory
//! and graphs' allocations, which ROCr does not make. A shared library named by
//! `ROCDEV_ALLOCATION_TOOL` hears of them all:
//!
//! ```c
//! // The program now owns this memory. `kind` is words for a person, such as "device memory".
//! void rocdev_tool_v1_allocated(void* address, size_t size, const char* kind);
//! // It no longer does. It freed it by a pointer `offset` bytes in. A GPU may still be using it.
//! void rocdev_tool_v1_freed(void* address, size_t offset);
//! // Zeroed, private pages for managed memory, which the tool may pad; or null to decline.
//! void* rocdev_tool_v1_map(size_t size);
//! // Nothing uses those pages any more. The tool may keep them for a while.
//! void rocdev_tool_v1_unmap(void* address, size_t size);
//! // A pool or a graph has lent `size` bytes of a larger allocation or mapping, or with 0 has them
//! // back. It comes in stream order: earlier work has finished, and later work has not begun.
//! void rocdev_tool_v1_lent(void* address, size_t size, const char* kind);
//! // Optional. HIP has loaded code of the program's, with null; or could not, for this reason.
//! void rocdev_tool_v1_code(const char* refusal);
//! // Optional. The program has registered its own memory, until ROCr unpins that.
//! void rocdev_tool_v1_registered(void* address, size_t size);
//! ```
//!
//! Any thread may call these, and they must not call back into the runtime. The same library may
//! also hear of the order of work; see `rocdev_queue`'s `Line`.

use std::error::Error;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::fmt::Display;
use std::sync::LazyLock;
use std::{env, ptr};

use libloading::Library;

use crate::{Kind, Memory, MemoryObject};

const VARIABLE: &str = "ROCDEV_ALLOCATION_TOOL";

static TOOL: LazyLock<Option<Tool>> = LazyLock::new(|| {
    let name = env::var_os(VARIABLE).filter(|name| !name.is_empty())?;
    let complain = |error: &libloading::Error| {
        eprintln!("rocdev: ignoring {VARIABLE}: {}", error.source().unwrap_or(error));
    };
    Tool::load(&name).inspect_err(complain).ok()
});

struct Tool {
    allocated: extern "C" fn(usize, usize, *const c_char),
    freed: extern "C" fn(usize, usize),
    map: extern "C" fn(usize) -> usize,
    unmap: extern "C" fn(usize, usize),
    lent: extern "C" fn(usize, usize, *const c_char),
    code: Option<extern "C" fn(*const c_char)>,
    registered: Option<extern "C" fn(usize, usize)>,
    library: Library,
}

impl Tool {
    fn load(name: &OsStr) -> Result<Self, libloading::Error> {
        // SAFETY: the user vouches that the library is such a tool. It is never unloaded.
        unsafe {
            let library = Library::new(name)?;
            Ok(Self {
                allocated: *library.get(b"rocdev_tool_v1_allocated\0")?,
                freed: *library.get(b"rocdev_tool_v1_freed\0")?,
                map: *library.get(b"rocdev_tool_v1_map\0")?,
                unmap: *library.get(b"rocdev_tool_v1_unmap\0")?,
                lent: *library.get(b"rocdev_tool_v1_lent\0")?,
                code: library.get(b"rocdev_tool_v1_code\0").ok().map(|function| *function),
                registered: library
                    .get(b"rocdev_tool_v1_registered\0")
                    .ok()
                    .map(|function| *function),
                library,
            })
        }
    }

    /// The tool, if there is one and `object` is an allocation.
    #[inline]
    fn of(object: &MemoryObject) -> Option<&'static Self> {
        TOOL.as_ref()
            .filter(|_| matches!(object.kind(), Kind::Device | Kind::Pinned | Kind::Managed))
    }
}

/// The allocation tool's function of this name, if it has one.
///
/// # Safety
/// `F` is the type of a pointer to it.
pub unsafe fn tool_function<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: promised by the caller. The library is never unloaded.
    unsafe { TOOL.as_ref()?.library.get(name.to_bytes_with_nul()).ok().map(|function| *function) }
}

impl Memory {
    /// Whether an allocation tool is loaded, which must then hear of each [loan](Self::announce_loan).
    #[inline]
    pub fn is_watched(&self) -> bool {
        TOOL.is_some()
    }

    /// Tells the tool that from now on the `size` bytes at `address` are one allocation of this
    /// `kind`, or with 0 that the allocation there is freed.
    pub fn announce_loan(&self, address: usize, size: usize, kind: &CStr) {
        if let Some(tool) = &*TOOL {
            (tool.lent)(address, size, kind.as_ptr());
        }
    }

    /// Tells the tool that code of the program's has been loaded, or why it could not be.
    pub fn announce_code(&self, refusal: Option<&dyn Display>) {
        if let Some(code) = TOOL.as_ref().and_then(|tool| tool.code) {
            let refusal = refusal.map(|why| CString::new(why.to_string()).unwrap_or_default());
            code(refusal.as_ref().map_or(ptr::null(), |why| why.as_ptr()));
        }
    }

    /// Tells the tool that `object` is in the map for the runtime's sake, and is not the program's
    /// to free.
    pub fn keep_for_runtime(&self, object: &MemoryObject) {
        freed(object, 0);
    }
}

#[inline]
pub(crate) fn allocated(object: &MemoryObject) {
    if let Some(tool) = Tool::of(object) {
        let kind = CString::new(object.kind().to_string()).unwrap_or_default();
        (tool.allocated)(object.address(), object.size(), kind.as_ptr());
    } else if let Some(registered) = TOOL.as_ref().and_then(|tool| tool.registered)
        && object.kind() == Kind::Registered
    {
        registered(object.address(), object.size());
    }
}

#[inline]
pub(crate) fn freed(object: &MemoryObject, offset: usize) {
    if let Some(tool) = Tool::of(object) {
        (tool.freed)(object.address(), offset);
    }
}

/// Pages for managed memory that the tool has mapped, and gets back on drop.
pub(crate) struct ToolPages {
    tool: &'static Tool,
    pub address: usize,
    size: usize,
}

impl ToolPages {
    pub fn new(size: usize) -> Option<Self> {
        let tool = TOOL.as_ref()?;
        let address = (tool.map)(size);
        (address != 0).then(|| Self { tool, address, size })
    }
}

impl Drop for ToolPages {
    fn drop(&mut self) {
        (self.tool.unmap)(self.address, self.size);
    }
}
