// Textures outlive their arrays, stale handles are refused, a reset takes everything with it, and
// the driver-style and deprecated calls work on the same objects.
// needs: images
// module: modules/texture.hip --genco
// only: rocdev (AMD's runtime follows stale handles, and mistakes offsets and partial rows)
#include "array.h"

static void stale_handles() {
  hipArray_t array = new_array(counting<int>(8), {8, 0, 0});
  auto texture = new_texture(resource_of(array));
  HIP(hipFreeArray(array));
  EXPECT_DATA(on_gpu<int>(8, [=] __device__(int i) { return tex1D<int>(texture, i); }), 8, i + 1);
  EXPECT_CODE(hipDestroySurfaceObject((hipSurfaceObject_t)texture), hipErrorInvalidValue);
  HIP(hipDestroyTextureObject(texture));
  EXPECT_CODE(hipDestroyTextureObject(texture), hipErrorInvalidValue);
  int value;
  EXPECT_CODE(hipMemcpyAtoH(&value, array, 0, 4), hipErrorInvalidValue);
}

static void reset() {
  const auto channels = hipCreateChannelDesc<float4>();
  const size_t before = free_device_bytes();
  hipArray_t array;
  HIP(hipMallocArray(&array, &channels, 4096, 4096));
  const auto texture = new_texture(resource_of(array));
  EXPECT(free_device_bytes() < before - (200 << 20));
  HIP(hipDeviceReset());
  EXPECT(free_device_bytes() > before - (50 << 20));
  EXPECT_CODE(hipDestroyTextureObject(texture), hipErrorInvalidValue);
  EXPECT_CODE(hipFreeArray(array), hipErrorContextIsDestroyed);
}

static void runs_across_rows() {
  hipArray_t array = new_array(std::vector<int>(25), {5, 5, 0});
  std::vector<int> values = counting<int>(14), back(14);
  HIP(hipMemcpyToArray(array, 12, 1, values.data(), 56, hipMemcpyHostToDevice));
  EXPECT_DATA(contents<int>(array), 25, i >= 8 && i < 22 ? i - 7 : 0);
  HIP(hipMemcpyFromArray(back.data(), array, 12, 1, 56, hipMemcpyDeviceToHost));
  EXPECT(back == values);
  EXPECT_CODE(hipMemcpyToArray(array, 12, 2, values.data(), 56, hipMemcpyDefault), hipErrorInvalidValue);
}

static void driver_style() {
  HIP_RESOURCE_DESC resource{HIP_RESOURCE_TYPE_LINEAR}, found;
  resource.res.linear = {upload(counting<uint8_t>(64)), HIP_AD_FORMAT_UNSIGNED_INT8, 1, 64};
  HIP_TEXTURE_DESC settings{};
  hipTextureObject_t texture;
  HIP(hipTexObjectCreate(&texture, &resource, &settings, nullptr));
  EXPECT_CLOSE(on_gpu<float>(64, [=] __device__(int i) { return tex1Dfetch<float>(texture, i); }), 64,
               (i + 1) / 255.f, 1e-6);
  HIP(hipTexObjectGetResourceDesc(&found, texture));
  EXPECT(found.res.linear.format == HIP_AD_FORMAT_UNSIGNED_INT8 && found.res.linear.sizeInBytes == 64);
  HIP(hipTexObjectDestroy(texture));
}

static void module_reference(const char* path) {
  hipModule_t module;
  hipFunction_t fetch;
  textureReference* reference;
  HIP(hipModuleLoad(&module, path));
  HIP(hipModuleGetFunction(&fetch, module, "fetch"));
  HIP(hipModuleGetTexRef(&reference, module, "numbers"));
  HIP(hipTexRefSetFormat(reference, HIP_AD_FORMAT_SIGNED_INT32, 1));
  int *numbers = upload(counting<int>(128)), *out = upload(std::vector<int>(8));
  size_t offset;
  EXPECT_CODE(hipTexRefSetAddress(nullptr, reference, numbers + 67, 32), hipErrorInvalidValue);
  HIP(hipTexRefSetAddress(&offset, reference, numbers + 67, 32));
  EXPECT_EQ(offset, 12);
  void* arguments[] = {&out};
  HIP(hipModuleLaunchKernel(fetch, 1, 1, 1, 8, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT_DATA(download(out, 8), 8, 65 + i);
  HIP(hipModuleUnload(module));
  EXPECT_CODE(hipTexRefSetAddress(&offset, reference, numbers, 32), hipErrorNotFound);
}

int main(int, char** argv) {
  stale_handles();
  runs_across_rows();
  driver_style();
  module_reference(argv[1]);
  reset();
  return finish();
}
