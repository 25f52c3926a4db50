/* A string as the message of a check. The device reports its numbers, and a flag for each piece that it only
 * has on some paths. */
#include "compiler/front/strings/strings.h"

enum { MAX_FLAGS = FLAG_WORDS * FLAGS_IN_WORD };

/* Messages travel as C strings, so a zero byte is spelled as Lua source would. */
static const char *without_zeros(Arena *arena, String string) {
    Text text = {.arena = arena};
    for (size_t at = 0; at < string.size; at++) {
        if (string.bytes[at] == '\0')
            text_add(&text, "\\000");
        else
            text_add_bytes(&text, &string.bytes[at], 1);
    }
    return text_string(&text);
}

/* Counts from 1, and gives 0 if no flag is left. */
static int flag_for(Arena *arena, NodeList *flags, Node *condition) {
    for (int i = 0; i < flags->count; i++) {
        if (flags->items[i] == condition)
            return i + 1;
    }
    if (flags->count == MAX_FLAGS)
        return 0;
    LIST_PUSH(arena, *flags, condition);
    return flags->count;
}

static void add_flag_words(Builder *ir, NodeList *values, NodeList flags) {
    Node *zero = ir_integer(ir, TYPE_I64, 0);
    for (int i = 0; i < flags.count; i++) {
        if (i % FLAGS_IN_WORD == 0)
            LIST_PUSH(ir->arena, *values, zero);
        Node **word = &values->items[values->count - 1];
        Node *bit = ir_integer(ir, TYPE_I64, (int64_t)((uint64_t)1 << i % FLAGS_IN_WORD));
        *word = ir_binary(ir, OP_OR, *word, ir_select(ir, flags.items[i], bit, zero));
    }
}

void raise_string(Translator *translator, Node *condition, const Value *message) {
    Arena *arena = translator->arena;
    const PieceList pieces = pieces_of(translator, message);
    LIST(MessagePart) parts = {0};
    NodeList values = {0}, flags = {0};
    LIST_PUSH(arena, parts, (MessagePart){.text = ""});
    for (int i = 0; i < pieces.count; i++) {
        const Piece *piece = &pieces.items[i];
        const bool is_sure = is_constant(piece->condition);
        MessagePart part = {.text = "?", .flag = is_sure ? 0 : flag_for(arena, &flags, piece->condition)};
        if (!is_sure && part.flag == 0) {
            /* One mark stands for a whole run of pieces that have no flag. */
            if (parts.items[parts.count - 1].text == part.text)
                continue;
        } else if (!piece->number) {
            part.text = without_zeros(arena, piece->text);
        } else if (values.count < MESSAGE_NUMBERS) {
            part = (MessagePart){
                .text = "", .notation = piece->notation, .conversion = piece->conversion, .flag = part.flag};
            LIST_PUSH(arena, values, piece->number);
        }
        LIST_PUSH(arena, parts, part);
    }
    const FailureMessage built = {
        .parts = parts.items, .part_count = parts.count, .number_count = values.count};
    add_flag_words(translator->ir, &values, flags);
    raise_built(translator, condition, built, values);
}
