/* Runs the function again, for the values that its derivatives need. A load reads the array as it was before
 * the launch, unless it may see one of the element's own stores. Those go to a copy, and what a loop reads
 * from there is logged, so that an iteration can be replayed later with no memory to restore. */
#include "compiler/grad/slopes.h"
#include "compiler/grad/sweep.h"
#include "compiler/ir/clone.h"
#include "compiler/ir/threads.h"

Sweep sweep_new(Study *study, const Gathering *gathering, Builder *builder, Duty duty) {
    Arena *arena = study->arena;
    const int count = study->function->node_count;
    return (Sweep){.study = study,
                   .gathering = gathering,
                   .builder = builder,
                   .duty = duty,
                   .is_first = true,
                   .records = true,
                   .top = ir_integer(builder, TYPE_I64, 0),
                   .values = ARENA_NEW(arena, Node *, count),
                   .paths = ARENA_NEW(arena, Node *, count),
                   .slopes = ARENA_NEW(arena, Node *, count),
                   .carried = ARENA_NEW(arena, Node **, count),
                   .tapes = ARENA_NEW(arena, struct LoopTape *, count)};
}

/* Leaves */

static Node *wide(const Sweep *sweep, int64_t value) {
    return ir_integer(sweep->builder, TYPE_I64, value);
}

static Node *launch_input(const Sweep *sweep, InputKind kind, int dimension) {
    return ir_leaf(sweep->builder, OP_PARAMETER, TYPE_I64,
                   module_input(sweep->study->module, kind, 0, dimension, 0, NULL));
}

static Node *sweep_extent(const Sweep *sweep, int dimension) {
    return launch_input(sweep, INPUT_EXTENT, dimension);
}

static Node *shifted_index(const Sweep *sweep, Type type, int dimension) {
    Builder *builder = sweep->builder;
    Node *shift = ir_integer(builder, type, sweep->shifts[dimension]);
    return sweep->takes_samples
               ? shift
               : ir_binary(builder, OP_ADD, ir_leaf(builder, OP_INDEX, type, dimension), shift);
}

Node *index_plus(const Sweep *sweep, int axis, int64_t shift) {
    return ir_binary(sweep->builder, OP_ADD, shifted_index(sweep, TYPE_I64, axis),
                     ir_integer(sweep->builder, TYPE_I64, shift));
}

Node *is_in_launch(const Sweep *sweep, int axis, int64_t shift) {
    return ir_binary(sweep->builder, OP_INSIDE, index_plus(sweep, axis, shift), sweep_extent(sweep, axis));
}

static Node *shifted_element(const Sweep *sweep, Type type) {
    Builder *builder = sweep->builder;
    Node *distance = wide(sweep, 0);
    for (int dimension = 0; dimension < sweep->study->module->rank; dimension++)
        distance = ir_binary(builder, OP_ADD,
                             ir_binary(builder, OP_MULTIPLY, distance, sweep_extent(sweep, dimension)),
                             wide(sweep, sweep->shifts[dimension]));
    return ir_binary(builder, OP_ADD, ir_leaf(builder, OP_ELEMENT, type, 0),
                     type == TYPE_I32 ? ir_cast(builder, OP_WRAP, type, distance) : distance);
}

static Node *leaf_of(const Sweep *sweep, const Node *leaf) {
    switch (leaf->op) {
    case OP_INDEX: return shifted_index(sweep, leaf->type, (int)leaf->integer);
    case OP_ELEMENT: return shifted_element(sweep, leaf->type);
    case OP_PARAMETER:
        return sweep->takes_samples ? ir_sample(sweep->builder, leaf) : ir_make(sweep->builder, *leaf);
    default: return ir_make(sweep->builder, *leaf);
    }
}

Node *sweep_value(Sweep *sweep, const Node *node) {
    return ir_known(sweep->builder, sweep->values[node->id]);
}

/* Values */

