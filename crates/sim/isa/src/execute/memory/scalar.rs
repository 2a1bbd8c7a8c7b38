//! SMEM instructions.

use super::resource::Resource;
use super::{Direction, Transfer, atomic, caches};
use crate::execute::{Context, Flow, Operation, Stop, nothing, operation};
use crate::instruction::{CacheBits, ScalarMemoryFields};
use crate::wave::Wave;
use crate::{AccessKind, CacheOperation, Device, FaultKind, Mapping, Path};

#[derive(Clone, Copy)]
enum Base {
    Pointer,
    Buffer,
    Scratch,
}

pub(in crate::execute) fn bind(name: &str, fields: ScalarMemoryFields) -> Option<Operation> {
    let clock = |read: fn(&mut dyn Device) -> u64| {
        operation(move |context| {
            context.wave.set_scalar_pair(fields.data, read(context.memory.device));
            Ok(())
        })
    };
    match name.strip_prefix("s_")? {
        "memtime" => clock(|device| device.shader_clock()),
        "memrealtime" => clock(|device| device.real_time_clock()),
        "dcache_inv" | "dcache_inv_vol" | "gl1_inv" => {
            caches::with([CacheOperation::InvalidateScalar])
        }
        "dcache_wb" | "dcache_wb_vol" => caches::with([CacheOperation::WriteBackScalar]),
        // Hints.
        "atc_probe" | "atc_probe_buffer" | "dcache_discard" | "dcache_discard_x2" => nothing(),
        name if name.contains("prefetch") => nothing(),
        name => match name.split_once('_')? {
            ("buffer", name) => bind_access(name, Base::Buffer, fields),
            ("scratch", name) => bind_access(name, Base::Scratch, fields),
            _ => bind_access(name, Base::Pointer, fields),
        },
    }
}

fn bind_access(name: &str, base: Base, fields: ScalarMemoryFields) -> Option<Operation> {
    let (verb, rest) = name.split_once('_')?;
    let (direction, size) = if verb == "atomic" {
        atomic::integer(rest).map(|(update, size)| (Direction::Atomic(update), size))?
    } else {
        let size = match rest.strip_prefix("dword") {
            Some("") => 4,
            Some(count) => 4 * count[1..].parse::<usize>().ok()?,
            None => rest[1..].parse::<usize>().ok()? / 8,
        };
        (if verb == "load" { Direction::Load } else { Direction::Store }, size)
    };
    let transfer = Transfer { direction, size, cache: fields.cache };
    // What hardware does with misaligned registers is undefined.
    let descriptor_words = if matches!(base, Base::Buffer) { 4 } else { 2 };
    if !fields.data.is_multiple_of(transfer.words().next_power_of_two().min(4) as u8)
        || !fields.base.is_multiple_of(descriptor_words)
    {
        return None;
    }
    let (unit, is_signed) = (size.min(4) as u64, rest.starts_with('i') && size < 4);
    if let (Direction::Load, Base::Pointer, 4..) = (direction, base, size) {
        return match size / 4 {
            1 => plain_load::<1>(transfer, fields),
            2 => plain_load::<2>(transfer, fields),
            3 => plain_load::<3>(transfer, fields),
            4 => plain_load::<4>(transfer, fields),
            8 => plain_load::<8>(transfer, fields),
            _ => plain_load::<16>(transfer, fields),
        };
    }
    operation(move |context| {
        let (address, room) = locate(context.wave, base, &fields, unit)?;
        let inside = Transfer { size: (room & !(unit - 1)).min(size as u64) as usize, ..transfer };
        match direction {
            Direction::Load if is_signed => {
                load(context, inside, address, fields.data, 1).map(|()| {
                    let (value, spare) = (context.wave.scalar(fields.data), 32 - 8 * size);
                    context.wave.set_scalar(fields.data, ((value << spare) as i32 >> spare) as u32);
                })
            }
            Direction::Load => load(context, inside, address, fields.data, transfer.words()),
            Direction::Atomic(_) if inside.size < size => Ok(()),
            _ if inside.size == 0 => Ok(()),
            _ => modify(context, inside, address, fields.data),
        }
    })
}

