/* Stores what the function returns. A number goes to an array, a list to an array with more dimensions, and a
 * record to an array for each field. Each `return` checks and converts its own values, so an error names its
 * line. */
#include "compiler/front/results.h"

#include "base/sizes.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/front/objects/objects.h"

#include <inttypes.h>
#include <string.h>

/* A returned value, or a field of one. */
typedef struct Output {
    ResultPart part;
    const char *name;
    Values values; /* by edge */
    LIST(struct Output *) fields;
    bool is_list; /* of numbers, of booleans, or of such lists with one shape */
    DType dtype;
} Output;

typedef LIST(Output *) OutputList;

typedef struct Results {
    Translator *translator;
    const Join *returns;
    int output_count;
    OutputList arrays;
    ResultParts parts;
} Results;

/* Describing */

static bool is_table_like(const Translator *translator, const Value *option) {
    return option_is_table(translator, option) || option->type.kind == KIND_ARRAY ||
           aggregate_type(translator, option);
}

/* A row of an array is returned as a list, whose length is then compiled in. */
static Values keys_of_option(Translator *translator, const Value *option) {
    if (aggregate_type(translator, option))
        return keys_of_aggregate(translator, aggregate_type(translator, option));
    if (option->type.kind != KIND_ARRAY)
        return table_keys(translator, option);
    const Value *row = value_refine(translator, option, MAY_PAYLOAD);
    const Node *length =
        fix_value(translator, as_integer(translator, number_in(length_of_other(translator, row))));
    if (!length || length->integer > MAX_FIELDS)
        refuse(translator, "a kernel can return at most %d numbers in lists and records", MAX_FIELDS);
    Values keys = values_new(translator, (int)length->integer);
    for (int i = 0; i < keys.count; i++)
        keys.items[i] = value_whole(translator, i + 1);
    return keys;
}

/* It makes no check, since the edge's path must go on until all its values are converted. */
static const Value *field_of(Translator *translator, const Value *value, const Value *key) {
    const Values options = value_options(translator, value);
    if (value_is_table(translator, value) || aggregate_type(translator, value))
        return table_get(translator, value, key);
    CaseList cases = {0};
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        const Value *field = option->type.kind == KIND_ARRAY ? index_row(translator, option, key)
                                                             : table_get(translator, option, key);
        LIST_PUSH(translator->arena, cases, (Case){option->has_payload, field});
    }
    return cases.count > 0 ? value_select(translator, cases.items, cases.count) : translator->nothing;
}

static ResultPart part_at(Translator *translator, const Value *key) {
    const String *field = value_known_string(translator, key);
    if (field)
        return (ResultPart){.field = *field};
    Node *is_exact = NULL;
    const Node *integer = key->number ? try_integer(translator, number_in(key), &is_exact) : NULL;
    if (!integer || !is_integer(is_exact, 1))
        refuse(translator, "the keys of a returned table must be strings or integers");
    return (ResultPart){.key = integer->integer};
}

static Output *describe(Results *results, ResultPart part, const char *name, Values values, int depth);

/* Many class libraries give each object a field that is its metatable, or a table that holds that. It is no
 * data, so it is kept by reference. Gives its capture, or -1. */
static int class_in_field(Translator *translator, const Output *record, Values values) {
    const ValueType type = type_of_values(translator, values, &(bool){false});
    if (record->part.capture < 0 || type.kind != KIND_TABLE || type.may != MAY_PAYLOAD)
        return -1;
    const Value *table = value_original(translator, value_payload(translator, (Value){.type = type}));
    if (table->type.depth > 0)
        return -1;
    if (capture_equals(translator, table->type.capture, record->part.capture))
        return table->type.capture;
    const Values keys = table_keys(translator, table);
    for (int i = 0; i < keys.count; i++) {
        const Value *held = value_known_string(translator, keys.items[i])
                                ? table_get(translator, table, keys.items[i])
                                : NULL;
        if (held && held->type.kind == KIND_TABLE &&
            capture_equals(translator, held->type.capture, record->part.capture))
            return table->type.capture;
    }
    return -1;
}

