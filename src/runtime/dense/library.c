#include "runtime/dense/library.h"

#include "os/environment.h"
#include "os/signals.h"
#include "runtime/buffer.h"
#include "runtime/profile/profile.h"

#include <stdlib.h>
#include <string.h>

/* cuSOLVER takes many launches for a matrix of any size. Below this many elements, the host is left to it. */
enum { CUSOLVER_LEAST_ELEMENTS = 128 * 128 };

#define LABELS(library)                                                                             \
    {                                                                                               \
        "getrf (" library ")", "getrs (" library ")", "potrf (" library ")", "geqrf (" library ")", \
            "orgqr (" library ")", "gesvd (" library ")", "syevd (" library ")"                     \
    }

static const char *const lapack_labels[] = LABELS("LAPACK"), *const cusolver_labels[] = LABELS("cuSOLVER");

bool dense_configure(DenseLibraries *libraries, const DeviceInfo *info, Error *error) {
    const char *choice = environment_get("LUA_GPU_SOLVER");
    choice = choice ? choice : "";
    const bool is_off = strcmp(choice, "off") == 0, is_lapack = strcmp(choice, "lapack") == 0;
    const bool is_cuda = info->backend == BACKEND_CUDA, is_cusolver = strcmp(choice, "cusolver") == 0;
    *libraries = (DenseLibraries){.allows_lapack = !is_off && !(is_cusolver && is_cuda),
                                  .allows_cusolver = is_cuda && !is_off && !is_lapack,
                                  .is_chosen = is_lapack || (is_cusolver && is_cuda)};
    return !*choice || is_off || is_lapack || is_cusolver ||
           error_set(error, "LUA_GPU_SOLVER must be off, lapack or cusolver, not '%.80s'", choice);
}

/* A library may start threads and register handlers. A lack of memory may pass. */
static bool load(Device *device, bool is_cusolver, Error *error) {
    DenseLibraries *self = &device->dense;
    if (is_cusolver ? self->cusolver.handle != NULL : self->has_lapack)
        return true;
    const ProfileMark mark = profile_mark(device->profiler);
    bool ok = false;
    signals_remember();
    if (is_cusolver) {
        do
            ok = cusolver_open(&self->cusolver, device->context, error);
        while (!ok && pool_make_way(device, error));
        self->lacks_cusolver = !ok && error->kind != ERROR_NO_MEMORY;
    } else {
        ok = self->has_lapack = lapack_load(&self->lapack, error);
        self->lacks_lapack = !ok;
    }
    signals_restore();
    profile_host_work(&mark, ACTIVITY_BUILD, NULL);
    process_renew_exit_handler();
    return ok;
}

typedef enum DenseChoice { CHOICE_NONE, CHOICE_LAPACK, CHOICE_CUSOLVER } DenseChoice;

static DenseChoice choose(Device *device, const DenseTask *task) {
    const DenseLibraries *self = &device->dense;
    Error ignored;
    for (int is_last = 0; is_last < 2; is_last++) {
        if (self->allows_cusolver && !self->lacks_cusolver &&
            (is_last || task->m * task->n >= CUSOLVER_LEAST_ELEMENTS) && load(device, true, &ignored))
            return CHOICE_CUSOLVER;
        if (self->allows_lapack && !self->lacks_lapack && load(device, false, &ignored))
            return CHOICE_LAPACK;
    }
    return CHOICE_NONE;
}

bool dense_has_library(Device *device, const DenseTask *task, bool *has_library, Error *error) {
    if (!device_ready(device, error))
        return false;
    *has_library = choose(device, task) != CHOICE_NONE;
    return true;
}

static uint64_t count_bytes(Buffer *const *buffers) {
    uint64_t bytes = 0;
    for (int i = 0; i < DENSE_OPERANDS; i++)
        bytes += buffers[i] ? buffers[i]->size : 0;
    return bytes;
}

/* For work on the buffers' own memory. The routines that give only values also overwrite the matrix. */
static bool admit(const DenseTask *task, Buffer *const *buffers, Error *error) {
    for (int i = 0; i < DENSE_OPERANDS; i++) {
        const unsigned access = (dense_operand(task, i).is_read ? ACCESS_READ : 0) | ACCESS_WRITE;
        if (buffers[i] &&
            !(buffer_admit(buffers[i], access, error) && buffer_admit_write(buffers[i], access, error)))
            return false;
    }
    return true;
}

static void note_writes(const DenseTask *task, Buffer *const *buffers) {
    for (int i = 0; i < DENSE_OPERANDS; i++) {
        if (dense_operand(task, i).is_written)
            buffer_note_use(buffers[i], ACCESS_WRITE | ACCESS_WHOLE);
    }
    buffers[0]->device->stats.launches++;
}

/* The native device's memory is the host's. */
static bool run_in_place(const DenseTask *task, Buffer *const *buffers, DenseFailure *failure, Error *error) {
    Device *device = buffers[0]->device;
    if (!admit(task, buffers, error) || !queue_make_room(device, error))
        return false;
    void *operands[DENSE_OPERANDS];
    for (int i = 0; i < DENSE_OPERANDS; i++)
        operands[i] = buffers[i] ? buffers[i]->block->memory : NULL;
    const DeviceWork work = {ACTIVITY_KERNEL, .label.name = lapack_labels[task->routine],
                             .bytes = count_bytes(buffers)};
    const ProfileMark mark = profile_mark(device->profiler);
    if (!profile_before_work(device, error) ||
        !profile_after_work(device, &mark, &work,
                            lapack_run(&device->dense.lapack, task, operands, failure, error)))
        return false;
    note_writes(task, buffers);
    return true;
}

