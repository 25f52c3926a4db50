/* What a call's operands and outs decide: the device, the float type, the shape, and the function's
 * arguments. */
#include "bind/values/capture.h"
#include "bind/values/table.h"

#include <stdio.h>
#include <string.h>

typedef struct Census {
    Device *device;
    bool has_dtype[DTYPE_COUNT];
} Census;

/* Only a library kernel takes its float type from its arrays. What an expression reads has no say in that;
 * its own dtype has. */
static void count_array(const Call *call, Census *census, const Array *array) {
    if (call->settings.mode != MODE_TRANSLATE)
        array_check_live(call->L, array);
    if (array->counts_to > 0 || (array->buffer && array->buffer->is_snapshot))
        return;
    census->has_dtype[array->dtype] = true;
    if (call->settings.mode == MODE_TRANSLATE || !array->buffer)
        return;
    array_check_device(call->L, array, census->device, census->device == call->device);
    census->device = array->buffer->device;
}

static bool is_table_operand(const Call *call, int index) {
    return call->has_tables && lua_istable(call->L, call->first_operand + index);
}

Placement call_placement(const Call *call, const Captured *values, int count) {
    const Settings *settings = &call->settings;
    Census census = {call->device};
    for (int i = 0; i < settings->operand_count; i++) {
        if (call->operands[i] && !is_table_operand(call, i))
            count_array(call, &census, call->operands[i]);
    }
    for (int i = 0; i < settings->out_count; i++)
        count_array(call, &census, call->outs[i]);
    for (int i = 1 + settings->operand_count; i < count; i++) {
        if (values[i].form.kind == CAPTURE_ARRAY)
            count_array(call, &census, values[i].identity);
    }
    for (int i = 0; i < settings->dtype_count; i++)
        census.has_dtype[settings->dtypes[i]] = true;
    for (DType dtype = DTYPE_FLOAT32; dtype <= DTYPE_FLOAT64 && call->fusion; dtype++)
        census.has_dtype[dtype] |= fusion_has_dtype(call->fusion, dtype);

    Placement placement = {census.device, (DType)settings->float_dtype};
    if (!placement.device && settings->mode != MODE_TRANSLATE)
        placement.device = state_current_device(call->L, call->state);
    const bool has_float64 = !placement.device || placement.device->info.float64;
    placement.default_dtype = state_default_dtype(call->state, placement.device);
    if (placement.float_dtype == DTYPE_NONE)
        placement.float_dtype = !settings->is_library             ? placement.default_dtype
                                : census.has_dtype[DTYPE_FLOAT64] ? DTYPE_FLOAT64
                                : census.has_dtype[DTYPE_FLOAT32] ? DTYPE_FLOAT32
                                                                  : placement.default_dtype;
    if ((placement.float_dtype == DTYPE_FLOAT64 || census.has_dtype[DTYPE_FLOAT64]) && !has_float64)
        check_fail(call->L, "%s has no float64; use float32", placement.device->info.id);
    return placement;
}

void call_upload_operands(Call *call, Placement placement) {
    if (!call->has_tables ||
        (call->uploaded_to == placement.device && call->uploaded_floats == placement.float_dtype))
        return;
    const uint8_t too_much = call->settings.is_library ? 0 : TRAIT_LONG | TRAIT_EXTREME;
    for (int i = 0; i < call->settings.operand_count; i++) {
        if (!is_table_operand(call, i))
            continue;
        int same = 0;
        while (!lua_rawequal(call->L, call->first_operand + same, call->first_operand + i))
            same++;
        if (same == i) {
            call->operands[i] = table_push_operand(call->L, call->state, call->first_operand + i,
                                                   placement.device, placement.float_dtype, too_much);
            lua_replace(call->L, call->uploads + i);
        }
        call->operands[i] = call->operands[same];
    }
    call->uploaded_to = placement.device;
    call->uploaded_floats = placement.float_dtype;
}

static void broadcast_shape(Call *call, const Array *array) {
    array_check_broadcast(call->L, &call->rank, call->shape, array);
}

static void find_shape(Call *call) {
    const Settings *settings = &call->settings;
    if (settings->mode != MODE_GENERATE && settings->mode != MODE_EACH)
        call->rank = 0;
    for (int i = 0; i < settings->operand_count; i++) {
        if (call->operands[i])
            broadcast_shape(call, call->operands[i]);
    }
    if (settings->mode == MODE_MAP && call->stretches_to) {
        Array result = {.rank = call->rank};
        memcpy(result.shape, call->shape, (size_t)call->rank * sizeof *call->shape);
        if (array_broadcast(&result, call->stretches_to->rank, call->stretches_to->shape))
            broadcast_shape(call, &result);
    }
    for (int i = 0; i < settings->out_count; i++) {
        if (!array_has_shape(call->outs[i], call->rank, call->shape))
            check_fail(call->L, "the result has shape %s, but 'out' has %s",
                       shape_text(call->rank, call->shape).text,
                       shape_text(call->outs[i]->rank, call->outs[i]->shape).text);
    }
    if (call->rank == 0)
        check_fail(call->L, "gpu.map needs an array or a table among its operands");
    if (shape_count(call->rank, call->shape) < 0)
        check_fail(call->L, "the operands broadcast to too many elements");
}

