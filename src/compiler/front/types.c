/* The type of a variable that holds different values on different paths, and the nodes that it is made of. */
#include "compiler/front/numbers/numbers.h"

/* Every use of a choice may become a branch for each option. */
enum { MAX_OPTIONS = 300 };

int type_option_count(ValueType type) {
    return type.kind == KIND_CHOICE ? type.option_count : type.kind != KIND_NONE;
}

ValueType type_option(ValueType type, int index) {
    ValueType option = type.kind == KIND_CHOICE ? type.options[index] : type;
    option.may = MAY_PAYLOAD;
    return option;
}

bool type_equal(ValueType a, ValueType b) {
    bool is_equal = a.may == b.may && a.kind == b.kind && a.number_type == b.number_type &&
                    a.origin == b.origin && a.capture == b.capture && a.depth == b.depth &&
                    a.follows_captures == b.follows_captures && a.option_count == b.option_count;
    for (int i = 0; i < a.option_count && is_equal; i++)
        is_equal = type_equal(type_option(a, i), type_option(b, i));
    return is_equal;
}

/* Integers that are held in floats take the wider type, and floats meet as they do in an operation,
 * except that an id or a time stamp keeps its digits. */
static ValueType join_numbers(Translator *translator, ValueType a, ValueType b) {
    const Kind kind = common_kind(translator, a.kind, b.kind);
    if (kind == KIND_INTEGER)
        return (ValueType){.kind = kind, .number_type = translator->rules.integer_type};
    const Origin origin = common_origin(a.origin, b.origin);
    const bool is_narrow = kind == KIND_ROUNDED ? a.number_type == TYPE_F32 && b.number_type == TYPE_F32
                                                : a.number_type == TYPE_F32 || b.number_type == TYPE_F32;
    ValueType type = {.kind = kind, .number_type = is_narrow ? TYPE_F32 : TYPE_F64, origin};
    if (is_narrow && origin != ORIGIN_PLAIN)
        type = (ValueType){.kind = kind, .number_type = TYPE_F64, ORIGIN_FLOAT64};
    type.follows_captures = kind == KIND_MIXED && may_be_all_integers(a.kind, a.follows_captures) &&
                            may_be_all_integers(b.kind, b.follows_captures);
    return type;
}

/* `bodies[1]` and `bodies[i]` are rows of one table, though the first was found without an upload. */
static bool share_rows(Translator *translator, ValueType a, ValueType b, ValueType *shared) {
    const int first = capture_generalize(translator, a.capture);
    const int second = capture_generalize(translator, b.capture);
    const int general = first < second ? first : second;
    if (general < 0 || !capture_same(translator, first, second))
        return false;
    *shared = (ValueType){
        .kind = KIND_TABLE, .capture = general, .depth = capture_at(translator, general)->signature.rank};
    return true;
}

bool type_share(Translator *translator, ValueType a, ValueType b, ValueType *shared) {
    if (kind_is_number(a.kind) && kind_is_number(b.kind)) {
        *shared = join_numbers(translator, a, b);
        return true;
    }
    if (a.kind == KIND_LIST || b.kind == KIND_LIST)
        refuse(translator, "cannot read the function's bytecode: a list of results is malformed");
    if (a.kind != b.kind)
        return false;
    const bool is_captured = a.kind >= KIND_TABLE && a.kind <= KIND_FOREIGN && a.kind != KIND_BUILTIN;
    *shared = a.capture < b.capture ? a : b;
    if (a.depth == b.depth &&
        (a.capture == b.capture || (is_captured && capture_same(translator, a.capture, b.capture))))
        return true;
    return a.kind == KIND_TABLE && share_rows(translator, a, b, shared);
}

/* The first of the options that the payload can share a variable with, or else their count. */
static int place_of(Translator *translator, const ValueType *options, int count, ValueType payload,
                    ValueType *shared) {
    int place = 0;
    while (place < count && !type_share(translator, options[place], payload, shared))
        place++;
    return place;
}

static ValueType join_payloads(Translator *translator, ValueType a, ValueType b) {
    ValueType shared;
    if (a.kind == KIND_NONE || b.kind == KIND_NONE)
        return a.kind == KIND_NONE ? b : a;
    if (a.kind != KIND_CHOICE && b.kind != KIND_CHOICE && type_share(translator, a, b, &shared))
        return shared;
    int count = type_option_count(a);
    ValueType *options = ARENA_NEW(translator->arena, ValueType, count + type_option_count(b));
    for (int i = 0; i < count; i++)
        options[i] = type_option(a, i);
    for (int i = 0; i < type_option_count(b); i++) {
        const int place = place_of(translator, options, count, type_option(b, i), &shared);
        options[place] = place < count ? shared : type_option(b, i);
        count += place == count;
    }
    if (count > MAX_OPTIONS)
        refuse(translator,
               "a variable may hold any of over %d tables, functions or strings; keep them in a list, and "
               "choose by index",
               MAX_OPTIONS);
    return count == 1 ? options[0]
                      : (ValueType){.kind = KIND_CHOICE, .option_count = count, .options = options};
}

