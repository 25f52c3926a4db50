/* Raw access to tables. A field of a table that the kernel has made is a cell, so a key that is known at
 * translation costs nothing. Any other key is compared with each one that the table may have, unless the list
 * is long enough to be spilled. */
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/meeting.h"
#include "compiler/front/objects/moves.h"
#include "compiler/front/objects/records.h"
#include "compiler/front/objects/spills.h"
#include "compiler/front/strings/strings.h"

#include <stdlib.h>

bool option_is_table(const Translator *translator, const Value *option) {
    const Object *object = object_of(translator, option);
    return object ? object->kind == OBJECT_TABLE : option->type.kind == KIND_TABLE;
}

bool value_is_table(const Translator *translator, const Value *value) {
    if (value->type.kind != KIND_CHOICE)
        return option_is_table(translator, value);
    for (int i = 0; i < value->list.count; i++) {
        if (!option_is_table(translator, value->list.items[i]))
            return false;
    }
    return true;
}

const Value *only_tables(Translator *translator, const Value *value) {
    if (value_is_table(translator, value))
        return value;
    const Values options = value_options(translator, value);
    Values tables = values_new(translator, options.count);
    tables.count = 0;
    for (int i = 0; i < options.count; i++) {
        if (option_is_table(translator, options.items[i]))
            tables.items[tables.count++] = options.items[i];
    }
    return tables.count > 0 ? value_with_options(translator, value, tables) : translator->nil;
}

/* Where it is never one, the code that follows is dropped, and goes on with an empty table. */
const Value *require_table(Translator *translator, const Value *value, const char *action) {
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        if (!option_is_table(translator, options.items[i]))
            require_may(translator, options.items[i], MAY_NIL | MAY_BOOLEAN, action);
    }
    value = only_tables(translator, require_may(translator, value, MAY_PAYLOAD, action));
    return value->type.kind == KIND_NONE ? table_new(translator, (Values){0}) : value;
}

/* Keys */

static const Value *value_of_key(Translator *translator, Key key) {
    switch (key.kind) {
    case KEY_INTEGER: return value_whole(translator, key.bits);
    case KEY_FLOAT: return value_constant(translator, (Operand){OPERAND_FLOAT, .integer = key.bits});
    case KEY_BOOLEAN: return value_boolean(translator, ir_boolean(translator->ir, key.bits));
    default: return value_string_at(translator, (int)key.bits);
    }
}

/* False unless the key is the same for every element. NaN is no key, and equals none. */
static bool read_key(Translator *translator, const Value *value, Key *key) {
    if (value->type.may == MAY_TRUE || value->type.may == MAY_FALSE)
        *key = (Key){KEY_BOOLEAN, value->type.may == MAY_TRUE};
    else if (value_known_string(translator, value))
        *key = (Key){KEY_STRING, value->type.capture};
    else if (value->type.may != MAY_PAYLOAD || !kind_is_number(value->type.kind) ||
             !is_constant(value->number))
        return false;
    else {
        Node *is_exact;
        const Node *integer = try_integer(translator, number_in(value), &is_exact);
        const Node *number = ir_convert(translator->ir, TYPE_F64, value->number);
        *key = is_integer(is_exact, 1) ? (Key){KEY_INTEGER, integer->integer}
                                       : (Key){KEY_FLOAT, number->integer};
        return is_constant(is_exact) && is_constant(integer) && !isnan(number->number);
    }
    return true;
}

Key key_of(Translator *translator, const Value *constant) {
    Key key = {0};
    (void)read_key(translator, constant, &key);
    return key;
}

/* A key that may be any of several strings, numbers and booleans, as cases that are each a constant or a
 * number. */
static CaseList key_cases(Translator *translator, const Value *key) {
    const Values options = value_options(translator, key);
    CaseList cases = {0};
    for (int i = 0; i < options.count; i++) {
        const Value *option = string_require_known(translator, options.items[i], "index with");
        if (option->type.kind != KIND_STRING && !kind_is_number(option->type.kind))
            refuse(translator, "a key must be a number, a string or a boolean, and this is a %s",
                   value_type_name(translator, option));
        const Case own = {option->has_payload, value_refine(translator, option, MAY_PAYLOAD)};
        LIST_PUSH(translator->arena, cases, own);
    }
    for (unsigned may = MAY_FALSE; may <= MAY_TRUE; may *= 2) {
        const Case own = {value_is(translator, key, may), value_refine(translator, key, may)};
        if (key->type.may & may)
            LIST_PUSH(translator->arena, cases, own);
    }
    return cases;
}

