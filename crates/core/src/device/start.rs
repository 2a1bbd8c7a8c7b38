//! Starting the runtime.

use std::sync::Arc;

use memory::Memory;
use properties::{FrontEnd, NumaPolicy, Topology};
use queue::Context;

use super::fault;
use super::runtime::{RUNTIME, Runtime};
use crate::diagnostics;
use crate::error::{Error, Result};
use crate::settings::Settings;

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

    fn start(settings: Settings) -> Result<Self> {
        diagnostics::start(&settings);
        let topology = Arc::new(discover(&settings)?);
        fault::install_handlers(topology.system)?;
        let numa = NumaPolicy::load(settings.libnuma.as_ref().map(|path| path.as_os_str()));
        let memory = Memory::new(topology.clone(), numa, settings.hmm);
        let context = Context::new(memory, settings.queue_options(), fault::on_queue_error);
        Ok(Self::new(context, settings))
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
