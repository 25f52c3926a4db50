#include "compiler/race/races.h"

#include "base/sizes.h"
#include "compiler/opt/passes.h"
#include "compiler/race/readers.h"
#include "compiler/race/rewrite.h"

#include <string.h>

static bool may_race(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if ((node->op == OP_STORE || node->op == OP_ATOMIC) &&
            function->module->arrays.items[node->array].may_race)
            return true;
    }
    return false;
}

static const char *verb_of(Use use) {
    return use == USE_READ ? "reads" : use == USE_WRITE ? "writes" : "accumulates into";
}

static const char *remedy_for(const RaceModel *model, Clash clash, DType dtype) {
    if (dtype_table[dtype].is_half && clash != CLASH_IN_BLOCK)
        return "An array of 16-bit floats takes no accumulations: add up in one of float32, and convert "
               "that. For any other "
               "use, read from one array and write to another";
    if (!model->is_cooperative)
        return "Elements run in no order: read from one array and write to another, launch twice, or use "
               "an atomic such as gpu.atomic_add";
    return clash == CLASH_IN_BLOCK ? "Put a gpu.barrier() between the two"
           : clash == CLASH_APART
               ? "Blocks cannot wait for each other: write to another array, or launch twice"
               : "Put a gpu.barrier() between the two, or if they are in different blocks, write to another "
                 "array";
}

static const char *describe(const Module *module, const SiteSurvey *survey, int first, int second,
                            Clash clash) {
    Arena *arena = module->arena;
    const Node *here = survey->accesses.items[first], *there = survey->accesses.items[second];
    const char *name = module->arrays.items[here->array].name,
               *other = module->arrays.items[there->array].name;
    if (clash == CLASH_OF_DTYPES)
        return arena_format(
            arena,
            "%s: '%s' and '%s' (%s) are the same memory with two dtypes, and the kernel writes to it; "
            "use one dtype in each kernel",
            position_chain(arena, here->position), name, other, position_line(arena, there->position));
    if (module->is_adjoint)
        return arena_format(arena,
                            "%s: gpu.grad has no rule for '%s' where several elements store to one cell, or "
                            "read one that another updates, as at %s",
                            position_chain(arena, here->position), name,
                            position_line(arena, there->position));
    return arena_format(
        arena,
        "%s: race on '%s': this line %s a cell that another %s %s%s at %s. %s. If any order "
        "will do, and updates may be lost, give the option races = \"allow\"",
        position_chain(arena, here->position), name, verb_of(survey->model.sites.items[first].use),
        module->is_cooperative ? "thread" : "element", verb_of(survey->model.sites.items[second].use),
        here->array == there->array ? "" : arena_format(arena, " through '%s'", other),
        position_line(arena, there->position),
        remedy_for(&survey->model, clash, module->arrays.items[here->array].dtype));
}

/* This needs no guard, since every launch that might race is judged again with its own numbers. */
static RaceLaunch sample_launch(const Module *module, const SiteSurvey *survey, const Task *task) {
    const RaceModel *model = &survey->model;
    Word *parameters = ARENA_NEW(module->arena, Word, model->parameters.count + 1);
    for (int i = 0; i < model->parameters.count; i++) {
        const int input = model->parameters.items[i].input;
        parameters[i] = input_as(&module->inputs.items[input].input, peek_sample(module, input),
                                 model->parameters.items[i].type);
    }
    return (RaceLaunch){.parameters = parameters, .extents = task->extents, .layouts = survey->layouts};
}

/* Gives whether the launch may go ahead, and leaves in the verdict what the options have it need. */
static bool judge_for(const Races *races, const RaceLaunch *launch, Verdict *verdict) {
    race_judge(&races->model, launch, verdict);
    for (int site = 0; site < races->model.sites.count && !races->options.checks; site++)
        verdict->needs[site] &= NEEDS_ATOMIC;
    return verdict->clash == CLASH_NONE || (races->options.allows_races && verdict->clash != CLASH_OF_DTYPES);
}

