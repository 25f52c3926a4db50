#include "bind/values/cdata.h"

#include <string.h>

/* A header is GCcdata of lj_obj.h: a link, a byte of marks, a byte for the Lua type, and 16 bits of id. An
 * array of variable length has 32 bits of size before that. */
enum { MARK_IS_VARIABLE = 0x80 };

typedef struct Described {
    CType type;
    const CType *target; /* of a reference */
    CMember members[];
} Described;

typedef struct KnownCTypes {
    bool is_understood;
    int header_size, link_size;
    int ctype_id; /* the type that ctypes themselves have */
    /* References. `types` maps an id to its Described, and that to the strings that it points into. */
    int types, metatypes, typeof_function;
    const Described *last;
} KnownCTypes;

static const Described incomplete = {
    .type = {.name = "struct", .problem = "a struct that is only declared", .size = -1}};
static const Described unreadable = {
    .type = {.name = "cdata",
             .problem = "unreadable, since this LuaJIT lacks ffi.typeinfo or the debug library, or lays out "
                        "its objects in an unknown way",
             .size = -1}};
static const CType unbounded = {.name = "cdata", .problem = "of an extent that is not known", .size = -1};

/* Headers */

static int id_in_header(const KnownCTypes *known, const char *payload) {
    return (int)dtype_read_integer(DTYPE_UINT16, payload - known->header_size + known->link_size + 2, 0);
}

/* -1 unless it was made with a length. */
static int64_t size_in_header(const KnownCTypes *known, const char *payload) {
    const char *header = payload - known->header_size;
    return header[known->link_size] & MARK_IS_VARIABLE ? dtype_read_integer(DTYPE_UINT32, header - 4, 0) : -1;
}

/* Fields of the table on top of the stack, which keeps them alive. */

static int64_t integer_in(lua_State *L, const char *field, int64_t absent) {
    lua_getfield(L, -1, field);
    const int64_t integer = lua_isnil(L, -1) ? absent : (int64_t)lua_tonumber(L, -1);
    lua_pop(L, 1);
    return integer;
}

static bool flag_in(lua_State *L, const char *field) {
    lua_getfield(L, -1, field);
    const bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

static const char *text_in(lua_State *L, const char *field) {
    lua_getfield(L, -1, field);
    const char *text = lua_tostring(L, -1);
    lua_pop(L, 1);
    return text;
}

static const char *payload_in(lua_State *L, const char *field) {
    lua_getfield(L, -1, field);
    const char *payload = lua_topointer(L, -1);
    lua_pop(L, 1);
    return payload;
}

static int reference_to(lua_State *L, const char *field) {
    lua_getfield(L, -1, field);
    return luaL_ref(L, LUA_REGISTRYINDEX);
}

static void learn_layout(lua_State *L, KnownCTypes *known) {
    const char *array = payload_in(L, "array"), *ctype = payload_in(L, "ctype");
    const int64_t id = integer_in(L, "id", 0);
    known->link_size = flag_in(L, "is_gc64") ? 8 : 4;
    known->header_size = 2 * known->link_size;
    known->is_understood = id_in_header(known, array) == id &&
                           size_in_header(known, array) == integer_in(L, "size", 0) &&
                           dtype_read_integer(DTYPE_UINT32, ctype, 0) == id;
    known->ctype_id = id_in_header(known, ctype);
    known->metatypes = reference_to(L, "metatypes");
    known->typeof_function = reference_to(L, "typeof");
    lua_newtable(L);
    known->types = luaL_ref(L, LUA_REGISTRYINDEX);
}

/* A finalizer may get here too while the hook runs, and the first to finish stays. */
static KnownCTypes *known_ctypes(lua_State *L, State *state) {
    if (state->ctypes)
        return state->ctypes;
    luaL_checkstack(L, LUA_MINSTACK, "to read cdata");
    KnownCTypes *known = memset(compat_new_userdata(L, sizeof *known), 0, sizeof *known);
    (void)luaL_ref(L, LUA_REGISTRYINDEX);
    state_push_hook(L, state, "open_ffi");
    lua_call(L, 0, 1);
    if (lua_istable(L, -1))
        learn_layout(L, known);
    lua_pop(L, 1);
    state->ctypes = state->ctypes ? state->ctypes : known;
    return state->ctypes;
}

/* Types */

/* The FFI has no way from an id to a ctype, so a new ctype is given the id. */
void ctype_push(lua_State *L, State *state, int id) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->ctypes->typeof_function);
    lua_pushliteral(L, "int");
    lua_call(L, 1, 1);
    dtype_write_integer(DTYPE_UINT32, (void *)lua_topointer(L, -1), 0, id);
}

void ctype_push_metatype(lua_State *L, State *state, int raw_id) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->ctypes->metatypes);
    lua_rawgeti(L, -1, -raw_id);
    lua_replace(L, -2);
}

static const Described *describe(lua_State *L, State *state, int id);

/* The list is on top of the stack. A member with no type of its own gets one of `spare`. */
static void read_members(lua_State *L, State *state, Described *described, CType *spare) {
    for (int i = 0; i < described->type.count; i++) {
        lua_rawgeti(L, -1, i + 1);
        const char *name = text_in(L, "name");
        const int id = (int)integer_in(L, "id", 0);
        spare[i] = (CType){.name = name, .problem = text_in(L, "problem"), .size = -1};
        const CType *type = id > 0 ? &describe(L, state, id)->type : &spare[i];
        described->members[i] = (CMember){.name = {name, strlen(name)},
                                          .offset = integer_in(L, "offset", 0),
                                          .type = type->is_variable ? &unbounded : type};
        lua_pop(L, 1);
    }
}

