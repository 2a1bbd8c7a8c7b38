#include <hip/hip_runtime_api.h>

int* allocate(void) {
  void* place;
  return hipHostMalloc(&place, sizeof(int), 0) == hipSuccess ? place : NULL;
}