static bool is_number_key(Key key) {
    return key.kind == KEY_INTEGER || key.kind == KEY_FLOAT;
}

static Node *number_is_key(Translator *translator, const Value *number, Key key) {
    if (key.kind == KEY_FLOAT)
        return compare_numbers(translator, OP_EQUAL, number_in(number),
                               number_in(value_of_key(translator, key)));
    Node *is_exact;
    Node *integer = (key.bits == (int32_t)key.bits ? try_small_integer
                                                   : try_integer)(translator, number_in(number), &is_exact);
    Node *is_equal =
        ir_binary(translator->ir, OP_EQUAL, integer, ir_integer(translator->ir, TYPE_I64, key.bits));
    return ir_and(translator->ir, is_exact, is_equal);
}

static int compare_keys(const void *a, const void *b) {
    const Key *first = a, *second = b;
    if (first->kind != second->kind)
        return first->kind < second->kind ? -1 : 1;
    /* The list comes ahead of 0 and the negative keys. */
    const uint64_t left = (uint64_t)first->bits - 1, right = (uint64_t)second->bits - 1;
    return left < right ? -1 : left > right;
}

typedef LIST(Key) KeyList;

static bool has_key(KeyList keys, Key key) {
    for (int i = 0; i < keys.count; i++) {
        if (key_equal(keys.items[i], key))
            return true;
    }
    return false;
}

static void add_keys(Translator *translator, KeyList *keys, Values more) {
    for (int i = 0; i < more.count; i++) {
        const Key key = key_of(translator, more.items[i]);
        if (!has_key(*keys, key))
            LIST_PUSH(translator->arena, *keys, key);
    }
}

static KeyList sorted(KeyList keys) {
    if (keys.count > 1)
        qsort(keys.items, (size_t)keys.count, sizeof(Key), compare_keys);
    return keys;
}

/* Tables of the kernel's own, each of which is one option of a value. */

static KeyList own_keys(Translator *translator, const Value *option) {
    const Object *object = object_of(translator, option);
    KeyList keys = {0};
    for (int i = 0; i < object->fields.count; i++) {
        const Field field = object->fields.items[i];
        if (field.key.kind < KEY_METATABLE && store_get(translator->store, field.cell))
            LIST_PUSH(translator->arena, keys, field.key);
    }
    add_keys(translator, &keys, home_keys(translator, home_of(translator, option)));
    return sorted(keys);
}

static const Value *own_field(Translator *translator, const Value *option, Key key) {
    const Object *object = object_of(translator, option);
    const Value *field = spill_field(translator, option, key, object_get(translator, object, key));
    const Value *home = object_get(translator, object, HOME_KEY);
    if (key.kind >= KEY_METATABLE || home->type.kind == KIND_NONE)
        return field;
    return value_either(translator, home->has_payload,
                        home_field(translator, home_of(translator, option), value_of_key(translator, key)),
                        field);
}

static void own_write(Translator *translator, const Value *option, Key key, const Value *value, Node *when) {
    const Value *home = object_get(translator, object_of(translator, option), HOME_KEY);
    if (home->type.may != MAY_NIL)
        home_write(translator, option, value_of_key(translator, key), value, when);
    if (home->type.may & MAY_NIL)
        reference_write(translator, option, key, spill_write(translator, option, key, value, when), when);
}

/* Reading */

/* The number keys of a table, if they are consecutive integers. */
typedef struct Run {
    int64_t first, last;
    Node *key, *has_key; /* a number as an I64, and whether it is one of them; NULL if they are no run */
} Run;

/* One test of a range can be decided by later passes, where one for each key could not. */
static Run find_run(Translator *translator, KeyList keys, const Value *number) {
    Builder *ir = translator->ir;
    Run run = {.first = INT64_MAX, .last = INT64_MIN};
    int count = 0;
    for (int i = 0; i < keys.count; i++) {
        const Key key = keys.items[i];
        if (!is_number_key(key))
            continue;
        run.first = key.kind == KEY_FLOAT ? INT64_MIN : key.bits < run.first ? key.bits : run.first;
        run.last = key.bits > run.last ? key.bits : run.last;
        count++;
    }
    if (count == 0 || run.first < INT32_MIN || run.last > INT32_MAX || run.last - run.first != count - 1)
        return run;
    Node *is_exact;
    run.key = try_small_integer(translator, number_in(number), &is_exact);
    Node *index = ir_binary(ir, OP_SUBTRACT, run.key, ir_integer(ir, TYPE_I64, run.first));
    run.has_key = ir_and(ir, is_exact, ir_binary(ir, OP_INSIDE, index, ir_integer(ir, TYPE_I64, count)));
    return run;
}

