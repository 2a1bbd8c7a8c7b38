//! Kernels: a function of a program, with the arguments set so far.

mod arguments;
pub mod info;
pub mod launch;
pub mod set;

use std::sync::atomic::Ordering;

use arguments::Arguments;
use opencl_sys::*;
use quick_lock::Mutex;
use rocdev_core::code_object;

use crate::c::{Address, Out, Text};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Ref, object};
use crate::program::Program;

pub struct Kernel {
    program: Ref<Program>,
    /// For each device of the context, if the program was built for it.
    code: Vec<Option<rocdev_core::Kernel>>,
    /// One of those, for what they all agree on.
    any: rocdev_core::Kernel,
    /// Whether its program uses `printf`.
    prints: bool,
    arguments: Mutex<Arguments>,
}
object!(Kernel, InvalidKernel);

impl Kernel {
    fn new(program: &Ref<Program>, name: &str) -> Result<Ref<Self>> {
        let modules = program.modules()?;
        let code: Vec<_> =
            modules.iter().map(|module| module.as_ref()?.kernel(name).ok()).collect();
        let any = code.iter().flatten().next().ok_or(Error::InvalidKernelName)?.clone();
        let alike =
            code.iter().flatten().filter(|it| it.metadata().arguments == any.metadata().arguments);
        require(alike.count() == modules.iter().flatten().count(), Error::InvalidKernelDefinition)?;
        let arguments = Mutex::new(Arguments::new(any.metadata()));
        let prints =
            any.metadata().hidden.iter().any(|it| it.kind == code_object::Hidden::PrintfBuffer);
        program.kernels.fetch_add(1, Ordering::AcqRel);
        Ref::new(Self { program: program.clone(), code, any, prints, arguments })
    }

    fn parameter(&self, index: cl_uint) -> Result<&code_object::Argument> {
        self.any.metadata().arguments.get(index as usize).ok_or(Error::InvalidArgIndex)
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.kernels.fetch_sub(1, Ordering::AcqRel);
    }
}

pub fn clCreateKernel(program: Handle<Program>, name: Text) -> Result<Address> {
    Ok(Kernel::new(&program.get()?, &name.text()?)?.give())
}

pub fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    kernels: Out<Address>,
    count: Out<cl_uint>,
) -> Result {
    let program = program.get()?;
    let names = program.kernel_names()?;
    if !kernels.is_null() {
        require(room as usize >= names.len(), Error::InvalidValue)?;
        let made =
            names.iter().map(|name| Kernel::new(&program, name)).collect::<Result<Vec<_>>>()?;
        kernels.set_each(made.into_iter().map(Ref::give))?;
    }
    count.set_if_wanted(names.len() as cl_uint);
    Ok(())
}

pub fn clCloneKernel(original: Handle<Kernel>) -> Result<Address> {
    let original = original.get()?;
    let clone = Kernel::new(&original.program, &original.any.metadata().name)?;
    clone.arguments.lock().clone_from(&original.arguments.lock());
    Ok(clone.give())
}
