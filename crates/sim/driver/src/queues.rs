//! Creating and changing queues.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use sim_gpu::{Queue, QueueKind, QueueLayout};
use sim_machine::Counter;

use crate::abi;
use crate::driver::Driver;
use crate::sys::{EBUSY, EFAULT, EINVAL, ENOMEM, Result};

#[derive(Default)]
pub struct Queues(Mutex<Table>);

#[derive(Default)]
struct Table {
    created: u32,
    /// Each queue and the slot of its doorbell, by id.
    live: BTreeMap<u32, (Arc<Queue>, usize)>,
}

impl Table {
    fn on_gpu(&self, gpu: usize) -> impl Iterator<Item = &(Arc<Queue>, usize)> {
        self.live.values().filter(move |(queue, _)| queue.layout().gpu == gpu)
    }
}

impl Queues {
    pub fn is_empty(&self) -> bool {
        self.0.lock().live.is_empty()
    }

    fn get(&self, id: u32) -> Result<Arc<Queue>> {
        self.0.lock().live.get(&id).map(|(queue, _)| queue.clone()).ok_or(EINVAL)
    }
}

impl Driver {
    pub fn create_queue(&self, args: &mut abi::CreateQueue) -> Result {
        let gpu = self.gpu_number(args.gpu_id)?;
        let kind = match args.kind {
            2 => QueueKind::Aql,
            1 | 3 | 4 => QueueKind::Sdma,
            _ => return Err(EINVAL),
        };
        if !args.ring_bytes.is_power_of_two() {
            return Err(EINVAL);
        }
        let is_mapped = |&address: &u64| self.device.memory().region(gpu, address).is_some();
        if ![args.ring, args.read_index, args.write_index].iter().all(is_mapped) {
            return Err(EFAULT);
        }

        let mut table = self.queues.0.lock();
        let (page_offset, doorbells) = self.memory.doorbells(gpu);
        let mut is_free = vec![true; doorbells.len()];
        table.on_gpu(gpu).for_each(|&(_, slot)| is_free[slot] = false);
        // A cache line each while there are enough: polling one must not slow the ringing of another.
        let free = (0..doorbells.len()).filter(|&slot| is_free[slot]);
        let slot = free.min_by_key(|slot| slot % 8).ok_or(ENOMEM)?;
        let id = table.created;
        let queue = self.device.create_queue(QueueLayout {
            id,
            gpu,
            kind,
            ring: args.ring,
            ring_bytes: args.ring_bytes.into(),
            read_index: args.read_index,
            write_index: args.write_index,
            context_save_area: args.context_save_area,
            doorbell: &doorbells[slot],
        })?;
        queue.set_suspended(args.percentage == 0);
        table.created += 1;
        table.live.insert(id, (queue, slot));
        self.memory.account().set_queues(gpu, table.on_gpu(gpu).count());
        match kind {
            QueueKind::Aql => {
                self.counters.add(Counter::ComputeQueues, 1);
                self.counters.add(Counter::ComputeQueuesLive, 1);
            }
            QueueKind::Sdma => self.counters.add(Counter::SdmaQueues, 1),
        }
        args.queue_id = id;
        args.doorbell_offset = page_offset + 8 * slot as u64;
        Ok(())
    }

    pub fn destroy_queue(&self, id: &u32) -> Result {
        let mut table = self.queues.0.lock();
        let (queue, _) = table.live.remove(id).ok_or(EINVAL)?;
        // Under the lock, so that its doorbell is not handed out while it is still polled.
        self.device.destroy_queue(&queue);
        let gpu = queue.layout().gpu;
        self.memory.account().set_queues(gpu, table.on_gpu(gpu).count());
        if queue.layout().kind == QueueKind::Aql {
            self.counters.subtract(Counter::ComputeQueuesLive, 1);
        }
        Ok(())
    }

    /// Priorities are accepted and have no effect: every queue gets its turn.
    pub fn update_queue(&self, args: &abi::UpdateQueue) -> Result {
        self.queues.get(args.queue_id)?.set_suspended(args.percentage == 0);
        Ok(())
    }

    pub fn set_cu_mask(&self, args: &mut abi::SetCuMask) -> Result {
        if args.bits == 0 || !args.bits.is_multiple_of(32) {
            return Err(EINVAL);
        }
        let queue = self.queues.get(args.queue_id)?;
        let mask = args.mask.items(args.bits / 32)?;
        let units = 0..args.bits.min(self.device.gpus()[queue.layout().gpu].compute_units);
        queue.set_compute_units(
            units.filter(|unit| mask[*unit as usize / 32] >> (unit % 32) & 1 != 0),
        );
        Ok(())
    }

    /// One queue of each GPU may have the global wave sync unit.
    pub fn allocate_gws(&self, args: &mut abi::AllocateGws) -> Result {
        let queue = self.queues.get(args.queue_id)?;
        let table = self.queues.0.lock();
        if args.count != 0 {
            if table.on_gpu(queue.layout().gpu).any(|(other, _)| other.wave_sync().is_some()) {
                return Err(EBUSY);
            }
            queue.attach_wave_sync();
        }
        args.first = 0;
        Ok(())
    }
}