static bool needs_any(const Races *races, const uint8_t *needs, int array, unsigned bits) {
    for (int site = 0; site < races->model.sites.count; site++) {
        if (needs[site] & bits && (array < 0 || races->model.sites.items[site].array == array))
            return true;
    }
    return false;
}

static bool has_enough_stamps(const Races *races, const int64_t *extents) {
    return !races->stamps_elements ||
           product_of(races->model.rank, extents) < stamp_limit(races->shadow_word);
}

static void choose_shadow_word(const Module *module, Races *races, const int64_t *extents) {
    for (int i = 0; i < races->model.arrays.count; i++)
        races->stamps_elements |=
            !races->model.arrays.items[i].is_shared && needs_any(races, races->needs, i, NEEDS_CHECK);
    races->shadow_word = DTYPE_INT32;
    if (!has_enough_stamps(races, extents) && module->target->has_wide_atomics)
        races->shadow_word = DTYPE_INT64;
    if (!has_enough_stamps(races, extents))
        arena_fail(
            module->arena,
            "the kernel must be checked for races as it runs, which this device can do for fewer than 2^%d "
            "elements; launch it in parts, or give the option races = \"allow\"",
            stamp_bits(races->shadow_word));
}

static void place_shadows(const Module *module, Races *races) {
    enum { ALIGNMENT = 16, RESERVE = 64 };
    int64_t bytes = RESERVE;
    bool has_shared = false;
    for (int slot = 0; slot < module->arrays.count; slot++) {
        const ArraySlot *array = &module->arrays.items[slot];
        if (array->space == SPACE_SHARED)
            bytes += round_up(product_of(array->rank, array->shape) * dtype_table[array->dtype].size + 1,
                              ALIGNMENT);
    }
    for (int i = 0; i < races->model.arrays.count; i++) {
        const ModelArray *array = &races->model.arrays.items[i];
        if (!array->is_shared || !needs_any(races, races->needs, i, NEEDS_CHECK))
            continue;
        has_shared = true;
        bytes += product_of(array->rank, array->shape) * SHADOW_WORDS * dtype_table[races->shadow_word].size +
                 ALIGNMENT;
    }
    races->shadows_are_shared = bytes <= (int64_t)module->target->shared_memory;
    races->has_global_shadow = races->stamps_elements || (has_shared && !races->shadows_are_shared);
}

static const char *describe_check(const Module *module, const SiteSurvey *survey, int site, int other) {
    const bool is_shared = survey->model.arrays.items[survey->model.sites.items[site].array].is_shared;
    return arena_format(module->arena, "%s. The cell was used",
                        describe(module, survey, site, other, is_shared ? CLASH_IN_BLOCK : CLASH_NONE));
}

static const char **check_messages(Module *module, const SiteSurvey *survey, const Verdict *verdict) {
    const char **messages = ARENA_NEW(module->arena, const char *, survey->accesses.count);
    bool is_noted = false;
    for (int site = 0; site < survey->accesses.count; site++) {
        if (!(verdict->needs[site] & NEEDS_CHECK))
            continue;
        messages[site] = describe_check(module, survey, site, verdict->partners[site]);
        if (!is_noted)
            module_note(
                module,
                arena_format(module->arena,
                             "It checks for races as it runs, since the indices at line %d do not rule "
                             "them out. If there are none, the option races = \"allow\" saves that.",
                             survey->accesses.items[site]->position.line));
        is_noted = true;
    }
    return messages;
}

/* Stands for the pairs of arrays that may share cells, and of which one is written. It is zero for none. */
static Digest aliases_in(const RaceModel *model, const RaceLaunch *launch) {
    Digest digest = {0};
    for (int a = 0; a < model->arrays.count; a++) {
        for (int b = 0; b < a; b++) {
            if ((model->arrays.items[a].is_written || model->arrays.items[b].is_written) &&
                race_arrays_meet(model, launch, a, b))
                digest = hash_bytes(digest, (int[]){a, b}, 2 * sizeof(int));
        }
    }
    return digest;
}

bool races_have_aliases(const Races *races) {
    return !digest_equal(races->aliases, (Digest){0});
}

