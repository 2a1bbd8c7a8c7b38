//! Questions about programs.

use opencl_sys::*;

use super::binary::Binary;
use super::{Program, Source};
use crate::c::Out;
use crate::device::Device;
use crate::error::{Error, Result, require};
use crate::handle::Handle;
use crate::info::{Answer, answer};

impl Program {
    fn binaries(&self) -> impl Iterator<Item = Vec<u8>> {
        self.builds
            .iter()
            .map(|(_, build)| build.lock().binary.as_ref().map_or(Vec::new(), Binary::encode))
    }

    /// The one answer that is written through pointers which the program puts in `value`.
    fn give_binaries(&self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        let needed = self.builds.len() * size_of::<Out<u8>>();
        if !value.is_null() {
            require(room >= needed, Error::InvalidValue)?;
            let places = value.cast::<Out<u8>>().as_input();
            for (index, binary) in self.binaries().enumerate() {
                places.at(index)?.required().map_or(Ok(()), |place| place.set_all(&binary))?;
            }
        }
        size.set_if_wanted(needed);
        Ok(())
    }
}

pub fn clGetProgramInfo(
    program: Handle<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let program = program.get()?;
    if name == CL_PROGRAM_BINARIES {
        return program.give_binaries(room, value, size);
    }
    let devices =
        program.builds.iter().map(|(device, _)| program.context.devices[*device].handle());
    answer! { name;
        CL_PROGRAM_REFERENCE_COUNT => program.retained(),
        CL_PROGRAM_CONTEXT => program.context.handle(),
        CL_PROGRAM_NUM_DEVICES => devices.len() as u32,
        CL_PROGRAM_DEVICES => Answer::list(devices),
        CL_PROGRAM_SOURCE => program.source.as_ref().map_or(&[][..], Source::text),
        CL_PROGRAM_IL => Answer::EMPTY,
        CL_PROGRAM_BINARY_SIZES => Answer::list(program.binaries().map(|binary| binary.len())),
        CL_PROGRAM_NUM_KERNELS => program.kernel_names()?.len(),
        CL_PROGRAM_KERNEL_NAMES => program.kernel_names()?.join(";"),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => false,
    }
    .give(room, value, size)
}

pub fn clGetProgramBuildInfo(
    program: Handle<Program>,
    device: Handle<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let program = program.get()?;
    let build =
        program.build_for(program.context.index_of(device)?).ok_or(Error::InvalidDevice)?.lock();
    answer! { name;
        CL_PROGRAM_BUILD_STATUS => build.status,
        CL_PROGRAM_BUILD_OPTIONS => build.options.as_str(),
        CL_PROGRAM_BUILD_LOG => build.log.as_str(),
        CL_PROGRAM_BINARY_TYPE => build.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |it| it.kind),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => build.module.as_ref().map_or(0, |it| it.variable_bytes()),
    }
    .give(room, value, size)
}
