/* gpu.fft, gpu.ifft, gpu.rfft and gpu.irfft */
#include "algorithms/fft/fft.h"
#include "bind/api/array/operand.h"
#include "bind/api/parts.h"
#include "bind/call/library.h"
#include "bind/core/memory.h"
#include "bind/core/operation.h"

#include <inttypes.h>
#include <string.h>

enum { REAL_PART = 1, IMAGINARY_PART, OPTIONS };

static void add_dimension(lua_State *L, Fft *fft, const Array *layout) {
    const int dimension = array_check_dimension(L, -1, layout);
    if (fft->transforms[dimension])
        check_fail(L, "the option dims of gpu.%s names dimension %d twice", fft->name, dimension + 1);
    fft->transforms[dimension] = true;
    fft->halved = dimension;
}

/* From the value on top of the stack. */
static void read_dimensions(lua_State *L, Fft *fft, const Array *layout) {
    memset(fft->transforms, 0, sizeof fft->transforms);
    if (!lua_istable(L, -1)) {
        add_dimension(L, fft, layout);
        return;
    }
    const int count = check_list_length(L, -1, MAX_RANK);
    if (count < 1)
        check_fail(L, "the option dims of gpu.%s must be a dimension, or a list of 1 to %d", fft->name,
                   layout->rank);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, -1, i);
        add_dimension(L, fft, layout);
        lua_pop(L, 1);
    }
}

/* Gives the option length, or -1. */
static int64_t read_options(lua_State *L, Fft *fft, const Array *layout) {
    for (int dimension = 0; dimension < layout->rank; dimension++)
        fft->transforms[dimension] = true;
    fft->halved = layout->rank - 1;
    int64_t length = -1;
    if (lua_isnil(L, OPTIONS))
        return length;
    check_plain_options(L, OPTIONS, "gpu.", fft->name);
    for (lua_pushnil(L); lua_next(L, OPTIONS); lua_pop(L, 1)) {
        if (check_is_text(L, -2, "dims")) {
            read_dimensions(L, fft, layout);
        } else if (fft->is_real && fft->is_inverse && check_is_text(L, -2, "length")) {
            if (!check_is_whole(L, -1, &length) || length < 0)
                check_fail(L, "the option length of gpu.irfft must be a whole number from 0 up, got %s",
                           check_describe(L, -1).text);
        } else {
            check_refuse_option(L, "gpu.", fft->name);
        }
    }
    return length;
}

/* The shape is the spectrum's until now. */
static void choose_length(lua_State *L, Fft *fft, int64_t length) {
    int64_t *size = &fft->shape[fft->halved];
    if (length < 0 && *size == 1)
        check_fail(L, "gpu.irfft needs the option length, since dimension %d has only one bin",
                   fft->halved + 1);
    *size = length < 0 ? 2 * max_int64(*size - 1, 0) : length;
    if (shape_count(fft->rank, fft->shape) < 0)
        check_fail(L, "the result of gpu.irfft is too large, with a length of %" PRId64, *size);
}

static const Array *check_imaginary(lua_State *L, State *state, const Array *re, const char *name) {
    if (lua_isnil(L, IMAGINARY_PART))
        return NULL;
    if (!array_test(L, state, IMAGINARY_PART))
        check_fail(L,
                   "the imaginary part must be an array or nil, got %s; options come third: gpu.%s(re, im, "
                   "{dims =}), where im may be nil",
                   check_describe(L, IMAGINARY_PART).text, name);
    const Array *im = array_peek(L, state, IMAGINARY_PART);
    array_check_device(L, im, array_device(re), false);
    if (!array_has_shape(im, re->rank, re->shape))
        check_fail(L, "the real and imaginary parts must have the same shape, got %s and %s",
                   shape_text(re->rank, re->shape).text, shape_text(im->rank, im->shape).text);
    return im;
}

static DType result_dtype(const State *state, const Array *re, const Array *im) {
    if (re->dtype == DTYPE_FLOAT64 || (im && im->dtype == DTYPE_FLOAT64))
        return DTYPE_FLOAT64;
    if (dtype_table[re->dtype].is_float || (im && dtype_table[im->dtype].is_float))
        return DTYPE_FLOAT32;
    return state_default_dtype(state, array_device(re));
}

/* Pushes a part as contiguous elements. The spectrum of a real signal is cut, or padded with zeros, to the
 * bins that its length has. */
