/* The C types that values have, and what follows from a type alone. */
#include "compiler/front/ffi/ffi.h"

static const CType **ctype_with_id(Translator *translator, int id) {
    return RECALL(translator, const CType *, name_within((Digest){0}, id, -1000));
}

const Value *value_of_ctype(Translator *translator, const CType *type) {
    *ctype_with_id(translator, type->id) = type;
    return value_payload(translator, (Value){.type = {.kind = KIND_CTYPE, .capture = type->id}});
}

const CType *ctype_in(Translator *translator, const Value *value) {
    return *ctype_with_id(translator, value->type.capture);
}

static const CType *type_of_option(const Translator *translator, const Value *option) {
    if (option->type.kind == KIND_AGGREGATE)
        return translator->captured.items[option->type.capture].ctype;
    const Object *object = object_of(translator, option);
    return object && object->kind == OBJECT_AGGREGATE ? object->detail : NULL;
}

const CType *aggregate_type(const Translator *translator, const Value *value) {
    if (value->type.kind != KIND_CHOICE)
        return type_of_option(translator, value);
    const CType *type = type_of_option(translator, value->list.items[0]);
    for (int i = 1; i < value->list.count && type; i++)
        type = type_of_option(translator, value->list.items[i]) == type ? type : NULL;
    return type;
}

const Value *require_aggregate(Translator *translator, const Value *value, const CType *type,
                               const char *action) {
    value = require_may(translator, value, MAY_PAYLOAD, action);
    const Values options = value_options(translator, value);
    Values kept = values_new(translator, options.count);
    kept.count = 0;
    for (int i = 0; i < options.count; i++) {
        const CType *own = type_of_option(translator, options.items[i]);
        if (own && own == type)
            kept.items[kept.count++] = options.items[i];
        else
            require(translator, ir_not(translator->ir, options.items[i]->has_payload),
                    arena_format(translator->arena, "attempt to %s a '%s', in place of a '%s'", action,
                                 own ? own->name : value_type_name(translator, options.items[i]),
                                 type->name));
    }
    return kept.count == options.count ? value : value_with_options(translator, value, kept);
}

bool may_be_cdata(const Translator *translator, const Value *value) {
    for (int i = 0; value->type.kind == KIND_CHOICE && i < value->list.count; i++) {
        if (may_be_cdata(translator, value->list.items[i]))
            return true;
    }
    return value->type.kind == KIND_CTYPE || type_of_option(translator, value);
}

const Value *metatype_of(Translator *translator, const CType *type) {
    if (type->kind != CTYPE_STRUCT)
        return translator->nil;
    Capture step = {STEP_METATYPE, .key = type->raw_id};
    const char **name = RECALL(translator, const char *, name_within((Digest){0}, type->raw_id, -1001));
    step.name = *name = *name ? *name : arena_format(translator->arena, "metatype(%s)", type->name);
    const Value *metatype = capture_value(translator, capture_regular(translator, step), NULL, NULL);
    return metatype->type.kind == KIND_TABLE ? value_original(translator, metatype) : translator->nil;
}

const Value *metatype_event(Translator *translator, const CType *type, const char *event) {
    const Value *metatype = metatype_of(translator, type);
    return metatype == translator->nil ? metatype
                                       : table_get(translator, metatype, value_text(translator, event));
}

const Value *key_of_part(Translator *translator, const CType *type, int64_t place) {
    return type->kind == CTYPE_ARRAY ? value_whole(translator, place)
                                     : value_string(translator, type->members[place].name);
}

const CMember *find_member(const CType *type, String name) {
    for (int64_t i = 0; type->kind == CTYPE_STRUCT && i < type->count; i++) {
        if (string_equal(type->members[i].name, name))
            return &type->members[i];
    }
    return NULL;
}

_Noreturn static void refuse_as(Translator *translator, const char *name, const char *what) {
    refuse(
        translator,
        "a kernel cannot use cdata other than structs and arrays of plain numbers and booleans, and '%s' is "
        "%s; convert it before the call",
        name, what);
}

void refuse_unsupported(Translator *translator, const CType *type, const char *name) {
    if (type->kind == CTYPE_UNSUPPORTED)
        refuse_as(translator, name, type->problem);
}

void refuse_foreign_cdata(Translator *translator, const Value *value) {
    const Values options =
        value->type.kind == KIND_CHOICE ? value->list : (Values){.items = &value, .count = 1};
    for (int i = 0; i < options.count; i++) {
        const ValueType type = options.items[i]->type;
        if (type.kind != KIND_FOREIGN ||
            capture_at(translator, type.capture)->signature.kind != CAPTURE_CDATA)
            continue;
        const CType *ctype = translator->captured.items[type.capture].ctype;
        refuse_as(translator, capture_at(translator, type.capture)->name,
                  ctype->kind == CTYPE_SCALAR ? "a boxed number" : ctype->problem);
    }
}

void require_makeable(Translator *translator, const CType *type) {
    refuse_unsupported(translator, type, type->name);
    if (type->kind == CTYPE_SCALAR)
        refuse_as(translator, type->name, "a boxed number");
    if (type->kind == CTYPE_STRUCT && type->is_variable)
        refuse_as(translator, type->name, "a struct of variable length");
    if (metatype_event(translator, type, "__gc")->type.may != MAY_NIL)
        refuse(translator,
               "a kernel cannot make a '%s', since it could not run its __gc; make it before the call",
               type->name);
}

Values keys_of_aggregate(Translator *translator, const CType *type) {
    require_makeable(translator, type);
    if (type->is_variable || type->count > MAX_FIELDS)
        refuse(translator, "a kernel cannot return a '%s'; return a short array of fixed length, or a list",
               type->name);
    const Values keys = values_new(translator, (int)type->count);
    for (int i = 0; i < keys.count; i++) {
        refuse_unsupported(translator, ctype_part(type, i),
                           type->kind == CTYPE_STRUCT ? type->members[i].name.bytes : type->element->name);
        keys.items[i] = key_of_part(translator, type, i);
    }
    return keys;
}
