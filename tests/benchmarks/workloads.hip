// Host cost of the call sequences that applications repeat, through the public API only.
//
// The command line and output are those of overhead.hip, and an operation is one step of a case. The
// kernels are empty, and take as many arguments as real ones. The wait that ends a step is not timed.
#include <hip/hip_runtime.h>

#include <random>

#include "timing.h"

#define HIP(call) require((call), #call)

struct Shape { long extent[4], stride[4]; };
__global__ void layer(const float*, const float*, float*, Shape, Shape, int, int, float) {}

namespace {

void require(hipError_t status, const char* what) {
  if (status != hipSuccess) die(what, hipGetErrorName(status));
}

}  // namespace

#include "llama-token.h"

namespace {

constexpr int kKernels = 400;  // about one token of a small language model
hipStream_t stream;
float* tensors[16];

// The median time of step(position). The device is idle at the start of each.
template <class Step> double steps(Step step) {
  int position = 0;
  const auto once = [&] {
    const double time = perOp(1, [&](int) { step(position++); });
    HIP(hipDeviceSynchronize());
    return time;
  };
  once(), once();
  return median(once);
}

void launch(int i, int position, hipStream_t on = stream) {
  layer<<<1, 1, 0, on>>>(tensors[i % 16], tensors[(i + 5) % 16], tensors[(i + 9) % 16], {}, {}, i, position, 1);
}

// One kernel in ten depends on the position, as those that touch a key-value cache do.
hipGraph_t capture(int position) {
  hipGraph_t graph;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  for (int i = 0; i < kKernels; ++i) launch(i, i % 10 ? 0 : position);
  HIP(hipStreamEndCapture(stream, &graph));
  return graph;
}

hipGraphExec_t instantiate(hipGraph_t graph) {
  hipGraphExec_t executable;
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

double tokenEager() {
  std::vector<float> input(1024);
  return steps([&](int position) {
    for (int k = 0; k < 3; ++k) HIP(hipMemcpyAsync(tensors[k], input.data(), 4096, hipMemcpyHostToDevice, stream));
    for (int i = 0; i < kKernels; ++i) {
      int device;
      HIP(hipGetDevice(&device));
      launch(i, position);
      HIP(hipGetLastError());
    }
  });
}

double tokenReplay() {
  const hipGraphExec_t executable = instantiate(capture(0));
  return steps([&](int) { HIP(hipGraphLaunch(executable, stream)); });
}

double tokenRecapture() {
  const hipGraphExec_t executable = instantiate(capture(0));
  return steps([&](int position) {
    const hipGraph_t graph = capture(position + 1);
    hipGraphNode_t node;
    hipGraphExecUpdateResult result;
    HIP(hipGraphExecUpdate(executable, graph, &node, &result));
    HIP(hipGraphDestroy(graph));
    HIP(hipGraphLaunch(executable, stream));
  });
}

double tokenPatchOneNode() {
  const hipGraph_t graph = capture(0);
  const hipGraphExec_t executable = instantiate(graph);
  hipGraphNode_t root;
  size_t roots = 1;
  HIP(hipGraphGetRootNodes(graph, &root, &roots));
  return steps([&](int position) {
    Shape shape{};
    float scale = 1;
    void* arguments[] = {&tensors[0], &tensors[1], &tensors[2], &shape, &shape, &position, &position, &scale};
    hipKernelNodeParams params{};
    params.func = (void*)layer, params.gridDim = params.blockDim = dim3(1), params.kernelParams = arguments;
    HIP(hipGraphExecKernelNodeSetParams(executable, root, &params));
    HIP(hipGraphLaunch(executable, stream));
  });
}

double graphFirstLaunch() {
  const hipGraph_t graph = capture(0);
  std::vector<hipGraphExec_t> made;
  const double time = steps([&](int) {
    made.push_back(instantiate(graph));
    HIP(hipGraphLaunch(made.back(), stream));
  });
  for (hipGraphExec_t executable : made) HIP(hipGraphExecDestroy(executable));
  return time;
}

// Compute on one stream, while another takes each result, as in data-parallel training.
double overlappedStreams() {
  hipStream_t side;
  hipEvent_t ready;
  HIP(hipStreamCreateWithFlags(&side, hipStreamNonBlocking));
  HIP(hipEventCreateWithFlags(&ready, hipEventDisableTiming));
  return steps([&](int position) {
    for (int i = 0; i < 100; ++i) {
      launch(i, position);
      if (i % 5) continue;
      HIP(hipEventRecord(ready, stream));
      HIP(hipStreamWaitEvent(side, ready, 0));
      launch(i, position, side);
    }
  });
}

// Temporaries of mixed sizes, from 256 bytes to 4 MiB, with overlapping lives.
double poolTemporaries() {
  hipMemPool_t pool;
  uint64_t keep = UINT64_MAX;
  HIP(hipDeviceGetDefaultMemPool(&pool, 0));
  HIP(hipMemPoolSetAttribute(pool, hipMemPoolAttrReleaseThreshold, &keep));
  std::mt19937 random(1);
  std::vector<void*> live(64);
  return steps([&](int position) {
    for (int i = 0; i < 100; ++i) {
      void*& slot = live[random() % live.size()];
      if (slot) HIP(hipFreeAsync(slot, stream));
      const size_t octave = size_t{256} << random() % 14;
      HIP(hipMallocAsync(&slot, octave + random() % octave, stream));
      launch(i, position);
    }
  });
}

double smallFillsAndCopies() {
  return steps([](int position) {
    for (int i = 0; i < 50; ++i) {
      HIP(hipMemsetAsync(tensors[0], 0, 64, stream));
      launch(i, position);
      HIP(hipMemcpyAsync(tensors[1], tensors[0], 64, hipMemcpyDeviceToDevice, stream));
    }
  });
}

// What libraries ask before each call.
double libraryQueries() {
  return steps([](int) {
    for (int i = 0; i < 100; ++i) {
      int value;
      hipPointerAttribute_t attributes;
      hipStreamCaptureStatus status;
      HIP(hipSetDevice(0));
      HIP(hipDeviceGetAttribute(&value, hipDeviceAttributeMultiprocessorCount, 0));
      HIP(hipPointerGetAttributes(&attributes, tensors[i % 16] + i));
      HIP(hipStreamIsCapturing(stream, &status));
      HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&value, layer, 256, 0));
    }
  });
}

double llamaToken() {
  LlamaToken token{stream, tensors[0]};
  HIP(hipHostMalloc(&token.pinned, MiB));
  return steps([&](int) { token.replay(); });
}

template <double (*measure)()> double prepared() {
  if (!stream) {
    HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    for (float*& tensor : tensors) HIP(hipMalloc(&tensor, MiB));
  }
  return measure();
}

const std::vector<Case> cases = {
    {"token_eager", prepared<tokenEager>},
    {"token_replay", prepared<tokenReplay>},
    {"token_recapture", prepared<tokenRecapture>},
    {"token_patch_one_node", prepared<tokenPatchOneNode>},
    {"graph_first_launch", prepared<graphFirstLaunch>},
    {"overlapped_streams", prepared<overlappedStreams>},
    {"pool_temporaries", prepared<poolTemporaries>},
    {"small_fills_and_copies", prepared<smallFillsAndCopies>},
    {"library_queries", prepared<libraryQueries>},
    {"llama_token", prepared<llamaToken>},
};

}  // namespace

int main(int argc, char** argv) { return runCases(argc, argv, cases, [] {}); }