ValueType type_join(Translator *translator, ValueType a, ValueType b) {
    ValueType type = join_payloads(translator, a, b);
    type.may = a.may | b.may;
    return type;
}

/* All numbers can share a variable, so a choice has at most one. Gives -1 if there is none. */
static int place_of_number(ValueType type) {
    int place = type_option_count(type) - 1;
    while (place >= 0 && !kind_is_number(type_option(type, place).kind))
        place--;
    return place;
}

static ValueType with_number(Translator *translator, ValueType choice, ValueType number) {
    ValueType *options =
        arena_copy(translator->arena, choice.options, (size_t)choice.option_count * sizeof *options);
    options[place_of_number(choice)] = number;
    choice.options = options;
    return choice;
}

static bool is_lua_double(ValueType type) {
    return type.kind != KIND_INTEGER && type.number_type == TYPE_F64 && type.origin == ORIGIN_PLAIN;
}

static bool may_lose_digits(const Value *number) {
    const Node *node = number->number;
    return node->type == TYPE_F64 && !kind_is_integer(number->type.kind) &&
           !(is_constant(node) && (float)node->number == node->number);
}

/* The type has been joined with the number, which may be NULL. */
static ValueType as_varying(Translator *translator, ValueType type, const Value *number) {
    if (is_lua_double(type) && type.kind != KIND_ROUNDED)
        type.number_type = translator->rules.float_type;
    else if (is_lua_double(type) && !translator->module->target->has_float64)
        type = (ValueType){.may = type.may, .kind = KIND_INTEGER, .number_type = TYPE_I64};
    if (type.number_type == TYPE_F32 && number && !shares_with_float32(translator, number_in(number))) {
        type.number_type = TYPE_F64;
        type.origin = ORIGIN_FLOAT64;
    }
    /* The float32 may come from a path that a list with fewer elements or tags lacks, and must then round
     * nothing. */
    if (type.number_type == TYPE_F32 && number && translator->rules.float_type == TYPE_F64)
        translator->needs_exact_kinds |= may_lose_digits(number);
    return type;
}

ValueType type_including(Translator *translator, ValueType type, const Value *value) {
    type = type_join(translator, type, value->type);
    const int place = place_of_number(type);
    const Value *number = value_number_option(value);
    if (type.kind != KIND_CHOICE || place < 0)
        return as_varying(translator, type, number);
    return with_number(translator, type, as_varying(translator, type_option(type, place), number));
}

/* Of the numbers among the values. */
static ValueType type_of_numbers(Translator *translator, Values values, bool *is_invariant) {
    bool has_rounded = false, has_float = false;
    for (int i = 0; i < values.count; i++) {
        const Value *number = value_number_option(values.items[i]);
        const Kind kind = number ? number->type.kind : KIND_NONE;
        has_rounded = has_rounded || kind == KIND_ROUNDED;
        has_float = has_float || kind == KIND_FLOAT || kind == KIND_MIXED;
        *is_invariant = *is_invariant && (!number || number->number->is_invariant);
    }
    ValueType joined = {0};
    for (int i = 0; i < values.count; i++) {
        const Value *number = value_number_option(values.items[i]);
        ValueType type = number ? number->type : (ValueType){0};
        if (has_rounded && !has_float && type.kind == KIND_INTEGER) {
            const Number rounded = rounded_if_constant(translator, number_in(number));
            type.kind = rounded.kind;
            type.number_type = rounded.node->type;
        }
        joined = type_join(translator, joined, type);
    }
    if (joined.kind == KIND_INTEGER || (joined.number_type == TYPE_F64 && *is_invariant))
        return joined;
    for (int i = 0; i < values.count; i++) {
        const Value *number = value_number_option(values.items[i]);
        if (number && (number->type.kind != KIND_INTEGER || joined.kind != KIND_ROUNDED))
            joined = type_including(translator, joined, number);
    }
    return joined;
}

ValueType type_of_values(Translator *translator, Values values, bool *is_invariant) {
    ValueType joined = {0};
    for (int i = 0; i < values.count; i++)
        joined = type_join(translator, joined, values.items[i]->type);
    if (place_of_number(joined) < 0)
        return joined;
    ValueType number = type_of_numbers(translator, values, is_invariant);
    number.may = joined.may;
    return joined.kind == KIND_CHOICE ? with_number(translator, joined, number) : number;
}

/* Parts */

static bool needs_tests(ValueType type) {
    return (type.may & (type.may - 1)) != 0;
}

static bool has_number_part(ValueType type) {
    return kind_is_number(type.kind) || type.kind == KIND_STATE;
}

static void add_number_parts(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                             NodeList *parts) {
    Number number = number_in(value);
    if (value->type.kind == KIND_NONE)
        number = (Number){type.kind == KIND_MIXED ? KIND_FLOAT : type.kind,
                          ir_integer(translator->ir, type.number_type, 0)};
    if (kind_is_number(type.kind))
        number = as_kind(translator, number, type.kind, (Precision){type.number_type});
    LIST_PUSH(translator->arena, *parts, number.node);
    if (type.kind != KIND_MIXED)
        return;
    if (!is_invariant)
        number.integer = with_launch_range(translator, number.integer, type.number_type);
    LIST_PUSH(translator->arena, *parts, number.is_integer);
    LIST_PUSH(translator->arena, *parts, number.integer);
}

