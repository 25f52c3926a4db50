/* Values that the function reaches from outside. Each is recorded as a path from the function, so that a
 * launch can find today's value, and check that it is still of the signature that the code was made for. */
#include "compiler/front/captured/captured.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/numbers/undecided.h"
#include "compiler/ir/inputs/derived.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_NAME = 80 };

const Capture *capture_at(const Translator *translator, int index) {
    if (is_local_array(index))
        return &translator->local_arrays.items[CAPTURE_OF_FIRST_LOCAL - index];
    return &translator->captures.items[index];
}

int capture_root(Translator *translator, Capture capture, const Captured *known) {
    const int index = translator->captures.count;
    if (index == MAX_CAPTURES)
        refuse(translator,
               "the function reaches more than %d captured values; put them in a list or an array",
               MAX_CAPTURES);
    history_recall_capture(translator->module->history, &capture);
    LIST_PUSH(translator->arena, translator->captures, capture);
    Captured captured =
        known ? *known
              : translator->host->resolve(translator->host->context, translator->captures.items, index);
    if (captured.signature.kind == CAPTURE_IRREGULAR)
        captured.problem = arena_string(translator->arena, captured.problem, strlen(captured.problem));
    translator->captures.items[index].signature = captured.signature;
    if (is_small_or_float(&captured))
        translator->captures.items[index].kinds_seen |= (uint8_t)(1U << captured.signature.kind);
    translator->captures.items[index].has_constant_key =
        captured.signature.kind == CAPTURE_TABLE &&
        (capture.step == STEP_KEY || capture_at(translator, capture.parent)->has_constant_key);
    LIST_PUSH(translator->arena, translator->captured, captured);
    LIST_PUSH(translator->arena, translator->graphs, NULL);
    return index;
}

static const char *path_name(Translator *translator, const Capture *capture) {
    const Capture *parent = capture_at(translator, capture->parent);
    switch (capture->step) {
    case STEP_FIELD:
        /* An inherited field is named as the user wrote it. */
        if (parent->step == STEP_METATABLE && strcmp(capture->field.bytes, "__index") == 0)
            return capture_at(translator, parent->parent)->name;
        if (parent->step == STEP_GLOBALS || strcmp(parent->name, "_ENV") == 0)
            return capture->field.bytes;
        return arena_format(translator->arena, "%s.%s", parent->name, capture->field.bytes);
    case STEP_MEMBER: return arena_format(translator->arena, "%s.%s", parent->name, capture->field.bytes);
    case STEP_KEY: return arena_format(translator->arena, "%s[%" PRId64 "]", parent->name, capture->key);
    case STEP_EACH: return arena_format(translator->arena, "%s[]", parent->name);
    case STEP_BOOLEAN:
        return arena_format(translator->arena, "%s[%s]", parent->name, capture->key ? "true" : "false");
    case STEP_FLOAT:
        return arena_format(translator->arena, "%s[%.14g]", parent->name, float_key(capture->key));
    case STEP_METATABLE: return arena_format(translator->arena, "getmetatable(%s)", parent->name);
    case STEP_STRING_METATABLE: return "getmetatable('')";
    case STEP_LENGTH: return arena_format(translator->arena, "#%s", parent->name);
    case STEP_FIELDS:
    case STEP_ENTRIES:
    case STEP_INDEX:
    case STEP_VARIANT:
    case STEP_KEYS:
    case STEP_IS_LIST:
    case STEP_IDENTITY:
    case STEP_PICK:
    case STEP_INTEGERS: return parent->name;
    default: return "?";
    }
}

int capture_step(Translator *translator, Capture capture) {
    const int64_t step[] = {capture.parent, capture.step, capture.key};
    const Digest key =
        hash_bytes(hash_bytes((Digest){0}, step, sizeof step), capture.field.bytes, capture.field.size);
    const int found =
        index_find_or_add(translator->arena, &translator->capture_index, key, translator->captures.count);
    if (found < translator->captures.count)
        return found;
    if (!capture.name)
        capture.name = path_name(translator, &capture);
    return capture_root(translator, capture, NULL);
}

