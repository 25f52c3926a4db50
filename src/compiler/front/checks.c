/* The two ways in which a function can be wrong: refused now, or failing for some element at run time. */
#include "compiler/front/frame.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/strings/strings.h"

static const char *where(Translator *translator) {
    return position_chain(translator->arena, translator->ir->position);
}

/* Code under a captured flag that is off, such as `if debug then io.write(x) end`, need not be translated. */
static void fix_flags_that_exclude(Translator *translator) {
    Builder *ir = translator->ir;
    for (int i = 0; translator->restart && !translator->task->takes_any_number && i < ir->facts.count; i++) {
        Node *fact = ir->facts.items[i];
        /* A captured boolean is a parameter of 32 bits that is compared with 0. */
        const Node *flag =
            fact->op == OP_EQUAL && is_integer(fact->operands[1], 0) ? fact->operands[0] : NULL;
        if (flag && flag->op == OP_PARAMETER && flag->type == TYPE_I32 &&
            is_integer(ir_sample(ir, flag), 0) != (fact->truth > 0))
            fix_and_restart(translator, fact);
    }
}

_Noreturn void refuse_because(Translator *translator, const char *reason) {
    fix_flags_that_exclude(translator);
    if (translator->restart && !translator->has_results)
        decide_all_and_restart(translator);
    arena_fail(translator->arena, "%s: %s", where(translator), reason);
}

/* The message's first part must have no flag. */
static void add_message(Translator *translator, Node *condition, FailureMessage message, Node *const *values,
                        int count) {
    Node *operands[2 + MESSAGE_VALUES] = {condition, ir_leaf(translator->ir, OP_ELEMENT, TYPE_I64, 0)};
    MessagePart *parts =
        arena_copy(translator->arena, message.parts, (size_t)message.part_count * sizeof *parts);
    const char *subject = translator->rules.subject;
    parts[0].text =
        arena_format(translator->arena, "%s: %s", subject ? subject : where(translator), parts[0].text);
    message.parts = parts;
    for (int i = 0; i < count; i++)
        operands[2 + i] = values[i];
    ir_make(translator->ir, (Node){OP_CHECK, .count = 2 + count, .operands = operands,
                                   .message = arena_copy(translator->arena, &message, sizeof message)});
}

/* There is one more text than there are values. */
static void add_check(Translator *translator, Node *condition, const char *const *texts, Node *const *values,
                      FailureMessage message) {
    const int count = message.number_count;
    MessagePart parts[RECORD_VALUES + 1];
    Node *numbers[RECORD_VALUES];
    for (int i = 0; i < count; i++) {
        parts[i] = (MessagePart){.text = texts[i], .notation = NOTATION_SHORTEST};
        numbers[i] = before_widening(values[i]);
    }
    parts[count] = (MessagePart){.text = texts[count]};
    message.parts = parts;
    message.part_count = count + 1;
    add_message(translator, condition, message, numbers, count);
}

/* Whether a check is still to be made. One that always fails stays even when unchecked: no code follows
 * it. */
static bool needs_check(Translator *translator, Node *condition) {
    condition = ir_known(translator->ir, condition);
    if (is_constant(condition))
        return !condition->integer;
    if (translator->rules.is_unchecked)
        ir_make(translator->ir, (Node){OP_ASSUME, .count = 1, .operands = &condition});
    return !translator->rules.is_unchecked;
}

void require(Translator *translator, Node *condition, const char *text) {
    if (needs_check(translator, condition))
        add_check(translator, condition, &text, NULL, (FailureMessage){0});
}

void require_of(Translator *translator, Node *condition, const char *before, Node *value, const char *after) {
    if (needs_check(translator, condition))
        add_check(translator, condition, (const char *[]){before, after}, &value,
                  (FailureMessage){.number_count = 1});
}

void require_to_fit(Translator *translator, Node *condition, Node *value, DType dtype) {
    const char *texts[] = {"value ",
                           arena_format(translator->arena, " does not fit in %s", dtype_table[dtype].name)};
    const bool is_float = dtype_table[dtype].is_float;
    if (needs_check(translator, condition))
        add_check(translator, condition, texts, &value,
                  (FailureMessage){.number_count = 1,
                                   .is_of_range = !is_float,
                                   .range_dtype = dtype,
                                   .is_of_rounding = is_float});
}

void require_inside(Translator *translator, Node *condition, const Miss *miss) {
    if (!needs_check(translator, condition))
        return;
    const char *parts[] = {"index ", " out of range ", "..",
                           arena_format(translator->arena, " (%s)", miss->owner)};
    add_check(translator, condition, parts, (Node *[]){miss->key, miss->first, miss->last},
              (FailureMessage){.number_count = 3});
}

void raise_unless(Translator *translator, Node *condition, const char *text, Node *value) {
    add_check(translator, condition, (const char *[]){text, ""}, &value,
              (FailureMessage){.number_count = value != NULL});
}

void raise_built(Translator *translator, Node *condition, FailureMessage message, NodeList values) {
    add_message(translator, condition, message, values.items, values.count);
}

/* In `a[b[i]]`, the error names the read that went wrong first. `text` is for a key that is nil for another
 * reason, or that ends a longer chain of reads than is followed. */
static void require_found(Translator *translator, Node *condition, const Miss *miss, const char *text,
                          int depth) {
    if (!miss || depth == 0) {
        require(translator, condition, text);
        return;
    }
    require_found(translator, miss->has_key, miss->key_miss, text, depth - 1);
    require_inside(translator, condition, miss);
}

static void require_not(Translator *translator, const Value *value, unsigned may, const char *action,
                        const char *type) {
    if (!(value->type.may & may))
        return;
    enum { MAX_READS = 4 };
    const char *name = value->name ? arena_format(translator->arena, " ('%s')", value->name) : "";
    require_found(translator, value_is(translator, value, ~may), may == MAY_NIL ? value->miss : NULL,
                  arena_format(translator->arena, "attempt to %s a %s value%s", action, type, name),
                  MAX_READS);
}

const Value *require_may(Translator *translator, const Value *value, unsigned allowed, const char *action) {
    if (!(value->type.may & ~allowed))
        return value;
    require_not(translator, value, MAY_NIL & ~allowed, action, "nil");
    require_not(translator, value, MAY_BOOLEAN & ~allowed, action, "boolean");
    const Values options = value_options(translator, value);
    for (int i = 0; i < options.count; i++)
        require_not(translator, options.items[i], MAY_PAYLOAD & ~allowed, action,
                    value_type_name(translator, options.items[i]));
    return value_refine(translator, value, allowed);
}

void fail_for_type(Translator *translator, const Value *value, const char *action) {
    require_may(translator, value, 0, action);
    ir_make(translator->ir, (Node){.op = OP_UNREACHABLE});
}
