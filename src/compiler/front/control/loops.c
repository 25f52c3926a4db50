/* A loop is translated with the types that its variables have on entry. If an iteration ends with wider ones,
 * or with other objects or fields, its code is thrown away and made again with those. What a loop comes to is
 * remembered, and only ever widens, so nested loops settle in few attempts. */
#include "compiler/front/control/flow.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/meeting.h"

/* A loop that keeps growing is better unrolled, and in the end it must be. */
enum { GROWTHS_WORTH_UNROLLING = 4, MAX_GROWTHS = 40 };
/* A tree doubles in each attempt, and an inner loop may be written out for each field, so those stop sooner.
 */
enum { MAX_GROWING_EXTENT = 4 * MAX_FIELDS, MAX_GROWING_NODES = 400000 };

static bool is_carried(const Block *header, int index) {
    return register_in(&header->live, index) && register_in(&header->assigned, index) &&
           !register_in(&header->open, index);
}

/* The registers that the loop assigns, and then the generator's state; or else the other live registers. */
static Values registers_of(Translator *translator, const Loop *loop, bool are_carried) {
    const int count = loop->frame->prototype->register_count;
    Values values = values_new(translator, count + 1);
    values.count = 0;
    for (int index = 0; index < count; index++) {
        if (register_in(&loop->header->live, index) && is_carried(loop->header, index) == are_carried)
            values.items[values.count++] = loop->frame->registers[index];
    }
    if (are_carried)
        values.items[values.count++] = translator->store.random;
    return values;
}

static const Code *first_code(const Loop *loop) {
    return &loop->frame->prototype->codes.items[loop->header->first];
}

static void open_meeting(Translator *translator, Loop *loop) {
    const Digest name = name_within(loop->instance, -1 - loop->header->order, translator->attempt);
    const int count = registers_of(translator, loop, true).count;
    loop->meeting = meeting_new(translator, loop->entry.store, count, &name);
    meeting_pin(translator, loop->meeting, registers_of(translator, loop, false), true, NULL, 0);
    if (first_code(loop)->opcode != CODE_FOR_VARIABLE)
        return;
    /* A counter has the type of its limit and step, whatever it had when an outer loop was last tried. */
    int counter = 0;
    for (int index = 0; index < first_code(loop)->target; index++)
        counter += is_carried(loop->header, index);
    if (is_carried(loop->header, first_code(loop)->target))
        loop->meeting->variables[counter]->type = (ValueType){0};
}

/* A field that is the same constant in every object, such as a size, can still steer the translation. */
static bool stays_constant(const Slot *slot, const Value *value) {
    if (!slot->owner || slot->is_pinned || !value_is_plain_number(value) || !is_constant(value->number))
        return false;
    return slot->constant ? value_is_same_number(slot->constant, value) : slot->type.may == 0;
}

/* Gives whether the slot had to change. */
static bool widen(Translator *translator, Slot *slot, const Value *value) {
    if (value->type.may == 0)
        return false;
    const Slot before = *slot;
    slot->constant = stays_constant(slot, value) ? value : NULL;
    slot->type = type_including(translator, slot->type, value);
    return !type_equal(slot->type, before.type) || !slot->constant != !before.constant;
}

/* The size of what the loop carries, apart from the types of its numbers. */
static int extent_of(const Meeting *meeting) {
    int extent = meeting->slots.count;
    for (int i = 0; i < meeting->slots.count; i++)
        extent += meeting->slots.items[i]->type.option_count;
    return extent;
}

static Values arrive(Translator *translator, Loop *loop) {
    Meeting *meeting = loop->meeting;
    const int growth = meeting->growth;
    const Values values = meeting_arrive(translator, meeting, registers_of(translator, loop, true));
    loop->has_widened = loop->has_new_cells || meeting->growth != growth;
    for (int i = 0; i < values.count; i++)
        loop->has_widened |= widen(translator, meeting->slots.items[i], values.items[i]);
    return values;
}

static NodeList parts_of(Translator *translator, const Meeting *meeting, Values values) {
    NodeList parts = {0};
    for (int i = 0; i < values.count; i++) {
        if (!meeting->slots.items[i]->constant)
            value_take_apart(translator, values.items[i], meeting->slots.items[i]->type, &parts);
    }
    return parts;
}

