#include "compiler/front/objects/records.h"

#include "compiler/front/access.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/meeting.h"
#include "compiler/ir/inputs/derived.h"

#include <string.h>

/* Places */

static int records_of(const Translator *translator, int capture) {
    while (capture_at(translator, capture)->signature.kind != CAPTURE_RECORDS)
        capture = capture_at(translator, capture)->parent;
    return capture;
}

static const Value *fields_table(Translator *translator, int capture) {
    return value_payload(translator, (Value){.type = {.kind = KIND_TABLE, .capture = capture}});
}

static const Value *place_in(Translator *translator, const Value *indexed, int capture) {
    Value place = {.type = {.kind = KIND_RECORDS, .capture = capture, .depth = indexed->type.depth}};
    memcpy(place.indices, indexed->indices, sizeof place.indices);
    return value_payload(translator, place);
}

/* A script may have replaced a field's array. If it has the shape of the records, their check of an index
 * serves. */
static void require_shape(Translator *translator, int array) {
    Builder *ir = translator->ir;
    const int records = records_of(translator, array), rank = capture_at(translator, records)->signature.rank;
    bool fits = capture_at(translator, array)->signature.rank == rank;
    for (int dimension = 0; dimension < rank && fits; dimension++) {
        Node *size = capture_input(translator, INPUT_SIZE, array, dimension);
        fits = holds_for_launch(
            ir, ir_binary(ir, OP_EQUAL, size, capture_input(translator, INPUT_SIZE, records, dimension)),
            "a field's array changed its shape");
    }
    if (!fits)
        refuse(translator, "the array of '%s' must have the shape of its records",
               capture_at(translator, array)->name);
}

/* An array, a table of more fields, nil, or a value that all records share. */
static const Value *column_at(Translator *translator, const Value *place, const Value *key) {
    const Value *column = index_captured(translator, fields_table(translator, place->type.capture), key);
    if (column->type.kind == KIND_ARRAY)
        require_shape(translator, column->type.capture);
    return column;
}

static const Value *held_for(Translator *translator, int fields, const char *name) {
    const Value *holder = metatable_of_captured(translator, fields_table(translator, fields));
    if (holder->type.kind != KIND_TABLE)
        return translator->nil;
    return value_original(translator, index_captured(translator, holder, value_text(translator, name)));
}

static const Value *class_at(Translator *translator, const Value *place) {
    return held_for(translator, place->type.capture, "class");
}

/* What all records have in this column, or NULL if it is an array or a nested record. */
static const Value *shared_value(Translator *translator, const Value *column) {
    if (column->type.kind != KIND_TABLE)
        return column->type.kind == KIND_ARRAY ? NULL : column;
    const Value *shared = held_for(translator, column->type.capture, "shared");
    return shared->type.may == MAY_NIL ? NULL : shared;
}

/* NULL if the records are tables. */
static const CType *aggregate_of_class(Translator *translator, const Value *class) {
    const CType *type = class->type.kind == KIND_CTYPE ? ctype_in(translator, class) : NULL;
    return type && ctype_is_aggregate(type) && !type->is_variable ? type : NULL;
}

static const Value *table_at(Translator *translator, const Value *place) {
    const Value *class = class_at(translator, place);
    const CType *aggregate = aggregate_of_class(translator, class);
    Object *object = object_new(translator, aggregate ? OBJECT_AGGREGATE : OBJECT_TABLE, aggregate);
    object->name = name_within(object->name, place->type.capture, 0);
    object_set(translator, object, HOME_KEY, place);
    object_set(translator, object, METATABLE_KEY, aggregate ? translator->nil : class);
    return value_of_object(translator, object);
}

static const Value *field_at(Translator *translator, const Value *place, const Value *key) {
    const Value *column = column_at(translator, place, key);
    if (column->type.kind == KIND_ARRAY)
        return load_element(translator, column->type.capture, place->indices, place->has_payload);
    const Value *shared = shared_value(translator, column);
    return shared ? shared : table_at(translator, place_in(translator, place, column->type.capture));
}

/* Every launch checks which records are the same, since the code differs both ways. */
static bool are_one_field(Translator *translator, int a, int b) {
    const Capture *first = capture_at(translator, a), *second = capture_at(translator, b);
    if (a == b || first->step != second->step || first->key != second->key ||
        !string_equal(first->field, second->field))
        return a == b;
    return first->step == STEP_FIELDS ? capture_equals(translator, first->parent, second->parent)
                                      : are_one_field(translator, first->parent, second->parent);
}

