/* Plans and launches kernels/library/sort_cpu.cl. Long rows are each cut into `chunks`, with a work item
 * for each. Short rows are dealt out whole, to `chunks` work items in all. */
#include "algorithms/sort/forms.h"
#include "base/sizes.h"

#include <stdio.h>

enum { STAGE_ROWS, STAGE_SURVEY, STAGE_COUNT, STAGE_SPLIT, STAGE_BUCKETS };

enum {
    LONGEST_SHORT_ROW = 1 << 16,
    SMALLEST_CHUNK = 1 << 14, /* elements that are worth a work item */
    CHUNKS_PER_UNIT = 4,      /* more than one, since buckets differ and so do cores */
    BUCKET_BYTES = 1 << 17,   /* with its spare room, half of a common second-level cache */
    LARGEST_BUCKET = 1 << 15, /* narrow keys gain from more buckets: many then hold a single value */
    MIN_BUCKETS = 64,
    MAX_BUCKETS = 2048,
    MAX_BIN_BITS = 16,
    ELEMENTS_PER_BIN = 16,
};

static int64_t item_size(const SortPlan *plan) {
    return plan->element_size + (plan->request.gives_positions ? (int64_t)sizeof(int64_t) : 0);
}

/* The tables of the kernel's Row, in words of 8 bytes. */
static int64_t table_words(const SortPlan *plan) {
    enum { BINNING_WORDS = 3 };
    const int64_t counts = plan->chunks * plan->buckets * (int64_t)sizeof(uint32_t);
    const int64_t bucket_of_bin = (int64_t)sizeof(uint16_t) << plan->bin_bits;
    return BINNING_WORDS + plan->chunks + divide_up(counts + bucket_of_bin, sizeof(uint64_t));
}

void sort_cpu_plan(SortPlan *plan, const DeviceInfo *device) {
    const int64_t count = plan->rows * plan->length;
    const int64_t items =
        clamp_int64(count / SMALLEST_CHUNK, 1, (int64_t)CHUNKS_PER_UNIT * device->compute_units);
    int64_t spare = count;
    if (plan->length <= LONGEST_SHORT_ROW) {
        plan->chunks = clamp_int64(items, 1, plan->rows);
        spare = plan->chunks * plan->length;
    } else {
        plan->chunks = divide_up(items, plan->rows);
        const int64_t bucket_size = clamp_int64(BUCKET_BYTES / item_size(plan), 1, LARGEST_BUCKET);
        plan->buckets = (int)clamp_int64(plan->length / bucket_size, MIN_BUCKETS, MAX_BUCKETS);
        while (plan->bin_bits < MAX_BIN_BITS && (int64_t)ELEMENTS_PER_BIN << plan->bin_bits < plan->length)
            plan->bin_bits++;
        plan->scratch_bytes[SORT_TABLES] = plan->rows * table_words(plan) * (int64_t)sizeof(uint64_t);
    }
    plan->scratch_bytes[SORT_SPARE_VALUES] = spare * plan->element_size;
    if (plan->request.gives_positions) {
        plan->scratch_bytes[SORT_VALUES] = count * plan->element_size;
        plan->scratch_bytes[SORT_SPARE_POSITIONS] = spare * (int64_t)sizeof(int64_t);
    }
}

static bool launch(const Sort *sort, int stage, const char *name, int64_t bytes_per_element, Error *error) {
    const SortPlan *plan = &sort->plan;
    char definitions[64];
    (void)snprintf(definitions, sizeof definitions, "#define MAX_BUCKETS %d\n", MAX_BUCKETS);
    const SortStage launched = {
        .name = name,
        .file = "library/sort_cpu.cl",
        .definitions = definitions,
        .blocks = stage == STAGE_ROWS ? plan->chunks : plan->rows * plan->chunks,
        .threads = 1,
        .bytes_per_element = bytes_per_element,
        .number_count = 5,
        .numbers = {stage, plan->chunks, plan->buckets, plan->bin_bits, table_words(plan)},
    };
    return sort_launch(sort, &launched, error);
}

bool sort_cpu_run(const Sort *sort, Error *error) {
    const int64_t element = sort->plan.element_size, item = item_size(&sort->plan);
    if (sort->plan.buckets == 0)
        return launch(sort, STAGE_ROWS, "", element + item, error);
    return launch(sort, STAGE_SURVEY, ": survey", element, error) &&
           launch(sort, STAGE_COUNT, ": count", element, error) &&
           launch(sort, STAGE_SPLIT, ": split", element + item, error) &&
           launch(sort, STAGE_BUCKETS, ": buckets", 2 * item, error);
}
