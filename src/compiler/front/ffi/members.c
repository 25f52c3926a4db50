/* Indexing cdata, and assigning to it. */
#include "compiler/front/access.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/strings/strings.h"

enum { OBJECT, KEY, VALUE };

/* Elements */

static int elements_of(Translator *translator, const Value *array) {
    return capture_regular(translator, (Capture){STEP_EACH, array->type.capture});
}

Node *count_of_array(Translator *translator, const Value *array) {
    const CType *type = aggregate_type(translator, array);
    refuse_unsupported(translator, type->element, type->element->name);
    return type->count >= 0 ? ir_integer(translator->ir, TYPE_I64, type->count)
                            : capture_input(translator, INPUT_KEY_COUNT, elements_of(translator, array), 0);
}

static ElementLookup look_up_element(Translator *translator, const Value *array, const Value *key) {
    const char *name = array->name ? array->name : aggregate_type(translator, array)->name;
    return look_up(translator, key, ir_integer(translator->ir, TYPE_I64, 0),
                   count_of_array(translator, array), arena_format(translator->arena, "C array '%s'", name));
}

const Value *index_captured_aggregate(Translator *translator, const Value *aggregate, const Value *key) {
    const CType *type = aggregate_type(translator, aggregate);
    if (type->kind == CTYPE_ARRAY && kind_is_number(key->type.kind)) {
        const ElementLookup lookup = look_up_element(translator, aggregate, key);
        const int elements = elements_of(translator, aggregate);
        const Value row = row_of(aggregate, lookup.index);
        Node *found = ir_and(translator->ir, aggregate->has_payload, lookup.found);
        /* A scalar is not made nil where the array is absent, so that a mirror's copy is a plain number. */
        return value_or_nil(translator, capture_value(translator, elements, &row, found), lookup.found,
                            lookup.miss);
    }
    const String *name = value_known_string(translator, key);
    const CMember *member = name ? find_member(type, *name) : NULL;
    if (!member || member->type->kind == CTYPE_UNSUPPORTED)
        return translator->nil;
    const Capture step = {STEP_MEMBER, aggregate->type.capture, .key = member - type->members,
                          .field = *name};
    return capture_value(translator, capture_regular(translator, step), aggregate, aggregate->has_payload);
}

/* The FFI drops an index's fraction. */
static const Value *require_element_key(Translator *translator, const Value *array, const Value *key) {
    Number number = number_of(translator, key, "index a C array with");
    if (!kind_is_integer(number.kind))
        number.node = call_math(translator, "trunc", number.node, NULL);
    key = value_of_number(translator, number);
    const ElementLookup lookup = look_up_element(translator, array, key);
    require_inside(translator, lookup.found, lookup.miss);
    return key;
}

/* Keys */

static void require_member(Translator *translator, Node *exists, const CType *type, const Value *key) {
    const String *name = value_known_string(translator, key);
    const char *kind = key->type.may & MAY_BOOLEAN ? "boolean" : "nil";
    require(translator, exists,
            name ? arena_format(translator->arena, "'%s' has no member named '%s'", type->name, name->bytes)
                 : arena_format(translator->arena, "'%s' cannot be indexed with '%s'", type->name,
                                key->type.kind == KIND_NONE ? kind : value_type_name(translator, key)));
}

/* Gives the type of what the key leads to, or NULL if it is left to the metatype. It may replace the key. */
static const CType *find_part(Translator *translator, const Value *object, const Value **key) {
    const CType *type = aggregate_type(translator, object);
    refuse_foreign_cdata(translator, *key);
    if (type && type->kind == CTYPE_ARRAY && kind_is_number((*key)->type.kind)) {
        *key = require_element_key(translator, object, *key);
        return type->element;
    }
    *key = string_require_known(translator, *key, "index with");
    const String *name = value_known_string(translator, *key);
    const CMember *member = name ? find_member(type ? type : ctype_in(translator, object), *name) : NULL;
    if (member)
        refuse_unsupported(translator, member->type, member->name.bytes);
    return member && type ? member->type : NULL;
}

