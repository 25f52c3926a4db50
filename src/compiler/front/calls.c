/* Calls, all of which are inlined. */
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/frame.h"
#include "compiler/front/objects/objects.h"

/* Helpers that each call the next one twice would otherwise only stop when memory ran out. */
enum { MAX_CALLS = 50000 };
/* Recursion that goes on to this depth of regions is taken to depend on data. The IR allows a little more. */
enum { MAX_RECURSION_DEPTH = 160 };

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

/* The last call of the function that is still active, or NULL. */
static const Frame *active_call(const Translator *translator, const Graph *graph) {
    const Frame *active = translator->frame;
    while (active && active->graph != graph)
        active = active->caller;
    return active;
}

static void describe_calls(Text *text, const Frame *from, const Frame *to) {
    if (!to || to == from)
        return;
    describe_calls(text, from, to->caller);
    text_format(text, " -> %s", to->name);
}

/* A captured number may be what ends a recursion, as a count of octaves does. */
static void fix_arguments(Translator *translator, const Frame *active, Values arguments) {
    for (int i = 0; i < arguments.count; i++) {
        const Value *argument = values_at(translator, arguments, i);
        if (value_is_plain_number(argument) && kind_is_integer(argument->type.kind) &&
            argument->number != values_at(translator, active->arguments, i)->number)
            fix_and_restart(translator, argument->number);
    }
}

/* A recursion may also count up to a captured limit, and then its latest tests compare a constant with that.
 */
static void fix_limit(Translator *translator) {
    enum { LATEST = 16 };
    const NodeList *facts = &translator->ir->facts;
    for (int i = facts->count - 1; i >= 0 && i >= facts->count - LATEST; i--) {
        Node *fact = facts->items[i];
        if (fact->count == 2 && (is_constant(fact->operands[0]) || is_constant(fact->operands[1])))
            fix_and_restart(translator, fact);
    }
}

/* The recursion that has gone too deep may be an outer one. */
_Noreturn static void stop_recursion(Translator *translator, const Frame *active, const char *name,
                                     Values arguments) {
    fix_arguments(translator, active, arguments);
    for (const Frame *frame = translator->frame; frame; frame = frame->caller) {
        const Frame *earlier = frame->caller;
        while (earlier && earlier->graph != frame->graph)
            earlier = earlier->caller;
        if (earlier)
            fix_arguments(translator, earlier, frame->arguments);
    }
    fix_limit(translator);
    /* The depth may have run out anywhere in the cycle, so this goes back to where that was entered. */
    const Frame *last = translator->frame;
    for (; last && active->caller && active->caller->graph == last->graph; active = active->caller) {
        name = last->name;
        last = last->caller;
    }
    Text cycle = {.arena = translator->arena};
    describe_calls(&cycle, active, last);
    refuse(translator,
           "a kernel cannot use recursion that depends on data, or that goes this deep (%s%s -> %s); write a "
           "loop instead",
           name, text_string(&cycle), name);
}

/* A call with no frame above it is new each time, since the library may make it under other rules. */
static void name_call(Translator *translator, Frame *frame) {
    const Frame *caller = frame->caller;
    if (!caller) {
        frame->site = frame->instance = name_within((Digest){0}, translator->outermost_calls++, -1);
        return;
    }
    frame->site = name_within(caller->site, caller->code, (intptr_t)frame->graph);
    frame->instance = name_within(caller->instance, caller->code, (intptr_t)frame->graph);
}

/* The code that puts a call's function into its register, or NULL if that may be one of several, as in
 * `(f or g)(x)`. The search is bounded, since a call in an unrolled loop is named many times. */
static const Code *source_of_callee(const Prototype *prototype, int call) {
    enum { MAX_DISTANCE = 200 };
    const Code *codes = prototype->codes.items;
    int source = -1;
    for (int at = call - 1; at >= 0 && call - at < MAX_DISTANCE; at--) {
        if (source >= 0 && code_jumps(&codes[at]) && codes[at].jump > source && codes[at].jump <= call)
            return NULL;
        if (source < 0 && codes[at].results != 0 && codes[at].target == codes[call].a.index)
            source = at;
    }
    return source < 0 ? NULL : &codes[source];
}

