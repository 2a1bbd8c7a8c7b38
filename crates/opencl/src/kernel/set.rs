//! Setting a kernel's arguments.

use std::sync::Arc;

use opencl_sys::*;
use rocdev_core::code_object::{Access, ArgumentKind};

use super::Kernel;
use super::arguments::{Value, write_pointer};
use crate::c::{Address, In};
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::memory::{Memory, svm};
use crate::sampler::Sampler;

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
    let mut arguments = kernel.arguments.lock();
    let block = &mut arguments.block;
    let set = match parameter.kind {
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
            let fixed = buffer.as_ref().map_or(Some(0), |it| it.fixed_address());
            write_pointer(block, parameter, fixed.unwrap_or(0));
            match buffer {
                None => Value::Plain,
                Some(buffer) if fixed.is_some() => Value::Buffer(buffer.downgrade()),
                Some(buffer) => Value::MovingBuffer(buffer.downgrade()),
            }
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
    arguments.set(index, set);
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
    let shared = svm::find(pointer);
    arguments.set(index, shared.map_or(Value::Plain, |it| Value::Shared(Arc::downgrade(&it))));
    Ok(())
}

/// A kernel can reach all shared virtual memory anyway. What is named here outlasts its launches.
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
            let pointers =
                value.slice(size)?.as_chunks().0.iter().map(|it| Address::from_ne_bytes(*it));
            let shared =
                pointers.filter_map(svm::find).map(|it| Value::Shared(Arc::downgrade(&it)));
            let shared: Vec<_> = shared.collect();
            kernel.arguments.lock().set_indirect(kernel.any.metadata(), shared);
            Ok(())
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
