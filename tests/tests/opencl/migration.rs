//! Objects in a context of several devices.

use std::array::from_fn;
use std::thread;

use opencl_sys::*;
use rocdev_tests::{Outcome, Run};

use crate::support::{Gpu, cl, machine, make, plane, small_pair};

const ADD: &str = "kernel void k(global int* to, global const int* from) {
    to[get_global_id(0)] += from[get_global_id(0)];
}";

/// A copy of this size is left to a DMA engine.
const LARGE: usize = 3 << 20;

fn pair() -> Run {
    machine("mi250x-node").env("GPU_DEVICE_ORDINAL", "0,1")
}

/// Each device of one context, with a queue of its own.
fn each_device(properties: cl_command_queue_properties) -> Vec<Gpu> {
    let Gpu { context, devices, .. } = Gpu::open();
    let queue = |device: usize| make!(clCreateCommandQueue(context, device, properties));
    devices.iter().map(|it| Gpu { context, devices: vec![*it], queue: queue(*it) }).collect()
}

fn part_of(buffer: usize, offset: usize, size: usize) -> usize {
    make!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &[offset, size]))
}

/// The bytes that DMA engines have copied from one GPU's memory to another's.
fn moved(outcome: &Outcome) -> usize {
    let between_gpus = outcome.packets.iter().filter(|it| {
        it["kind"] == "sdma_copy"
            && ["source_memory", "target_memory"].iter().all(|end| it[end] == "vram_coarse")
    });
    between_gpus.map(|it| it["bytes"].as_u64().unwrap() as usize).sum()
}

#[test]
fn a_buffer_moves_once_to_the_device_that_uses_it() {
    let outcome = pair().log_packets().run(|| {
        let gpus = each_device(0);
        let (add, ones) = (gpus[0].kernel(ADD, ""), gpus[0].buffer(&[1; 4]));
        let sum = gpus[0].buffer(&vec![10; LARGE / 4]);
        for device in [0, 0, 1, 1, 1, 0] {
            gpus[device].run(add, &[sum, ones], 4);
            cl!(clFinish(gpus[device].queue));
        }
        assert_eq!(gpus[0].read(sum), [16, 16, 16, 16, 10]);
    });
    assert_eq!(moved(&outcome), 2 * LARGE);
}

#[test]
fn what_is_only_read_stays_on_both_and_what_is_overwritten_never_moves() {
    let outcome = pair().log_packets().run(|| {
        let gpus = each_device(0);
        let (add, input) = (gpus[0].kernel(ADD, ""), gpus[0].buffer(&vec![3; LARGE / 4]));
        let sums = [0, 1].map(|_| gpus[0].buffer(&[0]));
        for device in [0, 1, 0, 1, 1] {
            gpus[device].run(add, &[sums[device], input], 1);
        }
        assert_eq!([gpus[0].read(sums[0]), gpus[1].read(sums[1])], [[6], [9]]);
        for gpu in [&gpus[0], &gpus[1]] {
            cl!(clEnqueueFillBuffer(gpu.queue, input, &5, 4, 0, LARGE));
            cl!(clFinish(gpu.queue));
        }
        let undefined = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        cl!(clEnqueueMigrateMemObjects(gpus[0].queue, 1, &input, undefined));
    });
    assert_eq!(moved(&outcome), LARGE);
}

#[test]
fn a_migration_moves_just_the_sub_buffer_that_it_names() {
    let outcome = pair().log_packets().run(|| {
        let gpus = each_device(0);
        let whole = make!(clCreateBuffer(gpus[0].context, 0, 2 * LARGE, 0));
        cl!(clEnqueueFillBuffer(gpus[0].queue, whole, &7, 4, 0, 2 * LARGE));
        cl!(clFinish(gpus[0].queue));
        let half = part_of(whole, LARGE, LARGE);
        cl!(clEnqueueMigrateMemObjects(gpus[1].queue, 1, &half, 0));
        assert_eq!(gpus[1].read(half), [7]);
    });
    assert_eq!(moved(&outcome), LARGE);
}

