/* Operators and calls on cdata. Unlike a table's, a metatype's __eq and __lt are asked about any other
 * operand, even nil or the same object, and __lt never stands in for __le. */
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"

static Values operate_action(Translator *translator, const void *operation, Values operands) {
    const Value *a = operands.items[0], *b = operands.items[operands.count - 1];
    return values_one(translator, operate(translator, *(const Operator *)operation, a, b));
}

static bool has_event(Translator *translator, const Value *value, const char *event) {
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++) {
        const CType *type = aggregate_type(translator, options.items[i]);
        if (options.items[i]->type.kind == KIND_CTYPE ||
            (type && metatype_event(translator, type, event)->type.may != MAY_NIL))
            return true;
    }
    return false;
}

/* Whether the way that the operator takes may differ between the things that the value may be. */
static bool is_uncertain(const Translator *translator, const Value *value) {
    if (value->type.kind == KIND_CHOICE && !aggregate_type(translator, value))
        return true;
    return value->type.kind > KIND_MIXED && value->type.may != MAY_PAYLOAD;
}

/* `==` compares addresses, and an aggregate has that of its first part. Those of captures are real, so they
 * need no descent. */
static const Value *innermost_at_start(Translator *translator, const Value *value) {
    const CType *type = aggregate_type(translator, value);
    if (!type || value->type.kind == KIND_AGGREGATE || type->count == 0 ||
        !ctype_is_aggregate(ctype_part(type, 0)) ||
        (type->kind == CTYPE_STRUCT && type->members[0].offset > 0))
        return value;
    const Value *first = table_get(translator, value, key_of_part(translator, type, 0));
    return innermost_at_start(translator, value_refine(translator, first, MAY_PAYLOAD));
}

/* A table on the left is asked first, except in a comparison. One on the right never is. */
static const Value *handler_for(Translator *translator, Operator operation, const Value *a, const Value *b) {
    const char *event = operator_event(operation);
    const bool asks_left = !operator_compares(operation) || aggregate_type(translator, a);
    const Value *first = asks_left ? metamethod_of(translator, a, event) : translator->nil;
    if (!(first->type.may & MAY_NIL) || !aggregate_type(translator, b))
        return first;
    return value_either(translator, first->is_nil, metamethod_of(translator, b, event),
                        value_refine(translator, first, ~(unsigned)MAY_NIL));
}

static void refuse_operand(Translator *translator, Operator operation, const Value *value,
                           const Value *other) {
    const CType *type = aggregate_type(translator, value), *other_type = aggregate_type(translator, other);
    const Kind kind = value->type.kind;
    refuse_foreign_cdata(translator, value);
    if (kind == KIND_CTYPE && !(operation == OPERATOR_EQUAL && other->type.kind == KIND_NONE))
        refuse(translator, "a kernel can call a ctype, but not apply an operator to it; use ffi.istype");
    if (!operator_compares(operation) && (kind == KIND_ARRAY || kind == KIND_RECORDS || kind == KIND_FOREIGN))
        (void)number_of(translator, value, "combine cdata with");
    const bool is_for_pointers = operation == OPERATOR_ADD || operation == OPERATOR_SUBTRACT ||
                                 operation == OPERATOR_LESS || operation == OPERATOR_LESS_EQUAL;
    if (type && type->kind == CTYPE_ARRAY && is_for_pointers &&
        !(other_type && other_type->kind == CTYPE_STRUCT))
        refuse(translator, "a kernel cannot use a C array as a pointer; keep an index into it");
}

const Value *operate_on_cdata(Translator *translator, Operator operation, const Value *a, const Value *b) {
    const bool is_unary = operator_is_unary(operation), is_equality = operation == OPERATOR_EQUAL;
    const bool may_be_alike = (may_be_cdata(translator, a) && may_be_cdata(translator, b)) ||
                              !is_integer(ir_and(translator->ir, value_has_type(translator, a, "table"),
                                                 value_has_type(translator, b, "table")),
                                          0);
    if (is_equality && !may_be_alike && !has_event(translator, a, "__eq") &&
        !has_event(translator, b, "__eq"))
        return value_boolean(translator, apply_test(translator, operation, a, b));
    if (is_uncertain(translator, a) || is_uncertain(translator, b))
        return values_at(translator,
                         fork_on(translator, is_unary ? values_one(translator, a) : VALUES(translator, a, b),
                                 is_uncertain(translator, a) ? 0 : 1, operate_action, &operation),
                         0);
    refuse_operand(translator, operation, a, b);
    refuse_operand(translator, operation, b, a);
    const Value *handler =
        operator_is_bitwise(operation) ? translator->nil : handler_for(translator, operation, a, b);
    if (handler->type.may == MAY_NIL && is_equality)
        return value_boolean(translator, apply_test(translator, operation, innermost_at_start(translator, a),
                                                    innermost_at_start(translator, b)));
    if (handler->type.may == MAY_NIL) {
        fail_for_type(translator, may_be_cdata(translator, a) ? a : b, operator_action(operation));
        return translator->nil;
    }
    /* Only a build that gives tables a __len passes the operand twice. */
    if (operation == OPERATOR_LENGTH && !translator->rules.host->tables_have_len)
        b = translator->nil;
    const Value *result = values_at(translator, call_value(translator, handler, VALUES(translator, a, b)), 0);
    return operator_compares(operation) ? value_boolean(translator, value_is(translator, result, MAY_TRUTHY))
                                        : result;
}

Values call_ctype(Translator *translator, const Value *ctype, Values arguments) {
    ctype = require_may(translator, ctype, MAY_PAYLOAD, "call");
    const CType *type = ctype_in(translator, ctype);
    const Value *handler = metatype_event(translator, type, "__new");
    if (handler->type.may == MAY_NIL)
        return values_one(translator, aggregate_new(translator, type, arguments));
    if (arguments.count > MAX_FIELDS)
        refuse(translator, "a chain of __new has a loop");
    return call_value(translator, handler,
                      values_joined(translator, values_one(translator, ctype), arguments));
}
