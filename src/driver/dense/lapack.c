#include "driver/dense/lapack.h"

#include "os/environment.h"
#include "os/float_mode.h"

#include <stdlib.h>

/* A build for 64-bit integers has the same names, and shows itself by how much of a result it writes. */
static bool load_file(const char *name, LapackApi *api, Error *error) {
    if (!library_load((const char *const[]){name, NULL}, LIBRARY_NAMES(LAPACK_FUNCTIONS), api, error))
        return false;
    _Alignas(int64_t) int version[6] = {-1, -1, -1, -1, -1, -1};
    api->ilaver_(&version[0], &version[2], &version[4]);
    return version[1] == -1 || error_set(error, "%s is built for 64-bit integers", name);
}

bool lapack_load(LapackApi *api, Error *error) {
    static const char *const names[] = {
        ON_POSIX("libopenblas.so.0", "libmkl_rt.so.3", "libmkl_rt.so.2",
                 "/System/Library/Frameworks/Accelerate.framework/Accelerate", "liblapack.so.3")
            ON_WINDOWS("libopenblas.dll", "openblas.dll", "mkl_rt.3.dll", "mkl_rt.2.dll", "liblapack.dll"),
        NULL};
    const char *chosen = environment_get("LUA_GPU_LAPACK");
    Error cause, later;
    if (chosen)
        return load_file(chosen, api, &cause) ||
               error_set(error, "cannot load LAPACK (%s). LUA_GPU_LAPACK names this library", cause.message);
    for (const char *const *name = names; *name; name++) {
        if (load_file(*name, api, name == names ? &cause : &later))
            return true;
    }
    return error_set(error,
                     "cannot load LAPACK (%s). Install OpenBLAS (" BY_SYSTEM(
                         "Debian: libopenblas0", "MSYS2: mingw-w64-ucrt-x86_64-openblas") ")",
                     cause.message);
}

typedef struct LapackWork {
    void *floats;
    int *integers;
    int float_count, integer_count; /* -1 for the first asks how many would be best */
} LapackWork;

/* Gives `info`. Divide and conquer is several times faster than gesvd. */
static int call(const LapackRoutines *api, const DenseTask *task, void *const *operands,
                const LapackWork *work) {
    const int m = (int)task->m, n = (int)task->n, k = (int)task->k, *size = &work->float_count;
    void *a = operands[0], *second = operands[1];
    double unused = 0;
    int info = 0;
    switch (task->routine) {
    case DENSE_GETRF: api->getrf_(&m, &n, a, &m, second, &info); break;
    case DENSE_GETRS:
        api->getrs_(task->has_option ? "T" : "N", &n, &k, a, &n, second, operands[2], &n, &info, 1);
        break;
    case DENSE_POTRF: api->potrf_("L", &n, a, &n, &info, 1); break;
    case DENSE_GEQRF: api->geqrf_(&m, &n, a, &m, second, work->floats, size, &info); break;
    case DENSE_ORGQR: api->orgqr_(&m, &n, &k, a, &m, second, work->floats, size, &info); break;
    case DENSE_GESVD:
        if (task->has_option)
            api->gesdd_(k > n ? "A" : "S", &m, &n, a, &m, second, operands[2], &m, operands[3], &n,
                        work->floats, size, work->integers, &info, 1);
        else
            api->gesdd_("N", &m, &n, a, &m, second, &unused, &m, &unused, &n, work->floats, size,
                        work->integers, &info, 1);
        break;
    case DENSE_SYEVD:
        api->syevd_(task->has_option ? "V" : "N", "L", &n, a, &n, second, work->floats, size, work->integers,
                    &work->integer_count, &info, 1, 1);
        break;
    }
    return info;
}

/* LAPACK's answer is a float, which may have been rounded down, and comes from integers that may have
 * overflowed. So it only ever adds to the least. */
static bool make_work(const LapackRoutines *api, const DenseTask *task, void *const *operands,
                      LapackWork *work) {
    const int64_t least = dense_least_work(task);
    if (least == 0)
        return true;
    union {
        float narrow;
        double wide;
    } answer = {.wide = 0};
    const bool has_integers = task->routine == DENSE_GESVD || task->routine == DENSE_SYEVD;
    work->integer_count = has_integers ? 8 * (int)task->n + 3 : 1;
    work->integers = malloc((size_t)work->integer_count * sizeof(int));
    if (!work->integers)
        return false;
    (void)call(api, task, operands, &(LapackWork){&answer, work->integers, -1, work->integer_count});
    const double best = (task->is_double ? answer.wide : answer.narrow) * (1 + 0x1p-22);
    work->float_count = best > (double)least && best < INT32_MAX ? (int)best : (int)least;
    work->floats = malloc((size_t)work->float_count * (task->is_double ? sizeof(double) : sizeof(float)));
    return work->floats != NULL;
}

/* LAPACK divides by zero on purpose, which a host that has unmasked exceptions would not survive. */
bool lapack_run(const LapackApi *api, const DenseTask *task, void *const *operands, DenseFailure *failure,
                Error *error) {
    const LapackRoutines *routines = &api->of[task->is_double];
    const FloatMode mode = float_mode_standardize();
    LapackWork work = {0};
    const bool has_work = make_work(routines, task, operands, &work);
    void *places[DENSE_OPERANDS];
    size_t steps[DENSE_OPERANDS];
    for (int i = 0; i < DENSE_OPERANDS; i++)
        steps[i] = dense_operand(task, i).bytes;
    *failure = (DenseFailure){0};
    for (int64_t matrix = 0; has_work && matrix < task->count && failure->info == 0; matrix++) {
        for (int i = 0; i < DENSE_OPERANDS; i++)
            places[i] = steps[i] > 0 ? (char *)operands[i] + (size_t)matrix * steps[i] : NULL;
        failure->info = call(routines, task, places, &work);
        failure->matrix = failure->info != 0 ? matrix + 1 : 0;
    }
    free(work.floats);
    free(work.integers);
    float_mode_restore(mode);
    if (!has_work)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for LAPACK's workspace");
    return failure->info >= 0 || error_set(error, "LAPACK has refused its argument %d", -failure->info);
}