/* The local, upvalue, global, field or method that a call names, or NULL. */
static const char *name_in_call(const Prototype *prototype, int call) {
    const Code *source = source_of_callee(prototype, call);
    if (source && source->opcode == CODE_INDEX && source->b.kind == OPERAND_STRING)
        return source->b.string->bytes;
    if (!source || source->opcode != CODE_MOVE)
        return NULL;
    if (source->a.kind == OPERAND_UPVALUE)
        return prototype->upvalue_names[source->a.index];
    return source->a.kind == OPERAND_REGISTER ? prototype_local_name(prototype, source->a.index, source->pc)
                                              : NULL;
}

/* What the code that is being translated calls the function, or NULL. */
static const char *written_name(Translator *translator, const Frame *caller) {
    const Code *code = frame_code(caller);
    switch (code->opcode) {
    case CODE_INDEX: return "__index";
    case CODE_SET_INDEX: return "__newindex";
    case CODE_CONCATENATE: return "__concat";
    case CODE_UNARY: return operator_event(code->operation);
    case CODE_BINARY:
    case CODE_BRANCH: return operator_event(code->written.operation);
    case CODE_CALL: break;
    default: return NULL;
    }
    const Value *called = frame_read(translator, caller, code->a);
    if (value_is_table(translator, called) || aggregate_type(translator, called))
        return "__call";
    if (called->type.kind == KIND_CTYPE)
        return "__new";
    /* A builtin has been given the function, or has found it in a metatable. */
    if (called->type.kind == KIND_BUILTIN)
        return NULL;
    return code->iterates ? "for iterator" : name_in_call(caller->prototype, caller->code);
}

/* Stripped code keeps its caller's position, so it adds no link of its own. */
static const CallSite *call_site(Translator *translator, const char *name) {
    const CallSite site = {.position = translator->ir->position, .name = name};
    if (!translator->frame || site.position.line == 0 || position_is_in_library(site.position))
        return NULL;
    return arena_copy(translator->arena, &site, sizeof site);
}

static const char *name_of_callee(Translator *translator, const Value *callee, const Closure *closure) {
    const char *written = translator->frame ? written_name(translator, translator->frame) : NULL;
    if (written || callee->name)
        return written ? written : callee->name;
    return closure ? closure->name : capture_at(translator, callee->type.capture)->name;
}

static void inline_function(Translator *translator, const Value *callee, Values arguments, Join *returns) {
    const Closure *closure = callee->type.kind == KIND_OBJECT ? object_of(translator, callee)->detail : NULL;
    const int capture = closure ? closure->capture : capture_original(translator, callee->type.capture);
    const char *name = name_of_callee(translator, callee, closure);
    const Graph *graph = closure ? closure->graph : graph_of(translator, capture);
    const Prototype *prototype = graph->prototype;
    if (translator->ir->depth >= MAX_RECURSION_DEPTH && active_call(translator, graph))
        stop_recursion(translator, active_call(translator, graph), name, arguments);
    if (++translator->call_count > MAX_CALLS)
        refuse(translator, "the function is too large: it inlines over %d calls; use loops for repeated ones",
               MAX_CALLS);
    Frame frame = {.caller = translator->frame,
                   .callee = callee,
                   .name = name,
                   .call = call_site(translator, name),
                   .capture = capture,
                   .graph = graph,
                   .prototype = prototype,
                   .arguments = arguments,
                   .registers = ARENA_NEW(translator->arena, const Value *, prototype->register_count),
                   .returns = returns};
    if (prototype->is_vararg)
        frame.varargs = values_after(translator, arguments, prototype->parameter_count);
    name_call(translator, &frame);
    for (int i = 0; i < prototype->parameter_count; i++) {
        frame.registers[i] = values_at(translator, arguments, i);
        Node *number = frame.registers[i]->number;
        if (number && !number->name && node_class(number) != CLASS_LEAF)
            number->name = prototype_local_name(prototype, i, 0);
    }
    const Roots roots = {.outer = translator->roots,
                         .frame = &frame,
                         .values = values_joined(translator, values_one(translator, callee), frame.varargs)};
    translator->frame = &frame;
    translator->roots = &roots;
    frame_run(translator, &frame);
    translator->roots = roots.outer;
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
    if (!task->infers_indices || frame->caller || frame->callee->type.kind != KIND_FUNCTION ||
        frame->capture != 0 || branch->a.kind != OPERAND_REGISTER || index < task->passes_operands ||
        index >= frame->arguments.count ||
        local_read(translator, frame, index) != frame->arguments.items[index])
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
        join_add(translator, returns, call_value(translator, callee, arguments));
}

