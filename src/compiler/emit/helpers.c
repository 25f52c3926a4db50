/* Makes helper functions from the templates in kernels/. See kernels/helpers/common.cl for their form.
 */
#include "base/embedded.h"
#include "compiler/emit/printer.h"

#include <string.h>

typedef struct Template {
    const char *text, *end;
} Template;

static bool starts_with_word(const char *text, const char *word) {
    return strncmp(text, word, strlen(word)) == 0 && strchr(", \n", text[strlen(word)]);
}

static bool heading_matches(const char *heading, const char *name, DType dtype) {
    const char *end = heading + strcspn(heading, " \n");
    while (heading < end && !starts_with_word(heading, name))
        heading += strcspn(heading, ", \n") + 1;
    return heading < end && (*end == '\n' || starts_with_word(end + 1, dtype_table[dtype].name) ||
                             starts_with_word(end + 1, dtype_table[dtype].is_float ? "float" : "integer"));
}

/* A template ends at a blank line. */
static Template find_template(const char *file, const char *name, DType dtype) {
    for (const char *at = embedded_text(file); at && (at = strstr(at, "\n@ ")) != NULL;) {
        at += 3;
        if (!heading_matches(at, name, dtype))
            continue;
        const char *text = strchr(at, '\n') + 1;
        const char *end = strstr(text, "\n\n");
        return (Template){text, end ? end + 1 : text + strlen(text)};
    }
    return (Template){0};
}

static const char *bit_cast(Printer *printer, const char *type) {
    return arena_format(printer->arena, "%s%s%s", printer->dialect->bit_cast[0], type,
                        printer->dialect->bit_cast[1]);
}

static const char *unsigned_name(Printer *printer, DType dtype, bool vector) {
    if (dtype_table[dtype].size < 8)
        return dtype_name(printer, DTYPE_UINT32, vector);
    const char *scalar = printer->dialect->unsigned_wide;
    return vector ? arena_format(printer->arena, "%s%d", scalar, printer->module->lanes) : scalar;
}

static const char *full_name(Printer *printer, const char *name, Instance instance) {
    const bool converts = instance.argument != instance.dtype;
    return arena_format(printer->arena, "lua_%s_%s%s%s%s%s", name, dtype_table[instance.dtype].name,
                        converts ? "_" : "", converts ? dtype_table[instance.argument].name : "",
                        instance.vector ? "v" : "",
                        (const char *[]){"", "_shared", "_private"}[instance.space]);
}

static const char *test_of_lanes(Printer *printer, const char *macro, Instance instance) {
    if (!instance.vector)
        return "";
    need_helper(printer, "tests", (Instance){DTYPE_INT32, DTYPE_INT32, true});
    return macro;
}

static const char *replacement(Printer *printer, char letter, const char *name, Instance instance) {
    const char *type = dtype_name(printer, instance.dtype, instance.vector);
    switch (letter) {
    case 'F':
        /* If LLVM moves a shared array's address into a helper, PoCL gives the helper other memory. */
        return arena_format(printer->arena, "%s%s", printer->dialect->function,
                            instance.space == SPACE_SHARED ? " __attribute__((always_inline))" : "");
    case 'G':
        return (const char *[]){printer->dialect->global, printer->dialect->in_shared, ""}[instance.space];
    case 'f': return strncmp(name, "driver_", strlen("driver_")) == 0 ? name + strlen("driver_") : name;
    case 'H': return full_name(printer, name, instance);
    case 'T': return type;
    case 'S': return scalar_name(printer, instance.dtype);
    case 'A': return dtype_name(printer, instance.argument, instance.vector);
    case 'E': return scalar_name(printer, instance.argument);
    case 'U': return unsigned_name(printer, instance.dtype, instance.vector);
    case 'u': return bit_cast(printer, unsigned_name(printer, instance.dtype, instance.vector));
    case 's': return bit_cast(printer, type);
    case 'c': return arena_format(printer->arena, instance.vector ? "convert_%s" : "(%s)", type);
    case '?': return test_of_lanes(printer, "LUA_ALL", instance);
    case '!': return test_of_lanes(printer, "LUA_ANY", instance);
    case 'Z': return arena_format(printer->arena, "%x", (unsigned)printer->module->lanes - 1);
    case 'M': return instance.dtype == DTYPE_FLOAT32 ? "0x1p19f" : "0x1p50f";
    case 'L': return instance.dtype == DTYPE_INT32 ? "0x1p31f" : "0x1p63f";
    default: return arena_format(printer->arena, "%d", printer->module->lanes);
    }
}

static void expand(Printer *printer, Text *text, Template template, const char *name, Instance instance,
                   int lane) {
    for (const char *at = template.text; at < template.end; at++) {
        if (*at == '#' && lane >= 0) {
            text_format(text, "%x", (unsigned)lane);
        } else if (*at != '$') {
            text_add_bytes(text, at, 1);
        } else if (*++at == '[' || *at == '|') {
            const Template repeated = {at + 1, strstr(at, "$]")};
            for (int each = 0; each < printer->module->lanes; each++) {
                text_add(text, each == 0 ? "" : *at == '|' ? " | " : ", ");
                expand(printer, text, repeated, name, instance, each);
            }
            at = repeated.end + 1;
        } else if (*at == '<') {
            const char *middle = strchr(at, '|');
            const char *end = strchr(middle, '>');
            const bool is_wide = dtype_table[instance.dtype].size == 8;
            text_add_bytes(text, (is_wide ? middle : at) + 1,
                           (size_t)(is_wide ? end - middle : middle - at) - 1);
            at = end;
        } else if (*at == '{') {
            const char *end = strchr(at, '}');
            text_add(text, need_helper(printer, arena_string(printer->arena, at + 1, (size_t)(end - at - 1)),
                                       instance));
            at = end;
        } else {
            text_add(text, replacement(printer, *at, name, instance));
        }
    }
}

