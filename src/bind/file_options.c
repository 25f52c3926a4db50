#include "bind/file_options.h"

#include "formats/colormap.h"

#include <math.h>
#include <string.h>

typedef struct OptionReader {
    lua_State *L;
    State *state;
    FileRequest *request;
    int anchors; /* the index of a table whose keys stay alive */
} OptionReader;

/* Each reads the value on top of the stack. */

static void read_dtype(const OptionReader *reader) {
    reader->request->options.dtype = check_dtype(reader->L, -1);
}

static void read_device(const OptionReader *reader) {
    reader->request->device = state_check_device(reader->L, reader->state, -1);
}

static void read_colormap(const OptionReader *reader) {
    lua_State *L = reader->L;
    if (lua_type(L, -1) != LUA_TSTRING || strlen(lua_tostring(L, -1)) != compat_rawlen(L, -1))
        check_fail(L, "'colormap' must be a name such as \"viridis\", got %s", check_describe(L, -1).text);
    Error error;
    reader->request->options.colormap = colormap_find(lua_tostring(L, -1), &error);
    if (!reader->request->options.colormap)
        check_fail(L, "%s", error.message);
}

static void read_range(const OptionReader *reader) {
    lua_State *L = reader->L;
    double *range = reader->request->options.range;
    bool ok = lua_istable(L, -1) && check_list_length(L, lua_gettop(L), 2) == 2;
    for (int i = 0; ok && i < 2; i++) {
        lua_rawgeti(L, -1, i + 1);
        range[i] = lua_tonumber(L, -1);
        ok = lua_type(L, -1) == LUA_TNUMBER && isfinite(range[i]);
        lua_pop(L, 1);
    }
    if (!ok || range[0] == range[1])
        check_fail(L, "'range' must be {low, high}: two finite numbers that differ");
}

static void read_quality(const OptionReader *reader) {
    int64_t quality = 0;
    if (!check_is_whole(reader->L, -1, &quality) || quality < 1 || quality > 100)
        check_fail(reader->L, "'quality' must be an integer from 1 to 100, got %s",
                   check_describe(reader->L, -1).text);
    reader->request->options.quality = (int)quality;
}

static const struct {
    const char *name;
    unsigned bit;
    void (*read)(const OptionReader *reader);
} known[] = {
    {"dtype", FILE_OPTION_DTYPE, read_dtype},          {"device", FILE_OPTION_DEVICE, read_device},
    {"colormap", FILE_OPTION_COLORMAP, read_colormap}, {"range", FILE_OPTION_RANGE, read_range},
    {"quality", FILE_OPTION_QUALITY, read_quality},
};

enum { KNOWN_COUNT = sizeof known / sizeof known[0] };

/* Of the key that lua_next has given; KNOWN_COUNT for an unknown one. */
static int find_option(lua_State *L) {
    if (lua_type(L, -2) != LUA_TSTRING)
        check_fail(L, "options go by name, and this table has the key %s", check_describe(L, -2).text);
    size_t length = 0;
    const char *name = lua_tolstring(L, -2, &length);
    int option = 0;
    while (option < KNOWN_COUNT && !(strlen(name) == length && strcmp(name, known[option].name) == 0))
        option++;
    return option;
}

static _Noreturn void refuse_option(lua_State *L, const FileRequest *request, bool is_known,
                                    unsigned allowed) {
    char names[256] = "";
    for (int option = 0; option < KNOWN_COUNT; option++) {
        size_t used = strlen(names);
        if (allowed & known[option].bit)
            (void)snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", known[option].name);
    }
    check_fail(L, "%s '%.80s'%s: for a %s file, gpu.%s takes %s", is_known ? "the option" : "unknown option",
               lua_tostring(L, -2), is_known ? " does not apply" : "", strrchr(request->path, '.'),
               request->verb, allowed ? names : "none");
}

void file_options_check(lua_State *L, State *state, int index, unsigned allowed, FileRequest *request) {
    request->options = (FileOptions){.dtype = DTYPE_NONE};
    if (lua_isnoneornil(L, index)) {
        lua_pushnil(L);
        return;
    }
    if (!lua_istable(L, index))
        check_fail(L, "the options of gpu.%s must be a table, got %s", request->verb,
                   check_describe(L, index).text);
    lua_newtable(L);
    const OptionReader reader = {L, state, request, lua_gettop(L)};
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        int option = find_option(L);
        if (option == KNOWN_COUNT || !(allowed & known[option].bit))
            refuse_option(L, request, option < KNOWN_COUNT, allowed);
        request->options.given |= known[option].bit;
        known[option].read(&reader);
    }
}
