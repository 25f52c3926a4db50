/* Indexing and operators on any values, as the host's VM does them. A metatable is nearly always known at
 * translation, so its metamethod is simply inlined. Where a value may be of several types, or may lack a
 * field, the code forks. */
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/strings.h"

enum { MAX_CHAIN = 100 };

const Value *metatable_of(Translator *translator, const Value *value) {
    const Values options = value_options(translator, value);
    CaseList cases = {0};
    Node *has_one = ir_boolean(translator->ir, false);
    bool all_have = true;
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const Value *metatable = translator->nil;
        if (option_is_table(translator, option))
            metatable = table_field(translator, option, METATABLE_KEY);
        else if (aggregate_type(translator, option))
            metatable = metatype_of(translator, aggregate_type(translator, option));
        all_have = all_have && metatable != translator->nil;
        if (metatable == translator->nil)
            continue;
        LIST_PUSH(translator->arena, cases, (Case){option->has_payload, metatable});
        has_one = ir_or(translator->ir, has_one, option->has_payload);
    }
    return value_or_nil(translator, value_select(translator, cases.items, cases.count),
                        all_have ? value->has_payload : has_one, NULL);
}

const Value *metamethod_of(Translator *translator, const Value *value, const char *event) {
    const Value *metatable = value_narrow(translator, metatable_of(translator, value));
    if (metatable->type.kind == KIND_NONE)
        return translator->nil;
    const Value *handler = table_get(translator, metatable, value_text(translator, event));
    return value_narrow(translator, value_or_nil(translator, handler, metatable->has_payload, NULL));
}

static bool is_nil(const Value *value) {
    return value->type.may == MAY_NIL;
}

bool value_is_function(const Translator *translator, const Value *value) {
    return value->type.kind != KIND_NONE && strcmp(value_type_name(translator, value), "function") == 0;
}

static bool is_cdata(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_CTYPE || aggregate_type(translator, value);
}

/* A choice among tables, or among aggregates of one type, is treated as one, and any other by a fork. */
static bool needs_fork(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_CHOICE && !value_is_table(translator, value) &&
           !aggregate_type(translator, value);
}

static const Value *first_of(const Translator *translator, Values values) {
    return values_at(translator, values, 0);
}

/* Indexing */

enum { OBJECT, KEY, HANDLER, VALUE };

static Values index_action(Translator *translator, const void *depth, Values operands) {
    return values_one(translator, index_within(translator, operands.items[OBJECT], operands.items[KEY],
                                               *(const int *)depth));
}

static Values run_index_handler(Translator *translator, const void *depth, Values operands) {
    const Value *handler = operands.items[HANDLER], *key = operands.items[KEY];
    if (handler->type.kind == KIND_CHOICE && !value_is_table(translator, handler))
        return fork_on(translator, operands, HANDLER, run_index_handler, depth);
    if (!value_is_function(translator, handler))
        return values_one(translator, index_within(translator, handler, key, *(const int *)depth + 1));
    const Values results = call_value(translator, handler, VALUES(translator, operands.items[OBJECT], key));
    return values_one(translator, first_of(translator, results));
}

static void refuse_long_chain(Translator *translator, int depth) {
    if (depth >= MAX_CHAIN)
        refuse(translator, "a chain of __index or __newindex tables is too long, or has a loop");
}

static const Value *index_table(Translator *translator, const Value *table, const Value *key, int depth) {
    Builder *ir = translator->ir;
    const Value *own = table_get(translator, table, key);
    if (is_integer(value_is(translator, own, MAY_NIL), 0) || translator->rules.is_library)
        return own;
    /* Tables that surely lack the key are passed over, so that a class adds no code to a list's reads. */
    const Value *handler = metamethod_of(translator, table, "__index");
    for (; handler->type.may == MAY_PAYLOAD && value_is_table(translator, handler) &&
           is_nil(table_get(translator, handler, key));
         handler = metamethod_of(translator, table, "__index")) {
        refuse_long_chain(translator, ++depth);
        table = handler;
    }
    if (is_nil(handler))
        return own;
    Join *fork = join_open(translator);
    if (fork_enter(translator, fork, ir_or(ir, value_is(translator, own, ~MAY_NIL), handler->is_nil)))
        fork_leave(translator, fork,
                   values_one(translator, handler->type.may & MAY_NIL
                                              ? own
                                              : value_refine(translator, own, ~(unsigned)MAY_NIL)));
    if (fork_enter(translator, fork, ir_boolean(ir, true))) {
        handler = value_refine(translator, handler, ~(unsigned)MAY_NIL);
        fork_leave(translator, fork,
                   run_index_handler(translator, &depth, VALUES(translator, table, key, handler)));
    }
    return first_of(translator, fork_close(translator, fork));
}

