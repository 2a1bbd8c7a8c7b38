//! Code loaded on a device, and its variables.

mod kernel;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Weak};

use code_object::{CodeObject, Image, Role};
use hsa::Executable;
pub use kernel::Kernel;
use kernel::demangle;
use memory::{Kind, MemoryObject};
use parking_lot::Mutex;

use crate::raw::Arguments;
use crate::{Device, Error, LaunchConfig, Result};

/// A code object on one device.
///
/// It is unloaded after the last clone, and the last of its kernels, has been dropped and the work
/// submitted to the device by then has finished.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    executable: Arc<Executable>,
    kernels: HashMap<String, code_object::Kernel>,
    variables: HashMap<String, Arc<MemoryObject>>,
    printf_formats: Option<printf::Formats>,
}

/// The modules of one device, for naming the kernels in a fault report.
#[derive(Default)]
pub(crate) struct Modules(Mutex<Vec<Weak<Loaded>>>);

impl Device {
    /// Loads the code that suits this device from a code object, an offload bundle or a compressed
    /// bundle, and runs its constructors.
    pub fn load_module(self, image: &[u8]) -> Result<Module> {
        self.runtime().check()?;
        let image = Image::parse(image)?;
        let code = image.select(&self.properties().target.parse()?)?;
        let object = CodeObject::parse(code)?;
        let has_formats = !object.printf_formats.is_empty();
        let formats = has_formats.then(|| printf::Formats::parse(&object.printf_formats));
        // SAFETY: `CodeObject::parse` has checked everything that the loader trusts.
        let executable = unsafe { Executable::load(self.gpu().agent, code.to_vec())? };
        // The loader has written code and variables, perhaps where others were cached before.
        self.runtime().context.waiter.begin_host_epoch();
        let mut loaded = Loaded {
            device: self,
            executable: Arc::new(executable),
            kernels: object.kernels.into_iter().map(|it| (it.name.clone(), it)).collect(),
            variables: HashMap::new(),
            printf_formats: formats.transpose()?,
        };
        for variable in object.variables {
            loaded.add_variable(variable.name);
        }
        tracing::info!(target: "rocdev::code", "{self:?}: loaded {} kernels", loaded.kernels.len());
        let module = Module(Arc::new(loaded));
        let mut modules = self.state().modules.0.lock();
        modules.retain(|module| module.strong_count() > 0);
        modules.push(Arc::downgrade(&module.0));
        drop(modules);
        module.run(Role::Init)?;
        Ok(module)
    }

    /// The demangled name of the kernel whose descriptor is at `object`.
    pub(crate) fn kernel_name(self, object: u64) -> Option<String> {
        let modules = self.state().modules.0.lock().clone();
        modules.iter().filter_map(Weak::upgrade).find_map(|module| {
            let is_it = |kernel: &&code_object::Kernel| {
                module.executable.kernel_object(&kernel.symbol) == Some(object)
            };
            let name = module.kernels.values().find(is_it).map(|kernel| demangle(&kernel.name));
            // If this were the last reference, dropping it would need the caller's locks.
            std::mem::forget(module);
            name
        })
    }
}

impl Loaded {
    /// A variable that is empty, or an alias of another, gets no entry of its own in the map.
    fn add_variable(&mut self, name: String) {
        let Some(hsa::Variable { address, size: size @ 1.. }) = self.executable.variable(&name)
        else {
            return;
        };
        let (index, range) = (self.device.index(), address..address + size);
        let describe = || {
            MemoryObject::borrowed(Kind::Variable, index, range.clone(), self.executable.clone())
        };
        let object = self.device.runtime().memory().insert(describe());
        self.variables.insert(name, object.unwrap_or_else(|_| Arc::new(describe())));
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let runtime = self.device.runtime();
        if runtime.check().is_ok() {
            self.variables.values().for_each(|variable| runtime.memory().remove(variable));
        }
        runtime.release_after(self.device.outstanding(), self.executable.clone());
    }
}

impl Module {
    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The kernel with this name, which for C++ is the mangled one.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let missing = || Error::NoSuchSymbol { what: "kernel", name: name.into() };
        let metadata = self.0.kernels.get(name).ok_or_else(missing)?;
        let object = self.0.executable.kernel_object(&metadata.symbol).ok_or_else(missing)?;
        trace::name_kernel(object, || demangle(name));
        Ok(Kernel::new(self, object, metadata))
    }

    /// The names of its kernels, in no particular order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let launchable = self.0.kernels.values().filter(|kernel| kernel.role == Role::Normal);
        launchable.map(|kernel| kernel.name.as_str())
    }

    /// The names of its global variables, in no particular order.
    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.0.variables.keys().map(String::as_str)
    }

    /// The memory of the global variable with this name.
    pub fn variable(&self, name: &str) -> Result<&Arc<MemoryObject>> {
        let missing = || Error::NoSuchSymbol { what: "variable", name: name.into() };
        self.0.variables.get(name).ok_or_else(missing)
    }

    /// Waits for the device's work, runs the module's destructors, and drops this handle.
    /// Dropping alone runs none.
    pub fn unload(self) -> Result<()> {
        self.device().synchronize()?;
        self.run(Role::Fini)
    }

    fn run(&self, role: Role) -> Result<()> {
        for metadata in self.0.kernels.values().filter(|kernel| kernel.role == role) {
            let (kernel, stream) = (self.kernel(&metadata.name)?, self.device().new_stream()?);
            // SAFETY: such a kernel has no arguments, and works on the module's own variables.
            unsafe {
                stream.launch_raw(&kernel, &LaunchConfig::new(1, 1), Arguments::packed(&[]))?
            };
            stream.synchronize()?;
        }
        Ok(())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a module of {} kernels on {:?}", self.0.kernels.len(), self.device())
    }
}
