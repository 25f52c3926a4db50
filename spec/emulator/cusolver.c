/* The dense routines of cuSOLVER, as its manual defines them: column-major, in device memory, and queued on
 * the handle's stream. Each checks its arguments and its workspace, and has the host's LAPACK do the
 * arithmetic in doubles. The Makefile gives this library cuSOLVER's names too. */
#include "emulator.h"

#ifndef _WIN32

#include "driver/dense/lapack_api.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 3, EXECUTION_FAILED = 6 };
enum { MOST_ARRAYS = 4 };

typedef enum Routine { GETRF, GETRS, POTRF, GEQRF, ORGQR, GESVD, SYEVD } Routine;

typedef struct Handle {
    Object object;
    Stream *stream;
} Handle;

/* A vector has one column, and an array with no rows is not used. */
typedef struct Operand {
    const void *address;
    int rows, columns, leading;
    bool is_written;
} Operand;

typedef struct Factoring {
    Work work;
    Routine routine;
    size_t size; /* of an element */
    int m, n, k;
    char first, second; /* the options, as LAPACK spells them; 0 for one that is wrong */
    Operand arrays[MOST_ARRAYS];
    const int *pivots, *info;
    const void *workspace;
    int workspace_count;
} Factoring;

/* It differs between the routines, so that the answer for one does not serve another. */
static int workspace_for(Routine routine, int m, int n) {
    return routine == GETRS ? 0 : 3 * m + 5 * n + 7 * (int)routine;
}

static const LapackRoutines *host_lapack(void) {
    static const char *const names[] = {LAPACK_ROUTINES(LIBRARY_NAME, d)};
    static LapackRoutines routines;
    void *library = routines.getrf_ ? NULL : dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; library && i < sizeof names / sizeof *names; i++) {
        void *function = dlsym(library, names[i]);
        memcpy((char *)&routines + i * sizeof function, (const void *)&function, sizeof function);
    }
    return routines.getrf_ ? &routines : NULL;
}

static size_t extent_of(const Operand *array) {
    return (size_t)array->leading * (array->columns - 1) + array->rows;
}

static void *find(const Context *context, const void *address, size_t bytes) {
    size_t hint = 0;
    return memory_find(context, (uintptr_t)address, bytes, &hint);
}

static int compute(const LapackRoutines *lapack, const Factoring *self, double *const *arrays, int *pivots) {
    const int m = self->m, n = self->n, k = self->k, *lda = &self->arrays[0].leading;
    const int count = 8 * n * n + 64 * (m + n), integer_count = 8 * n + 3;
    double *a = arrays[0], *work = allocate_or_abort(count * sizeof(double));
    int *integers = allocate_or_abort(integer_count * sizeof(int)), info = 0;
    if (self->routine == GETRF)
        lapack->getrf_(&m, &n, a, lda, pivots, &info);
    else if (self->routine == GETRS)
        lapack->getrs_(&self->first, &n, &k, a, lda, pivots, arrays[1], &self->arrays[1].leading, &info, 1);
    else if (self->routine == POTRF)
        lapack->potrf_(&self->first, &n, a, lda, &info, 1);
    else if (self->routine == GEQRF)
        lapack->geqrf_(&m, &n, a, lda, arrays[1], work, &count, &info);
    else if (self->routine == ORGQR)
        lapack->orgqr_(&m, &n, &k, a, lda, arrays[1], work, &count, &info);
    else if (self->routine == GESVD)
        lapack->gesdd_(&self->first, &m, &n, a, lda, arrays[1], arrays[2], &self->arrays[2].leading,
                       arrays[3], &self->arrays[3].leading, work, &count, integers, &info, 1);
    else
        lapack->syevd_(&self->first, &self->second, &n, a, lda, arrays[1], work, &count, integers,
                       &integer_count, &info, 1, 1);
    free(work);
    free(integers);
    return info;
}

/* The workspace is overwritten, and so is a matrix that the manual says is destroyed. */
static CUresult run_factoring(Work *work, Context *context) {
    const Factoring *self = (Factoring *)work;
    const LapackRoutines *lapack = host_lapack();
    if (!lapack)
        return refuse(CUDA_ERROR_NOT_SUPPORTED, "the emulated cuSOLVER needs libopenblas.so.0");
    const size_t workspace_bytes = self->workspace_count * self->size;
    int *info = find(context, self->info, sizeof(int));
    int *pivots = self->routine <= GETRS ? find(context, self->pivots, self->n * sizeof(int)) : info;
    void *workspace = workspace_bytes > 0 ? find(context, self->workspace, workspace_bytes) : info;
    void *places[MOST_ARRAYS] = {0};
    bool is_found = info && pivots && workspace;
    for (int i = 0; i < MOST_ARRAYS && self->arrays[i].rows > 0; i++) {
        places[i] = find(context, self->arrays[i].address, extent_of(&self->arrays[i]) * self->size);
        is_found = is_found && places[i];
    }
    if (!is_found)
        return refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "an argument of cuSOLVER is not within an allocation");
    memset(workspace, POISON, workspace_bytes);

    double *copies[MOST_ARRAYS] = {0};
    for (int i = 0; i < MOST_ARRAYS && places[i]; i++) {
        copies[i] = allocate_or_abort(extent_of(&self->arrays[i]) * sizeof(double));
        for (size_t at = 0; at < extent_of(&self->arrays[i]); at++)
            copies[i][at] =
                self->size == sizeof(float) ? ((float *)places[i])[at] : ((double *)places[i])[at];
    }
    *info = compute(lapack, self, copies, pivots);
    *info = self->routine >= GESVD ? number_from("EMULATED_SOLVER_INFO", *info) : *info;
    for (int i = 0; i < MOST_ARRAYS && places[i]; i++) {
        for (size_t at = 0; self->arrays[i].is_written && at < extent_of(&self->arrays[i]); at++) {
            if (self->size == sizeof(float))
                ((float *)places[i])[at] = (float)copies[i][at];
            else
                ((double *)places[i])[at] = copies[i][at];
        }
        free(copies[i]);
    }
    if (places[0] && (self->routine == GESVD || (self->routine == SYEVD && self->first == 'N')))
        memset(places[0], POISON, extent_of(&self->arrays[0]) * self->size);
    return CUDA_SUCCESS;
}

