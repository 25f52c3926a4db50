#include "bind/values/captures/tour.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* A C array that only some records have is padded in the others, up to this many places for each. */
enum { MAX_PADDING = 1024 };

bool tour_plan(Tour *tour, Walk *walk, int index) {
    *tour = (Tour){
        .walk = walk, .L = walk->L, .root = walk->captures[index].parent, .step_count = 1, .memory_at = -1};
    for (; signature_is_many(&walk->values[tour->root].signature);
         tour->root = walk->captures[tour->root].parent)
        tour->step_count++;
    if (tour->step_count > MAX_STEPS)
        return false;
    for (int step = tour->step_count - 1; step >= 0; step--, index = walk->captures[index].parent)
        tour->steps[step] = index;
    int64_t padding = 1;
    for (int step = 0; step < tour->step_count; step++) {
        const Capture *capture = &walk->captures[tour->steps[step]];
        const Step taken = capture->step;
        if (tour->memory_at < 0 && walk->values[capture->parent].signature.kind == CAPTURE_AGGREGATE)
            tour->memory_at = step;
        tour->has_absent |= taken == STEP_VARIANT;
        if (taken != STEP_EACH)
            continue;
        /* Rows that are absent would need padding, which could take any amount of memory. */
        padding *= tour->has_absent ? walk->values[tour->steps[step]].key_count : 1;
        if (tour->rank == MAX_RANK || (tour->has_absent && (tour->memory_at < 0 || padding > MAX_PADDING)))
            return false;
        tour->shape[tour->rank++] = walk->values[tour->steps[step]].key_count;
    }
    tour->padding = padding;
    return true;
}

bool tour_begin(Tour *tour, Walk *walk, int index) {
    Captured *value = &walk->values[index];
    lua_pushnil(walk->L);
    *value = (Captured){.signature.kind = CAPTURE_IRREGULAR, .problem = walk->problem};
    if (tour_plan(tour, walk, index))
        return true;
    value->problem =
        "its tables are nested or linked too deeply; keep them in one list, and link them by index";
    return false;
}

bool tour_stop(Tour *tour, const char *format, ...) {
    char position[96] = "";
    /* A place in a joined list would mean nothing to the user. */
    const int steps = tour->walk->captures[tour->root].step == STEP_ENTRIES ? 0 : tour->visit_at;
    for (int step = 0; step < steps; step++) {
        const Capture *capture = &tour->walk->captures[tour->steps[step]];
        const size_t used = strlen(position);
        if (capture->step == STEP_FIELD)
            (void)snprintf(position + used, sizeof position - used, ".%s", capture->field.bytes);
        else if (capture->step == STEP_EACH || capture->step == STEP_KEY)
            (void)snprintf(position + used, sizeof position - used, "[%" PRId64 "]",
                           capture->step == STEP_KEY ? capture->key : tour->keys[step]);
    }
    char *problem = tour->walk->problem;
    const int used = snprintf(problem, sizeof tour->walk->problem, steps > 0 ? "at %s, " : "%s", position);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(problem + used, sizeof tour->walk->problem - (size_t)used, format, arguments);
    va_end(arguments);
    return false;
}

bool tour_stop_for_change(Tour *tour) {
    (void)snprintf(tour->walk->problem, sizeof tour->walk->problem, "it changed during the call");
    return false;
}

static bool has_each_after(const Tour *tour, int step) {
    while (++step < tour->step_count) {
        if (tour->walk->captures[tour->steps[step]].step == STEP_EACH)
            return true;
    }
    return false;
}

static bool tour_within(Tour *tour, int step, const char *address) {
    MemoryRun run = {.address = address, .count = 1};
    for (; step < tour->step_count; step++) {
        const Capture *capture = &tour->walk->captures[tour->steps[step]];
        const CType *type = parent_of(tour->walk, tour->steps[step])->ctype;
        if (capture->step == STEP_MEMBER)
            run.address += type->members[capture->key].offset;
        if (capture->step != STEP_EACH)
            continue;
        const int64_t count = tour->walk->values[tour->steps[step]].key_count, size = type->element->size;
        if (tour->is_pick) {
            run.address += tour->keys[step] * size;
        } else if (has_each_after(tour, step)) {
            bool goes_on = true;
            for (int64_t i = 0; i < count && goes_on; i++)
                goes_on = tour_within(tour, step + 1, run.address + i * size);
            return goes_on;
        } else {
            run.count = count;
            run.stride = size;
        }
    }
    tour->run = run;
    const bool goes_on = tour->visit(tour, tour->context);
    tour->place += run.count;
    return goes_on;
}

