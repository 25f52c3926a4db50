/* Makes helper functions from the templates in kernels/helpers/, whose form common.cl describes. */
#include "base/embedded.h"
#include "compiler/emit/printer.h"

#include <inttypes.h>
#include <string.h>

#define HEADING "\n//@ "

typedef struct Template {
    const char *text, *end;
} Template;

static bool starts_with_word(const char *text, const char *word) {
    return strncmp(text, word, strlen(word)) == 0 && strchr(", \n", text[strlen(word)]);
}

static bool starts_with_name(const char *text, const char *name) {
    const size_t length = strcspn(text, "*, \n");
    return text[length] == '*' ? strncmp(text, name, length) == 0 : starts_with_word(text, name);
}

static bool heading_matches(const char *heading, const char *name, DType dtype) {
    const char *end = heading + strcspn(heading, " \n");
    while (heading < end && !starts_with_name(heading, name))
        heading += strcspn(heading, ", \n") + 1;
    return heading < end && (*end == '\n' || starts_with_word(end + 1, dtype_table[dtype].name) ||
                             starts_with_word(end + 1, dtype_table[dtype].is_float ? "float" : "integer"));
}

/* A template ends at a blank line. */
static Template find_template(const char *file, const char *name, DType dtype) {
    for (const char *at = embedded_text(file); at && (at = strstr(at, HEADING)) != NULL;) {
        at += strlen(HEADING);
        if (!heading_matches(at, name, dtype))
            continue;
        const char *text = strchr(at, '\n') + 1;
        const char *end = strstr(text, "\n\n");
        return (Template){.text = text, .end = end ? end + 1 : text + strlen(text)};
    }
    return (Template){0};
}

static const char *splat(Printer *printer, const char *type, bool vector) {
    return around(printer, vector ? printer->dialect->vectors.splat : (const char *const[]){"(", ")"}, type);
}

static const char *conversion_to(Printer *printer, const char *type, Instance instance) {
    return arena_format(printer->arena, instance.vector ? "convert_%s" : "(%s)", type);
}

static const char *in_lane(Printer *printer, int lane) {
    return around(printer, printer->dialect->vectors.lane,
                  arena_format(printer->arena, "%x", (unsigned)lane));
}

static const char *unsigned_name(Printer *printer, DType dtype, bool vector) {
    if (vector && dtype_table[dtype].size < 4)
        return dtype_name(printer, dtype_table[dtype].size == 1 ? DTYPE_UINT8 : DTYPE_UINT16, true);
    if (dtype_table[dtype].size < 8)
        return dtype_name(printer, DTYPE_UINT32, vector);
    const char *scalar = printer->dialect->unsigned_wide;
    return vector ? arena_format(printer->arena, "%s%d", scalar, printer->slice.count) : scalar;
}

static const char *full_name(Printer *printer, const char *name, Instance instance) {
    const bool converts = instance.argument != instance.dtype;
    return arena_format(printer->arena, "lua_%s_%s%s%s%s%s", name, dtype_table[instance.dtype].name,
                        converts ? "_" : "", converts ? dtype_table[instance.argument].name : "",
                        instance.vector ? arena_format(printer->arena, "x%d", printer->slice.count) : "",
                        (const char *[]){"", "_shared", "_private", "_constant"}[instance.space]);
}

static const char *test_of_lanes(Printer *printer, const char *macro, Instance instance) {
    if (!instance.vector)
        return "";
    need_helper(printer, "tests", (Instance){DTYPE_INT32, DTYPE_INT32});
    return macro;
}

static const char *select_macro(Printer *printer, Instance instance) {
    if (instance.vector && printer->dialect->vectors.select)
        return printer->dialect->vectors.select;
    return need_helper(printer, "choose", (Instance){DTYPE_INT32, DTYPE_INT32});
}

/* If LLVM moves a shared array's address into a helper, PoCL gives the helper other memory. */
static const char *function_qualifiers(Printer *printer, Instance instance) {
    return arena_format(printer->arena, "%s%s", printer->dialect->function,
                        instance.space == SPACE_SHARED ? " __attribute__((always_inline))" : "");
}

static const char *space_qualifier(const Printer *printer, Space space) {
    if (space == SPACE_PRIVATE)
        return "";
    if (space == SPACE_CONSTANT)
        return printer->dialect->in_constant;
    return space == SPACE_SHARED ? printer->dialect->in_shared : printer->dialect->global;
}

static const char *without_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

