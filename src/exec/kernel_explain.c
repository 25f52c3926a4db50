/* Says why a kernel does not serve a call, for the profile of the translation that follows. */
#include "exec/kernel.h"

#include <stdio.h>

typedef struct Phrase {
    char text[80];
} Phrase;

static Phrase name_of(const Kernel *kernel, int capture) {
    Phrase name;
    switch (kernel_role(kernel, capture)) {
    case ROLE_OPERAND: (void)snprintf(name.text, sizeof name.text, "operand %d", capture); break;
    case ROLE_RESULT: return (Phrase){"'out'"};
    default:
        (void)snprintf(name.text, sizeof name.text, "'%.60s'", kernel->compiled.captures.items[capture].name);
    }
    return name;
}

static Phrase type_of(const Signature *signature) {
    static const char *const kinds[CAPTURE_IRREGULAR + 1] = {
        [CAPTURE_NIL] = "nil",
        [CAPTURE_BOOLEAN] = "a boolean",
        [CAPTURE_INTEGER] = "an integer",
        [CAPTURE_FLOAT] = "a float",
        [CAPTURE_STRING] = "a string",
        [CAPTURE_TABLE] = "a table",
        [CAPTURE_COUNTER] = "an index",
        [CAPTURE_FUNCTION] = "a Lua function",
        [CAPTURE_BUILTIN] = "a built-in function",
        [CAPTURE_DEVICE_FUNCTION] = "a gpu.cfunction",
        [CAPTURE_RECORDS] = "gpu.records",
        [CAPTURE_AGGREGATE] = "cdata",
        [CAPTURE_CTYPE] = "a ctype",
        [CAPTURE_VARIED] = "values that are not alike",
    };
    Phrase type;
    if (signature->kind == CAPTURE_ARRAY)
        (void)snprintf(type.text, sizeof type.text, "an array of %s with rank %d",
                       dtype_table[signature->dtype].name, signature->rank);
    else
        (void)snprintf(type.text, sizeof type.text, "%s",
                       kinds[signature->kind] ? kinds[signature->kind] : "a value of another type");
    return type;
}

/* The two signatures differ, but have one type. */
static const char *lesser_change(const Signature *was, const Signature *is) {
    if ((is->kind == CAPTURE_AGGREGATE || is->kind == CAPTURE_CTYPE) && was->ctype != is->ctype)
        return "changed its C type";
    if (was->builtin != is->builtin || !digest_equal(was->digest, is->digest))
        return is->kind == CAPTURE_STRING ? "became another string" : "became another function";
    if (was->stride != is->stride)
        return "changed its stride along the last dimension";
    if ((was->traits ^ is->traits) & TRAIT_EXTREME)
        return "changed whether all its numbers are within float32's range";
    return was->wide != is->wide ? "crossed 2^30 elements" : "changed the kind of numbers that it holds";
}

/* A change in how many values are laid out, or NULL. */
static const char *change_of_form(const Capture *capture, const Signature *is) {
    const Signature *was = &capture->signature;
    if (capture->step == STEP_KEYS)
        return "changed its keys, or their order";
    if (capture->step == STEP_IS_LIST)
        return is->kind == CAPTURE_NIL ? "is no longer a plain list" : "became a plain list";
    if (capture->step == STEP_EACH && was->kind == CAPTURE_IRREGULAR)
        return "became regular";
    if (capture->step == STEP_EACH && is->kind == CAPTURE_IRREGULAR)
        return "now has holes, rows that differ in length, or values that are not alike";
    if (was->kind != is->kind)
        return NULL;
    if (capture->step == STEP_LENGTH && was->rank != is->rank)
        return is->rank > 0 ? "now differs between rows" : "is now the same for all rows";
    if (is->kind == CAPTURE_ENTRIES)
        return "changed how its keys are spread";
    if (was->distinct_count != is->distinct_count)
        return "has another number of different strings, functions, arrays or classes";
    return was->form != is->form ? "has values of other types" : NULL;
}

static void explain_signature(const Kernel *kernel, const Binding *binding, int capture, char *text,
                              size_t size) {
    const Signature *was = &kernel->compiled.captures.items[capture].signature,
                    *is = &binding->values[capture].signature;
    const Phrase name = name_of(kernel, capture), before = type_of(was), after = type_of(is);
    const char *change = change_of_form(&kernel->compiled.captures.items[capture], is);
    if (!change && kernel->compiled.captures.items[capture].takes_any_number && is->kind == CAPTURE_INTEGER)
        change = "became an integer beyond 2^24";
    if (!change && kernel->compiled.captures.items[capture].step == STEP_EACH && was->kind == CAPTURE_NIL)
        change = "gained its first element";
    if (!change && was->kind == CAPTURE_INTEGER && is->kind == CAPTURE_INTEGER && was->dtype != is->dtype)
        change = "now holds larger integers";
    if (change)
        (void)snprintf(text, size, "%s %s", name.text, change);
    else if (strcmp(before.text, after.text) != 0)
        (void)snprintf(text, size, "%s changed from %s to %s", name.text, before.text, after.text);
    else
        (void)snprintf(text, size, "%s %s", name.text, lesser_change(was, is));
}

/* The first captured number that a node of the host's code is worked out from, or NULL. */
static const Input *source_of(const Kernel *kernel, int index, int depth) {
    const FlatNode *node = &kernel->compiled.host_code.items[index];
    if (node->op == OP_PARAMETER)
        return &kernel->compiled.inputs.items[node->integer];
    const Input *source = NULL;
    for (int i = 0; i < node->count && depth > 0 && !source; i++)
        source = source_of(kernel, node->operands[i], depth - 1);
    return source;
}

static void explain_numbers(const Kernel *kernel, const Binding *binding, char *text, size_t size) {
    bool is_below = false;
    const Input *input = kernel_failed_guard(kernel, binding, &is_below);
    if (!input) {
        (void)snprintf(text, size, "its launch needs other guards against races");
        return;
    }
    const char *reason = is_below ? input->reason_below : input->reason_above;
    enum { SEARCH_DEPTH = 8 };
    const Input *source =
        input->kind == INPUT_DERIVED ? source_of(kernel, input->dimension, SEARCH_DEPTH) : input;
    if (source && source->kind < INPUT_EXTENT)
        (void)snprintf(text, size, "%s (%s%s)", reason, source == input ? "" : "it involves ",
                       name_of(kernel, source->capture).text);
    else
        (void)snprintf(text, size, "%s", reason);
}

static void explain_convention(const Kernel *kernel, const Layout *layout, char *text, size_t size) {
    if (kernel->rank != layout->rank)
        (void)snprintf(text, size, "the rank of its launch changed from %d to %d", kernel->rank,
                       layout->rank);
    else if (kernel->convention.in_place != layout->convention.in_place)
        (void)snprintf(text, size, "'out' is %s one of its operands",
                       layout->convention.in_place ? "now" : "no longer");
    else
        (void)snprintf(text, size, "its parameters stand for other things at this rank");
}

void kernel_explain(const Kernel *kernel, const Binding *binding, Match match, int capture,
                    Explanation *why) {
    char *text = why->text;
    const size_t size = sizeof why->text;
    why->match = match;
    switch (match) {
    case MATCH_NOT_CONVENTION: explain_convention(kernel, binding->layout, text, size); break;
    case MATCH_NOT_PLACEMENT: (void)snprintf(text, size, "its device or its float type changed"); break;
    case MATCH_NOT_NUMBERS: explain_numbers(kernel, binding, text, size); break;
    default: explain_signature(kernel, binding, capture, text, size); break;
    }
}
