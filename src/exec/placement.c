/* Chooses the device that a work runs on, the type of its floats, and its schedule. */
#include "exec/work.h"

/* What an expression reads has no say; the expression's own dtype has. */
static bool count_array(Census *census, const Work *work, const Array *array, Error *error) {
    if (array->counts_to != 0 || (array->buffer && array->buffer->is_snapshot && !array->is_kept))
        return true;
    census->has_dtype[dtype_computed(array->dtype)] = true;
    if (work->settings.mode == MODE_TRANSLATE || array_is_freed(array))
        return true;
    if (!array_is_on(array, census->device, census->device == work->device, error))
        return false;
    census->device = array_device(array);
    return true;
}

bool census_take(Census *census, const Work *work, const Captured *values, int count, Error *error) {
    const Settings *settings = &work->settings;
    *census = (Census){.device = work->device};
    for (int i = 0; i < settings->operand_count; i++) {
        if (work->operands[i] && !work_has_table_at(work, i) &&
            !count_array(census, work, work->operands[i], error))
            return false;
    }
    for (int i = 0; i < settings->out_count; i++) {
        if (!count_array(census, work, work->outs[i], error))
            return false;
    }
    for (int i = 1 + settings->operand_count; i < count; i++) {
        if (values[i].signature.kind == CAPTURE_ARRAY &&
            !count_array(census, work, values[i].identity, error))
            return false;
    }
    for (int i = 0; i < settings->dtype_count; i++)
        census->has_dtype[dtype_computed(settings->dtypes[i])] = true;
    for (DType dtype = 0; dtype < DTYPE_COUNT && work->fusion; dtype++) {
        if (dtype_table[dtype].is_float)
            census->has_dtype[dtype_computed(dtype)] |= fusion_has_dtype(work->fusion, dtype);
    }
    return true;
}

/* Only a library kernel takes its float type from its arrays. */
static DType choose_floats(const Settings *settings, const Census *census, DType default_dtype) {
    if (settings->float_dtype != DTYPE_NONE)
        return (DType)settings->float_dtype;
    if (settings->is_library && census->has_dtype[DTYPE_FLOAT64])
        return DTYPE_FLOAT64;
    return settings->is_library && census->has_dtype[DTYPE_FLOAT32] ? DTYPE_FLOAT32 : default_dtype;
}

bool placement_choose(Placement *placement, const Work *work, const Census *census, Error *error) {
    const Device *device = placement->device;
    placement->float_dtype = choose_floats(&work->settings, census, placement->default_dtype);
    const bool needs_float64 = placement->float_dtype == DTYPE_FLOAT64 || census->has_dtype[DTYPE_FLOAT64];
    return !needs_float64 || !device || device->info.target.has_float64 ||
           error_set(error, "%s has no float64; use float32", device->info.id);
}

Schedule schedule_for_target(ForcedSchedule forced, const Target *target) {
    if (!target->has_vectors)
        return SCHEDULE_GPU;
    if (forced.is_set && !target->lacks_threads)
        return forced.schedule;
    return target->is_cpu ? SCHEDULE_CPU : SCHEDULE_GPU;
}
