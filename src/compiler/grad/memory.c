/* The accesses of an adjoint, in the forms that the check for races knows from users' code. */
#include "compiler/grad/sweep.h"

#include <string.h>

static const ArraySlot *slot_at(const Builder *builder, int slot) {
    return &builder->function->module->arrays.items[slot];
}

Node *open_guarded(Builder *builder, Node *condition) {
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, condition), block, NULL, 0);
    return block;
}

void close_guarded(Builder *builder, Node *block) {
    ir_jump(builder, block, NULL, 0);
    ir_close_block(builder, block, NULL, 0);
}

Node *memory_load(Builder *builder, int slot, Node *guard, Node *const *indices) {
    const ArraySlot *array = slot_at(builder, slot);
    return ir_load_afresh(builder, slot, type_of_dtype(array->dtype), guard, indices, array->rank);
}

static Node *write(Builder *builder, Node model, Node *guard, Node *value, Node *const *indices) {
    const int rank = slot_at(builder, model.array)->rank;
    Node *operands[2 + MAX_RANK] = {guard, value};
    memcpy(operands + 2, indices, (size_t)rank * sizeof(Node *));
    model.operands = operands;
    model.count = 2 + rank;
    return ir_make(builder, model);
}

void memory_store(Builder *builder, int slot, Node *guard, Node *value, Node *const *indices) {
    Node *block = open_guarded(builder, guard);
    write(builder, (Node){OP_STORE, .array = slot}, ir_boolean(builder, true), value, indices);
    close_guarded(builder, block);
}

Node *memory_atomic(Builder *builder, Atomic atomic, int slot, Node *guard, Node *value,
                    Node *const *indices) {
    Node *block = ir_open_block(builder), *old = ir_integer(builder, value->type, 0);
    ir_jump_if(builder, ir_not(builder, guard), block, &old, 1);
    old = write(builder, (Node){OP_ATOMIC, value->type, .array = slot, .atomic = atomic},
                ir_boolean(builder, true), value, indices);
    ir_jump(builder, block, &old, 1);
    ir_close_block(builder, block, &old, 1);
    return old;
}

/* The check for races takes different indices for different cells, which does not hold of a broadcast array.
 */
void memory_add(Builder *builder, int slot, Node *guard, Node *value, Node *const *indices) {
    const ArraySlot array = *slot_at(builder, slot);
    Node *always = ir_boolean(builder, true);
    value = ir_convert(builder, type_of_dtype(array.dtype), value);
    Node *block = open_guarded(builder, guard);
    if (array.space == SPACE_GLOBAL && !array.may_race)
        memory_atomic(builder, ATOMIC_ADD, slot, always, value, indices);
    else
        memory_store(builder, slot, always,
                     ir_binary(builder, OP_ADD, memory_load(builder, slot, always, indices), value), indices);
    close_guarded(builder, block);
}

Node *memory_switch(Builder *builder, int slot, const char *name, int64_t sample) {
    Module *module = builder->function->module;
    return ir_leaf(builder, OP_PARAMETER, TYPE_I32,
                   module_input(module, INPUT_SWITCH, slot_at(builder, slot)->capture, 0, sample, name));
}