static const Value *select_by_number(Translator *translator, const Value *option, KeyList keys,
                                     const Value *number, Node **is_found) {
    CaseList cases = {0};
    for (int i = 0; i < keys.count; i++) {
        if (!is_number_key(keys.items[i]))
            continue;
        const Case own = {number_is_key(translator, number, keys.items[i]),
                          own_field(translator, option, keys.items[i])};
        LIST_PUSH(translator->arena, cases, own);
        *is_found = ir_or(translator->ir, *is_found, own.condition);
    }
    return value_select(translator, cases.items, cases.count);
}

static const Value *get_by_number(Translator *translator, const Value *option, const Value *number) {
    Builder *ir = translator->ir;
    if (unroll_for_key(translator, number->number, false))
        return translator->nil;
    const KeyList keys = own_keys(translator, option);
    const Run run = find_run(translator, keys, number);
    Node *is_found = ir_boolean(ir, false);
    const Value *found = run.key && spill_covers(translator, option, run.first, run.last, NULL)
                             ? spill_load(translator, option, run.key, run.has_key)
                             : select_by_number(translator, option, keys, number, &is_found);
    if (!run.key || found->type.may & MAY_NIL)
        return value_or_nil(translator, found, run.key ? run.has_key : is_found, NULL);
    const Miss miss = {.key = number->number,
                       .first = ir_integer(ir, TYPE_I64, run.first),
                       .last = ir_integer(ir, TYPE_I64, run.last),
                       .owner = "a table of the kernel's own",
                       .has_key = ir_boolean(ir, true)};
    return value_or_nil(translator, found, run.has_key, arena_copy(translator->arena, &miss, sizeof miss));
}

const Value *table_field(Translator *translator, const Value *table, Key key) {
    const CType *aggregate = aggregate_type(translator, table);
    const Value *mirrored = mirrored_field(translator, table, aggregate, key);
    if (mirrored)
        return mirrored;
    const Values options = value_options(translator, table);
    CaseList cases = {0};
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i], *field;
        if (!aggregate && !option_is_table(translator, option))
            continue;
        if (object_of(translator, option))
            field = own_field(translator, option, key);
        else if (key.kind == KEY_METATABLE)
            field = metatable_of_captured(translator, option);
        else
            field = index_captured(translator, option, value_of_key(translator, key));
        if (options.count == 1)
            return field;
        LIST_PUSH(translator->arena, cases, (Case){option->has_payload, field});
    }
    return value_select(translator, cases.items, cases.count);
}

static const Value *get_by_case(Translator *translator, const Value *table, const Value *key) {
    Key known;
    if (read_key(translator, key, &known))
        return table_field(translator, table, known);
    const bool is_aggregate = aggregate_type(translator, table) != NULL;
    const Values options = value_options(translator, table);
    CaseList cases = {0};
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const Object *object = object_of(translator, option);
        if (!is_aggregate && !option_is_table(translator, option))
            continue;
        const Value *field =
            object ? get_by_number(translator, option, key) : index_captured(translator, option, key);
        if (options.count == 1)
            return field;
        LIST_PUSH(translator->arena, cases, (Case){option->has_payload, field});
    }
    return value_select(translator, cases.items, cases.count);
}

static const Value *named(Translator *translator, const Value *value, const Value *key) {
    const String *name = value_known_string(translator, key);
    if (!name || value->name || (value->type.may == MAY_PAYLOAD && value->type.kind != KIND_OBJECT))
        return value;
    Value *copy = value_copy(translator, value);
    copy->name = name->bytes;
    return copy;
}

