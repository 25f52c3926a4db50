/* What pure operations give, worked out on the host: for constants while building, and for values that are
 * the same for a whole launch. */
#ifndef LUA_GPU_COMPILER_IR_EVALUATE_H
#define LUA_GPU_COMPILER_IR_EVALUATE_H

#include "compiler/ir/ir.h"

/* The host's counterpart of the device function in an OP_MATH. */
typedef struct HostFunction {
    const char *symbol;
    double (*of_1)(double);
    double (*of_2)(double, double); /* it has one of these, by its number of arguments */
} HostFunction;

/* NULL if the host has none. */
const HostFunction *host_function(const char *symbol);

/* Whether `evaluate` knows the operation of this node. */
bool can_evaluate(const Node *node);

/* `from` is the type of the first operand, and `function` is only read for an OP_MATH. */
Word evaluate(Op op, Type type, Type from, const HostFunction *function, const Word *operands);

#endif
