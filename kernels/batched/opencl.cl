// Half a group moves one block. The tables hold byte offsets.

#define TEAM (GROUP / 2)
#define LOADS (BLOCK / WIDTH / TEAM)

KERNEL move_blocks(OUT(out), IN(in), IN(out_table), IN(in_table), ulong n) {
  const ulong entry = ITEM_ID / TEAM;
  if (entry >= n) return;
  global V* to = (global V*)(AS(char, out) + AS(const ulong, out_table)[entry]) + LOCAL_ID % TEAM;
  global const V* from =
      (global const V*)(AS(const char, in) + AS(const ulong, in_table)[entry]) + LOCAL_ID % TEAM;
  V values[LOADS];
  for (int j = 0; j < LOADS; ++j)
    values[j] = ACCUMULATE ? to[j * TEAM] + from[j * TEAM] : from[j * TEAM];
  for (int j = 0; j < LOADS; ++j) to[j * TEAM] = values[j];
}
