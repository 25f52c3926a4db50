/* The GPU schedule in which each thread takes a bundle. The body is copied for each element, with its
 * branches and checks as they are; only its accesses to the windows have moved out. */
#include "opt/bundles.h"
#include "opt/passes.h"

typedef struct Scheduler {
    Builder *builder;
    const Function *body;
    const Steps *steps; /* by id */
    int *window_of;     /* by id */
    WindowList loads, stores;
    int channels;
    Place first;
    int column, channel; /* being copied */
} Scheduler;

/* Ahead of the conditions that guarded it, a node may wrap. */
static Node *hoist_node(Cloner *cloner, const Node *node) {
    Node model = *node;
    model.exact = false;
    return node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : clone_plain(cloner, &model);
}

/* Sends the threads past the end home. */
static Place first_of_bundle(Builder *builder, int channels) {
    const Bundle bundle = builder->function->module->bundle;
    Node *width = launch_input(builder, INPUT_EXTENT, bundle.dimension);
    const Type type = width->type;
    Node *columns = ir_integer(builder, type, bundle.columns);
    Node *row = ir_leaf(builder, OP_WORK_ITEM, type, 0);
    Place place = {0};
    if (bundle.dimension == 0) {
        place.element = place.indices[0] = ir_exact(builder, OP_MULTIPLY, row, columns);
    } else {
        Node *padded = ir_exact(builder, OP_ADD, width, ir_integer(builder, type, bundle.columns - 1));
        Node *index = take_index(builder, &row, bundle.dimension, ir_binary(builder, OP_QUOTIENT, padded, columns));
        place.indices[bundle.dimension] = ir_exact(builder, OP_MULTIPLY, index, columns);
        find_indices(builder, &place, row, bundle.dimension);
    }
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, launch_input(builder, INPUT_EXTENT, 0), place.indices[0]),
               builder->function->body, NULL, 0);
    if (bundle.dimension > 0)
        place.element = ir_exact(builder, OP_ADD, ir_exact(builder, OP_MULTIPLY, row, width), place.indices[bundle.dimension]);
    place.element = ir_exact(builder, OP_MULTIPLY, place.element, ir_integer(builder, type, channels));
    if (channels > 1)
        place.indices[bundle.dimension + 1] = ir_integer(builder, type, 0);
    return place;
}

static Window *window_of(const Scheduler *scheduler, const Node *access) {
    return &(access->op == OP_LOAD ? scheduler->loads : scheduler->stores).items[scheduler->window_of[access->id]];
}

static Cell *cell_of(const Scheduler *scheduler, const Node *access, int column, int channel) {
    const Steps steps = scheduler->steps[access->id];
    return window_cell(scheduler->builder->arena, window_of(scheduler, access),
                       steps.constant + column * steps.per_column + channel * steps.per_channel, column);
}

static void add_to_window(Scheduler *scheduler, const Node *access, Node *base) {
    WindowList *windows = access->op == OP_LOAD ? &scheduler->loads : &scheduler->stores;
    const Window wanted = {access->array, scheduler->steps[access->id].per_column, base};
    int index = 0;
    while (index < windows->count && (windows->items[index].array != wanted.array || windows->items[index].base != base))
        index++;
    if (index == windows->count)
        LIST_PUSH(scheduler->builder->arena, *windows, wanted);
    scheduler->window_of[access->id] = index;
    for (int i = 0; i < scheduler->body->module->bundle.columns * scheduler->channels; i++)
        cell_of(scheduler, access, i / scheduler->channels, i % scheduler->channels);
}

static Node *copy_node(Cloner *cloner, const Node *node) {
    const Scheduler *scheduler = cloner->context;
    if (!scheduler->steps[node->id].is_even)
        return node->op == OP_BOUNDED ? clone_of(cloner, node->operands[0]) : clone_plain(cloner, node);
    Cell *cell = cell_of(scheduler, node, scheduler->column, scheduler->channel);
    if (node->op == OP_LOAD)
        return loaded_element(cloner->builder, window_of(scheduler, node), cell);
    cell->value = clone_of(cloner, node->operands[1]);
    return NULL;
}

