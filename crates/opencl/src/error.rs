//! OpenCL's error codes, and which of them the device layer's errors become.

use opencl_sys::*;
use rocdev_core::LaunchError;
use rocdev_core::MemoryError;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// A status other than `CL_SUCCESS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Error {
    DeviceNotFound = CL_DEVICE_NOT_FOUND,
    CompilerNotAvailable = CL_COMPILER_NOT_AVAILABLE,
    MemObjectAllocationFailure = CL_MEM_OBJECT_ALLOCATION_FAILURE,
    OutOfResources = CL_OUT_OF_RESOURCES,
    OutOfHostMemory = CL_OUT_OF_HOST_MEMORY,
    ProfilingInfoNotAvailable = CL_PROFILING_INFO_NOT_AVAILABLE,
    MemCopyOverlap = CL_MEM_COPY_OVERLAP,
    ImageFormatMismatch = CL_IMAGE_FORMAT_MISMATCH,
    ImageFormatNotSupported = CL_IMAGE_FORMAT_NOT_SUPPORTED,
    BuildProgramFailure = CL_BUILD_PROGRAM_FAILURE,
    MisalignedSubBufferOffset = CL_MISALIGNED_SUB_BUFFER_OFFSET,
    FailedEventInWaitList = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CompileProgramFailure = CL_COMPILE_PROGRAM_FAILURE,
    LinkProgramFailure = CL_LINK_PROGRAM_FAILURE,
    KernelArgInfoNotAvailable = CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
    InvalidValue = CL_INVALID_VALUE,
    InvalidDeviceType = CL_INVALID_DEVICE_TYPE,
    InvalidPlatform = CL_INVALID_PLATFORM,
    InvalidDevice = CL_INVALID_DEVICE,
    InvalidContext = CL_INVALID_CONTEXT,
    InvalidQueueProperties = CL_INVALID_QUEUE_PROPERTIES,
    InvalidCommandQueue = CL_INVALID_COMMAND_QUEUE,
    InvalidHostPtr = CL_INVALID_HOST_PTR,
    InvalidMemObject = CL_INVALID_MEM_OBJECT,
    InvalidImageFormatDescriptor = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
    InvalidImageSize = CL_INVALID_IMAGE_SIZE,
    InvalidSampler = CL_INVALID_SAMPLER,
    InvalidBinary = CL_INVALID_BINARY,
    InvalidBuildOptions = CL_INVALID_BUILD_OPTIONS,
    InvalidProgram = CL_INVALID_PROGRAM,
    InvalidProgramExecutable = CL_INVALID_PROGRAM_EXECUTABLE,
    InvalidKernelName = CL_INVALID_KERNEL_NAME,
    InvalidKernelDefinition = CL_INVALID_KERNEL_DEFINITION,
    InvalidKernel = CL_INVALID_KERNEL,
    InvalidArgIndex = CL_INVALID_ARG_INDEX,
    InvalidArgValue = CL_INVALID_ARG_VALUE,
    InvalidArgSize = CL_INVALID_ARG_SIZE,
    InvalidKernelArgs = CL_INVALID_KERNEL_ARGS,
    InvalidWorkDimension = CL_INVALID_WORK_DIMENSION,
    InvalidWorkGroupSize = CL_INVALID_WORK_GROUP_SIZE,
    InvalidWorkItemSize = CL_INVALID_WORK_ITEM_SIZE,
    InvalidGlobalOffset = CL_INVALID_GLOBAL_OFFSET,
    InvalidEventWaitList = CL_INVALID_EVENT_WAIT_LIST,
    InvalidEvent = CL_INVALID_EVENT,
    InvalidOperation = CL_INVALID_OPERATION,
    InvalidBufferSize = CL_INVALID_BUFFER_SIZE,
    InvalidMipLevel = CL_INVALID_MIP_LEVEL,
    InvalidGlobalWorkSize = CL_INVALID_GLOBAL_WORK_SIZE,
    InvalidProperty = CL_INVALID_PROPERTY,
    InvalidImageDescriptor = CL_INVALID_IMAGE_DESCRIPTOR,
    InvalidCompilerOptions = CL_INVALID_COMPILER_OPTIONS,
    InvalidLinkerOptions = CL_INVALID_LINKER_OPTIONS,
}

impl Error {
    /// Logs what the code alone cannot say.
    #[cold]
    pub fn because(self, cause: impl std::fmt::Display) -> Self {
        tracing::warn!(target: "rocdev::api", "{cause}");
        self
    }
}

#[inline]
pub fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

impl From<rocdev_core::Error> for Error {
    #[cold]
    fn from(error: rocdev_core::Error) -> Self {
        use rocdev_core::Error as Cause;
        let code = match &error {
            Cause::Memory(MemoryError::Exhausted { .. }) => Self::MemObjectAllocationFailure,
            Cause::Memory(
                MemoryError::InvalidRange { .. }
                | MemoryError::Unknown(_)
                | MemoryError::WrongKind { .. }
                | MemoryError::OutOfBounds { .. },
            )
            | Cause::InvalidValue(_) => Self::InvalidValue,
            Cause::Launch(launch) => return (*launch).into(),
            Cause::CodeObject(_) | Cause::Printf(_) => Self::InvalidBinary,
            Cause::NoSuchSymbol { .. } => Self::InvalidKernelName,
            Cause::Untimed | Cause::NotReady => Self::ProfilingInfoNotAvailable,
            Cause::Unsupported(_) => Self::InvalidOperation,
            Cause::Hsa(error) if error.is_unsupported() => Self::InvalidOperation,
            Cause::NoThread(_) => Self::OutOfHostMemory,
            _ => Self::OutOfResources,
        };
        code.because(error)
    }
}

impl From<LaunchError> for Error {
    #[cold]
    fn from(error: LaunchError) -> Self {
        let code = match error {
            LaunchError::GridTooLarge => Self::InvalidGlobalWorkSize,
            LaunchError::Empty
            | LaunchError::GroupTooLarge(_)
            | LaunchError::OverLaunchBounds(_)
            | LaunchError::WrongGroup(_)
            | LaunchError::PartialGroup => Self::InvalidWorkGroupSize,
            _ => Self::OutOfResources,
        };
        code.because(error)
    }
}

impl From<MemoryError> for Error {
    fn from(error: MemoryError) -> Self {
        rocdev_core::Error::from(error).into()
    }
}
