//! The instructions of the global wave sync unit.

use crate::FaultKind;
use crate::execute::{Operation, Stop, operation};
use crate::gws::Request;
use crate::instruction::LdsFields;
use crate::lanes::first;

pub(super) fn bind(name: &str, fields: LdsFields, illegal: FaultKind) -> Option<Operation> {
    let request = match name {
        "init" => Request::Init,
        "barrier" => Request::Barrier,
        "sema_v" => Request::Signal,
        "sema_br" => Request::SignalMany,
        "sema_p" => Request::Acquire,
        "sema_release_all" => Request::ReleaseAll,
        _ => return None,
    };
    operation(move |context| {
        context.memory.tell(|checker, wave| checker.grid_barrier(wave));
        let wave = &*context.wave;
        let unit = context.memory.device.global_wave_sync();
        let unit = unit.ok_or_else(|| Stop::wave_fault(illegal))?;
        let resource = (wave.m0() >> 16 & 0x3f) + u32::from(fields.offset);
        let value = wave.vector(fields.address)[first(wave.exec())];
        match unit.submit(request, resource, value) {
            Some(ticket) => Err(Stop::GlobalSync(Box::new(ticket))),
            None => Ok(()),
        }
    })
}
