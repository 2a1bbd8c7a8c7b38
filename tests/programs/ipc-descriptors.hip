// Physical memory and pools reach another process as descriptors.
// skip: amd-6.4 (it passes, and then its ROCr may crash at exit, depending on the layout of the heap)
#include "mapping.h"
#include "partner.h"
#include "pool.h"

constexpr auto posix = hipMemHandleTypePosixFileDescriptor;

static int* map(Physical physical) {
  char* address = reserve(2 * MiB);
  HIP(hipMemMap(address, 2 * MiB, 0, physical, 0));
  HIP(permit(address, 2 * MiB));
  return (int*)address;
}

static void set(int* word, int value) {
  HIP(hipMemsetD32(word, value, 1));
  HIP(hipDeviceSynchronize());
}

static void owner(Partner other) {
  const Physical physical = create(2 * MiB);
  const hipMemPool_t pool = new_pool();
  int *mapped = map(physical), *pooled = take(pool, 0, 4 * MiB), descriptor;
  set(mapped, 1), set(pooled, 2);
  HIP(hipMemExportToShareableHandle(&descriptor, physical, posix, 0));
  other.send_descriptor(descriptor);
  HIP(hipMemPoolExportToShareableHandle(&descriptor, pool, posix, 0));
  other.send_descriptor(descriptor);
  hipMemPoolPtrExportData data;  // Any address in a block names all of it.
  HIP(hipMemPoolExportPointer(&data, pooled + 1000));
  other.send(data);
  other.meet();
  EXPECT_EQ(download(mapped, 1)[0], 3);
  EXPECT_EQ(download(pooled, 1)[0], 4);
}

static void guest(Partner other) {
  Physical physical;
  int descriptor = other.receive_descriptor();
  HIP(hipMemImportFromShareableHandle(&physical, BY_RELEASE(&descriptor, (void*)(intptr_t)descriptor), posix));
  close(descriptor);
  hipMemPool_t pool;
  HIP(hipMemPoolImportFromShareableHandle(&pool, (void*)(0x7f12l << 32 | other.receive_descriptor()), posix, 0));
  auto data = other.receive<hipMemPoolPtrExportData>();
  int *mapped = map(physical), *pooled;
  HIP(hipMemPoolImportPointer((void**)&pooled, pool, &data));
  EXPECT_EQ(download(mapped, 1)[0], 1);
  EXPECT_EQ(download(pooled, 1)[0], 2);
  set(mapped, 3), set(pooled, 4);
  HIP(hipFreeAsync(pooled, 0));
  HIP(hipMemUnmap(mapped, 2 * MiB));
  HIP(hipMemRelease(physical));
  other.meet();
}

int main() { return Partner::run(owner, guest); }
