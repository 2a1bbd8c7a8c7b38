//! The processors whose code is executed, and how they differ beyond their encodings.

use std::fmt;

/// A processor whose machine code can be executed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Target {
    /// MI210, MI250 and MI250X.
    #[default]
    Gfx90a,
    /// MI300A, MI300X and MI325X.
    Gfx942,
}

impl Target {
    /// Every target, oldest first.
    pub const ALL: [Self; 2] = [Self::Gfx90a, Self::Gfx942];

    /// The target with a processor name such as `gfx90a`, if it is one of them.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
        }
    }

    /// Whether a wave starts with FLAT_SCRATCH set. Otherwise it gets its offset in a register.
    pub(crate) fn has_architected_scratch(self) -> bool {
        self == Self::Gfx942
    }

    /// Whether only the L2 cache can do atomics on floats. Fine-grained memory is not kept there.
    pub(crate) fn has_float_atomics_only_in_l2(self) -> bool {
        self == Self::Gfx90a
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
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
