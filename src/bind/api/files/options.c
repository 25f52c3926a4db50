#include "bind/api/files/options.h"

#include "formats/decimal.h"
#include "formats/image/colormap.h"
#include "formats/store.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct OptionReader {
    lua_State *L;
    State *state;
    FileRequest *request;
    int anchors; /* the index of a table whose keys stay alive */
} OptionReader;

static bool is_saving(const FileRequest *request) {
    return strcmp(request->verb, "save") == 0;
}

/* Each reads the value on top of the stack. */

static void read_dtype(const OptionReader *reader) {
    reader->request->options.dtype = check_dtype(reader->L, -1);
}

static void read_device(const OptionReader *reader) {
    reader->request->device = state_check_device(reader->L, reader->state, -1);
}

static void read_colormap(const OptionReader *reader) {
    lua_State *L = reader->L;
    if (!check_to_text(L, -1))
        check_fail(L, "'colormap' must be a name such as \"viridis\", got %s", check_describe(L, -1).text);
    Error error;
    reader->request->options.colormap = colormap_find(lua_tostring(L, -1), &error);
    if (!reader->request->options.colormap)
        check_fail(L, "%s", error.message);
}

static void read_range(const OptionReader *reader) {
    lua_State *L = reader->L;
    double *range = reader->request->options.range;
    bool ok = lua_istable(L, -1) && check_list_length(L, lua_gettop(L), 2) == 2, is_whole = true;
    int64_t ends[2] = {0, 0};
    for (int i = 0; ok && i < 2; i++) {
        lua_rawgeti(L, -1, i + 1);
        range[i] = lua_tonumber(L, -1);
        ok = lua_type(L, -1) == LUA_TNUMBER && isfinite(range[i]);
        is_whole &= ok && compat_to_integer(L, -1, &ends[i]);
        lua_pop(L, 1);
    }
    if (ok && is_whole && fabs(range[0]) >= 0x1p53) {
        reader->request->options.range_origin = ends[0];
        range[0] = 0;
        range[1] = integer_difference(ends[1], ends[0]);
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

/* Pops a value, which then lives as long as the options do, whatever becomes of the caller's tables. */
static void anchor(const OptionReader *reader) {
    lua_pushboolean(reader->L, true);
    lua_rawset(reader->L, reader->anchors);
}

static void *new_list(const OptionReader *reader, int count, size_t size) {
    void *list = compat_new_userdata(reader->L, (size_t)count * size + 1);
    anchor(reader);
    return list;
}

/* The bytes are NULL for anything but a string without zeros. */
static String read_name(const OptionReader *reader) {
    String name = {NULL};
    if (check_to_text(reader->L, -1)) {
        name.bytes = lua_tolstring(reader->L, -1, &name.size);
        lua_pushvalue(reader->L, -1);
        anchor(reader);
    }
    return name;
}

/* Of the list on top of the stack, from 0. Any other value is a list of itself. */
static void push_item(lua_State *L, int at) {
    if (lua_istable(L, -1))
        lua_rawgeti(L, -1, at + 1);
    else
        lua_pushvalue(L, -1);
}

static FileColumn read_column(const OptionReader *reader) {
    FileColumn column = {read_name(reader)};
    if (!column.name.bytes && !(check_is_whole(reader->L, -1, &column.number) && column.number >= 1))
        check_fail(reader->L, "'columns' takes names, and numbers from 1, got %s",
                   check_describe(reader->L, -1).text);
    return column;
}

static void read_columns(const OptionReader *reader) {
    lua_State *L = reader->L;
    FileOptions *options = &reader->request->options;
    options->is_one_column = !lua_istable(L, -1);
    options->column_count = options->is_one_column ? 1 : check_list_length(L, -1, INT32_MAX - 1);
    if (options->column_count < 1)
        check_fail(L, "'columns' must be a name, a number, or a list of at least one");
    FileColumn *columns = new_list(reader, options->column_count, sizeof *columns);
    for (int i = 0; i < options->column_count; i++) {
        push_item(L, i);
        columns[i] = read_column(reader);
        lua_pop(L, 1);
    }
    options->columns = columns;
}

static void read_saved_header(const OptionReader *reader) {
    lua_State *L = reader->L;
    FileOptions *options = &reader->request->options;
    options->name_count = lua_istable(L, -1) ? check_list_length(L, -1, INT32_MAX - 1) : -1;
    if (options->name_count < 0)
        check_fail(L, "'header' must be a list of names, got %s", check_describe(L, -1).text);
    String *names = new_list(reader, options->name_count, sizeof *names);
    for (int i = 0; i < options->name_count; i++) {
        lua_rawgeti(L, -1, i + 1);
        names[i] = read_name(reader);
        if (!names[i].bytes)
            check_fail(L, "name %d of 'header' must be a string without zero bytes, got %s", i + 1,
                       check_describe(L, -1).text);
        lua_pop(L, 1);
    }
    options->names = names;
}

static void read_header(const OptionReader *reader) {
    lua_State *L = reader->L;
    if (is_saving(reader->request)) {
        read_saved_header(reader);
        return;
    }
    int64_t rows = lua_toboolean(L, -1);
    if (!lua_isboolean(L, -1) && !(check_is_whole(L, -1, &rows) && rows >= 0 && rows <= INT32_MAX))
        check_fail(L, "'header' must be true, false or a number of rows, got %s", check_describe(L, -1).text);
    reader->request->options.header_rows = (int)rows;
}

static void read_skip(const OptionReader *reader) {
    int64_t *skip = &reader->request->options.skip;
    if (!check_is_whole(reader->L, -1, skip) || *skip < 0 || *skip > FORMAT_MAX_ELEMENTS)
        check_fail(reader->L, "'skip' must be a number of lines, got %s", check_describe(reader->L, -1).text);
}

static void read_rows(const OptionReader *reader) {
    int64_t *rows = &reader->request->options.rows;
    if (!check_is_whole(reader->L, -1, rows) || *rows < 1)
        check_fail(reader->L, "'rows' must be an integer from 1, got %s", check_describe(reader->L, -1).text);
}

static char read_character(const OptionReader *reader, const char *allowed, const char *rule) {
    String text = read_name(reader);
    if (text.size != 1 || !strchr(allowed, text.bytes[0]))
        check_fail(reader->L, "%s, got %s", rule, check_describe(reader->L, -1).text);
    return text.bytes[0];
}

static void read_delimiter(const OptionReader *reader) {
    reader->request->options.delimiter = read_character(
        reader, FILE_DELIMITERS, "'delimiter' must be one of \",\" \";\" \"\\t\" \"|\" \":\" \" \"");
}

static void read_decimal(const OptionReader *reader) {
    reader->request->options.decimal = read_character(reader, ".,", "'decimal' must be \".\" or \",\"");
}

static FileMarker read_marker(const OptionReader *reader) {
    lua_State *L = reader->L;
    int64_t whole = 0;
    if (lua_type(L, -1) == LUA_TNUMBER && compat_to_integer(L, -1, &whole)) {
        /* As text it keeps every digit. */
        char *text = new_list(reader, DECIMAL_TEXT_SIZE, 1);
        size_t size = decimal_print_integer(text, whole);
        text[size] = '\0';
        return (FileMarker){{text, size}};
    }
    const FileMarker marker = {read_name(reader), lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN};
    if (!marker.text.bytes && !isfinite(marker.number))
        check_fail(L, "'missing' takes strings and finite numbers, got %s", check_describe(L, -1).text);
    return marker;
}

static void read_missing(const OptionReader *reader) {
    lua_State *L = reader->L;
    FileOptions *options = &reader->request->options;
    options->marker_count = lua_istable(L, -1) ? check_list_length(L, -1, FILE_MAX_MARKERS) : 1;
    if (options->marker_count < 0)
        check_fail(L, "'missing' must be a string, a number, or a list of up to %d", FILE_MAX_MARKERS);
    FileMarker *markers = new_list(reader, options->marker_count, sizeof *markers);
    for (int i = 0; i < options->marker_count; i++) {
        push_item(L, i);
        markers[i] = read_marker(reader);
        lua_pop(L, 1);
    }
    options->markers = markers;
}

static bool read_boolean(const OptionReader *reader, const char *name) {
    if (!lua_isboolean(reader->L, -1))
        check_fail(reader->L, "'%s' must be true or false, got %s", name, check_describe(reader->L, -1).text);
    return lua_toboolean(reader->L, -1);
}

static void read_comments(const OptionReader *reader) {
    reader->request->options.has_comments = read_boolean(reader, "comments");
}

static void read_gaps(const OptionReader *reader) {
    reader->request->options.has_gaps = read_boolean(reader, "gaps");
}

static void read_names(const OptionReader *reader) {
    lua_State *L = reader->L;
    if (lua_isfunction(L, -1)) {
        lua_pushvalue(L, -1);
        lua_rawseti(L, reader->anchors, FILE_REQUEST_NAMES);
        return;
    }
    const int count = lua_istable(L, -1) ? check_list_length(L, -1, INT32_MAX - 1) : -1;
    if (count < 0)
        check_fail(L, "'names' must be a list of names, or a function that says whether to load one, got %s",
                   check_describe(L, -1).text);
    lua_newtable(L);
    for (int i = 1; i <= count; i++) {
        if (compat_rawgeti(L, -2, i) != LUA_TSTRING)
            check_fail(L, "name %d of 'names' must be a string, got %s", i, check_describe(L, -1).text);
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
    }
    lua_rawseti(L, reader->anchors, FILE_REQUEST_NAMES);
}

static void read_compress(const OptionReader *reader) {
    reader->request->options.compresses = read_boolean(reader, "compress");
}

int file_push_copy(lua_State *L, int index) {
    int count = 0;
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, index); count++) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, -4);
    }
    return count;
}

