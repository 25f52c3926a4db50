/* Passes over the IR. Each gives the function to go on with, which may be the one it was given. */
#ifndef LUA_GPU_COMPILER_OPT_PASSES_H
#define LUA_GPU_COMPILER_OPT_PASSES_H

#include "compiler/ir/ir.h"

Function *remove_dead_code(Function *function);
/* Also drops what `unchecked` left of checks, once nothing more can be learnt from it. */
Function *remove_assumptions(Function *function);

/* Leaves no OP_SHARED_VALUE. */
Function *check_shared_values(Function *function);

/* Makes constants of the inputs that the launch holds to one value. */
Function *fold_pinned_inputs(Function *function);

/* Gives a range to the captured whole numbers that indices and loops depend on, if they are small now. */
Function *assume_small_inputs(Function *function);

/* Turns math.floor(n / constant) of a small whole number into a division of integers. */
Function *divide_whole_numbers(Function *function);

/* A body for vector code alone, in which the floors that loads depend on are small integers; or NULL if it
 * has none. */
Function *bet_on_small_floors(const Function *function);

/* Likewise, one without the small loops whose passes are known. */
Function *unroll_small_loops(const Function *function);

/* Uses ranges to decide conditions and checks, and to compute whole numbers in the narrowest integers. */
Function *narrow_numbers(Function *function);

/* Has the launch upload as float32 each table whose elements are only ever rounded to that. */
void choose_rounded_tables(const Function *function);
/* Follows that, and leaves no OP_NARROW or OP_OVERFLOWS. */
Function *round_early(Function *function);

/* Makes inputs of the invariants that involve a double. */
Function *hoist_invariants(Function *function);

typedef struct FloatUse {
    int singles, doubles; /* operations */
    Position first_double;
    bool has_float32_array, has_float64_array;
} FloatUse;

FloatUse find_float_use(const Function *function);

/* Turns the indices of each access into one offset. */
Function *lower_addresses(Function *function);

/* In a cooperative kernel, lets threads that have parted meet as early as they can, if a barrier needs that.
 */
Function *gather_threads(Function *function);

/* Moves checks ahead of the loads that they do not depend on. */
void raise_checks(Function *function);

/* Whether vector code would do some of its loads once for each run of lanes that agree. */
bool has_lookup(const Function *function);

/* Marks results that are too large for a CPU's cache, and keeps the kernel for launches of that size. */
void stream_large_results(Module *module);

/* Sets the module's `channels` if the launch looks like a picture, and keeps the kernel for that many. */
void choose_channels(const Function *function);

/* Keeps the kernel for launches on the same side of that many elements. */
bool is_large_launch(Module *module, int64_t full_launch);

/* Which loops ask the host whether to go on. It is chosen for an element's code, and serves any schedule of
 * that. */
typedef enum Watch { WATCH_NONE, WATCH_LONG, WATCH_ALL } Watch;
Watch choose_watch(const Function *body, bool takes_elements_in_turn);
Function *watch_loops(Function *function, Watch watch);

/* The schedules, which spread an element's code over a launch. */
Function *schedule_for_gpu(Function *function);
/* For a body that writes only its results. `confident` may be that, or one with bets. If `is_forced`, rows of
 * any width get bundles. */
Function *schedule_large_for_gpu(Function *exact, Function *confident, bool in_place, bool is_forced);
/* `may_repeat`: running an element twice changes nothing. */
Function *schedule_for_cpu(Function *function, Function *for_vectors, bool may_repeat);

/* The same for a cooperative kernel. Both refuse a barrier that only some threads might reach. */
Function *schedule_blocks_for_gpu(Function *function);
Function *schedule_blocks_for_cpu(Function *function);

#endif
