/* Walks a function's graph, making a region for each label and branch. Types and code come from the same
 * walk. Functions that return a block mean: this comes next, in the same region. That keeps long chains of
 * code off the C stack. */
#include "compiler/front/control/flow.h"

#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/numbers.h"

Values save_live(Translator *translator, Frame *frame, const Block *block) {
    Values values = values_new(translator, frame->prototype->register_count);
    values.count = 0;
    for (int index = 0; index < frame->prototype->register_count; index++) {
        if (register_in(&block->live, index))
            values.items[values.count++] = frame->registers[index];
    }
    return values;
}

void restore_live(Frame *frame, const Block *block, Values values) {
    for (int index = 0, next = 0; index < frame->prototype->register_count; index++)
        frame->registers[index] = register_in(&block->live, index) ? values.items[next++] : NULL;
}

/* A local that a closure refers to on one path must be in a variable on all of them. */
Values carry_live(Translator *translator, Frame *frame, const Block *block) {
    locals_close(translator, frame, block_closes_from(frame->prototype, block));
    for (int index = 0; frame->prototype->children.count > 0 && index < frame->prototype->list_register;
         index++) {
        if (register_in(&block->open, index))
            local_share(translator, frame, index);
    }
    return save_live(translator, frame, block);
}

void name_after_local(const Frame *frame, const Block *block, int index, const Value *value) {
    const Prototype *prototype = frame->prototype;
    Node *node = !value ? NULL : value->number ? value->number : value->is_true;
    if (!node || node->op != OP_PHI)
        return;
    const Code *code = &prototype->codes.items[block->first];
    bool is_counter = code->opcode == CODE_FOR_VARIABLE && code->target == index;
    const char *name = is_counter ? code->name : prototype_local_name(prototype, index, code->pc);
    node->name = name ? name : node->name;
}

static void translate_from(Translator *translator, Frame *frame, const Block *block);

/* Labels */

static void open_labels(Translator *translator, Frame *frame, const BlockList *blocks) {
    for (int i = blocks->count - 1; i >= 0; i--) {
        Label *label = &frame->labels[blocks->items[i]->order];
        label->join = join_open(translator);
        label->join->before.values = save_live(translator, frame, blocks->items[i]);
        label->join->has_registers = true;
    }
}

/* Translates `inner` and each labelled block but the last, which it returns if anything reaches it. */
static const Block *close_labels(Translator *translator, Frame *frame, const BlockList *blocks,
                                 const Block *inner) {
    for (int i = 0; i < blocks->count; i++) {
        translate_from(translator, frame, inner);
        Label *label = &frame->labels[blocks->items[i]->order];
        Values joined;
        inner = join_close(translator, label->join, &joined) ? blocks->items[i] : NULL;
        if (!inner)
            continue;
        restore_live(frame, inner, joined);
        for (int index = 0; index < frame->prototype->register_count; index++)
            name_after_local(frame, inner, index, frame->registers[index]);
    }
    return inner;
}

/* Branches */

static const Block *go_to(Translator *translator, Frame *frame, const Block *from, const Block *to) {
    if (to->latch == from)
        repeat_loop(translator, frame->labels[to->order].loop);
    else if (to->is_labelled)
        join_add(translator, frame->labels[to->order].join, carry_live(translator, frame, to));
    else
        return to;
    return NULL;
}

static Node *jump_condition(Translator *translator, Frame *frame, const Code *code) {
    const Value **loop = &frame->registers[code->target];
    if (code->opcode == CODE_BRANCH) {
        refuse_optional_index(translator, frame, code);
        Node *holds = frame_test(translator, frame, code);
        return code->expected ? holds : ir_not(translator->ir, holds);
    }
    for (int i = 0; i < 3; i++)
        loop[i] = local_read(translator, frame, code->target + i);
    if (code->opcode == CODE_FOR_TEST)
        return for_is_done(translator, loop);
    Node *is_empty = for_prepare(translator, loop);
    frame->registers[code->first] = loop[0];
    return is_empty;
}

