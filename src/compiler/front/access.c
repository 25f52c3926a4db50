/* Indexing, assignment and `#`, for arrays. */
#include "compiler/front/access.h"

#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/objects/records.h"
#include "compiler/front/strings/strings.h"

#include <math.h>
#include <string.h>

static const Capture *capture_of(const Translator *translator, const Value *value) {
    return capture_at(translator, value->type.capture);
}

Node *load_slot(Translator *translator, int slot, Node *guard, Node *const *indices) {
    const ArraySlot *array = &translator->module->arrays.items[slot];
    Node *operands[1 + MAX_RANK] = {guard};
    memcpy(operands + 1, indices, (size_t)array->rank * sizeof(Node *));
    return ir_make(translator->ir, (Node){OP_LOAD, type_of_dtype(array->dtype), .count = 1 + array->rank,
                                          .operands = operands, .array = slot, .epoch = translator->epoch});
}

const Value *value_of_loaded(Translator *translator, Node *element, Node *guard) {
    if (element->type == TYPE_I64 && translator->rules.integer_type == TYPE_F64)
        require_digits(translator, (Number){KIND_INTEGER, element, .is_present = guard}, TYPE_F64);
    return value_of_element(translator, element);
}

static const Value *unmarked_element(Translator *translator, int capture, Node *const *indices, Node *guard) {
    if (capture_is_picked(translator, capture, indices)) {
        const bool is_mixed = capture_at(translator, capture)->signature.traits & TRAIT_MIXED;
        return (is_mixed ? pick_mixed : capture_pick)(translator, capture, indices);
    }
    Node *loaded = load_slot(translator, capture_array_slot(translator, capture), guard, indices);
    const Signature *signature = &capture_at(translator, capture)->signature;
    if (signature->kind == CAPTURE_INTEGER ||
        (signature->traits & TRAIT_PLAIN && type_is_integer(loaded->type)))
        return value_integer(translator, loaded);
    if (!type_is_float(loaded->type) || !(signature->traits & TRAIT_PLAIN))
        return value_of_loaded(translator, loaded, guard);
    if (signature->traits & TRAIT_MIXED && !translator->rules.is_library)
        return load_mixed(translator, capture, loaded, guard, indices);
    return translator->rules.is_library ? value_of_element(translator, loaded)
                                        : value_number(translator, KIND_FLOAT, loaded);
}

const Value *load_element(Translator *translator, int capture, Node *const *indices, Node *guard) {
    const Value *element = unmarked_element(translator, capture, indices, guard);
    const Origin origin = origin_in_table(translator, &capture_at(translator, capture)->signature);
    if (origin == ORIGIN_PLAIN || element->type.number_type == TYPE_F32)
        return element;
    Value *marked = value_copy(translator, element);
    marked->type.origin = origin;
    return marked;
}

void store_element(Translator *translator, int slot, Node *guard, Node *value, Node *const *indices) {
    const int rank = translator->module->arrays.items[slot].rank;
    Node *operands[2 + MAX_RANK] = {guard, value};
    memcpy(operands + 2, indices, (size_t)rank * sizeof(Node *));
    ir_make(translator->ir, (Node){OP_STORE, .count = 2 + rank, .operands = operands, .array = slot});
    translator->epoch++;
}

Node *try_element(Translator *translator, Number number, DType dtype, Node **fits) {
    Builder *ir = translator->ir;
    const DTypeInfo *info = &dtype_table[dtype];
    Node *integer = (info->max <= INT32_MAX ? try_small_integer : try_integer)(translator, number, fits);
    if (dtype != DTYPE_INT64) {
        *fits = ir_and(ir, *fits, ir_binary(ir, OP_LESS_EQUAL, ir_integer(ir, TYPE_I64, info->min), integer));
        *fits = ir_and(ir, *fits, ir_binary(ir, OP_LESS_EQUAL, integer, ir_integer(ir, TYPE_I64, info->max)));
    }
    return integer;
}

Node *require_element(Translator *translator, Number number, DType dtype) {
    Node *fits;
    Node *integer = try_element(translator, number, dtype, &fits);
    require_to_fit(translator, fits, number.node, dtype);
    return integer;
}

