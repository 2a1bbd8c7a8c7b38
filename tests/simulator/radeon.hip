// What differs on Radeon cards and APUs.
#include "../programs/wave.h"
#include "cases.h"

#include <hip/hip_fp16.h>

#include <set>

__global__ void where(unsigned* units) { units[blockIdx.x] = unit_id(); }

// A bit of the mask stands for a pair of compute units.
void mask() {
  const uint32_t bits[] = {0b10110};
  hipStream_t stream;
  HIP(hipExtStreamCreateWithCUMask(&stream, 1, bits));
  unsigned* units = upload(std::vector<unsigned>(200));
  where<<<200, 1, 0, stream>>>(units);
  const auto used = download(units, 200);
  printf("%zu pairs\n", std::set<unsigned>(used.begin(), used.end()).size());
}

void large_copies() {
  const auto words = random_words(16 << 20);
  EXPECT_DATA(download(upload(words), words.size()), words.size(), words[i]);
}

void describe() {
  hipDeviceProp_t prop;
  HIP(hipGetDeviceProperties(&prop, 0));
  printf("%s: integrated %d, %d units, waves of %d, %d threads and %zu bytes of LDS a unit\n",
         prop.gcnArchName, prop.integrated, prop.multiProcessorCount, prop.warpSize,
         prop.maxThreadsPerMultiProcessor, prop.maxSharedMemoryPerMultiProcessor);
  for (const unsigned flags : {hipDeviceMallocDefault, hipDeviceMallocFinegrained, hipDeviceMallocUncached}) {
    int* values;
    HIP(hipExtMallocWithFlags((void**)&values, kCount * sizeof(int), flags));
    HIP(hipMemset(values, 0, kCount * sizeof(int)));
    add_on_gpu(values, 5);
    EXPECT_DATA(download(values, kCount), kCount, 5);
  }
}

#define WITH_REGISTERS(last) \
  __global__ void __launch_bounds__(256) up_to_##last() { asm volatile("" ::: #last); }
WITH_REGISTERS(v7)
WITH_REGISTERS(v99)
WITH_REGISTERS(v250)

void occupancy() {
  for (const auto kernel : {up_to_v7, up_to_v99, up_to_v250})
    for (const int threads : {32, 96, 256})
      for (const int shared : {0, 9000}) {
        int groups;
        HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&groups, kernel, threads, shared));
        printf("%d ", groups);
      }
}

// Operations whose results the source decides. Each has a row of `out`.
constexpr int kOperations = 20;

__global__ void operate(const uint32_t* in, uint32_t* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const uint32_t a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
  const float x = int(a) * 0x1p-27f, y = int(b) * 0x1p-29f, z = c * 0x1p-30f;
  const __half2 p = __floats2half2_rn(x, y), q = __floats2half2_rn(y, z);
  const auto bits = [](auto value) { return __builtin_bit_cast(uint32_t, value); };
  const auto folded = [](double value) { return uint32_t(__double2hiint(value) ^ __double2loint(value)); };
  const uint32_t results[kOperations] = {
      a / (b >> 20 | 1), uint32_t((uint64_t(a) << 29 | b) % (c | 1)), __byte_perm(a, b, c), uint32_t(__clz(a >> (b & 31)) + __popc(c)),
      uint32_t(uint16_t(a) * uint16_t(b >> 16) + int8_t(c)), __shfl_xor(a, 5, 16) + __shfl_up(b, 3, 32),
      bits(x / y), bits(sqrtf(z)), bits(fmaf(x, y, z)), bits(fminf(fmaxf(x, y), z)), bits(sinf(x)), bits(expf(y)),
      bits(logf(z)), bits(powf(z, y)), folded(double(x) / y), folded(cos(double(x))), folded(sqrt(double(z))),
      bits(__low2float(__hfma2(p, q, p)) - __high2float(__hfma2(p, q, p))), bits(__half2float(__hadd(p.x, q.y) * p.y)), bits(__half2float(__hmax(p.y, q.y))),
  };
  for (int row = 0; row < kOperations; row++) out[row * kCount + i] = results[row];
}

void checksums() {
  uint32_t* out = upload(std::vector<uint32_t>(kOperations * kCount));
  operate<<<kCount / 128, 128>>>(upload(random_words(3 * kCount)), out);
  const auto results = download(out, kOperations * kCount);
  for (int row = 0; row < kOperations; row++) {
    uint32_t sum = 0;
    for (int i = 0; i < kCount; i++) sum = sum * 31 + results[row * kCount + i];
    printf("%d: %08x\n", row, sum);
  }
}

int main(int, char** argv) {
  return run_case(argv, {{"mask", mask}, {"large-copies", large_copies}, {"describe", describe},
                         {"occupancy", occupancy}, {"checksums", checksums}});
}
