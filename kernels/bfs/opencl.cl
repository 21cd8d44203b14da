// The queue holds each reached vertex once, level after level, and `tail` counts them.

KERNEL start_search(OUT(hops), OUT(queue), OUT(tail), ulong n) {
  const ulong vertex = ITEM_ID;
  if (vertex < n) AS(int, hops)[vertex] = vertex == 0 ? 0 : UNREACHED;
  if (vertex == 0) {
    AS(int, queue)[0] = 0;
    AS(uint, tail)[0] = 1;
  }
}

// A work-item follows the edges of one vertex in queue[begin, end).
KERNEL search_level(OUT(hops), OUT(queue), OUT(tail), IN(offsets), IN(targets), uint begin,
                    uint end, int level) {
  if (begin + ITEM_ID >= end) return;
  const int vertex = AS(int, queue)[begin + ITEM_ID];
  const ulong last = AS(const ulong, offsets)[vertex + 1L];
  for (ulong edge = AS(const ulong, offsets)[vertex]; edge < last; ++edge) {
    const int target = AS(const int, targets)[edge];
    global int* known = AS(int, hops) + target;
    if (*known == UNREACHED && atomic_cmpxchg(known, UNREACHED, level) == UNREACHED) {
      AS(int, queue)[atomic_inc(AS(uint, tail))] = target;
    }
  }
}