static void read_metadata(const OptionReader *reader) {
    lua_State *L = reader->L;
    FileOptions *options = &reader->request->options;
    if (!lua_istable(L, -1))
        check_fail(L, "'metadata' must be a table of strings by name, got %s", check_describe(L, -1).text);
    FileNote *notes = new_list(reader, file_push_copy(L, lua_gettop(L)), sizeof *notes);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
        if (lua_type(L, -2) != LUA_TSTRING)
            check_fail(L, "'metadata' goes by name, and has the key %s", check_describe(L, -2).text);
        if (lua_type(L, -1) != LUA_TSTRING)
            check_fail(L, "the metadata '%.200s' must be a string, got %s", lua_tostring(L, -2),
                       check_describe(L, -1).text);
        FileNote *note = &notes[options->note_count++];
        note->key.bytes = lua_tolstring(L, -2, &note->key.size);
        note->value.bytes = lua_tolstring(L, -1, &note->value.size);
    }
    anchor(reader);
    qsort(notes, (size_t)options->note_count, sizeof *notes, file_compare_names);
    options->notes = notes;
}

static void read_format(const OptionReader *reader) {
    FileRequest *request = reader->request;
    request->format_name = read_name(reader).bytes;
    const Format *format = request->format_name ? format_find(request->format_name) : NULL;
    if (!format)
        check_fail(reader->L, "'format' must be one of %s, with or without the dot, got %s",
                   format_list().text, check_describe(reader->L, -1).text);
    request->format = format;
}

