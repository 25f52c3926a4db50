/* The loops of a work item on a CPU, which takes a run of elements row by row. The interior of each row goes
 * through fast code, mostly in vectors, and whatever is left at its ends through scalar code with every
 * check. */
#include "compiler/schedule/cpu/cpu.h"

/* Of counting the columns, for each step. */
enum { LOOP_COST = 2 };

typedef struct Row {
    Builder *builder;
    RowCode code;
    Coordinates place;
    Node *start; /* position of the row's first element */
} Row;

/* A part of a row, and the simpler body that is right for it. */
typedef struct Interior {
    RowSpan span;
    const Function *body;
    NodeList outer_values;
} Interior;

static const Plan *plan_of(const Row *row) {
    return row->builder->function->plan;
}

static Node *add_constant(Builder *builder, Node *node, int64_t constant) {
    return ir_exact(builder, OP_ADD, node, ir_integer(builder, node->type, constant));
}

static Coordinates place_in_row(const Row *row, Node *column) {
    Coordinates place = row->place;
    place.indices[row->code.exact->module->rank - 1] = column;
    place.element = ir_exact(row->builder, OP_ADD, row->start, column);
    return place;
}

/* With channels, the span goes to find_interior in whole pixels. */
static Interior interior_of(const Row *row, RowSpan span) {
    Builder *builder = row->builder;
    const int count = plan_of(row)->channels;
    Interior interior = {.span = span};
    NodeList *moved = row->code.moves_loads ? &interior.outer_values : NULL;
    if (count == 0) {
        interior.body = RUN_PASS(find_interior, builder, row->code.fast, &row->place, &interior.span, moved);
        return interior;
    }
    Node *channels = ir_integer(builder, span.end->type, count);
    RowSpan pixels = {ir_binary(builder, OP_QUOTIENT, add_constant(builder, span.first, count - 1), channels),
                      ir_binary(builder, OP_QUOTIENT, span.end, channels)};
    Node *is_usable = ir_boolean(builder, true);
    interior.body = RUN_PASS(find_interior, builder, row->code.fast, &row->place, &pixels, moved);
    interior.body = RUN_PASS(fuse_channels, builder, interior.body, &is_usable);
    Node *first = ir_exact(builder, OP_MULTIPLY, pixels.first, channels);
    interior.span = (RowSpan){
        first, ir_select(builder, is_usable, ir_exact(builder, OP_MULTIPLY, pixels.end, channels), first)};
    return interior;
}

static Node *is_too_short(const Row *row, RowSpan span) {
    const int least = plan_of(row)->masks_ends ? 1 : plan_step(plan_of(row));
    return ir_binary(row->builder, OP_LESS, add_constant(row->builder, span.end, -least), span.first);
}

/* An interior that would not fill one vector starts at the row's end, and so is never reached. */
static Interior plan_interior(const Row *row, RowSpan span) {
    Builder *builder = row->builder;
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, is_too_short(row, span), block, NULL, 0);
    Interior interior = interior_of(row, span);
    ir_jump_if(builder, is_too_short(row, interior.span), block, NULL, 0);
    const int count = interior.outer_values.count;
    Node **values = ARENA_NEW(builder->arena, Node *, count + 2),
         **none = ARENA_NEW(builder->arena, Node *, count + 2);
    for (int i = 0; i < count; i++) {
        values[i] = interior.outer_values.items[i];
        none[i] = ir_integer(builder, values[i]->type, 0);
    }
    values[count] = interior.span.first;
    values[count + 1] = interior.span.end;
    none[count] = none[count + 1] = span.end;
    for (int i = 0; i < block->region->jumps.count; i++)
        ir_set_operands(builder, block->region->jumps.items[i], none, count + 2);
    ir_jump(builder, block, values, count + 2);
    ir_close_block(builder, block, values, count + 2);
    interior.outer_values.items = values;
    interior.span = (RowSpan){values[count], values[count + 1]};
    return interior;
}

