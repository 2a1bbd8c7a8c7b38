// A random plan of work, and what it must compute. Done one step after another, the steps are the
// model. Each step also lists the fewest waits that give the same result on concurrent streams, so
// a runtime that loses any one of them can go wrong.
#pragma once
#include <random>
#include <utility>

#include "check.h"

constexpr size_t buffer_words = 1 << 15;
constexpr unsigned mix_lanes = 128;
constexpr int host_threads = 3;

enum class Memory { Device, Coherent, NonCoherent, Registered, Managed };
enum class Queue { Null, Blocking, NonBlocking, Urgent };
enum class Work { Kernel, HostFunction, Copy, Copy2D, Fill, Upload, Download };
enum class Wait { StreamEvent, HostEvent, PolledEvent, HostStream, NullStreamRule };

struct BufferPlan {
  Memory memory;
  int device;
};

struct StreamPlan {
  Queue queue;
  int device;
};

struct Dependency {
  int step;
  Wait wait;
};

struct Step {
  Work work;
  int thread, stream;
  int previous;        // the step before it on its stream, or -1
  int source, target;  // buffers, or -1
  size_t source_offset, target_offset, words;
  uint32_t value;
  bool stalls;   // its stream is held up first, so that work which fails to wait overtakes it
  bool records;  // an event follows it
  std::vector<Dependency> dependencies;
};

// Folds one lane's share of `source` into `target`, and gives a digest of all that it wrote.
__host__ __device__ inline uint32_t mix(const uint32_t* source, uint32_t* target, size_t words,
                                        uint32_t value, unsigned lane) {
  uint32_t digest = value;
  for (size_t i = lane; i < words; i += mix_lanes) {
    target[i] = target[i] * 2654435761u + (source[i] ^ value);
    digest = digest * 31 + target[i];
  }
  return digest;
}

// A pitched copy moves the first half of each row of this many words.
constexpr size_t row_words = 16;

// What a step sends to the GPU or brings back: private to the step, so it needs no ordering.
inline std::vector<uint32_t> initial_payload(const Step& step) {
  if (step.work == Work::Upload) return random_words(step.words, step.value);
  if (step.work == Work::Download) return std::vector<uint32_t>(step.words);
  return std::vector<uint32_t>(mix_lanes);
}

inline void do_on_host(const Step& step, const uint32_t* source, uint32_t* target,
                       uint32_t* payload) {
  switch (step.work) {
    case Work::Kernel:
    case Work::HostFunction:
      for (unsigned lane = 0; lane < mix_lanes; lane++)
        payload[lane] = mix(source, target, step.words, step.value, lane);
      break;
    case Work::Copy2D:
      for (size_t row = 0; row < step.words; row += row_words)
        std::copy_n(source + row, row_words / 2, target + row);
      break;
    case Work::Copy: std::copy_n(source, step.words, target); break;
    case Work::Fill: std::fill_n(target, step.words, step.value); break;
    case Work::Upload: std::copy_n(payload, step.words, target); break;
    case Work::Download: std::copy_n(source, step.words, payload); break;
  }
}

class Plan {
 public:
  std::vector<BufferPlan> buffers;
  std::vector<StreamPlan> streams;
  std::vector<Step> steps;

  // With `peers`, kernels also use the memory of other GPUs.
  Plan(uint64_t seed, int devices, bool peers, int length) : random_(seed), peers_(peers) {
    for (int device = 0; device < devices; device++) {
      for (int i = 0; i < 3; i++) buffers.push_back({Memory::Device, device});
      for (Queue queue : {Queue::Null, Queue::Blocking, Queue::NonBlocking, Queue::Urgent})
        streams.push_back({queue, device});
    }
    for (auto memory : {Memory::Coherent, Memory::NonCoherent, Memory::Registered, Memory::Managed})
      buffers.push_back({memory, 0});
    last_on_stream_.assign(streams.size(), -1);
    users_.resize(buffers.size());
    while (length--) add_step();
  }

