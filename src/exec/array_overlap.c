/* Whether two views of one buffer have a byte in common. That is a linear equation in bounded integers, which
 * is hard in general, but quickly settled for the strides that slicing gives. */
#include "exec/array.h"

#include <stdlib.h>

enum { MAX_TERMS = 2 * MAX_RANK + 1, MAX_TRIES = 10000 };

/* It stands for stride * x, with x from 0 to `most`. */
typedef struct Summand {
    int64_t stride, most;
    int64_t rest_reach, rest_divisor; /* of the terms after it */
} Summand;

typedef struct Equation {
    Summand terms[MAX_TERMS];
    int count, tries;
    int64_t total;
} Equation;

/* Terms stay in order of falling stride, and equal strides become one. */
static void add_term(Equation *equation, int64_t stride, int64_t most) {
    if (stride == 0 || most == 0)
        return;
    if (stride < 0)
        equation->total -= stride * most;
    int at = 0;
    while (at < equation->count && equation->terms[at].stride > llabs(stride))
        at++;
    if (at == equation->count || equation->terms[at].stride != llabs(stride)) {
        memmove(&equation->terms[at + 1], &equation->terms[at],
                (size_t)(equation->count++ - at) * sizeof(Summand));
        equation->terms[at] = (Summand){llabs(stride)};
    }
    equation->terms[at].most += most;
}

static Sharing solve(Equation *equation, int at, int64_t total) {
    if (at == equation->count)
        return total == 0 ? SHARING_SOME : SHARING_NONE;
    const Summand *term = &equation->terms[at];
    if (total < 0 || total % greatest_divisor(term->stride, term->rest_divisor) != 0)
        return SHARING_NONE;
    const int64_t least = total > term->rest_reach ? divide_up(total - term->rest_reach, term->stride) : 0;
    for (int64_t x = least; x <= term->most && x * term->stride <= total; x++) {
        const Sharing sharing = ++equation->tries > MAX_TRIES
                                    ? SHARING_UNKNOWN
                                    : solve(equation, at + 1, total - x * term->stride);
        if (sharing != SHARING_NONE)
            return sharing;
    }
    return SHARING_NONE;
}

Sharing array_sharing(const Array *a, const Array *b) {
    if (!array_overlaps(a, b))
        return SHARING_NONE;
    const int64_t a_size = dtype_table[a->dtype].size, b_size = dtype_table[b->dtype].size;
    Equation equation = {.total = b->offset * b_size - a->offset * a_size};
    for (int dimension = 0; dimension < a->rank; dimension++)
        add_term(&equation, a->strides[dimension] * a_size, a->shape[dimension] - 1);
    for (int dimension = 0; dimension < b->rank; dimension++)
        add_term(&equation, -b->strides[dimension] * b_size, b->shape[dimension] - 1);
    if (a_size != b_size) {
        add_term(&equation, 1, a_size - 1);
        add_term(&equation, -1, b_size - 1);
    }
    for (int at = equation.count - 2; at >= 0; at--) {
        const Summand *next = &equation.terms[at + 1];
        equation.terms[at].rest_reach = next->rest_reach + next->stride * next->most;
        equation.terms[at].rest_divisor = greatest_divisor(next->stride, next->rest_divisor);
    }
    return solve(&equation, 0, equation.total);
}
