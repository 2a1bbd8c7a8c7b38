// Shared by the programs about arrays, textures and surfaces.
#pragma once
#include "check.h"

#pragma clang diagnostic ignored "-Wdeprecated-declarations"

inline size_t count_of(hipExtent size) {
  return size.width * std::max<size_t>(size.height, 1) * std::max<size_t>(size.depth, 1);
}

// A copy of a whole array, which has yet to be given its two ends.
inline hipMemcpy3DParms whole(hipExtent size) {
  hipMemcpy3DParms copy{};
  copy.extent = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
  copy.kind = hipMemcpyDefault;
  return copy;
}

template <class T> hipPitchedPtr packed(const std::vector<T>& texels, hipExtent size) {
  return {(void*)texels.data(), size.width * sizeof(T), size.width, std::max<size_t>(size.height, 1)};
}

template <class T> hipArray_t new_array(const std::vector<T>& texels, hipExtent size, unsigned flags = 0) {
  const auto channels = hipCreateChannelDesc<T>();
  hipArray_t array;
  HIP(hipMalloc3DArray(&array, &channels, size, flags));
  auto copy = whole(size);
  copy.srcPtr = packed(texels, copy.extent), copy.dstArray = array;
  HIP(hipMemcpy3D(&copy));
  return array;
}

template <class T> std::vector<T> contents(hipArray_t array) {
  hipExtent size;
  HIP(hipArrayGetInfo(nullptr, &size, nullptr, array));
  std::vector<T> texels(count_of(size));
  auto copy = whole(size);
  copy.dstPtr = packed(texels, copy.extent), copy.srcArray = array;
  HIP(hipMemcpy3D(&copy));
  return texels;
}

// 1, 2, 3...
template <class T> std::vector<T> counting(size_t n) {
  std::vector<T> values(n);
  for (size_t i = 0; i < n; i++) values[i] = i + 1;
  return values;
}

inline hipResourceDesc resource_of(hipArray_t array) {
  hipResourceDesc resource{};
  resource.resType = hipResourceTypeArray;
  resource.res.array.array = array;
  return resource;
}

inline hipTextureObject_t new_texture(hipResourceDesc resource, hipTextureDesc settings = {},
                                      const hipResourceViewDesc* view = nullptr) {
  hipTextureObject_t texture;
  HIP(hipCreateTextureObject(&texture, &resource, &settings, view));
  return texture;
}

template <class T, class Function> __global__ void tabulate(T* out, Function function) {
  out[threadIdx.x] = function(threadIdx.x);
}

// What `function` gives on the GPU for each number below n.
template <class T, class Function> std::vector<T> on_gpu(int n, Function function) {
  T* out = upload(std::vector<T>(n));
  tabulate<<<1, n>>>(out, function);
  const auto values = download(out, n);
  HIP(hipFree(out));
  return values;
}
