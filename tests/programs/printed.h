// Captures standard output, so that a program can check what its kernels print.
#pragma once
#include <unistd.h>

#include <string>

#include "check.h"

// The lines that `action` writes to standard output.
template <class Action> std::vector<std::string> printed(Action action) {
  FILE* file = tmpfile();
  const int original = dup(STDOUT_FILENO);
  fflush(stdout);
  dup2(fileno(file), STDOUT_FILENO);
  action();
  const hipError_t code = hipDeviceSynchronize();
  fflush(stdout);
  dup2(original, STDOUT_FILENO);
  close(original);
  HIP(code);
  rewind(file);
  std::vector<std::string> lines;
  for (char line[512]; fgets(line, sizeof line, file);) lines.push_back(line);
  fclose(file);
  return lines;
}

inline void expect_lines(const std::vector<std::string>& got, const std::vector<std::string>& want) {
  EXPECT_EQ(got.size(), want.size());
  for (size_t i = 0; i < std::min(got.size(), want.size()); i++)
    if (got[i] != want[i]) FAIL("data: printed  %s      expected %s", got[i].c_str(), want[i].c_str());
}
