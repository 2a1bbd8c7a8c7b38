//! The one libnuma call that the device layer needs, `get_mempolicy`, loaded at run time so that
//! a machine without libnuma builds and runs the same binary.

use std::ffi::{OsStr, c_int, c_long, c_ulong, c_void};
use std::{io, ptr};

use libloading::Library;

/// The name under which the system's libnuma is found.
pub const SONAME: &str = "libnuma.so.1";

/// Policy mode: allocate on the node in the mask if it has room.
pub const MPOL_PREFERRED: c_int = 1;
/// Policy mode: allocate only on the nodes in the mask.
pub const MPOL_BIND: c_int = 2;
/// Flag bits that the kernel reports together with the mode.
const MPOL_MODE_FLAGS: c_int = 0b111 << 13;

/// The kernel refuses a mask shorter than its own node limit, which is at most 1024.
const MASK_BITS: usize = 1024;
const WORD_BITS: usize = c_ulong::BITS as usize;

type GetMempolicy =
    unsafe extern "C" fn(*mut c_int, *mut c_ulong, c_ulong, *mut c_void, c_ulong) -> c_long;

/// A thread's memory policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryPolicy {
    /// One of the `MPOL_` modes, without flags.
    pub mode: c_int,
    /// The ids of the nodes in the policy's mask, ascending.
    pub nodes: Vec<u32>,
}

/// A loaded libnuma.
#[derive(Debug)]
pub struct Libnuma {
    get_mempolicy: GetMempolicy,
    _library: Library,
}

impl Libnuma {
    /// Loads libnuma from a path, or by a name such as [`SONAME`].
    ///
    /// # Safety
    /// If `name` can be loaded and has a `get_mempolicy`, it must be libnuma.
    pub unsafe fn load(name: impl AsRef<OsStr>) -> Result<Self, libloading::Error> {
        // SAFETY: libnuma's initialiser only reads the machine's topology, and the type is the
        // one in `numaif.h`. The pointer is stored beside the library that keeps it valid.
        unsafe {
            let library = Library::new(name.as_ref())?;
            let get_mempolicy = *library.get::<GetMempolicy>(b"get_mempolicy\0")?;
            Ok(Self { get_mempolicy, _library: library })
        }
    }

    /// The calling thread's policy. Containers often forbid the query.
    pub fn memory_policy(&self) -> io::Result<MemoryPolicy> {
        let mut mode = 0;
        let mut mask: [c_ulong; MASK_BITS / WORD_BITS] = [0; _];
        // SAFETY: both pointers are writable, and the mask has the number of bits passed.
        let status = unsafe {
            (self.get_mempolicy)(&mut mode, mask.as_mut_ptr(), MASK_BITS as _, ptr::null_mut(), 0)
        };
        if status != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(MemoryPolicy::decode(mode, &mask))
    }
}

impl MemoryPolicy {
    fn decode(mode: c_int, mask: &[c_ulong]) -> Self {
        let is_set = |node: &usize| mask[node / WORD_BITS] >> (node % WORD_BITS) & 1 == 1;
        let nodes = (0..mask.len() * WORD_BITS).filter(is_set).map(|node| node as u32).collect();
        Self { mode: mode & !MPOL_MODE_FLAGS, nodes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nodes_past_the_first_word_keep_their_ids() {
        const MPOL_F_STATIC_NODES: c_int = 1 << 15;
        let policy = MemoryPolicy::decode(MPOL_BIND | MPOL_F_STATIC_NODES, &[1 << 40, 0b10]);
        assert_eq!(policy, MemoryPolicy { mode: MPOL_BIND, nodes: vec![40, 65] });
    }

    #[test]
    fn a_missing_library_is_an_error() {
        // SAFETY: nothing can be loaded under this name.
        assert!(unsafe { Libnuma::load("libnuma-that-is-absent.so") }.is_err());
    }
}
