// The 1339 HIP calls with which llama.cpp (ggml 0.27) makes one token of SmolLM2-135M in Q8_0, without
// graphs, as `rocdev run --trace` shows them. Each kernel stands in with its number of parameters.
#pragma once
#include <utility>

template <size_t> using Parameter = long;
template <class... Parameters> __global__ void standIn(Parameters...) {}

struct LlamaToken {
  hipStream_t stream;
  void* onDevice;
  void* pinned = nullptr;

  void replay() {
    synchronize(7);
    // Each input is uploaded and waited for. The second number counts the further waits.
    for (const auto& [bytes, waits] : {std::pair{2304, 2}, {2304, 1}, {8, 2}, {2304, 1}, {4, 1}, {8, 1}, {8, 1}, {512, 1}, {4, 0}}) {
      askDevice(1);
      HIP(hipMemcpyAsync(onDevice, pinned, bytes, hipMemcpyHostToDevice, hipStreamPerThread));
      HIP(hipStreamSynchronize(hipStreamPerThread));
      synchronize(waits);
    }
    askDevice(1);
    for (int layer = 0; layer < kLayers; ++layer) {
      attend(layer == kLayers - 1);
      launch<kNorm>(), multiply(4), multiply(4);
    }
    launch<kNorm>(), multiply(0);
    HIP(hipMemcpyAsync(pinned, onDevice, kLogitBytes, hipMemcpyDeviceToHost, stream));
  }

 private:
  static constexpr int kLayers = 30, kLogitBytes = 196608;
  enum { kNorm = 26, kQuantize = 9, kProduct = 19, kRope = 23, kSetRows = 22, kAttention = 37, kCombine = 4, kGetRows = 15, kAdd = 23 };

  void attend(bool isLast) {
    launch<kNorm>(), multiply(0), launch<kRope>(), multiply(0), multiply(0), launch<kRope>(), launch<kSetRows>();
    askDevice(5);
    int blocks;
    HIP(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel(std::make_index_sequence<kAttention>()), 64, 0));
    launch<kAttention>(), launch<kCombine>(), multiply(isLast ? 0 : 4);
    if (isLast) launch<kGetRows>(), launch<kGetRows>(), launch<kAdd>();
  }

  void multiply(int questions) { askDevice(questions), launch<kQuantize>(), askDevice(1), launch<kProduct>(); }

  void askDevice(int times) {
    for (int device; times--;) HIP(hipGetDevice(&device));
  }

  void synchronize(int times) {
    while (times--) HIP(hipStreamSynchronize(stream));
  }

  template <size_t... I> static void* kernel(std::index_sequence<I...>) { return (void*)standIn<Parameter<I>...>; }
  template <size_t... I> void launch(std::index_sequence<I...>) { standIn<Parameter<I>...><<<1, 1, 0, stream>>>(I...); }
  template <size_t count> void launch() { launch(std::make_index_sequence<count>()); }
};
