//! Questions about kernels.

use opencl_sys::*;
use rocdev_core::code_object::{self, Access, AddressSpace, ArgumentKind};

use super::Kernel;
use crate::c::Out;
use crate::device::Device;
use crate::error::{Error, Result};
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
    let code = match device.is_null() && kernel.code.iter().flatten().count() == 1 {
        true => Some(&kernel.any),
        false => kernel.code[kernel.program.context.index_of(device)?].as_ref(),
    };
    let metadata = code.ok_or(Error::InvalidDevice)?.metadata();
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
