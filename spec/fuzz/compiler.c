/* Compiles bytecode as far as source text. Whatever the bytes, that ends in plain source or in a refusal.
 *
 * An input is OPTION_BYTES that choose the launch, then records with SEPARATOR between them. A record is a
 * capture's name, a zero, a letter for its kind, and its contents. They stand in for the Lua values; a name
 * without a record gets a value by its hash. spec/fuzz/compiler_seeds.lua writes this form. */
#define _GNU_SOURCE
#include "compiler/compile.h"

#include "harness.h"

#include <string.h>

enum { OPTION_BYTES = 4, MAX_RECORDS = 256 };
enum { LAUNCH_MAP, LAUNCH_GENERATE, LAUNCH_EACH, LAUNCH_COOPERATIVE };

static const char SEPARATOR[] = "\xFF@@\xFF";
/* A refusal may also have these words from a name in the input. */
static const char INTERNAL_ERROR[] = "please report it";
static const int64_t SHAPE[MAX_RANK] = {5, 70, 3, 2, 2, 2, 2, 2};

typedef struct Record {
    const char *name;
    char kind;
    String contents;
} Record;

typedef struct Values {
    Request request;
    const HostRules *rules;
    Record records[MAX_RECORDS];
    int count;
    String dumps[MAX_CAPTURES];
    Captured resolved[MAX_CAPTURES];
    int64_t strides[MAX_CAPTURES][MAX_RANK];
} Values;

static void read_records(Values *values, const char *at, const char *end) {
    for (values->count = 0; at < end && values->count < MAX_RECORDS;) {
        const char *stop = memmem(at, (size_t)(end - at), SEPARATOR, strlen(SEPARATOR));
        const char *last = stop ? stop : end;
        const char *zero = memchr(at, 0, (size_t)(last - at));
        if (zero && zero + 1 < last)
            values->records[values->count++] = (Record){at, zero[1], {zero + 2, (size_t)(last - zero - 2)}};
        at = stop ? stop + strlen(SEPARATOR) : end;
    }
}

/* Those of kernels/ are left out, since no user's function can reach them. */
static int find_builtin(const char *path) {
    const char *dot = strrchr(path, '.');
    for (int i = 0; builtin_name(i).library; i++) {
        if (strcmp(builtin_name(i).name, dot ? dot + 1 : path) == 0 &&
            strcmp(builtin_name(i).library, "library") != 0)
            return i;
    }
    return -1;
}

static Record find_record(const Values *values, const char *name) {
    static const char kinds[] = "tttaaiifb0scdu";
    for (int i = 0; i < values->count; i++) {
        if (strcmp(values->records[i].name, name) == 0)
            return values->records[i];
    }
    if (find_builtin(name) >= 0)
        return (Record){name, 'B'};
    const Digest digest = hash_bytes((Digest){0}, name, strlen(name));
    return (Record){name, kinds[digest.low % strlen(kinds)], {name, strlen(name)}};
}

static uint8_t byte_of(String contents, size_t index) {
    return index < contents.size ? (uint8_t)contents.bytes[index] : 0;
}

static DType dtype_of(const Values *values, int number) {
    const DType dtype = (DType)(number % DTYPE_COUNT);
    return dtype == DTYPE_FLOAT64 && !values->request.target.has_float64 ? DTYPE_FLOAT32 : dtype;
}

static Captured array_of(DType dtype, int rank, Stride stride) {
    return (Captured){{CAPTURE_ARRAY, dtype, rank, stride}, .identity = SHAPE, .shape = SHAPE};
}

static Captured of_kind(CaptureKind kind) {
    return (Captured){{kind, DTYPE_NONE}};
}

static Captured of_integer(CaptureKind kind, int64_t integer) {
    return (Captured){{kind, DTYPE_NONE}, integer, (double)integer, .key_count = integer};
}

