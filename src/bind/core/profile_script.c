/* LUA_GPU_PROFILE: a profile of the whole script, which ends with the state or the process. */
#include "bind/core/class.h"
#include "os/environment.h"

#include <stdlib.h>
#include <string.h>

static bool is_later_rank(const DeviceList *list) {
    for (int i = 0; i < list->count; i++) {
        if (list->devices[i]->info.rank > 1)
            return true;
    }
    return false;
}

static void report_script(State *state) {
    Profile *profile = &state->profiling.script;
    if (!profile->is_open)
        return;
    profile_close(&state->profiler, profile);
    /* A forked child would report its parent's work as well, and the ranks of a job would mix their lines. */
    const bool is_due = state->profiling.forks == process_fork_count() && !is_later_rank(&state->devices);
    const char *table = is_due ? profile_text(profile) : NULL;
    (void)fflush(stdout);
    if (table)
        (void)fprintf(stderr, "lua-gpu: the profile of this script\n%s\n", table);
    profile_free(profile);
}

/* Another thread may be in the middle of using its state. */
static void report_at_exit(void *state, bool is_own_thread) {
    if (is_own_thread)
        report_script(state);
}

void profile_shut(State *state) {
    if (state->profiling.script.is_open)
        process_unwatch(&state->profiling.exit_watch);
    report_script(state);
    while (state->profiler.profiles)
        profile_close(&state->profiler, state->profiler.profiles);
}

void profile_script_open(lua_State *L, State *state) {
    const char *setting = environment_get("LUA_GPU_PROFILE");
    if (!setting || strcmp(setting, "0") == 0)
        return;
    if (strcmp(setting, "1") != 0)
        check_fail(L, "LUA_GPU_PROFILE must be 1 or 0, not '%.80s'", setting);
    process_watch_forks();
    state->profiling.forks = process_fork_count();
    profile_open(&state->profiler, &state->profiling.script, false);
    process_watch(&state->profiling.exit_watch, report_at_exit, state);
}
