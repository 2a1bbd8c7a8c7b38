// Fills of 8, 16 and 32 bits and device-to-device copies touch exactly their range, at every
// alignment and on both sides of the sizes where a runtime might change its method.
#include "check.h"

int main() {
  const size_t size = 300'000;
  std::vector<uint8_t> source, want(size);
  for (uint32_t word : random_words(size)) source.push_back(word);
  uint8_t *from = upload(source), *to = upload(want);
  uint32_t value = 0x01020304;

  for (size_t count : {0, 1, 3, 15, 16, 17, 255, 4096, 4099, 65'537})
    for (size_t offset : {0, 1, 4, 13}) {
      const auto filled = [&](size_t width) {
        for (size_t i = 0; i < count; i++) memcpy(&want[(offset + i) * width], &value, width);
        value = value * 5 + 1;
      };
      // Each is shorter than the one before, so that all four leave a trace.
      HIP(hipMemsetD32Async((hipDeviceptr_t)(to + offset * 4), value, count));
      filled(4);
      HIP(hipMemsetD16((hipDeviceptr_t)(to + offset * 2), value, count));
      filled(2);
      HIP(hipMemsetAsync(to + offset, value, count));
      filled(1);
      HIP(hipMemcpyAsync(to + offset, from + count % 7, count / 2, hipMemcpyDeviceToDevice));
      memcpy(want.data() + offset, source.data() + count % 7, count / 2);
      if (!EXPECT_DATA(download(to, size), size, want[i])) return finish();
    }
  for (uint8_t* buffer : {from, to}) HIP(hipFree(buffer));
  return finish();
}
