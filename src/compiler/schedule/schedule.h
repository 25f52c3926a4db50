/* What the schedules are made of. */
#ifndef LUA_GPU_COMPILER_SCHEDULE_SCHEDULE_H
#define LUA_GPU_COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/ir/clone.h"

/* Which element the code is for. In vector code: the first lane's. */
typedef struct Place {
    Node *indices[MAX_RANK];
    Node *element;
    Node *const *outer_values; /* what OP_OUTER stands for */
} Place;

/* Part of a row: the last index runs from `first` up to, but not including, `end`. */
typedef struct Span {
    Node *first, *end;
} Span;

/* The dimension that rows run along. */
static inline int row_dimension(const Module *module) {
    return module->rank - (module->channels > 0 ? 2 : 1);
}

/* Valid until the next input is added. */
InputSlot *launch_extent(Module *module, int dimension);
/* A size of the launch, in a type that holds any element's position. */
Node *launch_input(Builder *builder, InputKind kind, int dimension);
/* Divides a row-major position by its last extent, and gives the remainder. */
Node *take_index(Builder *builder, Node **position, int dimension, Node *extent);
/* From a position among the first `rank` dimensions. */
void find_indices(Builder *builder, Place *place, Node *position, int rank);
Place place_of_element(Builder *builder, Node *element);
/* For an element in each thread. Those past the end return. */
Place place_of_thread(Builder *builder);
/* The copy of an INDEX, ELEMENT or OUTER leaf, or NULL for any other node. */
Node *place_leaf(Builder *builder, const Place *place, const Node *node);
/* Those copies for a whole body, by id. Leaves are visible everywhere, so their copies must come first. */
Node **place_leaves(Builder *builder, const Function *body, const Place *place);

/* Adds the code for one element. */
void add_scalar_code(Builder *builder, const Function *body, const Place *place);
/* Adds a copy of that code without the checks in its loops, for elements that are sure to pass them.
 * A loop with no check in it has one exit, so the device's compiler can unroll it and overlap its loads.
 * All threads of a launch take the same way, which lets a warp keep the loop's addresses in shared registers.
 */
void add_unchecked_loops(Builder *builder, const Function *body, const Place *place);
/* Adds the code for `lanes` neighbours in a row. If a check fails before anything has been stored, it jumps
 * to `retry` with the first lane's column, and leaves the report to scalar code. Only the cache lines inside
 * `streamed`, a span of positions in the launch, are stored past the cache; it is unused if no array streams.
 */
void add_vector_code(Builder *builder, const Function *body, const Place *place, Span streamed, Node *retry);

/* Shrinks the span to where most of the body's indices are sure to be in range, adding the code that works
 * this out for the row at `place`. Gives a simpler body, which is right for that part. It may be empty or
 * reversed. */
Function *find_interior(Builder *builder, const Function *body, const Place *place, Span *span);

/* The last extent if the launch looks like a picture, and else 0. */
int channels_of_launch(Module *module);
/* Keeps the kernel for launches with the module's number of channels, if it has any. */
void keep_channels(Module *module);
/* In a module with channels, a column counts the channels of a whole row of pixels. find_interior counts
 * pixels. */
void split_column(Builder *builder, Place *place, Node *column);
/* Gives a body whose last index is such a column. It is right where `is_usable` holds, to which this adds. */
Function *fuse_channels(Builder *outer, const Function *body, Node **is_usable);
/* The index before the channel in this offset, or NULL. */
const Node *pixel_index(const Module *module, const Node *offset);

/* Like find_interior, for a whole launch, and the bounds checks inside its loops. Gives a body without them,
 * which is right where `is_safe` holds; or NULL if no check can go. */
Function *hoist_loop_checks(Builder *builder, const Function *body, Node **is_safe);

/* Adds the code for the `count` threads of a block that differ only along the first axis. */
void add_row_of_threads(Builder *builder, const Function *body, const Place *place, Node *start, Node *count,
                        bool is_scalar);

/* The position in the launch of a block's first thread. It names a thread that fails, and seeds its random
 * numbers. */
Node *block_start(Builder *builder);
/* By slot. */
const bool *shared_arrays_to_clear(const Function *body);
/* Says where a thread that fails meets the rest of its block. Nothing may be cloned or moved afterwards. */
Function *place_votes(Function *function);

typedef enum Shape {
    SHAPE_UNKNOWN,
    SHAPE_UNIFORM,     /* the same in all active lanes */
    SHAPE_CONSECUTIVE, /* an integer, one more in each lane */
    SHAPE_VARYING,
} Shape;

/* By id. */
typedef struct Uniformity {
    Shape *shapes;
    bool *parks; /* a block that lanes reach at different times, and wait at */
    bool *leaks; /* a region that lanes may leave for a block outside it that parks */
} Uniformity;

Uniformity find_uniformity(const Function *body);

#endif
