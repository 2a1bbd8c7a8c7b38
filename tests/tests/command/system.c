// Preloaded, this lays the folder in MOCK_SYSTEM over /dev, /proc and /sys. What the folder lacks is
// left to the simulated machine, or the real one. A link to `open:N` there stands for a file that
// fails to open with error N. A file that holds `read:N` opens, and then fails to be read.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(name, result, ...) ((result(*)(__VA_ARGS__))dlsym(RTLD_NEXT, #name))

// The path to use, or NULL with errno set.
static const char* resolve(const char* path, char mock[PATH_MAX]) {
  if (strncmp(path, "/dev/", 5) && strncmp(path, "/proc/", 6) && strncmp(path, "/sys/", 5))
    return path;
  char target[32] = "";
  snprintf(mock, PATH_MAX, "%s%s", getenv("MOCK_SYSTEM"), path);
  if (syscall(SYS_readlink, mock, target, sizeof target - 1) < 0)
    return errno == EINVAL ? mock : path;
  return sscanf(target, "open:%d", &errno) == 1 ? NULL : mock;
}

int open64(const char* path, int flags, int mode) {
  char mock[PATH_MAX];
  path = resolve(path, mock);
  return path ? NEXT(open64, int, const char*, int, int)(path, flags, mode) : -1;
}

int open(const char* path, int flags, int mode) { return open64(path, flags, mode); }

ssize_t read(int fd, void* bytes, size_t count) {
  char start[16] = "";
  pread(fd, start, sizeof start - 1, 0);
  return sscanf(start, "read:%d", &errno) == 1 ? -1 : syscall(SYS_read, fd, bytes, count);
}

DIR* opendir(const char* path) {
  char mock[PATH_MAX];
  path = resolve(path, mock);
  return path ? NEXT(opendir, DIR*, const char*)(path) : NULL;
}

ssize_t readlink(const char* path, char* target, size_t size) {
  char mock[PATH_MAX];
  path = resolve(path, mock);
  return path ? syscall(SYS_readlink, path, target, size) : -1;
}
