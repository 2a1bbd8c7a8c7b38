"""Compiles a kernel with hiprtc, loads it and launches it, all through hip-python."""

import ctypes
from array import array
from typing import Any

from hip import hip, hiprtc
from mapped import print_hip_libraries

COUNT = 1000
SOURCE = b"""
extern "C" __global__ void square_and_add(float* values, float addend, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] = values[i] * values[i] + addend;
}
"""


def checked(answer: tuple[Any, ...]) -> Any:
    """Every call answers with a status, and some with a result after it."""
    assert int(answer[0]) == 0, answer[0]
    return answer[-1]


def compile_for_device() -> bytearray:
    properties = hip.hipDeviceProp_t()
    checked(hip.hipGetDeviceProperties(properties, 0))
    program = checked(hiprtc.hiprtcCreateProgram(SOURCE, b"square.hip", 0, [], []))
    checked(hiprtc.hiprtcCompileProgram(program, 1, [b"--offload-arch=" + properties.gcnArchName]))
    code = bytearray(checked(hiprtc.hiprtcGetCodeSize(program)))
    checked(hiprtc.hiprtcGetCode(program, code))
    return code


def main() -> None:
    code = compile_for_device()
    module = checked(hip.hipModuleLoadData(code))
    kernel = checked(hip.hipModuleGetFunction(module, b"square_and_add"))

    values = array("f", range(COUNT))
    size = COUNT * values.itemsize
    on_device = checked(hip.hipMalloc(size))
    checked(hip.hipMemcpy(on_device, values, size, hip.hipMemcpyKind.hipMemcpyHostToDevice))
    arguments = (on_device, ctypes.c_float(0.5), ctypes.c_int(COUNT))
    checked(hip.hipModuleLaunchKernel(kernel, 4, 1, 1, 256, 1, 1, 0, None, None, arguments))
    checked(hip.hipMemcpy(values, on_device, size, hip.hipMemcpyKind.hipMemcpyDeviceToHost))
    assert list(values) == [i * i + 0.5 for i in range(COUNT)]

    checked(hip.hipFree(on_device))
    checked(hip.hipModuleUnload(module))
    print_hip_libraries()


if __name__ == "__main__":
    main()