static const struct {
    const char *name;
    unsigned bit;
    void (*read)(const OptionReader *reader);
} known[] = {
    {"dtype", FILE_OPTION_DTYPE, read_dtype},
    {"device", FILE_OPTION_DEVICE, read_device},
    {"columns", FILE_OPTION_COLUMNS, read_columns},
    {"header", FILE_OPTION_HEADER, read_header},
    {"skip", FILE_OPTION_SKIP, read_skip},
    {"rows", FILE_OPTION_ROWS, read_rows},
    {"delimiter", FILE_OPTION_DELIMITER, read_delimiter},
    {"decimal", FILE_OPTION_DECIMAL, read_decimal},
    {"missing", FILE_OPTION_MISSING, read_missing},
    {"comments", FILE_OPTION_COMMENTS, read_comments},
    {"gaps", FILE_OPTION_GAPS, read_gaps},
    {"colormap", FILE_OPTION_COLORMAP, read_colormap},
    {"range", FILE_OPTION_RANGE, read_range},
    {"quality", FILE_OPTION_QUALITY, read_quality},
    {"names", FILE_OPTION_NAMES, read_names},
    {"compress", FILE_OPTION_COMPRESS, read_compress},
    {"metadata", FILE_OPTION_METADATA, read_metadata},
    {"format", FILE_OPTION_FORMAT, read_format},
};

