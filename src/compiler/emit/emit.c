/* The kernel as a whole: its parameters, and the frame around its body. */
#include "base/embedded.h"
#include "base/sizes.h"
#include "compiler/emit/printer.h"

#include <string.h>

/* OpenCL promises room for this many, and for 8 bytes each. Two are the failure record and launch number. */
enum { MAX_ARGUMENTS = 128, ARGUMENT_BYTES = 8, IMPLICIT_ARGUMENTS = 2 };

static const char *input_name(Printer *printer, const InputSlot *slot) {
    const int dimension = slot->input.dimension + 1;
    switch (slot->input.kind) {
    case INPUT_FIRST_KEY: return arena_format(printer->arena, "%s first", slot->name);
    case INPUT_KEY_COUNT: return arena_format(printer->arena, "%s length", slot->name);
    case INPUT_OFFSET: return arena_format(printer->arena, "%s offset", slot->name);
    case INPUT_SIZE: return arena_format(printer->arena, "%s size%d", slot->name, dimension);
    case INPUT_STRIDE: return arena_format(printer->arena, "%s stride%d", slot->name, dimension);
    case INPUT_LOWEST: return arena_format(printer->arena, "%s lowest", slot->name);
    case INPUT_SPAN: return arena_format(printer->arena, "%s span", slot->name);
    case INPUT_EXTENT: return arena_format(printer->arena, "extent%d", dimension);
    case INPUT_RECIPROCAL: return arena_format(printer->arena, "reciprocal%d", dimension);
    case INPUT_SHIFT: return arena_format(printer->arena, "shift%d", dimension);
    default: return slot->name;
    }
}

static void list_arrays(Printer *printer, const Function *function) {
    const Module *module = printer->module;
    Parameter *arrays = ARENA_NEW(printer->arena, Parameter, module->arrays.count);
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_LOAD || node->op == OP_LOAD_PACK || node->op == OP_LOAD_STRIDED ||
            node->op == OP_TRANSPOSE || node->op == OP_ATOMIC || node->op == OP_RESERVE)
            arrays[node->array].is_read = true;
        if (node->op == OP_TRANSPOSE)
            arrays[node->block].is_written = true;
        if (node->op == OP_STORE || node->op == OP_STORE_STRIDED || node->op == OP_STORE_PACK ||
            node->op == OP_ATOMIC || node->op == OP_CLEAR || node->op == OP_RESERVE)
            arrays[node->array].is_written = true;
    }
    for (int i = 0; i < module->arrays.count; i++) {
        const ArraySlot *slot = &module->arrays.items[i];
        arrays[i].is_written = arrays[i].is_written || slot->is_result;
        if (!arrays[i].is_read && !arrays[i].is_written)
            continue;
        printer->array_names[i] = new_name(printer, slot->name);
        if (slot->space != SPACE_GLOBAL)
            continue;
        LIST_PUSH(printer->arena, printer->source.parameters,
                  (Parameter){.name = printer->array_names[i],
                              .dtype = slot->half ? (DType)(slot->half - dtype_table) : slot->dtype,
                              .is_array = true,
                              .is_read = arrays[i].is_read,
                              .is_written = arrays[i].is_written,
                              .capture = slot->capture});
    }
}

/* Counts uses on the way, as it meets every operand. */
static void list_scalars(Printer *printer, const Function *function) {
    FOR_EACH_NODE (node, function) {
        for (int i = 0; i < node->count; i++) {
            const Node *operand = node->operands[i];
            if (printer->uses[operand->id]++ > 0 || operand->op != OP_PARAMETER)
                continue;
            printer->names[operand->id] =
                new_name(printer, input_name(printer, &printer->module->inputs.items[operand->integer]));
            LIST_PUSH(printer->arena, printer->source.parameters,
                      (Parameter){printer->names[operand->id], dtype_of_type(operand->type),
                                  .input = (int)operand->integer});
        }
    }
}

/* Declares the struct, laid out as any C compiler would, and gives each of its fields a local. */
static void pack_inputs(Printer *printer) {
    Source *source = &printer->source;
    int alignment = 4;
    int used = IMPLICIT_ARGUMENTS * ARGUMENT_BYTES;
    text_add(&printer->helpers, "typedef struct {\n");
    for (int i = 0; i < source->parameters.count; i++) {
        Parameter *parameter = &source->parameters.items[i];
        const int size = dtype_table[parameter->dtype].size;
        if (parameter->is_array) {
            used += ARGUMENT_BYTES;
            continue;
        }
        parameter->offset = (int)round_up(source->packed_bytes, size);
        source->packed_bytes = parameter->offset + size;
        alignment = size > alignment ? size : alignment;
        text_format(&printer->helpers, "    %s %s;\n", scalar_name(printer, parameter->dtype),
                    parameter->name);
    }
    /* C has no empty structs, and drivers no empty arguments. */
    if (source->packed_bytes == 0) {
        text_add(&printer->helpers, "    int unused;\n");
        source->packed_bytes = 4;
    }
    text_add(&printer->helpers, "} lua_inputs;\n\n");
    source->packed_bytes = (int)round_up(source->packed_bytes, alignment);
    source->packing = used + source->packed_bytes <= printer->module->target->max_argument_bytes
                          ? PACKING_BY_VALUE
                          : PACKING_IN_MEMORY;
    for (int i = 0; i < source->parameters.count; i++) {
        const Parameter *parameter = &source->parameters.items[i];
        if (!parameter->is_array)
            text_format(&printer->body, "        const %s %s = inputs%s%s;\n",
                        scalar_name(printer, parameter->dtype), parameter->name,
                        source->packing == PACKING_BY_VALUE ? "." : "->", parameter->name);
    }
}

