/* Converting Lua values to C types: in an assignment, and in the initializers of a new aggregate. The writes
 * come in LuaJIT's order, which shows where an initializer refers to its own target. Which initializers there
 * are may depend on data, so each write has a condition. */
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/strings/strings.h"

/* Scalars */

/* LuaJIT's versions and targets agree only on what fits 32 bits, and then keep the low ones. */
static void require_defined(Translator *translator, const CType *type, Number number) {
    const int64_t most = type->dtype == DTYPE_UINT32 ? UINT32_MAX : INT32_MAX;
    Node *is_above = compare_numbers(translator, OP_LESS,
                                     number_in(value_whole(translator, (int64_t)INT32_MIN - 1)), number);
    Node *is_below =
        compare_numbers(translator, OP_LESS, number, number_in(value_whole(translator, most + 1)));
    require_of(
        translator, ir_and(translator->ir, is_above, is_below), "converting ", number.node,
        arena_format(translator->arena, " to '%s' is undefined; bring it within 32 bits first", type->name));
}

static const Value *run_cast(Translator *translator, DType dtype, const Value *number) {
    const Value *cast = value_builtin(translator, dtype_table[dtype].name);
    return values_at(translator, call_value(translator, cast, values_one(translator, number)), 0);
}

const Value *convert_to_scalar(Translator *translator, const CType *type, const Value *value) {
    refuse_foreign_cdata(translator, value);
    if (type->dtype == DTYPE_BOOL && !(value->type.may & ~MAY_BOOLEAN))
        return value;
    if (type->dtype != DTYPE_FLOAT64 || value->type.may != MAY_PAYLOAD || !kind_is_number(value->type.kind)) {
        const char *action = arena_format(translator->arena, "set a C '%s' to", type->name);
        const Value *number = value_number_option(value);
        const Values options = value_options(translator, value);
        for (int i = 0; i < options.count; i++) {
            if (options.items[i] != number)
                require_may(translator, options.items[i], MAY_NIL | MAY_BOOLEAN, action);
        }
        require_may(translator, value, ~(unsigned)MAY_NIL, action);
        const Value *bit =
            value_either(translator, value->is_true, value_whole(translator, 1), value_whole(translator, 0));
        number = number ? value_of_number(translator, number_in(number)) : bit;
        value = value->type.may & MAY_BOOLEAN ? value_either(translator, value->has_payload, number, bit)
                                              : number;
    }
    if (dtype_table[type->dtype].is_integer)
        require_defined(translator, type, number_in(value));
    return type->dtype == DTYPE_FLOAT64 || !translator->ir->reachable
               ? value
               : run_cast(translator, type->dtype, value);
}

static const Value *zero_of(Translator *translator, const CType *type) {
    return type->dtype == DTYPE_BOOL ? value_boolean(translator, ir_boolean(translator->ir, false))
                                     : value_whole(translator, 0);
}

/* Parts */

static bool never_holds(Translator *translator, Node *condition) {
    return !translator->ir->reachable || translator->is_abandoned ||
           is_integer(ir_known(translator->ir, condition), 0);
}

static Key key_at(Translator *translator, const Value *aggregate, int64_t place) {
    return key_of(translator, key_of_part(translator, aggregate_type(translator, aggregate), place));
}

/* A part may also be missing on a path that no element takes, so this is no refusal. */
static void require_intact(Translator *translator, bool is_intact) {
    require(translator, ir_boolean(translator->ir, is_intact),
            "the fields of these gpu.records no longer match their C type; make the records anew");
}

static const Value *part_at(Translator *translator, const Value *aggregate, int64_t place) {
    const Value *part = table_field(translator, aggregate, key_at(translator, aggregate, place));
    const CType *type = ctype_part(aggregate_type(translator, aggregate), place);
    if (ctype_is_aggregate(type))
        require_intact(translator, aggregate_type(translator, part) == type);
    return value_refine(translator, part, ~(unsigned)MAY_NIL);
}

