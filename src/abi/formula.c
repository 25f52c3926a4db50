#include "abi/formula.h"

#include <stddef.h>

const OperationInfo operation_table[OPERATION_COUNT] = {
#define STEP(name, count, rule, method, function) {count, DTYPES_##rule, method, function},
#include "abi/formula.def"
#undef STEP
};

Digest formula_hash(Digest seed, const Formula *formula) {
    seed = hash_bytes(seed, formula, offsetof(Formula, steps) + formula->step_count * sizeof(FormulaStep));
    seed = hash_bytes(seed, formula->arguments, formula->argument_count);
    return hash_bytes(seed, formula->outputs, formula->output_count);
}
