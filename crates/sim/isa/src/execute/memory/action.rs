//! How data goes between registers and the staging area.

use super::{Direction, Staging, Transfer, atomic};
use crate::execute::{Context, Flow};
use crate::host::Simd;
use crate::instruction::CacheBits;
use crate::lanes::Lanes;
use crate::wave::Wave;
use crate::{Target, Width};

/// The part of a register that a short transfer uses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Halves {
    Both,
    Low,
    High,
}

#[derive(Clone, Copy)]
pub(super) struct Action {
    pub transfer: Transfer,
    /// Registers read.
    sent: u16,
    /// Registers written.
    received: u16,
    signed: bool,
    halves: Halves,
}

impl Action {
    /// From what follows the segment in a mnemonic, such as `load_sbyte_d16_hi` or `atomic_add`.
    pub fn parse(name: &str, cache: CacheBits, target: Target) -> Option<Self> {
        match name.split_once('_')? {
            ("load", format) => {
                Self::moving(Direction::Load, format.trim_start_matches("lds_"), cache)
            }
            ("store", format) => Self::moving(Direction::Store, format, cache),
            ("atomic", operation) => {
                let (update, size) = atomic::global(operation, target)?;
                let transfer = Transfer { direction: Direction::Atomic(update), size, cache };
                let words = transfer.words() as u16;
                let sent = if operation.starts_with("cmpswap") { 2 * words } else { words };
                let received = if cache.returns { words } else { 0 };
                Some(Self { transfer, sent, received, signed: false, halves: Halves::Both })
            }
            _ => None,
        }
    }

    /// A load or store of a format such as `ushort` or `i8_d16`.
    pub fn moving(direction: Direction, format: &str, cache: CacheBits) -> Option<Self> {
        // gfx9 puts `d16` and `hi` after the type, and RDNA before it.
        let mut words = format.split('_').filter(|word| !matches!(*word, "d16" | "hi"));
        let halves = match (format.contains("d16"), format.contains("hi")) {
            (false, _) => Halves::Both,
            (true, false) => Halves::Low,
            (true, true) => Halves::High,
        };
        let format = words.next().filter(|_| words.next().is_none())?;
        let size = match format {
            "byte" | "ubyte" | "sbyte" | "b8" | "u8" | "i8" => 1,
            "short" | "ushort" | "sshort" | "b16" | "u16" | "i16" => 2,
            "dword" | "b32" => 4,
            "dwordx2" | "b64" => 8,
            "dwordx3" | "b96" => 12,
            "dwordx4" | "b128" => 16,
            _ => return None,
        };
        let transfer = Transfer { direction, size, cache };
        let words = transfer.words() as u16;
        let (sent, received) =
            if matches!(direction, Direction::Load) { (0, words) } else { (words, 0) };
        let signed = matches!(format, "sbyte" | "sshort" | "i8" | "i16");
        Some(Self { transfer, sent, received, signed, halves })
    }

    /// Whether it is a load or a store whose bytes are the registers' own.
    pub fn is_plain(self) -> bool {
        self.halves == Halves::Both
            && !self.signed
            && !matches!(self.transfer.direction, Direction::Atomic(_))
    }

    /// Whether it is plain, and may also go to global memory in bulk and without a fence.
    pub fn is_usual_for_global(self) -> bool {
        let polls =
            matches!(self.transfer.direction, Direction::Load) && self.transfer.cache.is_coherent();
        self.is_plain() && self.transfer.may_go_in_bulk() && !polls
    }

    /// Stages what the instruction sends, from `register` on.
    #[inline(always)]
    pub fn send(self, wave: &Wave, register: u16, data: &mut [Lanes]) {
        for (word, staged) in (0..self.sent).zip(data) {
            staged.copy(wave.width, wave.vector(register + word));
            if self.halves == Halves::High {
                staged.update(wave.width, |value| value >> 16);
            }
        }
    }

    /// Writes what the instruction received to the active lanes, from `register` on.
    #[inline(always)]
    pub fn receive(self, simd: Simd, wave: &mut Wave, register: u16, data: &mut [Lanes]) {
        let (width, exec, kept) = (wave.width, wave.exec(), wave.kept_by_half_loads());
        for (word, staged) in (0..self.received).zip(data) {
            let target = wave.vector_mut(register + word);
            if self.transfer.size < 4 {
                self.widen(width, staged, target, kept);
            }
            simd.merge_all(target, staged, exec);
        }
    }

    #[inline(always)]
    fn widen(self, width: Width, staged: &mut Lanes, old: &Lanes, kept: u32) {
        if self.signed {
            let spare = 32 - 8 * self.transfer.size;
            staged.update(width, |value| ((value << spare) as i32 >> spare) as u32);
        }
        if self.halves != Halves::Both {
            let shift = if self.halves == Halves::High { 16 } else { 0 };
            let kept = kept & !(0xffff << shift);
            width.each(
                #[inline(always)]
                |lane| staged[lane] = (staged[lane] & 0xffff) << shift | old[lane] & kept,
            );
        }
    }

    /// Writes a word per lane to LDS, at the low half of `base` plus `offset`, in place of a register.
    pub fn receive_in_lds(self, context: &mut Context, base: u32, offset: u32) -> Flow {
        let Staging { offsets, data, .. } = &mut context.staging.memory;
        let width = context.wave.width;
        if self.transfer.size < 4 {
            self.widen(width, &mut data[0], offsets, 0);
        }
        let base = (base & 0xffff).wrapping_add(offset);
        offsets.set_each(width, |lane| base.wrapping_add(4 * lane as u32));
        let store = Transfer { direction: Direction::Store, size: 4, ..self.transfer };
        context.lds.transfer(
            context.simd,
            store,
            context.memory,
            offsets,
            context.wave.exec(),
            data,
        )
    }

    /// Whether [`receive_in_lds`](Self::receive_in_lds) is allowed.
    pub fn fits_lds(self) -> bool {
        self.sent == 0 && self.received == 1 && self.halves == Halves::Both
    }
}