Node *storable(Translator *translator, const Value *value, DType dtype, const char *verb) {
    if (dtype == DTYPE_BOOL)
        return require_may(translator, value, MAY_BOOLEAN, verb)->is_true;
    const bool takes_float = dtype_table[dtype].is_float && value->number && value->number->is_invariant;
    Number number = (takes_float ? number_for_float : number_of)(translator, value, verb);
    if (dtype == DTYPE_FLOAT64 || (dtype == DTYPE_FLOAT32 && translator->rules.is_library))
        require_digits(translator, number, type_of_dtype(dtype));
    if (dtype_table[dtype].is_half)
        return as_half(translator, number, dtype);
    if (dtype_table[dtype].is_float)
        return as_float(translator, number, type_of_dtype(dtype));
    Node *integer = require_element(translator, number, dtype);
    if (type_of_dtype(dtype) != TYPE_I32)
        return integer;
    return ir_make(translator->ir, (Node){OP_WRAP, TYPE_I32, .count = 1, .operands = &integer, .fits = true});
}

Node *storable_unasked(Translator *translator, const Value *value, DType dtype, const char *verb) {
    if (dtype == DTYPE_FLOAT32)
        require_digits(translator, number_of(translator, value, verb), TYPE_F32);
    return storable(translator, value, dtype, verb);
}

static bool is_rounded_float32(const Node *node) {
    return node->op == OP_CONVERT && node->operands[0]->type == TYPE_F32 &&
           (node->operands[0]->op == OP_FLOOR || node->operands[0]->op == OP_CEIL);
}

static bool is_within(const Translator *translator, const Node *node, int64_t limit) {
    if (node->op != OP_PARAMETER)
        return is_constant(node) && node->integer >= -limit && node->integer <= limit;
    const Input *input = &translator->module->inputs.items[node->integer].input;
    return input->min >= -limit && input->max <= limit;
}

/* On LuaJIT, `floor(x) + 1` is a sum of doubles even in a float32 kernel, and GPUs are slow at those. Added
 * as integers it differs only beyond 2^53, which is far from keys that start near 0. */
static Node *key_as_integer(Translator *translator, Number key, const Node *first, const Node *count,
                            Node **is_exact) {
    Builder *ir = translator->ir;
    if (!is_within(translator, first, SMALL_LIMIT))
        return try_integer(translator, key, is_exact);
    Node *(*const convert)(Translator *, Number, Node **) =
        is_within(translator, count, INT64_C(1) << 30) ? try_small_integer : try_integer;
    const Node *sum = key.node;
    if (key.kind == KIND_MIXED || sum->type != TYPE_F64 || (sum->op != OP_ADD && sum->op != OP_SUBTRACT) ||
        !is_rounded_float32(sum->operands[0]) || !is_constant(sum->operands[1]))
        return convert(translator, key, is_exact);
    const double step = sum->operands[1]->number;
    if (step != floor(step) || fabs(step) > SMALL_LIMIT)
        return convert(translator, key, is_exact);
    Node *rounded = convert(translator, (Number){key.kind, sum->operands[0]}, is_exact);
    return ir_binary(ir, sum->op, rounded, ir_integer(ir, TYPE_I64, (int64_t)step));
}

/* The key is the variable of `for i = 1, #a`, or of a loop that starts later. */
static bool counts_within(Translator *translator, const Value *key, const Node *first, Node *count) {
    const Node *counter = key->number;
    if (key->type.kind != KIND_INTEGER || counter->op != OP_BOUNDED || !is_constant(first) ||
        !is_constant(counter->operands[1]))
        return false;
    return first->integer == 1 && ir_convert(translator->ir, TYPE_F64, counter->operands[1])->number >= 1 &&
           counter->operands[2] == ir_convert(translator->ir, counter->type, count);
}

