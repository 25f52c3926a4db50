/* Regions and effects as C statements. A jump becomes nothing, `break` or `return` where it can, else a
 * `goto`. */
#include "compiler/emit/printer.h"

#include <string.h>

enum { MAX_INLINE_DEPTH = 4 };

/* The blocks that end where running off the current statements, or a `break`, leads. */
typedef struct Exits {
    const Node *falls_to, *breaks_to;
} Exits;

static void print_line(Printer *printer, const char *format, ...) PRINTF_LIKE(2, 3);

static void print_line(Printer *printer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (int i = 0; i < printer->indent; i++)
        text_add(&printer->body, "    ");
    text_format_list(&printer->body, format, arguments);
    text_add(&printer->body, "\n");
    va_end(arguments);
}

/* A file name is the user's text, so only harmless characters of it get into the source. */
static void print_position(Printer *printer, Position position) {
    if (position.line <= 0 ||
        (position.line == printer->position.line && position.file == printer->position.file))
        return;
    text_format(&printer->body, "#line %d", position.line);
    if (position.file != printer->position.file) {
        text_add(&printer->body, " \"");
        for (const char *at = position.file; *at; at++)
            text_add_bytes(&printer->body, *at >= ' ' && *at <= '~' && !strchr("\"\\?", *at) ? at : "_", 1);
        text_add(&printer->body, "\"");
    }
    text_add(&printer->body, "\n");
    printer->position = position;
}

/* Gives the name of a new variable like `node`. It holds `value`, which may be the node itself, or NULL. C++
 * lets the jump to a vote pass a declaration only if that gives no value. */
static const char *declare_like(Printer *printer, const Node *node, const char *qualifier,
                                const Node *value) {
    const char *name = new_name(printer, node->name);
    FOR_EACH_SLICE (printer, lanes_held(printer, node)) {
        const char *text = value ? argument_like(printer, value, node) : NULL;
        const char *type = node->vector ? dtype_name(printer, lane_dtype(printer, node), true)
                                        : type_name(printer, node->type);
        const char *variable = variable_of(printer, node, name);
        if (text && printer->has_votes)
            print_line(printer, "%s %s; %s = %s;", type, variable, variable, text);
        else
            print_line(printer, "%s%s %s%s%s;", qualifier, type, variable, text ? " = " : "",
                       text ? text : "");
    }
    return name;
}

static void declare(Printer *printer, const Node *node, const char *qualifier, const Node *value) {
    printer->names[node->id] = declare_like(printer, node, qualifier, value);
}

/* Where a thread goes when this check fails; or the label of this barrier. NULL if that is not a vote. */
static const char *vote_label(Printer *printer, const Node *node) {
    const Node *vote = printer->has_votes ? printer->votes[node->id] : NULL;
    if (vote && !printer->names[vote->id])
        printer->names[vote->id] = new_name(printer, "vote");
    return vote ? printer->names[vote->id] : NULL;
}

static void print_barrier(Printer *printer, const Node *barrier) {
    const char *label = vote_label(printer, barrier);
    print_line(printer, label ? "LUA_VOTE(%s);" : "%s;", label ? label : printer->dialect->barrier);
}

static ValueFormat format_of(Type type) {
    if (!type_is_float(type))
        return FORMAT_INTEGER;
    return type == TYPE_F32 ? FORMAT_FLOAT32 : FORMAT_FLOAT64;
}

static void print_check(Printer *printer, const Node *check) {
    FailureMessage message = *check->message;
    Text report = {.arena = printer->arena};
    const char *vote = vote_label(printer, check);
    text_format(&report, "LUA_FAIL(%s, %d, %s", vote ? vote : "fail", printer->source.messages.count,
                argument_of(printer, check->operands[1]));
    Text more = {.arena = printer->arena};
    for (int i = 0; i < RECORD_VALUES || 2 + i < check->count; i++) {
        const Node *value = 2 + i < check->count ? check->operands[2 + i] : NULL;
        if (i < RECORD_VALUES)
            text_format(&report, ", %s", value ? report_of(printer, value) : "0");
        else
            text_format(&more, "failed.values[%d] = %s; ", i, report_of(printer, value));
        if (value && message.formats[i] == FORMAT_NONE)
            message.formats[i] = format_of(value->type);
    }
    LIST_PUSH(printer->arena, printer->source.messages, message);
    const char *statement =
        message_is_long(&message)
            ? arena_format(printer->arena, "{ %s%s); }", text_string(&more), text_string(&report))
            : arena_format(printer->arena, "%s);", text_string(&report));
    if (is_constant(check->operands[0]))
        print_line(printer, "%s", statement);
    else
        print_line(printer, "if (!%s) %s", operand_of(printer, check->operands[0]), statement);
}

