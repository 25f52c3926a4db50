#include "runtime/blas.h"

#include "os/environment.h"
#include "os/signals.h"
#include "runtime/buffer.h"
#include "runtime/profile/profile.h"

#include <stdlib.h>
#include <string.h>

bool blas_configure(Blas *blas, const DeviceInfo *info, Error *error) {
    static const BlasLibrary *const libraries[] = {&cublas_library, &clblast_library, &opencl_cblas_library,
                                                   &native_cblas_library};
    const char *choice = environment_get("LUA_GPU_BLAS");
    choice = choice ? choice : "";
    *blas = (Blas){.is_chosen = *choice != '\0'};
    bool is_known = !blas->is_chosen || strcmp(choice, "off") == 0;
    for (size_t i = 0; i < sizeof libraries / sizeof(const BlasLibrary *); i++) {
        const BlasLibrary *library = libraries[i];
        const bool is_wanted =
            blas->is_chosen ? strcmp(choice, library->key) == 0 : library->kind == info->kind;
        is_known = is_known || is_wanted;
        if (is_wanted && library->backend == info->backend)
            blas->library = library;
    }
    return is_known ||
           error_set(error, "LUA_GPU_BLAS must be off, cublas, clblast or cblas, not '%.80s'", choice);
}

/* Decides whether to go on without a library that has failed. A lack of memory may pass. */
static bool do_without(Blas *blas, const Error *failure) {
    blas->has_failed = !blas->is_chosen && failure->kind != ERROR_NO_MEMORY;
    return !blas->is_chosen;
}

static bool open_session(Device *device, Error *error) {
    Blas *blas = &device->blas;
    void *session = calloc(1, blas->library->session_size);
    if (!session)
        return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a library");
    const ProfileMark mark = profile_mark(device->profiler);
    bool ok = false;
    do
        ok = blas->library->open(session, device->context, &device->info, blas->is_chosen, error);
    while (!ok && pool_make_way(device, error));
    profile_host_work(&mark, ACTIVITY_BUILD, NULL);
    process_renew_exit_handler();
    if (ok)
        blas->session = session;
    else
        free(session);
    return ok;
}

static bool can_address(const BlasLibrary *library, int64_t rows, int64_t columns) {
    return rows <= INT32_MAX && columns <= INT32_MAX && rows * columns <= library->most_elements;
}

bool blas_choose(Device *device, int64_t count, int64_t rows, int64_t columns, int64_t depth,
                 const BlasLibrary **library, Error *error) {
    Blas *blas = &device->blas;
    const BlasLibrary *own = blas->library;
    *library = NULL;
    if (!own || blas->has_failed || !can_address(own, rows, columns) || !can_address(own, rows, depth) ||
        !can_address(own, depth, columns) ||
        (!blas->is_chosen &&
         (double)(own->has_batches ? count : 1) * (double)rows * (double)columns * (double)depth <
             own->least_work))
        return true;
    if (!device_ready(device, error) || !device_flush(device, error))
        return false;
    if (!blas->session && !open_session(device, error))
        return do_without(blas, error);
    *library = own;
    return true;
}

bool blas_takes(const Blas *blas, DType dtype) {
    return !dtype_table[dtype].is_half ||
           (blas->library && blas->library->has_halves && !blas->refuses[dtype]);
}

static bool submit(Device *device, const BlasProduct *product, Error *error) {
    return device->blas.library->multiply(device->blas.session, device->context, product, error);
}

/* A library builds or loads its kernels in its first call, which a profile should not take for the device's
 * work. So that call is for one element. */
static bool warm_up(Device *device, BlasProduct product, Error *error) {
    product.rows = product.columns = product.depth = product.count = 1;
    const ProfileMark mark = profile_mark(device->profiler);
    signals_remember();
    const bool ok =
        binary_check_compiler(device, device_runner(device), error) && submit(device, &product, error);
    signals_restore();
    device->blas.is_warm[product.dtype] = ok;
    profile_host_work(&mark, ACTIVITY_BUILD, NULL);
    process_renew_exit_handler();
    return ok;
}

static bool submit_timed(Device *device, const BlasProduct *product, Error *error) {
    const int64_t rows = product->rows, columns = product->columns;
    const DeviceWork work = {
        ACTIVITY_KERNEL, .label.name = device->blas.library->label,
        .bytes =
            blas_bytes(product, product->count * (rows + columns) * product->depth) +
            (size_t)(product->count * rows * columns * dtype_table[dtype_computed(product->dtype)].size)};
    if (!device->blas.is_warm[product->dtype] && !warm_up(device, *product, error))
        return false;
    const ProfileMark mark = profile_mark(device->profiler);
    return profile_before_work(device, error) &&
           profile_after_work(device, &mark, &work, submit(device, product, error));
}

/* A library does not stop for a failure that the host has yet to see. The garbage that it may then read does
 * no harm, and its ticket spoils the result. */
bool blas_multiply(Buffer *result, Buffer *a, Buffer *b, BlasProduct product, bool *is_done, Error *error) {
    Device *device = result->device;
    *is_done = false;
    if (!device_ready(device, error) || !device_flush(device, error) ||
        !buffer_admit(a, ACCESS_READ, error) || !buffer_admit(b, ACCESS_READ, error) ||
        !queue_make_room(device, error))
        return false;
    product.a.memory = a->block->memory;
    product.b.memory = b->block->memory;
    product.result = result->block->memory;
    while (device->queue.failed_ticket == 0 && !submit_timed(device, &product, error)) {
        if (pool_make_way(device, error))
            continue;
        if (!dtype_table[product.dtype].is_half || error->kind == ERROR_NO_MEMORY)
            return do_without(&device->blas, error);
        /* An older GPU lacks bfloat16, which says nothing of the library's other products. */
        device->blas.refuses[product.dtype] = true;
        return true;
    }
    device->stats.launches++;
    buffer_note_use(result, ACCESS_WRITE | ACCESS_WHOLE);
    *is_done = true;
    return true;
}
