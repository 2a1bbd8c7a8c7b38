//! Buffers, images and shared virtual memory.

use std::array::from_fn;

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make, plane, raw};

const DOUBLE: &str = "kernel void k(global int* p) { p[get_global_id(0)] *= 2; }";

#[test]
fn copying_a_host_pointer_allocates_device_memory_once() {
    rocdev_tests::needs_images();
    // Large enough for ROCr to ask the driver each time.
    const SIDE: usize = 1024;
    for name in ["mi210", "mi250x-node"] {
        let allocations = [1, 2].map(|pairs| {
            let run = machine(name).env("GPU_DEVICE_ORDINAL", "0,1");
            let outcome = run.run(|| {
                let (gpu, values) = (Gpu::open(), Vec::from_iter(0..(SIDE * SIDE) as i32));
                for _ in 0..pairs {
                    assert_eq!(gpu.read(gpu.buffer(&values)), [0, 1, 2]);
                    let (format, mut texel) = ([CL_R, CL_SIGNED_INT32], 0);
                    let image = make!(clCreateImage(
                        gpu.context,
                        CL_MEM_COPY_HOST_PTR,
                        &format,
                        &plane(SIDE, SIDE),
                        &values[..]
                    ));
                    cl!(clEnqueueReadImage(
                        gpu.queue,
                        image,
                        CL_TRUE,
                        &[5usize, 2, 0],
                        &[1usize; 3],
                        0,
                        0,
                        &mut texel
                    ));
                    assert_eq!(texel, values[2 * SIDE + 5]);
                }
            });
            outcome.stat("vram_allocations")
        });
        assert_eq!(allocations[1] - allocations[0], 2, "a buffer and an image on {name}");
    }
}

#[test]
fn fills_rectangles_sub_buffers_and_maps_touch_the_right_bytes() {
    machine("mi210-dual-socket").run(|| {
        let (gpu, mut host) = (Gpu::open(), [0i32; 128]);
        let (queue, pattern) = (gpu.queue, from_fn::<i32, 32, _>(|at| at as i32));
        let buffer = make!(clCreateBuffer(gpu.context, CL_MEM_USE_HOST_PTR, 512, &mut host));
        cl!(clEnqueueFillBuffer(queue, buffer, &pattern, 128, 0, 512));
        let mut expected: [i32; 128] = from_fn(|at| at as i32 % 32);

        let (origin, zero, region) = ([4usize, 1, 0], [0usize; 3], [8usize, 2, 1]);
        cl!(clEnqueueWriteBufferRect(queue, buffer, CL_FALSE, &origin, &zero, &region, 16, 0, 0, 0, &[-1; 4]));
        [5, 6, 9, 10].into_iter().for_each(|at| expected[at] = -1);
        cl!(clEnqueueCopyBufferRect(queue, buffer, buffer, &origin, &zero, &region, 16, 0, 16, 0) => CL_MEM_COPY_OVERLAP);
        cl!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 508, 8, &mut [0; 2]) => CL_INVALID_VALUE);

        let kind = CL_BUFFER_CREATE_TYPE_REGION;
        make!(clCreateSubBuffer(buffer, 0, kind, &[4usize, 8]) => CL_MISALIGNED_SUB_BUFFER_OFFSET);
        let part = make!(clCreateSubBuffer(buffer, 0, kind, &[256usize, 32]));
        gpu.run(gpu.kernel(DOUBLE, ""), &[part], 8);
        expected[64..72].iter_mut().for_each(|value| *value *= 2);

        let mapped = make!(clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_WRITE, 12, 4, 0, 0, 0));
        assert_eq!(mapped, (&raw const host[67]).addr());
        // SAFETY: the element is mapped.
        assert_eq!(unsafe { (mapped as *mut i32).replace(99) }, 6);
        expected[67] = 99;
        assert_eq!(ask!(u32, clGetMemObjectInfo(part, CL_MEM_MAP_COUNT)), 1);
        cl!(clEnqueueUnmapMemObject(queue, part, mapped));
        cl!(clEnqueueUnmapMemObject(queue, part, mapped) => CL_INVALID_VALUE);
        assert_eq!(gpu.read(buffer), expected);
    });
}

#[test]
fn shared_virtual_memory_has_one_address_on_both_sides() {
    machine("mi210").options(["--check"]).run(|| {
        let gpu = Gpu::open();
        let kernel = gpu.kernel(DOUBLE, "");
        for flags in [CL_MEM_READ_WRITE, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS] {
            let pointer = raw!(clSVMAlloc(gpu.context, flags, 16, 0));
            cl!(clEnqueueSVMMemFill(gpu.queue, pointer, &3, 4, 16));
            cl!(clEnqueueSVMMigrateMem(gpu.queue, 1, &pointer));
            cl!(clSetKernelArgSVMPointer(kernel, 0, pointer + 4));
            gpu.run(kernel, &[], 2);
            cl!(clEnqueueSVMMap(gpu.queue, CL_TRUE, CL_MAP_READ, pointer, 16));
            // SAFETY: the allocation is mapped.
            assert_eq!(unsafe { *(pointer as *const [i32; 4]) }, [3, 6, 6, 3]);
            cl!(clEnqueueSVMUnmap(gpu.queue, pointer));
            cl!(clEnqueueSVMFree(gpu.queue, 1, &pointer));
        }
        assert_eq!(raw!(clSVMAlloc(gpu.context, CL_MEM_SVM_ATOMICS, 16, 0)), 0);
        cl!(clFinish(gpu.queue));
    });
}

