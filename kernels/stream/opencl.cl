// All take the same parameters. An input that a formula lacks is null.
#define FORMULA(name, value) \
  KERNEL stream_##name(OUT(out), IN(a), IN(b), ulong n) { ELEMENTWISE(n, AT(out) = (value)) }

FORMULA(fill, (Part)SCALAR)
FORMULA(copy, AT(a))
FORMULA(scale, (T)SCALAR* AT(a))
FORMULA(add, AT(a) + AT(b))
FORMULA(triad, AT(a) + (T)SCALAR * AT(b))
