//! DS instructions on LDS. Those that use the lane crossbar or global wave sync are passed on.

use super::action::Action;
use super::direct::{self, Space};
use super::{Direction, Staging, Transfer, atomic, crossbar, wave_sync};
use crate::execute::{
    Context, Flow, Operation, nothing, operation, vectorised, vectorised_for_one,
};
use crate::instruction::{CacheBits, LdsFields};
use crate::lanes::{LANES, Lanes, ZERO, first};
use crate::wave::Wave;
use crate::{FaultKind, Target};

pub(in crate::execute) fn bind(
    name: &str,
    fields: LdsFields,
    target: Target,
    illegal: FaultKind,
) -> Option<Operation> {
    let name = name.strip_prefix("ds_")?;
    // Of the global data share, compute queues get only the wave sync unit.
    if fields.global != name.starts_with("gws_") {
        return None;
    }
    if let Some(request) = name.strip_prefix("gws_") {
        return wave_sync::bind(request, fields, illegal);
    }
    let (verb, format) = name.split_once('_').unwrap_or((name, ""));
    let format = format.strip_prefix("addtid_").unwrap_or(format);
    let by_lane = name.contains("addtid");
    let moving = |direction| Action::moving(direction, format, CacheBits::default());
    let atomic = |verb, format| atomic_transfer(verb, format, target);
    match verb {
        "nop" => nothing(),
        "read" => single(moving(Direction::Load)?, fields, by_lane),
        "write" => single(moving(Direction::Store)?, fields, by_lane),
        "read2" | "read2st64" => double(moving(Direction::Load)?, fields, verb),
        "write2" | "write2st64" => double(moving(Direction::Store)?, fields, verb),
        "wrxchg2" | "wrxchg2st64" => exchange_two(fields, verb, atomic("wrxchg", format)?),
        "append" => counter(fields, atomic("add", "u32")?),
        "consume" => counter(fields, atomic("sub", "u32")?),
        "permute" | "bpermute" | "swizzle" => crossbar::bind(name, fields, target),
        "pk" => {
            let format = format.strip_prefix("add_")?;
            update(fields, atomic("pk_add", format)?, format.starts_with("rtn"))
        }
        _ => update(fields, atomic(verb, format)?, format.starts_with("rtn")),
    }
}

fn atomic_transfer(verb: &str, format: &str, target: Target) -> Option<Transfer> {
    let kind = format.strip_prefix("rtn_").unwrap_or(format);
    let (update, size) = atomic::typed(verb, kind, target)?;
    Some(Transfer { direction: Direction::Atomic(update), size, cache: CacheBits::default() })
}

/// Moves the staged data from word `word` on, at `offset` past the address register.
#[inline(always)]
fn access(
    context: &mut Context,
    transfer: Transfer,
    address: u16,
    offset: u32,
    word: usize,
) -> Flow {
    let Staging { offsets, data, .. } = &mut context.staging.memory;
    let addresses = context.wave.vector(address);
    offsets.set_each(context.wave.width, |lane| addresses[lane].wrapping_add(offset));
    let exec = context.wave.exec();
    context.lds.transfer(context.simd, transfer, context.memory, offsets, exec, &mut data[word..])
}

fn single(action: Action, fields: LdsFields, by_lane: bool) -> Option<Operation> {
    let offset = u32::from(fields.offset);
    let general = vectorised_for_one(
        #[inline(always)]
        move |context| {
            action.send(context.wave, fields.data[0], &mut context.staging.memory.data);
            if by_lane {
                let Staging { offsets, data, .. } = &mut context.staging.memory;
                let base = (context.wave.m0() & 0xffff) + offset;
                offsets.set_each(context.wave.width, |lane| base + 4 * lane as u32);
                let exec = context.wave.exec();
                context.lds.transfer(
                    context.simd,
                    action.transfer,
                    context.memory,
                    offsets,
                    exec,
                    data,
                )?;
            } else {
                access(context, action.transfer, fields.address, offset, 0)?;
            }
            action.receive(
                context.simd,
                context.wave,
                fields.destination,
                &mut context.staging.memory.data,
            );
            Ok(())
        },
    );
    if by_lane || !action.is_plain() {
        return operation(general);
    }
    let data = if matches!(action.transfer.direction, Direction::Load) {
        fields.destination
    } else {
        fields.data[0]
    };
    direct::operation(
        action.transfer,
        data,
        #[inline(always)]
        move |context, offsets| {
            *offsets = *context.wave.vector(fields.address);
            offsets.iter_mut().for_each(|lane| *lane = lane.wrapping_add(offset));
            Some(Space::Lds)
        },
        general,
    )
}

