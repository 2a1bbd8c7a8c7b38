// Counts the calling thread's heap allocations, those of the runtime included.
#pragma once
#include <cerrno>
#include <cstdlib>

static thread_local long allocations;

#ifndef __HIP_DEVICE_COMPILE__
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t size) { return allocations++, __libc_malloc(size); }
void* calloc(size_t n, size_t size) { return allocations++, __libc_calloc(n, size); }
void* realloc(void* p, size_t size) { return allocations++, __libc_realloc(p, size); }
int posix_memalign(void** p, size_t align, size_t size) {
  return allocations++, (*p = __libc_memalign(align, size)) ? 0 : ENOMEM;
}
}
#endif
