/* Lua 5.4 has only integers of 64 bits, so hashes and generators of random numbers keep theirs to 32 with
 * `& 0xFFFFFFFF`. In 32 bits, such *words* take half the registers and need no mask.
 *
 * LuaJIT's `bit` looks only at 32 bits, so a variable that nothing else looks at is a word too, whatever its
 * sign.
 *
 * A word's copy holds its bits as an int32. Whatever needs its value gets that with zeros above. */
#include "compiler/schedule/cpu/cpu.h"

/* Of the sums and shifts between one word and the next. */
enum { DEEPEST = 6, MOST_ROUNDS = 16 };

static bool is_shift_by_constant(const Node *node) {
    return is_constant(node->operands[1]) && node->operands[1]->integer >= 0 &&
           node->operands[1]->integer < 32;
}

static bool fits(const bool *is_word, const Node *node) {
    return is_constant(node) ? node->integer >= 0 && node->integer <= UINT32_MAX : is_word[node->id];
}

static bool gives_word(const Module *module, const bool *is_word, const Node *node) {
    switch (node->type == TYPE_I64 ? node->op : OP_COUNT) {
    case OP_LOAD: return module->arrays.items[node->array].dtype == DTYPE_UINT32;
    case OP_AND: return fits(is_word, node->operands[0]) || fits(is_word, node->operands[1]);
    case OP_OR:
    case OP_XOR: return fits(is_word, node->operands[0]) && fits(is_word, node->operands[1]);
    case OP_SELECT: return fits(is_word, node->operands[1]) && fits(is_word, node->operands[2]);
    case OP_SHIFT_RIGHT:
    case OP_SHIFT_SIGNED: return fits(is_word, node->operands[0]) && is_shift_by_constant(node);
    default: return false;
    }
}

static bool needs_only_low_bits(const Node *node) {
    switch (node->op) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_NEGATE:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT: return true;
    default: return node->op == OP_SHIFT_LEFT && is_shift_by_constant(node);
    }
}

static bool is_mask(const Node *node) {
    return node->op == OP_AND && node->type == TYPE_I64 &&
           (is_integer(node->operands[0], UINT32_MAX) || is_integer(node->operands[1], UINT32_MAX));
}

static bool shows_high_bits(const bool *is_shown, const Node *user, int at) {
    const Node *owner = user->op == OP_JUMP ? user->target : user->op == OP_LOOP ? user : NULL;
    if (owner)
        return is_shown[owner->region->phis.items[at]->id];
    if (user->op == OP_WRAP || is_mask(user))
        return false;
    return user->type != TYPE_I64 || !needs_only_low_bits(user) || is_shown[user->id];
}

/* Gives, by id, whether anything sees a value's upper 32 bits; or NULL if that has not settled in a few
 * rounds. */
static const bool *find_shown(const Function *body) {
    bool *is_shown = ARENA_NEW(body->module->arena, bool, body->node_count);
    NodeList nodes = {0};
    FOR_EACH_NODE (node, body)
        LIST_PUSH(body->module->arena, nodes, node);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool has_changed = false;
        for (int i = nodes.count - 1; i >= 0; i--) {
            const Node *user = nodes.items[i];
            for (int at = 0; at < user->count; at++) {
                if (!is_shown[user->operands[at]->id] && shows_high_bits(is_shown, user, at))
                    has_changed = is_shown[user->operands[at]->id] = true;
            }
        }
        if (!has_changed)
            return is_shown;
    }
    return NULL;
}

static bool settle_phis(bool *is_word, const bool *is_shown, const Node *owner) {
    bool has_changed = false;
    for (int i = 0; i < owner->region->phis.count; i++) {
        const Node *phi = owner->region->phis.items[i];
        if (is_shown && !is_shown[phi->id])
            continue;
        for (int input = 0; is_word[phi->id] && input < phi_input_count(phi); input++) {
            is_word[phi->id] = fits(is_word, phi_input(phi, input));
            has_changed = has_changed || !is_word[phi->id];
        }
    }
    return has_changed;
}

