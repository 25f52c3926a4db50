#include "compiler/ir/inputs/guards.h"

#include "compiler/ir/evaluate.h"
#include "compiler/ir/inputs/history.h"

struct Sample {
    int64_t value;
};

int64_t peek_sample(const Module *module, int input) {
    return module->samples.items[input].value;
}

void specialize(Module *module, int input, int64_t min, int64_t max, const char *reason) {
    Input *guard = &module->inputs.items[input].input;
    if (min > guard->min) {
        guard->min = min;
        guard->reason_below = reason;
    }
    if (max < guard->max) {
        guard->max = max;
        guard->reason_above = reason;
    }
}

void specialize_if_within(Module *module, int input, int64_t min, int64_t max, const char *reason) {
    const Input *guard = &module->inputs.items[input].input;
    if (guard->least_seen >= min && guard->most_seen <= max)
        specialize(module, input, min, max, reason);
}

int64_t specialize_on_value(Module *module, int input, const char *reason) {
    const int64_t value = peek_sample(module, input);
    specialize(module, input, value, value, reason);
    return value;
}

bool specialize_on_side(Module *module, int input, int64_t limit, const char *fell, const char *rose) {
    const bool is_reached = peek_sample(module, input) >= limit;
    if (!is_reached)
        specialize(module, input, INT64_MIN, limit - 1, rose);
    else if (fell)
        specialize(module, input, limit, INT64_MAX, fell);
    return is_reached;
}

static void specialize_size(Module *module, int input, InputKind kind) {
    specialize(module, input, 0, (int64_t)1 << 50, "a size grew past 2^50");
    specialize_if_within(module, input, 0, (int64_t)1 << 30, "a size grew past 2^30");
    specialize_if_within(module, input, 0, SMALL_LIMIT, "a size grew past 2^26");
    /* Then `t * (#list - 1) + 1` is exact in float32, also where `t` was clamped to an integer. */
    if (kind == INPUT_KEY_COUNT)
        specialize_if_within(module, input, 0, (int64_t)1 << 22, "a captured table grew past 2^22 elements");
    /* A script's lists are often empty. */
    if (!module->takes_any_number && kind != INPUT_KEY_COUNT)
        specialize_if_within(module, input, 1, INT64_MAX, "a size became 0");
}

int module_input(Module *module, InputKind kind, int capture, int dimension, int64_t sample,
                 const char *name) {
    const int key[] = {(int)kind, capture, dimension};
    const int index = index_find_or_add(module->arena, &module->input_index,
                                        hash_bytes((Digest){0}, key, sizeof key), module->inputs.count);
    if (index < module->inputs.count)
        return index;
    Input input = {kind,
                   .capture = capture,
                   .dimension = dimension,
                   .is_whole = true,
                   .min = INT64_MIN,
                   .max = INT64_MAX};
    history_recall_input(module->history, &input, sample);
    LIST_PUSH(module->arena, module->inputs, (InputSlot){.input = input, .name = name});
    LIST_PUSH(module->arena, module->samples, (struct Sample){sample});
    if (kind == INPUT_SIZE || kind == INPUT_KEY_COUNT || kind == INPUT_EXTENT || kind == INPUT_COUNT)
        specialize_size(module, index, kind);
    if (kind == INPUT_FIRST_KEY)
        specialize_if_within(module, index, -SMALL_LIMIT, SMALL_LIMIT,
                             "a captured table's first key grew past 2^26");
    return index;
}

Word input_as(const Input *input, int64_t bits, Type type) {
    const Type from = input->is_whole || !type_is_float(type) ? TYPE_I64 : TYPE_F64;
    return evaluate(OP_CONVERT, type, from, NULL, &(Word){bits});
}
