//! The host's half of `printf` in GPU code: from the words that a kernel sent to the text it meant.
//!
//! HIP kernels normally send each call through a hostcall, a few words at a time; [`Messages`]
//! puts those together. OpenCL kernels, and HIP kernels built with `-mprintf-kind=buffered`, append
//! records to a buffer, which [`Formats`] reads afterwards. Both format as glibc does, and neither
//! trusts a length, an id or a width from the device. Moving the words, and writing the text, is
//! left to the device layer. For OpenCL, [`lower`] also makes the code that writes the records.

#![forbid(unsafe_code)]

mod arguments;
mod buffered;
mod float;
mod format;
mod hostcall;
mod limits;
mod lowering;
mod spec;

pub use buffered::{Formats, empty_buffer_header};
pub use hostcall::{Messages, Served};
pub use lowering::{DEVICE_SOURCE, KEEP_CALLS, lower, may_print};

/// What one call printed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Where it goes.
    pub stream: Sink,
    /// The bytes, which need not be UTF-8.
    pub text: Vec<u8>,
}

/// One of the process's two output streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// Standard output.
    Stdout,
    /// Standard error, which failed assertions use.
    Stderr,
}

impl Sink {
    /// Both protocols choose the stream with the lowest bit of a control word.
    fn from_control(control: u64) -> Self {
        if control & 1 == 0 { Self::Stdout } else { Self::Stderr }
    }
}

/// Why a call's text cannot be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An entry in a code object's table of formats is malformed.
    #[error("malformed printf format entry {0:?}")]
    BadFormatEntry(String),
    /// A record names a format that the table lacks.
    #[error("a printf record names the unknown format {0:#x}")]
    UnknownFormat(u64),
    /// A record's length does not fit the record or the buffer.
    #[error("a printf record is cut short")]
    Truncated,
    /// Separately compiled parts of an older binary have given one id to different formats.
    #[error("printf's format {0} is ambiguous: compile the program's parts again")]
    AmbiguousFormat(u64),
    /// An argument has this type of LLVM's, which is no scalar, vector or pointer.
    #[error("printf cannot print a value of type {0}")]
    Unprintable(String),
    /// The text would exceed 16 MiB.
    #[error("one printf call would print more than {} bytes", limits::TEXT_SIZE)]
    TooLong,
}
