//! Branches, calls, traps and the execution mask.

use crate::FaultKind;
use crate::execute::source::{Type, Uniform};
use crate::execute::{Operation, Stop, nothing, on_wave, operation};
use crate::instruction::{EXEC, ScalarFields, VCC};
use crate::wave::Wave;

/// `llvm.debugtrap`, from which the trap handler returns at once if no debugger is attached.
const DEBUG_TRAP: u8 = 3;

pub(super) fn bind(name: &str, fields: &ScalarFields, next: u64) -> Option<Operation> {
    let ScalarFields { destination, immediate, .. } = *fields;
    let target = next.wrapping_add_signed(i64::from(immediate as i16) * 4);
    let kind = if name.ends_with("b32") { Type::B32 } else { Type::B64 };
    let source = Uniform::new(fields.sources[0], kind);
    let call = |target: Uniform| {
        operation(move |context| {
            let target = target.pair(context.wave);
            context.wave.set_scalar_pair(destination, next);
            Err(Stop::Jump(target))
        })
    };
    match name {
        "branch" => branch(target, |_| true),
        "cbranch_scc0" => branch(target, |wave| !wave.scc),
        "cbranch_scc1" => branch(target, |wave| wave.scc),
        "cbranch_vccz" => branch(target, |wave| wave.mask(VCC) == 0),
        "cbranch_vccnz" => branch(target, |wave| wave.mask(VCC) != 0),
        "cbranch_execz" => branch(target, |wave| wave.exec() == 0),
        "cbranch_execnz" => branch(target, |wave| wave.exec() != 0),
        "getpc_b64" => on_wave(move |wave| wave.set_scalar_pair(destination, next)),
        "setpc_b64" => {
            let target = source?;
            operation(move |context| Err(Stop::Jump(target.pair(context.wave))))
        }
        "swappc_b64" => call(source?),
        "call_b64" => call(Uniform::Constant(target)),
        "endpgm" | "endpgm_saved" | "endpgm_ordered_ps_done" => operation(|_| Err(Stop::End)),
        "trap" if immediate as u8 == DEBUG_TRAP => nothing(),
        "trap" => {
            operation(move |_| Err(Stop::wave_fault(FaultKind::Trap { id: immediate as u8 })))
        }
        _ => change_exec(name, source?, destination),
    }
}

fn branch(target: u64, taken: impl Fn(&Wave) -> bool + Send + 'static) -> Option<Operation> {
    operation(move |context| if taken(context.wave) { Err(Stop::Jump(target)) } else { Ok(()) })
}

fn change_exec(name: &str, source: Uniform, destination: u8) -> Option<Operation> {
    let (name, size) = name.rsplit_once('_')?;
    let (logic, saves_old) = match name.split_once('_')? {
        (logic, "saveexec") => (logic, true),
        (logic, "wrexec") => (logic, false),
        _ => return None,
    };
    let combine: fn(u64, u64) -> u64 = match logic {
        "and" => |source, exec| source & exec,
        "or" => |source, exec| source | exec,
        "xor" => |source, exec| source ^ exec,
        "andn1" => |source, exec| !source & exec,
        "andn2" => |source, exec| source & !exec,
        "orn1" => |source, exec| !source | exec,
        "orn2" => |source, exec| source | !exec,
        "nand" => |source, exec| !(source & exec),
        "nor" => |source, exec| !(source | exec),
        "xnor" => |source, exec| !(source ^ exec),
        _ => return None,
    };
    if size == "b32" {
        return on_wave(move |wave| {
            let old = wave.scalar(EXEC);
            let new = combine(source.word(wave).into(), old.into()) as u32;
            wave.set_scalar(EXEC, new);
            wave.set_scalar(destination, if saves_old { old } else { new });
            wave.scc = wave.scalar(EXEC) != 0;
        });
    }
    on_wave(move |wave| {
        let old = wave.scalar_pair(EXEC);
        let new = combine(source.pair(wave), old);
        wave.set_scalar_pair(EXEC, new);
        wave.set_scalar_pair(destination, if saves_old { old } else { new });
        wave.scc = wave.scalar_pair(EXEC) != 0;
    })
}
