// Planted bugs around flags, fences and the host's memory, for any width of wave.
#include "planted.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define LOAD(p, order) __hip_atomic_load(p, order, __HIP_MEMORY_SCOPE_AGENT)
#define STORE(p, value, order) __hip_atomic_store(p, value, order, __HIP_MEMORY_SCOPE_AGENT)

// A counter is used before every wave knows that it has been cleared.
template <bool Bug>
__global__ void count_threads(int* out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;  // BUG lds-counter
  if (!Bug) __syncthreads();
  atomicAdd(&count, threadIdx.x + 1);  // BUG lds-counter
  __syncthreads();
  *out = count;
}
void lds_counter() {
  int* out = zeros(1);
  PICK(count_threads)<<<1, 256>>>(out);
  RESULT(download(out, 1), 1, 128 * 257);
}

// One wave hands another its results. The fix waits for a flag in LDS, with no barrier.
template <bool Bug>
__global__ void hand_over_in_lds(const int* in, int* out) {
  __shared__ int data[32], ready;
  int t = threadIdx.x;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t < 32) {
    data[t] = in[t] + 1;  // BUG lds-flag
    __threadfence_block();
    if (t == 0) *(volatile int*)&ready = 1;
  }
  if (t >= 128 && t < 160) {
    while (!Bug && !__hip_atomic_load(&ready, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_WORKGROUP)) {}
    out[t - 128] = data[t - 128];  // BUG lds-flag
  }
}
void lds_flag() {
  int* out = zeros(32);
  PICK(hand_over_in_lds)<<<1, 256>>>(counting(32), out);
  RESULT(download(out, 32), 32, i + 1);
}

// Workgroups pass a sum along. The flag lacks its release, or its acquire.
template <int Release, int Acquire>
__global__ void chain(int* sums, int* flags) {
  int group = blockIdx.x, sum = group + 1;
  if (group > 0) {
    while (!LOAD(&flags[group - 1 + threadIdx.x], Acquire)) {}
    sum += sums[group - 1 + threadIdx.x];  // BUG global-no-release global-no-acquire
  }
  sums[group + threadIdx.x] = sum;  // BUG global-no-release global-no-acquire
  STORE(&flags[group + threadIdx.x], 1, Release);
}
template <int Release, int Acquire>
void pass_along() {
  int* sums = zeros(8);
  (bug ? chain<Release, Acquire> : chain<__ATOMIC_RELEASE, __ATOMIC_ACQUIRE>)<<<8, 1>>>(sums, zeros(8));
  RESULT(download(sums, 8), 8, (i + 1) * (i + 2) / 2);
}

// The fences around a lock have the scope of one workgroup.
template <bool Bug>
__global__ void locked_add(int* total, int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  Bug ? __threadfence_block() : __threadfence();
  total[threadIdx.x] += 1;  // BUG global-narrow-fence
  Bug ? __threadfence_block() : __threadfence();
  STORE(lock, 0, __ATOMIC_RELAXED);
}
void global_narrow_fence() {
  int* total = zeros(1);
  PICK(locked_add)<<<40, 1>>>(total, zeros(1));
  RESULT(download(total, 1), 1, 40);
}

__global__ void set_to(int* p, int value) { p[global_id()] = value; }  // BUG stream-second-reader stream-value host-managed host-function
__global__ void add_to(const int* in, int* out) { atomicAdd(&out[global_id()], in[global_id()]); }  // BUG stream-second-reader stream-value stream-memset

// A buffer is overwritten after only one of its two readers.
void stream_second_reader() {
  int *in = counting(256), *outs[] = {zeros(256), zeros(256)};
  hipStream_t readers[] = {new_stream(), new_stream()}, writer = new_stream();
  for (int at : {0, 1}) add_to<<<1, 256, 0, readers[at]>>>(in, outs[at]);
  sleep_ms(20);
  for (int at = bug; at < 2; at++) HIP(hipStreamWaitEvent(writer, recorded(readers[at]), 0));
  set_to<<<1, 256, 0, writer>>>(in, -1);
  HIP(hipDeviceSynchronize());
  RESULT(download(outs[0], 256), 256, i);
}

// The null stream clears sums that a non-blocking stream adds to.
void stream_memset() {
  int *in = counting(256), *out = counting(256);
  hipStream_t stream = new_stream(bug ? hipStreamNonBlocking : hipStreamDefault);
  HIP(hipMemsetAsync(out, 0, 1024));  // BUG stream-memset
  add_to<<<1, 256, 0, stream>>>(in, out);
  HIP(hipDeviceSynchronize());
  RESULT(download(out, 256), 256, i);
}

// The fix orders two streams by a word of memory, and submits the waiting one first.
void stream_value() {
  int *in = zeros(256), *out = zeros(256), *word = zeros(1);
  hipStream_t consumer = new_stream(), producer = new_stream();
  if (!bug) HIP(hipStreamWaitValue32(consumer, word, 1, hipStreamWaitValueEq));
  add_to<<<1, 256, 0, consumer>>>(in, out);
  set_to<<<1, 256, 0, producer>>>(in, 7);
  HIP(hipStreamWriteValue32(producer, word, 1, 0));
  HIP(hipStreamSynchronize(consumer));
  HIP(hipStreamSynchronize(bug ? producer : consumer));
  RESULT(download(out, 256), 256, 7);
}

