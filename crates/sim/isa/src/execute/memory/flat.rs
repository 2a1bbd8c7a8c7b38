//! FLAT, GLOBAL and SCRATCH instructions.

use super::action::Action;
use super::direct::{self, Space};
use super::resource::Limit;
use super::swizzled::{SCRATCH_COLUMNS, Swizzle};
use super::{Direction, Transfer, caches, global, transposed};
use crate::execute::{Context, Flow, Operation, Stop, operation, vectorised_for_one};
use crate::instruction::{FlatFields, Segment};
use crate::lanes::{Lanes, ZERO, filter, first, join};
use crate::{Path, Target};

pub(in crate::execute) fn bind(
    name: &str,
    fields: FlatFields,
    target: Target,
) -> Option<Operation> {
    let name = name.split_once('_')?.1;
    if !name.contains('_') {
        return caches::bind(name, fields.cache.scope);
    }
    if let Some(format) = name.strip_prefix("load_tr_") {
        let action = Action::moving(Direction::Load, format, fields.cache)?;
        return operation(move |context| {
            transposed::check(context)?;
            context.simd = context.simd.plain();
            run(context, &fields, action, false)?;
            let words = &mut context.staging.memory.data[..action.transfer.words()];
            transposed::exchange(words);
            action.receive(context.simd, context.wave, fields.destination, words);
            Ok(())
        });
    }
    // Each lane's own part of the address is then four times its number.
    let by_lane = name.contains("addtid");
    let action = Action::parse(&name.replace("_addtid", ""), fields.cache, target)?;
    if by_lane && fields.scalar_address.is_none() {
        return None;
    }
    if fields.to_lds && (!action.fits_lds() || fields.segment == Segment::Flat) {
        return None;
    }
    let general = vectorised_for_one(
        #[inline(always)]
        move |context| run(context, &fields, action, by_lane),
    );
    let is_usual = !by_lane && !fields.to_lds && fields.segment != Segment::Scratch;
    if !is_usual || !action.is_usual_for_global() {
        return operation(general);
    }
    let data = if matches!(action.transfer.direction, Direction::Load) {
        fields.destination
    } else {
        fields.data
    };
    direct::operation(
        action.transfer,
        data,
        #[inline(always)]
        move |context, offsets| locate(context, &fields, offsets),
        general,
    )
}

/// For lanes whose addresses have one high word, which is no aperture's.
#[inline(always)]
fn locate(
    Context { wave, simd, .. }: &Context,
    fields: &FlatFields,
    offsets: &mut Lanes,
) -> Option<Space> {
    let base = match fields.scalar_address {
        Some(base) => wave.scalar_pair(base),
        None => {
            let (high, exec) = (wave.vector(fields.address + 1), wave.exec());
            let shared = high[first(exec)];
            let is_aperture = shared == wave.shared_aperture || shared == wave.private_aperture;
            if is_aperture || exec & !simd.lanes_within(high, shared, 1) != 0 {
                return None;
            }
            join(0, shared)
        }
    };
    *offsets = *wave.vector(fields.address);
    Some(Space::Global(base.wrapping_add_signed(fields.offset.into())))
}

#[inline(always)]
fn run(context: &mut Context, fields: &FlatFields, action: Action, by_lane: bool) -> Flow {
    action.send(context.wave, fields.data, &mut context.staging.memory.data);
    let exec = context.wave.exec();
    let global = match fields.segment {
        Segment::Global => exec,
        Segment::Flat => exec & !apertures(context, fields, action.transfer)?,
        Segment::Scratch => {
            stage_offsets(context, fields);
            return scratch(context, action.transfer, exec)
                .and_then(|()| finish(context, fields, action));
        }
    };

    let (wave, staging) = (&*context.wave, &mut context.staging.memory);
    let offset = i64::from(fields.offset) as u64;
    let low = if by_lane { &SCRATCH_COLUMNS } else { wave.vector(fields.address) };
    if let Some(base) = fields.scalar_address {
        let base = wave.scalar_pair(base).wrapping_add(offset);
        staging.addresses.set_each(wave.width, |lane| base.wrapping_add(low[lane].into()));
    } else {
        let high = wave.vector(fields.address + 1);
        staging
            .addresses
            .set_each(wave.width, |lane| join(low[lane], high[lane]).wrapping_add(offset));
    }
    let (addresses, data) = (&staging.addresses, &mut staging.data);
    context.memory.transfer(
        context.simd,
        action.transfer,
        Path::Vector,
        addresses,
        global,
        data,
    )?;
    finish(context, fields, action)
}

