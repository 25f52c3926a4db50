/* Finds the branches that only pick out a border, by trying their conditions at some inner elements of the
 * call being translated. A wrong guess costs time, and nothing else. */
#include "compiler/schedule/gpu/gpu.h"

enum { TRIALS = 8 };

/* Spread evenly, with odd steps to meet any pattern. A short dimension is all border. */
static int64_t trial_index(int64_t extent, int trial, int dimension) {
    const int64_t step = (extent / TRIALS - 1) | 1;
    const int turn = (trial * (2 * dimension + 1) + dimension) % TRIALS;
    return extent < 2 * TRIALS ? turn % (extent > 0 ? extent : 1)
                               : (extent - (TRIALS - 1) * step) / 2 + turn * step;
}

static Node *sample_node(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    if (node->op == OP_PARAMETER)
        return ir_sample(builder, node);
    if (node->op != OP_INDEX)
        return clone_plain(cloner, node);
    const int dimension = (int)node->integer;
    const int64_t extent = peek_extent(builder->function->module, dimension);
    return ir_integer(builder, node->type, trial_index(extent, *(const int *)cloner->context, dimension));
}

enum { HOLDS = 1, FAILS = 2 };

/* Gives, by id, the outcomes of each branch's condition, where that depends on indices and inputs alone. */
static const uint8_t *try_conditions(const Function *body) {
    const uint8_t *depends = find_dependences(body);
    uint8_t *outcomes = ARENA_NEW(body->module->arena, uint8_t, body->node_count);
    Builder scratch = ir_begin(body->module, body->plan);
    for (int trial = 0; trial < TRIALS; trial++) {
        Cloner cloner = cloner_new(&scratch, body);
        cloner.rewrite = sample_node;
        cloner.context = &trial;
        FOR_EACH_NODE (node, body) {
            const unsigned on = depends[node->id];
            if (on & (ON_MEMORY | ON_PATH))
                continue;
            /* In order, so that no chain of operands makes the cloner recurse. */
            if (node_class(node) == CLASS_PURE)
                clone_of(&cloner, node);
            if (node->op == OP_IF && on != 0) {
                const Node *outcome = clone_of(&cloner, node->operands[0]);
                outcomes[node->operands[0]->id] |= !is_constant(outcome) ? HOLDS | FAILS
                                                   : outcome->integer    ? HOLDS
                                                                         : FAILS;
            }
        }
    }
    return outcomes;
}

static Node *speculate_node(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    const unsigned outcome = ((const uint8_t *)cloner->context)[node->id];
    Node *copy = clone_plain(cloner, node);
    if (outcome != HOLDS && outcome != FAILS)
        return copy;
    Node *operands[] = {outcome == HOLDS ? copy : ir_not(builder, copy), ir_integer(builder, TYPE_I64, 0)};
    ir_make(builder, (Node){OP_CHECK, .count = 2, .operands = operands});
    return ir_boolean(builder, outcome == HOLDS);
}

Function *speculate_interior(const Function *body) {
    return remove_dead_code(
        clone_function(body, (Cloner){.rewrite = speculate_node, .context = (void *)try_conditions(body)}));
}
