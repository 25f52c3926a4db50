/* The numeric `for`. An integer loop never computes a value beyond its limit, so it cannot overflow. Any
 * other adds its step and compares, as the host does. */
#include "compiler/front/numbers/numbers.h"

enum { COUNTER, LIMIT, STEP };

static Node *goes_up(Translator *translator, Node *step) {
    Builder *ir = translator->ir;
    return ir_binary(ir, translator->rules.host->allows_zero_step ? OP_LESS_EQUAL : OP_LESS,
                     ir_integer(ir, step->type, 0), step);
}

/* a `op` b when the loop goes up, else b `op` a. */
static Node *ordered(Translator *translator, Op op, Node *step, Node *a, Node *b) {
    Builder *ir = translator->ir;
    return ir_select(ir, goes_up(translator, step), ir_binary(ir, op, a, b), ir_binary(ir, op, b, a));
}

static Node *whole_limit(Translator *translator, Node *limit, Node *step) {
    Builder *ir = translator->ir;
    return ir_select(ir, goes_up(translator, step), ir_unary(ir, OP_FLOOR, limit),
                     ir_unary(ir, OP_CEIL, limit));
}

/* A float limit beyond the integers is clipped to them, or leaves the loop empty. NaN counts as very low. */
static Node *integer_limit(Translator *translator, Number limit, Node *step, Node **is_empty) {
    Builder *ir = translator->ir;
    if (limit.kind == KIND_INTEGER)
        return limit.node;
    Node *up = goes_up(translator, step), *fits_up, *fits_down;
    Node *below =
        try_integer(translator, (Number){KIND_ROUNDED, ir_unary(ir, OP_FLOOR, limit.node)}, &fits_up);
    Node *above =
        try_integer(translator, (Number){KIND_ROUNDED, ir_unary(ir, OP_CEIL, limit.node)}, &fits_down);
    Node *fits = ir_select(ir, up, fits_up, fits_down);
    Node *is_high = ir_binary(ir, OP_LESS, ir_integer(ir, limit.node->type, 0), limit.node);
    *is_empty = ir_and(ir, ir_not(ir, fits), ir_binary(ir, OP_XOR, is_high, up));
    Node *clipped =
        ir_select(ir, is_high, ir_integer(ir, TYPE_I64, INT64_MAX), ir_integer(ir, TYPE_I64, INT64_MIN));
    return ir_select(ir, fits, ir_select(ir, up, below, above), clipped);
}

/* Only float64 data gives the limit a say in the counter's precision. */
static Precision counter_precision(Translator *translator, Number first, Number limit, Number step) {
    ValueType type = type_including(translator, (ValueType){0}, value_of_number(translator, first));
    const Value *stepping = value_of_number(translator, step);
    type = type_including(translator, type_including(translator, type, stepping),
                          value_of_number(translator, first));
    if (limit.origin == ORIGIN_FLOAT64 || (type.number_type == TYPE_F32 && !suits_float32(translator, limit)))
        return (Precision){TYPE_F64, ORIGIN_FLOAT64};
    return (Precision){type.number_type, type.origin};
}

Node *for_prepare(Translator *translator, const Value **loop) {
    Builder *ir = translator->ir;
    Number first = number_of(translator, loop[COUNTER], "start a 'for' loop at");
    Number limit = number_of(translator, loop[LIMIT], "end a 'for' loop at");
    Number step = number_of(translator, loop[STEP], "step a 'for' loop by");
    Node *is_empty = ir_boolean(ir, false);
    Number counter = {KIND_INTEGER};
    if (kind_is_integer(first.kind) && kind_is_integer(step.kind)) {
        first.node = as_whole(translator, first);
        step.node = as_whole(translator, step);
        limit = mixed_as_float(translator, limit);
        if (first.node->type == TYPE_I64)
            limit.node = integer_limit(translator, limit, step.node, &is_empty);
        else if (limit.kind != KIND_INTEGER)
            limit.node = ir_convert(ir, TYPE_F64, whole_limit(translator, limit.node, step.node));
    } else {
        const Precision precision = counter_precision(translator, first, limit, step);
        counter = number_float(precision, NULL);
        if (first.kind != KIND_FLOAT && step.kind != KIND_FLOAT) {
            counter = as_mixed(translator, first, precision);
            counter.follows_captures &= may_be_all_integers(step.kind, step.follows_captures);
            counter.is_integer =
                ir_and(ir, counter.is_integer, as_mixed(translator, step, precision).is_integer);
        }
        first.node = as_float(translator, first, precision.type);
        limit.node = as_float(translator, limit, precision.type);
        step.node = as_float(translator, step, precision.type);
    }
    if (!translator->rules.host->allows_zero_step)
        require(translator,
                ir_not(ir, ir_binary(ir, OP_EQUAL, step.node, ir_integer(ir, step.node->type, 0))),
                "'for' step is zero");
    Node *const nodes[] = {[COUNTER] = first.node, [LIMIT] = limit.node, [STEP] = step.node};
    for (int i = COUNTER; i <= STEP; i++) {
        counter.node = nodes[i];
        counter.is_present = NULL;
        loop[i] = value_of_number(translator, counter);
    }
    Node *is_past = translator->rules.host->nan_empties_loop
                        ? ir_not(ir, ordered(translator, OP_LESS_EQUAL, step.node, first.node, limit.node))
                        : ordered(translator, OP_LESS, step.node, limit.node, first.node);
    return ir_or(ir, is_empty, is_past);
}