#[inline(always)]
fn finish(context: &mut Context, fields: &FlatFields, action: Action) -> Flow {
    if fields.to_lds {
        return action.receive_in_lds(context, context.wave.m0() & !3, fields.offset as u32);
    }
    action.receive(
        context.simd,
        context.wave,
        fields.destination,
        &mut context.staging.memory.data,
    );
    Ok(())
}

/// Serves the lanes whose flat addresses mean LDS or scratch, and tells which they were.
#[inline(always)]
fn apertures(context: &mut Context, fields: &FlatFields, transfer: Transfer) -> Result<u64, Stop> {
    let wave = &*context.wave;
    let high = wave.vector(fields.address + 1);
    let apertures = [wave.shared_aperture, wave.private_aperture];
    let mut any = false;
    wave.width.each(
        #[inline(always)]
        |lane| any |= (high[lane] == apertures[0]) | (high[lane] == apertures[1]),
    );
    if !any {
        return Ok(0);
    }
    let [shared, private] = apertures.map(|base| filter(wave.exec(), |lane| high[lane] == base));
    stage_offsets(context, fields);
    if shared != 0 {
        let staging = &mut context.staging.memory;
        let transfer = transfer.in_lds(context.wave.mode);
        context.lds.transfer(
            context.simd,
            transfer,
            context.memory,
            &staging.offsets,
            shared,
            &mut staging.data,
        )?;
    }
    if private != 0 {
        if matches!(transfer.direction, Direction::Atomic(_)) && transfer.size == 8 {
            return Err(Stop::not_modelled("a 64-bit flat atomic on scratch memory"));
        }
        scratch(context, transfer, private)?;
    }
    Ok(shared | private)
}

#[inline(always)]
fn stage_offsets(context: &mut Context, fields: &FlatFields) {
    let wave = &*context.wave;
    let shared = fields.scalar_address.map_or(0, |register| wave.scalar(register));
    let shared = shared.wrapping_add_signed(fields.offset);
    let own = if fields.uses_address { wave.vector(fields.address) } else { &ZERO };
    context.staging.memory.offsets.set_each(wave.width, |lane| shared.wrapping_add(own[lane]));
}

fn scratch(context: &mut Context, transfer: Transfer, lanes: u64) -> Flow {
    if let Some(bytes) = context.wave.scratch_limit {
        let (offsets, limit) = (&context.staging.memory.offsets, Limit::Bytes(bytes));
        let outside = lanes & !limit.admits(context.simd, &ZERO, offsets, transfer.size);
        if outside != 0 {
            let lane = first(outside);
            let address = join(offsets[lane], context.wave.private_aperture);
            return Err(global::fault(address, transfer.access(), lane));
        }
    }
    let swizzle = Swizzle {
        base: context.wave.scalar_pair(context.wave.scratch_base),
        row_shift: context.wave.width.lanes().ilog2(),
        columns: &SCRATCH_COLUMNS,
        path: Path::Scratch,
    };
    let memory = &mut *context.memory;
    context.simd.run_knowing(
        &mut context.staging.memory,
        #[inline(always)]
        |simd, staging| swizzle.transfer(simd, memory, transfer, lanes, staging),
    )
}
