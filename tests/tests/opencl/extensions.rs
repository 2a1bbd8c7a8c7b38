//! Sub-groups, further kinds of image, and what programs use once they see an AMD device.

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make, platform, raw};

#[test]
fn media_operations_and_the_options_of_amds_compilers_are_taken() {
    let source = "#pragma OPENCL EXTENSION cl_amd_media_ops : enable
    #pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
    kernel void k(global uint* p) {
        uint high = p[0], low = p[1];
        p[0] = amd_bitalign(high, low, 12u);
        p[1] = amd_bytealign(high, low, 1u);
        p[2] = amd_bfe(high, 8u, 12u);
        p[3] = amd_min3((uint2)(low), (uint2)(4, 5), (uint2)(high)).y;
    }";
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        for options in ["-O5", "-cl-std=CL3.0 -fno-bin-source -fno-bin-amdil -fbin-exe"] {
            let words = gpu.buffer(&[0x0123_4567, 0x79ab_cdef, 0, 0]);
            gpu.run(gpu.kernel(source, options), &[words], 1);
            assert_eq!(gpu.read(words), [0x5677_9abc, 0x6779_abcd, 0x345, 5]);
        }
    });
}

#[test]
fn two_like_gpus_are_told_apart_by_place_and_uuid() {
    machine("mi210-dual-socket").run(|| {
        let devices = Gpu::open().devices;
        for (&device, bus) in devices.iter().zip([0x63, 0xe3]) {
            let place = ask!([u32; 4], clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR));
            let topology = ask!([u8; 24], clGetDeviceInfo(device, CL_DEVICE_TOPOLOGY_AMD));
            assert_eq!(place, [0, bus.into(), 0, 0]);
            assert_eq!((topology[0], &topology[21..]), (1, &[bus, 0, 0][..]));
            let bytes = ask!(u64, clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE));
            let free = ask!(u64, clGetDeviceInfo(device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD));
            assert!((bytes / 2..=bytes).contains(&(free << 10)));
        }
        let uuid = |device| ask!([u8; 16], clGetDeviceInfo(device, CL_DEVICE_UUID_KHR));
        assert_ne!(uuid(devices[0]), uuid(devices[1]));
    });
}

fn sub_groups_are_waves_of(wave: usize) {
    let source = "kernel void k(global int* out) {
        int in_wave = sub_group_reduce_add(1), before = work_group_scan_exclusive_add(2);
        if (get_local_id(0) == 99) vstore4((int4)(in_wave, before, get_num_sub_groups(), get_max_sub_group_size()), 0, out);
    }";
    let (gpu, items) = (Gpu::open(), 100usize);
    for standard in ["-cl-std=CL2.0", "-cl-std=CL3.0"] {
        let (kernel, out) = (gpu.kernel(source, standard), gpu.buffer(&[0; 4]));
        cl!(clSetKernelArg(kernel, 0, 8, &out));
        cl!(clEnqueueNDRangeKernel(gpu.queue, kernel, 1, 0, &items, &items));
        let count = items.div_ceil(wave);
        assert_eq!(gpu.read(out), [items % wave, 198, count, wave].map(|it| it as i32));
        let about =
            |name, input: usize| ask!(usize, clGetKernelSubGroupInfo(kernel, 0, name, 8, &input));
        assert_eq!(about(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, items), count);
        assert_eq!(about(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, items), wave);
        let sizes = [2, 1000].map(|count| about(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, count));
        assert_eq!(sizes, [2 * wave, 0]);
    }
}

#[test]
fn sub_groups_and_collectives_work_in_waves_of_64() {
    machine("mi210").run(|| sub_groups_are_waves_of(64));
}

#[test]
fn sub_groups_and_collectives_work_in_waves_of_32() {
    machine("rx7900xtx").run(|| sub_groups_are_waves_of(32));
}

/// A `cl_image_desc` of a 2D image, as words.
fn plane([width, height]: [usize; 2], row_pitch: usize, buffer: usize) -> [usize; 9] {
    [CL_MEM_OBJECT_IMAGE2D as usize, width, height, 0, 0, row_pitch, 0, 0, buffer]
}

