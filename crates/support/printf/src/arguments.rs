//! The two ways in which a call's arguments are laid out.

/// The arguments that follow a format. Each method gives `None` once they have run out.
pub(crate) enum Arguments<'a> {
    /// HIP: eight bytes each, with strings inline and padded to eight.
    Words(&'a [u8]),
    /// OpenCL: each of the size that the code object's table states.
    Sized { bytes: &'a [u8], sizes: &'a [usize] },
}

impl<'a> Arguments<'a> {
    /// The bytes of the next argument that is not a string.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        match self {
            Self::Words(bytes) => bytes.split_off(..8),
            Self::Sized { bytes, sizes } => bytes.split_off(..*sizes.split_off_first()?),
        }
    }

    /// The next argument as a string, without its terminator.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let until_nul = |bytes: &'a [u8]| bytes.split(|byte| *byte == 0).next();
        match self {
            Self::Words(bytes) => {
                let length = until_nul(bytes)?.len();
                bytes.split_off(..(length + 1).next_multiple_of(8))?.get(..length)
            }
            Self::Sized { .. } => until_nul(self.value()?),
        }
    }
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