#[test]
fn an_object_takes_memory_only_of_the_devices_that_use_it() {
    small_pair("").run(|| {
        let gpus = each_device(0);
        let size = 160usize << 20;
        let large = [0, 1].map(|_| make!(clCreateBuffer(gpus[0].context, 0, size, 0)));
        for (gpu, buffer) in gpus.iter().zip(large) {
            cl!(clEnqueueWriteBuffer(gpu.queue, buffer, CL_TRUE, 0, 4, &8));
            assert_eq!(gpu.read(buffer), [8]);
        }
        cl!(clEnqueueReadBuffer(gpus[0].queue, large[1], CL_TRUE, 0, 4, &mut 0) => CL_MEM_OBJECT_ALLOCATION_FAILURE);
        cl!(clReleaseMemObject(large[0]));
        assert_eq!(gpus[0].read(large[1]), [8]);
    });
}

#[test]
fn devices_that_write_one_buffer_at_once_lose_nothing() {
    for run in [pair().options(["--check"]), small_pair("pcie_peers = false")] {
        run.run(|| {
            let gpus = each_device(0);
            let (sum, ones) = (gpus[0].buffer(&[0; 256]), gpus[0].buffer(&[1; 256]));
            thread::scope(|threads| {
                for (index, gpu) in gpus.iter().enumerate() {
                    threads.spawn(move || {
                        let add = gpu.kernel(ADD, "");
                        gpu.run(add, &[sum, ones], 0);
                        for _ in 0..50 {
                            cl!(clEnqueueNDRangeKernel(
                                gpu.queue,
                                add,
                                1,
                                &(128 * index),
                                &128usize
                            ));
                        }
                        cl!(clFinish(gpu.queue));
                    });
                }
            });
            assert_eq!(gpus[0].read(sum), [50; 256]);
        });
    }
}

#[test]
fn a_device_works_on_its_sub_buffer_while_another_is_busy_with_the_rest() {
    pair().run(|| {
        let gpus = each_device(0);
        let source = "kernel void k(global int* own, volatile global atomic_int* arrived) {
            atomic_fetch_add_explicit(arrived, 1, memory_order_relaxed, memory_scope_all_svm_devices);
            while (atomic_load_explicit(arrived, memory_order_relaxed, memory_scope_all_svm_devices) < 2) {}
            *own += 1;
        }";
        let (meet, whole) = (gpus[0].kernel(source, "-cl-std=CL2.0"), gpus[0].buffer(&[4; 128]));
        let on_host = CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
        let arrived = make!(clCreateBuffer(gpus[0].context, on_host, 4, &0));
        assert_eq!(gpus[0].read(whole), [4; 128]);
        for (index, gpu) in gpus.iter().enumerate() {
            gpu.run(meet, &[part_of(whole, 256 * index, 256), arrived], 1);
        }
        gpus.iter().for_each(|gpu| cl!(clFinish(gpu.queue)));
        assert_eq!(gpus[1].read::<128>(whole), from_fn(|at| if at % 64 == 0 { 5 } else { 4 }));
    });
}

#[test]
fn an_image_moves_with_its_padded_rows() {
    rocdev_tests::needs_images();
    pair().options(["--check"]).run(|| {
        let gpus = each_device(0);
        let source = "kernel void k(read_write image2d_t image) {
            int2 at = (int2)(2, get_global_id(0));
            write_imagei(image, at, read_imagei(image, at) * 10);
        }";
        let (kernel, mut texels) = (gpus[0].kernel(source, "-cl-std=CL2.0"), [1, 2, 3, 4, 5, 6]);
        let (format, plane) = ([CL_R, CL_SIGNED_INT32], plane(3, 2));
        let image =
            make!(clCreateImage(gpus[0].context, CL_MEM_COPY_HOST_PTR, &format, &plane, &texels));
        for gpu in &gpus {
            gpu.run(kernel, &[image], 2);
            cl!(clFinish(gpu.queue));
        }
        cl!(clEnqueueReadImage(
            gpus[0].queue,
            image,
            CL_TRUE,
            &[0usize; 3],
            &[3usize, 2, 1],
            0,
            0,
            &mut texels
        ));
        assert_eq!(texels, [1, 2, 300, 4, 5, 600]);
    });
}

