#include "bind/api/array/fold.h"

#include "bind/call/job.h"

#include <string.h>

/* Up to this many, float32 totals are as accurate as NumPy's. */
enum { SHORT_SUM = 128 };

static bool is_operation(const Fold *fold, const char *name) {
    return strcmp(fold->operation, name) == 0;
}

/* Where each part of a product is a run of neighbours, any total of the left fold is made of a few parts. So
 * a limit on the parts also bounds those totals. */
static bool keeps_order(const Fold *fold) {
    return is_operation(fold, "function") || (is_operation(fold, "multiply") && fold->limit > 0);
}

static FoldKind kind_of(const Fold *fold, int source, bool scans) {
    const Device *device = array_device(array_peek(fold->L, fold->state, source));
    return (FoldKind){library_plans_for_cpu(fold->state, device), !keeps_order(fold), scans, device};
}

static int push_array(const Fold *fold, int source, DType dtype, int rank, const int64_t *shape) {
    luaL_checkstack(fold->L, LUA_MINSTACK, "no room for a reduction");
    array_push_new(fold->L, fold->state, array_device(array_peek(fold->L, fold->state, source)), dtype, rank,
                   shape);
    return lua_gettop(fold->L);
}

static void free_at(const Fold *fold, int index) {
    if (index != 0)
        array_free(array_test(fold->L, fold->state, index));
}

static void begin_job(Job *job, const Fold *fold, int source, const FoldPlan *plan, const char *file,
                      const char *kernel) {
    Device *device = array_device(array_peek(fold->L, fold->state, source));
    /* Integers alone are no reason for a kernel to differ with the default dtype. */
    job_begin(job, fold->L, fold->state, file, kernel, fold->name, device,
              dtype_table[fold->dtype].is_float ? fold->dtype : DTYPE_FLOAT32);
    job_set_text(job, "operation", fold->operation);
    job_set_text(job, "dtype", dtype_table[fold->dtype].name);
    job_set_value(job, "fn", fold->function);
    if (fold->lifts) {
        job_set_text(job, "lifts", dtype_table[fold->dtype].name);
        job_set_value(job, "start", fold->init);
    }
    if (fold->limit > 0)
        job_set_integer(job, "limit", fold->limit);
    if (fold->marks) {
        job_set_text(job, "marks", fold->marks);
        lua_pushnumber(fold->L, fold->huge);
        lua_setfield(fold->L, job->table, "huge");
    }
    job_set_integer(job, "chunks", plan->chunks);
    job_set_integer(job, "rounds", plan->rounds);
    job_set_text(job, "across", plan->inner == 1 ? "rows" : "columns");
}

/* The folded dimensions of an array of the caller's. */
static void read_lines(Job *job, const Fold *fold, int source) {
    const bool is_whole = fold->dimension == FOLD_ALL;
    job_read(job, source, 1, is_whole ? 0 : fold->dimension,
             is_whole ? array_peek(fold->L, fold->state, source)->rank : fold->dimension + 1);
}

/* For the last kernel. `parts` is the place of the totals of the level before, or 0 if this is the first. */
static void let_mend(Job *job, int parts) {
    job_set_text(job, "mends", job->device->info.target.has_float64 ? "float64" : "float32");
    job_set_value(job, "parts", parts);
}

static void launch(Job *job, const FoldPlan *plan) {
    if (plan->threads > 0)
        job_launch_blocks(job, grid_along_line((size_t)(plan->outer * plan->chunks), (size_t)plan->threads));
    else if (plan->inner == 1)
        job_launch_each(job, 3, (int64_t[]){1, plan->chunks, plan->outer});
    else
        job_launch_each(job, 3, (int64_t[]){plan->outer, plan->chunks, plan->inner});
}

/* Places on the stack. */
typedef struct Level {
    int totals, positions;
} Level;

/* The kernel's totals are of the dtype `carried`, and are stored as `stored`. `mended` is the place of the
 * elements if it is to mend, or 0. */
