/* The schedule of a cooperative kernel on a CPU: a work item for each block, which loops over the block's
 * threads for each segment, in vectors along the first axis. No barrier is left, and a failure ends the
 * block.
 *
 * A CPU driver would make such loops itself, but it cannot tell which branches a whole block takes together,
 * and PoCL guesses wrong: after a barrier in a branch, it may send every thread the way that the first one
 * went. */
#include "compiler/ir/threads.h"
#include "compiler/schedule/cpu/cpu.h"
#include "compiler/schedule/cpu/segments.h"

typedef struct Blocks {
    Builder *builder;
    const Function *body;
    Segments segments;
    Node **copies; /* by id: of the block's steps, and of their phis that do not vary */
    int threads;
    int resumes;                  /* the slot that tells, for each thread, how far its last jump led */
    Node *start;                  /* position of the block's first thread in the launch */
    Cloner for_block, for_thread; /* each segment starts them anew */
} Blocks;

/* One segment, on its way to being a function of its own. */
typedef struct Segment {
    Blocks *blocks;
    int number;
    Builder builder;
    Cloner *cloner, *outside;
    NodeList outer_values;
    Node *thread;
    bool has_effect, is_scalar;
} Segment;

static bool varies(const Blocks *blocks, const Node *node) {
    return blocks->segments.divergence.varies[node->id];
}

static int slot_of(const Blocks *blocks, const Node *node) {
    return blocks->segments.slots[node->id] - 1;
}

/* A block that lies farther out has a higher rank. Zero is below all. */
static Node *rank_of(Segment *segment, const Node *block) {
    return ir_integer(&segment->builder, TYPE_I32, segment->blocks->body->node_count - block->id);
}

static Node *load(Builder *builder, int slot, Type type, Node *offset) {
    return ir_load_afresh(builder, slot, type, ir_boolean(builder, true), &offset, 1);
}

static void store(Segment *segment, int slot, Node *offset, Node *value) {
    Builder *builder = &segment->builder;
    ir_make(builder, (Node){OP_STORE, .count = 3,
                            .operands = (Node *[]){ir_boolean(builder, true), value, offset}, .array = slot});
    segment->has_effect = true;
}

/* Values */

static Node *value_for_block(Cloner *cloner, const Node *node) {
    Blocks *blocks = cloner->context;
    if (slot_of(blocks, node) >= 0)
        return load(cloner->builder, slot_of(blocks, node), node->type,
                    ir_integer(cloner->builder, TYPE_I32, 0));
    if (node->op == OP_PHI)
        return blocks->copies[node->id];
    return clone_without_bounds(cloner, node);
}

/* Gives the values that do not vary, at the place where the block's code has got to. Good until the next
 * call. */
static Cloner *block_values(Blocks *blocks) {
    cloner_restart(&blocks->for_block, blocks->builder);
    return &blocks->for_block;
}

static Node *thread_leaf(Builder *builder, Type type, int axis) {
    const bool is_used = builder->function->module->block[axis] > 1;
    return is_used ? ir_leaf(builder, OP_INDEX, type, GRID_AXES - 1 - axis) : ir_integer(builder, type, 0);
}

/* The threads' private arrays are interleaved, so that equal indices make neighbours. */
static Node *own_node(Segment *segment, const Node *node) {
    Builder *builder = &segment->builder;
    segment->has_effect |= node_class(node) == CLASS_EFFECT;
    segment->is_scalar |= node->op == OP_CLEAR;
    if ((!is_access(node) && node->op != OP_CLEAR) ||
        builder->function->module->arrays.items[node->array].space != SPACE_PRIVATE)
        return clone_plain(segment->cloner, node);
    Node *threads = ir_integer(builder, TYPE_I32, segment->blocks->threads);
    Node *operands[MAX_NODE_OPERANDS] = {segment->thread, threads};
    for (int i = 0; i < node->count && node->op != OP_CLEAR; i++) {
        operands[i] = clone_of(segment->cloner, node->operands[i]);
        if (i == node->count - 1)
            operands[i] = ir_exact(builder, OP_ADD, ir_exact(builder, OP_MULTIPLY, operands[i], threads),
                                   segment->thread);
    }
    return clone_with(builder, *node, operands);
}

