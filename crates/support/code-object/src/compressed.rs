//! The compressed form of an offload bundle, in versions 1 to 3.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use crate::error::{ensure, within};
use crate::reader::Reader;
use crate::{Error, Result, limits};

pub(crate) const MAGIC: &[u8] = b"CCOB";

/// The most that the format allows: 2 GiB.
const LARGEST_WINDOW_LOG: u32 = 31;

#[derive(Clone, Debug)]
enum Method {
    Zlib,
    Zstd,
}

#[derive(Clone, Debug)]
pub(crate) struct Header {
    method: Method,
    /// Header and compressed data together. Version 1 does not state it.
    total_size: Option<usize>,
    pub plain_size: usize,
    /// The first half of the plain bundle's MD5.
    digest: u64,
}

impl Header {
    /// Reads the fields that follow the magic number.
    pub fn read(reader: &mut Reader) -> Result<Self> {
        const PART: &str = "compression header";
        let version = reader.number(2, PART)?;
        let method = match reader.number(2, PART)? {
            0 => Method::Zlib,
            1 => Method::Zstd,
            other => return Err(Error::Unsupported(format!("compression method {other}"))),
        };
        let mut size = |what, width| within(what, reader.number(width, PART)?, limits::IMAGE_SIZE);
        let width = match version {
            1 | 2 => 4,
            3 => 8,
            _ => return Err(Error::Unsupported(format!("compressed bundle version {version}"))),
        };
        let total_size = (version > 1).then(|| size("the image's size", width)).transpose()?;
        let plain_size = size("the decompressed size", width)?;
        let digest = reader.number(8, PART)?;
        ensure!(
            total_size.is_none_or(|total| total >= reader.position),
            "the compressed bundle is shorter than its header"
        );
        Ok(Self { method, total_size, plain_size, digest })
    }

    /// The length of the image, which version 1 states nowhere.
    pub fn image_len(&self, reader: &mut Reader) -> Result<usize> {
        if let Some(total) = self.total_size {
            return Ok(total);
        }
        // One byte at a time, so that none past the end is asked for.
        self.whole(BufReader::with_capacity(1, &mut *reader))?;
        Ok(reader.position)
    }

    /// The compressed bytes of an `image` whose header ends at `start`.
    pub fn data<'a>(&self, image: &'a [u8], start: usize) -> Result<&'a [u8]> {
        let data = image.get(start..self.total_size.unwrap_or(image.len()));
        data.ok_or(Error::Truncated("compressed data"))
    }

    /// The whole bundle, checked against its checksum.
    pub fn whole(&self, data: impl BufRead) -> Result<Vec<u8>> {
        let plain = self.unpack(data, 0..self.plain_size + 1)?;
        ensure!(plain.len() == self.plain_size, "the bundle decompresses to the wrong size");
        ensure!(
            md5::compute(&plain).starts_with(&self.digest.to_le_bytes()),
            "the decompressed bundle does not match its checksum"
        );
        Ok(plain)
    }

    /// A part of the bundle. What precedes it is not kept, and what follows it is not unpacked.
    pub fn part(&self, data: &[u8], range: Range<usize>) -> Result<Vec<u8>> {
        let plain = self.unpack(data, range.clone())?;
        ensure!(plain.len() == range.len(), "the bundle decompresses to the wrong size");
        Ok(plain)
    }

    fn unpack(&self, data: impl BufRead, range: Range<usize>) -> Result<Vec<u8>> {
        let read = || -> io::Result<_> {
            let mut stream: Box<dyn Read> = match self.method {
                Method::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(data)),
                Method::Zstd => {
                    let mut decoder = zstd::Decoder::with_buffer(data)?.single_frame();
                    decoder.window_log_max(LARGEST_WINDOW_LOG)?;
                    Box::new(decoder)
                }
            };
            io::copy(&mut stream.by_ref().take(range.start as u64), &mut io::sink())?;
            let mut plain = Vec::new();
            stream.take(range.len() as u64).read_to_end(&mut plain).map(|_| plain)
        };
        read().map_err(|error| Error::Corrupt(format!("the bundle does not decompress: {error}")))
    }
}
