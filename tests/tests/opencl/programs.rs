//! Building programs and launching their kernels.

use std::fs;

use opencl_sys::*;

use crate::support::{Gpu, ask, cl, machine, make};

#[test]
fn a_launch_has_its_offsets_local_memory_doubles_and_printf() {
    let source = r#"kernel void k(global int* out, local char* bytes, local double* shared) {
        size_t id = get_local_id(0);
        bytes[id] = 1;
        shared[id] = 0.5 * get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = 2 * shared[2 - id] + 100 * get_work_dim() + 1000 * get_global_id(1) * bytes[2 - id];
        if (id == 0) printf("%s %v2d %.1f\n", "saw", (int2)(1, 2), shared[1]);
    }"#;
    let outcome = machine("mi210").run(|| {
        let gpu = Gpu::open();
        let (kernel, out) = (gpu.kernel(source, ""), gpu.buffer(&[0; 3]));
        let (offset, size) = ([10usize, 7], [3usize, 1]);
        cl!(clSetKernelArg(kernel, 0, 8, &out));
        cl!(clSetKernelArg(kernel, 1, 3, 0));
        cl!(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, &offset, &size, &size) => CL_INVALID_KERNEL_ARGS);
        cl!(clSetKernelArg(kernel, 2, 1 << 20, 0));
        cl!(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, &offset, &size, &size) => CL_OUT_OF_RESOURCES);
        cl!(clSetKernelArg(kernel, 2, 24, 0));
        cl!(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, &offset, &size, &[2usize, 1]) => CL_INVALID_WORK_GROUP_SIZE);
        cl!(clEnqueueNDRangeKernel(gpu.queue, kernel, 2, &offset, &size, &size));
        assert_eq!(gpu.read(out), [7212, 7211, 7210]);
    });
    assert!(outcome.stdout.contains("saw 1,2 5.5\n"), "{outcome}");
}

#[test]
fn each_version_of_the_language_knows_itself() {
    let source = "kernel void k(global int* out) {
        out[0] = __OPENCL_C_VERSION__;
        out[1] = __OPENCL_VERSION__;
    #if __OPENCL_C_VERSION__ >= 200
        atomic_store((global atomic_int*)out + 2, get_enqueued_local_size(0));
    #endif
    #if __OPENCL_C_VERSION__ == 300 && (defined __opencl_c_pipes || !defined __opencl_c_fp64)
    #error
    #endif
    }";
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        for (option, version) in
            [("-cl-std=CL1.1", 110), ("-cl-std=CL2.0", 200), ("-cl-std=CL3.0 -Werror", 300)]
        {
            let out = gpu.buffer(&[0; 3]);
            gpu.run(gpu.kernel(source, option), &[out], 1);
            assert_eq!(gpu.read(out), [version, 300, i32::from(version >= 200)]);
        }
    });
}

#[test]
fn a_warning_about_the_standard_header_is_only_a_warning() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let kernel = gpu.kernel(
            "#define M_PI_F 3\nkernel void k(const global int* restrict p) {}",
            "-cl-kernel-arg-info",
        );
        let log = gpu.log(ask!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM)));
        assert!(log.contains("'M_PI_F' macro redefined"), "{log}");
        let qualifiers = ask!(u64, clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER));
        assert_eq!(qualifiers, u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
    });
}

#[test]
fn objects_link_into_a_binary_that_loads_again_unless_it_is_damaged() {
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let broken = gpu.source("kernel void k() { nonsense; }");
        cl!(clBuildProgram(broken, 0, 0, c"-no-such-option") => CL_INVALID_BUILD_OPTIONS);
        cl!(clBuildProgram(broken) => CL_BUILD_PROGRAM_FAILURE);
        assert!(gpu.log(broken).contains("undeclared identifier 'nonsense'"));
        make!(clCreateKernel(broken, c"k") => CL_INVALID_PROGRAM_EXECUTABLE);

        let (header, function) = (gpu.source("int f(int);"), gpu.source("int f(int x) { return x + N; }"));
        let main = gpu.source("#include \"f.h\"\nkernel void k(global int* p) { *p = f(*p); }");
        cl!(clCompileProgram(main, 0, 0, 0, 1, &header, &c"f.h".as_ptr()));
        cl!(clCompileProgram(function, 0, 0, c"-D N=5"));
        make!(clLinkProgram(gpu.context, 0, 0, 0, 1, &main, 0, 0) => CL_LINK_PROGRAM_FAILURE);
        let library = make!(clLinkProgram(gpu.context, 0, 0, c"-create-library", 1, &function, 0, 0));
        let linked = make!(clLinkProgram(gpu.context, 0, 0, 0, 2, &[main, library], 0, 0));

        let size = ask!(usize, clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES));
        let mut binary = vec![0u8; size];
        let place = binary.as_mut_ptr();
        cl!(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, 8, &place));
        let devices = &gpu.devices[..];
        make!(clCreateProgramWithBinary(gpu.context, 1, devices, &(size - 1), &place, 0) => CL_INVALID_BINARY);
        let loaded = make!(clCreateProgramWithBinary(gpu.context, 1, devices, &size, &place, 0));
        cl!(clBuildProgram(loaded));
        let buffer = gpu.buffer(&[37]);
        gpu.run(make!(clCreateKernel(loaded, c"k")), &[buffer], 1);
        assert_eq!(gpu.read(buffer), [42]);
    });
}

