// How the benchmarks time their cases, and the command line that they share.
#pragma once
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t KiB = 1024, MiB = 1024 * KiB;
constexpr int kBurst = 256;  // operations per batch: far fewer packets than a queue holds
int batches = 21;
std::atomic<long> operations;  // how many have been timed, for dividing counters by

[[noreturn]] void die(const char* what, const char* why) {
  std::fprintf(stderr, "%s: %s\n", what, why);
  std::_Exit(1);
}

double now() {
  using namespace std::chrono;
  return duration<double, std::nano>(steady_clock::now().time_since_epoch()).count();
}

// Nanoseconds per call of op(i), for i in [0, count).
template <class Op> double perOp(int count, Op op) {
  operations += count;
  const double start = now();
  for (int i = 0; i < count; ++i) op(i);
  return (now() - start) / count;
}

// The same with several threads started together, each calling op(thread, i): the slowest thread.
template <class Op> double perOpOnThreads(int threads, int count, Op op) {
  std::atomic<int> ready{0};
  std::vector<double> times(threads);
  std::vector<std::thread> pool;
  for (int t = 0; t < threads; ++t)
    pool.emplace_back([&, t] {
      op(t, 0);  // keeps per-thread set-up out of the timing
      for (++ready; ready < threads;) std::this_thread::yield();
      times[t] = perOp(count, [&](int i) { op(t, i); });
    });
  for (auto& thread : pool) thread.join();
  return *std::max_element(times.begin(), times.end());
}

// Median of `count` batches, after one that is thrown away.
template <class Batch> double median(Batch batch, int count = batches) {
  batch();
  std::vector<double> times(count);
  for (double& time : times) time = batch();
  std::sort(times.begin(), times.end());
  return times[count / 2];
}

template <class Op> double blocking(int count, Op op) {
  return median([&] { return perOp(count, op); });
}

// From just before a fresh copy of this program is started until its first kernel has finished.
// The copy sends back its reading of the monotonic clock, so its exit is not timed.
constexpr char kChildFlag[] = "--first-kernel-child";

int firstKernelChild(void (*runOneKernel)()) {
  runOneKernel();
  const double end = now();
  return write(STDOUT_FILENO, &end, sizeof end) != sizeof end;
}

double timeFreshCopy() {
  ++operations;
  int ends[2], status;
  if (pipe(ends)) die("pipe", "failed");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  char* argv[] = {const_cast<char*>("first_kernel"), const_cast<char*>(kChildFlag), nullptr};
  pid_t child;
  double start = now(), end;
  if (posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv, environ))
    die("posix_spawn", "failed");
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  const bool heard = read(ends[0], &end, sizeof end) == sizeof end;
  if (waitpid(child, &status, 0) < 0 || status || !heard) die("first_kernel", "child failed");
  close(ends[0]);
  return end - start;
}

double firstKernel() { return median(timeFreshCopy, std::min(batches, 5)); }

struct Case {
  const char* name;
  double (*run)();
};

bool matches(const std::string& pattern, const std::string& name) {
  if (pattern.empty() || pattern.back() != '*') return pattern == name;
  return name.rfind(pattern.substr(0, pattern.size() - 1), 0) == 0;
}

// The whole of main(). With --operations, a last line gives the number of operations that ran.
int runCases(int argc, char** argv, const std::vector<Case>& cases, void (*runOneKernel)()) {
  bool printOperations = false;
  std::vector<const Case*> chosen;
  for (int i = 1; i < argc; ++i) {
    const std::string arg = argv[i];
    if (arg == kChildFlag) return firstKernelChild(runOneKernel);
    if (arg == "--list") {
      for (const Case& c : cases) std::puts(c.name);
      return 0;
    }
    if (arg == "--operations") {
      printOperations = true;
      continue;
    }
    if (arg == "--batches") {
      if (++i == argc || (batches = std::atoi(argv[i])) < 1) die("--batches", "needs a count");
      continue;
    }
    const size_t before = chosen.size();
    for (const Case& c : cases)
      if (matches(arg, c.name)) chosen.push_back(&c);
    if (chosen.size() == before) die(argv[i], "no such case (see --list)");
  }
  if (chosen.empty())
    for (const Case& c : cases) chosen.push_back(&c);
  for (const Case* c : chosen) {
    std::printf("%s %.0f ns\n", c->name, c->run());
    std::fflush(stdout);
  }
  if (printOperations) std::printf("operations %ld in all\n", operations.load());
  return 0;
}

}  // namespace
