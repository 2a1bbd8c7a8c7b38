//! Everything outside a compute unit, as running code meets it.

use crate::{AccessKind, GlobalWaveSync};

/// A range of GPU addresses that is contiguous in host memory.
#[derive(Clone, Copy, Debug)]
pub struct Mapping {
    /// The first GPU address.
    pub start: u64,
    /// The length in bytes.
    pub len: u64,
    /// Where `start` lies in this process.
    pub host: *mut u8,
    /// Whether the GPU may write to it.
    pub writable: bool,
    /// Whether it is coherent without a fence.
    pub fine_grained: bool,
}

// SAFETY: a mapping only describes memory; `Device` promises its validity on any thread.
unsafe impl Send for Mapping {}

/// The GPU around a [`Core`](crate::Core).
///
/// # Safety
/// The host memory of each [`Mapping`] must be valid for reads, and for writes if it is writable,
/// whenever the core that asked runs, until its
/// [`invalidate_translations`](crate::Core::invalidate_translations) is called.
pub unsafe trait Device {
    /// The mapping that holds `address`, the larger the better.
    fn translate(&mut self, address: u64) -> Option<Mapping>;

    /// The shader clock (`s_memtime`).
    fn shader_clock(&mut self) -> u64;

    /// The constant-rate clock (`s_memrealtime`).
    fn real_time_clock(&mut self) -> u64;

    /// A wave interrupts the host (`s_sendmsg`); `payload` is its M0, an event id.
    fn interrupt(&mut self, payload: u32);

    /// The queue's global wave sync unit. Without one, its instructions are illegal.
    fn global_wave_sync(&self) -> Option<&GlobalWaveSync> {
        None
    }

    /// If present, it performs every data access in place of [`translate`](Self::translate), which
    /// then only serves instruction fetch, and LDS overruns become faults.
    fn checker(&mut self) -> Option<&mut dyn Checker> {
        None
    }
}

/// Sees and performs each access to memory other than LDS.
pub trait Checker {
    /// Fills `data` from `access.address`.
    fn load(&mut self, access: &Access, data: &mut [u8]) -> Result<(), Refused>;

    /// Writes `data` to `access.address`.
    fn store(&mut self, access: &Access, data: &[u8]) -> Result<(), Refused>;

    /// Atomically replaces the aligned `access.lane_size` (4 or 8) bytes at `access.address` by
    /// `update` of them, and returns the old value. `update` may be called repeatedly.
    fn atomic(&mut self, access: &Access, update: &dyn Fn(u64) -> u64) -> Result<u64, Refused>;

    /// Separate accesses to these addresses are likely to follow, so their misses of the host's
    /// cache can overlap. Those of inactive lanes mean nothing.
    fn prefetch(&mut self, _addresses: &[u64], _kind: AccessKind) {}

    /// A wave executed a cache instruction.
    fn cache(&mut self, operation: CacheOperation);
}

/// Ends the workgroup with a memory fault at `address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refused {
    /// The first byte that may not be accessed.
    pub address: u64,
}

/// One access by one lane, or by consecutive lanes to consecutive addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The GPU address of the first byte.
    pub address: u64,
    /// The first lane; 0 for a scalar access.
    pub lane: u32,
    /// Bytes per lane: byte `n` of the data belongs to lane `lane + n / lane_size`.
    pub lane_size: u32,
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// The instruction's address.
    pub pc: u64,
    /// The way to memory.
    pub path: Path,
    /// Whether it goes past the compute unit's own cache, as atomic and volatile accesses do: the
    /// GLC bit, or where instructions have a scope, that of the agent or the system.
    pub glc: bool,
}

/// The way an access takes to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    /// Through the scalar cache.
    Scalar,
    /// Through the vector cache.
    Vector,
    /// Through the vector cache, to the wave's own scratch memory.
    Scratch,
}

/// What a cache instruction asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheOperation {
    /// `buffer_wbl2` or `global_wb`, at system scope where it has one
    WriteBackL2,
    /// `buffer_invl2`, or `buffer_inv` or `global_inv` at system scope
    InvalidateL2,
    /// `buffer_wbl2` at agent scope: for the other dies of the GPU
    WriteBackDieL2,
    /// `buffer_inv` at agent scope: what the other dies may have changed, and the L1 cache
    InvalidateDieL2,
    /// `buffer_wbinvl1`, `buffer_gl0_inv` and `buffer_gl1_inv`, or an invalidation at workgroup scope
    InvalidateVectorL1,
    /// `s_dcache_inv`, `s_dcache_inv_vol` and `s_gl1_inv`
    InvalidateScalar,
    /// `s_dcache_wb` and `s_dcache_wb_vol`
    WriteBackScalar,
}
