//! What the device tells the host, and the events that this fires.

use std::sync::atomic::Ordering::{Acquire, SeqCst};

use sim_gpu::{Host, MemoryFault, PAGE_BYTES};
use sim_machine::Counter;

use super::event::Kind;
use super::{EMPTY_MAILBOX, Events, IDS, MAILBOXES};

impl Events {
    /// Tells the host that the GPU with this number has been reset.
    pub fn reset_gpu(&self, gpu: usize) {
        self.reset_gpu_id.store(self.gpu_ids[gpu], SeqCst);
        self.fire_all(Kind::HardwareException);
    }

    fn fire_all(&self, kind: Kind) {
        let listeners = (MAILBOXES..IDS).filter(|&id| self.events[id as usize].kind() == kind);
        listeners.for_each(|id| self.fire(id));
    }
}

impl Host for Events {
    fn interrupt(&self, hint: u32) {
        self.counters.add(Counter::Interrupts, 1);
        let Some(mailboxes) = self.mailboxes() else { return };
        let deliver = |id: u32| {
            let Some(mailbox) = mailboxes.get(id as usize) else { return false };
            let has_mail = mailbox.load(Acquire) != EMPTY_MAILBOX;
            if has_mail {
                mailbox.store(EMPTY_MAILBOX, SeqCst);
                self.fire(id);
            }
            has_mail
        };
        // Like the real driver, look at every mailbox when the hint leads to none.
        if !deliver(hint) {
            (1..self.signal_limit.load(Acquire)).for_each(|id| _ = deliver(id));
        }
    }

    fn queue_error(&self, event: u32) {
        _ = self.set(&event);
    }

    fn memory_fault(&self, gpu: usize, fault: MemoryFault) {
        let (not_present, read_only) = (u64::from(!fault.read_only), u64::from(fault.read_only));
        // The hardware knows only the page.
        let page = fault.address & !(PAGE_BYTES - 1);
        *self.fault.lock() = [not_present | read_only << 32, 0, page, self.gpu_ids[gpu].into()];
        self.fire_all(Kind::MemoryFault);
    }
}