int capture_regular(Translator *translator, Capture capture) {
    int index = capture_step(translator, capture);
    if (capture_at(translator, index)->signature.kind == CAPTURE_IRREGULAR) {
        const Capture *shown = capture_at(translator, capture.step >= STEP_EACH ? capture.parent : index);
        /* The path along linked tables may be very long. */
        refuse(translator, "a kernel cannot use '%.*s%s': %s", SHOWN_NAME, shown->name,
               strlen(shown->name) > SHOWN_NAME ? "..." : "", translator->captured.items[index].problem);
    }
    return index;
}

static int input_of(Translator *translator, InputKind kind, int capture, int dimension) {
    const Captured *captured = &translator->captured.items[capture];
    const char *name = capture_at(translator, capture)->name;
    int64_t sample = captured_input(captured, kind);
    if (kind == INPUT_KEY_COUNT || kind == INPUT_SIZE)
        sample = kind == INPUT_SIZE ? captured->shape[dimension] : captured->key_count;
    return module_input(translator->module, kind, capture, dimension, sample, name);
}

/* A number that the kernel has been fixed to is a constant. */
static Node *parameter_of(Translator *translator, Type type, int input) {
    const Input *guard = &translator->module->inputs.items[input].input;
    Node *parameter = ir_leaf(translator->ir, OP_PARAMETER, type, input);
    return guard->min == guard->max ? ir_sample(translator->ir, parameter) : parameter;
}

Node *capture_parameter(Translator *translator, InputKind kind, int capture, Type type) {
    const int input = input_of(translator, kind, capture, 0);
    translator->module->inputs.items[input].input.is_whole = !type_is_float(type);
    return parameter_of(translator, type, input);
}

static bool is_window(Translator *translator, int capture) {
    return capture_at(translator, capture)->signature.traits & TRAIT_WINDOW;
}

Node *capture_input(Translator *translator, InputKind kind, int capture, int dimension) {
    if (is_local_array(capture))
        return ir_integer(
            translator->ir, TYPE_I64,
            translator->module->arrays.items[capture_array_slot(translator, capture)].shape[dimension]);
    if (kind != INPUT_SIZE || dimension > 0 || !is_window(translator, capture))
        return parameter_of(translator, TYPE_I64, input_of(translator, kind, capture, dimension));
    const int whole = input_of(translator, INPUT_KEY_COUNT, capture, 0);
    specialize(translator->module, whole, 1, INT64_MAX, "a size became 0");
    return parameter_of(translator, TYPE_I64, whole);
}

static int find_slot(const Module *module, int capture) {
    int slot = 0;
    while (slot < module->arrays.count && module->arrays.items[slot].capture != capture)
        slot++;
    return slot;
}

static void note_layout(ArraySlot *slot, const Captured *value) {
    slot->span = value->span;
    slot->has_strides = value->strides != NULL;
    for (int dimension = 0; dimension < slot->rank && value->strides; dimension++)
        slot->strides[dimension] = value->strides[dimension];
    slot->pixel_stride = slot->rank > 1 ? slot->strides[slot->rank - 2] : 0;
}

int capture_array_slot(Translator *translator, int capture) {
    Module *module = translator->module;
    const int found = find_slot(module, capture);
    if (found < module->arrays.count)
        return found;
    ArraySlot slot = {
        .capture = capture, .dtype = DTYPE_INT32, .rank = 1, .stride = STRIDE_ONE, .name = "printed"};
    if (capture != CAPTURE_OF_PRINTS) {
        const Signature *signature = &capture_at(translator, capture)->signature;
        const Type floats =
            origin_in_table(translator, signature) == ORIGIN_PLAIN ? translator->rules.float_type : TYPE_F64;
        DType dtype = signature->dtype == DTYPE_NONE ? dtype_of_type(floats) : signature->dtype;
        if (dtype == DTYPE_FLOAT64 && !translator->task->target->has_float64)
            refuse(translator, "'%s' holds float64 numbers, and this device has none",
                   capture_at(translator, capture)->name);
        slot = (ArraySlot){.capture = capture,
                           .dtype = dtype,
                           .rank = signature->rank,
                           .stride = signature->stride,
                           .wide = signature->wide,
                           .name = capture_at(translator, capture)->name};
        note_layout(&slot, &translator->captured.items[capture]);
        if (is_window(translator, capture)) {
            (void)input_of(translator, INPUT_FIRST_KEY, capture, 0);
            (void)input_of(translator, INPUT_SIZE, capture, 0);
            (void)capture_input(translator, INPUT_SIZE, capture, 0);
        }
        /* The arrays in the job of a library kernel are its own affair. */
        const Capture *path = capture_at(translator, capture);
        slot.may_race = signature->kind == CAPTURE_ARRAY &&
                        !(translator->task->library_name && path->step == STEP_FIELD && path->parent == 1);
        slot.is_plain = signature->traits & TRAIT_PLAIN;
        slot.may_be_rounded = signature->dtype == DTYPE_NONE && dtype == DTYPE_FLOAT64;
    }
    LIST_PUSH(translator->arena, module->arrays, slot);
    return found;
}

