#include "bind/call/job.h"

#include "bind/call/dispatch.h"
#include "bind/call/lazy.h"

static void make_call(const Job *job, Call *call, Fusion *fusion) {
    Work *work = &call->work;
    library_begin_call(call, job->L, job->state, job->mode, job->file, job->function);
    work->name = job->name;
    work->device = job->device;
    work->settings.unchecked = !job->is_checked;
    if (job->float_dtype != DTYPE_NONE && dtype_table[job->float_dtype].is_float)
        work->settings.float_dtype = (uint8_t)job->float_dtype;
    if (job->mode == MODE_GENERATE && job->dtype != DTYPE_NONE)
        work->settings.dtypes[work->settings.dtype_count++] = (uint8_t)job->dtype;
    work->rank = job->rank;
    memcpy(work->shape, job->shape, sizeof work->shape);
    if (job->mode == MODE_KERNEL)
        call_set_grid(call, job->grid);
    call->first_operand = job->table;
    work->operands[work->settings.operand_count++] = NULL;
    if (job->source_count == 0)
        return;
    call_fuse(call, fusion,
              (FusedValues){.first = job->source,
                            .count = job->source_count,
                            .leading = job->table,
                            .repeats_use = job->repeats_use});
    fusion_set_axes(fusion, job->first_along, job->end_along);
}

int job_run(const Job *job) {
    Call call;
    Fusion fusion;
    make_call(job, &call, &fusion);
    const int count = call_run(&call);
    if (count > 0)
        lua_replace(job->L, call.function);
    lua_settop(job->L, call.function - 1 + count);
    return count;
}

FoldShape job_classify(Job job) {
    Call call;
    Fusion fusion;
    Dispatch dispatch;
    job.mode = MODE_GENERATE;
    job.rank = 1;
    job.shape[0] = 1;
    job.dtype = DTYPE_NONE;
    make_call(&job, &call, &fusion);
    const FoldShape shape = dispatch_find(&dispatch, &call)->compiled.fold;
    dispatch_end(&dispatch);
    lua_settop(job.L, call.function - 1);
    return shape;
}

void job_begin(Job *job, lua_State *L, State *state, const char *file, const char *function, const char *name,
               Device *device, DType float_dtype) {
    luaL_checkstack(L, LUA_MINSTACK, "no room for a library kernel");
    lua_createtable(L, 0, 8);
    *job = (Job){.L = L,
                 .state = state,
                 .file = file,
                 .function = function,
                 .name = name,
                 .device = device,
                 .float_dtype = float_dtype,
                 .table = lua_gettop(L)};
}

void job_set_integer(const Job *job, const char *field, int64_t value) {
    compat_push_integer(job->L, value);
    lua_setfield(job->L, job->table, field);
}

void job_set_text(const Job *job, const char *field, const char *text) {
    lua_pushstring(job->L, text);
    lua_setfield(job->L, job->table, field);
}

void job_set_value(const Job *job, const char *field, int index) {
    if (index == 0)
        return;
    lua_pushvalue(job->L, index);
    lua_setfield(job->L, job->table, field);
}

void job_read(Job *job, int source, int count, int first, int end) {
    job->source = source;
    job->source_count = count;
    job->first_along = first;
    job->end_along = end;
}

static void launch(const Job *job) {
    const int count = job_run(job);
    if (count > 0)
        lua_replace(job->L, job->table);
    lua_settop(job->L, job->table - 1 + count);
}

void job_launch_blocks(Job *job, Grid grid) {
    job->mode = MODE_KERNEL;
    job->grid = grid;
    launch(job);
}

static void set_shape(Job *job, Mode mode, int rank, const int64_t *shape) {
    job->mode = mode;
    job->rank = rank;
    memcpy(job->shape, shape, (size_t)rank * sizeof *shape);
}

void job_launch_each(Job *job, int rank, const int64_t *shape) {
    set_shape(job, MODE_EACH, rank, shape);
    launch(job);
}

Array *job_generate(Job *job, int rank, const int64_t *shape, DType dtype) {
    set_shape(job, MODE_GENERATE, rank, shape);
    job->dtype = dtype;
    launch(job);
    return array_test(job->L, job->state, -1);
}
