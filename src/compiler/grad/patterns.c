/* Reads from an access how its indices follow those of the element. */
#include "compiler/grad/study.h"

#include <stdlib.h>

enum { MOST_SHIFT = 1 << 16 };

bool follows_each_once(const Study *study, const Node *access, const Pattern *pattern) {
    unsigned followed = 0;
    for (int dimension = 0; dimension < rank_of_access(study, access); dimension++) {
        const int axis = pattern->follows[dimension];
        if (axis >= 0 && (followed >> axis & 1 || llabs(pattern->shifts[dimension]) > MOST_SHIFT))
            return false;
        followed |= axis >= 0 ? 1U << axis : 0;
    }
    return followed == (1U << study->module->rank) - 1;
}

bool read_index(const Node *index, Pattern *pattern, int dimension) {
    pattern->follows[dimension] = -1;
    pattern->shifts[dimension] = 0;
    pattern->fixed[dimension] = index->is_invariant ? index : NULL;
    if (index->is_invariant)
        return true;
    for (; type_is_integer(index->type); index = index->operands[0]) {
        if (index->op == OP_INDEX) {
            pattern->follows[dimension] = (int)index->integer;
            return true;
        }
        if (index->op == OP_ADD && is_constant(index->operands[1]) &&
            index->operands[1]->integer >= -MOST_SHIFT && index->operands[1]->integer <= MOST_SHIFT)
            pattern->shifts[dimension] += index->operands[1]->integer;
        else if (index->op != OP_CONVERT && index->op != OP_BOUNDED)
            break;
    }
    return false;
}

bool find_exact_pattern(const Study *study, const Node *access, Pattern *pattern) {
    *pattern = (Pattern){.is_exact = true};
    for (int dimension = 0; dimension < rank_of_access(study, access); dimension++)
        pattern->is_exact &= read_index(indices_of(study, access)[dimension], pattern, dimension);
    return pattern->is_exact && follows_each_once(study, access, pattern);
}
