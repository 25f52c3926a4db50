/* Calls, all of which are inlined. */
#include "front/frame.h"

/* Helpers that each call the next one twice would otherwise only stop when memory ran out. */
enum { MAX_CALLS = 50000 };

const Graph *graph_of(Translator *translator, int capture) {
    const Digest digest = translator->captures.items[capture].form.digest;
    Graph **graphs = translator->graphs.items;
    for (int other = 0; other < translator->graphs.count && !graphs[capture]; other++) {
        if (graphs[other] && digest_equal(translator->captures.items[other].form.digest, digest))
            graphs[capture] = graphs[other];
    }
    if (!graphs[capture]) {
        String dump = translator->host->dump(translator->host->context, capture);
        graphs[capture] = graph_build(translator->arena, bytecode_decode(translator->arena, dump));
    }
    return graphs[capture];
}

static const void *function_identity(const Translator *translator, const Value *value) {
    return value->type.kind == KIND_FUNCTION ? translator->captured.items[value->type.capture].identity
                                             : NULL;
}

/* A helper that calls what it is given may be active twice without recursing, as in apply(apply_twice, f). */
static bool repeats(const Translator *translator, const Frame *active, const Value *callee,
                    Values arguments) {
    if (translator->captured.items[active->capture].identity != function_identity(translator, callee))
        return false;
    for (int i = 0; i < active->prototype->parameter_count; i++) {
        if (function_identity(translator, values_at(translator, active->arguments, i)) !=
            function_identity(translator, values_at(translator, arguments, i)))
            return false;
    }
    return true;
}

static void describe_calls(Translator *translator, Text *text, const Frame *from, const Frame *to) {
    if (to == from)
        return;
    describe_calls(translator, text, from, to->caller);
    text_format(text, " -> %s", translator->captures.items[to->capture].name);
}

static void refuse_recursion(Translator *translator, const Value *callee, Values arguments) {
    for (const Frame *active = translator->frame; active; active = active->caller) {
        if (!repeats(translator, active, callee, arguments))
            continue;
        const char *name = translator->captures.items[callee->type.capture].name;
        Text cycle = {.arena = translator->arena};
        describe_calls(translator, &cycle, active, translator->frame);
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
        **site = (CallSite){graph, ARENA_NEW(translator->arena, CallSite *, graph->prototype->codes.count),
                            ARENA_NEW(translator->arena, ValueType *, graph->blocks.count)};
    }
    return *site;
}

static void inline_function(Translator *translator, const Value *callee, Values arguments, Join *returns) {
    refuse_recursion(translator, callee, arguments);
    if (++translator->call_count > MAX_CALLS)
        refuse(translator, "the function is too large: it inlines over %d calls; use loops for repeated ones",
               MAX_CALLS);
    const Graph *graph = graph_of(translator, callee->type.capture);
    const Prototype *prototype = graph->prototype;
    if (prototype->is_vararg) {
        if (prototype->line > 0)
            translator->ir->position = (Position){prototype->file, prototype->line};
        refuse_code(translator, REFUSAL_VARARGS);
    }
    Frame frame = {translator->frame,
                   callee->type.capture,
                   arguments,
                   prototype,
                   ARENA_NEW(translator->arena, const Value *, prototype->register_count),
                   site_for(translator, graph),
                   .returns = returns};
    for (int i = 0; i < prototype->parameter_count; i++) {
        frame.registers[i] = values_at(translator, arguments, i);
        Node *number = frame.registers[i]->number;
        if (number && !number->name && node_class(number) != CLASS_LEAF)
            number->name = prototype_local_name(prototype, i, 0);
    }
    translator->frame = &frame;
    frame_run(translator, &frame);
    translator->frame = frame.caller;
}

void return_to(Translator *translator, Join *returns, Values results) {
    Values values = values_new(translator, 1 + results.count);
    values.varies = results.varies;
    values.items[0] = translator->random;
    for (int i = 0; i < results.count; i++)
        values.items[1 + i] = results.items[i];
    join_add(translator, returns, values);
}

void call_into(Translator *translator, const Value *callee, Values arguments, Join *returns) {
    if (callee->type.kind == KIND_FUNCTION)
        inline_function(translator, callee, arguments, returns);
    else
        return_to(translator, returns, call_value(translator, callee, arguments));
}

Values call_value(Translator *translator, const Value *callee, Values arguments) {
    const Kind kind = callee->type.kind;
    if (kind == KIND_FOREIGN || kind == KIND_TABLE) {
        const Capture *capture = &translator->captures.items[callee->type.capture];
        if (capture->form.kind == CAPTURE_C_FUNCTION)
            refuse(translator,
                   "a kernel cannot call the C function '%s'; call it outside and capture the result, or "
                   "write it in Lua",
                   capture->name);
        refuse(translator, "a kernel cannot call '%s', a %s, since it runs no metamethods; call a function",
               capture->name, value_type_name(translator, callee));
    }
    callee = require_may(translator, callee, kind == KIND_FUNCTION || kind == KIND_BUILTIN ? MAY_PAYLOAD : 0,
                         "call");
    if (!translator->ir->reachable)
        return (Values){0};
    if (kind == KIND_BUILTIN)
        return call_builtin(translator, callee->type.capture, arguments);

    const Position position = translator->ir->position;
    const Values before = values_one(translator, translator->random);
    Join *returns = join_open(translator);
    inline_function(translator, callee, arguments, returns);
    translator->ir->position = position;
    Values joined;
    if (!join_close(translator, returns, before, &joined))
        return (Values){0};
    translator->random = joined.items[0];
    return (Values){joined.items + 1, joined.count - 1, joined.varies};
}
