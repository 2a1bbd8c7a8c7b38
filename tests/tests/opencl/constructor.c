// A library whose constructor calls back into the program, which then runs under the loader's lock.
#include <stdlib.h>

__attribute__((constructor)) static void call_back(void) {
  ((void (*)(void))strtoul(getenv("CALLBACK"), NULL, 10))();
}
