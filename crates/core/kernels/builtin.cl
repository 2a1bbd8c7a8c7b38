// The kernels that the device layer launches itself. `cargo xtask kernels` compiles them into
// builtin.bundle, which is checked in, so that neither a build nor start-up needs a compiler.
//
// They take every size as an argument and so have no hidden ones. Each argument list matches a
// struct in src/builtin.rs.

#define GLOBAL __attribute__((opencl_global))

// Sixteen bytes at any address: since gfx9, global accesses need no alignment.
typedef unsigned Chunk __attribute__((ext_vector_type(4), aligned(1)));

// Rows of `width` bytes. A work-item takes every `stride`th chunk of one row.
typedef struct {
  unsigned long width, stride;
  unsigned group_width, group_height;
} Rows;

typedef struct {
  unsigned long address, row_pitch, slice_pitch;
} Pitched;

static unsigned long first_byte(Rows rows) {
  const unsigned x = __builtin_amdgcn_workgroup_id_x() * rows.group_width;
  return (x + __builtin_amdgcn_workitem_id_x()) * (unsigned long)sizeof(Chunk);
}

static GLOBAL unsigned char* row_of(Pitched memory, Rows rows) {
  const unsigned y = __builtin_amdgcn_workgroup_id_y() * rows.group_height;
  return (GLOBAL unsigned char*)(memory.address +
                                 (y + __builtin_amdgcn_workitem_id_y()) * memory.row_pitch +
                                 __builtin_amdgcn_workgroup_id_z() * memory.slice_pitch);
}

kernel void rocdev_copy(Rows rows, Pitched to, Pitched from) {
  GLOBAL unsigned char *target = row_of(to, rows), *source = row_of(from, rows);
  unsigned long at = first_byte(rows);
  for (; at + sizeof(Chunk) <= rows.width; at += rows.stride)
    *(GLOBAL Chunk*)(target + at) = *(GLOBAL Chunk*)(source + at);
#pragma nounroll
  for (; at < rows.width; at++) target[at] = source[at];
}

kernel void rocdev_fill(Rows rows, Pitched to, unsigned long low, unsigned long high) {
  GLOBAL unsigned char* target = row_of(to, rows);
  unsigned long at = first_byte(rows);
  for (; at + sizeof(Chunk) <= rows.width; at += rows.stride)
    *(GLOBAL Chunk*)(target + at) = (Chunk)(low, low >> 32, high, high >> 32);
#pragma nounroll
  for (; at < rows.width; at++) target[at] = (at & 8 ? high : low) >> at % 8 * 8;
}

#define LOAD(type, address) \
  __scoped_atomic_load_n((GLOBAL type*)(address), __ATOMIC_ACQUIRE, __MEMORY_SCOPE_SYSTEM)
#define STORE(type, address, value) \
  __scoped_atomic_store_n((GLOBAL type*)(address), value, __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM)

kernel void rocdev_write_value(unsigned long address, unsigned long value, unsigned long size) {
#if defined(__GFX11__)
  // This is all that marks a release here, and LLVM drops it when no store comes before. A checker
  // that reads the code needs it to tell the flag from data.
  __asm__ volatile("s_waitcnt_vscnt null, 0x0");
#endif
  if (size == 4)
    STORE(unsigned, address, value);
  else
    STORE(unsigned long, address, value);
}

// `condition` is a `Condition` of src/stream/value.rs.
kernel void rocdev_wait_value(unsigned long address, unsigned long value, unsigned long size,
                              unsigned long mask, unsigned long condition) {
  for (;;) {
    const unsigned long seen =
        (size == 4 ? LOAD(unsigned, address) : LOAD(unsigned long, address)) & mask;
    if (condition == 0 && seen >= value) return;
    if (condition == 1 && seen == value) return;
    if (condition == 2 && (seen & value) != 0) return;
    if (condition == 3 && (~(seen | (value & mask)) & mask) != 0) return;
    __builtin_amdgcn_s_sleep(8);
  }
}

// From the ROCm device libraries, which alone know the layout of the heap behind `malloc`.
// The bundle therefore holds this function of AMD's (University of Illinois/NCSA licence).
void __ockl_dm_init_v1(unsigned long heap, unsigned long slabs, unsigned bytes, unsigned count);

kernel void rocdev_init_heap(unsigned long heap, unsigned long slabs, unsigned bytes,
                             unsigned count) {
  __ockl_dm_init_v1(heap, slabs, bytes, count);
}

#if defined(__GFX9__) || defined(__GFX10__)
kernel void rocdev_init_grid_barrier(unsigned groups) {
  __builtin_amdgcn_ds_gws_init(groups - 1, 0);
}
#endif
