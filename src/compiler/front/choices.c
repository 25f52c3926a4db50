/* A value that is one of several things, depending on data: `x > 0 and red or blue`, or `fns[k]`.
 *
 * Tables, functions and strings exist only at translation, so no variable of the device can hold one. A
 * choice lists them as its options, each with the condition under which it is the one. Whatever uses the
 * choice works on each option, and selects among the results. */
#include "compiler/front/translator.h"

#include <string.h>

Values value_options(Translator *translator, const Value *value) {
    if (value->type.kind == KIND_CHOICE)
        return value->list;
    return value->type.kind == KIND_NONE ? (Values){0} : values_one(translator, value);
}

const Value *value_number_option(const Value *value) {
    for (int i = 0; value->type.kind == KIND_CHOICE && i < value->list.count; i++) {
        if (kind_is_number(value->list.items[i]->type.kind))
            return value->list.items[i];
    }
    return kind_is_number(value->type.kind) ? value : NULL;
}

/* An option keeps its payload even where its condition is a constant, so that it stays in its type. */
static const Value *option_if(Translator *translator, const Value *option, Node *is_chosen) {
    Value *copy = value_copy(translator, option);
    copy->type.may = MAY_NIL | MAY_PAYLOAD;
    copy->has_payload = is_chosen;
    copy->unrefined = NULL;
    return value_settle(translator, copy);
}

const Value *option_where(Translator *translator, const Value *option, Node *condition) {
    return option_if(translator, option, ir_and(translator->ir, option->has_payload, condition));
}

static bool is_ruled_out(Translator *translator, Node *condition) {
    return is_integer(ir_known(translator->ir, condition), 0);
}

static bool is_certain(Translator *translator, Node *condition) {
    return is_integer(ir_known(translator->ir, condition), 1);
}

static Node *any_chosen(Translator *translator, Values options) {
    Node *any = ir_boolean(translator->ir, false);
    for (int i = 0; i < options.count; i++)
        any = ir_or(translator->ir, any, options.items[i]->has_payload);
    return any;
}

/* One option for several that can share a variable. */
static const Value *merge_options(Translator *translator, Values options) {
    if (options.count == 1)
        return options.items[0];
    bool is_invariant = !translator->rules.is_library;
    for (int i = 0; i < options.count; i++)
        is_invariant = is_invariant && options.items[i]->has_payload->is_invariant;
    ValueType type = type_of_values(translator, options, &is_invariant);
    type.may = MAY_PAYLOAD;
    NodeList parts = {0};
    for (int i = options.count - 1; i >= 0; i--) {
        NodeList own = {0};
        value_take_apart_as(translator, options.items[i], type, is_invariant, &own);
        for (int part = 0; part < parts.count; part++)
            own.items[part] =
                ir_select(translator->ir, options.items[i]->has_payload, own.items[part], parts.items[part]);
        parts = own;
    }
    Node *const *next = parts.items;
    return option_if(translator, value_put_together(translator, type, &next),
                     any_chosen(translator, options));
}

static Values merge_alike(Translator *translator, Values options) {
    Values merged = values_new(translator, options.count), group = values_new(translator, options.count);
    bool *is_taken = ARENA_NEW(translator->arena, bool, options.count);
    merged.count = 0;
    for (int first = 0; first < options.count; first++) {
        if (is_taken[first])
            continue;
        ValueType type = options.items[first]->type, shared;
        group.count = 0;
        for (int i = first; i < options.count; i++) {
            if (i > first && (is_taken[i] || !type_share(translator, type, options.items[i]->type, &shared)))
                continue;
            type = i > first ? shared : type;
            is_taken[i] = true;
            group.items[group.count++] = options.items[i];
        }
        merged.items[merged.count++] = merge_options(translator, group);
    }
    return merged;
}

const Value *value_with_options(Translator *translator, const Value *model, Values options) {
    options = merge_alike(translator, options);
    Value *value = value_copy(translator, options.count == 1 ? options.items[0] : &(Value){0});
    if (options.count > 1) {
        ValueType *types = ARENA_NEW(translator->arena, ValueType, options.count);
        for (int i = 0; i < options.count; i++)
            types[i] = options.items[i]->type;
        value->type = (ValueType){.kind = KIND_CHOICE, .option_count = options.count, .options = types};
        value->list = options;
    }
    value->type.may = options.count > 0 ? model->type.may : model->type.may & ~(unsigned)MAY_PAYLOAD;
    if (value->type.may == 0)
        return translator->nil;
    value->has_payload = model->has_payload;
    value->is_nil = model->is_nil;
    value->is_true = model->is_true;
    value->name = model->name;
    value->miss = model->miss;
    value->unrefined = NULL;
    return value_settle(translator, value);
}

