"""Runs pyopencl's arrays, reductions, scans and images, beside numpy."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from pyopencl import clmath
from pyopencl.scan import InclusiveScanKernel

BLUR = """
kernel void blur(read_only image2d_t from, write_only image2d_t to, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, sampler, convert_float2(at) + (float2)(1.0f, 0.5f)));
}
"""


def arrays(queue: cl.CommandQueue, x: np.ndarray) -> None:
    on_gpu = cla.to_device(queue, x)
    np.testing.assert_allclose((2 * clmath.sin(on_gpu)).get(), 2 * np.sin(x), rtol=1e-14)
    np.testing.assert_allclose(cla.dot(on_gpu, on_gpu).get(), x @ x, rtol=1e-12)
    assert cla.max(on_gpu).get() == x.max()


def scan(queue: cl.CommandQueue, x: np.ndarray) -> None:
    on_gpu = cla.to_device(queue, x)
    InclusiveScanKernel(queue.context, x.dtype, "a+b", neutral="0")(on_gpu)
    np.testing.assert_array_equal(on_gpu.get(), np.cumsum(x))


def images(queue: cl.CommandQueue, x: np.ndarray) -> None:
    context, size = queue.context, x.shape[1::-1]
    source = cl.image_from_array(context, x, 4)
    target = cl.create_image(context, cl.mem_flags.WRITE_ONLY, source.format, shape=size)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR)
    cl.Program(context, BLUR).build().blur(queue, size, None, source, target, sampler)
    blurred = np.empty_like(x)
    cl.enqueue_copy(queue, blurred, target, origin=(0, 0), region=size)
    right = np.concatenate([x[:, 1:], x[:, -1:]], axis=1)
    np.testing.assert_allclose(blurred, (x + right) / 2, atol=1e-6)


def main() -> None:
    (platform,) = (it for it in cl.get_platforms() if it.name == "rocdev")
    queue = cl.CommandQueue(cl.Context(platform.get_devices()))
    random = np.random.default_rng(1)
    arrays(queue, random.normal(size=5000))
    scan(queue, random.integers(100, size=5000, dtype=np.int32))
    images(queue, random.random((6, 10, 4), dtype=np.float32))


if __name__ == "__main__":
    main()