/* Narrows what the tested register may be, on the path where the jump is or is not taken. */
static void learn_from(Translator *translator, Frame *frame, const Code *code, bool taken) {
    if (code->opcode != CODE_BRANCH || code->a.kind != OPERAND_REGISTER)
        return;
    unsigned may = MAY_TRUTHY;
    if (code->operation == OPERATOR_EQUAL && code->b.kind == OPERAND_NIL)
        may = MAY_NIL;
    else if (code->operation == OPERATOR_EQUAL && code->b.kind == OPERAND_BOOLEAN)
        may = code->b.boolean ? MAY_TRUE : MAY_FALSE;
    else if (code->operation != OPERATOR_TRUTH)
        return;
    const Value **held = &frame->registers[code->a.index];
    /* A metatype's __eq may find cdata equal to nil. */
    const bool proves = code->operation == OPERATOR_TRUTH || taken != code->expected || !*held ||
                        !may_be_cdata(translator, *held);
    if (*held && !is_shared_local(translator, *held) && proves)
        *held = value_refine(translator, *held, taken == code->expected ? may : ~may);
}

/* The arm of an `if` is the one that leaves farthest, or else the smaller. So the way round a loop, and a
 * chain of `elseif`s, stay in one region. */
static bool nests_taken(const Frame *frame, const Block *block) {
    const Block *taken = block->taken;
    const Block *next = block->next;
    if (taken->is_labelled && next->is_labelled)
        return frame->labels[taken->order].join->block->id < frame->labels[next->order].join->block->id;
    return taken->is_labelled || (!next->is_labelled && taken->weight < next->weight);
}

static const Block *translate_branch(Translator *translator, Frame *frame, const Block *block,
                                     const Code *code) {
    Builder *ir = translator->ir;
    Node *condition = ir_known(ir, jump_condition(translator, frame, code));
    if (!ir->reachable)
        return NULL;
    bool taken = is_integer(condition, 1);
    if (is_constant(condition) && block->loop && block->taken->loop != block->next->loop)
        frame->labels[block->loop->order].loop->has_known_exit = true;
    if (!is_constant(condition)) {
        const size_t size = (size_t)frame->prototype->register_count * sizeof(Value *);
        const Value **saved = arena_copy(translator->arena, frame->registers, size);
        const Store store = store_save(translator);
        const Position position = ir->position;
        taken = nests_taken(frame, block);
        ir_open_if(ir, taken ? condition : ir_not(ir, condition));
        learn_from(translator, frame, code, taken);
        translate_from(translator, frame,
                       go_to(translator, frame, block, taken ? block->taken : block->next));
        ir_leave(ir);
        frame->registers = saved;
        translator->store = store;
        ir->position = position;
        taken = !taken;
    }
    learn_from(translator, frame, code, taken);
    return go_to(translator, frame, block, taken ? block->taken : block->next);
}

static const Block *translate_block(Translator *translator, Frame *frame, const Block *block) {
    const Code *jump = NULL;
    for (int index = block->first; index < block->end; index++) {
        const Code *code = &frame->prototype->codes.items[index];
        frame_visit(translator, frame, index);
        if (code_jumps(code))
            jump = code;
        else if (!translator->is_abandoned)
            frame_execute(translator, frame, code);
        if (translator->is_abandoned)
            ir_make(translator->ir, (Node){.op = OP_UNREACHABLE});
        if (!translator->ir->reachable)
            return NULL;
    }
    open_labels(translator, frame, &block->followers);
    const Block *inner = jump && block->next
                             ? translate_branch(translator, frame, block, jump)
                             : go_to(translator, frame, block, jump ? block->taken : block->next);
    return close_labels(translator, frame, &block->followers, inner);
}

static void translate_from(Translator *translator, Frame *frame, const Block *block) {
    while (block) {
        if (!block->latch) {
            block = translate_block(translator, frame, block);
            continue;
        }
        open_labels(translator, frame, &block->exits);
        translate_loop(translator, frame, block);
        block = close_labels(translator, frame, &block->exits, NULL);
    }
}

void translate_iteration(Translator *translator, Frame *frame, const Block *header) {
    translate_from(translator, frame, translate_block(translator, frame, header));
}

void frame_run(Translator *translator, Frame *frame) {
    const BlockList *blocks = &frame->graph->blocks;
    frame->labels = ARENA_NEW(translator->arena, Label, blocks->count);
    translate_from(translator, frame, blocks->items[0]);
}