/* One use of a template. */
typedef struct Expansion {
    Printer *printer;
    Text text;
    const char *name;
    Instance instance;
    int lane, part; /* inside a repetition over those, and otherwise -1 */
} Expansion;

/* The digit that ends the helper's name. */
static int number_of(const Expansion *expansion) {
    return expansion->name[strlen(expansion->name) - 1] - '0';
}

/* The helper that adds, or takes the least or the greatest, as a word of this one's name says. */
static const char *combiner(const Expansion *expansion, bool vector) {
    const char *kind = strstr(expansion->name, "_add")   ? "add"
                       : strstr(expansion->name, "_min") ? "min"
                                                         : "max";
    const DType dtype = expansion->instance.dtype;
    return need_helper(expansion->printer, arena_format(expansion->printer->arena, "combine_%s", kind),
                       (Instance){dtype, dtype, .vector = vector});
}

/* Gives NULL if there is no placeholder of that name that stands alone. */
static const char *replacement(const Expansion *expansion, const char *placeholder) {
    Printer *printer = expansion->printer;
    const Instance instance = expansion->instance;
    const char *type = dtype_name(printer, instance.dtype, instance.vector);
#define GIVES(word, text)               \
    if (strcmp(placeholder, word) == 0) \
    return text
    GIVES("type", type);
    GIVES("function", function_qualifiers(printer, instance));
    GIVES("self", full_name(printer, expansion->name, instance));
    GIVES("name", without_prefix(expansion->name, "driver_"));
    GIVES("scalar", scalar_name(printer, instance.dtype));
    GIVES("unsigned", unsigned_name(printer, instance.dtype, instance.vector));
    GIVES("argument_type", dtype_name(printer, instance.argument, instance.vector));
    GIVES("argument_scalar", scalar_name(printer, instance.argument));
    GIVES("space", space_qualifier(printer, instance.space));
    GIVES("as_type", around(printer, printer->dialect->bit_cast, type));
    GIVES("as_unsigned", around(printer, printer->dialect->bit_cast,
                                unsigned_name(printer, instance.dtype, instance.vector)));
    GIVES("splat", splat(printer, type, instance.vector));
    GIVES("unsigned_splat",
          splat(printer, unsigned_name(printer, instance.dtype, instance.vector), instance.vector));
    GIVES("argument_splat",
          splat(printer, dtype_name(printer, instance.argument, instance.vector), instance.vector));
    GIVES("select", select_macro(printer, instance));
    GIVES("unroll", printer->dialect->unroll);
    GIVES("driver",
          function_for(printer, arena_format(printer->arena, "driver_%s", expansion->name), instance));
    GIVES("convert", conversion_to(printer, type, instance));
    GIVES("to_unsigned",
          conversion_to(printer, unsigned_name(printer, instance.dtype, instance.vector), instance));
    GIVES("to_argument",
          conversion_to(printer, dtype_name(printer, instance.argument, instance.vector), instance));
    GIVES("integer_limit", instance.dtype == DTYPE_INT32 ? "0x1p31f" : "0x1p63f");
    GIVES("quotient_limit", instance.dtype == DTYPE_FLOAT32 ? "0x1p19f" : "0x1p50f");
    GIVES("all", test_of_lanes(printer, "LUA_ALL", instance));
    GIVES("any", test_of_lanes(printer, "LUA_ANY", instance));
    GIVES("lanes", arena_format(printer->arena, "%d", printer->slice.count));
    GIVES("bytes",
          arena_format(printer->arena, "%d",
                       dtype_table[instance.dtype].size * (instance.vector ? printer->slice.count : 1)));
    GIVES("number", arena_format(printer->arena, "%d", number_of(expansion)));
    GIVES("part", expansion->part < 0 ? NULL : arena_format(printer->arena, "%d", expansion->part));
    GIVES("combine", combiner(expansion, true));
    GIVES("combine_scalars", combiner(expansion, false));
    GIVES("lowest_bit", need_helper(printer, "lowest_bit", (Instance){DTYPE_INT32, DTYPE_INT32}));
    GIVES("all_bits",
          arena_format(printer->arena, "0x%" PRIx64 "UL", UINT64_MAX >> (64 - printer->slice.count)));
    GIVES("first", in_lane(printer, 0));
    GIVES("last", in_lane(printer, printer->slice.count - 1));
    GIVES("this", expansion->lane < 0 ? NULL : in_lane(printer, expansion->lane));
    GIVES("lane", expansion->lane < 0 ? NULL : arena_format(printer->arena, "%x", (unsigned)expansion->lane));
#undef GIVES
    return NULL;
}

