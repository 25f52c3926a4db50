/* Loops of any length, in a fixed amount of memory.
 *
 * The way back replays each iteration, last first, and so needs the state that it started from. A counter is
 * worked out. The rest is on a *tape*, which has a place for each digit of the iteration's number: in radix
 * 10, iteration 347 would leave the states at 100, 200, 300, 310 to 340 and 341 to 347. Going back from 340,
 * the loop is run again from 330 to refill the last places. So a loop of n iterations is replayed about
 * log n / log radix times more, and not at all if nothing but counters is needed. */
#include "compiler/grad/slopes.h"
#include "compiler/grad/sweep.h"

#include <string.h>

/* A smaller radix takes less private memory, of which a thread has 16 KiB, and more time. */
enum { COUNTER_BITS = 31, MOST_DIGIT_BITS = 4, USUAL_TAPE_BYTES = 6 << 10 };

typedef struct LoopTape {
    int count;          /* of the state: the phis, and then the log's top if the loop moves that */
    const Node **steps; /* by which a counter grows; NULL for any other */
    int *slots;
    int first_slot, end_slot, digit_bits;
    /* These are of the latest replay. */
    Node **firsts, *iterations;
} LoopTape;

static Node *small(const Sweep *sweep, int64_t value) {
    return ir_integer(sweep->builder, TYPE_I32, value);
}

/* The tape */

static const Node *step_of(const Study *study, const Node *phi) {
    const Node *next = phi_input_count(phi) > 1 ? without_bounds(phi_input(phi, 1)) : phi;
    if (!type_is_integer(phi->type) || next->op != OP_ADD || without_bounds(next->operands[0]) != phi ||
        study->is_unordered[phi->id])
        return NULL;
    return next->operands[1]->is_invariant || !node_is_within(next->operands[1], phi->parent)
               ? next->operands[1]
               : NULL;
}

static int levels_of(int digit_bits) {
    return (COUNTER_BITS + digit_bits - 1) / digit_bits;
}

static int places_of(int digit_bits) {
    return 1 + levels_of(digit_bits) * ((1 << digit_bits) - 1);
}

static int choose_digit_bits(const Study *study) {
    int64_t bytes = 0;
    FOR_EACH_NODE (node, study->function) {
        for (int i = 0; node->op == OP_LOOP && study->is_active[node->id] && i < node->count; i++) {
            const Node *phi = node->region->phis.items[i];
            bytes += step_of(study, phi) ? 0 : dtype_table[dtype_of_type(phi->type)].size;
        }
    }
    int bits = MOST_DIGIT_BITS;
    while (bits > 1 && bytes * places_of(bits) > USUAL_TAPE_BYTES)
        bits /= 2;
    return bits;
}

static LoopTape *tape_of(Sweep *sweep, const Node *loop) {
    const Study *study = sweep->study;
    Module *module = study->module;
    if (sweep->tapes[loop->id])
        return sweep->tapes[loop->id];
    LoopTape *tape = sweep->tapes[loop->id] = ARENA_NEW(study->arena, LoopTape, 1);
    tape->count = loop->count;
    for (const Node *node = loop; node_is_within(node, loop) && sweep->room; node = node_following(node))
        tape->count = study_is_logged(study, node) ? loop->count + 1 : tape->count;
    tape->steps = ARENA_NEW(study->arena, const Node *, tape->count + 1);
    tape->slots = ARENA_NEW(study->arena, int, tape->count + 1);
    tape->firsts = ARENA_NEW(study->arena, Node *, tape->count + 1);
    if (!study->is_active[loop->id] || sweep->takes_samples)
        return tape;
    tape->digit_bits = choose_digit_bits(study);
    tape->first_slot = module->arrays.count;
    for (int i = 0; i < tape->count; i++) {
        const Node *phi = i < loop->count ? loop->region->phis.items[i] : NULL;
        tape->steps[i] = phi ? step_of(study, phi) : NULL;
        if (tape->steps[i])
            continue;
        tape->slots[i] = add_private_vector(module, dtype_of_type(phi ? phi->type : TYPE_I64),
                                            places_of(tape->digit_bits), "tape");
        module->arrays.items[tape->slots[i]].is_scratch = false;
    }
    tape->end_slot = module->arrays.count;
    return tape;
}

