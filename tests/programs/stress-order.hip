// Random graphs of launches, copies, fills, host functions and events, issued by several threads to
// the streams of up to three GPUs, compute what a sequential model does. STRESS_SEEDS says how many
// graphs to try, and STRESS_FIRST_SEED where to start.
// machine: mi210-small-bar mi210-dual-socket mi250x-node
// needs: 1-gpu
// skip: check-amd (with two GPUs, AMD's runtime misses the release of tests/checking/moved-copy.hip)
#include <condition_variable>
#include <mutex>

#include "stress-plan.h"

constexpr size_t buffer_bytes = buffer_words * sizeof(uint32_t);

__global__ void mix_kernel(const uint32_t* source, uint32_t* target, size_t words, uint32_t value,
                           uint32_t* digests) {
  const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
  digests[lane] = mix(source, target, words, value, lane);
}

static uint32_t* allocate(const BufferPlan& plan) {
  uint32_t* p = nullptr;
  HIP(hipSetDevice(plan.device));
  switch (plan.memory) {
    case Memory::Device: HIP(hipMalloc(&p, buffer_bytes)); break;
    case Memory::Coherent: HIP(hipHostMalloc(&p, buffer_bytes, hipHostMallocCoherent)); break;
    case Memory::NonCoherent: HIP(hipHostMalloc(&p, buffer_bytes, hipHostMallocNonCoherent)); break;
    case Memory::Managed: HIP(hipMallocManaged(&p, buffer_bytes)); break;
    case Memory::Registered:
      p = static_cast<uint32_t*>(aligned_alloc(4096, buffer_bytes));
      HIP(hipHostRegister(p, buffer_bytes, hipHostRegisterPortable));
  }
  return p;
}

static void release(const BufferPlan& plan, uint32_t* p) {
  if (plan.memory == Memory::Device || plan.memory == Memory::Managed) {
    HIP(hipFree(p));
  } else if (plan.memory == Memory::Registered) {
    HIP(hipHostUnregister(p));
    free(p);
  } else {
    HIP(hipHostFree(p));
  }
}

static hipStream_t create(const StreamPlan& plan) {
  hipStream_t stream = nullptr;
  HIP(hipSetDevice(plan.device));
  const unsigned flags = plan.queue == Queue::Blocking ? hipStreamDefault : hipStreamNonBlocking;
  if (plan.queue != Queue::Null)
    HIP(hipStreamCreateWithPriority(&stream, flags, plan.queue == Queue::Urgent ? -1 : 0));
  return stream;
}

// One plan carried out on the GPUs.
class Run {
  // What a step holds while it is in flight.
  struct Flight {
    const Step* step;
    uint32_t *source, *target;
    std::vector<uint32_t> payload;
    hipEvent_t event = nullptr;
    bool issued = false;
  };

  const Plan& plan_;
  std::vector<uint32_t*> buffers_;
  std::vector<hipStream_t> streams_;
  std::vector<Flight> flights_;
  uint32_t* digests_;
  std::mutex lock_;
  std::condition_variable issued_;

  void await_issue(int step) {
    std::unique_lock guard(lock_);
    issued_.wait(guard, [&] { return step < 0 || flights_[step].issued; });
  }

  hipStream_t select(int stream) {
    HIP(hipSetDevice(plan_.streams[stream].device));
    return streams_[stream];
  }

  void wait(const Dependency& on, int stream) {
    await_issue(on.step);
    const hipEvent_t event = flights_[on.step].event;
    switch (on.wait) {
      case Wait::StreamEvent: HIP(hipStreamWaitEvent(select(stream), event, 0)); break;
      case Wait::HostEvent: HIP(hipEventSynchronize(event)); break;
      case Wait::HostStream: HIP(hipStreamSynchronize(select(plan_.steps[on.step].stream))); break;
      case Wait::PolledEvent:
        while (hipEventQuery(event) == hipErrorNotReady) sleep_ms(1);
        HIP(hipEventQuery(event));
        break;
      case Wait::NullStreamRule: break;
    }
  }

  void submit(int index, hipStream_t stream) {
    Flight& flight = flights_[index];
    const Step& step = *flight.step;
    uint32_t *source = flight.source, *target = flight.target, *payload = flight.payload.data();
    const size_t bytes = step.words * sizeof(uint32_t), pitch = row_words * sizeof(uint32_t);
    const auto on_host = [](void* p) {
      auto& flight = *static_cast<Flight*>(p);
      do_on_host(*flight.step, flight.source, flight.target, flight.payload.data());
    };
    switch (step.work) {
      case Work::Kernel:
        mix_kernel<<<2, mix_lanes / 2, 0, stream>>>(source, target, step.words, step.value,
                                                    digests_ + index * mix_lanes);
        break;
      case Work::Copy2D:
        HIP(hipMemcpy2DAsync(target, pitch, source, pitch, pitch / 2, bytes / pitch,
                             hipMemcpyDefault, stream));
        break;
      case Work::HostFunction: HIP(hipLaunchHostFunc(stream, on_host, &flight)); break;
      case Work::Fill: HIP(hipMemsetD32Async(target, step.value, step.words, stream)); break;
      case Work::Copy: HIP(hipMemcpyAsync(target, source, bytes, hipMemcpyDefault, stream)); break;
      case Work::Upload: HIP(hipMemcpyHtoDAsync(target, payload, bytes, stream)); break;
      case Work::Download: HIP(hipMemcpyDtoHAsync(payload, source, bytes, stream)); break;
    }
  }

