KERNEL sweep(OUT(next), IN(values), IN(columns), IN(b), IN(x), ulong n, ulong pitch) {
  const ulong row = ITEM_ID;
  if (row >= n) return;
  T rest = AS(const T, b)[row];
  T diagonal = 1;
  // Selections and no branches, so that all the loads of a row are in flight together.
#pragma unroll
  for (int slot = 0; slot < SLOTS; ++slot) {
    const int column = AS(const int, columns)[slot * pitch + row];
    const T value = AS(const T, values)[slot * pitch + row];
    const T term = value * AS(const T, x)[max(column, 0)];
    diagonal = column == (int)row ? value : diagonal;
    rest -= column == (int)row || column < 0 ? 0 : term;
  }
  AS(T, next)[row] = rest / diagonal;
}
