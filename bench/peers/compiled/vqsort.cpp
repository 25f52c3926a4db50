// Highway's vectorised quicksort, which uses one core. It sorts in place, so it copies first, as numpy.sort does.

// Highway's templates have parameters called N.
static const unsigned long COUNT = N;
#undef N

#include <hwy/contrib/sort/vqsort.h>
#include <string.h>

extern "C" void run(const BENCH_REAL *keys, BENCH_REAL *out) {
    memcpy(out, keys, COUNT * sizeof *out);
    hwy::VQSort(out, COUNT, hwy::SortAscending());
}
