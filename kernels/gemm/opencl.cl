// A group makes a TILE by TILE part of C, and a work-item 8 by 8 of that in registers, as four 4 by
// 4 blocks. Slices of A and B, DEPTH deep, pass through local memory: one is multiplied while the
// next is on its way. With ALIGNED, n and k are multiples of 4, so rows can be moved in vectors.

#define DEPTH 8
// A is stored transposed. The padding keeps its two halves of a row in different banks.
#define A_PITCH (TILE + 4)

typedef JOIN(T, 4) T4;

#if ON_CPU
#define UNROLL_DEPTH
#else
#define UNROLL_DEPTH _Pragma("unroll")
#endif

// Four elements of a row, of which `left` are inside the matrix. The rest are zeros.
T4 load_four(global const T* from, long left) {
  if (left <= 0) return (T4)0;
#if ALIGNED
  return *(global const T4*)from;
#else
  return (T4)(from[0], left > 1 ? from[1] : 0, left > 2 ? from[2] : 0, left > 3 ? from[3] : 0);
#endif
}

void store_four(global T* to, long left, T4 v) {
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

#define ADD_ROW(row, a)       \
  sums[row][0] += (a)*b_left; \
  sums[row][1] += (a)*b_right;

KERNEL gemm(OUT(c), IN(a), IN(b), long m, long n, long k, uint tiles_across) {
  local T4 a_slices[2][DEPTH * A_PITCH / 4];
  local T4 b_slices[2][DEPTH * TILE / 4];
  const uint me = LOCAL_ID;
  const long top = (long)((uint)get_group_id(0) / tiles_across) * TILE;
  const long left = (long)((uint)get_group_id(0) % tiles_across) * TILE;

  // What this work-item brings in. Rows of A past the edge repeat the last, and are never stored.
  const uint a_row = me / 2;
  const uint a_level = me % 2 * 4;
  const uint b_level = me / 32;
  const uint b_column = me % 32 * 4;
  global const T* a_from = AS(const T, a) + min(top + a_row, m - 1) * k + a_level;
  global const T* b_from = AS(const T, b) + b_level * n + left + b_column;
  const int b_inside = (int)clamp(n - left - b_column, 0L, 4L);

  // What it makes, in fours. 32 neighbours cover 8 by 4 blocks, and pairs of them share reads.
  const uint down = me / 64 * 8 + me % 32 / 16 * 2 + me % 2;
  const uint across = me / 32 % 2 * 16 + me % 16 / 2;

  T4 sums[8][2];
#pragma unroll
  for (int row = 0; row < 8; ++row) sums[row][0] = sums[row][1] = (T4)0;

  T4 a_next = load_four(a_from, k - a_level);
  T4 b_next = load_four(b_from, b_level < k ? b_inside : 0);
  uint side = 0;
  for (long to_come = k - DEPTH; to_come > -DEPTH; to_come -= DEPTH, side ^= 1) {
    local T* a_to = (local T*)a_slices[side] + a_level * A_PITCH + a_row;
    a_to[0] = a_next.x;
    a_to[A_PITCH] = a_next.y;
    a_to[2 * A_PITCH] = a_next.z;
    a_to[3 * A_PITCH] = a_next.w;
    b_slices[side][me] = b_next;
    SYNC();

    a_from += DEPTH;
    b_from += DEPTH * n;
    a_next = load_four(a_from, to_come - a_level);
    b_next = load_four(b_from, b_level < to_come ? b_inside : 0);

    local const T4* a_slice = a_slices[side] + down;
    local const T4* b_slice = b_slices[side] + across;
    UNROLL_DEPTH
    for (int level = 0; level < DEPTH; ++level) {
      const T4 a_upper = a_slice[level * A_PITCH / 4];
      const T4 a_lower = a_slice[level * A_PITCH / 4 + 4];
      const T4 b_left = b_slice[level * TILE / 4];
      const T4 b_right = b_slice[level * TILE / 4 + 8];
      ADD_ROW(0, a_upper.x)
      ADD_ROW(1, a_upper.y)
      ADD_ROW(2, a_upper.z)
      ADD_ROW(3, a_upper.w)
      ADD_ROW(4, a_lower.x)
      ADD_ROW(5, a_lower.y)
      ADD_ROW(6, a_lower.z)
      ADD_ROW(7, a_lower.w)
    }
  }

  const long column = left + 4 * across;
#pragma unroll
  for (int row = 0; row < 8; ++row) {
    const long c_row = top + 4 * down + row / 4 * 16 + row % 4;
    if (c_row >= m) continue;
    global T* to = AS(T, c) + c_row * n + column;
    store_four(to, n - column, (T)ALPHA * sums[row][0]);
    store_four(to + 32, n - column - 32, (T)ALPHA * sums[row][1]);
  }
}
