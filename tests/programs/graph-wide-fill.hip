// The width of a fill node counts elements, also where it has several rows.
// only: rocdev (AMD's runtime writes past the end of each row)
#include "graph.h"

int main() {
  uint16_t* block = upload(std::vector<uint16_t>(8 * 4));
  hipMemsetParams fill = {};
  fill.dst = block, fill.pitch = 16, fill.elementSize = 2;
  fill.value = 0x1234, fill.width = 3, fill.height = 3;
  hipGraph_t graph = new_graph();
  hipGraphNode_t node;
  HIP(hipGraphAddMemsetNode(&node, graph, nullptr, 0, &fill));
  run(instantiate(graph), nullptr);
  EXPECT_DATA(download(block, 32), 32, i % 8 < 3 && i / 8 < 3 ? 0x1234 : 0);
  return finish();
}
