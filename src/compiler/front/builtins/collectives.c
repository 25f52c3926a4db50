/* gpu.block_reduce and gpu.block_scan, as code around inlined calls of the user's function.
 *
 * Threads form groups of neighbours. Each group scans its own values: a warp by shuffles, and any other in
 * shared memory, by one thread. The first thread then scans the groups' totals. The function only ever sees
 * values of real threads, in their order, so it need not be commutative or have an identity. If its calls may
 * not be regrouped, all the threads are one group.
 *
 * Between any read of an array here and its next write, by this call in a loop, stands a barrier. */
#include "base/sizes.h"
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/builtins/trial.h"
#include "compiler/ir/threads.h"

#include <float.h>
#include <math.h>

/* A value travels as its parts; see value_take_apart. */
enum { MAX_PARTS = 6 };

typedef struct Parts {
    Node *nodes[MAX_PARTS];
} Parts;

/* A shared array for each part. */
typedef struct Scratch {
    int slots[MAX_PARTS];
} Scratch;

typedef struct Collective {
    const BuiltinCall *call;
    Translator *translator;
    Builder *ir;
    ValueType type;
    int part_count;
    Node *thread, *threads;
    int group_size;
    bool shuffles;
    bool adds_floats;  /* in groups, which may overflow where the left fold does not, and the reverse */
    UpdateKind update; /* if set, this operation combines the values in the function's place */
} Collective;

static Node *number(const Collective *self, int64_t value) {
    return ir_integer(self->ir, TYPE_I32, value);
}

static Node *plus(const Collective *self, Node *node, int64_t value) {
    return ir_exact(self->ir, OP_ADD, node, number(self, value));
}

static const Value *whole(const Collective *self, Node *const *parts) {
    return value_put_together(self->translator, self->type, &parts);
}

static Parts apart(Collective *self, const Value *value) {
    NodeList list = {0};
    Parts parts = {0};
    value_take_apart(self->translator, value, self->type, &list);
    self->part_count = list.count;
    for (int i = 0; i < list.count; i++)
        parts.nodes[i] = list.items[i];
    return parts;
}

/* The function draws no random numbers, but its loops carry the generator's state, which must stay inside. */
static const Value *call_function(const Collective *self, const Value *left, const Value *right) {
    Translator *translator = self->translator;
    const Store store = store_save(translator);
    const Values arguments = call_results(self->call, left, right);
    const Values results = call_value(translator, call_argument(self->call, 1), arguments);
    translator->store = store;
    return values_at(translator, results, 0);
}

static const Value *apply(const Collective *self, const Value *left, const Value *right) {
    if (self->update == UPDATE_OTHER)
        return call_function(self, left, right);
    Node *parts[] = {ir_binary(self->ir, update_op(self->update), right->number, left->number)};
    return whole(self, parts);
}

static Trial try_call(const Collective *self, ValueType left, ValueType right) {
    return try_combining(self->translator, call_argument(self->call, 1), left, right);
}

static void settle_type(Collective *self, const Value *value) {
    ValueType wider = type_including(self->translator, (ValueType){0}, value);
    do {
        self->type = wider;
        if (wider.kind != KIND_NONE && !kind_is_number(wider.kind))
            refuse(self->translator, "gpu.%s combines numbers or booleans, and nothing else",
                   self->call->builtin->name);
        const Value *result = try_call(self, wider, wider).result;
        if (result)
            wider = type_including(self->translator, type_including(self->translator, wider, result), value);
    } while (!type_equal(wider, self->type));
}

/* An element of an array may be nil. If the function is sure to fail on that, checking it at once spares
 * every step from carrying the possibility along. */
static const Value *settled_value(Collective *self, const Value *value) {
    settle_type(self, value);
    if (value->type.may != (MAY_NIL | MAY_PAYLOAD) || most_threads_in_block(self->translator->module) == 1 ||
        try_call(self, (ValueType){MAY_NIL}, self->type).result ||
        try_call(self, self->type, (ValueType){MAY_NIL}).result)
        return value;
    value = value_of_number(self->translator, number_of(self->translator, value, "combine"));
    settle_type(self, value);
    return value;
}

