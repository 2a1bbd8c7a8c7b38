// Kernels read textures in every addressing mode, filter and format as loops on the host do, and
// read and write surfaces.
// needs: images
#include "array.h"

constexpr int W = 8, H = 4, N = 200;

// Multiples of 1/8, so that weights are exact, from well outside the image on both sides.
__host__ __device__ float position(int i, int axis) { return (i * (axis ? 37 : 11) % 201 - 70) / 8.0f; }

static float texel(int x, int y, hipTextureAddressMode mode) {
  const auto fold = [mode](int at, int size) {
    const int twice = (at % (2 * size) + 2 * size) % (2 * size);
    if (mode == hipAddressModeWrap) return twice % size;
    if (mode == hipAddressModeMirror) return twice < size ? twice : 2 * size - 1 - twice;
    return mode == hipAddressModeClamp ? std::clamp(at, 0, size - 1) : at;
  };
  x = fold(x, W), y = fold(y, H);
  return x < 0 || x >= W || y < 0 || y >= H ? 0 : 1 + x + W * y;
}

static float sample(float x, float y, const hipTextureDesc& settings) {
  const auto at = [&](float x, float y) { return texel(floorf(x), floorf(y), settings.addressMode[0]); };
  if (settings.filterMode == hipFilterModePoint) return at(x, y);
  x -= 0.5f, y -= 0.5f;
  const float a = x - floorf(x), b = y - floorf(y);
  return (1 - b) * ((1 - a) * at(x, y) + a * at(x + 1, y)) + b * ((1 - a) * at(x, y + 1) + a * at(x + 1, y + 1));
}

static void modes(hipResourceDesc resource) {
  for (auto mode : {hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror, hipAddressModeBorder})
    for (auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
      const bool normalized = mode == hipAddressModeWrap || mode == hipAddressModeMirror;
      hipTextureDesc settings{{mode, mode, mode}, filter};
      settings.normalizedCoords = normalized;
      const auto texture = new_texture(resource, settings);
      const auto got = on_gpu<float>(N, [=] __device__(int i) {
        return tex2D<float>(texture, position(i, 0) / (normalized ? W : 1), position(i, 1) / (normalized ? H : 1));
      });
      EXPECT_DATA(got, N, sample(position(i, 0), position(i, 1), settings));
      HIP(hipDestroyTextureObject(texture));
    }
}

static void linear_memory() {
  hipResourceDesc rows{hipResourceTypePitch2D}, row{hipResourceTypeLinear}, answer;
  auto& plane = rows.res.pitch2D;
  plane = {nullptr, hipCreateChannelDesc<float>(), W, H};
  HIP(hipMallocPitch(&plane.devPtr, &plane.pitchInBytes, 4 * W, H));
  HIP(hipMemcpy2D(plane.devPtr, plane.pitchInBytes, counting<float>(W * H).data(), 4 * W, 4 * W, H, hipMemcpyDefault));
  modes(rows);

  row.res.linear = {upload(counting<short>(2 * N)), hipCreateChannelDesc<short2>(), 4 * N};
  auto texture = new_texture(row);
  EXPECT_DATA(on_gpu<int>(N, [=] __device__(int i) { return tex1Dfetch<short2>(texture, i).y; }), N, 2 * i + 2);
  HIP(hipGetTextureObjectResourceDesc(&answer, texture));
  EXPECT(answer.res.linear.devPtr == row.res.linear.devPtr && answer.res.linear.desc.y == 16);

  const hipTextureDesc settings{};
  row.res.linear.devPtr = (char*)row.res.linear.devPtr + 4;
  EXPECT_CODE(hipCreateTextureObject(&texture, &row, &settings, nullptr),
              BY_RELEASE(hipErrorInvalidValue, hipError_t(911)));  // hipErrorInvalidChannelDescriptor
}

static void geometries() {
  const auto values = counting<int>(60);
  const auto of = [&](hipExtent size, unsigned flags) { return new_texture(resource_of(new_array(values, size, flags))); };
  const auto line = of({60, 0, 0}, 0), lines = of({5, 0, 12}, hipArrayLayered);
  const auto volume = of({5, 4, 3}, 0), planes = of({5, 4, 3}, hipArrayLayered);
  const auto got = on_gpu<int>(240, [=] __device__(int n) {
    const int i = n % 60, x = i % 5, y = i / 5 % 4, z = i / 20;
    if (n < 120) return n < 60 ? tex1D<int>(line, i) : tex1DLayered<int>(lines, x, i / 5);
    return n < 180 ? tex3D<int>(volume, x, y, z) : tex2DLayered<int>(planes, x, y, z);
  });
  EXPECT_DATA(got, 240, i % 60 + 1);
}

static void formats() {
  const auto resource = resource_of(new_array(std::vector<uchar4>{{255, 10, 0, 51}}, {1, 0, 0}));
  const auto expect = [&](hipTextureDesc settings, const hipResourceViewDesc* view, std::vector<float> want) {
    const auto texture = new_texture(resource, settings, view);
    const auto got = on_gpu<float>(4, [=] __device__(int i) {
      const auto colour = tex1D<float4>(texture, 0);
      return i < 2 ? (i ? colour.y : colour.x) : (i == 2 ? colour.z : colour.w);
    });
    EXPECT_CLOSE(got, 4, want[i], 1e-5);
  };
  hipTextureDesc settings{};
  settings.readMode = hipReadModeNormalizedFloat;
  expect(settings, nullptr, {1, 10 / 255.f, 0, 0.2});
  const hipResourceViewDesc as_signed{hipResViewFormatSignedChar4, 1};
  expect(settings, &as_signed, {-1 / 127.f, 10 / 127.f, 0, 51 / 127.f});
  settings.sRGB = 1;
  expect(settings, nullptr, {1, 10 / 255.f / 12.92f, 0, 0.2});
}

static void surfaces() {
  hipArray_t array = new_array(counting<int>(W * H), {W, H, 0}, hipArraySurfaceLoadStore);
  const auto resource = resource_of(array);
  hipSurfaceObject_t surface;
  HIP(hipCreateSurfaceObject(&surface, &resource));
  const auto old = on_gpu<int>(W * H, [=] __device__(int i) {
    int value;
    surf2Dread(&value, surface, i % W * 4, i / W);
    surf2Dwrite(-value, surface, i % W * 4, i / W);
    return value;
  });
  EXPECT_DATA(old, W * H, i + 1);
  EXPECT_DATA(contents<int>(array), W * H, -1 - (int)i);
  HIP(hipDestroySurfaceObject(surface));
}

texture<float, 2> reference;

static void references(hipArray_t array) {
  reference.filterMode = hipFilterModeLinear;
  HIP(hipBindTextureToArray(reference, array));
  EXPECT_DATA(on_gpu<float>(4, [] __device__(int i) { return tex2D(reference, i + 1.0f, 0.5f); }), 4, i + 1.5f);
  HIP(hipUnbindTexture(reference));
}

int main() {
  int supported = 0;
  HIP(hipDeviceGetAttribute(&supported, hipDeviceAttributeImageSupport, 0));
  EXPECT_EQ(supported, 1);
  hipArray_t array = new_array(counting<float>(W * H), {W, H, 0});
  modes(resource_of(array));
  references(array);
  linear_memory();
  geometries();
  formats();
  surfaces();
  return finish();
}
