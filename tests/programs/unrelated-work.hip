// What waits for a held stream holds up nothing else: not other streams' copies, not the making of
// streams, and it takes no threads. A failure here is a hang.
// only: rocdev (in AMD's runtime a waiting copy can hold up its engine)
// timeout: 60
#include <filesystem>

#include "gate.h"
#include "stream.h"

constexpr size_t kLarge = 1 << 20;

static void copies_pass_waiting_copies(char* host, char* device) {
  const hipStream_t held = independent_stream(), open = independent_stream();
  GpuGate gate;
  gate.hold(held);
  HIP(hipMemcpyAsync(device, host, kLarge, hipMemcpyHostToDevice, held));
  HIP(hipMemcpyAsync(host + kLarge, device, kLarge, hipMemcpyDeviceToHost, held));
  HIP(hipMemcpyAsync(device + kLarge, host, kLarge, hipMemcpyHostToDevice, open));
  HIP(hipMemcpyAsync(host + 2 * kLarge, device + kLarge, kLarge, hipMemcpyDeviceToHost, open));
  HIP(hipStreamSynchronize(open));
  EXPECT(host[kLarge] == 0 && host[3 * kLarge - 1] == 7);
  gate.open();
  HIP(hipStreamSynchronize(held));
  EXPECT_DATA(host, 3 * kLarge, 7);
  for (auto stream : {held, open}) HIP(hipStreamDestroy(stream));
}

static void a_full_queue_stops_only_its_own_thread(char* host, char* device) {
  const hipStream_t held = new_stream();
  GpuGate gate;
  gate.hold(held);
  std::atomic<int> queued{0};
  std::thread producer([&] {
    for (; queued < 5000; queued++) HIP(hipMemcpyAsync(device, host, 4, hipMemcpyHostToDevice, held));
  });
  await_standstill(queued);
  for (int i = 0; i < 8; i++) {
    const hipStream_t other = independent_stream();
    HIP(hipMemcpyAsync(device + kLarge, host, kLarge, hipMemcpyHostToDevice, other));
    HIP(hipStreamSynchronize(other));
  }
  EXPECT_CODE(hipStreamQuery(nullptr), hipErrorNotReady);
  gate.open();
  producer.join();
  HIP(hipStreamSynchronize(held));
}

static void host_functions_share_threads() {
  const auto threads = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); };
  static std::atomic<int> calls{0};
  std::vector<hipStream_t> streams(500);
  for (auto& stream : streams) stream = independent_stream();
  GpuGate gate;
  for (auto stream : streams) gate.hold(stream);
  const long before = threads();
  for (int round = 0; round < 4; round++)
    for (auto stream : streams) HIP(hipLaunchHostFunc(stream, [](void*) { sleep_ms(calls++ < 500); }, nullptr));
  EXPECT(threads() - before <= 1);
  gate.open();
  HIP(hipDeviceSynchronize());
  EXPECT(calls == 2000 && threads() - before < 64);
}

int main() {
  char *host, *device;
  HIP(hipHostMalloc(&host, 3 * kLarge));
  HIP(hipMalloc(&device, 2 * kLarge));
  memset(host, 7, kLarge);
  memset(host + kLarge, 0, 2 * kLarge);
  copies_pass_waiting_copies(host, device);
  a_full_queue_stops_only_its_own_thread(host, device);
  host_functions_share_threads();
  return finish();
}