/* `right`, with `left` combined into it where the condition holds. */
static Parts combine_if(Collective *self, Node *condition, const Parts *left, Parts right) {
    Builder *ir = self->ir;
    Node *block = ir_open_block(ir);
    ir_jump_if(ir, ir_not(ir, condition), block, right.nodes, self->part_count);
    if (ir->reachable) {
        const Value *combined = apply(self, whole(self, left->nodes), whole(self, right.nodes));
        if (ir->reachable)
            ir_jump(ir, block, apart(self, combined).nodes, self->part_count);
    }
    ir_close_block(ir, block, right.nodes, self->part_count);
    return right;
}

static Scratch new_store(const Collective *self, const Parts *like, int64_t size, const char *name) {
    Scratch store = {0};
    for (int i = 0; i < self->part_count; i++)
        store.slots[i] =
            local_array_add(self->translator, (ArraySlot){.dtype = dtype_of_type(like->nodes[i]->type),
                                                          .rank = 1,
                                                          .name = name,
                                                          .space = SPACE_SHARED,
                                                          .shape = {size}});
    return store;
}

static void put(const Collective *self, const Scratch *store, Node *guard, Node *index, const Parts *parts) {
    for (int i = 0; i < self->part_count; i++)
        store_element(self->translator, store->slots[i], guard, parts->nodes[i], &index);
}

static Parts get(const Collective *self, const Scratch *store, Node *index) {
    Parts parts = {0};
    for (int i = 0; i < self->part_count; i++)
        parts.nodes[i] = load_slot(self->translator, store->slots[i], ir_boolean(self->ir, true), &index);
    return parts;
}

/* A loop that carries a counter and a value. */
typedef struct CountedLoop {
    Node *done, *loop, *counter;
    Parts value;
} CountedLoop;

static void carry(const Collective *self, Node **carried, Node *counter, const Parts *value) {
    carried[0] = counter;
    for (int i = 0; i < self->part_count; i++)
        carried[1 + i] = value->nodes[i];
}

/* Leaves with the value once the counter has reached `end`. */
static CountedLoop open_loop(const Collective *self, Node *first, Node *end, Parts value) {
    Builder *ir = self->ir;
    Node *carried[1 + MAX_PARTS];
    carry(self, carried, first, &value);
    CountedLoop counted = {ir_open_block(ir), .value = value};
    counted.loop = ir_open_loop(ir, carried, 1 + self->part_count);
    self->translator->epoch++;
    counted.counter = counted.loop->region->phis.items[0];
    for (int i = 0; i < self->part_count; i++)
        counted.value.nodes[i] = counted.loop->region->phis.items[1 + i];
    ir_jump_if(ir, ir_binary(ir, OP_LESS_EQUAL, end, counted.counter), counted.done, counted.value.nodes,
               self->part_count);
    return counted;
}

static Parts close_loop(const Collective *self, CountedLoop *counted, Node *next, Parts value) {
    Node *carried[1 + MAX_PARTS];
    carry(self, carried, next, &value);
    ir_jump(self->ir, counted->loop, carried, 1 + self->part_count);
    ir_leave(self->ir);
    ir_close_block(self->ir, counted->done, value.nodes, self->part_count);
    return value;
}

/* One thread's work on a range that is not empty. Gives the total, and keeps the steps if `to` is set. */
static Parts scan_range(Collective *self, const Scratch *from, const Scratch *to, Node *first, Node *end) {
    Node *always = ir_boolean(self->ir, true);
    Parts total = get(self, from, first);
    if (to)
        put(self, to, always, first, &total);
    CountedLoop counted = open_loop(self, plus(self, first, 1), end, total);
    total = combine_if(self, always, &counted.value, get(self, from, counted.counter));
    if (to)
        put(self, to, always, counted.counter, &total);
    return close_loop(self, &counted, plus(self, counted.counter, 1), total);
}

/* Opens a block that only the threads below `count` go through. */
static Node *open_for_first(const Collective *self, Node *count) {
    Node *block = ir_open_block(self->ir);
    ir_jump_if(self->ir, ir_binary(self->ir, OP_LESS_EQUAL, count, self->thread), block, NULL, 0);
    return block;
}

static void close_and_wait(const Collective *self, Node *block) {
    ir_jump(self->ir, block, NULL, 0);
    ir_close_block(self->ir, block, NULL, 0);
    call_wait(self->call);
}