/* A loop's variables all change at once, so one that feeds another is copied first. */
static void print_carried(Printer *printer, const Node *jump) {
    const NodeList *phis = &jump->target->region->phis;
    const char **copies = ARENA_NEW(printer->arena, const char *, jump->count);
    for (int i = 0; i < jump->count; i++) {
        const Node *value = jump->operands[i];
        if (value->op == OP_PHI && value->parent == jump->target && value->integer < i)
            copies[i] = declare_like(printer, value, "const ", value);
    }
    for (int i = 0; i < jump->count; i++) {
        const Node *phi = phis->items[i];
        FOR_EACH_SLICE (printer, lanes_held(printer, phi)) {
            const char *value = copies[i] ? variable_of(printer, phi, copies[i])
                                          : argument_like(printer, jump->operands[i], phi);
            print_line(printer, "%s = %s;", variable_of(printer, phi, printer->names[phi->id]), value);
        }
    }
}

static void print_store(Printer *printer, const Node *store) {
    FOR_EACH_SLICE (printer, lanes_computed(printer, store))
        print_line(printer, "%s;",
                   store->op == OP_TRANSPOSE ? transpose_expression(printer, store)
                                             : store_expression(printer, store));
}

static void print_merge(Printer *printer, const Node *merge) {
    const Node *variable = merge->operands[0];
    Node selection = {OP_SELECT,
                      variable->type,
                      .vector = true,
                      .count = 3,
                      .id = variable->id,
                      .operands = (Node *[]){merge->operands[1], merge->operands[2], merge->operands[0]}};
    FOR_EACH_SLICE (printer, lanes_held(printer, variable)) {
        const char *value = is_integer(merge->operands[1], 1)
                                ? argument_like(printer, merge->operands[2], variable)
                                : slice_of_expression(printer, &selection);
        print_line(printer, "%s = %s;", variable_of(printer, variable, printer->names[variable->id]), value);
    }
}

static void print_jump(Printer *printer, const Node *jump, Exits exits) {
    const Node *target = jump->target;
    print_carried(printer, jump);
    if (target == exits.falls_to)
        return;
    if (!target->parent) {
        print_line(printer, "%s;", printer->exit);
    } else if (target == exits.breaks_to) {
        print_line(printer, "break;");
    } else {
        if (!printer->names[target->id])
            printer->names[target->id] = new_name(printer, "done");
        print_line(printer, "goto %s;", printer->names[target->id]);
    }
}

static void print_nodes(Printer *printer, const Node *node, Exits exits);

static void print_nested(Printer *printer, const Node *first, Exits exits) {
    printer->indent++;
    print_nodes(printer, first, exits);
    printer->indent--;
}

static void print_block(Printer *printer, const Node *block, Exits exits) {
    for (int i = 0; i < block->region->phis.count; i++)
        declare(printer, block->region->phis.items[i], "", NULL);
    print_line(printer, "{");
    print_nested(printer, block->region->first, (Exits){block, exits.breaks_to});
    print_line(printer, "}");
    if (printer->names[block->id])
        print_line(printer, "%s:;", printer->names[block->id]);
}

/* A loop is the last node of its region, so leaving it leads where that region's end does. */
static void print_loop(Printer *printer, const Node *loop, Exits exits) {
    for (int i = 0; i < loop->count; i++)
        declare(printer, loop->region->phis.items[i], "", loop->operands[i]);
    print_line(printer, "for (;;) {");
    print_nested(printer, loop->region->first, (Exits){loop, exits.falls_to});
    print_line(printer, "}");
}

/* The first `if` of a region whose arm ends where the region does takes the rest as its `else`. Later ones
 * jump, so that a long chain does not nest. Gives whether the rest has been printed. */
