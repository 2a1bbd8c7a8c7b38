//! Memory instructions.
//!
//! A vector memory instruction computes an address per lane, stages its data, hands both to the
//! space that the addresses lie in (global memory, scratch or LDS), and copies results back.

mod action;
mod atomic;
mod buffer;
mod bulk;
mod caches;
mod checked;
mod crossbar;
mod data_share;
mod direct;
mod flat;
mod float_atomic;
mod global;
mod lds;
mod resource;
mod scalar;
mod swizzled;
mod tape;
mod texture;
mod translations;
mod transposed;
mod wave_sync;

pub(super) use buffer::bind as bind_buffer;
pub(super) use data_share::bind as bind_lds;
pub(super) use flat::bind as bind_flat;
pub(crate) use global::Memory;
pub(crate) use lds::Lds;
pub(super) use scalar::bind as bind_scalar;
pub(crate) use scalar::preload;
pub(crate) use tape::Tape;
pub(super) use texture::bind_image;
pub(crate) use translations::Translations;

use self::float_atomic::FloatUpdate;
use crate::instruction::CacheBits;
use crate::lanes::{LANES, Lanes, join};
use crate::{AccessKind, Width};

#[repr(align(64))]
struct Addresses([u64; LANES]);

impl Default for Addresses {
    fn default() -> Self {
        Self([0; LANES])
    }
}

impl Addresses {
    #[inline(always)]
    fn set_each(&mut self, width: Width, address: impl Fn(usize) -> u64) {
        width.each(
            #[inline(always)]
            |lane| self.0[lane] = address(lane),
        );
    }
}

#[derive(Default)]
pub(super) struct Staging {
    addresses: Addresses,
    /// Addresses within LDS, scratch or a buffer.
    offsets: Lanes,
    /// Word `n` of every lane's data is in `data[n]`.
    data: [Lanes; 4],
}

/// Gives an atomic's new value from the old one and the two operands.
#[derive(Clone, Copy)]
enum Update {
    Integer(fn(u64, u64, u64) -> u64),
    Float(FloatUpdate),
}

#[derive(Clone, Copy)]
enum Direction {
    Load,
    Store,
    /// The data is both operands, one after the other; the old value replaces the first.
    Atomic(Update),
}

/// What moves between staged data and memory.
#[derive(Clone, Copy)]
struct Transfer {
    direction: Direction,
    /// Bytes per lane: 1, 2, 4, 8, 12 or 16. Loads of less than a word are zero-extended.
    size: usize,
    cache: CacheBits,
}

impl Transfer {
    fn words(self) -> usize {
        self.size.div_ceil(4)
    }

    /// That splits a lane's access into words, so it is not for one that another wave may be watching.
    #[inline(always)]
    fn may_go_in_bulk(self) -> bool {
        match self.direction {
            Direction::Load => self.size <= 4 || !self.cache.is_coherent(),
            Direction::Store => self.size <= 4,
            Direction::Atomic(_) => false,
        }
    }

    fn access(self) -> AccessKind {
        match self.direction {
            Direction::Load => AccessKind::Read,
            Direction::Store => AccessKind::Write,
            Direction::Atomic(_) => AccessKind::Atomic,
        }
    }

    /// One lane's atomic, as a function of the old value.
    #[inline(always)]
    fn update(self, update: Update, data: &[Lanes], lane: usize) -> impl Fn(u64) -> u64 + use<> {
        let (first, second) = (self.value(data, lane), self.value(&data[self.words()..], lane));
        move |old| match update {
            Update::Integer(update) => update(old, first, second),
            Update::Float(update) => update.apply(old, first, second),
        }
    }

    /// The same transfer as LDS does it, for a wave with this MODE register.
    #[inline(always)]
    fn in_lds(mut self, mode: u32) -> Self {
        if let Direction::Atomic(Update::Float(update)) = &mut self.direction {
            *update = update.in_lds(mode);
        }
        self
    }

    /// A lane's one or two words.
    fn value(self, data: &[Lanes], lane: usize) -> u64 {
        join(data[0][lane], if self.size == 8 { data[1][lane] } else { 0 })
    }

    fn set_value(self, data: &mut [Lanes], lane: usize, value: u64) {
        data[0][lane] = value as u32;
        if self.size == 8 {
            data[1][lane] = (value >> 32) as u32;
        }
    }
}

/// Spreads one lane's bytes over the staged words.
#[inline(always)]
fn unpack(bytes: &[u8], data: &mut [Lanes], lane: usize) {
    for (bytes, lanes) in bytes.chunks(4).zip(data) {
        let mut word = [0; 4];
        word[..bytes.len()].copy_from_slice(bytes);
        lanes[lane] = u32::from_le_bytes(word);
    }
}

/// Collects one lane's bytes from the staged words.
#[inline(always)]
fn pack(bytes: &mut [u8], data: &[Lanes], lane: usize) {
    for (bytes, lanes) in bytes.chunks_mut(4).zip(data) {
        bytes.copy_from_slice(&lanes[lane].to_le_bytes()[..bytes.len()]);
    }
}

/// Calls a function that is generic over the bytes per lane, so that its copies are single moves.
macro_rules! with_size {
    ($size:expr, $target:ident.$function:ident($($argument:expr),*)) => {
        match $size {
            1 => $target.$function::<1>($($argument),*),
            2 => $target.$function::<2>($($argument),*),
            4 => $target.$function::<4>($($argument),*),
            8 => $target.$function::<8>($($argument),*),
            12 => $target.$function::<12>($($argument),*),
            _ => $target.$function::<16>($($argument),*),
        }
    };
}
use with_size;
