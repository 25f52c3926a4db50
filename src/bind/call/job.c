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
