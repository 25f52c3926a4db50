/* What is not linear becomes a variable of its own, about which little is known. Sums are taken not to wrap,
 * which holds of any that ends as an index. */
#include "compiler/race/forms.h"

#include "compiler/ir/evaluate.h"

#include <math.h>
#include <string.h>

static const NodeForm UNKNOWN = {.node = -1};

void problem_begin(Problem *problem, const RaceModel *model, const RaceLaunch *launch) {
    problem->model = model;
    problem->launch = launch;
    problem->is_in_block = false;
    problem->is_exact = true;
    problem->stable_depth = problem->form_count = problem->quotient_count = 0;
    problem->constraints.count = problem->constraints.variables = 0;
    memset(problem->elements, 0, sizeof problem->elements);
    memset(problem->blocks, 0, sizeof problem->blocks);
}

static void add_row(Problem *problem, const Linear *a, const Linear *b, int64_t gap, bool is_zero) {
    Constraints *constraints = &problem->constraints;
    Linear row = {{-gap}};
    if (constraints->count == LINEAR_ROWS / 2 || (a && !linear_add(&row, a, 1)) ||
        (b && !linear_add(&row, b, -1))) {
        problem->is_exact = false;
        return;
    }
    constraints->is_zero[constraints->count] = is_zero;
    constraints->rows[constraints->count++] = row;
}

void require_order(Problem *problem, const Linear *a, const Linear *b, int64_t gap) {
    add_row(problem, a, b, gap, false);
}

void require_equal(Problem *problem, const Linear *a, const Linear *b) {
    add_row(problem, a, b, 0, true);
}

/* Gives 0 if there is no room for another. */
static int new_variable(Problem *problem, Linear *form) {
    if (problem->constraints.variables == LINEAR_VARIABLES) {
        problem->is_exact = false;
        return 0;
    }
    *form = (Linear){{0}};
    form->terms[++problem->constraints.variables] = 1;
    return problem->constraints.variables;
}

/* From 0 to below `count`, unless that is 0 for any number. */
static bool position_form(Problem *problem, int *variable, int64_t count, Linear *form) {
    if (*variable == 0 && (*variable = new_variable(problem, form)) != 0) {
        require_order(problem, form, NULL, 0);
        if (count > 0)
            require_order(problem, NULL, form, 1 - count);
    }
    *form = (Linear){{0}};
    form->terms[*variable] = 1;
    return *variable != 0;
}

/* 0 for any number. */
static int64_t block_count(const Problem *problem, int axis) {
    const int64_t *extents = problem->launch->extents;
    return extents ? extents[axis] / problem->model->block[axis] : 0;
}

bool element_form(Problem *problem, int side, int dimension, Linear *form) {
    const RaceModel *model = problem->model;
    const int64_t *extents = problem->launch->extents;
    const int64_t count = model->is_cooperative ? model->block[dimension] : extents ? extents[dimension] : 0;
    if (count == 1) {
        *form = (Linear){{0}};
        return true;
    }
    return position_form(problem, &problem->elements[side][dimension], count, form);
}

bool block_form(Problem *problem, int side, int axis, Linear *form) {
    if (block_count(problem, axis) == 1) {
        *form = (Linear){{0}};
        return true;
    }
    return position_form(problem, &problem->blocks[problem->is_in_block ? 0 : side][axis],
                         block_count(problem, axis), form);
}

static void set_constant(NodeForm *form, Type type, Word word) {
    const double number = type_is_float(type) ? word.number : (double)word.integer;
    form->is_constant = true;
    form->word = word;
    form->is_linear = number == floor(number) && fabs(number) < 0x1p60;
    if (form->is_linear)
        form->linear.terms[0] = type_is_float(type) ? (int64_t)number : word.integer;
}

static bool divide(Problem *problem, const Linear *dividend, int64_t divisor, Linear *quotient) {
    *quotient = (Linear){{0}};
    for (int i = 0; i < problem->quotient_count; i++) {
        const Quotient *known = &problem->quotients[i];
        if (known->divisor == divisor && memcmp(&known->dividend, dividend, sizeof *dividend) == 0) {
            quotient->terms[known->variable] = 1;
            return true;
        }
    }
    const int variable = problem->quotient_count < MAX_QUOTIENTS ? new_variable(problem, quotient) : 0;
    Linear multiple = {{0}};
    if (variable == 0 || !linear_add(&multiple, quotient, divisor))
        return false;
    problem->quotients[problem->quotient_count++] =
        (Quotient){.dividend = *dividend, .divisor = divisor, .variable = variable};
    require_order(problem, dividend, &multiple, 0);
    require_order(problem, &multiple, dividend, 1 - divisor);
    return true;
}