/// The byte offsets of an instruction with two addresses.
fn two_offsets(fields: LdsFields, verb: &str, size: usize) -> [u32; 2] {
    let unit = size as u32 * if verb.ends_with("st64") { 64 } else { 1 };
    fields.offset.to_le_bytes().map(|offset| u32::from(offset) * unit)
}

fn double(action: Action, fields: LdsFields, verb: &str) -> Option<Operation> {
    let offsets = two_offsets(fields, verb, action.transfer.size);
    let words = action.transfer.words();
    // Equal offsets name one address, which gets the first value.
    let values = if offsets[0] == offsets[1] { [fields.data[0]; 2] } else { fields.data };
    vectorised(
        #[inline(always)]
        move |context| {
            for (half, offset) in offsets.into_iter().enumerate() {
                let data = &mut context.staging.memory.data[half * words..];
                action.send(context.wave, values[half], data);
                access(context, action.transfer, fields.address, offset, half * words)?;
            }
            for word in [0, words] {
                let data = &mut context.staging.memory.data[word..];
                action.receive(context.simd, context.wave, fields.destination + word as u16, data);
            }
            Ok(())
        },
    )
}

/// An atomic on the operand registers `data`; gives the old values.
fn run_atomic(
    context: &mut Context,
    transfer: Transfer,
    address: u16,
    offset: u32,
    data: [u16; 2],
) -> Flow {
    let words = transfer.words();
    for (index, staged) in context.staging.memory.data[..2 * words].iter_mut().enumerate() {
        *staged = *context.wave.vector(data[index / words] + (index % words) as u16);
    }
    access(context, transfer.in_lds(context.wave.mode), address, offset, 0)
}

fn write_back(wave: &mut Wave, destination: u16, values: &[Lanes]) {
    let exec = wave.exec();
    for (register, value) in (destination..).zip(values) {
        wave.vector_mut(register).merge(value, exec);
    }
}

fn update(fields: LdsFields, mut transfer: Transfer, returns: bool) -> Option<Operation> {
    transfer.cache.returns = returns;
    let returned = if returns { transfer.words() } else { 0 };
    operation(move |context| {
        run_atomic(context, transfer, fields.address, fields.offset.into(), fields.data)?;
        write_back(context.wave, fields.destination, &context.staging.memory.data[..returned]);
        Ok(())
    })
}

fn exchange_two(fields: LdsFields, verb: &str, transfer: Transfer) -> Option<Operation> {
    let (offsets, words) = (two_offsets(fields, verb, transfer.size), transfer.words());
    if offsets[0] == offsets[1] {
        return None;
    }
    operation(move |context| {
        let mut old = [ZERO; 4];
        for (half, old) in old.chunks_mut(words).take(2).enumerate() {
            run_atomic(context, transfer, fields.address, offsets[half], [fields.data[half]; 2])?;
            old.copy_from_slice(&context.staging.memory.data[..words]);
        }
        write_back(context.wave, fields.destination, &old[..2 * words]);
        Ok(())
    })
}

/// Moves a counter by the number of active lanes, each of which gets its old value.
fn counter(fields: LdsFields, transfer: Transfer) -> Option<Operation> {
    operation(move |context| {
        let Staging { offsets, data, .. } = &mut context.staging.memory;
        let exec = context.wave.exec();
        let lane = first(exec);
        offsets[lane] = (context.wave.m0() & 0xffff) + u32::from(fields.offset);
        data[0][lane] = exec.count_ones();
        context.lds.transfer(
            context.simd,
            transfer,
            context.memory,
            offsets,
            exec & 1 << lane,
            data,
        )?;
        write_back(context.wave, fields.destination, &[Lanes([data[0][lane]; LANES])]);
        Ok(())
    })
}
