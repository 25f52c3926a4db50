/* This is the compiler's one entry. It takes a Lua function to a kernel's source, and to all that a launch
 * needs to know. bytecode/ decodes the function, front/ translates it to the IR of ir/, opt/ improves that
 * with the help of analysis/, parts/ may fit it to a group, grad/ may differentiate it, race/ checks it,
 * schedule/ spreads it over a launch, and emit/ prints it. compile.c has the sequence. Any of them fails by
 * the arena's jump, which lands here and becomes a status. */
#ifndef LUA_GPU_COMPILER_COMPILE_H
#define LUA_GPU_COMPILER_COMPILE_H

#include "compiler/emit/emit.h"
#include "compiler/grad/grad.h"
#include "compiler/parts/parts.h"

typedef enum Schedule { SCHEDULE_GPU, SCHEDULE_CPU } Schedule;

typedef struct Request {
    Task task;
    Target target;
    Schedule schedule;
    bool in_place;  /* a result is also an operand */
    bool is_survey; /* it asks for a footprint in place of the source */
    RaceOptions races;
    EmitOptions emit;
    PassObserver observer; /* optional */
    /* If this is set, the kernel is the function's adjoint, and this takes the sequel if that has one. */
    struct Compiled *sequel;
} Request;

/* What a CPU's launch goes by when it cuts the elements into runs. */
typedef struct Pacing {
    int lanes;
    bool spans_channels;  /* a vector runs along the last two dimensions */
    bool masks_ends;      /* less than a vector takes no longer than a whole one */
    bool has_tiles;       /* a run is taken in strips of columns, and so should have many rows */
    int64_t copied_cells; /* that each run clears and merges */
    bool may_be_heavy;    /* nothing bounds the time that an element takes */
} Pacing;

typedef struct Compiled {
    Arena arena; /* holds all of the rest */
    Source source;
    const char *name;  /* as the request gave it, or NULL */
    Position position; /* of the function */
    CaptureList captures;
    LIST(Input) inputs;
    FlatCode host_code;
    Word *host_values; /* what that gave for the last launch, or at first for inputs of 0 */
    const char *note;  /* what a profile says of the kernel, or NULL */
    LIST(String) strings;
    int result_count; /* the last captures */
    ResultParts parts;
    Coarsening coarsening;
    Pacing pacing;
    FoldShape fold;
    Races races;
    Adjoint adjoint;
    Footprint footprint;
    bool draws_random, prints;
    bool needs_exact_kinds, has_float32; /* as in a Translation */
    bool pointers_are_offset;            /* the launch adds each array's offset to its pointer */
} Compiled;

/* The caller frees `scratch` and the result's own arena, whether or not these succeed. */
bool compile_kernel(Arena *scratch, const Host *host, const Request *request, Compiled *compiled,
                    Error *error);
bool compile_outline(Arena *scratch, String dump, Outline *outline, Error *error);

#endif