static Captured describe(Values *values, Record record, int index) {
    static const DeviceFunction hand_written = {
        .parameter_count = 1, {DTYPE_INT32}, {"x"}, DTYPE_FLOAT32, false, "return x;", "return x;"};
    const String contents = record.contents;
    const Digest digest = hash_bytes((Digest){0}, contents.bytes ? contents.bytes : "", contents.size);
    Captured value = {0};
    if (contents.bytes)
        memcpy(&value.integer, contents.bytes, contents.size < 8 ? contents.size : 8);
    switch (record.kind) {
    case 'b': return of_integer(CAPTURE_BOOLEAN, value.integer & 1);
    case 'i':
        return of_integer(CAPTURE_INTEGER,
                          !values->rules->has_integers ? value.integer % (INT64_C(1) << 53) : value.integer);
    case 'f':
        memcpy(&value.number, &value.integer, 8);
        return (Captured){{CAPTURE_FLOAT, DTYPE_NONE}, 0, value.number};
    case 's': return (Captured){{CAPTURE_STRING, .digest = digest}, .string = contents};
    case 't': return of_kind(CAPTURE_TABLE);
    case 'a':
        return array_of(dtype_of(values, byte_of(contents, 0)), 1 + byte_of(contents, 1) % MAX_RANK,
                        (Stride)(byte_of(contents, 2) % 2));
    case 'F':
        values->dumps[index] = contents;
        return (Captured){{CAPTURE_FUNCTION, .digest = digest}, .identity = contents.bytes};
    case 'B': {
        const int builtin = find_builtin(record.name);
        return (Captured){
            {builtin < 0 ? CAPTURE_NIL : CAPTURE_BUILTIN, .builtin = builtin < 0 ? 0 : builtin}};
    }
    case 'c': return of_kind(CAPTURE_C_FUNCTION);
    case 'd': return (Captured){{CAPTURE_DEVICE_FUNCTION}, .identity = &hand_written};
    case 'u': return of_kind(CAPTURE_USERDATA);
    case '!': return (Captured){{CAPTURE_IRREGULAR}, .problem = "it is irregular"};
    default: return of_kind(CAPTURE_NIL);
    }
}

/* Below a table that is indexed by a variable, numbers and booleans stand for an uploaded array. */
static Captured among_many(Captured value, int rank) {
    const CaptureKind kind = value.signature.kind;
    if (rank > MAX_RANK)
        return (Captured){{CAPTURE_IRREGULAR}, .problem = "its tables are nested too deeply"};
    if (kind == CAPTURE_BOOLEAN || kind == CAPTURE_INTEGER)
        value.signature.dtype = kind == CAPTURE_BOOLEAN ? DTYPE_BOOL : DTYPE_INT64;
    if (kind == CAPTURE_BOOLEAN || kind == CAPTURE_INTEGER || kind == CAPTURE_FLOAT ||
        kind == CAPTURE_TABLE) {
        value.signature.rank = rank;
        value.signature.stride = STRIDE_ONE;
    }
    value.integer = 1;
    value.key_count = 5;
    return value;
}

static Captured resolve_operand(Values *values, const Capture *capture, int index) {
    const Task *task = &values->request.task;
    const Record record = find_record(values, capture->name);
    if (task->is_cooperative)
        return describe(values, record, index);
    return array_of(dtype_of(values, byte_of(record.contents, 0)), task->rank, STRIDE_ONE);
}

static Captured value_of(Values *values, const Capture *captures, int index) {
    const Capture *capture = &captures[index];
    const Signature *parent = &captures[capture->parent].signature;
    switch (capture->step) {
    case STEP_ROOT:
        return index == 0 ? describe(values, (Record){"", 'F', values->records[0].contents}, 0)
                          : resolve_operand(values, capture, index);
    case STEP_GLOBALS: return of_kind(CAPTURE_TABLE);
    case STEP_LENGTH: return of_integer(CAPTURE_INTEGER, 5);
    case STEP_PICK: return of_integer(parent->kind, 1);
    case STEP_SAME: return index % 2 ? of_integer(CAPTURE_BOOLEAN, 1) : of_kind(CAPTURE_NIL);
    default: break;
    }
    const Captured value = capture->step == STEP_IDENTITY
                               ? of_integer(CAPTURE_INTEGER, index)
                               : describe(values, find_record(values, capture->name), index);
    const int rank = (parent->kind == CAPTURE_TABLE ? parent->rank : 0) + (capture->step == STEP_EACH);
    return rank > 0 ? among_many(value, rank) : value;
}

static Captured resolve(void *context, const Capture *captures, int index) {
    Values *values = context;
    return values->resolved[index] = value_of(values, captures, index);
}

/* Each array is row-major, in memory of its own. */
static const CType *parse_ctype(void *context, String declaration) {
    (void)context;
    (void)declaration;
    return NULL;
}

