/* Lays a function out with no control flow, and keeps what the first indices of its accesses depend on. */
#include "compiler/ir/inputs/derived.h"
#include "compiler/parts/parts.h"

#include <string.h>

/* The code starts with a LOAD of each type, and then these. */
enum { NOTHING = TYPE_COUNT, ALWAYS };

typedef struct RowTracer {
    Module *module;
    const CaptureList *captures;
    Footprint found;
    NodeList invariants; /* by the `integer` of a PARAMETER, until that becomes an input */
    int *places;         /* by id, from 1 */
    int *arrivals;       /* by the id of a block: the path to its end, from 1 */
    bool *is_used;       /* by id */
} RowTracer;

static int add(RowTracer *tracer, FlatNode node) {
    LIST_PUSH(tracer->module->arena, tracer->found.code, node);
    return tracer->found.code.count - 1;
}

static bool is_unknown(int place) {
    return place < TYPE_COUNT;
}

/* The host works out an invariant exactly, whatever its operations are. */
static int place_of(RowTracer *tracer, Node *node) {
    int *place = &tracer->places[node->id];
    if (*place == 0 && is_constant(node)) {
        *place = 1 + add(tracer, (FlatNode){OP_CONSTANT, node->type, .integer = node->integer});
    } else if (*place == 0 && node->is_invariant) {
        *place = 1 + add(tracer, (FlatNode){OP_PARAMETER, node->type, .integer = tracer->invariants.count});
        LIST_PUSH(tracer->module->arena, tracer->invariants, node);
    } else if (*place == 0 && node->op == OP_INDEX) {
        *place = 1 + add(tracer, (FlatNode){OP_INDEX, node->type, .integer = node->integer});
    }
    return *place == 0 ? (int)node->type : *place - 1;
}

/* How many of its operands may be unknown before the result is; or -1 if it is not followed at all. */
static int tolerance_of(Op op) {
    switch (op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
    case OP_ABS:
    case OP_DIVIDE:
    case OP_FLOOR_DIVIDE:
    case OP_REMAINDER:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_NOT:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_EQUAL:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_INSIDE:
    case OP_CONVERT:
    case OP_NARROW:
    case OP_TRUNCATE:
    case OP_TO_BIT:
    case OP_WRAP: return 0;
    case OP_MIN:
    case OP_MAX:
    case OP_MODULO:
    case OP_AND:
    case OP_OR: return 1;
    case OP_SELECT:
    case OP_BOUNDED: return 2;
    default: return -1;
    }
}

static void trace_value(RowTracer *tracer, const Node *node) {
    const Op op = node->op == OP_MATH && strcmp(node->symbol, "fmod") == 0 ? OP_REMAINDER : node->op;
    const int tolerance = node->is_invariant ? -1 : tolerance_of(op);
    FlatNode flat = {op, node->type, node->count, .integer = node->exact};
    int unknown = 0;
    for (int i = 0; i < node->count && tolerance >= 0; i++) {
        flat.operands[i] = place_of(tracer, node->operands[i]);
        unknown += is_unknown(flat.operands[i]);
    }
    if (unknown <= tolerance)
        tracer->places[node->id] = 1 + add(tracer, flat);
}

static int narrowed(RowTracer *tracer, int path, Node *condition, bool holds) {
    int test = place_of(tracer, condition);
    if (is_unknown(test))
        return path;
    test = holds ? test : add(tracer, (FlatNode){OP_NOT, TYPE_BOOL, 1, {test}});
    return add(tracer, (FlatNode){OP_AND, TYPE_BOOL, 2, {path, test}});
}

/* A loop's phis stay unknown. The variable of a `for` loop has its bounds beside that. */
static void trace_jump(RowTracer *tracer, const Node *jump, int path) {
    const Node *block = jump->target;
    if (block->op != OP_BLOCK)
        return;
    int *arrival = &tracer->arrivals[block->id];
    const bool is_first = *arrival == 0;
    *arrival = 1 + (is_first ? path : add(tracer, (FlatNode){OP_OR, TYPE_BOOL, 2, {*arrival - 1, path}}));
    for (int i = 0; i < block->region->phis.count; i++) {
        const Node *phi = block->region->phis.items[i];
        const int before = is_first ? NOTHING : tracer->places[phi->id] - 1;
        const int value = place_of(tracer, jump->operands[i]);
        const bool stays_unknown = is_unknown(value) && path == ALWAYS;
        tracer->places[phi->id] =
            1 +
            (stays_unknown ? value : add(tracer, (FlatNode){OP_MERGE, phi->type, 3, {before, path, value}}));
    }
}

