/* Finds, for each two accesses that would disturb each other, whether two elements can make them of one
 * cell. */
#include "compiler/race/forms.h"

#include <string.h>

/* Beyond these, a question is left to the check at run time. */
enum { MAX_FACTS = 16, MAX_CHOICES = 24, MAX_TESTS_OF_PAIR = 200, MAX_TESTS = 20000 };

/* A condition, and the truth that it must have. */
typedef struct Goal {
    int node, side;
    bool holds;
} Goal;

typedef struct RaceSearch {
    Problem problem;
    Goal choices[MAX_CHOICES]; /* each can be met in two ways */
    int choice_count;
    int tests_left, total_tests_left;
} RaceSearch;

static const FlatNode *flat_of(const RaceSearch *search, int node) {
    return &search->problem.model->nodes.items[node].flat;
}

static bool is_comparison(const FlatNode *node) {
    return op_table[node->op].rule == RULE_COMPARE && node->op != OP_BELOW;
}

/* A choice is undone by dropping its rows, so all that defines a variable must be there before the first. */
static void define_variables(RaceSearch *search, Goal goal) {
    const FlatNode *node = flat_of(search, goal.node);
    for (int i = 0; i < node->count; i++) {
        if (is_comparison(node))
            form_of(&search->problem, node->operands[i], goal.side);
        else if (node->op == OP_NOT || node->op == OP_AND || node->op == OP_OR)
            define_variables(search, (Goal){node->operands[i], goal.side});
    }
}

static void defer(RaceSearch *search, Goal goal) {
    if (search->choice_count < MAX_CHOICES)
        search->choices[search->choice_count++] = goal;
    else
        search->problem.is_exact = false;
}

static void assume_comparison(RaceSearch *search, Goal goal, const FlatNode *node) {
    Problem *problem = &search->problem;
    const NodeForm *left = form_of(problem, node->operands[0], goal.side);
    const NodeForm *right = form_of(problem, node->operands[1], goal.side);
    const Linear *a = &left->linear, *b = &right->linear;
    if (left->is_constant && right->is_constant) {
        const bool holds = form_of(problem, goal.node, goal.side)->word.integer;
        require_order(problem, NULL, NULL, holds != goal.holds);
    } else if (!left->is_linear || !right->is_linear) {
        problem->is_exact = false;
    } else if (node->op == OP_LESS || node->op == OP_LESS_EQUAL) {
        require_order(problem, goal.holds ? b : a, goal.holds ? a : b, goal.holds == (node->op == OP_LESS));
    } else if (!goal.holds) {
        defer(search, goal);
    } else if (node->op == OP_EQUAL) {
        require_equal(problem, a, b);
    } else {
        require_order(problem, a, NULL, 0);
        require_order(problem, b, a, 1);
    }
}

static void assume(RaceSearch *search, Goal goal) {
    const FlatNode *node = flat_of(search, goal.node);
    if (node->op == OP_NOT) {
        assume(search, (Goal){.node = node->operands[0], .side = goal.side, .holds = !goal.holds});
    } else if (node->op == (goal.holds ? OP_AND : OP_OR)) {
        for (int i = 0; i < 2; i++)
            assume(search, (Goal){.node = node->operands[i], .side = goal.side, .holds = goal.holds});
    } else if (node->op == OP_AND || node->op == OP_OR) {
        defer(search, goal);
    } else if (is_comparison(node)) {
        assume_comparison(search, goal, node);
    } else if (node->op == OP_CONSTANT) {
        require_order(&search->problem, NULL, NULL, node->integer != goal.holds);
    } else {
        search->problem.is_exact = false;
    }
}

static void choose(RaceSearch *search, Goal goal, int way) {
    Problem *problem = &search->problem;
    const FlatNode *node = flat_of(search, goal.node);
    if (!is_comparison(node)) {
        assume(search, (Goal){.node = node->operands[way], .side = goal.side, .holds = goal.holds});
        return;
    }
    const Linear *a = &form_of(problem, node->operands[0], goal.side)->linear;
    const Linear *b = &form_of(problem, node->operands[1], goal.side)->linear;
    if (way == 0)
        require_order(problem, node->op == OP_EQUAL ? b : NULL, a, 1);
    else
        require_order(problem, a, b, node->op == OP_EQUAL);
}