static void add_payload_parts(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                              NodeList *parts) {
    if (has_number_part(type))
        add_number_parts(translator, value, type, is_invariant, parts);
    Node *general[MAX_RANK];
    Node *const *indices = value->indices;
    if (type.kind == KIND_TABLE && value->type.kind == KIND_TABLE && value->type.depth != type.depth) {
        capture_general_indices(translator, value, general);
        indices = general;
    }
    for (int i = 0; i < type.depth; i++)
        LIST_PUSH(translator->arena, *parts,
                  value->type.kind == KIND_NONE ? ir_integer(translator->ir, TYPE_I64, 0) : indices[i]);
}

/* The tag of a choice is the place of the chosen option. */
static Node *tag_of(Translator *translator, ValueType choice, int place) {
    return ir_integer(translator->ir, choice.option_count == 2 ? TYPE_BOOL : TYPE_I32, place);
}

/* Several of the value's options may have one place in the type, as rows of one table do. */
static void add_option_parts(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                             NodeList *parts) {
    const Values options = value_options(translator, value);
    const int count = type_option_count(type);
    NodeList *placed = ARENA_NEW(translator->arena, NodeList, count);
    Node *tag = tag_of(translator, type, 0);
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const int place = type.kind == KIND_CHOICE
                              ? place_of(translator, type.options, count, option->type, &(ValueType){0})
                              : 0;
        if (place == count)
            refuse(translator, "internal error: a variable's type lacks one of its options");
        NodeList own = {0};
        add_payload_parts(translator, option, type_option(type, place), is_invariant, &own);
        for (int part = 0; part < own.count && placed[place].count > 0; part++)
            own.items[part] =
                ir_select(translator->ir, option->has_payload, own.items[part], placed[place].items[part]);
        placed[place] = own;
        Node *own_tag = tag_of(translator, type, place);
        tag = i == 0 ? own_tag : ir_select(translator->ir, option->has_payload, own_tag, tag);
    }
    if (type.kind == KIND_CHOICE)
        LIST_PUSH(translator->arena, *parts, tag);
    for (int place = 0; place < count; place++) {
        if (placed[place].count == 0)
            add_payload_parts(translator, translator->nil, type_option(type, place), is_invariant, parts);
        for (int part = 0; part < placed[place].count; part++)
            LIST_PUSH(translator->arena, *parts, placed[place].items[part]);
    }
}

void value_take_apart_as(Translator *translator, const Value *value, ValueType type, bool is_invariant,
                         NodeList *parts) {
    if (needs_tests(type)) {
        LIST_PUSH(translator->arena, *parts, value->has_payload);
        LIST_PUSH(translator->arena, *parts, value->is_nil);
        LIST_PUSH(translator->arena, *parts, value->is_true);
    }
    if (type.kind == KIND_CHOICE || value->type.kind == KIND_CHOICE)
        add_option_parts(translator, value, type, is_invariant, parts);
    else
        add_payload_parts(translator, value, type, is_invariant, parts);
}

void value_take_apart(Translator *translator, const Value *value, ValueType type, NodeList *parts) {
    value_take_apart_as(translator, value, type, false, parts);
}

static void put_options_together(Translator *translator, Value *choice, Node *const **parts) {
    Builder *ir = translator->ir;
    Node *tag = *(*parts)++;
    choice->list = values_new(translator, choice->type.option_count);
    for (int i = 0; i < choice->list.count; i++) {
        Node *is_chosen = tag->type != TYPE_BOOL
                              ? ir_binary(ir, OP_EQUAL, tag, tag_of(translator, choice->type, i))
                          : i == 1 ? tag
                                   : ir_not(ir, tag);
        const Value *option = value_put_together(translator, type_option(choice->type, i), parts);
        choice->list.items[i] = option_where(translator, option, ir_and(ir, choice->has_payload, is_chosen));
    }
}

const Value *value_put_together(Translator *translator, ValueType type, Node *const **parts) {
    Value *value = value_copy(translator, &(Value){.type = type});
    if (needs_tests(type)) {
        value->has_payload = *(*parts)++;
        value->is_nil = *(*parts)++;
        value->is_true = *(*parts)++;
    }
    value_settle(translator, value);
    if (type.kind == KIND_CHOICE)
        put_options_together(translator, value, parts);
    if (type.kind == KIND_STRING)
        value->number = ir_integer(translator->ir, TYPE_I32, type.capture);
    if (has_number_part(type))
        value->number = *(*parts)++;
    if (type.kind == KIND_MIXED) {
        value->is_integer = *(*parts)++;
        value->integer = *(*parts)++;
    }
    for (int i = 0; i < type.depth; i++)
        value->indices[i] = *(*parts)++;
    return value;
}
