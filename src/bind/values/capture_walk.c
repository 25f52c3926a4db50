/* Resolves a kernel's captures one after another, each from an earlier one. */
#include "bind/values/capture.h"

static void describe_operand(const Walk *walk, int operand, Captured *value) {
    const Fusion *fusion = walk->work->fusion;
    if (walk->work->operands[operand]) {
        const Array *array = walk->layout->operands[operand];
        /* gpu.translate stands in for a number with an array of no dimensions. */
        if (array->rank == 0)
            *value = (Captured){.signature = signature_of_declared_number(array->dtype)};
        else
            capture_describe_array(array, value);
        return;
    }
    const int fused = fusion ? operand + 1 - fusion->formula.first_capture : -1;
    if (fused >= 0 && fusion->operands[fused].function == 0)
        *value = fusion->operands[fused].number;
    else
        capture_describe(walk->L, walk->state, -1, value);
}

static void resolve_root(Walk *walk, int index) {
    if (index == 0) {
        lua_pushvalue(walk->L, walk->function);
        walk->values[0] = walk->described_function;
        return;
    }
    /* Declared arguments only have to be distinct. */
    if (walk->work->settings.mode == MODE_TRANSLATE)
        lua_pushlightuserdata(walk->L, (void *)walk->work->operands[index - 1]);
    else
        lua_pushvalue(walk->L, walk->first_operand + index - 1);
    describe_operand(walk, index - 1, &walk->values[index]);
}

void capture_resolve(Walk *walk, int index) {
    lua_State *L = walk->L;
    const Capture *capture = &walk->captures[index];
    if (capture->step == STEP_ROOT) {
        resolve_root(walk, index);
        return;
    }
    const Signature *parent = &walk->values[capture->parent].signature;
    Captured *value = &walk->values[index];
    /* Its signature follows from its parent's, and it is only uploaded if the code comes to read it. */
    if (capture->step == STEP_INTEGERS) {
        lua_pushnil(L);
        *value = (Captured){.signature.dtype = DTYPE_NONE};
        return;
    }
    /* Its value waits for capture_pick_value. */
    if (capture->step == STEP_PICK) {
        lua_pushnil(L);
        *value = (Captured){.signature.dtype = DTYPE_NONE};
        value->signature.kind =
            walk->captures[capture->parent].step == STEP_INTEGERS ? CAPTURE_INTEGER : parent->kind;
        return;
    }
    if (capture->step == STEP_EACH || (parent->kind == CAPTURE_TABLE && parent->rank > 0)) {
        capture_resolve_many(walk, index);
        return;
    }
    const int from = walk->base + capture->parent;
    if (capture->step != STEP_SAME)
        capture_push_step(L, capture, from);
    else if (lua_rawequal(L, from, walk->base + (int)capture->key))
        lua_pushboolean(L, 1);
    else
        lua_pushnil(L);
    capture_describe(L, walk->state, -1, value);
    if (capture->step == STEP_LENGTH)
        value->key_count = value->integer;
}
