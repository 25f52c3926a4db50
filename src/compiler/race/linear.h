/* Whether linear constraints have a solution in integers. */
#ifndef LUA_GPU_COMPILER_RACE_LINEAR_H
#define LUA_GPU_COMPILER_RACE_LINEAR_H

#include <stdbool.h>
#include <stdint.h>

enum { LINEAR_VARIABLES = 31, LINEAR_ROWS = 96 };

/* The sum of each coefficient times its variable. Variable 0 is the number 1. */
typedef struct Linear {
    int64_t terms[1 + LINEAR_VARIABLES];
} Linear;

/* Adds factor * other. False if a term would grow too large, and the sum then means nothing. */
bool linear_add(Linear *sum, const Linear *other, int64_t factor);

typedef struct Constraints {
    Linear rows[LINEAR_ROWS];  /* each is at least 0 */
    bool is_zero[LINEAR_ROWS]; /* or is exactly that */
    int count, variables;
} Constraints;

typedef enum Certainty { CERTAINLY_NOT, POSSIBLY, CERTAINLY } Certainty;

Certainty linear_solve(const Constraints *constraints);

#endif
