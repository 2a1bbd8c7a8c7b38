// Programs that ignore their errors and exit with 0, and atomics at the very end of an allocation.
#include "../simulator/cases.h"

__global__ void trap() { __builtin_trap(); }

__global__ void assert_positive(int value) { assert(value > 0); }

__global__ void illegal() { asm volatile(".long 0xffffffff"); }

__global__ void jump(void (*function)()) { function(); }

template <class T> __global__ void increment(char* bytes) {
  __hip_atomic_fetch_add(reinterpret_cast<T*>(bytes), 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
}

__global__ void read_word(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }

static char* zeros(size_t size) { return upload(std::vector<char>(size)); }

template <class Kernel, class... Arguments> static void run(Kernel kernel, Arguments... arguments) {
  kernel<<<1, 1>>>(arguments...);
  (void)hipDeviceSynchronize();
}

template <class T, size_t size> static void add_at_end() {
  char* bytes = zeros(size);
  increment<T><<<3, 70>>>(bytes + size - sizeof(T));
  EXPECT_DATA(download(reinterpret_cast<T*>(bytes + size) - 1, 1), 1, 210);
}

static void narrow_atomics() {
  add_at_end<uint8_t, 1>();
  add_at_end<uint8_t, 1002>();
  add_at_end<uint8_t, 1003>();
  add_at_end<uint16_t, 1002>();
}

int main(int, char** argv) {
  return run_case(argv, {
      {"trap", [] { run(trap); }},
      {"assert", [] { run(assert_positive, 0); }},
      {"illegal", [] { run(illegal); }},
      {"jump", [] { run(jump, reinterpret_cast<void (*)()>(0x1000)); }},
      {"misaligned", [] { run(increment<int>, zeros(64) + 2); }},
      {"narrow-atomics", narrow_atomics},
      {"narrow-atomic-outside", [] { run(increment<uint8_t>, zeros(1001) + 1001); }},
      {"wide-atomic", [] { run(increment<int>, zeros(1002) + 1000); }},
      {"wide-read", [] { run(read_word, (const int*)(zeros(1003) + 1000), (int*)zeros(4)); }},
  });
}
