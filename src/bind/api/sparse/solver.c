/* The private functions that the sparse product and gpu.cg are written over. lua/gpu/meta.lua says what each
 * does. */
#include "algorithms/sparse/inspect.h"
#include "base/number.h"
#include "bind/api/array/operand.h"
#include "bind/api/parts.h"
#include "bind/api/sparse/sparse.h"
#include "bind/core/field.h"

/* Below this, bands save less time than their kernels take to build. */
enum { LEAST_BANDED_ROWS = 1024 };

/* Setting up, on the host */

/* Of the diagonal in the scratch's bytes. A zero belongs to an empty row, which is left alone. */
static void push_reciprocals(lua_State *L, Device *device, DType dtype, SparseScratch *scratch,
                             int64_t rows) {
    double *diagonal = scratch->bytes;
    Error error;
    for (int64_t row = 0; row < rows; row++) {
        if (!inspect_diagonal(row, diagonal[row], dtype, &error))
            check_fail(L, "gpu.cg: %s", error.message);
        diagonal[row] = diagonal[row] > 0 ? 1 / diagonal[row] : 0;
    }
    sparse_push_floats(L, state_get(L), device, dtype, diagonal, rows);
    sparse_clear_scratch(scratch);
}

static void push_dense_weights(lua_State *L, State *state, DType dtype) {
    SparseScratch *scratch = sparse_push_scratch(L);
    Array *diagonal = array_push_view(L, state, array_check(L, state, 1));
    diagonal->strides[0] += diagonal->strides[1];
    diagonal->rank = 1;
    const int64_t rows = diagonal->shape[0];
    Device *device = array_device(diagonal);
    sparse_read_floats(L, state, diagonal, sparse_scratch_bytes(L, scratch, rows, sizeof(double)));
    push_reciprocals(L, device, dtype, scratch, rows);
}

/* Adds them to the parts on top of the stack, if they suit the matrix that the scratch holds. */
static void add_bands(lua_State *L, State *state, const Sparse *matrix, SparseScratch *scratch) {
    Bands *bands = &scratch->bands;
    Error error;
    if (matrix->height >= LEAST_BANDED_ROWS && !bands_from_csr(bands, &scratch->matrix, &error))
        state_raise(L, &error);
    if (bands->count == 0)
        return;
    field_set_integer(L, "reach", bands->reach);
    sparse_push_floats(L, state, matrix->device, matrix->dtype, bands->values, bands->value_count);
    lua_setfield(L, -2, "band_values");
    sparse_push_vector(L, state, matrix->device, DTYPE_INT32, bands->items, 2 * (int64_t)bands->count);
    lua_setfield(L, -2, "bands");
}

static void push_sparse_weights(lua_State *L, State *state) {
    const Sparse *matrix = sparse_check(L, state, 1);
    if (sparse_push_part(L, 1, "weights"))
        return;
    SparseScratch *scratch = sparse_push_scratch(L);
    Error error;
    sparse_download(L, state, 1, &scratch->matrix);
    if (!inspect_entries(&scratch->matrix, matrix->dtype, &error)) {
        sparse_clear_scratch(scratch);
        check_fail(L, "gpu.cg: %s", error.message);
    }
    compat_push_held(L, 1);
    field_set_boolean(L, "annuls_constants", inspect_annuls_constants(&scratch->matrix, matrix->dtype));
    add_bands(L, state, matrix, scratch);
    double *diagonal = sparse_scratch_bytes(L, scratch, matrix->height, sizeof *diagonal);
    for (int32_t row = 0; row < matrix->height; row++)
        diagonal[row] = csr_element(&scratch->matrix, row, row);
    push_reciprocals(L, matrix->device, matrix->dtype, scratch, matrix->height);
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "weights");
}

static int jacobi_weights(lua_State *L) {
    State *state = state_get(L);
    if (sparse_test(L, state, 1))
        push_sparse_weights(L, state);
    else
        push_dense_weights(L, state, check_dtype(L, 2));
    return 1;
}

static void set_matrix(lua_State *L, const char *key, const Sparse *like, const Csr *matrix) {
    sparse_push_parts(L, state_get(L), like->device, like->dtype, matrix);
    lua_setfield(L, -2, key);
}

