//! Loading a code object, and keeping it loaded.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use code_object::{CodeObject, Image, Role};
use compiler::{File, Job};
use hsa::Executable;
use memory::{Kind, MemoryObject};
use once_cell::sync::OnceCell;

use crate::device::{Code, Device};
use crate::error::{Error, Result};

/// A code object on one device.
///
/// It is unloaded after the last clone, and the last of its kernels, has been dropped and the work
/// submitted to the device by then has finished.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    code: Arc<Code>,
    variables: HashMap<String, Arc<MemoryObject>>,
    variable_bytes: u64,
    printf_formats: Option<printf::Formats>,
    /// Set once its constructors have run, and from the start if it has none.
    constructed: OnceCell<()>,
}

impl Device {
    /// Loads the code that suits this device from a code object, an offload bundle or a compressed
    /// bundle. If there is none, and there is SPIR-V, comgr compiles that.
    ///
    /// None of that code runs yet, which is why this is safe. If it has constructors, they run
    /// before the first launch of one of its kernels, or at [`Module::construct`].
    pub fn load_module(self, image: &[u8]) -> Result<Module> {
        self.runtime().check()?;
        let (image, target) = (Image::parse(image)?, &self.properties().target);
        let wanted = target.parse()?;
        let takes_spirv = !image.has_code_for(&wanted) || self.runtime().settings().prefer_spirv;
        let code = match takes_spirv.then(|| image.spirv()).transpose()?.flatten() {
            Some(spirv) => compile_spirv(target, &spirv)?,
            None => image.select(&wanted)?.into_owned(),
        };
        self.load_code(Arc::new(code))
    }

    /// Loads the code of `module` on this device too, without unpacking or compiling it again.
    /// `None` if that module is on another kind of GPU.
    pub fn load_module_like(self, module: &Module) -> Option<Result<Module>> {
        let is_alike = module.device().properties().target == self.properties().target;
        let code = module.0.code.executable.image();
        is_alike.then(|| self.runtime().check().and_then(|()| self.load_code(code.clone())))
    }

    fn load_code(self, code: Arc<Vec<u8>>) -> Result<Module> {
        let object = CodeObject::parse(&code)?;
        let has_formats = !object.printf_formats.is_empty();
        let formats = has_formats.then(|| printf::Formats::parse(&object.printf_formats));
        // SAFETY: `CodeObject::parse` has checked everything that the loader trusts.
        let executable = unsafe { Executable::load(self.gpu().agent, code)? };
        // The loader has written code and variables, perhaps where others were cached before.
        self.runtime().context.waiter.begin_host_epoch();
        let has_constructors = object.kernels.iter().any(|kernel| kernel.role == Role::Init);
        let kernels = object.kernels.into_iter().map(|it| (it.name.clone(), it)).collect();
        let mut loaded = Loaded {
            device: self,
            code: Arc::new(Code { executable, kernels }),
            variables: HashMap::new(),
            variable_bytes: object.variable_bytes,
            printf_formats: formats.transpose()?,
            constructed: if has_constructors { OnceCell::new() } else { OnceCell::with_value(()) },
        };
        for variable in object.variables {
            loaded.add_variable(variable.name);
        }
        let count = loaded.code.kernels.len();
        tracing::info!(target: "rocdev::code", "{self:?}: loaded {count} kernels");
        self.note_loaded(&loaded.code);
        Ok(Module(Arc::new(loaded)))
    }
}

fn compile_spirv(target: &str, spirv: &[u8]) -> Result<Vec<u8>> {
    let mut job = Job::new(target, vec!["-O3".into()]);
    let code = job.build_spirv(&[File::new(compiler::Kind::Spirv, "kernels.spv", spirv)]);
    code.map_err(|cause| Error::Compile { cause, log: job.log().into() })
}

impl Loaded {
    /// A variable that is empty, or an alias of another, gets no entry of its own in the map.
    fn add_variable(&mut self, name: String) {
        let Some(hsa::Variable { address, size: size @ 1.. }) =
            self.code.executable.variable(&name)
        else {
            return;
        };
        let (index, range) = (self.device.index(), address..address + size);
        let describe =
            || MemoryObject::borrowed(Kind::Variable, index, range.clone(), self.code.clone());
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
        runtime.release_after(self.device.outstanding(), self.code.clone());
    }
}

impl Module {
    /// The device that it is loaded on.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The names of its kernels, in no particular order.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let launchable = self.code().kernels.values().filter(|kernel| kernel.role == Role::Normal);
        launchable.map(|kernel| kernel.name.as_str())
    }

    /// The names of its global variables, in no particular order.
    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.0.variables.keys().map(String::as_str)
    }

    /// The size of all its writable variables, those with no name to the host included.
    pub fn variable_bytes(&self) -> u64 {
        self.0.variable_bytes
    }

    /// The memory of the global variable with this name.
    pub fn variable(&self, name: &str) -> Result<&Arc<MemoryObject>> {
        let missing = || Error::NoSuchSymbol { what: "variable", name: name.into() };
        self.0.variables.get(name).ok_or_else(missing)
    }

    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }

    pub(crate) fn printf_formats(&self) -> Option<&printf::Formats> {
        self.0.printf_formats.as_ref()
    }

    /// Whether it has constructors that have not run.
    pub(crate) fn has_constructors(&self) -> bool {
        self.0.constructed.get().is_none()
    }

    /// Has `run` run its constructors, unless that has been done.
    pub(crate) fn construct_with(&self, run: impl FnOnce() -> Result<()>) -> Result<()> {
        self.0.constructed.get_or_try_init(run).copied()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a module of {} kernels on {:?}", self.code().kernels.len(), self.device())
    }
}
