/* Finds what decides when a loop ends, for the check that it makes progress. */
#ifndef LUA_GPU_COMPILER_FRONT_NUMBERS_STEERING_H
#define LUA_GPU_COMPILER_FRONT_NUMBERS_STEERING_H

#include "compiler/ir/build.h"

typedef struct Steering {
    NodeList phis;   /* of the loop, other than its counters */
    NodeList tested; /* what its exits compare, such as a sweep's largest change */
    /* False while a counter may yet change what happens, as it may before `n > 3` has come true. */
    Node *counters_are_spent;
    bool has_float32;
    bool has_hidden_state; /* a counter steers, or an array that the loop writes */
} Steering;

/* For a loop that is being built, and about to jump back with the values `carried`. Gives false if a count
 * will end it, or another thread may. */
bool find_steering(Builder *ir, Node *loop, const NodeList *carried, bool is_for_loop, Steering *steering);

#endif
