KERNEL_OF(1) count_launch(OUT(counter)) { ++*AS(uint, counter); }
