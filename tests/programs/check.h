// Shared by the self-checking programs: main() ends with `return finish();`, which prints PASS and
// gives 0 when nothing differed. Lines starting "api:" are wrong return codes or queried values,
// lines starting "data:" are wrong memory contents.
#pragma once
#include <hip/hip_runtime.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>
#include <thread>
#include <vector>

inline std::atomic<int> failures{0};

#define FAIL(...) (printf(__VA_ARGS__), puts(""), fflush(stdout), (void)++failures)

// The call must succeed; the program stops if it does not.
#define HIP(...) \
  do { if (!expect_code(__LINE__, #__VA_ARGS__, (__VA_ARGS__), {hipSuccess})) _Exit(1); } while (0)
// The call must return one of the listed codes.
#define EXPECT_CODE(call, ...) expect_code(__LINE__, #call, (call), {__VA_ARGS__})
// The first in HIP 6, and the second in HIP 7.
#define BY_RELEASE(six, seven) (HIP_VERSION_MAJOR < 7 ? (six) : (seven))
#define EXPECT(cond) ((cond) ? (void)0 : FAIL("api: line %d: not true: %s", __LINE__, #cond))
#define EXPECT_EQ(got, want) expect_eq(__LINE__, #got, (long long)(got), (long long)(want))
// got[i] must equal `want`, an expression in i, for every i below n.
#define EXPECT_DATA(got, n, want) expect_data(__LINE__, #got, got, n, [&](size_t i) { return want; })
// The same, to within `tolerance` times the larger of 1 and the expected value.
#define EXPECT_CLOSE(got, n, want, tolerance) \
  expect_data(__LINE__, #got, got, n, [&](size_t i) { return want; }, tolerance)

inline bool expect_code(int line, const char* call, hipError_t got,
                        std::initializer_list<hipError_t> allowed) {
  if (std::count(allowed.begin(), allowed.end(), got)) return true;
  FAIL("api: line %d: %s returned %s, expected %s%s", line, call, hipGetErrorName(got),
       hipGetErrorName(*allowed.begin()), allowed.size() > 1 ? " or another listed code" : "");
  return false;
}

inline void expect_eq(int line, const char* what, long long got, long long want) {
  if (got != want) FAIL("api: line %d: %s is %lld, expected %lld", line, what, got, want);
}

template <class Array, class Want>
bool expect_data(int line, const char* what, const Array& got, size_t n, Want want,
                 double tolerance = 0) {
  for (size_t i = 0; i < n; i++) {
    std::decay_t<decltype(got[0])> g = got[i], w = want(i);
    if (g == w) continue;
    if (std::fabs((double)g - (double)w) < tolerance * std::fmax(1, std::fabs((double)w))) continue;
    FAIL("data: line %d: %s[%zu] is %.17g, expected %.17g", line, what, i, (double)g, (double)w);
    return false;
  }
  return true;
}

template <class T>
std::vector<T> download(const T* device, size_t n) {
  std::vector<T> host(n);
  HIP(hipMemcpy(host.data(), device, n * sizeof(T), hipMemcpyDeviceToHost));
  return host;
}

template <class T>
T* upload(const std::vector<T>& host) {
  T* device = nullptr;
  HIP(hipMalloc(&device, host.size() * sizeof(T)));
  HIP(hipMemcpy(device, host.data(), host.size() * sizeof(T), hipMemcpyHostToDevice));
  return device;
}

// The same numbers on every run.
inline std::vector<uint32_t> random_words(size_t n, uint64_t state = 1) {
  std::vector<uint32_t> words(n);
  for (auto& word : words) word = (state = state * 6364136223846793005 + 1442695040888963407) >> 32;
  return words;
}

inline void sleep_ms(long ms) { std::this_thread::sleep_for(std::chrono::milliseconds(ms)); }

// Holds a stream up without spending GPU instructions, so that work which should wait for the
// stream but does not is sure to run too early.
inline void stall(hipStream_t stream, long ms = 50) {
  HIP(hipLaunchHostFunc(stream, [](void* p) { sleep_ms((long)p); }, (void*)ms));
}

inline size_t free_device_bytes() {
  size_t free_bytes = 0, total = 0;
  HIP(hipMemGetInfo(&free_bytes, &total));
  return free_bytes;
}

// The first GPU's processor, such as "gfx90a".
inline std::string processor() {
  hipDeviceProp_t properties;
  HIP(hipGetDeviceProperties(&properties, 0));
  return {properties.gcnArchName, strcspn(properties.gcnArchName, ":")};
}

inline int finish() {
  puts(failures ? "FAIL" : "PASS");
  fflush(stdout);
  return failures ? 1 : 0;
}