static Node *value_for_thread(Cloner *cloner, const Node *node) {
    Segment *segment = cloner->context;
    Blocks *blocks = segment->blocks;
    if (node_class(node) == CLASS_LEAF)
        return node->op == OP_THREAD ? thread_leaf(cloner->builder, node->type, (int)node->integer)
                                     : clone_plain(cloner, node);
    if (blocks->segments.numbers[node->id] == segment->number)
        return own_node(segment, node);
    if (!varies(blocks, node)) {
        LIST_PUSH(cloner->builder->arena, segment->outer_values, clone_of(segment->outside, node));
        return ir_leaf(cloner->builder, OP_OUTER, node->type, segment->outer_values.count - 1);
    }
    return slot_of(blocks, node) >= 0
               ? load(cloner->builder, slot_of(blocks, node), node->type, segment->thread)
               : clone_plain(cloner, node);
}

static void keep(Segment *segment, const Node *value, Node *copy) {
    Node *offset =
        varies(segment->blocks, value) ? segment->thread : ir_integer(&segment->builder, TYPE_I32, 0);
    if (slot_of(segment->blocks, value) >= 0 && segment->builder.reachable)
        store(segment, slot_of(segment->blocks, value), offset, copy);
}

/* Segments */

/* Values from earlier segments come first, where the whole segment sees them. */
static void import_values(Segment *segment, const Node *first, const Node *end) {
    for (const Node *node = first; node != end && node_is_within(node, first->parent);
         node = node_following(node)) {
        for (int i = 0; i < node->count; i++) {
            if (segment->blocks->segments.numbers[node->operands[i]->id] != segment->number)
                clone_of(segment->cloner, node->operands[i]);
        }
    }
}

static void clone_nodes(Segment *segment, const Node *first, const Node *end) {
    Node **copies = segment->cloner->copies;
    for (const Node *node = first; node != end && segment->builder.reachable; node = node->next) {
        clone_node(segment->cloner, node);
        keep(segment, node, copies[node->id]);
        for (int i = 0; node->op == OP_BLOCK && i < node->region->phis.count; i++)
            keep(segment, node->region->phis.items[i], copies[node->region->phis.items[i]->id]);
    }
}

/* All are read before any is stored, since one phi may feed another. */
static void carry_varying(Segment *segment, const Node *carrier) {
    const NodeList *phis = &(carrier->op == OP_JUMP ? carrier->target : carrier)->region->phis;
    for (int i = 0; i < carrier->count && segment->builder.reachable; i++) {
        if (varies(segment->blocks, phis->items[i]))
            clone_of(segment->cloner, carrier->operands[i]);
    }
    for (int i = 0; i < carrier->count; i++) {
        if (varies(segment->blocks, phis->items[i]) && carrier->operands[i] != phis->items[i])
            keep(segment, phis->items[i], segment->cloner->copies[carrier->operands[i]->id]);
    }
}

/* For a segment that threads leave by jumps of their own: each notes where it went, and with what values. */
static void clone_with_exits(Segment *segment, const Node *first, const Node *region) {
    Builder *builder = &segment->builder;
    NodeList targets = {0};
    for (; region; region = region->parent) {
        if (region->op == OP_BLOCK)
            LIST_PUSH(builder->arena, targets, (Node *)region);
    }
    for (int i = targets.count - 1; i >= 0; i--)
        segment->cloner->copies[targets.items[i]->id] = ir_open_block(builder);
    clone_nodes(segment, first, NULL);
    for (int i = 0; i < targets.count; i++) {
        const NodeList *phis = &targets.items[i]->region->phis;
        Node **values = ARENA_NEW(builder->arena, Node *, phis->count);
        if (!ir_close_block(builder, segment->cloner->copies[targets.items[i]->id], values, phis->count))
            continue;
        for (int phi = 0; phi < phis->count; phi++)
            keep(segment, phis->items[phi], values[phi]);
        if (segment->blocks->resumes >= 0)
            store(segment, segment->blocks->resumes, segment->thread, rank_of(segment, targets.items[i]));
        ir_jump(builder, builder->function->body, NULL, 0);
    }
}

