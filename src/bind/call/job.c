#include "bind/call/job.h"

#include "bind/call/lazy.h"

#include <string.h>

void job_begin(Job *job, lua_State *L, State *state, const char *file, const char *function, const char *name,
               Device *device, DType float_dtype) {
    Call *call = &job->call;
    library_begin_call(call, L, state, MODE_EACH, file, function);
    call->name = name;
    call->device = device;
    if (float_dtype != DTYPE_NONE && dtype_table[float_dtype].is_float)
        call->settings.float_dtype = (uint8_t)float_dtype;
    lua_createtable(L, 0, 8);
    job->table = call->first_operand = lua_gettop(L);
    call->operands[call->settings.operand_count++] = NULL;
}

void job_set_integer(const Job *job, const char *field, int64_t value) {
    compat_push_integer(job->call.L, value);
    lua_setfield(job->call.L, job->table, field);
}

void job_set_text(const Job *job, const char *field, const char *text) {
    lua_pushstring(job->call.L, text);
    lua_setfield(job->call.L, job->table, field);
}

void job_set_value(const Job *job, const char *field, int index) {
    if (index == 0)
        return;
    lua_pushvalue(job->call.L, index);
    lua_setfield(job->call.L, job->table, field);
}

void job_read(Job *job, int source, int count, int first, int end) {
    call_fuse(&job->call, &job->fusion, job->table, source, count);
    fusion_set_axes(&job->fusion, first, end);
}

static void launch(Job *job) {
    const int count = call_run(&job->call);
    if (count > 0)
        lua_replace(job->call.L, job->call.function);
    lua_settop(job->call.L, job->call.function - 1 + count);
}

void job_launch_blocks(Job *job, Grid grid) {
    job->call.settings.mode = MODE_KERNEL;
    job->call.settings.is_cooperative = true;
    call_set_grid(&job->call, grid);
    launch(job);
}

static void set_shape(Job *job, Mode mode, int rank, const int64_t *shape) {
    job->call.settings.mode = (uint8_t)mode;
    job->call.rank = rank;
    memcpy(job->call.shape, shape, (size_t)rank * sizeof *shape);
}

void job_launch_each(Job *job, int rank, const int64_t *shape) {
    set_shape(job, MODE_EACH, rank, shape);
    launch(job);
}

Array *job_generate(Job *job, int rank, const int64_t *shape, DType dtype) {
    set_shape(job, MODE_GENERATE, rank, shape);
    job->call.settings.dtypes[job->call.settings.dtype_count++] = (uint8_t)dtype;
    launch(job);
    return array_test(job->call.L, job->call.state, -1);
}

FoldShape job_classify(Job *job) {
    set_shape(job, MODE_GENERATE, 1, &(int64_t){1});
    const FoldShape shape = call_find_kernel(&job->call)->compiled.fold;
    lua_settop(job->call.L, job->call.function - 1);
    return shape;
}