static _Noreturn void refuse_placeholder(const Expansion *expansion, const char *placeholder) {
    arena_fail(
        expansion->printer->arena,
        "internal error in lua-gpu, please report it: the helper '%s' has no placeholder $%s like this",
        expansion->name, placeholder);
}

/* What lies between a brace and the one that closes it. Its `end` is NULL if there is none. */
static Template between_braces(const char *open, const char *end) {
    int depth = 0;
    for (const char *at = open; at < end; at++) {
        depth += (*at == '{') - (*at == '}');
        if (depth == 0)
            return (Template){.text = open + 1, .end = at};
    }
    return (Template){0};
}

static void expand(Expansion *expansion, Template template);

static void repeat_for_lanes(Expansion *expansion, Template template, const char *separator) {
    for (expansion->lane = 0; expansion->lane < expansion->printer->slice.count; expansion->lane++) {
        text_add(&expansion->text, expansion->lane > 0 ? separator : "");
        expand(expansion, template);
    }
    expansion->lane = -1;
}

static void expand_vector(Expansion *expansion, Template lane) {
    Printer *printer = expansion->printer;
    text_format(&expansion->text, "(%s)%s", dtype_name(printer, expansion->instance.dtype, true),
                printer->dialect->vectors.list[0]);
    repeat_for_lanes(expansion, lane, ", ");
    text_add(&expansion->text, printer->dialect->vectors.list[1]);
}

/* One of the texts that bars divide an argument into. The last also stands for any after it. */
static Template alternative(Template argument, int index) {
    for (const char *bar; (bar = memchr(argument.text, '|', (size_t)(argument.end - argument.text))) != NULL;
         index--) {
        if (index == 0)
            return (Template){.text = argument.text, .end = bar};
        argument.text = bar + 1;
    }
    return argument;
}

/* How often the size doubles on the way from `least`. */
static int doublings(int least, int size) {
    int count = 0;
    while (least << count < size)
        count++;
    return count;
}

static void expand_shuffle(Expansion *expansion, Template argument) {
    Printer *printer = expansion->printer;
    const VectorSyntax *syntax = &printer->dialect->vectors;
    const char *indices = unsigned_name(printer, expansion->instance.dtype, true);
    /* The macro for C takes the list's type first, and OpenCL's function takes a literal. */
    text_format(&expansion->text, syntax->fits_registers ? "%s(%s, " : "%s(", syntax->shuffle, indices);
    for (int i = 0; i < 2; i++) {
        expand(expansion, alternative(argument, i));
        text_add(&expansion->text, ", ");
    }
    if (!syntax->fits_registers)
        text_format(&expansion->text, "(%s)(", indices);
    repeat_for_lanes(expansion, alternative(argument, 2), ", ");
    text_add(&expansion->text, syntax->fits_registers ? ")" : "))");
}

static void repeat_for_parts(Expansion *expansion, Template template) {
    for (expansion->part = 0; expansion->part < number_of(expansion); expansion->part++)
        expand(expansion, template);
    expansion->part = -1;
}

static void expand_with_argument(Expansion *expansion, const char *placeholder, Template argument) {
    Printer *printer = expansion->printer;
    const size_t length = (size_t)(argument.end - argument.text);
    const int size = dtype_table[expansion->instance.dtype].size;
    if (strcmp(placeholder, "") == 0)
        text_add(&expansion->text, function_for(printer, arena_string(printer->arena, argument.text, length),
                                                expansion->instance));
    else if (strcmp(placeholder, "each_lane") == 0)
        repeat_for_lanes(expansion, argument, ", ");
    else if (strcmp(placeholder, "vector") == 0)
        expand_vector(expansion, argument);
    else if (strcmp(placeholder, "or_of_lanes") == 0)
        repeat_for_lanes(expansion, argument, " | ");
    else if (strcmp(placeholder, "each_part") == 0)
        repeat_for_parts(expansion, argument);
    else if (strcmp(placeholder, "shuffle") == 0)
        expand_shuffle(expansion, argument);
    else if (strcmp(placeholder, "by_width") == 0)
        expand(expansion, alternative(argument, size > 4));
    else if (strcmp(placeholder, "by_size") == 0)
        expand(expansion, alternative(argument, doublings(1, size)));
    else if (strcmp(placeholder, "by_bytes") == 0)
        expand(expansion, alternative(argument, doublings(16, size * printer->slice.count)));
    else
        refuse_placeholder(expansion, placeholder);
}