static void store_part(Translator *translator, const Value *target, int64_t place, const Value *value,
                       Node *when) {
    const CType *owner = aggregate_type(translator, target), *type = ctype_part(owner, place);
    if (never_holds(translator, when))
        return;
    refuse_unsupported(translator, type,
                       owner->kind == CTYPE_STRUCT ? owner->members[place].name.bytes : type->name);
    if (type->kind != CTYPE_SCALAR) {
        store_aggregate(translator, part_at(translator, target, place), value, when);
        return;
    }
    value =
        convert_to_scalar(translator, type, value_either(translator, when, value, zero_of(translator, type)));
    table_write(translator, target, key_at(translator, target, place), value, when);
}

static void copy_part(Translator *translator, const Value *target, int64_t place, const Value *source,
                      Node *when);

/* With no source, it writes zeros. The source is nil where the condition fails, which guards its loads. */
static void copy_parts(Translator *translator, const Value *target, const Value *source, Node *when) {
    const CType *type = aggregate_type(translator, target);
    for (int64_t place = 0; !never_holds(translator, when) && place < type->count; place++) {
        if (ctype_part(type, place)->kind != CTYPE_UNSUPPORTED)
            copy_part(translator, target, place,
                      source ? part_at(translator, value_or_nil(translator, source, when, NULL), place)
                             : NULL,
                      when);
    }
}

static void copy_part(Translator *translator, const Value *target, int64_t place, const Value *source,
                      Node *when) {
    const CType *type = ctype_part(aggregate_type(translator, target), place);
    if (never_holds(translator, when) || type->kind == CTYPE_UNSUPPORTED)
        return;
    if (type->kind == CTYPE_SCALAR)
        table_write(translator, target, key_at(translator, target, place),
                    source ? source : zero_of(translator, type), when);
    else
        copy_parts(translator, part_at(translator, target, place), source, when);
}

/* A single initializer fills a whole array. */
static void repeat_first(Translator *translator, const Value *array, Node *when) {
    for (int64_t place = 1;
         place < aggregate_type(translator, array)->count && !never_holds(translator, when); place++)
        copy_part(translator, array, place, part_at(translator, array, 0), when);
}

static void require_room(Translator *translator, const CType *type, Node *has_more) {
    require(translator, ir_not(translator->ir, has_more),
            arena_format(translator->arena, "too many initializers for '%s'", type->name));
}

/* Tables */

/* The list of a table starts at 0 if that key is there and otherwise at 1, and ends at the first nil. */
typedef struct Initializers {
    const Value *table;
    Node *starts_at_zero;
    Node *goes_on; /* whether the one that was last read is in the list */
} Initializers;

static const Value *raw_field(Translator *translator, const Value *table, const Value *key) {
    return value_or_nil(translator, table_get(translator, table, key), table->has_payload, NULL);
}

static Node *is_present(Translator *translator, const Value *value) {
    return value_is(translator, value, ~MAY_NIL);
}

static Initializers initializers_in(Translator *translator, const Value *table, Node *when) {
    const Value *first = raw_field(translator, table, value_whole(translator, 0));
    return (Initializers){.table = table, .starts_at_zero = is_present(translator, first), .goes_on = when};
}

static const Value *read_initializer(Translator *translator, Initializers *list, int64_t place) {
    Case cases[2];
    for (int first = 0; first < 2; first++) {
        Node *applies = first == 0 ? list->starts_at_zero : ir_not(translator->ir, list->starts_at_zero);
        const bool is_read = !never_holds(translator, ir_and(translator->ir, applies, list->goes_on));
        cases[first] = (Case){
            applies, is_read ? raw_field(translator, list->table, value_whole(translator, first + place))
                             : translator->nil};
    }
    const Value *value = value_select(translator, cases, 2);
    list->goes_on = ir_and(translator->ir, list->goes_on, is_present(translator, value));
    return value_refine(translator, value, ~(unsigned)MAY_NIL);
}