/* A ctype asks its metatype too, but only about names. Fails the element where it gives nil. */
static const Value *handler_of(Translator *translator, const Value *object, const Value *key,
                               const char *event) {
    const bool is_ctype = object->type.kind == KIND_CTYPE;
    const CType *type = is_ctype ? ctype_in(translator, object) : aggregate_type(translator, object);
    refuse_unsupported(translator, type, type->name);
    const Value *handler = is_ctype && !value_known_string(translator, key)
                               ? translator->nil
                               : metatype_event(translator, type, event);
    require_member(translator, ir_not(translator->ir, handler->is_nil), type, key);
    return handler;
}

/* The operand that must be split before the key's meaning is known, or -1. */
static int operand_to_fork(const Translator *translator, const Value *object, const Value *key) {
    const CType *type = aggregate_type(translator, object);
    if (type && type->count < 0 && object->type.kind == KIND_CHOICE)
        return OBJECT;
    const bool may_be_name = value_is_string(translator, key) && key->type.may != MAY_PAYLOAD;
    return key->type.kind == KIND_CHOICE || may_be_name ? KEY : -1;
}

/* Reading */

static Values index_action(Translator *translator, const void *depth, Values operands) {
    return values_one(translator, index_cdata(translator, operands.items[OBJECT], operands.items[KEY],
                                              *(const int *)depth));
}

/* A nil from a chain of __index tables is an error, and one from a function at its end is not. */
static bool ends_in_function(Translator *translator, const Value *handler) {
    enum { MAX_CHAIN = 100 };
    for (int i = 0; i < MAX_CHAIN && value_is_table(translator, handler); i++)
        handler = metamethod_of(translator, handler, "__index");
    return value_is_function(translator, handler);
}

const Value *index_cdata(Translator *translator, const Value *object, const Value *key, int depth) {
    object = require_may(translator, object, MAY_PAYLOAD, "index");
    const int forked = operand_to_fork(translator, object, key);
    if (forked >= 0)
        return values_at(translator,
                         fork_on(translator, VALUES(translator, object, key), forked, index_action, &depth),
                         0);
    if (find_part(translator, object, &key))
        return value_refine(translator, table_get(translator, object, key), ~(unsigned)MAY_NIL);
    const Value *handler = handler_of(translator, object, key, "__index");
    if (!translator->ir->reachable)
        return translator->nil;
    if (value_is_function(translator, handler))
        return values_at(translator, call_value(translator, handler, VALUES(translator, object, key)), 0);
    const Value *found = index_within(translator, handler, key, depth + 1);
    if (!(found->type.may & MAY_NIL) || ends_in_function(translator, handler))
        return found;
    const CType *type = aggregate_type(translator, object);
    require_member(translator, ir_not(translator->ir, found->is_nil),
                   type ? type : ctype_in(translator, object), key);
    return value_refine(translator, found, ~(unsigned)MAY_NIL);
}

/* Writing */

static Values assign_action(Translator *translator, const void *depth, Values operands) {
    assign_cdata(translator, operands.items[OBJECT], operands.items[KEY], operands.items[VALUE],
                 *(const int *)depth);
    return (Values){0};
}

void assign_cdata(Translator *translator, const Value *object, const Value *key, const Value *value,
                  int depth) {
    Builder *ir = translator->ir;
    object = require_may(translator, object, MAY_PAYLOAD, "index");
    const int forked = operand_to_fork(translator, object, key);
    if (forked >= 0) {
        fork_on(translator, VALUES(translator, object, key, value), forked, assign_action, &depth);
        return;
    }
    const CType *type = aggregate_type(translator, object), *part = find_part(translator, object, &key);
    require(translator, ir_boolean(ir, !(type && type->has_const_parts) && !(part && part->is_const)),
            "attempt to write to constant location");
    const Value *handler = part ? NULL : handler_of(translator, object, key, "__newindex");
    if (!ir->reachable)
        return;
    if (handler && value_is_function(translator, handler))
        call_value(translator, handler, VALUES(translator, object, key, value));
    else if (handler)
        assign_within(translator, handler, key, value, depth + 1);
    else if (part->kind == CTYPE_SCALAR)
        table_set(translator, object, key, convert_to_scalar(translator, part, value));
    else
        store_aggregate(translator, value_refine(translator, table_get(translator, object, key), MAY_PAYLOAD),
                        value, ir_boolean(ir, true));
}
