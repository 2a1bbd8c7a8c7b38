//! The two ways in which a call's arguments are laid out.

/// The arguments that follow a format. Each method gives `None` once they have run out.
pub(crate) enum Arguments<'a> {
    /// HIP: eight bytes each, with strings inline and padded to eight.
    Words(&'a [u8]),
    /// OpenCL: cut up as the code object's table states.
    Pieces(&'a [Piece<'a>]),
}

/// One argument of an OpenCL record, as `%s` reads it and as the other conversions do.
pub(crate) struct Piece<'a> {
    pub value: &'a [u8],
    pub string: &'a [u8],
}

impl<'a> Arguments<'a> {
    /// The bytes of the next argument that is not a string.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        match self {
            Self::Words(bytes) => bytes.split_off(..8),
            Self::Pieces(pieces) => Some(pieces.split_off_first()?.value),
        }
    }

    /// The next argument as a string, without its terminator.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        match self {
            Self::Words(bytes) => padded_string(bytes, 8),
            Self::Pieces(pieces) => Some(until_nul(pieces.split_off_first()?.string)),
        }
    }
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}

/// Consumes a C string and its padding to a multiple of `unit`.
pub(crate) fn padded_string<'a>(bytes: &mut &'a [u8], unit: usize) -> Option<&'a [u8]> {
    let length = until_nul(bytes).len();
    bytes.split_off(..(length + 1).next_multiple_of(unit))?.get(..length)
}

/// The little-endian integer in the first eight or fewer bytes.
pub(crate) fn integer(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |value, byte| value << 8 | u64::from(*byte))
}

/// A half, single or double, by its size.
pub(crate) fn float(bytes: &[u8]) -> f64 {
    let bits = integer(bytes);
    match bytes.len() {
        2 => half::f16::from_bits(bits as u16).into(),
        4 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}