static void store_list(Translator *translator, const Value *array, const Value *table, Node *when) {
    Builder *ir = translator->ir;
    const CType *type = aggregate_type(translator, array);
    Initializers list = initializers_in(translator, table, when);
    Node *is_single = ir_boolean(ir, false);
    for (int64_t place = 0; place < type->count; place++) {
        Node *has_previous = list.goes_on;
        const Value *value = read_initializer(translator, &list, place);
        store_part(translator, array, place, value, list.goes_on);
        if (place == 1)
            is_single = ir_and(ir, has_previous, ir_not(ir, list.goes_on));
        copy_part(translator, array, place, NULL, ir_and(ir, when, ir_not(ir, list.goes_on)));
    }
    if (type->is_variable)
        require(translator, ir_or(ir, list.goes_on, ir_not(ir, when)),
                "a table leaves the rest of an array of variable length undefined; give it every element");
    read_initializer(translator, &list, type->count);
    require_room(translator, type, list.goes_on);
    repeat_first(translator, array, is_single);
}

/* Names only count in a table that has no list. */
static void store_fields(Translator *translator, const Value *target, const Value *table, Node *when) {
    Builder *ir = translator->ir;
    const CType *type = aggregate_type(translator, target);
    copy_parts(translator, target, NULL, when);
    Initializers list = initializers_in(translator, table, when);
    Node *by_name = when;
    for (int64_t place = 0; place < type->count; place++) {
        const Value *value = read_initializer(translator, &list, place);
        store_part(translator, target, place, value, list.goes_on);
        by_name = place == 0 ? ir_and(ir, when, ir_not(ir, list.goes_on)) : by_name;
        if (never_holds(translator, by_name))
            continue;
        value = raw_field(translator, table, key_of_part(translator, type, place));
        store_part(translator, target, place, value_refine(translator, value, ~(unsigned)MAY_NIL),
                   ir_and(ir, by_name, is_present(translator, value)));
    }
}

/* Aggregates */

/* Arrays that only happen to have one size are refused, since LuaJIT may copy their bytes. */
static bool can_copy(Translator *translator, const CType *to, const CType *from) {
    if (to->kind != from->kind || to->is_variable || from->is_variable || to->size != from->size)
        return false;
    if (to->kind == CTYPE_STRUCT || to->raw_id == from->raw_id)
        return to->raw_id == from->raw_id;
    const CType *own = to->element, *other = from->element;
    if (own->kind != CTYPE_SCALAR || other->kind != CTYPE_SCALAR || own->dtype != other->dtype)
        refuse(translator, "a kernel cannot copy a '%s' to a '%s'; copy the elements one by one", from->name,
               to->name);
    return own->is_const || !other->is_const;
}

void store_aggregate(Translator *translator, const Value *target, const Value *source, Node *when) {
    Builder *ir = translator->ir;
    if (never_holds(translator, when))
        return;
    const CType *type = aggregate_type(translator, target);
    require_intact(translator, type != NULL);
    if (!type)
        return;
    refuse_captured(translator, target);
    refuse_foreign_cdata(translator, source);
    const char *action = arena_format(translator->arena, "set a C '%s' to", type->name);
    require_may(translator, value_either(translator, when, source, target), MAY_PAYLOAD, action);
    const Values options = value_options(translator, source);
    for (int i = 0; i < options.count; i++) {
        const Value *option = option_where(translator, options.items[i], when);
        const CType *from = aggregate_type(translator, option);
        if (never_holds(translator, option->has_payload))
            continue;
        if (type->kind == CTYPE_ARRAY && value_is_string(translator, option))
            refuse(translator, "a kernel cannot copy a string to a C array; store its bytes one by one");
        if (option_is_table(translator, option))
            (type->kind == CTYPE_ARRAY ? store_list : store_fields)(translator, target, option,
                                                                    option->has_payload);
        else if (from && can_copy(translator, type, from))
            copy_parts(translator, target, option, option->has_payload);
        else if (from)
            require(translator, ir_not(ir, option->has_payload),
                    arena_format(translator->arena, "cannot convert '%s' to '%s'", from->name, type->name));
        else
            require_may(translator, option, MAY_NIL, action);
    }
}

/* Making */

/* It stops counting beyond the limit, and takes an empty struct for one. */
static int64_t count_scalars(const CType *type) {
    if (type->kind == CTYPE_ARRAY)
        return type->count * count_scalars(type->element);
    int64_t count = 0;
    for (int64_t place = 0; type->kind == CTYPE_STRUCT && place < type->count && count <= MAX_FIELDS; place++)
        count += count_scalars(type->members[place].type);
    return count > 0 ? count : 1;
}