#[test]
fn a_kernel_samples_one_image_into_another() {
    rocdev_tests::needs_images();
    machine("mi210").run(|| {
        let (gpu, format) = (Gpu::open(), [CL_R, CL_SIGNED_INT32]);
        let from = make!(clCreateImage(
            gpu.context,
            CL_MEM_COPY_HOST_PTR,
            &format,
            &plane(3, 2),
            &[1, 2, 3, 4, 5, 6]
        ));
        let to = make!(clCreateImage(gpu.context, CL_MEM_WRITE_ONLY, &format, &plane(4, 1), 0));
        let sampler = make!(clCreateSampler(
            gpu.context,
            CL_FALSE,
            CL_ADDRESS_CLAMP_TO_EDGE,
            CL_FILTER_NEAREST
        ));
        let source =
            "kernel void k(read_only image2d_t from, write_only image2d_t to, sampler_t s) {
            int x = get_global_id(0);
            write_imagei(to, (int2)(x, 0), read_imagei(from, s, (int2)(x, 1)));
        }";
        let kernel = gpu.kernel(source, "");
        cl!(clSetKernelArg(kernel, 0, 8, &to) => CL_INVALID_ARG_VALUE);
        cl!(clEnqueueFillImage(gpu.queue, from, &[9; 4], &[1usize, 1, 0], &[1usize; 3]));
        gpu.run(kernel, &[from, to, sampler], 4);
        let buffer = gpu.buffer(&[0; 4]);
        cl!(clEnqueueCopyImageToBuffer(gpu.queue, to, buffer, &[0usize; 3], &[4usize, 1, 1], 0));
        assert_eq!(gpu.read(buffer), [4, 9, 6, 6]);
    });
}

#[test]
fn an_abandoned_unmap_leaves_the_mapping_to_the_copy_that_fills_it() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let kernel = gpu.kernel("kernel void k(volatile global int* go) { while (!*go); }", "");
        let go = raw!(clSVMAlloc(gpu.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0));
        // Large enough for ROCr to give it back to the driver.
        let size = 4 << 20;
        let buffer = make!(clCreateBuffer(gpu.context, 0, size, 0));
        let failed = make!(clCreateUserEvent(gpu.context));
        cl!(clSetUserEventStatus(failed, -1));

        cl!(clEnqueueSVMMemFill(gpu.queue, go, &0, 4, 4));
        cl!(clFinish(gpu.queue));
        cl!(clSetKernelArgSVMPointer(kernel, 0, go));
        gpu.run(kernel, &[], 1);
        let mapped =
            make!(clEnqueueMapBuffer(gpu.queue, buffer, CL_FALSE, CL_MAP_READ, 0, size, 0, 0, 0));
        cl!(clEnqueueUnmapMemObject(gpu.queue, buffer, mapped, 1, &failed));
        // SAFETY: the host can always use fine-grained memory.
        unsafe { (go as *mut i32).write_volatile(1) };
        cl!(clFinish(gpu.queue));
    });
}

#[test]
fn a_device_without_images_says_so_everywhere() {
    machine("mi300x-node").env("GPU_DEVICE_ORDINAL", "0").run(|| {
        let gpu = Gpu::open();
        let device = gpu.devices[0];
        for name in [CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_MAX_READ_IMAGE_ARGS, CL_DEVICE_MAX_SAMPLERS] {
            assert_eq!(ask!(u32, clGetDeviceInfo(device, name)), 0);
        }
        assert_eq!(ask!(usize, clGetDeviceInfo(device, CL_DEVICE_IMAGE2D_MAX_WIDTH)), 0);
        for name in [CL_DEVICE_EXTENSIONS, CL_DEVICE_OPENCL_C_FEATURES] {
            let mut answer = [0u8; 4096];
            cl!(clGetDeviceInfo(device, name, answer.len(), &mut answer));
            let answer = String::from_utf8_lossy(&answer);
            assert!(answer.contains("fp64") && !answer.contains("image"), "{answer}");
        }
        let (format, mut count) = ([CL_R, CL_SIGNED_INT32], 1u32);
        cl!(clGetSupportedImageFormats(gpu.context, 0, CL_MEM_OBJECT_IMAGE2D, 0, 0, &mut count));
        assert_eq!(count, 0);
        make!(clCreateImage(gpu.context, 0, &format, &plane(4, 4), 0) => CL_INVALID_OPERATION);
        make!(clCreateSampler(gpu.context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST) => CL_INVALID_OPERATION);

        // Only OpenCL C 3.0 makes images optional. Before it, such a kernel just cannot be launched.
        let source = "#ifdef __IMAGE_SUPPORT__
            #error
            #endif
            kernel void k(global int* p) { *p *= 2; }
            kernel void sample(read_only image2d_t from, global int* p) {
                *p = read_imagei(from, (int2)0).x;
            }";
        let (kernel, buffer) = (gpu.kernel(source, ""), gpu.buffer(&[21]));
        gpu.run(kernel, &[buffer], 1);
        assert_eq!(gpu.read(buffer), [42]);
        let sample = make!(clCreateKernel(ask!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM)), c"sample"));
        cl!(clSetKernelArg(sample, 0, 8, &buffer) => CL_INVALID_MEM_OBJECT);
        let program = gpu.source(source);
        cl!(clBuildProgram(program, 0, 0, c"-cl-std=CL3.0") => CL_BUILD_PROGRAM_FAILURE);
        assert!(gpu.log(program).contains("requires __opencl_c_images"), "{}", gpu.log(program));
    });
}
