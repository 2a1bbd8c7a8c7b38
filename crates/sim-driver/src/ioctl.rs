//! Routes each ioctl of `/dev/kfd`, and answers those that need no state of their own.

use std::ffi::c_void;
use std::slice;

use sim_gpu::{PRIVATE_APERTURE, SHARED_APERTURE, clock};
use sim_machine::Counter;

use crate::abi;
use crate::driver::Driver;
use crate::sys::{EBUSY, EFAULT, Errno, Result};

/// The last version without SDMA queues by engine, which only gfx94x uses.
const VERSION: abi::Version = abi::Version { major: 1, minor: 16 };
/// Without this capability, ROCr writes a core dump of its own on each fault.
const DRIVER_DUMPS_CORE: u32 = 1 << 31;

impl Driver {
    /// # Safety
    /// `argument` is null or what the kernel's header prescribes for the ioctl `number`.
    pub unsafe fn ioctl(&self, number: u8, argument: *mut c_void) -> Result {
        self.counters.add(Counter::Ioctl(number), 1);
        if argument.is_null() {
            return Err(EFAULT);
        }
        macro_rules! args {
            () => {
                // SAFETY: the caller's promise; each arm names the type that goes with its number.
                unsafe { &mut *argument.cast() }
            };
        }
        let (events, memory) = (&self.events, &self.memory);
        match number {
            0x01 => version(args!()),
            0x02 => self.create_queue(args!()),
            0x03 => self.destroy_queue(args!()),
            0x05 => clock_counters(args!()),
            0x07 => self.update_queue(args!()),
            0x08 => events.create(args!(), |handle| memory.backing(handle)),
            0x09 => events.destroy(args!()),
            0x0a => events.set(args!()),
            0x0b => events.reset(args!()),
            0x0c => events.wait(args!(), || self.device.wake()),
            0x12 => tile_config(args!()),
            0x14 => self.apertures(args!()),
            0x16 => memory.allocate(args!()),
            0x17 => memory.free(args!()),
            0x18 => memory.map(args!()),
            0x19 => memory.unmap(args!()),
            0x1a => self.set_cu_mask(args!()),
            0x1c => memory.dmabuf_info(args!()),
            0x1d => memory.import_dmabuf(args!()),
            0x1e => self.allocate_gws(args!()),
            // SAFETY: the caller's promise: the attributes follow the fixed part.
            0x20 => unsafe {
                let svm = argument.cast::<abi::Svm>();
                self.svm(*svm, slice::from_raw_parts_mut(svm.add(1).cast(), (*svm).count as usize))
            },
            0x21 => self.xnack_mode(args!()),
            0x23 => memory.available(args!()),
            0x24 => memory.export_dmabuf(args!()),
            0x25 => runtime_enable(args!()),
            0x80 => memory.ipc_import(args!()),
            0x81 => memory.ipc_export(args!()),
            // The memory policy, scratch base, trap handler and VM set up hardware that is not
            // modelled.
            0x04 | 0x11 | 0x13 | 0x15 => Ok(()),
            _ => Err(Errno(libc::ENOTTY)),
        }
    }

    fn apertures(&self, args: &mut abi::GetApertures) -> Result {
        let gpus = self.device.gpus();
        for (entry, gpu) in args.apertures.items(args.count)?.iter_mut().zip(gpus) {
            *entry = abi::Apertures {
                lds: [SHARED_APERTURE, SHARED_APERTURE + u64::from(u32::MAX)],
                scratch: [PRIVATE_APERTURE, PRIVATE_APERTURE + u64::from(u32::MAX)],
                virtual_memory: [64 << 10, (1 << 47) - 1],
                gpu_id: gpu.id,
            };
        }
        // A count of zero asks how many there are.
        let all = gpus.len() as u32;
        args.count = if args.count == 0 { all } else { args.count.min(all) };
        Ok(())
    }

    /// A negative mode asks for the current one.
    fn xnack_mode(&self, mode: &mut i32) -> Result {
        match *mode {
            ..=-1 => *mode = self.device.memory().xnack().into(),
            _ if !self.queues.is_empty() => return Err(EBUSY),
            1.. if !self.machine.allows_xnack() => return Err(Errno(libc::EPERM)),
            _ => self.device.memory().set_xnack(*mode != 0),
        }
        Ok(())
    }
}

fn version(args: &mut abi::Version) -> Result {
    *args = VERSION;
    Ok(())
}

fn clock_counters(args: &mut abi::ClockCounters) -> Result {
    let now = clock::nanoseconds();
    let gpu = clock::ticks_at(now);
    *args = abi::ClockCounters { gpu, cpu: now, system: now, system_frequency: 1_000_000_000 };
    Ok(())
}

fn tile_config(args: &mut abi::TileConfig) -> Result {
    args.table_lengths = [0; 2];
    Ok(())
}

fn runtime_enable(args: &mut abi::RuntimeEnable) -> Result {
    args.capabilities = DRIVER_DUMPS_CORE;
    Ok(())
}