static bool is_valid(const Factoring *self) {
    bool is_right = self->m > 0 && self->n > 0 && self->first && self->second &&
                    self->workspace_count >= workspace_for(self->routine, self->m, self->n);
    for (int i = 0; i < MOST_ARRAYS; i++) {
        const Operand *array = &self->arrays[i];
        is_right = is_right && array->leading >= array->rows && (uintptr_t)array->address % self->size == 0;
    }
    if (self->routine == ORGQR)
        return is_right && self->m >= self->n && self->n >= self->k && self->k > 0;
    if (self->routine == GESVD)
        return is_right && self->m >= self->n && self->first == self->second && strchr("ASN", self->first) &&
               self->arrays[2].leading >= self->m && self->arrays[3].leading >= self->n;
    return is_right && (self->routine != GETRS || self->k > 0);
}

static CUresult queue(const Handle *handle, const Factoring *factoring) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_SOLVER));
    Stream *stream = handle->stream;
    TRY(stream_resolve(&stream));
    if (!is_valid(factoring))
        return refuse(CUDA_ERROR_INVALID_VALUE,
                      "cuSOLVER has a wrong size, option, leading dimension or workspace");
    Factoring *queued = allocate_or_abort(sizeof *queued);
    *queued = *factoring;
    queued->work.run = run_factoring;
    stream_add(stream, &queued->work);
    return CUDA_SUCCESS;
}

static int status_of(CUresult result) {
    return result == CUDA_SUCCESS               ? SUCCESS
           : result == CUDA_ERROR_INVALID_VALUE ? INVALID_VALUE
                                                : EXECUTION_FAILED;
}

static int factor(const Handle *handle, Factoring factoring) {
    const int forced = number_from("EMULATED_SOLVER_RESULT", SUCCESS);
    return forced != SUCCESS ? forced : status_of(queue(handle, &factoring));
}

static CUresult check_query(const Handle *handle, bool is_right) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_SOLVER));
    return is_right ? CUDA_SUCCESS
                    : refuse(CUDA_ERROR_INVALID_VALUE, "cuSOLVER is asked about wrong arguments");
}

static int query(const Handle *handle, Routine routine, int m, int n, bool is_right, int *count) {
    *count = number_from("EMULATED_SOLVER_WORKSPACE", workspace_for(routine, m, n));
    return status_of(check_query(handle, is_right && m > 0 && n > 0));
}

/* The enumerations of operations, triangles and modes each have two values that we emulate. */
static char letter(int value, const char *letters) {
    return (char)(value == 0 || value == 1 ? letters[value] : 0);
}

#define EXPORTED(name, ...)                                       \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)

