/* kernel:launch(sizes, ...) for a hand-written kernel. */
#include "bind/api/parts.h"
#include "bind/api/program.h"
#include "bind/core/memory.h"
#include "bind/values/array.h"
#include "bind/values/element.h"
#include "runtime/program/declaration.h"
#include "runtime/span.h"

#include <stdio.h>

enum { FIRST_ARGUMENT = 3 };

EntryObject *program_check_entry(lua_State *L) {
    EntryObject *entry = state_test_object(L, 1, &state_get(L)->entry_metatable, sizeof *entry);
    if (!entry)
        check_fail(L, "expected a kernel, got %s; call it as kernel:launch(sizes, ...)",
                   check_describe(L, 1).text);
    return entry;
}

/* Builds the kernel and checks its declared types, at its first use on a device. */
static bool program_for_device(EntryObject *entry, Device *device, Program **result, Error *error) {
    Program **slot = entry->programs;
    while (*slot && (*slot)->device != device)
        slot++;
    *result = *slot;
    if (*result)
        return true;
    if (!entry->sources)
        return error_set(error, "attempt to use a kernel that has been collected");
    const ProgramSource source = {.text =
                                      entry->sources->texts[public_language(device->info.target.language)],
                                  .entry = entry->name,
                                  .label.name = entry->name,
                                  .is_hand_written = true};
    if (!source.text)
        return error_set(error, "cannot run the kernel '%s' on %s: its program has no '%s' source",
                         entry->name, device->info.id, language_name(device->info.target.language));
    if (!program_obtain(device, &source, result, error))
        return false;
    if (!declaration_check(*result, entry->types, entry->count, error)) {
        program_release(*result);
        return false;
    }
    *slot = *result;
    return true;
}

/* Good until the collector next runs, which may free any of the buffers. */
typedef struct Arguments {
    lua_State *L;
    EntryObject *entry;
    Device *device; /* of the first buffer */
    LaunchArgument items[LAUNCH_MAX_ARGUMENTS];
    Span spans[LAUNCH_MAX_ARGUMENTS];
} Arguments;

_Noreturn static void refuse(const Arguments *arguments, int i, const char *got) {
    check_fail(arguments->L, "argument %d of the kernel '%s' must be %s, got %s", i + 1,
               arguments->entry->name, type_name_text(arguments->entry->types[i]).text, got);
}

_Noreturn static void refuse_value(const Arguments *arguments, int i) {
    lua_State *L = arguments->L;
    const Array *array = array_test(L, state_get(L), FIRST_ARGUMENT + i);
    Buffer *buffer = NULL;
    ValueText got = check_describe(L, FIRST_ARGUMENT + i);
    if (array)
        (void)snprintf(got.text, sizeof got.text, "an array of %s with %d dimension%s",
                       dtype_table[array->dtype].name, array->rank, array->rank == 1 ? "" : "s");
    refuse(arguments, i, buffer_object_test(L, FIRST_ARGUMENT + i, &buffer) ? "a buffer" : got.text);
}

/* A pointer has no dimensions, so "[]" takes any number of them. */
static Buffer *read_span(Arguments *arguments, int i) {
    lua_State *L = arguments->L;
    const TypeName type = arguments->entry->types[i];
    Buffer *buffer = NULL;
    if (buffer_object_test(L, FIRST_ARGUMENT + i, &buffer)) {
        if (!buffer)
            refuse(arguments, i, "a buffer that has been freed");
        arguments->spans[i] = (Span){0, buffer->size};
        return buffer;
    }
    const Array *array = array_test(L, state_get(L), FIRST_ARGUMENT + i);
    if (array && array_is_freed(array))
        refuse(arguments, i, "an array that has been freed");
    if (!array || array->dtype != type.dtype || (type.rank > 1 && array->rank != type.rank))
        refuse_value(arguments, i);
    if (!array_is_contiguous(array))
        refuse(arguments, i, "a view that is not contiguous; make a copy with a:clone()");
    arguments->spans[i] = (Span){array_byte_offset(array), array_bytes(array)};
    return array->buffer;
}

