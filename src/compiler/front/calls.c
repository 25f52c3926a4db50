/* Calls, all of which are inlined. */
#include "compiler/front/frame.h"

/* Helpers that each call the next one twice would otherwise only stop when memory ran out. */
enum { MAX_CALLS = 50000 };

const Graph *graph_of(Translator *translator, int capture) {
    const Digest digest = translator->captures.items[capture].signature.digest;
    Graph **graphs = translator->graphs.items;
    for (int other = 0; other < translator->graphs.count && !graphs[capture]; other++) {
        if (graphs[other] && digest_equal(translator->captures.items[other].signature.digest, digest))
            graphs[capture] = graphs[other];
    }
    if (!graphs[capture]) {
        String dump = translator->host->dump(translator->host->context, capture);
        graphs[capture] = graph_build(translator->arena, bytecode_decode(translator->arena, dump));
    }
    return graphs[capture];
}

static const void *function_identity(const Translator *translator, const Value *value) {
    if (value->type.kind == KIND_CLOSURE)
        return translator->closures.items[value->type.capture];
    return value->type.kind == KIND_FUNCTION ? translator->captured.items[value->type.capture].identity
                                             : NULL;
}

/* A helper that calls what it is given may be active twice without recursing, as in apply(apply_twice, f). */
static bool repeats(const Translator *translator, const Frame *active, const Value *callee,
                    Values arguments) {
    if (active->identity != function_identity(translator, callee))
        return false;
    for (int i = 0; i < active->prototype->parameter_count; i++) {
        if (function_identity(translator, values_at(translator, active->arguments, i)) !=
            function_identity(translator, values_at(translator, arguments, i)))
            return false;
    }
    return true;
}

static void describe_calls(Text *text, const Frame *from, const Frame *to) {
    if (to == from)
        return;
    describe_calls(text, from, to->caller);
    text_format(text, " -> %s", to->name);
}

static void refuse_recursion(Translator *translator, const Value *callee, const char *name,
                             Values arguments) {
    for (const Frame *active = translator->frame; active; active = active->caller) {
        if (!repeats(translator, active, callee, arguments))
            continue;
        Text cycle = {.arena = translator->arena};
        describe_calls(&cycle, active, translator->frame);
        refuse(translator, "a kernel cannot use recursion (%s%s -> %s); write a loop instead", name,
               text_string(&cycle), name);
    }
}

static CallSite *site_for(Translator *translator, const Graph *graph) {
    CallSite *outermost = NULL;
    const Frame *caller = translator->frame;
    CallSite **site = caller ? &caller->site->callees[caller->code] : &outermost;
    if (!*site || (*site)->graph != graph) {
        *site = ARENA_NEW(translator->arena, CallSite, 1);
        **site =
            (CallSite){.graph = graph,
                       .callees = ARENA_NEW(translator->arena, CallSite *, graph->prototype->codes.count),
                       .loop_types = ARENA_NEW(translator->arena, ValueType *, graph->blocks.count),
                       .made = ARENA_NEW(translator->arena, const Value *, graph->prototype->codes.count)};
    }
    return *site;
}

static void inline_function(Translator *translator, const Value *callee, Values arguments, Join *returns) {
    const Closure *closure =
        callee->type.kind == KIND_CLOSURE ? translator->closures.items[callee->type.capture] : NULL;
    const char *name = closure ? closure->name : translator->captures.items[callee->type.capture].name;
    refuse_recursion(translator, callee, name, arguments);
    if (++translator->call_count > MAX_CALLS)
        refuse(translator, "the function is too large: it inlines over %d calls; use loops for repeated ones",
               MAX_CALLS);
    const Graph *graph = closure ? closure->graph : graph_of(translator, callee->type.capture);
    const Prototype *prototype = graph->prototype;
    if (prototype->is_vararg) {
        if (prototype->line > 0)
            translator->ir->position = (Position){prototype->file, prototype->line};
        refuse_code(translator, REFUSAL_VARARGS);
    }
    Frame frame = {.caller = translator->frame,
                   .identity = function_identity(translator, callee),
                   .name = name,
                   .capture = callee->type.capture,
                   .maker = closure ? closure->maker->frame : NULL,
                   .arguments = arguments,
                   .prototype = prototype,
                   .registers = ARENA_NEW(translator->arena, const Value *, prototype->register_count),
                   .site = site_for(translator, graph),
                   .returns = returns};
    for (int i = 0; i < prototype->parameter_count; i++) {
        frame.registers[i] = values_at(translator, arguments, i);
        Node *number = frame.registers[i]->number;
        if (number && !number->name && node_class(number) != CLASS_LEAF)
            number->name = prototype_local_name(prototype, i, 0);
    }
    translator->frame = frame.site->frame = &frame;
    frame_run(translator, &frame);
    frame.site->frame = NULL;
    translator->frame = frame.caller;
}

static int after_jumps(const Prototype *prototype, int index) {
    for (int hops = 0; hops < prototype->codes.count && prototype->codes.items[index].opcode == CODE_JUMP;
         hops++)
        index = prototype->codes.items[index].jump;
    return index;
}

static int successor(const Prototype *prototype, int branch, bool outcome) {
    const Code *code = &prototype->codes.items[branch];
    return after_jumps(prototype, code->expected == outcome ? code->jump : branch + 1);
}