static void add_threads(Segment *segment, const Function *function, Coordinates *place, Node *row, int axis) {
    Builder *builder = segment->blocks->builder;
    const Type type = segment->blocks->start->type;
    const int count = function->module->block[axis];
    Node *zero = ir_integer(builder, type, 0);
    Node *size = ir_integer(builder, type, count);
    Node *first = ir_exact(builder, OP_MULTIPLY, row, size);
    Node **index = &place->indices[GRID_AXES - 1 - axis];
    *index = zero;
    if (axis == 0) {
        add_row_of_threads(builder, function, place, ir_exact(builder, OP_ADD, segment->blocks->start, first),
                           size, segment->is_scalar);
    } else if (count == 1) {
        add_threads(segment, function, place, first, axis - 1);
    } else {
        Node *done = ir_open_block(builder);
        Node *loop = ir_open_loop(builder, &zero, 1);
        *index = loop->region->phis.items[0];
        add_threads(segment, function, place, ir_exact(builder, OP_ADD, first, *index), axis - 1);
        Node *next = ir_exact(builder, OP_ADD, *index, ir_integer(builder, type, 1));
        ir_jump_if(builder, ir_binary(builder, OP_EQUAL, next, size), done, NULL, 0);
        ir_jump(builder, loop, &next, 1);
        ir_leave(builder);
        ir_close_block(builder, done, NULL, 0);
    }
}

/* The nodes from `first`, which may be none, up to the block's next step, or to the end of their region. */
static void add_segment(Blocks *blocks, const Node *first, const Node *step) {
    Segment state = {.blocks = blocks,
                     .number = first == step ? -1 : blocks->segments.numbers[first->id],
                     .builder = ir_begin(blocks->body->module, blocks->body->plan),
                     .cloner = &blocks->for_thread,
                     .outside = block_values(blocks)};
    Segment *segment = &state;
    Builder *builder = &segment->builder;
    cloner_restart(segment->cloner, builder);
    segment->cloner->context = segment;
    builder->position = first->position;
    segment->thread = ir_integer(builder, TYPE_I32, 0);
    for (int axis = GRID_AXES - 1; axis >= 0; axis--)
        segment->thread = ir_exact(
            builder, OP_ADD, ir_exact(builder, OP_MULTIPLY, segment->thread, ir_block_size(builder, axis)),
            thread_leaf(builder, TYPE_I32, axis));
    if (blocks->segments.divergence.before[first->id].until) {
        Node *resume = load(builder, blocks->resumes, TYPE_I32, segment->thread);
        ir_jump_if(builder, ir_binary(builder, OP_LESS, rank_of(segment, first->previous), resume),
                   builder->function->body, NULL, 0);
    }
    import_values(segment, first, step);
    if (step)
        clone_nodes(segment, first, step);
    else
        clone_with_exits(segment, first, first->parent);
    if (step && (step->op == OP_JUMP || step->op == OP_LOOP))
        carry_varying(segment, step);
    const Function *function = remove_dead_code(ir_end(builder));
    Coordinates place = {.outer_values = segment->outer_values.items};
    blocks->builder->position = first->position;
    if (!segment->has_effect)
        return;
    const Node *before = blocks->builder->region->region->last;
    add_threads(segment, function, &place, ir_integer(blocks->builder, blocks->start->type, 0),
                GRID_AXES - 1);
    /* A block has few threads, so loops over them are as brief as one thread's work. */
    const bool is_brief = choose_watch(function, true) == WATCH_NONE;
    for (Node *node = blocks->builder->region->region->last; node != before; node = node->previous) {
        if (node_class(node) == CLASS_REGION)
            node->region->is_brief = is_brief;
    }
}

/* The block's steps */

static void add_region(Blocks *blocks, const Node *owner);

/* With no carrier, the threads have gone on to a block farther out, and any values will do. */
static NodeList carry_uniform(Blocks *blocks, const Node *carrier, const Node *owner) {
    Cloner *values = block_values(blocks);
    NodeList carried = {0};
    for (int i = 0; i < owner->region->phis.count; i++) {
        const Node *phi = owner->region->phis.items[i];
        if (!varies(blocks, phi))
            LIST_PUSH(blocks->builder->arena, carried,
                      carrier ? clone_of(values, carrier->operands[i])
                              : ir_integer(blocks->builder, phi->type, 0));
    }
    return carried;
}

static void take_uniform(Blocks *blocks, const Node *owner, NodeList values) {
    for (int i = 0, taken = 0; taken < values.count; i++) {
        const Node *phi = owner->region->phis.items[i];
        if (!varies(blocks, phi))
            clone_name(blocks->copies[phi->id] = values.items[taken++], phi);
    }
}