const Value *table_get(Translator *translator, const Value *table, const Value *key) {
    /* A captured list tells a key that is nil from one that is out of range, for its messages. */
    if (table->type.kind == KIND_TABLE && kind_is_number(key->type.kind) && !(key->type.may & MAY_BOOLEAN))
        return index_captured(translator, table, key);
    CaseList cases = key_cases(translator, key);
    for (int i = 0; i < cases.count; i++)
        cases.items[i].value = get_by_case(translator, table, cases.items[i].value);
    if (key->type.may & MAY_NIL)
        LIST_PUSH(translator->arena, cases, (Case){key->is_nil, translator->nil});
    const Value *value = value_select(translator, cases.items, cases.count);
    return table->type.kind == KIND_TABLE ? value : named(translator, value_narrow(translator, value), key);
}

/* Writing */

void refuse_captured(Translator *translator, const Value *table) {
    const Values options = value_options(translator, table);
    for (int i = 0; i < options.count; i++) {
        if (options.items[i]->type.kind == KIND_TABLE || options.items[i]->type.kind == KIND_AGGREGATE)
            refuse_write(translator, options.items[i]);
    }
}

void table_require_own(Translator *translator, const Value *table) {
    const Values options = value_options(translator, table);
    refuse_captured(translator, table);
    for (int i = 0; i < options.count; i++) {
        if (home_of(translator, options.items[i])->type.may != MAY_NIL)
            refuse(translator, "a kernel cannot change the length or the metatable of a table that is, or "
                               "has been, in gpu.records");
    }
}

static bool is_among(Key key, Estimate keys) {
    return key.kind == KEY_INTEGER && (double)key.bits >= keys.least && (double)key.bits <= keys.most;
}

static bool has_all(KeyList present, Estimate keys) {
    int count = 0;
    for (int i = 0; i < present.count; i++)
        count += is_among(present.items[i], keys);
    return count > keys.most - keys.least;
}

/* The table gets a field for each key that the number seems able to be. If nothing bounds the number, it may
 * still be among the keys that the table has. */
static void set_by_number(Translator *translator, const Value *option, const Value *number,
                          const Value *value, Node *when) {
    Builder *ir = translator->ir;
    if (type_is_float(number->number->type))
        require(translator,
                ir_or(ir, ir_not(ir, ir_and(ir, when, option->has_payload)),
                      ir_binary(ir, OP_EQUAL, number->number, number->number)),
                "table index is NaN");
    KeyList written = own_keys(translator, option);
    Estimate keys = estimate_of(translator, number->number);
    const bool may_add = value->type.may != MAY_NIL && option_is_table(translator, option);
    if (!(keys.most - keys.least < MAX_FIELDS && fabs(keys.least) < INT32_MAX / 2))
        keys = (Estimate){-INFINITY, INFINITY};
    if (unroll_for_key(translator, number->number, may_add && !has_all(written, keys)))
        return;
    const bool is_bounded = may_add && isfinite(keys.least);
    for (int64_t key = is_bounded ? (int64_t)keys.least : 0; is_bounded && key <= (int64_t)keys.most; key++) {
        if (!has_key(written, (Key){KEY_INTEGER, key}))
            LIST_PUSH(translator->arena, written, (Key){KEY_INTEGER, key});
    }
    const Run run = find_run(translator, written, number);
    const bool is_spilled = run.key && spill_covers(translator, option, run.first, run.last, value);
    Node *is_found = run.key ? run.has_key : ir_boolean(ir, false);
    if (is_spilled)
        spill_store(translator, option, run.key, value, ir_and(ir, when, run.has_key));
    const Moved moved = moved_tables(translator, value);
    for (int i = 0; i < written.count && !is_spilled; i++) {
        const Key key = written.items[i];
        if (!is_number_key(key))
            continue;
        Node *is_key = number_is_key(translator, number, key);
        own_write(translator, option, key, moved_copy(translator, moved, value, key.bits),
                  ir_and(ir, when, is_key));
        is_found = run.key ? is_found : ir_or(ir, is_found, is_key);
    }
    if (!may_add)
        return;
    if (is_integer(is_found, 0))
        refuse(translator,
               "nothing bounds this key, so the table would need real allocation; fill the table first, "
               "or use gpu.private");
    Node *adds = ir_and(ir, ir_and(ir, when, option->has_payload), value_is(translator, value, ~MAY_NIL));
    raise_unless(
        translator, ir_or(ir, is_found, ir_not(ir, adds)),
        "a table of the kernel's own cannot grow by a key that nothing bounds; fill it first, or use "
        "gpu.private. The key is ",
        number->number);
}

