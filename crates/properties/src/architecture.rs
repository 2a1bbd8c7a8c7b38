//! GPU generations, and the facts about them that ROCr does not report.

/// The version in a processor name: `gfx90a` is 9.0.10, `gfx1100` is 11.0.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Architecture {
    /// The generation.
    pub major: u32,
    /// The family within it.
    pub minor: u32,
    /// The chip within the family.
    pub stepping: u32,
}

impl Architecture {
    /// The most that [`Self::safe_cache_line`] can be.
    pub const LONGEST_CACHE_LINE: u32 = 256;

    const fn new(major: u32, minor: u32, stepping: u32) -> Self {
        Self { major, minor, stepping }
    }

    /// Reads a processor name such as `gfx90a`.
    pub fn parse(processor: &str) -> Option<Self> {
        let digits = processor.strip_prefix("gfx")?;
        let (major, rest) = digits.split_at_checked(digits.len().checked_sub(2)?)?;
        let rest = u32::from_str_radix(rest, 16).ok()?;
        Some(Self::new(major.parse().ok()?, rest >> 4, rest & 0xf))
    }

    /// Whether compute units are paired into workgroup processors, which then count as one.
    pub(crate) fn pairs_compute_units(self) -> bool {
        self.major >= 10
    }

    /// Whether grid synchronisation uses the global wave sync unit, which a kernel must set up
    /// before each cooperative launch. The others count in memory.
    pub fn syncs_grids_with_gws(self) -> bool {
        self.major <= 10 && !self.is_mi300_or_later()
    }

    /// Whether kernel arguments are best kept in VRAM.
    pub fn prefers_device_kernargs(self) -> bool {
        self.is_mi300_or_later()
    }

    /// Whether every dispatch must acquire at system scope, or else may find stale data in L2.
    pub fn needs_system_acquire(self) -> bool {
        matches!((self.major, self.minor, self.stepping), (12, 0, 0 | 1))
    }

    /// Whether reading back the last byte written to VRAM flushes the writes before it.
    pub fn flushes_on_read_back(self) -> bool {
        self.is_mi200() || self.is_mi300_or_later()
    }

    /// Whether the HDP flush register can be relied on.
    pub fn flushes_by_register(self) -> bool {
        self >= Self::new(9, 0, 8) && (self.major != 10 || self.minor >= 3)
    }

    /// How far apart two things must start so as never to share a cache line, given the line size
    /// that ROCr has `reported`. That is 64 where the driver does not know, whatever the truth.
    pub fn safe_cache_line(self, reported: u32) -> u32 {
        if self.major >= 12 || reported > 128 { Self::LONGEST_CACHE_LINE } else { 128 }
    }

    /// Whether it lacks a pool of uncached memory, and can only have single allocations so.
    pub fn has_uncached_pages_only(self) -> bool {
        (self.major, self.minor) == (12, 0)
    }

    /// Whether an image's descriptor holds its row pitch. If not, the hardware works the pitch out
    /// from the width. Arrays and 3D images are `layered`.
    pub fn describes_image_pitch(self, layered: bool) -> bool {
        self.major <= 9 || !layered && self >= Self::new(10, 3, 0)
    }

    /// Whether ROCr chooses tiles for a 3D image that it is told lies in rows.
    pub fn rocr_tiles_linear_volumes(self) -> bool {
        self.major == 11
    }

    /// What the hardware rounds an image's rows up to, in bytes, when it works the pitch out.
    pub fn image_row_alignment(self) -> usize {
        if self.major >= 12 { 128 } else { 256 }
    }

    /// The most waves that the dispatcher gives one SIMD, though some have room for more.
    pub(crate) fn dispatched_waves_per_simd(self) -> u32 {
        if self.major <= 9 { 8 } else { 16 }
    }

    /// The unit in which a workgroup takes local data share, in bytes.
    pub(crate) fn lds_block(self) -> u64 {
        if self >= Self::new(10, 3, 0) { 1024 } else { 512 }
    }

    /// The most vector registers that one thread can have, accumulation registers included.
    pub fn registers_per_thread(self) -> u32 {
        if self.is_mi200() || self.is_mi300_or_later() { 512 } else { 256 }
    }

    /// The vector registers of one SIMD lane, and the unit in which a wave takes them, for waves
    /// of the native size.
    pub fn vector_registers(self) -> (u32, u32) {
        match (self.major, self.minor, self.stepping) {
            _ if self.is_mi200() || self.is_mi300_or_later() => (512, 8),
            (..=9, ..) => (256, 4),
            (10, 0 | 1, _) => (1024, 8),
            (11, 0, 0 | 1) | (11, 5, 1) | (12.., ..) => (1536, 24),
            _ => (1024, 16),
        }
    }

    /// The scalar registers of one SIMD, where its waves share them.
    pub(crate) fn shared_scalar_registers(self) -> Option<u32> {
        (self.major <= 9).then_some(800)
    }

    fn is_mi200(self) -> bool {
        self == Self::new(9, 0, 10)
    }

    fn is_mi300_or_later(self) -> bool {
        self.major == 9 && self.minor >= 4
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn processors_where(fact: fn(Architecture) -> bool) -> Vec<&'static str> {
        let all = ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100"];
        all.into_iter().filter(|name| fact(Architecture::parse(name).unwrap())).collect()
    }

    #[test]
    fn the_last_two_digits_are_hexadecimal() {
        assert_eq!(Architecture::parse("gfx90a"), Some(Architecture::new(9, 0, 10)));
        assert_eq!(Architecture::parse("gfx1151"), Some(Architecture::new(11, 5, 1)));
        for name in ["", "gfx", "gfx9", "gfx90", "sm_80", "gfx9é"] {
            assert_eq!(Architecture::parse(name), None, "{name}");
        }
    }

    #[test]
    fn workarounds_apply_to_the_right_chips() {
        assert_eq!(
            processors_where(Architecture::syncs_grids_with_gws),
            ["gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1030"]
        );
        assert_eq!(processors_where(Architecture::flushes_on_read_back), ["gfx90a", "gfx942"]);
        assert_eq!(
            processors_where(Architecture::flushes_by_register),
            ["gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100"]
        );
    }

    #[test]
    fn a_cache_line_is_never_taken_to_be_shorter_than_it_is() {
        for (processor, reported, safe) in [
            ("gfx900", 0, 128),
            ("gfx90a", 128, 128),
            ("gfx1100", 64, 128),
            ("gfx1151", 256, 256),
            ("gfx1201", 64, 256),
            ("gfx1201", 256, 256),
        ] {
            let line = Architecture::parse(processor).unwrap().safe_cache_line(reported);
            assert_eq!(line, safe, "{processor} that reports {reported}");
        }
    }
}
