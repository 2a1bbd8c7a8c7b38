// Arrays of every shape keep their texels, whichever call copies them, and describe themselves.
// needs: images
#include <string>

#include "array.h"
#include "graph.h"

static void shapes() {
  const std::pair<hipExtent, unsigned> all[] = {{{70, 0, 0}, 0}, {{70, 9, 0}, 0}, {{70, 9, 5}, 0},
                                                {{70, 0, 5}, hipArrayLayered}, {{70, 9, 5}, hipArrayLayered}};
  for (const auto& [size, flags] : all) {
    hipArray_t array = new_array(counting<short>(count_of(size)), size, flags);
    EXPECT_DATA(contents<short>(array), count_of(size), i + 1);
    HIP_ARRAY3D_DESCRIPTOR shape;
    HIP(hipArray3DGetDescriptor(&shape, array));
    EXPECT(shape.Width == 70 && shape.Height == size.height && shape.Depth == size.depth);
    EXPECT(shape.Format == HIP_AD_FORMAT_SIGNED_INT16 && shape.NumChannels == 1 && shape.Flags == flags);
    unsigned type = 0;
    HIP(hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, array));
    EXPECT_EQ(type, hipMemoryTypeArray);
    HIP(hipFreeArray(array));
  }
}

static void rectangles_and_rows() {
  const auto values = counting<int>(60);
  hipArray_t a = new_array(std::vector<int>(60), {10, 6, 0}), b = new_array(values, {10, 6, 0});
  std::vector<int> want(60), got(4);
  HIP(hipMemcpy2DToArray(a, 8, 1, values.data(), 12, 8, 2, hipMemcpyHostToDevice));
  want[12] = 1, want[13] = 2, want[22] = 4, want[23] = 5;
  HIP(hipMemcpy2DArrayToArray(a, 36, 4, b, 4, 2, 4, 2, hipMemcpyDeviceToDevice));
  want[49] = 22, want[59] = 32;
  HIP(hipMemcpyHtoA(a, 4, &values[6], 4));
  HIP(hipMemcpyAtoA(a, 8, b, 28, 4));
  int* device = upload(values);
  HIP(hipMemcpyDtoA(a, 12, device + 8, 4));
  want[1] = 7, want[2] = 8, want[3] = 9;
  EXPECT_DATA(contents<int>(a), 60, want[i]);

  HIP(hipMemcpy2DFromArrayAsync(device, 8, b, 4, 3, 8, 2, hipMemcpyDeviceToDevice, nullptr));
  EXPECT_DATA(download(device, 4), 4, 32 + i % 2 + i / 2 * 10);
  HIP(hipMemcpyAtoH(got.data(), b, 8, 16));
  EXPECT_DATA(got, 4, i + 3);
  hip_Memcpy2D copy{};
  copy.srcMemoryType = hipMemoryTypeArray, copy.srcArray = b, copy.srcXInBytes = 12, copy.srcY = 1;
  copy.dstMemoryType = hipMemoryTypeHost, copy.dstHost = got.data(), copy.dstPitch = 4;
  copy.WidthInBytes = 4, copy.Height = 4;
  HIP(hipMemcpyParam2D(&copy));
  EXPECT_DATA(got, 4, 14 + 10 * i);

  EXPECT_CODE(hipMemcpy2DToArray(a, 36, 0, device, 8, 8, 1, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_CODE(hipMemcpy2DToArray(a, 0, 5, device, 8, 8, 2, hipMemcpyDefault), hipErrorInvalidValue);
  EXPECT_CODE(hipMemcpy2DToArray(a, 0, 0, device, 4, 8, 2, hipMemcpyDefault), hipErrorInvalidPitchValue);
  EXPECT_CODE(hipMemcpy2DToArray(nullptr, 0, 0, device, 8, 8, 2, hipMemcpyDefault), hipErrorInvalidHandle);
  for (hipArray_t array : {a, b}) HIP(hipFreeArray(array));
}

static std::string dot_file_of(hipGraph_t graph) {
  FILE* file = tmpfile();
  HIP(hipGraphDebugDotPrint(graph, ("/proc/self/fd/" + std::to_string(fileno(file))).c_str(), 0));
  char text[4096];
  return {text, fread(text, 1, sizeof text, file)};
}

static void boxes_in_a_graph() {
  hipArray_t from = new_array(counting<float>(120), {6, 5, 4});
  hipArray_t to = new_array(std::vector<float>(8), {2, 2, 2});
  auto copy = whole({2, 2, 2});
  copy.srcArray = from, copy.srcPos = {3, 2, 1}, copy.dstArray = to, copy.kind = hipMemcpyDeviceToDevice;
  hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  HIP(hipGraphAddMemcpyNode(&node, graph, nullptr, 0, &copy));
  run(instantiate(graph), new_stream());
  EXPECT_DATA(contents<float>(to), 8, 46 + i % 2 + i / 2 % 2 * 6 + i / 4 * 30);
  EXPECT(dot_file_of(graph).find("AtoA") != std::string::npos);
  copy.srcPos.z = 3;
  EXPECT_CODE(hipMemcpy3D(&copy), hipErrorInvalidValue);
}

static void refusals() {
  hipArray_t array;
  const auto floats = hipCreateChannelDesc<float>();
  const hipChannelFormatDesc mixed{8, 16, 0, 0, hipChannelFormatKindSigned};
  EXPECT_CODE(hipMallocArray(&array, &mixed, 4, 4), hipErrorInvalidValue);
  EXPECT_CODE(hipMallocArray(&array, &floats, 0, 4), hipErrorInvalidValue);
  EXPECT_CODE(hipMallocArray(&array, &floats, 1 << 20, 4), hipErrorInvalidValue);
  EXPECT_CODE(hipMalloc3DArray(&array, &floats, {4, 4, 6}, hipArrayCubemap), hipErrorInvalidValue);
  HIP(hipMallocArray(&array, &floats, 4, 4));
  HIP(hipFreeArray(array));
  EXPECT_CODE(hipFreeArray(array), hipErrorContextIsDestroyed);
}

int main() {
  shapes();
  rectangles_and_rows();
  boxes_in_a_graph();
  refusals();
  return finish();
}
