#include "bind/values/replica.h"

#include <string.h>

/* The kernel's captures as a tree. Capture 0 is nobody's child, so it ends a list. */
typedef struct CapturePath {
    Capture capture;
    int first_child, next_sibling;
} CapturePath;

typedef struct Copier {
    lua_State *L;
    State *state;
    const CapturePath *paths;
    int copies; /* place of a table from each original to its copy, which keeps equal things equal */
    bool *is_faithful;
    int lengths; /* place of a table from each copy whose length is read to its original's */
    int uses; /* place of a table from each copy to whether it was made irregular, or else read as a list */
} Copier;

static const CapturePath *push_paths(lua_State *L, const CaptureList *captures) {
    CapturePath *paths = compat_new_userdata(L, (size_t)captures->count * sizeof *paths);
    for (int i = 0; i < captures->count; i++) {
        const Capture *capture = &captures->items[i];
        paths[i] = (CapturePath){*capture};
        if (capture->step != STEP_ROOT) {
            paths[i].next_sibling = paths[capture->parent].first_child;
            paths[capture->parent].first_child = i;
        }
    }
    return paths;
}

static void push_function_copy(const Copier *copier, int original) {
    lua_State *L = copier->L;
    const size_t size = function_dump(L, copier->state, original).size;
    /* A finalizer that runs while it loads could dump another function. */
    char *bytes = compat_new_userdata(L, size);
    memcpy(bytes, function_dump(L, copier->state, original).bytes, size);
    if (luaL_loadbuffer(L, bytes, size, "=lazy") != 0)
        check_throw(L);
    lua_replace(L, -2);
}

static void push_array_copy(const Copier *copier, int original) {
    const Array *array = array_check(copier->L, copier->state, original);
    Array *copy = array_push_view(copier->L, copier->state, array);
    Buffer *snapshot = buffer_snapshot(copy->buffer);
    array_release(copy);
    copy->buffer = snapshot;
    if (!snapshot)
        check_fail(copier->L, "not enough host memory for an array expression");
}

/* Empty, if it is new and can hold anything. */
static void push_copy(const Copier *copier, int original) {
    lua_State *L = copier->L;
    const bool is_function = lua_isfunction(L, original) && !lua_iscfunction(L, original);
    lua_pushvalue(L, original);
    if (!is_function && !lua_istable(L, original) && !array_test(L, copier->state, original))
        return;
    lua_rawget(L, copier->copies);
    if (!lua_isnil(L, -1))
        return;
    lua_pop(L, 1);
    if (is_function)
        push_function_copy(copier, original);
    else if (lua_istable(L, original))
        lua_newtable(L);
    else
        push_array_copy(copier, original);
    lua_pushvalue(L, original);
    lua_pushvalue(L, -2);
    lua_rawset(L, copier->copies);
}

static void replace_with_copy(const Copier *copier, int path);

/* Two paths may lead to one table, whose copy cannot serve both. */
static void note_use(const Copier *copier, int copy, bool is_irregular) {
    lua_State *L = copier->L;
    lua_pushvalue(L, copy);
    lua_rawget(L, copier->uses);
    *copier->is_faithful &= lua_isnil(L, -1) || lua_toboolean(L, -1) == is_irregular;
    lua_pop(L, 1);
    lua_pushvalue(L, copy);
    lua_pushboolean(L, is_irregular);
    lua_rawset(L, copier->uses);
}

/* For a length, the values do not matter, and those that another path has copied must stay. */
static void copy_elements(const Copier *copier, int path, int original, int copy) {
    lua_State *L = copier->L;
    const bool are_read = copier->paths[path].capture.step == STEP_EACH;
    if (are_read)
        note_use(copier, copy, false);
    for (lua_pushnil(L); lua_next(L, original); lua_settop(L, copy + 1)) {
        if (lua_type(L, -2) != LUA_TNUMBER)
            continue;
        if (are_read) {
            replace_with_copy(copier, path);
        } else {
            lua_pushvalue(L, -2);
            lua_rawget(L, copy);
            if (!lua_isnil(L, -1))
                continue;
            lua_pop(L, 1);
        }
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, copy);
    }
}

/* The first child of a path that takes this step, or 0. */
static int child_with(const Copier *copier, int path, Step step) {
    int child = copier->paths[path].first_child;
    while (child != 0 && copier->paths[child].capture.step != step)
        child = copier->paths[child].next_sibling;
    return child;
}

/* A key that is no integer makes the copy irregular too, so that translation goes the same way. A copy of all
 * the entries needs none, and could not be read with one. */
static void keep_irregular(const Copier *copier, int path, int copy) {
    if (child_with(copier, copier->paths[path].capture.parent, STEP_ENTRIES) != 0)
        return;
    note_use(copier, copy, true);
    lua_pushnumber(copier->L, 0.5);
    lua_pushboolean(copier->L, 1);
    lua_rawset(copier->L, copy);
}

