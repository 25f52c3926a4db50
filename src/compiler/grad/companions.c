/* Gives the adjoint the arrays that it needs beside the function's own, which it only reads. */
#include "base/sizes.h"
#include "compiler/grad/study.h"
#include "compiler/ir/inputs/derived.h"

static ArraySlot *slot_at(const Study *study, int slot) {
    return &study->module->arrays.items[slot];
}

static DType gradient_dtype(DType dtype) {
    return dtype == DTYPE_FLOAT64 ? dtype : DTYPE_FLOAT32;
}

/* Sums over a whole launch deserve doubles. */
static DType dtype_of_sums(const Study *study) {
    const Target *target = study->module->target;
    return target->has_float64 && target->has_wide_atomics ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

static int add_slot(Study *study, ArraySlot slot) {
    LIST_PUSH(study->arena, study->module->arrays, slot);
    return study->module->arrays.count - 1;
}

static int add_companion(Study *study, Companion companion, ArraySlot slot) {
    CaptureList *captures = &study->translation->captures;
    slot.capture = captures->count;
    slot.dtype = companion.dtype;
    slot.may_be_rounded = slot.is_plain = false;
    const Signature signature = {CAPTURE_ARRAY, slot.dtype, slot.rank, slot.stride, slot.wide};
    LIST_PUSH(study->arena, *captures, (Capture){STEP_ROOT, .signature = signature, .name = slot.name});
    LIST_PUSH(study->arena, study->adjoint->companions, companion);
    study->translation->result_count++;
    return add_slot(study, slot);
}

static int add_vector(Study *study, CompanionKind kind, DType dtype, int64_t size, const char *name) {
    const ArraySlot slot = {.rank = 1,
                            .stride = STRIDE_ONE,
                            .wide = kind == COMPANION_LOG,
                            .name = name,
                            .strides = {1},
                            .span = size,
                            .has_strides = size > 0};
    return add_companion(study, (Companion){kind, .dtype = dtype}, slot);
}

/* A result's slot now has its gradient. */
static void add_seeds(Study *study) {
    const ResultPart *part = study->translation->parts.items;
    for (int capture = study->first_companion; capture < study->translation->captures.count; capture++) {
        int slot = 0;
        while (slot_at(study, slot)->capture != capture)
            slot++;
        while (part && part->kind != PART_ARRAY)
            part++;
        ArraySlot *seed = slot_at(study, slot);
        StudiedArray *result = &study->arrays[slot];
        seed->is_result = seed->is_new = result->erases = false;
        seed->dtype = gradient_dtype(seed->dtype);
        result->gradient = result->has_gradient ? slot : NO_SLOT;
        LIST_PUSH(study->arena, study->adjoint->companions,
                  (Companion){COMPANION_SEED, .dtype = seed->dtype, .is_active = result->gets_active,
                              .is_written = true, .width = part ? product_of(part->rank, part->shape) : 1});
        part = part ? part + 1 : NULL;
    }
}

static int add_gradient(Study *study, int slot) {
    const StudiedArray *array = &study->arrays[slot];
    ArraySlot like = *slot_at(study, slot);
    if (like.space == SPACE_PRIVATE) {
        like.dtype = gradient_dtype(like.dtype);
        return add_slot(study, like);
    }
    if (array->signature.kind != CAPTURE_ARRAY) {
        like.span = array->layout.span;
        return add_companion(study, (Companion){COMPANION_TABLE, like.capture, dtype_of_sums(study)}, like);
    }
    like.may_race = !(array->signature.form & FORM_BROADCAST);
    return add_companion(study,
                         (Companion){COMPANION_GRADIENT, like.capture, gradient_dtype(like.dtype),
                                     .is_active = array->gets_active, .is_written = array->stores.count > 0},
                         like);
}

static bool has_role(const Study *study, const NodeList *accesses, AccessRole role) {
    for (int i = 0; i < accesses->count; i++) {
        if (study->roles[accesses->items[i]->id] == role)
            return true;
    }
    return false;
}

static int add_copy(Study *study, int slot) {
    const StudiedArray *array = &study->arrays[slot];
    ArraySlot like = *slot_at(study, slot);
    if (like.space == SPACE_PRIVATE)
        return slot;
    const bool keeps_outcome = array->has_gradient && has_role(study, &array->stores, ACCESS_EXTREME);
    bool is_needed = keeps_outcome || has_role(study, &array->loads, ACCESS_SEEING);
    for (int other = 0; other < study->slot_count && array->stores.count > 0; other++)
        is_needed = is_needed || (slots_overlap(study, slot, other) &&
                                  has_role(study, &study->arrays[other].loads, ACCESS_SEEING));
    if (!is_needed)
        return NO_SLOT;
    like.may_race = !keeps_outcome;
    return add_companion(
        study, (Companion){COMPANION_COPY, like.capture, like.dtype, .keeps_outcome = keeps_outcome}, like);
}

/* A history such as `x[t][i]` then costs each step a row or two, and not all of it. */
static void add_window(Study *study, int slot) {
    const StudiedArray *array = &study->arrays[slot];
    Builder *scratch = &study->scratch;
    const NodeList lists[] = {array->loads, array->copy == NO_SLOT ? (NodeList){0} : array->stores};
    Node *first = NULL, *last = NULL;
    for (int list = 0; list < 2; list++) {
        for (int i = 0; i < lists[list].count; i++) {
            Node *row = indices_of(study, lists[list].items[i])[0];
            if (!row->is_invariant)
                return;
            row = ir_convert(scratch, TYPE_I64, row);
            first = first ? ir_binary(scratch, OP_MIN, first, row) : row;
            last = last ? ir_binary(scratch, OP_MAX, last, row) : row;
        }
    }
    if (!first)
        return;
    const RowWindow window = {slot_at(study, slot)->capture, derived_input(study->module, first),
                              derived_input(study->module, last)};
    LIST_PUSH(study->arena, study->adjoint->windows, window);
}

static void add_logs(Study *study) {
    bool rehearses = false;
    for (int type = 0; type < TYPE_COUNT; type++)
        study->logs[type] = NO_SLOT;
    FOR_EACH_NODE (node, study->function) {
        const bool claims = is_access(node) && study->roles[node->id] == ACCESS_EXTREME;
        rehearses = rehearses || (claims && studied_array(study, node)->has_gradient);
        if (!study_is_logged(study, node))
            continue;
        const Type type = claims ? node->operands[1]->type : node->type;
        if (study->logs[type] == NO_SLOT)
            study->logs[type] = add_vector(study, COMPANION_LOG, dtype_of_type(type), 0, "log");
        rehearses = true;
    }
    study->depth = rehearses ? add_vector(study, COMPANION_DEPTH, DTYPE_INT32, 1, "depth") : NO_SLOT;
}

void add_companions(Study *study) {
    add_seeds(study);
    for (int slot = 0; slot < study->slot_count; slot++) {
        StudiedArray *array = &study->arrays[slot];
        if (array->same == slot && slot_at(study, slot)->capture < study->first_companion) {
            array->gradient = array->has_gradient ? add_gradient(study, slot) : NO_SLOT;
            array->copy = add_copy(study, slot);
        }
        if (array->same == slot && array->layout.memory)
            add_window(study, slot);
        slot_at(study, slot)->may_race = false;
    }
    const int count = study->adjoint->numbers.count;
    study->numbers =
        count > 0 ? add_vector(study, COMPANION_NUMBERS, dtype_of_sums(study), count, "numbers") : NO_SLOT;
    add_logs(study);
    study->unordered = add_private_vector(study->module, DTYPE_INT64, 1, "unordered");
    study->module->prints = false;
}
