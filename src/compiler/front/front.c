/* One element's work: read the operands, call the function, store its results. */
#include "base/sizes.h"
#include "compiler/front/formula.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/objects/records.h"
#include "compiler/front/results.h"

#include <string.h>

/* A list of records is a captured table like any other, so only the fields that are read are uploaded. */
static const Value *operand_element(Translator *translator, int capture, Node *const *indices) {
    const Task *task = translator->task;
    Builder *ir = translator->ir;
    const CaptureKind kind = capture_at(translator, capture)->signature.kind;
    if (kind == CAPTURE_ARRAY && !task->is_cooperative)
        return load_element(translator, capture, indices, ir_boolean(ir, true));
    indices += task->rank - task->record_rank;
    if (kind == CAPTURE_RECORDS && task->record_rank > 0)
        return record_at(translator, capture, indices);
    const Value *value = capture_value(translator, capture, NULL, NULL);
    for (int i = 0; i < task->record_rank && kind == CAPTURE_TABLE; i++) {
        const Value *key =
            value_integer(translator, ir_binary(ir, OP_ADD, indices[i], ir_integer(ir, TYPE_I64, 1)));
        value = table_get(translator, require_table(translator, value, "index"), key);
    }
    return value;
}

/* A position along the first dimension or among the elements, in the whole launch that this is a part of. */
static Node *in_whole(Translator *translator, Node *position, InputKind origin) {
    if (!translator->task->is_part)
        return position;
    Node *start = capture_input(translator, origin, 0, 0);
    if (start->op == OP_PARAMETER)
        specialize(translator->module, (int)start->integer, 0, (int64_t)1 << 50, "a size grew past 2^50");
    return ir_binary(translator->ir, OP_ADD, position, start);
}

static Values element_arguments(Translator *translator, const Value *element) {
    const Task *task = translator->task;
    Builder *ir = translator->ir;
    Values arguments = values_new(translator, MAX_OPERANDS + task->rank);
    arguments.count = 0;
    const int plain_count = task->formula ? task->formula->first_capture - 1 : task->operand_count;
    for (int i = 1; i <= plain_count && task->passes_operands; i++)
        arguments.items[arguments.count++] = operand_element(translator, i, element->indices);
    if (plain_count == 0 && task->formula && task->passes_operands) {
        const Values outputs = formula_evaluate(translator, element->indices);
        for (int i = 0; i < outputs.count; i++)
            arguments.items[arguments.count++] = outputs.items[i];
    }
    for (int i = 0; i < task->rank && task->passes_indices; i++) {
        Node *index =
            i == 0 ? in_whole(translator, element->indices[0], INPUT_FIRST_KEY) : element->indices[i];
        arguments.items[arguments.count++] =
            value_integer(translator, ir_binary(ir, OP_ADD, index, ir_integer(ir, TYPE_I64, 1)));
    }
    return arguments;
}

static const Value *first_random_state(Translator *translator) {
    Builder *ir = translator->ir;
    Node *stream = ir_leaf(ir, OP_PARAMETER, TYPE_I64,
                           module_input(translator->module, INPUT_STREAM, 0, 0, 0, "stream"));
    return value_random_state(translator, stream,
                              in_whole(translator, ir_leaf(ir, OP_ELEMENT, TYPE_I64, 0), INPUT_KEY_COUNT));
}

static const char *operand_name(Translator *translator, int number) {
    const Formula *formula = translator->task->formula;
    if (translator->task->library_name && (!formula || number < formula->first_capture))
        return "job";
    if (!translator->task->is_cooperative || translator->task->library_name)
        return number == 1 ? "operand" : arena_format(translator->arena, "operand%d", number);
    const char *name = prototype_local_name(graph_of(translator, 0)->prototype, number - 1, 0);
    return name ? name : arena_format(translator->arena, "argument%d", number);
}

/* Values that a cooperative kernel returned would be lost without a word. */
static void refuse_results(Translator *translator, const Join *returns) {
    const NodeList *jumps = &returns->block->region->jumps;
    for (int edge = 0; edge < jumps->count; edge++) {
        if (values_at(translator, returns->edges.items[edge].values, 0)->type.may == MAY_NIL)
            continue;
        translator->ir->position = jumps->items[edge]->position;
        refuse(translator, "a cooperative kernel cannot return a value; store it in an array");
    }
}

