KERNEL vector_add(OUT(c), IN(a), IN(b), ulong n) { ELEMENTWISE(n, AT(c) = AT(a) + AT(b)) }