/* In `c and i or 0`, the test of `i` only serves the idiom, and an earlier branch leads to the same place. */
static bool shares_alternative(const Prototype *prototype, int branch) {
    const int alternative = successor(prototype, branch, false);
    for (int i = 0; i < branch; i++) {
        if (prototype->codes.items[i].opcode == CODE_BRANCH &&
            (successor(prototype, i, false) == alternative || successor(prototype, i, true) == alternative))
            return true;
    }
    return false;
}

void refuse_optional_index(Translator *translator, const Frame *frame, const Code *branch) {
    const Task *task = translator->task;
    const int index = branch->a.index;
    if (!task->infers_indices || frame->caller || frame->capture != 0 || branch->a.kind != OPERAND_REGISTER ||
        index < task->passes_operands || index >= frame->arguments.count ||
        frame->registers[index] != frame->arguments.items[index])
        return;
    const bool tests_for_nil = branch->operation == OPERATOR_EQUAL && branch->b.kind == OPERAND_NIL;
    if (!tests_for_nil &&
        (branch->operation != OPERATOR_TRUTH || shares_alternative(frame->prototype, frame->code)))
        return;
    const char *name = prototype_local_name(frame->prototype, index, 0);
    refuse(
        translator,
        "the parameter '%s' looks optional, but gpu.run_on_gpu gives it a position, as the function has %d "
        "parameters; pass function(v) return f(v) end, or use gpu.map",
        name ? name : "?", frame->prototype->parameter_count);
}

void return_to(Translator *translator, Join *returns, Values results) {
    Values values = values_new(translator, 1 + results.count);
    values.varies = results.varies;
    values.items[0] = translator->random;
    for (int i = 0; i < results.count; i++)
        values.items[1 + i] = results.items[i];
    join_add(translator, returns, values);
}

static Values call_device_function(Translator *translator, int capture, Values arguments) {
    const DeviceFunction *callee = translator->captured.items[capture].identity;
    const char *name = capture_at(translator, capture)->name;
    if (arguments.count != callee->parameter_count)
        refuse(translator, "'%s' takes %d argument%s, and is given %d", name, callee->parameter_count,
               callee->parameter_count == 1 ? "" : "s", arguments.count);
    Node *operands[MAX_NODE_OPERANDS] = {ir_boolean(translator->ir, true)};
    for (int i = 0; i < arguments.count; i++) {
        const char *action = arena_format(translator->arena, "call '%s' with", name);
        operands[1 + i] =
            storable(translator, values_at(translator, arguments, i), callee->parameters[i], action);
    }
    const Type type = callee->result == DTYPE_NONE ? TYPE_VOID : type_of_dtype(callee->result);
    if (callee->uses_float64 && !translator->task->target->has_float64)
        refuse(translator, "'%s' takes or gives a float64, and this device has none", name);
    Node *result = ir_make(translator->ir, (Node){OP_CALL, type, .count = 1 + arguments.count,
                                                  .operands = operands, .callee = callee});
    return type == TYPE_VOID ? (Values){0}
                             : values_one(translator, value_of_loaded(translator, result, operands[0]));
}

void call_into(Translator *translator, const Value *callee, Values arguments, Join *returns) {
    if (callee->type.kind == KIND_FUNCTION)
        inline_function(translator, callee, arguments, returns);
    else
        return_to(translator, returns, call_value(translator, callee, arguments));
}

Values call_value(Translator *translator, const Value *callee, Values arguments) {
    const Kind kind = callee->type.kind;
    const bool is_hand_written =
        kind == KIND_FOREIGN &&
        capture_at(translator, callee->type.capture)->signature.kind == CAPTURE_DEVICE_FUNCTION;
    if ((kind == KIND_FOREIGN && !is_hand_written) || kind == KIND_TABLE) {
        const Capture *capture = &translator->captures.items[callee->type.capture];
        if (capture->signature.kind == CAPTURE_C_FUNCTION)
            refuse(translator,
                   "a kernel cannot call the C function '%s'; call it outside and capture the result, or "
                   "write it in Lua",
                   capture->name);
        refuse(translator, "a kernel cannot call '%s', a %s, since it runs no metamethods; call a function",
               capture->name, value_type_name(translator, callee));
    }
    const bool is_callable =
        kind == KIND_FUNCTION || kind == KIND_CLOSURE || kind == KIND_BUILTIN || is_hand_written;
    callee = require_may(translator, callee, is_callable ? MAY_PAYLOAD : 0, "call");
    if (!translator->ir->reachable)
        return (Values){0};
    if (kind == KIND_BUILTIN)
        return call_builtin(translator, callee->type.capture, arguments);
    if (is_hand_written)
        return call_device_function(translator, callee->type.capture, arguments);

    const Position position = translator->ir->position;
    const Values before = values_one(translator, translator->random);
    Join *returns = join_open(translator);
    inline_function(translator, callee, arguments, returns);
    translator->ir->position = position;
    Values joined;
    if (!join_close(translator, returns, before, &joined))
        return (Values){0};
    translator->random = joined.items[0];
    return (Values){.items = joined.items + 1, .count = joined.count - 1, .varies = joined.varies};
}
