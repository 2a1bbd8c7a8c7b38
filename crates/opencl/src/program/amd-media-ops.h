// The functions of cl_amd_media_ops and cl_amd_media_ops2. The device libraries define them, but
// clang's built-in declarations leave them out.
#pragma clang system_header

#define __AMD_ONE(name, to, ...) to __attribute__((overloadable)) amd_##name(__VA_ARGS__);
#define __AMD_ORDER(type) \
  __AMD_ONE(max3, type, type, type, type) \
  __AMD_ONE(median3, type, type, type, type) \
  __AMD_ONE(min3, type, type, type, type)
#define __AMD_ALL(u, i, f, ul) \
  __AMD_ONE(bitalign, u, u, u, u) \
  __AMD_ONE(bytealign, u, u, u, u) \
  __AMD_ONE(lerp, u, u, u, u) \
  __AMD_ONE(sad, u, u, u, u) \
  __AMD_ONE(sadhi, u, u, u, u) \
  __AMD_ONE(sadw, u, u, u, u) \
  __AMD_ONE(sadd, u, u, u, u) \
  __AMD_ONE(msad, u, u, u, u) \
  __AMD_ONE(qsad, ul, ul, u, ul) \
  __AMD_ONE(mqsad, ul, ul, u, ul) \
  __AMD_ONE(bfe, u, u, u, u) \
  __AMD_ONE(bfe, i, i, u, u) \
  __AMD_ONE(bfm, u, u, u) \
  __AMD_ONE(unpack0, f, u) \
  __AMD_ONE(unpack1, f, u) \
  __AMD_ONE(unpack2, f, u) \
  __AMD_ONE(unpack3, f, u) \
  __AMD_ORDER(u) __AMD_ORDER(i) __AMD_ORDER(f)

__AMD_ALL(uint, int, float, ulong)
__AMD_ALL(uint2, int2, float2, ulong2)
__AMD_ALL(uint3, int3, float3, ulong3)
__AMD_ALL(uint4, int4, float4, ulong4)
__AMD_ALL(uint8, int8, float8, ulong8)
__AMD_ALL(uint16, int16, float16, ulong16)
__AMD_ONE(pack, uint, float4)
__AMD_ONE(sad4, uint, uint4, uint4, uint)

#undef __AMD_ALL
#undef __AMD_ORDER
#undef __AMD_ONE