/* With the choices from `next` on still to make. */
static Certainty explore(RaceSearch *search, int next) {
    Problem *problem = &search->problem;
    if (search->tests_left-- <= 0 || search->total_tests_left-- <= 0)
        return POSSIBLY;
    Certainty found = linear_solve(&problem->constraints);
    if (found == CERTAINLY_NOT || next == search->choice_count)
        return found == CERTAINLY && !problem->is_exact ? POSSIBLY : found;
    const int rows = problem->constraints.count, choices = search->choice_count;
    const bool is_exact = problem->is_exact;
    found = CERTAINLY_NOT;
    for (int way = 0; way < 2 && found < (is_exact ? CERTAINLY : POSSIBLY); way++) {
        choose(search, search->choices[next], way);
        const Certainty this_way = explore(search, next + 1);
        found = this_way > found ? this_way : found;
        problem->constraints.count = rows;
        search->choice_count = choices;
        problem->is_exact = is_exact;
    }
    return found;
}

static void assume_facts(RaceSearch *search, const Site *site, int side) {
    const Fact *facts = search->problem.model->facts.items;
    int at = site->facts;
    for (int count = 0; at >= 0 && count < MAX_FACTS; at = facts[at].previous, count++) {
        define_variables(search, (Goal){facts[at].node, side});
        assume(search, (Goal){.node = facts[at].node, .side = side, .holds = true});
    }
    search->problem.is_exact = search->problem.is_exact && at < 0;
}

/* Arrays */

static const int64_t *shape_of(const Problem *problem, int array) {
    const ModelArray *model = &problem->model->arrays.items[array];
    return model->is_shared           ? model->shape
           : problem->launch->layouts ? problem->launch->layouts[array].shape
                                      : NULL;
}

bool race_arrays_meet(const RaceModel *model, const RaceLaunch *launch, int a, int b) {
    const ModelArray *first = &model->arrays.items[a], *second = &model->arrays.items[b];
    if (a == b || !launch->layouts || first->is_shared || second->is_shared)
        return a == b;
    const ArrayLayout *x = &launch->layouts[a], *y = &launch->layouts[b];
    const int64_t x_size = dtype_table[first->dtype].size, y_size = dtype_table[second->dtype].size;
    return x->memory && x->memory == y->memory && x->lowest * x_size < (y->lowest + y->span) * y_size &&
           y->lowest * y_size < (x->lowest + x->span) * x_size;
}

static bool are_same_view(const Problem *problem, int a, int b) {
    const ModelArray *first = &problem->model->arrays.items[a], *second = &problem->model->arrays.items[b];
    if (a == b)
        return true;
    const ArrayLayout *x = &problem->launch->layouts[a], *y = &problem->launch->layouts[b];
    const size_t bytes = (size_t)first->rank * sizeof(int64_t);
    return first->dtype == second->dtype && first->rank == second->rank && x->offset == y->offset &&
           memcmp(x->strides, y->strides, bytes) == 0 && memcmp(x->shape, y->shape, bytes) == 0;
}

/* An access that is out of range never happens. Gives the address in bytes too, if the launch has layouts. */
static bool place_site(Problem *problem, const Site *site, int side, const NodeForm **indices,
                       Linear *address) {
    const ModelArray *array = &problem->model->arrays.items[site->array];
    const ArrayLayout *layout =
        problem->launch->layouts && !array->is_shared ? &problem->launch->layouts[site->array] : NULL;
    const int64_t *shape = shape_of(problem, site->array);
    const int64_t size = dtype_table[array->dtype].size;
    bool has_address = layout != NULL;
    *address = (Linear){{layout ? layout->offset * size : 0}};
    for (int dimension = 0; dimension < array->rank; dimension++) {
        const NodeForm *index = indices[dimension] = form_of(problem, site->indices[dimension], side);
        has_address = has_address && index->is_linear &&
                      linear_add(address, &index->linear, layout->strides[dimension] * size);
        if (index->is_linear)
            require_order(problem, &index->linear, NULL, 0);
        if (index->is_linear && shape)
            require_order(problem, NULL, &index->linear, 1 - shape[dimension]);
    }
    return has_address;
}

