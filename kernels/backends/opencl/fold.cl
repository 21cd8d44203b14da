// Each group combines every so-manyth tile of the input, and writes one total.

T combine(T a, T b) { return COMBINED; }

T combine_lanes(V v) {
#if WIDTH == 4
  return combine(combine(v.x, v.y), combine(v.z, v.w));
#else
  return combine(v.x, v.y);
#endif
}

// TERM(type, index) reads one term, or a vector of them.
#define FOLD(TERM)                                                                        \
  local T partial[GROUP];                                                                 \
  const uint me = LOCAL_ID;                                                               \
  const ulong tiles = n / (LOADS * GROUP * WIDTH);                                        \
  T total = IDENTITY;                                                                     \
  for (ulong tile = GROUP_ID; tile < tiles; tile += get_num_groups(0)) {                  \
    V terms[LOADS];                                                                       \
    for (uint j = 0; j < LOADS; ++j) terms[j] = TERM(V, (tile * LOADS + j) * GROUP + me); \
    T of_tile = combine_lanes(terms[0]);                                                  \
    for (uint j = 1; j < LOADS; ++j) of_tile = combine(of_tile, combine_lanes(terms[j])); \
    total = combine(total, of_tile);                                                      \
    KEEP_ABREAST();                                                                       \
  }                                                                                       \
  if (GROUP_ID == get_num_groups(0) - 1) {                                                \
    for (ulong i = tiles * (LOADS * GROUP * WIDTH) + me; i < n; i += GROUP) {             \
      total = combine(total, TERM(T, i));                                                 \
    }                                                                                     \
  }                                                                                       \
  partial[me] = total;                                                                    \
  for (uint reach = GROUP / 2; reach > 0; reach /= 2) {                                   \
    SYNC();                                                                               \
    if (me < reach) partial[me] = combine(partial[me], partial[me + reach]);              \
  }                                                                                       \
  if (me == 0) AS(T, totals)[GROUP_ID] = partial[0];

#define ELEMENT(type, i) AS(const type, a)[i]
#define PRODUCT(type, i) (AS(const type, a)[i] * AS(const type, b)[i])

KERNEL fold_array(OUT(totals), IN(a), ulong n){FOLD(ELEMENT)} KERNEL
    fold_products(OUT(totals), IN(a), IN(b), ulong n) {
  FOLD(PRODUCT)
}