int capture_integers_slot(Translator *translator, int capture) {
    Module *module = translator->module;
    const int floats = capture_array_slot(translator, capture);
    ArraySlot slot = module->arrays.items[floats];
    slot.capture = capture_regular(translator, (Capture){STEP_INTEGERS, capture});
    slot.dtype = DTYPE_INT64;
    slot.may_be_rounded = slot.may_race = false;
    /* It has no array until a kernel is bound, so no guard may ask for its strides. */
    slot.has_strides = false;
    const int found = find_slot(module, slot.capture);
    if (found == module->arrays.count)
        LIST_PUSH(translator->arena, module->arrays, slot);
    return found;
}

static const Value *scalar_value(Translator *translator, int capture, CaptureKind kind) {
    Builder *ir = translator->ir;
    int input = input_of(translator, INPUT_VALUE, capture, 0);
    const DType declared = capture_at(translator, capture)->signature.dtype;
    if (kind == CAPTURE_INTEGER)
        return value_integer(
            translator,
            parameter_of(translator, declared == DTYPE_NONE ? TYPE_I64 : type_of_dtype(declared), input));
    translator->module->inputs.items[input].input.is_whole = false;
    if (kind == CAPTURE_BOOLEAN) {
        Node *is_zero =
            ir_binary(ir, OP_EQUAL, parameter_of(translator, TYPE_I32, input), ir_integer(ir, TYPE_I32, 0));
        return value_boolean(translator, ir_not(ir, is_zero));
    }
    if (declared != DTYPE_NONE)
        return value_of_element(translator, parameter_of(translator, type_of_dtype(declared), input));
    return value_lua_float(translator, parameter_of(translator, TYPE_F64, input));
}

bool capture_is_picked(const Translator *translator, int capture, Node *const *indices) {
    const Signature *signature = &capture_at(translator, capture)->signature;
    bool is_picked = signature->kind != CAPTURE_ARRAY && !translator->rules.is_library &&
                     !translator->task->takes_any_number;
    for (int i = 0; i < signature->rank && is_picked; i++)
        is_picked = indices[i]->is_invariant;
    return is_picked;
}

/* Indices that are out of range may give any place, since the element is not used then. */
static Node *place_among(Translator *translator, int capture, Node *const *indices) {
    Builder *ir = translator->ir;
    while (capture_at(translator, capture)->step != STEP_EACH)
        capture = capture_at(translator, capture)->parent;
    const Capture each = *capture_at(translator, capture);
    if (each.signature.rank == 1)
        return indices[0];
    Node *row = place_among(translator, each.parent, indices);
    Node *start = ir_binary(ir, OP_MULTIPLY, row, capture_input(translator, INPUT_KEY_COUNT, capture, 0));
    return ir_binary(ir, OP_ADD, start, indices[each.signature.rank - 1]);
}

static int pick_of(Translator *translator, int capture, Node *const *indices) {
    Module *module = translator->module;
    const int place = derived_host_node(module, place_among(translator, capture, indices));
    const int pick =
        capture_regular(translator, (Capture){.step = STEP_PICK, .parent = capture, .key = place});
    translator->captured.items[pick] =
        translator->host->pick(translator->host->context, pick, module->host_samples.items[place].integer);
    return pick;
}

