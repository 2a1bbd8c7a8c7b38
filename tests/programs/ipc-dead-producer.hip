// A shared event whose producer ends before reaching its record never reads as reached. The host's
// waits fail, and the work behind a stream's wait neither runs nor counts as done.
// only: rocdev (AMD's runtime waits for ever)
// variant: host-waits
// variant: stream-waits -DSTREAM_WAITS
#include "gate.h"
#include "partner.h"

__global__ void set(int* word) { *word = 1; }

static void producer(Partner other) {
  static Gate never;
  const hipEvent_t finished = export_new_event(other), lost = export_new_event(other);
  HIP(hipEventRecord(finished, 0));
  HIP(hipEventSynchronize(finished));
  never.hold(0);
  HIP(hipEventRecord(lost, 0));
  other.meet();
  other.meet();
  sleep_ms(50);  // The other is usually inside its wait by then.
  _Exit(failures != 0);
}

static void consumer(Partner other) {
  const hipEvent_t finished = open_event(other);
  // The second opening stands for a third process, which still has the event afterwards.
  const auto handle = other.receive<hipIpcEventHandle_t>();
  hipEvent_t lost, twin;
  for (hipEvent_t* event : {&lost, &twin}) HIP(hipIpcOpenEventHandle(event, handle));
  int* word;
  HIP(hipHostMalloc(&word, sizeof *word));
  *word = 0;
  other.meet();
  EXPECT_CODE(hipEventQuery(lost), hipErrorNotReady);
#ifdef STREAM_WAITS
  HIP(hipStreamWaitEvent(0, lost, 0));
  set<<<1, 1>>>(word);
  other.meet();
  EXPECT_CODE(hipStreamSynchronize(0), hipErrorLaunchFailure);
  EXPECT_CODE(hipStreamQuery(0), hipErrorLaunchFailure);
  EXPECT_CODE(hipEventQuery(lost), hipErrorLaunchFailure);
  EXPECT_EQ(*word, 0);
#else
  other.meet();
  for (hipEvent_t event : {lost, twin}) {
    EXPECT_CODE(hipEventSynchronize(event), hipErrorLaunchFailure);
    EXPECT_CODE(hipEventQuery(event), hipErrorLaunchFailure);
    EXPECT_CODE(hipStreamWaitEvent(0, event, 0), hipErrorLaunchFailure);
  }
  // Nothing else is harmed, and a new record makes the event usable again.
  HIP(hipEventQuery(finished));
  set<<<1, 1>>>(word);
  HIP(hipEventRecord(lost, 0));
  HIP(hipEventSynchronize(twin));
  EXPECT_EQ(*word, 1);
#endif
}

int main() { return Partner::run(consumer, producer); }
