//! The way that nearly every load and store takes in a run that is not checked: between registers and
//! one stretch of memory, with nothing staged.

use super::{Direction, Transfer};
use crate::execute::{Context, Flow, Operation, vectorised};
use crate::lanes::{Lanes, ZERO, first};

/// The memory that offsets are counted in.
pub(super) enum Space {
    Lds,
    /// From this address.
    Global(u64),
}

/// An operation that moves `transfer` from or to the registers from `data` on. `locate` gives the
/// offsets of the active lanes, of which there are some, unless `general` has to do the work.
pub(super) fn operation(
    transfer: Transfer,
    data: u16,
    locate: impl Fn(&Context, &mut Lanes) -> Option<Space> + Send + 'static,
    general: impl Fn(&mut Context) -> Flow + Send + 'static,
) -> Option<Operation> {
    let general = Box::new(general);
    match (transfer.direction, transfer.size) {
        (Direction::Load, 1) => sized::<1, true>(transfer, data, locate, general),
        (Direction::Load, 2) => sized::<2, true>(transfer, data, locate, general),
        (Direction::Load, 4) => sized::<4, true>(transfer, data, locate, general),
        (Direction::Load, 8) => sized::<8, true>(transfer, data, locate, general),
        (Direction::Load, 16) => sized::<16, true>(transfer, data, locate, general),
        (Direction::Store, 4) => sized::<4, false>(transfer, data, locate, general),
        (Direction::Store, 8) => sized::<8, false>(transfer, data, locate, general),
        (Direction::Store, 16) => sized::<16, false>(transfer, data, locate, general),
        _ => crate::execute::operation(general),
    }
}

fn sized<const SIZE: usize, const LOADS: bool>(
    transfer: Transfer,
    data: u16,
    locate: impl Fn(&Context, &mut Lanes) -> Option<Space> + Send + 'static,
    general: Box<dyn Fn(&mut Context) -> Flow + Send>,
) -> Option<Operation> {
    vectorised(
        #[inline(always)]
        move |context| {
            let direction = if LOADS { Direction::Load } else { Direction::Store };
            let transfer = Transfer { direction, size: SIZE, ..transfer };
            match attempt::<SIZE>(context, transfer, data, &locate) {
                Some(()) => Ok(()),
                None => general(&mut context.again()),
            }
        },
    )
}

#[inline(always)]
fn attempt<const SIZE: usize>(
    context: &mut Context,
    transfer: Transfer,
    data: u16,
    locate: &impl Fn(&Context, &mut Lanes) -> Option<Space>,
) -> Option<()> {
    let (lanes, simd, mut offsets) = (context.wave.exec(), context.simd, ZERO);
    if context.memory.checked || lanes == 0 {
        return None;
    }
    let stretch = match locate(context, &mut offsets)? {
        Space::Lds => context.lds.stretch(simd, &offsets, lanes, SIZE)?,
        Space::Global(base) => {
            context.memory.note(transfer, base.wrapping_add(offsets[first(lanes)].into()));
            context.memory.stretch(simd, transfer, base, &offsets, lanes)?
        }
    };
    let registers = context.wave.written_span(data, transfer.words())?;
    match transfer.direction {
        Direction::Load => stretch.load_all::<SIZE>(registers),
        _ => stretch.store_all::<SIZE>(registers),
    }
    Some(())
}
