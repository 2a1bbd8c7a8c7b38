// hiprtc compiles source with headers and templates for the current GPU, links bitcode, and
// explains what it cannot compile.
// flags: -lamdhip64 -lhiprtc
#include <hip/hiprtc.h>

#include <string>

#include "check.h"

#define RTC(call) EXPECT_EQ(call, HIPRTC_SUCCESS)

static hiprtcProgram create(const char* source) {
  const char *header = "#define BASE 40\n", *name = "base.h";
  hiprtcProgram program;
  RTC(hiprtcCreateProgram(&program, source, "test.hip", 1, &header, &name));
  return program;
}

template <class Size, class Get> static std::string fetch(hiprtcProgram program, Size size_of, Get get) {
  size_t size = 0;
  RTC(size_of(program, &size));
  std::string bytes(size, 0);
  RTC(get(program, bytes.data()));
  return bytes;
}

static void expect_answer(const void* code, const char* name) {
  hipModule_t module;
  hipFunction_t function;
  int* out = upload(std::vector<int>(1));
  void* arguments[] = {&out};
  HIP(hipModuleLoadData(&module, code));
  HIP(hipModuleGetFunction(&function, module, name));
  HIP(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  HIP(hipModuleUnload(module));
  EXPECT_DATA(download(out, 1), 1, 42);
}

static void templates() {
  hiprtcProgram program = create(R"(#include "base.h"
    template <int n> __global__ void answer(int* out) { *out = BASE + n * ONE; })");
  const char *option = "-DONE=1", *name = "";
  RTC(hiprtcAddNameExpression(program, "&answer<2>"));
  RTC(hiprtcCompileProgram(program, 1, &option));
  RTC(hiprtcGetLoweredName(program, "answer<2>", &name));
  expect_answer(fetch(program, hiprtcGetCodeSize, hiprtcGetCode).data(), name);
  EXPECT_EQ(hiprtcGetLoweredName(program, "answer<3>", &name), HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
  RTC(hiprtcDestroyProgram(&program));
}

static void linking() {
  hiprtcLinkState link;
  RTC(hiprtcLinkCreate(0, nullptr, nullptr, &link));
  for (const char* source : {
           R"(__device__ int half_of_it() { return 21; })",
           R"(__device__ int half_of_it();
              extern "C" __global__ void answer(int* out) { *out = 2 * half_of_it(); })"}) {
    hiprtcProgram program = create(source);
    const char* option = "-fgpu-rdc";
    RTC(hiprtcCompileProgram(program, 1, &option));
    std::string bitcode = fetch(program, hiprtcGetBitcodeSize, hiprtcGetBitcode);
    RTC(hiprtcLinkAddData(link, HIPRTC_JIT_INPUT_LLVM_BITCODE, bitcode.data(), bitcode.size(),
                          nullptr, 0, nullptr, nullptr));
    RTC(hiprtcDestroyProgram(&program));
  }
  void* code;
  size_t size;
  RTC(hiprtcLinkComplete(link, &code, &size));
  if (!failures) expect_answer(code, "answer");
  RTC(hiprtcLinkDestroy(link));
}

static void mistakes() {
  hiprtcProgram program = create("__global__ void broken() { misspelt(); }");
  EXPECT_EQ(hiprtcCompileProgram(program, 0, nullptr), HIPRTC_ERROR_COMPILATION);
  const std::string log = fetch(program, hiprtcGetProgramLogSize, hiprtcGetProgramLog);
  EXPECT(log.find("test.hip:1") != log.npos && log.find("misspelt") != log.npos);
  EXPECT(log.find("error:") == log.rfind("error:"));
  EXPECT_EQ(hiprtcGetBitcodeSize(nullptr, nullptr), HIPRTC_ERROR_INVALID_INPUT);
  RTC(hiprtcDestroyProgram(&program));
}

int main() {
  templates();
  linking();
  mistakes();
  return finish();
}
