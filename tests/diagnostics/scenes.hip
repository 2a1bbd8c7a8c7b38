// scenes NAME [COUNT]: things for a trace or a log to show.
#include <dirent.h>
#include <dlfcn.h>
#include <hip/hip_cooperative_groups.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>
#include <map>
#include <string>

#include "../programs/gate.h"

static thread_local long clock_reads;

extern "C" int clock_gettime(clockid_t clock, timespec* time) {
  static const auto next = reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  return clock_reads++, next(clock, time);
}

namespace shapes {
template <class T>
__global__ void scale(T* values, T factor) { values[threadIdx.x] *= factor; }
}

extern "C" {
__global__ void nothing() {}
__global__ void store(int* address) { *address = 1; }
__global__ void together() { cooperative_groups::this_grid().sync(); }

// Lasts for `ticks` of the GPU's constant clock.
__global__ void linger(long long ticks) {
  for (const long long start = wall_clock64(); wall_clock64() - start < ticks;) __builtin_amdgcn_s_sleep(1);
}

__global__ void forever(volatile int* zero) {
  while (!*zero) __builtin_amdgcn_s_sleep(100);
}
}

constexpr size_t MIB = 1 << 20;

static hipStream_t new_stream() {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

static int* on_device(size_t bytes) {
  int* memory;
  HIP(hipMalloc(&memory, bytes));
  return memory;
}

static void launch_and_wait() {
  nothing<<<1, 1>>>();
  HIP(hipDeviceSynchronize());
}

// One of each kind of work on stream 1, behind a gate so that the choices made are always the same.
static void tour() {
  const hipStream_t first = new_stream(), second = new_stream();
  int *a = on_device(MIB), *b = on_device(MIB), *pinned, word = 0;
  HIP(hipHostMalloc(&pinned, MIB));
  HIP(hipMemcpyAsync(a, &word, sizeof word, hipMemcpyDefault, first));
  Gate gate;
  gate.hold(first);
  HIP(hipMemsetAsync(a, 0, 4096, first));
  shapes::scale<float><<<dim3(2, 3, 4), dim3(8, 2), 128, first>>>(reinterpret_cast<float*>(a), 2);
  HIP(hipMemcpyAsync(b, a, 512, hipMemcpyDefault, first));
  HIP(hipMemcpyAsync(pinned, b, MIB, hipMemcpyDefault, first));
  hipEvent_t copied;
  HIP(hipEventCreateWithFlags(&copied, hipEventDisableTiming));
  HIP(hipEventRecord(copied, first));
  HIP(hipStreamWaitEvent(second, copied, 0));
  nothing<<<1, 1, 0, second>>>();
  gate.open();
  HIP(hipStreamSynchronize(second));
  EXPECT_CODE(hipSetDevice(99), hipErrorInvalidDevice);
}

static void timed() {
  int kilohertz;
  HIP(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeWallClockRate, 0));
  launch_and_wait();
  linger<<<1, 1>>>(20ll * kilohertz);
  HIP(hipStreamSynchronize(nullptr));
}

static void graph() {
  const hipStream_t stream = new_stream();
  int *a = on_device(256), *b = on_device(256);
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  nothing<<<1, 1, 0, stream>>>();
  HIP(hipMemsetAsync(a, 0, 256, stream));
  store<<<1, 1, 0, stream>>>(a);
  HIP(hipMemcpyAsync(b, a, 256, hipMemcpyDefault, stream));
  nothing<<<1, 1, 0, stream>>>();
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < 2; round++) HIP(hipGraphLaunch(executable, stream));
  HIP(hipStreamSynchronize(stream));
}

static void cooperative() {
  for (const hipStream_t stream : {new_stream(), new_stream()}) {
    nothing<<<1, 1, 0, stream>>>();
    HIP(hipLaunchCooperativeKernel(reinterpret_cast<void*>(together), 2, 64, nullptr, 0, stream));
  }
  HIP(hipDeviceSynchronize());
}

