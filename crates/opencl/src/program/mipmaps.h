// The functions of cl_khr_mipmap_image and cl_khr_mipmap_image_writes.
//
// ROCr describes only images of one level. So a mipmap is a row of such descriptors, 16 words apart,
// and these functions choose among them. Each takes the place of the device library's by having its
// symbol, and is static so that a program which does not call it pays nothing.
#pragma clang system_header
#ifdef cl_khr_mipmap_image  // which it is from OpenCL C 2.0

typedef __constant uint* __mip_words;

// ROCr leaves this word zero.
static int __mip_count(__mip_words __image) { return __image[11] ? __image[11] : 1; }

static __mip_words __mip_level(__mip_words __image, int __level) {
  int __last = __mip_count(__image) - 1;
  return __image + 16 * (__level < 0 ? 0 : __level > __last ? __last : __level);
}

// Whether the sampler has words for its filter between levels, and its least and greatest level.
static bool __mip_is_set(__mip_words __sampler) { return __sampler[1] & 1; }

static float __mip_limited(__mip_words __image, __mip_words __sampler, float __lod) {
  if (__mip_is_set(__sampler))
    __lod = __builtin_fminf(__builtin_fmaxf(__lod, as_float(__sampler[5])), as_float(__sampler[6]));
  return __builtin_fminf(__builtin_fmaxf(__lod, 0), __mip_count(__image) - 1);
}

int __ockl_image_width_3D(__mip_words), __ockl_image_height_3D(__mip_words);
int __ockl_image_depth_3D(__mip_words);

// The square of a gradient's length in texels.
static float __mip_squared(__mip_words __image, float __x, float __y, float __z) {
  __x *= __ockl_image_width_3D(__image);
  __y *= __ockl_image_height_3D(__image);
  __z *= __ockl_image_depth_3D(__image);
  return __x * __x + __y * __y + __z * __z;
}
#define __MIP_1(it) it, 0, 0
#define __MIP_2(it) it[0], it[1], 0
#define __MIP_3(it) it[0], it[1], it[2]

// Reads one level, or a mix of two. `symbol` ends with the types of the coordinates.
#define __MIP_READ(kind, Raw, Type, tag, may_mix, symbol, Place, Slope, slopes, AXES) \
  static Type __mip_read_##kind##tag(__mip_words, __mip_words, Place, float) __asm__(symbol "f"); \
  static Type __mip_read_##kind##tag(__mip_words __image, __mip_words __sampler, Place __at, \
                                     float __lod) { \
    __lod = __mip_limited(__image, __sampler, __lod); \
    bool __mixes = may_mix && __mip_is_set(__sampler) && __sampler[4]; \
    int __level = __mixes ? __lod : __lod + 0.5f; \
    Raw __texel = __ockl_image_sample_##kind(__mip_level(__image, __level), __sampler, __at); \
    if (__mixes && __lod > __level) { \
      Raw __next = __ockl_image_sample_##kind(__mip_level(__image, __level + 1), __sampler, __at); \
      __texel += (__next - __texel) * (__lod - __level); \
    } \
    return __builtin_astype(__texel, Type); \
  } \
  static Type __mip_slant_##kind##tag(__mip_words, __mip_words, Place, Slope, Slope) \
      __asm__(symbol slopes); \
  static Type __mip_slant_##kind##tag(__mip_words __image, __mip_words __sampler, Place __at, \
                                      Slope __across, Slope __down) { \
    float __longer = __builtin_fmaxf(__mip_squared(__image, AXES(__across)), \
                                     __mip_squared(__image, AXES(__down))); \
    return __mip_read_##kind##tag(__image, __sampler, __at, __builtin_log2f(__longer) / 2); \
  }

#define __MIP_WRITE_AS(kind, Raw, Type, name, symbol, Place) \
  static void name(__mip_words, Place, int, Type) __asm__(symbol); \
  static void name(__mip_words __image, Place __at, int __level, Type __texel) { \
    __ockl_image_store_##kind(__mip_level(__image, __level), __at, __builtin_astype(__texel, Raw)); \
  }
// Only some of clang's headers declare them for images that can be read too.
#define __MIP_WRITE(kind, Raw, Type, tag, start, end, Place) \
  __MIP_WRITE_AS(kind, Raw, Type, __mip_write_##kind##tag, start "_wo" end, Place) \
  __MIP_WRITE_AS(kind, Raw, Type, __mip_update_##kind##tag, start "_rw" end, Place)

#define __MIP_COUNT(name, symbol) \
  static int name(__mip_words) __asm__("_Z24get_image_num_mip_levels" symbol); \
  static int name(__mip_words __image) { return __mip_count(__image); }

// What every kind of image has. The strings are the parts of symbols that stand for the types.
#define __MIP_KIND(kind, Raw, raw, image, Place, place, Slope, slopes, AXES, Index, index) \
  Raw __ockl_image_sample_##kind(__mip_words, __mip_words, Place); \
  void __ockl_image_store_##kind(__mip_words, Index, Raw); \
  __MIP_READ(kind, Raw, Raw, f, true, "_Z11read_imagef" image "_ro11ocl_sampler" place, Place, \
             Slope, slopes, AXES) \
  __MIP_WRITE(kind, Raw, Raw, f, "_Z12write_imagef" image, index "i" raw, Index) \
  __MIP_COUNT(__mip_count_ro_##kind, image "_ro") \
  __MIP_COUNT(__mip_count_wo_##kind, image "_wo") \
  __MIP_COUNT(__mip_count_rw_##kind, image "_rw")

// And those that may hold integers.
#define __MIP_COLOUR(kind, image, Place, place, Slope, slopes, AXES, Index, index, ints) \
  __MIP_KIND(kind, float4, "Dv4_f", image, Place, place, Slope, slopes, AXES, Index, index) \
  __MIP_READ(kind, float4, int4, i, false, "_Z11read_imagei" image "_ro11ocl_sampler" place, \
             Place, Slope, slopes, AXES) \
  __MIP_READ(kind, float4, uint4, u, false, "_Z12read_imageui" image "_ro11ocl_sampler" place, \
             Place, Slope, slopes, AXES) \
  __MIP_WRITE(kind, float4, int4, i, "_Z12write_imagei" image, index "i" ints, Index) \
  __MIP_WRITE(kind, float4, uint4, u, "_Z13write_imageui" image, index "iDv4_j", Index)

__MIP_COLOUR(1D, "14ocl_image1d", float, "f", float, "ff", __MIP_1, int, "i", "Dv4_i")
__MIP_COLOUR(1Da, "20ocl_image1d_array", float2, "Dv2_f", float, "ff", __MIP_1, int2, "Dv2_i", "Dv4_i")
__MIP_COLOUR(2D, "14ocl_image2d", float2, "Dv2_f", float2, "S1_S1_", __MIP_2, int2, "Dv2_i", "Dv4_i")
__MIP_COLOUR(2Da, "20ocl_image2d_array", float4, "Dv4_f", float2, "Dv2_fS2_", __MIP_2, int4, "Dv4_i", "S0_")
__MIP_COLOUR(3D, "14ocl_image3d", float4, "Dv4_f", float4, "S1_S1_", __MIP_3, int4, "Dv4_i", "S0_")
__MIP_KIND(2Dd, float, "f", "20ocl_image2d_depth", float2, "Dv2_f", float2, "S1_S1_", __MIP_2, int2, "Dv2_i")
__MIP_KIND(2Dad, float, "f", "26ocl_image2d_array_depth", float4, "Dv4_f", float2, "Dv2_fS2_", __MIP_2, int4, "Dv4_i")
#endif