const Value *index_within(Translator *translator, const Value *object, const Value *key, int depth) {
    refuse_long_chain(translator, depth);
    if (is_cdata(translator, object))
        return index_cdata(translator, object, key, depth);
    if (needs_fork(translator, object) ||
        (key->type.kind == KIND_CHOICE && !value_is_table(translator, object)))
        return first_of(translator,
                        fork_on(translator, VALUES(translator, object, key),
                                needs_fork(translator, object) ? OBJECT : KEY, index_action, &depth));
    if (!value_is_table(translator, object))
        return index_other(translator, object, key);
    object = require_may(translator, object, MAY_PAYLOAD, "index");
    return translator->ir->reachable ? index_table(translator, object, key, depth) : translator->nil;
}

const Value *index_value(Translator *translator, const Value *object, const Value *key) {
    return index_within(translator, object, key, 0);
}

/* Assigning */

static Values assign_action(Translator *translator, const void *depth, Values operands);

static Values run_newindex_handler(Translator *translator, const void *depth, Values operands) {
    const Value *handler = operands.items[HANDLER], *key = operands.items[KEY],
                *value = operands.items[VALUE];
    const int deeper = *(const int *)depth + 1;
    if (handler->type.kind == KIND_CHOICE)
        return fork_on(translator, operands, HANDLER, run_newindex_handler, depth);
    if (value_is_function(translator, handler))
        call_value(translator, handler, VALUES(translator, operands.items[OBJECT], key, value));
    else
        assign_action(translator, &deeper, VALUES(translator, handler, key, translator->nil, value));
    return (Values){0};
}

static Values assign_action(Translator *translator, const void *depth, Values operands) {
    Builder *ir = translator->ir;
    const Value *object = operands.items[OBJECT], *key = operands.items[KEY], *value = operands.items[VALUE];
    refuse_long_chain(translator, *(const int *)depth);
    if (needs_fork(translator, object))
        return fork_on(translator, operands, OBJECT, assign_action, depth);
    if (is_cdata(translator, object)) {
        assign_cdata(translator, object, key, value, *(const int *)depth);
        return (Values){0};
    }
    if (!value_is_table(translator, object)) {
        if (key->type.kind == KIND_CHOICE)
            return fork_on(translator, operands, KEY, assign_action, depth);
        assign_element(translator, object, key, value);
        return (Values){0};
    }
    object = require_may(translator, object, MAY_PAYLOAD, "index");
    const Value *handler = metamethod_of(translator, object, "__newindex");
    if (is_nil(handler)) {
        table_set(translator, object, key, value);
        return (Values){0};
    }
    Node *is_present = value_is(translator, table_get(translator, object, key), ~MAY_NIL);
    Join *fork = join_open(translator);
    if (fork_enter(translator, fork, ir_or(ir, is_present, handler->is_nil))) {
        table_set(translator, object, key, value);
        fork_leave(translator, fork, (Values){0});
    }
    if (fork_enter(translator, fork, ir_boolean(ir, true))) {
        handler = value_refine(translator, handler, ~(unsigned)MAY_NIL);
        fork_leave(translator, fork,
                   run_newindex_handler(translator, depth, VALUES(translator, object, key, handler, value)));
    }
    return fork_close(translator, fork);
}

void assign_within(Translator *translator, const Value *object, const Value *key, const Value *value,
                   int depth) {
    assign_action(translator, &depth, VALUES(translator, object, key, translator->nil, value));
}