Function *guard_against_races(Function *function, const Host *host, const Task *task, RaceOptions options,
                              Races *races) {
    Module *module = function->module;
    if (!may_race(function))
        return NULL;
    function = remove_dead_code(module->is_cooperative ? reconverge_threads(function) : function);
    const SiteSurvey survey = survey_accesses(function, task->takes_any_number ? NULL : host);
    const int count = survey.model.sites.count;
    *races = (Races){
        .model = survey.model, .options = options, .needs = ARENA_NEW(module->arena, uint8_t, count + 1)};
    Verdict verdict = {races->needs, ARENA_NEW(module->arena, int, count + 1)};
    race_judge(&survey.model, &(RaceLaunch){0}, &verdict);
    races->is_proved = !needs_any(races, races->needs, -1, options.allows_races ? NEEDS_ATOMIC : ~0U);
    const RaceLaunch launch = task->takes_any_number ? (RaceLaunch){0} : sample_launch(module, &survey, task);
    races->aliases = aliases_in(&survey.model, &launch);
    Function *checked = NULL;
    if (!races->is_proved && !races_have_aliases(races) &&
        are_readers_known(function, &survey, races->needs)) {
        races->is_proved = true;
        checked =
            options.checks ? check_against_readers(function, &survey, races->needs, describe_check) : NULL;
    }
    /* The proof stands, even if the solver would give up on this launch's numbers. */
    if (races->is_proved && !races_have_aliases(races)) {
        memset(races->needs, 0, (size_t)count);
        return checked;
    }
    /* Source that is only translated may well be launched in a grid that rules the race out. */
    if (!judge_for(races, &launch, &verdict) && !(task->takes_any_number && module->is_cooperative)) {
        const bool reads_second = survey.model.sites.items[verdict.second].use == USE_READ;
        arena_fail(module->arena, "%s",
                   describe(module, &survey, reads_second ? verdict.second : verdict.first,
                            reads_second ? verdict.first : verdict.second, verdict.clash));
    }
    if (!needs_any(races, races->needs, -1, ~0U))
        return NULL;
    choose_shadow_word(module, races, task->extents);
    place_shadows(module, races);
    return rewrite_accesses(function, &survey, races->needs, check_messages(module, &survey, &verdict),
                            shadows_new(module, &survey, races->shadow_word, races->shadows_are_shared));
}

#define KEEP_LIST(arena, list)                                                                           \
    ((list).items = (list).count                                                                         \
                        ? arena_copy((arena), (list).items, (size_t)(list).count * sizeof *(list).items) \
                        : NULL)

Races races_keep(Arena *arena, const Races *races) {
    Races kept = *races;
    RaceModel *model = &kept.model;
    if (model->sites.count == 0)
        return (Races){0};
    KEEP_LIST(arena, model->nodes);
    KEEP_LIST(arena, model->facts);
    KEEP_LIST(arena, model->sites);
    KEEP_LIST(arena, model->arrays);
    KEEP_LIST(arena, model->parameters);
    kept.needs = arena_copy(arena, races->needs, (size_t)model->sites.count);
    kept.parameters = ARENA_NEW(arena, Word, model->parameters.count + 1);
    kept.layouts = ARENA_NEW(arena, ArrayLayout, model->arrays.count);
    kept.wanted = ARENA_NEW(arena, uint8_t, model->sites.count);
    kept.served = ARENA_NEW(arena, Digest, REMEMBERED_LAUNCHES);
    return kept;
}

/* Launches */

/* All that a verdict depends on. Where arrays lie only matters if some are views of the same cells. */
static Digest digest_of(const RaceModel *model, const RaceLaunch *launch, bool places_matter) {
    Digest digest =
        hash_bytes((Digest){0}, launch->parameters, (size_t)model->parameters.count * sizeof(Word));
    digest = hash_bytes(digest, launch->extents, (size_t)model->rank * sizeof(int64_t));
    for (int i = 0; i < model->arrays.count; i++) {
        const ArrayLayout *layout = &launch->layouts[i];
        const size_t bytes = (size_t)model->arrays.items[i].rank * sizeof(int64_t);
        if (model->arrays.items[i].is_shared)
            continue;
        digest = hash_bytes(digest, layout->shape, bytes);
        int64_t place[] = {0, layout->offset};
        while (places_matter && launch->layouts[place[0]].memory != layout->memory)
            place[0]++;
        if (places_matter)
            digest = hash_bytes(hash_bytes(digest, place, sizeof place), layout->strides, bytes);
    }
    return digest;
}

