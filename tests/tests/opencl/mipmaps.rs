//! Images of several levels.

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make};

const LEVELS: usize = 4;

/// A `cl_image_desc` whose axes have 12, 9 and 5 texels, and whose arrays have 3 layers.
fn description(kind: cl_mem_object_type, levels: usize) -> [usize; 9] {
    [kind as usize, 12, 9, 5, 3, 0, 0, levels, 0]
}

fn mipmap(gpu: &Gpu, kind: cl_mem_object_type, format: [u32; 2]) -> usize {
    make!(clCreateImage(gpu.context, 0, &format, &description(kind, LEVELS), 0))
}

/// A kind of image, with its type in OpenCL C, the numbers of its axes and of those with layers, and
/// the widths of its coordinates and gradients.
const KINDS: [(cl_mem_object_type, &str, [usize; 2], [&str; 2]); 7] = [
    (CL_MEM_OBJECT_IMAGE1D, "image1d_t", [1, 1], ["", ""]),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", [1, 2], ["2", ""]),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", [2, 2], ["2", "2"]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", [2, 3], ["4", "2"]),
    (CL_MEM_OBJECT_IMAGE3D, "image3d_t", [3, 3], ["4", "4"]),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_depth_t", [2, 2], ["2", "2"]),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_depth_t", [2, 3], ["4", "2"]),
];

/// Work-item `level` writes the first texel of its level, and reads that back in a second launch.
const EACH_FUNCTION: &str = "
#define EACH(name, Image, Texel, read, write, Index, Place, Slope) \\
    kernel void put_##name(write_only Image image, read_write Image same) { \\
        int level = get_global_id(0); \\
        Texel value = 10 * level + get_image_num_mip_levels(image) + get_image_num_mip_levels(same); \\
        write(image, (Index)0, level, value); \\
    } \\
    kernel void get_##name(read_only Image image, global int* seen) { \\
        int level = get_global_id(0); \\
        const sampler_t first = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE; \\
        Slope across = (Slope)(exp2((float)level) / 16); \\
        seen[level] = red(read(image, first, (Place)0, level)) + get_image_num_mip_levels(image); \\
        seen[4 + level] = red(read(image, first, (Place)0, across, (Slope)0)); \\
    }
#define RED(Texel, part) static int __attribute__((overloadable)) red(Texel it) { return it part; }
RED(float, ) RED(float4, .x) RED(int4, .x) RED(uint4, .x)
";

fn each_function_reaches_each_level() {
    let gpu = Gpu::open();
    let mut cases = Vec::new();
    let mut source = EACH_FUNCTION.to_owned();
    for (kind, image, _, [width, slope]) in KINDS {
        let texels = match image.contains("depth") {
            true => &[("float", "f", [CL_DEPTH, CL_FLOAT])][..],
            false => &[
                ("float4", "f", [CL_R, CL_FLOAT]),
                ("int4", "i", [CL_R, CL_SIGNED_INT32]),
                ("uint4", "ui", [CL_R, CL_UNSIGNED_INT16]),
            ],
        };
        for (texel, suffix, format) in texels {
            let name = format!("{image}_{texel}");
            source += &format!(
                "EACH({name}, {image}, {texel}, read_image{suffix}, write_image{suffix}, int{width}, float{width}, float{slope})\n"
            );
            cases.push((name, kind, *format));
        }
    }
    let program = gpu.program(&source, "-cl-std=CL2.0");
    for (name, kind, format) in cases {
        let [put, get] =
            ["put", "get"].map(|verb| make!(clCreateKernel(program, &*format!("{verb}_{name}\0"))));
        let (image, seen) = (mipmap(&gpu, kind, format), gpu.buffer(&[0; 8]));
        gpu.run(put, &[image, image], LEVELS);
        gpu.run(get, &[image, seen], LEVELS);
        // A sixteenth of the image is 0.75 to 1.1 texels, which is nearest to the first level.
        assert_eq!(gpu.read(seen), [12, 22, 32, 42, 8, 18, 28, 38], "{name}");
    }
}

#[test]
fn kernels_write_and_sample_each_level_of_each_kind() {
    rocdev_tests::needs_images();
    machine("mi210").run(each_function_reaches_each_level);
}

#[test]
fn they_do_on_radeon_too() {
    rocdev_tests::needs_images();
    machine("rx9070xt").run(each_function_reaches_each_level);
}

