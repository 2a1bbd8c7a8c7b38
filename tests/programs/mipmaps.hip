// Each level of a mipmapped array is an array of half the size, and a texture shows the first.
// needs: images
// only: rocdev (AMD's runtime has no mipmaps on Linux)
#include "array.h"

__global__ void sample(hipTextureObject_t texture, int* texel) { *texel = tex2D<int>(texture, 3, 1); }

int main() {
  const hipChannelFormatDesc channels = hipCreateChannelDesc<int>();
  hipMipmappedArray_t mipmap;
  hipArray_t level;
  HIP(hipMallocMipmappedArray(&mipmap, &channels, make_hipExtent(16, 4, 0), 99));
  EXPECT_CODE(hipGetMipmappedArrayLevel(&level, mipmap, 5), hipErrorInvalidValue);
  for (bool reads : {false, true}) {
    for (int index = 0; index < 5; index++) {
      hipExtent size;
      HIP(hipGetMipmappedArrayLevel(&level, mipmap, index));
      HIP(hipArrayGetInfo(nullptr, &size, nullptr, level));
      EXPECT(size.width == 16 >> index && size.height == std::max(4 >> index, 1) && size.depth == 0);
      const size_t row = size.width * sizeof(int), count = size.width * size.height;
      std::vector<int> texels(count, reads ? 0 : 10 + index);
      if (reads) HIP(hipMemcpy2DFromArray(texels.data(), row, level, 0, 0, row, size.height, hipMemcpyDefault));
      else HIP(hipMemcpy2DToArray(level, 0, 0, texels.data(), row, row, size.height, hipMemcpyDefault));
      EXPECT_DATA(texels, count, 10 + index);
    }
  }

  hipResourceDesc resource = {hipResourceTypeMipmappedArray};
  resource.res.mipmap.mipmap = mipmap;
  int* texel = upload(std::vector<int>(1));
  sample<<<1, 1>>>(new_texture(resource), texel);
  EXPECT_DATA(download(texel, 1), 1, 10);
  hipTextureDesc all_levels = {};
  all_levels.maxMipmapLevelClamp = 4;
  hipTextureObject_t refused;
  EXPECT_CODE(hipCreateTextureObject(&refused, &resource, &all_levels, nullptr), hipErrorNotSupported);
  HIP(hipFreeMipmappedArray(mipmap));
  EXPECT_CODE(hipArrayGetInfo(nullptr, nullptr, nullptr, level), hipErrorInvalidHandle);
  return finish();
}
