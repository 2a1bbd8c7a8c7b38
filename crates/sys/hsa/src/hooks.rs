//! The two functions that UCX hooks, to learn which addresses are a GPU's.
//!
//! It patches each library's table of imports, so a call through [`Api`] would pass it by, and an MPI
//! would take the memory for the host's. These go through weak imports, which need no linking.

use std::arch::asm;
use std::ffi::c_void;
use std::mem::transmute;
use std::ptr::fn_addr_eq;

use crate::{Api, hsa_amd_memory_pool_t, hsa_status_t};

type Allocate =
    unsafe extern "C" fn(hsa_amd_memory_pool_t, usize, u32, *mut *mut c_void) -> hsa_status_t;
type Free = unsafe extern "C" fn(*mut c_void) -> hsa_status_t;

/// What this binary's import of a function holds now, if anything.
macro_rules! import {
    ($name:ident: $type:ty) => {{
        let address: usize;
        // SAFETY: this reads the import, which is null or a function of the type that the name has.
        unsafe {
            asm!(
                concat!(".weak ", stringify!($name)),
                concat!("mov {}, qword ptr [rip + ", stringify!($name), "@GOTPCREL]"),
                out(reg) address,
                options(nostack, readonly, preserves_flags),
            );
            transmute::<usize, Option<$type>>(address)
        }
    }};
}

/// Chooses between the imports and an [`Api`].
#[derive(Clone, Copy)]
pub struct Hooks {
    api: &'static Api,
    /// False if the program has another ROCr, to which the imports would lead.
    has_one_rocr: bool,
}

impl Hooks {
    /// Those in front of `api`.
    pub fn before(api: &'static Api) -> Self {
        let imported = import!(hsa_init: unsafe extern "C" fn() -> hsa_status_t);
        Self { api, has_one_rocr: imported.is_none_or(|it| fn_addr_eq(it, api.hsa_init)) }
    }

    /// `hsa_amd_memory_pool_allocate`
    #[inline]
    pub fn allocate(self) -> Allocate {
        let imported = import!(hsa_amd_memory_pool_allocate: Allocate);
        imported.filter(|_| self.has_one_rocr).unwrap_or(self.api.hsa_amd_memory_pool_allocate)
    }

    /// `hsa_amd_memory_pool_free`
    #[inline]
    pub fn free(self) -> Free {
        let imported = import!(hsa_amd_memory_pool_free: Free);
        imported.filter(|_| self.has_one_rocr).unwrap_or(self.api.hsa_amd_memory_pool_free)
    }
}
