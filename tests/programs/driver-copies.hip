// The driver-style 2D and 3D copies honour their origins, pointer attributes describe each kind of
// memory, and peers copy with and without access to each other.
// machine: mi250x-node
// needs: 2-gpus peers
#include "check.h"

template <class T> static T attribute(hipPointer_attribute which, void* p) {
  T value{};
  HIP(hipPointerGetAttribute(&value, which, p));
  return value;
}

static void boxes() {
  std::vector<uint8_t> host(8 * 4 * 3);
  for (size_t i = 0; i < host.size(); i++) host[i] = i;
  uint8_t* device = upload(std::vector<uint8_t>(4 * 2 * 2));

  HIP_MEMCPY3D box = {};
  box.srcMemoryType = hipMemoryTypeHost, box.srcHost = host.data();
  box.srcPitch = 8, box.srcHeight = 4, box.srcXInBytes = 3, box.srcY = 2, box.srcZ = 1;
  box.dstMemoryType = hipMemoryTypeDevice, box.dstDevice = device;
  box.dstPitch = 4, box.dstHeight = 2;
  box.WidthInBytes = 4, box.Height = 2, box.Depth = 2;
  HIP(hipDrvMemcpy3D(&box));
  EXPECT_DATA(download(device, 16), 16, (i / 8 + 1) * 32 + (i / 4 % 2 + 2) * 8 + i % 4 + 3);
  box.dstZ = 1;
  EXPECT_CODE(hipDrvMemcpy3D(&box), hipErrorInvalidValue);

  // An origin does not lead from one allocation into another.
  uint8_t* neighbour = upload(std::vector<uint8_t>(16));
  box.dstZ = 0, box.dstDevice = std::min(device, neighbour), box.dstXInBytes = labs(neighbour - device);
  EXPECT_CODE(hipDrvMemcpy3D(&box), hipErrorInvalidValue);

  uint8_t column[3] = {};
  hip_Memcpy2D rectangle = {};
  rectangle.srcMemoryType = hipMemoryTypeUnified, rectangle.srcDevice = device;
  rectangle.srcPitch = 4, rectangle.srcXInBytes = 1;
  rectangle.dstMemoryType = hipMemoryTypeHost, rectangle.dstHost = column;
  rectangle.dstPitch = 1, rectangle.dstY = 1;
  rectangle.WidthInBytes = 1, rectangle.Height = 2;
  HIP(hipMemcpyParam2D(&rectangle));
  EXPECT_DATA(column, 3, i ? 44 + 8 * i : 0);
  rectangle.srcMemoryType = hipMemoryTypeArray;
  EXPECT_CODE(hipMemcpyParam2D(&rectangle), hipErrorInvalidValue);
}

static void attributes() {
  char *device, *host;
  unsigned flags;
  HIP(hipMalloc(&device, 1000));
  HIP(hipHostMalloc(&host, 1000, hipHostMallocMapped));
  HIP(hipHostGetFlags(&flags, host + 5));
  EXPECT_EQ(flags, hipHostMallocMapped);
  EXPECT_CODE(hipHostGetFlags(&flags, device), hipErrorInvalidValue);
  EXPECT(attribute<char*>(HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 7) == device);
  EXPECT(attribute<char*>(HIP_POINTER_ATTRIBUTE_HOST_POINTER, host + 7) == host + 7);
  EXPECT_EQ(attribute<size_t>(HIP_POINTER_ATTRIBUTE_RANGE_SIZE, device), 1000);
  EXPECT_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, host), hipMemoryTypeHost);
  EXPECT(attribute<uint64_t>(HIP_POINTER_ATTRIBUTE_BUFFER_ID, device) !=
         attribute<uint64_t>(HIP_POINTER_ATTRIBUTE_BUFFER_ID, host));
  EXPECT_CODE(hipMemAdvise(device, 1000, hipMemAdviseSetReadMostly, 0), hipErrorInvalidValue);
  flags = 1;
  HIP(hipPointerSetAttribute(&flags, HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device));
  EXPECT_EQ(attribute<unsigned>(HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), 1);
}

__global__ void add(int* to, const int* from) { *to += *from; }

static void peers() {
  int* first = upload(std::vector<int>{21});
  HIP(hipSetDevice(1));
  int *second = upload(std::vector<int>{0}), can = 0;
  HIP(hipMemcpyPeerAsync(second, 1, first, 0, sizeof(int), nullptr));
  HIP(hipDeviceCanAccessPeer(&can, 1, 0));
  EXPECT_EQ(can, 1);
  EXPECT_CODE(hipDeviceDisablePeerAccess(0), hipErrorPeerAccessNotEnabled);
  HIP(hipDeviceEnablePeerAccess(0, 0));
  EXPECT_CODE(hipDeviceEnablePeerAccess(0, 0), hipErrorPeerAccessAlreadyEnabled);
  EXPECT_CODE(hipDeviceEnablePeerAccess(1, 0), hipErrorInvalidDevice);
  add<<<1, 1>>>(second, first);
  EXPECT_DATA(download(second, 1), 1, 42);
  HIP(hipDeviceDisablePeerAccess(0));
}

int main() {
  boxes();
  attributes();
  peers();
  return finish();
}
