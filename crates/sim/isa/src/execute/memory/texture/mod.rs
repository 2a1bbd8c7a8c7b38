//! Instructions that convert texels: MIMG, MTBUF, and MUBUF's formatted loads and stores.
//!
//! Texels move like any other data. Between memory and registers each becomes a colour: four
//! values, in the order red, green, blue, alpha.

mod descriptor;
mod format;
mod image;
mod sample;

use format::{Colour, Format};
pub(in crate::execute) use image::bind as bind_image;

use super::resource::Resource;
use super::{Direction, Transfer, buffer};
use crate::execute::source::{Type, Uniform};
use crate::execute::{Operation, Stop, operation};
use crate::instruction::{BufferFields, FormatCode};
use crate::lanes::{Lanes, active};
use crate::wave::Wave;

fn field(word: u32, first: u32, bits: u32) -> u32 {
    word >> first & u32::MAX >> (32 - bits)
}

fn staged(data: &[Lanes; 4], lane: usize) -> [u32; 4] {
    data.each_ref().map(|word| word[lane])
}

fn stage(data: &mut [Lanes; 4], lane: usize, words: [u32; 4]) {
    data.iter_mut().zip(words).for_each(|(staged, word)| staged[lane] = word);
}

/// Where an instruction keeps a colour.
#[derive(Clone, Copy)]
struct Registers {
    first: u16,
    /// One bit for each channel that has a place. The places follow each other.
    channels: u8,
    /// If places are halves of registers, the half that comes first.
    halves: Option<u16>,
}

impl Registers {
    /// Each channel with its register, and its shift if it has only half of that.
    fn places(self) -> impl Iterator<Item = (usize, u16, Option<u16>)> {
        active(self.channels.into()).zip(0..).map(move |(channel, place)| match self.halves {
            None => (channel, self.first + place, None),
            Some(half) => (channel, self.first + place / 2, Some((place + half) % 2 * 16)),
        })
    }

    /// Channels that have no place are 0.
    fn read(self, wave: &Wave, lane: usize, format: Format) -> Colour {
        let mut colour = [0; 4];
        for (channel, register, shift) in self.places() {
            let word = wave.vector(register)[lane];
            colour[channel] = shift.map_or(word, |shift| format.widen((word >> shift) as u16));
        }
        colour
    }

    fn write(self, wave: &mut Wave, lane: usize, format: Format, colour: Colour) {
        let mut last = None;
        for (channel, register, shift) in self.places() {
            let is_second_half = last.replace(register) == Some(register);
            let kept = if is_second_half { u32::MAX } else { wave.kept_by_half_loads() };
            let word = &mut wave.vector_mut(register)[lane];
            *word = shift.map_or(colour[channel], |shift| {
                let half = u32::from(format.narrow(colour[channel]));
                *word & kept & !(0xffff << shift) | half << shift
            });
        }
    }
}

/// A buffer load or store whose mnemonic ends in `channels`, such as `d16_xyz`.
pub(super) fn bind_formatted(
    store: bool,
    channels: &str,
    fields: BufferFields,
) -> Option<Operation> {
    let (halves, count) = match channels.rsplit_once('_') {
        Some((prefix, names)) => (Some(u16::from(prefix == "d16_hi")), names.len()),
        None => (None, channels.len()),
    };
    let registers = Registers { first: fields.data, channels: (1 << count) - 1, halves };
    let offset = Uniform::new(fields.scalar_offset, Type::B32).filter(|_| !fields.to_lds)?;
    operation(move |context| {
        let word = context.wave.scalar(fields.resource + 3);
        let format = match fields.format {
            Some(code) => Format::in_order(code),
            None if context.wave.target.is_rdna() => {
                Format::new(FormatCode::Unified(field(word, 12, 6)), word)
            }
            None => Format::new(
                FormatCode::Split { data: field(word, 15, 4), number: field(word, 12, 3) },
                word,
            ),
        };
        let format = format.ok_or_else(|| Stop::not_modelled("a buffer of a reserved format"))?;
        let (resource, lanes) =
            (Resource::read(context.wave, fields.resource), context.wave.exec());
        if store {
            for lane in active(lanes) {
                let texel = format.encode(registers.read(context.wave, lane, format));
                stage(&mut context.staging.memory.data, lane, texel);
            }
        }
        let mut inside = 0;
        if format.size() != 0 {
            let direction = if store { Direction::Store } else { Direction::Load };
            let transfer = Transfer { direction, size: format.size(), cache: fields.cache };
            context.simd = context.simd.plain();
            inside = buffer::access(context, &fields, resource, offset, transfer, false)?;
        }
        if !store {
            for lane in active(lanes) {
                let colour = match inside >> lane & 1 {
                    0 => format.outside(),
                    _ => format.decode(staged(&context.staging.memory.data, lane)),
                };
                registers.write(context.wave, lane, format, colour);
            }
        }
        Ok(())
    })
}
