#include "algorithms/convolve.h"

#include "algorithms/template.h"
#include "base/sizes.h"

enum {
    TILE_ROWS = 16,
    CPU_TILE = 4096, /* elements */
    GPU_TILE_PER_THREAD = 4,
    STAGE_TILES = 3,
    MANY_CHANNELS = 64,
};

/* These must match kernels/library/convolve.cl. */
typedef struct ConvolveAxis {
    int64_t size, tile, tiles, taps, piece, weight_stride;
} ConvolveAxis;

typedef struct Convolution {
    ConvolveAxis rows, columns;
    int64_t channels, border, source_offset, source_pitch, weight_offset;
} Convolution;

/* A signal with many channels is better seen as a picture whose weights are one column. */
static bool has_rows(const Array *source, const Array *weights) {
    return weights->rank == 2 || (source->rank == 2 && source->shape[1] >= MANY_CHANNELS);
}

bool convolve_reads_directly(const Array *source, const Array *weights) {
    Array row = *source;
    if (has_rows(source, weights))
        array_select(&row, 0, 0);
    return array_is_contiguous(&row);
}

static ConvolveAxis flip_axis(Convolution *job, const Array *weights, int dimension) {
    job->weight_offset += (weights->shape[dimension] - 1) * weights->strides[dimension];
    return (ConvolveAxis){.taps = weights->shape[dimension], .weight_stride = -weights->strides[dimension]};
}

static Convolution describe(const Array *source, const Array *weights, Border border) {
    const bool is_picture = has_rows(source, weights);
    Convolution job = {.rows.taps = 1,
                       .columns.taps = 1,
                       .channels = source->rank > weights->rank ? source->shape[weights->rank] : 1,
                       .border = border,
                       .source_offset = source->offset,
                       .source_pitch = is_picture ? source->strides[0] : 0,
                       .weight_offset = weights->offset};
    if (is_picture)
        job.rows = flip_axis(&job, weights, 0);
    if (weights->rank == 2 || !is_picture)
        job.columns = flip_axis(&job, weights, weights->rank - 1);
    job.rows.size = is_picture ? source->shape[0] : 1;
    job.columns.size = array_count(source) / job.rows.size;
    return job;
}

/* A halo of at most the tile's width leaves the stage room for more rows than the tile has. */
static void plan_tiles(Convolution *job, int64_t tile) {
    ConvolveAxis *rows = &job->rows, *columns = &job->columns;
    for (rows->tile = 1; rows->tile < min_int64(rows->size, TILE_ROWS);)
        rows->tile *= 2;
    columns->tile = tile / rows->tile;
    columns->piece = min_int64(columns->taps, 1 + columns->tile / job->channels);
    const int64_t pitch = columns->tile + (columns->piece - 1) * job->channels;
    rows->piece = min_int64(rows->taps, STAGE_TILES * tile / pitch - rows->tile + 1);
    rows->tiles = divide_up(rows->size, rows->tile);
    columns->tiles = divide_up(columns->size, columns->tile);
}

static bool launch_with(Array *result, const Array *source, const Array *weights, Border border, int threads,
                        int *most_threads, Error *error) {
    const DeviceInfo *device = &result->buffer->device->info;
    const int tile = threads > 0 ? threads * GPU_TILE_PER_THREAD : CPU_TILE;
    Convolution job = describe(source, weights, border);
    plan_tiles(&job, tile);
    TemplateLaunch launch = {.file = "library/convolve.cl",
                             .entry = "convolve",
                             .name = "convolve",
                             .blocks = job.rows.tiles * job.columns.tiles,
                             .threads = threads > 0 ? threads : 1,
                             .result = result,
                             .inputs = {source, weights},
                             .numbers = &job,
                             .numbers_size = sizeof job};
    template_define_value(&launch, device, result->dtype);
    template_define(&launch, "SOURCE %s", dtype_in_language(source->dtype, device->target.language));
    template_define(&launch, "TILE %d", tile);
    template_define(&launch, "STAGE %d", STAGE_TILES * tile);
    if (source->dtype == DTYPE_BOOL)
        template_define(&launch, "READS_BOOL");
    if (threads > 0)
        template_define(&launch, "THREADS %d", threads);
    return template_launch(&launch, most_threads, error);
}

bool convolve_launch(Array *result, const Array *source, const Array *weights, Border border,
                     bool prefers_cpu, Error *error) {
    for (int most = INT32_MAX;;) {
        const int threads = template_gpu_threads(result->buffer->device, prefers_cpu, most);
        if (!launch_with(result, source, weights, border, threads, &most, error))
            return false;
        if (threads <= most)
            return true;
    }
}
