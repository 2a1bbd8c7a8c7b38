//! The rules for a memory object's flags.

use opencl_sys::*;

use super::Memory;
use crate::c::{Address, In, Properties, at_most_one};
use crate::error::{Error, Result, require};

pub const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

impl Memory {
    /// Fails unless the host may use it in all the ways in `access`.
    pub(super) fn allow_host(&self, access: cl_map_flags) -> Result {
        let reads = if access & CL_MAP_READ != 0 { CL_MEM_HOST_WRITE_ONLY } else { 0 };
        let writes = if access & !CL_MAP_READ != 0 { CL_MEM_HOST_READ_ONLY } else { 0 };
        require(self.flags & (reads | writes | CL_MEM_HOST_NO_ACCESS) == 0, Error::InvalidOperation)
    }

    /// The flags of an object that shares this one's memory and asks for `flags`.
    pub(super) fn flags_of_view(&self, flags: cl_mem_flags) -> Result<cl_mem_flags> {
        check_flags(flags)?;
        require(flags & HOST_POINTER == 0, Error::InvalidValue)?;
        let narrowed =
            |group: cl_mem_flags, widest, narrowest| match (self.flags & group, flags & group) {
                (inherited, 0) => Ok(inherited),
                (old, new) if old == 0 || old == widest || new == old || new == narrowest => {
                    Ok(new)
                }
                _ => Err(Error::InvalidValue),
            };
        Ok(narrowed(KERNEL_ACCESS, CL_MEM_READ_WRITE, 0)?
            | narrowed(HOST_ACCESS, 0, CL_MEM_HOST_NO_ACCESS)?
            | self.flags & HOST_POINTER)
    }
}

pub fn check_flags(flags: cl_mem_flags) -> Result {
    let is_valid = flags & !(KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER) == 0
        && at_most_one(flags, KERNEL_ACCESS)
        && at_most_one(flags, HOST_ACCESS)
        && (flags & CL_MEM_USE_HOST_PTR == 0 || at_most_one(flags, HOST_POINTER));
    require(is_valid, Error::InvalidValue)
}

/// Checks what all calls that make a memory object of its own have in common.
pub fn check_creation(
    properties: In<u64>,
    flags: cl_mem_flags,
    host: Address,
) -> Result<Properties> {
    let properties = Properties::read(properties, &[], Error::InvalidProperty)?;
    check_flags(flags)?;
    let needs_host = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) != 0;
    require(needs_host == (host != 0), Error::InvalidHostPtr).map(|()| properties)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contradictory_and_undeclared_flags_are_refused() {
        assert_eq!(
            check_flags(CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR),
            Ok(())
        );
        for flags in [
            CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
            CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
            CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
            1 << 6,
            CL_MEM_HOST_NO_ACCESS << 1,
        ] {
            assert_eq!(check_flags(flags), Err(Error::InvalidValue), "{flags:#x}");
        }
    }
}
