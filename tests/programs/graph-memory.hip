// Graphs allocate and free: within one launch, across launches, and with the host's help. Their
// memory is used again where it can be, and comes back.
// only: rocdev (AMD's runtime gives each allocation of a graph addresses of its own)
#include "gate.h"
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
  // On some GPUs an executable keeps its kernels' arguments in device memory.
  HIP(hipGraphUpload(executable, stream));
  HIP(hipDeviceGraphMemTrim(0));
  const size_t uploaded = free_device_bytes();
  EXPECT(before - uploaded < 64 << 10);
  for (int round = 0; round < 2; round++) {
    run(executable, stream);
    EXPECT_EQ(take(number), 1234);
    EXPECT(amount(hipGraphMemAttrUsedMemCurrent) == 0 && amount(hipGraphMemAttrUsedMemHigh) == kBytes);
    HIP(hipDeviceGraphMemTrim(0));
    EXPECT_EQ(free_device_bytes(), uploaded);
  }
  run(executable, stream);
  EXPECT_EQ(take(number), 1234);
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

hipGraphExec_t with_temporary(hipStream_t stream, size_t bytes, long* number, int digit) {
  return instantiate(capture(stream, [&] {
    long* scratch;
    HIP(hipMallocAsync(&scratch, bytes, stream));
    HIP(hipMemcpyAsync(scratch, number, sizeof(long), hipMemcpyDeviceToDevice, stream));
    append<<<1, 1, 0, stream>>>(scratch, digit);
    HIP(hipMemcpyAsync(number, scratch, sizeof(long), hipMemcpyDeviceToDevice, stream));
    HIP(hipFreeAsync(scratch, stream));
  }));
}

// Graphs that run one after another need one temporary between them, and those that may overlap do
// not wait for each other.
void graphs_share(hipStream_t stream, long* number) {
  std::vector<hipGraphExec_t> graphs;
  for (int digit = 1; digit <= 4; digit++) graphs.push_back(with_temporary(stream, digit * kBytes, number, digit));
  for (auto graph : graphs) run(graph, stream);
  for (auto graph : graphs) HIP(hipGraphLaunch(graph, stream));
  EXPECT_EQ(take(number), 12341234);
  EXPECT_EQ(amount(hipGraphMemAttrReservedMemCurrent), 4 * kBytes);

  const hipStream_t held = independent_stream();
  long* other_number = new_number();
  graphs.push_back(with_temporary(held, kBytes, other_number, 5));
  Gate gate;
  gate.hold(held);
  HIP(hipGraphLaunch(graphs.back(), held));
  run(graphs[0], stream);
  gate.open();
  HIP(hipStreamSynchronize(held));
  EXPECT(take(number) == 1 && take(other_number) == 5);
  for (auto graph : graphs) HIP(hipGraphExecDestroy(graph));
  HIP(hipDeviceGraphMemTrim(0));
}

// Two passes of many small temporaries, then one allocation as large as several.
void parts_are_split_and_joined(hipStream_t stream) {
  std::vector<char*> first(300), second(300);
  char *whole, *quarters[4], *again;
  HIP(hipGraphDestroy(capture(stream, [&] {
    for (auto* pass : {&first, &second}) {
      for (auto& each : *pass) HIP(hipMallocAsync(&each, 4096, stream));
      for (auto* each : *pass) HIP(hipFreeAsync(each, stream));
    }
    HIP(hipMallocAsync(&whole, kBytes, stream));
    HIP(hipFreeAsync(whole, stream));
    for (auto& each : quarters) HIP(hipMallocAsync(&each, kBytes / 4, stream));
    for (auto* each : quarters) HIP(hipFreeAsync(each, stream));
    HIP(hipMallocAsync(&again, kBytes, stream));
  })));
  EXPECT(quarters[0] == whole && quarters[3] == whole + kBytes / 4 * 3 && again == whole);
  const auto is_reused = [&](char* each) { return std::count(first.begin(), first.end(), each); };
  EXPECT(std::count_if(second.begin(), second.end(), is_reused) > 250);
}

// A fill that names a freed block is refused, also while its pool keeps the block.
void freed_blocks_are_not_written(hipStream_t stream, long* number) {
  hipMemPool_t pool;
  uint64_t keep_all = ~0ull;
  HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep_all));
  for (bool is_pooled : {true, false}) {
    void* block;
    HIP(is_pooled ? hipMallocAsync(&block, 4096, stream) : hipMalloc(&block, 4096));
    const hipGraphExec_t fills = instantiate(capture(stream, [&] { HIP(hipMemsetAsync(block, 1, 4096, stream)); }));
    HIP(hipGraphLaunch(fills, stream));
    Gate gate;
    gate.hold(stream);
    HIP(hipFreeAsync(block, stream));
    EXPECT_CODE(hipGraphLaunch(fills, stream), hipErrorInvalidValue);
    EXPECT_CODE(hipMemcpyAsync(number, block, sizeof(long), hipMemcpyDefault, stream), hipErrorInvalidValue);
    // A smaller allocation in its place does not make up for it.
    HIP(hipMallocAsync(&block, 4000, stream));
    EXPECT_CODE(hipGraphLaunch(fills, stream), hipErrorInvalidValue);
    gate.open();
    HIP(hipStreamSynchronize(stream));
    HIP(hipFree(block));
  }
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
  graphs_share(stream, number);
  parts_are_split_and_joined(stream);
  freed_blocks_are_not_written(stream, number);
  making_room(stream);
  return finish();
}
