// A module loads from a file or from memory, as a bare code object or a bundle for several GPUs,
// and each load has variables of its own.
// module: modules/axpy.hip --genco --no-gpu-bundle-output
// module: modules/axpy.hip --genco --offload-arch=gfx90a,gfx942,gfx1100,gfx1151,gfx1201
// needs: gfx90a gfx942 gfx1100 gfx1151 gfx1201
#include "module.h"

int main(int argc, char** argv) {
  EXPECT_EQ(argc, 3);
  for (int i = 1; i < argc; i++) {
    hipModule_t from_file, from_memory;
    HIP(hipModuleLoad(&from_file, argv[i]));
    const auto image = read_file(argv[i]);
    HIP(hipModuleLoadData(&from_memory, image.data()));
    exercise(from_file);
    exercise(from_memory);

    hipFunction_t function;
    EXPECT_CODE(hipModuleGetFunction(&function, from_file, "absent"), hipErrorNotFound);
    HIP(hipModuleUnload(from_file));
    HIP(hipModuleUnload(from_memory));
  }
  hipModule_t module;
  EXPECT_CODE(hipModuleLoad(&module, "no such file"), hipErrorFileNotFound);
  return finish();
}