static Node *low_bits(const Sweep *sweep, Node *number, int bits) {
    return ir_and(sweep->builder, number,
                  small(sweep, (INT64_C(1) << (bits < COUNTER_BITS ? bits : COUNTER_BITS)) - 1));
}

static Node *is_zero(const Sweep *sweep, Node *number) {
    return ir_binary(sweep->builder, OP_EQUAL, number, small(sweep, 0));
}

/* The place of an iteration's state is that of its last digit which is not 0. */
static Node *place_of(const Sweep *sweep, const LoopTape *tape, Node *iteration) {
    Builder *builder = sweep->builder;
    const int bits = tape->digit_bits;
    Node *block = ir_open_block(builder), *place = low_bits(sweep, iteration, bits);
    ir_jump_if(builder, ir_not(builder, is_zero(sweep, place)), block, &place, 1);
    for (int level = levels_of(bits) - 1; level > 0; level--) {
        Node *digit =
            low_bits(sweep, ir_binary(builder, OP_SHIFT_RIGHT, iteration, small(sweep, level * bits)), bits);
        place = ir_select(builder, is_zero(sweep, digit), place,
                          ir_binary(builder, OP_ADD, digit, small(sweep, level * ((1 << bits) - 1))));
    }
    ir_jump(builder, block, &place, 1);
    ir_close_block(builder, block, &place, 1);
    return place;
}

static void record_state(const Sweep *sweep, const LoopTape *tape, Node *iteration, Node *const *state) {
    Node *place = tape->end_slot > tape->first_slot ? place_of(sweep, tape, iteration) : NULL;
    for (int i = 0; i < tape->count; i++) {
        if (!tape->steps[i])
            memory_store(sweep->builder, tape->slots[i], ir_boolean(sweep->builder, true), state[i], &place);
    }
}

/* It has room for one more value. */
static Node **recall_state(Sweep *sweep, const LoopTape *tape, Node *iteration) {
    Builder *builder = sweep->builder;
    Node **state = ARENA_NEW(builder->arena, Node *, tape->count + 1);
    Node *place = tape->end_slot > tape->first_slot ? place_of(sweep, tape, iteration) : NULL;
    for (int i = 0; i < tape->count; i++) {
        Node *step = tape->steps[i] ? sweep_value(sweep, tape->steps[i]) : NULL;
        state[i] =
            step
                ? ir_binary(builder, OP_ADD, tape->firsts[i],
                            ir_binary(builder, OP_MULTIPLY, ir_convert(builder, step->type, iteration), step))
                : memory_load(builder, tape->slots[i], ir_boolean(builder, true), &place);
    }
    return state;
}

/* Iterations */

/* Replays one, and gives whether another follows. `next` gets the state for that, unless it is NULL. */
static Node *replay_iteration(Sweep *sweep, const Node *loop, Node *const *state, bool records, Node **next) {
    const LoopTape *tape = sweep->tapes[loop->id];
    const Node *back = loop->region->jumps.count > 0 ? loop->region->jumps.items[0] : NULL;
    const bool recorded = sweep->records;
    for (int i = 0; i < loop->count; i++)
        sweep->values[loop->region->phis.items[i]->id] = state[i];
    Node *outer_top = sweep->top;
    sweep->top = tape->count > loop->count ? state[loop->count] : outer_top;
    sweep->records = records;
    replay_region(sweep, loop, ir_boolean(sweep->builder, true));
    sweep->records = recorded;
    for (int i = 0; next && i < tape->count; i++)
        next[i] = i == loop->count ? sweep->top : back ? sweep->carried[back->id][i] : state[i];
    sweep->top = outer_top;
    return back ? sweep->paths[back->id] : ir_boolean(sweep->builder, false);
}

/* What the code after a loop needs: the path and the values of each jump out of it. */
typedef LIST(Node **) Exports;

static Exports exports_of(Sweep *sweep, const Node *loop) {
    Exports exports = {0};
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node)) {
        if (node->op != OP_JUMP || node_is_within(node->target, loop))
            continue;
        LIST_PUSH(sweep->study->arena, exports, &sweep->paths[node->id]);
        for (int i = 0; i < node->count; i++)
            LIST_PUSH(sweep->study->arena, exports, &sweep->carried[node->id][i]);
    }
    return exports;
}

