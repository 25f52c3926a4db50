/* The schedule for CPUs. A work item takes a run of elements, row by row. The interior of each row goes
 * through vector code, and whatever is left at its ends through scalar code with every check. */
#include "compiler/schedule/cpu/cpu.h"

enum { MAX_LANES = 16, MIN_LANES = 4, SMALL_BODY = 120 };

typedef struct Row {
    Builder *builder;
    const Function *body, *for_vectors;
    bool may_repeat;
    Coordinates place;
    Node *start; /* position of the row's first element */
    bool is_scalar;
} Row;

static Node *add_constant(Builder *builder, Node *node, int64_t constant) {
    return ir_exact(builder, OP_ADD, node, ir_integer(builder, node->type, constant));
}

static Coordinates place_in_row(const Row *row, Node *column) {
    Coordinates place = row->place;
    place.indices[row->body->module->rank - 1] = column;
    place.element = ir_exact(row->builder, OP_ADD, row->start, column);
    return place;
}

/* With channels, the span goes to find_interior in whole pixels. */
static Function *interior_of_pixels(const Row *row, RowSpan *span) {
    Builder *builder = row->builder;
    const int count = row->body->plan->channels;
    Node *channels = ir_integer(builder, span->end->type, count);
    RowSpan pixels = {
        ir_binary(builder, OP_QUOTIENT, add_constant(builder, span->first, count - 1), channels),
        ir_binary(builder, OP_QUOTIENT, span->end, channels)};
    Node *is_usable = ir_boolean(builder, true);
    Function *interior = RUN_PASS(find_interior, builder, row->for_vectors, &row->place, &pixels);
    interior = RUN_PASS(fuse_channels, builder, interior, &is_usable);
    span->first = ir_exact(builder, OP_MULTIPLY, pixels.first, channels);
    span->end =
        ir_select(builder, is_usable, ir_exact(builder, OP_MULTIPLY, pixels.end, channels), span->first);
    return interior;
}

/* The interior, or a first column that is never reached if it would not fill one vector. */
static Function *plan_interior(const Row *row, RowSpan *span) {
    Builder *builder = row->builder;
    const int lanes = row->body->plan->lanes;
    Node *none[] = {span->end, span->end};
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, ir_binary(builder, OP_LESS, add_constant(builder, span->end, -lanes), span->first),
               block, none, 2);
    Function *interior = row->body->plan->channels > 0
                             ? interior_of_pixels(row, span)
                             : RUN_PASS(find_interior, builder, row->for_vectors, &row->place, span);
    ir_jump_if(builder, ir_binary(builder, OP_LESS, add_constant(builder, span->end, -lanes), span->first),
               block, none, 2);
    Node *ends[] = {span->first, span->end};
    ir_jump(builder, block, ends, 2);
    ir_close_block(builder, block, ends, 2);
    *span = (RowSpan){ends[0], ends[1]};
    return interior;
}

/* One vector at `first`, and more up to `last`. Gives the column after them. The counter takes even steps,
 * which lets the device's compiler keep a pointer for each access. */
static Node *add_stretch(const Row *row, const Function *interior, Node *first, Node *last, RowSpan streamed,
                         Node *retry) {
    Builder *builder = row->builder;
    Node *passed = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, &first, 1);
    Node *column = loop->region->phis.items[0];
    column->name = "column";
    Coordinates place = place_in_row(row, column);
    add_vector_code(builder, interior, &place, streamed, retry);
    Node *next = add_constant(builder, column, row->body->plan->lanes);
    ir_jump_if(builder, ir_binary(builder, OP_LESS, last, next), passed, &next, 1);
    ir_jump(builder, loop, &next, 1);
    ir_leave(builder);
    ir_close_block(builder, passed, &next, 1);
    return next;
}

/* Jumps to `stopped` with the first column that is left. Where elements may be repeated, vectors overlap, so
 * that all but the first and last are aligned, and no tail is left. */
static void add_vectors(const Row *row, const Function *interior, RowSpan span, Node *stopped) {
    Builder *builder = row->builder;
    const int lanes = row->body->plan->lanes;
    Node *last = add_constant(builder, span.end, -lanes);
    if (!row->may_repeat) {
        Node *next = add_stretch(row, interior, span.first, last, (RowSpan){0}, stopped);
        ir_jump(builder, stopped, &next, 1);
        return;
    }
    /* The first and the last vector need not be aligned, and then get ordinary stores. */
    const RowSpan streamed = {add_constant(builder, ir_exact(builder, OP_ADD, row->start, span.first), lanes),
                              ir_exact(builder, OP_ADD, row->start, last)};
    Node *loop = ir_open_loop(builder, &span.first, 1);
    Node *first = loop->region->phis.items[0];
    Node *excess = ir_and(builder, ir_exact(builder, OP_ADD, row->start, first),
                          ir_integer(builder, first->type, lanes - 1));
    Node *is_aligned = ir_binary(builder, OP_EQUAL, excess, ir_integer(builder, first->type, 0));
    Node *next =
        add_stretch(row, interior, first, ir_select(builder, is_aligned, last, first), streamed, stopped);
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, next, span.end), stopped, &span.end, 1);
    next = ir_binary(builder, OP_MIN, ir_exact(builder, OP_SUBTRACT, next, excess), last);
    ir_jump(builder, loop, &next, 1);
    ir_leave(builder);
}