/* An atomic is right for a cell that turns out not to be shared. A small launch loses less by it than by a
 * build, as when a list shrinks to one element. */
static bool has_what_is_wanted(const Races *races, const int64_t *extents) {
    enum { SMALL_LAUNCH = 1024 };
    const unsigned spare = product_of(races->model.rank, extents) <= SMALL_LAUNCH ? NEEDS_ATOMIC : 0;
    for (int site = 0; site < races->model.sites.count; site++) {
        if (races->wanted[site] != races->needs[site] && (races->wanted[site] | spare) != races->needs[site])
            return false;
    }
    return true;
}

bool races_accept(const Races *races, const int64_t *extents) {
    const RaceModel *model = &races->model;
    const RaceLaunch launch = {
        .parameters = races->parameters, .extents = extents, .layouts = races->layouts};
    if (!digest_equal(aliases_in(model, &launch), races->aliases) || !has_enough_stamps(races, extents))
        return false;
    if (races->is_proved && !races_have_aliases(races))
        return !needs_any(races, races->needs, -1, ~0U);
    const Digest digest = digest_of(model, &launch, races_have_aliases(races));
    for (int i = 0; i < REMEMBERED_LAUNCHES; i++) {
        if (digest_equal(races->served[i], digest))
            return true;
    }
    Verdict verdict = {races->wanted};
    if (!judge_for(races, &launch, &verdict) || !has_what_is_wanted(races, extents))
        return false;
    memmove(races->served + 1, races->served, (REMEMBERED_LAUNCHES - 1) * sizeof(Digest));
    races->served[0] = digest;
    return true;
}

static bool has_records(const Races *races, int array) {
    return needs_any(races, races->needs, array, NEEDS_CHECK) &&
           !(races->model.arrays.items[array].is_shared && races->shadows_are_shared);
}

static bool share_records(const Races *races, int a, int b) {
    const ModelArray *arrays = races->model.arrays.items;
    return a == b ||
           (has_records(races, b) && !arrays[a].is_shared && !arrays[b].is_shared &&
            arrays[a].dtype == arrays[b].dtype && races->layouts[a].memory == races->layouts[b].memory);
}

/* Views of one memory share the records for the stretch that covers them all. */
int64_t races_shadow_offset(const Races *races, const int64_t *extents, int wanted) {
    const RaceModel *model = &races->model;
    int64_t used = 0;
    for (int i = 0; i < model->arrays.count; i++) {
        const ModelArray *array = &model->arrays.items[i];
        int64_t lowest = INT64_MAX, end = 0;
        bool is_first = has_records(races, i);
        for (int other = 0; other < model->arrays.count && is_first && !array->is_shared; other++) {
            const ArrayLayout *layout = &races->layouts[other];
            if (!share_records(races, i, other))
                continue;
            is_first = other >= i;
            lowest = layout->lowest < lowest ? layout->lowest : lowest;
            end = layout->lowest + layout->span > end ? layout->lowest + layout->span : end;
        }
        if (!is_first)
            continue;
        const int64_t words = model->is_cooperative && !array->is_shared ? 2 * SHADOW_WORDS : SHADOW_WORDS;
        if (wanted < model->arrays.count && share_records(races, i, wanted))
            return used + (array->is_shared ? 0 : (races->layouts[wanted].offset - lowest) * words);
        const int64_t blocks = array->is_shared ? product_of(GRID_AXES, extents) / model->block[0] /
                                                      model->block[1] / model->block[2]
                                                : 0;
        used += words * (array->is_shared ? blocks * product_of(array->rank, array->shape) : end - lowest);
    }
    return used;
}
