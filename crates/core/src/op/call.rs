//! A launch that is kept for later.

use std::sync::Arc;

use code_object::ArgumentKind;

use super::{Arguments, Launch, LaunchConfig, LaunchMode};
use crate::device::Device;
use crate::error::Result;
use crate::module::Kernel;

/// A kernel with its shape and its own copy of its arguments.
#[derive(Clone)]
pub struct KernelCall {
    kernel: Kernel,
    config: LaunchConfig,
    arguments: Arc<[u8]>,
    cooperative: bool,
    elsewhere: Option<Arc<Relocate>>,
}

type Relocate = dyn Fn(Device) -> Option<Kernel> + Send + Sync;

impl KernelCall {
    /// Checks the shape and the arguments, and copies them.
    #[inline]
    pub fn new(kernel: &Kernel, config: &LaunchConfig, arguments: Arguments<'_>) -> Result<Self> {
        config.check(kernel)?;
        let arguments = arguments.to_packed(kernel)?;
        Ok(Self {
            kernel: kernel.clone(),
            config: *config,
            arguments,
            cooperative: false,
            elsewhere: None,
        })
    }

    /// The same call as a cooperative launch, or as an ordinary one.
    #[must_use]
    pub fn with_cooperative(self, cooperative: bool) -> Self {
        Self { cooperative, ..self }
    }

    /// The same call, with a way to find its kernel on other devices. A graph whose calls all have
    /// one, and are all of one device, runs them on whichever device it is launched on, unless it
    /// allocates or frees. A call stays if that device cannot reach what its arguments point to.
    #[must_use]
    pub fn portable(
        self,
        kernel_on: impl Fn(Device) -> Option<Kernel> + Send + Sync + 'static,
    ) -> Self {
        Self { elsewhere: Some(Arc::new(kernel_on)), ..self }
    }

    /// Whether it came from [`Self::portable`].
    pub fn is_portable(&self) -> bool {
        self.elsewhere.is_some()
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its shape.
    pub fn config(&self) -> &LaunchConfig {
        &self.config
    }

    /// Its arguments, in the form that [`Arguments::packed`] takes.
    pub fn arguments(&self) -> &[u8] {
        &self.arguments
    }

    /// Whether all of its workgroups are resident at once.
    pub fn is_cooperative(&self) -> bool {
        self.cooperative
    }

    pub(crate) fn as_launch(&self) -> Launch<'_> {
        let mode = if self.cooperative { LaunchMode::Cooperative } else { LaunchMode::Plain };
        Launch {
            kernel: &self.kernel,
            config: &self.config,
            arguments: Arguments::packed(&self.arguments),
            mode,
        }
    }

    /// Whether both make the same packet and arguments.
    #[inline]
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let facts = |it: &Self| (it.kernel.object(), it.config, it.cooperative, it.is_portable());
        facts(self) == facts(other) && self.arguments == other.arguments
    }

    /// The same call on `device`, if it is portable and the kernel there is alike.
    pub(crate) fn on(&self, device: Device) -> Option<Self> {
        let kernel = self.elsewhere.as_ref()?(device)?;
        let is_alike = kernel.layout().needs == self.kernel.layout().needs
            && kernel.argument_bytes() == self.arguments.len();
        is_alike.then(|| Self { kernel, ..self.clone() })
    }

    /// The values of its pointer parameters.
    pub(crate) fn pointers(&self) -> impl Iterator<Item = usize> {
        let parameters = self.kernel.metadata().arguments.iter();
        parameters.filter(|it| it.kind == ArgumentKind::GlobalBuffer).filter_map(|it| {
            self.arguments[it.offset as usize..].first_chunk().copied().map(usize::from_le_bytes)
        })
    }
}
