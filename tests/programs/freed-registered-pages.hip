// Work that uses registered memory which the program has since freed or protected gets a GPU memory
// fault, as on hardware. The simulator does not crash, and the program's own signal handler stays its own.
// only: rocdev (AMD's runtime aborts on a fault)
// skip: check (each fault is a finding)
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

constexpr size_t BYTES = 40 << 20;  // so large that free() unmaps it
constexpr size_t USED = 1 << 20, PAGE = 4096;

__global__ void store(int* p) { p[(blockIdx.x * 64 + threadIdx.x) * PAGE / sizeof(int)] = 1; }

enum class Loss { Free, Unmap, Protect, ReadOnly, Truncate };
enum class Use { Kernel, Upload, Download };

static void* guard_page;

static void open_guard_page(int) { mprotect(guard_page, PAGE, PROT_READ | PROT_WRITE); }

static void expect_fault(Loss loss, Use use) {
  int* device = upload(std::vector<int>(USED / sizeof(int), 1));
  guard_page = mmap(nullptr, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(signal(SIGSEGV, open_guard_page) == SIG_DFL);

  const int file = memfd_create("pages", 0);
  EXPECT_EQ(ftruncate(file, BYTES), 0);
  void* pages = loss == Loss::Free ? calloc(BYTES, 1) : mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int *host = (int*)pages, *mapped;
  HIP(hipHostRegister(host, 2 * USED, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer((void**)&mapped, host, 0));
  auto work = [&] {
    if (use == Use::Kernel) store<<<USED / PAGE / 64, 64>>>(mapped);
    if (use == Use::Upload) (void)hipMemcpyAsync(device, host, USED, hipMemcpyHostToDevice);
    if (use == Use::Download) (void)hipMemcpyAsync(host, device, USED, hipMemcpyDeviceToHost);
    return hipDeviceSynchronize();
  };
  HIP(work());
  host[0] = 7;
  void* first_page = (void*)(uintptr_t(host) & -PAGE);

  if (loss == Loss::Free) free(host);
  if (loss == Loss::Unmap) munmap(host, BYTES);
  if (loss == Loss::Protect || loss == Loss::ReadOnly) mprotect(host, BYTES, loss == Loss::Protect ? PROT_NONE : PROT_READ);
  if (loss == Loss::Truncate) EXPECT_EQ(ftruncate(file, 0), 0);
  EXPECT_CODE(work(), hipErrorIllegalAddress);

  if (loss == Loss::Protect || loss == Loss::ReadOnly) {
    EXPECT_EQ(mprotect(host, BYTES, PROT_READ), 0);
    EXPECT_EQ(host[0], 7);
  } else if (loss != Loss::Truncate) {
    EXPECT(msync(first_page, PAGE, MS_ASYNC) != 0);
  }
  *(volatile int*)guard_page = 1;
  EXPECT(signal(SIGSEGV, SIG_DFL) == open_guard_page);
}

int main() {
  // A fault lasts for the rest of a process.
  for (Loss loss : {Loss::Free, Loss::Unmap, Loss::Protect, Loss::ReadOnly, Loss::Truncate})
    for (Use use : {Use::Kernel, Use::Upload, Use::Download}) {
      if (loss == Loss::ReadOnly && use == Use::Upload) continue;
      if (fork() == 0) {
        failures = 0;
        expect_fault(loss, use);
        _Exit(failures);
      }
      int status;
      wait(&status);
      if (status != 0) FAIL("api: loss %d, use %d: wait status %#x", int(loss), int(use), status);
    }
  return finish();
}
