//! Writing and waiting for a word of memory, in stream order.

use queue::Room;

use crate::copy::End;
use crate::raw::{Extent, Pitched};
use crate::{Error, Result, Stream};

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
    fn parts(self) -> (u64, usize) {
        match self {
            Self::U32(value) => (value.into(), 4),
            Self::U64(value) => (value, 8),
        }
    }
}

impl Stream {
    /// Stores `value` at `address` once earlier work has finished and its writes are visible.
    ///
    /// # Safety
    /// The word stays allocated until then, and no Rust reference to it exists.
    pub unsafe fn write_value(&self, address: usize, value: Word) -> Result<()> {
        let (value, size) = value.parts();
        let word = self.word_at(address, size)?;
        let call = self.device().builtins()?.write_value(word.on_gpu.address, value, size);
        self.ordered(|lane| {
            Ok(lane.submit(Room::MARKER + call.room() + Room::MARKER, |writer| {
                writer.mark()?;
                // SAFETY: promised by the caller.
                unsafe { call.write(writer)? };
                word.held().into_iter().for_each(|held| writer.hold(held));
                // For a word in coarse-grained memory, the store is in a cache until this.
                writer.mark().map(drop)
            })?)
        })
    }

    /// Holds later work back until the word at `address`, ANDed with `mask`, meets `condition`.
    ///
    /// # Safety
    /// The word stays allocated until then.
    pub unsafe fn wait_value(
        &self,
        address: usize,
        condition: Condition,
        value: Word,
        mask: u64,
    ) -> Result<()> {
        let (value, size) = value.parts();
        let (word, mask) = (self.word_at(address, size)?, mask & u64::MAX >> (64 - 8 * size));
        let builtins = self.device().builtins()?;
        let call = builtins.wait_value(word.on_gpu.address, value, size, mask, condition as u64);
        self.ordered(|lane| {
            Ok(lane.submit(Room::MARKER + call.room(), |writer| {
                writer.shield_other_lanes()?;
                // SAFETY: promised by the caller.
                unsafe { call.write(writer)? };
                word.held().into_iter().for_each(|held| writer.hold(held));
                writer.acquire_next();
                Ok(())
            })?)
        })
    }

    fn word_at(&self, address: usize, size: usize) -> Result<End> {
        if !address.is_multiple_of(size) {
            return Err(Error::InvalidValue("the word is not aligned to its size"));
        }
        End::for_kernel(self.device(), Pitched::linear(address), Extent::linear(size))
    }
}