static void require_same_cell(Problem *problem, const Site *a, const Site *b) {
    const ModelArray *arrays = problem->model->arrays.items;
    const NodeForm *first[MAX_RANK], *second[MAX_RANK];
    Linear x, y;
    const bool has_first = place_site(problem, a, 0, first, &x);
    const bool has_addresses = place_site(problem, b, 1, second, &y) && has_first;
    const int a_size = dtype_table[arrays[a->array].dtype].size,
              b_size = dtype_table[arrays[b->array].dtype].size;
    if (are_same_view(problem, a->array, b->array)) {
        for (int dimension = 0; dimension < arrays[a->array].rank; dimension++) {
            if (first[dimension]->is_linear && second[dimension]->is_linear)
                require_equal(problem, &first[dimension]->linear, &second[dimension]->linear);
            else
                problem->is_exact = false;
        }
    } else if (!has_addresses) {
        problem->is_exact = false;
    } else if (a_size == b_size) {
        require_equal(problem, &x, &y);
    } else {
        require_order(problem, &x, &y, 1 - a_size);
        require_order(problem, &y, &x, 1 - b_size);
    }
}

/* Pairs */

/* Two threads are in the same iteration of a loop unless one can end an iteration, and the other begin the
 * next, with no barrier in between. Only iterations that follow each other can, which the constraints do not
 * say. */
static void relate_iterations(Problem *problem, const Site *a, const Site *b) {
    int depth = 0;
    for (; depth < a->depth && depth < b->depth && depth < SITE_LOOPS; depth++) {
        const SiteLoop *x = &a->loops[depth], *y = &b->loops[depth];
        if (x->id != y->id || (x->precedes_end && y->follows_start) || (y->precedes_end && x->follows_start))
            break;
    }
    problem->stable_depth = depth;
    const bool is_one_segment = a->after == b->after && a->before == b->before &&
                                (a->after & (a->after - 1)) == 0 && (a->before & (a->before - 1)) == 0;
    problem->is_exact = is_one_segment && problem->model->has_few_barriers && depth < SITE_LOOPS &&
                        !(depth < a->depth && a->loops[depth].waits) &&
                        !(depth < b->depth && b->loops[depth].waits);
}

static Certainty ask(RaceSearch *search, const Site *a, const Site *b, Clash clash) {
    Problem *problem = &search->problem;
    const RaceModel *model = problem->model;
    problem_begin(problem, model, problem->launch);
    problem->is_in_block = clash == CLASH_IN_BLOCK;
    if (problem->is_in_block)
        relate_iterations(problem, a, b);
    search->choice_count = 0;
    search->tests_left = MAX_TESTS_OF_PAIR;
    Linear places[SIDES][MAX_RANK];
    bool (*const place_of)(Problem *, int, int, Linear *) =
        model->is_cooperative && clash == CLASH_APART ? block_form : element_form;
    for (int i = 0; i < SIDES * model->rank; i++)
        place_of(problem, i % SIDES, i / SIDES, &places[i % SIDES][i / SIDES]);
    require_same_cell(problem, a, b);
    assume_facts(search, a, 0);
    assume_facts(search, b, 1);
    if (clash == CLASH_OF_DTYPES)
        return explore(search, 0);
    /* Two elements differ along some dimension, one way or the other. */
    Certainty found = CERTAINLY_NOT;
    const int rows = problem->constraints.count;
    for (int i = 0; i < SIDES * model->rank && found < (problem->is_exact ? CERTAINLY : POSSIBLY); i++) {
        require_order(problem, &places[i % SIDES][i / SIDES], &places[1 - i % SIDES][i / SIDES], 1);
        const Certainty this_way = explore(search, 0);
        found = this_way > found ? this_way : found;
        problem->constraints.count = rows;
    }
    return found;
}

