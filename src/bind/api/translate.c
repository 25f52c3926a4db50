/* Translating with no device: gpu.translate for a kernel's source, and core.list_passes for its IR. */
#include "abi/failure.h"
#include "base/type_name.h"
#include "bind/api/parts.h"
#include "bind/call/dispatch.h"
#include "bind/core/field.h"

#include <string.h>

/* The source serves vectors up to this length, with 32-bit indices. */
static const int64_t LONGEST = (int64_t)1 << 30;

enum { MAX_TRANSLATED_BLOCK = 1 << 16 };

static Language check_target(lua_State *L, int options) {
    lua_getfield(L, options, "target");
    Language target = LANGUAGE_OPENCL;
    if (!lua_isnil(L, -1) && !language_from_name(check_to_text(L, -1), &target))
        check_fail(L, "the option 'target' must be \"opencl\" or \"cuda\", got %s",
                   check_describe(L, -1).text);
    return target;
}

static TypeName check_type(lua_State *L, int index) {
    TypeName type = {DTYPE_NONE};
    const char *rest =
        lua_type(L, index) == LUA_TSTRING ? type_name_parse(lua_tostring(L, index), &type) : NULL;
    if (!rest || *rest)
        type = (TypeName){check_dtype(L, index)};
    return type;
}

/* Gives their number. */
static int read_types(lua_State *L, int options, TypeName *types) {
    lua_getfield(L, options, "args");
    const int list = lua_gettop(L);
    const int count = lua_istable(L, list) ? check_list_length(L, list, MAX_OPERANDS)
                      : lua_isnil(L, list) ? 0
                                           : -1;
    if (count < 0)
        check_fail(L, "the option 'args' must list the dtypes of at most %d arguments, such as {\"float32\"}",
                   MAX_OPERANDS);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, list, i + 1);
        types[i] = check_type(L, -1);
        lua_pop(L, 1);
    }
    return count;
}

/* Any grid may be used, and any block unless one is named. */
static void read_block(Call *call, int options) {
    lua_State *L = call->L;
    Grid grid = grid_along_line((size_t)LONGEST, 1);
    lua_getfield(L, options, "block");
    const bool is_given = !lua_isnil(L, -1);
    if (is_given && !call->work.settings.is_cooperative)
        check_fail(L, "the option 'block' is for a cooperative kernel, and this function returns values");
    if (is_given)
        check_block(L, lua_gettop(L), grid.block);
    if (grid_volume(grid.block) > MAX_TRANSLATED_BLOCK)
        check_fail(L, "a block of %zu threads is too large: no device allows over %d",
                   grid_volume(grid.block), MAX_TRANSLATED_BLOCK);
    call->work.grid = grid;
    for (int axis = 0; axis < GRID_AXES && is_given; axis++)
        call->work.settings.block[axis] = (int32_t)grid.block[axis];
}

/* A map's operands are vectors. A cooperative kernel's numbers are arrays of no dimensions. */
static void read_operands(Call *call, int options, Array *arrays) {
    TypeName types[MAX_OPERANDS];
    const int count = read_types(call->L, options, types);
    bool is_cooperative = !translate_outline(call, call->hold).may_return_values;
    for (int i = 0; i < count; i++)
        is_cooperative = is_cooperative || types[i].rank > 0;
    if (count == 0 && !is_cooperative && !call->work.dry_run)
        check_fail(call->L, "the option 'args' must list the dtypes of the operands, such as {\"float32\"}");
    if (is_cooperative &&
        (!lua_isfunction(call->L, call->function) || lua_iscfunction(call->L, call->function)))
        check_fail(call->L, "a cooperative kernel must be a function that is written in Lua");
    for (int i = 0; i < count; i++) {
        arrays[i] = (Array){.dtype = types[i].dtype, .rank = is_cooperative ? types[i].rank : 1};
        for (int dimension = 0; dimension < arrays[i].rank; dimension++) {
            arrays[i].shape[dimension] = LONGEST;
            arrays[i].strides[dimension] = 1;
        }
        call->work.operands[i] = &arrays[i];
    }
    call->work.settings.operand_count = (uint8_t)count;
    call->work.settings.is_cooperative = is_cooperative;
    read_block(call, options);
}

static void push_parameter(lua_State *L, const char *name, DType dtype, const char *role) {
    lua_newtable(L);
    field_set_text(L, "name", name);
    field_set_text(L, "dtype", dtype_table[dtype].name);
    field_set_text(L, "role", role);
}