void assign_value(Translator *translator, const Value *object, const Value *key, const Value *value) {
    assign_within(translator, object, key, value, 0);
}

/* Operators */

static const struct {
    const char *event, *action;
} operators[] = {
    [OPERATOR_ADD] = {"__add", "perform arithmetic on"},
    [OPERATOR_SUBTRACT] = {"__sub", "perform arithmetic on"},
    [OPERATOR_MULTIPLY] = {"__mul", "perform arithmetic on"},
    [OPERATOR_MODULO] = {"__mod", "perform arithmetic on"},
    [OPERATOR_POWER] = {"__pow", "perform arithmetic on"},
    [OPERATOR_DIVIDE] = {"__div", "perform arithmetic on"},
    [OPERATOR_FLOOR_DIVIDE] = {"__idiv", "perform arithmetic on"},
    [OPERATOR_AND] = {"__band", "perform bitwise operation on"},
    [OPERATOR_OR] = {"__bor", "perform bitwise operation on"},
    [OPERATOR_XOR] = {"__bxor", "perform bitwise operation on"},
    [OPERATOR_SHIFT_LEFT] = {"__shl", "perform bitwise operation on"},
    [OPERATOR_SHIFT_RIGHT] = {"__shr", "perform bitwise operation on"},
    [OPERATOR_SHIFT_SIGNED] = {"__sar", "perform bitwise operation on"},
    [OPERATOR_NEGATE] = {"__unm", "perform arithmetic on"},
    [OPERATOR_COMPLEMENT] = {"__bnot", "perform bitwise operation on"},
    [OPERATOR_LENGTH] = {"__len", "get length of"},
    [OPERATOR_EQUAL] = {"__eq", "compare"},
    [OPERATOR_LESS] = {"__lt", "compare"},
    [OPERATOR_LESS_EQUAL] = {"__le", "compare"},
    [OPERATOR_CONCATENATE] = {"__concat", "concatenate"},
};

const char *operator_event(Operator operation) {
    return operators[operation].event;
}

const char *operator_action(Operator operation) {
    return operators[operation].action;
}

bool needs_dispatch(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_CHOICE || option_is_table(translator, value) ||
           is_cdata(translator, value);
}

bool operator_compares(Operator operation) {
    return operation >= OPERATOR_EQUAL && operation <= OPERATOR_LESS_EQUAL;
}

bool operator_is_unary(Operator operation) {
    return operation >= OPERATOR_NEGATE && operation <= OPERATOR_LENGTH;
}

bool operator_is_bitwise(Operator operation) {
    return (operation >= OPERATOR_AND && operation <= OPERATOR_SHIFT_SIGNED) ||
           operation == OPERATOR_COMPLEMENT;
}

/* Nil where the host would run none. */
static const Value *handler_for(Translator *translator, Operator operation, const Value *a, const Value *b) {
    const HostRules *rules = translator->rules.host;
    if ((operation == OPERATOR_LENGTH && !rules->tables_have_len) ||
        (operator_is_bitwise(operation) && rules->has_bit_library))
        return translator->nil;
    const Value *first = metamethod_of(translator, a, operators[operation].event);
    const bool needs_both = operator_compares(operation) &&
                            !(operation == OPERATOR_EQUAL ? rules->equates_any_pair : rules->orders_any_pair);
    if (needs_both ? is_nil(first) : !(first->type.may & MAY_NIL))
        return first;
    const Value *second = metamethod_of(translator, b, operators[operation].event);
    if (needs_both)
        return value_or_nil(translator, first, apply_test(translator, OPERATOR_EQUAL, first, second), NULL);
    return value_either(translator, first->is_nil, second,
                        value_refine(translator, first, ~(unsigned)MAY_NIL));
}

static const Value *run_handler(Translator *translator, Operator operation, const Value *handler,
                                const Value *a, const Value *b) {
    handler = value_refine(translator, handler, ~(unsigned)MAY_NIL);
    const Value *result = first_of(translator, call_value(translator, handler, VALUES(translator, a, b)));
    return operator_compares(operation) ? value_boolean(translator, value_is(translator, result, MAY_TRUTHY))
                                        : result;
}

