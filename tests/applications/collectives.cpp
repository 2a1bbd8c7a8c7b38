// RCCL's all-reduce, broadcast and all-gather over all GPUs, checked against the host.
//   collectives one COUNT...    one process drives every GPU
//   collectives N COUNT...      N processes drive one GPU each
// Each COUNT is a number of floats for each rank.
#include <hip/hip_runtime.h>
#include <rccl/rccl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define OK(call)                                                \
  if (int status = (call)) {                                    \
    printf("line %d: %s gave %d\n", __LINE__, #call, status);   \
    exit(1);                                                    \
  }

struct Rank {
  int index;
  ncclComm_t comm;
  hipStream_t stream;
  float *source, *target;
};

// Small whole numbers, whose sum is exact in any order.
static float value(int rank, size_t i) { return (rank + 1) * 1000 + i * (rank + 3) % 997; }

template <class Start, class Expected>
static void check(const char* name, std::vector<Rank>& ranks, size_t results, Start start, Expected expected) {
  OK(ncclGroupStart());
  for (Rank& rank : ranks) OK(start(rank));
  OK(ncclGroupEnd());
  for (Rank& rank : ranks) {
    std::vector<float> got(results);
    OK(hipSetDevice(rank.index));
    OK(hipStreamSynchronize(rank.stream));
    OK(hipMemcpy(got.data(), rank.target, results * sizeof(float), hipMemcpyDeviceToHost));
    for (size_t i = 0; i < results; i++) {
      if (got[i] == expected(i)) continue;
      printf("%s on rank %d: [%zu] is %g, not %g\n", name, rank.index, i, got[i], expected(i));
      exit(1);
    }
  }
}

static void check_all(std::vector<Rank>& ranks, int world, size_t count) {
  for (Rank& rank : ranks) {
    std::vector<float> values(count);
    for (size_t i = 0; i < count; i++) values[i] = value(rank.index, i);
    OK(hipSetDevice(rank.index));
    OK(hipStreamCreate(&rank.stream));
    OK(hipMalloc(&rank.source, count * sizeof(float)));
    OK(hipMalloc(&rank.target, world * count * sizeof(float)));
    OK(hipMemcpy(rank.source, values.data(), count * sizeof(float), hipMemcpyHostToDevice));
  }
  check("all-reduce", ranks, count,
        [&](Rank& r) { return ncclAllReduce(r.source, r.target, count, ncclFloat, ncclSum, r.comm, r.stream); },
        [&](size_t i) {
          float sum = 0;
          for (int rank = 0; rank < world; rank++) sum += value(rank, i);
          return sum;
        });
  check("broadcast", ranks, count,
        [&](Rank& r) { return ncclBroadcast(r.source, r.target, count, ncclFloat, world - 1, r.comm, r.stream); },
        [&](size_t i) { return value(world - 1, i); });
  check("all-gather", ranks, world * count,
        [&](Rank& r) { return ncclAllGather(r.source, r.target, count, ncclFloat, r.comm, r.stream); },
        [&](size_t i) { return value(i / count, i % count); });
  for (Rank& rank : ranks) {
    OK(hipFree(rank.source));
    OK(hipFree(rank.target));
    OK(hipStreamDestroy(rank.stream));
  }
}

static void run(std::vector<Rank> ranks, int world, char** counts) {
  for (; *counts; counts++) check_all(ranks, world, atol(*counts));
  for (Rank& rank : ranks) OK(ncclCommDestroy(rank.comm));
}

static int in_one_process(char** counts) {
  int world;
  OK(hipGetDeviceCount(&world));
  std::vector<ncclComm_t> comms(world);
  OK(ncclCommInitAll(comms.data(), world, nullptr));
  std::vector<Rank> ranks;
  for (int index = 0; index < world; index++) ranks.push_back({index, comms[index]});
  run(ranks, world, counts);
  return world;
}

static int in_processes(int world, char** counts) {
  struct Meeting {
    std::atomic<bool> is_ready;
    ncclUniqueId id;
  };
  auto* meeting = (Meeting*)mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (int index = 0; index < world; index++) {
    if (fork() != 0) continue;
    if (index == 0) {
      OK(ncclGetUniqueId(&meeting->id));
      meeting->is_ready = true;
    }
    while (!meeting->is_ready) usleep(1000);
    Rank rank = {index};
    OK(hipSetDevice(index));
    OK(ncclCommInitRank(&rank.comm, world, meeting->id, index));
    run({rank}, world, counts);
    exit(0);
  }
  for (int ending; wait(&ending) > 0;) OK(ending);
  return world;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int world = strcmp(argv[1], "one") ? in_processes(atoi(argv[1]), argv + 2) : in_one_process(argv + 2);
  printf("%d ranks agree\n", world);
}