/* Pure operations are total, but what the ranges have shown only holds on their path. Each copy of a loop
 * must take the same way, so no product in one is left for the device's compiler to fuse. */
static Node *replay_pure(Sweep *sweep, const Node *node, bool is_reached) {
    if (node->op == OP_BOUNDED && (!is_reached || sweep->takes_samples))
        return sweep_value(sweep, node->operands[0]);
    Node *operands[MAX_NODE_OPERANDS];
    for (int i = 0; i < node->count; i++)
        operands[i] = sweep_value(sweep, node->operands[i]);
    Node model = *node;
    model.exact = node->exact && is_reached;
    if (node->op == OP_MULTIPLY && node->type == TYPE_F32 && !node->is_invariant && node_is_in_loop(node))
        model = (Node){OP_MATH, TYPE_F32, .count = 2, .symbol = "rounded_multiply"};
    return clone_with(sweep->builder, model, operands);
}

/* Memory */

Node *sweep_guard(Sweep *sweep, const Node *access) {
    return ir_and(sweep->builder, sweep->paths[access->id], sweep_value(sweep, access->operands[0]));
}

void sweep_indices(Sweep *sweep, const Node *access, Node **indices) {
    for (int i = 0; i < sweep->study->module->arrays.items[access->array].rank; i++)
        indices[i] = sweep_value(sweep, indices_of(sweep->study, access)[i]);
}

/* `value` is NULL unless this is the first replay. */
static Node *through_log(Sweep *sweep, const Node *node, Type type, Node *value) {
    Builder *builder = sweep->builder;
    if (!study_is_logged(sweep->study, node) || sweep->takes_samples)
        return value;
    Node *row = ir_binary(builder, OP_MULTIPLY, sweep->top, launch_input(sweep, INPUT_COUNT, 0));
    Node *place = ir_binary(builder, OP_ADD, row, ir_leaf(builder, OP_ELEMENT, TYPE_I64, 0));
    Node *fits = ir_binary(builder, OP_BELOW, sweep->top, ir_convert(builder, TYPE_I64, sweep->room));
    sweep->top = ir_binary(builder, OP_ADD, sweep->top, wide(sweep, 1));
    if (!value)
        return memory_load(builder, sweep->study->logs[type], fits, &place);
    memory_store(builder, sweep->study->logs[type], fits, value, &place);
    return value;
}

static Node *replay_load(Sweep *sweep, const Node *load) {
    Builder *builder = sweep->builder;
    const Study *study = sweep->study;
    const StudiedArray *array = studied_array(study, load);
    const AccessRole role = study->roles[load->id];
    Node *operands[1 + MAX_RANK] = {sweep_guard(sweep, load)};
    sweep_indices(sweep, load, operands + 1);
    if (role == ACCESS_NEUTRAL)
        return ir_neutral(builder, study->accumulations[load->id]->update.kind, load->type);
    if (role == ACCESS_OLD && (!sweep->is_first || array->copy == NO_SLOT))
        return ir_integer(builder, load->type, 0);
    if (role != ACCESS_PLAIN)
        return through_log(sweep, load, load->type,
                           sweep->is_first ? memory_load(builder, array->copy, operands[0], operands + 1)
                                           : NULL);
    if (study->module->arrays.items[load->array].space == SPACE_PRIVATE)
        return ir_integer(builder, load->type, 0);
    return clone_with(builder, (Node){OP_LOAD, load->type, .count = load->count, .array = array->same},
                      operands);
}

