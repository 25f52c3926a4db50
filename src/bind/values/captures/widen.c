/* A script's lists change all the time: they become empty, their numbers happen to be whole, or the last
 * element of some class goes. A kernel for the general list is right for each such special one, which
 * therefore takes the kernel's signature if that covers its own. In a translation it takes one that also
 * covers what the function's earlier kernels had, so the new kernel serves their calls too.
 *
 * A signature does not hold the values that a kernel was made for, such as the class of a list's elements,
 * from which later steps lead to methods and their upvalues. Those values are kept as examples, in a weak
 * table. */
#include "bind/core/field.h"
#include "bind/values/captures/tour.h"

/* Strings and numbers never leave a weak table, so it starts afresh after so many. */
enum { MOST_EXAMPLES = 1 << 16 };

/* Examples */

static void push_example_key(const Walk *walk, int index, int tag) {
    const uint64_t key = hash_mix(walk->key + walk->captures[index].path + (uint64_t)tag);
    lua_pushnumber(walk->L, (lua_Number)(key >> 11));
}

static void renew_examples(lua_State *L, State *state) {
    lua_newtable(L);
    lua_createtable(L, 0, 1);
    field_set_text(L, "__mode", "v");
    lua_setmetatable(L, -2);
    if (state->examples == 0)
        state->examples = luaL_ref(L, LUA_REGISTRYINDEX);
    else
        lua_rawseti(L, LUA_REGISTRYINDEX, state->examples);
    state->example_count = 0;
}

void example_keep(Walk *walk, int index, int tag, int slot) {
    lua_State *L = walk->L;
    State *state = walk->state;
    if (!walk->is_translating || lua_isnil(L, slot))
        return;
    if (state->examples == 0 || ++state->example_count > MOST_EXAMPLES)
        renew_examples(L, state);
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->examples);
    push_example_key(walk, index, tag);
    lua_pushvalue(L, slot);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

void example_push(Walk *walk, int index, int tag) {
    lua_State *L = walk->L;
    if (walk->state->examples == 0) {
        lua_pushnil(L);
        return;
    }
    lua_rawgeti(L, LUA_REGISTRYINDEX, walk->state->examples);
    push_example_key(walk, index, tag);
    lua_rawget(L, -2);
    lua_replace(L, -2);
}

/* Signatures */

/* One operation makes several kernels of a library's function by design. */
const Signature *widen_wanted(const Walk *walk, int index) {
    static const Signature none = {CAPTURE_NIL};
    return walk->work->settings.is_library ? &none : &walk->captures[index].signature;
}

static bool holds_numbers(const Signature *signature) {
    return signature->rank > 0 && (signature->kind == CAPTURE_INTEGER || signature->kind == CAPTURE_FLOAT);
}

/* The traits that decide a precision stay the list's own, since they change the result. */
void widen_numbers(const Walk *walk, int index, Signature *found) {
    const Signature *wanted = widen_wanted(walk, index);
    if (!holds_numbers(wanted))
        return;
    if (found->kind == CAPTURE_INTEGER && wanted->kind == CAPTURE_INTEGER) {
        if (dtype_table[wanted->dtype].size > dtype_table[found->dtype].size)
            found->dtype = wanted->dtype;
        return;
    }
    if (walk->keeps_kinds)
        return;
    const bool expects_both = walk->is_translating && walk->captures[index].kinds_seen == BOTH_KINDS;
    if ((found->kind != wanted->kind || expects_both) && !walk->floats_serve_wholes)
        found->traits |= TRAIT_MIXED;
    found->traits |= TRAIT_PLAIN | (wanted->traits & (TRAIT_MIXED | TRAIT_LARGE_INTEGERS));
    found->kind = CAPTURE_FLOAT;
    found->dtype = DTYPE_NONE;
}

/* Any float may happen to be whole, and a number that starts at 0 is likely to be a time or a position. */
static bool may_change_kind(const Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Signature *signature = &capture->signature;
    if (capture->kinds_seen == BOTH_KINDS || capture->step == STEP_PICK || capture->step == STEP_LENGTH)
        return false;
    if (holds_numbers(signature))
        return signature->kind == CAPTURE_FLOAT && !(signature->traits & TRAIT_MIXED) &&
               !walk->floats_serve_wholes;
    return is_small_or_float(&walk->values[index]) &&
           (signature->kind == CAPTURE_FLOAT || walk->values[index].integer == 0);
}

/* A list's length, or a divisor. */
static bool may_become_zero(const Input *input) {
    return input->least_seen > 0 && input->min > 0 &&
           (input->kind == INPUT_KEY_COUNT || (input->kind == INPUT_VALUE && input->min < input->max));
}

/* A number that is free to change may no longer be so beside one that has, so all of them are marked. */
bool capture_expect_changes(const Walk *walk, Compiled *compiled) {
    Capture *captures = compiled->captures.items;
    Input *inputs = compiled->inputs.items;
    bool is_narrow = false;
    if (walk->keeps_kinds || walk->work->settings.is_library)
        return false;
    for (int i = 0; i < compiled->inputs.count; i++) {
        if (may_become_zero(&inputs[i])) {
            inputs[i].least_seen = 0;
            is_narrow = true;
        }
    }
    for (int i = 0; i < walk->resolved_count; i++)
        is_narrow |= may_change_kind(walk, i) && !captures[i].takes_any_number;
    for (int i = 0; i < walk->resolved_count && is_narrow; i++) {
        if (may_change_kind(walk, i))
            captures[i].kinds_seen = BOTH_KINDS;
    }
    return is_narrow;
}

bool widen_absent(Walk *walk, int index, int slot) {
    const Signature *wanted = widen_wanted(walk, index);
    Captured *value = &walk->values[index];
    if (walk->keeps_kinds || wanted->kind == CAPTURE_NIL || wanted->kind == CAPTURE_IRREGULAR ||
        wanted->kind == CAPTURE_VARIED)
        return false;
    /* Whatever is made for an array or for gpu.records goes by the real one. */
    if (wanted->rank == 0 || wanted->kind == CAPTURE_ARRAY || wanted->kind == CAPTURE_RECORDS) {
        example_push(walk, index, 0);
        lua_replace(walk->L, slot);
        return false;
    }
    const CType *type =
        wanted->kind == CAPTURE_AGGREGATE ? ctype_with_id(walk->L, walk->state, wanted->ctype) : NULL;
    if (type && type->is_variable)
        return false;
    *value = (Captured){.signature = *wanted, .ctype = type};
    return true;
}

bool widen_to_variants(Walk *walk, int index, int slot) {
    lua_State *L = walk->L;
    const Signature *wanted = widen_wanted(walk, index);
    const Step step = walk->captures[index].step;
    if (walk->keeps_kinds || step == STEP_VARIANT)
        return false;
    if (wanted->kind == CAPTURE_VARIED)
        return true;
    const int type = step == STEP_METATABLE ? LUA_TTABLE : LUA_TSTRING;
    if (!walk->is_translating || wanted->kind == CAPTURE_NIL || lua_type(L, slot) != type)
        return false;
    example_push(walk, index, 0);
    const bool has_changed = lua_type(L, -1) == type && !lua_rawequal(L, -1, slot);
    lua_pop(L, 1);
    return has_changed;
}