/* The last warp may be short, and a shuffle must name exactly the lanes that take part. */
static Parts scan_warps(Collective *self, Parts value, const Scratch *totals, Node *warp) {
    Builder *ir = self->ir;
    Node *size = number(self, self->group_size);
    Node *lane = ir_binary(ir, OP_REMAINDER, self->thread, size);
    const bool all_full = is_constant(self->threads) && self->threads->integer % self->group_size == 0;
    Node *lanes =
        all_full ? size
                 : ir_binary(ir, OP_MIN, size,
                             ir_exact(ir, OP_SUBTRACT, self->threads, ir_exact(ir, OP_MULTIPLY, warp, size)));
    Node *mask =
        ir_binary(ir, OP_SHIFT_RIGHT, number(self, -1), ir_exact(ir, OP_SUBTRACT, number(self, 32), lanes));
    CountedLoop counted = open_loop(self, number(self, 1), size, value);
    for (int i = 0; i < self->part_count; i++)
        value.nodes[i] =
            ir_make(ir, (Node){OP_SHUFFLE, value.nodes[i]->type, .count = 3,
                               .operands = (Node *[]){counted.value.nodes[i], counted.counter, mask},
                               .waiter = self->call->builtin->name});
    value = combine_if(self, ir_binary(ir, OP_LESS_EQUAL, counted.counter, lane), &value, counted.value);
    value = close_loop(self, &counted, ir_exact(ir, OP_ADD, counted.counter, counted.counter), value);
    put(self, totals, ir_binary(ir, OP_EQUAL, plus(self, lane, 1), lanes), warp, &value);
    call_wait(self->call);
    return value;
}

static Parts scan_in_memory(Collective *self, Parts value, const Scratch *totals, Node *groups,
                            bool keeps_steps) {
    Builder *ir = self->ir;
    const Scratch values = new_store(self, &value, most_threads_in_block(self->translator->module), "values");
    put(self, &values, ir_boolean(ir, true), self->thread, &value);
    call_wait(self->call);
    Node *block = open_for_first(self, groups);
    Node *first = ir_exact(ir, OP_MULTIPLY, self->thread, number(self, self->group_size));
    Node *end = ir_binary(ir, OP_MIN, plus(self, first, self->group_size), self->threads);
    const Parts total = scan_range(self, &values, keeps_steps ? &values : NULL, first, end);
    put(self, totals, ir_boolean(ir, true), self->thread, &total);
    close_and_wait(self, block);
    return keeps_steps ? get(self, &values, self->thread) : value;
}

static bool is_cleared_in(const Node *loop, int slot) {
    for (const Node *node = loop; node; node = node_following(node)) {
        if (node->op == OP_CLEAR && node->array == slot)
            return true;
    }
    return false;
}

/* Any thread may make any call, so the function must be the same for all, and do nothing but give a value. */
static void require_pure(const Collective *self, const Trial *trial) {
    Translator *translator = self->translator;
    const char *name = self->call->builtin->name;
    const Position position = self->ir->position;
    const int first_inside = trial->loop->id;
    if (trial->draws_random)
        refuse(translator, "the function given to gpu.%s cannot draw random numbers", name);
    if (trial->changes_objects)
        refuse(translator, "the function given to gpu.%s cannot change a table or a local that is outside it",
               name);
    for (const Node *node = trial->loop; node && !translator->rules.is_library; node = node_following(node)) {
        const ArraySlot *array = is_access(node) ? &translator->module->arrays.items[node->array] : NULL;
        self->ir->position = node->position;
        if (array && array->space == SPACE_PRIVATE ? !is_cleared_in(trial->loop, node->array)
                                                   : array && node->op != OP_LOAD)
            refuse(translator,
                   "the function given to gpu.%s cannot print, write to an array or use a thread's own, "
                   "since any thread may make any call of it",
                   name);
        for (int i = 0; i < (node->op == OP_CHECK ? 1 : node->count); i++) {
            Node *operand = node->operands[i];
            if (!operand->is_invariant && (node_class(operand) == CLASS_LEAF || operand->id < first_inside))
                ir_make(self->ir, (Node){OP_SHARED_VALUE, .count = 1, .operands = &operand, .waiter = name});
        }
    }
    self->ir->position = position;
    Node *result = trial->result ? trial->result->number : NULL;
    if (result && !result->is_invariant && result->id < first_inside && !translator->rules.is_library)
        ir_make(self->ir, (Node){OP_SHARED_VALUE, .count = 1, .operands = &result, .waiter = name});
}

