/* The message for a failure that a kernel has recorded. */
#include "base/text.h"
#include "runtime/program/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The position of the element always has room after the message. */
enum { MESSAGE_SIZE = 3800, POSITION_SIZE = 16 + 22 * MAX_RANK };

static void append_number(char text[MESSAGE_SIZE], const MessagePart *part, ValueFormat format,
                          int64_t bits) {
    const uint32_t low_bits = (uint32_t)bits;
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    const ShownNumber number = {.notation = part->notation,
                                .is_integer = format == FORMAT_INTEGER,
                                .is_float32 = format == FORMAT_FLOAT32,
                                .integer = bits,
                                .number = format == FORMAT_FLOAT32 ? narrow : wide};
    const Converted shown = conversion_apply(part->conversion, number);
    const size_t zero = strlen(shown.bytes);
    string_append(text, MESSAGE_SIZE, "%s", shown.bytes);
    if (zero < shown.size)
        string_append(text, MESSAGE_SIZE, "\\000%s", shown.bytes + zero + 1);
}

/* The lists start at the last axis. Those past the last that is in use are left out. */
static void append_axes(char text[POSITION_SIZE], const char *what, const int64_t *indices,
                        const int64_t *sizes) {
    int last = 0;
    while (last < GRID_AXES - 1 && sizes[last] == 1)
        last++;
    const bool is_list = last < GRID_AXES - 1;
    string_append(text, POSITION_SIZE, "%s%s", what, is_list ? "(" : "");
    for (int at = GRID_AXES - 1; at >= last; at--)
        string_append(text, POSITION_SIZE, "%" PRId64 "%s", indices[at], at > last ? ", " : "");
    if (is_list)
        string_append(text, POSITION_SIZE, ")");
}

static void format_position(char text[POSITION_SIZE], bool is_cooperative, int64_t element, int rank,
                            const int64_t *shape, int64_t origin) {
    text[0] = '\0';
    if (rank == 0 || element < 0)
        return;
    int64_t indices[MAX_RANK] = {0};
    for (int dimension = rank - 1; dimension >= 0; dimension--) {
        int64_t size = shape[dimension] > 0 ? shape[dimension] : 1;
        indices[dimension] = element % size + 1;
        element /= size;
    }
    indices[0] += origin;
    if (is_cooperative) {
        append_axes(text, " in thread ", indices + GRID_AXES, shape + GRID_AXES);
        append_axes(text, " of block ", indices, shape);
        return;
    }
    for (int dimension = 0; dimension < rank; dimension++)
        string_append(text, POSITION_SIZE, "%s[%" PRId64 "]", dimension ? "" : " at element ",
                      indices[dimension]);
}

const FailureMessage *program_message(const Program *program, const FailureRecord *record) {
    return record->message >= 0 && record->message < program->message_count
               ? &program->messages[record->message]
               : NULL;
}

static bool is_shown(const FailureMessage *message, const MessagePart *part, const int64_t *values) {
    const int bit = part->flag - 1;
    return part->flag == 0 ||
           (uint64_t)values[message->number_count + bit / FLAGS_IN_WORD] >> bit % FLAGS_IN_WORD & 1;
}

void program_describe_failure(const Program *program, const FailureRecord *record, const int64_t *values,
                              int rank, const int64_t *shape, int64_t origin, Error *error) {
    const FailureMessage *message = program_message(program, record);
    char text[MESSAGE_SIZE] = "", position[POSITION_SIZE];
    for (int i = 0, next = 0; message && i < message->part_count; i++) {
        const MessagePart *part = &message->parts[i];
        const int number = part->notation == NOTATION_NONE ? -1 : next++;
        if (!is_shown(message, part, values))
            continue;
        string_append(text, MESSAGE_SIZE, "%s", part->text);
        if (number >= 0 && message->formats[number] == FORMAT_ELEMENT) {
            format_position(position, program->is_cooperative, values[number], rank, shape, origin);
            string_append(text, MESSAGE_SIZE, "%s", position);
        } else if (number >= 0) {
            append_number(text, part, message->formats[number], values[number]);
        }
    }
    format_position(position, program->is_cooperative, record->element, rank, shape, origin);
    error_format(error, ERROR_IN_KERNEL, "%s%s", message ? text : "a kernel failed", position);
}
