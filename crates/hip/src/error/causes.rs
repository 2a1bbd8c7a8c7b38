//! Which HIP code stands for each error of the device layer.

use rocdev_core::graph::{CaptureError, GraphError};
use rocdev_core::{Fault, LaunchError, code_object};
use rocdev_core::{HsaError, MemoryError};

use super::Error;
use crate::release::release;

impl From<rocdev_core::Error> for Error {
    #[cold]
    fn from(error: rocdev_core::Error) -> Self {
        use rocdev_core::Error as Cause;
        let code = match &error {
            Cause::NotReady => return Self::NotReady,
            Cause::Hsa(error) => of_rocr(error),
            Cause::Memory(error) => of_memory(error),
            Cause::Launch(error) => of_launch(error),
            Cause::Fault(fault) => of_fault(fault),
            Cause::Graph(error) => of_graph(error),
            Cause::Capture(error) => of_capture(error),
            Cause::NoDevice(_) => Self::NoDevice,
            Cause::NoSuchDevice { .. } | Cause::WrongDevice { .. } => Self::InvalidDevice,
            Cause::CodeObject(code_object::Error::NoCodeForDevice { .. }) => Self::NoBinaryForGpu,
            Cause::Compile { .. } => Self::NoBinaryForGpu,
            Cause::CodeObject(_) | Cause::Printf(_) => Self::InvalidImage,
            Cause::NoSuchSymbol { .. } => Self::NotFound,
            Cause::Unsupported(_) => Self::NotSupported,
            Cause::Untimed => Self::InvalidHandle,
            Cause::Abandoned => Self::LaunchFailure,
            Cause::WouldDeadlock => Self::IllegalState,
            Cause::NoThread(_) | Cause::NoSharedMemory(_) => Self::OutOfMemory,
            _ => Self::InvalidValue,
        };
        code.because(error)
    }
}

impl From<MemoryError> for Error {
    fn from(error: MemoryError) -> Self {
        rocdev_core::Error::from(error).into()
    }
}

impl From<LaunchError> for Error {
    fn from(error: LaunchError) -> Self {
        rocdev_core::Error::from(error).into()
    }
}

fn of_rocr(error: &HsaError) -> Error {
    match error {
        HsaError::NotInstalled(_) => Error::InsufficientDriver,
        _ if error.is_exhaustion() => Error::OutOfMemory,
        _ if error.is_unsupported() => Error::NotSupported,
        _ => Error::InvalidValue,
    }
}

fn of_memory(error: &MemoryError) -> Error {
    match error {
        MemoryError::Exhausted { .. } => Error::OutOfMemory,
        MemoryError::Overlap(_) => Error::HostMemoryAlreadyRegistered,
        MemoryError::Unreachable { .. } => Error::InvalidDevice,
        MemoryError::Unsupported(_) => Error::NotSupported,
        MemoryError::Hsa(error) => of_rocr(error),
        _ => Error::InvalidValue,
    }
}

fn of_launch(error: &LaunchError) -> Error {
    match error {
        LaunchError::Empty | LaunchError::GridTooLarge => Error::InvalidConfiguration,
        LaunchError::GroupTooLarge(_) if release().has_cudas_codes => Error::InvalidConfiguration,
        LaunchError::OverLaunchBounds(_) | LaunchError::WrongGroup(_) => Error::LaunchFailure,
        LaunchError::TooMuchScratch(_) => Error::LaunchOutOfResources,
        LaunchError::NotResident { .. } => Error::CooperativeLaunchTooLarge,
        _ => Error::InvalidValue,
    }
}

fn of_graph(error: &GraphError) -> Error {
    match error {
        GraphError::HasMemory(_) => Error::NotSupported,
        GraphError::DifferentShape(_) | GraphError::DifferentKind(_) => {
            Error::GraphExecUpdateFailure
        }
        _ => Error::InvalidValue,
    }
}

fn of_capture(error: &CaptureError) -> Error {
    match error {
        CaptureError::Unsupported => Error::StreamCaptureUnsupported,
        CaptureError::Spoiled => Error::StreamCaptureInvalidated,
        CaptureError::Merge => Error::StreamCaptureMerge,
        CaptureError::WrongStream => Error::StreamCaptureUnmatched,
        CaptureError::Unjoined => Error::StreamCaptureUnjoined,
        CaptureError::Isolation => Error::StreamCaptureIsolation,
        CaptureError::NullStream => Error::StreamCaptureImplicit,
        CaptureError::CapturedEvent => Error::CapturedEvent,
        _ => Error::IllegalState,
    }
}

fn of_fault(fault: &Fault) -> Error {
    match fault {
        Fault::IllegalAddress { .. } | Fault::OutsideApertures => Error::IllegalAddress,
        Fault::OutOfScratch => Error::LaunchOutOfResources,
        Fault::Forked => Error::NotInitialized,
        _ => Error::LaunchFailure,
    }
}