static bool run_on_copies(const DenseTask *task, Buffer *const *buffers, DenseFailure *failure,
                          Error *error) {
    Device *device = buffers[0]->device;
    void *copies[DENSE_OPERANDS] = {0};
    bool ok = true;
    for (int i = 0; i < DENSE_OPERANDS && ok; i++) {
        if (!buffers[i])
            continue;
        copies[i] = malloc(buffers[i]->size);
        if (!copies[i])
            ok = error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for %zu bytes",
                                buffers[i]->size);
        else if (dense_operand(task, i).is_read)
            ok = buffer_read(buffers[i], 0, buffers[i]->size, copies[i], error);
    }
    if (ok) {
        const ProfileMark mark = profile_mark(device->profiler);
        ok = lapack_run(&device->dense.lapack, task, copies, failure, error);
        profile_host_work(&mark, ACTIVITY_KERNEL, lapack_labels[task->routine]);
    }
    for (int i = 0; i < DENSE_OPERANDS; i++) {
        if (ok && failure->matrix == 0 && dense_operand(task, i).is_written)
            ok = buffer_write(buffers[i], 0, buffers[i]->size, copies[i], error);
        free(copies[i]);
    }
    return ok;
}

static bool read_infos(Buffer *infos, DenseFailure *failure, Error *error) {
    enum { AT_ONCE = 1024 };
    int values[AT_ONCE];
    const size_t count = infos->size / sizeof(int);
    for (size_t at = 0; at < count && failure->info == 0; at++) {
        const size_t piece = count - at < AT_ONCE ? count - at : AT_ONCE;
        if (at % AT_ONCE == 0 && !buffer_read(infos, at * sizeof(int), piece * sizeof(int), values, error))
            return false;
        failure->info = values[at % AT_ONCE];
        failure->matrix = failure->info != 0 ? (int64_t)at + 1 : 0;
    }
    return failure->info >= 0 || error_set(error, "cuSOLVER has refused its argument %d", -failure->info);
}

/* Not every routine is documented to write its `info` when all is well, so those start at 0. */
static bool submit(const DenseTask *task, Buffer *const *buffers, Buffer *infos, const CusolverMemory *memory,
                   Error *error) {
    Device *device = infos->device;
    const int zero = 0;
    if (!buffer_fill(infos, 0, infos->size, &zero, sizeof zero, error) || !queue_make_room(device, error))
        return false;
    const DeviceWork work = {ACTIVITY_KERNEL, .label.name = cusolver_labels[task->routine],
                             .bytes = count_bytes(buffers)};
    const ProfileMark mark = profile_mark(device->profiler);
    signals_remember();
    const bool ok =
        profile_before_work(device, error) &&
        profile_after_work(device, &mark, &work,
                           cusolver_run(&device->dense.cusolver, device->context, task, memory, error));
    signals_restore();
    if (ok)
        note_writes(task, buffers);
    return ok;
}

/* Until `*has_begun`, the operands are as they were, and LAPACK may take over. */
static bool run_by_cusolver(const DenseTask *task, Buffer *const *buffers, DenseFailure *failure,
                            bool *has_begun, Error *error) {
    Device *device = buffers[0]->device;
    if (!admit(task, buffers, error))
        return false;
    CusolverMemory memory = {0};
    for (int i = 0; i < DENSE_OPERANDS; i++)
        memory.operands[i] = buffers[i] ? buffers[i]->block->memory : NULL;
    const size_t size = task->is_double ? sizeof(double) : sizeof(float);
    Buffer *work = NULL, *infos = NULL;
    bool ok = cusolver_plan(&device->dense.cusolver, device->context, task, &memory, error) &&
              buffer_create(device, (size_t)memory.work_count * size, &work, error) &&
              buffer_create(device, (size_t)task->count * sizeof(int), &infos, error);
    if (ok) {
        *has_begun = true;
        memory.work = work->block->memory;
        memory.infos = infos->block->memory;
        ok = submit(task, buffers, infos, &memory, error) && read_infos(infos, failure, error);
    }
    buffer_release(work);
    buffer_release(infos);
    return ok;
}

/* A library that was missing before is tried again, which also gives the reason. */
static bool load_or_explain(Device *device, DenseChoice *choice, Error *error) {
    const DenseLibraries *self = &device->dense;
    if (!self->allows_lapack && !self->allows_cusolver)
        return error_set(error, "this needs LAPACK or cuSOLVER, and LUA_GPU_SOLVER is off");
    *choice = self->allows_lapack ? CHOICE_LAPACK : CHOICE_CUSOLVER;
    return load(device, !self->allows_lapack, error);
}

bool dense_run(const DenseTask *task, Buffer *const *buffers, DenseFailure *failure, Error *error) {
    Device *device = buffers[0]->device;
    *failure = (DenseFailure){0};
    if (!device_ready(device, error) || !device_sync(device, error))
        return false;
    DenseChoice choice = choose(device, task);
    if (choice == CHOICE_NONE && !load_or_explain(device, &choice, error))
        return false;
    if (choice == CHOICE_CUSOLVER) {
        bool has_begun = false;
        Error ignored;
        if (run_by_cusolver(task, buffers, failure, &has_begun, error))
            return true;
        if (has_begun || !device->dense.allows_lapack || !load(device, false, &ignored))
            return false;
    }
    return device->info.backend == BACKEND_NATIVE ? run_in_place(task, buffers, failure, error)
                                                  : run_on_copies(task, buffers, failure, error);
}
