/* This folder runs Lua functions as kernels without knowing Lua: it has arrays and their views, expressions
 * that are still to be computed, and the kernels with their cache. Nothing here raises or runs a script. A
 * function that can fail gives false, and fills in an Error.
 *
 * A call such as gpu.map(fn, a, b) arrives as a Work, and goes through these steps:
 *
 *     layout_plan        broadcasts a and b to one shape, and finds what overlaps
 *     placement_choose   settles the device and the float type
 *     kernel_accepts     says whether a cached kernel serves, and kernel_translate makes one if none does
 *     kernel_launch      fills in its parameters, and queues it */
#ifndef LUA_GPU_EXEC_WORK_H
#define LUA_GPU_EXEC_WORK_H

#include "compiler/compile.h"
#include "exec/fusion.h"

typedef enum Mode { MODE_RUN_ON_GPU, MODE_MAP, MODE_GENERATE, MODE_EACH, MODE_KERNEL, MODE_TRANSLATE } Mode;

/* The options that choose a kernel. They are hashed as bytes, so there is no padding between them. */
typedef struct Settings {
    int32_t block[GRID_AXES]; /* of a cooperative kernel; 0 if any may be used */
    uint8_t mode, operand_count, out_count, dtype_count;
    uint8_t one_for_all, unchecked, fast, is_cooperative, is_library, is_associative, allows_races;
    uint8_t results_are_copied, is_adjoint, is_survey, is_part;
    uint8_t has_room, has_wide_room; /* as in a Task */
    uint8_t record_rank;             /* as in a Task; the work's shape is then that of the records */
    uint8_t float_dtype;             /* DTYPE_NONE unless given */
    uint8_t dtypes[MAX_RESULTS];
} Settings;

/* Asks for the code of a launch on a device that is only described, in order to watch the passes. */
typedef struct DryRun {
    Target target;
    PassObserver observer;
} DryRun;

/* All that a call asks for, but for its function and the values that it captures. */
typedef struct Work {
    Settings settings;
    const char *name;     /* or NULL */
    Device *device;       /* or NULL, which leaves it to the arrays */
    const Fusion *fusion; /* whose operands are the last of these; or NULL */
    /* An operand is NULL if it is no array. A table is none until it has been uploaded. */
    const Array *operands[MAX_OPERANDS], *outs[MAX_RESULTS];
    uint32_t tables; /* a bit for each operand that was given as a table of elements */
    /* The operands broadcast to at least this shape. A map starts from rank 0. */
    int rank;
    int64_t shape[MAX_RANK];
    Grid grid; /* of a cooperative kernel */
    /* These two are only set in MODE_TRANSLATE. */
    Language language;
    const DryRun *dry_run; /* or NULL for the source of gpu.translate */
} Work;

static inline bool work_has_table_at(const Work *work, int operand) {
    return work->tables >> operand & 1;
}

/* Whether the function gets its operands as they are, rather than an element of each. */
static inline bool work_passes_whole(const Work *work) {
    return work->settings.is_cooperative || (work->settings.is_library && work->settings.mode != MODE_MAP);
}

/* How the function is called. A kernel serves only the convention that it was translated for. */
typedef struct Convention {
    int parameter_count; /* of the Lua function */
    bool passes_operands, passes_indices;
    bool in_place; /* an out is exactly an operand */
} Convention;

/* The launch as the kernel sees it, where dimensions that all arrays step through evenly are merged. */
typedef struct Layout {
    Convention convention;
    bool overlaps;     /* an out overlaps an operand or another out, and is not simply in place */
    bool has_variants; /* it is small and has a size of 1, so another Merging may suit another kernel */
    int rank, shape_rank;
    int64_t extents[MAX_RANK];
    int64_t shape[MAX_RANK]; /* as the user sees it */
    const Grid *grid;        /* of a cooperative kernel; else NULL */
    /* Of the operands, only those that are arrays are set. The outs follow them in `arrays`. */
    const Array *operands[MAX_OPERANDS];
    Array *outs;
    Array arrays[MAX_OPERANDS + MAX_RESULTS];
} Layout;

/* The layout borrows the work's buffers and its grid. */
bool layout_plan(Layout *layout, const Work *work, int parameter_count, Merging merging, Error *error);

/* Where a kernel runs, and its Task's float dtypes. */
typedef struct Placement {
    Device *device; /* NULL for source that is only translated */
    DType float_dtype, default_dtype;
} Placement;

static inline bool placement_equal(Placement a, Placement b) {
    return a.device == b.device && a.float_dtype == b.float_dtype && a.default_dtype == b.default_dtype;
}

/* What a work's options and arrays say about its placement. */
typedef struct Census {
    Device *device; /* NULL if nothing names one */
    bool has_dtype[DTYPE_COUNT];
} Census;

/* `values` are the first `count` captures. Arrays on different devices are an error. */
bool census_take(Census *census, const Work *work, const Captured *values, int count, Error *error);
/* The caller has set the placement's device and default dtype. */
bool placement_choose(Placement *placement, const Work *work, const Census *census, Error *error);

/* What LUA_GPU_SCHEDULE and LUA_GPU_LAUNCH ask for, so that tests can run any code on a device and on little
 * data. */
typedef struct ForcedSchedule {
    bool is_set;
    Schedule schedule;
    bool is_large; /* the GPU schedule gives every launch the code of a large one */
} ForcedSchedule;

Schedule schedule_for_target(ForcedSchedule forced, const Target *target);

static inline Schedule schedule_for_device(ForcedSchedule forced, const Device *device) {
    return schedule_for_target(forced, &device->info.target);
}

#endif