static Node *are_one_place(Translator *translator, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    const Values left = value_options(translator, a), right = value_options(translator, b);
    Node *any = ir_boolean(ir, false);
    for (int i = 0; i < left.count * right.count; i++) {
        const Value *first = left.items[i / right.count], *second = right.items[i % right.count];
        if (!are_one_field(translator, first->type.capture, second->type.capture))
            continue;
        Node *are_same = ir_and(ir, first->has_payload, second->has_payload);
        for (int dimension = 0; dimension < first->type.depth; dimension++)
            are_same = ir_and(ir, are_same,
                              ir_binary(ir, OP_EQUAL, first->indices[dimension], second->indices[dimension]));
        any = ir_or(ir, any, are_same);
    }
    return any;
}

/* Homes */

const Value *home_of(Translator *translator, const Value *option) {
    const Object *object = object_of(translator, option);
    const Value *home = object ? object_get(translator, object, HOME_KEY) : translator->nil;
    return home->type.may == MAY_NIL ? home : value_or_nil(translator, home, option->has_payload, NULL);
}

const Value *home_field(Translator *translator, const Value *home, const Value *key) {
    const Values places = value_options(translator, home);
    Case *cases = ARENA_NEW(translator->arena, Case, places.count);
    for (int i = 0; i < places.count; i++)
        cases[i] = (Case){places.items[i]->has_payload, field_at(translator, places.items[i], key)};
    return places.count == 1 ? cases[0].value : value_select(translator, cases, places.count);
}

static bool are_misordered(const Translator *translator, const Value *first, const Value *second) {
    const String *a = value_known_string(translator, first), *b = value_known_string(translator, second);
    if (!a || !b)
        return a != NULL;
    const int order = memcmp(a->bytes, b->bytes, a->size < b->size ? a->size : b->size);
    return order != 0 ? order > 0 : a->size > b->size;
}

/* Names come last, and sorted. The host's own order changes from run to run, and the kernel's source with it,
 * which would then miss the disk cache. */
Values home_keys(Translator *translator, const Value *home) {
    const Values places = value_options(translator, home);
    Values keys = {0};
    for (int i = 0; i < places.count; i++)
        keys = values_joined(
            translator, keys,
            keys_of_captured(translator, fields_table(translator, places.items[i]->type.capture)));
    const Values sorted = values_new(translator, keys.count);
    for (int i = 0; i < keys.count; i++) {
        int at = i;
        for (; at > 0 && are_misordered(translator, sorted.items[at - 1], keys.items[i]); at--)
            sorted.items[at] = sorted.items[at - 1];
        sorted.items[at] = keys.items[i];
    }
    return sorted;
}

static Node *has_copy_at(Translator *translator, const Object *object, const Value *place) {
    return are_one_place(translator, object_get(translator, object, COPY_KEY), place);
}

Node *have_one_home(Translator *translator, const Value *a, const Value *b) {
    const Value *first = home_of(translator, a), *second = home_of(translator, b);
    Node *is_copy = ir_or(translator->ir, has_copy_at(translator, object_of(translator, a), second),
                          has_copy_at(translator, object_of(translator, b), first));
    return ir_or(translator->ir, are_one_place(translator, first, second), is_copy);
}

/* Storing */

/* A number that is to be stored. All are read before any is written. */
typedef struct Write {
    int slot;
    Node *const *indices;
    Node *value;
} Write;

typedef struct Storing {
    Translator *translator;
    const Value *source;
    LIST(Write) writes;
} Storing;

static void set_where(Translator *translator, Object *object, Key key, const Value *value, Node *when) {
    if (!is_integer(when, 0))
        object_set(translator, object, key,
                   value_either(translator, when, value, object_get(translator, object, key)));
}

static void seal(Translator *translator, Object *object, Node *when) {
    set_where(translator, object, HOME_KEY, value_boolean(translator, ir_boolean(translator->ir, true)),
              when);
}

/* In Lua, a table that was stored at this place would be the one that is written to. */
static void write_to_originals(Translator *translator, const Value *place, const Value *key,
                               const Value *value) {
    const ValueList live = live_options(translator, values_one(translator, value));
    for (int i = 0; i < live.count; i++) {
        Object *object = object_of(translator, live.items[i]);
        if (object)
            set_where(translator, object, key_of(translator, key), value,
                      has_copy_at(translator, object, place));
    }
}

