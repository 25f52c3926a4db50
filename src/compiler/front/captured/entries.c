/* Finds a key in a captured table that is not regular. The host has joined the elements of all its rows in
 * one list, and IndexPart describes the index that leads into that. */
#include "compiler/front/captured/captured.h"
#include "compiler/front/numbers/numbers.h"

static int index_part(Translator *translator, int entries, IndexPart part) {
    return capture_regular(translator, (Capture){STEP_INDEX, .parent = entries, .key = part});
}

static Node *load_of_row(Translator *translator, const Value *table, int entries, IndexPart part) {
    return capture_load_integer(translator, index_part(translator, entries, part), table->indices,
                                table->has_payload);
}

/* The places of one row. */
typedef struct Places {
    Node *start, *count;
    Node *exist; /* the others mean nothing where this is false */
} Places;

/* Compares the key at a place of the row with the one that is sought. It is false beyond the row's end. */
static Node *key_is(Translator *translator, int entries, Places row, Node *place, Op op, Node *sought) {
    Builder *ir = translator->ir;
    const int slot = capture_array_slot(translator, index_part(translator, entries, INDEX_KEY));
    Node *is_inside = ir_and(ir, row.exist, ir_binary(ir, OP_INSIDE, place, row.count));
    Node *key = load_slot(translator, slot, is_inside, (Node *[]){ir_binary(ir, OP_ADD, row.start, place)});
    return ir_and(ir, is_inside, ir_binary(ir, op, ir_convert(ir, TYPE_I64, key), sought));
}

/* The last place whose key is at most the one sought. The halving goes by the longest row, so that all
 * elements take the same number of steps. */
static Node *bisect(Translator *translator, int entries, Places row, Node *sought) {
    Builder *ir = translator->ir;
    Node *one = ir_integer(ir, TYPE_I64, 1), *found = ir_integer(ir, TYPE_I64, 0);
    if (!ir->reachable)
        return found;
    Node *first[] = {found, capture_input(translator, INPUT_KEY_COUNT, entries, 0)};
    Node *block = ir_open_block(ir);
    Node *loop = ir_open_loop(ir, first, 2);
    Node *place = loop->region->phis.items[0], *width = loop->region->phis.items[1];
    ir_jump_if(ir, ir_binary(ir, OP_LESS_EQUAL, width, one), block, &place, 1);
    Node *half = ir_binary(ir, OP_SHIFT_RIGHT, width, one);
    Node *middle = ir_binary(ir, OP_ADD, place, half);
    Node *next[] = {
        ir_select(ir, key_is(translator, entries, row, middle, OP_LESS_EQUAL, sought), middle, place),
        ir_binary(ir, OP_SUBTRACT, width, half)};
    ir_jump(ir, loop, next, 2);
    ir_leave(ir);
    ir_close_block(ir, block, &found, 1);
    return found;
}

static ElementLookup search(Translator *translator, int entries, Places row, const Value *key) {
    Builder *ir = translator->ir;
    const Number number = number_of(translator, value_refine(translator, key, MAY_PAYLOAD), "index with");
    Node *source = number.node, *is_exact;
    while (source->op == OP_CONVERT)
        source = source->operands[0];
    source->is_key = true;
    Node *sought = try_integer(translator, number, &is_exact);
    Node *place = bisect(translator, entries, row, sought);
    Node *is_there = key_is(translator, entries, row, place, OP_EQUAL, sought);
    return (ElementLookup){.index = place,
                           .found = ir_and(ir, ir_and(ir, key->has_payload, is_exact), is_there)};
}

ElementLookup look_up_entry(Translator *translator, const Value *table, int entries, const Value *key,
                            const char *owner) {
    Builder *ir = translator->ir;
    const Spacing spacing = capture_at(translator, entries)->signature.form;
    Places row = {.start = ir_integer(ir, TYPE_I64, 0), .exist = table->has_payload};
    if (table->type.depth > 0) {
        row.start = load_of_row(translator, table, entries, INDEX_START);
        row.count = load_of_row(translator, table, entries, INDEX_COUNT);
    } else {
        row.count = capture_input(translator, INPUT_KEY_COUNT, entries, 0);
    }
    ElementLookup lookup;
    if (spacing == SPACING_SORTED) {
        lookup = search(translator, entries, row, key);
    } else {
        Node *first = spacing == SPACING_OWN_FIRST ? load_of_row(translator, table, entries, INDEX_FIRST)
                                                   : capture_input(translator, INPUT_FIRST_KEY, entries, 0);
        lookup = look_up(translator, key, first, row.count, owner);
    }
    lookup.index = ir_binary(ir, OP_ADD, row.start, lookup.index);
    return lookup;
}
