#include "compiler/race/sites.h"

#include "compiler/race/flatten.h"
#include "compiler/race/phases.h"

#include <string.h>

/* A way into the end of a block that has more conditions than this counts as unknown. */
enum { MAX_CONJUNCTS = 6, MAX_WAYS = 6 };

/* A condition on the current path. It only enters the model when an access depends on it. */
typedef struct SitePath {
    struct SitePath *previous;
    const Node *condition; /* or NULL at the end of a block */
    bool holds;
    const Node *block;
    int fact; /* in the model, from 1 */
    int node; /* likewise */
} SitePath;

typedef struct Walker {
    SiteSurvey survey;
    Arena *arena;
    Flattener flattener;
    Phases phases;
    int *arrays;         /* by slot: in the model, from 1 */
    SitePath **paths;    /* by the id of a jump */
    bool *escapes;       /* by id: a jump leads out of that region */
    const bool *is_used; /* by id */
} Walker;

static SitePath *extend(Walker *walker, SitePath path) {
    return arena_copy(walker->arena, &path, sizeof path);
}

static int condition_of(Walker *walker, SitePath *path);

static bool passes_loop(const Node *jump) {
    const Node *region = jump->parent;
    while (region != jump->target && region->op != OP_LOOP)
        region = region->parent;
    return region != jump->target;
}

/* What holds where a block ends that some elements have left by another way. */
static int condition_of_block(Walker *walker, const SitePath *end) {
    Flattener *flattener = &walker->flattener;
    const NodeList *jumps = &end->block->region->jumps;
    int any = -1;
    for (int i = 0; i < jumps->count; i++) {
        int all = -1, count = 0;
        if (jumps->count > MAX_WAYS || passes_loop(jumps->items[i]))
            return flat_condition(flattener, OP_PHI, 0, 0);
        for (SitePath *path = walker->paths[jumps->items[i]->id]; path != end->previous;
             path = path->previous) {
            if (++count > MAX_CONJUNCTS || !path->condition)
                return flat_condition(flattener, OP_PHI, 0, 0);
            const int condition = condition_of(walker, path);
            all = all < 0 ? condition : flat_condition(flattener, OP_AND, all, condition);
        }
        all = all < 0 ? flat_condition(flattener, OP_PHI, 0, 0) : all;
        any = any < 0 ? all : flat_condition(flattener, OP_OR, any, all);
    }
    return any < 0 ? flat_condition(flattener, OP_PHI, 0, 0) : any;
}

static int condition_of(Walker *walker, SitePath *path) {
    if (path->node == 0) {
        const int node =
            path->condition ? flatten(&walker->flattener, path->condition) : condition_of_block(walker, path);
        path->node = 1 + (path->holds ? node : flat_condition(&walker->flattener, OP_NOT, node, 0));
    }
    return path->node - 1;
}

/* A path may be as long as the function, so its facts are made from the end, and linked afterwards. */
static int facts_of(Walker *walker, SitePath *end) {
    RaceModel *model = &walker->survey.model;
    for (SitePath *path = end; path && path->fact == 0; path = path->previous) {
        const int node = condition_of(walker, path);
        const SitePath *previous = path->previous;
        path->fact = model->facts.count + 1;
        LIST_PUSH(walker->arena, model->facts,
                  (Fact){node, !previous        ? -1
                               : previous->fact ? previous->fact - 1
                                                : path->fact});
    }
    return end ? end->fact - 1 : -1;
}

static Use use_of(const Node *access, const Accumulation *accumulation) {
    if (accumulation)
        return accumulation->update.kind == UPDATE_ADD   ? USE_ADD
               : accumulation->update.kind == UPDATE_MIN ? USE_MIN
                                                         : USE_MAX;
    return access->op == OP_LOAD ? USE_READ : access->op == OP_STORE ? USE_WRITE : USE_ATOMIC;
}

static void place_in_loops(const Walker *walker, const Node *access, Site *site) {
    for (const Node *region = access->parent; region; region = region->parent)
        site->depth += region->op == OP_LOOP;
    int depth = site->depth;
    for (const Node *region = access->parent; region; region = region->parent) {
        if (region->op == OP_LOOP && --depth < SITE_LOOPS)
            site->loops[depth] = phases_in_loop(&walker->phases, region, access);
    }
    site->after = walker->phases.after[access->id];
    site->before = walker->phases.before[access->id];
}

/* A compare-and-swap whose result is used belongs to a protocol of the user's, such as a loop that reads a
 * cell and tries again, so plain accesses may meet it. */
static bool is_site(const Walker *walker, const Node *node) {
    if (!is_access(node) || !walker->flattener.function->module->arrays.items[node->array].may_race)
        return false;
    if (node->op == OP_ATOMIC)
        return node->atomic != ATOMIC_COMPARE_SWAP || !walker->is_used[node->id];
    return node->op == OP_STORE || !walker->survey.accumulations[node->id];
}

