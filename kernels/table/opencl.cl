// SLOPES and OFFSETS list the eight columns' lines. A work-item always meets the same columns.

typedef JOIN(T, 8) Row;

// By selection, since neighbours that index constant memory differently would take turns.
V my_part(Row row) {
#if WIDTH == 4
  return LOCAL_ID % 2 == 0 ? row.lo : row.hi;
#else
  const JOIN(T, 4) four = LOCAL_ID % 4 < 2 ? row.lo : row.hi;
  return LOCAL_ID % 2 == 0 ? four.lo : four.hi;
#endif
}

KERNEL scale_table(OUT(out), IN(in), ulong vectors) {
  if (ITEM_ID >= vectors) return;
  AS(V, out)[ITEM_ID] = my_part((Row)(SLOPES)) * AS(const V, in)[ITEM_ID] + my_part((Row)(OFFSETS));
}

// As Draw in table.h.
T draw(ulong state) {
  return (T)rotate((uint)(((state >> 18) ^ state) >> 27), 32 - (uint)(state >> 59));
}

ulong step_state(ulong state) { return state * MULTIPLIER + INCREMENT; }

// A work-item jumps to its first vector's place in the stream, and then leaps over all the other
// work-items' draws at each turn.
KERNEL generate_table(OUT(out), ulong vectors, ulong state, ulong leap_multiplier,
                      ulong leap_increment) {
  ulong multiplier = MULTIPLIER;
  ulong increment = INCREMENT;
  for (uint draws = ITEM_ID * WIDTH; draws > 0; draws /= 2) {
    if (draws % 2 == 1) state = state * multiplier + increment;
    increment *= multiplier + 1;
    multiplier *= multiplier;
  }
  const V slopes = my_part((Row)(SLOPES));
  const V offsets = my_part((Row)(OFFSETS));
  for (ulong first = GROUP_ID * GROUP; first < vectors; first += get_global_size(0)) {
    const ulong second = step_state(state);
#if WIDTH == 4
    const ulong third = step_state(second);
    const V draws = (V)(draw(state), draw(second), draw(third), draw(step_state(third)));
#else
    const V draws = (V)(draw(state), draw(second));
#endif
    if (first + LOCAL_ID < vectors) AS(V, out)[first + LOCAL_ID] = slopes * draws + offsets;
    state = state * leap_multiplier + leap_increment;
    KEEP_ABREAST();
  }
}
