/* Launching one of the library's own kernels. */
#ifndef LUA_GPU_BIND_CALL_JOB_H
#define LUA_GPU_BIND_CALL_JOB_H

#include "bind/call/library.h"

/* The kernel's first parameter is a table, `job`, whose fields it reads like captures. It
 * runs unchecked, but for expressions and what it invokes.
 *
 * A job lives on the stack from job_begin until it is launched. */
typedef struct Job {
    Call call;
    Fusion fusion;
    int table;
} Job;

/* `name` is what profiles show. A `float_dtype` that is no float leaves the choice to the arrays. */
void job_begin(Job *job, lua_State *L, State *state, const char *file, const char *function, const char *name,
               Device *device, DType float_dtype);
void job_set_integer(const Job *job, const char *field, int64_t value);
/* The kernel is translated for each text. For NULL, the field stays nil. */
void job_set_text(const Job *job, const char *field, const char *text);
/* The value at an absolute `index`; for 0, the field stays nil. */
void job_set_value(const Job *job, const char *field, int index);
/* Makes the `count` arrays from `source` on, which may be pending and are broadcast together, what the
 * kernel's `element` gives. Their dimensions from `first` to before `end` are its middle axis. */
void job_read(Job *job, int source, int count, int first, int end);

/* As a cooperative kernel. */
void job_launch_blocks(Job *job, Grid grid);
/* The function also gets the indices. */
void job_launch_each(Job *job, int rank, const int64_t *shape);
/* Pushes the function's result for each element, as that dtype. A failure names its element. */
Array *job_generate(Job *job, int rank, const int64_t *shape, DType dtype);
/* Launches nothing: what the function's call of `classify` finds. */
FoldShape job_classify(Job *job);

#endif
