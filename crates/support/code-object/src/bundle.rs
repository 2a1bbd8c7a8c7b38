//! Clang's offload bundle: a table of ids and byte ranges, one entry per target.

use std::ops::Range;

use crate::error::within;
use crate::reader::{Reader, span};
use crate::{Result, TargetId, limits};

pub(crate) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

pub(crate) struct Entry<'a> {
    id: &'a [u8],
    pub range: Range<usize>,
}

impl Entry<'_> {
    /// Whether it holds SPIR-V, which is for every GPU once it is compiled.
    pub fn is_portable(&self) -> bool {
        let triple = str::from_utf8(self.id).ok().and_then(|id| id.split_once('-'));
        triple.is_some_and(|(_, it)| {
            it.starts_with("spirv64-amd-amdhsa-") && it.ends_with("-amdgcnspirv")
        })
    }

    /// Whether its id may leave out features, which only the code object's header then states.
    pub fn has_target_in_code(&self) -> bool {
        self.id.starts_with(b"hip-") || self.id.starts_with(b"hcc-")
    }

    /// The target of an entry that holds a GPU code object; `None` for the host's and for others.
    pub fn target(&self, code: &[u8]) -> Option<TargetId> {
        let (kind, triple) = str::from_utf8(self.id).ok()?.split_once('-')?;
        match kind {
            "hipv4" => triple.strip_prefix("amdgcn-amd-amdhsa-")?.split_once('-')?.1.parse().ok(),
            _ if self.has_target_in_code() => crate::elf::target(code).ok(),
            _ => None,
        }
    }
}

/// Reads the table that follows the magic number.
pub(crate) fn entries<'a>(reader: &mut Reader<'_, 'a>) -> Result<Vec<Entry<'a>>> {
    const PART: &str = "table of bundle entries";
    let count = reader.number(8, PART)?;
    (0..within("the number of bundle entries", count, limits::BUNDLE_ENTRIES)?)
        .map(|_| {
            let range = span(reader.number(8, PART)?, reader.number(8, PART)?)?;
            let id_size = reader.number(8, PART)?;
            let id_size =
                within("the size of a bundle entry's id", id_size, limits::BUNDLE_ID_SIZE)?;
            Ok(Entry { id: reader.bytes(id_size, PART)?, range })
        })
        .filter(|entry| !matches!(entry, Ok(Entry { range, .. }) if range.is_empty()))
        .collect()
}
