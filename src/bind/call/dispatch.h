/* The steps of call_run, for those who need a call's kernel and may not launch it. */
#ifndef LUA_GPU_BIND_CALL_DISPATCH_H
#define LUA_GPU_BIND_CALL_DISPATCH_H

#include "bind/call/call.h"

enum { LOCAL_CAPTURES = 128 };

/* A call on its way to the device. */
typedef struct Dispatch {
    const Call *call;
    Hold *hold; /* whose kernel is the one found */
    int top;    /* of the stack, below the captured values */

    /* The call's work, with its tables uploaded, and with copies of its arrays that no finalizer can change.
     */
    Work work;
    Array borrowed[MAX_HELD_BUFFERS];
    int first_upload; /* place on the stack; there is one for each operand, if any is a table */
    Placement uploaded_for;

    Layout layout;
    Walk walk;
    Binding binding;
    int differing;   /* the capture at which the last match failed */
    Explanation why; /* for a profile: what kept the closest of the cached kernels from serving */
    Captured local_values[LOCAL_CAPTURES];
} Dispatch;

/* dispatch.c. These two push what keeps the kernel, which is good until dispatch_end. */

/* Translates the function only if no cached kernel serves. */
const Kernel *dispatch_find(Dispatch *dispatch, const Call *call);
/* A new kernel, which stays out of the cache. */
const Kernel *dispatch_translate(Dispatch *dispatch, const Call *call);

/* After dispatch_find: pushes the results, gives their number, and ends the dispatch. */
int dispatch_launch(Dispatch *dispatch);
/* Its two halves. The first pushes an array for each of the kernel's results. */
int dispatch_queue(Dispatch *dispatch);
int dispatch_conclude(const Dispatch *dispatch, int count);
void dispatch_end(const Dispatch *dispatch);

/* translate.c */

Outline translate_outline(const Call *call, Hold *hold);
/* Makes the hold's kernel. The walk has the captured values afterwards, until hold_clear_translation.
 * It also serves the calls of the cached kernels with this key, as far as it can. `reason` tells a profile
 * why the function is translated. Either may be NULL. */
void translate_kernel(Walk *walk, Hold *hold, Placement placement, const Digest *key, const char *reason);

/* launch.c */

/* A copy of an array that is not pending, whose buffer the hold keeps. Raises if the array has been freed. */
const Array *launch_borrow(Dispatch *dispatch, const Array *array);
void launch_compute_captures(const Walk *walk);
/* Pushes the arrays that a kernel needs for itself, which the caller frees after the launch. */
void launch_bind_own_memory(lua_State *L, State *state, Kernel *kernel, Binding *binding);
/* Pushes an array for each of the kernel's results, and gives their number. */
int launch_push_results(Dispatch *dispatch);
/* Binds and queues the kernel, pushes the results, and gives their number. */
int launch_kernel(Dispatch *dispatch);
/* Adds the kernel to the call's preparation. */
void launch_start_build(Dispatch *dispatch);

/* results.c */

/* From the kernel's results, which are on top of the stack, pushes the function's. Gives their number. */
int results_assemble(const Dispatch *dispatch, int array_count);

/* shadow.c */

/* Pushes an array, which the caller frees after the launch, and sets the binding's shadow and stamp. */
void shadow_push(lua_State *L, State *state, Kernel *kernel, Binding *binding);

/* print.c */

Array *prints_push_new(lua_State *L, State *state, Device *device);
/* Waits for the launch, writes its lines, and then raises its failure if it had one. */
void prints_show(lua_State *L, const Kernel *kernel, Array *prints);

#endif
