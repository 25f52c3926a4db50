/* The edges of a histogram's bins, and the arithmetic by which its kernels guess an element's bin. This takes
 * a pass over up to 2^24 bins in the kernel's own precision, which is why it is not in Lua with the rest. */
#include "bind/api/parts.h"
#include "bind/values/array.h"

#include <float.h>
#include <math.h>

typedef struct Bins {
    int64_t count;
    double low, high;
    DType dtype; /* of the edges: that of floats, and int64 for integers, which no float32 could tell apart */
} Bins;

static double edge_of(const Bins *bins, int64_t i) {
    const double edge = bins->low + (double)i * ((bins->high - bins->low) / (double)bins->count);
    return i < bins->count ? fmin(edge, bins->high) : bins->high;
}

/* Of integers: the first that lies in each bin, and the last that lies in any. */
static int64_t whole_edge_of(const Bins *bins, int64_t i) {
    const double edge = i < bins->count ? ceil(edge_of(bins, i)) : floor(bins->high);
    return edge >= 0x1p63 ? INT64_MAX : edge <= -0x1p63 ? INT64_MIN : (int64_t)edge;
}

static DType guess_dtype(const Bins *bins) {
    return bins->dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
}

static void put_float(void *values, DType dtype, int64_t i, double value) {
    if (dtype == DTYPE_FLOAT32)
        ((float *)values)[i] = (float)value;
    else
        ((double *)values)[i] = value;
}

static void push_edges(lua_State *L, Device *device, const Bins *bins) {
    const Array *array = array_push_new(L, state_get(L), device, bins->dtype, 1, &(int64_t){bins->count + 1});
    void *values = compat_new_userdata(L, array_bytes(array));
    for (int64_t i = 0; i <= bins->count; i++) {
        if (bins->dtype == DTYPE_INT64)
            ((int64_t *)values)[i] = whole_edge_of(bins, i);
        else
            put_float(values, bins->dtype, i, edge_of(bins, i));
    }
    array_upload(L, array, values);
    lua_pop(L, 1);
}

typedef struct Guess {
    double scale, lead;
    double least, most; /* A guess is sure if its fraction lies between these. */
} Guess;

/* What the kernel computes for an edge, or for the greatest value below it. */
static double guess_at(const Bins *bins, double scale, int64_t i, bool is_below) {
    const double edge = edge_of(bins, i);
    if (bins->dtype == DTYPE_FLOAT64)
        return ((is_below ? nextafter(edge, -HUGE_VAL) : edge) - edge_of(bins, 0)) * scale;
    const float distance =
        bins->dtype == DTYPE_INT64
            ? (float)(whole_edge_of(bins, i) - is_below - whole_edge_of(bins, 0))
            : (is_below ? nextafterf((float)edge, -HUGE_VALF) : (float)edge) - (float)edge_of(bins, 0);
    const float product = distance * (float)scale;
    return product;
}

/* A guess never falls as the value rises, so the values on both sides of each edge show how far it can be
 * off. That takes the host's arithmetic, denormals included. A device may fuse the product
 * with a lead. */
static Guess plan_guess(const Device *device, const Bins *bins) {
    const double largest = guess_dtype(bins) == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
    const bool is_whole = bins->dtype == DTYPE_INT64;
    Guess guess = {fmin((double)bins->count / (bins->high - bins->low), largest), .least = 1, .most = 0};
    guess.lead = is_whole ? ((double)whole_edge_of(bins, 0) - bins->low) * guess.scale : 0;
    if (device->info.target.may_flush_denormals || FLT_EVAL_METHOD != 0 ||
        (is_whole && fmax(-bins->low, bins->high) >= 0x1p61))
        return guess;
    const double slack = guess.lead == 0 ? 0 : 4 * FLT_EPSILON * ((double)bins->count + fabs(guess.lead));
    guess.least = -1;
    guess.most = 1;
    for (int64_t i = 1; i < bins->count; i++) {
        guess.least =
            fmax(guess.least, guess_at(bins, guess.scale, i, true) + guess.lead + slack - (double)i);
        guess.most =
            fmin(guess.most, guess_at(bins, guess.scale, i, false) + guess.lead - slack - (double)(i - 1));
    }
    return guess;
}

static void push_scale(lua_State *L, Device *device, const Bins *bins) {
    const DType dtype = guess_dtype(bins);
    const Guess guess = plan_guess(device, bins);
    union {
        float narrow[4];
        double wide[4];
    } values;
    put_float(&values, dtype, 0, guess.scale);
    put_float(&values, dtype, 1, guess.lead);
    put_float(&values, dtype, 2, guess.least);
    put_float(&values, dtype, 3, guess.most);
    array_upload(L, array_push_new(L, state_get(L), device, dtype, 1, &(int64_t){4}), &values);
}

static int bin_edges(lua_State *L) {
    const Array *array = array_peek(L, state_get(L), 1);
    Device *device = array_device(array);
    const Bins bins = {.count = check_integer(L, 2, "the number of bins"),
                       .low = lua_tonumber(L, 3),
                       .high = lua_tonumber(L, 4),
                       .dtype =
                           dtype_table[array->dtype].is_float ? dtype_computed(array->dtype) : DTYPE_INT64};
    push_edges(L, device, &bins);
    push_scale(L, device, &bins);
    return 2;
}

void bin_edges_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"bin_edges", bin_edges}, {NULL, NULL}};
    state_register(L, MODULE_TABLE, MODULE_STATE, functions);
}