static void add_jump(Blocks *blocks, const Node *jump, const Node *target) {
    const NodeList values = carry_uniform(blocks, jump, target);
    ir_jump(blocks->builder, blocks->copies[target->id], values.items, values.count);
}

static void clear_whole(Builder *builder, int slot) {
    Node *operands[] = {ir_integer(builder, TYPE_I32, 0), ir_integer(builder, TYPE_I32, 1)};
    ir_make(builder, (Node){OP_CLEAR, .count = 2, .operands = operands, .array = slot});
}

static void add_block(Blocks *blocks, const Node *block) {
    Builder *builder = blocks->builder;
    if (blocks->segments.divergence.before[block->next->id].until) {
        if (blocks->resumes < 0)
            blocks->resumes =
                add_private_vector(builder->function->module, DTYPE_INT32, blocks->threads, "resume");
        clear_whole(builder, blocks->resumes);
    }
    const NodeList values = carry_uniform(blocks, NULL, block);
    blocks->copies[block->id] = ir_open_block(builder);
    add_region(blocks, block);
    if (ir_close_block(builder, blocks->copies[block->id], values.items, values.count))
        take_uniform(blocks, block, values);
}

static void add_loop(Blocks *blocks, const Node *loop) {
    const NodeList values = carry_uniform(blocks, loop, loop);
    blocks->copies[loop->id] = ir_open_loop(blocks->builder, values.items, values.count);
    take_uniform(blocks, loop, blocks->copies[loop->id]->region->phis);
    add_region(blocks, loop);
    ir_leave(blocks->builder);
}

static void add_if(Blocks *blocks, const Node *node) {
    Node *condition = ir_known(blocks->builder, clone_of(block_values(blocks), node->operands[0]));
    if (!is_constant(condition))
        ir_open_if(blocks->builder, condition);
    if (!is_integer(condition, 0))
        add_region(blocks, node);
    if (!is_constant(condition))
        ir_leave(blocks->builder);
}

static void add_region(Blocks *blocks, const Node *owner) {
    for (const Node *first = owner->region->first, *step; first && blocks->builder->reachable;
         first = step->next) {
        for (step = first; step && blocks->segments.numbers[step->id] != NO_SEGMENT;)
            step = step->next;
        add_segment(blocks, first, step);
        if (!step) {
            while (owner->parent && !blocks->segments.divergence.reconverges[owner->id])
                owner = owner->parent;
            add_jump(blocks, NULL, owner);
            return;
        }
        blocks->builder->position = step->position;
        switch (step->op) {
        case OP_BLOCK: add_block(blocks, step); break;
        case OP_LOOP: add_loop(blocks, step); break;
        case OP_IF: add_if(blocks, step); break;
        case OP_JUMP: add_jump(blocks, step, step->target); break;
        default: break;
        }
    }
}

static Function *loop_over_threads(const Function *function) {
    Module *module = function->module;
    const int threads = most_threads_in_block(module);
    for (int slot = 0; slot < module->arrays.count; slot++) {
        ArraySlot *array = &module->arrays.items[slot];
        array->shape[0] *= array->space == SPACE_PRIVATE ? threads : 1;
    }
    Builder builder = ir_begin(function->module, function->plan);
    Blocks blocks = {.builder = &builder,
                     .body = function,
                     .segments = find_segments(function),
                     .copies = ARENA_NEW(module->arena, Node *, function->node_count),
                     .threads = threads,
                     .resumes = -1,
                     .start = block_start(&builder),
                     .for_block = cloner_new(&builder, function),
                     .for_thread = cloner_new(&builder, function)};
    blocks.for_block.rewrite = value_for_block;
    blocks.for_block.context = &blocks;
    blocks.for_thread.rewrite = value_for_thread;
    const bool *needs_clearing = shared_arrays_to_clear(function);
    for (int slot = 0; slot < module->arrays.count; slot++) {
        if (needs_clearing[slot])
            clear_whole(&builder, slot);
    }
    blocks.copies[function->body->id] = builder.function->body;
    add_region(&blocks, function->body);
    return ir_end(&builder);
}

Function *schedule_blocks_for_cpu(const Unscheduled *kernel) {
    Function *function = RUN_CHOICE(choose_lanes, begin_schedule(kernel->body));
    function = RUN_PASS(reconverge_threads, function);
    function = RUN_PASS(loop_over_threads, function);
    return watch_if_needed(function, kernel->watch);
}