/* The fast code for the elements from this column on. */
static void add_step(const Row *row, const Interior *interior, Node *column, VectorSetting setting) {
    Coordinates place = place_in_row(row, column);
    if (row->code.moves_loads)
        place.outer_values = interior->outer_values.items;
    if (plan_of(row)->axis != AXIS_ELEMENTS) {
        add_one_element(row->builder, interior->body, &place, setting.retry);
        return;
    }
    const Function *by_lane =
        interior->body->module->is_cooperative ? NULL : RUN_PASS(lay_out_by_lane, interior->body);
    add_vector_code(row->builder, by_lane ? by_lane : interior->body, &place, setting);
}

/* One vector at `first`, and more up to `last`. Gives the column after them. The counter takes even steps,
 * which lets the device's compiler keep a pointer for each access. */
static Node *add_stretch(const Row *row, const Interior *interior, Node *first, Node *last,
                         VectorSetting setting, bool is_masked) {
    Builder *builder = row->builder;
    const int lanes = plan_step(plan_of(row));
    Node *passed = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, &first, 1);
    Node *column = loop->region->phis.items[0];
    column->name = "column";
    if (is_masked)
        setting.active =
            ir_binary(builder, OP_MIN, ir_exact(builder, OP_SUBTRACT, interior->span.end, column),
                      ir_integer(builder, column->type, lanes));
    add_step(row, interior, column, setting);
    Node *next = add_constant(builder, column, lanes);
    ir_jump_if(builder, ir_binary(builder, OP_LESS, last, next), passed, &next, 1);
    ir_jump(builder, loop, &next, 1);
    ir_leave(builder);
    ir_close_block(builder, passed, &next, 1);
    return next;
}

/* Jumps to `stopped` with the first column that is left. Where elements may be repeated, vectors overlap, so
 * that all but the first and last are aligned, and no tail is left. */
static void add_vectors(const Row *row, const Interior *interior, RowSpan span, Node *stopped) {
    Builder *builder = row->builder;
    const int lanes = plan_step(plan_of(row));
    Node *last = add_constant(builder, span.end, -lanes);
    if (!row->code.may_repeat || lanes == 1) {
        Node *next = add_stretch(row, interior, span.first, last, (VectorSetting){.retry = stopped}, false);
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
    Node *next = add_stretch(row, interior, first, ir_select(builder, is_aligned, last, first),
                             (VectorSetting){.retry = stopped, .streamed = streamed}, false);
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, next, span.end), stopped, &span.end, 1);
    next = ir_binary(builder, OP_MIN, ir_exact(builder, OP_SUBTRACT, next, excess), last);
    ir_jump(builder, loop, &next, 1);
    ir_leave(builder);
}

/* The same for a plan in which the last vector takes the tail, under a mask. */
static void add_masked_vectors(const Row *row, const Interior *interior, RowSpan span, Node *stopped) {
    Builder *builder = row->builder;
    const VectorSetting setting = {.retry = stopped};
    if (plan_of(row)->masks_only_last) {
        Node *last = add_constant(builder, span.end, -plan_step(plan_of(row)));
        Node *tail = ir_open_block(builder);
        ir_jump_if(builder, ir_binary(builder, OP_LESS, last, span.first), tail, &span.first, 1);
        span.first = add_stretch(row, interior, span.first, last, setting, false);
        ir_jump_if(builder, ir_binary(builder, OP_EQUAL, span.first, span.end), stopped, &span.end, 1);
        ir_jump(builder, tail, &span.first, 1);
        ir_close_block(builder, tail, &span.first, 1);
    }
    add_stretch(row, interior, span.first, add_constant(builder, span.end, -1), setting, true);
    ir_jump(builder, stopped, &span.end, 1);
}

/* `columns` are the next element's, and the one at which vector code is due; `end` stands for never. A vector
 * that gives up leaves only its own elements to scalar code. */