static void add_field(Results *results, Output *output, const Value *key, int depth) {
    Translator *translator = results->translator;
    const ResultPart part = part_at(translator, key);
    for (int i = 0; i < output->fields.count; i++) {
        const ResultPart *other = &output->fields.items[i]->part;
        if (other->key == part.key && other->field.bytes == part.field.bytes)
            return;
    }
    const Values values = values_new(translator, output->values.count);
    for (int edge = 0; edge < values.count; edge++) {
        join_resume(translator, results->returns, edge);
        values.items[edge] = field_of(translator, output->values.items[edge], key);
        /* A nested record of gpu.records is a new object, whose cells the edge must keep. */
        results->returns->edges.items[edge].store = store_save(translator);
    }
    const char *name = part.field.bytes
                           ? arena_format(translator->arena, "%s.%s", output->name, part.field.bytes)
                           : arena_format(translator->arena, "%s[%" PRId64 "]", output->name, part.key);
    const int class = class_in_field(translator, output, values);
    Output *field = describe(results, part, name, class < 0 ? values : (Values){0}, depth + 1);
    if (class >= 0) {
        field->values = values;
        field->part.kind = PART_CLASS;
        field->part.capture = class;
    }
    LIST_PUSH(translator->arena, output->fields, field);
}

static int class_of(Translator *translator, const Value *option) {
    const Value *metatable =
        value_narrow(translator, metatable_of(translator, value_refine(translator, option, MAY_PAYLOAD)));
    if (metatable->type.may == MAY_NIL)
        return -1;
    return metatable->type.may == MAY_PAYLOAD && metatable->type.kind == KIND_TABLE &&
                   metatable->type.depth == 0
               ? metatable->type.capture
               : -2;
}

static bool field_precedes(const ResultPart *a, const ResultPart *b) {
    if (!a->field.bytes || !b->field.bytes)
        return a->field.bytes ? false : b->field.bytes || a->key < b->key;
    const int order =
        memcmp(a->field.bytes, b->field.bytes, a->field.size < b->field.size ? a->field.size : b->field.size);
    return order < 0 || (order == 0 && a->field.size < b->field.size);
}

/* The order of a captured table's keys differs between its copies, and between processes. The parts of a
 * group's launch must agree on which array is which. */
static void sort_fields(Output *output) {
    Output **fields = output->fields.items;
    for (int i = 1; i < output->fields.count; i++) {
        Output *field = fields[i];
        int place = i;
        for (; place > 0 && field_precedes(&field->part, &fields[place - 1]->part); place--)
            fields[place] = fields[place - 1];
        fields[place] = field;
    }
}

static void describe_table(Results *results, Output *output, int depth) {
    Translator *translator = results->translator;
    if (depth == MAX_RANK)
        refuse(translator, "a returned table may be nested at most %d deep, and cannot hold itself",
               MAX_RANK);
    bool has_class = false;
    for (int edge = 0; edge < output->values.count; edge++) {
        const Values options = value_options(translator, output->values.items[edge]);
        for (int i = 0; i < options.count; i++) {
            join_resume(translator, results->returns, edge);
            if (!is_table_like(translator, options.items[i]))
                refuse(translator, "%s is a table on some paths and a %s on others; return one kind of value",
                       output->name, value_type_name(translator, options.items[i]));
            const CType *aggregate = aggregate_type(translator, options.items[i]);
            const int class = aggregate ? -1 : class_of(translator, options.items[i]);
            const int ctype = aggregate ? aggregate->id : 0;
            if (has_class && ctype != output->part.ctype)
                refuse(translator, "%s must be cdata of one type on every path, or on none", output->name);
            if (class < -1 || (has_class && class != output->part.capture))
                refuse(translator,
                       "%s must have the same metatable on every path, and one that is made outside the "
                       "function",
                       output->name);
            has_class = true;
            output->part.capture = class;
            output->part.ctype = ctype;
            const Values keys = keys_of_option(translator, options.items[i]);
            for (int k = 0; k < keys.count; k++)
                add_field(results, output, keys.items[k], depth);
        }
    }
    sort_fields(output);
    output->part.kind = PART_RECORD;
    output->part.field_count = output->fields.count;
}

static ValueType type_of_output(Translator *translator, const Output *output) {
    return type_of_values(translator, output->values, &(bool){false});
}

static bool holds_booleans(Translator *translator, const Output *output) {
    while (output->fields.count > 0)
        output = output->fields.items[0];
    const ValueType type = type_of_output(translator, output);
    return type.kind == KIND_NONE && type.may & MAY_BOOLEAN;
}

