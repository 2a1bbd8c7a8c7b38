// What is opened twice is mapped once, closing gives memory back, bad handles are refused, and an
// event can be shared after its record.
// only: rocdev (AMD's runtime passes damaged handles on)
// skip: rocm-7.2 (that ROCr never frees what it has exported, and hangs on opening what was freed)
#include "gate.h"
#include "partner.h"

constexpr size_t size = 64 << 20;
constexpr unsigned lazy = hipIpcMemLazyEnablePeerAccess;

static void guest(Partner other) {
  const auto whole = other.receive<hipIpcMemHandle_t>(), inner = other.receive<hipIpcMemHandle_t>();
  void* none;
  hipEvent_t event;
  for (size_t byte = 0; byte < sizeof whole; byte++) {
    auto damaged = whole;
    damaged.reserved[byte] ^= 0x10;
    EXPECT_CODE(hipIpcOpenMemHandle(&none, damaged, lazy), hipErrorInvalidValue);
  }
  EXPECT_CODE(hipIpcOpenEventHandle(&event, (const hipIpcEventHandle_t&)whole), hipErrorInvalidValue);

  int* block = open_memory(whole);
  EXPECT(open_memory(whole) == block && open_memory(inner) == block);
  EXPECT_EQ(download(block + 5000, 1)[0], 77);
  EXPECT_CODE(hipMemset(block, 0, size + 1), hipErrorInvalidValue);
  hipIpcMemHandle_t passed_on;
  EXPECT_CODE(hipIpcGetMemHandle(&passed_on, block), hipErrorInvalidValue);
  HIP(hipIpcCloseMemHandle(block + 5000));
  HIP(hipIpcCloseMemHandle(block));
  stall(0);
  HIP(hipMemsetD32Async(block, 5, 1, 0));
  HIP(hipIpcCloseMemHandle(block));
  EXPECT_CODE(hipIpcCloseMemHandle(block), hipErrorInvalidValue);
  EXPECT_EQ(download(open_memory(whole), 1)[0], 5);
  HIP(hipDeviceReset());
  other.meet();
  other.meet();  // The owner has freed it.
  EXPECT_CODE(hipIpcOpenMemHandle(&none, whole, lazy), hipErrorInvalidDevicePointer);

  // An event that is shared only after its record.
  static Gate first;
  hipIpcEventHandle_t handle;
  HIP(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  first.hold(0);
  HIP(hipEventRecord(event, 0));
  HIP(hipIpcGetEventHandle(&handle, event));
  other.send(handle);
  other.meet();
  first.open();
  other.meet();
}

static void owner(Partner other) {
  int *block, *pinned, value = 77;
  HIP(hipMalloc(&block, size));
  HIP(hipHostMalloc(&pinned, 4096));
  HIP(hipMemcpy(block + 5000, &value, sizeof value, hipMemcpyHostToDevice));
  auto handle = export_memory(block);
  other.send(handle);
  other.send(export_memory(block + 5000));
  void* none;
  EXPECT_CODE(hipIpcOpenMemHandle(&none, handle, lazy), hipErrorInvalidContext);
  EXPECT_CODE(hipIpcCloseMemHandle(block), hipErrorInvalidValue);
  for (int* address : {pinned, &value}) EXPECT_CODE(hipIpcGetMemHandle(&handle, address), hipErrorInvalidValue);
  other.meet();
  const size_t before = free_device_bytes();
  HIP(hipFree(block));
  EXPECT_EQ(free_device_bytes(), before + size);
  other.meet();

  const hipEvent_t event = open_event(other);
  EXPECT_CODE(hipEventQuery(event), hipErrorNotReady);
  other.meet();
  HIP(hipEventSynchronize(event));
  other.meet();
}

int main() { return Partner::run(owner, guest); }
