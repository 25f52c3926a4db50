/* Two elements of int32 arrays have a sum of 33 bits, which takes lanes twice as wide. If it is only compared
 * or stored in 32 bits, it will hardly ever need the last. So vector code adds in 32 bits, and leaves an
 * overflow to the scalar code. */
#include "compiler/schedule/cpu/lanes.h"

static bool is_sum(const Node *node) {
    return node->type == TYPE_I64 && (node->op == OP_ADD || node->op == OP_SUBTRACT);
}

static bool is_choice(const Node *node) {
    return node->type == TYPE_I64 && (node->op == OP_MIN || node->op == OP_MAX || node->op == OP_SELECT);
}

static bool is_comparison(const Node *node) {
    return (node->op == OP_LESS || node->op == OP_LESS_EQUAL || node->op == OP_EQUAL) &&
           node->operands[0]->type == TYPE_I64;
}

/* How much of a value its users take. Vector code has no use for the numbers in a check's message. */
typedef enum Need { NEED_NOTHING, NEED_WORD, NEED_ALL } Need;

static Need need_of_operands(const Node *node, Need own) {
    if (is_sum(node) || is_choice(node))
        return own;
    if (is_comparison(node) || (node->op == OP_WRAP && node->fits))
        return NEED_WORD;
    return node->op == OP_CHECK ? NEED_NOTHING : NEED_ALL;
}

/* Gives, by id, the sums to speculate on; or NULL if there are none. An element can only start again if it
 * has stored nothing. */
static const bool *choose_sums(const Function *body) {
    Arena *arena = body->module->arena;
    bool *is_chosen = ARENA_NEW(arena, bool, body->node_count);
    Need *needs = ARENA_NEW(arena, Need, body->node_count);
    NodeList nodes = {0};
    bool has_stored = false, has_any = false;
    FOR_EACH_NODE (node, body) {
        has_stored = has_stored ||
                     ((node->op == OP_LOOP || changes_state(node)) && prevents_retry(body->module, node));
        is_chosen[node->id] = is_sum(node) && !has_stored;
        LIST_PUSH(arena, nodes, node);
    }
    for (int i = nodes.count - 1; i >= 0; i--) {
        const Node *node = nodes.items[i];
        const Need need = need_of_operands(node, needs[node->id]);
        for (int at = 0; at < node->count; at++) {
            Need *known = &needs[node->operands[at]->id];
            *known = need > *known ? need : *known;
        }
        is_chosen[node->id] &= need == NEED_WORD;
        has_any = has_any || is_chosen[node->id];
    }
    return has_any ? is_chosen : NULL;
}

/* Gives the operand's copy in 32 bits, or NULL if it has more. */
static Node *word_of(Cloner *cloner, const Node *operand) {
    Node *copy = clone_of(cloner, operand);
    if (is_constant(copy) && copy->integer >= INT32_MIN && copy->integer <= INT32_MAX)
        return ir_integer(cloner->builder, TYPE_I32, copy->integer);
    return copy->op == OP_CONVERT && copy->operands[0]->type == TYPE_I32 ? copy->operands[0] : NULL;
}

/* A sum has wrapped if it lies on the wrong side of its first operand. */
static void check_for_overflow(Builder *builder, Op op, Node *a, Node *b, Node *result) {
    Node *went_down =
        op == OP_ADD ? ir_binary(builder, OP_LESS, result, a) : ir_binary(builder, OP_LESS, a, result);
    Node *is_negative = ir_binary(builder, OP_LESS, b, ir_integer(builder, TYPE_I32, 0));
    Node *holds = ir_not(builder, ir_binary(builder, OP_XOR, went_down, is_negative));
    ir_make(builder,
            (Node){OP_CHECK, .count = 2, .operands = (Node *[]){holds, ir_integer(builder, TYPE_I64, 0)}});
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    const bool *is_chosen = cloner->context;
    Builder *builder = cloner->builder;
    const bool may_narrow = is_chosen[node->id] || is_choice(node) || is_comparison(node);
    Node *a = may_narrow ? word_of(cloner, node->operands[node->count - 2]) : NULL;
    Node *b = a ? word_of(cloner, node->operands[node->count - 1]) : NULL;
    if (!b)
        return clone_plain(cloner, node);
    Node *result = node->op == OP_SELECT ? ir_select(builder, clone_of(cloner, node->operands[0]), a, b)
                                         : ir_binary(builder, node->op, a, b);
    if (is_sum(node))
        check_for_overflow(builder, node->op, a, b, result);
    return is_comparison(node) ? result : ir_convert(builder, TYPE_I64, result);
}

Function *speculate_word_sums(const Function *body) {
    const bool *is_chosen = body->module->is_cooperative ? NULL : choose_sums(body);
    if (!is_chosen)
        return NULL;
    return remove_dead_code(clone_function(body, (Cloner){.rewrite = rewrite, .context = (void *)is_chosen}));
}