/* A sum of integers looks at the old value only to see that the new one fits, as it would in any order. */
static void find_used(RowTracer *tracer, const Function *function) {
    NodeList nodes = {0};
    FOR_EACH_NODE (node, function)
        LIST_PUSH(tracer->module->arena, nodes, node);
    while (nodes.count > 0) {
        const Node *node = nodes.items[--nodes.count];
        const bool matters = node_class(node) == CLASS_PURE
                                 ? tracer->is_used[node->id]
                                 : node->op != OP_CHECK || !node->message->is_of_range;
        for (int i = 0; i < node->count && matters; i++)
            tracer->is_used[node->operands[i]->id] = true;
    }
}

static Use use_of(const RowTracer *tracer, const Node *access) {
    if (access->op != OP_ATOMIC)
        return access->op == OP_LOAD ? USE_READ : USE_WRITE;
    if (tracer->is_used[access->id] || access->atomic > ATOMIC_MAX)
        return USE_ATOMIC;
    return access->atomic == ATOMIC_ADD ? USE_ADD : access->atomic == ATOMIC_MIN ? USE_MIN : USE_MAX;
}

/* The host has these at hand, so a list of offsets bounds the indices that it is added to. */
static bool is_table_of_numbers(const Capture *capture) {
    const CaptureKind kind = capture->signature.kind;
    const Step step = capture->step;
    return (kind == CAPTURE_INTEGER || kind == CAPTURE_FLOAT) &&
           (step == STEP_EACH || step == STEP_FIELD || step == STEP_KEY || step == STEP_MEMBER ||
            step == STEP_VARIANT);
}

static void trace_access(RowTracer *tracer, const Node *access, int path) {
    const ArraySlot *array = &tracer->module->arrays.items[access->array];
    if (array->capture <= 0 || array->is_result)
        return;
    if (access->op == OP_LOAD && is_table_of_numbers(&tracer->captures->items[array->capture])) {
        tracer->places[access->id] =
            1 + add(tracer, (FlatNode){OP_LOAD, access->type, .integer = array->capture});
        return;
    }
    const RowUse use = {array->capture, place_of(tracer, access->operands[access->count - array->rank]),
                        narrowed(tracer, path, access->operands[0], true), access->op != OP_LOAD};
    LIST_PUSH(tracer->module->arena, tracer->found.rows, use);
    tracer->found.uses[array->capture] |= 1 << use_of(tracer, access);
}

static void trace_region(RowTracer *tracer, const Node *owner, int path) {
    for (const Node *node = owner->region->first; node; node = node->next) {
        if (node->op == OP_IF) {
            trace_region(tracer, node, narrowed(tracer, path, node->operands[0], true));
            path = narrowed(tracer, path, node->operands[0], false);
        } else if (node_class(node) == CLASS_REGION) {
            trace_region(tracer, node, path);
            path = tracer->arrivals[node->id] > 0 ? tracer->arrivals[node->id] - 1 : path;
        } else if (node->op == OP_JUMP) {
            trace_jump(tracer, node, path);
        } else if (is_access(node)) {
            trace_access(tracer, node, path);
        } else {
            trace_value(tracer, node);
        }
    }
}

