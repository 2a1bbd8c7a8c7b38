//! The one runtime of a process.

use std::mem::ManuallyDrop;
use std::sync::{Arc, mpsc};

use memory::{BarWrites, Kind, Memory, MemoryObject};
use properties::{NumaPolicy, Topology};
use queue::{Completions, Context};
use signal::{Held, Waiter};

use crate::device::DeviceState;
use crate::hostcall::Listener;
use crate::once::TryOnce;
use crate::pool::{self, Pools};
use crate::workers::Sequence;
use crate::{Device, Error, FrontEnd, Result, Settings, WaitPolicy, fault, logging};

/// Nothing but constants is built before the first call, so that call may come from a static
/// constructor; and nothing is torn down, so the last may come from a static destructor.
static RUNTIME: TryOnce<Runtime> = TryOnce::new();

/// The GPUs of this process and their memory.
pub struct Runtime {
    pub(crate) context: Arc<Context>,
    pub(crate) hostcalls: TryOnce<Listener>,
    pub(crate) pools: Pools,
    settings: Settings,
    devices: Vec<DeviceState>,
    deferred_releases: Arc<Sequence>,
}

impl Runtime {
    /// The runtime, started on first use with the settings of the environment.
    #[inline]
    pub fn get() -> Result<&'static Self> {
        Self::get_or_start(|| Settings::from_env(FrontEnd::Hip))
    }

    /// The runtime, started with `settings` unless it is running already.
    #[inline]
    pub fn get_or_start(settings: impl FnOnce() -> Settings) -> Result<&'static Self> {
        RUNTIME.get_or_try(|| Self::start(settings()))
    }

    /// The runtime, if it has been started.
    #[inline]
    pub fn running() -> Option<&'static Self> {
        RUNTIME.get()
    }

    fn start(settings: Settings) -> Result<Self> {
        logging::install(&settings);
        let topology = Arc::new(discover(&settings)?);
        fault::install_handlers(topology.system)?;
        let numa = NumaPolicy::load(settings.libnuma.as_ref().map(|path| path.as_os_str()));
        let context = Context {
            waiter: Waiter::new(topology.system),
            memory: Memory::new(topology.clone(), numa, settings.hmm),
            bar_writes: BarWrites::default(),
            on_error: fault::on_queue_error,
            options: queue::Options {
                barrier_sync: settings.barrier_sync,
                always_system_scope: !settings.narrow_fences,
                device_kernargs: settings.device_kernargs,
                flush_kernargs_by_register: settings.flush_kernargs_by_register,
                global_cu_mask: settings.global_cu_mask.clone(),
            },
        };
        let device = |index| DeviceState::new(index, &topology.gpus[index], &settings);
        Ok(Self {
            devices: (0..topology.gpus.len()).map(device).collect(),
            context: Arc::new(context),
            hostcalls: TryOnce::new(),
            pools: Pools::default(),
            settings,
            deferred_releases: Arc::default(),
        })
    }

    /// The settings that it was started with.
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Every visible GPU. There is at least one.
    pub fn devices(&'static self) -> impl ExactSizeIterator<Item = Device> + Clone {
        self.devices.iter().map(move |state| Device::new(self, state))
    }

    /// The GPU with this index.
    #[inline]
    pub fn device(&'static self, index: usize) -> Result<Device> {
        match self.devices.get(index) {
            Some(state) => Ok(Device::new(self, state)),
            None => Err(Error::NoSuchDevice { index, count: self.devices.len() }),
        }
    }

    /// The memory object map, for finding out what an address is and for managed-memory advice.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.context.memory
    }

    /// Fails if a GPU has faulted.
    #[inline]
    pub fn check(&self) -> Result<()> {
        Ok(self.context.waiter.check()?)
    }

    /// Frees the whole allocation that holds `address`, if it is of one of `kinds`, once all work
    /// submitted so far that could use it has finished. Returns the offset of `address` in it.
    #[inline]
    pub fn free(&'static self, address: usize, kinds: &[Kind]) -> Result<usize> {
        self.check()?;
        let removed = match self.memory().remove_containing(address, kinds) {
            Ok(removed) => removed,
            Err(error) => {
                let of_graph = self.freeable_instead(address, kinds, error)?;
                return of_graph.free().map(|()| address - of_graph.address());
            }
        };
        let object = ManuallyDrop::new(removed.object);
        let owner = self.device(object.device())?;
        // After a failed wait the GPU may still be using the memory, which is therefore leaked.
        if object.kind() == Kind::Device && !self.memory().is_shared(&object) {
            owner.synchronize()?;
        } else {
            self.devices().try_for_each(Device::synchronize)?;
        }
        pool::take_back(self, ManuallyDrop::into_inner(object), removed.size);
        Ok(removed.offset)
    }

    /// Unpins the registered range that holds `address`. Waits only for work that may use it:
    /// copies that name it, and kernels launched since it was registered.
    pub fn unregister(&'static self, address: usize) -> Result<()> {
        self.check()?;
        let object: Arc<MemoryObject> =
            self.memory().remove_containing(address, &[Kind::Registered])?.object;
        let (held, mut users) = (object.clone() as Held, Completions::new());
        for device in self.devices() {
            let queues = &device.state().queues;
            queues.try_for_each(|queue| {
                queue.collect_users(&held, object.registration(), &mut users)
            })?;
        }
        self.device(object.device())?.wait(&users)?;
        drop(held);
        if Arc::strong_count(&object) > 1 {
            self.devices().for_each(Device::release_finished);
        }
        Ok(())
    }

    /// Drops `resource` once the work submitted to `devices` so far has finished: at once, or else
    /// on another thread. After a fault it is leaked.
    pub fn release_after_work_of(
        &'static self,
        devices: impl IntoIterator<Item = Device>,
        resource: impl Send + 'static,
    ) {
        let work = devices.into_iter().try_fold(Completions::new(), |mut all, device| {
            all.extend(device.outstanding()?);
            Ok(all)
        });
        self.release_after(work, resource);
    }

    /// The time on the clock of [`Event::time`](crate::Event::time).
    pub fn time(&self) -> Result<std::time::Duration> {
        let system = self.memory().topology().system;
        Ok(system.duration_of(system.ticks()?))
    }

    /// Drops `resource` once `work` is complete, without waiting. If that can never be known, the
    /// resource is leaked.
    pub(crate) fn release_after(
        &'static self,
        work: Result<Completions>,
        resource: impl Send + 'static,
    ) {
        let resource = ManuallyDrop::new(resource);
        let Ok(work) = work else { return };
        let finished = self.context.waiter.poll(&work) == Ok(true);
        let release = move || {
            if self.context.waiter.wait(&work, WaitPolicy::Blocking).is_ok() {
                drop(ManuallyDrop::into_inner(resource));
            }
        };
        if finished { release() } else { drop(self.deferred_releases.push(release)) }
    }

    /// Waits until everything passed to [`Self::release_after`] so far has been dropped.
    pub(crate) fn finish_releases(&self) -> Result<()> {
        let (done, finished) = mpsc::channel::<()>();
        self.deferred_releases.push(move || drop(done))?;
        let _ = finished.recv();
        self.check()
    }
}

fn discover(settings: &Settings) -> Result<Topology> {
    let system = hsa::System::open().map_err(|error| match error.status() {
        // This is all that ROCr says when it cannot open the driver.
        Some(hsa::Status::OUT_OF_RESOURCES) => Error::NoDevice(
            "ROCr cannot open /dev/kfd; is the amdgpu driver loaded, and may this user use it?"
                .into(),
        ),
        _ => error.into(),
    })?;
    let options = properties::Options {
        visible_devices: settings.visible_devices.clone(),
        ignore_large_bar: !settings.large_bar,
    };
    let topology = Topology::discover(system, &options)?;
    if topology.gpus.is_empty() {
        return Err(Error::NoDevice(match &settings.visible_devices {
            Some(list) => format!("the list of visible devices, {list:?}, selects none"),
            None => "ROCr lists none of gfx9 or later".into(),
        }));
    }
    for (index, gpu) in topology.gpus.iter().enumerate() {
        let gpu = &gpu.properties;
        tracing::info!(target: "rocdev::init", "device {index}: {} ({})", gpu.name, gpu.target);
    }
    Ok(topology)
}
