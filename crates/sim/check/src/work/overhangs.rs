//! Four-byte accesses to the word in which a block ends.
//!
//! The GPU has no atomics of one or two bytes, so the compiler reads the whole word, and then
//! updates it with the other bytes unchanged. Such a read is an error only if no such update follows.

use crate::report::{BadAccess, Text};

/// A read that is reported when its dispatch ends, unless it is excused before.
pub(crate) struct Suspect {
    pub access: BadAccess,
    pub pc: u64,
    pub site: Text,
}

#[derive(Default)]
pub(crate) struct Overhangs {
    pub suspects: Vec<Suspect>,
    /// The first byte past each block whose last word has had a narrow atomic.
    excused: Vec<u64>,
}

impl Overhangs {
    /// Whether nothing is known yet of the read at `pc` that runs over the block ending at `end`.
    pub fn is_new(&self, end: u64, pc: u64) -> bool {
        !self.excused.contains(&end)
            && !self.suspects.iter().any(|it| (it.access.address, it.pc) == (end, pc))
    }

    /// Whether `update`, of the word that has the byte at `end`, is a narrow atomic: one that leaves
    /// the bytes from there on alone, whatever the word holds. If so, it excuses the word's reads.
    pub fn excuse(&mut self, end: u64, update: &dyn Fn(u64) -> u64) -> bool {
        let outside = u32::MAX << (8 * (end % 4));
        // Extremes, which make a sum carry and a minimum or maximum choose its operand.
        let mut words = [0, !0, outside, !outside, 1 << 31, !0 >> 1].into_iter();
        let is_narrow = words.all(|word| (update(word.into()) as u32 ^ word) & outside == 0);
        if is_narrow && !self.excused.contains(&end) {
            self.excused.push(end);
            self.suspects.retain(|suspect| suspect.access.address != end);
        }
        is_narrow
    }
}