static Level reduce_level(const Fold *fold, Level from, const FoldPlan *plan, int init, DType carried,
                          DType stored, int mended) {
    const int64_t shape[] = {plan->outer, plan->chunks, plan->inner};
    Level to = {push_array(fold, from.totals, stored, 3, shape)};
    to.positions = fold->locates ? push_array(fold, from.totals, DTYPE_INT64, 3, shape) : 0;
    Job job;
    begin_job(&job, fold, from.totals, plan, "reduce",
              plan->threads == 0  ? "lines"
              : keeps_order(fold) ? "rows_in_order"
                                  : "rows");
    job_set_text(&job, "dtype", dtype_table[carried].name);
    /* Along a row, a CPU adds doubles as fast as memory gives floats, and groups only upset its prefetcher.
     */
    const bool adds_doubles =
        carried == DTYPE_FLOAT64 && plan->threads > 0 && kind_of(fold, from.totals, false).is_for_cpu;
    if (is_operation(fold, "add") && fold->dtype == DTYPE_FLOAT32 && !adds_doubles && fold->limit == 0 &&
        (mended == 0 || mended == from.totals))
        job_set_text(&job, "groups", "of eight");
    job_set_value(&job, "init", init);
    job_set_value(&job, "totals", to.totals);
    job_set_value(&job, "positions", to.positions);
    job_set_value(&job, "earlier", from.positions);
    job_set_integer(&job, "row_step", fold->dimension == FOLD_ALL ? plan->along : 0);
    const bool reads_both = mended != 0 && mended != from.totals;
    if (mended != 0)
        let_mend(&job, reads_both ? from.totals : 0);
    if (reads_both) {
        job_set_integer(&job, "length", plan->along);
        job.repeats_use = true;
        read_lines(&job, fold, mended);
    } else {
        job_read(&job, from.totals, 1, plan->first, plan->end);
    }
    launch(&job, plan);
    return to;
}

static void make_one_line(const Fold *fold, int index) {
    Array *array = index != 0 ? array_check(fold->L, fold->state, index) : NULL;
    if (array)
        (void)array_reshape(array, 3, (int64_t[]){1, array_count(array), 1});
}

Array *fold_reduce(const Fold *fold, int source) {
    lua_State *L = fold->L;
    const int top = lua_gettop(L);
    const FoldKind kind = kind_of(fold, source, false);
    const bool is_whole = fold->dimension == FOLD_ALL;
    const Array *array = array_peek(L, fold->state, source);
    FoldPlan plan = is_whole ? fold_plan(array, fold_first_dimension(array, kind), array->rank, kind)
                             : fold_plan(array, fold->dimension, fold->dimension + 1, kind);
    const bool widens = is_operation(fold, "add") && fold->dtype == DTYPE_FLOAT32 &&
                        array_device(array)->info.target.has_float64 &&
                        (is_whole ? array_count(array) : plan.along) > SHORT_SUM;
    const DType carried = widens ? DTYPE_FLOAT64 : fold->dtype;
    Fold current = *fold;
    for (Level level = {source};; current.dtype = carried, current.lifts = false, current.marks = NULL) {
        const bool is_last = plan.chunks == 1 && (!is_whole || plan.outer == 1);
        const int mended = is_last && fold->mends ? source : 0;
        const Level next =
            reduce_level(mended ? fold : &current, level, &plan, is_last ? fold->init : 0, carried,
                         is_last && !fold->keeps_doubles ? fold->dtype : carried, mended);
        free_at(fold, level.totals == source ? 0 : level.totals);
        free_at(fold, level.positions);
        level = next;
        if (is_last) {
            free_at(fold, fold->locates ? level.totals : 0);
            break;
        }
        make_one_line(fold, is_whole ? level.totals : 0);
        make_one_line(fold, is_whole ? level.positions : 0);
        plan = fold_plan(array_check(L, fold->state, level.totals), 1, 2, kind);
    }
    lua_insert(L, top + 1);
    lua_settop(L, top + 1);
    return array_check(L, fold->state, -1);
}

/* Pushes the totals of the chunks, and then their scan. */
static Array *scan_chunks(const Fold *fold, int source, const FoldPlan *plan, bool is_exclusive) {
    Fold of_totals = *fold;
    of_totals.dimension = 1;
    of_totals.lifts = of_totals.mends = false;
    of_totals.marks = NULL;
    const int totals = reduce_level(fold, (Level){source}, plan, 0, fold->dtype, fold->dtype, 0).totals;
    Array *scanned = fold_scan(&of_totals, totals, is_exclusive);
    (void)array_reshape(scanned, 3, (int64_t[]){plan->outer, plan->chunks, plan->inner});
    return scanned;
}