  void issue(int index) {
    const Step& step = plan_.steps[index];
    await_issue(step.previous);
    for (const Dependency& on : step.dependencies) wait(on, step.stream);
    const hipStream_t stream = select(step.stream);
    if (step.stalls) stall(stream, 2);
    submit(index, stream);
    if (step.records) {
      constexpr unsigned flags[] = {hipEventDefault, hipEventDisableTiming, hipEventBlockingSync};
      HIP(hipEventCreateWithFlags(&flights_[index].event, flags[step.value % std::size(flags)]));
      HIP(hipEventRecord(flights_[index].event, stream));
    }
    std::lock_guard guard(lock_);
    flights_[index].issued = true;
    issued_.notify_all();
  }

  void synchronize_all() {
    for (size_t stream = 0; stream < streams_.size(); stream++)
      HIP(hipStreamSynchronize(select(stream)));
  }

 public:
  explicit Run(const Plan& plan) : plan_(plan) {
    for (const auto& stream : plan.streams) streams_.push_back(create(stream));
    for (const auto& buffer : plan.buffers) {
      const auto words = random_words(buffer_words, buffers_.size());
      buffers_.push_back(allocate(buffer));
      HIP(hipMemcpy(buffers_.back(), words.data(), buffer_bytes, hipMemcpyDefault));
    }
    HIP(hipHostMalloc(&digests_, plan.steps.size() * mix_lanes * sizeof(uint32_t)));
    for (const Step& step : plan.steps)
      flights_.push_back({&step,
                          step.source < 0 ? nullptr : buffers_[step.source] + step.source_offset,
                          step.target < 0 ? nullptr : buffers_[step.target] + step.target_offset,
                          initial_payload(step)});
    synchronize_all();
  }

  ~Run() {
    for (const Flight& flight : flights_)
      if (flight.event) HIP(hipEventDestroy(flight.event));
    for (hipStream_t stream : streams_)
      if (stream) HIP(hipStreamDestroy(stream));
    for (size_t i = 0; i < buffers_.size(); i++) release(plan_.buffers[i], buffers_[i]);
    HIP(hipHostFree(digests_));
  }

  void execute() {
    std::vector<std::thread> threads;
    for (int thread = 0; thread < host_threads; thread++)
      threads.emplace_back([this, thread] {
        for (size_t i = 0; i < plan_.steps.size(); i++)
          if (plan_.steps[i].thread == thread) issue(i);
      });
    for (auto& thread : threads) thread.join();
    synchronize_all();
  }

  const uint32_t* payload(int step) const {
    const bool kernel = plan_.steps[step].work == Work::Kernel;
    return kernel ? digests_ + step * mix_lanes : flights_[step].payload.data();
  }

  std::vector<uint32_t> contents(int buffer) const {
    std::vector<uint32_t> words(buffer_words);
    HIP(hipMemcpy(words.data(), buffers_[buffer], buffer_bytes, hipMemcpyDefault));
    return words;
  }
};

// Lists the steps that lead to a wrong result: the last few that used its buffers.
static void explain(const Plan& plan, int wrong) {
  constexpr const char* works[] = {"kernel", "host function", "copy",    "2D copy",
                                   "fill",   "upload",        "download"};
  constexpr const char* waits[] = {"stream wait", "event wait", "event poll", "stream synchronize",
                                   "null stream"};
  const Step& last = plan.steps[wrong];
  const auto shared = [&](int buffer) {
    return buffer >= 0 && (buffer == last.source || buffer == last.target);
  };
  for (int i = wrong, shown = 0; i >= 0 && shown < 10; i--) {
    const Step& step = plan.steps[i];
    if (!shared(step.source) && !shared(step.target)) continue;
    printf("  step %d: %s of %zu words, buffer %d to %d, stream %d", i, works[int(step.work)],
           step.words, step.source, step.target, step.stream);
    for (auto on : step.dependencies) printf(", after %d by %s", on.step, waits[int(on.wait)]);
    puts("");
    shown++;
  }
}

static bool matches_model(const Plan& plan, const Run& run) {
  std::vector<std::vector<uint32_t>> model;
  for (size_t i = 0; i < plan.buffers.size(); i++) model.push_back(random_words(buffer_words, i));
  for (size_t index = 0; index < plan.steps.size(); index++) {
    const Step& step = plan.steps[index];
    auto payload = initial_payload(step);
    do_on_host(step, step.source < 0 ? nullptr : &model[step.source][step.source_offset],
               step.target < 0 ? nullptr : &model[step.target][step.target_offset], payload.data());
    if (!EXPECT_DATA(run.payload(index), payload.size(), payload[i])) {
      explain(plan, index);
      return false;
    }
  }
  for (size_t buffer = 0; buffer < model.size(); buffer++)
    if (!EXPECT_DATA(run.contents(buffer), buffer_words, model[buffer][i])) return false;
  return true;
}

static bool enable_peers(int devices) {
  for (int from = 0; from < devices; from++)
    for (int to = 0; to < devices; to++) {
      if (from == to) continue;
      int reachable = 0;
      HIP(hipDeviceCanAccessPeer(&reachable, from, to));
      if (!reachable) return false;
      HIP(hipSetDevice(from));
      HIP(hipDeviceEnablePeerAccess(to, 0));
    }
  return true;
}

static int setting(const char* name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

int main() {
  int devices;
  HIP(hipGetDeviceCount(&devices));
  devices = std::min(devices, 3);
  const int first = setting("STRESS_FIRST_SEED", 1), seeds = setting("STRESS_SEEDS", 3);
  bool peers = false;
  for (int seed = first; seed < first + seeds && !failures; seed++) {
    // The first graph runs without peer access, which takes other copy paths.
    if (seed == std::max(first, 2)) peers = enable_peers(devices);
    const Plan plan(seed, devices, peers, 300);
    Run run(plan);
    run.execute();
    if (!matches_model(plan, run)) FAIL("data: to repeat this, set STRESS_FIRST_SEED=%d", seed);
  }
  return finish();
}