enum { KNOWN_COUNT = sizeof known / sizeof known[0] };

/* Of the key that lua_next has given; KNOWN_COUNT for an unknown one. */
static int find_option(lua_State *L) {
    if (lua_type(L, -2) != LUA_TSTRING)
        check_fail(L, "options go by name, and this table has the key %s", check_describe(L, -2).text);
    int option = 0;
    while (option < KNOWN_COUNT && !check_is_text(L, -2, known[option].name))
        option++;
    return option;
}

static _Noreturn void refuse_option(lua_State *L, const FileRequest *request, bool is_known,
                                    unsigned allowed) {
    char names[256] = "";
    for (int option = 0; option < KNOWN_COUNT; option++) {
        if (allowed & known[option].bit)
            string_append(names, sizeof names, "%s%s", *names ? ", " : "", known[option].name);
    }
    check_fail(L, "%s '%.80s'%s: for a %s file, gpu.%s takes %s", is_known ? "the option" : "unknown option",
               lua_tostring(L, -2), is_known ? " does not apply" : "", request->format_name, request->verb,
               names);
}

static void find_format_by_path(lua_State *L, FileRequest *request) {
    request->format_name = strrchr(request->path, '.');
    request->format = request->format_name ? format_find(request->format_name) : NULL;
    if (!request->format)
        check_fail(L,
                   "cannot %s '%.1000s': the format goes by the name's extension, which must be one of %s; "
                   "for any other name, pass an option such as {format = \"csv\"}",
                   request->verb, request->path, format_list().text);
}

_Noreturn void file_request_fail(lua_State *L, const FileRequest *request, const Error *error) {
    if (error->kind == ERROR_IN_KERNEL || error->kind == ERROR_INTERRUPTED)
        state_raise(L, error);
    check_fail(L, "cannot %s '%.1000s': %s", request->verb, request->path, error->message);
}

static void check_path(lua_State *L, const char *verb, FileRequest *request) {
    if (lua_type(L, 1) != LUA_TSTRING)
        check_fail(L, "gpu.%s needs a path first, got %s", verb, check_describe(L, 1).text);
    *request = (FileRequest){.verb = verb, .path = lua_tostring(L, 1)};
    if (!check_to_text(L, 1))
        check_fail(L, "cannot %s '%.1000s': the path holds a zero byte", verb, request->path);
}

void file_request_check(lua_State *L, State *state, const char *verb, int index, FileRequest *request) {
    check_path(L, verb, request);
    request->options = (FileOptions){.dtype = DTYPE_NONE};
    if (lua_isnoneornil(L, index)) {
        find_format_by_path(L, request);
        lua_pushnil(L);
        return;
    }
    check_plain_options(L, index, "gpu.", request->verb);
    lua_newtable(L);
    const OptionReader reader = {.L = L, .state = state, .request = request, .anchors = lua_gettop(L)};
    /* The format comes first, since it says which other options there may be. */
    lua_getfield(L, index, "format");
    if (lua_isnil(L, -1))
        find_format_by_path(L, request);
    else
        read_format(&reader);
    lua_pop(L, 1);
    const unsigned allowed = FILE_OPTION_FORMAT | (is_saving(request) ? request->format->save_options
                                                                      : request->format->load_options);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        int option = find_option(L);
        if (option == KNOWN_COUNT || !(allowed & known[option].bit))
            refuse_option(L, request, option < KNOWN_COUNT, allowed);
        request->options.given |= known[option].bit;
        known[option].read(&reader);
    }
}
