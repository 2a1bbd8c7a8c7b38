// An IPC handle taken from a pointer inside an allocation opens at the allocation's base. Programs
// that share a part of a large block send the offset beside the handle and add it after opening.
#include "partner.h"

constexpr size_t words = 1 << 20, part = 64, offsets[] = {0, words / 8, words / 4};

static void owner(Partner other) {
  std::vector<int> numbers(words);
  for (size_t i = 0; i < words; i++) numbers[i] = i;
  int* block = upload(numbers);
  for (size_t offset : offsets) {
    other.send(export_memory(block + offset));
    other.meet();
  }
}

static void guest(Partner other) {
  for (size_t offset : offsets) {
    int* base = open_memory(other.receive<hipIpcMemHandle_t>());
    const auto seen = download(base + offset, part);
    EXPECT_DATA(seen, part, int(offset + i));
    HIP(hipIpcCloseMemHandle(base));
    other.meet();
  }
}

int main() { return Partner::run(owner, guest); }
