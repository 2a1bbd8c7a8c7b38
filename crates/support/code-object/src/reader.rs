//! Reads an image piece by piece, since its length may be unknown until its headers are read.

use std::io;
use std::ops::Range;

use crate::error::within;
use crate::{Error, Result, limits};

/// Gives the bytes in a range of the image, or `None` if they are not all there.
pub(crate) type Source<'s, 'a> = &'s dyn Fn(Range<usize>) -> Option<&'a [u8]>;

pub(crate) struct Reader<'s, 'a> {
    source: Source<'s, 'a>,
    pub position: usize,
}

impl<'s, 'a> Reader<'s, 'a> {
    pub fn new(source: Source<'s, 'a>, position: usize) -> Self {
        Self { source, position }
    }

    pub fn bytes(&mut self, count: usize, part: &'static str) -> Result<&'a [u8]> {
        let range = span(self.position as u64, count as u64)?;
        self.position = range.end;
        (self.source)(range).filter(|bytes| bytes.len() == count).ok_or(Error::Truncated(part))
    }

    /// A little-endian integer of `width` bytes.
    pub fn number(&mut self, width: usize, part: &'static str) -> Result<u64> {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(self.bytes(width, part)?);
        Ok(u64::from_le_bytes(bytes))
    }

    /// Consumes `magic` if it comes next. Nothing past the first differing byte is read.
    pub fn skip_magic(&mut self, magic: &[u8]) -> bool {
        let found = magic.iter().zip(self.position..).all(|(byte, at)| {
            (self.source)(at..at + 1).is_some_and(|found| found.first() == Some(byte))
        });
        self.position += if found { magic.len() } else { 0 };
        found
    }
}

impl io::Read for Reader<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.bytes(buffer.len(), "compressed data").map_err(io::Error::other)?;
        buffer.copy_from_slice(bytes);
        Ok(buffer.len())
    }
}

/// The range of `size` bytes at `offset`, if an image may be that long.
pub(crate) fn span(offset: u64, size: u64) -> Result<Range<usize>> {
    let end = within("the image's size", offset.saturating_add(size), limits::IMAGE_SIZE)?;
    Ok(offset as usize..end)
}
