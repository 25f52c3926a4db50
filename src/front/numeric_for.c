/* The numeric `for`. An integer loop never computes a value beyond its limit, so it cannot overflow. Any
 * other adds its step and compares, as the host does. */
#include "front/translator.h"

enum { COUNTER, LIMIT, STEP };

static Node *goes_up(Translator *translator, Node *step) {
    Builder *ir = translator->ir;
    return ir_binary(ir, translator->rules.is_luajit ? OP_LESS_EQUAL : OP_LESS, ir_integer(ir, step->type, 0),
                     step);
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
    Node *fits;
    Node *integer =
        try_integer(translator, (Number){KIND_ROUNDED, whole_limit(translator, limit.node, step)}, &fits);
    Node *is_high = ir_binary(ir, OP_LESS, ir_integer(ir, limit.node->type, 0), limit.node);
    *is_empty = ir_and(ir, ir_not(ir, fits), ir_binary(ir, OP_XOR, is_high, goes_up(translator, step)));
    return ir_select(
        ir, fits, integer,
        ir_select(ir, is_high, ir_integer(ir, TYPE_I64, INT64_MAX), ir_integer(ir, TYPE_I64, INT64_MIN)));
}

Node *for_prepare(Translator *translator, const Value **loop) {
    Builder *ir = translator->ir;
    const bool is_luajit = translator->rules.is_luajit;
    Number first = number_of(translator, loop[COUNTER], "start a 'for' loop at");
    Number limit = number_of(translator, loop[LIMIT], "end a 'for' loop at");
    Number step = number_of(translator, loop[STEP], "step a 'for' loop by");
    Node *is_empty = ir_boolean(ir, false);
    Kind kind = KIND_INTEGER;
    if (kind_is_integer(first.kind) && kind_is_integer(step.kind)) {
        first.node = as_whole(translator, first);
        step.node = as_whole(translator, step);
        if (first.node->type == TYPE_I64)
            limit.node = integer_limit(translator, limit, step.node, &is_empty);
        else if (limit.kind != KIND_INTEGER)
            limit.node = ir_convert(ir, TYPE_F64, whole_limit(translator, limit.node, step.node));
    } else {
        Type type = meeting_type(translator, first, step) == TYPE_F64
                        ? TYPE_F64
                        : meeting_type(translator, limit, limit);
        kind = first.kind == KIND_FLOAT || step.kind == KIND_FLOAT ? KIND_FLOAT : KIND_MIXED;
        first.node = as_float(translator, first, type);
        limit.node = as_float(translator, limit, type);
        step.node = as_float(translator, step, type);
    }
    if (!is_luajit)
        require(translator,
                ir_not(ir, ir_binary(ir, OP_EQUAL, step.node, ir_integer(ir, step.node->type, 0))),
                "'for' step is zero");
    loop[COUNTER] = value_number(translator, kind, first.node);
    loop[LIMIT] = value_number(translator, kind, limit.node);
    loop[STEP] = value_number(translator, kind, step.node);
    /* With a NaN among the floats, Lua 5.4 makes one pass and LuaJIT none. */
    Node *is_past = is_luajit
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
    if (first->type.kind != KIND_INTEGER)
        return value_number(translator, first->type.kind, counter);
    Node *up = goes_up(translator, loop[STEP]->number);
    Node *operands[] = {counter, ir_select(ir, up, first->number, loop[LIMIT]->number),
                        ir_select(ir, up, loop[LIMIT]->number, first->number)};
    return value_integer(translator,
                         ir_make(ir, (Node){OP_BOUNDED, counter->type, .count = 3, .operands = operands}));
}

const Value *for_variable(Translator *translator, const Value **loop, const Value *first) {
    check_registers(translator, loop, first);
    return bounded(translator, loop, first, loop[COUNTER]->number);
}

Node *for_is_done(Translator *translator, const Value **loop) {
    Builder *ir = translator->ir;
    check_registers(translator, loop, loop[COUNTER]);
    Node *counter = loop[COUNTER]->number;
    Node *limit = loop[LIMIT]->number;
    Node *step = loop[STEP]->number;
    if (counter->type != TYPE_I64) {
        Node *next = ir_binary(ir, OP_ADD, counter, step);
        /* The host would go on, where float32 would repeat this pass for ever. */
        if (counter->type == TYPE_F32)
            require_of(translator,
                       ir_or(ir, ir_not(ir, ir_binary(ir, OP_EQUAL, next, counter)),
                             ir_binary(ir, OP_EQUAL, step, ir_float(ir, TYPE_F32, 0))),
                       "the 'for' step is too small to change ", counter,
                       " in float32; count with integers, or use float64");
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
