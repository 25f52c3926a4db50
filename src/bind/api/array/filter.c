/* a:filter. */
#include "bind/api/array/fold.h"
#include "bind/api/parts.h"
#include "bind/call/job.h"
#include "bind/call/lazy.h"

enum { ARRAY = 1, FUNCTION, FLAGS };

static int filter(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, FUNCTION, "a:filter(fn)");
    const Array *array = array_peek(L, state, ARRAY);
    Device *device = array_device(array);
    const int64_t count = array_count(array);
    function_check(L, state, FUNCTION, "a:", "filter");
    if (count == 0) {
        array_push_new(L, state, device, array->dtype, 1, &count);
        return 1;
    }
    Job job;
    job_begin(&job, L, state, "filter", "test", "filter", device, DTYPE_NONE);
    job_set_value(&job, "fn", FUNCTION);
    job_read(&job, ARRAY, 1, 0, array->rank);
    job_generate(&job, 1, &count, DTYPE_BOOL);

    lazy_push_converted(L, state, FLAGS, DTYPE_INT64);
    const int ones = lua_gettop(L);
    lua_pushinteger(L, 0);
    const Fold counting = {L, state, "filter", "add", DTYPE_INT64, .init = ones + 1, .dimension = FOLD_ALL};
    FoldPlan plan;
    const Array *ends = fold_running_totals(&counting, ones, &plan);
    const int ends_index = lua_gettop(L);
    int64_t kept = 0;
    Error error;
    if (!buffer_read(ends->buffer, array_bytes(ends) - sizeof kept, sizeof kept, &kept, &error))
        state_raise(L, &error);

    array_push_new(L, state, device, array->dtype, 1, &kept);
    if (kept > 0) {
        job_begin(&job, L, state, "filter", plan.threads == 1 ? "pack_run" : "pack_tile", "filter", device,
                  DTYPE_NONE);
        job_set_value(&job, "flags", FLAGS);
        job_set_value(&job, "ends", ends_index);
        job_set_value(&job, "results", ends_index + 1);
        job_set_integer(&job, "chunks", plan.chunks);
        job_set_integer(&job, "rounds", plan.rounds);
        job.repeats_use = true;
        job_read(&job, ARRAY, 1, 0, array->rank);
        job_launch_blocks(&job, grid_along_line((size_t)plan.chunks, (size_t)plan.threads));
    }
    lua_replace(L, FUNCTION);
    array_free_from(L, state, FLAGS);
    return 1;
}

void filter_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"filter", filter}, {NULL, NULL}};
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
