//! Finds source lines in the debug information of a code object, or of the program.

use std::fmt;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{File, Object, ObjectSection};

use super::kernel::{demangle, printable};

/// A function, and the place in it that an instruction belongs to.
pub(crate) struct Frame {
    pub function: String,
    /// The file and line. Line 0 is code that the compiler made from several lines.
    pub(super) location: Option<(String, u32)>,
}

impl Frame {
    pub fn unknown(words: String) -> Self {
        Self { function: printable(&words), location: None }
    }

    pub fn is_in_system_header(&self) -> bool {
        let folders = ["/include/hip/", "/include/c++/", "/lib/clang/", "/rustc/"];
        self.location.as_ref().is_some_and(|(file, _)| folders.iter().any(|it| file.contains(it)))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some((file, 0)) => write!(f, "{} in {}", self.function, printable(file)),
            Some((file, line)) => write!(f, "{} in {}:{line}", self.function, printable(file)),
            None => f.write_str(&self.function),
        }
    }
}

pub(crate) fn has_line_numbers(image: &[u8]) -> bool {
    File::parse(image).is_ok_and(|file| file.section_by_name(".debug_line").is_some())
}

/// The frames at `address` in `image`, from the innermost inlined function outwards.
pub(crate) fn frames(image: &[u8], address: u64) -> Option<Vec<Frame>> {
    let file = File::parse(image).ok()?;
    let dwarf = Dwarf::load(|id| {
        let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        bytes.map(|bytes| EndianSlice::new(bytes, LittleEndian))
    });
    let context = Context::from_dwarf(dwarf.ok()?).ok()?;
    let mut found = context.find_frames(address).skip_all_loads().ok()?;
    let mut frames = Vec::new();
    while let Some(frame) = found.next().ok()? {
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        let location = frame.location.and_then(|it| Some((it.file?.into(), it.line.unwrap_or(0))));
        frames.push(Frame {
            function: name.map_or("a function".into(), |name| demangle(&name)),
            location,
        });
    }
    Some(frames)
}
