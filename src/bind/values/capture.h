/* Finds the values that a kernel's captures stand for in this call. Access is raw, so no script runs, and
 * only capture_upload uses a device. */
#ifndef LUA_GPU_BIND_VALUES_CAPTURE_H
#define LUA_GPU_BIND_VALUES_CAPTURE_H

#include "bind/values/array.h"
#include "bind/values/cdata.h"
#include "bind/values/functions.h"
#include "exec/kernel.h"

/* Room on the Lua stack for one step, above the captures themselves. */
enum { CAPTURE_WORKSPACE = 64, MAX_STEPS = 40 };

typedef struct Columns Columns;

typedef struct Walk {
    lua_State *L;
    State *state;
    const Work *work;
    const Layout *layout;
    int function, first_operand; /* places on the stack */
    Captured described_function; /* which is capture 0 of every kernel that is tried */

    /* Of the kernel that is tried or made. Many values get the signature that it has for them if that covers
     * their own; see captures/widen.c. */
    const Capture *captures;
    uint64_t key; /* of the function and the options */
    bool is_translating, keeps_kinds, floats_serve_wholes;
    Captured *values;
    int resolved_count;
    int base; /* capture i is at base + i on the stack; captures/tour.h says what many values have there */
    Columns *columns; /* the fields of records that have been read ahead */
    char problem[256];
} Walk;

/* Readies the walk for a kernel that is to be tried or translated. */
void capture_begin(Walk *walk, const Kernel *kernel, bool is_translating);
/* Sets values[index] and pushes the value. All earlier captures are on the stack. */
void capture_resolve(Walk *walk, int index);
/* Whether two single captures are one object. */
bool capture_are_same(const Walk *walk, int a, int b);
/* An array that is pending stays so. */
void capture_describe(lua_State *L, State *state, int index, Captured *value);

void capture_describe_array(const Array *array, Captured *value);

/* Takes a step other than STEP_EACH from the value at `from`, and pushes what it finds. */
void capture_push_step(lua_State *L, const Capture *capture, int from);
/* Of a step to a field. */
void capture_push_key(lua_State *L, const Capture *capture);

/* captures/widen.c */

/* Takes the kernel that has matched. If play is likely to bring a change that it does not serve, this notes
 * such changes in it as seen, so that the next translation serves them. Gives whether it has. */
bool capture_expect_changes(const Walk *walk, Compiled *compiled);

/* captures/tracked.c */

/* Adds to the signature of a capture that has been resolved what an adjoint kernel depends on. */
void capture_describe_tracked(Walk *walk, int index);
/* These are of many numbers. The list has a mark for each, in the order of their array. */
int64_t capture_count(Walk *walk, int index);
void capture_push_marks(Walk *walk, int index);
/* Of what a capture other than an array is to the function, whichever kernel has it; or 0. */
uint64_t capture_digest(Walk *walk, int index, Digest seed, bool has_marks);
/* Has the running checkpoint keep the arrays that a script's function captures, and digest it all. */
void capture_report_to_checkpoint(Walk *walk);

/* captures/extremes.c */

typedef struct Extremes {
    double least, greatest;
} Extremes;

/* Of many numbers. The least is above the greatest if there are none, or if one is NaN. */
Extremes capture_find_extremes(Walk *walk, int index);

/* captures/upload.c */

/* Gives a STEP_PICK the value at that place. At a place that does not exist it stays 0. */
void capture_pick_value(Walk *walk, int index, int64_t place);
/* Gives a capture of many numbers, booleans or tags its array, which it may push. */
void capture_upload(Walk *walk, int index, Device *device, DType dtype);

#endif
