//! What the command processor tells a workgroup: the kernel, the grid and where it is placed.

use crate::{Family, Target, Width};

const MOST_USER_REGISTERS: u32 = 16;

/// The 64 bytes that an AQL packet's `kernel_object` points to. The older `amd_kernel_code_t`
/// starts with the same fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// Bytes of LDS that the kernel declares.
    pub group_segment_size: u32,
    /// Bytes of scratch per lane that the kernel declares.
    pub private_segment_size: u32,
    /// Bytes of arguments, or 0 where the producer left it out.
    pub kernarg_size: u32,
    /// The address of the first instruction.
    pub entry: u64,
    pub(crate) rsrc1: u32,
    pub(crate) rsrc2: u32,
    pub(crate) rsrc3: u32,
    pub(crate) properties: u32,
    /// Words of the arguments to load into user registers: 7 bits of length, then the offset.
    pub(crate) preload: u32,
}

impl KernelDescriptor {
    /// Reads the descriptor that lies at GPU address `address`.
    pub fn parse(address: u64, bytes: &[u8; 64]) -> Self {
        let word = |offset: usize| u32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
        Self {
            group_segment_size: word(0),
            private_segment_size: word(4),
            kernarg_size: word(8),
            entry: address.wrapping_add(u64::from_le_bytes(bytes.as_chunks().0[2])),
            rsrc1: word(48),
            rsrc2: word(52),
            rsrc3: word(44),
            properties: word(56) & 0xffff,
            preload: word(56) >> 16,
        }
    }

    /// Whether each wave needs a slice of the queue's scratch memory.
    pub(crate) fn uses_scratch(&self) -> bool {
        self.rsrc2 & 1 != 0
    }

    /// The lanes in each of its waves.
    pub fn width(&self) -> Width {
        if self.properties >> 10 & 1 != 0 { Width::Wave32 } else { Width::Wave64 }
    }

    /// Which of the vector registers is also the first accumulation register.
    pub(crate) fn first_accumulator(&self) -> u32 {
        ((self.rsrc3 & 0x3f) + 1) * 4
    }

    /// Scalar registers that each wave occupies. They are declared in eights, and given in sixteens.
    pub(crate) fn scalar_registers(&self) -> u32 {
        (((self.rsrc1 >> 6 & 0xf) + 1) * 8).next_multiple_of(16)
    }
}

/// One kernel dispatch. All addresses are GPU addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dispatch {
    /// The processor that runs it.
    pub target: Target,
    /// Whether its registers have error correction (`sramecc`).
    pub sram_ecc: bool,
    /// The kernel to run.
    pub kernel: KernelDescriptor,
    /// Work-items in each dimension. The last workgroup of a dimension may be partial.
    pub grid_size: [u32; 3],
    /// Work-items of a whole workgroup in each dimension; at most 1024 in all.
    pub workgroup_size: [u16; 3],
    /// The packet's LDS bytes per workgroup; at most 64 KiB.
    pub group_segment_size: u32,
    /// The packet's scratch bytes per lane.
    pub private_segment_size: u32,
    /// The kernel's arguments.
    pub kernarg_address: u64,
    /// The AQL packet, in its ring.
    pub packet_address: u64,
    /// The queue's `amd_queue_t`.
    pub queue_address: u64,
    /// The packet's index in its queue.
    pub dispatch_id: u64,
    /// The queue's `scratch_resource_descriptor`.
    pub scratch_descriptor: [u32; 4],
    /// Bytes of scratch memory from one wave's slice to the next.
    pub scratch_wave_bytes: u32,
    /// Where the 4 GiB of flat addresses that mean LDS start.
    pub shared_aperture: u64,
    /// Where the 4 GiB of flat addresses that mean scratch start.
    pub private_aperture: u64,
}

impl Dispatch {
    /// Workgroups in each dimension.
    pub fn workgroup_count(&self) -> [u32; 3] {
        [0, 1, 2].map(|d| self.grid_size[d].div_ceil(u32::from(self.workgroup_size[d]).max(1)))
    }

    /// Waves in a whole workgroup.
    pub fn waves_per_workgroup(&self) -> u32 {
        let items: u64 = self.workgroup_size.iter().map(|&size| u64::from(size)).product();
        u32::try_from(items.div_ceil(self.kernel.width().lanes() as u64)).unwrap_or(u32::MAX)
    }

    /// Vector registers that each wave declares, accumulation registers included.
    pub fn vector_registers(&self) -> u32 {
        let in_fours = self.target.is_rdna() && self.kernel.width() == Width::Wave64;
        ((self.kernel.rsrc1 & 0x3f) + 1) * if in_fours { 4 } else { 8 }
    }

    /// Whether a workgroup may spread over a pair of compute units (WGP mode).
    pub fn spans_unit_pairs(&self) -> bool {
        self.target.is_rdna() && self.kernel.rsrc1 >> 29 & 1 != 0
    }

    /// A setting that would change what the kernel does, and is not simulated; as a noun phrase.
    pub fn unmodelled_setting(&self) -> Option<&'static str> {
        let (kernel, is_rdna) = (&self.kernel, self.target.is_rdna());
        let (user_registers, preloaded) = (kernel.rsrc2 >> 1 & 0x1f, kernel.preload & 0x7f);
        let shares_registers = self.target.family() == Family::Gfx11 && kernel.rsrc3 & 0xf != 0;
        [
            (
                kernel.width() == Width::Wave32 && !is_rdna,
                "waves of 32 lanes on a GPU that has none",
            ),
            (shares_registers, "shared vector registers"),
            (kernel.rsrc2 >> 24 & 0x7f != 0, "traps on arithmetic exceptions"),
            (user_registers > MOST_USER_REGISTERS, "more than 16 user registers"),
            (preloaded > user_registers, "more preloaded arguments than user registers"),
        ]
        .into_iter()
        .find_map(|(is_set, what)| is_set.then_some(what))
    }
}

/// Where on the GPU a workgroup runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// The die (XCC), on a GPU that has several.
    pub die: u8,
    /// The shader engine within the die, as `HW_ID` reports it.
    pub shader_engine: u8,
    /// The compute unit within that engine.
    pub compute_unit: u8,
    /// Byte offset of the first wave's slice in the queue's scratch memory; the others follow it.
    pub scratch_offset: u64,
}
