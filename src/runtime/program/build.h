/* A build from source that may run on a thread of its own. Only the driver's calls run there. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_BUILD_H
#define LUA_GPU_RUNTIME_PROGRAM_BUILD_H

#include "driver/driver.h"
#include "runtime/program/gate.h"

#include <stdatomic.h>

typedef struct Build {
    Runner runner;
    DriverSource source;
    bool is_started;
    unsigned forks; /* of the process when the thread started */
    Thread thread;

    /* Of a build in the background, which nothing may ever wait for. The gate is NULL for any other. */
    Gate *gate;
    Turn turn;
    Rehearsal rehearsal;
    bool saves;
    atomic_bool is_done;

    /* The thread owns these until build_join. */
    bool has_run, has_succeeded;
    void *saved; /* what the driver's `save` gave, for the caller to free */
    size_t saved_size;
    DriverKernel *kernel;
    int max_block;
    Error error;

    char texts[]; /* of the source */
} Build;

/* Copies a source that has an entry. The caller frees the result, which is NULL if the host has no memory. */
Build *build_new(Runner runner, const DriverSource *source);
/* Leaves the build as it was if no thread is to be had. */
void build_start(Build *build);
/* Does so in the background, where the thread also does what the first launch and saving would need. */
void build_start_behind(Build *build, Gate *gate, const Rehearsal *rehearsal, bool saves);
/* Whether build_join would have to wait. */
bool build_is_running(const Build *build);
/* Waits for the thread, and says whether there was one to give an outcome. The build may then start again. */
bool build_join(Build *build);

#endif
