//! The thread that serves kernels' calls to the host: `printf`, `malloc` and plain functions.
//!
//! A wave waits while it is served, so nothing here may wait for a stream.

use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use memory::{Grain, Kind};
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use printf::Messages;
use queue::{HostcallBuffer, Payload, Queue};

use super::printf::print;
use crate::device::Device;
use crate::error::{Error, Result};

const CALL_FUNCTION: u32 = 1;
const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

/// The interval of polls on a doorbell without an interrupt.
const NAP: Duration = Duration::from_millis(1);

static LISTENER: OnceCell<Listener> = OnceCell::new();

type Buffers = Mutex<Vec<(Device, Weak<HostcallBuffer>)>>;

/// One thread and one doorbell for the buffers of all queues.
struct Listener(Arc<Shared>);

struct Shared {
    doorbell: hsa::Signal,
    buffers: Buffers,
}

impl Device {
    /// The address of the hostcall buffer of `queue`, which is being served.
    #[inline]
    pub(super) fn hostcall_buffer(self, queue: &Queue) -> Result<usize> {
        if !self.properties().host_atomics {
            return Err(Error::Unsupported(
                "PCIe atomics, which printf and malloc in kernels need",
            ));
        }
        let system = self.runtime().memory().topology().system;
        let Listener(shared) = LISTENER.get_or_try_init(|| Listener::start(system))?;
        let serve = |buffer: &_| shared.buffers.lock().push((self, Arc::downgrade(buffer)));
        Ok(queue.hostcall_buffer(&shared.doorbell, serve)?.address())
    }
}

impl Listener {
    fn start(system: hsa::System) -> Result<Self> {
        let doorbell = hsa::Signal::new(system, 1)?;
        let shared = Arc::new(Shared { doorbell, buffers: Buffers::default() });
        let listening = shared.clone();
        let thread = thread::Builder::new().name("rocdev-hostcall".into());
        thread.spawn(move || listening.listen()).map_err(|error| Error::NoThread(error.kind()))?;
        Ok(Self(shared))
    }
}

impl Shared {
    fn listen(&self) {
        let (mut messages, mut buffers) = (Messages::default(), Vec::new());
        loop {
            let rung = self.doorbell.load();
            self.buffers.lock().retain(|(device, buffer)| {
                buffer.upgrade().map(|buffer| buffers.push((*device, buffer))).is_some()
            });
            for (device, buffer) in buffers.drain(..) {
                buffer
                    .serve_ready(|service, payload| serve(device, &mut messages, service, payload));
            }
            match self.doorbell.has_interrupt() {
                true => self.doorbell.sleep_while(rung),
                false if self.doorbell.load() == rung => thread::sleep(NAP),
                false => {}
            }
        }
    }
}

fn serve(device: Device, messages: &mut Messages, service: u32, payload: &mut Payload) {
    let reply = match service {
        CALL_FUNCTION => call_function(payload),
        PRINTF => {
            let served = messages.serve(payload);
            served.output.inspect(print);
            served.reply
        }
        DEVICE_MEMORY => [serve_memory(device, payload[0] as usize, payload[1] as usize) as u64, 0],
        _ => {
            tracing::error!(target: "rocdev::kernel", "hostcall service {service} is not supported");
            [0; 2]
        }
    };
    payload[..2].copy_from_slice(&reply);
}

fn call_function([function, inputs @ ..]: &Payload) -> [u64; 2] {
    type Function = Option<unsafe extern "C" fn(*mut u64, *const u64)>;
    let mut outputs = [0; 2];
    // SAFETY: whoever launched the kernel vouched for it, and so for the function that it names.
    unsafe {
        if let Some(function) = std::mem::transmute::<u64, Function>(*function) {
            function(outputs.as_mut_ptr(), inputs.as_ptr());
        }
    }
    outputs
}

/// Frees the block at `address`, or if that is null allocates `size` bytes.
fn serve_memory(device: Device, address: usize, size: usize) -> usize {
    if address != 0 {
        drop(device.runtime().memory().remove_containing(address, &[Kind::Device]));
        return 0;
    }
    let memory = device.runtime().memory();
    let block = device
        .after_trimming(|| Ok(memory.allocate_device(device.index(), size, Grain::Coarse)?));
    let Ok(Ok(block)) = block.map(|block| memory.insert(block)) else { return 0 };
    // It may be a slab by which the heap grows, and those are never freed.
    memory.keep_for_runtime(&block);
    block.address()
}
