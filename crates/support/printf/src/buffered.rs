//! Records that kernels append to a buffer, and the table of formats that they refer to.
//!
//! The buffer starts with two 32-bit words, the bytes used and the bytes available, and the
//! records follow.

use std::collections::HashMap;

use crate::arguments::{Arguments, Piece, integer, padded_string};
use crate::{Error, Output, Sink, format::format};

const HEADER_SIZE: usize = 8;
/// In a HIP record's control word: a hash stands in for the format.
const CONSTANT_FORMAT: u64 = 2;

/// The first bytes of an empty buffer of `size` bytes, these included.
pub fn empty_buffer_header(size: u32) -> [u8; HEADER_SIZE] {
    (u64::from(size.saturating_sub(HEADER_SIZE as u32)) << 32).to_le_bytes()
}

/// A code object's printf formats.
#[derive(Clone, Debug, Default)]
pub struct Formats {
    /// By hash.
    hip: HashMap<u64, Vec<u8>>,
    /// By id. `None` where different entries have the same.
    opencl: HashMap<u64, Option<Layout>>,
}

/// What an OpenCL record holds.
#[derive(Clone, Debug, PartialEq)]
struct Layout {
    /// `None` if it is the first piece.
    format: Option<Vec<u8>>,
    /// The size of each piece, or `None` for a pointer with its text.
    sizes: Vec<Option<usize>>,
}

impl Formats {
    /// Reads the `amdhsa.printf` entries of a code object's metadata.
    pub fn parse(entries: &[impl AsRef<[u8]>]) -> Result<Self, Error> {
        let mut formats = Self::default();
        for entry in entries.iter().map(AsRef::as_ref) {
            let malformed = || Error::BadFormatEntry(String::from_utf8_lossy(entry).into());
            formats.add(entry).ok_or_else(malformed)?;
        }
        Ok(formats)
    }

    /// LLVM's entries are `ID:COUNT:SIZE:...:FORMAT` for OpenCL, and `0:0:HASH,FORMAT` for HIP.
    fn add(&mut self, mut entry: &[u8]) -> Option<()> {
        if let Some(entry) = entry.strip_prefix(b"rocdev:") {
            return self.add_lowered(entry);
        }
        let mut number = |terminator, radix| {
            let digits = entry.split_off(..entry.iter().position(|byte| *byte == terminator)?)?;
            entry.split_off_first();
            u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
        };
        let (id, count) = (number(b':', 10)?, number(b':', 10)?);
        if id == 0 {
            self.hip.insert(number(b',', 16)?, entry.into());
        } else {
            let mut size = || Some(Some(u32::try_from(number(b':', 10)?).ok()? as usize));
            let sizes = (0..count).map(|_| size()).collect::<Option<_>>()?;
            self.add_opencl(id, Layout { format: Some(unescape(entry)), sizes });
        }
        Some(())
    }

    /// Reads an entry of [`lower`](crate::lower)'s.
    fn add_lowered(&mut self, entry: &[u8]) -> Option<()> {
        let mut fields = entry.splitn(3, |byte| *byte == b':');
        let mut text = || str::from_utf8(fields.next()?).ok();
        let size = |piece: &str| match piece {
            "p" => Some(None),
            _ => Some(Some(piece.parse::<u16>().ok()?.into())),
        };
        let id = text()?.parse().ok()?;
        let sizes = text()?.split_terminator(',').map(size).collect::<Option<_>>()?;
        self.add_opencl(id, Layout { format: fields.next().map(Vec::from), sizes });
        Some(())
    }

    fn add_opencl(&mut self, id: u64, layout: Layout) {
        let known = self.opencl.entry(id).or_insert_with(|| Some(layout.clone()));
        known.take_if(|known| *known != layout);
    }

    /// What the kernels printed into `buffer`. A record that cannot be read ends the sequence.
    pub fn records(&self, buffer: &[u8]) -> impl Iterator<Item = Result<Output, Error>> {
        let (header, records) = buffer.split_at_checked(HEADER_SIZE).unwrap_or_default();
        let mut records = &records[..records.len().min(integer(header) as u32 as usize)];
        std::iter::from_fn(move || {
            let word = integer(records.split_off(..4)?);
            let output = match self.opencl.is_empty() {
                true => self.hip_record(word, &mut records),
                false => self.opencl_record(word, &mut records),
            };
            if output.as_ref().is_err_and(|error| *error != Error::TooLong) {
                records = &[];
            }
            Some(output)
        })
    }

    fn hip_record(&self, control: u64, records: &mut &[u8]) -> Result<Output, Error> {
        let size = (control as usize >> 2).checked_sub(4).ok_or(Error::Truncated)?;
        let mut arguments = Arguments::Words(records.split_off(..size).ok_or(Error::Truncated)?);
        let template = if control & CONSTANT_FORMAT == 0 {
            arguments.string().ok_or(Error::Truncated)?
        } else {
            let hash = integer(arguments.value().ok_or(Error::Truncated)?);
            self.hip.get(&hash).ok_or(Error::UnknownFormat(hash))?
        };
        Ok(Output { stream: Sink::from_control(control), text: format(template, arguments)? })
    }

    fn opencl_record(&self, id: u64, records: &mut &[u8]) -> Result<Output, Error> {
        let layout = self.opencl.get(&id).ok_or(Error::UnknownFormat(id))?;
        let layout = layout.as_ref().ok_or(Error::AmbiguousFormat(id))?;
        let pieces = layout.sizes.iter().map(|size| piece(records, *size));
        let pieces = pieces.collect::<Option<Vec<_>>>().ok_or(Error::Truncated)?;
        let mut arguments = Arguments::Pieces(&pieces);
        let template = layout.format.as_deref().or_else(|| arguments.string());
        let text = format(template.ok_or(Error::Truncated)?, arguments)?;
        Ok(Output { stream: Sink::Stdout, text })
    }
}

/// Consumes a value of `size` bytes, or with `None` a pointer and its text.
fn piece<'a>(records: &mut &'a [u8], size: Option<usize>) -> Option<Piece<'a>> {
    let Some(size) = size else {
        let (value, string) = (records.split_off(..8)?, padded_string(records, 4)?);
        return Some(Piece { value, string: if integer(value) == 0 { b"(null)" } else { string } });
    };
    // LLVM's pass stores a string as a value.
    let value = records.split_off(..size.next_multiple_of(4))?.get(..size)?;
    Some(Piece { value, string: value })
}

/// Undoes the escapes with which the compiler writes an OpenCL format.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return plain,
            [b'\\', b'a', rest @ ..] => (0x07, rest),
            [b'\\', b'b', rest @ ..] => (0x08, rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'v', rest @ ..] => (0x0b, rest),
            [b'\\', b'f', rest @ ..] => (0x0c, rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b'7', b'2', rest @ ..] => (b':', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        plain.push(byte);
        text = rest;
    }
}
