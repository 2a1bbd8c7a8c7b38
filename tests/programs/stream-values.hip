// A stream waits until a word in memory meets a condition, and writes a word in its turn.
#include "check.h"

template <class Word, class Wait, class Write> static void check(Wait wait, Write write) {
  const Word top = Word(1) << (8 * sizeof(Word) - 2), all = ~Word(0);
  const struct {
    unsigned flags;
    Word value, mask, holds, releases;
  } cases[] = {
      {hipStreamWaitValueGte, top, all, top - 1, top + 1},
      {hipStreamWaitValueEq, 0x10, 0xf0, 0x20, 0x1f},
      {hipStreamWaitValueAnd, top | 2, all, 1, top},
      {hipStreamWaitValueNor, 0xf0, 0xff, 0x0f, 0x07},
  };
  volatile Word* words;
  hipStream_t stream;
  HIP(hipHostMalloc((void**)&words, 2 * sizeof(Word)));
  HIP(hipStreamCreate(&stream));
  for (auto& c : cases) {
    words[0] = c.holds;
    words[1] = 0;
    HIP(wait(stream, (void*)words, c.value, c.flags, c.mask));
    HIP(write(stream, (void*)(words + 1), c.releases, 0));
    sleep_ms(20);
    EXPECT_CODE(hipStreamQuery(stream), hipErrorNotReady);
    EXPECT_EQ(words[1], 0);
    words[0] = c.releases;
    HIP(hipStreamSynchronize(stream));
    EXPECT_EQ(words[1], c.releases);
  }
  EXPECT_CODE(wait(stream, (void*)words, 0, 4, all), hipErrorInvalidValue);
  EXPECT_CODE(write(stream, nullptr, 0, 0), hipErrorInvalidValue);
}

int main() {
  check<uint32_t>(hipStreamWaitValue32, hipStreamWriteValue32);
  check<uint64_t>(hipStreamWaitValue64, hipStreamWriteValue64);
  return finish();
}