/* These are the exports of a loop that is not entered, with room for two more. */
static NodeList zeros_for(const Sweep *sweep, const Node *loop) {
    Builder *builder = sweep->builder;
    NodeList zeros = {0};
    for (const Node *node = loop; node_is_within(node, loop); node = node_following(node)) {
        for (int i = -1; node->op == OP_JUMP && !node_is_within(node->target, loop) && i < node->count; i++)
            LIST_PUSH(builder->arena, zeros,
                      ir_integer(builder, i < 0 ? TYPE_BOOL : node->operands[i]->type, 0));
    }
    LIST_PUSH(builder->arena, zeros, small(sweep, 0));
    LIST_PUSH(builder->arena, zeros, sweep->top);
    return zeros;
}

void replay_loop(Sweep *sweep, const Node *loop, Node *path) {
    Builder *builder = sweep->builder;
    LoopTape *tape = tape_of(sweep, loop);
    const int count = tape->count;
    const bool records = sweep->records && tape->digit_bits > 0;
    Node **state = ARENA_NEW(builder->arena, Node *, count + 1);
    for (int i = 0; i < count; i++)
        state[i] = tape->firsts[i] = i < loop->count ? sweep_value(sweep, loop->operands[i]) : sweep->top;
    state[count] = small(sweep, 0);
    NodeList results = zeros_for(sweep, loop);
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, path), block, results.items, results.count);
    Node *copy = ir_open_loop(builder, state, count + 1), *const *phis = copy->region->phis.items;
    if (records)
        record_state(sweep, tape, phis[count], phis);
    Node *goes_on = replay_iteration(sweep, loop, phis, false, state);
    builder->position = loop->position;
    if (records)
        ir_require(builder, ir_binary(builder, OP_LESS, phis[count], small(sweep, INT32_MAX)),
                   arena_format(builder->arena, "%s: gpu.grad cannot follow a loop of over 2^31 iterations",
                                position_chain(builder->arena, loop->position)));
    state[count] = ir_binary(builder, OP_ADD, phis[count], small(sweep, 1));
    const Exports exports = exports_of(sweep, loop);
    for (int i = 0; i < exports.count; i++)
        results.items[i] = *exports.items[i];
    results.items[exports.count] = state[count];
    results.items[exports.count + 1] = count > loop->count ? state[loop->count] : sweep->top;
    ir_jump_if(builder, ir_not(builder, goes_on), block, results.items, results.count);
    ir_jump(builder, copy, state, count + 1);
    ir_leave(builder);
    ir_close_block(builder, block, results.items, results.count);
    for (int i = 0; i < exports.count; i++)
        *exports.items[i] = results.items[i];
    tape->iterations = results.items[exports.count];
    sweep->top = results.items[exports.count + 1];
}

/* The way back */

/* Where the iteration after this one has a last digit of 0, the states since the one before it of that
 * weight have been overwritten. */
static void refill_tape(Sweep *sweep, const Node *loop, Node *iteration, Node *is_last) {
    Builder *builder = sweep->builder;
    const LoopTape *tape = sweep->tapes[loop->id];
    const int bits = tape->digit_bits, count = tape->count;
    Node *after = ir_binary(builder, OP_ADD, iteration, small(sweep, 1));
    Node *block = open_guarded(
        builder, ir_and(builder, ir_not(builder, is_last), is_zero(sweep, low_bits(sweep, after, bits))));
    Node *weight = small(sweep, 1 << bits);
    for (int level = 2; level < levels_of(bits); level++)
        weight = ir_select(builder, is_zero(sweep, low_bits(sweep, after, level * bits)),
                           small(sweep, INT64_C(1) << level * bits), weight);
    Node *start = ir_binary(builder, OP_SUBTRACT, after, weight), **state = recall_state(sweep, tape, start);
    state[count] = start;
    Node *copy = ir_open_loop(builder, state, count + 1), *const *phis = copy->region->phis.items;
    record_state(sweep, tape, phis[count], phis);
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, iteration, phis[count]), block, NULL, 0);
    replay_iteration(sweep, loop, phis, false, state);
    state[count] = ir_binary(builder, OP_ADD, phis[count], small(sweep, 1));
    ir_jump(builder, copy, state, count + 1);
    ir_leave(builder);
    ir_close_block(builder, block, NULL, 0);
    LIST_PUSH(builder->arena, sweep->refills, (Refill){block, tape->first_slot, tape->end_slot});
}

/* The values whose gradients go from one iteration to the one before: the active phis, and then the active
 * values from outside. */
