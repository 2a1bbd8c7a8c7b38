//! Routes each ioctl of `/dev/kfd`, and answers those that need no state of their own.

use std::ffi::c_void;
use std::slice;

use sim_gpu::{PRIVATE_APERTURE, SHARED_APERTURE, clock};
use sim_machine::{Counter, Ioctl};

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
        use Ioctl::*;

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
        match Ioctl::from_number(number).ok_or(Errno(libc::ENOTTY))? {
            GetVersion => version(args!()),
            CreateQueue => self.create_queue(args!()),
            DestroyQueue => self.destroy_queue(args!()),
            GetClockCounters => clock_counters(args!()),
            UpdateQueue => self.update_queue(args!()),
            CreateEvent => events.create(args!(), |handle| memory.backing(handle)),
            DestroyEvent => events.destroy(args!()),
            SetEvent => events.set(args!()),
            ResetEvent => events.reset(args!()),
            WaitEvents => events.wait(args!(), || self.device.wake()),
            GetTileConfig => tile_config(args!()),
            GetProcessAperturesNew => self.apertures(args!()),
            AllocMemoryOfGpu => memory.allocate(args!()),
            FreeMemoryOfGpu => memory.free(args!()),
            MapMemoryToGpu => memory.map(args!()),
            UnmapMemoryFromGpu => memory.unmap(args!()),
            SetCuMask => self.set_cu_mask(args!()),
            GetDmabufInfo => memory.dmabuf_info(args!()),
            ImportDmabuf => memory.import_dmabuf(args!()),
            AllocQueueGws => self.allocate_gws(args!()),
            // SAFETY: the caller's promise: the attributes follow the fixed part.
            Svm => unsafe {
                let svm = argument.cast::<abi::Svm>();
                self.svm(*svm, slice::from_raw_parts_mut(svm.add(1).cast(), (*svm).count as usize))
            },
            SetXnackMode => self.xnack_mode(args!()),
            AvailableMemory => memory.available(args!()),
            ExportDmabuf => memory.export_dmabuf(args!()),
            RuntimeEnable => runtime_enable(args!()),
            IpcImportHandle => memory.ipc_import(args!()),
            IpcExportHandle => memory.ipc_export(args!()),
            // These set up hardware that is not modelled.
            SetMemoryPolicy | SetScratchBackingVa | SetTrapHandler | AcquireVm => Ok(()),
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