static void add_site(Walker *walker, Node *access, SitePath *path) {
    SiteSurvey *survey = &walker->survey;
    Site site = {walker->arrays[access->array] - 1, use_of(access, survey->accumulations[access->id])};
    const int rank = survey->model.arrays.items[site.array].rank;
    for (int dimension = 0; dimension < rank; dimension++)
        site.indices[dimension] =
            flatten(&walker->flattener, access->operands[access->count - rank + dimension]);
    if (!is_constant(access->operands[0]))
        path = extend(walker, (SitePath){.previous = path, .condition = access->operands[0], .holds = true});
    site.facts = facts_of(walker, path);
    if (survey->model.is_cooperative)
        place_in_loops(walker, access, &site);
    LIST_PUSH(walker->arena, survey->model.sites, site);
    LIST_PUSH(walker->arena, survey->accesses, access);
}

static void walk(Walker *walker, const Node *owner, SitePath *path) {
    for (Node *node = owner->region->first; node; node = node->next) {
        if (node->op == OP_IF) {
            walk(walker, node,
                 extend(walker, (SitePath){.previous = path, .condition = node->operands[0], .holds = true}));
            path =
                extend(walker, (SitePath){.previous = path, .condition = node->operands[0], .holds = false});
        } else if (node_class(node) == CLASS_REGION) {
            walk(walker, node, path);
            if (walker->escapes[node->id])
                path = extend(walker,
                              (SitePath){.previous = path, .condition = NULL, .holds = true, .block = node});
        } else if (node->op == OP_JUMP) {
            walker->paths[node->id] = path;
            for (const Node *region = owner; region != node->target; region = region->parent)
                walker->escapes[region->id] = true;
        } else if (is_site(walker, node)) {
            add_site(walker, node, path);
        }
    }
}

static void add_array(Walker *walker, const Module *module, const Node *access) {
    RaceModel *model = &walker->survey.model;
    if (walker->arrays[access->array] == 0) {
        const ArraySlot *array = &module->arrays.items[access->array];
        ModelArray copy = {.slot = access->array,
                           .capture = array->capture,
                           .rank = array->rank,
                           .dtype = array->dtype,
                           .is_shared = array->space == SPACE_SHARED};
        memcpy(copy.shape, array->shape, sizeof copy.shape);
        LIST_PUSH(walker->arena, model->arrays, copy);
        walker->arrays[access->array] = model->arrays.count;
    }
    model->arrays.items[walker->arrays[access->array] - 1].is_written |= access->op != OP_LOAD;
}

static const ArrayLayout *sample_layouts(Arena *arena, const RaceModel *model, const Host *host) {
    ArrayLayout *layouts = ARENA_NEW(arena, ArrayLayout, model->arrays.count + 1);
    for (int i = 0; i < model->arrays.count; i++) {
        if (!model->arrays.items[i].is_shared)
            layouts[i] = host->layout(host->context, model->arrays.items[i].capture);
    }
    return layouts;
}

/* Both results are by slot. An array counts as written if another view of its memory is. */
static const Aliases *find_aliases(const Module *module, const SiteSurvey *survey, bool *is_written) {
    const RaceModel *model = &survey->model;
    Aliases *aliases = ARENA_NEW(module->arena, Aliases, module->arrays.count);
    for (int a = 0; a < model->arrays.count; a++) {
        const ModelArray *written = &model->arrays.items[a];
        for (int b = 0; b < model->arrays.count && written->is_written; b++) {
            if (a == b || !race_arrays_meet(model, &(RaceLaunch){.layouts = survey->layouts}, a, b))
                continue;
            LIST_PUSH(module->arena, aliases[written->slot], model->arrays.items[b].slot);
            is_written[model->arrays.items[b].slot] = true;
        }
    }
    return aliases;
}

SiteSurvey survey_accesses(const Function *function, const Host *host) {
    const Module *module = function->module;
    Arena *arena = module->arena;
    bool *is_written = ARENA_NEW(arena, bool, module->arrays.count);
    bool *is_used = ARENA_NEW(arena, bool, function->node_count);
    Walker walker = {{.model = {.rank = module->rank, .is_cooperative = module->is_cooperative}},
                     arena,
                     .arrays = ARENA_NEW(arena, int, module->arrays.count),
                     .paths = ARENA_NEW(arena, SitePath *, function->node_count),
                     .escapes = ARENA_NEW(arena, bool, function->node_count),
                     .is_used = is_used};
    FOR_EACH_NODE (node, function) {
        for (int i = 0; i < node->count; i++)
            is_used[node->operands[i]->id] = true;
        if (node->op == OP_STORE || node->op == OP_ATOMIC || node->op == OP_CLEAR)
            is_written[node->array] = true;
        if (is_access(node) && module->arrays.items[node->array].may_race)
            add_array(&walker, module, node);
    }
    RaceModel *model = &walker.survey.model;
    walker.survey.layouts = host ? sample_layouts(arena, model, host) : NULL;
    const Aliases *aliases = find_aliases(module, &walker.survey, is_written);
    walker.survey.accumulations = find_accumulations(function, is_written, aliases);
    memcpy(model->block, module->block, sizeof model->block);
    walker.flattener = flattener_new(function, model, is_written);
    if (module->is_cooperative)
        walker.phases = find_phases(function);
    model->has_few_barriers = walker.phases.barrier_count < 64;
    walk(&walker, function->body, NULL);
    return walker.survey;
}