static ArrayLayout layout(void *context, int index) {
    Values *values = context;
    int64_t span = 1;
    for (int dimension = values->resolved[index].signature.rank - 1; dimension >= 0; dimension--) {
        values->strides[index][dimension] = span;
        span *= SHAPE[dimension];
    }
    return (ArrayLayout){
        .memory = &values->resolved[index], .span = span, .shape = SHAPE, .strides = values->strides[index]};
}

static String dump(void *context, int index) {
    return ((const Values *)context)->dumps[index];
}

static Captured pick(void *context, int index, int64_t place) {
    (void)place;
    return ((const Values *)context)->resolved[index];
}

static void see_listing(void *context, const char *pass, const char *listing) {
    (void)context;
    require(*pass && strstr(listing, " = block"), "a listing has its pass's name, and the function's body");
}

static Request choose_request(const uint8_t *options) {
    const int launch = options[0] % 4;
    const bool is_cooperative = launch == LAUNCH_COOPERATIVE;
    const bool is_for_cpu = options[2] & 1;
    const bool is_cuda = !is_for_cpu && options[2] & 2;
    const bool has_float64 = !(options[2] & 4);
    const bool has_operands = launch == LAUNCH_MAP || is_cooperative;
    Request request = {
        .task = {.operand_count = has_operands ? 1 + options[1] % 8 : 0,
                 .passes_operands = has_operands,
                 .passes_indices = !has_operands || (!is_cooperative && options[0] & 4),
                 .rank = is_cooperative ? GRID_AXES : 1 + options[1] / 8 % 3,
                 .has_results = launch <= LAUNCH_GENERATE,
                 .float_dtype = has_float64 && !(options[2] & 8) ? DTYPE_FLOAT64 : DTYPE_FLOAT32,
                 .unchecked = options[2] & 16,
                 .is_cooperative = is_cooperative,
                 .runs_threads_in_turn = is_for_cpu},
        .schedule = is_for_cpu ? SCHEDULE_CPU : SCHEDULE_GPU,
        .target = target_for_source(is_cuda ? LANGUAGE_CUDA : LANGUAGE_OPENCL),
        .observer.see = options[2] & 128 ? see_listing : NULL,
        .emit = {.packs_inputs = true, .fast = options[2] & 64}};
    request.target.is_cpu = is_for_cpu;
    request.target.float_lanes = 8;
    request.target.full_launch = options[2] & 32 ? 1 : 0;
    request.target.has_float64 = has_float64;
    request.target.offsets_pointers = is_cuda;
    request.target.shared_memory = 48 << 10;
    memcpy(request.task.extents, SHAPE, sizeof SHAPE);
    for (int axis = 0; axis < GRID_AXES && is_cooperative; axis++) {
        request.task.block[axis] = axis == 0 ? 1 + options[3] % 64 : axis == 1 ? 1 + options[3] / 64 : 1;
        request.task.extents[axis] = 2 * (int64_t)request.task.block[axis];
    }
    return request;
}

static void require_plain(const char *source) {
    for (const char *at = source; *at; at++)
        require(*at == '\n' || (*at >= ' ' && *at <= '~'), "the source is printable ASCII");
    require(!strstr(source, "??"), "the source has no trigraph");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Values values;
    stop_after_processor_time();
    if (size <= OPTION_BYTES)
        return 0;
    values.request = choose_request(data);
    read_records(&values, (const char *)data + OPTION_BYTES, (const char *)data + size);
    if (values.count == 0)
        return 0;
    values.rules = byte_of(values.records[0].contents, 2) == 'J'    ? &luajit_rules
                   : byte_of(values.records[0].contents, 4) == 0x55 ? &lua55_rules
                                                                    : &lua54_rules;
    Arena scratch = {0};
    Compiled compiled = {0};
    Error error;
    const Host host = {.context = &values,
                       .rules = values.rules,
                       .resolve = resolve,
                       .dump = dump,
                       .layout = layout,
                       .pick = pick,
                       .parse_ctype = parse_ctype};
    if (compile_kernel(&scratch, &host, &values.request, &compiled, &error))
        require_plain(compiled.source.text);
    else if (!memmem(data, size, INTERNAL_ERROR, strlen(INTERNAL_ERROR)))
        require(!strstr(error.message, INTERNAL_ERROR), error.message);
    arena_free(&scratch);
    arena_free(&compiled.arena);
    return 0;
}