/* Only code that no Lua compiler makes could have anything else in the loop's registers. */
static void check_registers(Translator *translator, const Value **loop, const Value *first) {
    if (!kind_is_number(first->type.kind) || !type_equal(first->type, loop[COUNTER]->type) ||
        !type_equal(first->type, loop[LIMIT]->type) || !type_equal(first->type, loop[STEP]->type))
        refuse(translator, "cannot read the function's bytecode: a 'for' loop is malformed");
}

static const Value *bounded(Translator *translator, const Value **loop, const Value *first, Node *counter) {
    Builder *ir = translator->ir;
    if (first->type.kind != KIND_INTEGER) {
        Number number = number_in(first);
        number.node = counter;
        if (number.kind == KIND_MIXED)
            number.integer = ir_convert(ir, translator->rules.integer_type, counter);
        return value_of_number(translator, number);
    }
    Node *up = goes_up(translator, loop[STEP]->number);
    Node *operands[] = {counter, ir_select(ir, up, first->number, loop[LIMIT]->number),
                        ir_select(ir, up, loop[LIMIT]->number, first->number)};
    return value_integer(translator,
                         ir_make(ir, (Node){OP_BOUNDED, counter->type, .count = 3, .operands = operands}));
}

const Value *for_variable(Translator *translator, const Value **loop, const Value *first) {
    Builder *ir = translator->ir;
    check_registers(translator, loop, first);
    Node *counter = loop[COUNTER]->number;
    /* A loop that may count in integers is run in floats, which must then be exact. */
    const bool may_round = first->type.kind == KIND_MIXED && counter->type != translator->rules.integer_type;
    translator->needs_exact_kinds |= may_round && first->type.follows_captures;
    if (may_round)
        require_of(
            translator,
            ir_or(ir, ir_not(ir, first->is_integer),
                  ir_is_within(ir, counter, whole_limit_of(counter->type) - 1)),
            "the 'for' variable ", counter,
            " has too many digits for a loop that may count in floats; start it and step it by integers");
    return bounded(translator, loop, first, counter);
}

Node *for_is_done(Translator *translator, const Value **loop) {
    Builder *ir = translator->ir;
    check_registers(translator, loop, loop[COUNTER]);
    Node *counter = loop[COUNTER]->number;
    Node *limit = loop[LIMIT]->number;
    Node *step = loop[STEP]->number;
    if (counter->type != TYPE_I64) {
        Node *next = ir_binary(ir, OP_ADD, counter, step);
        /* The host would go on, where float32 would repeat this iteration for ever. */
        if (counter->type == TYPE_F32)
            require_of(translator,
                       ir_or(ir, ir_not(ir, ir_binary(ir, OP_EQUAL, next, counter)),
                             ir_binary(ir, OP_EQUAL, step, ir_float(ir, TYPE_F32, 0))),
                       "the 'for' step is too small to change ", counter,
                       " in float32; count with integers, or give the option float = \"float64\"");
        return ir_not(ir, ordered(translator, OP_LESS_EQUAL, step, next, limit));
    }
    if (is_integer(step, 1) || is_integer(step, -1))
        return ordered(translator, OP_LESS_EQUAL, step, limit, counter);
    Node *left = ir_select(ir, goes_up(translator, step), ir_binary(ir, OP_SUBTRACT, limit, counter),
                           ir_binary(ir, OP_SUBTRACT, counter, limit));
    return ir_binary(ir, OP_BELOW, left, ir_unary(ir, OP_ABS, step));
}

const Value *for_next(Translator *translator, const Value **loop, const Value *first) {
    check_registers(translator, loop, first);
    return bounded(translator, loop, first,
                   ir_binary(translator->ir, OP_ADD, loop[COUNTER]->number, loop[STEP]->number));
}