static const char *add_helper(Printer *printer, const char *name, Instance instance) {
    const char *files[] = {
        printer->is_for_cpu && dtype_table[instance.dtype].is_float ? "helpers/cpu_math.cl" : NULL,
        instance.vector ? "helpers/lanes.cl" : NULL, printer->dialect->prelude, "helpers/common.cl"};
    Template template = {0};
    for (size_t i = 0; i < sizeof files / sizeof *files && !template.text; i++)
        template = files[i] ? find_template(files[i], name, instance.dtype) : template;
    if (!template.text)
        return NULL;
    /* Expanding adds the helpers that this one calls, which must come first. */
    Text text = {.arena = printer->arena};
    expand(printer, &text, template, name, instance, -1);
    text_format(&printer->helpers, "%s\n", text_string(&text));
    return full_name(printer, name, instance);
}

const char *find_helper(Printer *printer, const char *name, Instance instance) {
    for (int i = 0; i < printer->requests.count; i++) {
        const HelperRequest *request = &printer->requests.items[i];
        if (request->instance.dtype == instance.dtype && request->instance.argument == instance.argument &&
            request->instance.vector == instance.vector && request->instance.space == instance.space &&
            strcmp(request->name, name) == 0)
            return request->helper;
    }
    const char *helper = add_helper(printer, name, instance);
    LIST_PUSH(printer->arena, printer->requests, (HelperRequest){name, instance, helper});
    return helper;
}

const char *need_helper(Printer *printer, const char *name, Instance instance) {
    const char *helper = find_helper(printer, name, instance);
    if (!helper)
        arena_fail(printer->arena, "internal error in lua-gpu, please report it: no helper '%s' for %s", name,
                   dtype_table[instance.dtype].name);
    return helper;
}

static const char *value_type(Printer *printer, DType dtype) {
    return dtype == DTYPE_NONE ? "void" : dtype == DTYPE_BOOL ? "bool" : scalar_name(printer, dtype);
}

static const char *past_comment_or_string(const char *at) {
    const char *end = strncmp(at, "//", 2) == 0   ? "\n"
                      : strncmp(at, "/*", 2) == 0 ? "*/"
                      : *at == '"'                ? "\""
                                                  : NULL;
    const char *found = end ? strstr(at + (*at == '"' ? 1 : 2), end) : NULL;
    return found ? found + strlen(end) : at + 1;
}

/* A work item may do many elements, and the threads of a block need not reach a call together. So each of
 * these would give a wrong result, or hang. They are followed by an argument or an axis. NULL if there is
 * none. */
static const char *find_use_of_threads(const char *body) {
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789";
    static const char *const names[] = {"get_global_id", "get_local_id", "get_group_id", "barrier",
                                        "threadIdx",     "blockIdx",     "__syncthreads"};
    for (const char *at = body; *at;) {
        const size_t length = strspn(at, letters);
        const char next = at[length + strspn(at + length, " \t\n")];
        for (size_t i = 0; i < sizeof names / sizeof *names && (next == '(' || next == '.'); i++) {
            if (strlen(names[i]) == length && strncmp(at, names[i], length) == 0)
                return names[i];
        }
        at = length > 0 ? at + length : past_comment_or_string(at);
    }
    return NULL;
}

/* The compiler's log counts lines from the start of the user's body. */
const char *need_function(Printer *printer, const Node *call) {
    const DeviceFunction *function = call->callee;
    for (int i = 0; i < printer->functions.count; i++) {
        if (digest_equal(printer->functions.items[i].digest, function->digest))
            return printer->functions.items[i].name;
    }
    const bool is_cuda = printer->dialect == &dialects[LANGUAGE_CUDA];
    const char *body = is_cuda ? function->cuda_body : function->opencl_body;
    if (!body)
        arena_fail(printer->arena,
                   "%s:%d: this gpu.cfunction has no body for %s; give it a 'body', or one for '%s'",
                   call->position.file, call->position.line, is_cuda ? "CUDA" : "OpenCL",
                   is_cuda ? "cuda" : "opencl");
    const char *misused = find_use_of_threads(body);
    if (misused)
        arena_fail(
            printer->arena,
            "%s:%d: a gpu.cfunction cannot use %s, since it does not run once for each thread; pass it the "
            "index, or write the whole kernel with gpu.program",
            call->position.file, call->position.line, misused);
    const char *name = new_name(printer, "cfunction");
    text_format(&printer->helpers, "%s %s %s(", printer->dialect->function,
                value_type(printer, function->result), name);
    for (int i = 0; i < function->parameter_count; i++)
        text_format(&printer->helpers, "%s%s %s", i > 0 ? ", " : "",
                    value_type(printer, function->parameters[i]), function->names[i]);
    text_format(&printer->helpers, "%s) {\n#line 1 \"gpu.cfunction\"\n%s\n}\n#line 1 \"lua-gpu\"\n\n",
                function->parameter_count > 0 ? "" : "void", body);
    LIST_PUSH(printer->arena, printer->functions, (PrintedFunction){function->digest, name});
    return name;
}
