/* Numbers that must be known at translation, such as the size of an array. */
#include "compiler/front/translator.h"
#include "compiler/ir/clone.h"

enum { MAX_DEPTH = 100 };

typedef struct Fixer {
    Translator *translator;
    int depth;
    bool failed;
    Node *too_deep; /* where it failed, if that was for the depth */
} Fixer;

static Node *fix_input(Fixer *fixer, const Node *node) {
    const Task *task = fixer->translator->task;
    const InputSlot *slot = &fixer->translator->module->inputs.items[node->integer];
    if (slot->input.kind == INPUT_STREAM ||
        (task->takes_any_number && slot->input.capture <= task->operand_count))
        return NULL;
    specialize_on_value(fixer->translator->module, (int)node->integer,
                        "a number that is compiled in, such as a local array's size, changed");
    return ir_sample(fixer->translator->ir, node);
}

/* The jump by which control leaves a region, or NULL. */
static const Node *jump_taken(Cloner *cloner, const Node *region) {
    const Fixer *fixer = cloner->context;
    for (const Node *node = region->region->first; node && node->op != OP_LOOP && !fixer->failed;
         node = node->next) {
        if (node->op == OP_JUMP)
            return node;
        const bool is_entered =
            node->op == OP_BLOCK || (node->op == OP_IF && is_integer(clone_of(cloner, node->operands[0]), 1));
        const Node *jump = is_entered ? jump_taken(cloner, node) : NULL;
        if (is_entered && (!jump || jump->target != node))
            return jump;
    }
    return NULL;
}

static Node *fix_computed(Cloner *cloner, const Node *node) {
    const Fixer *fixer = cloner->context;
    if (node->op == OP_PHI) {
        const Node *jump = node->parent->op == OP_BLOCK ? jump_taken(cloner, node->parent) : NULL;
        return jump && jump->target == node->parent ? clone_of(cloner, jump->operands[node->integer]) : NULL;
    }
    Node *copy = node_class(node) == CLASS_PURE ? clone_plain(cloner, node) : NULL;
    return copy && !fixer->failed && is_constant(copy) ? copy : NULL;
}

/* After a failure, nodes stand for themselves. */
static Node *fix_node(Cloner *cloner, const Node *node) {
    Fixer *fixer = cloner->context;
    Node *fixed = NULL;
    if (node->op == OP_PARAMETER) {
        fixed = fix_input(fixer, node);
    } else if (node->op == OP_CONSTANT) {
        fixed = (Node *)node;
    } else if (!fixer->failed && fixer->depth == MAX_DEPTH) {
        fixer->too_deep = (Node *)node;
    } else if (!fixer->failed) {
        fixer->depth++;
        fixed = fix_computed(cloner, node);
        fixer->depth--;
    }
    fixer->failed = fixer->failed || !fixed;
    return fixed ? fixed : (Node *)node;
}

static Node *fix_with(Fixer *fixer, Node *node) {
    Cloner cloner = cloner_new(fixer->translator->ir, fixer->translator->ir->function);
    cloner.rewrite = fix_node;
    cloner.context = fixer;
    Node *fixed = clone_of(&cloner, node);
    return fixer->failed ? NULL : fixed;
}

Node *fix_value(Translator *translator, Node *node) {
    return is_constant(node) ? node : fix_with(&(Fixer){.translator = translator}, node);
}

/* A recursion leaves a long chain, such as `n - 1 - 1 ...`, which folds once the numbers at its far end are
 * fixed. */
static bool fix_far_end(Translator *translator, Node *node) {
    Fixer fixer = {.translator = translator};
    while (!fix_with(&fixer, node) && fixer.too_deep) {
        node = fixer.too_deep;
        fixer = (Fixer){.translator = translator};
    }
    return !fixer.failed;
}

static int count_fixed(const Module *module) {
    int count = 0;
    for (int i = 0; i < module->inputs.count; i++)
        count += module->inputs.items[i].input.min == module->inputs.items[i].input.max;
    return count;
}

void fix_and_restart(Translator *translator, Node *node) {
    const int fixed = count_fixed(translator->module);
    if (node->is_invariant && fix_far_end(translator, node) && count_fixed(translator->module) > fixed)
        translation_restart(translator);
}