static bool print_if(Printer *printer, const Node *node, Exits exits, bool may_have_else) {
    const Node *last = node->region->last;
    if (!may_have_else || last->op != OP_JUMP || last->target != exits.falls_to) {
        print_line(printer, "if (%s) {", argument_of(printer, node->operands[0]));
        print_nested(printer, node->region->first, (Exits){NULL, exits.breaks_to});
        print_line(printer, "}");
        return false;
    }
    if (last == node->region->first && last->count == 0) {
        const Node *test = node->operands[0];
        bool is_negated = test->op == OP_NOT && printer->is_inline[test->id];
        print_line(printer, is_negated ? "if (%s) {" : "if (!%s) {",
                   is_negated ? argument_of(printer, test->operands[0]) : operand_of(printer, test));
    } else {
        print_line(printer, "if (%s) {", argument_of(printer, node->operands[0]));
        print_nested(printer, node->region->first, exits);
        print_line(printer, "} else {");
    }
    print_nested(printer, node->next, exits);
    print_line(printer, "}");
    return true;
}

static void print_nodes(Printer *printer, const Node *node, Exits exits) {
    for (const bool is_whole_region = !node->previous; node; node = node->next) {
        if (printer->is_inline[node->id])
            continue;
        if (node->op != OP_JUMP && node->op != OP_BLOCK)
            print_position(printer, node->position);
        switch (node->op) {
        case OP_BLOCK: print_block(printer, node, exits); break;
        case OP_LOOP: print_loop(printer, node, exits); break;
        case OP_IF:
            if (print_if(printer, node, exits, is_whole_region))
                return;
            break;
        case OP_JUMP: print_jump(printer, node, exits); break;
        case OP_UNREACHABLE:
            if (!node->previous || node->previous->op != OP_CHECK)
                print_line(printer, "return;");
            break;
        case OP_CHECK: print_check(printer, node); break;
        case OP_TRANSPOSE:
        case OP_STORE_STRIDED:
        case OP_STORE: print_store(printer, node); break;
        case OP_LOAD_PACK: print_line(printer, "%s;", load_pack_statement(printer, node)); break;
        case OP_STORE_PACK: print_line(printer, "%s;", store_pack_statement(printer, node)); break;
        case OP_CLEAR: print_line(printer, "%s;", clear_statement(printer, node)); break;
        case OP_BARRIER: print_barrier(printer, node); break;
        case OP_MERGE: print_merge(printer, node); break;
        default:
            if (node->op == OP_ATOMIC && node->vector)
                print_store(printer, node);
            else if (node->type == TYPE_VOID)
                print_line(printer, "%s;", expression_of(printer, node));
            else
                declare(printer, node, node->op == OP_VARIABLE ? "" : "const ", node);
        }
    }
}

/* Each slice would repeat the work of a scalar, or do a narrower value's in half of a register. */
static bool suits_slices(const Printer *printer, const Node *node, const Node *operand) {
    if (!operand->vector)
        return !node->vector || lanes_computed(printer, node) == printer->plan->lanes;
    return !node->vector || operand->type == TYPE_BOOL || operand->op == OP_SPLAT ||
           lanes_computed(printer, operand) <= lanes_computed(printer, node);
}

/* A nameless value that is used once, nearby, goes into that expression. So does a product, named or not:
 * only there may the device fuse it with a sum. What a loop carries never does, as it would see the new
 * values. */
static void choose_inline(Printer *printer, const Function *function) {
    int *depths = ARENA_NEW(printer->arena, int, function->node_count);
    FOR_EACH_NODE (node, function) {
        if (node->op == OP_JUMP && node->target->op == OP_LOOP && node->count > 0 &&
            (node->count > 1 ||
             lanes_held(printer, node->target->region->phis.items[0]) < printer->plan->lanes))
            continue;
        for (int i = 0; i < node->count; i++) {
            const Node *operand = node->operands[i];
            bool is_fusable = operand->op == OP_MULTIPLY && (node->op == OP_ADD || node->op == OP_SUBTRACT);
            if (node_class(operand) != CLASS_PURE || printer->uses[operand->id] != 1 ||
                operand->parent != node->parent || !suits_slices(printer, node, operand) ||
                (!is_fusable && (operand->name || depths[operand->id] >= MAX_INLINE_DEPTH)))
                continue;
            printer->is_inline[operand->id] = true;
            depths[node->id] =
                depths[operand->id] >= depths[node->id] ? depths[operand->id] + 1 : depths[node->id];
        }
    }
}

void print_body(Printer *printer, const Function *function) {
    choose_inline(printer, function);
    print_nodes(printer, function->body->region->first, (Exits){function->body, NULL});
}