void table_set(Translator *translator, const Value *table, const Value *key, const Value *value) {
    refuse_captured(translator, table);
    require(translator, value_is(translator, key, ~MAY_NIL), "table index is nil");
    const CaseList cases = key_cases(translator, key);
    const Values options = value_options(translator, table);
    for (int i = 0; i < cases.count; i++) {
        Node *when = ir_known(translator->ir, cases.items[i].condition);
        Key known;
        const bool is_known = read_key(translator, cases.items[i].value, &known);
        for (int k = 0; k < options.count; k++) {
            if (is_known)
                own_write(translator, options.items[k], known, value, when);
            else
                set_by_number(translator, options.items[k], cases.items[i].value, value, when);
        }
    }
}

void table_write(Translator *translator, const Value *table, Key key, const Value *value, Node *when) {
    const Values options = value_options(translator, table);
    refuse_captured(translator, table);
    for (int i = 0; i < options.count; i++)
        own_write(translator, options.items[i], key, value, when);
}

const Value *table_new(Translator *translator, Values elements) {
    Object *object = object_new(translator, OBJECT_TABLE, NULL);
    const Value *table = value_of_object(translator, object);
    spill_prepare(translator, object);
    for (int i = 0; i < elements.count; i++)
        own_write(translator, table, (Key){KEY_INTEGER, i + 1}, values_at(translator, elements, i),
                  ir_boolean(translator->ir, true));
    return table;
}

const Value *table_packed(Translator *translator, Values elements) {
    const Value *list = table_new(translator, elements);
    table_set(translator, list, value_text(translator, "n"),
              value_integer(translator, values_count(translator, elements)));
    return list;
}

void table_set_metatable(Translator *translator, const Value *table, const Value *metatable) {
    table_require_own(translator, table);
    const Values options = value_options(translator, metatable);
    Values originals = values_new(translator, options.count);
    for (int i = 0; i < options.count; i++)
        originals.items[i] = value_original(translator, options.items[i]);
    reference_write(translator, table, METATABLE_KEY, value_with_options(translator, metatable, originals),
                    ir_boolean(translator->ir, true));
}

/* The length and the keys */

/* The length of a list with a hole depends on how Lua has laid it out in memory, so that is an error here. */
static Node *length_of_object(Translator *translator, const Value *option) {
    Builder *ir = translator->ir;
    const KeyList keys = own_keys(translator, option);
    Node *length = ir_integer(ir, TYPE_I64, 0), *has_hole = ir_boolean(ir, false);
    Node *has_previous = ir_boolean(ir, true);
    for (int i = 0; i < keys.count && keys.items[i].kind == KEY_INTEGER && keys.items[i].bits > 0; i++) {
        Node *has = value_is(translator, own_field(translator, option, keys.items[i]), ~MAY_NIL);
        has_previous = keys.items[i].bits == i + 1 ? has_previous : ir_boolean(ir, false);
        has_hole = ir_or(ir, has_hole, ir_and(ir, has, ir_not(ir, has_previous)));
        length = ir_select(ir, has, ir_integer(ir, TYPE_I64, i + 1), length);
        has_previous = has;
    }
    require(translator, ir_not(ir, ir_and(ir, option->has_payload, has_hole)),
            "the list has a hole, so its length is not defined; fill the hole, or keep a count");
    return length;
}

const Value *table_length(Translator *translator, const Value *table) {
    const Values options = value_options(translator, table);
    Case *cases = ARENA_NEW(translator->arena, Case, options.count);
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        cases[i].condition = option->has_payload;
        cases[i].value = object_of(translator, option)
                             ? value_integer(translator, length_of_object(translator, option))
                             : length_of_captured(translator, option);
    }
    return value_select(translator, cases, options.count);
}

static Values keys_as_values(Translator *translator, KeyList keys) {
    Values values = values_new(translator, keys.count);
    for (int i = 0; i < keys.count; i++)
        values.items[i] = value_of_key(translator, keys.items[i]);
    return values;
}

Values table_keys(Translator *translator, const Value *table) {
    const Values options = value_options(translator, table);
    KeyList keys = {0};
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const Values own = object_of(translator, option)
                               ? keys_as_values(translator, own_keys(translator, option))
                               : keys_of_captured(translator, option);
        if (options.count == 1)
            return own;
        add_keys(translator, &keys, own);
    }
    return keys_as_values(translator, sorted(keys));
}