static void add_roots(Translator *translator) {
    const Task *task = translator->task;
    capture_root(translator, (Capture){STEP_ROOT, .name = "function"}, NULL);
    for (int i = 1; i <= task->operand_count; i++) {
        capture_root(translator, (Capture){STEP_ROOT, .name = operand_name(translator, i)}, NULL);
    }
    for (int i = 0; i < task->rank; i++)
        module_input(translator->module, INPUT_EXTENT, 0, i, task->extents[i], "extent");
    module_input(translator->module, INPUT_COUNT, 0, 0, product_of(task->rank, task->extents), "count");
}

static Translation translate_element(Translator *translator) {
    const Task *task = translator->task;
    Builder *ir = translator->ir;
    translator->nil = value_settle(translator, value_copy(translator, &(Value){.type.may = MAY_NIL}));
    translator->nothing = value_settle(translator, value_copy(translator, &(Value){0}));
    if (translator->captures.count == 0)
        add_roots(translator);
    ir->position = position_of_function(translator, capture_value(translator, 0, NULL, NULL));
    /* A profile puts a kernel that has no line down to the one that launches it. */
    Translation translation = {.position = {ir->position.file, task->library_name ? 0 : ir->position.line}};

    Value element = {0};
    for (int i = 0; i < task->rank; i++)
        element.indices[i] = ir_leaf(ir, OP_INDEX, TYPE_I64, i);
    translator->store = (Store){.random = first_random_state(translator)};
    const Values arguments = element_arguments(translator, &element);
    Join *returns = join_open(translator);
    call_into(translator, capture_value(translator, 0, NULL, NULL), arguments, returns);
    ir_leave(ir);
    ir->position = translation.position;
    undecided_review(translator);
    if (task->is_cooperative)
        refuse_results(translator, returns);
    if (task->has_results)
        store_results(translator, returns, element.indices, &translation);
    else
        ir_settle_block(ir, returns->block, NULL, 0);
    return translation;
}

_Noreturn void translation_restart(Translator *translator) {
    longjmp(*translator->restart, 1);
}

/* A new attempt keeps the captures, the guards and what has been remembered. */
static Translation attempt(Translator *translator) {
    const Task *task = translator->task;
    jmp_buf restart;
    translator->restart = &restart;
    (void)setjmp(restart);
    *translator->ir = ir_begin(translator->module, NULL);
    translator->rules = task->library_name
                            ? rules_of_library(translator->module->float_type, task->library_name)
                            : rules_of_host(translator, task->float_dtype, task->has_float_option);
    translator->rules.is_unchecked = task->unchecked;
    translator->frame = NULL;
    translator->roots = NULL;
    translator->loop = NULL;
    translator->is_abandoned = false;
    translator->call_count = translator->outermost_calls = translator->option_depth =
        translator->builtin_depth = 0;
    translator->spilled_bytes = 0;
    translator->attempt++;
    const Translation translation = translate_element(translator);
    translator->restart = NULL;
    return translation;
}

Translation front_translate(Arena *arena, const Host *host, const Task *task) {
    Module *module = ARENA_NEW(arena, Module, 1);
    *module = (Module){arena,
                       .history = history_new(arena, task->precedents, task->precedent_count),
                       .rank = task->rank,
                       .float_type = type_of_dtype(task->float_dtype),
                       .target = task->target,
                       .wholes_are_doubles = !host->rules->has_integers && task->target->has_float64,
                       .is_unchecked = task->unchecked,
                       .takes_any_number = task->takes_any_number,
                       .is_cooperative = task->is_cooperative,
                       .runs_threads_in_turn = task->is_cooperative && task->runs_threads_in_turn};
    memcpy(module->block, task->block, sizeof module->block);
    Builder builder;
    Translator state = {.arena = arena, .module = module, .ir = &builder, .host = host, .task = task};
    Translation translation = attempt(&state);
    translation.function = ir_end(&builder);
    undecided_conclude(&state, translation.function);
    translation.captures = state.captures;
    translation.needs_exact_kinds = state.needs_exact_kinds;
    translation.has_float32 = state.has_float32;
    translation.draws_random = state.draws_random;
    translation.fold = state.fold;
    return translation;
}

Outline front_outline(Arena *arena, String dump) {
    const Prototype *prototype = bytecode_decode(arena, dump);
    Outline outline = {prototype->parameter_count};
    for (int i = 0; i < prototype->codes.count; i++) {
        const Code *code = &prototype->codes.items[i];
        outline.may_return_values |= code->opcode == CODE_RETURN && (code->count > 0 || code->open);
    }
    return outline;
}
