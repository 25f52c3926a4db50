/* Finds loads at computed indices that all follow from one or two integers: the cell of a grid, or the object
 * that a ray hit. Neighbouring lanes often share those keys. Vector code then runs the loads and their checks
 * in scalars, once for each run of equal keys. Where no two lanes agree, that costs about as much as loading
 * lane by lane. */
#include "compiler/schedule/cpu/cpu.h"

enum { LEAST_GATHERS = 4, OPERATIONS_PER_GATHER = 8, MAX_LENGTH = 400, MAX_FRONTIER = 64, MAX_STEPS = 256 };
/* A search starts at every gather, and each may trace far back. These bound the steps of all together. */
enum { SPARE_STEPS = 50000, STEPS_PER_NODE = 8 };

/* The values that the loads and checks need, and which have not been traced further back. */
typedef struct Frontier {
    const Node *nodes[MAX_FRONTIER];
    int count;
    bool has_overflowed;
} Frontier;

typedef struct LookupSearch {
    LookupFinder *finder;
    Lookup lookup;
} LookupSearch;

static bool is_late(const LookupSearch *search, const Node *node) {
    return follows_loads(search->finder, &search->lookup, node);
}

/* Vector code drops the bounds of a value, and the report of a check that it may retry. */
static int input_count(const Node *node) {
    return node->op == OP_BOUNDED || node->op == OP_CHECK ? 1 : node->count;
}

static void add_inputs(const LookupSearch *search, Frontier *frontier, const Node *node) {
    for (int i = 0; i < input_count(node); i++) {
        const Node *input = node->operands[i];
        /* The inputs of the lookup's own loads are there from the start. */
        bool is_covered = is_late(search, input) ? input->op == OP_LOAD
                                                 : search->finder->shapes[input->id] == SHAPE_UNIFORM;
        for (int j = 0; j < frontier->count; j++)
            is_covered = is_covered || frontier->nodes[j] == input;
        if (is_covered)
            continue;
        if (frontier->count == MAX_FRONTIER)
            frontier->has_overflowed = true;
        else
            frontier->nodes[frontier->count++] = input;
    }
}

/* Scalar and vector code may round floats differently, so those are never worked out twice. */
static bool may_be_scalar(const LookupSearch *search, const Node *node) {
    if (node_class(node) != CLASS_PURE || type_is_float(node->type))
        return false;
    for (int i = 0; i < input_count(node); i++) {
        const Node *input = node->operands[i];
        if (type_is_float(input->type) || search->finder->shapes[input->id] == SHAPE_CONSECUTIVE)
            return false;
    }
    return true;
}

static bool are_keys(const LookupSearch *search, const Frontier *frontier) {
    for (int i = 0; i < frontier->count; i++) {
        const Node *node = frontier->nodes[i];
        if (!type_is_integer(node->type) || search->finder->shapes[node->id] != SHAPE_VARYING ||
            is_late(search, node))
            return false;
    }
    return true;
}

/* Traces the latest value back, again and again, and keeps the first of the smallest sets of keys. Gives the
 * number of operations after those keys, or -1 if there is no such set. */
static int choose_keys(LookupSearch *search, Frontier frontier) {
    int operations = -1;
    for (int step = 0; step < MAX_STEPS && !frontier.has_overflowed; step++) {
        search->finder->steps_left--;
        const int most = operations < 0 ? MOST_KEYS : search->lookup.key_count - 1;
        if (frontier.count <= most && are_keys(search, &frontier)) {
            operations = step;
            search->lookup.key_count = frontier.count;
            for (int i = 0; i < frontier.count; i++)
                search->lookup.keys[i] = frontier.nodes[i];
            if (frontier.count <= 1)
                break;
        }
        int latest = -1;
        for (int i = 0; i < frontier.count; i++) {
            if (may_be_scalar(search, frontier.nodes[i]) &&
                (latest < 0 || frontier.nodes[i]->id > frontier.nodes[latest]->id))
                latest = i;
        }
        if (latest < 0)
            break;
        const Node *node = frontier.nodes[latest];
        frontier.nodes[latest] = frontier.nodes[--frontier.count];
        add_inputs(search, &frontier, node);
    }
    return operations;
}

static bool is_gather(const LookupFinder *finder, const Node *node) {
    return node->op == OP_LOAD && finder->shapes[node->operands[1]->id] == SHAPE_VARYING &&
           finder->stride_depths[node->operands[1]->id] == 0 &&
           !finder->module->arrays.items[node->array].has_lanes;
}

static bool may_belong(const LookupFinder *finder, const Node *node, bool takes_checks) {
    if (node->op == OP_LOAD && !is_gather(finder, node))
        return finder->shapes[node->operands[0]->id] == SHAPE_UNIFORM &&
               finder->shapes[node->id] == SHAPE_UNIFORM;
    if (node->op == OP_CHECK)
        return takes_checks && !is_constant(node->operands[0]);
    return node->op == OP_LOAD || node_class(node) == CLASS_PURE;
}

/* A lookup keeps a bit for each lane in 32, and gains nothing from more lanes than sixteen. */
LookupFinder lookup_finder_new(const Function *body, const Uniformity *uniformity) {
    const int steps = body->plan->lanes <= 16 ? SPARE_STEPS + STEPS_PER_NODE * body->node_count : 0;
    return (LookupFinder){.module = body->module,
                          .shapes = uniformity->shapes,
                          .stride_depths = uniformity->stride_depths,
                          .follows = ARENA_NEW(body->module->arena, const Node *, body->node_count),
                          .steps_left = steps};
}

bool find_lookup(LookupFinder *finder, const Node *first, bool takes_checks, Lookup *lookup) {
    if (finder->steps_left <= 0)
        return false;
    if (!is_gather(finder, first) &&
        (first->op != OP_CHECK || finder->shapes[first->operands[0]->id] != SHAPE_VARYING))
        return false;
    LookupSearch search = {finder, {first}};
    Frontier frontier = {0};
    int gathers = 0;
    bool is_found = false;
    const Node *node = first;
    for (int length = 0; length < MAX_LENGTH && may_belong(finder, node, takes_checks); length++) {
        bool follows = node->op == OP_LOAD;
        for (int i = 0; i < input_count(node); i++)
            follows = follows || is_late(&search, node->operands[i]);
        finder->follows[node->id] = follows ? first : NULL;
        if (node_class(node) != CLASS_PURE) {
            add_inputs(&search, &frontier, node);
            const int operations = choose_keys(&search, frontier);
            if (operations < 0)
                break;
            gathers += is_gather(finder, node);
            search.lookup.last = node;
            if (is_gather(finder, node) && gathers >= LEAST_GATHERS &&
                operations <= OPERATIONS_PER_GATHER * gathers) {
                *lookup = search.lookup;
                is_found = true;
            }
        }
        node = node->next;
    }
    return is_found;
}

bool has_lookup(const Function *function) {
    const Uniformity uniformity = find_uniformity(function);
    LookupFinder finder = lookup_finder_new(function, &uniformity);
    FOR_EACH_NODE (node, function) {
        if (find_lookup(&finder, node, true, &(Lookup){0}))
            return true;
    }
    return false;
}
