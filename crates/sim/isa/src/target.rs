//! The processors whose code is executed, and how they differ beyond their encodings.

use std::fmt;

/// An instruction set that can be executed, by the name of one processor that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// MI210, MI250 and MI250X.
    #[default]
    Gfx90a,
    /// MI300A, MI300X and MI325X.
    Gfx942,
    /// RDNA 3: the Radeon RX 7000 series, and the Radeon 780M.
    Gfx1100,
    /// RDNA 3.5: the Ryzen AI processors.
    Gfx1151,
    /// RDNA 4: the Radeon RX 9000 series.
    Gfx1201,
}

/// Targets that share their formats of instructions, descriptors and packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// CDNA.
    Gfx9,
    /// RDNA 3 and 3.5.
    Gfx11,
    /// RDNA 4.
    Gfx12,
}

impl Target {
    /// Every target, oldest first.
    pub const ALL: [Self; 5] =
        [Self::Gfx90a, Self::Gfx942, Self::Gfx1100, Self::Gfx1151, Self::Gfx1201];

    /// The target of a processor such as `gfx90a`, if it has one of them.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.processors().contains(&name))
    }

    /// The processors that have it, starting with the one that it is named after.
    pub fn processors(self) -> &'static [&'static str] {
        match self {
            Self::Gfx90a => &["gfx90a"],
            Self::Gfx942 => &["gfx942"],
            Self::Gfx1100 => &["gfx1100", "gfx1101", "gfx1102", "gfx1103"],
            Self::Gfx1151 => &["gfx1151", "gfx1150", "gfx1152", "gfx1153"],
            Self::Gfx1201 => &["gfx1201", "gfx1200"],
        }
    }

    /// Its family.
    pub fn family(self) -> Family {
        match self {
            Self::Gfx90a | Self::Gfx942 => Family::Gfx9,
            Self::Gfx1100 | Self::Gfx1151 => Family::Gfx11,
            Self::Gfx1201 => Family::Gfx12,
        }
    }

    /// Whether it has waves of 32 lanes, and compute units that work in pairs.
    pub fn is_rdna(self) -> bool {
        self.family() != Family::Gfx9
    }

    /// Whether a wave starts with FLAT_SCRATCH set. Otherwise it gets its offset in a register.
    pub(crate) fn has_architected_scratch(self) -> bool {
        self != Self::Gfx90a
    }

    /// Whether only the L2 cache can do atomics on floats. Fine-grained memory is not kept there.
    pub(crate) fn has_float_atomics_only_in_l2(self) -> bool {
        self == Self::Gfx90a || self.family() == Family::Gfx11
    }

    /// Whether flat and scratch instructions are checked against the size of a wave's scratch.
    pub(crate) fn checks_scratch_bounds(self) -> bool {
        self == Self::Gfx90a
    }

    /// Whether matrix and dot products of 16-bit floats, and atomic f32 sums in global memory,
    /// take denormals for zero whatever the mode.
    pub(crate) fn has_flushing_adders(self) -> bool {
        self == Self::Gfx90a
    }

    /// Whether MODE has bits for how NaNs are ordered and clamped. Without them, a number always
    /// beats a NaN, and a NaN is clamped to 0.
    pub(crate) fn has_nan_modes(self) -> bool {
        self.family() != Family::Gfx12
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.processors()[0])
    }
}
