// A library whose constructor waits for the GPU, while the dynamic loader's lock is held.
#include "cases.h"

__attribute__((constructor)) static void on_load() {
  EXPECT_DATA(download(upload(std::vector<int>(kCount, 1)), kCount), kCount, 1);
}