/* `at` follows a dollar sign. Gives where the template goes on. */
static const char *expand_placeholder(Expansion *expansion, const char *at, const char *end) {
    const char *after = at + strspn(at, "abcdefghijklmnopqrstuvwxyz_");
    const char *placeholder = arena_string(expansion->printer->arena, at, (size_t)(after - at));
    const Template argument = *after == '{' ? between_braces(after, end) : (Template){0};
    if (argument.end) {
        expand_with_argument(expansion, placeholder, argument);
        return argument.end + 1;
    }
    const char *text = replacement(expansion, placeholder);
    if (!text)
        refuse_placeholder(expansion, placeholder);
    text_add(&expansion->text, text);
    /* A qualifier may be empty, and so brings its own space. */
    return strcmp(placeholder, "space") == 0 ? after + 1 : after;
}

static void expand(Expansion *expansion, Template template) {
    for (const char *at = template.text; at < template.end;) {
        const char *dollar = memchr(at, '$', (size_t)(template.end - at));
        text_add_bytes(&expansion->text, at, (size_t)((dollar ? dollar : template.end) - at));
        at = dollar ? expand_placeholder(expansion, dollar + 1, template.end) : template.end;
    }
}

static const char *add_helper(Printer *printer, const char *name, Instance instance) {
    const Dialect *dialect = printer->dialect;
    const bool is_cpu_float = printer->module->target->is_cpu && dtype_table[instance.dtype].is_float;
    const char *files[] = {is_cpu_float ? "helpers/cpu_math.cl" : NULL,
                           is_cpu_float ? "helpers/cpu_trig.cl" : NULL,
                           instance.vector ? dialect->vector_preludes[0] : NULL,
                           instance.vector ? dialect->vector_preludes[1] : NULL,
                           instance.vector ? dialect->vector_preludes[2] : NULL,
                           dialect->preludes[0],
                           dialect->preludes[1],
                           "helpers/common.cl"};
    Template template = {0};
    for (size_t i = 0; i < sizeof files / sizeof *files && !template.text; i++)
        template = files[i] ? find_template(files[i], name, instance.dtype) : template;
    if (!template.text)
        return NULL;
    /* Expanding adds the helpers that this one calls, which must come first. */
    Expansion expansion = {.printer = printer,
                           .text.arena = printer->arena,
                           .name = name,
                           .instance = instance,
                           .lane = -1,
                           .part = -1};
    expand(&expansion, template);
    text_format(&printer->helpers, "%s\n", text_string(&expansion.text));
    return full_name(printer, name, instance);
}

const char *find_helper(Printer *printer, const char *name, Instance instance) {
    for (int i = 0; i < printer->requests.count; i++) {
        const HelperRequest *request = &printer->requests.items[i];
        if (request->instance.dtype == instance.dtype && request->instance.argument == instance.argument &&
            request->instance.vector == instance.vector && request->instance.space == instance.space &&
            (!instance.vector || request->lanes == printer->slice.count) && strcmp(request->name, name) == 0)
            return request->helper;
    }
    const char *helper = add_helper(printer, name, instance);
    LIST_PUSH(
        printer->arena, printer->requests,
        (HelperRequest){.name = name, .instance = instance, .lanes = printer->slice.count, .helper = helper});
    return helper;
}

const char *need_helper(Printer *printer, const char *name, Instance instance) {
    const char *helper = find_helper(printer, name, instance);
    if (!helper)
        arena_fail(printer->arena, "internal error in lua-gpu, please report it: no helper '%s' for %s", name,
                   dtype_table[instance.dtype].name);
    return helper;
}

const char *function_for(Printer *printer, const char *name, Instance instance) {
    const char *plain = without_prefix(name, "driver_"), *helper = find_helper(printer, name, instance);
    if (!helper && plain == name)
        helper = find_helper(printer, arena_format(printer->arena, "driver_%s", name), instance);
    return helper ? helper : plain;
}

void replace_helper(Printer *printer, const char *name, const char *other, Instance instance) {
    const char *helper = need_helper(printer, other, instance);
    LIST_PUSH(
        printer->arena, printer->requests,
        (HelperRequest){.name = name, .instance = instance, .lanes = printer->slice.count, .helper = helper});
}