/// Nearly all are of this kind, for which the size is then a constant.
fn plain_load<const WORDS: usize>(
    transfer: Transfer,
    fields: ScalarMemoryFields,
) -> Option<Operation> {
    operation(move |context| {
        let (address, _) = locate(context.wave, Base::Pointer, &fields, 4)?;
        load(context, Transfer { size: 4 * WORDS, ..transfer }, address, fields.data, WORDS)
    })
}

/// The address, and how many bytes from there are in range. Each part of the address is rounded
/// down to a multiple of `unit` before they are added.
#[inline(always)]
fn locate(
    wave: &Wave,
    base: Base,
    fields: &ScalarMemoryFields,
    unit: u64,
) -> Result<(u64, u64), Stop> {
    let aligned = -(unit as i64);
    let register = i64::from(fields.offset_register.map_or(0, |register| wave.scalar(register)));
    let scale = if matches!(base, Base::Scratch) { 64 } else { 1 };
    let offset = ((register * scale) & aligned) + (i64::from(fields.offset) & aligned);
    let (start, room) = match base {
        Base::Pointer | Base::Scratch => (wave.scalar_pair(fields.base), u64::MAX),
        Base::Buffer if offset < 0 => {
            return Err(Stop::not_modelled("a scalar buffer access at a negative offset"));
        }
        Base::Buffer => {
            let buffer = Resource::read(wave, fields.base);
            let size = u64::from(buffer.records) * u64::from(buffer.stride.max(1));
            (buffer.base, size.saturating_sub(offset as u64))
        }
    };
    Ok(((start & aligned as u64).wrapping_add_signed(offset), room))
}

/// Loads kernel arguments for a starting wave, as a scalar load would.
pub(crate) fn preload(context: &mut Context, address: u64, first: u8, words: usize) -> Flow {
    let transfer =
        Transfer { direction: Direction::Load, size: 4 * words, cache: CacheBits::default() };
    load(context, transfer, address, first, words)
}

/// Fills `words` registers; those past the transfer's size get 0.
#[inline(always)]
fn load(context: &mut Context, transfer: Transfer, address: u64, first: u8, words: usize) -> Flow {
    let mut buffer = [0; 64];
    let bytes = &mut buffer[..transfer.size];
    let memory = &mut context.memory;
    if !bytes.is_empty() {
        memory.note(transfer, address);
        let access = memory.describe(transfer, Path::Scalar, address);
        match memory.checked {
            true => memory.load_scalar(&access, bytes)?,
            false => memory.read(&mut { Mapping::EMPTY }, address, bytes),
        }
        .map_err(|address| {
            Stop::wave_fault(FaultKind::Memory { address, access: AccessKind::Read })
        })?;
    }
    for (register, word) in (first..).zip(&buffer.as_chunks().0[..words]) {
        context.wave.set_scalar(register, u32::from_le_bytes(*word));
    }
    Ok(())
}

/// A store or an atomic, done as if by lane 0.
fn modify(context: &mut Context, transfer: Transfer, address: u64, first: u8) -> Flow {
    let staging = &mut context.staging.memory;
    staging.addresses.0[0] = address;
    for (register, word) in (first..).zip(&mut staging.data) {
        word[0] = context.wave.scalar(register);
    }
    context.memory.transfer(
        context.simd.plain(),
        transfer,
        Path::Scalar,
        &staging.addresses,
        1,
        &mut staging.data,
    )?;
    if transfer.cache.returns {
        for (register, word) in (first..).zip(&staging.data[..transfer.words()]) {
            context.wave.set_scalar(register, word[0]);
        }
    }
    Ok(())
}
