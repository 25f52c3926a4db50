#include "driver/mpi/world.h"

#include "os/process.h"
#include "os/signals.h"
#include "os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>

static MpiWorld world;
static atomic_bool is_claimed;
static _Thread_local bool is_own_thread;
static bool is_started_by_us, is_open;
static unsigned forks;
static Error refusal; /* of the first call, if it has failed */

/* Slurm lets the other ranks run on when one only exits. A launcher that is told to abort may drop output
 * that it has not yet read, so it gets a moment for that. */
static void abort_job(int status) {
    enum { TIME_FOR_OUTPUT = 200000000 };
    (void)fflush(NULL);
    thread_sleep(TIME_FOR_OUTPUT);
    (void)world.library.api.MPI_Abort(world.library.constants.comm_world, status);
}

static void leave(void) {
    if (!is_open || world.comm == 0)
        return;
    (void)fflush(NULL);
    if (mpi_exchanges_end(&world)) {
        (void)world.library.api.MPI_Comm_free(&world.comm);
    } else if (world.size > 1) {
        (void)fprintf(stderr, "lua-gpu: %s\n", world.failure.message);
        abort_job(EXIT_FAILURE);
    }
    world.comm = 0;
}

/* The status is 0 on a system that does not tell it. The others then learn of a failure at their next
 * collective. */
static void end_at_exit(int status) {
    int is_finalized = 0;
    if (forks != process_fork_count() || world.library.api.MPI_Finalized(&is_finalized) != 0 || is_finalized)
        return;
    if (status != 0 && world.size > 1) {
        abort_job(status);
    } else if (is_started_by_us) {
        leave();
        (void)world.library.api.MPI_Finalize();
    }
}

static int copy_nothing(MpiHandle comm, int key, void *extra, void *value, void *copy, int *has_copy) {
    (void)comm, (void)key, (void)extra, (void)value, (void)copy;
    *has_copy = 0;
    return 0;
}

static int leave_at_finalize(MpiHandle comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    leave();
    return 0;
}

static bool check(int status, Error *error) {
    return mpi_library_check(&world.library, status, error);
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while all of MPI still works. */
static bool watch_finalize(Error *error) {
    const MpiFunctions *api = &world.library.api;
    int key = 0;
    return check(api->MPI_Comm_create_keyval(copy_nothing, leave_at_finalize, &key, NULL), error) &&
           check(api->MPI_Comm_set_attr(world.library.constants.comm_self, key, NULL), error);
}

static bool start(Error *error) {
    const MpiFunctions *api = &world.library.api;
    int is_started = 0, is_finalized = 0;
    (void)api->MPI_Initialized(&is_started);
    (void)api->MPI_Finalized(&is_finalized);
    if (is_finalized)
        return error_set(error, "MPI has been finalized");
    if (is_started)
        return watch_finalize(error);
    /* An MPI that knows of GPUs may start their drivers. */
    signals_remember();
    const int status = api->MPI_Init_thread(NULL, NULL, world.library.constants.thread_serialized, &(int){0});
    signals_restore();
    is_started_by_us = status == 0;
    return is_started_by_us ||
           error_set(error, "%.1000s has failed to start, with status %d", world.library.name, status);
}

static bool open_world(Error *error) {
    const MpiFunctions *api = &world.library.api;
    const MpiConstants *constants = &world.library.constants;
    process_watch_forks();
    forks = process_fork_count();
    if (!mpi_library_open(&world.library, error) || !start(error))
        return false;
    process_at_exit(end_at_exit);
    return check(api->MPI_Comm_size(constants->comm_world, &world.size), error) &&
           mpi_library_check_size(&world.library, world.size, error) &&
           check(api->MPI_Comm_dup(constants->comm_world, &world.comm), error) &&
           check(api->MPI_Comm_set_errhandler(world.comm, constants->errors_return), error) &&
           check(api->MPI_Comm_rank(world.comm, &world.rank), error) &&
           check(api->MPI_Get_processor_name(world.machine, &(int){0}), error);
}

MpiWorld *mpi_world_get(Error *error) {
    if (!is_own_thread && !atomic_exchange(&is_claimed, true)) {
        is_own_thread = true;
        is_open = open_world(&refusal);
    }
    if (!is_own_thread)
        error_format(error, ERROR_GENERAL, "only the thread that has first used MPI may use it");
    else if (forks != process_fork_count())
        error_format(error, ERROR_GENERAL, "this process was forked from a rank, and cannot use its MPI");
    else if (!is_open)
        *error = refusal;
    else
        return &world;
    return NULL;
}