fn further_images_work() {
    let gpu = Gpu::open();
    let (rows, out) = (gpu.buffer(&Vec::from_iter(0..1024)), gpu.buffer(&[0; 2]));
    let format = [CL_R, CL_SIGNED_INT32];
    make!(clCreateImage(gpu.context, 0, &format, &plane([10, 4], 40, rows), 0) => CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    make!(clCreateImage(gpu.context, 0, &format, &plane([10, 5], 1024, rows), 0) => CL_INVALID_IMAGE_DESCRIPTOR);
    let view = make!(clCreateImage(gpu.context, 0, &format, &plane([10, 4], 1024, rows), 0));
    let depth =
        make!(clCreateImage(gpu.context, 0, &[CL_DEPTH, CL_FLOAT], &plane([4, 4], 0, 0), 0));
    cl!(clEnqueueFillImage(gpu.queue, depth, &0.25f32, &[0usize; 3], &[4usize, 4, 1]));
    let source = "kernel void k(global int* out, read_only image2d_t view, read_only image2d_depth_t depth) {
        out[0] = read_imagei(view, (int2)(7, 3)).x;
        out[1] = 100 * read_imagef(depth, (int2)(3, 2));
    }";
    gpu.run(gpu.kernel(source, "-cl-std=CL2.0"), &[out, view, depth], 1);
    assert_eq!(gpu.read(out), [3 * 256 + 7, 25]);
    let mut texel = 0i32;
    cl!(clEnqueueReadImage(
        gpu.queue,
        view,
        CL_TRUE,
        &[1usize, 2, 0],
        &[1usize; 3],
        0,
        0,
        &mut texel
    ));
    assert_eq!(texel, 2 * 256 + 1);
}

#[test]
fn depth_images_and_planes_of_buffers_work_on_instinct() {
    machine("mi210").run(further_images_work);
}

#[test]
fn depth_images_and_planes_of_buffers_work_on_radeon() {
    machine("rx9070xt").run(further_images_work);
}

#[test]
fn a_buffer_is_copied_from_the_context_of_another_gpu() {
    machine("mi210-dual-socket").run(|| {
        let all = Gpu::open();
        let [first, second] = [0, 1].map(|index| {
            let device = all.devices[index];
            let context = make!(clCreateContext(0, 1, &device, 0, 0));
            Gpu {
                context,
                devices: vec![device],
                queue: make!(clCreateCommandQueue(context, device, 0)),
            }
        });
        let (from, to) = (first.buffer(&[1, 2, 3]), second.buffer(&[0; 3]));
        cl!(clEnqueueCopyBuffer(second.queue, from, to, 4, 0, 8) => CL_INVALID_CONTEXT);
        let address = raw!(clGetExtensionFunctionAddressForPlatform(
            platform(),
            c"clEnqueueCopyBufferP2PAMD"
        ));
        type W = usize;
        // SAFETY: the extension gives the function nine parameters, each passed as a word.
        let copy: extern "C" fn(W, W, W, W, W, W, W, W, W) -> i32 =
            unsafe { std::mem::transmute(address) };
        assert_eq!(copy(second.queue, from, to, 4, 0, 8, 0, 0, 0), CL_SUCCESS);
        assert_eq!(second.read(to), [2, 3, 0]);
    });
}

/// A kernel that stores 42 through its one argument.
const ASSEMBLY: &str = "\u{feff}.text\r
.globl k
.p2align 8
.type k,@function
k:  s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v0, 0
    v_mov_b32 v1, 42
    s_waitcnt lgkmcnt(0)
    global_store_dword v0, v1, s[0:1]
    s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_next_free_vgpr 2
    .amdhsa_next_free_sgpr 2
    .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 2, .vgpr_count: 2, .max_flat_workgroup_size: 256,
     .args: [{.size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global}]}
...
.end_amdgpu_metadata
";

#[test]
fn a_program_is_made_of_assembly() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let name = c"clCreateProgramWithAssemblyAMD";
        let address = raw!(clGetExtensionFunctionAddressForPlatform(platform(), name));
        // SAFETY: this is the signature that the extension gives the function.
        let create: extern "C" fn(usize, u32, &*const u8, &usize, usize) -> usize =
            unsafe { std::mem::transmute(address) };
        let of = |text: &str| create(gpu.context, 1, &text.as_ptr(), &text.len(), 0);
        let (program, buffer) = (of(ASSEMBLY), gpu.buffer(&[0]));
        cl!(clBuildProgram(program));
        gpu.run(make!(clCreateKernel(program, c"k")), &[buffer], 1);
        assert_eq!(gpu.read(buffer), [42]);

        let faulty = of(&ASSEMBLY.replace("s_endpgm", "s_finish"));
        cl!(clBuildProgram(faulty) => CL_BUILD_PROGRAM_FAILURE);
        assert!(gpu.log(faulty).contains("s_finish"), "{}", gpu.log(faulty));
    });
}
