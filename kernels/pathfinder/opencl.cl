// A group works all the way down a strip in local memory. What it does not know of its neighbours
// spoils one more column at each side with every row, so strips overlap by that margin.

#define STRIP (PER_ITEM * GROUP)
#define MARGIN ((STRIP - USEFUL) / 2)
// The cost of a cell outside the wall: never the least, yet far from overflowing.
#define BLOCKED (1 << 20)

KERNEL descend(OUT(costs), IN(wall), long n) {
  local int rows[2][STRIP + 2];
  const uint me = LOCAL_ID;
  const long first = (long)GROUP_ID * USEFUL - MARGIN + me;
  global const int* cells = AS(const int, wall) + first;
  if (me < 4) rows[me / 2][me % 2 * (STRIP + 1)] = BLOCKED;

  int mine[PER_ITEM];
  int next[PER_ITEM];
#pragma unroll
  for (int j = 0; j < PER_ITEM; ++j) {
    mine[j] = (ulong)(first + j * GROUP) < (ulong)n ? cells[j * GROUP] : BLOCKED;
  }
  for (int row = 1; row < ROWS; ++row) {
    local int* above = rows[row % 2] + me;
    cells += n;
#pragma unroll
    for (int j = 0; j < PER_ITEM; ++j) {
      next[j] = (ulong)(first + j * GROUP) < (ulong)n ? cells[j * GROUP] : BLOCKED;
      above[j * GROUP + 1] = mine[j];
    }
    SYNC();
#pragma unroll
    for (int j = 0; j < PER_ITEM; ++j) {
      mine[j] = next[j] + min(mine[j], min(above[j * GROUP], above[j * GROUP + 2]));
    }
  }
#pragma unroll
  for (int j = 0; j < PER_ITEM; ++j) {
    const uint place = j * GROUP + me;
    if (place >= MARGIN && place < MARGIN + USEFUL && first + j * GROUP < n) {
      AS(int, costs)[first + j * GROUP] = mine[j];
    }
  }
}