// A thread for each of two GPUs, and then a copy between them.
static void threads() {
  int* memory[2];
  const auto work = [&](int gpu) {
    pthread_setname_np(pthread_self(), gpu ? "right" : "left");
    HIP(hipSetDevice(gpu));
    memory[gpu] = on_device(2 * MIB);
    for (int i = 0; i < 300; i++) nothing<<<1, 1>>>();
    HIP(hipDeviceSynchronize());
  };
  std::thread left(work, 0), right(work, 1);
  left.join(), right.join();
  HIP(hipMemcpyPeer(memory[1], 1, memory[0], 0, 2 * MIB));
  HIP(hipDeviceSynchronize());
}

// The trace begins before the fork and the GPU's use after it, in both processes.
static void forked() {
  int version, status;
  HIP(hipRuntimeGetVersion(&version));
  const pid_t child = fork();
  launch_and_wait();
  if (child == 0) exit(0);
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

static void fault() {
  launch_and_wait();
  store<<<1, 1>>>(nullptr);
  EXPECT_CODE(hipDeviceSynchronize(), hipErrorIllegalAddress);
  abort();
}

// Kills itself once the trace shows where it hangs.
static void hang() {
  int* zero;
  HIP(hipHostMalloc(&zero, sizeof *zero));
  *zero = 0;
  launch_and_wait();
  std::thread([] {
    for (;; sleep_ms(50)) {
      std::string text;
      std::getline(std::ifstream(getenv("ROCDEV_TRACE")), text, '\0');
      const auto has = [&](const char* part) { return text.find(part) != text.npos; };
      if (has("unfinished: forever") && has(R"("B","cat":"host")")) raise(SIGKILL);
    }
  }).detach();
  forever<<<1, 1>>>(zero);
  HIP(hipStreamSynchronize(nullptr));
}

// Prints the most memory in use during COUNT rounds, each of 200 kernels and 200 short-lived streams.
static void churn(int count) {
  const hipStream_t stream = new_stream();
  hipGraph_t graph;
  hipGraphExec_t executable;
  HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int i = 0; i < 200; i++) nothing<<<1, 1, 0, stream>>>();
  HIP(hipStreamEndCapture(stream, &graph));
  HIP(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int round = 0; round < count; round++) {
    HIP(hipGraphLaunch(executable, stream));
    for (int i = 0; i < 200; i++) HIP(hipStreamDestroy(new_stream()));
    HIP(hipStreamSynchronize(stream));
  }
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;)
    if (word == "VmHWM:" && status >> word) printf("%s KiB at most\n", word.c_str());
}

static void count_clock_reads() {
  launch_and_wait();
  clock_reads = 0;
  for (int i = 0; i < 100; i++) HIP(hipDeviceSynchronize());
  for (int i = 0; i < 100; i++) nothing<<<1, 1>>>();
  printf("%ld clock reads\n", clock_reads);
  HIP(hipDeviceSynchronize());
  int tracers = 0;
  DIR* tasks = opendir("/proc/self/task");
  while (const dirent* task = readdir(tasks)) {
    std::string name;
    std::ifstream(std::string("/proc/self/task/") + task->d_name + "/comm") >> name;
    tracers += name == "rocdev-trace";
  }
  printf("%d tracing threads\n", tracers);
}

static bool works_at_exit;

// Made before the runtime starts, and so destroyed after its exit handlers and thread-local storage.
static struct Late {
  ~Late() {
    if (!works_at_exit) return;
    HIP(hipMemsetAsync(on_device(4), 0, 4, nullptr));
    HIP(hipDeviceSynchronize());
  }
} late;

int main(int count, char** words) {
  const std::map<std::string, std::function<void()>> scenes = {
      {"tour", tour},
      {"timed", timed},
      {"graph", graph},
      {"cooperative", cooperative},
      {"threads", threads},
      {"forked", forked},
      {"fault", fault},
      {"hang", hang},
      {"one", launch_and_wait},
      {"quit", [] { launch_and_wait(), _exit(7); }},
      {"late", [] { launch_and_wait(), works_at_exit = true; }},
      {"churn", [&] { churn(atoi(words[count - 1])); }},
      {"clock", count_clock_reads},
  };
  scenes.at(words[1])();
  return finish();
}