Node *value_has_type(Translator *translator, const Value *value, const char *name) {
    const Values options = value_options(translator, value);
    Values named = values_new(translator, options.count);
    named.count = 0;
    for (int i = 0; i < options.count; i++) {
        if (strcmp(value_type_name(translator, options.items[i]), name) == 0)
            named.items[named.count++] = options.items[i];
    }
    return named.count == options.count ? value->has_payload : any_chosen(translator, named);
}

/* A branch on `type(v) == "table"` tests the very node that value_has_type gives. */
static const Value *narrow_choice(Translator *translator, const Value *choice) {
    Values kept = values_new(translator, choice->list.count);
    const char *known_type = NULL, *last_type = "";
    kept.count = 0;
    for (int i = 0; i < choice->list.count && !known_type; i++) {
        const char *type = value_type_name(translator, choice->list.items[i]);
        Node *has_type = strcmp(type, last_type) == 0 ? NULL : value_has_type(translator, choice, type);
        known_type = has_type && is_certain(translator, has_type) ? type : NULL;
        last_type = type;
    }
    for (int i = 0; i < choice->list.count; i++) {
        const Value *option = choice->list.items[i];
        if (is_certain(translator, option->has_payload))
            return value_refine(translator, option, MAY_PAYLOAD);
        if (!is_ruled_out(translator, option->has_payload) &&
            (!known_type || strcmp(value_type_name(translator, option), known_type) == 0))
            kept.items[kept.count++] = option;
    }
    return kept.count == choice->list.count ? choice : value_with_options(translator, choice, kept);
}

const Value *value_narrow(Translator *translator, const Value *value) {
    if (value->type.may & MAY_PAYLOAD && is_certain(translator, value->has_payload))
        value = value_refine(translator, value, MAY_PAYLOAD);
    else if (value->type.may & MAY_PAYLOAD && is_ruled_out(translator, value->has_payload))
        value = value_refine(translator, value, ~(unsigned)MAY_PAYLOAD);
    return value->type.kind == KIND_CHOICE ? narrow_choice(translator, value) : value;
}

const Value *value_select(Translator *translator, const Case *cases, int count) {
    Builder *ir = translator->ir;
    CaseList open = {0};
    bool differ = false;
    for (int i = 0; i < count; i++) {
        if (is_certain(translator, cases[i].condition))
            return cases[i].value;
        if (is_ruled_out(translator, cases[i].condition) || cases[i].value->type.may == 0)
            continue;
        LIST_PUSH(translator->arena, open, cases[i]);
        differ = differ || cases[i].value != open.items[0].value;
    }
    if (!differ)
        return open.count > 0 ? open.items[0].value : translator->nil;

    const Value *last = open.items[open.count - 1].value;
    Value model = {.has_payload = last->has_payload, .is_nil = last->is_nil, .is_true = last->is_true};
    for (int i = open.count - 2; i >= 0; i--) {
        const Case *at = &open.items[i];
        model.has_payload = ir_select(ir, at->condition, at->value->has_payload, model.has_payload);
        model.is_nil = ir_select(ir, at->condition, at->value->is_nil, model.is_nil);
        model.is_true = ir_select(ir, at->condition, at->value->is_true, model.is_true);
    }
    LIST(const Value *) options = {0};
    for (int i = 0; i < open.count; i++) {
        const Values own = value_options(translator, open.items[i].value);
        model.type.may |= open.items[i].value->type.may;
        for (int k = 0; k < own.count; k++)
            LIST_PUSH(translator->arena, options,
                      option_where(translator, own.items[k], open.items[i].condition));
    }
    return value_with_options(translator, &model, (Values){.items = options.items, .count = options.count});
}

const Value *value_either(Translator *translator, Node *condition, const Value *chosen, const Value *other) {
    const Case cases[] = {{condition, chosen}, {ir_not(translator->ir, condition), other}};
    return value_select(translator, cases, 2);
}

CaseList value_cases(Translator *translator, const Value *value) {
    const Values options = value_options(translator, value);
    CaseList cases = {0};
    for (int i = 0; i < options.count; i++) {
        Value *sure = value_copy(translator, value_refine(translator, options.items[i], MAY_PAYLOAD));
        sure->name = value->name ? value->name : sure->name;
        LIST_PUSH(translator->arena, cases, (Case){options.items[i]->has_payload, sure});
    }
    if (value->type.may != MAY_PAYLOAD) {
        const Case rest = {ir_not(translator->ir, value->has_payload),
                           value_refine(translator, value, ~(unsigned)MAY_PAYLOAD)};
        LIST_PUSH(translator->arena, cases, rest);
    }
    return cases;
}
