/* In an elementwise kernel, an element's stamp is its position plus a base that rises from launch to launch,
 * so the shadow need not be cleared. A cooperative kernel keeps two records for a cell of a global array. One
 * finds another block's use. The other, like the only one for a shared array, has stamps that rise at each
 * barrier, and finds another thread's use since the last. */
#include "compiler/race/shadow.h"

#include "base/sizes.h"
#include "compiler/ir/threads.h"

Shadows shadows_new(Module *module, const SiteSurvey *survey, DType word, bool is_in_shared) {
    return (Shadows){.survey = survey,
                     .word = word,
                     .is_in_shared = is_in_shared,
                     .global_slot = -1,
                     .phase_slot = -1,
                     .shared_slots = ARENA_NEW(module->arena, int, survey->model.arrays.count)};
}

static int add_slot(const Shadows *shadows, Builder *builder, Space space, int64_t count, const char *name) {
    Module *module = builder->function->module;
    LIST_PUSH(module->arena, module->arrays,
              (ArraySlot){.capture = space == SPACE_GLOBAL ? CAPTURE_OF_SHADOW : CAPTURE_OF_FIRST_LOCAL,
                          .dtype = shadows->word,
                          .rank = 1,
                          .stride = STRIDE_ONE,
                          .wide = space == SPACE_GLOBAL,
                          .name = name,
                          .space = space,
                          .shape = {count},
                          .is_cleared_at_entry = space == SPACE_SHARED});
    return module->arrays.count - 1;
}

static Node *small(Builder *builder, int64_t value) {
    return ir_integer(builder, TYPE_I32, value);
}

static Node *wide(Builder *builder, Node *node) {
    return ir_convert(builder, TYPE_I64, node);
}

static Node *load_phase(const Shadows *shadows, Builder *builder) {
    Node *index = small(builder, 0);
    return ir_load_afresh(builder, shadows->phase_slot, type_of_dtype(shadows->word),
                          ir_boolean(builder, true), &index, 1);
}

static void store_phase(const Shadows *shadows, Builder *builder, Node *first_stamp) {
    Node *operands[] = {ir_boolean(builder, true), first_stamp, small(builder, 0)};
    ir_make(builder, (Node){OP_STORE, .count = 3, .operands = operands, .array = shadows->phase_slot});
}

void shadow_begin(Shadows *shadows, Builder *builder) {
    shadows->phase_slot = add_slot(shadows, builder, SPACE_PRIVATE, 1, "phase");
    ir_clear(builder, shadows->phase_slot);
    store_phase(shadows, builder, ir_integer(builder, type_of_dtype(shadows->word), 1));
}

static Node *next_phase(Builder *builder, Node *first_stamp) {
    return ir_binary(builder, OP_ADD, first_stamp,
                     ir_convert(builder, first_stamp->type, ir_threads_in_block(builder)));
}

void shadow_barrier(Shadows *shadows, Builder *builder) {
    Node *next = next_phase(builder, load_phase(shadows, builder));
    store_phase(
        shadows, builder,
        ir_binary(builder, OP_MIN, next, ir_integer(builder, next->type, stamp_limit(shadows->word))));
}

static Node *input(Builder *builder, Type type, InputKind kind, int capture, int dimension,
                   const char *name) {
    return ir_leaf(builder, OP_PARAMETER, type,
                   module_input(builder->function->module, kind, capture, dimension, 0, name));
}

typedef struct ShadowRecord {
    int slot;
    Node *index;
} ShadowRecord;

static ShadowRecord record_of(Shadows *shadows, Builder *builder, int index, Node *const *indices) {
    const Module *module = builder->function->module;
    const ModelArray *array = &shadows->survey->model.arrays.items[index];
    const char *name = module->arrays.items[array->slot].name;
    const int64_t count = array->is_shared ? product_of(array->rank, array->shape) : 0;
    Node *cell = ir_integer(builder, TYPE_I64, 0);
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Node *stride = array->is_shared
                           ? ir_integer(builder, TYPE_I64,
                                        product_of(array->rank - dimension - 1, array->shape + dimension + 1))
                           : input(builder, TYPE_I64, INPUT_STRIDE, array->capture, dimension, name);
        cell = ir_binary(builder, OP_ADD, cell,
                         ir_binary(builder, OP_MULTIPLY, wide(builder, indices[dimension]), stride));
    }
    if (array->is_shared && shadows->is_in_shared) {
        if (shadows->shared_slots[index] == 0)
            shadows->shared_slots[index] =
                1 + add_slot(shadows, builder, SPACE_SHARED, SHADOW_WORDS * count, "shadow");
        return (ShadowRecord){
            shadows->shared_slots[index] - 1,
            ir_cast(builder, OP_WRAP, TYPE_I32,
                    ir_binary(builder, OP_MULTIPLY, cell, ir_integer(builder, TYPE_I64, SHADOW_WORDS)))};
    }
    if (array->is_shared) {
        Node *block = ir_binary(builder, OP_QUOTIENT, ir_leaf(builder, OP_ELEMENT, TYPE_I64, 0),
                                wide(builder, ir_threads_in_block(builder)));
        cell = ir_binary(builder, OP_ADD, cell,
                         ir_binary(builder, OP_MULTIPLY, block, ir_integer(builder, TYPE_I64, count)));
    }
    if (shadows->global_slot < 0)
        shadows->global_slot = add_slot(shadows, builder, SPACE_GLOBAL, 0, "shadow");
    const int records = module->is_cooperative && !array->is_shared ? 2 : 1;
    Node *words =
        ir_binary(builder, OP_MULTIPLY, cell, ir_integer(builder, TYPE_I64, (int64_t)records * SHADOW_WORDS));
    return (ShadowRecord){
        shadows->global_slot,
        ir_binary(builder, OP_ADD, words, input(builder, TYPE_I64, INPUT_SHADOW, 0, index, "shadow"))};
}