#define VECTOR(address, count, is_written) \
    { address, count, 1, count, is_written }

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter): declarators, written later */
#define ROUTINES(p, T)                                                                                       \
    EXPORTED(p##getrf_bufferSize, Handle *handle, int m, int n, T *a, int lda, int *count) {                 \
        return query(handle, GETRF, m, n, a && lda >= m, count);                                             \
    }                                                                                                        \
    EXPORTED(p##getrf, Handle *handle, int m, int n, T *a, int lda, T *work, int *pivots, int *info) {       \
        return factor(handle, (Factoring){{0}, GETRF, sizeof(T), m, n, 0, ' ', ' ', {{a, m, n, lda, true}},  \
                                          pivots, info, work, workspace_for(GETRF, m, n)});                  \
    }                                                                                                        \
    EXPORTED(p##getrs, Handle *handle, int operation, int n, int k, const T *a, int lda, const int *pivots,  \
             T *b, int ldb, int *info) {                                                                     \
        return factor(handle, (Factoring){{0}, GETRS, sizeof(T), n, n, k, letter(operation, "NT"), ' ',      \
                                          {{a, n, n, lda, false}, {b, n, k, ldb, true}}, pivots, info});     \
    }                                                                                                        \
    EXPORTED(p##potrf_bufferSize, Handle *handle, int fill, int n, T *a, int lda, int *count) {              \
        return query(handle, POTRF, n, n, a && lda >= n && letter(fill, "LU"), count);                       \
    }                                                                                                        \
    EXPORTED(p##potrf, Handle *handle, int fill, int n, T *a, int lda, T *work, int count, int *info) {      \
        return factor(handle, (Factoring){{0}, POTRF, sizeof(T), n, n, 0, letter(fill, "LU"), ' ',           \
                                          {{a, n, n, lda, true}}, NULL, info, work, count});                 \
    }                                                                                                        \
    EXPORTED(p##geqrf_bufferSize, Handle *handle, int m, int n, T *a, int lda, int *count) {                 \
        return query(handle, GEQRF, m, n, a && lda >= m, count);                                             \
    }                                                                                                        \
    EXPORTED(p##geqrf, Handle *handle, int m, int n, T *a, int lda, T *tau, T *work, int count, int *info) { \
        return factor(handle, (Factoring){{0}, GEQRF, sizeof(T), m, n, 0, ' ', ' ',                          \
                                          {{a, m, n, lda, true}, VECTOR(tau, m < n ? m : n, true)}, NULL,    \
                                          info, work, count});                                               \
    }                                                                                                        \
    EXPORTED(p##orgqr_bufferSize, Handle *handle, int m, int n, int k, const T *a, int lda, const T *tau,    \
             int *count) {                                                                                   \
        return query(handle, ORGQR, m, n, a && tau && lda >= m && m >= n && n >= k, count);                  \
    }                                                                                                        \
    EXPORTED(p##orgqr, Handle *handle, int m, int n, int k, T *a, int lda, const T *tau, T *work, int count, \
             int *info) {                                                                                    \
        return factor(handle, (Factoring){{0}, ORGQR, sizeof(T), m, n, k, ' ', ' ',                          \
                                          {{a, m, n, lda, true}, VECTOR(tau, k, false)}, NULL, info, work,   \
                                          count});                                                           \
    }                                                                                                        \
    EXPORTED(p##gesvd_bufferSize, Handle *handle, int m, int n, int *count) {                                \
        return query(handle, GESVD, m, n, m >= n, count);                                                    \
    }                                                                                                        \
    EXPORTED(p##gesvd, Handle *handle, signed char job_u, signed char job_vt, int m, int n, T *a, int lda,   \
             T *s, T *u, int ldu, T *vt, int ldvt, T *work, int count, T *unconverged, int *info) {          \
        (void)unconverged;                                                                                   \
        return factor(handle, (Factoring){{0}, GESVD, sizeof(T), m, n, 0, (char)job_u, (char)job_vt,         \
                                          {{a, m, n, lda, false}, VECTOR(s, n, true),                        \
                                           {u, job_u == 'N' ? 0 : m, job_u == 'A' ? m : n, ldu, true},       \
                                           {vt, job_vt == 'N' ? 0 : n, n, ldvt, true}},                      \
                                          NULL, info, work, count});                                         \
    }                                                                                                        \
    EXPORTED(p##syevd_bufferSize, Handle *handle, int mode, int fill, int n, const T *a, int lda,            \
             const T *w, int *count) {                                                                       \
        return query(handle, SYEVD, n, n, a && w && lda >= n && letter(mode, "NV") && letter(fill, "LU"),    \
                     count);                                                                                 \
    }                                                                                                        \
    EXPORTED(p##syevd, Handle *handle, int mode, int fill, int n, T *a, int lda, T *w, T *work, int count,   \
             int *info) {                                                                                    \
        return factor(handle, (Factoring){{0}, SYEVD, sizeof(T), n, n, 0, letter(mode, "NV"),                \
                                          letter(fill, "LU"), {{a, n, n, lda, true}, VECTOR(w, n, true)},    \
                                          NULL, info, work, count});                                         \
    }

ROUTINES(cusolverDnS, float)
ROUTINES(cusolverDnD, double)
/* NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter) */
/* clang-format on */

static CUresult create(Handle **handle) {
    ENTER_CONTEXT();
    *handle = object_new(OBJECT_SOLVER, sizeof **handle);
    return CUDA_SUCCESS;
}

EXPORTED(cusolverDnCreate, Handle **handle) {
    return create(handle) == CUDA_SUCCESS ? SUCCESS : NOT_INITIALIZED;
}

static CUresult destroy(Handle *handle) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_SOLVER));
    object_destroy(&handle->object);
    return CUDA_SUCCESS;
}

EXPORTED(cusolverDnDestroy, Handle *handle) {
    return status_of(destroy(handle));
}

static CUresult set_stream(Handle *handle, Stream *stream) {
    ENTER_CONTEXT();
    TRY(object_check(handle, OBJECT_SOLVER));
    TRY(stream_resolve(&stream));
    handle->stream = stream;
    return CUDA_SUCCESS;
}

EXPORTED(cusolverDnSetStream, Handle *handle, Stream *stream) {
    return status_of(set_stream(handle, stream));
}

#endif