#[test]
fn commands_name_a_level_in_their_origin() {
    rocdev_tests::needs_images();
    machine("mi210").options(["--check"]).run(|| {
        let gpu = Gpu::open();
        for (kind, _, [axes, with_layers], _) in KINDS {
            let image = mipmap(&gpu, kind, [CL_R, CL_SIGNED_INT32]);
            assert_eq!(ask!(u32, clGetImageInfo(image, CL_IMAGE_NUM_MIP_LEVELS)), 4);
            let origin = |level| std::array::from_fn::<_, 4, _>(|axis| if axis == with_layers { level } else { 0 });
            let size = |level: usize| {
                std::array::from_fn::<usize, 3, _>(|axis| match axis {
                    _ if axis < axes => ([12, 9, 5][axis] >> level).max(1),
                    _ if axis < with_layers => 3,
                    _ => 1,
                })
            };
            for level in 0..LEVELS {
                cl!(clEnqueueFillImage(gpu.queue, image, &[level as i32; 4], &origin(level), &size(level)));
            }
            cl!(clEnqueueCopyImage(gpu.queue, image, image, &origin(3), &origin(1), &[1usize; 3]));
            for level in 0..LEVELS {
                let mut expected = vec![level as i32; size(level).iter().product()];
                let mut texels = vec![-1; expected.len()];
                expected[0] += if level == 1 { 2 } else { 0 };
                cl!(clEnqueueReadImage(gpu.queue, image, CL_TRUE, &origin(level), &size(level), 0, 0, &mut texels[..]));
                assert_eq!(texels, expected, "{kind:#x} at level {level}");
            }
            cl!(clEnqueueFillImage(gpu.queue, image, &[0; 4], &origin(1), &size(0)) => CL_INVALID_VALUE);
            cl!(clEnqueueFillImage(gpu.queue, image, &[0; 4], &origin(4), &size(3)) => CL_INVALID_MIP_LEVEL);
        }
        let (format, plane) = ([CL_R, CL_FLOAT], CL_MEM_OBJECT_IMAGE2D);
        make!(clCreateImage(gpu.context, 0, &format, &description(plane, 5), 0) => CL_INVALID_IMAGE_DESCRIPTOR);
        make!(clCreateImage(gpu.context, CL_MEM_COPY_HOST_PTR, &format, &description(plane, 2), &[0; 200]) => CL_INVALID_VALUE);
    });
}

#[test]
fn a_sampler_mixes_levels_and_keeps_to_its_limits() {
    rocdev_tests::needs_images();
    machine("mi210").options(["--check"]).run(|| {
        let gpu = Gpu::open();
        let source = "kernel void k(read_only image2d_t image, sampler_t sampler, global int* seen) {
            float lods[] = {-3, 0.25f, 0.75f, 1.5f, 2.25f, 40};
            seen[get_global_id(0)] = read_imagef(image, sampler, (float2)0.5f, lods[get_global_id(0)]).x;
        }";
        // Unoptimised, so that the choice of the functions does not rest on inlining.
        let (kernel, seen) = (gpu.kernel(source, "-cl-std=CL3.0 -O0"), gpu.buffer(&[0; 6]));
        let sampled = |levels: usize, properties: &[u64]| {
            let shape = description(CL_MEM_OBJECT_IMAGE2D, levels);
            let image = make!(clCreateImage(gpu.context, 0, &[CL_R, CL_FLOAT], &shape, 0));
            for level in 0..levels {
                let (colour, size) = ([100.0 * (level + 1) as f32; 4], [12usize >> level, 9 >> level, 1]);
                cl!(clEnqueueFillImage(gpu.queue, image, &colour, &[0, 0, level], &size));
            }
            let sampler = make!(clCreateSamplerWithProperties(gpu.context, properties));
            gpu.run(kernel, &[image, sampler, seen], 6);
            gpu.read(seen)
        };
        let linear = [CL_SAMPLER_MIP_FILTER_MODE_KHR, CL_FILTER_LINEAR.into()];
        let [least, most] = [0.5f32, 2.0].map(|it| u64::from(it.to_bits()));
        let limits = [CL_SAMPLER_LOD_MIN_KHR, least, CL_SAMPLER_LOD_MAX_KHR, most, 0];
        assert_eq!(sampled(LEVELS, &[0]), [100, 100, 200, 300, 300, 400]);
        assert_eq!(sampled(LEVELS, &[linear[0], linear[1], 0]), [100, 125, 175, 250, 325, 400]);
        let both = [&linear[..], &limits].concat();
        assert_eq!(sampled(LEVELS, &both), [150, 150, 175, 250, 300, 300]);
        assert_eq!(sampled(1, &both), [100; 6]);
        make!(clCreateSamplerWithProperties(gpu.context, &[linear[0], 7, 0]) => CL_INVALID_VALUE);
    });
}
