// A compiler that crashes fails the compilation, and the program goes on.
// only: rocdev (AMD's hiprtc ends the process)
// flags: -lhiprtc
#include <hip/hiprtc.h>

#include <string>

#include "check.h"

static void compile(const char* source, hiprtcResult result, const char* in_log) {
  hiprtcProgram program;
  size_t size = 0;
  EXPECT_EQ(hiprtcCreateProgram(&program, source, "test.hip", 0, nullptr, nullptr), HIPRTC_SUCCESS);
  EXPECT_EQ(hiprtcCompileProgram(program, 0, nullptr), result);
  EXPECT_EQ(hiprtcGetProgramLogSize(program, &size), HIPRTC_SUCCESS);
  std::string log(size, 0);
  EXPECT_EQ(hiprtcGetProgramLog(program, log.data()), HIPRTC_SUCCESS);
  EXPECT(log.find(in_log) != log.npos);
  EXPECT_EQ(hiprtcDestroyProgram(&program), HIPRTC_SUCCESS);
}

int main() {
  compile("#pragma clang __debug crash\n", HIPRTC_ERROR_COMPILATION, "the compiler crashed");
  compile("#warning alive\n__global__ void nothing() {}", HIPRTC_SUCCESS, "alive");
  return finish();
}
