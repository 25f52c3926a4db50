/* Resolves a kernel's captures one after another, each from an earlier one. */
#include "bind/values/captures/tour.h"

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
        walk->columns = NULL;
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

/* A part of an aggregate is no Lua value. */
bool capture_are_same(const Walk *walk, int a, int b) {
    const Captured *first = &walk->values[a], *second = &walk->values[b];
    if (first->signature.kind == CAPTURE_AGGREGATE)
        return first->identity == second->identity && first->ctype == second->ctype;
    return lua_rawequal(walk->L, walk->base + a, walk->base + b);
}

/* A member of a group has its own array in the place of the group's one, which is on top of the stack. One
 * that has none is noted with `false`. */
static void take_stand_in(lua_State *L, State *state) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->group.stand_ins);
    if (lua_istable(L, -1)) {
        lua_pushvalue(L, -2);
        lua_rawget(L, -2);
        const Array *array = array_test(L, state, -3);
        if (lua_toboolean(L, -1)) {
            lua_replace(L, -3);
        } else if (array && !array_is_freed(array) && device_is_group(array_device(array))) {
            lua_pop(L, 1);
            lua_pushvalue(L, -2);
            lua_pushboolean(L, 0);
            lua_rawset(L, -3);
        } else {
            lua_pop(L, 1);
        }
    }
    lua_pop(L, 1);
}

static void resolve_single(Walk *walk, int index) {
    lua_State *L = walk->L;
    const Capture *capture = &walk->captures[index];
    Captured *value = &walk->values[index];
    const int from = walk->base + capture->parent;
    if (capture->step == STEP_VARIANT)
        lua_rawgeti(L, from, (int)capture->key);
    else if (capture->step == STEP_METATYPE)
        ctype_push_metatype(L, walk->state, (int)capture->key);
    else if (capture->step != STEP_SAME)
        capture_push_step(L, capture, from);
    else if (capture_are_same(walk, capture->parent, (int)capture->key))
        lua_pushboolean(L, 1);
    else
        lua_pushnil(L);
    if (walk->state->group.stand_ins != 0 && lua_type(L, -1) == LUA_TUSERDATA)
        take_stand_in(L, walk->state);
    capture_describe(L, walk->state, -1, value);
    if (capture->step == STEP_LENGTH)
        value->key_count = value->integer;
    if (capture->step == STEP_VARIANT && value->signature.kind == CAPTURE_AGGREGATE)
        value->signature.rank = walk->values[capture->parent].signature.rank;
}

void capture_begin(Walk *walk, const Kernel *kernel, bool is_translating) {
    walk->is_translating = is_translating;
    walk->keeps_kinds = kernel->compiled.needs_exact_kinds;
    walk->floats_serve_wholes = kernel->floats_serve_wholes;
}

static void resolve(Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Signature *parent = &walk->values[capture->parent].signature;
    Captured *value = &walk->values[index];
    if ((capture->step == STEP_MEMBER || capture->step == STEP_EACH || capture->step == STEP_IDENTITY) &&
        parent->kind == CAPTURE_AGGREGATE) {
        memory_resolve(walk, index);
        return;
    }
    switch (capture->step) {
    case STEP_ROOT: resolve_root(walk, index); break;
    case STEP_EACH: survey_resolve(walk, index); break;
    case STEP_ENTRIES: entries_resolve(walk, index); break;
    case STEP_INDEX: entries_resolve_index(walk, index); break;
    case STEP_KEYS: keys_resolve(walk, index); break;
    case STEP_IS_LIST: keys_resolve_is_list(walk, index); break;
    case STEP_VARIANT: (capture->key < TAG_DISTINCT ? survey_resolve : resolve_single)(walk, index); break;
    case STEP_INTEGERS:
        /* Its signature follows from its parent's, and it is only uploaded if the code comes to read it. */
        lua_pushnil(walk->L);
        *value = (Captured){.signature.dtype = DTYPE_NONE};
        break;
    case STEP_PICK:
        /* Its value waits for capture_pick_value. */
        lua_pushnil(walk->L);
        *value = (Captured){.signature = {parent->kind, .dtype = DTYPE_NONE}};
        if (walk->captures[capture->parent].step == STEP_INTEGERS || parent->kind == CAPTURE_VARIED)
            value->signature.kind = CAPTURE_INTEGER;
        break;
    default:
        if (signature_is_many(parent))
            survey_resolve(walk, index);
        else
            resolve_single(walk, index);
    }
}

void capture_resolve(Walk *walk, int index) {
    resolve(walk, index);
    if (walk->work->settings.is_adjoint)
        capture_describe_tracked(walk, index);
}
