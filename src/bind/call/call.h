/* This folder runs a Lua function as a kernel. A call takes four steps, each of which only uses those before:
 *
 *     parse    options.c    the arguments become a Call, which nothing changes afterwards
 *     find     dispatch.c   reads the captured values, and picks a cached kernel or translates one
 *     bind     launch.c     computes lazy captures, uploads captured tables, and makes the results
 *     launch   exec/        queues the kernel
 *
 * So a:map(fn, options) is:
 *
 *     call_begin(&call, L, MODE_MAP);
 *     ... a becomes call.work.operands[0] ...
 *     call_set_function(&call, 2);
 *     call_read_options(&call, 3);
 *     return call_run(&call);
 *
 * Any Lua allocation may raise, or run a finalizer that frees an array or pushes a kernel out of the cache.
 * So the stack owns the Lua values that a call uses, and its Hold owns the rest. Places on the stack are
 * absolute. */
#ifndef LUA_GPU_BIND_CALL_CALL_H
#define LUA_GPU_BIND_CALL_CALL_H

#include "bind/values/capture.h"
#include "runtime/launch.h"

/* Calls nest, since one may have to compute a lazy array first. */
enum { MAX_SPARE_HOLDS = 4 };

/* Where launches take their streams of random numbers from. */
typedef struct Randomness {
    uint64_t seed, taken;
    int host_random; /* reference to math.random, until there is a seed; then LUA_NOREF */
} Randomness;

typedef struct RunState {
    KernelCache kernels;
    ForcedSchedule forced;
    Randomness random;
    int library_files;                /* reference to a table of those that have been loaded */
    int spare_holds[MAX_SPARE_HOLDS]; /* references to the first `spare_count`, and then to false */
    int spare_count;
} RunState;

/* hold.c */

enum { MAX_HELD_BUFFERS = MAX_OPERANDS + MAX_RESULTS + LAUNCH_MAX_ARGUMENTS };

/* The owner of all that a call borrows. It is a userdata, so the collector lets go if the call raises. */
typedef struct Hold {
    int place; /* on the stack */
    Kernel *kernel;
    int buffer_count;
    Buffer *buffers[MAX_HELD_BUFFERS];
    /* The memory of a translation that is under way. */
    Arena scratch;
    Captured *values;
    int capacity;
} Hold;

Hold *hold_push(lua_State *L, RunState *run);
/* Takes over a reference to the kernel, which may be NULL, and drops the one before. */
void hold_set_kernel(Hold *hold, Kernel *kernel);
void hold_clear_translation(Hold *hold);
/* Lets go of everything, and leaves the hold to a later call, which so allocates nothing. */
void hold_release(lua_State *L, RunState *run, Hold *hold);

/* If the buffer's array is freed meanwhile, the runtime refuses the launch. */
static inline void hold_buffer(Hold *hold, Buffer *buffer) {
    hold->buffers[hold->buffer_count++] = buffer_retain(buffer);
}

/* A call may need a kernel for each field of its `out`, besides its own and a spare. */
enum { MAX_PREPARED_KERNELS = 3 + MAX_RESULTS };

/* The kernels that a call would launch, with a reference to each. It lies in a userdata. */
typedef struct Preparation {
    const int *tag;
    int count;
    Kernel *kernels[MAX_PREPARED_KERNELS];
} Preparation;

/* options.c */

typedef struct Call {
    lua_State *L;
    State *state;
    int function, first_operand,
        first_out;   /* places on the stack; operands and outs each follow one another */
    int records_out; /* the place of an 'out' that is gpu.records, or 0 */
    bool is_lazy;
    Preparation *preparation; /* if set, the call only starts its builds, and its results hold nothing */
    Hold *hold;               /* if parsing has needed one, as a fused call does; else NULL */
    Work work;
} Call;

Call *call_begin(Call *call, lua_State *L, Mode mode);
/* Replaces a string by the function that it spells. Messages name the caller after the prefix. */
void function_check(lua_State *L, State *state, int index, const char *prefix, const char *caller);
void call_set_function(Call *call, int index);
void call_set_grid(Call *call, Grid grid);
/* Takes nil or none. May push. */
void call_read_options(Call *call, int index);
/* Makes the call a survey or a part, if the group's hook has asked for one. */
void call_take_order(Call *call);

/* dispatch.c */

/* Launches, and pushes the results as arrays. Gives their number. */
int call_run(const Call *call);

/* survey.c */

/* Pushes the survey of a call on a group, and then its results, which have no elements yet. Gives how many
 * values that is, or 0 if the call is for another device. */
int call_survey(const Call *call);

/* random.c */

void random_open(lua_State *L, RunState *run);
/* It may call the host's generator, and so run finalizers. */
uint64_t run_take_stream(lua_State *L, RunState *run);

#endif