static const Value *operate_raw(Translator *translator, Operator operation, const Value *a, const Value *b) {
    if (operation == OPERATOR_LENGTH)
        return value_is_table(translator, a)
                   ? table_length(translator, require_may(translator, a, MAY_PAYLOAD, "get length of"))
                   : length_of_other(translator, a);
    if (operation != OPERATOR_EQUAL && (value_is_table(translator, a) || value_is_table(translator, b))) {
        fail_for_type(translator, value_is_table(translator, a) ? a : b, operators[operation].action);
        return translator->nil;
    }
    if (operation == OPERATOR_CONCATENATE)
        return concatenate(translator, a, b);
    if (operator_compares(operation))
        return value_boolean(translator, apply_test(translator, operation, a, b));
    return operator_is_unary(operation) ? apply_unary(translator, operation, a)
                                        : apply_binary(translator, operation, a, b);
}

/* Without a handler of its own, `a <= b` may still be `not (b < a)`. */
static const Value *operate_unhandled(Translator *translator, Operator operation, const Value *a,
                                      const Value *b) {
    if (operation != OPERATOR_LESS_EQUAL || !translator->rules.host->less_serves_for_le ||
        is_nil(handler_for(translator, OPERATOR_LESS, b, a)))
        return operate_raw(translator, operation, a, b);
    return apply_unary(translator, OPERATOR_NOT, operate(translator, OPERATOR_LESS, b, a));
}

static Values operate_action(Translator *translator, const void *context, Values operands) {
    const Operator operation = *(const Operator *)context;
    const Value *a = operands.items[0];
    return values_one(
        translator, operate(translator, operation, a, operator_is_unary(operation) ? a : operands.items[1]));
}

/* __eq is only asked about two different tables. */
static Node *asks_handler(Translator *translator, Operator operation, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    if (operation != OPERATOR_EQUAL)
        return ir_boolean(ir, true);
    Node *are_tables =
        ir_and(ir, value_has_type(translator, a, "table"), value_has_type(translator, b, "table"));
    return is_integer(are_tables, 0)
               ? are_tables
               : ir_and(ir, are_tables, ir_not(ir, apply_test(translator, operation, a, b)));
}

const Value *operate(Translator *translator, Operator operation, const Value *a, const Value *b) {
    Builder *ir = translator->ir;
    if (may_be_cdata(translator, a) || may_be_cdata(translator, b))
        return operate_on_cdata(translator, operation, a, b);
    if (operation != OPERATOR_EQUAL && (needs_fork(translator, a) || needs_fork(translator, b)))
        return first_of(translator, fork_on(translator, VALUES(translator, a, b),
                                            needs_fork(translator, a) ? 0 : 1, operate_action, &operation));
    Node *asks =
        translator->rules.is_library ? ir_boolean(ir, false) : asks_handler(translator, operation, a, b);
    const Value *handler = is_integer(asks, 0) ? translator->nil : handler_for(translator, operation, a, b);
    Node *is_handled = ir_known(ir, ir_and(ir, asks, value_is(translator, handler, ~MAY_NIL)));
    if (is_constant(is_handled))
        return is_handled->integer ? run_handler(translator, operation, handler, a, b)
                                   : operate_unhandled(translator, operation, a, b);
    Join *fork = join_open(translator);
    if (fork_enter(translator, fork, ir_not(ir, is_handled)))
        fork_leave(translator, fork, values_one(translator, operate_unhandled(translator, operation, a, b)));
    if (fork_enter(translator, fork, ir_boolean(ir, true))) {
        a = value_narrow(translator, a);
        b = value_narrow(translator, b);
        fork_leave(translator, fork,
                   values_one(translator, run_handler(translator, operation, handler, a, b)));
    }
    return first_of(translator, fork_close(translator, fork));
}

const Value *length_of(Translator *translator, const Value *object) {
    return operate(translator, OPERATOR_LENGTH, object, object);
}
