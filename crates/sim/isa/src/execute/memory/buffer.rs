//! MUBUF instructions: memory behind a resource descriptor, scratch included.

use super::action::Action;
use super::direct::{self, Space};
use super::resource::Resource;
use super::swizzled::{SCRATCH_COLUMNS, Swizzle};
use super::{Direction, Transfer, caches, texture};
use crate::execute::source::{Type, Uniform};
use crate::execute::{Context, Flow, Operation, Stop, operation, vectorised_for_one};
use crate::instruction::BufferFields;
use crate::lanes::{LANE_INDEX, Lanes, ZERO};
use crate::{Path, Target};

pub(in crate::execute) fn bind(
    name: &str,
    fields: BufferFields,
    target: Target,
) -> Option<Operation> {
    if fields.reports_status || (name.contains("_lds_") && !fields.to_lds) {
        return None;
    }
    if let Some((direction, channels)) = name.split_once("_format_") {
        return texture::bind_formatted(direction.ends_with("store"), channels, fields);
    }
    let name = name.strip_prefix("buffer_")?;
    if name.starts_with("wb") || name.contains("inv") {
        return caches::bind(name, fields.cache.scope);
    }
    let action = Action::parse(name, fields.cache, target)?;
    if fields.to_lds && !action.fits_lds() {
        return None;
    }
    let scalar_offset = Uniform::new(fields.scalar_offset, Type::B32)?;
    let general = vectorised_for_one(
        #[inline(always)]
        move |context| run(context, &fields, scalar_offset, action),
    );
    if fields.to_lds || fields.index.is_some() || !action.is_usual_for_global() {
        return operation(general);
    }
    direct::operation(
        action.transfer,
        fields.data,
        #[inline(always)]
        move |context, offsets| {
            locate(context, &fields, scalar_offset, action.transfer.size, offsets)
        },
        general,
    )
}

/// For lanes that are all in range of a buffer of plain bytes.
#[inline(always)]
fn locate(
    Context { wave, simd, .. }: &Context,
    fields: &BufferFields,
    scalar_offset: Uniform,
    size: usize,
    offsets: &mut Lanes,
) -> Option<Space> {
    let (resource, scalar_offset) =
        (Resource::read(wave, fields.resource).unformatted(), scalar_offset.word(wave));
    let limit = resource.limit(fields, scalar_offset).ok().filter(|_| !resource.per_lane)?;
    *offsets = *fields.lane_offset.map_or(&ZERO, |register| wave.vector(register));
    offsets.iter_mut().for_each(|offset| *offset = offset.wrapping_add(fields.offset));
    let is_in_range = wave.exec() & !limit.admits(*simd, &ZERO, offsets, size) == 0;
    is_in_range.then(|| Space::Global(resource.base.wrapping_add(scalar_offset.into())))
}

#[inline(always)]
fn run(context: &mut Context, fields: &BufferFields, offset: Uniform, action: Action) -> Flow {
    let resource = Resource::read(context.wave, fields.resource).unformatted();
    action.send(context.wave, fields.data, &mut context.staging.memory.data);
    let by_word = !matches!(action.transfer.direction, Direction::Atomic(_));
    access(context, fields, resource, offset, action.transfer, by_word)?;
    if fields.to_lds {
        return action.receive_in_lds(context, context.wave.m0(), fields.offset);
    }
    action.receive(context.simd, context.wave, fields.data, &mut context.staging.memory.data);
    Ok(())
}

/// Moves the staged data, and gives the lanes that were wholly in range. Out of range, data reads
/// as 0 and is not written: a word at a time if `by_word`, and otherwise as a whole.
#[inline(always)]
pub(super) fn access(
    context: &mut Context,
    fields: &BufferFields,
    resource: Resource,
    scalar_offset: Uniform,
    transfer: Transfer,
    by_word: bool,
) -> Result<u64, Stop> {
    let (wave, staging) = (&*context.wave, &mut context.staging.memory);
    let (width, exec, scalar_offset) = (wave.width, wave.exec(), scalar_offset.word(wave));
    if exec == 0 {
        return Ok(0);
    }
    let limit = resource.limit(fields, scalar_offset)?;
    let base = resource.base.wrapping_add(scalar_offset.into());
    // Only this sum wraps at 32 bits.
    let lane_offsets = fields.lane_offset.map_or(&ZERO, |register| wave.vector(register));
    staging.offsets.set_each(width, |lane| lane_offsets[lane].wrapping_add(fields.offset));

    if resource.swizzled {
        let row_shift = resource.row_shift;
        let narrow;
        let (columns, path) = if 1 << row_shift >= width.lanes() {
            (&SCRATCH_COLUMNS, Path::Scratch)
        } else {
            narrow = columns(resource);
            (&narrow, Path::Vector)
        };
        let swizzle = Swizzle { base, row_shift, columns, path };
        return swizzle
            .transfer(context.simd, context.memory, transfer, exec, staging)
            .map(|()| exec);
    }

    let own = if resource.per_lane { &LANE_INDEX } else { &ZERO };
    let indices = fields.index.map_or(own, |register| wave.vector(register));
    let (offsets, addresses, data) = (&staging.offsets, &mut staging.addresses, &mut staging.data);
    addresses.set_each(width, |lane| {
        let record = u64::from(indices[lane]) * u64::from(resource.stride);
        base.wrapping_add(record).wrapping_add(offsets[lane].into())
    });
    let whole = exec & limit.admits(context.simd, indices, offsets, transfer.size);
    context.memory.transfer(context.simd, transfer, Path::Vector, addresses, whole, data)?;
    if whole == exec {
        return Ok(whole);
    }

    // The other lanes lose their last word, until the rest fits.
    let mut left = exec & !whole;
    for words in (0..transfer.words()).rev() {
        data[words].merge(&ZERO, left);
        if by_word && words > 0 {
            let part = Transfer { size: 4 * words, ..transfer };
            let lanes = left & limit.admits(context.simd, indices, offsets, part.size);
            context.memory.transfer(context.simd, part, Path::Vector, addresses, lanes, data)?;
            left &= !lanes;
        }
    }
    Ok(whole)
}

/// Where each lane's first word is, if a row has fewer records than a wave has lanes.
#[cold]
fn columns(Resource { stride, row_shift, .. }: Resource) -> Lanes {
    Lanes(std::array::from_fn(|lane| {
        let (row, column) = (lane as u32 >> row_shift, lane as u32 & ((1 << row_shift) - 1));
        ((row * stride) << row_shift) + 4 * column
    }))
}