/* The first value is where a left fold starts, and each other becomes what the function would add to it. */
static Parts lifted(Collective *self, Parts value, UpdateKind update) {
    const Parts neutral = {{ir_neutral(self->ir, update, value.nodes[0]->type)}};
    value = combine_if(self, ir_binary(self->ir, OP_LESS, number(self, 0), self->thread), &neutral, value);
    self->update = update;
    return value;
}

/* Whether the function gives its right argument, where the left one is this. */
static bool keeps_booleans(const Collective *self, unsigned left) {
    for (unsigned right = MAY_FALSE; right <= MAY_TRUE; right *= 2) {
        const Value *result = try_call(self, (ValueType){left}, (ValueType){right}).result;
        if (!result || result->type.may != right)
            return false;
    }
    return true;
}

static const char NOT_ASSOCIATIVE[] = "its function may not be associative. If it is";

/* Why the calls may not be regrouped, or NULL. A total that is only sometimes an integer regroups as the
 * float that stands for it does. A NaN has no set place in math.min and math.max, but has in a comparison. */
static const char *regroup(Collective *self, Parts *value) {
    Translator *translator = self->translator;
    if (translator->rules.is_library || translator->task->is_associative)
        return NULL;
    ValueType type = self->type;
    type.kind = type.kind == KIND_MIXED ? KIND_FLOAT : type.kind;
    const Trial trial = try_call(self, type, type);
    const FoldShape shape = trial_grouping(translator, &trial);
    if (shape.grouping != GROUPING_UPDATE)
        return shape.grouping == GROUPING_ASSOCIATIVE ? NULL : NOT_ASSOCIATIVE;
    if (type.kind == KIND_NONE)
        return keeps_booleans(self, shape.update.kind == UPDATE_OR ? MAY_FALSE : MAY_TRUE) ? NULL
                                                                                           : NOT_ASSOCIATIVE;
    if (shape.update.kind == UPDATE_MULTIPLY && type_is_float(type.number_type))
        return "a part of a product of floats may overflow or underflow by itself. If none can";
    const bool may_hide_nan = shape.update.is_spelled_out && type.kind == KIND_FLOAT;
    if (!trial_only_combines(&trial) || may_hide_nan) {
        if (self->part_count != 1 || shape.update.is_of_32_bits || (may_hide_nan && shape.update.takes_nan))
            return NOT_ASSOCIATIVE;
        *value = lifted(self, *value, shape.update.kind);
    }
    self->adds_floats = shape.update.kind == UPDATE_ADD && type.kind == KIND_FLOAT;
    return NULL;
}

/* Without warps, as many groups as each has threads keep the two serial steps shortest. Threads that run in
 * turn gain nothing from groups. */
static void choose_groups(Collective *self, Parts *value) {
    const Task *task = self->translator->task;
    const int threads = most_threads_in_block(self->translator->module);
    self->group_size = threads;
    if (task->runs_threads_in_turn)
        return;
    const char *obstacle = regroup(self, value);
    if (obstacle) {
        module_note(self->translator->module,
                    arena_format(self->translator->arena,
                                 "One thread does the gpu.%s at line %d in order, since %s, give the option "
                                 "associative = true.",
                                 self->call->builtin->name, self->ir->position.line, obstacle));
        return;
    }
    self->shuffles = task->target->warp_size > 0;
    self->group_size = self->shuffles ? task->target->warp_size : 1;
    while (!self->shuffles && self->group_size * self->group_size < threads)
        self->group_size++;
}

/* Values that are too small to be marked cannot overflow, in whatever order they are added. So the marked sum
 * is NaN only if a value is, and infinite if the order may matter. */
