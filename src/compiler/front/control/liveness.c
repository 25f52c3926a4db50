/* Which registers matter where. VMs reuse registers for unrelated variables, so only live ones may be joined.
 */
#include "compiler/front/control/graph.h"

#include <string.h>

enum { SET_WORDS = sizeof(RegisterSet) / sizeof(uint64_t) };

static void add_registers(RegisterSet *set, int first, int count) {
    for (int index = first; index < first + count; index++)
        set->words[index / 64] |= (uint64_t)1 << index % 64;
}

static void add_set(RegisterSet *set, const RegisterSet *other) {
    for (int i = 0; i < SET_WORDS; i++)
        set->words[i] |= other->words[i];
}

static void add_writes(RegisterSet *set, const Prototype *prototype, const Code *code) {
    switch (code->opcode) {
    case CODE_FOR_PREPARE:
        add_registers(set, code->target, 3);
        add_registers(set, code->first, 1);
        break;
    case CODE_FOR_VARIABLE: add_registers(set, code->target + 3, 1); break;
    case CODE_FOR_STEP: add_registers(set, code->target, 1); break;
    default:
        if (code->results == ALL_RESULTS)
            add_registers(set, prototype->list_register, 1);
        else
            add_registers(set, code->target, code->results);
    }
}

static void add_reads(RegisterSet *set, const Prototype *prototype, const Code *code) {
    const Operand *operands[] = {&code->a, &code->b, &code->c};
    for (int i = 0; i < 3; i++) {
        if (operands[i]->kind == OPERAND_REGISTER)
            add_registers(set, operands[i]->index, 1);
    }
    add_registers(set, code->first, code->count);
    if (code->open)
        add_registers(set, prototype->list_register, 1);
    if (code->opcode >= CODE_FOR_VARIABLE && code->opcode <= CODE_FOR_TEST) {
        add_registers(set, code->target, 3);
        add_registers(set, code->first, code->opcode != CODE_FOR_PREPARE);
    }
    const Prototype *child = code->opcode == CODE_CLOSURE ? prototype->children.items[code->child] : NULL;
    for (int i = 0; child && i < child->upvalue_count; i++) {
        const UpvalueSource source = child->upvalue_sources[i];
        add_registers(set, source.index, source.is_register && source.index != code->target);
    }
}

RegisterSet graph_live_before(const Graph *graph, int code) {
    RegisterSet live = graph->kept[code];
    add_reads(&live, graph->prototype, &graph->prototype->codes.items[code]);
    return live;
}

int block_closes_from(const Prototype *prototype, const Block *block) {
    const Code *first = &prototype->codes.items[block->first];
    const bool closes = block->first < block->end && !block->latch && first->opcode == CODE_CLOSE;
    return closes ? first->target : prototype->list_register;
}

static void remove_locals(RegisterSet *set, const Prototype *prototype, int first) {
    for (int index = first; index < prototype->list_register; index++)
        set->words[index / 64] &= ~((uint64_t)1 << index % 64);
}

/* Passes the registers that closures may refer to through a block, noting them for each code. */
static RegisterSet follow_closures(const Prototype *prototype, const Block *block, RegisterSet open,
                                   RegisterSet *at_code) {
    for (int i = block->first; i < block->end; i++) {
        const Code *code = &prototype->codes.items[i];
        at_code[i] = open;
        if (code->opcode == CODE_CLOSE)
            remove_locals(&open, prototype, code->target);
        const Prototype *child = code->opcode == CODE_CLOSURE ? prototype->children.items[code->child] : NULL;
        for (int upvalue = 0; child && upvalue < child->upvalue_count; upvalue++)
            add_registers(&open, child->upvalue_sources[upvalue].index,
                          child->upvalue_sources[upvalue].is_register);
    }
    return open;
}

/* By code: the registers that closures may refer to. NULL if there are no closures. */
static const RegisterSet *find_upvalues(Arena *arena, const Graph *graph) {
    if (graph->prototype->children.count == 0)
        return NULL;
    RegisterSet *at_code = ARENA_NEW(arena, RegisterSet, graph->prototype->codes.count);
    RegisterSet *at_end = ARENA_NEW(arena, RegisterSet, graph->blocks.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = 0; i < graph->blocks.count; i++) {
            Block *block = graph->blocks.items[i];
            RegisterSet open = {0};
            for (int j = 0; j < block->predecessors.count; j++)
                add_set(&open, &at_end[block->predecessors.items[j]->order]);
            remove_locals(&open, graph->prototype, block_closes_from(graph->prototype, block));
            block->open = open;
            open = follow_closures(graph->prototype, block, open, at_code);
            changed = changed || memcmp(&open, &at_end[i], sizeof open) != 0;
            at_end[i] = open;
        }
    }
    return at_code;
}

/* A write to a register that a closure refers to goes to their shared variable, and so leaves it live. */
static bool update_live(const Graph *graph, const RegisterSet *upvalues, Block *block) {
    const Prototype *prototype = graph->prototype;
    RegisterSet live = {0};
    if (block->next)
        add_set(&live, &block->next->live);
    if (block->taken)
        add_set(&live, &block->taken->live);
    for (int i = block->end - 1; i >= block->first; i--) {
        RegisterSet written = {0};
        add_writes(&written, prototype, &prototype->codes.items[i]);
        for (int word = 0; word < SET_WORDS; word++)
            live.words[word] &= ~written.words[word];
        if (upvalues)
            add_set(&live, &upvalues[i]);
        graph->kept[i] = live;
        live = graph_live_before(graph, i);
    }
    bool changed = memcmp(&live, &block->live, sizeof live) != 0;
    block->live = live;
    return changed;
}

void graph_find_registers(Arena *arena, Graph *graph) {
    const RegisterSet *upvalues = find_upvalues(arena, graph);
    const BlockList *blocks = &graph->blocks;
    graph->kept = ARENA_NEW(arena, RegisterSet, graph->prototype->codes.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (int i = blocks->count - 1; i >= 0; i--)
            changed |= update_live(graph, upvalues, blocks->items[i]);
    }
    for (int i = 0; i < blocks->count; i++) {
        const Block *block = blocks->items[i];
        RegisterSet written = {0};
        for (int j = block->first; j < block->end; j++)
            add_writes(&written, graph->prototype, &graph->prototype->codes.items[j]);
        for (Block *loop = block->loop; loop; loop = loop->outer_loop)
            add_set(&loop->assigned, &written);
    }
}