static void read_pointer(Arguments *arguments, int i) {
    Buffer *buffer = read_span(arguments, i);
    if (arguments->device && arguments->device != buffer->device)
        check_fail(arguments->L,
                   "the kernel '%s' was given arrays on %s and on %s; move one with a:to(device)",
                   arguments->entry->name, arguments->device->info.id, buffer->device->info.id);
    arguments->device = buffer->device;
    const bool is_const = arguments->entry->types[i].is_const;
    arguments->items[i] =
        (LaunchArgument){.buffer = buffer, .access = ACCESS_READ | (is_const ? 0 : ACCESS_WRITE)};
}

static void read_value(Arguments *arguments, int i) {
    const int index = FIRST_ARGUMENT + i;
    const DType dtype = arguments->entry->types[i].dtype;
    LaunchArgument *item = &arguments->items[i];
    *item = (LaunchArgument){.size = dtype_table[dtype].size};
    arguments->spans[i] = (Span){0, 0};
    if (!element_store(arguments->L, index, lua_type(arguments->L, index), dtype, &item->value, 0))
        refuse_value(arguments, i);
    if (item->size < (int)sizeof(int32_t))
        item->block = &item->value;
}

/* An integer may be declared with the other sign, but then has to be the same number with both. */
static void check_signs(const Arguments *arguments, const Program *program) {
    const EntryObject *entry = arguments->entry;
    for (int i = 0; i < entry->count; i++) {
        const DType real = declaration_real_dtype(program, i);
        int64_t value = 0;
        if (real == DTYPE_NONE || real == entry->types[i].dtype ||
            dtype_table[entry->types[i].dtype].is_half ||
            !check_is_whole(arguments->L, FIRST_ARGUMENT + i, &value))
            continue;
        if (value < dtype_table[real].min || value > dtype_table[real].max)
            check_fail(arguments->L,
                       "argument %d of the kernel '%s' is %s in its source, which cannot hold %s", i + 1,
                       entry->name, dtype_table[real].name,
                       check_describe(arguments->L, FIRST_ARGUMENT + i).text);
    }
}

static bool try_launch(Arguments *arguments, const Grid *grid, Error *error) {
    EntryObject *entry = arguments->entry;
    arguments->device = NULL;
    for (int i = 0; i < entry->count; i++)
        (entry->types[i].rank > 0 ? read_pointer : read_value)(arguments, i);
    if (!arguments->device)
        arguments->device = state_current_device(arguments->L, state_get(arguments->L));
    Launch launch = {.grid = *grid, .arguments = arguments->items, .argument_count = entry->count};
    if (!program_for_device(entry, arguments->device, &launch.program, error))
        return false;
    check_signs(arguments, launch.program);
    return span_launch(&launch, arguments->spans, error);
}

static void prepare_argument(lua_State *L, const EntryObject *entry, int i) {
    const Array *array = array_test(L, state_get(L), FIRST_ARGUMENT + i);
    Buffer *const *holder = array ? &array->buffer : buffer_object_holder(L, FIRST_ARGUMENT + i);
    if (array)
        array_force(L, state_get(L), array);
    if (holder && !entry->types[i].is_const)
        memory_prepare_write(L, state_get(L), holder);
}

int program_launch(lua_State *L) {
    Arguments arguments;
    arguments.L = L;
    const EntryObject *entry = arguments.entry = program_check_entry(L);
    const Grid grid = check_grid(L, 2);
    const int given = lua_gettop(L) - FIRST_ARGUMENT + 1;
    if (given != entry->count)
        check_fail(L, "the kernel '%s' takes %d argument%s, got %d", entry->name, entry->count,
                   entry->count == 1 ? "" : "s", given);
    for (int i = 0; i < entry->count; i++)
        prepare_argument(L, entry, i);
    Error error;
    for (int failures = 0; !try_launch(&arguments, &grid, &error); failures++)
        memory_collect_or_raise(L, arguments.device, &error, failures);
    return 0;
}
