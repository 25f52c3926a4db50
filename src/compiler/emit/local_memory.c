/* Declares the arrays that a kernel makes for itself, and holds them to the device's limits. */
#include "base/sizes.h"
#include "compiler/emit/printer.h"

#include <inttypes.h>

/* A GPU sets memory aside for every thread that it could run at once. A CPU keeps the private arrays of a
 * whole block, and its threads' values between barriers, on a stack that may have only 2 MiB. */
enum { MAX_THREAD_BYTES = 16 << 10, MAX_BLOCK_BYTES = 1 << 20, SHARED_ALIGNMENT = 16 };

/* An atomic on such an element works on the whole word around it, so the array has whole words, all
 * cleared. */
static bool is_narrow(const ArraySlot *slot) {
    return slot->space == SPACE_SHARED && dtype_table[slot->dtype].size < 4;
}

/* C has no empty arrays. */
static int64_t declared_count(const ArraySlot *slot) {
    const int64_t count = product_of(slot->rank, slot->shape);
    return round_up(count > 0 ? count : 1, is_narrow(slot) ? 4 : 1);
}

static int64_t bytes_of(const ArraySlot *slot) {
    const int64_t bytes = declared_count(slot) * dtype_table[slot->dtype].size;
    return slot->space == SPACE_SHARED ? round_up(bytes, SHARED_ALIGNMENT) : bytes;
}

/* A schedule's own arrays are read as vectors. */
static const char *alignment_of(const ArraySlot *slot) {
    if (slot->is_scratch)
        return " __attribute__((aligned(64)))";
    return is_narrow(slot) ? " __attribute__((aligned(4)))" : "";
}

static bool is_declared(const Printer *printer, int slot, Space space) {
    return printer->array_names[slot] && printer->module->arrays.items[slot].space == space;
}

static int64_t bytes_in(const Printer *printer, Space space) {
    int64_t bytes = 0;
    for (int i = 0; i < printer->module->arrays.count; i++) {
        const ArraySlot *slot = &printer->module->arrays.items[i];
        bytes += is_declared(printer, i, space) && !slot->is_scratch ? bytes_of(slot) : 0;
    }
    return bytes;
}

static void check_limits(const Printer *printer, const EmitOptions *options) {
    const Position at = options->position;
    const int64_t shared =
        bytes_in(printer, SPACE_SHARED) + (printer->has_votes ? printer->dialect->vote_bytes : 0);
    const int64_t room = (int64_t)printer->module->target->shared_memory;
    if (room > 0 && shared > room)
        arena_fail(printer->arena,
                   "%s:%d: the kernel needs %" PRId64
                   " bytes of shared memory for each block, and the device has %" PRId64,
                   at.file, at.line, shared, room);
    const int64_t private = bytes_in(printer, SPACE_PRIVATE);
    if (printer->module->runs_threads_in_turn && private > MAX_BLOCK_BYTES)
        arena_fail(printer->arena,
                   "%s:%d: the private arrays and variables of a block take %" PRId64
                   " bytes, and a CPU allows %d; "
                   "use a smaller block",
                   at.file, at.line, private, MAX_BLOCK_BYTES);
    if (!printer->module->runs_threads_in_turn && private > MAX_THREAD_BYTES)
        arena_fail(printer->arena,
                   "%s:%d: the kernel's private arrays take %" PRId64
                   " bytes, and a thread may have %d; give each "
                   "thread a row of a gpu array instead",
                   at.file, at.line, private, MAX_THREAD_BYTES);
}

/* Both languages want it outside the kernel. */
static void define_constant_array(Printer *printer, int index) {
    enum { BYTES_IN_LINE = 32 };
    const ArraySlot *slot = &printer->module->arrays.items[index];
    text_format(&printer->helpers, "%s%s %s[%" PRId64 "] = {", printer->dialect->constant,
                scalar_name(printer, slot->dtype), printer->array_names[index], slot->shape[0]);
    for (int64_t at = 0; at < slot->shape[0]; at++)
        text_format(&printer->helpers, "%s%d,", at % BYTES_IN_LINE == 0 ? "\n    " : "",
                    (unsigned char)slot->contents[at]);
    text_add(&printer->helpers, "\n};\n\n");
}

const char *declare_local_arrays(Printer *printer, const EmitOptions *options) {
    const Dialect *dialect = printer->dialect;
    Text text = {.arena = printer->arena};
    check_limits(printer, options);
    const bool is_supplied =
        dialect->static_shared_bytes > 0 && bytes_in(printer, SPACE_SHARED) > dialect->static_shared_bytes;
    if (is_supplied)
        text_format(&text, "    extern %schar lua_shared[];\n", dialect->shared);
    for (int i = 0; i < printer->module->arrays.count; i++) {
        const ArraySlot *slot = &printer->module->arrays.items[i];
        const bool is_shared = is_declared(printer, i, SPACE_SHARED);
        if (is_declared(printer, i, SPACE_CONSTANT)) {
            define_constant_array(printer, i);
        } else if (is_shared && is_supplied) {
            const char *type = scalar_name(printer, slot->dtype);
            text_format(&text, "    %s *const %s = (%s *)(lua_shared + %d);\n", type, printer->array_names[i],
                        type, printer->source.shared_bytes);
            printer->source.shared_bytes += (int)bytes_of(slot);
        } else if (is_shared || is_declared(printer, i, SPACE_PRIVATE)) {
            text_format(&text, "    %s%s %s[%" PRId64 "]%s%s;\n", is_shared ? dialect->shared : "",
                        scalar_name(printer, slot->dtype), printer->array_names[i], declared_count(slot),
                        alignment_of(slot), slot->is_scratch && slot->is_cleared_at_entry ? " = {0}" : "");
        }
    }
    return text_string(&text);
}

/* Every thread makes the same number of iterations, so the device's compiler can unroll them. */
const char *clear_statement(Printer *printer, const Node *clear) {
    const int64_t count = declared_count(&printer->module->arrays.items[clear->array]);
    const Node *step = clear->operands[1];
    const char *place =
        is_integer(clear->operands[0], 0)
            ? "at"
            : arena_format(printer->arena, "at + %s", operand_of(printer, clear->operands[0]));
    const char *test = is_constant(step) && count % step->integer == 0
                           ? ""
                           : arena_format(printer->arena, "if (%s < %" PRId64 ") ", place, count);
    return arena_format(printer->arena, "for (int at = 0; at < %" PRId64 "; at += %s) %s%s[%s] = 0", count,
                        argument_of(printer, step), test, printer->array_names[clear->array], place);
}
