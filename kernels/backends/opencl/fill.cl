// The patterns of core/pattern.h, bit for bit.

enum { kPoison, kUniform, kWhole };

#define POISON_32 ((uint)POISON)
#define POISON_64 upsample(POISON_32, POISON_32)

// `drawn` may use `bits`, `base` and `radius`.
#define FILL(type, poison, drawn)                                                                \
  KERNEL fill_##type(OUT(out), ulong n, uint kind, uint key0, uint key1, uint count, float base, \
                     float radius) {                                                             \
    for (uint j = 0; j < PER_ITEM; ++j) {                                                        \
      const ulong i = (GROUP_ID * PER_ITEM + j) * GROUP + LOCAL_ID;                              \
      if (i >= n) break;                                                                         \
      const uint bits = random_bits(key0, key1, i);                                              \
      const type whole = (type)(base + (float)(int)(((bits >> 16) * count) >> 16));              \
      AS(type, out)[i] = kind == kPoison ? (poison) : kind == kWhole ? whole : (type)(drawn);    \
    }                                                                                            \
  }

FILL(uchar, (uchar)POISON_32, bits)
FILL(int, as_int(POISON_32), bits)
FILL(ulong, POISON_64, bits)
FILL(float, as_float(POISON_32), base + radius * ((float)as_int(bits) * 0x1p-31f))
#ifdef cl_khr_fp64
FILL(double, as_double(POISON_64),
     base + radius * (as_int(bits) * 0x1p-31 + as_int(bits * 0x2C1B3C6DU) * 0x1p-63))
#endif

// Does nothing, at a time that its event records.
KERNEL_OF(1) mark() {}