/* The rehearsal finds each cell's extreme. It is the same code that then compares, so the bits agree. */
static Node *claim_gradient(Sweep *sweep, const Node *store, Node *guard, Node *value, Node *const *indices) {
    Builder *builder = sweep->builder;
    const StudiedArray *array = studied_array(sweep->study, store);
    const bool is_least = store->op == OP_ATOMIC
                              ? store->atomic == ATOMIC_MIN
                              : sweep->study->accumulations[store->id]->update.kind == UPDATE_MIN;
    Node *rehearses = ir_binary(builder, OP_EQUAL, sweep->room, ir_integer(builder, TYPE_I32, 0));
    memory_atomic(builder, is_least ? ATOMIC_MIN : ATOMIC_MAX, array->copy, ir_and(builder, guard, rehearses),
                  value, indices);
    guard = ir_and(builder, guard, ir_not(builder, rehearses));
    Node *stays = ir_binary(builder, OP_EQUAL, value, memory_load(builder, array->copy, guard, indices));
    return memory_atomic(builder, ATOMIC_EXCHANGE, array->gradient, ir_and(builder, guard, stays),
                         ir_float(builder, value->type, 0), indices);
}

static void require_on_path(Sweep *sweep, const Node *node, Node *path, Node *condition, const char *text) {
    Builder *builder = sweep->builder;
    ir_require(builder, ir_or(builder, ir_not(builder, path), condition),
               arena_format(builder->arena, "%s: %s", position_chain(builder->arena, node->position), text));
}

/* Lua loses the first update of `a[i], a[j] = a[i] + x, a[j] - x` where the two are one cell. */
static void require_apart(Sweep *sweep, const Node *store, Node *guard, Node *const *indices) {
    Builder *builder = sweep->builder;
    const Accumulation *accumulation = store->op == OP_STORE ? sweep->study->accumulations[store->id] : NULL;
    for (int i = 0; accumulation && i < accumulation->between.count; i++) {
        Node *others[MAX_RANK] = {0}, *is_same = guard;
        sweep_indices(sweep, accumulation->between.items[i], others);
        for (int dimension = 0; dimension < store->count - 2; dimension++)
            is_same = ir_and(builder, is_same,
                             ir_binary(builder, OP_EQUAL, ir_convert(builder, TYPE_I64, indices[dimension]),
                                       ir_convert(builder, TYPE_I64, others[dimension])));
        require_on_path(sweep, store, is_same, ir_boolean(builder, false),
                        "gpu.grad has no rule for two updates of one cell in one assignment");
    }
}

static void replay_write(Sweep *sweep, const Node *store) {
    Builder *builder = sweep->builder;
    const StudiedArray *array = studied_array(sweep->study, store);
    const AccessRole role = sweep->study->roles[store->id];
    Node *guard = sweep_guard(sweep, store), *value = sweep_value(sweep, store->operands[1]),
         *indices[MAX_RANK] = {0};
    sweep_indices(sweep, store, indices);
    if (role != ACCESS_PLAIN && array->has_gradient && sweep->is_first && sweep->duty != DUTY_NONE)
        require_apart(sweep, store, guard, indices);
    if (role == ACCESS_EXTREME && array->has_gradient && !sweep->takes_samples) {
        Node *claimed = sweep->is_first ? claim_gradient(sweep, store, guard, value, indices) : NULL;
        sweep->carried[store->id] = ARENA_NEW(builder->arena, Node *, 1);
        sweep->carried[store->id][0] = through_log(sweep, store, value->type, claimed);
    } else if (array->copy == NO_SLOT || !sweep->is_first) {
        return;
    } else if (store->op == OP_STORE) {
        memory_store(builder, array->copy, guard, value, indices);
    } else if (store->atomic == ATOMIC_COMPARE_SWAP) {
        arena_fail(builder->arena,
                   "%s: gpu.grad has no rule for a compare-and-swap in an array that is then read",
                   position_chain(builder->arena, store->position));
    } else {
        memory_atomic(builder, store->atomic, array->copy, guard, value, indices);
    }
}

