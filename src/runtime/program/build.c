#include "runtime/program/build.h"

#include "os/process.h"
#include "os/signals.h"

#include <stdlib.h>
#include <string.h>

/* NVRTC recurses deeply, and some systems give a thread far less stack than the main one has. */
enum { STACK_BYTES = 16 << 20 };

static const char *copy_text(char **room, const char *text) {
    const size_t size = strlen(text) + 1;
    const char *copy = memcpy(*room, text, size);
    *room += size;
    return copy;
}

Build *build_new(Runner runner, const DriverSource *source) {
    const char *folder = source->cache_folder;
    const size_t size =
        strlen(source->text) + 1 + strlen(source->entry) + 1 + (folder ? strlen(folder) + 1 : 0);
    Build *build = malloc(sizeof *build + size);
    if (!build)
        return NULL;
    *build = (Build){.runner = runner, .source = *source};
    char *room = build->texts;
    build->source.text = copy_text(&room, source->text);
    build->source.entry = copy_text(&room, source->entry);
    build->source.cache_folder = folder ? copy_text(&room, folder) : NULL;
    return build;
}

static void run(void *data) {
    Build *build = data;
    build->has_run = true;
    build->has_succeeded = build->runner.driver->build(build->runner.context, &build->source, NULL, 0,
                                                       &build->kernel, &build->max_block, &build->error);
}

/* The signals are kept from this thread, so that a fork never finds another one inside their lock. */
void build_start(Build *build) {
    signals_remember();
    build->gate = NULL;
    build->forks = process_fork_count();
    build->is_started = thread_start(&build->thread, STACK_BYTES, run, build);
    if (!build->is_started)
        signals_restore();
}

static void ready_for_launch(Build *build) {
    const Driver *driver = build->runner.driver;
    size_t *block = build->rehearsal.grid.block;
    if (block[1] * block[2] == 1 && block[0] > (size_t)build->max_block && build->max_block > 0)
        block[0] = (size_t)build->max_block;
    if (driver->rehearse && grid_volume(build->rehearsal.grid.groups) > 0)
        driver->rehearse(build->runner.context, build->kernel, &build->rehearsal);
    if (build->saves)
        build->saved = driver->save(build->runner.context, build->kernel, &build->saved_size);
}

/* The script may never ask for the outcome, so the thread itself gives the host its signals back. */
static void run_behind(void *data) {
    Build *build = data;
    if (gate_enter(build->gate, &build->turn)) {
        signals_remember();
        run(build);
        if (build->has_succeeded)
            ready_for_launch(build);
        signals_restore();
        gate_leave(build->gate);
    }
    build->is_done = true;
}

void build_start_behind(Build *build, Gate *gate, const Rehearsal *rehearsal, bool saves) {
    build->gate = gate;
    build->rehearsal = *rehearsal;
    build->saves = saves;
    build->is_done = false;
    build->forks = process_fork_count();
    gate_join(gate, &build->turn);
    build->is_started = thread_start(&build->thread, STACK_BYTES, run_behind, build);
    if (build->is_started)
        return;
    gate_hurry(gate, &build->turn);
    if (gate_enter(gate, &build->turn))
        gate_leave(gate);
}

bool build_is_running(const Build *build) {
    return build->is_started && build->forks == process_fork_count() && !build->is_done;
}

/* A forked child has no such thread, and cannot trust what it left. */
bool build_join(Build *build) {
    if (!build->is_started)
        return false;
    const bool has_thread = build->forks == process_fork_count();
    if (has_thread && build->gate)
        gate_hurry(build->gate, &build->turn);
    if (has_thread)
        thread_join(&build->thread);
    else
        build->saved = NULL;
    build->is_started = false;
    if (!build->gate)
        signals_restore();
    const bool has_outcome = has_thread && build->has_run;
    build->has_run = false;
    return has_outcome;
}
