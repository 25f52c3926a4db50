/* Positions in the user's source, as messages show them. */
#include "compiler/ir/ir.h"

#include <string.h>

/* A longer chain loses its middle. */
enum { CALLS_AT_EACH_END = 4 };

bool position_is_in_library(Position position) {
    return strncmp(position.file, "lua-gpu/", strlen("lua-gpu/")) == 0;
}

const char *position_line(Arena *arena, Position position) {
    return position.line > 0 ? arena_format(arena, "%s:%d", position.file, position.line) : position.file;
}

const char *position_chain(Arena *arena, Position position) {
    int count = 0;
    for (const CallSite *call = position.call; call; call = call->position.call)
        count++;
    const int left_out = count > 2 * CALLS_AT_EACH_END + 1 ? count - 2 * CALLS_AT_EACH_END : 0;
    const char *text = position_line(arena, position);
    int place = 0;
    for (const CallSite *call = position.call; call; call = call->position.call, place++) {
        if (place < CALLS_AT_EACH_END || place >= CALLS_AT_EACH_END + left_out)
            text = arena_format(arena, "%s: in '%.60s': %s", position_line(arena, call->position), call->name,
                                text);
        else if (place == CALLS_AT_EACH_END)
            text = arena_format(arena, "(%d more calls): %s", left_out, text);
    }
    return text;
}