static Parts marked(const Collective *self, Parts value) {
    Builder *ir = self->ir;
    Node *number = value.nodes[0];
    const double largest = number->type == TYPE_F32 ? FLT_MAX : DBL_MAX;
    Node *huge = ir_float(ir, number->type, largest / 2 / most_threads_in_block(self->translator->module));
    value.nodes[0] = ir_select(ir, ir_binary(ir, OP_LESS_EQUAL, huge, ir_unary(ir, OP_ABS, number)),
                               ir_float(ir, number->type, HUGE_VAL), number);
    return value;
}

/* Gives the result if the marked total is finite. Otherwise the threads take turns to add their values to one
 * cell, which is slow, but takes no more shared memory. */
static Parts mended(Collective *self, Parts result, const Parts *total, const Parts *own,
                    const Scratch *cell) {
    Builder *ir = self->ir;
    Node *zero = number(self, 0), *block = ir_open_block(ir);
    ir_jump_if(ir, ir_binary(ir, OP_LESS, total->nodes[0], ir_float(ir, total->nodes[0]->type, HUGE_VAL)),
               block, result.nodes, self->part_count);
    CountedLoop counted = open_loop(self, zero, self->threads, *own);
    Node *has_turn = ir_binary(ir, OP_EQUAL, counted.counter, self->thread);
    const Parts before = get(self, cell, zero);
    call_wait(self->call);
    result = combine_if(self, ir_and(ir, has_turn, ir_binary(ir, OP_LESS, zero, self->thread)), &before,
                        counted.value);
    put(self, cell, has_turn, zero, &result);
    call_wait(self->call);
    result = close_loop(self, &counted, plus(self, counted.counter, 1), result);
    if (!self->call->builtin->variant)
        result = get(self, cell, zero);
    call_wait(self->call);
    ir_jump(ir, block, result.nodes, self->part_count);
    ir_close_block(ir, block, result.nodes, self->part_count);
    return result;
}

Values translate_collective(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const bool is_scan = call->builtin->variant;
    call_require_block(call);
    const ValueType function = call_argument(call, 1)->type;
    if (call_count(call) > 2 || !(function.may & MAY_PAYLOAD) || kind_is_number(function.kind) ||
        function.kind == KIND_STRING)
        refuse(translator, "gpu.%s needs a value, and a function that combines two", call->builtin->name);
    Collective collective = {.call = call,
                             .translator = translator,
                             .ir = ir,
                             .thread = ir_thread_in_block(ir),
                             .threads = ir_threads_in_block(ir)};
    Collective *self = &collective;
    Parts value = apart(self, settled_value(self, call_argument(call, 0)));
    if (!ir->reachable)
        return (Values){0};
    const Trial trial = try_call(self, self->type, self->type);
    require_pure(self, &trial);
    choose_groups(self, &value);

    const int64_t most_groups = divide_up(most_threads_in_block(translator->module), self->group_size);
    const Scratch totals = new_store(self, &value, most_groups, "totals");
    const Scratch prefixes = new_store(self, &value, most_groups, "prefixes");
    Node *size = number(self, self->group_size);
    Node *group = ir_binary(ir, OP_QUOTIENT, self->thread, size);
    Node *groups = ir_binary(ir, OP_QUOTIENT, plus(self, self->threads, self->group_size - 1), size);
    const Parts own = value;
    if (self->adds_floats && (most_groups > 1 || self->shuffles))
        value = marked(self, value);
    value = self->shuffles ? scan_warps(self, value, &totals, group)
                           : scan_in_memory(self, value, &totals, groups, is_scan);
    if (most_groups == 1 && !self->shuffles)
        return call_result(call, whole(self, (is_scan ? value : get(self, &totals, number(self, 0))).nodes));
    Node *block = open_for_first(self, number(self, 1));
    scan_range(self, &totals, &prefixes, number(self, 0), groups);
    close_and_wait(self, block);
    const Parts total = get(self, &prefixes, plus(self, groups, -1));
    if (is_scan) {
        const Parts before =
            get(self, &prefixes, ir_binary(ir, OP_MAX, plus(self, group, -1), number(self, 0)));
        value = combine_if(self, ir_binary(ir, OP_LESS, number(self, 0), group), &before, value);
    } else {
        value = total;
    }
    if (self->adds_floats)
        value = mended(self, value, &total, &own, &totals);
    return call_result(call, whole(self, value.nodes));
}
