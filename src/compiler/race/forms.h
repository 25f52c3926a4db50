/* The model's nodes as linear forms, for two elements at once. */
#ifndef LUA_GPU_COMPILER_RACE_FORMS_H
#define LUA_GPU_COMPILER_RACE_FORMS_H

#include "compiler/race/linear.h"
#include "compiler/race/model.h"

enum { MAX_FORMS = 128, SIDES = 2 };

/* What a node comes to on one side. */
typedef struct NodeForm {
    int node, side;
    bool is_constant, is_linear; /* a constant that is whole is both */
    Word word;
    Linear linear;
} NodeForm;

typedef struct Quotient {
    Linear dividend;
    int64_t divisor;
    int variable;
} Quotient;

enum { MAX_QUOTIENTS = 12 };

/* The question whether two accesses can meet. */
typedef struct Problem {
    const RaceModel *model;
    const RaceLaunch *launch;
    bool is_in_block; /* the two are threads of one block */
    int stable_depth; /* and then they are in the same iteration of that many loops */
    bool is_exact;    /* whatever meets the constraints really happens */
    Constraints constraints;
    int form_count, quotient_count;
    NodeForm forms[MAX_FORMS];
    Quotient quotients[MAX_QUOTIENTS];
    /* By side and by dimension or axis; 0 until one is needed. */
    int elements[SIDES][MAX_RANK], blocks[SIDES][GRID_AXES];
} Problem;

void problem_begin(Problem *problem, const RaceModel *model, const RaceLaunch *launch);

/* Each adds the constraints that define its variables. */
const NodeForm *form_of(Problem *problem, int index, int side);
/* An element's index, or a thread's; and a block's. False if the problem has grown too large. */
bool element_form(Problem *problem, int side, int dimension, Linear *form);
bool block_form(Problem *problem, int side, int axis, Linear *form);

/* a - b is at least `gap`; or is exactly that. Either may be NULL for 0. */
void require_order(Problem *problem, const Linear *a, const Linear *b, int64_t gap);
void require_equal(Problem *problem, const Linear *a, const Linear *b);

#endif
