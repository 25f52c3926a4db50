/* How an *adjoint* kernel meets its caller. It has the captures of the function that it differentiates, with
 * the values that those had before that ran, and in place of results it has *companions*: arrays that its
 * caller supplies. It takes the gradients of what the function wrote, and adds to those of what it read. */
#ifndef LUA_GPU_ABI_ADJOINT_H
#define LUA_GPU_ABI_ADJOINT_H

#include "abi/interface.h"
#include "base/arena.h"

typedef enum CompanionKind {
    COMPANION_SEED,     /* the gradient of a result; these come first, one for each */
    COMPANION_GRADIENT, /* of a captured array, in its layout. Its INPUT_SWITCH is 1 if it is uninitialised.
                         */
    COMPANION_TABLE,    /* the gradient of an uploaded table */
    COMPANION_NUMBERS,  /* the gradients of the single numbers */
    COMPANION_COPY,     /* of a captured array, in its layout, for the function to write to again */
    COMPANION_LOG,      /* holds what loops read from such copies; it has a row of elements for each entry */
    /* One int32, in which a rehearsal leaves the most entries that an element logs. Its INPUT_SWITCH is the
     * entries that the logs have room for, or 0 for the rehearsal. */
    COMPANION_DEPTH,
} CompanionKind;

typedef struct Companion {
    CompanionKind kind;
    int capture; /* that it goes with, or 0 */
    DType dtype;
    bool is_used;        /* by some part of the kernel */
    bool is_active;      /* what the function writes there depends on something tracked */
    bool is_written;     /* by the function */
    bool is_overwritten; /* all of it is, and the kernel leaves it to its caller to zero the gradient */
    bool may_be_blank;   /* the kernel can set every element of this gradient, with no need of zeros */
    bool keeps_outcome;  /* the launch needs this copy as the rehearsal left it */
    int64_t width;       /* of a seed: its numbers for each element of the launch */
} Companion;

/* The function uses only the rows of an array between two that the host works out. */
typedef struct RowWindow {
    int capture;
    int first, last; /* inputs, which count from 0 and may lie outside the array */
} RowWindow;

typedef struct Adjoint {
    LIST(Companion) companions; /* one for each of the last captures */
    LIST(int) numbers;          /* the capture of each cell of COMPANION_NUMBERS */
    LIST(RowWindow) windows;
    bool rehearses;  /* it must first be launched as a rehearsal, which touches no gradient */
    bool has_sequel; /* a second kernel does the rest, with the same captures */
} Adjoint;

/* An array's Signature for an adjoint kernel has these in its `form`. Its `builtin` is the first capture that
 * is the same view, and its digest stands for the earlier ones that it overlaps. */
enum {
    FORM_FITS_FIRST = 1, /* its first sizes are the launch's */
    FORM_FITS_LAST = 2,
    FORM_BROADCAST = 4,
};

static inline bool layouts_overlap(const ArrayLayout *a, const ArrayLayout *b) {
    return a->memory == b->memory && a->lowest < b->lowest + b->span && b->lowest < a->lowest + a->span;
}

/* Until its launch, a companion has no memory, and the check for races goes by that of its capture.
 * Companions of one kind overlap as their captures do. */
static inline ArrayLayout companion_layout(const Companion *companion, ArrayLayout layout) {
    layout.memory = (const char *)layout.memory + 1 + companion->kind;
    return layout;
}

#endif
