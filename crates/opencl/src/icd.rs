//! What the loader sees: two exported functions, and the table of all the others.

use std::mem;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE, cl_int, cl_uint};

use crate::c::{Address, Out, Text};
use crate::context::Context;
use crate::entry::{code, making, silent, status};
use crate::error::Result;
use crate::event::Event;
use crate::handle::{self, Handle, clRelease, clRetain};
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::platform::Platform;
use crate::program::Program;
use crate::queue::Queue;
use crate::unsupported::{Ignored, operation};
use crate::{
    command, context, device, event, kernel, memory, platform, program, queue, sampler, unsupported,
};

#[repr(transparent)]
struct Dispatch(cl_icd_dispatch);

// SAFETY: it holds only the addresses of functions.
unsafe impl Sync for Dispatch {}

/// Sets entries of the table to wrapped functions.
macro_rules! set {
    ($table:ident; $($name:ident = $wrapper:expr;)*) => {$(
        let wrapper = $wrapper;
        // SAFETY: a function of this crate has the parameters of the C function that it stands for.
        unsafe { (&raw mut $table.$name).cast::<*const ()>().write(wrapper) };
    )*};
}

/// Sets entries to the functions of the same name in a module.
macro_rules! list {
    ($table:ident; $($wrap:ident $module:path: $($name:ident)*;)*) => {$({
        use $module as module;
        set! { $table; $($name = $wrap(module::$name);)* }
    })*};
}

/// Sets entries to a refusal, given the kind of the first parameter and a `_` for each other one.
macro_rules! refuse {
    ($table:ident; $($wrap:ident $name:ident($kind:ty $(, $other:tt)*) -> $made:ty;)*) => {
        set! { $table; $($name = $wrap(|it: Handle<$kind> $(, $other: Ignored)*| operation::<_, $made>(it));)* }
    };
}