/* `columns` are the next element's, and the one at which vector code is due; `end` stands for never. A vector
 * that gives up leaves only its own elements to scalar code. */
static void add_vectors_if_due(const Row *row, const Function *interior, Node *interior_end, Node *end,
                               Node *finished, Node **columns) {
    Builder *builder = row->builder;
    const int lanes = row->body->plan->lanes;
    Node *done = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, ir_binary(builder, OP_EQUAL, columns[0], columns[1])), done, columns,
               2);
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, columns[0], end), finished, NULL, 0);
    Node *stopped = ir_open_block(builder);
    add_vectors(row, interior, (RowSpan){columns[0], interior_end}, stopped);
    ir_close_block(builder, stopped, columns, 1);
    Node *has_room =
        ir_binary(builder, OP_LESS_EQUAL, columns[0], add_constant(builder, interior_end, -2 * lanes));
    columns[1] = ir_select(builder, has_room, add_constant(builder, columns[0], lanes), end);
    ir_jump(builder, done, columns, 2);
    ir_close_block(builder, done, columns, 2);
}

static void add_row(const Row *row, RowSpan span) {
    Builder *builder = row->builder;
    RowSpan inner = span;
    const Function *interior =
        row->body->plan->lanes > 1 && !row->is_scalar ? plan_interior(row, &inner) : NULL;
    Node *finished = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, (Node *[]){span.first, inner.first}, 2);
    Node *columns[] = {loop->region->phis.items[0], loop->region->phis.items[1]};
    columns[0]->name = "column";
    columns[1]->name = "due";
    if (interior)
        add_vectors_if_due(row, interior, inner.end, span.end, finished, columns);
    Node *column = columns[0];
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, span.end, column), finished, NULL, 0);
    Coordinates place = place_in_row(row, column);
    if (row->body->plan->channels > 0)
        split_column(builder, &place, column);
    add_scalar_code(builder, row->body, &place);
    columns[0] = add_constant(builder, column, 1);
    ir_jump(builder, loop, columns, 2);
    ir_leave(builder);
    ir_close_block(builder, finished, NULL, 0);
}

void add_row_of_threads(Builder *builder, const Function *body, const Coordinates *place, Node *start,
                        Node *count, bool is_scalar) {
    add_row(&(Row){.builder = builder,
                   .body = body,
                   .for_vectors = body,
                   .place = *place,
                   .start = start,
                   .is_scalar = is_scalar},
            (RowSpan){ir_integer(builder, count->type, 0), count});
}

/* The indices of each next row are counted up, since short rows could not pay for a division. */
static void add_rows(Row *row, RowSpan run) {
    Builder *builder = row->builder;
    const int channels = row->body->plan->channels;
    const int last = row_dimension(row->body);
    Node *width = launch_input(builder, INPUT_EXTENT, last);
    Node *zero = ir_integer(builder, width->type, 0);
    Coordinates first = place_of_element(builder, run.first);
    if (channels > 0) {
        Node *factor = ir_integer(builder, width->type, channels);
        width = ir_exact(builder, OP_MULTIPLY, width, factor);
        first.indices[last] =
            ir_exact(builder, OP_ADD, ir_exact(builder, OP_MULTIPLY, first.indices[last], factor),
                     first.indices[last + 1]);
    }
    Node *carried[MAX_RANK + 1];
    for (int dimension = 0; dimension <= last; dimension++)
        carried[dimension] = first.indices[dimension];
    carried[last + 1] = ir_exact(builder, OP_SUBTRACT, run.first, first.indices[last]);

    Node *loop = ir_open_loop(builder, carried, last + 2);
    Node *const *phis = loop->region->phis.items;
    for (int dimension = 0; dimension <= last; dimension++)
        row->place.indices[dimension] = phis[dimension];
    row->start = phis[last + 1];
    row->start->name = "row_start";
    Node *left = ir_exact(builder, OP_SUBTRACT, run.end, row->start);
    add_row(row, (RowSpan){phis[last], ir_binary(builder, OP_MIN, width, left)});
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, left, width), builder->function->body, NULL, 0);

    Node *carries = ir_boolean(builder, true);
    for (int dimension = last - 1; dimension >= 0; dimension--) {
        Node *index = ir_select(builder, carries, add_constant(builder, phis[dimension], 1), phis[dimension]);
        carries = dimension > 0
                      ? ir_binary(builder, OP_EQUAL, index, launch_input(builder, INPUT_EXTENT, dimension))
                      : ir_boolean(builder, false);
        carried[dimension] = ir_select(builder, carries, zero, index);
    }
    carried[last] = zero;
    carried[last + 1] = ir_exact(builder, OP_ADD, row->start, width);
    ir_jump(builder, loop, carried, last + 2);
    ir_leave(builder);
}

