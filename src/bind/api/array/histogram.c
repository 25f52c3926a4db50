/* a:histogram. Each block counts in bins of its own where it can, and those are then added up. */
#include "bind/api/array/fold.h"
#include "bind/api/parts.h"
#include "bind/call/job.h"
#include "bind/call/lazy.h"

#include <float.h>
#include <math.h>

enum { ARRAY = 1, BINS, LOW, HIGH, ELEMENTS, EDGES, SCALE, COUNTS };
enum {
    MOST_BINS = 1 << 24,
    SHARED_BINS = 4096,
    BLOCK = 256,
    GPU_BLOCKS_PER_UNIT = 8,
    CPU_BLOCKS_PER_CORE = 4
};
/* A block with fewer elements than this, or than it has bins, would not earn them. */
enum { LEAST_SHARE = 8192 };
/* A block's own counts have 32 bits. */
enum { MOST_SHARE = 1 << 30 };

typedef struct Bins {
    int64_t count;
    double low, high;
    DType dtype; /* of the edges: that of floats, and int64 for integers, which no float32 could tell apart */
} Bins;

static Bins check_bins(lua_State *L, DType dtype) {
    const Bins bins = {check_integer(L, BINS, "the number of bins"), lua_tonumber(L, LOW),
                       lua_tonumber(L, HIGH), dtype};
    const double largest = dtype == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
    if (bins.count < 1 || bins.count > MOST_BINS)
        check_fail(L, "a histogram has 1 to %d bins, got %s", MOST_BINS, check_describe(L, BINS).text);
    if (lua_type(L, LOW) != LUA_TNUMBER || lua_type(L, HIGH) != LUA_TNUMBER || !(bins.low < bins.high) ||
        !(-largest <= bins.low && bins.high <= largest && bins.high - bins.low <= largest))
        check_fail(L,
                   "a:histogram(bins, lo, hi) needs numbers with lo < hi and a finite width, got %s and %s",
                   check_describe(L, LOW).text, check_describe(L, HIGH).text);
    return bins;
}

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
 * off. That takes the host's arithmetic, and OpenCL lets a GPU flush denormals. A device may fuse the product
 * with a lead. */
static Guess plan_guess(const Device *device, const Bins *bins) {
    const double largest = guess_dtype(bins) == DTYPE_FLOAT32 ? FLT_MAX : DBL_MAX;
    const bool is_whole = bins->dtype == DTYPE_INT64;
    Guess guess = {fmin((double)bins->count / (bins->high - bins->low), largest), .least = 1, .most = 0};
    guess.lead = is_whole ? ((double)whole_edge_of(bins, 0) - bins->low) * guess.scale : 0;
    if ((device->info.kind != DEVICE_CPU && device->info.target.language != LANGUAGE_CUDA) ||
        FLT_EVAL_METHOD != 0 || (is_whole && fmax(-bins->low, bins->high) >= 0x1p61))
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

static int histogram(lua_State *L) {
    State *state = state_get(L);
    check_no_more(L, HIGH, "a:histogram(bins, lo, hi)");
    const Array *array = array_peek(L, state, ARRAY);
    Device *device = array_device(array);
    const int64_t count = array_count(array);
    const Bins bins = check_bins(L, dtype_table[array->dtype].is_float ? array->dtype : DTYPE_INT64);
    if (count == 0) {
        array_push_zeros(L, state, device, DTYPE_INT64, 1, &bins.count);
        return 1;
    }
    lazy_push_converted(L, state, ARRAY, array->dtype == DTYPE_BOOL ? DTYPE_UINT8 : array->dtype);
    push_edges(L, device, &bins);
    push_scale(L, device, &bins);

    const bool is_for_cpu = library_plans_for_cpu(state, device);
    const bool has_own_bins = is_for_cpu || bins.count <= SHARED_BINS;
    const int64_t most =
        (int64_t)(is_for_cpu ? CPU_BLOCKS_PER_CORE : GPU_BLOCKS_PER_UNIT) * device->info.compute_units;
    const int64_t wanted =
        divide_up(count, has_own_bins && bins.count > LEAST_SHARE ? bins.count : LEAST_SHARE);
    const int64_t least = divide_up(count, MOST_SHARE);
    const int64_t blocks = most <= 0 || wanted < most ? wanted : most < least ? least : most;
    array_push_zeros(L, state, device, count <= INT32_MAX ? DTYPE_INT32 : DTYPE_INT64, 2,
                     (int64_t[]){is_for_cpu ? blocks : 1, bins.count + is_for_cpu});
    Job job;
    job_begin(&job, L, state, "histogram",
              is_for_cpu     ? "count_run"
              : has_own_bins ? "count_shared"
                             : "count_global",
              "histogram", device, guess_dtype(&bins));
    job_set_value(&job, "edges", EDGES);
    job_set_value(&job, "scale", SCALE);
    job_set_value(&job, "counts", COUNTS);
    job_read(&job, ELEMENTS, 1, 0, array->rank);
    job_launch_blocks(&job, grid_along_line((size_t)blocks, (size_t)device_block(device, BLOCK)));
    array_slice(array_test(L, state, COUNTS), 1, is_for_cpu, bins.count, 1);
    (void)array_reshape(
        fold_reduce(&(Fold){L, state, "histogram", "add", DTYPE_INT64, .dimension = 0}, COUNTS), 1,
        &bins.count);
    lua_replace(L, ELEMENTS);
    array_free_from(L, state, EDGES);
    return 1;
}

void histogram_open(lua_State *L) {
    static const luaL_Reg methods[] = {{"histogram", histogram}, {NULL, NULL}};
    state_register(L, MODULE_ARRAY_METHODS, MODULE_STATE, methods);
}
