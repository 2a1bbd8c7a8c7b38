//! The 64 bytes of an AQL packet.

/// The header type of a slot that holds no packet.
pub(super) const INVALID: u32 = 1;

/// One AQL packet, as it was when the command processor read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packet(pub [u64; 8]);

/// What a [`Packet`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PacketKind {
    /// Run a kernel.
    Dispatch,
    /// Wait until each of five signals has been zero.
    BarrierAnd,
    /// Wait until one of five signals is zero.
    BarrierOr,
    /// Wait until a signal meets a condition.
    BarrierValue,
    /// Run a buffer of PM4 commands.
    Pm4,
    /// A vendor packet of another format.
    UnknownVendor,
    /// A packet of another type.
    Unknown,
}

/// How far a fence reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// There is no fence.
    None,
    /// This GPU.
    Agent,
    /// The CPU, the copy engines and other GPUs too.
    System,
}

impl Packet {
    /// The size of a packet.
    pub const BYTES: u64 = 64;

    fn u16_at(&self, offset: usize) -> u16 {
        (self.0[offset / 8] >> (offset % 8 * 8)) as u16
    }

    fn u32_at(&self, offset: usize) -> u32 {
        (self.0[offset / 8] >> (offset % 8 * 8)) as u32
    }

    fn scope_at(&self, bit: u32) -> Scope {
        match self.header() >> bit & 3 {
            0 => Scope::None,
            1 => Scope::Agent,
            _ => Scope::System,
        }
    }

    /// The type, barrier bit and fences.
    pub fn header(&self) -> u16 {
        self.u16_at(0)
    }

    /// Whether this is a packet at all, and not the contents of an empty slot.
    pub fn is_valid(&self) -> bool {
        u32::from(self.header() as u8) != INVALID
    }

    /// What the packet asks for.
    pub fn kind(&self) -> PacketKind {
        match (self.header() as u8, self.u16_at(2) as u8) {
            (0, 1) => PacketKind::Pm4,
            (0, 2) => PacketKind::BarrierValue,
            (0, _) => PacketKind::UnknownVendor,
            (2, _) => PacketKind::Dispatch,
            (3, _) => PacketKind::BarrierAnd,
            (5, _) => PacketKind::BarrierOr,
            _ => PacketKind::Unknown,
        }
    }

    /// Whether it starts only when all earlier packets of its queue have completed.
    pub fn has_barrier_bit(&self) -> bool {
        self.header() & 1 << 8 != 0
    }

    /// The fence before its work.
    pub fn acquire(&self) -> Scope {
        self.scope_at(9)
    }

    /// The fence after its work.
    pub fn release(&self) -> Scope {
        self.scope_at(11)
    }

    /// The signal to lower when it completes, or 0.
    pub fn completion_signal(&self) -> u64 {
        self.0[7]
    }

    /// The signals that a barrier waits for, where 0 is none. Empty for other packets.
    pub fn dependencies(&self) -> &[u64] {
        match self.kind() {
            PacketKind::BarrierAnd | PacketKind::BarrierOr => &self.0[1..6],
            PacketKind::BarrierValue => &self.0[1..2],
            _ => &[],
        }
    }

    /// Whether a barrier's dependency is met while its signal holds `value`.
    pub(crate) fn is_met_by(&self, value: u64) -> bool {
        if self.kind() != PacketKind::BarrierValue {
            return value == 0;
        }
        let (masked, wanted) = ((value & self.0[3]) as i64, self.0[2] as i64);
        match self.u32_at(32) {
            0 => masked == wanted,
            1 => masked != wanted,
            2 => masked < wanted,
            _ => masked >= wanted,
        }
    }

    /// How many dimensions a dispatch uses.
    pub(crate) fn dimensions(&self) -> u16 {
        self.u16_at(2) & 3
    }

    /// A dispatch's work-items per workgroup.
    pub fn workgroup_size(&self) -> [u16; 3] {
        [4, 6, 8].map(|offset| self.u16_at(offset))
    }

    /// A dispatch's work-items.
    pub fn grid_size(&self) -> [u32; 3] {
        [12, 16, 20].map(|offset| self.u32_at(offset))
    }

    /// A dispatch's scratch bytes per work-item.
    pub fn private_segment_size(&self) -> u32 {
        self.u32_at(24)
    }

    /// A dispatch's LDS bytes per workgroup.
    pub fn group_segment_size(&self) -> u32 {
        self.u32_at(28)
    }

    /// The address of a dispatch's kernel descriptor.
    pub fn kernel_object(&self) -> u64 {
        self.0[4]
    }

    /// The address of a dispatch's arguments.
    pub fn kernarg_address(&self) -> u64 {
        self.0[5]
    }

    /// The address of a PM4 packet's commands, and their length in words.
    pub(super) fn pm4_buffer(&self) -> (u64, u64) {
        (self.0[1] & 0xffff_ffff_fffc, u64::from(self.u32_at(16) & 0xf_ffff))
    }
}