/* Every phi is taken for a word until one of its inputs is not, if that shows. Gives NULL if that has not
 * settled in a few rounds. */
static const bool *find_words(const Function *body) {
    const bool *is_shown = find_shown(body);
    bool *is_word = ARENA_NEW(body->module->arena, bool, body->node_count);
    FOR_EACH_NODE (node, body) {
        for (int i = 0; node_class(node) == CLASS_REGION && i < node->region->phis.count; i++)
            is_word[node->region->phis.items[i]->id] = node->region->phis.items[i]->type == TYPE_I64;
    }
    for (int round = 0; round < MOST_ROUNDS; round++) {
        bool has_changed = false;
        FOR_EACH_NODE (node, body)
            is_word[node->id] = gives_word(body->module, is_word, node);
        FOR_EACH_NODE (node, body)
            has_changed =
                (node_class(node) == CLASS_REGION && settle_phis(is_word, is_shown, node)) || has_changed;
        if (!has_changed)
            return is_word;
    }
    return NULL;
}

static Node *value_of(Cloner *cloner, const Node *node) {
    Builder *builder = cloner->builder;
    Node *copy = clone_of(cloner, node);
    if (copy->type == node->type)
        return copy;
    return ir_and(builder, ir_convert(builder, TYPE_I64, copy), ir_integer(builder, TYPE_I64, UINT32_MAX));
}

static Node *low_bits(Cloner *cloner, const Node *node, int depth);

static Node *in_32_bits(Cloner *cloner, const Node *node, int depth) {
    Node *operands[3] = {0};
    for (int i = 0; i < node->count; i++) {
        const Node *operand = node->operands[i];
        operands[i] =
            operand->type == TYPE_I64 ? low_bits(cloner, operand, depth) : clone_of(cloner, operand);
    }
    const Op op = node->op == OP_SHIFT_SIGNED ? OP_SHIFT_RIGHT : node->op;
    return clone_with(cloner->builder, (Node){op, TYPE_I32, .count = node->count}, operands);
}

static Node *low_bits(Cloner *cloner, const Node *node, int depth) {
    Node *copy = clone_of(cloner, node);
    if (copy->type == TYPE_I32)
        return copy;
    return depth > 0 && needs_only_low_bits(node) ? in_32_bits(cloner, node, depth - 1)
                                                  : ir_cast(cloner->builder, OP_WRAP, TYPE_I32, copy);
}

static Node *carry(Cloner *cloner, const Node *value, const Node *phi) {
    const bool *is_word = cloner->context;
    return is_word[phi->id] ? low_bits(cloner, value, 0) : value_of(cloner, value);
}

static Node *rewrite(Cloner *cloner, const Node *node) {
    const bool *is_word = cloner->context;
    if (is_word[node->id] && node->op != OP_LOAD)
        return in_32_bits(cloner, node, DEEPEST);
    if (node->op == OP_WRAP)
        return low_bits(cloner, node->operands[0], DEEPEST);
    Node *operands[MAX_NODE_OPERANDS];
    Node model = *node;
    const bool stores_word =
        node->op == OP_STORE &&
        cloner->builder->function->module->arrays.items[node->array].dtype == DTYPE_UINT32;
    for (int i = 0; i < node->count; i++)
        operands[i] = stores_word && i == 1 ? low_bits(cloner, node->operands[i], DEEPEST)
                                            : value_of(cloner, node->operands[i]);
    model.type = is_word[node->id] ? TYPE_I32 : node->type;
    return clone_with(cloner->builder, model, operands);
}

static bool cuts_to_words(const Function *body) {
    FOR_EACH_NODE (node, body) {
        if (is_mask(node) || (node->op == OP_WRAP && node->operands[0]->op == OP_PHI))
            return true;
    }
    return false;
}

Function *compute_in_words(const Function *body) {
    const bool *is_word = cuts_to_words(body) ? find_words(body) : NULL;
    if (!is_word)
        return NULL;
    return remove_dead_code(
        clone_function(body, (Cloner){.rewrite = rewrite, .carry = carry, .context = (void *)is_word}));
}
