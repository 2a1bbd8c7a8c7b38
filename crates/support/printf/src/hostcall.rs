//! Messages sent through the hostcall printf service.
//!
//! Each packet carries a descriptor and up to seven words per lane. The host names a message in
//! its reply to the first packet, and the lane quotes that name in the rest.

use slab::Slab;

use crate::arguments::{self, Arguments};
use crate::{Output, Sink, format::format, limits};

const BEGIN: u64 = 1;
const END: u64 = 2;
const WORD_COUNT_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;
/// The id of a message that was dropped. No message has it, so its later packets are dropped too.
const DROPPED: u64 = u64::MAX >> ID_SHIFT;
/// `printf`'s result on failure.
const FAILED: u64 = -1i64 as u64;

/// The messages that lanes have begun and not yet ended.
#[derive(Debug, Default)]
pub struct Messages {
    pending: Slab<Vec<u8>>,
    pending_size: usize,
}

/// The answer to one lane's packet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Served {
    /// What goes back in the first two words of the lane's payload.
    pub reply: [u64; 2],
    /// The call's text, if this packet completed it.
    pub output: Option<Output>,
}

impl Messages {
    /// Takes one lane's payload.
    pub fn serve(&mut self, payload: &[u64; 8]) -> Served {
        let [descriptor, words @ ..] = payload;
        let words = &words[..(descriptor >> WORD_COUNT_SHIFT & 7) as usize];
        let id = match descriptor & BEGIN {
            0 => Some((descriptor >> ID_SHIFT) as usize),
            _ if self.pending.len() == limits::PENDING_MESSAGES => None,
            _ => Some(self.pending.insert(Vec::new())),
        };
        let id = id.filter(|id| self.append(*id, words));

        if descriptor & END == 0 {
            let flags = descriptor & !BEGIN & ((1 << ID_SHIFT) - 1);
            let id = id.map_or(DROPPED, |id| id as u64);
            return Served { reply: [id << ID_SHIFT | flags, 0], output: None };
        }
        let output = id.and_then(|id| print(&self.remove(id)));
        let count = output.as_ref().map_or(FAILED, |output| output.text.len() as u64);
        Served { reply: [count, 0], output }
    }

    /// Whether the message exists and has taken the words. One that grows too large is dropped.
    fn append(&mut self, id: usize, words: &[u64]) -> bool {
        let Some(message) = self.pending.get_mut(id) else { return false };
        message.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        self.pending_size += size_of_val(words);
        let fits =
            message.len() <= limits::MESSAGE_SIZE && self.pending_size <= limits::PENDING_SIZE;
        if !fits {
            self.remove(id);
        }
        fits
    }

    fn remove(&mut self, id: usize) -> Vec<u8> {
        let message = self.pending.remove(id);
        self.pending_size -= message.len();
        message
    }
}

fn print(message: &[u8]) -> Option<Output> {
    let mut arguments = Arguments::Words(message);
    let control = Some(arguments::integer(arguments.value()?)).filter(|control| *control <= 1)?;
    let text = format(arguments.string()?, arguments).ok()?;
    Some(Output { stream: Sink::from_control(control), text })
}
