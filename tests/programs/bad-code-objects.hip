// A module that is cut short, is no code object, or has no code for this GPU is refused with a
// code that says so, and a good one loads afterwards.
// module: modules/axpy.hip --genco --no-gpu-bundle-output
// module: modules/axpy.hip --genco
// module: modules/axpy.hip --genco --offload-compress
// module: modules/axpy.hip --genco --no-gpu-bundle-output --offload-arch=gfx1030
// module: modules/axpy.hip --genco --offload-arch=gfx1030
// only: rocdev (AMD's runtime aborts on a truncated file)
#include "module.h"

// Through a file, since an image in memory comes with no length.
static hipError_t load(const std::vector<char>& image, size_t length) {
  FILE* file = tmpfile();
  fwrite(image.data(), 1, length, file);
  fflush(file);
  hipModule_t module;
  const std::string path = "/proc/self/fd/" + std::to_string(fileno(file));
  const hipError_t code = hipModuleLoad(&module, path.c_str());
  fclose(file);
  return code;
}

int main(int, char** argv) {
  for (const char* path : {argv[1], argv[2], argv[3]}) {
    const auto image = read_file(path);
    for (size_t length : {size_t(0), size_t(3), size_t(40), image.size() / 2, image.size() - 100})
      EXPECT_CODE(load(image, length), hipErrorInvalidImage, hipErrorInvalidKernelFile);
  }
  EXPECT_CODE(load(std::vector<char>(5000, 'x'), 5000), hipErrorInvalidImage,
              hipErrorInvalidKernelFile);

  hipModule_t module;
  for (const char* path : {argv[4], argv[5]})
    EXPECT_CODE(hipModuleLoad(&module, path), hipErrorNoBinaryForGpu);

  HIP(hipModuleLoad(&module, argv[3]));
  exercise(module);
  HIP(hipModuleUnload(module));
  return finish();
}
