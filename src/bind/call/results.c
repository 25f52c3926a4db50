/* Puts the arrays of a launch together into the records that its function returned. */
#include "bind/call/dispatch.h"
#include "bind/values/records.h"

typedef struct Assembly {
    const Dispatch *dispatch;
    const ResultPart *next;
    int array; /* the place of the next one on the stack */
} Assembly;

static void push_part(Assembly *assembly) {
    lua_State *L = assembly->dispatch->call->L;
    const ResultPart *part = assembly->next++;
    const int captured = assembly->dispatch->walk.base + part->capture;
    switch (part->kind) {
    case PART_ARRAY: lua_pushvalue(L, assembly->array++); return;
    case PART_STRING: lua_pushlstring(L, part->string.bytes, part->string.size); return;
    case PART_CAPTURE: lua_pushvalue(L, captured); return;
    case PART_CLASS:
        lua_newtable(L);
        lua_newtable(L);
        lua_pushvalue(L, captured);
        lua_setfield(L, -2, "shared");
        lua_setmetatable(L, -2);
        return;
    case PART_RECORD: break;
    }
    lua_newtable(L);
    for (int i = 0; i < part->field_count; i++) {
        if (assembly->next->field.bytes)
            lua_pushlstring(L, assembly->next->field.bytes, assembly->next->field.size);
        else
            compat_push_integer(L, assembly->next->key);
        push_part(assembly);
        lua_rawset(L, -3);
    }
    if (part->capture < 0 && part->ctype == 0)
        return;
    lua_newtable(L);
    if (part->ctype > 0)
        ctype_push(L, assembly->dispatch->call->state, part->ctype);
    else
        lua_pushvalue(L, captured);
    lua_setfield(L, -2, "class");
    lua_setmetatable(L, -2);
}

int results_assemble(const Dispatch *dispatch, int array_count) {
    lua_State *L = dispatch->call->L;
    const ResultParts *parts = &dispatch->hold->kernel->compiled.parts;
    Assembly assembly = {
        .dispatch = dispatch, .next = parts->items, .array = lua_gettop(L) - array_count + 1};
    int count = 0;
    for (; assembly.next < parts->items + parts->count; count++) {
        const bool is_record = assembly.next->kind == PART_RECORD;
        luaL_checkstack(L, 2 * MAX_RANK + LUA_MINSTACK, "too many results");
        push_part(&assembly);
        if (is_record)
            records_wrap(L, dispatch->call->state, dispatch->layout.shape_rank, dispatch->layout.shape);
    }
    return count;
}
