/* Array expressions as the compiler gets them: steps that compute one element from a kernel's operands. */
#ifndef LUA_GPU_ABI_FORMULA_H
#define LUA_GPU_ABI_FORMULA_H

#include "base/dtype.h"
#include "base/hash.h"

typedef enum Operation {
#define STEP(name, count, rule, method, function) OPERATION_##name,
#include "abi/formula.def"
#undef STEP
    OPERATION_COUNT
} Operation;

typedef enum DTypeRule {
    DTYPES_GIVEN,
    DTYPES_ARITHMETIC,
    DTYPES_FLOAT,
    DTYPES_BITS,
    DTYPES_KEPT,
    DTYPES_BYTE,     /* it works in its argument's, and gives uint8 */
    DTYPES_EXPONENT, /* it works in a float, and gives int32 */
    DTYPES_TEST,     /* it works in its argument's, and gives bool */
    DTYPES_COMPARISON,
    DTYPES_LOGIC,
} DTypeRule;

typedef struct OperationInfo {
    int count;
    DTypeRule rule;
    const char *method, *function;
} OperationInfo;

extern const OperationInfo operation_table[OPERATION_COUNT];

enum { FORMULA_STEPS = 96, FORMULA_ARGUMENTS = 192, FORMULA_OUTPUTS = 32 };

/* Steps are hashed as bytes. */
typedef struct FormulaStep {
    uint8_t operation;
    uint8_t dtype;        /* of the result; DTYPE_NONE for a number that a function gets as the host has it */
    uint8_t working;      /* the dtype that it computes in; of a call, the function's float type */
    uint8_t count, first; /* of its arguments */
    uint8_t operand;      /* the operand that it reads or calls */
    int8_t halves;        /* twice the value of a constant */
    /* Of a call. One that draws has two more arguments: its stream, and the element's position. */
    uint8_t result, is_unchecked, draws_random, has_float_option, has_dtype_option;
} FormulaStep;

/* A library kernel sees its operands as having three axes, each of which stands for any number of
 * neighbouring dimensions. */
typedef enum Axis3 { AXIS_OUTER, AXIS_ALONG, AXIS_INNER, AXIS_COUNT } Axis3;

typedef struct Formula {
    uint8_t step_count, argument_count, output_count;
    uint8_t first_capture; /* which operand 0 is */
    uint8_t axis_ranks[AXIS_COUNT];
    uint8_t is_small; /* the operands have at most 2^30 elements */
    FormulaStep steps[FORMULA_STEPS];
    uint8_t arguments[FORMULA_ARGUMENTS]; /* each is an earlier step */
    uint8_t outputs[FORMULA_OUTPUTS];
} Formula;

Digest formula_hash(Digest seed, const Formula *formula);

#endif
