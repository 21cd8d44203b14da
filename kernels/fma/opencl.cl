// The chains of a lane are the components of one vector.
typedef JOIN(T, CHAINS) Chains;

// Enough steps between two tests of the counter to hide it.
#define RUN 64

KERNEL run_chains(OUT(out), IN(start), ulong steps) {
  T each[CHAINS];
  for (int c = 0; c < CHAINS; ++c) each[c] = AS(const T, start)[c * PERIOD + LOCAL_ID % PERIOD];
  Chains x = JOIN(vload, CHAINS)(0, each);
  for (ulong run = 0; run < steps / RUN; ++run) {
#pragma unroll
    for (int step = 0; step < RUN; ++step) x = fma(x, (Chains)FACTOR, (Chains)ADDEND);
  }
  for (uint step = 0; step < steps % RUN; ++step) x = fma(x, (Chains)FACTOR, (Chains)ADDEND);
  JOIN(vstore, CHAINS)(x, 0, each);
  T sum = each[0];
  for (int c = 1; c < CHAINS; ++c) sum += each[c];
  AS(T, out)[ITEM_ID] = sum;
}
