// Comes before every source. The host defines T, the element type; WIDTH, the elements in 16 bytes;
// GROUP, the work-items in a group; and ON_CPU.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)

// 16 bytes: the widest access of a GPU's work-item.
typedef JOIN(T, WIDTH) V;

#define KERNEL_OF(size) kernel __attribute__((reqd_work_group_size(size, 1, 1))) void
#define KERNEL KERNEL_OF(GROUP)

// An array parameter is a memory object and the byte offset at which the array starts in it.
#define IN(name) global const char* restrict name##_memory, ulong name##_offset
#define OUT(name) global char* restrict name##_memory, ulong name##_offset
#define AS(type, name) ((global type*)(name##_memory + name##_offset))

// Drivers may work out get_global_id in 32 bits.
#define GROUP_ID ((ulong)get_group_id(0))
#define LOCAL_ID ((uint)get_local_id(0))
#define ITEM_ID (GROUP_ID * GROUP + LOCAL_ID)

#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)

#if ON_CPU
// A CPU runs a group's work-items one after another between barriers. One inside a loop makes them
// walk through memory side by side, as they do on a GPU.
#define KEEP_ABREAST() SYNC()
#else
#define KEEP_ABREAST()
#endif

// Runs `statement` on 16 bytes of each array, or one by one on the elements of a ragged end. In it,
// AT(name) is that part of an array.
#define ELEMENTWISE(count, statement)                \
  ulong at = ITEM_ID;                                \
  if ((at + 1) * WIDTH <= (count)) {                 \
    typedef V Part;                                  \
    statement;                                       \
  } else {                                           \
    typedef T Part;                                  \
    for (at *= WIDTH; at < (count); ++at) statement; \
  }
#define AT(name) AS(Part, name)[at]

// As RandomBits in core/pattern.h.
uint random_bits(uint key0, uint key1, ulong index) {
  uint x = ((uint)index ^ key0) * 0x9E3779B1U + (uint)(index >> 32) * 0x85EBCA77U + key1;
  x = (x ^ (x >> 16)) * 0x7FEB352DU;
  x = (x ^ (x >> 15)) * 0x846CA68BU;
  return x ^ (x >> 16);
}