const Value *capture_pick(Translator *translator, int capture, Node *const *indices) {
    const int pick = pick_of(translator, capture, indices);
    return scalar_value(translator, pick, capture_at(translator, pick)->signature.kind);
}

Node *capture_load_integer(Translator *translator, int capture, Node *const *indices, Node *guard) {
    if (capture_is_picked(translator, capture, indices))
        return capture_input(translator, INPUT_VALUE, pick_of(translator, capture, indices), 0);
    return ir_convert(translator->ir, TYPE_I64,
                      load_slot(translator, capture_array_slot(translator, capture), guard, indices));
}

void refuse_if_only_translated(Translator *translator, int capture) {
    if (translator->task->takes_any_number)
        refuse(
            translator,
            "gpu.translate cannot make a plain array of '%s'; give it consecutive keys, rows of one length, "
            "and values of one type",
            capture_at(translator, capture)->name);
}

static const Value *varied_value(Translator *translator, int capture, const Value *row, Node *guard) {
    static const unsigned mays[] = {[TAG_NIL] = MAY_NIL, [TAG_FALSE] = MAY_FALSE, [TAG_TRUE] = MAY_TRUE};
    Builder *ir = translator->ir;
    const Signature signature = capture_at(translator, capture)->signature;
    refuse_if_only_translated(translator, capture);
    Node *tags = capture_load_integer(translator, capture, row->indices, guard);
    Value model = {.has_payload = ir_binary(ir, OP_LESS, ir_integer(ir, TYPE_I64, TAG_TRUE), tags),
                   .is_nil = ir_binary(ir, OP_EQUAL, tags, ir_integer(ir, TYPE_I64, TAG_NIL)),
                   .is_true = ir_binary(ir, OP_EQUAL, tags, ir_integer(ir, TYPE_I64, TAG_TRUE))};
    Values options = values_new(translator, TAG_DISTINCT + signature.distinct_count);
    options.count = 0;
    for (int tag = 0; tag < TAG_DISTINCT + signature.distinct_count; tag++) {
        if (tag < TAG_DISTINCT && !(signature.form & 1U << tag))
            continue;
        model.type.may |= tag < TAG_NUMBER ? mays[tag] : MAY_PAYLOAD;
        if (tag < TAG_NUMBER)
            continue;
        const int variant =
            capture_regular(translator, (Capture){STEP_VARIANT, .parent = capture, .key = tag});
        const Value *option = capture_value(translator, variant, row, guard);
        /* No value has this variant now, and a launch notices if one does. */
        if (option->type.kind != KIND_NONE)
            options.items[options.count++] = option_where(
                translator, option, ir_binary(ir, OP_EQUAL, tags, ir_integer(ir, TYPE_I64, tag)));
    }
    return value_with_options(translator, &model, options);
}

static const Value *unnamed_value(Translator *translator, int capture, const Value *row, Node *guard) {
    const Signature signature = capture_at(translator, capture)->signature;
    Value reference = {.type = {.kind = KIND_FOREIGN, .capture = capture}};
    switch (signature.kind) {
    case CAPTURE_NIL: return translator->nil;
    case CAPTURE_BOOLEAN:
    case CAPTURE_INTEGER:
    case CAPTURE_FLOAT:
        if (signature.rank > 0)
            return load_element(translator, capture, row->indices, guard);
        return value_of_captured_number(translator, capture,
                                        scalar_value(translator, capture, signature.kind));
    case CAPTURE_VARIED: return varied_value(translator, capture, row, guard);
    case CAPTURE_STRING: return value_string(translator, translator->captured.items[capture].string);
    case CAPTURE_CTYPE: return value_of_ctype(translator, translator->captured.items[capture].ctype);
    case CAPTURE_AGGREGATE:
    case CAPTURE_TABLE:
        reference.type.kind = signature.kind == CAPTURE_TABLE ? KIND_TABLE : KIND_AGGREGATE;
        reference.type.depth = signature.rank;
        for (int i = 0; i < signature.rank; i++)
            reference.indices[i] = row->indices[i];
        break;
    case CAPTURE_RECORDS: reference.type.kind = KIND_RECORDS; break;
    case CAPTURE_ARRAY: reference.type.kind = KIND_ARRAY; break;
    case CAPTURE_FUNCTION: reference.type.kind = KIND_FUNCTION; break;
    case CAPTURE_BUILTIN:
        reference.type = (ValueType){.kind = KIND_BUILTIN, .capture = signature.builtin};
        break;
    default: break;
    }
    return value_payload(translator, reference);
}

