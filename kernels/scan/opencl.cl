// Two passes, since OpenCL does not promise that one group runs while another waits for it. Each
// group owns `tiles` consecutive tiles. A tile is four rows, each of one uint4 for every work-item.

#define ROWS 4

// Past the end it reads zeros.
uint4 load_four(global const uint* in, ulong vector, ulong n) {
  const ulong i = 4 * vector;
  if (i + 4 <= n) return ((global const uint4*)in)[vector];
  return (uint4)(i < n ? in[i] : 0, i + 1 < n ? in[i + 1] : 0, i + 2 < n ? in[i + 2] : 0, 0);
}

void store_four(global uint* out, ulong vector, ulong n, uint4 v) {
  const ulong i = 4 * vector;
  if (i + 4 <= n) {
    ((global uint4*)out)[vector] = v;
    return;
  }
  if (i < n) out[i] = v.x;
  if (i + 1 < n) out[i + 1] = v.y;
  if (i + 2 < n) out[i + 2] = v.z;
}

uint total_of(uint4 v) { return v.x + v.y + v.z + v.w; }
uint4 before_each(uint4 v) { return (uint4)(0, v.x, v.x + v.y, v.x + v.y + v.z); }

// Leaves in sums[i] the sum of `mine` over work-items 0 to i. `sums` has room for 2 GROUP.
void sum_across_group(local uint4* sums, uint4 mine) {
  const uint me = LOCAL_ID;
  SYNC();
  sums[me] = mine;
  // Two doublings a turn, there and back.
  for (uint reach = 1; reach < GROUP; reach *= 4) {
    SYNC();
    if (me >= reach) mine += sums[me - reach];
    sums[GROUP + me] = mine;
    SYNC();
    if (me >= 2 * reach) mine += sums[GROUP + me - 2 * reach];
    sums[me] = mine;
  }
  SYNC();
}

KERNEL sum_tiles(OUT(totals), IN(in), ulong n, ulong tiles) {
  local uint4 sums[2 * GROUP];
  uint4 mine = 0;
  for (ulong tile = GROUP_ID * tiles; tile < (GROUP_ID + 1) * tiles; ++tile) {
    for (uint row = 0; row < ROWS; ++row) {
      mine += load_four(AS(const uint, in), (tile * ROWS + row) * GROUP + LOCAL_ID, n);
    }
    KEEP_ABREAST();
  }
  sum_across_group(sums, mine);
  if (LOCAL_ID == 0) AS(uint, totals)[GROUP_ID] = total_of(sums[GROUP - 1]);
}

KERNEL scan_tiles(OUT(out), IN(totals), IN(in), ulong n, ulong tiles) {
  local uint4 sums[2 * GROUP];
  uint earlier = 0;
  for (uint group = LOCAL_ID; group < GROUP_ID; group += GROUP) {
    earlier += AS(const uint, totals)[group];
  }
  sum_across_group(sums, (uint4)earlier);
  uint carry = sums[GROUP - 1].x;
  for (ulong tile = GROUP_ID * tiles; tile < (GROUP_ID + 1) * tiles; ++tile) {
    const ulong first = tile * ROWS * GROUP + LOCAL_ID;
    const uint4 a = load_four(AS(const uint, in), first, n);
    const uint4 b = load_four(AS(const uint, in), first + GROUP, n);
    const uint4 c = load_four(AS(const uint, in), first + 2 * GROUP, n);
    const uint4 d = load_four(AS(const uint, in), first + 3 * GROUP, n);
    // The four rows are scanned at once, one in each lane.
    const uint4 mine = (uint4)(total_of(a), total_of(b), total_of(c), total_of(d));
    sum_across_group(sums, mine);
    const uint4 rows = sums[GROUP - 1];
    const uint4 start = carry + before_each(rows) + sums[LOCAL_ID] - mine;
    store_four(AS(uint, out), first, n, start.x + before_each(a));
    store_four(AS(uint, out), first + GROUP, n, start.y + before_each(b));
    store_four(AS(uint, out), first + 2 * GROUP, n, start.z + before_each(c));
    store_four(AS(uint, out), first + 3 * GROUP, n, start.w + before_each(d));
    carry += total_of(rows);
  }
}
