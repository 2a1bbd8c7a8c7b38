// A library with device code can be opened and closed again and again. Each time its variables are
// fresh, its kernel is not taken for the last one at that address, and its memory comes back.
// module: modules/plugin.hip -shared -fPIC
// only: rocdev (AMD's runtime does not finish it)
#include <dlfcn.h>

#include "check.h"

int main(int, char** argv) {
  size_t before = 0;
  for (int round = 0; round < 40; round++) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (!library) return puts(dlerror());
    const auto launch = (int (*)())dlsym(library, "launch");
    EXPECT_EQ(launch(), 1);
    EXPECT_EQ(launch(), 2);
    dlclose(library);
    if (round == 2) before = free_device_bytes();
  }
  EXPECT(free_device_bytes() + (8 << 20) > before);
  return finish();
}