static void find_list(Translator *translator, Output *output) {
    const Output *first = output->fields.count > 0 ? output->fields.items[0] : NULL;
    output->is_list = first && output->part.capture < 0 && output->part.ctype == 0;
    for (int i = 0; i < output->fields.count && output->is_list; i++) {
        const Output *field = output->fields.items[i];
        output->is_list =
            !field->part.field.bytes && field->part.key >= 1 && field->part.key <= output->fields.count &&
            (field->is_list || field->part.kind == PART_ARRAY) && field->part.rank == first->part.rank &&
            memcmp(field->part.shape, first->part.shape, sizeof first->part.shape) == 0 &&
            holds_booleans(translator, field) == holds_booleans(translator, first);
    }
    if (!output->is_list)
        return;
    output->part.rank = first->part.rank + 1;
    output->part.shape[0] = output->fields.count;
    memcpy(output->part.shape + 1, first->part.shape, (size_t)first->part.rank * sizeof(int64_t));
}

static Output *describe(Results *results, ResultPart part, const char *name, Values values, int depth) {
    Translator *translator = results->translator;
    Output *output = ARENA_NEW(translator->arena, Output, 1);
    *output = (Output){.part = part, .name = name, .values = values};
    if (++results->output_count > 2 * MAX_FIELDS)
        refuse(translator, "a kernel can return at most %d numbers in lists and records", MAX_FIELDS);
    const ValueType type = type_of_output(translator, output);
    bool has_table = false;
    for (int i = 0; i < type_option_count(type); i++)
        has_table = has_table || is_table_like(translator, &(Value){.type = type_option(type, i)});
    const bool is_function = type.kind == KIND_FUNCTION || type.kind == KIND_BUILTIN;
    if (has_table && !translator->task->library_name) {
        describe_table(results, output, depth);
        find_list(translator, output);
    } else if (depth > 0 && type.may == MAY_PAYLOAD && type.kind == KIND_STRING) {
        output->part.kind = PART_STRING;
        output->part.string = translator->module->strings.items[type.capture];
    } else if (depth > 0 && type.may == MAY_PAYLOAD && type.kind == KIND_FUNCTION) {
        output->part.kind = PART_CAPTURE;
        output->part.capture = type.capture;
    } else if (depth > 0 && type.kind != KIND_NONE && (is_function || !kind_is_number(type.kind))) {
        refuse(translator,
               "%s cannot be kept in an array: only numbers and booleans may differ between records", name);
    }
    return output;
}

/* Choosing the arrays */

/* The numbers of a list, in the order of the array's elements. */
static void list_leaves(Translator *translator, Output *output, OutputList *leaves) {
    if (output->fields.count == 0)
        LIST_PUSH(translator->arena, *leaves, output);
    for (int key = 1; key <= output->fields.count; key++) {
        int place = 0;
        while (output->fields.items[place]->part.key != key)
            place++;
        list_leaves(translator, output->fields.items[place], leaves);
    }
}

static DType natural_dtype(Translator *translator, Output *output) {
    const Task *task = translator->task;
    OutputList leaves = {0};
    list_leaves(translator, output, &leaves);
    const int edge_count = output->values.count;
    Values all = values_new(translator, leaves.count * edge_count);
    for (int leaf = 0; leaf < leaves.count; leaf++) {
        for (int edge = 0; edge < edge_count; edge++)
            all.items[leaf * edge_count + edge] = leaves.items[leaf]->values.items[edge];
    }
    for (int i = 0; i < all.count; i++)
        decide(all.items[i]);
    ValueType type = type_of_values(translator, all, &(bool){false});
    translator->needs_exact_kinds |= type.kind != KIND_NONE && type.may & MAY_BOOLEAN;
    for (int i = 0; i < type.option_count; i++)
        type = kind_is_number(type.options[i].kind) ? type_option(type, i) : type;
    translator->needs_exact_kinds |=
        type.follows_captures && (translator->rules.host->has_integers || task->results_are_copied ||
                                  (type.number_type == TYPE_F32 && task->float_dtype != DTYPE_FLOAT32));
    if (type.kind == KIND_NONE && type.may & MAY_BOOLEAN)
        return DTYPE_BOOL;
    if (kind_is_integer(type.kind) && translator->rules.host->has_integers)
        return DTYPE_INT64;
    if (kind_is_integer(type.kind) && task->results_are_copied)
        return task->target->has_float64 ? DTYPE_FLOAT64 : DTYPE_INT64;
    return task->has_float_option && !task->results_are_copied ? task->float_dtype
                                                               : float_dtype_of(translator, type);
}