static int set_up_multigrid(lua_State *L) {
    State *state = state_get(L);
    const Sparse *matrix = sparse_check(L, state, 1);
    if (sparse_push_part(L, 1, "levels"))
        return 0;
    SparseScratch *scratch = sparse_push_scratch(L);
    Multigrid *multigrid = &scratch->multigrid;
    Error error;
    sparse_download(L, state, 1, &multigrid->levels[0].matrix);
    if (!multigrid_build(multigrid, matrix->dtype, &error))
        state_raise(L, &error);
    lua_newtable(L);
    for (int depth = 0; depth < multigrid->depth; depth++) {
        const MultigridLevel *level = &multigrid->levels[depth];
        lua_newtable(L);
        if (depth > 0)
            set_matrix(L, "matrix", matrix, &level->matrix);
        sparse_push_floats(L, state, matrix->device, matrix->dtype, level->weights, level->matrix.height);
        lua_setfield(L, -2, "weights");
        set_matrix(L, "restriction", matrix, &level->restriction);
        set_matrix(L, "prolongation", matrix, &level->prolongation);
        lua_rawseti(L, -2, depth + 1);
    }
    set_matrix(L, "inverse", matrix, &multigrid->inverse);
    sparse_clear_scratch(scratch);
    compat_push_held(L, 1);
    lua_insert(L, -2);
    lua_setfield(L, -2, "levels");
    return 0;
}

/* Vectors and scalars */

static int pack(lua_State *L) {
    (void)operand_push_packed(L, state_get(L), 1, check_dtype(L, 2));
    return 1;
}

static int is_packed(lua_State *L) {
    const Array *array = array_peek(L, state_get(L), 1);
    lua_pushboolean(L, !array->pending && array->dtype == check_dtype(L, 2) && array_is_contiguous(array));
    return 1;
}

static int read_sums(lua_State *L) {
    State *state = state_get(L);
    const Array *array = array_check(L, state, 1);
    const int64_t width = (int64_t)check_size(L, 2, "the width");
    luaL_argcheck(L, array->rank == 2 && width <= array->shape[1], 2, "wider than the rows");
    double *values = compat_new_userdata(L, (size_t)array_count(array) * sizeof *values);
    sparse_read_floats(L, state, array, values);
    lua_createtable(L, (int)array->shape[0], 0);
    for (int row = 0; row < array->shape[0]; row++) {
        double sum = 0;
        for (int64_t column = 0; column < width; column++)
            sum += values[row * array->shape[1] + column];
        lua_pushnumber(L, sum);
        lua_rawseti(L, -2, row + 1);
    }
    return 1;
}

static int write_floats(lua_State *L) {
    State *state = state_get(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    void *values = compat_new_userdata(L, array_bytes(array_check(L, state, 1)));
    const Array *array = array_check(L, state, 1);
    luaL_argcheck(L, dtype_table[array->dtype].is_float && !array->is_view, 1, "not floats of its own");
    for (int at = 0; at < array_count(array); at++, lua_pop(L, 1)) {
        lua_rawgeti(L, 2, at + 1);
        if (array->dtype == DTYPE_FLOAT32)
            ((float *)values)[at] = (float)lua_tonumber(L, -1);
        else
            ((double *)values)[at] = lua_tonumber(L, -1);
    }
    array_upload(L, array, values);
    return 0;
}

/* Messages, and the script's functions */

static int short_text(lua_State *L) {
    lua_pushstring(L, number_short_text(luaL_checknumber(L, 1)).text);
    return 1;
}

/* This one has no State as its upvalue, so the search for a line to blame ends at it. */
static int call_script(lua_State *L) {
    lua_settop(L, 2);
    lua_call(L, 1, 1);
    return 1;
}

void solver_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"jacobi_weights", jacobi_weights},
        {"set_up_multigrid", set_up_multigrid},
        {"pack", pack},
        {"is_packed", is_packed},
        {"read_sums", read_sums},
        {"write_floats", write_floats},
        {"short_text", short_text},
        {NULL, NULL},
    };
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
    lua_pushcfunction(L, call_script);
    lua_setfield(L, MODULE_TABLE, "call_script");
}
