#include "compiler/ir/inputs/history.h"

#include "base/sizes.h"

/* Of a capture, or else of an input. */
typedef struct Seen {
    Signature signature;
    uint8_t kinds;
    int64_t least, most;
} Seen;

static Seen *seen_at(History *history, Digest key) {
    const int place = index_find_or_add(history->arena, &history->index, key, history->seen.count);
    if (place == history->seen.count)
        LIST_PUSH(history->arena, history->seen, (Seen){.least = INT64_MAX, .most = INT64_MIN});
    return &history->seen.items[place];
}

static Seen *seen_of_capture(History *history, uint64_t path) {
    return seen_at(history, (Digest){.low = path});
}

static Seen *seen_of_input(History *history, const Input *input, uint64_t path) {
    const int key[] = {(int)input->kind, input->dimension};
    return seen_at(history, hash_bytes((Digest){.low = path}, key, sizeof key));
}

/* The others are numbered by each kernel in its own way, or belong to memory that it makes. */
static bool has_identity(const Input *input, int capture_count) {
    return input->kind <= INPUT_COUNT && input->capture >= 0 && input->capture < capture_count;
}

/* A signature has been widened to those before it, so the latest will do. */
static void add_precedent(History *history, const Precedent *precedent) {
    for (int i = 0; i < precedent->capture_count; i++) {
        const Capture *capture = &precedent->captures[i];
        Seen *seen = seen_of_capture(history, capture->path);
        seen->kinds |= capture->kinds_seen;
        if (seen->signature.kind == CAPTURE_NIL)
            seen->signature = capture->signature;
    }
    for (int i = 0; i < precedent->input_count; i++) {
        const Input *input = &precedent->inputs[i];
        if (!has_identity(input, precedent->capture_count))
            continue;
        Seen *seen = seen_of_input(history, input, precedent->captures[input->capture].path);
        seen->least = min_int64(seen->least, input->least_seen);
        seen->most = max_int64(seen->most, input->most_seen);
    }
}

History *history_new(Arena *arena, const Precedent *precedents, int count) {
    History *history = ARENA_NEW(arena, History, 1);
    history->arena = arena;
    for (int i = 0; i < count; i++)
        add_precedent(history, &precedents[i]);
    return history;
}

void history_recall_capture(History *history, Capture *capture) {
    const bool is_root = capture->step == STEP_ROOT;
    const int64_t step[] = {capture->step, is_root ? history->paths.count : capture->key};
    const Digest parent = {.low = is_root ? 0 : history->paths.items[capture->parent]};
    capture->path =
        hash_bytes(hash_bytes(parent, step, sizeof step), capture->field.bytes, capture->field.size).low;
    LIST_PUSH(history->arena, history->paths, capture->path);
    const Seen *seen = history->seen.count > 0 ? seen_of_capture(history, capture->path) : &(Seen){0};
    capture->signature = seen->signature;
    capture->kinds_seen = seen->kinds;
}

void history_recall_input(History *history, Input *input, int64_t sample) {
    input->least_seen = input->most_seen = sample;
    if (history->seen.count == 0 || !has_identity(input, history->paths.count))
        return;
    const Seen *seen = seen_of_input(history, input, history->paths.items[input->capture]);
    input->least_seen = min_int64(seen->least, sample);
    input->most_seen = max_int64(seen->most, sample);
}
