/* Leaves to the host whatever is the same for a whole launch and involves a double. */
#include "base/number.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/inputs/derived.h"
#include "compiler/opt/passes.h"

#include <math.h>
#include <string.h>

enum { LONGEST_SPELLING = 200 };

typedef struct Hoister {
    Module *module;
    bool *has_double;       /* by id, of an invariant */
    const char **spellings; /* by id; only where the kernel's user has to work the inputs out */
} Hoister;

static bool involves_double(const Hoister *hoister, const Node *node) {
    return node->is_invariant && (node->type == TYPE_F64 || hoister->has_double[node->id]);
}

/* NULL unless Lua has a short way to say it, with no integer arithmetic, in which the hosts differ. */
static const char *spelling_of(const Hoister *hoister, const Node *node) {
    Arena *arena = hoister->module->arena;
    if (node->op == OP_PARAMETER) {
        const InputSlot *slot = &hoister->module->inputs.items[node->integer];
        return slot->input.kind == INPUT_VALUE && type_is_float(node->type) ? slot->name : NULL;
    }
    if (!is_constant(node))
        return hoister->spellings[node->id];
    if (!type_is_float(node->type) || !isfinite(node->number))
        return NULL;
    return arena_format(arena, node->number < 0 ? "(%s)" : "%s", number_text(node->number, false).text);
}

static const char *spell(const Hoister *hoister, const Node *node) {
    static const char *const symbols[OP_COUNT] = {
        [OP_ADD] = "+", [OP_SUBTRACT] = "-", [OP_MULTIPLY] = "*", [OP_DIVIDE] = "/"};
    static const char *const functions = " sqrt exp log sin cos tan asin acos atan ";
    Arena *arena = hoister->module->arena;
    const char *a = spelling_of(hoister, node->operands[0]);
    const char *b = spelling_of(hoister, node->operands[node->count - 1]);
    if (!a || !b || !type_is_float(node->type) || strlen(a) + strlen(b) > LONGEST_SPELLING)
        return NULL;
    if (node->op == OP_CONVERT && node->type == TYPE_F32)
        return a;
    if (node->type != TYPE_F64 || node->operands[0]->type != TYPE_F64)
        return NULL;
    if (symbols[node->op] || (node->op == OP_MATH && strcmp(node->symbol, "pow") == 0))
        return arena_format(arena, "(%s %s %s)", a, symbols[node->op] ? symbols[node->op] : "^", b);
    if (node->op == OP_MATH && strstr(functions, arena_format(arena, " %s ", node->symbol)))
        return arena_format(arena, "math.%s(%s)", node->symbol, a);
    return node->op == OP_NEGATE ? arena_format(arena, "(-%s)", a) : NULL;
}

static Node *as_input(Builder *builder, Node *node, const char *spelling) {
    Module *module = builder->function->module;
    const int input = derived_input(module, node);
    module->inputs.items[input].input.spelling = spelling;
    if (node->type != TYPE_BOOL)
        return ir_leaf(builder, OP_PARAMETER, node->type, input);
    return ir_not(builder, ir_binary(builder, OP_EQUAL, ir_leaf(builder, OP_PARAMETER, TYPE_I32, input),
                                     ir_integer(builder, TYPE_I32, 0)));
}

/* A message gets an invariant double as its bits. */
static Node *clone_check(Cloner *cloner, const Node *check) {
    Builder *builder = cloner->builder;
    Node *operands[2 + MESSAGE_VALUES];
    Node model = *check;
    model.operands = operands;
    for (int i = 0; i < check->count; i++) {
        operands[i] = clone_of(cloner, check->operands[i]);
        if (operands[i]->type != TYPE_F64 || !operands[i]->is_invariant ||
            builder->function->module->takes_any_number)
            continue;
        FailureMessage *message = arena_copy(builder->arena, model.message, sizeof *message);
        message->formats[i - 2] = FORMAT_FLOAT64;
        model.message = message;
        operands[i] = ir_cast(builder, OP_BITS, TYPE_I64, operands[i]);
        if (!is_constant(operands[i]))
            operands[i] = as_input(builder, operands[i], NULL);
    }
    return ir_make(builder, model);
}

/* The parts of a larger invariant become inputs too, which then nothing uses. */
static Node *hoist(Cloner *cloner, const Node *node) {
    const Hoister *hoister = cloner->context;
    if (node->op == OP_CHECK)
        return clone_check(cloner, node);
    if (node_class(node) == CLASS_LEAF || !involves_double(hoister, node) ||
        (hoister->spellings && !hoister->spellings[node->id]))
        return clone_plain(cloner, node);
    return as_input(cloner->builder, (Node *)node, hoister->spellings ? hoister->spellings[node->id] : NULL);
}

Function *hoist_invariants(Function *function) {
    Module *module = function->module;
    Hoister hoister = {module, ARENA_NEW(module->arena, bool, function->node_count)};
    /* Working out the inputs of translated source is a chore, which only a kernel of float32 repays. */
    if (module->takes_any_number && find_float_use(function).singles == 0)
        return function;
    if (module->takes_any_number)
        hoister.spellings = ARENA_NEW(module->arena, const char *, function->node_count);
    bool has_work = false;
    FOR_EACH_NODE (node, function) {
        for (int i = 0; i < node->count; i++)
            hoister.has_double[node->id] |= involves_double(&hoister, node->operands[i]);
        if (node->is_invariant && hoister.spellings)
            hoister.spellings[node->id] = spell(&hoister, node);
        has_work = has_work || involves_double(&hoister, node) ||
                   (node->op == OP_CHECK && hoister.has_double[node->id]);
    }
    return has_work ? clone_function(function, (Cloner){.rewrite = hoist, .context = &hoister}) : function;
}
