/* The library's own kernels in kernels/NAME.lua, which are translated like a user's. */
#ifndef LUA_GPU_BIND_LIBRARY_H
#define LUA_GPU_BIND_LIBRARY_H

#include "bind/run.h"

/* Begins a call of a function of that file, which it pushes. */
void library_begin_call(Call *call, lua_State *L, State *state, Mode mode, const char *file,
                        const char *function);

/* One launch of such a kernel. Its first parameter is a table, `job`, whose fields it reads like captures. It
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
/* The kernel is translated for each text. */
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
/* Launches nothing: the dtype that the function's result has by itself. */
DType job_result_dtype(Job *job);

void job_push_zeros(lua_State *L, State *state, Device *device, DType dtype, int rank, const int64_t *shape);
/* Pops the values from `first` on, and frees the arrays among them. */
void job_free_from(lua_State *L, State *state, int first);

/* Whether work on the device is best spread as for a CPU. */
bool library_plans_for_cpu(const State *state, const Device *device);

#endif