static Certainty may_meet(RaceSearch *search, const Site *a, const Site *b, Clash *clash) {
    const RaceModel *model = search->problem.model;
    Certainty apart = CERTAINLY_NOT, in_block = CERTAINLY_NOT;
    if (search->total_tests_left <= 0)
        return POSSIBLY;
    if (!model->arrays.items[a->array].is_shared)
        apart = ask(search, a, b, CLASH_APART);
    if (model->is_cooperative && a->after & b->after && a->before & b->before)
        in_block = ask(search, a, b, CLASH_IN_BLOCK);
    *clash = apart == CERTAINLY ? CLASH_APART : CLASH_IN_BLOCK;
    return apart > in_block ? apart : in_block;
}

static bool is_accumulation(Use use) {
    return use >= USE_ADD && use <= USE_MAX;
}

static bool commute(Use a, Use b) {
    return a == b || (a == USE_ATOMIC && b >= USE_ADD) || (b == USE_ATOMIC && a >= USE_ADD);
}

static void refuse_pair(Verdict *verdict, Clash clash, int first, int second) {
    if (verdict->clash == CLASH_NONE || (clash == CLASH_OF_DTYPES && verdict->clash != clash))
        *verdict = (Verdict){.needs = verdict->needs,
                             .partners = verdict->partners,
                             .clash = clash,
                             .first = first,
                             .second = second};
}

static void judge_pair(RaceSearch *search, int first, int second, Verdict *verdict) {
    const RaceModel *model = search->problem.model;
    const Site *a = &model->sites.items[first], *b = &model->sites.items[second];
    if (model->arrays.items[a->array].dtype != model->arrays.items[b->array].dtype) {
        if (ask(search, a, b, CLASH_OF_DTYPES) != CERTAINLY_NOT)
            refuse_pair(verdict, CLASH_OF_DTYPES, first, second);
        return;
    }
    const bool conflicts = !commute(a->use, b->use);
    if (!conflicts && !is_accumulation(a->use) && !is_accumulation(b->use))
        return;
    Clash clash = CLASH_NONE;
    const Certainty certainty = may_meet(search, a, b, &clash);
    const bool may_change_nothing = writes_only_changes(a, verdict->needs[first]) && b->use == USE_READ;
    if (certainty == CERTAINLY && conflicts && !may_change_nothing)
        refuse_pair(verdict, clash, first, second);
    for (int i = 0; i < 2 && certainty != CERTAINLY_NOT; i++) {
        const int site = i == 0 ? first : second, other = i == 0 ? second : first;
        if (is_accumulation(model->sites.items[site].use) && model->sites.items[other].use != USE_READ)
            verdict->needs[site] |= NEEDS_ATOMIC;
        if (conflicts && verdict->partners && !(verdict->needs[site] & NEEDS_CHECK))
            verdict->partners[site] = other;
        verdict->needs[site] |= conflicts ? NEEDS_CHECK : 0;
    }
}

void race_judge(const RaceModel *model, const RaceLaunch *launch, Verdict *verdict) {
    RaceSearch search;
    search.total_tests_left = MAX_TESTS;
    search.problem.model = model;
    search.problem.launch = launch;
    verdict->clash = CLASH_NONE;
    memset(verdict->needs, 0, (size_t)model->sites.count);
    for (int dimension = 0; launch->extents && dimension < model->rank; dimension++) {
        if (launch->extents[dimension] == 0)
            return;
    }
    const Site *sites = model->sites.items;
    for (int first = 0; first < model->sites.count; first++) {
        /* A site meets itself first, which tells whether it needs an atomic. */
        for (int step = 0; step < model->sites.count && sites[first].use != USE_READ; step++) {
            const int second = (first + step) % model->sites.count;
            if ((sites[second].use == USE_READ || second >= first) &&
                race_arrays_meet(model, launch, sites[first].array, sites[second].array))
                judge_pair(&search, first, second, verdict);
        }
    }
}
