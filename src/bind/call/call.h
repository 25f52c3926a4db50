/* Running a Lua function as a kernel: what the files of that path share. */
#ifndef LUA_GPU_BIND_CALL_CALL_H
#define LUA_GPU_BIND_CALL_CALL_H

#include "bind/values/array.h"
#include "exec/fusion.h"
#include "exec/kernel.h"

enum { MAX_BUILTINS = 160 };

typedef struct RunState {
    KernelCache kernels;
    bool forces_schedule;
    Schedule schedule;
    uint64_t seed, streams_taken;
    int host_random;   /* reference to math.random, until there is a seed; then LUA_NOREF */
    int library_files; /* reference to a table of those that have been loaded */
    int spare_hold;    /* reference to a Hold, or to false */

    /* For telling functions apart. */
    int known_functions; /* reference to a table with weak keys */
    int tostring;        /* reference */
    bool has_fingerprints;
    uintptr_t fingerprints[MAX_BUILTINS];
    char *dump;
    size_t dump_size, dump_capacity;
} RunState;

/* The device may be NULL. */
Schedule run_schedule_for(const RunState *run, const Device *device);

typedef enum Mode { MODE_RUN_ON_GPU, MODE_MAP, MODE_GENERATE, MODE_EACH, MODE_KERNEL, MODE_TRANSLATE } Mode;

/* The options that choose a kernel. They are hashed as bytes, so there is no padding between them. */
typedef struct Settings {
    int32_t block[GRID_AXES]; /* of a cooperative kernel; 0 if any may be used */
    uint8_t mode, operand_count, out_count, dtype_count;
    uint8_t one_for_all, unchecked, fast, is_cooperative, is_library, is_associative, allows_races;
    uint8_t float_dtype; /* DTYPE_NONE unless given */
    uint8_t dtypes[MAX_RESULTS];
} Settings;

typedef struct Call {
    lua_State *L;
    State *state;
    Settings settings;
    const char *name;
    Device *device; /* if given */
    Language language;
    bool is_lazy;
    bool repeats_use;     /* an algorithm's second pass, which is no reason to store an expression */
    const Fusion *fusion; /* whose operands are the last of the call's; or NULL */

    /* Places on the stack. Operands and outs each follow one another. */
    int function, first_operand, first_out;
    /* NULL for a number or a boolean, and for a table until it has been uploaded. */
    Array *operands[MAX_OPERANDS];
    Array *outs[MAX_RESULTS];
    const Array *stretches_to; /* the shape that `map` broadcasts its result to, if any */
    bool has_tables;
    int uploads;         /* place of the first table's array, once there are any */
    Device *uploaded_to; /* and what they were made for */
    DType uploaded_floats;

    int rank; /* given by `generate` and `each`, and otherwise found from the operands */
    int64_t shape[MAX_RANK];
    Grid grid; /* of a cooperative kernel */
} Call;

/* Whether the function gets its operands as they are, rather than an element of each. */
static inline bool call_passes_whole(const Call *call) {
    return call->settings.is_cooperative || (call->settings.is_library && call->settings.mode != MODE_MAP);
}

/* run_options.c */

Call *call_begin(Call *call, lua_State *L, Mode mode);
/* Replaces a string by the function that it spells. Messages name the caller after the prefix. */
void function_check(lua_State *L, State *state, int index, const char *prefix, const char *caller);
void call_set_function(Call *call, int index);
void call_set_grid(Call *call, Grid grid);
/* Takes nil or none. May push. */
void call_read_options(Call *call, int index);

/* run_layout.c */

/* The operands that are arrays and then the outs, broadcast to one shape, as the kernel will see them. */
typedef struct Layout {
    bool passes_operands, passes_indices;
    bool in_place; /* an out is exactly an operand */
    bool overlaps; /* an out overlaps an operand or another out in any other way */
    int rank;
    int64_t extents[MAX_RANK];
    int count, first_out;
    Array arrays[MAX_OPERANDS + MAX_RESULTS];
} Layout;

/* Where a kernel runs, and its Task's float dtypes. */
typedef struct Placement {
    Device *device;
    DType float_dtype, default_dtype;
} Placement;

/* Goes by the options, the operands, the outs, and `count` captured values. */
Placement call_placement(const Call *call, const Captured *values, int count);
/* Uploads the tables among the operands, unless that is done. Does not move the top of the stack. */
void call_upload_operands(Call *call, Placement placement);
void call_lay_out(Call *call, int parameter_count, Layout *layout);
/* Capture 1 + index. */
Captured call_operand_value(const Call *call, const Layout *layout, int index);

/* run_translate.c */

bool call_may_return_values(const Call *call);
/* Pushes a userdata that owns the new kernel until `*owner` is cleared. */
Kernel **call_translate(Call *call);

/* run_dispatch.c */

/* Launches, and pushes the results as arrays. Gives their number. */
int call_run(Call *call);
/* Only finds the kernel, and the call's shape. The kernel is good while what this pushes is on the stack. */
const Kernel *call_find_kernel(Call *call);

/* run_hold.c */

typedef struct Hold {
    Kernel *kernel;
    int place; /* on the stack */
} Hold;

Hold *hold_push_new(lua_State *L);
/* Takes NULL. */
void hold_set(Hold *hold, Kernel *kernel);
/* A call that returns leaves its hold to the next, which so allocates nothing. */
Hold *hold_push_spare(lua_State *L, const RunState *run);
void hold_make_spare(lua_State *L, const RunState *run, Hold *hold);

/* run_random.c */

void random_open(lua_State *L, RunState *run);
/* It may call the host's generator, and so run finalizers. */
uint64_t run_take_stream(lua_State *L, RunState *run);

/* run_shadow.c */

/* Pushes an array, which the caller frees after the launch, and sets the binding's shadow and stamp. */
void shadow_push(lua_State *L, State *state, Kernel *kernel, Binding *binding);

/* run_print.c */

Array *prints_push_new(lua_State *L, State *state, Device *device);
/* Waits for the launch, writes its lines, and then raises its failure if it had one. */
void prints_show(lua_State *L, const Kernel *kernel, Array *prints);

/* cfunction.c */

/* NULL for any other value. */
const DeviceFunction *cfunction_test(lua_State *L, State *state, int index);

/* functions.c */

void functions_open(lua_State *L, RunState *run);
/* Sets the kind, and the digest or builtin. */
void function_describe(lua_State *L, State *state, int index, Form *form);
/* Good until the next of these two calls. The function is a Lua function. */
String function_dump(lua_State *L, RunState *run, int index);

#endif
