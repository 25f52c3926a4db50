/* Steps within captured structs and arrays of the FFI. Their types give the signatures, and their values are
 * read straight from memory, so these captures have nil on the stack. */
#include "base/sizes.h"
#include "bind/values/captures/tour.h"

#include <stdio.h>

/* Uploading */

static const Captured *last_of(const Tour *tour) {
    return &tour->walk->values[tour_capture(tour)];
}

bool memory_store_run(Tour *tour, DType dtype, void *elements) {
    const MemoryRun run = tour->run;
    const CType *type = last_of(tour)->ctype;
    const size_t size = (size_t)dtype_table[dtype].size;
    char *to = (char *)elements + (size_t)tour->place * size;
    if (type && type->dtype == dtype && run.stride == type->size) {
        memcpy(to, run.address, (size_t)run.count * size);
        return true;
    }
    for (int64_t i = 0; i < run.count; i++) {
        const char *from = run.address + i * run.stride;
        if (!type || !dtype_table[dtype].is_float) {
            dtype_write_integer(dtype, to, (size_t)i,
                                type ? dtype_read_integer(type->dtype, from, 0) : (int64_t)(intptr_t)from);
            continue;
        }
        const double number = dtype_read_double(type->dtype, from, 0);
        const float narrow = (float)number;
        if (dtype == DTYPE_FLOAT64) {
            memcpy(to + (size_t)i * sizeof number, &number, sizeof number);
        } else if (!isinf(narrow) || isinf(number)) {
            memcpy(to + (size_t)i * sizeof narrow, &narrow, sizeof narrow);
        } else {
            (void)snprintf(tour->walk->problem, sizeof tour->walk->problem,
                           "%.14g does not fit in float32; give the option float = \"float64\"", number);
            return false;
        }
    }
    return true;
}

/* Resolving */

static CaptureKind kind_of(const CType *type) {
    if (!type)
        return CAPTURE_INTEGER;
    if (type->kind != CTYPE_SCALAR)
        return CAPTURE_AGGREGATE;
    if (type->dtype == DTYPE_BOOL)
        return CAPTURE_BOOLEAN;
    return dtype_table[type->dtype].is_float ? CAPTURE_FLOAT : CAPTURE_INTEGER;
}

static void read_single(Captured *value, const char *address) {
    if (value->signature.kind == CAPTURE_AGGREGATE) {
        value->identity = address;
    } else if (value->signature.kind == CAPTURE_FLOAT) {
        value->number = dtype_read_double(value->ctype->dtype, address, 0);
    } else {
        value->integer =
            value->ctype ? dtype_read_integer(value->ctype->dtype, address, 0) : (int64_t)(intptr_t)address;
        value->number = (double)value->integer;
    }
}

/* Doubles are Lua's own numbers, so they have traits as those of a table do. */
static bool survey_run(Tour *tour, void *context) {
    Signature *signature = context;
    const MemoryRun run = tour->run;
    uint8_t traits = 0;
    for (int64_t i = 0; signature->kind == CAPTURE_FLOAT && i < run.count; i++)
        traits |= traits_of_number(dtype_read_double(DTYPE_FLOAT64, run.address + i * run.stride, 0));
    signature->traits |= traits;
    return true;
}

static void survey_many(Walk *walk, int index) {
    Captured *value = &walk->values[index];
    const Captured *parent = parent_of(walk, index);
    Signature *signature = &value->signature;
    Tour tour;
    if (!tour_plan(&tour, walk, index)) {
        *value =
            (Captured){.signature.kind = CAPTURE_IRREGULAR,
                       .problem = "its arrays are nested too deeply, or are long and only in some records"};
        return;
    }
    signature->rank = tour.rank;
    signature->stride = STRIDE_ONE;
    signature->wide = product_of(tour.rank, tour.shape) > (int64_t)1 << 30;
    if (signature->kind == CAPTURE_FLOAT)
        signature->traits = TRAIT_PLAIN;
    else if (signature->kind != CAPTURE_AGGREGATE)
        signature->dtype = value->ctype ? value->ctype->dtype : DTYPE_INT64;
    const bool has_doubles = signature->kind == CAPTURE_FLOAT && value->ctype->dtype == DTYPE_FLOAT64;
    const bool may_be_ragged = parent->ctype->is_variable && parent->signature.rank > 0;
    /* A float fits float32 as it is, so it has no traits to survey. */
    Signature ignored = {0};
    if ((has_doubles || may_be_ragged) && !tour_values(&tour, survey_run, has_doubles ? signature : &ignored))
        *value = (Captured){.signature.kind = CAPTURE_IRREGULAR, .problem = walk->problem};
}

void memory_resolve(Walk *walk, int index) {
    const Capture *capture = &walk->captures[index];
    const Captured *parent = parent_of(walk, index);
    const CType *type = capture->step == STEP_IDENTITY ? NULL : ctype_part(parent->ctype, capture->key);
    Captured *value = &walk->values[index];
    lua_pushnil(walk->L);
    *value = (Captured){.signature = {kind_of(type), .dtype = DTYPE_NONE}, .ctype = type};
    if (value->signature.kind == CAPTURE_AGGREGATE)
        value->signature.ctype = type->id;
    /* Of many arrays of variable length, the first is on the stack, and the survey compares the others. */
    if (capture->step == STEP_EACH)
        value->key_count = parent->ctype->is_variable
                               ? cdata_read(walk->L, walk->state, walk->base + capture->parent).count
                               : parent->ctype->count;
    if (capture->step == STEP_EACH || parent->signature.rank > 0)
        survey_many(walk, index);
    else
        read_single(value, (const char *)parent->identity +
                               (type ? parent->ctype->members[capture->key].offset : 0));
}
