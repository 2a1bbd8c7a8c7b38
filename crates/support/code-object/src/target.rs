//! Target ids, such as `gfx90a:sramecc+:xnack-`, and which code runs on which GPU.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Processors by their number in a code object's ELF flags.
#[rustfmt::skip]
const PROCESSORS: &[(u32, &str)] = &[
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x3c, "gfx805"), (0x2b, "gfx810"),
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"),
    (0x31, "gfx909"), (0x3f, "gfx90a"), (0x32, "gfx90c"),
    (0x40, "gfx940"), (0x4b, "gfx941"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"),
    (0x3e, "gfx1034"), (0x3d, "gfx1035"), (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"),
    (0x53, "gfx10-3-generic"), (0x54, "gfx11-generic"), (0x59, "gfx12-generic"),
];

/// The generic processor whose code `processor` runs. There is none for gfx908 and gfx90a.
fn generic_of(processor: &str) -> Option<&'static str> {
    Some(match processor.strip_prefix("gfx")? {
        "900" | "902" | "904" | "906" | "909" | "90c" => "gfx9-generic",
        "942" | "950" => "gfx9-4-generic",
        "1010" | "1011" | "1012" | "1013" => "gfx10-1-generic",
        "1030" | "1031" | "1032" | "1033" | "1034" | "1035" | "1036" => "gfx10-3-generic",
        "1100" | "1101" | "1102" | "1103" | "1150" | "1151" | "1152" | "1153" => "gfx11-generic",
        "1200" | "1201" => "gfx12-generic",
        _ => return None,
    })
}

/// A processor and the settings of its two optional features.
///
/// It parses from `gfx90a:xnack-` or, as ROCr names an ISA, `amdgcn-amd-amdhsa--gfx90a:xnack-`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetId {
    /// Such as `gfx90a` or `gfx11-generic`.
    pub(crate) processor: String,
    /// Whether SRAM ECC is on. `None` in code that runs either way, and on a GPU without it.
    sramecc: Option<bool>,
    /// Whether page faults are retried. `None` as for `sramecc`.
    xnack: Option<bool>,
}

impl TargetId {
    /// Whether code built for this target runs on `device`.
    pub(crate) fn runs_on(&self, device: &Self) -> bool {
        let agrees = |code: Option<bool>, device| code.is_none() || code == device;
        (self.processor == device.processor
            || generic_of(&device.processor) == Some(&self.processor))
            && agrees(self.sramecc, device.sramecc)
            && agrees(self.xnack, device.xnack)
    }

    /// The generic target whose code this GPU runs, with the same features.
    pub fn generic(&self) -> Option<Self> {
        Some(Self { processor: generic_of(&self.processor)?.into(), ..self.clone() })
    }

    /// Orders the targets that run on one device, the best fit being the greatest.
    pub(crate) fn specificity(&self) -> impl Ord {
        (!self.processor.ends_with("-generic"), self.sramecc.iter().chain(&self.xnack).count())
    }

    pub(crate) fn from_elf_flags(flags: u32) -> Result<Self> {
        let machine = flags & 0xff;
        let (_, processor) = (PROCESSORS.iter().find(|(number, _)| *number == machine))
            .ok_or_else(|| Error::Unsupported(format!("GPU processor number {machine:#x}")))?;
        // Two bits each: unsupported, any, off, on.
        let feature =
            |shift: u32| [None, None, Some(false), Some(true)][(flags >> shift & 3) as usize];
        Ok(Self { processor: (*processor).into(), xnack: feature(8), sramecc: feature(10) })
    }
}

impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = || Error::BadTargetId(text.into());
        let mut parts = text.strip_prefix("amdgcn-amd-amdhsa--").unwrap_or(text).split(':');
        let is_processor = |name: &&str| {
            name.strip_prefix("gfx").is_some_and(|rest| {
                !rest.is_empty() && rest.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-')
            })
        };
        let processor = parts.next().filter(is_processor).ok_or_else(bad)?.into();
        let mut target = Self { processor, sramecc: None, xnack: None };
        for part in parts {
            let feature = match part.strip_suffix(['+', '-']) {
                Some("sramecc") => &mut target.sramecc,
                Some("xnack") => &mut target.xnack,
                _ => return Err(bad()),
            };
            if feature.replace(part.ends_with('+')).is_some() {
                return Err(bad());
            }
        }
        Ok(target)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
