// A child that is forked while other threads are inside the runtime gets errors, and exits.
// only: rocdev (AMD's runtime is not made for this)
// timeout: 60
#include <sys/wait.h>
#include <unistd.h>

#include "graph.h"

int main() {
  long* number = new_number();
  const hipStream_t stream = new_stream();
  const hipEvent_t event = new_event();
  const hipGraph_t graph = capture(stream, [&] { append<<<1, 1, 0, stream>>>(number, 0); });
  const hipGraphExec_t executable = instantiate(graph);
  std::atomic<bool> is_over{false};
  std::thread worker([&] {
    while (!is_over) {
      void *plain, *pooled;
      HIP(hipMalloc(&plain, 64));
      HIP(hipMallocAsync(&pooled, 64, stream));
      append<<<1, 1, 0, stream>>>(number, 0);
      HIP(hipGraphLaunch(executable, stream));
      HIP(hipEventRecord(event, stream));
      stall(stream, 0);
      HIP(hipFreeAsync(pooled, stream));
      HIP(hipStreamDestroy(new_stream()));
      HIP(hipFree(plain));
    }
  });
  for (int round = 0; round < 100 && !failures; round++) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(20);
      // What the destructors of a program's globals would do.
      int refusals = 0;
      for (auto status : {hipEventDestroy(event), hipGraphExecDestroy(executable), hipGraphDestroy(graph),
                          hipStreamSynchronize(stream), hipStreamDestroy(stream), hipFree(number)})
        refusals += status == hipErrorNotInitialized;
      exit(refusals == 6 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  is_over = true;
  worker.join();
  return finish();
}
