/* A pass is a function that gives the Function to go on with, which may be the one that it was given. Call it
 * through RUN_PASS, so that its result is verified, and shown to the request's observer under the pass's
 * name:
 *
 *     function = RUN_PASS(narrow_numbers, function);
 *
 * A pass that offers another version of a body gives NULL if it has none, and is then not listed. */
#ifndef LUA_GPU_COMPILER_IR_PASS_H
#define LUA_GPU_COMPILER_IR_PASS_H

#include "compiler/ir/ir.h"

#define RUN_PASS(pass, ...) after_pass(#pass, pass(__VA_ARGS__))
/* Runs a step that touches no node, and only decides something about the function's guards, arrays or
 * plan. */
#define RUN_CHOICE(choose, ...) list_pass(#choose, choose(__VA_ARGS__))

/* Fails the arena if the function breaks a rule of ops.def, and else lists it. */
Function *after_pass(const char *pass, Function *function);
/* Shows the function to the observer, if there is one. */
Function *list_pass(const char *pass, Function *function);

/* Adds a line to the next listing, for a decision that is hard to see in the IR. */
#define REMARK(module, format, ...) \
    ((module)->observer.see ? text_format(&(module)->remarks, "remark " format "\n", __VA_ARGS__) : (void)0)

#endif