static void check_room(Printer *printer, const EmitOptions *options, const char *what) {
    const int slots = printer->module->target->max_argument_bytes / ARGUMENT_BYTES;
    const int room =
        (slots < MAX_ARGUMENTS ? slots : MAX_ARGUMENTS) - IMPLICIT_ARGUMENTS - options->packs_inputs;
    if (printer->source.parameters.count > room)
        arena_fail(printer->arena,
                   "%s:%d: the kernel needs %d %s, and can have at most %d; put several into one array",
                   options->position.file, options->position.line, printer->source.parameters.count, what,
                   room);
}

/* Then the device may read through its read-only cache, and move loads past stores. A captured array that is
 * written may be any of the others. */
static bool writes_are_apart(const Printer *printer, const EmitOptions *options) {
    int written = 0;
    for (int i = 0; i < printer->source.parameters.count; i++)
        written += printer->source.parameters.items[i].is_written;
    for (int i = 0; i < printer->module->arrays.count; i++)
        written -= printer->module->arrays.items[i].is_result;
    return options->results_are_apart && written == 0;
}

typedef struct Declaration {
    const char *type, *qualifier, *name;
} Declaration;

static void add_parameter(Printer *printer, Text *text, int position, Declaration parameter) {
    if (printer->dialect->calls_items)
        text_format(text, "    %s%s = *(%s*)lua_arguments[%d];\n", parameter.type, parameter.name,
                    parameter.type, position);
    else
        text_format(text, "%s\n    %s%s%s", position > 0 ? "," : "", parameter.type,
                    parameter.qualifier ? parameter.qualifier : "", parameter.name);
}

static void add_parameters(Printer *printer, Text *text, const EmitOptions *options) {
    const Dialect *dialect = printer->dialect;
    Arena *arena = printer->arena;
    int count = 0;
    add_parameter(printer, text, count++,
                  (Declaration){arena_format(arena, "%slua_failures *", dialect->global), .name = "failure"});
    add_parameter(printer, text, count++, (Declaration){"int ", .name = "launch"});
    if (printer->source.packing == PACKING_BY_VALUE)
        add_parameter(printer, text, count++, (Declaration){"const lua_inputs ", .name = "inputs"});
    else if (printer->source.packing == PACKING_IN_MEMORY)
        add_parameter(
            printer, text, count++,
            (Declaration){arena_format(arena, "%sconst lua_inputs *", dialect->global), .name = "inputs"});
    const char *no_alias = writes_are_apart(printer, options) ? dialect->no_alias : NULL;
    for (int i = 0; i < printer->source.parameters.count; i++) {
        const Parameter *parameter = &printer->source.parameters.items[i];
        const char *type = scalar_name(printer, parameter->dtype);
        if (parameter->is_array)
            add_parameter(printer, text, count++,
                          (Declaration){arena_format(arena, "%s%s%s *", dialect->global,
                                                     parameter->is_written ? "" : "const ", type),
                                        .qualifier = no_alias, .name = parameter->name});
        else if (printer->source.packing == PACKING_NONE)
            add_parameter(printer, text, count++,
                          (Declaration){arena_format(arena, "%s ", type), .name = parameter->name});
    }
}

/* The kernel up to its first statement. */
static const char *signature(Printer *printer, const EmitOptions *options) {
    const Dialect *dialect = printer->dialect;
    Text text = {.arena = printer->arena};
    if (dialect->calls_items) {
        text_format(&text, "%s void %s(const void *const *lua_arguments, const long *lua_place) {\n",
                    dialect->kernel, printer->source.entry);
        add_parameters(printer, &text, options);
        return text_string(&text);
    }
    text_add(&text, dialect->kernel);
    for (int axis = 0; axis < GRID_AXES && options->block[0] > 0; axis++)
        text_format(&text, "%s%d%s", dialect->block_attribute[axis > 0], options->block[axis],
                    axis == GRID_AXES - 1 ? dialect->block_attribute[2] : "");
    text_format(&text, " void %s(", printer->source.entry);
    add_parameters(printer, &text, options);
    text_add(&text, ")\n{\n");
    return text_string(&text);
}

/* Contraction is all or nothing, so it is only allowed where no double could be contracted. */
static bool may_contract(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_MULTIPLY && node->type == TYPE_F64)
            return false;
    }
    return function->module->float_type == TYPE_F32;
}

/* Some compilers take leave to contract as leave to do so across statements and calls, which would cost an
 * expression's steps their own rounding. */