static void describe_parameter(lua_State *L, const Compiled *compiled, const Parameter *parameter) {
    static const char *const roles[] = {
        [INPUT_VALUE] = "value",   [INPUT_FIRST_KEY] = "first_key", [INPUT_KEY_COUNT] = "length",
        [INPUT_OFFSET] = "offset", [INPUT_SIZE] = "size",           [INPUT_STRIDE] = "stride",
        [INPUT_EXTENT] = "count",  [INPUT_COUNT] = "count",         [INPUT_STREAM] = "stream",
        [INPUT_DERIVED] = "value",
    };
    if (parameter->is_array) {
        push_parameter(L, parameter->name, parameter->dtype, parameter->is_written ? "output" : "input");
        field_set_text(L, "of", compiled->captures.items[parameter->capture].name);
        return;
    }
    const Input *input = &compiled->inputs.items[parameter->input];
    const bool is_identity =
        input->kind == INPUT_VALUE && compiled->captures.items[input->capture].step == STEP_IDENTITY;
    push_parameter(L, parameter->name, parameter->dtype, is_identity ? "identity" : roles[input->kind]);
    if (input->kind < INPUT_EXTENT)
        field_set_text(L, "of", compiled->captures.items[input->capture].name);
    if (input->kind == INPUT_DERIVED)
        field_set_text(L, "of", input->spelling);
    if (input->kind == INPUT_SIZE || input->kind == INPUT_STRIDE)
        field_set_integer(L, "dimension", input->dimension + 1);
}

static void push_placeholder(lua_State *L, const MessagePart *part, ValueFormat format) {
    static const char *const types[] = {[FORMAT_INTEGER] = "int64",
                                        [FORMAT_FLOAT32] = "float32",
                                        [FORMAT_FLOAT64] = "float64",
                                        [FORMAT_ELEMENT] = "int64"};
    if (part->notation == NOTATION_SHORTEST || conversion_is_plain(part->conversion))
        lua_pushfstring(L, "{%s}", types[format]);
    else
        lua_pushfstring(L, "{%s %s}", types[format], conversion_spelling(part->conversion).bytes);
}

static void push_message(lua_State *L, const FailureMessage *message) {
    lua_pushliteral(L, "");
    const int start = lua_gettop(L);
    for (int i = 0, number = 0; i < message->part_count; i++) {
        const MessagePart *part = &message->parts[i];
        if (part->flag > 0)
            lua_pushfstring(L, "{if %d}", message->number_count * FLAGS_IN_WORD + part->flag - 1);
        (void)luaL_gsub(L, part->text, "{", "{{");
        if (part->notation != NOTATION_NONE)
            push_placeholder(L, part, message->formats[number++]);
        if (part->flag > 0)
            lua_pushliteral(L, "{end}");
        lua_concat(L, lua_gettop(L) - start + 1);
    }
}