static bool remainder_form(Problem *problem, const Linear *dividend, int64_t divisor, Linear *form) {
    Linear quotient;
    *form = *dividend;
    return divide(problem, dividend, divisor, &quotient) && linear_add(form, &quotient, -divisor);
}

/* A quotient of doubles only rounds up to a whole number when the dividend is near 2^53. */
static bool floor_form(Problem *problem, const FlatNode *operand, int side, Linear *form) {
    if (operand->op != OP_DIVIDE || operand->type != TYPE_F64)
        return false;
    const NodeForm *a = form_of(problem, operand->operands[0], side),
                   *b = form_of(problem, operand->operands[1], side);
    return a->is_linear && b->is_linear && b->is_constant && b->linear.terms[0] > 0 &&
           divide(problem, &a->linear, b->linear.terms[0], form);
}

/* `b` is a constant above 0. */
static bool form_by_constant(Problem *problem, Op op, const Linear *a, int64_t b, Linear *form) {
    enum { LONGEST_SHIFT = 60 };
    switch (op) {
    case OP_FLOOR_DIVIDE:
    case OP_QUOTIENT: return divide(problem, a, b, form);
    case OP_MODULO:
    case OP_REMAINDER: return remainder_form(problem, a, b, form);
    case OP_AND: return (b & (b + 1)) == 0 && remainder_form(problem, a, b + 1, form);
    case OP_SHIFT_LEFT: return b < LONGEST_SHIFT && linear_add(form, a, (int64_t)1 << b);
    case OP_SHIFT_SIGNED: return b < LONGEST_SHIFT && divide(problem, a, (int64_t)1 << b, form);
    default: return false;
    }
}

static bool operation_form(Problem *problem, const FlatNode *node, const NodeForm *const *operands,
                           Linear *form) {
    const NodeForm *a = operands[0], *b = operands[node->count > 1];
    if (node->type == TYPE_F32 || node->type == TYPE_BOOL || !a->is_linear)
        return false;
    switch (node->op) {
    case OP_BOUNDED:
        for (int i = 1; i < 3; i++) {
            if (operands[i]->is_linear)
                require_order(problem, &operands[i == 1 ? 0 : 2]->linear, &operands[i == 1 ? 1 : 0]->linear,
                              0);
            problem->is_exact = problem->is_exact && operands[i]->is_linear;
        }
        return linear_add(form, &a->linear, 1);
    case OP_CONVERT:
    case OP_TRUNCATE:
    case OP_FLOOR:
    case OP_CEIL: return linear_add(form, &a->linear, 1);
    case OP_NEGATE: return linear_add(form, &a->linear, -1);
    case OP_ADD:
    case OP_SUBTRACT:
        return b->is_linear && linear_add(form, &a->linear, 1) &&
               linear_add(form, &b->linear, node->op == OP_ADD ? 1 : -1);
    case OP_MULTIPLY:
        return b->is_linear && (a->is_constant || b->is_constant) &&
               linear_add(form, &(a->is_constant ? b : a)->linear, (a->is_constant ? a : b)->linear.terms[0]);
    default:
        return b->is_linear && b->is_constant && b->linear.terms[0] > 0 && node->count == 2 &&
               form_by_constant(problem, node->op, &a->linear, b->linear.terms[0], form);
    }
}

static void set_unknown(Problem *problem, const ModelNode *node, const NodeForm *const *operands,
                        NodeForm *form) {
    problem->is_exact = false;
    form->is_linear = node->is_whole && new_variable(problem, &form->linear);
    for (int i = 0; form->is_linear && i < 2 && (node->flat.op == OP_MIN || node->flat.op == OP_MAX); i++) {
        const Linear *pair[] = {&form->linear, &operands[i]->linear};
        if (operands[i]->is_linear)
            require_order(problem, pair[node->flat.op == OP_MIN], pair[node->flat.op == OP_MAX], 0);
    }
}

