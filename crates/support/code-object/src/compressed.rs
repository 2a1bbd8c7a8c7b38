//! The compressed form of an offload bundle, in versions 1 to 3.

use std::io::{self, BufRead, BufReader, Read};

use ruzstd::decoding::errors::FrameDecoderError;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::error::{ensure, within};
use crate::reader::Reader;
use crate::{Error, Result, limits};

pub(crate) const MAGIC: &[u8] = b"CCOB";

enum Method {
    Zlib,
    Zstd,
}

pub(crate) struct Header {
    method: Method,
    /// Header and compressed data together. Version 1 does not state it.
    total_size: Option<usize>,
    plain_size: usize,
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

    /// Where the image ends, given a reader that stands just past the header.
    pub fn image_len(&self, reader: &mut Reader) -> Result<usize> {
        if let Some(total) = self.total_size {
            return Ok(total);
        }
        // Only the compressed stream knows its end, and reading ahead could pass that end.
        self.decompress(BufReader::with_capacity(1, &mut *reader))?;
        Ok(reader.position)
    }

    /// The plain bundle in `image`, whose compressed data begins at `start`.
    pub fn content(&self, image: &[u8], start: usize) -> Result<Vec<u8>> {
        let data = image.get(start..self.total_size.unwrap_or(image.len()));
        self.decompress(data.ok_or(Error::Truncated("compressed data"))?)
    }

    fn decompress(&self, data: impl BufRead) -> Result<Vec<u8>> {
        // The output grows with what really decompresses, so a false size reserves nothing.
        let most = self.plain_size + 1;
        let plain = match self.method {
            Method::Zlib => inflate(data, most),
            Method::Zstd => unzstd(data, most).map_err(io::Error::other),
        }
        .map_err(|error| Error::Corrupt(format!("the bundle does not decompress: {error}")))?;
        ensure!(plain.len() == self.plain_size, "the bundle decompresses to the wrong size");
        ensure!(
            md5::compute(&plain).starts_with(&self.digest.to_le_bytes()),
            "the decompressed bundle does not match its checksum"
        );
        Ok(plain)
    }
}

fn inflate(data: impl BufRead, most: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    flate2::bufread::ZlibDecoder::new(data).take(most as u64).read_to_end(&mut plain)?;
    Ok(plain)
}

/// The streaming decoder would buffer a whole window, of any size that the frame claims.
fn unzstd(mut data: impl Read, most: usize) -> std::result::Result<Vec<u8>, FrameDecoderError> {
    let mut decoder = FrameDecoder::new();
    decoder.init(&mut data)?;
    decoder.decode_blocks(data, BlockDecodingStrategy::UptoBytes(most))?;
    Ok(decoder.collect().unwrap_or_default())
}
