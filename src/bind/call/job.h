/* Launching one of the library's own kernels. */
#ifndef LUA_GPU_BIND_CALL_JOB_H
#define LUA_GPU_BIND_CALL_JOB_H

#include "bind/call/library.h"

/* A launch as plain data. The kernel's first parameter is a table, `job`, whose fields it reads like
 * captures.
 *
 *     job_run(&(Job){.L = L, .state = state, .file = "move", .function = "gather", .name = "gather",
 *                    .float_dtype = DTYPE_NONE, .table = 1, .mode = MODE_EACH, .rank = 1, .shape = {count}});
 */
typedef struct Job {
    lua_State *L;
    State *state;
    const char *file, *function; /* in kernels/lua/ */
    const char *name;            /* which profiles show */
    Device *device;              /* or NULL, which leaves it to the arrays */
    DType float_dtype;           /* one that is no float leaves it to the arrays */
    int table;                   /* the place of `job` on the stack */
    bool is_checked;             /* otherwise only expressions and the functions that it invokes are */

    /* The `source_count` arrays from `source` on, which may be pending and are broadcast together, are what
     * the kernel's `element` gives. Their dimensions from `first_along` to before `end_along` are its middle
     * axis. */
    int source, source_count, first_along, end_along;
    bool repeats_use; /* it is an algorithm's second pass over them */

    /* MODE_KERNEL runs a cooperative kernel over the grid. MODE_EACH and MODE_GENERATE also give the function
     * the indices of the shape, and the latter stores its results as `dtype`. */
    Mode mode;
    Grid grid;
    int rank;
    int64_t shape[MAX_RANK];
    DType dtype;
} Job;

/* Pushes the result of a MODE_GENERATE, and gives the number of results. */
int job_run(const Job *job);
/* Launches nothing, and gives what the function's call of `classify` finds. */
FoldShape job_classify(Job job);

#endif