#[test]
fn the_cache_is_used_and_survives_corruption() {
    let cache = tempfile::tempdir().unwrap();
    let run = rocdev_tests::machine("mi210")
        .env("XDG_CACHE_HOME", cache.path())
        .env("AMD_LOG_LEVEL", "3");
    let was_cached = || {
        let outcome = run.run(|| {
            let gpu = Gpu::open();
            let buffer = gpu.buffer(&[0]);
            gpu.run(gpu.kernel("kernel void k(global int* p) { *p = 8; }", ""), &[buffer], 1);
            assert_eq!(gpu.read(buffer), [8]);
        });
        outcome.stderr.contains("found a program in")
    };
    assert!(!was_cached() && was_cached());
    // A child that retraces the test has an empty folder of its own.
    for entry in fs::read_dir(cache.path().join("rocdev/opencl")).into_iter().flatten() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        bytes[1000] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    assert!(!was_cached() && was_cached());
}

#[test]
fn a_program_that_reads_other_files_or_the_clock_is_not_cached() {
    let cache = tempfile::tempdir().unwrap();
    rocdev_tests::machine("mi210").env("XDG_CACHE_HOME", cache.path()).run(|| {
        let (gpu, folder) = (Gpu::open(), tempfile::tempdir().unwrap());
        let source = "#import \"n.h\"\nkernel void k(global int* p) { *p = N; }";
        let buffer = gpu.buffer(&[0]);
        for n in [1, 2] {
            fs::write(folder.path().join("n.h"), format!("#define N {n}")).unwrap();
            gpu.run(gpu.kernel(source, &format!("-I {}", folder.path().display())), &[buffer], 1);
            assert_eq!(gpu.read(buffer), [n]);
        }
        gpu.kernel("kernel void k(global char* p) { *p = WHEN[7]; }", "-DWHEN=__TIME__");
    });
    assert!(!cache.path().join("rocdev/opencl").exists());
}

#[test]
fn a_compiler_that_crashes_or_never_ends_fails_the_build_and_no_more() {
    machine("mi210").env("ROCDEV_COMPILE_TIMEOUT", "2").run(|| {
        let gpu = Gpu::open();
        let doubling = "#if __INCLUDE_LEVEL__ < 60\n#include __FILE__\n#include __FILE__\n#endif\n";
        for (source, cause) in
            [("#pragma clang __debug crash\n", "crashed"), (doubling, "was stopped after 2 s")]
        {
            let program = gpu.source(source);
            cl!(clBuildProgram(program) => CL_BUILD_PROGRAM_FAILURE);
            assert!(gpu.log(program).contains(cause), "{}", gpu.log(program));
        }
        let out = gpu.buffer(&[0]);
        gpu.run(
            gpu.kernel("\u{feff}kernel void k(global int* p) { *p = __LINE__; }", ""),
            &[out],
            1,
        );
        assert_eq!(gpu.read(out), [1]);
    });
}

#[test]
fn a_program_knows_the_size_of_its_variables() {
    let source = "global int zeros[100];
        kernel void k(global int* p) { static global long calls = 1; *p = zeros[*p]++ + calls++; }";
    machine("mi210").run(|| {
        let gpu = Gpu::open();
        let kernel = gpu.kernel(source, "-cl-std=CL2.0");
        let program = ask!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM));
        let total = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
        let bytes = ask!(usize, clGetProgramBuildInfo(program, gpu.devices[0], total));
        assert!((408..512).contains(&bytes), "{bytes}");
    });
}
