//! MUBUF instructions: memory behind a resource descriptor, scratch included.

use super::action::Action;
use super::swizzled::{SCRATCH_COLUMNS, Swizzle};
use super::{Direction, Transfer, texture};
use crate::execute::source::{Type, Uniform};
use crate::execute::{Context, Flow, Operation, nothing, operation};
use crate::instruction::{BufferFields, Scope};
use crate::lanes::{Lanes, ZERO, active, filter};
use crate::wave::Wave;
use crate::{CacheOperation, LANES, Path, Target};

/// A buffer resource descriptor, from four scalar registers.
#[derive(Clone, Copy)]
pub(super) struct Resource {
    pub base: u64,
    pub stride: u32,
    pub records: u32,
    swizzled: bool,
    /// Records that are interleaved when swizzled, as a power of two.
    row_shift: u32,
    /// Each lane adds its number to the index.
    per_lane: bool,
}

impl Resource {
    #[inline(always)]
    pub fn read(wave: &Wave, register: u8) -> Self {
        let [second, records, fourth] = [1, 2, 3].map(|word| wave.scalar(register + word));
        Self {
            base: wave.scalar_pair(register) & ((1 << 48) - 1),
            stride: second >> 16 & 0x3fff,
            records,
            swizzled: second >> 31 != 0,
            row_shift: 3 + (fourth >> 21 & 3),
            per_lane: fourth >> 23 & 1 != 0,
        }
    }
}

pub(super) fn cache_operation(cache: CacheOperation) -> Option<Operation> {
    operation(move |context| {
        context.memory.cache(cache);
        Ok(())
    })
}

fn cache_instruction(name: &str, scope: Scope) -> Option<Operation> {
    cache_operation(match (name, scope) {
        ("wbl2", Scope::System) => CacheOperation::WriteBackL2,
        ("wbl2", Scope::Agent) => CacheOperation::WriteBackDieL2,
        ("invl2", _) | ("inv", Scope::System) => CacheOperation::InvalidateL2,
        ("inv", Scope::Agent) => CacheOperation::InvalidateDieL2,
        ("wbinvl1" | "wbinvl1_vol", _) | ("inv", Scope::Workgroup) => {
            CacheOperation::InvalidateVectorL1
        }
        // Within these scopes, everybody has the same caches.
        _ => return nothing(),
    })
}

pub(in crate::execute) fn bind(
    name: &str,
    fields: BufferFields,
    target: Target,
) -> Option<Operation> {
    if let Some((direction, channels)) = name.split_once("_format_") {
        return texture::bind_formatted(direction.ends_with("store"), channels, fields);
    }
    let name = name.strip_prefix("buffer_")?;
    if name.starts_with("wb") || name.starts_with("inv") {
        return cache_instruction(name, fields.cache.scope);
    }
    let action = Action::parse(name, fields.cache, target)?;
    if fields.to_lds && !action.fits_lds() {
        return None;
    }
    let scalar_offset = Uniform::new(fields.scalar_offset, Type::B32)?;
    operation(move |context| {
        context.simd.run(
            context,
            #[inline(always)]
            |context| run(context, &fields, scalar_offset, action),
        )
    })
}

/// Stages each lane's offset, and returns the buffer that they are offsets into.
#[inline(always)]
pub(super) fn locate(context: &mut Context, fields: &BufferFields, offset: Uniform) -> Resource {
    let (wave, staging) = (&*context.wave, &mut context.staging.memory);
    let mut resource = Resource::read(wave, fields.resource);
    resource.base = resource.base.wrapping_add(offset.word(wave).into());
    let lane_offsets = fields.lane_offset.map_or(&ZERO, |register| wave.vector(register));
    staging.offsets.set_each(|lane| lane_offsets[lane].wrapping_add(fields.offset));
    resource
}

#[inline(always)]
fn run(context: &mut Context, fields: &BufferFields, offset: Uniform, action: Action) -> Flow {
    let resource = locate(context, fields, offset);
    let (wave, staging) = (&*context.wave, &mut context.staging.memory);
    action.send(wave, fields.data, &mut staging.data);

    let Resource { base, row_shift, swizzled, per_lane, .. } = resource;
    if swizzled && per_lane && fields.index.is_none() && 1 << row_shift == LANES {
        // Scratch, which has no bounds.
        let swizzle = Swizzle { base, row_shift, columns: &SCRATCH_COLUMNS, path: Path::Scratch };
        swizzle.transfer(&mut context.memory, action.transfer, wave.exec(), staging)?;
    } else {
        bounded(context, fields, resource, action.transfer, false)?;
    }
    if fields.to_lds {
        return action.receive_in_lds(context, fields.offset);
    }
    action.receive(context.wave, fields.data, &mut context.staging.memory.data);
    Ok(())
}

/// Any buffer but scratch. Out of range, a word reads as 0 and is not written. A texel is in
/// range as a whole or not at all.
pub(super) fn bounded(
    context: &mut Context,
    fields: &BufferFields,
    resource: Resource,
    transfer: Transfer,
    texel: bool,
) -> Flow {
    let (wave, staging) = (&*context.wave, &mut context.staging.memory);
    let Resource { base, stride, records, row_shift, .. } = resource;
    let mut indices = fields.index.map_or(ZERO, |register| *wave.vector(register));
    if resource.per_lane {
        (0..).zip(indices.iter_mut()).for_each(|(lane, index)| *index = index.wrapping_add(lane));
    }
    let mut columns = Lanes::default();
    columns.set_each(|lane| {
        let (row, column) = (indices[lane] >> row_shift, indices[lane] & ((1 << row_shift) - 1));
        (row.wrapping_mul(stride) << row_shift).wrapping_add(4 * column)
    });

    let whole = matches!(transfer.direction, Direction::Atomic(_));
    let piece = if whole { transfer } else { Transfer { size: transfer.size.min(4), ..transfer } };
    for word in 0..transfer.size / piece.size {
        let offsets = &staging.offsets;
        let needed = if texel { transfer.size - 4 * word } else { piece.size };
        let inside = filter(wave.exec(), |lane| match fields.index {
            Some(_) if stride != 0 => indices[lane] < records,
            None if resource.per_lane => true,
            _ => u64::from(offsets[lane]) + needed as u64 <= records.into(),
        });
        // The piece is moved in the first staged word.
        staging.data.swap(0, word);
        if resource.swizzled {
            let swizzle = Swizzle { base, row_shift, columns: &columns, path: Path::Vector };
            swizzle.transfer(&mut context.memory, piece, inside, staging)?;
        } else {
            staging.addresses.set_each(|lane| {
                let record = u64::from(indices[lane]) * u64::from(stride);
                base.wrapping_add(record).wrapping_add(offsets[lane].into())
            });
            let (addresses, data) = (&staging.addresses, &mut staging.data);
            context.memory.transfer(piece, Path::Vector, addresses, inside, data)?;
        }
        active(!inside).for_each(|lane| piece.set_value(&mut staging.data, lane, 0));
        staging.data.swap(0, word);
        staging.offsets.update(|offset| offset.wrapping_add(4));
    }
    Ok(())
}
