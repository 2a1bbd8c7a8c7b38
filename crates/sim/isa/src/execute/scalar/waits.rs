//! Waits, barriers and messages.

use std::mem;

use crate::execute::{Arrival, Operation, Stop, operation};
use crate::instruction::{Operand, ScalarFields};
use crate::{Family, Target};

const MESSAGE_INTERRUPT: u16 = 1;
/// From gfx11 on: a wave that is about to end gives up its vector registers.
const MESSAGE_RELEASE_REGISTERS: u16 = 3;
const MESSAGE_REAL_TIME: u8 = 131;
/// gfx12's number for the barrier of a whole workgroup.
const WORKGROUP_BARRIER: i8 = -1;

/// Whether it has no effect where every instruction completes before the next, and nothing traces
/// or debugs the wave.
pub(in crate::execute) fn is_idle(name: &str, fields: &ScalarFields, target: Target) -> bool {
    // The bits of `s_waitcnt` that count loads. With all set, it waits for none.
    let loads = if target.family() == Family::Gfx9 { 0xc00f } else { 0xfc00 };
    match name.trim_start_matches("s_") {
        "waitcnt" => fields.immediate & loads == loads,
        "sendmsg" => target.is_rdna() && fields.immediate == MESSAGE_RELEASE_REGISTERS,
        "nop"
        | "wakeup"
        | "setprio"
        | "icache_inv"
        | "incperflevel"
        | "decperflevel"
        | "version"
        | "clause"
        | "delay_alu"
        | "singleuse_vdst"
        | "set_inst_prefetch_distance" => true,
        name if waits_for_loads(name) => false,
        name => {
            ["wait", "ttracedata", "cbranch_cdbg"].iter().any(|family| name.starts_with(family))
        }
    }
}

fn waits_for_loads(name: &str) -> bool {
    matches!(name, "waitcnt" | "waitcnt_vmcnt" | "wait_loadcnt" | "wait_loadcnt_dscnt")
}

/// For an instruction that is not idle.
pub(super) fn bind(name: &str, fields: &ScalarFields) -> Option<Operation> {
    let ScalarFields { destination, immediate, sources } = *fields;
    let arrive = |arrival| operation(move |_| Err(Stop::Arrive(arrival)));
    let names_workgroup = sources[0] == Operand::Integer(WORKGROUP_BARRIER);
    match name {
        "barrier" => arrive(Arrival::Waiting),
        "barrier_signal" if names_workgroup => arrive(Arrival::GoingOn),
        "barrier_signal_isfirst" if names_workgroup => arrive(Arrival::Asking),
        "barrier_wait" if immediate == WORKGROUP_BARRIER as u16 => {
            operation(
                |context| if context.wave.pass_barrier() { Ok(()) } else { Err(Stop::Barrier) },
            )
        }
        "sleep" | "sleep_var" => operation(|_| Err(Stop::Sleep)),
        "sendmsg" if immediate & 0x8f == MESSAGE_INTERRUPT => operation(|context| {
            context.memory.device.interrupt(context.wave.m0());
            Ok(())
        }),
        "sendmsg_rtn_b32" | "sendmsg_rtn_b64" if immediate as u8 == MESSAGE_REAL_TIME => {
            let words = if name.ends_with("b64") { 2 } else { 1 };
            operation(move |context| {
                let time = context.memory.device.real_time_clock();
                (0..words).for_each(|at| {
                    context.wave.set_scalar(destination + at, (time >> (32 * at)) as u32)
                });
                Ok(())
            })
        }
        _ if name.starts_with("sendmsg") && name != "sendmsghalt" => {
            operation(|_| Err(Stop::not_modelled("this message")))
        }
        // On hardware the waves leave a barrier together, and a load takes hundreds of cycles. rocPRIM
        // counts on that: one wave overwrites LDS after a load, while the others have yet to read it.
        _ if waits_for_loads(name) => operation(|context| {
            if mem::take(&mut context.wave.has_left_barrier) { Err(Stop::Stall) } else { Ok(()) }
        }),
        _ => None,
    }
}