static void add_vectors_if_due(const Row *row, const Interior *interior, Node *end, Node *finished,
                               Node **columns) {
    Builder *builder = row->builder;
    const int lanes = plan_step(plan_of(row));
    Node *done = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, ir_binary(builder, OP_EQUAL, columns[0], columns[1])), done, columns,
               2);
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, columns[0], end), finished, NULL, 0);
    Node *stopped = ir_open_block(builder);
    (plan_of(row)->masks_ends ? add_masked_vectors : add_vectors)(
        row, interior, (RowSpan){columns[0], interior->span.end}, stopped);
    ir_close_block(builder, stopped, columns, 1);
    Node *due = add_constant(builder, columns[0], lanes);
    columns[1] = ir_select(builder, is_too_short(row, (RowSpan){due, interior->span.end}), end, due);
    ir_jump(builder, done, columns, 2);
    ir_close_block(builder, done, columns, 2);
}

static void add_columns(const Row *row, RowSpan span, const Interior *interior) {
    Builder *builder = row->builder;
    Node *finished = ir_open_block(builder);
    Node *loop =
        ir_open_loop(builder, (Node *[]){span.first, interior ? interior->span.first : span.first}, 2);
    Node *columns[] = {loop->region->phis.items[0], loop->region->phis.items[1]};
    columns[0]->name = "column";
    columns[1]->name = "due";
    if (interior)
        add_vectors_if_due(row, interior, span.end, finished, columns);
    Node *column = columns[0];
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, span.end, column), finished, NULL, 0);
    Coordinates place = place_in_row(row, column);
    if (plan_of(row)->channels > 0)
        split_column(builder, &place, column);
    add_scalar_code(builder, row->code.exact, &place);
    columns[0] = add_constant(builder, column, 1);
    ir_jump(builder, loop, columns, 2);
    ir_leave(builder);
    ir_close_block(builder, finished, NULL, 0);
}

/* Where an index wraps around, one interior ends and the next begins. So the row goes in pieces, unless too
 * little of it is left. A piece with no interior is short, in case it only lies across such a place. */
static void add_pieces(const Row *row, RowSpan span) {
    Builder *builder = row->builder;
    const int gap = 2 * plan_of(row)->lanes;
    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, &span.first, 1);
    span.first = loop->region->phis.items[0];
    const Interior interior = plan_interior(row, span);
    Node *end = ir_select(builder, ir_binary(builder, OP_EQUAL, interior.span.first, span.end),
                          add_constant(builder, span.first, gap), interior.span.end);
    end = ir_select(builder, ir_binary(builder, OP_LESS_EQUAL, add_constant(builder, end, gap), span.end),
                    end, span.end);
    add_columns(row, (RowSpan){span.first, end}, &interior);
    ir_jump_if(builder, ir_binary(builder, OP_EQUAL, end, span.end), done, NULL, 0);
    ir_jump(builder, loop, &end, 1);
    ir_leave(builder);
    ir_close_block(builder, done, NULL, 0);
}

static void add_row(const Row *row, RowSpan span) {
    if (!row->code.fast) {
        add_columns(row, span, NULL);
    } else if (row->code.moves_loads && may_wrap_around(row->code.fast)) {
        add_pieces(row, span);
    } else {
        const Interior interior = plan_interior(row, span);
        add_columns(row, span, &interior);
    }
}

void add_row_of_threads(Builder *builder, const Function *body, const Coordinates *place, Node *start,
                        Node *count, bool is_scalar) {
    const RowCode code = {.exact = body, .fast = is_scalar || body->plan->lanes == 1 ? NULL : body};
    add_row(&(Row){.builder = builder, .code = code, .place = *place, .start = start},
            (RowSpan){ir_integer(builder, count->type, 0), count});
}