const Value *capture_value(Translator *translator, int capture, const Value *row, Node *guard) {
    Value *value = value_copy(translator, unnamed_value(translator, capture, row, guard));
    value->name = capture_at(translator, capture)->name;
    return value;
}

bool capture_equals(Translator *translator, int a, int b) {
    const Capture step = {.step = STEP_SAME, .parent = a > b ? a : b, .key = a > b ? b : a};
    return a == b || capture_at(translator, capture_step(translator, step))->signature.kind != CAPTURE_NIL;
}

bool capture_same(Translator *translator, int a, int b) {
    const Capture first = *capture_at(translator, a);
    const Capture second = *capture_at(translator, b);
    if (a == b || is_local_array(a) || is_local_array(b) || first.signature.kind != second.signature.kind ||
        first.signature.rank != second.signature.rank ||
        translator->captured.items[a].ctype != translator->captured.items[b].ctype)
        return a == b;
    if (signature_is_many(&first.signature) || first.signature.kind == CAPTURE_ENTRIES)
        return first.step == second.step && first.key == second.key &&
               string_equal(first.field, second.field) &&
               capture_same(translator, first.parent, second.parent);
    return translator->captured.items[a].identity == translator->captured.items[b].identity &&
           capture_equals(translator, a, b);
}

/* Its index plus one, or 0. */
static int *first_with_identity(Translator *translator, int capture) {
    return RECALL(translator, int,
                  name_within((Digest){0}, (intptr_t)translator->captured.items[capture].identity, -2));
}

int capture_original(Translator *translator, int capture) {
    if (capture_at(translator, capture)->signature.rank > 0 || translator->rules.is_library)
        return capture;
    int *first = first_with_identity(translator, capture);
    *first = *first > 0 ? *first : capture + 1;
    return capture_same(translator, *first - 1, capture) ? *first - 1 : capture;
}

const Value *value_original(Translator *translator, const Value *value) {
    if (value->type.kind != KIND_TABLE)
        return value;
    Value *original = value_copy(translator, value);
    original->type.capture = capture_original(translator, value->type.capture);
    return original;
}

bool capture_is_original(Translator *translator, int capture) {
    return capture_at(translator, capture)->signature.rank == 0 &&
           *first_with_identity(translator, capture) > 0;
}

int capture_generalize(Translator *translator, int capture) {
    if (!capture_at(translator, capture)->has_constant_key)
        return capture;
    Capture step = *capture_at(translator, capture);
    step.parent = capture_generalize(translator, step.parent);
    if (step.parent < 0)
        return -1;
    step = step.step == STEP_KEY ? (Capture){STEP_EACH, step.parent}
                                 : (Capture){step.step, step.parent, .key = step.key, .field = step.field};
    int general = capture_step(translator, step);
    return capture_at(translator, general)->signature.kind == CAPTURE_TABLE ? general : -1;
}

/* A constant key that found a table is among the keys of STEP_EACH, so these indices are in range. */
void capture_general_indices(Translator *translator, const Value *table, Node **indices) {
    Builder *ir = translator->ir;
    int given = table->type.depth;
    int general = capture_generalize(translator, table->type.capture);
    int depth = capture_at(translator, general)->signature.rank;
    for (int own = table->type.capture; depth > 0; own = capture_at(translator, own)->parent) {
        const Capture *step = capture_at(translator, own);
        if (step->step == STEP_EACH)
            indices[--depth] = table->indices[--given];
        else if (step->step == STEP_KEY)
            indices[--depth] = ir_binary(ir, OP_SUBTRACT, ir_integer(ir, TYPE_I64, step->key),
                                         capture_input(translator, INPUT_FIRST_KEY, general, 0));
        general = capture_at(translator, general)->parent;
    }
}