/* A list within a record is one more record, whose keys are integers. `asked` may be DTYPE_NONE. */
static void add_parts(Results *results, Output *output, DType asked, bool is_field) {
    Translator *translator = results->translator;
    const bool is_array = output->part.kind == PART_ARRAY || (output->is_list && !is_field);
    ResultPart part = output->part;
    part.kind = is_array ? PART_ARRAY : part.kind;
    LIST_PUSH(translator->arena, results->parts, part);
    if (is_array) {
        output->dtype = is_field && holds_booleans(translator, output) ? DTYPE_NONE : asked;
        LIST_PUSH(translator->arena, results->arrays, output);
        return;
    }
    if (translator->task->outs)
        refuse(translator, "the function returns a record, so the option 'out' must be gpu.records");
    for (int i = 0; i < output->fields.count; i++)
        add_parts(results, output->fields.items[i], asked, true);
}

/* Storing */

static void require_tables(Translator *translator, const Output *output, int edge) {
    const Value *value = output->values.items[edge];
    if (output->part.kind == PART_RECORD && value->type.may != 0)
        require_may(translator, value, MAY_PAYLOAD, "return");
    for (int i = 0; i < output->fields.count; i++)
        require_tables(translator, output->fields.items[i], edge);
}

static void convert(Translator *translator, Output *output, DType dtype, int edge, NodeList *stored) {
    OutputList leaves = {0};
    list_leaves(translator, output, &leaves);
    for (int i = 0; i < leaves.count; i++) {
        Value *value = value_copy(translator, leaves.items[i]->values.items[edge]);
        value->name = leaves.count > 1 || strchr(output->name, '.') ? leaves.items[i]->name : value->name;
        Node *node = (output->dtype == DTYPE_NONE ? storable_unasked : storable)(
            translator, value->type.may == 0 ? translator->nil : value, dtype, "return");
        LIST_PUSH(translator->arena, *stored, node);
    }
}

/* An out has the launch's dimensions, and then the list's. */
static void require_fit(Translator *translator, int capture, const Output *output) {
    const Task *task = translator->task;
    const Captured *out = &translator->captured.items[capture];
    bool fits = out->signature.rank == task->rank + output->part.rank;
    for (int i = 0; i < output->part.rank && fits; i++) {
        const Node *size =
            fix_value(translator, capture_input(translator, INPUT_SIZE, capture, task->rank + i));
        fits = size && size->integer == output->part.shape[i];
    }
    if (fits)
        return;
    Text sizes = {.arena = translator->arena};
    for (int i = 0; i < output->part.rank; i++)
        text_format(&sizes, "%s%" PRId64, i == 0 ? "and then " : ", ", output->part.shape[i]);
    refuse(translator, "the option 'out' must have the shape of the launch %s for what the function returns",
           output->part.rank > 0 ? text_string(&sizes) : "alone");
}

/* Results are captures too, after all the others. A new array for lists is seen as a vector, whose offsets
 * then need no strides. */
static int add_result(Translator *translator, int index, const Output *output, DType dtype) {
    const Task *task = translator->task;
    const int64_t size = product_of(output->part.rank, output->part.shape);
    const bool is_wide =
        task->has_wide_room || product_of(task->rank, task->extents) > ((int64_t)1 << 30) / size;
    Captured result = {.signature = {CAPTURE_ARRAY, dtype, output->part.rank > 0 ? 1 : task->rank, STRIDE_ONE,
                                     .wide = is_wide}};
    int64_t *strides = ARENA_NEW(translator->arena, int64_t, MAX_RANK);
    for (int i = 0; i < result.signature.rank; i++)
        strides[i] = product_of(result.signature.rank - i - 1, task->extents + i + 1);
    result.strides = task->has_room ? strides : NULL;
    if (task->outs)
        result = task->outs[index];
    else if (size > 1 && !is_wide)
        specialize(translator->module, module_input(translator->module, INPUT_COUNT, 0, 0, 0, NULL), 0,
                   ((int64_t)1 << 30) / size, "its result grew past 2^30 elements");
    const char *name = index == 0 ? "result" : arena_format(translator->arena, "result%d", index + 1);
    const int capture = capture_root(translator, (Capture){STEP_ROOT, .name = name}, &result);
    if (task->outs)
        require_fit(translator, capture, output);
    const int slot = capture_array_slot(translator, capture);
    translator->module->arrays.items[slot].is_result = true;
    translator->module->arrays.items[slot].may_race = false;
    translator->module->arrays.items[slot].is_new = !task->outs && !task->has_room;
    return slot;
}

