// Whichever bytes of a code object are changed, loading it either works or gives an error code. A
// second argument sets the number of rounds.
// module: modules/axpy.hip --genco --no-gpu-bundle-output
// only: rocdev (AMD's runtime crashes)
// flags: -lamdhip64 -lhiprtc
#include <hip/hiprtc.h>

#include "module.h"

static void endless_files() {
  hipModule_t module;
  EXPECT_CODE(hipModuleLoad(&module, "/dev/zero"), hipErrorInvalidImage);
  // HIP 7 leaves hiprtc to AMD's library.
  if (HIP_VERSION_MAJOR >= 7) return;
  hiprtcLinkState link;
  EXPECT_EQ(hiprtcLinkCreate(0, nullptr, nullptr, &link), HIPRTC_SUCCESS);
  EXPECT_EQ(hiprtcLinkAddFile(link, HIPRTC_JIT_INPUT_LLVM_BITCODE, "/dev/zero", 0, nullptr, nullptr),
            HIPRTC_ERROR_INVALID_INPUT);
}

int main(int argc, char** argv) {
  const std::vector<char> sound = read_file(argv[1]);
  const int rounds = argc > 2 ? atoi(argv[2]) : 2000;
  int refused = 0;
  for (int round = 0; round < rounds; round++) {
    std::vector<char> image = sound;
    const auto random = random_words(6, round);
    for (int change = 0; change <= round % 3; change++) {
      // The tables lie at the two ends, and code and padding between.
      const size_t place = (random[change] % 4096 + image.size() - 2048) % image.size();
      const uint32_t value = random[3 + change];
      image[place] = value & 256 ? value : image[place] ^ 1 << value % 8;
    }
    hipModule_t module;
    hipFunction_t function;
    if (hipModuleLoadData(&module, image.data()) != hipSuccess) {
      refused++;
      continue;
    }
    (void)hipModuleGetFunction(&function, module, "axpy");
    HIP(hipModuleUnload(module));
  }
  EXPECT(refused > rounds / 10 && refused < rounds);

  endless_files();

  hipModule_t module;
  HIP(hipModuleLoadData(&module, sound.data()));
  exercise(module);
  return finish();
}
