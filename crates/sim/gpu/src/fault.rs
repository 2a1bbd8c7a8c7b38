//! Why a queue stops, and how the host hears of it.

use std::sync::atomic::Ordering::SeqCst;

use sim_isa::{AccessKind, Fault, FaultKind};
use sim_machine::Counter;

use crate::aql::{Control, Signal};
use crate::symbols::Code;
use crate::{Bus, Device, MemoryFault, Queue, QueueKind};

/// GPU addresses have 48 bits. An access beyond them never reaches the page table.
const ADDRESS_LIMIT: u64 = 1 << 48;

/// Fields of the context-save area's header.
const ERROR_PAYLOAD_ADDRESS: u64 = 24;
const ERROR_EVENT: u64 = 32;

/// What ends a queue.
#[derive(Debug)]
pub(crate) enum Stop {
    Memory(MemoryFault),
    /// With an explanation for stderr, where the host could not work out the cause from the code.
    Error(QueueError, Option<String>),
}

/// The driver's exception codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QueueError {
    Trap = 2,
    IllegalInstruction = 4,
    Aperture = 6,
    Dimensions = 16,
    GroupSegmentSize = 17,
    Code = 18,
    Packet = 20,
    WorkgroupSize = 21,
    Registers = 22,
    VendorPacket = 23,
}

impl From<MemoryFault> for Stop {
    fn from(fault: MemoryFault) -> Self {
        Self::Memory(fault)
    }
}

impl QueueError {
    pub fn because(self, explanation: impl Into<String>) -> Stop {
        Stop::Error(self, Some(explanation.into()))
    }

    /// How firmware without exception events reports it, through the queue's inactive signal.
    fn inactive_signal_value(self) -> u64 {
        match self {
            Self::Dimensions => 2,
            Self::GroupSegmentSize => 4,
            Self::Code => 8,
            Self::Packet => 32,
            Self::WorkgroupSize => 64,
            Self::Registers => 128,
            Self::VendorPacket => 256,
            Self::Aperture => 0x2000_0000,
            Self::IllegalInstruction => 0x4000_0000,
            Self::Trap => 0x8000_0000,
        }
    }
}

impl Stop {
    /// What the fault of a wave means for its queue.
    #[cold]
    pub fn of_wave(bus: &mut Bus<'_>, fault: &Fault, code: Code) -> Self {
        let error = match fault.kind {
            FaultKind::Memory { address, access } => {
                let is_write = matches!(access, AccessKind::Write | AccessKind::Atomic);
                let read_only = is_write && bus.region(address).is_some_and(|page| !page.writable);
                return Self::Memory(MemoryFault { address, read_only });
            }
            FaultKind::Trap { .. } => return Self::Error(QueueError::Trap, None),
            FaultKind::IllegalInstruction { .. }
            | FaultKind::NotModelled { .. }
            | FaultKind::UndeclaredRegister { .. } => QueueError::IllegalInstruction,
            FaultKind::LdsOverrun { .. } => QueueError::Aperture,
        };
        error.because(format!("{} in {}", fault.kind, code.place(bus, Some(fault.pc))))
    }

    /// Stops `queue` and tells the host. The queue's unfinished packets never complete.
    pub fn report(self, device: &Device, bus: &mut Bus<'_>, queue: &Queue) {
        queue.stop();
        device.observers.iter().for_each(|observer| observer.stopped(queue, true));
        device.counters.add(Counter::Faults, 1);
        let is_aql = queue.layout().kind == QueueKind::Aql;
        let delivery = match self {
            Self::Memory(fault) if is_aql && fault.address >= ADDRESS_LIMIT => {
                raise(device, bus, queue, QueueError::Aperture)
            }
            Self::Memory(fault) => Err(fault),
            Self::Error(error, explanation) => {
                if let Some(explanation) = explanation {
                    eprintln!("rocdev: simulated GPU {}: {explanation}", queue.layout().gpu);
                }
                match is_aql {
                    true => raise(device, bus, queue, error),
                    // An SDMA queue has no error channel of its own.
                    false => Err(MemoryFault::not_present(queue.layout().ring)),
                }
            }
        };
        if let Err(fault) = delivery {
            device.host.memory_fault(queue.layout().gpu, fault);
        }
    }
}

fn raise(
    device: &Device,
    bus: &mut Bus<'_>,
    queue: &Queue,
    error: QueueError,
) -> Result<(), MemoryFault> {
    let header = queue.layout().context_save_area;
    let payload = if header == 0 { 0 } else { bus.read::<u64>(header + ERROR_PAYLOAD_ADDRESS)? };
    if payload == 0 {
        let signal = Signal(Control::of(queue).inactive_signal(bus)?);
        return signal.store(device, bus, error.inactive_signal_value());
    }
    let event = bus.read(header + ERROR_EVENT)?;
    bus.atomic64(payload)?.fetch_or(1 << (error as u32 - 1), SeqCst);
    device.host.queue_error(event);
    Ok(())
}
