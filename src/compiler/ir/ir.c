#include "compiler/ir/ir.h"

#include <string.h>

const OpInfo op_table[OP_COUNT] = {
#define OP(name, count, class, rule, gives, takes) \
    {#name, count, CLASS_##class, RULE_##rule, TYPES_##gives, TYPES_##takes},
#include "compiler/ir/ops.def"
#undef OP
};

void module_note(Module *module, const char *text) {
    if (!module->note)
        module->note = text;
    else if (!strstr(module->note, text))
        module->note = arena_format(module->arena, "%s %s", module->note, text);
}

Type type_of_dtype(DType dtype) {
    static const Type types[DTYPE_COUNT + 1] = {
#define DTYPE(constant, name, kind, type, least, greatest, computed, ...) TYPE_##computed,
#include "base/dtypes.def"
    };
    return types[dtype];
}

const char *nearest_half_symbol(DType half) {
    return half == DTYPE_FLOAT16 ? "nearest_float16" : "nearest_bfloat16";
}

bool is_nearest_half(const Node *node, DType half) {
    return node->op == OP_MATH && strcmp(node->symbol, nearest_half_symbol(half)) == 0;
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

/* An element makes its own private arrays anew, but a block's threads keep theirs between segments. */
bool leaves_trace(const Module *module, const Node *node) {
    if (node_class(node) != CLASS_REGION)
        return changes_state(node) && (node->op != OP_STORE || module->is_cooperative ||
                                       module->arrays.items[node->array].space != SPACE_PRIVATE);
    for (const Node *inner = node->region->first; inner; inner = inner->next) {
        if (leaves_trace(module, inner))
            return true;
    }
    return false;
}

int add_shared_vector(Module *module, DType dtype, int64_t size, const char *name) {
    LIST_PUSH(module->arena, module->arrays,
              (ArraySlot){.capture = CAPTURE_OF_FIRST_LOCAL,
                          .dtype = dtype,
                          .rank = 1,
                          .stride = STRIDE_ONE,
                          .name = name,
                          .space = SPACE_SHARED,
                          .shape = {size}});
    return module->arrays.count - 1;
}

int add_private_vector(Module *module, DType dtype, int64_t size, const char *name) {
    const int slot = add_shared_vector(module, dtype, size, name);
    module->arrays.items[slot].space = SPACE_PRIVATE;
    module->arrays.items[slot].is_scratch = !module->is_cooperative;
    return slot;
}

const Node *loop_around(const Node *node) {
    while (node && node->op != OP_LOOP)
        node = node->parent;
    return node;
}

bool is_same_for_launch(const Node *node, int depth) {
    bool is_same = node_class(node) == CLASS_PURE ? depth > 0 : is_constant(node) || node->op == OP_PARAMETER;
    for (int i = 0; i < node->count && is_same; i++)
        is_same = is_same_for_launch(node->operands[i], depth - 1);
    return is_same;
}
