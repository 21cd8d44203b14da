// A group of ITEMS makes a TILE by TILE part of C, and each work-item BLOCKS by 2 blocks of 4 by 4
// in registers. Slices of A and B, DEPTH deep, pass through local memory: one is multiplied while
// the next is on its way. With ALIGNED, n and k are multiples of 4, so rows move in vectors.

#define DEPTH 8
#define BLOCKS (TILE * TILE / 32 / ITEMS)
// The fours of a slice that each work-item brings in, and the rows between one and the next.
#define LOADS (TILE * DEPTH / 4 / ITEMS)
#define A_APART (TILE / LOADS)
#define B_APART (DEPTH / LOADS)
// A is stored transposed. The padding spreads those stores over the banks.
#define A_PITCH (TILE + 4)

typedef JOIN(T, 4) T4;

// Four elements of a row, of which `left` are inside the matrix. The rest are zeros.
T4 load_four(global const T* from, int left) {
  if (left <= 0) return (T4)0;
#if ALIGNED
  return *(global const T4*)from;
#else
  return (T4)(from[0], left > 1 ? from[1] : 0, left > 2 ? from[2] : 0, left > 3 ? from[3] : 0);
#endif
}

void store_four(global T* to, int left, T4 v) {
  if (left <= 0) return;
#if ALIGNED
  *(global T4*)to = v;
#else
  to[0] = v.x;
  if (left > 1) to[1] = v.y;
  if (left > 2) to[2] = v.z;
  if (left > 3) to[3] = v.w;
#endif
}

KERNEL_OF(ITEMS) gemm(OUT(c), IN(a), IN(b), long m, long n, long k, uint tiles_across) {
  local T4 a_slices[2][DEPTH * A_PITCH / 4];
  local T4 b_slices[2][DEPTH * TILE / 4];
  const uint me = LOCAL_ID;
  const long top = (long)((uint)get_group_id(0) / tiles_across) * TILE;
  const long left = (long)((uint)get_group_id(0) % tiles_across) * TILE;

  // What this work-item brings in. Rows of A past the edge repeat the last, and are never stored.
  const int a_row = me / (DEPTH / 4);
  const int a_level = me % (DEPTH / 4) * 4;
  const int b_level = me / (TILE / 4);
  const int b_column = me % (TILE / 4) * 4;
  const int b_inside = (int)clamp(n - left - b_column, 0L, 4L);
  global const T* a_from[LOADS];
  global const T* b_from = AS(const T, b) + b_level * n + left + b_column;
  T4 a_next[LOADS];
  T4 b_next[LOADS];
#pragma unroll
  for (int p = 0; p < LOADS; ++p) {
    a_from[p] = AS(const T, a) + min(top + a_row + p * A_APART, m - 1) * k + a_level;
  }

#define FETCH(levels_left)                                                        \
  const int levels = (int)min(levels_left, (long)DEPTH);                          \
  _Pragma("unroll") for (int p = 0; p < LOADS; ++p) {                             \
    a_next[p] = load_four(a_from[p], levels - a_level);                           \
    b_next[p] = load_four(b_from, b_level + p * B_APART < levels ? b_inside : 0); \
    a_from[p] += DEPTH;                                                           \
    b_from += B_APART * n;                                                        \
  }

  // What it makes, in fours. 32 neighbours cover 4 by 8 blocks, and pairs of them share reads.
  const uint down = me / (TILE / 2) * 4 * BLOCKS + me % 32 / 16 * 2 + me % 2;
  const uint across = me % (TILE / 2) / 32 * 16 + me % 16 / 2;
  T4 sums[4 * BLOCKS][2];
#pragma unroll
  for (int row = 0; row < 4 * BLOCKS; ++row) sums[row][0] = sums[row][1] = (T4)0;

  FETCH(k)
  uint side = 0;
  for (long to_come = k - DEPTH; to_come > -DEPTH; to_come -= DEPTH, side ^= 1) {
#pragma unroll
    for (int p = 0; p < LOADS; ++p) {
      local T* a_to = (local T*)a_slices[side] + a_level * A_PITCH + a_row + p * A_APART;
      a_to[0] = a_next[p].x;
      a_to[A_PITCH] = a_next[p].y;
      a_to[2 * A_PITCH] = a_next[p].z;
      a_to[3 * A_PITCH] = a_next[p].w;
      b_slices[side][me + p * ITEMS] = b_next[p];
    }
    FETCH(to_come)
    SYNC();

    local const T4* a_slice = a_slices[side] + down;
    local const T4* b_slice = b_slices[side] + across;
#pragma unroll
    for (int level = 0; level < DEPTH; ++level) {
#pragma unroll
      for (int block = 0; block < BLOCKS; ++block) {
        const T4 of_a = a_slice[level * (A_PITCH / 4) + 4 * block];
#pragma unroll
        for (int right = 0; right < 2; ++right) {
          const T4 of_b = b_slice[level * (TILE / 4) + 8 * right];
          sums[4 * block][right] += of_a.x * of_b;
          sums[4 * block + 1][right] += of_a.y * of_b;
          sums[4 * block + 2][right] += of_a.z * of_b;
          sums[4 * block + 3][right] += of_a.w * of_b;
        }
      }
    }
  }

  const long column = left + 4 * across;
  const int inside = (int)clamp(n - column, 0L, (long)TILE);
#pragma unroll
  for (int row = 0; row < 4 * BLOCKS; ++row) {
    const long c_row = top + 4 * down + row / 4 * 16 + row % 4;
    if (c_row >= m) continue;
    global T* to = AS(T, c) + c_row * n + column;
    store_four(to, inside, (T)ALPHA * sums[row][0]);
    store_four(to + 32, inside - 32, (T)ALPHA * sums[row][1]);
  }
}
