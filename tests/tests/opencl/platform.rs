//! Finding devices, and telling handles apart.

use std::fs;

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make, platform};

#[test]
fn with_no_usable_device_there_is_none_and_the_log_says_why() {
    let run = machine("mi210").env("GPU_DEVICE_ORDINAL", "999").env("AMD_LOG_LEVEL", "1");
    let outcome = run.run(|| {
        let mut count = 1u32;
        cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, 0, &mut count) => CL_DEVICE_NOT_FOUND);
        assert_eq!(count, 0);
        make!(clCreateContextFromType(0, CL_DEVICE_TYPE_GPU, 0, 0) => CL_DEVICE_NOT_FOUND);
    });
    assert!(outcome.stderr.contains("selects none"), "{outcome}");
}

#[test]
fn wrong_and_released_handles_get_the_code_of_the_kind_expected() {
    rocdev_tests::needs_images();
    machine("mi210").run(|| {
        let Gpu { context, queue, devices } = Gpu::open();
        assert_eq!(
            ask!(usize, clGetDeviceInfo(devices[0], CL_DEVICE_IMAGE_MAX_BUFFER_SIZE)),
            1 << 27
        );
        let released = make!(clCreateBuffer(context, 0, 64, 0));
        cl!(clReleaseMemObject(released));
        make!(clCreateBuffer(context, 0, 64, 0));
        for bad in [0, 8, released, context] {
            cl!(clReleaseMemObject(bad) => CL_INVALID_MEM_OBJECT);
            cl!(clEnqueueFillBuffer(queue, bad, &0, 4, 0, 4) => CL_INVALID_MEM_OBJECT);
            cl!(clEnqueueMarkerWithWaitList(queue, 1, &bad) => CL_INVALID_EVENT_WAIT_LIST);
            cl!(clFinish(bad) => CL_INVALID_COMMAND_QUEUE);
            cl!(clRetainKernel(bad) => CL_INVALID_KERNEL);
            make!(clCreateCommandQueue(context, bad, 0) => CL_INVALID_DEVICE);
        }
        make!(clCreatePipe(context, 0, 4, 4, 0) => CL_INVALID_OPERATION);
    });
}

#[test]
fn the_driver_is_registered_beside_others() {
    let (vendors, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let run =
        machine("mi210").env("OCL_ICD_VENDORS", vendors.path()).env("XDG_CACHE_HOME", cache.path());
    let shown = |script| run.program("sh", &["-c", script]).succeeded().stdout;
    assert_eq!(shown(r#"echo "$OCL_ICD_VENDORS""#), "librocdev_opencl.so\n");
    fs::write(vendors.path().join("other.icd"), "libother.so\r\n").unwrap();
    assert_eq!(shown(r#"cat "$OCL_ICD_VENDORS"/*.icd"#), "librocdev_opencl.so\nlibother.so\n");
}