/* A CPU scans each chunk in one thread. */
static FoldPlan plan_of_last_pass(FoldPlan plan, FoldKind kind) {
    if (kind.is_for_cpu && plan.threads > 0) {
        plan.rounds *= plan.threads;
        plan.threads = 1;
    }
    return plan;
}

Array *fold_running_totals(const Fold *fold, int source, FoldPlan *plan) {
    const FoldKind kind = kind_of(fold, source, true);
    *plan = fold_plan(array_peek(fold->L, fold->state, source), 0, 1, kind);
    Array *totals = scan_chunks(fold, source, plan, false);
    free_at(fold, lua_gettop(fold->L) - 1);
    lua_remove(fold->L, -2);
    (void)array_reshape(totals, 1, &plan->chunks);
    *plan = plan_of_last_pass(*plan, kind);
    return totals;
}

Array *fold_scan(const Fold *fold, int source, bool is_exclusive) {
    lua_State *L = fold->L;
    const FoldKind kind = kind_of(fold, source, true);
    const Array *array = array_peek(L, fold->state, source);
    FoldPlan plan = fold->dimension == FOLD_ALL
                        ? fold_plan(array, 0, array->rank, kind)
                        : fold_plan(array, fold->dimension, fold->dimension + 1, kind);
    const int results = push_array(fold, source, fold->dtype, plan.threads > 0 ? 2 : 3,
                                   (int64_t[]){plan.outer, plan.along, plan.inner});
    const int prefixes = plan.chunks > 1 ? results + 2 : 0;
    if (prefixes)
        scan_chunks(fold, source, &plan, true);
    plan = plan_of_last_pass(plan, kind);
    Job job;
    begin_job(&job, fold, source, &plan, "scan",
              plan.threads == 0 ? "lines"
              : kind.is_for_cpu ? "run"
                                : "tile");
    job_set_value(&job, "init", prefixes ? 0 : fold->init);
    job_set_value(&job, "prefixes", prefixes);
    job_set_value(&job, "results", results);
    job_set_integer(&job, "shift", is_exclusive);
    job.repeats_use = prefixes != 0;
    if (fold->mends)
        let_mend(&job, prefixes ? results + 1 : 0);
    /* The totals of the chunks have shown where the marked elements are. */
    if (prefixes)
        job_set_text(&job, "marks", NULL);
    read_lines(&job, fold, source);
    launch(&job, &plan);
    array_free_from(L, fold->state, results + 1);
    return array_check(L, fold->state, results);
}

Array *fold_in_order(const Fold *fold, int source, Keeps keeps, const char *note) {
    static const char *const names[] = {"last", "inclusive", "exclusive"};
    const Array *array = array_peek(fold->L, fold->state, source);
    Device *device = array_device(array);
    const bool is_whole = fold->dimension == FOLD_ALL;
    const FoldPlan plan =
        fold_plan(array, is_whole ? 0 : fold->dimension, is_whole ? array->rank : fold->dimension + 1,
                  (FoldKind){.device = device});
    const bool widens = array->dtype == DTYPE_FLOAT32 && device->info.target.has_float64;
    const DType dtype = device->info.target.has_float64 && fold->keeps_doubles && fold->dtype == DTYPE_FLOAT32
                            ? DTYPE_FLOAT64
                            : fold->dtype;
    const int results = push_array(fold, source, dtype, 3,
                                   (int64_t[]){plan.outer, keeps == KEEPS_LAST ? 1 : plan.along, plan.inner});
    Job job;
    job_begin(&job, fold->L, fold->state, "in_order", "lines", fold->name, device, DTYPE_FLOAT32);
    job_set_text(&job, "note", note);
    job_set_text(&job, "operation", fold->operation);
    job_set_value(&job, "fn", fold->function);
    job_set_value(&job, "init", fold->init);
    job_set_value(&job, "results", results);
    job_set_text(&job, "dtype", dtype_table[dtype].name);
    job_set_text(&job, "keeps", names[keeps]);
    if (widens)
        job_set_text(&job, "widens", "to float64");
    read_lines(&job, fold, source);
    job_launch_each(&job, 2, (int64_t[]){plan.outer, plan.inner});
    return array_check(fold->L, fold->state, results);
}
