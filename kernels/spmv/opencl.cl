// TEAM neighbouring work-items share a row, each with LOADS entries in flight.

#define LOADS 4

KERNEL multiply_rows(OUT(y), IN(offsets), IN(columns), IN(values), IN(x), ulong n) {
  local T partial[GROUP];
  const uint me = LOCAL_ID;
  const ulong row = ITEM_ID / TEAM;
  T sum = 0;
  if (row < n) {
    const ulong end = AS(const ulong, offsets)[row + 1];
    for (ulong first = AS(const ulong, offsets)[row] + me % TEAM; first < end;
         first += LOADS * TEAM) {
#pragma unroll
      for (int j = 0; j < LOADS; ++j) {
        // Past the row's end it reads its first entry again, so that no load waits for a branch.
        const bool inside = first + j * TEAM < end;
        const ulong entry = inside ? first + j * TEAM : first;
        const T term = AS(const T, values)[entry] * AS(const T, x)[AS(const int, columns)[entry]];
        sum += inside ? term : 0;
      }
    }
  }
  partial[me] = sum;
  SYNC();
  const ulong my_row = GROUP_ID * (GROUP / TEAM) + me;
  if (me < GROUP / TEAM && my_row < n) {
    T total = 0;
    for (int j = 0; j < TEAM; ++j) total += partial[me * TEAM + j];
    AS(T, y)[my_row] = total;
  }
}
