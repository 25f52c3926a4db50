/* The message for a failure that a kernel has recorded. */
#include "base/number.h"
#include "base/text.h"
#include "runtime/program/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The position of the element always has room after the message. */
enum { MESSAGE_SIZE = 3800, POSITION_SIZE = 16 + 22 * MAX_RANK };

static NumberText value_text(ValueFormat format, int64_t bits) {
    NumberText number = {""};
    uint32_t low_bits = (uint32_t)bits;
    float narrow = 0;
    double wide = 0;
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    switch (format) {
    case FORMAT_NONE:
    case FORMAT_ELEMENT: break;
    case FORMAT_INTEGER: (void)snprintf(number.text, sizeof number.text, "%" PRId64, bits); break;
    case FORMAT_FLOAT32: return number_text(narrow, true);
    case FORMAT_FLOAT64: return number_text(wide, false);
    }
    return number;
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
                            const int64_t *shape) {
    text[0] = '\0';
    if (rank == 0 || element < 0)
        return;
    int64_t indices[MAX_RANK] = {0};
    for (int dimension = rank - 1; dimension >= 0; dimension--) {
        int64_t size = shape[dimension] > 0 ? shape[dimension] : 1;
        indices[dimension] = element % size + 1;
        element /= size;
    }
    if (is_cooperative) {
        append_axes(text, " in thread ", indices + GRID_AXES, shape + GRID_AXES);
        append_axes(text, " of block ", indices, shape);
        return;
    }
    for (int dimension = 0; dimension < rank; dimension++)
        string_append(text, POSITION_SIZE, "%s[%" PRId64 "]", dimension ? "" : " at element ",
                      indices[dimension]);
}

void program_describe_failure(const Program *program, const FailureRecord *record, int rank,
                              const int64_t *shape, Error *error) {
    const bool is_known = record->message >= 0 && record->message < program->message_count;
    char text[MESSAGE_SIZE] = "", position[POSITION_SIZE];
    for (int part = 0; is_known && part <= MESSAGE_VALUES; part++) {
        const FailureMessage *message = &program->messages[record->message];
        const ValueFormat format = part < MESSAGE_VALUES ? message->formats[part] : FORMAT_NONE;
        const int64_t value = part < MESSAGE_VALUES ? record->values[part] : 0;
        format_position(position, program->is_cooperative, format == FORMAT_ELEMENT ? value : -1, rank,
                        shape);
        string_append(text, MESSAGE_SIZE, "%s%s%s", message->parts[part], value_text(format, value).text,
                      position);
    }
    format_position(position, program->is_cooperative, record->element, rank, shape);
    error_format(error, ERROR_IN_KERNEL, "%s%s", is_known ? text : "a kernel failed", position);
}