static void choose_arguments(const Call *call, int parameter_count, Layout *layout) {
    const Mode mode = (Mode)call->settings.mode;
    layout->passes_indices =
        mode == MODE_GENERATE || mode == MODE_EACH || (mode == MODE_RUN_ON_GPU && parameter_count > 1);
    layout->passes_operands = !layout->passes_indices || parameter_count == call->rank + 1;
    if (mode != MODE_RUN_ON_GPU || parameter_count <= 1 || parameter_count == call->rank ||
        layout->passes_operands)
        return;
    const char *const all = "x, y, z, u, v, w, s, t";
    const int length = 3 * call->rank - 2;
    if (call->rank == 1)
        check_fail(call->L,
                   "the function has %d parameters; over 1 dimension it must be fn(value) or fn(value, x)",
                   parameter_count);
    check_fail(call->L,
               "the function has %d parameters; over %d dimensions it must be fn(value), fn(%.*s) or "
               "fn(value, %.*s)",
               parameter_count, call->rank, length, all, length, all);
}

static bool is_same_view(const Array *a, const Array *b) {
    bool same = a->dtype == b->dtype && a->offset == b->offset;
    for (int dimension = 0; dimension < a->rank && same; dimension++)
        same = a->shape[dimension] == 1 || a->strides[dimension] == b->strides[dimension];
    return same;
}

static void find_overlaps(Layout *layout) {
    layout->in_place = layout->overlaps = false;
    for (int out = layout->first_out; out < layout->count; out++) {
        for (int other = 0; other < out; other++) {
            if (!array_overlaps(&layout->arrays[out], &layout->arrays[other]))
                continue;
            bool reads_only_itself =
                other < layout->first_out && is_same_view(&layout->arrays[out], &layout->arrays[other]);
            *(reads_only_itself ? &layout->in_place : &layout->overlaps) = true;
        }
    }
}

/* A table with no rows does not show how deep its rows would be, so the function's parameters decide. */
static void deepen_empty_matrix(Array *matrix, int parameter_count) {
    while (matrix->rank < parameter_count - 1 && matrix->rank < MAX_RANK && array_count(matrix) == 0) {
        matrix->shape[matrix->rank] = 0;
        matrix->strides[matrix->rank++] = 1;
    }
}

static void lay_out_whole(const Call *call, int parameter_count, Layout *layout) {
    const int given = call->settings.operand_count;
    if (given != parameter_count && !call->settings.is_library)
        check_fail(call->L, "the kernel takes %d argument%s, and is given %d", parameter_count,
                   parameter_count == 1 ? "" : "s", given);
    layout->passes_operands = true;
    layout->passes_indices = !call->settings.is_cooperative;
    layout->in_place = layout->overlaps = false;
    layout->count = layout->first_out = 0;
    if (!call->settings.is_cooperative) {
        layout->rank = call->rank;
        memcpy(layout->extents, call->shape, sizeof layout->extents);
        return;
    }
    layout->rank = GRID_AXES;
    for (int axis = 0; axis < GRID_AXES; axis++)
        layout->extents[axis] = (int64_t)(call->grid.groups[axis] * call->grid.block[axis]);
}

void call_lay_out(Call *call, int parameter_count, Layout *layout) {
    if (call_passes_whole(call)) {
        lay_out_whole(call, parameter_count, layout);
        return;
    }
    if (call->has_tables && call->settings.mode == MODE_RUN_ON_GPU)
        deepen_empty_matrix(call->operands[0], parameter_count);
    find_shape(call);
    choose_arguments(call, parameter_count, layout);
    layout->count = 0;
    for (int i = 0; i < call->settings.operand_count; i++) {
        if (!call->operands[i])
            continue;
        Array *array = &layout->arrays[layout->count++];
        *array = *call->operands[i];
        array_broadcast(array, call->rank, call->shape);
    }
    layout->first_out = layout->count;
    for (int i = 0; i < call->settings.out_count; i++)
        layout->arrays[layout->count++] = *call->outs[i];
    find_overlaps(layout);
    layout->rank = call->rank;
    memcpy(layout->extents, call->shape, sizeof layout->extents);
    if (!layout->passes_indices)
        layout->rank = collapse_dimensions(layout->rank, layout->extents, layout->arrays, layout->count);
}

Captured call_operand_value(const Call *call, const Layout *layout, int index) {
    const int fused = call->fusion ? index + 1 - call->fusion->formula.first_capture : -1;
    if (!call->operands[index] && fused >= 0 && call->fusion->operands[fused].function == 0)
        return call->fusion->operands[fused].number;
    if (!call->operands[index]) {
        Captured value;
        capture_describe(call->L, call->state, call->first_operand + index, &value);
        return value;
    }
    const bool passes_whole = call_passes_whole(call);
    const Array *array = passes_whole ? call->operands[index] : layout->arrays;
    for (int i = 0; i < index && !passes_whole; i++)
        array += call->operands[i] != NULL;
    /* gpu.translate stands in for a number with an array of no dimensions. */
    if (array->rank == 0)
        return (Captured){form_of_declared_number(array->dtype)};
    return (Captured){kernel_array_form(array), .key_count = array->counts_to, .identity = array,
                      .shape = array->shape};
}
