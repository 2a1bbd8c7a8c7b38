//! The one runtime of a process.

use std::sync::Arc;

use memory::Memory;
use once_cell::sync::OnceCell;
use properties::{NumaPolicy, Topology};
use queue::Context;

use crate::device::DeviceState;
use crate::hostcall::Listener;
use crate::pool::Pools;
use crate::workers::Sequence;
use crate::{Device, Error, FrontEnd, Result, Settings, diagnostics, fault};

/// Nothing but constants is built before the first call, so that call may come from a static
/// constructor; and nothing is torn down, so the last may come from a static destructor.
static RUNTIME: OnceCell<Runtime> = OnceCell::new();

/// The GPUs of this process and their memory.
pub struct Runtime {
    pub(crate) context: Arc<Context>,
    pub(crate) hostcalls: OnceCell<Listener>,
    pub(crate) pools: Pools,
    pub(crate) deferred_releases: Arc<Sequence>,
    settings: Settings,
    devices: Vec<DeviceState>,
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
        RUNTIME.get_or_try_init(|| Self::start(settings()))
    }

    /// The runtime, if it has been started.
    #[inline]
    pub fn running() -> Option<&'static Self> {
        RUNTIME.get()
    }

    fn start(settings: Settings) -> Result<Self> {
        diagnostics::start(&settings);
        let topology = Arc::new(discover(&settings)?);
        fault::install_handlers(topology.system)?;
        let numa = NumaPolicy::load(settings.libnuma.as_ref().map(|path| path.as_os_str()));
        let memory = Memory::new(topology.clone(), numa, settings.hmm);
        let context = Context::new(memory, settings.queue_options(), fault::on_queue_error);
        let device = |index| DeviceState::new(index, &topology.gpus[index], &settings);
        Ok(Self {
            devices: (0..topology.gpus.len()).map(device).collect(),
            context: Arc::new(context),
            hostcalls: OnceCell::new(),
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

    /// The time on the clock of [`Event::time`](crate::Event::time).
    pub fn time(&self) -> Result<std::time::Duration> {
        let system = self.memory().topology().system;
        Ok(system.duration_of(system.ticks()?))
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
    let topology = Topology::discover(system, &settings.topology_options())?;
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
    trace::describe_gpus(system, topology.gpus.iter().map(|gpu| gpu.properties.name.as_str()));
    Ok(topology)
}