/* From the hook's table, which is on top of the stack. Pushes the result. */
static Described *push_described(lua_State *L, State *state, int id) {
    CType type = {.id = id,
                  .raw_id = (int)integer_in(L, "raw_id", 0),
                  .name = text_in(L, "name"),
                  .problem = text_in(L, "problem"),
                  .size = integer_in(L, "size", -1),
                  .is_const = flag_in(L, "is_const"),
                  .has_const_parts = flag_in(L, "has_const_parts"),
                  .is_variable = flag_in(L, "is_variable")};
    const int element = (int)integer_in(L, "element", 0), target = (int)integer_in(L, "refers_to", 0);
    const char *dtype = text_in(L, "dtype");
    lua_getfield(L, -1, "members");
    const size_t count = lua_istable(L, -1) ? compat_rawlen(L, -1) : 0;
    Described *described =
        compat_new_userdata(L, sizeof *described + count * (sizeof(CMember) + sizeof(CType)));
    lua_insert(L, -2);
    if (dtype) {
        type.kind = CTYPE_SCALAR;
        type.dtype = dtype_from_name(dtype);
    } else if (element > 0) {
        type.element = &describe(L, state, element)->type;
        type.kind = type.element->size > 0 ? CTYPE_ARRAY : CTYPE_UNSUPPORTED;
        type.problem = "an array of elements with no size";
        type.count = type.is_variable || type.kind != CTYPE_ARRAY ? -1 : type.size / type.element->size;
    } else if (lua_istable(L, -1)) {
        type.kind = CTYPE_STRUCT;
        type.count = (int64_t)count;
        type.members = described->members;
    } else if (target > 0) {
        type.problem = "a reference";
    }
    described->type = type;
    described->target = target > 0 ? &describe(L, state, target)->type : NULL;
    if (type.kind == CTYPE_STRUCT)
        read_members(L, state, described, (CType *)(described->members + count));
    lua_pop(L, 1);
    return described;
}

static const Described *find_described(lua_State *L, const KnownCTypes *known, int id) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, known->types);
    lua_rawgeti(L, -1, id);
    const Described *described = lua_touserdata(L, -1);
    lua_pop(L, 2);
    return described;
}

static const Described *describe(lua_State *L, State *state, int id) {
    const Described *found = find_described(L, state->ctypes, id);
    if (found)
        return found;
    luaL_checkstack(L, LUA_MINSTACK, "a C type is nested too deeply");
    const int top = lua_gettop(L), types = top + 1, description = top + 2, made = top + 3;
    lua_rawgeti(L, LUA_REGISTRYINDEX, state->ctypes->types);
    state_push_hook(L, state, "describe_ctype");
    ctype_push(L, state, id);
    lua_call(L, 1, 1);
    const bool is_complete =
        lua_istable(L, description) && push_described(L, state, id)->target != &incomplete.type;
    /* A finalizer may have described it meanwhile. */
    if (is_complete && !find_described(L, state->ctypes, id)) {
        lua_pushvalue(L, made);
        lua_pushvalue(L, description);
        lua_rawset(L, types);
        lua_rawseti(L, types, id);
    }
    lua_settop(L, top);
    return is_complete ? find_described(L, state->ctypes, id) : &incomplete;
}

const CType *ctype_with_id(lua_State *L, State *state, int id) {
    return &describe(L, state, id)->type;
}

const CType *ctype_parse(lua_State *L, State *state, String declaration) {
    if (!known_ctypes(L, state)->is_understood)
        return &unreadable.type;
    state_push_hook(L, state, "parse_ctype");
    lua_pushlstring(L, declaration.bytes, declaration.size);
    lua_call(L, 1, 1);
    const int id = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return id > 0 ? &describe(L, state, id)->type : NULL;
}

/* Values */

CData cdata_read(lua_State *L, State *state, int index) {
    const char *payload = lua_topointer(L, index);
    KnownCTypes *known = known_ctypes(L, state);
    if (!known->is_understood)
        return (CData){.type = &unreadable.type};
    const int id = id_in_header(known, payload);
    if (id == known->ctype_id)
        return (CData){.type = &describe(L, state, (int)dtype_read_integer(DTYPE_UINT32, payload, 0))->type,
                       .is_ctype = true};
    if (!known->last || known->last->type.id != id)
        known->last = describe(L, state, id);
    const CType *target = known->last->target;
    CData data = {.type = target ? target : &known->last->type, .address = payload};
    if (target)
        memcpy(&data.address, payload, sizeof data.address);
    data.count = data.type->count;
    if (data.type->kind == CTYPE_ARRAY && data.type->is_variable && !target &&
        size_in_header(known, payload) >= 0)
        data.count = size_in_header(known, payload) / data.type->element->size;
    return data.address && data.count >= 0 ? data : (CData){.type = &unbounded};
}

const CType *cdata_aggregate_type(lua_State *L, State *state, int index) {
    if (lua_type(L, index) != COMPAT_TCDATA)
        return NULL;
    const CData data = cdata_read(L, state, index);
    return !data.is_ctype && ctype_is_aggregate(data.type) ? data.type : NULL;
}
