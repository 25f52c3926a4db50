/* Arrays that have not been computed yet: a counted graph of steps over snapshots of other arrays. */
#ifndef LUA_GPU_EXEC_EXPRESSION_H
#define LUA_GPU_EXEC_EXPRESSION_H

#include "abi/formula.h"
#include "abi/interface.h"
#include "exec/array.h"

typedef struct Expression {
    int references;
    FormulaStep step;
    Device *device;
    /* The dtype and shape; a number has rank 0. An operand that is an array has a snapshot or counts. */
    Array layout;
    Captured number;
    int function;         /* of a call: the binding's handle, which is not 0 */
    int array_count;      /* that the function captures */
    Array *owner;         /* the array whose `pending` this is, while that exists */
    Mark mark;            /* which the owner's buffer takes over */
    bool was_used;        /* a kernel has computed it without keeping it */
    int approximate_size; /* in steps */
    struct Expression *arguments[];
} Expression;

static inline bool array_is_freed(const Array *array) {
    return array->buffer ? buffer_is_discarded(array->buffer) : !array->pending && array->counts_to == 0;
}

/* Of a live array. */
static inline Device *array_device(const Array *array) {
    return array->pending ? array->pending->device : array->buffer->device;
}

/* Whether a live array is on `device`, which may be NULL. That is the user's choice, or else where another
 * array is. */
static inline bool array_is_on(const Array *array, const Device *device, bool is_chosen, Error *error) {
    return !device || device == array_device(array) ||
           error_set(error, "%s on %s, but an array is on %s; move it with a:to(device)",
                     is_chosen ? "the call is to run" : "one array is", device->info.id,
                     array_device(array)->info.id);
}

/* Takes the handles of the functions that no expression calls any more. */
typedef struct FunctionSink {
    void (*drop)(void *context, int function);
    void *context;
} FunctionSink;

/* These give NULL if the host has no memory. Arguments start as NULL, and each holds a reference. */
Expression *expression_new(FormulaStep step, Device *device, int rank, const int64_t *shape);
/* A reference to what a live array holds now. */
Expression *expression_of_array(const Array *array);
/* With DTYPE_NONE it stays what it is to the host. */
Expression *expression_of_number(Captured number, DType dtype);
/* Each element is its own index along a dimension; or, for -1, its row-major position. Both are from 1. */
Expression *expression_of_indices(int rank, const int64_t *shape, int dimension);
/* This does nothing for NULL. */
void expression_release(Expression *expression, FunctionSink sink);

static inline bool expression_is_pending(const Expression *expression) {
    return expression->step.operation != OPERATION_OPERAND && expression->layout.rank > 0;
}

/* Gives the computed elements to the owner, and to the expressions that depend on them. The caller holds a
 * reference of its own. False, with nothing changed, if the host has no memory. */
bool expression_settle(Expression *expression, const Array *computed, FunctionSink sink);

/* expression_types.c */

/* An argument as the user gave it. */
typedef struct Term {
    DType dtype;     /* of an array; else DTYPE_NONE */
    Captured number; /* a boolean, an integer or a float */
} Term;

/* Sets the step's dtypes, and the dtype that each number among the terms is to have. */
bool expression_choose_dtypes(FormulaStep *step, Term *terms, DType default_dtype, bool has_float64,
                              Error *error);

#endif