/* The tables that stand for the record at this place become copies of it. */
static void evict(const Storing *storing, const Value *place, Node *when) {
    Translator *translator = storing->translator;
    const ValueList live = live_options(translator, values_one(translator, storing->source));
    const Values keys = home_keys(translator, place);
    for (int i = 0; i < live.count; i++) {
        Object *object = object_of(translator, live.items[i]);
        if (!object)
            continue;
        set_where(translator, object, COPY_KEY, translator->nil,
                  ir_and(translator->ir, when, has_copy_at(translator, object, place)));
        Node *is_here = ir_and(translator->ir, when,
                               are_one_place(translator, object_get(translator, object, HOME_KEY), place));
        if (is_integer(is_here, 0))
            continue;
        for (int k = 0; k < keys.count; k++)
            reference_write(translator, value_of_object(translator, object),
                            key_of(translator, keys.items[k]), field_at(translator, place, keys.items[k]),
                            is_here);
        seal(translator, object, is_here);
    }
}

static void plan_write(Storing *storing, const Value *place, const Value *key, const Value *value,
                       Node *when);

/* Fails the element unless the value has the metatable or the C type of the records at this place. */
static const Value *require_class(Translator *translator, const Value *place, const Value *record) {
    Builder *ir = translator->ir;
    const char *name = capture_at(translator, place->type.capture)->name;
    const char *action = arena_format(translator->arena, "replace a record of '%s' with", name);
    const CType *aggregate = aggregate_of_class(translator, class_at(translator, place));
    if (aggregate)
        return require_aggregate(translator, record, aggregate, action);
    record = require_table(translator, record, action);
    const Value *class = metatable_of(translator, record);
    require(
        translator,
        ir_or(ir, class->is_nil, apply_test(translator, OPERATOR_EQUAL, class, class_at(translator, place))),
        arena_format(translator->arena, "the table has another metatable than the records of '%s'", name));
    return record;
}

static void plan_record(Storing *storing, const Value *place, const Value *record, Node *when) {
    Translator *translator = storing->translator;
    Builder *ir = translator->ir;
    record = require_class(translator, place, record);
    const Values options = value_options(translator, record);
    for (int i = 0; i < options.count; i++)
        when = ir_and(ir, when,
                      ir_not(ir, are_one_place(translator, home_of(translator, options.items[i]), place)));
    if (!ir->reachable || is_integer(when, 0))
        return;
    const Values keys = home_keys(translator, place);
    const Values given = value_is_table(translator, record) ? table_keys(translator, record) : (Values){0};
    const Values fields = values_new(translator, keys.count);
    for (int i = 0; i < keys.count; i++)
        fields.items[i] = table_get(translator, record, keys.items[i]);
    for (int i = 0; i < given.count; i++) {
        if (column_at(translator, place, given.items[i])->type.may == MAY_NIL)
            plan_write(storing, place, given.items[i], table_get(translator, record, given.items[i]), when);
    }
    evict(storing, place, when);
    for (int i = 0; i < keys.count; i++)
        plan_write(storing, place, keys.items[i], fields.items[i], when);
    for (int i = 0; i < options.count; i++) {
        Object *object = object_of(translator, options.items[i]);
        if (!object)
            continue;
        Node *is_homeless = ir_and(ir, options.items[i]->has_payload,
                                   ir_not(ir, home_of(translator, options.items[i])->has_payload));
        seal(translator, object, is_homeless);
        set_where(translator, object, COPY_KEY, place, ir_and(ir, when, options.items[i]->has_payload));
    }
}

static void plan_write(Storing *storing, const Value *place, const Value *key, const Value *value,
                       Node *when) {
    Translator *translator = storing->translator;
    const Value *column = column_at(translator, place, key);
    Value *named = value_copy(translator, value);
    named->name = column->name;
    const Value *shared = shared_value(translator, column);
    if (column->type.kind == KIND_TABLE && !shared) {
        plan_record(storing, place_in(translator, place, column->type.capture), named, when);
    } else if (column->type.kind == KIND_ARRAY) {
        const DType dtype = capture_at(translator, column->type.capture)->signature.dtype;
        const Write write = {.slot = capture_array_slot(translator, column->type.capture),
                             .indices = place->indices,
                             .value = storable(translator, named, dtype, "store")};
        LIST_PUSH(translator->arena, storing->writes, write);
    } else {
        raise_unless(translator, apply_test(translator, OPERATOR_EQUAL, shared, value),
                     arena_format(translator->arena,
                                  "'%s' has no array, since it is absent or is no number or boolean, so it "
                                  "cannot change; give gpu.records a number for it",
                                  column->name),
                     NULL);
    }
}

