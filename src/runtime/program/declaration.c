#include "runtime/program/declaration.h"

#include <inttypes.h>
#include <stdio.h>

enum { POINTER_SIZE = 8, DESCRIPTION_SIZE = 64 };

/* C lets integers of one size stand for each other, and they stand for the bits of a half. What is not known
 * cannot be refused. */
static bool dtypes_agree(DType declared, DType real) {
    return real == DTYPE_NONE ||
           (dtype_table[declared].size == dtype_table[real].size &&
            (dtype_table[declared].is_half || dtype_table[declared].is_float == dtype_table[real].is_float));
}

static bool agrees(TypeName declared, RealParameter real) {
    if (real.kind == PARAMETER_UNKNOWN)
        return real.size == 0 ||
               real.size == (declared.rank > 0 ? POINTER_SIZE : dtype_table[declared.dtype].size);
    return real.kind == (declared.rank > 0 ? PARAMETER_POINTER : PARAMETER_VALUE) &&
           dtypes_agree(declared.dtype, (DType)real.dtype);
}

static const char *describe(RealParameter real, char text[DESCRIPTION_SIZE]) {
    if (real.kind == PARAMETER_SHARED)
        return "a __local pointer, which no argument can be; declare a __local array inside the kernel";
    if (real.kind == PARAMETER_OTHER)
        return "a struct, a vector or another type that no argument can be; pass its parts, or an array";
    if (real.kind == PARAMETER_UNKNOWN)
        (void)snprintf(text, DESCRIPTION_SIZE, "%d bytes", real.size);
    else if (real.dtype == DTYPE_NONE)
        return real.kind == PARAMETER_POINTER ? "a pointer" : "a value";
    else
        (void)snprintf(text, DESCRIPTION_SIZE, "%s%s", dtype_table[real.dtype].name,
                       real.kind == PARAMETER_POINTER ? "[]" : "");
    return text;
}

static bool check_shared(const RealSignature *real, const DeviceInfo *info, Error *error) {
    if (real->has_unsized_shared)
        return error_set(error,
                         "the kernel '%s' uses an extern __shared__ array, which a launch cannot size; "
                         "declare it with a size",
                         real->name);
    /* Not every driver refuses this by itself: PoCL aborts. */
    if (real->shared_bytes > info->target.shared_memory + info->own_shared_memory)
        return error_set(error,
                         "the kernel '%s' needs %" PRIu64 " bytes of shared memory, and %s has %" PRIu64,
                         real->name, real->shared_bytes, info->id, info->target.shared_memory);
    return true;
}

bool declaration_check(const Program *program, const TypeName *types, int count, Error *error) {
    const RealSignature *real = program->binary->signature;
    const char *language = language_name(program->device->info.target.language);
    if (real->count != count)
        return error_set(error, "the kernel '%s' is declared with %d parameter%s, but its %s source has %d",
                         real->name, count, count == 1 ? "" : "s", language, real->count);
    for (int i = 0; i < count; i++) {
        char text[DESCRIPTION_SIZE];
        if (!agrees(types[i], real->parameters[i]))
            return error_set(
                error, "parameter %d of the kernel '%s' is declared as %s, but its %s source has %s", i + 1,
                real->name, type_name_text(types[i]).text, language, describe(real->parameters[i], text));
    }
    return check_shared(real, program->binary->runner.info, error);
}

DType declaration_real_dtype(const Program *program, int position) {
    return (DType)program->binary->signature->parameters[position].dtype;
}
