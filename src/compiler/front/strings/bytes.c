/* Reads of a known string at an offset that depends on data. Its bytes become a constant array in the source.
 * The options of a choice, such as the rows of a map, lie end to end in one array, so a read is one load. */
#include "compiler/front/strings/strings.h"

#include <limits.h>

/* A device's compiler takes seconds to read this many. */
enum { MAX_CONSTANT_BYTES = 1 << 20 };

static String text_of(const Translator *translator, const Value *option) {
    return translator->module->strings.items[option->type.capture];
}

/* The size of the option that is chosen, or else the sum of the sizes of those before it. */
static Node *measure(Translator *translator, Values options, bool wants_start) {
    Builder *ir = translator->ir;
    Node *chosen = NULL;
    int64_t start = 0;
    for (int i = 0; i < options.count; i++) {
        const int64_t size = (int64_t)text_of(translator, options.items[i]).size;
        Node *own = ir_integer(ir, TYPE_I64, wants_start ? start : size);
        chosen = chosen ? ir_select(ir, options.items[i]->has_payload, own, chosen) : own;
        start += size;
    }
    return chosen;
}

Node *string_size(Translator *translator, const Value *string) {
    return measure(translator, value_options(translator, string), false);
}

static int array_of_bytes(Translator *translator, Values options, const char *name) {
    Digest key = name_within((Digest){0}, KIND_STRING, -4);
    for (int i = 0; i < options.count; i++)
        key = name_within(key, options.items[i]->type.capture, 0);
    /* This is the slot plus one, or 0. */
    int *made = RECALL(translator, int, key);
    if (*made > 0)
        return *made - 1;
    Text bytes = {.arena = translator->arena};
    for (int i = 0; i < options.count; i++)
        text_add_bytes(&bytes, text_of(translator, options.items[i]).bytes,
                       text_of(translator, options.items[i]).size);
    if (bytes.size > MAX_CONSTANT_BYTES)
        refuse(translator,
               "a kernel cannot read a string of over %d bytes at a position that depends on data; put its "
               "bytes in an array of uint8",
               MAX_CONSTANT_BYTES);
    /* The final zero is included, since C has no empty arrays. */
    *made = 1 + local_array_add(translator, (ArraySlot){.dtype = DTYPE_UINT8,
                                                        .rank = 1,
                                                        .name = name ? name : "text",
                                                        .space = SPACE_CONSTANT,
                                                        .shape = {(int64_t)bytes.size + 1},
                                                        .contents = text_string(&bytes)});
    return *made - 1;
}

Node *string_byte(Translator *translator, const Value *string, Node *offset, Node *guard) {
    Builder *ir = translator->ir;
    const Values options = value_options(translator, string);
    if (!is_constant(offset)) {
        Node *index = ir_binary(ir, OP_ADD, measure(translator, options, true), offset);
        return load_slot(translator, array_of_bytes(translator, options, string->name), guard, &index);
    }
    Node *chosen = NULL;
    for (int i = 0; i < options.count; i++) {
        const String text = text_of(translator, options.items[i]);
        Node *own = ir_integer(
            ir, TYPE_I32,
            (uint64_t)offset->integer < text.size ? (unsigned char)text.bytes[offset->integer] : 0);
        chosen = chosen ? ir_select(ir, options.items[i]->has_payload, own, chosen) : own;
    }
    return chosen;
}

const Value *string_character(Translator *translator, const Value *string, Node *offset, Node *guard) {
    Builder *ir = translator->ir;
    const Values options = value_options(translator, string);
    bool occurs[UCHAR_MAX + 1] = {false};
    for (int i = 0; i < options.count; i++) {
        const String text = text_of(translator, options.items[i]);
        for (size_t at = 0; at < text.size; at++)
            occurs[(unsigned char)text.bytes[at]] = true;
    }
    Node *byte = string_byte(translator, string, offset, guard);
    CaseList cases = {0};
    for (int code = 0; code <= UCHAR_MAX; code++) {
        const char character[] = {(char)code, '\0'};
        if (occurs[code])
            LIST_PUSH(translator->arena, cases,
                      (Case){.condition = ir_and(
                                 ir, guard, ir_binary(ir, OP_EQUAL, byte, ir_integer(ir, TYPE_I32, code))),
                             .value = value_string(translator, (String){.bytes = character, .size = 1})});
    }
    LIST_PUSH(translator->arena, cases,
              (Case){.condition = ir_not(ir, guard), .value = value_text(translator, "")});
    return value_select(translator, cases.items, cases.count);
}