/* Without the messages, the number in a failure record would tell a C program nothing. */
static void describe_failures(lua_State *L, const Source *source) {
    bool has_long_message = false;
    lua_createtable(L, source->messages.count, 0);
    for (int i = 0; i < source->messages.count; i++) {
        has_long_message = has_long_message || message_is_long(&source->messages.items[i]);
        push_message(L, &source->messages.items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "messages");
    field_set_integer(L, "bytes", has_long_message ? FAILURE_BYTES : sizeof(FailureArea));
}

/* The function and the options are the first two arguments. */
static void read_call(Call *call, lua_State *L, Array *arrays, const DryRun *dry_run) {
    call_set_function(call_begin(call, L, MODE_TRANSLATE), 1);
    if (!lua_istable(L, 2))
        check_fail(L, "gpu.translate needs options, such as {target = \"opencl\", args = {\"float32\"}}");
    call_read_options(call, 2);
    call->work.language = check_target(L, 2);
    call->work.dry_run = dry_run;
    call->hold = hold_push(L, call->state->run);
    read_operands(call, 2, arrays);
}

static int translate(lua_State *L) {
    Call call;
    Array arrays[MAX_OPERANDS];
    check_no_more(L, 2, "gpu.translate(fn, options)");
    read_call(&call, L, arrays, NULL);
    Dispatch dispatch;
    const Compiled *compiled = &dispatch_translate(&dispatch, &call)->compiled;
    if (compiled->prints)
        check_fail(L, "gpu.translate cannot give self-contained source for a function that prints");

    lua_pushstring(L, compiled->source.text);
    lua_pushstring(L, compiled->source.entry);
    lua_newtable(L);
    push_parameter(L, "failure", DTYPE_UINT8, "failure");
    describe_failures(L, &compiled->source);
    lua_rawseti(L, -2, 1);
    push_parameter(L, "launch", DTYPE_INT32, "launch");
    lua_rawseti(L, -2, 2);
    for (int i = 0; i < compiled->source.parameters.count; i++) {
        describe_parameter(L, compiled, &compiled->source.parameters.items[i]);
        lua_rawseti(L, -2, i + 3);
    }
    lua_pushinteger(L, compiled->source.shared_bytes);
    dispatch_end(&dispatch);
    return 4;
}

/* What follows is private, for specs and for those who work on the compiler. */

enum { SHAPE_ARGUMENT = 3, TARGET_ARGUMENT, LISTINGS };

/* Overrides the fields that the table has. */
static void read_target(lua_State *L, Target *target) {
    const struct {
        const char *name;
        bool *field;
    } flags[] = {{"is_cpu", &target->is_cpu},
                 {"has_vectors", &target->has_vectors},
                 {"has_barriers", &target->has_barriers},
                 {"divides_exactly", &target->divides_exactly},
                 {"has_wide_atomics", &target->has_wide_atomics},
                 {"can_be_stopped", &target->can_be_stopped}};
    luaL_checktype(L, TARGET_ARGUMENT, LUA_TTABLE);
    for (lua_pushnil(L); lua_next(L, TARGET_ARGUMENT); lua_pop(L, 1)) {
        const char *name = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
        size_t i = 0;
        while (i < sizeof flags / sizeof *flags && strcmp(name, flags[i].name) != 0)
            i++;
        if (i < sizeof flags / sizeof *flags)
            *flags[i].field = check_flag(L, -1, name);
        else if (strcmp(name, "float_lanes") == 0)
            target->float_lanes = (uint8_t)check_integer(L, -1, name);
        else if (strcmp(name, "most_lanes") == 0)
            target->most_lanes = (uint8_t)check_integer(L, -1, name);
        else if (strcmp(name, "full_launch") == 0)
            target->full_launch = check_integer(L, -1, name);
        else
            check_fail(L, "unknown field '%s' of a target", name);
    }
}

static void add_listing(void *context, const char *pass, const char *listing) {
    lua_State *L = context;
    luaL_checkstack(L, 2, "no room for a listing");
    lua_newtable(L);
    field_set_text(L, "pass", pass);
    field_set_text(L, "listing", listing);
    lua_rawseti(L, LISTINGS, (int)compat_rawlen(L, LISTINGS) + 1);
}

/* core.list_passes(fn, options, shape, target) gives {pass =, listing =} for each pass of a launch over that
 * shape. The options are gpu.translate's. Without `args`, the function gets its indices. */
static int list_passes(lua_State *L) {
    Call call;
    Array arrays[MAX_OPERANDS] = {0};
    DryRun dry_run = {.observer = {.see = add_listing, .context = L}};
    lua_settop(L, TARGET_ARGUMENT);
    lua_newtable(L);
    read_call(&call, L, arrays, &dry_run);
    dry_run.target = target_for_source(call.work.language);
    read_target(L, &dry_run.target);
    call.work.rank = check_shape(L, SHAPE_ARGUMENT, call.work.shape);
    call.work.grid.groups[0] = (size_t)call.work.shape[0];
    for (int i = 0; i < call.work.settings.operand_count && !call.work.settings.is_cooperative; i++)
        array_describe(&arrays[i], arrays[i].dtype, call.work.rank, call.work.shape);
    Dispatch dispatch;
    (void)dispatch_translate(&dispatch, &call);
    dispatch_end(&dispatch);
    lua_settop(L, LISTINGS);
    return 1;
}

/* core.sample_array(shape, dtype) is for such a function to capture. To all else it is a freed array. */
static int sample_array(lua_State *L) {
    int64_t shape[MAX_RANK];
    const int rank = check_shape(L, 1, shape);
    const DType dtype = check_dtype(L, 2);
    array_describe(array_push_blank(L, state_get(L)), dtype, rank, shape);
    return 1;
}

void translate_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"translate", translate}, {"list_passes", list_passes}, {"sample_array", sample_array}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