static bool has_rounded_steps(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_MATH && strncmp(node->symbol, "rounded_", strlen("rounded_")) == 0)
            return true;
    }
    return false;
}

static bool masks_integers(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->vector && type_is_integer(node->type) &&
            (node->op == OP_AND || node->op == OP_OR || divides_integers(node)))
            return true;
    }
    return false;
}

static bool has_votes(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (function->votes && function->votes[node->id])
            return true;
    }
    return false;
}

static bool has_long_message(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_CHECK && node->count > 2 + RECORD_VALUES)
            return true;
    }
    return false;
}

/* PoCL sends all threads one way at a branch that leads from a barrier straight to an exit that other paths
 * share. An exit that only these threads have, with a barrier of its own, keeps such a branch what it is. */
static bool needs_last_barrier(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_BARRIER)
            return function->module->target->needs_last_barrier;
    }
    return false;
}

static Source emit_in(Language language, const Function *function, const EmitOptions *options) {
    const Module *module = function->module;
    Arena *arena = module->arena;
    const bool contracts = options->fast || may_contract(function);
    const Dialect *dialect = &dialects[language];
    Printer printer = {.arena = arena,
                       .module = module,
                       .plan = function->plan,
                       .language = language,
                       .dialect = dialect,
                       .helpers.arena = arena,
                       .body.arena = arena,
                       .tail.arena = arena,
                       .names = ARENA_NEW(arena, const char *, function->node_count),
                       .array_names = ARENA_NEW(arena, const char *, module->arrays.count),
                       .uses = ARENA_NEW(arena, int, function->node_count),
                       .is_inline = ARENA_NEW(arena, bool, function->node_count),
                       .indent = 2,
                       .is_fast = options->fast,
                       .masks_integers = masks_integers(function),
                       .fuses_by_helper = contracts && (!dialect->contraction[1] ||
                                                        (!options->fast && has_rounded_steps(function))),
                       .votes = function->votes,
                       .has_votes = has_votes(function)};
    const bool waits_at_end = needs_last_barrier(function);
    printer.exit = waits_at_end ? "goto end" : "return";
    const Instance record = {DTYPE_INT64, DTYPE_INT64};
    printer.source.entry = entry_name(&printer, options->name, options->position);
    printer.source.blocking = function->plan->blocking;
    begin_slices(&printer, function);
    const bool is_long = has_long_message(function);
    need_helper(&printer, is_long ? "long_failure" : "failure", record);
    if (is_long)
        replace_helper(&printer, "report", "long_report", record);
    list_arrays(&printer, function);
    check_room(&printer, options, "arrays and captured tables");
    const char *local_arrays = declare_local_arrays(&printer, options);
    list_scalars(&printer, function);
    if (options->packs_inputs)
        pack_inputs(&printer);
    else
        check_room(&printer, options, "parameters");
    print_body(&printer, function);
    const bool can_fail = printer.source.messages.count > 0;
    const char *report = can_fail ? need_helper(&printer, "report", record) : NULL;
    if (waits_at_end)
        need_helper(&printer, "barrier", record);
    if (printer.has_votes)
        need_helper(&printer, "vote", record);
    const char *head = signature(&printer, options);

    Text text = {.arena = arena};
    text_add(&text, dialect->head ? embedded_text(dialect->head) : "");
    text_add(&text, dialect->contraction[contracts && !printer.fuses_by_helper]);
    text_format(&text, "%s\n", printer.uses_doubles ? dialect->doubles : "");
    /* The helpers are most of the source, and printf is slow to copy them. */
    text_add(&text, text_string(&printer.helpers));
    text_add(&text, head);
    text_add(&text, "    if (failure->stops[launch]) return;\n");
    text_add(&text, local_arrays);
    if (can_fail)
        text_format(&text, "    lua_failure failed%s;\n", is_long ? " = {0}" : "");
    text_format(&text, "%s%s    {\n", printer.is_watched ? "    LUA_WATCH;\n" : "",
                printer.has_votes ? "    LUA_VOTES;\n" : "");
    text_add(&text, options->fast ? dialect->reassociation : "");
    text_add(&text, text_string(&printer.body));
    text_add(&text, "    }\n");
    if (can_fail)
        text_format(&text, "    %s;\nfail:\n    %s(failure, launch, failed);\n", printer.exit, report);
    if (waits_at_end)
        text_format(&text, "end:\n    %s;\n", dialect->barrier);
    text_add(&text, "}\n");
    text_add(&text, text_string(&printer.tail));
    printer.source.text = text_string(&text);
    return printer.source;
}

static bool calls_cfunction(const Function *function) {
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_CALL)
            return true;
    }
    return false;
}

/* The parameters and the messages follow from the function and the target, so they serve for both texts. */
Source emit_source(const Function *function, const EmitOptions *options) {
    const Language language = function->module->target->language;
    Source source = emit_in(language, function, options);
    if (public_language(language) != language && calls_cfunction(function))
        source.guest_text = emit_in(public_language(language), function, options).text;
    return source;
}
