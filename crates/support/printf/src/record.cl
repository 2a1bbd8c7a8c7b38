// The device's half of the records that lowering.rs describes. Every piece is padded to four bytes.

// The device libraries' allocator of the launch's printf buffer. Null when that is full.
global char* __printf_alloc(uint bytes);

static bool is_one_of(char c, constant char* set) {
  while (*set && *set != c) set++;
  return *set;
}

// The most bytes that `format` takes of its `nth` argument as a string; the format itself is 0.
static uint string_limit(const char* format, uint nth) {
  if (nth == 0) return UINT_MAX;
  for (uint seen = 0; *format;) {
    if (*format++ != '%') continue;
    uint limit = UINT_MAX;
    for (; *format && !is_one_of(*format, "diouxXfFeEgGaAcspn%"); format++) {
      if (*format == '.') limit = 0;
      else if (*format == '*') seen++, limit = UINT_MAX;
      else if (*format >= '0' && *format <= '9' && limit < 1 << 24) limit = 10 * limit + *format - '0';
    }
    if (!*format) break;
    const char conversion = *format++;
    if (conversion != '%' && ++seen == nth) return conversion == 's' ? limit : 0;
  }
  return 0;
}

// The bytes of text that go into the record after a pointer. With none, nothing is read through it.
__attribute__((noinline))
uint __rocdev_printf_length(const char* format, uint nth, const char* pointer) {
  const uint limit = pointer ? string_limit(format, nth) : 0;
  uint length = 0;
  while (length < limit && pointer[length]) length++;
  return length;
}

// Appends a pointer and `length` bytes of its text, and returns the place for the next piece.
__attribute__((noinline))
global char* __rocdev_printf_put(global char* piece, const char* pointer, uint length) {
  global uint* words = (global uint*)piece;
  words[0] = (ulong)pointer;
  words[1] = (ulong)pointer >> 32;
  for (uint i = 0; i < length; i++) piece[8 + i] = pointer[i];
  piece[8 + length] = 0;
  return piece + 8 + ((length + 4) & ~3);
}

global char* __rocdev_printf_begin(uint id, uint bytes) {
  global char* record = __printf_alloc(bytes);
  if (!record) return 0;
  *(global uint*)record = id;
  return record + 4;
}
