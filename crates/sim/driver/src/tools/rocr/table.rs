//! Putting a function into ROCr's table, and calling the one that was there.

/// The start of `HsaApiTable`. The tables that it points to only ever grow at their ends.
#[repr(C)]
pub(super) struct Tables {
    version: [u32; 4],
    pub core: Table,
    pub amd: Table,
}

/// Points to a version, whose second word is the table's size, and then to functions.
#[repr(transparent)]
pub(super) struct Table(*mut u32);

impl Table {
    /// The place of the function at this byte offset, unless this ROCr is too old to have it.
    ///
    /// # Safety
    /// Nobody else is using the table.
    pub unsafe fn entry(&self, offset: usize) -> Option<*mut usize> {
        // SAFETY: the table has the size that it states.
        unsafe { (offset < self.0.add(1).read() as usize).then(|| self.0.byte_add(offset).cast()) }
    }
}

/// Defines `install`, which puts the calling module's function of each name at its byte offset in
/// `hsa_api_trace.h`'s table, and in `next` a function that calls what was there.
macro_rules! wrap {
    ($($table:ident[$offset:literal] $name:ident($($argument:ident: $type:ty),*);)*) => {
        #[allow(non_upper_case_globals, reason = "named after their functions")]
        mod original {
            use std::sync::atomic::AtomicUsize;
            $(pub static $name: AtomicUsize = AtomicUsize::new(0);)*
        }

        #[allow(clippy::too_many_arguments, reason = "they are ROCr's")]
        mod next {
            use super::*;
            $(pub unsafe fn $name($($argument: $type),*) -> Status {
                type Function = unsafe extern "C" fn($($type),*) -> Status;
                let function = original::$name.load(std::sync::atomic::Ordering::Relaxed);
                // SAFETY: `install` has stored ROCr's function, whose rules the caller follows.
                unsafe { std::mem::transmute::<usize, Function>(function)($($argument),*) }
            })*
        }

        /// # Safety
        /// Nobody else is using the tables.
        pub(super) unsafe fn install(tables: &super::Tables) {
            $(let own: unsafe extern "C" fn($($type),*) -> Status = $name;
            // SAFETY: the offset is that of a function of this type.
            let old = unsafe { tables.$table.entry($offset).map(|entry| entry.replace(own as usize)) };
            original::$name.store(old.unwrap_or(0), std::sync::atomic::Ordering::Relaxed);)*
        }
    };
}
pub(super) use wrap;