static void add_element(Scheduler *scheduler) {
    Builder *builder = scheduler->builder;
    const int dimension = scheduler->body->module->bundle.dimension;
    Place place = scheduler->first;
    const Type type = place.element->type;
    place.indices[dimension] = ir_exact(builder, OP_ADD, place.indices[dimension], ir_integer(builder, type, scheduler->column));
    if (scheduler->channels > 1)
        place.indices[dimension + 1] = ir_integer(builder, type, scheduler->channel);
    place.element = ir_exact(builder, OP_ADD, place.element,
                             ir_integer(builder, type, scheduler->column * scheduler->channels + scheduler->channel));
    Cloner cloner = {builder, place_leaves(builder, scheduler->body, &place), copy_node, .context = scheduler};
    const Position position = builder->position;
    for (const Node *node = scheduler->body->body->region->first; node->next && builder->reachable; node = node->next)
        clone_node(&cloner, node);
    builder->position = position;
}

/* With zeros for those that are still to come. */
static NodeList results_so_far(const Scheduler *scheduler) {
    Builder *builder = scheduler->builder;
    NodeList values = {0};
    for (int i = 0; i < scheduler->stores.count; i++) {
        const Window *window = &scheduler->stores.items[i];
        const Type type = type_of_dtype(scheduler->body->module->arrays.items[window->array].dtype);
        for (int j = 0; j < window->cells.count; j++) {
            Node *value = window->cells.items[j].value;
            LIST_PUSH(builder->arena, values, value ? value : ir_integer(builder, type, 0));
        }
    }
    return values;
}

/* Each copy comes after the one before it, so it shares that one's values and what its checks have shown.
 * Gives false if every thread fails. */
static bool add_elements(Scheduler *scheduler, Node *const *exists) {
    Builder *builder = scheduler->builder;
    Node *block = ir_open_block(builder);
    NodeList values = results_so_far(scheduler);
    for (int i = 0; i < scheduler->body->module->bundle.columns * scheduler->channels && builder->reachable; i++) {
        scheduler->column = i / scheduler->channels;
        scheduler->channel = i % scheduler->channels;
        ir_jump_if(builder, ir_not(builder, exists[scheduler->column]), block, values.items, values.count);
        add_element(scheduler);
        values = results_so_far(scheduler);
    }
    ir_jump(builder, block, values.items, values.count);
    if (!ir_close_block(builder, block, values.items, values.count))
        return false;
    for (int i = 0, taken = 0; i < scheduler->stores.count; i++) {
        for (int j = 0; j < scheduler->stores.items[i].cells.count; j++)
            scheduler->stores.items[i].cells.items[j].value = values.items[taken++];
    }
    return true;
}

Function *schedule_bundles(Function *function) {
    Module *module = function->module;
    Builder builder = ir_begin(module);
    const Accesses accesses = find_bundled_accesses(function);
    Scheduler scheduler = {&builder, function, accesses.steps,
                           ARENA_NEW(module->arena, int, function->node_count),
                           .channels = module->channels > 0 ? module->channels : 1};
    scheduler.first = first_of_bundle(&builder, scheduler.channels);
    Cloner hoister = {&builder, place_leaves(&builder, function, &scheduler.first), hoist_node};
    FOR_EACH_NODE (node, function) {
        if (scheduler.steps[node->id].is_even)
            add_to_window(&scheduler, node, base_of_access(&accesses, &hoister, node));
    }
    Node *width = launch_input(&builder, INPUT_EXTENT, module->bundle.dimension);
    Node *exists[MOST_IN_BUNDLE] = {ir_boolean(&builder, true)};
    for (int i = 1; i < module->bundle.columns; i++) {
        Node *column = ir_exact(&builder, OP_ADD, scheduler.first.indices[module->bundle.dimension],
                                ir_integer(&builder, width->type, i));
        exists[i] = ir_binary(&builder, OP_LESS, column, width);
    }
    load_windows(&builder, scheduler.loads, exists);
    if (add_elements(&scheduler, exists))
        store_windows(&builder, scheduler.stores, exists);
    return ir_end(&builder);
}