static bool counter_form(Problem *problem, const ModelNode *node, const NodeForm *const *operands,
                         Linear *form) {
    Linear iterations;
    if (node->flat.count == 0 || !operands[0]->is_linear || !operands[1]->is_linear ||
        !operands[1]->is_constant || !new_variable(problem, &iterations))
        return false;
    problem->is_exact = problem->is_exact && node->is_counted;
    require_order(problem, &iterations, NULL, 0);
    return linear_add(form, &operands[0]->linear, 1) &&
           linear_add(form, &iterations, operands[1]->linear.terms[0]);
}

static void set_leaf(Problem *problem, const ModelNode *node, int side, NodeForm *form) {
    const FlatNode *flat = &node->flat;
    const int axis = (int)flat->integer;
    const RaceLaunch *launch = problem->launch;
    if (flat->op == OP_CONSTANT) {
        set_constant(form, flat->type, (Word){flat->integer});
    } else if (flat->op == OP_PARAMETER && launch->parameters) {
        set_constant(form, flat->type, launch->parameters[flat->integer]);
    } else if (flat->op == OP_GRID_SIZE && launch->extents) {
        set_constant(form, flat->type, (Word){block_count(problem, axis)});
    } else if (flat->op == OP_INDEX || flat->op == OP_THREAD) {
        form->is_linear = element_form(problem, side, axis, &form->linear);
    } else if (flat->op == OP_GROUP) {
        form->is_linear = block_form(problem, side, axis, &form->linear);
    } else if (flat->op == OP_PARAMETER && problem->model->parameters.items[flat->integer].is_size) {
        form->is_linear = new_variable(problem, &form->linear);
    } else {
        set_unknown(problem, node, (const NodeForm *[]){&UNKNOWN, &UNKNOWN}, form);
    }
}

static void set_computed(Problem *problem, const ModelNode *node, int side, NodeForm *form) {
    const FlatNode *flat = &node->flat;
    const ModelNode *nodes = problem->model->nodes.items;
    const NodeForm *operands[3] = {&UNKNOWN, &UNKNOWN, &UNKNOWN};
    Word words[3] = {{0}};
    bool is_constant = flat->op != OP_PHI;
    for (int i = 0; i < flat->count; i++) {
        operands[i] = form_of(problem, flat->operands[i], side);
        words[i] = operands[i]->word;
        is_constant = is_constant && operands[i]->is_constant;
        /* Only the arm that is taken counts. */
        if (flat->op == OP_SELECT && operands[0]->is_constant) {
            const NodeForm *taken = form_of(problem, flat->operands[words[0].integer ? 1 : 2], side);
            *form = (NodeForm){.node = form->node,
                               .side = form->side,
                               .is_constant = taken->is_constant,
                               .is_linear = taken->is_linear,
                               .word = taken->word,
                               .linear = taken->linear};
            return;
        }
    }
    if (is_constant) {
        set_constant(
            form, flat->type,
            evaluate(flat->op, flat->type, nodes[flat->operands[0]].flat.type, flat->function, words));
        return;
    }
    /* It may be about to be rounded down, which is linear again. */
    if (flat->op == OP_DIVIDE)
        return;
    form->is_linear = flat->op == OP_PHI ? counter_form(problem, node, operands, &form->linear)
                      : flat->op == OP_FLOOR && !operands[0]->is_linear
                          ? floor_form(problem, &nodes[flat->operands[0]].flat, side, &form->linear)
                          : operation_form(problem, flat, operands, &form->linear);
    if (!form->is_linear)
        set_unknown(problem, node, operands, form);
}

const NodeForm *form_of(Problem *problem, int index, int side) {
    const ModelNode *node = &problem->model->nodes.items[index];
    const bool is_uniform =
        problem->is_in_block && node->uniform_depth >= 0 && node->uniform_depth <= problem->stable_depth;
    if (node->is_common || is_uniform)
        side = 0;
    for (int i = 0; i < problem->form_count; i++) {
        if (problem->forms[i].node == index && problem->forms[i].side == side)
            return &problem->forms[i];
    }
    if (problem->form_count == MAX_FORMS) {
        problem->is_exact = false;
        return &UNKNOWN;
    }
    NodeForm *form = &problem->forms[problem->form_count++];
    *form = (NodeForm){index, side};
    if (op_table[node->flat.op].class == CLASS_LEAF)
        set_leaf(problem, node, side, form);
    else
        set_computed(problem, node, side, form);
    return form;
}
