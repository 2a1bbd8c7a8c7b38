//! Words of memory that a stream writes or waits for.

use super::{End, Extent, Pitched};
use crate::device::Runtime;
use crate::error::{Error, Result};

/// A value, and by its type the width of the word that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    /// Four bytes.
    U32(u32),
    /// Eight bytes.
    U64(u64),
}

/// What a stream waits for, given the masked word in memory and a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// `word >= value`
    AtLeast = 0,
    /// `word == value`
    Equal = 1,
    /// `word & value != 0`
    And = 2,
    /// `!(word | value) & mask != 0`
    Nor = 3,
}

/// A write of a word, or a wait for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordAccess {
    /// Where the word is.
    pub address: usize,
    /// What is written, or compared with it.
    pub value: Word,
    /// For a wait, its condition and the mask that the word is ANDed with.
    pub wait: Option<(Condition, u64)>,
}

impl WordAccess {
    /// Fails unless the word is aligned.
    pub(crate) fn end(&self, runtime: &'static Runtime) -> Result<End> {
        let (_, size) = self.value.parts();
        runtime.check()?;
        if !self.address.is_multiple_of(size) {
            return Err(Error::InvalidValue("the word is not aligned to its size"));
        }
        End::resolve(runtime, Pitched::linear(self.address), Extent::linear(size))
    }
}

impl Word {
    /// Its value and its size in bytes.
    pub(crate) fn parts(self) -> (u64, usize) {
        match self {
            Self::U32(value) => (value.into(), 4),
            Self::U64(value) => (value, 8),
        }
    }
}
