/* Raw reads of captured tables. */
#include "compiler/front/captured/captured.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"

#include <string.h>

static const Capture *capture_of(const Translator *translator, const Value *value) {
    return capture_at(translator, value->type.capture);
}

static const Value *step_from(Translator *translator, const Value *table, Capture step) {
    step.parent = table->type.capture;
    return capture_value(translator, capture_regular(translator, step), table, table->has_payload);
}

/* The table's STEP_EACH, or -1 if it is not regular. */
static int regular_elements(Translator *translator, const Value *table) {
    const int each = capture_step(translator, (Capture){STEP_EACH, table->type.capture});
    return capture_at(translator, each)->signature.kind == CAPTURE_IRREGULAR ? -1 : each;
}

/* A constant key is a path like any field, which needs no upload and suits tables of any contents. Among many
 * rows it only serves where they are not regular, so that a matrix is uploaded once. Gives NULL otherwise. */
static const Value *index_by_path(Translator *translator, const Value *table, const Value *key) {
    if (key->type.may != MAY_PAYLOAD || !is_constant(key->number))
        return NULL;
    Node *is_exact;
    const Node *integer = try_integer(translator, number_in(key), &is_exact);
    if (!is_constant(is_exact) || !is_constant(integer))
        return NULL;
    if ((table->type.depth > 0 || !is_exact->integer) && regular_elements(translator, table) >= 0)
        return NULL;
    if (is_exact->integer)
        return step_from(translator, table, (Capture){STEP_KEY, .key = integer->integer});
    return step_from(
        translator, table,
        (Capture){STEP_FLOAT, .key = ir_convert(translator->ir, TYPE_F64, key->number)->integer});
}

static const Value *index_table(Translator *translator, const Value *table, const Value *key) {
    const Value *value = index_by_path(translator, table, key);
    if (value)
        return value;
    const char *owner = arena_format(translator->arena, "table '%s'", capture_of(translator, table)->name);
    int each = regular_elements(translator, table);
    ElementLookup lookup;
    Value row;
    if (each >= 0) {
        lookup = look_up(translator, key, capture_input(translator, INPUT_FIRST_KEY, each, 0),
                         capture_input(translator, INPUT_KEY_COUNT, each, 0), owner);
        row = row_of(table, lookup.index);
    } else {
        const int entries = capture_regular(translator, (Capture){STEP_ENTRIES, table->type.capture});
        refuse_if_only_translated(translator, entries);
        each = capture_regular(translator, (Capture){STEP_EACH, entries});
        lookup = look_up_entry(translator, table, entries, key, owner);
        row = (Value){.indices = {lookup.index}};
    }
    Node *found = ir_and(translator->ir, table->has_payload, lookup.found);
    value = capture_value(translator, each, &row, found);
    /* A hole is nil too, and is not out of range. */
    return value_or_nil(translator, value, found, value->type.may & MAY_NIL ? NULL : lookup.miss);
}

const Value *index_captured(Translator *translator, const Value *table, const Value *key) {
    if (table->type.kind == KIND_AGGREGATE)
        return index_captured_aggregate(translator, table, key);
    const String *field = value_known_string(translator, key);
    if (field)
        return step_from(translator, table, (Capture){STEP_FIELD, .field = *field});
    if (key->type.kind == KIND_NONE)
        return step_from(translator, table, (Capture){STEP_BOOLEAN, .key = key->type.may == MAY_TRUE});
    return index_table(translator, table, key);
}

const Value *metatable_of_captured(Translator *translator, const Value *table) {
    const Value *metatable = step_from(translator, table, (Capture){.step = STEP_METATABLE});
    if (metatable->type.kind != KIND_CHOICE)
        return metatable->type.may == MAY_NIL ? translator->nil : value_original(translator, metatable);
    const Values classes = values_new(translator, metatable->list.count);
    for (int i = 0; i < classes.count; i++)
        classes.items[i] = value_original(translator, metatable->list.items[i]);
    return value_with_options(translator, metatable, classes);
}

static const Value *value_of_listed(Translator *translator, ListedKey key, const char *text) {
    switch (key.step) {
    case STEP_FIELD: return value_string(translator, (String){text, (size_t)key.key});
    case STEP_BOOLEAN: return value_boolean(translator, ir_boolean(translator->ir, key.key != 0));
    case STEP_FLOAT:
        return value_constant(translator, (Operand){OPERAND_FLOAT, .number = float_key(key.key)});
    default: return value_whole(translator, key.key);
    }
}

Values keys_of_captured(Translator *translator, const Value *table) {
    const int capture = capture_regular(translator, (Capture){STEP_KEYS, table->type.capture});
    const Values keys = values_new(translator, (int)translator->captured.items[capture].key_count);
    const char *listing = translator->captured.items[capture].string.bytes;
    for (int i = 0; i < keys.count; i++) {
        ListedKey key;
        memcpy(&key, listing, sizeof key);
        listing += sizeof key;
        keys.items[i] = value_of_listed(translator, key, listing);
        listing += key.step == STEP_FIELD ? key.key : 0;
    }
    return keys;
}

bool is_captured_list(Translator *translator, const Value *table) {
    const Values options = value_options(translator, table);
    for (int i = 0; i < options.count; i++) {
        if (options.items[i]->type.kind != KIND_TABLE)
            return false;
        const int test = capture_step(translator, (Capture){STEP_IS_LIST, options.items[i]->type.capture});
        if (capture_at(translator, test)->signature.kind != CAPTURE_BOOLEAN)
            return false;
    }
    return options.count > 0;
}

_Noreturn void refuse_write(Translator *translator, const Value *table) {
    const Capture *capture = capture_of(translator, table);
    if (capture->step == STEP_GLOBALS || strcmp(capture->name, "_ENV") == 0)
        refuse(translator, "a kernel cannot assign to a global; declare it `local`, return the value, or "
                           "store it in a gpu array");
    refuse(translator,
           "a kernel cannot assign to %s ('%s') that it has not made itself; return the value, or "
           "keep the data in a gpu array or in gpu.records",
           table->type.kind == KIND_AGGREGATE ? "cdata" : "a plain table", capture->name);
}

const Value *length_of_captured(Translator *translator, const Value *table) {
    const int length = capture_regular(translator, (Capture){STEP_LENGTH, table->type.capture});
    if (capture_at(translator, length)->signature.rank == 0)
        return value_integer(translator, capture_input(translator, INPUT_KEY_COUNT, length, 0));
    refuse_if_only_translated(translator, table->type.capture);
    return value_integer(translator,
                         capture_load_integer(translator, length, table->indices, table->has_payload));
}