/// Random commands on random devices, each behind the event of the one before, and some of them
/// held back by a user event.
fn follow_a_model(seed: u64, properties: cl_command_queue_properties) {
    const BLOCKS: usize = 6;
    const WORDS: usize = 64 * BLOCKS;
    let (gpus, mut random) = (each_device(properties), fastrand::Rng::with_seed(seed));
    let mut model: [[i32; WORDS]; 2] = from_fn(|_| from_fn(|_| random.i32(0..100)));
    // The second is large enough to start on the host.
    let buffers = [&model[0][..], &model[1].repeat(200)].map(|it| gpus[0].buffer(it));
    let add = gpus[0].kernel(ADD, "");
    let (context, values) = (gpus[0].context, from_fn::<i32, WORDS, _>(|at| at as i32));
    for _ in 0..10 {
        let gate = make!(clCreateUserEvent(context));
        let (mut last, is_held) = (gate, random.bool());
        if !is_held {
            cl!(clSetUserEventStatus(gate, CL_COMPLETE));
        }
        for _ in 0..20 {
            let (queue, to) = (gpus[random.usize(..gpus.len())].queue, random.usize(..2));
            let (start, before) = (random.usize(..WORDS), last);
            let (words, source) = (start..random.usize(start..WORDS) + 1, model[1 - to]);
            let (target, offset, size) = (buffers[to], 4 * start, 4 * words.len());
            match random.u8(..6) {
                0 => {
                    cl!(clEnqueueWriteBuffer(
                        queue, target, CL_FALSE, offset, size, &values, 1, &before, &mut last
                    ));
                    model[to][words.clone()].copy_from_slice(&values[..words.len()]);
                }
                1 => {
                    cl!(clEnqueueFillBuffer(
                        queue, target, &-1, 4, offset, size, 1, &before, &mut last
                    ));
                    model[to][words].fill(-1);
                }
                2 => {
                    cl!(clEnqueueCopyBuffer(
                        queue,
                        buffers[1 - to],
                        target,
                        0,
                        offset,
                        size,
                        1,
                        &before,
                        &mut last
                    ));
                    model[to][words.clone()].copy_from_slice(&source[..words.len()]);
                }
                3 => {
                    let (column, zero, region) =
                        ([4 * (start % 64), 0, 0], [0usize; 3], [4, BLOCKS, 1]);
                    cl!(clEnqueueWriteBufferRect(
                        queue, target, CL_FALSE, &column, &zero, &region, 256, 0, 0, 0, &values, 1,
                        &before, &mut last
                    ));
                    (0..BLOCKS).for_each(|row| model[to][64 * row + start % 64] = values[row]);
                }
                4 => cl!(clEnqueueMigrateMemObjects(queue, 1, &target, 0, 1, &before, &mut last)),
                _ => {
                    let first = start / 64 * 64;
                    let part = part_of(target, 4 * first, 4 * (words.end - first));
                    cl!(clSetKernelArg(add, 0, 8, &part));
                    cl!(clSetKernelArg(add, 1, 8, &buffers[1 - to]));
                    cl!(clEnqueueNDRangeKernel(
                        queue,
                        add,
                        1,
                        0,
                        &(words.end - first),
                        0,
                        1,
                        &before,
                        &mut last
                    ));
                    cl!(clReleaseMemObject(part));
                    for (value, more) in model[to][first..words.end].iter_mut().zip(source) {
                        *value = value.wrapping_add(more);
                    }
                }
            }
        }
        if is_held {
            cl!(clSetUserEventStatus(gate, CL_COMPLETE));
        }
        cl!(clWaitForEvents(1, &last));
        let [reader, writer] = [0, 1].map(|_| &gpus[random.usize(..gpus.len())]);
        assert_eq!(buffers.map(|it| reader.read(it)), model, "seed {seed}");
        let mapped = make!(clEnqueueMapBuffer(
            reader.queue,
            buffers[0],
            CL_TRUE,
            CL_MAP_WRITE,
            8,
            8,
            0,
            0,
            0
        ));
        // SAFETY: two words are mapped.
        unsafe { *(mapped as *mut i32) = 77 };
        model[0][2] = 77;
        cl!(clEnqueueUnmapMemObject(writer.queue, buffers[0], mapped));
        cl!(clFinish(writer.queue));
    }
}

#[test]
fn any_sequence_of_commands_sees_one_buffer() {
    let three = machine("mi250x-node").env("GPU_DEVICE_ORDINAL", "0,1,5");
    three.clone().run(|| follow_a_model(1, 0));
    three.options(["--check"]).run(|| follow_a_model(2, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    machine("mi210-dual-socket").run(|| follow_a_model(4, 0));
    small_pair("pcie_peers = false")
        .options(["--check"])
        .run(|| follow_a_model(3, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
}
