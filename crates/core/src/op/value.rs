//! Words of memory that a stream writes or waits for.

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

impl Word {
    /// Its value and its size in bytes.
    pub(crate) fn parts(self) -> (u64, usize) {
        match self {
            Self::U32(value) => (value.into(), 4),
            Self::U64(value) => (value, 8),
        }
    }
}
