//! Calling the driver, and the objects that most tests need.

use std::ffi::{CStr, CString};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, Sender, channel};

use libloading::Library;
use opencl_sys::*;

/// Every parameter of OpenCL's is a pointer or an integer, which the ABI passes as a word.
pub trait Word: Sized {
    fn word(self) -> usize;
}

macro_rules! words {
    ($([$($generics:tt)*] $kind:ty, $it:ident => $word:expr;)*) => {$(
        impl<$($generics)*> Word for $kind {
            fn word(self) -> usize {
                let $it = self;
                $word
            }
        }
    )*};
}

words! {
    [] usize, it => it;
    [] i32, it => it as usize;
    [] u32, it => it as usize;
    [] u64, it => it as usize;
    [T: ?Sized] &T, it => std::ptr::from_ref(it).cast::<u8>().expose_provenance();
    [T: ?Sized] &mut T, it => std::ptr::from_mut(it).cast::<u8>().expose_provenance();
}

pub fn platform() -> usize {
    static PLATFORM: LazyLock<usize> = LazyLock::new(|| {
        let mut platform = 0;
        // SAFETY: this is the driver, with the signature that the ICD extension gives.
        unsafe {
            let driver = Box::leak(Box::new(Library::new("librocdev_opencl.so").unwrap()));
            let list = driver
                .get::<extern "C" fn(u32, &mut usize, usize) -> i32>(b"clIcdGetPlatformIDsKHR");
            assert_eq!(list.unwrap()(1, &mut platform, 0), CL_SUCCESS);
        }
        platform
    });
    *PLATFORM
}

/// Calls the function at this offset in the table.
pub fn call(offset: usize, arguments: &[usize]) -> usize {
    let mut words = [0; 14];
    words[..arguments.len()].copy_from_slice(arguments);
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n] = words;
    type W = usize;
    type Function = extern "C" fn(W, W, W, W, W, W, W, W, W, W, W, W, W, W) -> W;
    // SAFETY: a handle starts with the table's address, and a C function ignores further arguments.
    let function = unsafe { *(*(platform() as *const *const Function)).byte_add(offset) };
    function(a, b, c, d, e, f, g, h, i, j, k, l, m, n)
}

/// Makes a call, and gives what it returns as a word. Arguments left out at the end are zero.
macro_rules! raw {
    ($name:ident($($argument:expr),* $(,)?)) => {
        $crate::support::call(
            std::mem::offset_of!(opencl_sys::cl_icd::cl_icd_dispatch, $name),
            &[$($crate::support::Word::word($argument)),*],
        )
    };
}

/// Makes a call, which must return success, or else the status after `=>`.
macro_rules! cl {
    ($name:ident $arguments:tt) => { cl!($name $arguments => opencl_sys::CL_SUCCESS) };
    ($name:ident $arguments:tt => $status:expr) => {
        assert_eq!($crate::support::raw!($name $arguments) as i32, $status, stringify!($name))
    };
}

/// The same for a call that returns a pointer, and takes the place for its status last.
macro_rules! make {
    ($name:ident $arguments:tt) => { make!($name $arguments => opencl_sys::CL_SUCCESS) };
    ($name:ident($($argument:expr),* $(,)?) => $status:expr) => {{
        let mut status = 1i32;
        let made = $crate::support::raw!($name($($argument,)* &mut status));
        assert_eq!(status, $status, stringify!($name));
        made
    }};
}

/// The answer of a `clGet...Info` call, which must have exactly the size of the type.
macro_rules! ask {
    ($kind:ty, $name:ident($($argument:expr),*)) => {{
        let (mut value, mut size) = (<$kind>::default(), 0usize);
        $crate::support::cl!($name($($argument,)* size_of::<$kind>(), &mut value, &mut size));
        assert_eq!(size, size_of::<$kind>());
        value
    }};
}

pub(crate) use {ask, cl, make, raw};

pub fn status(event: usize) -> i32 {
    ask!(i32, clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS))
}

/// Gets the status that a callback for the event's completion is given.
pub fn reports_of(event: usize) -> Receiver<i32> {
    extern "C" fn report(_: usize, status: i32, to: &Sender<i32>) {
        to.send(status).unwrap();
    }

    let (sender, reports) = channel();
    let sender = &*Box::leak(Box::new(sender));
    cl!(clSetEventCallback(event, CL_COMPLETE, report as *const () as usize, sender));
    reports
}

/// A `cl_image_desc` of a 2D image.
pub fn plane(width: usize, height: usize) -> [usize; 9] {
    [CL_MEM_OBJECT_IMAGE2D as usize, width, height, 0, 0, 0, 0, 0, 0]
}

/// A context of all devices, and a queue on the last.
pub struct Gpu {
    pub context: usize,
    pub devices: Vec<usize>,
    pub queue: usize,
}

impl Gpu {
    pub fn open() -> Self {
        let (mut devices, mut count) = (vec![0usize; 8], 0u32);
        cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 8, &mut devices[..], &mut count));
        devices.truncate(count as usize);
        let context = make!(clCreateContext(0, count, &devices[..], 0, 0));
        let queue = make!(clCreateCommandQueue(context, devices[devices.len() - 1], 0));
        Self { context, devices, queue }
    }

    pub fn source(&self, text: &str) -> usize {
        make!(clCreateProgramWithSource(self.context, 1, &[text.as_ptr()], &text.len()))
    }

    pub fn log(&self, program: usize) -> String {
        let mut log = vec![0u8; 1 << 16];
        cl!(clGetProgramBuildInfo(
            program,
            self.devices[0],
            CL_PROGRAM_BUILD_LOG,
            log.len(),
            &mut log[..]
        ));
        CStr::from_bytes_until_nul(&log).unwrap().to_str().unwrap().into()
    }

    pub fn program(&self, text: &str, options: &str) -> usize {
        let (program, options) = (self.source(text), CString::new(options).unwrap());
        let status = raw!(clBuildProgram(program, 0, 0, &*options)) as i32;
        assert_eq!(status, CL_SUCCESS, "{}", self.log(program));
        program
    }

    /// The kernel `k` of a source.
    pub fn kernel(&self, text: &str, options: &str) -> usize {
        make!(clCreateKernel(self.program(text, options), c"k"))
    }

    pub fn buffer(&self, values: &[i32]) -> usize {
        make!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(values), values))
    }

    pub fn read<const N: usize>(&self, buffer: usize) -> [i32; N] {
        let mut values = [0; N];
        cl!(clEnqueueReadBuffer(self.queue, buffer, CL_TRUE, 0, 4 * N, &mut values));
        values
    }

    /// Runs a row of work-items, with these handles as the first arguments.
    pub fn run(&self, kernel: usize, handles: &[usize], items: usize) {
        for (index, handle) in handles.iter().enumerate() {
            cl!(clSetKernelArg(kernel, index, 8, handle));
        }
        cl!(clEnqueueNDRangeKernel(self.queue, kernel, 1, 0, &items));
    }
}

/// A run that neither uses nor fills the user's cache of programs.
pub fn machine(name: &str) -> rocdev_tests::Run {
    rocdev_tests::machine(name).env("ROCDEV_OPENCL_CACHE", "0")
}

/// The same on two MI210 of 256 MiB, with these keys for the machine.
pub fn small_pair(keys: &str) -> rocdev_tests::Run {
    let gpus = "[[gpu]]\nmodel = 'mi210'\nmemory_mib = 256\n".repeat(2);
    rocdev_tests::described(&format!("{keys}\n[[cpu]]\n{gpus}")).env("ROCDEV_OPENCL_CACHE", "0")
}
