// Two processes on different GPUs take turns on shared memory, ordered by shared events alone. The
// second sees only its own GPU, as the ranks of a parallel job do.
// only: rocdev (AMD's runtime gets a wrong result)
// machine: mi250x-node
// needs: 2-gpus peers
// variant: own-gpu-only -DOWN_GPU_ONLY
// variant: dma-buf -DDMA_BUF
#include "partner.h"

constexpr int rounds = 40, offset = 1000;

__global__ void step(int* words, int add) { words[threadIdx.x] = words[threadIdx.x] * 3 % 1009 + add; }

static void turn(Partner other, int* words, hipEvent_t theirs, hipEvent_t ours, int add, int round) {
  other.receive<char>();
  HIP(hipStreamWaitEvent(0, theirs, 0));
  if (round % 16 == 0) stall(0, 20);
  step<<<1, 64>>>(words, add);
  HIP(hipEventRecord(ours, 0));
  other.send('.');
}

static void owner(Partner other) {
  upload(std::vector<int>(1));  // So that the shared block is not the first of ROCr's slab.
  int* words = upload(std::vector<int>(offset + 64, 1)) + offset;
  other.send(export_memory(words));
  const hipEvent_t ours = export_new_event(other), theirs = open_event(other);
  int want = 1;
  for (int round = 0; round < rounds; round++) {
    turn(other, words, theirs, ours, 1, round);
    want = (want * 3 % 1009 + 1) * 3 % 1009 + 2;
  }
  other.receive<char>();
  HIP(hipEventSynchronize(theirs));
  const auto got = download(words, 64);
  EXPECT_DATA(got, 64, want);
  other.meet();
}

static void guest(Partner other) {
#ifdef OWN_GPU_ONLY
  setenv("HIP_VISIBLE_DEVICES", "1", 1);
#else
  HIP(hipSetDevice(1));
#endif
  int* words = open_memory(other.receive<hipIpcMemHandle_t>()) + offset;
  EXPECT_EQ(download(words, 1)[0], 1);
  const hipEvent_t theirs = open_event(other), ours = export_new_event(other);
  HIP(hipEventQuery(theirs));
  other.send('.');
  for (int round = 0; round < rounds; round++) turn(other, words, theirs, ours, 2, round);
  other.meet();
  HIP(hipIpcCloseMemHandle(words - offset));
}

int main() {
#ifdef DMA_BUF
  setenv("HSA_ENABLE_IPC_MODE_LEGACY", "0", 1);
#endif
  return Partner::run(owner, guest);
}
