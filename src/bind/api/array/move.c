/* a:gather and a:scatter, which move rows along the first dimension. */
#include "bind/api/parts.h"
#include "bind/call/assign.h"
#include "bind/call/job.h"
#include "bind/call/lazy.h"
#include "bind/core/memory.h"
#include "bind/values/table.h"

#include <inttypes.h>
#include <string.h>

enum { ARRAY = 1, INDICES, VALUES, HOW };

typedef struct Move {
    lua_State *L;
    State *state;
    const char *name;
    Device *device;
    DType dtype;
    int64_t items, columns;
    int index_rank, rank; /* of the indices, and of the rows that they pick */
    int64_t shape[MAX_RANK];
} Move;

/* The nested table on top of the stack, which it pops, has been uploaded. A kernel would find a bad index
 * only later, and spoil the array that it writes. */
static void check_listed_indices(const Move *move, int rank, int64_t rows) {
    lua_State *L = move->L;
    const size_t length = lua_istable(L, -1) ? compat_rawlen(L, -1) : 0;
    for (size_t i = 1; i <= length; i++) {
        int64_t index = 0;
        (void)compat_rawgeti(L, -1, (int64_t)i);
        if (rank > 1) {
            check_listed_indices(move, rank - 1, rows);
            continue;
        }
        if (compat_to_integer(L, -1, &index) && (index < 1 || index > rows))
            check_fail(L, "a:%s: index %" PRId64 " out of range 1..%" PRId64 " (dimension 1)", move->name,
                       index, rows);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static Move begin(lua_State *L, const char *name) {
    State *state = state_get(L);
    const Array *array = array_peek(L, state, ARRAY);
    Move move = {L, state, name, array_device(array), array->dtype};
    if (lua_istable(L, INDICES)) {
        const int rank = table_push_array(L, state, INDICES, move.device, DTYPE_INT64)->rank;
        lua_pushvalue(L, INDICES);
        check_listed_indices(&move, rank, array->shape[0]);
        lua_replace(L, INDICES);
    } else if (!array_test(L, state, INDICES)) {
        check_fail(L, "a:%s needs an array or a table of indices, got %s", name,
                   check_describe(L, INDICES).text);
    }
    const Array *indices = array_peek(L, state, INDICES);
    array_check_device(L, indices, move.device, false);
    if (indices->dtype == DTYPE_BOOL)
        check_fail(L, "a:%s needs numbers as indices, got an array of bool; see a:filter and gpu.where",
                   name);
    move.index_rank = indices->rank;
    move.rank = indices->rank + array->rank - 1;
    if (move.rank > MAX_RANK)
        check_fail(L, "a:%s would move an array of %d dimensions, and the most is %d", name, move.rank,
                   MAX_RANK);
    memcpy(move.shape, indices->shape, (size_t)indices->rank * sizeof *move.shape);
    memcpy(move.shape + indices->rank, array->shape + 1, (size_t)(array->rank - 1) * sizeof *move.shape);
    if (shape_count(move.rank, move.shape) < 0)
        check_fail(L, "a:%s would move too many elements", name);
    move.items = array_count(indices);
    move.columns = product_of(array->rank - 1, array->shape + 1);
    if (move.items > 0 && array->shape[0] == 0)
        check_fail(L, "a:%s was given indices, and the array has no rows", name);
    return move;
}

static void begin_job(Job *job, const Move *move, const char *kernel) {
    job_begin(job, move->L, move->state, "move", kernel, move->name, move->device, DTYPE_NONE);
    job_set_text(job, "across", move->columns > 1 ? "columns" : "items");
}

static int gather(lua_State *L) {
    check_no_more(L, INDICES, "a:gather(indices), which works along dimension 1");
    const Move move = begin(L, "gather");
    if (move.items == 0 || move.columns == 0) {
        array_push_new(L, move.state, move.device, move.dtype, move.rank, move.shape);
        return 1;
    }
    Array *indices = array_push_reshaped(L, move.state, array_check(L, move.state, INDICES), 1, &move.items);
    Job job;
    begin_job(&job, &move, "gather");
    job_set_value(&job, "indices", INDICES + 1);
    job_read(&job, ARRAY, 1, 0, 1);
    Array *result =
        job_generate(&job, move.columns > 1 ? 2 : 1, (int64_t[]){move.items, move.columns}, move.dtype);
    (void)array_reshape(result, move.rank, move.shape);
    array_free(indices);
    return 1;
}

/* Places on the stack. */
typedef struct Scatter {
    Move move;
    bool adds;
    int target, rows, values;
    DType sums; /* in which values are added */
} Scatter;

/* Pushes a view with a value for each element that is moved, and which shares no memory with the target. */
static void push_values(const Scatter *scatter) {
    const Move *move = &scatter->move;
    lua_State *L = move->L;
    const DType dtype = scatter->adds ? scatter->sums : move->dtype;
    if (lua_istable(L, VALUES) && scatter->adds && dtype_table[dtype].is_float) {
        if (table_push_beside(L, move->state, VALUES, move->device, dtype, USE_IN_SUMS)->dtype == DTYPE_BOOL)
            check_fail(L, "a:scatter cannot add a table of booleans");
    } else if (lua_istable(L, VALUES)) {
        table_push_array(L, move->state, VALUES, move->device, dtype);
    } else if (!array_test(L, move->state, VALUES)) {
        array_push_new(L, move->state, move->device, dtype, 1, &(int64_t){1});
        array_assign(L, move->state, -1, VALUES);
    } else {
        const Array *given = array_peek(L, move->state, VALUES);
        array_check_device(L, given, move->device, false);
        if (!scatter->adds && (given->dtype == DTYPE_BOOL) != (dtype == DTYPE_BOOL))
            check_fail(L, "cannot scatter an array of %s into one of %s; convert it with a:astype(dtype)",
                       dtype_table[given->dtype].name, dtype_table[dtype].name);
        if (scatter->adds && dtype == DTYPE_INT64 && dtype_table[given->dtype].is_float) {
            /* Floats would round the integers that they are added to. */
            array_push_new(L, move->state, move->device, dtype, given->rank, given->shape);
            array_assign(L, move->state, -1, VALUES);
        } else {
            lazy_push_converted(L, move->state, VALUES, given->dtype == DTYPE_BOOL ? dtype : given->dtype);
        }
    }
    const Array *values = array_check(L, move->state, -1);
    const bool overlaps = array_overlaps(values, array_peek(L, move->state, ARRAY));
    Array *view = (overlaps ? array_push_clone : array_push_view)(L, move->state, values);
    if (!array_broadcast(view, move->rank, move->shape))
        check_fail(L, "a:scatter needs values of shape %s, got %s", shape_text(move->rank, move->shape).text,
                   shape_text(view->rank, view->shape).text);
}

static void begin_step(Job *job, const Scatter *scatter, const char *kernel) {
    begin_job(job, &scatter->move, kernel);
    job->is_checked = true;
    job_set_value(job, "target", scatter->target);
    job_set_value(job, "rows", scatter->rows);
    if (scatter->adds)
        job_set_text(job, "adds", "yes");
}

static void launch_step(Job *job, const Scatter *scatter) {
    const Move *move = &scatter->move;
    job_read(job, scatter->values, 1, 0, move->index_rank);
    job_launch_each(job, move->columns > 1 ? 2 : 1, (int64_t[]){move->items, move->columns});
}

static void store_on_gpu(const Scatter *scatter) {
    const Move *move = &scatter->move;
    lua_State *L = move->L;
    array_push_zeros(L, move->state, move->device, move->items <= INT32_MAX ? DTYPE_INT32 : DTYPE_INT64, 1,
                     array_peek(L, move->state, ARRAY)->shape);
    const int winners = lua_gettop(L);
    Job job;
    begin_step(&job, scatter, "claim_rows");
    job_set_value(&job, "winners", winners);
    job_launch_each(&job, 1, &move->items);
    begin_step(&job, scatter, "store_winners");
    job_set_value(&job, "winners", winners);
    launch_step(&job, scatter);
}

static void add_on_gpu(const Scatter *scatter) {
    const Move *move = &scatter->move;
    lua_State *L = move->L;
    lua_getfield(L, scatter->rows, "argsort");
    lua_pushvalue(L, scatter->rows);
    lua_call(L, 1, 1);
    const int order = lua_gettop(L);
    array_push_new(L, move->state, move->device, scatter->sums, 2, (int64_t[]){move->items, move->columns});
    for (int step = 0; step < 2; step++) {
        Job job;
        begin_step(&job, scatter, step == 0 ? "add_pieces" : "add_rows");
        job_set_value(&job, "order", order);
        job_set_value(&job, "sums", order + 1);
        launch_step(&job, scatter);
    }
}

static bool check_adds(const Move *move) {
    lua_State *L = move->L;
    if (lua_isnil(L, HOW))
        return false;
    if (!check_is_text(L, HOW, "add"))
        check_fail(L, "the last argument of a:scatter can only be \"add\", got %s",
                   check_describe(L, HOW).text);
    if (move->dtype == DTYPE_BOOL)
        check_fail(L, "a:scatter cannot add to an array of bool");
    return true;
}

static int scatter(lua_State *L) {
    check_no_more(L, HOW, "a:scatter(indices, values [, \"add\"]), which works along dimension 1");
    Scatter self = {begin(L, "scatter")};
    const Move *move = &self.move;
    State *state = move->state;
    self.adds = check_adds(move);
    self.sums = dtype_table[move->dtype].is_float ? move->dtype : DTYPE_INT64;
    const Array *array = array_check(L, state, ARRAY);
    push_values(&self);
    self.values = lua_gettop(L);
    if (self.sums == DTYPE_FLOAT32 && array_peek(L, state, self.values)->dtype == DTYPE_FLOAT64)
        self.sums = DTYPE_FLOAT64;
    if (move->items > 0 && move->columns > 0) {
        const Array *target =
            array_push_reshaped(L, state, array, 2, (int64_t[]){array->shape[0], move->columns});
        self.target = lua_gettop(L);
        Job job;
        begin_step(&job, &self, "check_indices");
        job_read(&job, INDICES, 1, 0, move->index_rank);
        job_generate(&job, 1, &move->items, DTYPE_INT64);
        self.rows = lua_gettop(L);
        if (library_plans_for_cpu(state, move->device)) {
            begin_step(&job, &self, "scatter_in_turn");
            job_read(&job, self.values, 1, 0, move->index_rank);
            job_launch_each(&job, 1, &move->columns);
        } else {
            (self.adds ? add_on_gpu : store_on_gpu)(&self);
        }
        if (!target->is_view) {
            (void)array_reshape(array_test(L, state, self.target), array->rank, array->shape);
            array_assign(L, state, ARRAY, self.target);
        }
    }
    array_free_from(L, state, self.values);
    lua_settop(L, ARRAY);
    return 1;
}

void move_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"gather", gather}, {"scatter", scatter}, {NULL, NULL}};
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
