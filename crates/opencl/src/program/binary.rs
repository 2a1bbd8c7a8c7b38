//! The form in which programs are given to the application, and kept in the cache.
//!
//! It is the magic, a version, the MD5 digest of the rest, and then the fields of a
//! [`Binary`] in MessagePack.

use opencl_sys::*;
use serde::{Deserialize, Serialize};

const MAGIC: &[u8] = b"rocdevCL";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Binary {
    pub kind: cl_program_binary_type,
    pub target: String,
    pub log: String,
    /// A code object if it is an executable, and else bitcode.
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
}

impl Binary {
    pub fn encode(&self) -> Vec<u8> {
        let body = rmp_serde::to_vec(self).expect("these fields always encode");
        [MAGIC, &VERSION.to_le_bytes(), &md5::compute(&body).0, &body].concat()
    }

    /// Reads what [`Self::encode`] wrote for `target`. Anything without the magic is taken for a
    /// code object or an offload bundle, which loading it will tell.
    pub fn decode(bytes: &[u8], target: &str) -> Result<Self, String> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            let (kind, target) = (CL_PROGRAM_BINARY_TYPE_EXECUTABLE, target.into());
            return Ok(Self { kind, target, log: String::new(), code: bytes.into() });
        };
        let rest = rest.strip_prefix(&VERSION.to_le_bytes());
        let rest = rest.ok_or(format!("the binary is not of format version {VERSION}"))?;
        let binary = Self::checked_fields(rest).ok_or("the binary is damaged")?;
        match binary.target == target {
            true => Ok(binary),
            false => Err(format!("the binary is for {}, not {target}", binary.target)),
        }
    }

    /// Like [`Self::decode`], for bytes that must have come from [`Self::encode`].
    pub fn decode_own(bytes: &[u8], target: &str) -> Option<Self> {
        bytes.starts_with(MAGIC).then(|| Self::decode(bytes, target).ok())?
    }

    fn checked_fields(bytes: &[u8]) -> Option<Self> {
        let (digest, body) = bytes.split_first_chunk()?;
        (md5::compute(body).0 == *digest).then(|| rmp_serde::from_slice(body).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_damage_is_noticed() {
        let binary = Binary {
            kind: CL_PROGRAM_BINARY_TYPE_LIBRARY,
            target: "gfx90a".into(),
            log: "é".into(),
            code: vec![1, 2, 3],
        };
        let bytes = binary.encode();
        assert_eq!(Binary::decode(&bytes, "gfx90a"), Ok(binary));
        assert!(Binary::decode(&bytes, "gfx942").unwrap_err().contains("for gfx90a"));
        for index in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[index] ^= 1;
            assert_eq!(Binary::decode_own(&changed, "gfx90a"), None);
            assert_eq!(Binary::decode_own(&bytes[..index], "gfx90a"), None);
        }
    }
}