/* Who is compared with whom. Stamps count from `base`, and `group` in a row belong together. */
typedef struct Stamps {
    Node *own, *base, *group;
    Node *first_element; /* that `base` stands for */
} Stamps;

void require_no_race(Builder *builder, Node *condition, Node *witness, const char *text) {
    const MessagePart parts[] = {{.text = text, .notation = NOTATION_SHORTEST}, {.text = ", and again"}};
    const FailureMessage message = {.parts = arena_copy(builder->arena, parts, sizeof parts),
                                    .part_count = 2,
                                    .number_count = 1,
                                    .formats = {FORMAT_ELEMENT}};
    Node *checked[] = {condition, ir_leaf(builder, OP_ELEMENT, TYPE_I64, 0), witness};
    ir_make(builder, (Node){OP_CHECK, .count = 3, .operands = checked,
                            .message = arena_copy(builder->arena, &message, sizeof message)});
}

Node *changes_cell(Cloner *cloner, const Node *store, Node *const *indices) {
    Builder *builder = cloner->builder;
    Node *guard = clone_of(cloner, store->operands[0]), *value = clone_of(cloner, store->operands[1]);
    Node *old = ir_load_afresh(builder, store->array, value->type, guard, indices, store->count - 2);
    return ir_and(builder, guard, ir_not(builder, ir_binary(builder, OP_EQUAL, old, value)));
}

static void check_record(Builder *builder, ShadowRecord record, Node *guard, Use use, Stamps stamps,
                         const char *text) {
    Node *operands[] = {guard, stamps.own, small(builder, use), stamps.base, stamps.group, record.index};
    Node *other = ir_make(builder, (Node){OP_ATOMIC, stamps.own->type, .count = 6, .operands = operands,
                                          .array = record.slot, .atomic = ATOMIC_RECORD});
    Node *witness = ir_binary(builder, OP_ADD, stamps.first_element,
                              wide(builder, ir_binary(builder, OP_SUBTRACT, other, stamps.base)));
    require_no_race(builder, ir_binary(builder, OP_EQUAL, other, ir_integer(builder, other->type, 0)),
                    witness, text);
}

/* A block that has run out of stamps may go on, as long as it makes no access that is in doubt. */
static void require_stamps(const Shadows *shadows, Builder *builder, Node *guard, Node *base) {
    Node *has_stamps = ir_binary(builder, OP_LESS, next_phase(builder, base),
                                 ir_integer(builder, base->type, stamp_limit(shadows->word)));
    const char *text =
        arena_format(builder->arena,
                     "%s: the check for races covers 2^%d waits at barriers in a block, counting each "
                     "thread's; launch the "
                     "work in parts, or give the option races = \"allow\". The limit was passed",
                     position_chain(builder->arena, builder->position), stamp_bits(shadows->word));
    ir_require(builder, ir_or(builder, ir_not(builder, guard), has_stamps), text);
}

void shadow_access(Shadows *shadows, Builder *builder, int index, Node *guard, Node *const *indices,
                   const char *message) {
    const RaceModel *model = &shadows->survey->model;
    const Site *site = &model->sites.items[index];
    const Type type = type_of_dtype(shadows->word);
    ShadowRecord record = record_of(shadows, builder, site->array, indices);
    Node *element = ir_leaf(builder, OP_ELEMENT, TYPE_I64, 0), *one = ir_integer(builder, type, 1);
    if (!model->arrays.items[site->array].is_shared) {
        Node *base = model->is_cooperative ? one : input(builder, type, INPUT_STAMP, 0, 0, "stamp");
        Node *position = type == TYPE_I64 ? element : ir_cast(builder, OP_WRAP, type, element);
        const Stamps stamps = {
            .own = ir_binary(builder, OP_ADD, base, position),
            .base = base,
            .group = model->is_cooperative ? ir_convert(builder, type, ir_threads_in_block(builder)) : one,
            .first_element = ir_integer(builder, TYPE_I64, 0)};
        check_record(builder, record, guard, site->use, stamps, message);
        record.index = ir_binary(builder, OP_ADD, record.index, ir_integer(builder, TYPE_I64, SHADOW_WORDS));
    }
    if (!model->is_cooperative)
        return;
    Node *base = load_phase(shadows, builder), *thread = ir_thread_in_block(builder);
    require_stamps(shadows, builder, guard, base);
    const Stamps stamps = {.own = ir_binary(builder, OP_ADD, base, ir_convert(builder, type, thread)),
                           .base = base,
                           .group = one,
                           .first_element = ir_binary(builder, OP_SUBTRACT, element, wide(builder, thread))};
    check_record(builder, record, guard, site->use, stamps, message);
}
