//! Telling a workgroup that waits from one that works.
//!
//! Each turn of a wave is reduced to a fingerprint. Waves that wait come back to the same few, while
//! waves that work keep making new ones.

use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::wave::Wave;

/// More than the waves of a workgroup have in their waiting loops.
const MOST_FINGERPRINTS: usize = 1024;

/// What a wave that gets nowhere is doing, from the least telling to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waiting {
    /// It has run no instruction, so it is at the global wave sync unit.
    ForOtherGroups,
    /// It comes back to the same state.
    InLoop,
    /// It sleeps.
    Asleep,
    /// It reads this address again and again, past its cache or atomically.
    Polling(u64),
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ForOtherGroups => write!(f, "waits for the rest of its grid"),
            Self::InLoop => write!(f, "is in a loop that changes nothing"),
            Self::Asleep => write!(f, "sleeps in a loop"),
            Self::Polling(address) => write!(f, "polls the address {address:#x}"),
        }
    }
}

/// The latest addresses of one turn of a wave.
#[derive(Clone, Copy, Default, Hash, PartialEq)]
pub(crate) struct Touched {
    pub polled: Option<u64>,
    pub other: u64,
}

/// The turns of a workgroup since watching began.
#[derive(Default)]
pub struct Watch {
    fingerprints: HashSet<u64>,
    most_telling: Option<(Waiting, u64)>,
}

impl Watch {
    /// What it is doing, and the address of the code if that is known. `None` if it has got on.
    pub fn waiting(&self) -> Option<(Waiting, Option<u64>)> {
        let seen = self.most_telling.map(|(waiting, pc)| (waiting, Some(pc)));
        (self.fingerprints.len() < MOST_FINGERPRINTS)
            .then_some(seen.unwrap_or((Waiting::ForOtherGroups, None)))
    }

    pub(crate) fn note_turn(&mut self, wave: &Wave, touched: Touched, is_asleep: bool) {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        // A wave that polls or sleeps may count its tries, so its registers are left out.
        let (waiting, fingerprint) = match (touched.polled, is_asleep) {
            (Some(address), _) => (Waiting::Polling(address), hasher.hash_one(touched)),
            (None, true) => (Waiting::Asleep, hasher.hash_one(touched)),
            (None, false) => (Waiting::InLoop, wave.hash_registers(hasher.build_hasher())),
        };
        self.most_telling = self.most_telling.max(Some((waiting, wave.pc)));
        self.fingerprints.insert(fingerprint);
    }
}