/* The indices of each next row are counted up, since short rows could not pay for a division. */
static void add_rows(Row *row, RowSpan run, const RowSpan *strip) {
    Builder *builder = row->builder;
    const int channels = plan_of(row)->channels;
    const int last = row_dimension(row->code.exact);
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

    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, carried, last + 2);
    Node *const *phis = loop->region->phis.items;
    for (int dimension = 0; dimension <= last; dimension++)
        row->place.indices[dimension] = phis[dimension];
    row->start = phis[last + 1];
    row->start->name = "row_start";
    Node *left = ir_exact(builder, OP_SUBTRACT, run.end, row->start);
    RowSpan span = {phis[last], ir_binary(builder, OP_MIN, width, left)};
    if (strip) {
        span.end = ir_binary(builder, OP_MIN, span.end, strip->end);
        span.first =
            ir_binary(builder, OP_MIN, span.end, ir_binary(builder, OP_MAX, span.first, strip->first));
    }
    add_row(row, span);
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, left, width), done, NULL, 0);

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
    ir_close_block(builder, done, NULL, 0);
}

static void add_strips(Row *row, RowSpan run) {
    Builder *builder = row->builder;
    Node *first = ir_integer(builder, run.first->type, 0);
    Node *done = ir_open_block(builder);
    Node *loop = ir_open_loop(builder, &first, 1);
    first = loop->region->phis.items[0];
    first->name = "strip";
    Node *end = add_constant(builder, first, plan_of(row)->tile_width);
    Node *width = launch_input(builder, INPUT_EXTENT, row_dimension(row->code.exact));
    /* The last strip takes what would be too narrow for one of its own. */
    Node *is_last = ir_binary(builder, OP_LESS, width, add_constant(builder, end, plan_step(plan_of(row))));
    add_rows(row, run, &(RowSpan){first, ir_select(builder, is_last, width, end)});
    ir_jump_if(builder, is_last, done, NULL, 0);
    ir_jump(builder, loop, &end, 1);
    ir_leave(builder);
    ir_close_block(builder, done, NULL, 0);
}

Function *spread_over_rows(const RowCode *code) {
    Builder builder = ir_begin(code->exact->module, code->exact->plan);
    Node *count = launch_input(&builder, INPUT_COUNT, 0);
    Node *length = launch_input(&builder, INPUT_RUN, 0);
    RowSpan run = {ir_exact(&builder, OP_MULTIPLY, ir_leaf(&builder, OP_WORK_ITEM, count->type, 0), length)};
    run.end =
        ir_exact(&builder, OP_ADD, run.first,
                 ir_binary(&builder, OP_MIN, length, ir_exact(&builder, OP_SUBTRACT, count, run.first)));
    Row row = {.builder = &builder, .code = *code, .start = ir_integer(&builder, count->type, 0)};
    clear_copies(&builder, code->copies);
    if (row_dimension(code->exact) == 0)
        add_row(&row, run);
    else if (plan_of(&row)->tile_width > 0)
        add_strips(&row, run);
    else
        add_rows(&row, run, NULL);
    merge_copies(&builder, code->copies);
    return ir_end(&builder);
}

double try_rows(const RowCode *code) {
    Module *module = code->exact->module;
    const CostTrial trial = begin_trial(module);
    Builder builder = ir_begin(module, code->exact->plan);
    const Type type = launch_input(&builder, INPUT_COUNT, 0)->type;
    Node *column = ir_leaf(&builder, OP_WORK_ITEM, type, 0), *end = launch_input(&builder, INPUT_RUN, 0);
    Row row = {.builder = &builder, .code = *code, .start = column};
    for (int dimension = 0; dimension < module->rank; dimension++)
        row.place.indices[dimension] = ir_leaf(&builder, OP_INDEX, type, dimension);
    const Interior interior = interior_of(&row, (RowSpan){column, end});
    const int first_id = builder.function->node_count;
    Node *stopped = ir_open_block(&builder);
    add_step(&row, &interior, column,
             (VectorSetting){.retry = stopped,
                             .active = plan_of(&row)->masks_ends ? end : NULL,
                             .streamed = {column, end}});
    ir_jump(&builder, stopped, &column, 1);
    ir_close_block(&builder, stopped, &column, 1);
    return (end_trial(&trial, &builder, first_id) + LOOP_COST) / plan_step(plan_of(&row));
}
