#include "compiler/ir/ir.h"

#include "compiler/ir/evaluate.h"

#include <string.h>

const OpInfo op_table[OP_COUNT] = {
#define OP(name, count, class, rule) {#name, count, CLASS_##class, RULE_##rule},
#include "compiler/ir/ops.def"
#undef OP
};

static void choose_range(const Module *module, Input *input, int64_t sample) {
    const int64_t short_list = (int64_t)1 << 22;
    const int64_t large = (int64_t)1 << 30;
    const int64_t huge = (int64_t)1 << 50;
    switch (input->kind) {
    case INPUT_SIZE:
    case INPUT_KEY_COUNT:
    case INPUT_EXTENT:
    case INPUT_COUNT:
        input->min = sample > 0 && !module->takes_any_number;
        input->max = sample <= SMALL_LIMIT ? SMALL_LIMIT : sample <= large ? large : huge;
        /* Then `t * (#list - 1) + 1` is exact in float32, also where `t` was clamped to an integer. */
        if (input->kind == INPUT_KEY_COUNT && sample <= short_list)
            input->max = short_list;
        break;
    case INPUT_FIRST_KEY:
        if (sample >= -SMALL_LIMIT && sample <= SMALL_LIMIT) {
            input->min = -SMALL_LIMIT;
            input->max = SMALL_LIMIT;
        }
        break;
    default: break;
    }
}

int module_input(Module *module, InputKind kind, int capture, int dimension, int64_t sample,
                 const char *name) {
    const int key[] = {(int)kind, capture, dimension};
    const int found = index_find_or_add(module->arena, &module->input_index,
                                        hash_bytes((Digest){0}, key, sizeof key), module->inputs.count);
    if (found < module->inputs.count)
        return found;
    Input input = {kind, capture, dimension, .is_whole = true, .min = INT64_MIN, .max = INT64_MAX};
    choose_range(module, &input, sample);
    LIST_PUSH(module->arena, module->inputs, (InputSlot){input, sample, name});
    return module->inputs.count - 1;
}

void module_note(Module *module, const char *text) {
    if (!module->note)
        module->note = text;
    else if (!strstr(module->note, text))
        module->note = arena_format(module->arena, "%s %s", module->note, text);
}

Word input_as(const Input *input, int64_t bits, Type type) {
    const Type from = input->is_whole || !type_is_float(type) ? TYPE_I64 : TYPE_F64;
    return evaluate(OP_CONVERT, type, from, NULL, &(Word){bits});
}

Type type_of_dtype(DType dtype) {
    switch (dtype) {
    case DTYPE_FLOAT32: return TYPE_F32;
    case DTYPE_FLOAT64: return TYPE_F64;
    case DTYPE_BOOL: return TYPE_BOOL;
    default: return dtype_table[dtype].max > INT32_MAX ? TYPE_I64 : TYPE_I32;
    }
}

DType dtype_of_type(Type type) {
    static const DType dtypes[] = {DTYPE_NONE,  DTYPE_BOOL,    DTYPE_INT32,
                                   DTYPE_INT64, DTYPE_FLOAT32, DTYPE_FLOAT64};
    return dtypes[type];
}

const Node *without_bounds(const Node *node) {
    while (node->op == OP_BOUNDED)
        node = node->operands[0];
    return node;
}

int phi_input_count(const Node *phi) {
    return phi->parent->region->jumps.count + (phi->parent->op == OP_LOOP);
}

Node *phi_input(const Node *phi, int index) {
    const Node *owner = phi->parent;
    if (owner->op == OP_LOOP && index-- == 0)
        return owner->operands[phi->integer];
    return owner->region->jumps.items[index]->operands[phi->integer];
}

Node *node_following(const Node *node) {
    if (node_class(node) == CLASS_REGION && node->region->first)
        return node->region->first;
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

void node_link(Node *node, Node *parent, Node *before) {
    Region *region = parent->region;
    node->parent = parent;
    node->next = before;
    node->previous = before ? before->previous : region->last;
    *(node->previous ? &node->previous->next : &region->first) = node;
    *(before ? &before->previous : &region->last) = node;
}

void node_unlink(Node *node) {
    Region *region = node->parent->region;
    *(node->previous ? &node->previous->next : &region->first) = node->next;
    *(node->next ? &node->next->previous : &region->last) = node->previous;
}

bool node_is_within(const Node *node, const Node *region) {
    while (node && node != region)
        node = node->parent;
    return node != NULL;
}

bool node_is_in_loop(const Node *node) {
    while (node && node->op != OP_LOOP)
        node = node->parent;
    return node != NULL;
}