ElementLookup look_up(Translator *translator, const Value *key, Node *first, Node *count, const char *owner) {
    Builder *ir = translator->ir;
    Node *is_exact;
    Number number = number_of(translator, value_refine(translator, key, MAY_PAYLOAD), "index with");
    Node *source = number.node;
    while (source->op == OP_CONVERT)
        source = source->operands[0];
    source->is_key = true;
    ElementLookup lookup = {
        ir_binary(ir, OP_SUBTRACT, key_as_integer(translator, number, first, count, &is_exact), first)};
    lookup.found = key->has_payload;
    if (!counts_within(translator, key, first, count))
        lookup.found =
            ir_and(ir, ir_and(ir, lookup.found, is_exact), ir_binary(ir, OP_INSIDE, lookup.index, count));
    Node *last = ir_binary(ir, OP_ADD, ir_binary(ir, OP_ADD, first, ir_integer(ir, TYPE_I64, -1)), count);
    const Miss miss = {.key = number.node,
                       .first = first,
                       .last = last,
                       .owner = owner,
                       .has_key = key->has_payload,
                       .key_miss = key->type.may & MAY_BOOLEAN ? NULL : key->miss};
    lookup.miss = arena_copy(translator->arena, &miss, sizeof miss);
    return lookup;
}

static Node *size_of(Translator *translator, const Value *array, int dimension) {
    return capture_input(translator, INPUT_SIZE, array->type.capture, array->type.depth + dimension);
}

static int rank_of(const Translator *translator, const Value *array) {
    return capture_of(translator, array)->signature.rank - array->type.depth;
}

static ElementLookup look_up_in_array(Translator *translator, const Value *array, const Value *key) {
    const char *owner = arena_format(translator->arena, "array '%s'", capture_of(translator, array)->name);
    return look_up(translator, key, ir_integer(translator->ir, TYPE_I64, 1), size_of(translator, array, 0),
                   owner);
}

Value row_of(const Value *object, Node *index) {
    Value row = {.type = object->type};
    memcpy(row.indices, object->indices, sizeof row.indices);
    row.indices[row.type.depth++] = index;
    return row;
}

const Value *element_at(Translator *translator, const Value *array, Node *index, Node *guard) {
    const Value row = row_of(array, index);
    return rank_of(translator, array) > 1 ? value_payload(translator, row)
                                          : load_element(translator, array->type.capture, row.indices, guard);
}

const Value *index_row(Translator *translator, const Value *array, const Value *key) {
    if (!kind_is_number(key->type.kind))
        return translator->nil;
    const ElementLookup lookup = look_up_in_array(translator, array, key);
    Node *guard = ir_and(translator->ir, array->has_payload, lookup.found);
    return value_or_nil(translator, element_at(translator, array, lookup.index, guard), lookup.found,
                        lookup.miss);
}

static const Value *index_shape(Translator *translator, const Value *shape, const Value *key) {
    Builder *ir = translator->ir;
    const int rank = rank_of(translator, shape);
    const char *owner =
        arena_format(translator->arena, "table '%s.shape'", capture_of(translator, shape)->name);
    ElementLookup lookup =
        look_up(translator, key, ir_integer(ir, TYPE_I64, 1), ir_integer(ir, TYPE_I64, rank), owner);
    Node *size = size_of(translator, shape, 0);
    for (int dimension = 1; dimension < rank; dimension++) {
        Node *chosen = ir_binary(ir, OP_EQUAL, lookup.index, ir_integer(ir, TYPE_I64, dimension));
        size = ir_select(ir, chosen, size_of(translator, shape, dimension), size);
    }
    return value_or_nil(translator, value_integer(translator, size), lookup.found, lookup.miss);
}

static const Value *array_field(Translator *translator, const Value *array, const char *field) {
    if (strcmp(field, "shape") == 0) {
        Value shape = {.type = array->type};
        memcpy(shape.indices, array->indices, sizeof shape.indices);
        shape.type.kind = KIND_SHAPE;
        return value_payload(translator, shape);
    }
    if (strcmp(field, "dtype") == 0)
        return value_text(translator, dtype_table[capture_of(translator, array)->signature.dtype].name);
    if (strcmp(field, "count") != 0)
        refuse(translator,
               "a kernel can index an array and read its shape, count and dtype, but not use '%s'; do that "
               "before the call",
               field);
    Node *count = size_of(translator, array, 0);
    for (int dimension = 1; dimension < rank_of(translator, array); dimension++)
        count = ir_binary(translator->ir, OP_MULTIPLY, count, size_of(translator, array, dimension));
    return value_integer(translator, count);
}