// Managed memory is read with no wait, by a thread that blocks all signals.
void host_managed() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  int* values;
  HIP(hipMallocManaged(&values, 1024));
  set_to<<<1, 256>>>(values, 3);
  sleep_ms(20);
  if (!bug) HIP(hipDeviceSynchronize());
  RESULT(std::vector<int>(values, values + 256), 256, 3);  // BUG host-managed
}

// A system call fills registered memory that is still being uploaded. In the fix it fills another part.
void host_system_call() {
  int *staging = (int*)aligned_alloc(4096, 8192), *device = zeros(256), source = open("/dev/zero", O_RDONLY);
  std::fill_n(staging, 2048, 5);
  HIP(hipHostRegister(staging, 8192, hipHostRegisterDefault));
  hipStream_t stream = new_stream();
  stall(stream);
  HIP(hipMemcpyAsync(device, staging, 1024, hipMemcpyHostToDevice, stream));  // BUG host-system-call
  EXPECT_EQ(read(source, staging + (bug ? 0 : 256), 1024), 1024);  // BUG host-system-call
  HIP(hipStreamSynchronize(stream));
  RESULT(download(device, 256), 256, 5);
}

// A host function reads the result of another stream's kernel.
void host_function() {
  int* values = pinned(257);
  hipStream_t stream = new_stream();
  set_to<<<1, 256, 0, stream>>>(values, 4);
  HIP(hipLaunchHostFunc(bug ? new_stream() : stream, [](void* p) { ((int*)p)[256] = *(int*)p; }, values));  // BUG host-function
  HIP(hipDeviceSynchronize());
  RESULT(values, 257, 4);
}

// The host takes a result as soon as the kernel's flag says so. The bug does not look at the flag.
__global__ void answer(int* result, volatile int* done) {
  *result = 42;  // BUG host-flag
  if (!done) return;
  __threadfence_system();
  *done = 1;
}
void host_flag() {
  int* words = pinned(2, hipHostMallocCoherent);
  answer<<<1, 1>>>(words, bug ? nullptr : words + 1);
  while (!bug && !__atomic_load_n(words + 1, __ATOMIC_ACQUIRE)) sleep_ms(1);
  RESULT(words, 1, 42);  // BUG host-flag
}

// A running maximum starts from whatever was there. The fix loads the padding too, and selects it away.
__global__ void maximum(const float* in, float* best, int n) {
  float loaded = in[threadIdx.x], value = threadIdx.x < n ? loaded : 0;
  for (int d = 16; d > 0; d /= 2) value = fmaxf(value, __shfl_xor(value, d, 32));
  if (threadIdx.x == 0) *best = fmaxf(*best, value);  // BUG uninit-maximum
}
void uninit_maximum() {
  float *in = unset<float>(32), *best = bug ? unset<float>(1) : zeros<float>(1);
  HIP(hipMemcpy(in, counting<float>(20), 80, hipMemcpyDeviceToDevice));
  maximum<<<1, 32>>>(in, best, 20);
  RESULT(download(best, 1), 1, 19);
}

// Marks are tested that only some threads have set.
template <bool Bug>
__global__ void scatter_marked(int* out) {
  __shared__ bool marked[128];
  int t = threadIdx.x;
  if (!Bug || t % 2) marked[t] = t % 2;
  __syncthreads();
  if (marked[127 - t]) out[t] = 1;  // BUG uninit-marks
}
void uninit_marks() {
  int* out = zeros(128);
  PICK(scatter_marked)<<<1, 128>>>(out);
  RESULT(download(out, 128), 128, 1 - i % 2);
}

// A barrier made of a counter expects one workgroup too many.
__global__ void meet(int* arrived, int expected) {
  atomicAdd(arrived, 1);
  while (LOAD(arrived, __ATOMIC_RELAXED) < expected) {}  // BUG barrier-counter
}
void barrier_counter() {
  int* arrived = zeros(1);
  hipStream_t stream = new_stream();
  meet<<<4, 1, 0, stream>>>(arrived, 4 + bug);
  wait_or_leave(stream);
  RESULT(download(arrived, 1), 1, 4);
}

const std::vector<Case> cases = {
    {"lds-counter", "lds-race", lds_counter},
    {"lds-flag", "lds-race", lds_flag},
    {"global-no-release", "global-race", pass_along<__ATOMIC_RELAXED, __ATOMIC_ACQUIRE>},
    {"global-no-acquire", "global-race", pass_along<__ATOMIC_RELEASE, __ATOMIC_RELAXED>},
    {"global-narrow-fence", "global-race", global_narrow_fence},
    {"stream-second-reader", "stream-race", stream_second_reader},
    {"stream-memset", "stream-race", stream_memset},
    {"stream-value", "stream-race", stream_value},
    {"host-managed", "host-race", host_managed},
    {"host-system-call", "host-race", host_system_call},
    {"host-function", "host-race", host_function},
    {"host-flag", "host-race", host_flag},
    {"uninit-maximum", "uninit", uninit_maximum},
    {"uninit-marks", "uninit", uninit_marks},
    {"barrier-counter", "barrier", barrier_counter},
};

int main(int argc, char** argv) { return run_case(cases, argc, argv); }
