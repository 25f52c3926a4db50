/* What the translator remembers when it translates some code again, as it does the body of a loop. */
#include "compiler/front/translator.h"

Digest name_within(Digest outer, int64_t first, int64_t second) {
    const int64_t parts[] = {first, second};
    return hash_bytes(outer, parts, sizeof parts);
}

void *recall(Translator *translator, Digest name, size_t size) {
    const int index = index_find_or_add(translator->arena, &translator->memory_index,
                                        name_within(name, (int64_t)size, 0), translator->memory.count);
    if (index == translator->memory.count)
        LIST_PUSH(translator->arena, translator->memory, arena_allocate(translator->arena, 1, size));
    return translator->memory.items[index];
}
