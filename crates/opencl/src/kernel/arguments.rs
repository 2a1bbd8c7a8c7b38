//! Setting a kernel's arguments.

use std::any::Any;

use opencl_sys::*;
use rocdev::code_object::{self, Access, Argument, ArgumentKind};

use super::Kernel;
use crate::c::{Address, In};
use crate::error::{Error, Result, require};
use crate::handle::{Handle, Weak};
use crate::memory::Memory;
use crate::sampler::Sampler;

#[derive(Clone)]
pub(super) struct Arguments {
    /// As the kernel takes them, but for what depends on the device.
    pub block: Vec<u8>,
    values: Vec<Value>,
}

/// What there is to know of an argument besides its bytes. A kernel keeps no object alive.
#[derive(Clone)]
enum Value {
    Unset,
    Plain,
    Local(usize),
    Buffer(Weak<Memory>),
    Image(Weak<Memory>),
    Sampler(Weak<Sampler>),
}

impl Arguments {
    pub fn new(metadata: &code_object::Kernel) -> Self {
        let block = vec![0; metadata.explicit_size() as usize];
        Self { block, values: vec![Value::Unset; metadata.arguments.len()] }
    }

    /// Completes the block for a launch of `code`, and returns the dynamic local memory it needs.
    #[inline]
    pub fn complete(&mut self, code: &rocdev::Kernel, device: usize) -> Result<usize> {
        let metadata = code.metadata();
        let fixed = metadata.group_segment_size as usize;
        let mut local = fixed;
        for (value, parameter) in self.values.iter().zip(&metadata.arguments) {
            match value {
                Value::Unset => return Err(Error::InvalidKernelArgs),
                Value::Plain => {}
                Value::Buffer(buffer) => require(buffer.is_alive(), Error::InvalidMemObject)?,
                Value::Image(image) => {
                    let image = image.upgrade().ok_or(Error::InvalidMemObject)?;
                    write_pointer(
                        &mut self.block,
                        parameter,
                        image.as_image()?.descriptor(device)?,
                    );
                }
                Value::Sampler(sampler) => {
                    let sampler = sampler.upgrade().ok_or(Error::InvalidSampler)?;
                    write_pointer(&mut self.block, parameter, sampler.descriptor(device)?);
                }
                Value::Local(size) => {
                    let start =
                        local.next_multiple_of(parameter.pointee_align.unwrap_or(1) as usize);
                    write_pointer(&mut self.block, parameter, start);
                    local = start + size.min(&(u32::MAX as usize));
                }
            }
        }
        Ok(local - fixed)
    }

    pub fn local_bytes(&self) -> usize {
        let sizes =
            self.values.iter().map(|it| if let Value::Local(size) = it { *size } else { 0 });
        sizes.fold(0, usize::saturating_add)
    }

    /// References to the objects among the arguments, for a launch that has to wait.
    pub fn objects(&self) -> Vec<Box<dyn Any + Send>> {
        let hold = |value: &Value| -> Option<Box<dyn Any + Send>> {
            match value {
                Value::Sampler(sampler) => Some(Box::new(sampler.upgrade())),
                Value::Buffer(memory) | Value::Image(memory) => Some(Box::new(memory.upgrade())),
                _ => None,
            }
        };
        self.values.iter().filter_map(hold).collect()
    }
}

/// A pointer to local memory has only four bytes.
fn write_pointer(block: &mut [u8], parameter: &Argument, pointer: Address) {
    let place = block[parameter.offset as usize..][..parameter.size as usize].iter_mut();
    place.zip(pointer.to_le_bytes()).for_each(|(place, byte)| *place = byte);
}

pub fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<u8>,
) -> Result {
    let kernel = kernel.get()?;
    let (parameter, context) = (kernel.parameter(index)?, &kernel.program.context);
    let handle = || {
        require(size == size_of::<Address>(), Error::InvalidArgSize)
            .map(|()| value.cast::<Address>().get().ok())
    };
    let Arguments { block, values } = &mut *kernel.arguments.lock();
    values[index as usize] = match parameter.kind {
        ArgumentKind::ByValue => {
            require(!value.is_null(), Error::InvalidArgValue)?;
            require(size == parameter.size as usize, Error::InvalidArgSize)?;
            block[parameter.offset as usize..][..size].copy_from_slice(value.slice(size)?);
            Value::Plain
        }
        ArgumentKind::DynamicSharedPointer => {
            require(value.is_null(), Error::InvalidArgValue)?;
            require(size > 0, Error::InvalidArgSize)?;
            Value::Local(size)
        }
        ArgumentKind::GlobalBuffer => {
            let buffer = handle()?
                .filter(|it| *it != 0)
                .map(|it| Handle::<Memory>::new(it).get())
                .transpose()?;
            require(
                buffer.iter().all(|it| it.context == *context && it.as_image().is_err()),
                Error::InvalidMemObject,
            )?;
            write_pointer(block, parameter, buffer.as_ref().map_or(0, |it| it.address));
            buffer.map_or(Value::Plain, |it| Value::Buffer(it.downgrade()))
        }
        ArgumentKind::Image => {
            let image = Handle::<Memory>::new(handle()?.ok_or(Error::InvalidArgValue)?).get()?;
            require(
                image.context == *context && image.as_image().is_ok(),
                Error::InvalidMemObject,
            )?;
            let forbidden = match parameter.access {
                Some(Access::WriteOnly) => CL_MEM_READ_ONLY,
                Some(Access::ReadWrite) => CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                _ => CL_MEM_WRITE_ONLY,
            };
            require(image.flags & forbidden == 0, Error::InvalidArgValue)?;
            Value::Image(image.downgrade())
        }
        ArgumentKind::Sampler => {
            let sampler = Handle::<Sampler>::new(handle()?.ok_or(Error::InvalidArgValue)?).get()?;
            require(sampler.context == *context, Error::InvalidSampler)?;
            Value::Sampler(sampler.downgrade())
        }
        // Pipes and device-side queues, which cannot be made.
        _ => return Err(Error::InvalidArgValue),
    };
    Ok(())
}

pub fn clSetKernelArgSVMPointer(
    kernel: Handle<Kernel>,
    index: cl_uint,
    pointer: Address,
) -> Result {
    let kernel = kernel.get()?;
    let parameter = kernel.parameter(index)?;
    require(parameter.kind == ArgumentKind::GlobalBuffer, Error::InvalidArgValue)?;
    let mut arguments = kernel.arguments.lock();
    write_pointer(&mut arguments.block, parameter, pointer);
    arguments.values[index as usize] = Value::Plain;
    Ok(())
}

/// Only checked: a kernel can reach all shared virtual memory without being told of it.
pub fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<u8>,
) -> Result {
    let kernel = kernel.get()?;
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            require(size.is_multiple_of(size_of::<Address>()), Error::InvalidValue)?;
            value.slice(size).map(drop)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM if size == size_of::<cl_bool>() => {
            let is_possible =
                kernel.program.context.gpus().any(|gpu| gpu.properties().pageable_access);
            require(
                value.cast::<cl_bool>().get()? == CL_FALSE || is_possible,
                Error::InvalidOperation,
            )
        }
        _ => Err(Error::InvalidValue),
    }
}
