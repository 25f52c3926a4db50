/* a:convolve. */
#include "algorithms/convolve.h"
#include "bind/api/array/operand.h"
#include "bind/api/parts.h"
#include "bind/call/library.h"
#include "bind/core/operation.h"

/* On the stack. */
enum { SOURCE = 1, WEIGHTS, OPTIONS };

static Border check_border(lua_State *L, int index) {
    static const char *const names[BORDER_COUNT] = {"zero", "clamp", "wrap"};
    for (int border = 0; border < BORDER_COUNT; border++) {
        if (check_is_text(L, index, names[border]))
            return (Border)border;
    }
    check_fail(L, "the option 'border' must be \"zero\", \"clamp\" or \"wrap\", got %s",
               check_describe(L, index).text);
}

static Border check_options(lua_State *L) {
    if (!lua_isnil(L, OPTIONS) && !lua_istable(L, OPTIONS))
        check_fail(L, "the options of a:convolve must be a table, such as {border = \"clamp\"}, got %s",
                   check_describe(L, OPTIONS).text);
    return check_push_sole_option(L, OPTIONS, "border", "a:", "convolve") ? check_border(L, -1) : BORDER_ZERO;
}

static void check_shapes(lua_State *L, const Array *source, const Array *weights) {
    const char *problem = weights->rank > 2           ? "weights of one or two dimensions"
                          : array_count(weights) == 0 ? "at least one weight"
                          : source->rank < weights->rank || source->rank > weights->rank + 1
                              ? "an array with as many dimensions as the weights, or one more for channels"
                              : NULL;
    if (!problem)
        return;
    check_fail(L, "a:convolve needs %s, got shape %s and weights of shape %s", problem,
               shape_text(source->rank, source->shape).text, shape_text(weights->rank, weights->shape).text);
}

static int convolve(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, OPTIONS, "a:convolve(weights, {border =})");
    const Border border = check_options(L);
    const DType dtype = operand_check(L, state, "a:convolve(weights)");
    const Array *source = array_peek(L, state, SOURCE);
    check_shapes(L, source, array_peek(L, state, WEIGHTS));
    Device *device = array_device(source);
    Array *result = array_push_new(L, state, device, dtype, source->rank, source->shape);
    if (array_count(result) == 0)
        return 1;
    (void)operand_convert(L, state, WEIGHTS, dtype);
    /* The kernel converts as C does, which knows no halves. */
    bool is_temporary =
        operand_convert(L, state, SOURCE, dtype_computed(array_peek(L, state, SOURCE)->dtype));
    source = array_check(L, state, SOURCE);
    if (!convolve_reads_directly(source, array_peek(L, state, WEIGHTS)))
        operand_pack(L, state, SOURCE, &is_temporary);
    Error error;
    if (!convolve_launch(result, array_peek(L, state, SOURCE), array_peek(L, state, WEIGHTS), border,
                         library_plans_for_cpu(state, device), &error))
        state_raise(L, &error);
    if (is_temporary)
        array_free(array_test(L, state, SOURCE));
    return 1;
}

void array_convolve_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"convolve", convolve}, {NULL, NULL}};
    operation_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