/* An ordinary store first reads the memory that it replaces. The ends of a row get such stores, and changing
 * between the two kinds costs more than a short row saves. */
static Function *choose_streaming(Function *body) {
    const int64_t cache_bytes = (int64_t)32 << 20;
    const int64_t long_row = 1024;
    Module *module = body->module;
    if (peek_extent(module, row_dimension(body)) < long_row)
        return body;
    const int count = count_input(module);
    for (int i = 0; i < module->arrays.count; i++) {
        const ArraySlot *array = &module->arrays.items[i];
        const int64_t least = cache_bytes / dtype_table[array->dtype].size + 1;
        const bool streams = array->is_result && peek_sample(module, count) >= least;
        LIST_PUSH(module->arena, body->plan->streams, streams);
        if (streams)
            specialize(module, count, least, INT64_MAX, "its results became small enough for the cache");
    }
    return body;
}

static Function *choose_channels(Function *body) {
    body->plan->channels = channels_of_launch(body->module);
    specialize_on_channels(body);
    return body;
}

/* Two registers' worth of lanes hides the latency of each. A large body has enough independent work of its
 * own, and would only spill more and compile for longer. Printing stays scalar, and so does an element with
 * private arrays. */
Function *choose_lanes(Function *function) {
    const Module *module = function->module;
    int size = 0;
    bool is_scalar = module->prints;
    FOR_EACH_NODE (node, function) {
        size++;
        is_scalar = is_scalar || (node->op == OP_CLEAR && !module->is_cooperative);
    }
    if (is_scalar)
        return function;
    /* Lanes share the scalar work of a lookup. */
    const bool is_small =
        size <= SMALL_BODY || (size <= 2 * SMALL_BODY && !module->is_cooperative && has_lookup(function));
    const int wanted =
        module->target->float_lanes * (is_small ? 2 : 1) / (module->float_type == TYPE_F32 ? 1 : 2);
    int lanes = MIN_LANES;
    while (lanes < wanted && lanes < MAX_LANES)
        lanes *= 2;
    while (module->is_cooperative && lanes > module->block[0])
        lanes /= 2;
    function->plan->lanes = lanes < MIN_LANES ? 1 : lanes;
    return function;
}

/* Vector code gets a body of its own where unrolling or speculation can improve on the exact one. */
static Function *body_for_vectors(const Function *early, Function *exact) {
    Function *unrolled = RUN_PASS(unroll_small_loops, early);
    Function *speculative = RUN_PASS(speculate_small_floors, unrolled ? unrolled : early);
    Function *improved = speculative ? speculative : unrolled;
    return improved ? run_late_passes(improved) : exact;
}

/* With `may_repeat`, running an element twice changes nothing. */
static Function *spread_over_rows(const Function *function, const Function *for_vectors, bool may_repeat) {
    Builder builder = ir_begin(function->module, function->plan);
    Node *count = launch_input(&builder, INPUT_COUNT, 0);
    Node *length = launch_input(&builder, INPUT_RUN, 0);
    RowSpan run = {ir_exact(&builder, OP_MULTIPLY, ir_leaf(&builder, OP_WORK_ITEM, count->type, 0), length)};
    run.end = ir_binary(&builder, OP_MIN, ir_exact(&builder, OP_ADD, run.first, length), count);
    Row row = {.builder = &builder,
               .body = function,
               .for_vectors = for_vectors,
               .may_repeat = may_repeat,
               .start = ir_integer(&builder, count->type, 0)};
    if (row_dimension(function) == 0)
        add_row(&row, run);
    else
        add_rows(&row, run);
    return ir_end(&builder);
}

Function *schedule_elements_for_cpu(const Unscheduled *kernel) {
    const bool may_repeat = kernel->writes_only_results && !kernel->in_place;
    Function *body = RUN_CHOICE(choose_lanes, begin_schedule(kernel->body));
    const bool has_vectors = body->plan->lanes > 1;
    if (has_vectors && !kernel->is_library)
        RUN_CHOICE(choose_channels, body);
    if (may_repeat)
        RUN_CHOICE(choose_streaming, body);
    Function *for_vectors = body;
    if (has_vectors && !kernel->has_race_guards)
        for_vectors = body_for_vectors(with_plan(kernel->early, body->plan), body);
    /* A load that follows its check needs no mask. */
    RUN_PASS(hoist_checks, for_vectors);
    Function *function = RUN_PASS(spread_over_rows, body, for_vectors, may_repeat);
    return watch_if_needed(function, kernel->watch);
}
