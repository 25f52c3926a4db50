/* Writes the IR as text, for specs and for those who work on the compiler. A listing opens with a line for
 * each array, guard, choice of the plan and remark. Each node follows on a line of its own, after its line in
 * the Lua source. Values are numbered as they appear, so a listing does not depend on the nodes that were
 * dropped. */
#include "compiler/ir/pass.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct Listing {
    Text text;
    const Module *module;
    int *numbers; /* by id, from 1 */
    int count;
} Listing;

static void print_op(Text *text, Op op) {
    for (const char *letter = op_table[op].name; *letter; letter++)
        text_format(text, "%c", tolower((unsigned char)*letter));
}

static void print_type(Text *text, const Node *node) {
    static const char *const names[TYPE_COUNT] = {"", "bool", "i32", "i64", "f32", "f64"};
    if (node->type != TYPE_VOID)
        text_format(text, ":%s%s", names[node->type], node->vector ? "v" : "");
}

/* Names may repeat, so the number is what tells two inputs or arrays apart. */
static void print_input(Listing *listing, int input) {
    const char *name = listing->module->inputs.items[input].name;
    text_format(&listing->text, " %s$%d", name ? name : "", input);
}

static void print_array(Listing *listing, int array) {
    const char *name = listing->module->arrays.items[array].name;
    text_format(&listing->text, " %s@%d", name ? name : "", array);
}

static void print_value(Listing *listing, const Node *node) {
    Text *text = &listing->text;
    if (node_class(node) != CLASS_LEAF) {
        if (listing->numbers[node->id] == 0)
            listing->numbers[node->id] = ++listing->count;
        text_format(text, " %s%%%d", node->name ? node->name : "", listing->numbers[node->id]);
        return;
    }
    if (node->op == OP_PARAMETER) {
        print_input(listing, (int)node->integer);
    } else if (!is_constant(node)) {
        text_add(text, " ");
        print_op(text, node->op);
        text_format(text, "[%" PRId64 "]", node->integer);
    } else if (type_is_float(node->type)) {
        text_format(text, " %.17g", node->number);
    } else {
        text_format(text, " %" PRId64, node->integer);
    }
    print_type(text, node);
}

static void print_node(Listing *listing, const Node *node, int depth) {
    Text *text = &listing->text;
    text_format(text, "%4d %*s", node->position.line, 2 * depth, "");
    if (node->type != TYPE_VOID || node->op == OP_BLOCK || node->op == OP_LOOP) {
        print_value(listing, node);
        print_type(text, node);
        text_add(text, " =");
    }
    text_add(text, " ");
    print_op(text, node->op);
    text_add(text, node->exact ? " exact" : "");
    if (node->op == OP_JUMP)
        print_value(listing, node->target);
    else if (node->op == OP_MATH)
        text_format(text, " %s", node->symbol);
    else if (is_access(node) || op_table[node->op].rule == RULE_PACK ||
             op_table[node->op].rule == RULE_STRIDED || node->op == OP_CLEAR || node->op == OP_PREFETCH ||
             node->op == OP_TRANSPOSE)
        print_array(listing, node->array);
    for (int i = 0; i < node->count; i++)
        print_value(listing, node->operands[i]);
    const bool is_region = node_class(node) == CLASS_REGION;
    for (int i = 0; is_region && i < node->region->phis.count; i++) {
        text_add(text, i == 0 ? " ->" : "");
        print_value(listing, node->region->phis.items[i]);
        print_type(text, node->region->phis.items[i]);
    }
    text_add(text, "\n");
    for (const Node *inner = is_region ? node->region->first : NULL; inner; inner = inner->next)
        print_node(listing, inner, depth + 1);
}

static void print_guard(Listing *listing, int input, const char *relation, int64_t bound,
                        const char *reason) {
    if (!reason)
        return;
    text_add(&listing->text, "guard");
    print_input(listing, input);
    text_format(&listing->text, " %s %" PRId64 " (%s)\n", relation, bound, reason);
}

static void print_heading(Listing *listing, const Plan *plan) {
    const Module *module = listing->module;
    Text *text = &listing->text;
    for (int i = 0; i < module->arrays.count; i++) {
        text_add(text, "array");
        print_array(listing, i);
        text_format(text, " %s%s\n", dtype_table[module->arrays.items[i].dtype].name,
                    plan && plan_streams(plan, i) ? " streamed" : "");
    }
    for (int i = 0; i < module->inputs.count; i++) {
        const Input *input = &module->inputs.items[i].input;
        print_guard(listing, i, ">=", input->min, input->reason_below);
        print_guard(listing, i, "<=", input->max, input->reason_above);
    }
    if (plan)
        text_format(text, "plan lanes=%d channels=%d tile_width=%d coarsening=%d\n", plan->lanes,
                    plan->channels, plan->tile_width, plan->coarsening.columns);
}

Function *list_pass(const char *pass, Function *function) {
    Module *module = function->module;
    if (!module->observer.see)
        return function;
    Listing listing = {.text.arena = module->arena,
                       .module = module,
                       .numbers = ARENA_NEW(module->arena, int, function->node_count)};
    print_heading(&listing, function->plan);
    text_add(&listing.text, text_string(&module->remarks));
    module->remarks = (Text){.arena = module->arena};
    print_node(&listing, function->body, 0);
    module->observer.see(module->observer.context, pass, text_string(&listing.text));
    return function;
}