static Array *push_part(lua_State *L, State *state, const Fft *fft, int index, DType dtype) {
    const int halved = fft->halved;
    const int64_t given = array_peek(L, state, index)->shape[halved], bins = fft_bins(fft, halved);
    if (!fft->is_inverse || given == bins)
        return operand_push_packed(L, state, index, dtype);
    Array *kept = array_push_view(L, state, array_check(L, state, index));
    array_slice(kept, halved, 0, min_int64(given, bins), 1);
    if (given > bins)
        return operand_push_packed(L, state, lua_gettop(L), dtype);
    Array *packed = operand_push_packed(L, state, lua_gettop(L), dtype);
    int64_t shape[MAX_RANK];
    memcpy(shape, fft->shape, sizeof shape);
    shape[halved] = bins;
    Array *padded = array_push_zeros(L, state, array_device(packed), dtype, fft->rank, shape),
          start = *padded;
    array_slice(&start, halved, 0, given, 1);
    array_copy_live(L, &start, packed);
    array_free(packed);
    return padded;
}

static void run(lua_State *L, const Fft *fft, Array *const parts[2], Array *const results[2]) {
    Buffer *buffers[2];
    Error error;
    /* Their memory goes back to the pool, where the transform finds it. */
    for (int i = 0; i < 2 && results[i]; i++)
        array_release(results[i]);
    for (int collections = 0; !fft_run(fft, parts[0], parts[1], buffers, &error); collections++)
        memory_collect_or_raise(L, parts[0]->buffer->device, &error, collections);
    for (int i = 0; i < 2 && results[i]; i++)
        results[i]->buffer = buffers[i];
}

static int transform(lua_State *L, Fft fft) {
    State *state = state_get(L);
    const Array *re = array_peek(L, state, REAL_PART), *im = check_imaginary(L, state, re, fft.name);
    Device *device = array_device(re);
    Array layout;
    array_describe(&layout, result_dtype(state, re, im), re->rank, re->shape);
    fft.rank = layout.rank;
    memcpy(fft.shape, layout.shape, (size_t)layout.rank * sizeof *layout.shape);
    /* A CPU driver is not trusted with barriers. */
    fft.is_for_cpu = !device->info.target.has_barriers || library_plans_for_cpu(state, device);
    const int64_t length = read_options(L, &fft, &layout);
    const int result_count = fft.is_real && fft.is_inverse ? 1 : 2;
    if (result_count == 1)
        choose_length(L, &fft, length);
    int64_t shape[MAX_RANK] = {0};
    for (int dimension = 0; dimension < fft.rank; dimension++)
        shape[dimension] = fft.is_inverse ? fft.shape[dimension] : fft_bins(&fft, dimension);

    if (array_count(&layout) == 0 || shape_count(fft.rank, shape) == 0) {
        for (int i = 0; i < result_count; i++)
            array_push_zeros(L, state, device, layout.dtype, fft.rank, shape);
        return result_count;
    }
    Array *parts[2] = {NULL, NULL}, *results[2] = {NULL, NULL};
    for (int i = 0; i < (im ? 2 : 1); i++)
        parts[i] = push_part(L, state, &fft, REAL_PART + i, layout.dtype);
    for (int i = 0; i < result_count; i++)
        results[i] = array_push_new(L, state, device, layout.dtype, fft.rank, shape);
    run(L, &fft, parts, results);
    for (int i = 0; i < 2 && parts[i]; i++)
        array_free(parts[i]);
    return result_count;
}

static int forward(lua_State *L) {
    check_no_more(L, OPTIONS, "gpu.fft(re, im, {dims =})");
    return transform(L, (Fft){.name = "fft"});
}

static int inverse(lua_State *L) {
    check_no_more(L, OPTIONS, "gpu.ifft(re, im, {dims =})");
    return transform(L, (Fft){.name = "ifft", .is_inverse = true});
}

/* It has no imaginary part, so its options move to where the others have them. */
static int real_forward(lua_State *L) {
    check_no_more(L, OPTIONS - 1, "gpu.rfft(x, {dims =})");
    lua_pushnil(L);
    lua_insert(L, IMAGINARY_PART);
    return transform(L, (Fft){.name = "rfft", .is_real = true});
}

static int real_inverse(lua_State *L) {
    check_no_more(L, OPTIONS, "gpu.irfft(re, im, {dims =, length =})");
    return transform(L, (Fft){.name = "irfft", .is_inverse = true, .is_real = true});
}

void fourier_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"fft", forward}, {"ifft", inverse}, {"rfft", real_forward}, {"irfft", real_inverse}, {NULL, NULL}};
    operation_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
