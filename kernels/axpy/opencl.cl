KERNEL axpy(OUT(y), IN(x), ulong n) { ELEMENTWISE(n, AT(y) += (T)ALPHA * AT(x)) }