 private:
  // For each stream, its last step that is known to be over.
  using Clock = std::vector<int>;

  std::mt19937_64 random_;
  bool peers_;
  std::vector<int> last_on_stream_;
  std::vector<Clock> clocks_;            // of each step, as it ends
  std::vector<std::vector<int>> users_;  // of each buffer: its last writer, then the readers since

  size_t below(size_t limit) { return random_() % limit; }

  bool reaches(const Step& step, const BufferPlan& buffer) const {
    const bool on_device = buffer.memory == Memory::Device;
    const bool local = on_device && buffer.device == streams[step.stream].device;
    if (step.work == Work::HostFunction) return !on_device;
    if (step.work == Work::Kernel) return !on_device || local || peers_;
    return step.work == Work::Copy || local;
  }

  int pick_buffer(const Step& step, int other) {
    for (;;) {
      const int buffer = below(buffers.size());
      if (buffer != other && reaches(step, buffers[buffer])) return buffer;
    }
  }

  void add_step() {
    constexpr Work mixture[] = {Work::Kernel, Work::Kernel, Work::Kernel, Work::Kernel,
                                Work::Copy,   Work::Copy,   Work::Copy2D, Work::HostFunction,
                                Work::Fill,   Work::Upload, Work::Download};
    Step step{};
    step.work = mixture[below(std::size(mixture))];
    // Runs of steps on one stream are where a runtime leaves out barriers and fences.
    const bool continues = !steps.empty() && below(2);
    step.stream = continues ? steps.back().stream : below(streams.size());
    step.thread = continues && below(4) ? steps.back().thread : below(host_threads);
    step.previous = last_on_stream_[step.stream];
    const bool reads = step.work != Work::Fill && step.work != Work::Upload;
    step.source = reads ? pick_buffer(step, -1) : -1;
    step.target = step.work == Work::Download ? -1 : pick_buffer(step, step.source);

    // Sizes of every magnitude take every copy path. Ranges start early, so that most overlap.
    step.words = 1 + below(size_t{16} << below(step.work == Work::Kernel ? 8 : 11));
    if (step.work == Work::Copy2D) step.words = (step.words / row_words + 1) * row_words;
    step.source_offset = below(16);
    step.target_offset = below(16);
    step.value = random_();
    step.stalls = below(24) == 0;

    order_after_conflicts(step);
    last_on_stream_[step.stream] = steps.size();
    steps.push_back(step);
  }

  void order_after_conflicts(Step& step) {
    const int index = steps.size();
    std::vector<int> conflicts;
    if (step.target >= 0) conflicts = std::exchange(users_[step.target], {index});
    if (step.source >= 0) {
      auto& users = users_[step.source];
      if (users.empty()) users.push_back(-1);  // no writer yet
      conflicts.push_back(users.front());
      users.push_back(index);
    }

    Clock clock = step.previous < 0 ? Clock(streams.size(), -1) : clocks_[step.previous];
    std::sort(conflicts.rbegin(), conflicts.rend());  // the latest may imply the others
    for (int earlier : conflicts) {
      if (earlier < 0 || clock[steps[earlier].stream] >= earlier) continue;
      const Wait wait = pick_wait(streams[steps[earlier].stream], streams[step.stream]);
      steps[earlier].records |= wait != Wait::HostStream && wait != Wait::NullStreamRule;
      step.dependencies.push_back({earlier, wait});
      for (size_t s = 0; s < clock.size(); s++) clock[s] = std::max(clock[s], clocks_[earlier][s]);
    }
    clock[step.stream] = index;
    clocks_.push_back(clock);
  }

  Wait pick_wait(const StreamPlan& a, const StreamPlan& b) {
    if (a.device == b.device && std::max(a.queue, b.queue) == Queue::Blocking)
      return Wait::NullStreamRule;
    constexpr Wait on_host[] = {Wait::HostEvent, Wait::PolledEvent, Wait::HostStream};
    return below(6) ? Wait::StreamEvent : on_host[below(std::size(on_host))];
  }
};