/* Checks that a value is a table, an array or a shape. Gives NULL where it never is. */
static const Value *require_container(Translator *translator, const Value *object, const char *action) {
    Kind kind = object->type.kind;
    bool is_container =
        kind == KIND_TABLE || kind == KIND_ARRAY || kind == KIND_SHAPE || kind == KIND_RECORDS;
    refuse_foreign_cdata(translator, object);
    if (kind == KIND_STRING || kind == KIND_FOREIGN)
        refuse(translator,
               "a kernel cannot %s a %s; work out what it needs before the call, and capture that", action,
               value_type_name(translator, object));
    object = require_may(translator, object, is_container ? MAY_PAYLOAD : 0, action);
    return is_container ? object : NULL;
}

const Value *index_other(Translator *translator, const Value *object, const Value *key) {
    if (value_is_string(translator, object))
        return index_string(translator, object, key);
    object = require_container(translator, object, "index");
    if (!object || key->type.kind == KIND_NONE)
        return translator->nil;
    key = string_require_known(translator, key, "index with");
    if (object->type.kind == KIND_RECORDS)
        return index_records(translator, object, key);
    if (key->type.kind == KIND_STRING && object->type.kind == KIND_ARRAY) {
        const Value *field =
            array_field(translator, object, translator->module->strings.items[key->type.capture].bytes);
        return value_or_nil(translator, field, key->has_payload, NULL);
    }
    if (!kind_is_number(key->type.kind))
        return translator->nil;
    return object->type.kind == KIND_ARRAY ? index_row(translator, object, key)
                                           : index_shape(translator, object, key);
}

/* NULL where the check always fails. */
static Node *require_index(Translator *translator, const Value *array, const Value *key) {
    if (array->type.kind != KIND_ARRAY)
        refuse_write(translator, array);
    key = require_may(translator, key, MAY_PAYLOAD, "index an array with");
    if (!translator->ir->reachable)
        return NULL;
    if (!kind_is_number(key->type.kind))
        refuse(translator, "a kernel can only assign to an array's elements; the key must be a number");
    const ElementLookup lookup = look_up_in_array(translator, array, key);
    require_inside(translator, lookup.found, lookup.miss);
    return lookup.index;
}

Node *const *locate_element(Translator *translator, const Value *object, const Value *key) {
    object = require_container(translator, object, "index");
    Node *index = object ? require_index(translator, object, key) : NULL;
    if (!index)
        return NULL;
    const Value element = row_of(object, index);
    return value_copy(translator, &element)->indices;
}

void assign_at(Translator *translator, const Value *array, Node *index, const Value *value) {
    const Value row = row_of(array, index);
    if (rank_of(translator, array) > 1) {
        assign_row(translator, value_payload(translator, row), value);
        return;
    }
    const Signature *signature = &capture_of(translator, array)->signature;
    Node *stored = (signature->traits & TRAIT_PLAIN ? storable_unasked : storable)(translator, value,
                                                                                   signature->dtype, "store");
    store_element(translator, capture_array_slot(translator, array->type.capture),
                  ir_boolean(translator->ir, true), stored, row.indices);
}

void assign_element(Translator *translator, const Value *object, const Value *key, const Value *value) {
    object = require_container(translator, object, "index");
    if (object && object->type.kind == KIND_RECORDS) {
        assign_to_records(translator, object, key, value);
        return;
    }
    Node *index = object ? require_index(translator, object, key) : NULL;
    if (index)
        assign_at(translator, object, index, value);
}

const Value *length_of_other(Translator *translator, const Value *object) {
    if (value_is_string(translator, object))
        return length_of_string(translator, object);
    object = require_container(translator, object, "get length of");
    if (!object)
        return translator->nil;
    if (object->type.kind == KIND_RECORDS)
        return length_of_records(translator, object);
    if (object->type.kind == KIND_ARRAY)
        return value_integer(translator, size_of(translator, object, 0));
    return value_whole(translator, rank_of(translator, object));
}
