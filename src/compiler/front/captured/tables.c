/* Raw reads of captured tables. */
#include "compiler/front/access.h"
#include "compiler/front/numbers/numbers.h"

#include <string.h>

static const Capture *capture_of(const Translator *translator, const Value *value) {
    return capture_at(translator, value->type.capture);
}

static const Value *step_from(Translator *translator, const Value *table, Capture step) {
    step.parent = table->type.capture;
    return capture_value(translator, capture_regular(translator, step), table, table->has_payload);
}

/* A constant key is a path like any field, which needs no upload and suits tables of any contents. Among many
 * rows it only serves where they are no rectangle, so that a matrix is uploaded once. */
static const Value *index_table(Translator *translator, const Value *table, const Value *key) {
    const Capture each_step = {STEP_EACH, table->type.capture};
    if (key->type.may == MAY_PAYLOAD && is_constant(key->number)) {
        Node *is_exact;
        Node *integer = try_integer(translator, number_in(key), &is_exact);
        bool is_path = is_integer(is_exact, 1);
        if (is_path && table->type.depth > 0) {
            int each = capture_step(translator, each_step);
            is_path = translator->captures.items[each].signature.kind == CAPTURE_IRREGULAR;
        }
        if (is_path)
            return step_from(translator, table, (Capture){STEP_KEY, .key = integer->integer});
    }
    if (table->type.depth == MAX_RANK)
        refuse(translator, "captured tables may be nested at most %d deep", MAX_RANK);
    int each = capture_regular(translator, each_step);
    const char *owner = arena_format(translator->arena, "table '%s'", capture_of(translator, table)->name);
    ElementLookup lookup = look_up(translator, key, capture_input(translator, INPUT_FIRST_KEY, each, 0),
                                   capture_input(translator, INPUT_KEY_COUNT, each, 0), owner);
    lookup.found = ir_and(translator->ir, table->has_payload, lookup.found);
    Value row = row_of(table, lookup.index);
    return value_or_nil(translator, capture_value(translator, each, &row, lookup.found), lookup.found,
                        lookup.miss);
}

const Value *index_captured(Translator *translator, const Value *table, const Value *key) {
    const String *field = value_known_string(translator, key);
    if (field)
        return step_from(translator, table, (Capture){STEP_FIELD, .field = *field});
    if (key->type.kind == KIND_NONE)
        return step_from(translator, table, (Capture){STEP_BOOLEAN, .key = key->type.may == MAY_TRUE});
    return index_table(translator, table, key);
}

const Value *metatable_of_captured(Translator *translator, const Value *table) {
    const Value *metatable = step_from(translator, table, (Capture){.step = STEP_METATABLE});
    return metatable->type.may == MAY_NIL ? translator->nil : value_original(translator, metatable);
}

Values keys_of_captured(Translator *translator, const Value *table) {
    refuse(translator, "a kernel cannot list the keys of '%s'; use ipairs or a numeric for",
           capture_of(translator, table)->name);
}

_Noreturn void refuse_write(Translator *translator, const Value *table) {
    const Capture *capture = capture_of(translator, table);
    if (capture->step == STEP_GLOBALS || strcmp(capture->name, "_ENV") == 0)
        refuse(translator, "a kernel cannot assign to a global; declare it `local`, return the value, or "
                           "store it in a gpu array");
    refuse(translator,
           "a kernel cannot assign to a plain table ('%s') that it has not made itself; return the value, or "
           "store it in a gpu array",
           capture->name);
}

const Value *length_of_captured(Translator *translator, const Value *table) {
    const int length = capture_regular(translator, (Capture){STEP_LENGTH, table->type.capture});
    return value_integer(translator, capture_input(translator, INPUT_KEY_COUNT, length, 0));
}
