/* Arrays and views: a dtype, a shape and strides over a buffer. */
#ifndef LUA_GPU_EXEC_ARRAY_H
#define LUA_GPU_EXEC_ARRAY_H

#include "base/dtype.h"
#include "base/sizes.h"
#include "runtime/buffer.h"

#include <string.h>

/* Bounds the product of a shape's sizes, zeros left out, so that no stride or byte count overflows. */
#define ARRAY_MAX_COUNT (INT64_C(1) << 56)

typedef struct ShapeText {
    char text[4 + 21 * MAX_RANK];
} ShapeText;

/* Makes a view a window for the kernel that captures it, unless the whole has no rows. */
typedef struct RowsHeld {
    int64_t first, whole;
    bool is_cyclic;
} RowsHeld;

/* Holds one reference to its buffer. A plain copy of the struct borrows that reference. Every element lies
 * inside the buffer, and no two share a place, except in what array_broadcast gives. */
typedef struct Array {
    Buffer *buffer; /* NULL once released */
    DType dtype;
    int rank;       /* at least 1 */
    int64_t offset; /* in elements, like the strides, which may be negative */
    int64_t shape[MAX_RANK], strides[MAX_RANK];
    bool is_view;   /* the memory is another array's to free */
    bool is_kept;   /* its buffer is a snapshot, though no expression reads it */
    uint8_t traits; /* of an operand that was given as a table */
    /* In place of a buffer: what it is still to be computed from, to which it holds a reference. */
    struct Expression *pending;
    /* In place of a buffer, if above 0: each element is 1 plus its offset, and this is the greatest. */
    int64_t counts_to;
    RowsHeld window;
} Array;

/* The number of elements, or -1 for a shape beyond ARRAY_MAX_COUNT. No size is negative. */
int64_t shape_count(int rank, const int64_t *shape);
/* Stretches a shape to take in another. False, with nothing changed, if NumPy's rules forbid it. */
bool shape_broadcast(int *rank, int64_t *shape, int other_rank, const int64_t *other);
/* "{2, 3}" */
ShapeText shape_text(int rank, const int64_t *shape);

static inline bool array_has_shape(const Array *array, int rank, const int64_t *shape) {
    return array->rank == rank && memcmp(array->shape, shape, (size_t)rank * sizeof *shape) == 0;
}

/* shape_broadcast with an array's shape, or an error that shows both. */
bool shape_take_in(int *rank, int64_t *shape, const Array *array, Error *error);

/* Lays out a contiguous array at offset 0, with no buffer yet. */
void array_describe(Array *array, DType dtype, int rank, const int64_t *shape);
void array_release(Array *array);

static inline int64_t array_count(const Array *array) {
    return product_of(array->rank, array->shape);
}

/* Of the elements alone, without the gaps of a view. */
static inline size_t array_bytes(const Array *array) {
    return (size_t)array_count(array) * (size_t)dtype_table[array->dtype].size;
}

/* The same, with each element counted once however far array_broadcast has stretched it. */
size_t array_distinct_bytes(const Array *array);

/* The stretch of its buffer in which an array's elements lie, in elements. */
typedef struct Reach {
    int64_t lowest, span;
} Reach;

Reach array_reach(const Array *array);

static inline size_t array_byte_offset(const Array *array) {
    return (size_t)array->offset * (size_t)dtype_table[array->dtype].size;
}

/* Row-major with no gaps. An empty array is. */
bool array_is_contiguous(const Array *array);
/* May be true of views that only interleave. */
bool array_overlaps(const Array *a, const Array *b);
typedef enum Sharing { SHARING_NONE, SHARING_SOME, SHARING_UNKNOWN } Sharing;

/* Exact, but gives up on strides that would take too long. */
Sharing array_sharing(const Array *a, const Array *b);
bool array_covers_buffer(const Array *array);

/* These change a layout in place. Dimensions and positions count from 0, and are in range. */

/* Keeps `count` positions of a dimension, from `first` on. */
void array_slice(Array *array, int dimension, int64_t first, int64_t count, int64_t step);
/* Keeps one position and drops the dimension. A vector is left with rank 0: just the offset of an element. */
void array_select(Array *array, int dimension, int64_t position);
void array_swap_dimensions(Array *array, int first, int second);
void array_reverse_dimensions(Array *array);
/* The shape has the same count. False, with nothing changed, if no strides can express it. */
bool array_reshape(Array *array, int rank, const int64_t *shape);
/* Stretches to a shape by NumPy's rules, with strides of 0. False, with nothing changed, if they forbid it.
 */
bool array_broadcast(Array *array, int rank, const int64_t *shape);

/* Work on at most this many elements takes microseconds in any form, and a build takes ten thousand times as
 * long. So a size of 1 gets no form of its own there. lua/gpu/algorithms/plan.lua has the same number. */
enum { SMALL_WORK = 8192 };

typedef enum Merging {
    MERGE_MOST, /* drops dimensions of size 1 */
    MERGE_EVEN, /* takes those like any other, and so gives the rank that larger sizes would */
    MERGE_NOTHING
} Merging;

/* Merges dimensions that all the arrays step through evenly. Elements keep their row-major order. Every array
 * has the given shape. Gives the new rank. */
int collapse_dimensions(Merging merging, int rank, int64_t *extents, Array *arrays, int count);

/* Same device, dtype and shape, any strides. Arrays that overlap are refused: go through a temporary. */
bool array_copy(Array *to, const Array *from, Error *error);
/* `element` holds one value of the array's dtype. */
bool array_fill(Array *array, const void *element, Error *error);

/* Whether array_read takes few enough transfers to be faster than reading a contiguous copy. */
bool array_reads_directly(const Array *array);
/* All elements in row-major order, with a transfer for each contiguous run. Waits, like buffer_read. */
bool array_read(const Array *array, void *to, Error *error);
/* Between contiguous arrays of one dtype and count on any two devices, through the host. */
bool array_transfer(Array *to, const Array *from, Error *error);

#endif