static void note_growth(Translator *translator, Loop *loop, bool has_more_fields) {
    loop->growths++;
    if (loop->growths == GROWTHS_WORTH_UNROLLING)
        ask_to_unroll(translator, loop, false);
    const bool is_costly = extent_of(loop->meeting) > MAX_GROWING_EXTENT ||
                           translator->ir->function->node_count - loop->first_node > MAX_GROWING_NODES;
    const int allowed = is_costly ? GROWTHS_WORTH_UNROLLING : MAX_GROWTHS;
    if (loop->growths >= allowed && has_more_fields && !ask_to_unroll(translator, loop, true))
        refuse(translator,
               "this loop keeps adding fields or tables, which would need real allocation; give it "
               "bounds that are constants, or use gpu.private");
}

void repeat_loop(Translator *translator, Loop *loop) {
    if (!loop->node) {
        join_add(translator, loop->next_iteration, carry_live(translator, loop->frame, loop->header));
        return;
    }
    Meeting *meeting = loop->meeting;
    const int extent = extent_of(meeting), slot_count = meeting->slots.count;
    loop->has_new_cells = meeting_add_changes(translator, meeting, loop->head);
    const Values values = arrive(translator, loop);
    if (extent_of(meeting) > extent)
        note_growth(translator, loop, meeting->slots.count > slot_count);
    if (loop->has_widened) {
        ir_make(translator->ir, (Node){.op = OP_UNREACHABLE});
        return;
    }
    NodeList parts = parts_of(translator, meeting, values);
    watch_progress(translator, loop->node, &parts, first_code(loop)->opcode == CODE_FOR_VARIABLE);
    ir_jump(translator->ir, loop->node, parts.items, parts.count);
}

static void begin_iteration(Translator *translator, Loop *loop) {
    const Meeting *meeting = loop->meeting;
    Frame *frame = loop->frame;
    Node *const *phis = loop->node->region->phis.items;
    const Values values = values_new(translator, meeting->slots.count);
    for (int i = 0; i < values.count; i++) {
        const Slot *slot = meeting->slots.items[i];
        values.items[i] = slot->constant ? slot->constant : value_put_together(translator, slot->type, &phis);
        if (slot->key.kind == KEY_STRING && kind_is_number(slot->type.kind) && !slot->constant)
            values.items[i]->number->name = translator->module->strings.items[slot->key.bits].bytes;
    }
    meeting_depart(translator, meeting, values);
    int variable = 0;
    for (int index = 0; index < frame->prototype->register_count; index++) {
        if (!is_carried(loop->header, index))
            continue;
        frame->registers[index] = values.items[meeting->variables[variable++]->index];
        name_after_local(frame, loop->header, index, frame->registers[index]);
    }
    translator->store.random = values.items[meeting->variables[variable]->index];
    loop->head = store_save(translator);
    translator->epoch++;
}

/* Gives whether the code can stay. */
static bool attempt(Translator *translator, Loop *loop) {
    Builder *ir = translator->ir;
    if (!loop->meeting || loop->has_new_cells)
        open_meeting(translator, loop);
    loop->has_new_cells = false;
    const NodeList parts = parts_of(translator, loop->meeting, arrive(translator, loop));
    if (!ir->reachable)
        return true;
    loop->node = ir_open_loop(ir, parts.items, parts.count);
    loop->has_widened = false;
    begin_iteration(translator, loop);
    translate_iteration(translator, loop->frame, loop->header);
    ir_leave(ir);
    if (translator->is_abandoned ? !loop->is_given_up : !loop->has_widened)
        return true;
    translator->is_abandoned = loop->is_given_up = false;
    ir_discard_loop(ir, loop->node);
    loop->node = NULL;
    restore_live(loop->frame, loop->header, loop->entry.values);
    translator->store = loop->entry.store;
    return false;
}

void translate_loop(Translator *translator, Frame *frame, const Block *header) {
    Loop loop = {.outer = translator->loop,
                 .frame = frame,
                 .header = header,
                 .instance = frame->instance,
                 .first_node = translator->ir->function->node_count};
    loop.entry.values = carry_live(translator, frame, header);
    loop.entry.store = store_save(translator);
    translator->loop = frame->labels[header->order].loop = &loop;
    while (!try_unrolling(translator, &loop) && !attempt(translator, &loop))
        continue;
    translator->loop = loop.outer;
}