static FlatCode keep_live(RowTracer *tracer) {
    Arena *arena = tracer->module->arena;
    const FlatCode *all = &tracer->found.code;
    RowUse *rows = tracer->found.rows.items;
    int *moved = ARENA_NEW(arena, int, all->count);
    for (int i = 0; i < tracer->found.rows.count; i++)
        moved[rows[i].row] = moved[rows[i].path] = 1;
    for (int place = all->count; place-- > 0;) {
        for (int i = 0; i < all->items[place].count && moved[place]; i++)
            moved[all->items[place].operands[i]] = 1;
    }
    FlatCode live = {0};
    for (int place = 0; place < all->count; place++) {
        FlatNode node = all->items[place];
        if (!moved[place])
            continue;
        for (int i = 0; i < node.count; i++)
            node.operands[i] = moved[node.operands[i]];
        if (node.op == OP_PARAMETER)
            node.integer = derived_host_node(tracer->module, tracer->invariants.items[node.integer]);
        moved[place] = live.count;
        LIST_PUSH(arena, live, node);
    }
    for (int i = 0; i < tracer->found.rows.count; i++) {
        rows[i].row = moved[rows[i].row];
        rows[i].path = moved[rows[i].path];
    }
    return live;
}

/* An accumulation is a load and a store in the function. One that has its cell to itself stays that, since
 * adding up its parts elsewhere could round differently. */
static void take_accumulations(uint8_t *uses, const Races *races) {
    const RaceModel *model = &races->model;
    const unsigned plain = 1U << USE_READ | 1U << USE_WRITE;
    for (int array = 0; array < model->arrays.count; array++) {
        const int capture = model->arrays.items[array].capture;
        unsigned found = 0;
        for (int i = 0; i < model->sites.count; i++) {
            const Use use = model->sites.items[i].use;
            if (model->sites.items[i].array != array)
                continue;
            if (use != USE_ATOMIC)
                found |= use <= USE_WRITE || races->needs[i] & NEEDS_ATOMIC ? 1U << use : plain;
            if (races->needs[i] & NEEDS_CHECK || writes_only_changes(&model->sites.items[i], races->needs[i]))
                found |= USES_CHECK;
        }
        if (capture > 0 && found != 0 && !(uses[capture] & 1U << USE_ATOMIC))
            uses[capture] = (uint8_t)((uses[capture] & ~plain) | found);
    }
}

/* Stores never conflict, so the judge is asked whether they would need atomics as sums. */
static void find_collisions(Arena *arena, uint8_t *uses, const Races *races) {
    const Site *sites = races->model.sites.items;
    RaceModel model = races->model;
    if (model.sites.count == 0 || model.is_cooperative)
        return;
    model.sites.items = arena_copy(arena, sites, (size_t)model.sites.count * sizeof *sites);
    for (int i = 0; i < model.sites.count; i++)
        model.sites.items[i].use = sites[i].use == USE_WRITE ? USE_ADD : sites[i].use;
    Verdict verdict = {ARENA_NEW(arena, uint8_t, model.sites.count)};
    race_judge(&model, &(RaceLaunch){0}, &verdict);
    for (int i = 0; i < model.sites.count; i++) {
        const int capture = model.arrays.items[sites[i].array].capture;
        const bool may_meet = verdict.needs[i] & NEEDS_ATOMIC || races_have_aliases(races);
        if (capture > 0 && sites[i].use == USE_WRITE && may_meet)
            uses[capture] |= USES_COLLISION;
    }
}

Footprint find_footprint(Function *function, const Races *races, const CaptureList *captures) {
    Arena *arena = function->module->arena;
    RowTracer tracer = {.module = function->module,
                        .captures = captures,
                        .found.uses = ARENA_NEW(arena, uint8_t, captures->count),
                        .places = ARENA_NEW(arena, int, function->node_count),
                        .arrivals = ARENA_NEW(arena, int, function->node_count),
                        .is_used = ARENA_NEW(arena, bool, function->node_count)};
    find_used(&tracer, function);
    for (Type type = 0; type < TYPE_COUNT; type++)
        add(&tracer, (FlatNode){OP_LOAD, type});
    add(&tracer, (FlatNode){OP_UNREACHABLE});
    add(&tracer, (FlatNode){OP_CONSTANT, TYPE_BOOL, .integer = 1});
    trace_region(&tracer, function->body, ALWAYS);
    tracer.found.code = keep_live(&tracer);
    take_accumulations(tracer.found.uses, races);
    find_collisions(arena, tracer.found.uses, races);
    return tracer.found;
}
