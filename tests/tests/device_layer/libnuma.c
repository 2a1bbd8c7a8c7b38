// Stands in for libnuma: every thread is bound to NODE, and for a negative one the query fails.
long get_mempolicy(int* mode, unsigned long* mask, unsigned long bits, void* address,
                   unsigned long flags) {
  const int bind = 2, node = NODE;
  if (node < 0) return -1;
  *mode = bind;
  mask[node / 64] = 1ul << node % 64;
  return 0;
}
