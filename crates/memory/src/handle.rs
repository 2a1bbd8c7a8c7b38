//! The 64 bytes that one process sends another in order to share something.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::LazyLock;

use bytemuck::Pod;
use fnv::FnvHasher;

use crate::{Error, Result};

const CONTENTS: usize = 52;
/// The contents and the process that made them.
const SEALED: usize = CONTENTS + 4;

/// Stands for this process. Its id would not do: in containers, many processes have the same.
static THIS_PROCESS: LazyLock<u32> =
    LazyLock::new(|| RandomState::new().hash_one(std::process::id()) as u32);

/// Names something that processes of one machine share. Send its bytes by any means.
///
/// They end in a checksum, so bytes that are damaged, of another version or meant for another kind
/// of thing are refused before the driver sees them. That catches accidents only: anyone can
/// work out a checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub [u8; 64]);

/// Wraps `contents`, whose layout and version `format` names.
pub fn seal<T: Pod>(format: &str, contents: T) -> Handle {
    const { assert!(size_of::<T>() <= CONTENTS) };
    let mut bytes = [0; 64];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&contents));
    bytes[CONTENTS..SEALED].copy_from_slice(&THIS_PROCESS.to_ne_bytes());
    let sum = checksum(format, &bytes[..SEALED]);
    bytes[SEALED..].copy_from_slice(&sum);
    Handle(bytes)
}

/// What [`seal`] was given, if that was with the same `format`.
pub fn unseal<T: Pod>(handle: &Handle, format: &str) -> Result<T> {
    let (sealed, sum) = handle.0.split_at(SEALED);
    match checksum(format, sealed) == sum {
        true => Ok(bytemuck::pod_read_unaligned(&sealed[..size_of::<T>()])),
        false => Err(Error::BadHandle),
    }
}

impl Handle {
    /// Whether this process made it.
    pub fn is_own(&self) -> bool {
        self.process() == *THIS_PROCESS
    }

    pub(crate) fn process(&self) -> u32 {
        bytemuck::pod_read_unaligned(&self.0[CONTENTS..SEALED])
    }
}

/// The standard library's hashes may differ between two builds.
fn checksum(format: &str, bytes: &[u8]) -> [u8; 8] {
    let mut sum = FnvHasher::default();
    sum.write(format.as_bytes());
    sum.write(bytes);
    sum.finish().to_ne_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_handle_of_the_right_format_opens() {
        let handle = seal("test 1", [7u32; 13]);
        assert_eq!(unseal(&handle, "test 1"), Ok([7u32; 13]));
        assert!(handle.is_own());
        assert_eq!(unseal::<u32>(&handle, "test 2"), Err(Error::BadHandle));
        assert_eq!(unseal::<u32>(&Handle([0; 64]), "test 1"), Err(Error::BadHandle));
        for bit in 0..512 {
            let mut damaged = handle;
            damaged.0[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(unseal::<u32>(&damaged, "test 1"), Err(Error::BadHandle));
        }
    }
}