static void store_array(Translator *translator, int slot, const ResultPart *part, Node *const *element,
                        Node *const *stored) {
    const Task *task = translator->task;
    Builder *ir = translator->ir;
    const int64_t size = product_of(part->rank, part->shape);
    Node *indices[MAX_RANK];
    for (int64_t place = 0; place < size; place++) {
        memcpy(indices, element, (size_t)task->rank * sizeof(Node *));
        if (part->rank > 0 && !task->outs) {
            Node *first = ir_binary(ir, OP_MULTIPLY, ir_leaf(ir, OP_ELEMENT, TYPE_I64, 0),
                                    ir_integer(ir, TYPE_I64, size));
            indices[0] = ir_binary(ir, OP_ADD, first, ir_integer(ir, TYPE_I64, place));
        }
        for (int64_t i = part->rank - 1, left = place; i >= 0 && task->outs; left /= part->shape[i--])
            indices[task->rank + i] = ir_integer(ir, TYPE_I64, left % part->shape[i]);
        store_element(translator, slot, ir_boolean(ir, true), stored[place], indices);
    }
}

static OutputList describe_all(Results *results) {
    Translator *translator = results->translator;
    const Task *task = translator->task;
    const int edge_count = results->returns->block->region->jumps.count,
              returned = join_count(results->returns);
    const int described = task->one_for_all ? 0 : task->result_count;
    const int count = returned > 0 ? returned : described > 0 ? described : 1;
    if (returned == 0 && edge_count > 0 && task->needs_values)
        refuse(translator, "the function returns no value");
    if (described > 0 && count != described)
        refuse(translator, "the function returns %d value%s, but the option 'out' or 'dtype' lists %d", count,
               count == 1 ? "" : "s", described);
    OutputList outputs = {0};
    for (int i = 0; i < count && i <= MAX_RESULTS; i++) {
        const Values values = values_new(translator, edge_count);
        for (int edge = 0; edge < edge_count; edge++)
            values.items[edge] = values_at(translator, results->returns->edges.items[edge].values, i);
        const char *name = count == 1 ? "result" : arena_format(translator->arena, "result%d", i + 1);
        Output *output = describe(results, (ResultPart){.capture = -1}, name, values, 0);
        LIST_PUSH(translator->arena, outputs, output);
        add_parts(results, output,
                  task->one_for_all || i < described ? task->dtypes[task->one_for_all ? 0 : i] : DTYPE_NONE,
                  false);
    }
    if (results->arrays.count > MAX_RESULTS)
        refuse(translator, "a kernel can return at most %d values, of which a record has one for each field",
               MAX_RESULTS);
    if (results->arrays.count == 0)
        refuse(translator, "the function returns no value that an array could hold");
    if (results->output_count > count && task->takes_any_number)
        refuse(translator, "gpu.translate cannot describe a returned table; return its fields");
    return outputs;
}

void store_results(Translator *translator, const Join *returns, Node *const *element,
                   Translation *translation) {
    Builder *ir = translator->ir;
    const NodeList *jumps = &returns->block->region->jumps;
    Results results = {.translator = translator, .returns = returns};
    const OutputList outputs = describe_all(&results);
    DType dtypes[MAX_RESULTS];
    for (int i = 0; i < results.arrays.count; i++) {
        Output *output = results.arrays.items[i];
        dtypes[i] = output->dtype == DTYPE_NONE ? natural_dtype(translator, output) : output->dtype;
        /* One part of a table may hold only integers, where the whole has floats too. */
        if (translator->task->has_room && translator->task->result_count == 0)
            dtypes[i] = translator->task->dtypes[i];
    }
    NodeList stored = {0};
    for (int edge = 0; edge < jumps->count; edge++) {
        join_resume(translator, returns, edge);
        stored.count = 0;
        for (int i = 0; i < outputs.count; i++)
            require_tables(translator, outputs.items[i], edge);
        for (int i = 0; i < results.arrays.count; i++)
            convert(translator, results.arrays.items[i], dtypes[i], edge, &stored);
        ir_set_operands(ir, jumps->items[edge], stored.items, stored.count);
    }
    translator->has_results = true;
    const bool returns_ever = ir_settle_block(ir, returns->block, stored.items, stored.count);
    for (int i = 0, next = 0; i < results.arrays.count; i++) {
        const Output *output = results.arrays.items[i];
        const int slot = add_result(translator, i, output, dtypes[i]);
        if (returns_ever && next < stored.count)
            store_array(translator, slot, &output->part, element, stored.items + next);
        next += (int)product_of(output->part.rank, output->part.shape);
    }
    translation->result_count = results.arrays.count;
    translation->parts = results.output_count > outputs.count ? results.parts : (ResultParts){0};
}