static void copy_step(const Copier *copier, int path, int original, int copy) {
    lua_State *L = copier->L;
    const Capture *capture = &copier->paths[path].capture;
    const bool is_of_function = capture->step == STEP_UPVALUE || capture->step == STEP_GLOBALS;
    if (capture->step == STEP_IDENTITY || capture->step == STEP_SAME || capture->step == STEP_INTEGERS ||
        capture->step == STEP_PICK || lua_type(L, original) != (is_of_function ? LUA_TFUNCTION : LUA_TTABLE))
        return;
    if (capture->step == STEP_EACH && capture->signature.kind == CAPTURE_IRREGULAR) {
        keep_irregular(copier, path, copy);
    } else if (capture->step == STEP_ENTRIES) {
        copy_elements(copier, child_with(copier, path, STEP_EACH), original, copy);
    } else if (capture->step == STEP_VARIANT) {
        for (int child = copier->paths[path].first_child; child != 0 && capture->key == TAG_TABLE;
             child = copier->paths[child].next_sibling)
            copy_step(copier, child, original, copy);
    } else if (capture->step == STEP_EACH || capture->step == STEP_LENGTH) {
        copy_elements(copier, path, original, copy);
        if (capture->step == STEP_LENGTH) {
            lua_pushvalue(L, copy);
            lua_pushinteger(L, (lua_Integer)compat_rawlen(L, original));
            lua_rawset(L, copier->lengths);
        }
    } else {
        capture_push_step(L, capture, original);
        replace_with_copy(copier, path);
        if (capture->step == STEP_UPVALUE) {
            (void)lua_setupvalue(L, copy, (int)capture->key + 1);
        } else if (capture->step == STEP_METATABLE) {
            lua_setmetatable(L, copy);
        } else if (capture->step == STEP_GLOBALS) {
            compat_set_environment(L, copy);
        } else {
            capture_push_key(L, capture);
            lua_insert(L, -2);
            lua_rawset(L, copy);
        }
    }
    lua_settop(L, copy);
}

/* Of the value on top of the stack. */
static void replace_with_copy(const Copier *copier, int path) {
    lua_State *L = copier->L;
    const int original = lua_gettop(L);
    luaL_checkstack(L, CAPTURE_WORKSPACE, "captured values are nested too deeply");
    push_copy(copier, original);
    for (int child = copier->paths[path].first_child; child != 0; child = copier->paths[child].next_sibling)
        copy_step(copier, child, original, original + 1);
    lua_replace(L, original);
}

/* The length of a table with holes depends on how it was built. */
static bool keeps_lengths(const Copier *copier) {
    lua_State *L = copier->L;
    bool keeps = true;
    for (lua_pushnil(L); lua_next(L, copier->lengths); lua_pop(L, 1))
        keeps = keeps && (lua_Integer)compat_rawlen(L, -2) == lua_tointeger(L, -1);
    return keeps;
}

/* A copy has its keys in another order, may get a float key from keep_irregular, and shares the metatable of
 * strings and the arrays of gpu.records. Only the function is copied, and not its operands. Which of several
 * functions, classes or arrays an element has is not known here. Cdata is not copied. */
static bool can_be_copied(const Capture *capture) {
    if (capture->signature.kind == CAPTURE_AGGREGATE)
        return false;
    switch (capture->step) {
    case STEP_FLOAT:
    case STEP_KEYS:
    case STEP_IS_LIST:
    case STEP_STRING_METATABLE:
    case STEP_METATYPE:
    case STEP_FIELDS: return false;
    case STEP_ROOT:
        return capture->signature.kind != CAPTURE_TABLE && capture->signature.kind != CAPTURE_RECORDS;
    case STEP_VARIANT: return capture->key < TAG_DISTINCT || capture->signature.kind == CAPTURE_STRING;
    default: return true;
    }
}

bool replica_push(lua_State *L, State *state, int function, const CaptureList *captures) {
    bool is_faithful = true;
    Copier copier = {.L = L, .state = state, .is_faithful = &is_faithful};
    for (int i = 0; i < captures->count; i++) {
        if (!can_be_copied(&captures->items[i]))
            return false;
    }
    copier.paths = push_paths(L, captures);
    const int first = lua_gettop(L);
    lua_newtable(L);
    lua_newtable(L);
    lua_newtable(L);
    copier.uses = first + 3;
    copier.copies = first + 1;
    copier.lengths = first + 2;
    lua_pushvalue(L, function);
    replace_with_copy(&copier, 0);
    is_faithful = is_faithful && keeps_lengths(&copier);
    lua_replace(L, first);
    lua_settop(L, first);
    return is_faithful;
}
