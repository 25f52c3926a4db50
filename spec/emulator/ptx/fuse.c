/* ptxas may fuse a product with a sum when neither names a rounding. Doing so shows up a missing ".rn". */
#include "parser.h"

static bool is_loose(const Instruction *instruction, Compute *compute) {
    return instruction->may_fuse && instruction->compute == compute;
}

static int new_register(Program *program) {
    LIST_PUSH(&program->arena, program->registers, POISON_WORD);
    return program->registers.count - 1;
}

void fuse_products(Program *program) {
    Compute *add = operation_named(FLOAT_OPERATIONS, "add"),
            *subtract = operation_named(FLOAT_OPERATIONS, "sub");
    Compute *multiply = operation_named(FLOAT_OPERATIONS, "mul"),
            *fused = operation_named(FLOAT_OPERATIONS, "fma");
    Instruction *code = program->code.items;
    const int count = program->code.count;

    /* A register holds a known product if that is all that it ever holds, or if no jump lands in between. */
    int *writes = ARENA_NEW(&program->arena, int, program->registers.count);
    int *last_write = ARENA_NEW(&program->arena, int, program->registers.count);
    bool *is_target = ARENA_NEW(&program->arena, bool, count + 1);
    /* A product that is a factor of an explicit fma stays rounded. CUDA's powf goes on to work out the error
     * of such a product, and would be off by tens of units if one use of it were exact. */
    bool *is_factor = ARENA_NEW(&program->arena, bool, program->registers.count);
    for (int at = 0; at < count; at++) {
        if (code[at].compute == fused)
            is_factor[code[at].a] = is_factor[code[at].b] = true;
        writes[code[at].result]++;
        last_write[code[at].result] = at;
        if (code[at].action == DO_BRANCH)
            is_target[code[at].offset] = true;
    }

    for (int at = 0, block_start = 0; at < count; last_write[code[at].result] = at, at++) {
        Instruction *sum = &code[at];
        if (is_target[at])
            block_start = at;
        for (int side = 0; side < 2 && (is_loose(sum, add) || is_loose(sum, subtract)); side++) {
            const int slot = side ? sum->b : sum->a, writer = last_write[slot];
            Instruction *product = &code[writer];
            const bool is_known =
                writes[slot] == 1 || (writes[slot] > 1 && writer >= block_start && writer < at);
            if (!is_known || is_factor[slot] || !is_loose(product, multiply))
                continue;
            if (product->action != DO_PRODUCT) {
                product->action = DO_PRODUCT;
                product->c = new_register(program);
                product->d = new_register(program);
            }
            sum->variant = sum->compute == add ? 0 : side ? NEGATES_PRODUCT : NEGATES_ADDEND;
            sum->compute = fused;
            sum->c = side ? sum->a : sum->b;
            sum->a = product->c;
            sum->b = product->d;
        }
    }
}