static const Value *make_zeroed(Translator *translator, const CType *type, const Digest *name) {
    Object *object = object_new(translator, OBJECT_AGGREGATE, type);
    object->name = name ? *name : object->name;
    for (int64_t place = 0; place < type->count; place++) {
        const CType *part = ctype_part(type, place);
        const Digest own = name_within(object->name, place, 0);
        if (part->kind != CTYPE_UNSUPPORTED)
            object_set(translator, object, key_of(translator, key_of_part(translator, type, place)),
                       part->kind == CTYPE_SCALAR ? zero_of(translator, part)
                                                  : make_zeroed(translator, part, &own));
    }
    return value_of_object(translator, object);
}

/* Each length is a type of its own, so that only arrays of one length merge. */
static const CType *with_length(Translator *translator, const CType *type, const Value *length) {
    Node *is_exact;
    const Node *count = fix_value(
        translator,
        try_integer(translator, number_of(translator, length, "give a C array's length as"), &is_exact));
    if (!count || count->integer < 1 || count->integer > INT32_MAX)
        refuse(translator,
               "the length of a C array that a kernel makes must be at least 1, and the same for every "
               "element; make it as long as the longest");
    CType *sized =
        RECALL(translator, CType, name_within(name_within((Digest){0}, type->id, -1002), count->integer, 0));
    *sized = *type;
    sized->count = count->integer;
    sized->size = count->integer * type->element->size;
    return sized;
}

/* Whether a lone initializer is for the whole aggregate, and not for its first part. */
static bool is_for_whole(const Translator *translator, const CType *type, const Value *option) {
    const CType *own = aggregate_type(translator, option);
    return option_is_table(translator, option) || (own && own->raw_id == type->raw_id) ||
           (type->kind == CTYPE_ARRAY && value_is_string(translator, option));
}

static void initialize_from_one(Translator *translator, const Value *made, const Value *value) {
    const CType *type = aggregate_type(translator, made);
    const Values options = value_options(translator, value);
    Values others = values_new(translator, options.count);
    others.count = 0;
    Node *is_for_part = ir_boolean(translator->ir, true);
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        if (!is_for_whole(translator, type, option)) {
            others.items[others.count++] = option;
            continue;
        }
        store_aggregate(translator, made, value_refine(translator, option, MAY_PAYLOAD), option->has_payload);
        is_for_part = ir_and(translator->ir, is_for_part, ir_not(translator->ir, option->has_payload));
    }
    if (others.count == 0 && value->type.may == MAY_PAYLOAD)
        return;
    if (type->count == 0)
        require_room(translator, type, is_for_part);
    else
        store_part(translator, made, 0,
                   others.count == options.count ? value : value_with_options(translator, value, others),
                   is_for_part);
    if (type->kind == CTYPE_ARRAY)
        repeat_first(translator, made, is_for_part);
}

const Value *aggregate_new(Translator *translator, const CType *type, Values arguments) {
    require_makeable(translator, type);
    if (arguments.given)
        refuse(translator,
               "the number of initializers of '%s' depends on the path taken; assign them to locals first",
               type->name);
    if (type->is_variable) {
        type = with_length(translator, type, values_at(translator, arguments, 0));
        arguments = values_after(translator, arguments, 1);
    }
    if (type->count > MAX_FIELDS || count_scalars(type) > MAX_FIELDS)
        refuse(translator,
               "cdata that a kernel makes can have at most %d numbers; use gpu.private, or make it outside "
               "the function",
               MAX_FIELDS);
    const Value *made = make_zeroed(translator, type, NULL);
    if (arguments.count == 1) {
        initialize_from_one(translator, made, values_at(translator, arguments, 0));
        return made;
    }
    require_room(translator, type, ir_boolean(translator->ir, arguments.count > type->count));
    for (int i = 0; i < arguments.count && i < type->count; i++)
        store_part(translator, made, i, values_at(translator, arguments, i),
                   ir_boolean(translator->ir, true));
    return made;
}