static NodeList carriers_of(const Study *study, const Node *loop) {
    NodeList carriers = {0};
    bool *is_listed = ARENA_NEW(study->arena, bool, study->function->node_count);
    for (int i = 0; i < loop->count; i++) {
        if (study->is_active[loop->region->phis.items[i]->id])
            LIST_PUSH(study->arena, carriers, loop->region->phis.items[i]);
    }
    for (const Node *node = loop->region->first; node_is_within(node, loop); node = node_following(node)) {
        for (int i = 0; i < node->count && !node->is_invariant; i++) {
            Node *operand = node->operands[i];
            if (!study->is_active[operand->id] || is_listed[operand->id] ||
                (!operand->is_invariant && node_is_within(operand, loop)))
                continue;
            is_listed[operand->id] = true;
            LIST_PUSH(study->arena, carriers, operand);
        }
    }
    return carriers;
}

static bool is_own_phi(const Node *node, const Node *loop) {
    return node->op == OP_PHI && node->parent == loop;
}

static void read_slopes(const Sweep *sweep, const NodeList *carriers, Node **slopes) {
    for (int i = 0; i < carriers->count; i++) {
        Node *slope = sweep->slopes[carriers->items[i]->id];
        slopes[i] = slope ? slope : ir_float(sweep->builder, carriers->items[i]->type, 0);
    }
}

static void reverse_iteration(Sweep *sweep, const Node *loop, Node *iteration) {
    Builder *builder = sweep->builder;
    const LoopTape *tape = sweep->tapes[loop->id];
    Node *is_last = ir_binary(builder, OP_EQUAL, ir_binary(builder, OP_ADD, iteration, small(sweep, 1)),
                              tape->iterations);
    const bool was_first = sweep->is_first;
    sweep->is_first = false;
    if (tape->end_slot > tape->first_slot)
        refill_tape(sweep, loop, iteration, is_last);
    Node *goes_on = replay_iteration(sweep, loop, recall_state(sweep, tape, iteration), true, NULL);
    ir_require(
        builder, ir_binary(builder, OP_XOR, goes_on, is_last),
        arena_format(builder->arena,
                     "%s: the loop ended elsewhere when it ran again for gpu.grad, since float32 rounded "
                     "otherwise; give the option float = \"float64\"",
                     position_chain(builder->arena, loop->position)));
    reverse_region(sweep, loop);
    sweep->is_first = was_first;
}

void reverse_loop(Sweep *sweep, const Node *loop) {
    Builder *builder = sweep->builder;
    const NodeList carriers = carriers_of(sweep->study, loop);
    const int count = carriers.count;
    Node **slopes = ARENA_NEW(builder->arena, Node *, count + 1);
    read_slopes(sweep, &carriers, slopes);
    slopes[count] = ir_binary(builder, OP_SUBTRACT, sweep->tapes[loop->id]->iterations, small(sweep, 1));
    Node *block = ir_open_block(builder);
    ir_jump_if(builder, ir_not(builder, sweep->paths[loop->id]), block, slopes, count);
    Node *copy = ir_open_loop(builder, slopes, count + 1), *const *phis = copy->region->phis.items;
    sweep->carried[loop->id] = ARENA_NEW(builder->arena, Node *, loop->count + 1);
    for (int i = 0; i < count; i++) {
        const Node *carrier = carriers.items[i];
        *(is_own_phi(carrier, loop) ? &sweep->carried[loop->id][carrier->integer]
                                    : &sweep->slopes[carrier->id]) = phis[i];
    }
    reverse_iteration(sweep, loop, phis[count]);
    builder->position = loop->position;
    read_slopes(sweep, &carriers, slopes);
    slopes[count] = ir_binary(builder, OP_SUBTRACT, phis[count], small(sweep, 1));
    ir_jump_if(builder, ir_binary(builder, OP_LESS_EQUAL, phis[count], small(sweep, 0)), block, slopes,
               count);
    ir_jump(builder, copy, slopes, count + 1);
    ir_leave(builder);
    ir_close_block(builder, block, slopes, count);
    for (int i = 0; i < count; i++)
        sweep->slopes[carriers.items[i]->id] = slopes[i];
    for (int i = 0; i < count && is_own_phi(carriers.items[i], loop); i++)
        sweep_add(sweep, loop->operands[carriers.items[i]->integer], slopes[i]);
}
