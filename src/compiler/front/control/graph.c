#include "compiler/front/control/graph.h"

/* Where control really goes on from a code: VMs follow every test with a jump. */
static int skip_jumps(const Prototype *prototype, int index) {
    for (int hops = 0; hops < 16 && prototype->codes.items[index].opcode == CODE_JUMP; hops++)
        index = prototype->codes.items[index].jump;
    return index;
}

static BlockList split_blocks(Arena *arena, const Prototype *prototype) {
    const Code *codes = prototype->codes.items;
    const int count = prototype->codes.count;
    bool *starts = ARENA_NEW(arena, bool, count + 1);
    starts[0] = starts[count] = true;
    for (int i = 0; i < count; i++) {
        if (code_jumps(&codes[i]))
            starts[codes[i].jump] = true;
        if (code_jumps(&codes[i]) || !code_falls_through(&codes[i]))
            starts[i + 1] = true;
    }
    BlockList blocks = {0};
    Block **starting_at = ARENA_NEW(arena, Block *, count);
    for (int first = 0, end = 1; end <= count; end++) {
        if (!starts[end])
            continue;
        starting_at[first] = ARENA_NEW(arena, Block, 1);
        *starting_at[first] = (Block){.first = first, .end = end};
        LIST_PUSH(arena, blocks, starting_at[first]);
        first = end;
    }
    for (int i = 0; i < blocks.count; i++) {
        Block *block = blocks.items[i];
        const Code *last = &codes[block->end - 1];
        if (code_falls_through(last))
            block->next = starting_at[skip_jumps(prototype, block->end)];
        if (code_jumps(last))
            block->taken = starting_at[skip_jumps(prototype, last->jump)];
    }
    return blocks;
}

/* Keeps the blocks that the first one reaches, in reverse postorder, and links their predecessors. */
static BlockList put_in_order(Arena *arena, BlockList all) {
    enum { UNSEEN = -1, SEEN = -2 };
    for (int i = 0; i < all.count; i++) {
        all.items[i]->order = UNSEEN;
        all.items[i]->predecessors.count = 0;
    }
    BlockList path = {0};
    BlockList finished = {0};
    if (all.count > 0) {
        all.items[0]->order = SEEN;
        LIST_PUSH(arena, path, all.items[0]);
    }
    while (path.count > 0) {
        Block *block = path.items[path.count - 1];
        Block *unseen = block->taken && block->taken->order == UNSEEN ? block->taken : block->next;
        if (unseen && unseen->order == UNSEEN) {
            unseen->order = SEEN;
            LIST_PUSH(arena, path, unseen);
        } else {
            LIST_PUSH(arena, finished, block);
            path.count--;
        }
    }
    BlockList ordered = {0};
    for (int i = finished.count - 1; i >= 0; i--) {
        Block *block = finished.items[i];
        block->order = ordered.count;
        LIST_PUSH(arena, ordered, block);
        if (block->next)
            LIST_PUSH(arena, block->next->predecessors, block);
        if (block->taken)
            LIST_PUSH(arena, block->taken->predecessors, block);
    }
    return ordered;
}

/* Sends all the edges that go back to a block through one new block. Lanes then finish an iteration
 * together. */
static void add_latches(Arena *arena, BlockList *blocks) {
    for (int i = 0, count = blocks->count; i < count; i++) {
        Block *header = blocks->items[i];
        for (int j = 0; j < header->predecessors.count; j++) {
            Block *from = header->predecessors.items[j];
            if (from->order < header->order)
                continue;
            if (!header->latch) {
                header->latch = ARENA_NEW(arena, Block, 1);
                *header->latch = (Block){.first = from->end - 1, .end = from->end - 1, .next = header};
                LIST_PUSH(arena, *blocks, header->latch);
            }
            *(from->next == header ? &from->next : &from->taken) = header->latch;
        }
    }
}

static Block *common_dominator(Block *a, Block *b) {
    while (a != b) {
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    }
    return a;
}

/* Forward edges alone decide dominators when every loop has one entry, which the second half checks. */
static void find_dominators(Arena *arena, const Graph *graph) {
    const BlockList *blocks = &graph->blocks;
    for (int i = 1; i < blocks->count; i++) {
        Block *block = blocks->items[i];
        /* From the last, so that a long chain of jumps here is climbed once, and not once for each. */
        for (int j = block->predecessors.count - 1; j >= 0; j--) {
            Block *from = block->predecessors.items[j];
            if (from->order < block->order)
                block->dominator = block->dominator ? common_dominator(block->dominator, from) : from;
        }
    }
    for (int i = blocks->count - 1; i >= 0; i--) {
        Block *block = blocks->items[i];
        if (block->latch && common_dominator(block, block->latch) != block)
            arena_fail(
                arena,
                "%s:%d: this goto makes a loop with two entries, which a kernel cannot have; enter the loop "
                "at one label only",
                graph->prototype->file, graph->prototype->codes.items[block->latch->first].line);
        block->weight += block->end - block->first;
        if (block->dominator)
            block->dominator->weight += block->weight;
    }
}

/* Outer loops come first, so the innermost has the last word. */
static void find_loops(Arena *arena, const BlockList *blocks) {
    BlockList pending = {0};
    for (int i = 0; i < blocks->count; i++) {
        Block *header = blocks->items[i];
        if (!header->latch)
            continue;
        header->outer_loop = header->loop;
        header->loop = header;
        LIST_PUSH(arena, pending, header->latch);
        while (pending.count > 0) {
            Block *block = pending.items[--pending.count];
            if (block->loop == header)
                continue;
            block->loop = header;
            for (int j = 0; j < block->predecessors.count; j++)
                LIST_PUSH(arena, pending, block->predecessors.items[j]);
        }
    }
}

static bool is_in_loop(const Block *block, const Block *header) {
    const Block *loop = block->loop;
    while (loop && loop != header)
        loop = loop->outer_loop;
    return loop != NULL;
}

static void place(Arena *arena, Block *block) {
    Block *left_loop = NULL;
    for (Block *loop = block->dominator->loop; loop && !is_in_loop(block, loop); loop = loop->outer_loop)
        left_loop = loop;
    int entries = block->predecessors.count - (block->latch != NULL);
    block->is_labelled = left_loop || entries > 1;
    if (left_loop)
        LIST_PUSH(arena, left_loop->exits, block);
    else if (entries > 1)
        LIST_PUSH(arena, block->dominator->followers, block);
}

Graph *graph_build(Arena *arena, const Prototype *prototype) {
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    graph->prototype = prototype;
    graph->children = ARENA_NEW(arena, const Graph *, prototype->children.count);
    graph->blocks = put_in_order(arena, split_blocks(arena, prototype));
    add_latches(arena, &graph->blocks);
    graph->blocks = put_in_order(arena, graph->blocks);
    find_dominators(arena, graph);
    find_loops(arena, &graph->blocks);
    for (int i = 1; i < graph->blocks.count; i++)
        place(arena, graph->blocks.items[i]);
    graph_find_registers(arena, graph);
    return graph;
}
