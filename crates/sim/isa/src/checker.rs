//! What a checking device sees of running code.
//!
//! It may also say that some bytes were never set, by giving them *differences*: bits in which they
//! might as well have been otherwise. A wave that loads any gets a twin that runs on those other
//! values, and whatever comes out differently in the two depends on bytes that nobody set.

use crate::{AccessKind, Fault, Outcome};

/// Sees each access, and performs those to memory other than LDS.
#[allow(unused_variables)]
pub trait Checker {
    /// The accesses that follow are one instruction's. It `is_flag` if it is an atomic that gives the
    /// old value, or if the code around it is that of a load in a spinning loop or of a volatile store.
    fn begin(&mut self, is_flag: bool) {}

    /// Fills `data` from `access.address`.
    fn load(&mut self, access: &Access, data: &mut [u8]) -> Result<(), Refused>;

    /// Writes `data` to `access.address`.
    fn store(&mut self, access: &Access, data: &[u8]) -> Result<(), Refused>;

    /// Atomically replaces the aligned `access.lane_size` (4 or 8) bytes at `access.address` by
    /// `update` of them, and returns the old value. `update` may be called repeatedly.
    fn atomic(&mut self, access: &Access, update: &dyn Fn(u64) -> u64) -> Result<u64, Refused>;

    /// Separate accesses to these addresses are likely to follow, so their misses of the host's
    /// cache can overlap. Those of inactive lanes mean nothing.
    fn prefetch(&mut self, addresses: &[u64], kind: AccessKind) {}

    /// Loads a word from each of these scattered addresses, for as many of `lanes` as it can at once.
    /// Returns the lanes that are left for [`Self::load`].
    fn gather(
        &mut self,
        access: &Access,
        addresses: &[u64; 64],
        lanes: u64,
        words: &mut [u32; 64],
    ) -> u64 {
        lanes
    }

    /// A wave executed a cache instruction.
    fn cache(&mut self, wave: u32, operation: CacheOperation);

    /// A wave has waited for all its stores.
    fn stores_done(&mut self, wave: u32) {}

    /// An access to LDS, which is in bounds, is about to take effect.
    fn lds(&mut self, access: &LdsAccess) {}

    /// A load is out of bounds of LDS. Returns whether the wave goes on, as it would on hardware.
    fn survives(&mut self, fault: &Fault) -> bool {
        false
    }

    /// The hardware does nothing for this atomic, since its memory is fine-grained.
    fn dropped(&mut self, access: &Access) {}

    /// All of these `waves` have arrived at the workgroup's barrier.
    fn barrier(&mut self, waves: &mut dyn Iterator<Item = Whereabouts>) {}

    /// A wave has come to the global wave sync unit.
    fn grid_barrier(&mut self, wave: u32) {}

    /// The workgroup's turn is over, with these `waves` left.
    fn paused(&mut self, outcome: Outcome, waves: &mut dyn Iterator<Item = Whereabouts>) {}

    /// Whether any load since the last call has read bytes with differences.
    fn take_unset(&mut self) -> bool {
        false
    }

    /// Whether any byte of the 4 KiB page of global memory at `address` may have differences.
    fn may_have_differences(&mut self, address: u64) -> bool {
        false
    }

    /// Fills `bits`, which are zero, with the differences at `access.address`.
    fn differences(&mut self, access: &Access, bits: &mut [u8]) {}

    /// Gives differences to what has just been written. A plain store leaves none.
    fn set_differences(&mut self, access: &Access, bits: &[u8]) {}

    /// A wave and its twin have parted ways at `pc`, in this lane.
    fn parted(&mut self, wave: u32, lane: u32, pc: u64, over: Decision) {}
}

/// What must not depend on bytes that were never set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Where the wave goes, or which of its lanes are active.
    Branch,
    /// What an access touches.
    Address,
}

/// Where a wave is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    /// Its index in its workgroup.
    pub wave: u32,
    /// The barrier that it waits at, or else its next instruction.
    pub pc: u64,
    /// The call that led there, if that lies in a function. Otherwise it means nothing.
    pub call: u64,
    /// What it waits for, unless it runs.
    pub waits_for: Option<Others>,
}

/// Whom a barrier waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Others {
    /// The workgroup's waves.
    Waves,
    /// The grid's workgroups.
    Workgroups,
}

/// One instruction's access to LDS.
pub struct LdsAccess<'a> {
    /// All but the addresses.
    pub access: Access,
    /// What it does.
    pub kind: AccessKind,
    /// The first lane's atomic, as a function of the old value.
    pub update: Option<&'a dyn Fn(u64) -> u64>,
    /// The active lanes, of which there are some.
    pub lanes: u64,
    /// Each lane's address.
    pub offsets: &'a [u32; 64],
    /// The lowest and highest of the active lanes' addresses.
    pub extremes: [u32; 2],
    /// Whether a lane's store would leave its bytes as they are.
    pub changes_nothing: &'a dyn Fn(usize) -> bool,
    /// Whether two lanes store the same value.
    pub agree: &'a dyn Fn(usize, usize) -> bool,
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
    /// To the workgroup's own memory.
    Lds,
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
    /// `buffer_wbinvl1` and `buffer_gl1_inv`: what the GPU's other workgroups may have changed
    InvalidateVectorL1,
    /// `buffer_gl0_inv`, or an invalidation at workgroup scope
    InvalidateWorkgroup,
    /// `s_dcache_inv`, `s_dcache_inv_vol` and `s_gl1_inv`
    InvalidateScalar,
    /// `s_dcache_wb` and `s_dcache_wb_vol`
    WriteBackScalar,
}
