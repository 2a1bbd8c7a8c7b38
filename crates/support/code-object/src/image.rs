//! The three containers in which GPU code arrives, behind one type.

use std::borrow::Cow;
use std::ops::Range;

use crate::reader::Reader;
use crate::{Error, Result, TargetId, bundle, compressed, elf};

/// Code for one or more GPUs: an offload bundle, compressed or not, or a bare code object.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    bytes: Cow<'a, [u8]>,
    entries: Vec<(TargetId, Range<usize>)>,
    spirv: Option<Range<usize>>,
}

impl<'a> Image<'a> {
    /// Reads the table of contents, decompressing if need be. The code itself is not looked at.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let source = |range| bytes.get(range);
        let mut reader = Reader::new(&source, 0);
        if reader.skip_magic(elf::MAGIC) {
            let entries = vec![(elf::target(bytes)?, 0..bytes.len())];
            Ok(Self { bytes: bytes.into(), entries, spirv: None })
        } else if reader.skip_magic(compressed::MAGIC) {
            let header = compressed::Header::read(&mut reader)?;
            Self::from_bundle(header.content(bytes, reader.position)?.into())
        } else {
            Self::from_bundle(bytes.into())
        }
    }

    fn from_bundle(bytes: Cow<'a, [u8]>) -> Result<Self> {
        let source = |range| bytes.get(range);
        let mut reader = Reader::new(&source, 0);
        if !reader.skip_magic(bundle::MAGIC) {
            return Err(Error::UnknownFormat);
        }
        let (mut entries, mut spirv) = (Vec::new(), None);
        for entry in bundle::entries(&mut reader)? {
            let code = bytes.get(entry.range.clone()).ok_or(Error::Truncated("bundled code"))?;
            spirv = spirv.or(entry.is_portable().then(|| entry.range.clone()));
            entries.extend(entry.target(code).map(|target| (target, entry.range)));
        }
        Ok(Self { bytes, entries, spirv })
    }

    /// Its SPIR-V, which can be compiled for a GPU that it has no code for.
    pub fn spirv(&self) -> Option<&[u8]> {
        self.spirv.clone().map(|range| &self.bytes[range])
    }

    /// The code object that suits `device` best: its own processor before a generic one, then the
    /// one that names more features, then the first.
    pub fn select(&self, device: &TargetId) -> Result<&[u8]> {
        let suitable = self.entries.iter().rev().filter(|(target, _)| target.runs_on(device));
        let best = suitable.max_by_key(|(target, _)| target.specificity());
        best.map(|(_, range)| &self.bytes[range.clone()]).ok_or_else(|| Error::NoCodeForDevice {
            device: device.clone(),
            available: self.entries.iter().map(|(target, _)| target.clone()).collect(),
        })
    }
}

/// The length of an image of which only the start is known, as when C passes a bare pointer.
///
/// `read` gives the bytes in a range, or `None` if they cannot be read. For a sound image it is
/// never asked for a byte past the end, and only for headers unless the length is stated nowhere.
pub fn image_len<'a>(read: impl Fn(Range<usize>) -> Option<&'a [u8]>) -> Result<usize> {
    let mut reader = Reader::new(&read, 0);
    if reader.skip_magic(elf::MAGIC) {
        elf::file_len(&read)
    } else if reader.skip_magic(compressed::MAGIC) {
        compressed::Header::read(&mut reader)?.image_len(&mut reader)
    } else if reader.skip_magic(bundle::MAGIC) {
        let entries = bundle::entries(&mut reader)?;
        Ok(entries.iter().map(|entry| entry.range.end).fold(reader.position, usize::max))
    } else {
        Err(Error::UnknownFormat)
    }
}
