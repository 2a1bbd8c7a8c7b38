// Graphs allocate and free: within one launch, across launches, and with the host's help. Their
// memory is used again where it can be, and comes back.
// only: rocdev (AMD's runtime gives each allocation of a graph addresses of its own)
#include "graph.h"

constexpr size_t kBytes = 8 << 20;

uint64_t amount(hipGraphMemAttributeType attribute) {
  uint64_t bytes;
  HIP(hipDeviceGetGraphMemAttribute(0, attribute, &bytes));
  return bytes;
}

void temporaries(hipStream_t stream, long* number) {
  const size_t before = free_device_bytes();
  hipGraph_t graph = capture(stream, [&] {
    for (int digit = 1; digit <= 4; digit++) {
      long* scratch;
      HIP(hipMallocAsync(&scratch, kBytes, stream));
      HIP(hipMemcpyAsync(scratch, number, sizeof(long), hipMemcpyDeviceToDevice, stream));
      append<<<1, 1, 0, stream>>>(scratch, digit);
      HIP(hipMemcpyAsync(number, scratch, sizeof(long), hipMemcpyDeviceToDevice, stream));
      HIP(hipFreeAsync(scratch, stream));
    }
  });
  hipGraphExec_t executable = instantiate(graph), second;
  hipGraph_t clone;
  EXPECT_CODE(hipGraphInstantiateWithFlags(&second, graph, 0), hipErrorNotSupported);
  EXPECT_CODE(hipGraphClone(&clone, graph), hipErrorNotSupported);
  EXPECT_EQ(amount(hipGraphMemAttrReservedMemCurrent), 0);
  for (int round = 0; round < 2; round++) {
    run(executable, stream);
    EXPECT_EQ(take(number), 1234);
    EXPECT(amount(hipGraphMemAttrUsedMemCurrent) == 0 && amount(hipGraphMemAttrUsedMemHigh) == kBytes);
    HIP(hipDeviceGraphMemTrim(0));
    EXPECT_EQ(free_device_bytes(), before);
  }
  run(executable, stream);
  HIP(hipGraphExecDestroy(executable));
  HIP(hipGraphDestroy(graph));
  EXPECT(free_device_bytes() == before && amount(hipGraphMemAttrReservedMemCurrent) == 0);
}

// A free on another branch may not have happened yet.
void branches_do_not_share() {
  hipMemAllocNodeParams first = {};
  first.poolProps.allocType = hipMemAllocationTypePinned;
  first.poolProps.location = {hipMemLocationTypeDevice, 0};
  first.bytesize = kBytes;
  hipMemAllocNodeParams beside = first, absurd = first;
  absurd.bytesize = SIZE_MAX;
  hipGraph_t graph = new_graph();
  hipGraphNode_t allocated, node;
  HIP(hipGraphAddMemAllocNode(&allocated, graph, nullptr, 0, &first));
  HIP(hipGraphAddMemFreeNode(&node, graph, &allocated, 1, first.dptr));
  EXPECT_CODE(hipGraphAddMemFreeNode(&node, graph, &allocated, 1, first.dptr), hipErrorInvalidValue);
  HIP(hipGraphAddMemAllocNode(&node, graph, &allocated, 1, &beside));
  EXPECT(beside.dptr != first.dptr);
  EXPECT_CODE(hipGraphAddMemAllocNode(&node, graph, nullptr, 0, &absurd), hipErrorOutOfMemory);
  HIP(hipGraphDestroy(graph));
}

void results(hipStream_t stream) {
  const size_t before = free_device_bytes();
  long* result;
  hipGraph_t graph = capture(stream, [&] {
    HIP(hipMallocAsync(&result, kBytes, stream));
    HIP(hipMemsetAsync(result, 0, sizeof(long), stream));
    append<<<1, 1, 0, stream>>>(result, 7);
  });
  hipGraph_t freeing = capture(stream, [&] { HIP(hipFreeAsync(result, stream)); });
  hipGraphExec_t allocates = instantiate(graph), frees = instantiate(freeing);
  EXPECT_CODE(hipFree(result), hipErrorInvalidValue);
  EXPECT_CODE(hipGraphLaunch(frees, stream), hipErrorInvalidValue);
  run(allocates, stream);
  EXPECT_CODE(hipGraphLaunch(allocates, stream), hipErrorInvalidValue);
  HIP(hipFreeAsync(result, stream));
  HIP(hipGraphLaunch(allocates, stream));
  run(frees, stream);
  HIP(hipGraphExecDestroy(allocates));

  allocates = instantiate(graph, hipGraphInstantiateFlagAutoFreeOnLaunch);
  run(allocates, stream);
  run(allocates, stream);
  for (auto each : {allocates, frees}) HIP(hipGraphExecDestroy(each));
  for (auto each : {graph, freeing}) HIP(hipGraphDestroy(each));
  HIP(hipDeviceGraphMemTrim(0));
  EXPECT(download(result, 1)[0] == 7 && amount(hipGraphMemAttrUsedMemCurrent) == kBytes);
  HIP(hipFree(result));
  EXPECT_EQ(free_device_bytes(), before);
}

// What an idle graph keeps is given up before an allocation fails.
void making_room(hipStream_t stream) {
  const size_t most = 24 * kBytes;
  void *filler, *block;
  HIP(hipMalloc(&filler, free_device_bytes() - 32 * kBytes));
  run(instantiate(capture(stream, [&] {
        HIP(hipMallocAsync(&block, most, stream));
        HIP(hipFreeAsync(block, stream));
      })), stream);
  HIP(hipMalloc(&block, most));
  HIP(hipFree(block));
}

int main() {
  hipStream_t stream = new_stream();
  long* number = new_number();
  // Loads all code before anything is measured.
  append<<<1, 1, 0, stream>>>(number, 0);
  HIP(hipMemset(number, 0, sizeof(long)));
  HIP(hipDeviceSynchronize());
  temporaries(stream, number);
  branches_do_not_share();
  results(stream);
  making_room(stream);
  return finish();
}
