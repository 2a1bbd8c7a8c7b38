//! Questions about kernels.

use opencl_sys::*;
use rocdev_core::code_object::{self, Access, AddressSpace, ArgumentKind};

use super::Kernel;
use crate::c::{In, Out};
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::info::{Answer, answer};

fn attributes(metadata: &code_object::Kernel) -> String {
    let shape =
        |name, shape: Option<[u32; 3]>| shape.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let all = [
        shape("reqd_work_group_size", metadata.required_workgroup_size),
        shape("work_group_size_hint", metadata.workgroup_size_hint),
        metadata.vector_type_hint.as_ref().map(|name| format!("vec_type_hint({name})")),
    ];
    all.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

impl Kernel {
    /// The device may be left out if there is only one.
    fn metadata_on(&self, device: Handle<Device>) -> Result<&code_object::Kernel> {
        let code = match device.is_null() && self.code.iter().flatten().count() == 1 {
            true => Some(&self.any),
            false => self.code[self.program.context.index_of(device)?].as_ref(),
        };
        Ok(code.ok_or(Error::InvalidDevice)?.metadata())
    }
}

pub fn clGetKernelInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let metadata = kernel.any.metadata();
    answer! { name;
        CL_KERNEL_FUNCTION_NAME => metadata.name.as_str(),
        CL_KERNEL_NUM_ARGS => metadata.arguments.len() as u32,
        CL_KERNEL_REFERENCE_COUNT => kernel.retained(),
        CL_KERNEL_CONTEXT => kernel.program.context.handle(),
        CL_KERNEL_PROGRAM => kernel.program.handle(),
        CL_KERNEL_ATTRIBUTES => attributes(metadata),
    }
    .give(room, value, size)
}

pub fn clGetKernelWorkGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let metadata = kernel.metadata_on(device)?;
    answer! { name;
        CL_KERNEL_WORK_GROUP_SIZE => u64::from(metadata.max_workgroup_size),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE =>
            Answer::list(metadata.required_workgroup_size.unwrap_or_default().map(u64::from)),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => u64::from(metadata.wavefront_size),
        CL_KERNEL_LOCAL_MEM_SIZE =>
            kernel.arguments.lock().local_bytes().saturating_add(metadata.group_segment_size as usize),
        CL_KERNEL_PRIVATE_MEM_SIZE => u64::from(metadata.private_segment_size),
    }
    .give(room, value, size)
}

/// A sub-group is a wave.
pub fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<usize>,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let metadata = kernel.metadata_on(device)?;
    let (wave, largest) = (metadata.wavefront_size as usize, metadata.max_workgroup_size as usize);
    let group = || -> Result<usize> {
        Ok(input
            .slice(dimensions(input_size)?)?
            .iter()
            .fold(1, |all: usize, it| all.saturating_mul(*it)))
    };
    answer! { name;
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => group()?.min(wave),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => group()?.div_ceil(wave),
        CL_KERNEL_MAX_NUM_SUB_GROUPS => largest.div_ceil(wave),
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => 0usize,
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            require(input_size == size_of::<usize>(), Error::InvalidValue)?;
            let count = input.get()?;
            let shape = match metadata.required_workgroup_size {
                Some(shape) => shape.map(|side| side as usize),
                None => [count.saturating_mul(wave).min(largest), 1, 1],
            };
            let shape = &shape[..if value.is_null() { 3 } else { dimensions(room)? }];
            let has_count = count > 0 && shape.iter().product::<usize>().div_ceil(wave) == count;
            Answer::list(shape.iter().map(|side| if has_count { *side } else { 0 }))
        },
    }
    .give(room, value, size)
}

/// How many sides a work-group has whose description takes `bytes`.
fn dimensions(bytes: usize) -> Result<usize> {
    (1..=3).find(|count| count * size_of::<usize>() == bytes).ok_or(Error::InvalidValue)
}

pub fn clGetKernelArgInfo(
    kernel: Handle<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let kernel = kernel.get()?;
    let parameter = kernel.parameter(index)?;
    let text = |text: &Option<String>| text.clone().ok_or(Error::KernelArgInfoNotAvailable);
    // A bit field of 64 bits, though the bindings declare it narrower.
    let qualifier = |is_set, bit| u64::from(if is_set { bit } else { CL_KERNEL_ARG_TYPE_NONE });
    answer! { name;
        CL_KERNEL_ARG_NAME => text(&parameter.name)?,
        CL_KERNEL_ARG_TYPE_NAME => text(&parameter.type_name)?,
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => match (parameter.kind, parameter.address_space) {
            (ArgumentKind::ByValue | ArgumentKind::Sampler, _) => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            (ArgumentKind::DynamicSharedPointer, _) => CL_KERNEL_ARG_ADDRESS_LOCAL,
            (ArgumentKind::GlobalBuffer, Some(AddressSpace::Constant)) => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            _ => CL_KERNEL_ARG_ADDRESS_GLOBAL,
        },
        CL_KERNEL_ARG_ACCESS_QUALIFIER => match parameter.access {
            Some(Access::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            Some(Access::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            Some(Access::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        },
        CL_KERNEL_ARG_TYPE_QUALIFIER => qualifier(parameter.is_const, CL_KERNEL_ARG_TYPE_CONST)
            | qualifier(parameter.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
            | qualifier(parameter.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
    }
    .give(room, value, size)
}
