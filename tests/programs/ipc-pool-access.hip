// An imported pool is open to the GPUs that it was open to, however each process numbers them.
// machine: mi250x-node
// needs: 3-gpus peers
// only: rocdev (AMD's runtime keeps access by the exporter's numbers)
#include "partner.h"
#include "pool.h"

constexpr auto posix = hipMemHandleTypePosixFileDescriptor;

static void owner(Partner other) {
  const hipMemPool_t pool = new_pool();
  const hipMemAccessDesc access{{hipMemLocationTypeDevice, 1}, hipMemAccessFlagsProtReadWrite};
  HIP(hipMemPoolSetAccess(pool, &access, 1));
  int descriptor;
  HIP(hipMemPoolExportToShareableHandle(&descriptor, pool, posix, 0));
  other.send_descriptor(descriptor);
  other.meet();
}

static void importer(Partner other) {
  setenv("HIP_VISIBLE_DEVICES", "0,2,1", 1);
  hipMemPool_t pool;
  HIP(hipMemPoolImportFromShareableHandle(&pool, (void*)(intptr_t)other.receive_descriptor(), posix, 0));
  for (const int device : {1, 2}) {
    hipMemLocation location{hipMemLocationTypeDevice, device};
    hipMemAccessFlags flags;
    HIP(hipMemPoolGetAccess(&flags, pool, &location));
    EXPECT_EQ(flags, device == 2 ? hipMemAccessFlagsProtReadWrite : hipMemAccessFlagsProtNone);
  }
  other.meet();
}

int main() { return Partner::run(owner, importer); }
