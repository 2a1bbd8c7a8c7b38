// An event that is exported after its record is reached in the other process when its own stream gets
// there, whatever else the exporting process still waits for.
// only: rocdev (in AMD's runtime the free waits for the held stream)
#include "gate.h"
#include "partner.h"
#include "stream.h"

static void produce(Partner consumer) {
  const hipStream_t unrelated = independent_stream(), stream = independent_stream();
  GpuGate unrelated_gate, gate;
  void* block;
  HIP(hipMalloc(&block, 256));
  unrelated_gate.hold(unrelated);
  HIP(hipFreeAsync(block, unrelated));

  hipEvent_t event;
  hipIpcEventHandle_t handle;
  HIP(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  gate.hold(stream);
  HIP(hipEventRecord(event, stream));
  HIP(hipIpcGetEventHandle(&handle, event));
  consumer.send(handle);
  consumer.meet();
  gate.open();
  consumer.meet();
  EXPECT_CODE(hipStreamQuery(unrelated), hipErrorNotReady);
  unrelated_gate.open();
  HIP(hipDeviceSynchronize());
}

static void consume(Partner producer) {
  const hipEvent_t event = open_event(producer);
  EXPECT_CODE(hipEventQuery(event), hipErrorNotReady);
  producer.meet();
  HIP(hipEventSynchronize(event));
  producer.meet();
}

int main() { return Partner::run(produce, consume); }
