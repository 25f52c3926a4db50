/* This folder differentiates the code of one element, in reverse mode. The adjoint first *replays* the
 * function, and then goes back through it, from the gradients of what it wrote to those of what it read. For
 * `y[i] = x[k] * x[k]` it is:
 *
 *     g = dy[i];  dy[i] = 0;  dx[k] = dx[k] + 2 * x[k] * g
 *
 * That is ordinary code, so the later passes make its accumulations atomic where they must be, and find the
 * races that leave a gradient undefined.
 *
 * study.c    finds what depends on tracked values; flow.c, which loads may see the function's own stores
 * shifts.c   finds the loads at a fixed distance from the element, whose gradients gather.c gathers
 * replay.c   runs the function again with conditions in place of branches, so that all values stay visible
 * reverse.c  goes back through that, with the derivatives of slopes.c
 * loops.c    does both for a loop, whose state it keeps at a few iterations and recomputes at the others
 * prune.c    drops the stores that nothing turned out to need
 *
 * A gradient of 0 stays 0 at any slope. That is all it takes for a branch not taken to add nothing. */
#ifndef LUA_GPU_COMPILER_GRAD_GRAD_H
#define LUA_GPU_COMPILER_GRAD_GRAD_H

#include "abi/adjoint.h"
#include "compiler/front/front.h"

typedef struct Derivative {
    Function *parts[2]; /* the second is NULL unless the adjoint has a sequel */
    Adjoint adjoint;
} Derivative;

/* Takes the function after the early passes. The companions take the place of the translation's results. */
Derivative differentiate(Function *early, const Host *host, const Task *task, Translation *translation);

#endif
