//! Runs a wave beside its twin, which has other values for the bytes that were never set.
//!
//! So no instruction needs a rule for what its result depends on: masks, selects and shuffles all
//! come out exactly. The twin touches no memory. It gets the wave's loads from a tape.

use std::slice;

use crate::Decision;
use crate::code::Step;
use crate::execute::{Gang, Stop};
use crate::lanes::first;
use crate::wave::Wave;

/// What a twin does for an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Repeats,
    /// The instruction changes no register, and must not happen twice.
    Skips,
    /// It takes the wave's scalar registers, since the result would differ anyway.
    Copies,
}

impl Role {
    pub fn of(name: &str) -> Self {
        let is = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
        if is(&["s_memtime", "s_memrealtime", "s_sendmsg_rtn", "s_getreg"]) {
            Self::Copies
        } else if is(&["s_wait", "s_barrier", "s_sleep", "s_sendmsg", "s_endpgm", "ds_gws"]) {
            Self::Skips
        } else {
            Self::Repeats
        }
    }
}

/// Runs `step` in a gang of one wave, and tells whether that has stopped. A twin that has parted
/// from it is gone.
pub(crate) fn run(gang: &mut Gang, step: &Step, twin: &mut Option<Box<Wave>>) -> bool {
    let Some(other) = twin else { return (step.operation)(gang) };
    gang.memory.tape.record();
    let has_stopped = (step.operation)(gang);
    match step.role {
        Role::Copies => other.copy_scalars(&gang.waves[0]),
        Role::Repeats if matches!(gang.stops[0], None | Some(Stop::Jump(_))) => {
            if let Some((lane, decision)) = repeat(gang, step, other) {
                gang.memory
                    .tell(|checker, wave| checker.parted(wave, lane as u32, step.pc, decision));
                *twin = None;
            }
        }
        _ => {}
    }
    gang.memory.tape.stop();
    has_stopped
}

/// Gives the lane in which the twin parts from the wave, if it does, and over what.
fn repeat(gang: &mut Gang, step: &Step, twin: &mut Wave) -> Option<(usize, Decision)> {
    gang.memory.tape.replay();
    let Gang { waves, stops, lds, memory, staging, simd } = gang;
    let mut second = Gang {
        waves: slice::from_mut(twin),
        stops: Default::default(),
        lds,
        memory,
        staging,
        simd: *simd,
    };
    (step.operation)(&mut second);
    let exec = waves[0].exec();
    match (&stops[0], &second.stops[0]) {
        (_, Some(Stop::Fault(fault))) => {
            Some((fault.lane.unwrap_or(first(exec)), Decision::Address))
        }
        (_, Some(Stop::Parted(lane))) => Some((*lane, Decision::Address)),
        (Some(Stop::Jump(own)), Some(Stop::Jump(other))) if own == other => None,
        (None, None) => {
            let lanes = exec ^ second.waves[0].exec();
            (lanes != 0).then(|| (first(lanes), Decision::Branch))
        }
        _ => Some((first(exec), Decision::Branch)),
    }
}
