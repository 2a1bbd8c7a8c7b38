// What the GPUs can reach: virtual memory, other processes' memory, host pages and peers.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

constexpr size_t kBytes = 4 << 20;

static hipMemGenericAllocationHandle_t create_physical() {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.location = {hipMemLocationTypeDevice, 0};
  hipMemGenericAllocationHandle_t handle;
  HIP(hipMemCreate(&handle, kBytes, &properties, 0));
  return handle;
}

static void one_allocation_at_two_addresses() {
  add_on_gpu(upload(std::vector<int>(kCount)), 1);
  const size_t before = free_device_bytes();
  const auto handle = create_physical();
  EXPECT_EQ(before - free_device_bytes(), kBytes);
  int* views[2];
  for (int*& view : views) {
    HIP(hipMemAddressReserve((void**)&view, kBytes, 0, nullptr, 0));
    HIP(hipMemMap(view, kBytes, 0, handle, 0));
    const hipMemAccessDesc access{{hipMemLocationTypeDevice, 0}, hipMemAccessFlagsProtReadWrite};
    HIP(hipMemSetAccess(view, kBytes, &access, 1));
  }
  add_on_gpu(views[0], 3);
  add_on_gpu(views[1], 4);
  EXPECT_DATA(download(views[0], kCount), kCount, 7);
  for (int* view : views) HIP(hipMemUnmap(view, kBytes));
  HIP(hipMemRelease(handle));
  EXPECT_EQ(free_device_bytes(), before);
}

// One direction of talk between a parent and its child.
struct Pipe {
  int ends[2];
  Pipe() { EXPECT(pipe(ends) == 0); }
  template <class T>
  void send(const T& value) { EXPECT(write(ends[1], &value, sizeof value) == sizeof value); }
  template <class T>
  T receive() {
    T value;
    EXPECT(read(ends[0], &value, sizeof value) == sizeof value);
    return value;
  }
};

static void expect_success_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// The fork comes before first use, and the importer's memory outlives the exporter's free.
static void two_processes() {
  Pipe down, up;
  const pid_t child = fork();
  if (child == 0) {
    int* shared;
    const auto handle = down.receive<hipIpcMemHandle_t>();
    HIP(hipIpcOpenMemHandle((void**)&shared, handle, hipIpcMemLazyEnablePeerAccess));
    add_on_gpu(shared, 10);
    up.send('a');
    down.receive<char>();
    EXPECT_DATA(download(shared, kCount), kCount, 11);
    HIP(hipIpcCloseMemHandle(shared));
    exit(failures);
  }
  int* own;
  add_on_gpu(upload(std::vector<int>(kCount)), 1);
  EXPECT_DATA(download(upload(std::vector<int>(1)), 1), 1, 0);
  const size_t before = free_device_bytes();
  HIP(hipMalloc(&own, kBytes));
  add_on_gpu(own, 1);
  hipIpcMemHandle_t handle;
  HIP(hipIpcGetMemHandle(&handle, own));
  down.send(handle);
  up.receive<char>();
  EXPECT_DATA(download(own, kCount), kCount, 11);
  const size_t while_shared = free_device_bytes();
  HIP(hipFree(own));
  EXPECT_EQ(free_device_bytes(), while_shared);
  down.send('b');
  expect_success_of(child);
  EXPECT_EQ(free_device_bytes(), before);
}

static void fork_after_use() {
  int* values = upload(std::vector<int>(kCount, 5));
  const pid_t child = fork();
  if (child == 0) _exit(0);
  expect_success_of(child);
  add_on_gpu(values, 1);
  EXPECT_DATA(download(values, kCount), kCount, 6);
}

static void host_pages() {
  int managed, pageable;
  HIP(hipDeviceGetAttribute(&managed, hipDeviceAttributeManagedMemory, 0));
  HIP(hipDeviceGetAttribute(&pageable, hipDeviceAttributePageableMemoryAccess, 0));
  std::vector<int> registered(kCount, 1);
  int* on_gpu;
  HIP(hipHostRegister(registered.data(), kCount * sizeof(int), 0));
  HIP(hipHostGetDevicePointer((void**)&on_gpu, registered.data(), 0));
  add_on_gpu(on_gpu, 1);
  EXPECT_DATA(registered, kCount, 2);
  printf("managed %d, pageable %d, same address %d\n", managed, pageable, on_gpu == registered.data());
  HIP(hipHostUnregister(registered.data()));
}

static int* plain_pages(int access) {
  return (int*)mmap(nullptr, kBytes, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void unregistered_pages() {
  int* values = plain_pages(PROT_READ | PROT_WRITE);
  add_on_gpu(values, 9);
  EXPECT_DATA(values, kCount, 9);
}

static void read_only_pages() { add_on_gpu(plain_pages(PROT_READ), 1); }

static void unmapped_pages() {
  int* values = plain_pages(PROT_READ | PROT_WRITE);
  HIP(hipHostRegister(values, kBytes, 0));
  add_on_gpu(values, 1);
  HIP(hipHostUnregister(values));
  munmap(values, kBytes);
  add_on_gpu(values, 1);
}

static void vram_from_the_cpu() { *(volatile int*)upload(std::vector<int>(1)) = 1; }

static void exhaustion() {
  std::vector<void*> blocks;
  for (void* block; hipMalloc(&block, 64 << 20) == hipSuccess;) blocks.push_back(block);
  EXPECT_CODE(hipGetLastError(), hipErrorOutOfMemory);
  printf("%zu blocks\n", blocks.size());
  HIP(hipFree(blocks.back()));
  HIP(hipMalloc(&blocks.back(), 64 << 20));
}

// Every GPU adds to one array on GPU 0, and to pinned memory of its own.
static void every_gpu() {
  int gpus;
  HIP(hipGetDeviceCount(&gpus));
  int* on_first = upload(std::vector<int>(kCount));
  for (int gpu = 0; gpu < gpus; gpu++) {
    HIP(hipSetDevice(gpu));
    if (gpu > 0) HIP(hipDeviceEnablePeerAccess(0, 0));
    add_on_gpu(on_first, 1);
    int* pinned;
    HIP(hipHostMalloc(&pinned, kBytes));
    HIP(hipMemcpy(pinned, on_first, kCount * sizeof(int), hipMemcpyDeviceToHost));
    add_on_gpu(pinned, 100);
    EXPECT_DATA(pinned, kCount, gpu + 101);
  }
  printf("%d GPUs\n", gpus);
}

static void peer_without_access() {
  int* on_first = upload(std::vector<int>(kCount));
  HIP(hipSetDevice(1));
  add_on_gpu(on_first, 1);
}

int main(int, char** argv) {
  return run_case(argv, {
    {"one-allocation-at-two-addresses", one_allocation_at_two_addresses},
    {"two-processes", two_processes},
    {"fork-after-use", fork_after_use},
    {"host-pages", host_pages},
    {"unregistered-pages", unregistered_pages},
    {"read-only-pages", read_only_pages},
    {"unmapped-pages", unmapped_pages},
    {"vram-from-the-cpu", vram_from_the_cpu},
    {"exhaustion", exhaustion},
    {"every-gpu", every_gpu},
    {"peer-without-access", peer_without_access},
  });
}