/* `depth` counts the __call metamethods that have led to this callee. */
static Values call_within(Translator *translator, const Value *callee, Values arguments, int depth);

/* The operands are the function, and then its arguments. */
static Values call_action(Translator *translator, const void *depth, Values operands) {
    return call_within(translator, operands.items[0], values_after(translator, operands, 1),
                       *(const int *)depth);
}

static Values call_table(Translator *translator, const Value *table, Values arguments, int depth) {
    const int most = translator->rules.host->most_call_events;
    table = require_may(translator, table, MAY_PAYLOAD, "call");
    const Value *handler = metamethod_of(translator, table, "__call");
    if (handler->type.may == MAY_NIL ||
        (translator->rules.host->call_event_is_function && value_is_table(translator, handler))) {
        fail_for_type(translator, table, "call");
        return (Values){0};
    }
    if (most > 0 && depth == most) {
        require(translator, ir_boolean(translator->ir, false), "'__call' chain too long");
        return (Values){0};
    }
    if (arguments.count > MAX_FIELDS)
        refuse(translator, "a chain of __call tables is too long, or has a loop");
    return call_within(translator, handler,
                       values_joined(translator, values_one(translator, table), arguments), depth + 1);
}

static Values call_within(Translator *translator, const Value *callee, Values arguments, int depth) {
    const Kind kind = callee->type.kind;
    if (value_is_table(translator, callee) || aggregate_type(translator, callee))
        return call_table(translator, callee, arguments, depth);
    if (kind == KIND_CTYPE)
        return call_ctype(translator, callee, arguments);
    refuse_foreign_cdata(translator, callee);
    if (kind == KIND_CHOICE)
        return fork_on(translator, values_joined(translator, values_one(translator, callee), arguments), 0,
                       call_action, &depth);
    const Capture *foreign = kind == KIND_FOREIGN ? capture_at(translator, callee->type.capture) : NULL;
    if (foreign && foreign->signature.kind == CAPTURE_C_FUNCTION)
        refuse(translator,
               "a kernel cannot call the C function '%s'; call it outside and capture the result, or "
               "write it in Lua",
               foreign->name);
    if (foreign && foreign->signature.kind != CAPTURE_DEVICE_FUNCTION)
        refuse(
            translator,
            "a kernel cannot call '%s', a %s, since it runs only the metamethods of tables; call a function",
            foreign->name, value_type_name(translator, callee));
    const bool is_closure = kind == KIND_OBJECT && object_of(translator, callee)->kind == OBJECT_CLOSURE;
    const bool is_callable = kind == KIND_FUNCTION || is_closure || kind == KIND_BUILTIN || foreign;
    callee = require_may(translator, callee, is_callable ? MAY_PAYLOAD : 0, "call");
    if (!translator->ir->reachable)
        return (Values){0};
    if (kind == KIND_BUILTIN)
        return call_builtin(translator, callee->type.capture, arguments);
    if (foreign)
        return call_device_function(translator, callee->type.capture, arguments);

    Join *returns = join_open(translator);
    inline_function(translator, callee, arguments, returns);
    return fork_close(translator, returns);
}

Values call_value(Translator *translator, const Value *callee, Values arguments) {
    return call_within(translator, callee, arguments, 0);
}
