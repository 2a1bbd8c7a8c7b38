// Each axis of a texture has its own address mode, and a border that cannot be had is refused.
// only: rocdev (AMD's runtime gives every axis the first one's mode, and ignores the border's colour)
// needs: images
#include "array.h"

constexpr int side = 4;
constexpr hipTextureAddressMode modes[] = {hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror,
                                           hipAddressModeBorder};
// Where each mode takes the second texel past the end. A border has none.
constexpr int folded[] = {1, 3, 2, -1}, strides[] = {1, side, side * side};

int main() {
  hipResourceDesc resource{hipResourceTypeArray};
  const auto channels = hipCreateChannelDesc<float>();
  hipMemcpy3DParms copy{};
  auto texels = counting<float>(side * side * side);
  copy.extent = {side, side, side};
  HIP(hipMalloc3DArray(&resource.res.array.array, &channels, copy.extent, 0));
  copy.srcPtr = {texels.data(), side * sizeof(float), side, side};
  copy.dstArray = resource.res.array.array;
  copy.kind = hipMemcpyHostToDevice;
  HIP(hipMemcpy3D(&copy));

  hipTextureDesc settings{};
  settings.normalizedCoords = true;
  for (int first = 0; first < 4; first++) {
    for (int axis = 0; axis < 3; axis++) settings.addressMode[axis] = modes[(first + axis) % 4];
    const auto texture = new_texture(resource, settings);
    const auto got = on_gpu<float>(3, [=] __device__(int outside) {
      const auto at = [=](int axis) { return (axis == outside ? side + 1.5f : 0.5f) / side; };
      return tex3D<float>(texture, at(0), at(1), at(2));
    });
    for (int axis = 0; axis < 3; axis++) {
      const int at = folded[(first + axis) % 4];
      EXPECT_EQ(got[axis], at < 0 ? 0 : texels[at * strides[axis]]);
    }
    HIP(hipDestroyTextureObject(texture));
  }

  hipTextureObject_t texture;
  settings.borderColor[0] = 0.5f;
  EXPECT_CODE(hipCreateTextureObject(&texture, &resource, &settings, nullptr), hipErrorNotSupported);
  return finish();
}
