/* `a[i] = x`, where `a[i]` is a row of an array. As on the host, the elements of a list or of another row are
 * copied, and a number fills the row. */
#include "compiler/front/access.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/objects.h"

static Node *length_as_integer(Translator *translator, const Value *length) {
    return as_integer(translator, number_in(length));
}

/* A copy in a loop would read what it has just written. Two rows of one view are the same or apart. */
static void refuse_overlap(Translator *translator, const Value *row, const Value *source) {
    const Host *host = translator->host;
    const int to = row->type.capture, from = source->type.capture;
    if (is_local_array(to) || is_local_array(from) || capture_same(translator, to, from))
        return;
    const ArrayLayout first = host->layout(host->context, to), second = host->layout(host->context, from);
    if (first.memory && first.memory == second.memory && first.lowest < second.lowest + second.span &&
        second.lowest < first.lowest + first.span)
        refuse(translator,
               "a kernel cannot copy a row between two views that overlap; copy its elements through locals");
}

static void copy_in_loop(Translator *translator, const Value *row, const Value *source, Node *size) {
    Builder *ir = translator->ir;
    Node *zero = ir_integer(ir, TYPE_I64, 0), *one = ir_integer(ir, TYPE_I64, 1);
    Node *done = ir_open_block(ir);
    Node *loop = ir_open_loop(ir, &zero, 1);
    Node *counter = loop->region->phis.items[0];
    translator->epoch++;
    ir_jump_if(ir, ir_binary(ir, OP_LESS_EQUAL, size, counter), done, NULL, 0);
    Node *bounds[] = {counter, zero, ir_binary(ir, OP_SUBTRACT, size, one)};
    Node *index = ir_make(ir, (Node){OP_BOUNDED, TYPE_I64, .count = 3, .operands = bounds});
    Node *next = ir_binary(ir, OP_ADD, index, one);
    const Value *key = value_integer(translator, next), *element = source;
    if (source->type.kind == KIND_ARRAY)
        element = element_at(translator, source, index, ir_boolean(ir, true));
    else if (source->type.kind == KIND_TABLE)
        element = table_get(translator, source, key);
    assign_at(translator, row, index, element);
    ir_jump(ir, loop, &next, 1);
    ir_leave(ir);
    ir_close_block(ir, done, NULL, 0);
}

/* All elements are read before any is written, since they may come from the row itself. */
static void copy_own_list(Translator *translator, const Value *row, const Value *list, Node *length) {
    Builder *ir = translator->ir;
    const int count = is_constant(length) ? (int)length->integer : table_keys(translator, list).count;
    const Values elements = values_new(translator, count);
    for (int i = 0; i < count; i++) {
        elements.items[i] = table_get(translator, list, value_whole(translator, i + 1));
        const Values options = value_options(translator, elements.items[i]);
        for (int k = 0; k < options.count; k++) {
            if (options.items[k]->type.kind == KIND_ARRAY &&
                capture_at(translator, row->type.capture)->signature.rank > row->type.depth + 1)
                refuse(translator, "a kernel cannot store a list of rows at once; assign them one by one");
        }
    }
    for (int i = 0; i < count; i++) {
        Node *index = ir_integer(ir, TYPE_I64, i);
        Node *done = ir_open_block(ir);
        ir_jump_if(ir, ir_binary(ir, OP_LESS_EQUAL, length, index), done, NULL, 0);
        if (ir->reachable)
            assign_at(translator, row, index, elements.items[i]);
        ir_jump(ir, done, NULL, 0);
        ir_close_block(ir, done, NULL, 0);
    }
}

static Values assign_action(Translator *translator, const void *context, Values operands) {
    (void)context;
    assign_row(translator, operands.items[0], operands.items[1]);
    return (Values){0};
}

void assign_row(Translator *translator, const Value *row, const Value *source) {
    if (source->type.kind == KIND_CHOICE) {
        fork_on(translator, VALUES(translator, row, source), 1, assign_action, NULL);
        return;
    }
    Node *size = length_as_integer(translator, length_of_other(translator, row)), *length = size;
    const bool is_table = option_is_table(translator, source);
    if (is_table || source->type.kind == KIND_ARRAY) {
        source = require_may(translator, source, MAY_PAYLOAD, "store");
        length = length_as_integer(translator, is_table ? table_length(translator, source)
                                                        : length_of_other(translator, source));
        const char *name = capture_at(translator, row->type.capture)->name;
        require_of(
            translator, ir_binary(translator->ir, OP_EQUAL, length, size), "a list of ", length,
            arena_format(translator->arena, " does not have the length of a row of '%s'%s", name,
                         is_integer(length, 0) ? "; give named fields as a list, such as {v.x, v.y}" : ""));
    }
    if (source->type.kind == KIND_ARRAY)
        refuse_overlap(translator, row, source);
    if (!translator->ir->reachable)
        return;
    if (is_table && source->type.kind == KIND_OBJECT)
        copy_own_list(translator, row, source, length);
    else
        copy_in_loop(translator, row, source, size);
}