/* Takes the steps from `memory_at` on. */
static bool tour_memory(Tour *tour) {
    const int first = tour->steps[tour->memory_at];
    const Captured *expected = parent_of(tour->walk, first);
    if (tour->memory_at == 0)
        return tour_within(tour, 0, expected->identity);
    if (lua_type(tour->L, -1) != COMPAT_TCDATA)
        return tour_stop_for_change(tour);
    const CData data = cdata_read(tour->L, tour->walk->state, -1);
    if (data.type != expected->ctype || data.is_ctype)
        return tour_stop_for_change(tour);
    if (tour->walk->captures[first].step == STEP_EACH && data.count != tour->walk->values[first].key_count) {
        (void)snprintf(tour->walk->problem, sizeof tour->walk->problem,
                       "its C arrays differ in length; give them one length, or use tables");
        return false;
    }
    return tour_within(tour, tour->memory_at, data.address);
}

/* From the value on top of the stack. A tour that stops leaves the stack for its caller to put right. */
static bool tour_from(Tour *tour, int step) {
    if (step == tour->memory_at)
        return tour_memory(tour);
    if (step == tour->visit_at) {
        const bool goes_on = tour->visit(tour, tour->context);
        tour->place++;
        return goes_on;
    }
    lua_State *L = tour->L;
    const int table = lua_gettop(L);
    const Capture *capture = &tour->walk->captures[tour->steps[step]];
    const Captured *keys = &tour->walk->values[tour->steps[step]];
    if (capture->step == STEP_VARIANT) {
        if (capture->key < TAG_DISTINCT ? tag_of_value(L) == capture->key
                                        : cdata_aggregate_type(L, tour->walk->state, -1) == keys->ctype)
            return tour_from(tour, step + 1);
        tour->place += tour->padding;
        return true;
    }
    if (!lua_istable(L, table))
        return tour_stop_for_change(tour);
    const bool takes_all = capture->step == STEP_EACH && !tour->is_pick;
    for (int64_t i = 0; i < (takes_all ? keys->key_count : 1); i++) {
        if (takes_all)
            tour->keys[step] = keys->integer + i;
        if (capture->step == STEP_EACH)
            push_element(L, table, tour->keys[step]);
        else
            capture_push_step(L, capture, table);
        tour_unwrap(tour);
        if (!tour_from(tour, step + 1))
            return false;
        lua_pop(L, 1);
    }
    return true;
}

/* A survey counts toward the upload, since a captured array would need neither. */
static bool run_tour(Tour *tour, int visit_at, Visit *visit, void *context) {
    const Walk *walk = tour->walk;
    tour->visit_at = visit_at;
    tour->visit = visit;
    tour->context = context;
    tour->place = 0;
    const ProfileMark mark =
        profile_mark(walk->work->settings.mode == MODE_TRANSLATE ? NULL : &walk->state->profiler);
    const int top = lua_gettop(tour->L);
    lua_pushvalue(tour->L, tour->walk->base + tour->root);
    bool finished = tour_from(tour, 0);
    lua_settop(tour->L, top);
    profile_host_work(&mark, ACTIVITY_READ_TABLE, tour->walk->captures[tour->root].name);
    return finished;
}

bool tour_values(Tour *tour, Visit *visit, void *context) {
    return run_tour(tour, tour->step_count, visit, context);
}

typedef struct TableVisit {
    Visit *visit;
    void *context;
} TableVisit;

static bool visit_table(Tour *tour, void *context) {
    const TableVisit *own = context;
    return lua_istable(tour->L, -1) ? own->visit(tour, own->context) : tour_stop_for_change(tour);
}

bool tour_tables(Tour *tour, Visit *visit, void *context) {
    return run_tour(tour, tour->step_count - 1, visit_table,
                    &(TableVisit){.visit = visit, .context = context});
}

int tour_operand(const Tour *tour) {
    const Work *work = tour->walk->work;
    for (int i = 0; i < work->settings.operand_count && work->tables && tour->rank == tour->step_count; i++) {
        if (lua_rawequal(tour->L, tour->walk->first_operand + i, tour->walk->base + tour->root))
            return i;
    }
    return -1;
}