/* With no key, the value is the whole record. */
static void store_at(Translator *translator, const Value *place, const Value *key, const Value *value) {
    Storing storing = {.translator = translator, .source = value};
    Node *always = ir_boolean(translator->ir, true);
    if (key)
        plan_write(&storing, place, key, value, always);
    else
        plan_record(&storing, place, value, always);
    for (int i = 0; i < storing.writes.count; i++) {
        const Write *write = &storing.writes.items[i];
        store_element(translator, write->slot, always, write->value, write->indices);
    }
    if (key)
        write_to_originals(translator, place, key, value);
}

void home_write(Translator *translator, const Value *option, const Value *key, const Value *value,
                Node *when) {
    Builder *ir = translator->ir;
    const Value *home = home_of(translator, option);
    if (home->type.may & MAY_TRUE)
        raise_unless(translator, ir_not(ir, ir_and(ir, when, home->is_true)),
                     "a table cannot be changed once it has been stored in gpu.records, or replaced there; "
                     "assign to the record's field, or to a copy",
                     NULL);
    const Values places = value_options(translator, home);
    for (int i = 0; i < places.count; i++) {
        Join *fork = join_open(translator);
        if (fork_enter(translator, fork, ir_and(ir, when, places.items[i]->has_payload))) {
            store_at(translator, value_refine(translator, places.items[i], MAY_PAYLOAD), key, value);
            fork_leave(translator, fork, (Values){0});
        }
        if (fork_enter(translator, fork, ir_boolean(ir, true)))
            fork_leave(translator, fork, (Values){0});
        fork_close(translator, fork);
    }
}

/* The records as a whole */

static int fields_of(Translator *translator, int records) {
    if (translator->task->takes_any_number)
        refuse(translator, "gpu.translate cannot describe gpu.records; capture the arrays of their fields");
    return capture_regular(translator, (Capture){STEP_FIELDS, records});
}

const Value *record_at(Translator *translator, int capture, Node *const *indices) {
    Value indexed = {.type.depth = capture_at(translator, capture)->signature.rank};
    memcpy(indexed.indices, indices, (size_t)indexed.type.depth * sizeof(Node *));
    return table_at(translator, place_in(translator, &indexed, fields_of(translator, capture)));
}

const Value *length_of_records(Translator *translator, const Value *records) {
    return value_integer(translator,
                         capture_input(translator, INPUT_SIZE, records->type.capture, records->type.depth));
}

static ElementLookup look_up_record(Translator *translator, const Value *records, const Value *key) {
    const char *owner =
        arena_format(translator->arena, "records '%s'", capture_at(translator, records->type.capture)->name);
    return look_up(translator, key, ir_integer(translator->ir, TYPE_I64, 1),
                   capture_input(translator, INPUT_SIZE, records->type.capture, records->type.depth), owner);
}

static bool is_last_dimension(const Translator *translator, const Value *records) {
    return records->type.depth + 1 == capture_at(translator, records->type.capture)->signature.rank;
}

const Value *index_records(Translator *translator, const Value *records, const Value *key) {
    const String *name = value_known_string(translator, key);
    if (name && strcmp(name->bytes, "fields") == 0 && records->type.depth == 0)
        return capture_value(translator, fields_of(translator, records->type.capture), NULL, NULL);
    if (key->type.kind == KIND_STRING)
        refuse(translator, "a kernel can index gpu.records, and read their length and their fields; do the "
                           "rest before the call");
    if (!kind_is_number(key->type.kind))
        return translator->nil;
    const ElementLookup lookup = look_up_record(translator, records, key);
    const Value row = row_of(records, lookup.index);
    const Value *found = is_last_dimension(translator, records)
                             ? record_at(translator, records->type.capture, row.indices)
                             : value_payload(translator, row);
    return value_or_nil(translator, found, lookup.found, lookup.miss);
}

void assign_to_records(Translator *translator, const Value *records, const Value *key, const Value *value) {
    key = require_may(translator, key, MAY_PAYLOAD, "index records with");
    if (!translator->ir->reachable)
        return;
    if (!kind_is_number(key->type.kind) || !is_last_dimension(translator, records))
        refuse(translator, "a kernel can only assign to gpu.records one record at a time, by its indices");
    const ElementLookup lookup = look_up_record(translator, records, key);
    require_inside(translator, lookup.found, lookup.miss);
    const Value row = row_of(records, lookup.index);
    store_at(translator, place_in(translator, &row, fields_of(translator, records->type.capture)), NULL,
             value);
}
