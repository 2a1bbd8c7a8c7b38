//! The three containers in which GPU code arrives, behind one type.

use std::borrow::Cow;
use std::ops::Range;

use crate::reader::Reader;
use crate::{Error, Result, TargetId, bundle, compressed, elf, limits};

/// A compressed bundle up to this size is unpacked whole, so that its checksum can be tested. That
/// takes as long again as loading the code.
const CHECKED_SIZE: usize = 1 << 20;
/// A bundle's table of contents lies within this many bytes of its start.
const TABLE_SIZE: usize = (32 + limits::BUNDLE_ENTRIES * (24 + limits::BUNDLE_ID_SIZE)) as usize;
const USUAL_TABLE_SIZE: usize = 16 << 10;

/// Code for one or more GPUs: an offload bundle, compressed or not, or a bare code object.
#[derive(Clone, Debug)]
pub struct Image<'a> {
    content: Content<'a>,
    table: Table,
}

#[derive(Clone, Debug)]
enum Content<'a> {
    Plain(Cow<'a, [u8]>),
    /// A library's code for a dozen GPUs may come to gigabytes, of which a process needs one part.
    Packed(compressed::Header, &'a [u8]),
}

#[derive(Clone, Debug, Default)]
struct Table {
    entries: Vec<(TargetId, Range<usize>)>,
    spirv: Option<Range<usize>>,
}

impl Table {
    /// That of a bundle of `len` bytes which begins with `start`. `None` if it takes more of them.
    fn read(start: &[u8], len: usize) -> Result<Option<Self>> {
        let source = |range| start.get(range);
        let mut reader = Reader::new(&source, 0);
        if !reader.skip_magic(bundle::MAGIC) {
            return Err(Error::UnknownFormat);
        }
        let mut table = Self::default();
        for entry in bundle::entries(&mut reader)? {
            let code = match start.get(entry.range.clone()) {
                _ if entry.range.end > len => return Err(Error::Truncated("bundled code")),
                None if entry.has_target_in_code() => return Ok(None),
                code => code.unwrap_or_default(),
            };
            table.spirv = table.spirv.or(entry.is_portable().then(|| entry.range.clone()));
            table.entries.extend(entry.target(code).map(|target| (target, entry.range)));
        }
        Ok(Some(table))
    }
}

impl<'a> Image<'a> {
    /// Reads the table of contents. The code itself is not looked at.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let source = |range| bytes.get(range);
        let mut reader = Reader::new(&source, 0);
        if reader.skip_magic(elf::MAGIC) {
            let table = Table { entries: vec![(elf::target(bytes)?, 0..bytes.len())], spirv: None };
            return Ok(Self { content: Content::Plain(bytes.into()), table });
        }
        if !reader.skip_magic(compressed::MAGIC) {
            return Self::from_bundle(bytes.into());
        }
        let header = compressed::Header::read(&mut reader)?;
        let data = header.data(bytes, reader.position)?;
        let table_within = |size: usize| {
            Table::read(&header.part(data, 0..size.min(header.plain_size))?, header.plain_size)
        };
        if header.plain_size > CHECKED_SIZE
            && let Some(table) =
                table_within(USUAL_TABLE_SIZE).or_else(|_| table_within(TABLE_SIZE))?
        {
            return Ok(Self { content: Content::Packed(header, data), table });
        }
        Self::from_bundle(header.whole(data)?.into())
    }

    fn from_bundle(bytes: Cow<'a, [u8]>) -> Result<Self> {
        let table = Table::read(&bytes, bytes.len())?.unwrap_or_default();
        Ok(Self { content: Content::Plain(bytes), table })
    }

    /// Whether it has code for `device` that needs no compiling.
    pub fn has_code_for(&self, device: &TargetId) -> bool {
        self.table.entries.iter().any(|(target, _)| target.runs_on(device))
    }

    /// Its SPIR-V, if it has any.
    pub fn spirv(&self) -> Result<Option<Cow<'_, [u8]>>> {
        self.table.spirv.clone().map(|range| self.part(range)).transpose()
    }

    /// The code object that suits `device` best: its own processor before a generic one, then the
    /// one that names more features, then the first.
    pub fn select(&self, device: &TargetId) -> Result<Cow<'_, [u8]>> {
        let entries = &self.table.entries;
        let suitable = entries.iter().rev().filter(|(target, _)| target.runs_on(device));
        match suitable.max_by_key(|(target, _)| target.specificity()) {
            Some((_, range)) => self.part(range.clone()),
            None => Err(Error::NoCodeForDevice {
                device: device.clone(),
                available: entries.iter().map(|(target, _)| target.clone()).collect(),
            }),
        }
    }

    fn part(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        match &self.content {
            Content::Plain(bytes) => Ok(bytes[range].into()),
            Content::Packed(header, data) => header.part(data, range).map(Cow::from),
        }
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