/* A check has passed once already. It stays for the accesses that it guards, in case a rounding differs. */
static Node *replay_effect(Sweep *sweep, const Node *node, Node *path) {
    Builder *builder = sweep->builder;
    const Study *study = sweep->study;
    if (node->op == OP_CHECK && !study->is_unordered[node->operands[0]->id] &&
        !node->message->is_of_rounding && !sweep->takes_samples) {
        require_on_path(sweep, node, path, sweep_value(sweep, node->operands[0]),
                        "this line failed when it ran again for gpu.grad");
    } else if (node->op == OP_CLEAR && sweep->is_first) {
        Node *block = open_guarded(builder, path);
        ir_clear(builder, node->array);
        close_guarded(builder, block);
    } else if (node->op == OP_CALL) {
        Node *operands[MAX_NODE_OPERANDS] = {sweep_guard(sweep, node)};
        for (int i = 1; i < node->count; i++)
            operands[i] = sweep_value(sweep, node->operands[i]);
        return node->type == TYPE_VOID ? NULL : clone_with(builder, *node, operands);
    } else if (is_access(node)) {
        replay_write(sweep, node);
    }
    if (node->op != OP_ATOMIC)
        return node->type == TYPE_VOID ? NULL : ir_integer(builder, node->type, 0);
    Node *first = wide(sweep, 0);
    return ir_convert(builder, node->type,
                      memory_load(builder, study->unordered, ir_boolean(builder, true), &first));
}

/* Control */

static Node *replay_block(Sweep *sweep, const Node *block, Node *path) {
    Builder *builder = sweep->builder;
    const Region *region = block->region;
    replay_region(sweep, block, path);
    Node *arrives = ir_boolean(builder, false);
    for (int j = region->jumps.count - 1; j >= 0; j--) {
        const int jump = region->jumps.items[j]->id;
        arrives = ir_or(builder, arrives, sweep->paths[jump]);
        for (int i = 0; i < region->phis.count; i++) {
            Node **value = &sweep->values[region->phis.items[i]->id], *carried = sweep->carried[jump][i];
            *value = j == region->jumps.count - 1 ? carried
                                                  : ir_select(builder, sweep->paths[jump], carried, *value);
        }
    }
    return sweep->study->escapes[block->id] ? arrives : path;
}

void replay_region(Sweep *sweep, const Node *owner, Node *path) {
    Builder *builder = sweep->builder;
    for (const Node *node = owner->region->first; node; node = node->next) {
        builder->position = node->position;
        sweep->paths[node->id] = path;
        if (node->is_invariant)
            continue;
        if (node->op == OP_BLOCK) {
            path = replay_block(sweep, node, path);
        } else if (node->op == OP_LOOP) {
            replay_loop(sweep, node, path);
        } else if (node->op == OP_IF) {
            Node *condition = sweep_value(sweep, node->operands[0]);
            replay_region(sweep, node, ir_and(builder, path, condition));
            path = ir_and(builder, path, ir_not(builder, condition));
        } else if (node->op == OP_JUMP) {
            sweep->carried[node->id] = ARENA_NEW(builder->arena, Node *, node->count + 1);
            for (int i = 0; i < node->count; i++)
                sweep->carried[node->id][i] = sweep_value(sweep, node->operands[i]);
        } else {
            sweep->values[node->id] = node->op == OP_LOAD ? replay_load(sweep, node)
                                      : node_class(node) == CLASS_PURE
                                          ? replay_pure(sweep, node, is_integer(path, 1))
                                          : replay_effect(sweep, node, path);
            clone_name(sweep->values[node->id], node);
        }
    }
}

/* Leaves and invariants come first, where every loop and the end of the way back can see them. */
void replay_function(Sweep *sweep, Node *path) {
    const Function *function = sweep->study->function;
    FOR_EACH_NODE (node, function) {
        sweep->builder->position = node->position;
        for (int i = 0; i < node->count; i++) {
            const Node *operand = node->operands[i];
            if (node_class(operand) == CLASS_LEAF && !sweep->values[operand->id])
                sweep->values[operand->id] = leaf_of(sweep, operand);
        }
        if (node->is_invariant)
            sweep->values[node->id] = replay_pure(sweep, node, false);
    }
    replay_region(sweep, function->body, path);
}