/// Only the entries for Direct3D are left null, which no loader on Linux calls.
static DISPATCH: Dispatch = {
    // SAFETY: every field is a pointer or an optional function.
    let mut table: cl_icd_dispatch = unsafe { mem::zeroed() };
    list! { table;
        making context: clCreateContext clCreateContextFromType;
        status context: clGetContextInfo clSetContextDestructorCallback;
        status device: clGetDeviceInfo clGetDeviceAndHostTimer clGetHostTimer;
        making event: clCreateUserEvent;
        status event: clWaitForEvents clSetUserEventStatus clGetEventInfo;
        status event::callback: clSetEventCallback;
        status event::profiling: clGetEventProfilingInfo;
        making kernel: clCreateKernel clCloneKernel;
        status kernel: clCreateKernelsInProgram;
        status kernel::set: clSetKernelArg clSetKernelArgSVMPointer clSetKernelExecInfo;
        status kernel::info: clGetKernelInfo clGetKernelWorkGroupInfo clGetKernelArgInfo
            clGetKernelSubGroupInfo;
        status kernel::launch: clEnqueueNDRangeKernel clEnqueueTask;
        status memory: clGetMemObjectInfo clSetMemObjectDestructorCallback;
        making memory::buffer: clCreateBuffer clCreateBufferWithProperties clCreateSubBuffer;
        making memory::image::create: clCreateImage clCreateImageWithProperties clCreateImage2D
            clCreateImage3D;
        status memory::image: clGetImageInfo;
        status memory::image::format: clGetSupportedImageFormats;
        making memory::image::transfer: clEnqueueMapImage;
        status memory::image::transfer: clEnqueueCopyImage clEnqueueCopyImageToBuffer
            clEnqueueCopyBufferToImage clEnqueueFillImage;
        making memory::map: clEnqueueMapBuffer;
        status memory::map: clEnqueueUnmapMemObject;
        silent memory::svm: clSVMAlloc clSVMFree;
        status memory::svm: clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap;
        status memory::transfer: clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer
            clEnqueueCopyBufferRect;
        status memory::fill: clEnqueueFillBuffer;
        status memory::migrate: clEnqueueMigrateMemObjects clEnqueueSVMMigrateMem;
        status platform: clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clUnloadPlatformCompiler
            clUnloadCompiler;
        making program: clCreateProgramWithSource clCreateProgramWithBinary;
        making program::build: clLinkProgram;
        status program::build: clBuildProgram clCompileProgram;
        status program::info: clGetProgramInfo clGetProgramBuildInfo;
        making queue: clCreateCommandQueue clCreateCommandQueueWithProperties;
        status queue: clGetCommandQueueInfo clSetCommandQueueProperty clFlush clFinish;
        status command::order: clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
            clEnqueueMarker clEnqueueBarrier clEnqueueWaitForEvents;
        making sampler: clCreateSampler clCreateSamplerWithProperties;
        status sampler: clGetSamplerInfo;
        making unsupported: clCreateProgramWithBuiltInKernels;
        status unsupported: clCreateSubDevices clGetPipeInfo;
    }
    set! { table;
        clGetExtensionFunctionAddress = clGetExtensionFunctionAddress as *const ();
        clGetExtensionFunctionAddressForPlatform = silent(function_of_platform);
        clEnqueueReadBufferRect = status(memory::transfer::clEnqueueBufferRect::<CL_MAP_READ>);
        clEnqueueWriteBufferRect = status(memory::transfer::clEnqueueBufferRect::<CL_MAP_WRITE>);
        clEnqueueReadImage = status(memory::image::transfer::clEnqueueImage::<CL_MAP_READ>);
        clEnqueueWriteImage = status(memory::image::transfer::clEnqueueImage::<CL_MAP_WRITE>);
        clGetKernelSubGroupInfoKHR = status(kernel::info::clGetKernelSubGroupInfo);
        clCreateSubDevicesEXT = status(unsupported::clCreateSubDevices);
        clRetainDevice = status(device::clRetainDevice);
        clReleaseDevice = status(device::clRetainDevice);
        clRetainDeviceEXT = status(device::clRetainDevice);
        clReleaseDeviceEXT = status(device::clRetainDevice);
        clRetainContext = status(clRetain::<Context>);
        clReleaseContext = status(clRelease::<Context>);
        clRetainCommandQueue = status(clRetain::<Queue>);
        clReleaseCommandQueue = status(clRelease::<Queue>);
        clRetainMemObject = status(clRetain::<Memory>);
        clReleaseMemObject = status(clRelease::<Memory>);
        clRetainSampler = status(clRetain::<sampler::Sampler>);
        clReleaseSampler = status(clRelease::<sampler::Sampler>);
        clRetainProgram = status(clRetain::<Program>);
        clReleaseProgram = status(clRelease::<Program>);
        clRetainKernel = status(clRetain::<Kernel>);
        clReleaseKernel = status(clRelease::<Kernel>);
        clRetainEvent = status(clRetain::<Event>);
        clReleaseEvent = status(clRelease::<Event>);
    }
    refuse! { table;
        status clEnqueueNativeKernel(Queue, _, _, _, _, _, _, _, _, _) -> ();
        making clCreatePipe(Context, _, _, _, _) -> Address;
        making clCreateProgramWithIL(Context, _, _) -> Address;
        status clSetProgramSpecializationConstant(Program, _, _, _) -> ();
        status clSetProgramReleaseCallback(Program, _, _) -> ();
        status clSetDefaultDeviceCommandQueue(Context, _, _) -> ();
        making clCreateFromGLBuffer(Context, _, _) -> Address;
        making clCreateFromGLTexture(Context, _, _, _, _) -> Address;
        making clCreateFromGLTexture2D(Context, _, _, _, _) -> Address;
        making clCreateFromGLTexture3D(Context, _, _, _, _) -> Address;
        making clCreateFromGLRenderbuffer(Context, _, _) -> Address;
        making clCreateEventFromGLsyncKHR(Context, _) -> Address;
        status clGetGLObjectInfo(Memory, _, _) -> ();
        status clGetGLTextureInfo(Memory, _, _, _, _) -> ();
        status clGetGLContextInfoKHR(Context, _, _, _, _) -> ();
        status clEnqueueAcquireGLObjects(Queue, _, _, _, _, _) -> ();
        status clEnqueueReleaseGLObjects(Queue, _, _, _, _, _) -> ();
        making clCreateFromEGLImageKHR(Context, _, _, _, _) -> Address;
        making clCreateEventFromEGLSyncKHR(Context, _, _) -> Address;
        status clEnqueueAcquireEGLObjectsKHR(Queue, _, _, _, _, _) -> ();
        status clEnqueueReleaseEGLObjectsKHR(Queue, _, _, _, _, _) -> ();
    }
    Dispatch(table)
};

// glibc's way to register a thread's destructors takes the loader's lock, so a thread of ours would
// deadlock with a library constructor that waits for it. Hidden, std falls back on a pthread key.
// This takes effect only in a module that has exported functions.
std::arch::global_asm!(".weak __cxa_thread_atexit_impl", ".hidden __cxa_thread_atexit_impl");

#[unsafe(no_mangle)]
extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    found: Out<Address>,
    count: Out<cl_uint>,
) -> cl_int {
    // Every other handle is reached from the platform's.
    handle::DISPATCH.get_or_init(|| (&raw const DISPATCH).expose_provenance());
    code(&platform::clGetPlatformIDs(room, found, count))
}

#[unsafe(no_mangle)]
extern "C" fn clGetExtensionFunctionAddress(name: Text) -> *const () {
    match name.c_str().map(|name| name.to_bytes()) {
        Ok(b"clIcdGetPlatformIDsKHR") => clIcdGetPlatformIDsKHR as *const (),
        // ocl-icd asks for this before it trusts the table.
        Ok(b"clGetPlatformInfo") => status(platform::clGetPlatformInfo),
        Ok(b"clGetKernelSubGroupInfoKHR") => status(kernel::info::clGetKernelSubGroupInfo),
        Ok(b"clCreateProgramWithAssemblyAMD") => making(program::clCreateProgramWithAssemblyAMD),
        Ok(b"clEnqueueCopyBufferP2PAMD") => status(memory::transfer::clEnqueueCopyBufferP2PAMD),
        _ => std::ptr::null(),
    }
}

fn function_of_platform(platform: Handle<Platform>, name: Text) -> Result<Address> {
    platform.get().map(|_| clGetExtensionFunctionAddress(name).expose_provenance())
}
