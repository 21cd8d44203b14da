// A work-item steps ROWS cells of one column, and so reads each temperature above and below once.
KERNEL step_grid(OUT(next), IN(temperature), IN(power), long n, uint groups_across) {
  const long column = (long)((uint)get_group_id(0) % groups_across) * GROUP + LOCAL_ID;
  const long top = (long)((uint)get_group_id(0) / groups_across) * ROWS;
  if (column >= n) return;
  global const T* grid = AS(const T, temperature) + column;
  const int to_west = column > 0 ? -1 : 0;
  const int to_east = column + 1 < n ? 1 : 0;

  T cells[ROWS + 2];
  T sides[ROWS];
  T powers[ROWS];
  cells[0] = grid[max(top - 1, 0L) * n];
  cells[ROWS + 1] = grid[min(top + ROWS, n - 1) * n];
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const long at = min(top + r, n - 1) * n;
    cells[r + 1] = grid[at];
    sides[r] = grid[at + to_east] + grid[at + to_west];
    powers[r] = AS(const T, power)[at + column];
  }
#pragma unroll
  for (int r = 0; r < ROWS; ++r) {
    const T here = cells[r + 1];
    const T flow = (cells[r] + cells[r + 2] - 2 * here) * ACROSS + (sides[r] - 2 * here) * ALONG +
                   (AMBIENT - here) * OUTWARD;
    if (top + r < n) AS(T, next)[(top + r) * n + column] = here + STEP * (powers[r] + flow);
  }
}
