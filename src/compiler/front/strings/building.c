/* Strings that are put together from values, and the pieces that the host writes them from. */
#include "compiler/front/control/flow.h"
#include "compiler/front/numbers/numbers.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/strings.h"

#include <string.h>

/* A loop has been offered unrolling by the time that its string has grown this often. */
enum { MAX_GROWTHS = 7 };
enum { MAX_TERMS = 256, MAX_PIECES = 4096 };

/* The detail of a built string. Equal ones are shared, so that strings of one form merge where paths meet. */
typedef struct StringForm {
    int count;
    const Conversion *conversions;
} StringForm;

static _Noreturn void refuse_growth(Translator *translator) {
    refuse(translator, "this string keeps growing, which would need real allocation; build a message in one "
                       "expression, or print each part");
}

StringTermList terms_of(Translator *translator, const Value *built) {
    const Object *object = object_of(translator, built);
    const StringForm *form = object->detail;
    StringTermList terms = {0};
    for (int i = 0; i < form->count; i++)
        LIST_PUSH(translator->arena, terms,
                  (StringTerm){.conversion = form->conversions[i],
                               .value = object_get(translator, object, (Key){KEY_INTEGER, i})});
    return terms;
}

/* Pieces */

static String quoted(Arena *arena, String string) {
    Text text = {.arena = arena};
    text_add(&text, "\"");
    for (size_t at = 0; at < string.size; at++) {
        const unsigned char byte = (unsigned char)string.bytes[at];
        const char next = string.bytes[at + 1];
        if (byte == '"' || byte == '\\' || byte == '\n')
            text_format(&text, "\\%c", byte);
        else if (byte < ' ' || byte == 0x7f)
            text_format(&text, "\\%.*d", next >= '0' && next <= '9' ? 3 : 1, byte);
        else
            text_add_bytes(&text, &string.bytes[at], 1);
    }
    text_add(&text, "\"");
    return (String){.bytes = text_string(&text), .size = text.size};
}

static String converted(Arena *arena, Conversion conversion, String string) {
    if (conversion.letter == 'q')
        return quoted(arena, string);
    if (conversion.has_precision && conversion.precision < string.size)
        string.size = conversion.precision;
    if (string.size >= conversion.width)
        return string;
    char *padded = memset(ARENA_NEW(arena, char, conversion.width + 1), ' ', conversion.width);
    memcpy(padded + (conversion.flags[0] == '-' ? 0 : conversion.width - string.size), string.bytes,
           string.size);
    return (String){.bytes = padded, .size = conversion.width};
}

static void add_piece(Translator *translator, PieceList *pieces, Piece piece) {
    piece.condition = ir_known(translator->ir, piece.condition);
    if (is_integer(piece.condition, 0))
        return;
    if (pieces->count == MAX_PIECES)
        refuse_growth(translator);
    if (piece.number && is_constant(piece.number)) {
        const bool is_float = type_is_float(piece.number->type);
        const Converted text =
            conversion_apply(piece.conversion, (ShownNumber){.notation = piece.notation,
                                                             .is_integer = !is_float,
                                                             .integer = piece.number->integer,
                                                             .number = piece.number->number});
        piece = (Piece){.condition = piece.condition,
                        .text = {arena_string(translator->arena, text.bytes, text.size), text.size}};
    }
    LIST_PUSH(translator->arena, *pieces, piece);
}

static Notation notation_of(const HostRules *rules, bool is_integer) {
    if (!rules->has_integers)
        return NOTATION_LUAJIT;
    if (rules->floats_read_back)
        return is_integer ? NOTATION_EXACT_INTEGER : NOTATION_EXACT_FLOAT;
    return is_integer ? NOTATION_INTEGER : NOTATION_FLOAT;
}

static void add_number(Translator *translator, PieceList *pieces, StringTerm term, Node *condition) {
    Builder *ir = translator->ir;
    const Value *value = term.value;
    const bool has_integers = translator->rules.host->has_integers;
    Piece piece = {
        .condition = condition, .number = before_widening(value->number), .conversion = term.conversion};
    if (value->type.kind == KIND_MIXED) {
        Piece whole = piece;
        whole.condition = ir_and(
            ir, condition, has_integers ? value->is_integer : mixed_is_large(translator, number_in(value)));
        whole.number = value->integer;
        whole.notation = notation_of(translator->rules.host, true);
        add_piece(translator, pieces, whole);
        piece.condition = ir_and(ir, condition, ir_not(ir, whole.condition));
    }
    piece.notation = notation_of(translator->rules.host, kind_is_integer(value->type.kind));
    add_piece(translator, pieces, piece);
}

static void add_pieces(Translator *translator, PieceList *pieces, StringTerm term, Node *condition) {
    static const char *const words[] = {[MAY_NIL] = "nil", [MAY_FALSE] = "false", [MAY_TRUE] = "true"};
    Builder *ir = translator->ir;
    const Values options = value_options(translator, term.value);
    for (int i = 0; i < options.count; i++) {
        const Value *option = options.items[i];
        Node *is_chosen = ir_and(ir, condition, option->has_payload);
        if (kind_is_number(option->type.kind)) {
            add_number(translator, pieces, (StringTerm){.conversion = term.conversion, .value = option},
                       is_chosen);
        } else if (option->type.kind == KIND_STRING) {
            const String text = translator->module->strings.items[option->type.capture];
            add_piece(
                translator, pieces,
                (Piece){.condition = is_chosen, .text = converted(translator->arena, term.conversion, text)});
        } else {
            const StringTermList inner = terms_of(translator, option);
            for (int k = 0; k < inner.count; k++)
                add_pieces(translator, pieces, inner.items[k], is_chosen);
        }
    }
    /* A Lua with integers has a "%q" that writes a literal. */
    const bool is_literal = term.conversion.letter == 'q' && translator->rules.host->has_integers;
    for (unsigned may = MAY_NIL; may < MAY_PAYLOAD; may *= 2) {
        const String word = {.bytes = words[may], .size = strlen(words[may])};
        if (term.value->type.may & may)
            add_piece(
                translator, pieces,
                (Piece){.condition = ir_and(ir, condition, value_is(translator, term.value, may)),
                        .text = is_literal ? word : converted(translator->arena, term.conversion, word)});
    }
}

PieceList pieces_of(Translator *translator, const Value *value) {
    PieceList pieces = {0};
    add_pieces(translator, &pieces, (StringTerm){.conversion = PLAIN_CONVERSION, .value = value},
               ir_boolean(translator->ir, true));
    return pieces;
}

/* Building */

static bool is_constant_term(const Value *value) {
    if (value->type.may != MAY_PAYLOAD)
        return value->type.may == MAY_NIL || value->type.may == MAY_FALSE || value->type.may == MAY_TRUE;
    if (value->type.kind == KIND_MIXED && !(is_constant(value->is_integer) && is_constant(value->integer)))
        return false;
    return value->type.kind == KIND_STRING ||
           (kind_is_number(value->type.kind) && is_constant(value->number));
}

/* The terms of a built string are spliced in, so that appending does not nest. */
static void add_term(Translator *translator, StringTermList *terms, StringTerm term) {
    const bool is_plain = conversion_is_plain(term.conversion);
    if (term.value->type.may != MAY_PAYLOAD || !value_is_built_string(translator, term.value)) {
        if (!is_plain && has_built_option(translator, term.value))
            refuse(translator,
                   "a kernel cannot pad, cut or quote a string that is built from data; use a plain %%s");
        LIST_PUSH(translator->arena, *terms, term);
        return;
    }
    StringTermList inner = terms_of(translator, term.value);
    if (!is_plain && (inner.count != 1 || !conversion_is_plain(inner.items[0].conversion) ||
                      term.conversion.letter == 'q'))
        refuse(translator,
               "a kernel cannot pad, cut or quote a string that is built from data; use a plain %%s");
    for (int i = 0; i < inner.count; i++) {
        inner.items[i].conversion = is_plain ? inner.items[i].conversion : term.conversion;
        add_term(translator, terms, inner.items[i]);
    }
}

/* What one operation has made so far, in the attempts at the loop around it. */
typedef struct StringGrowth {
    size_t size;
    const Node *loop; /* of the attempt in which that size was reached */
    int count;
} StringGrowth;

/* Each attempt at a loop that appends makes a longer string than the last, so the loop never settles. */
static void watch_growth(Translator *translator, size_t size, int what) {
    const Loop *loop = translator->loop;
    const Frame *frame = translator->frame;
    while (loop && !loop->node)
        loop = loop->outer;
    if (!loop || !frame)
        return;
    StringGrowth *growth =
        RECALL(translator, StringGrowth,
               name_within(name_within(frame->instance, frame->code, translator->attempt), what, -3));
    if (size <= growth->size)
        return;
    growth->count += growth->loop != loop->node;
    growth->size = size;
    growth->loop = loop->node;
    if (growth->count > MAX_GROWTHS)
        refuse_growth(translator);
}

static const Value *new_built_string(Translator *translator, StringTermList terms) {
    if (terms.count > MAX_TERMS)
        refuse_growth(translator);
    Conversion *conversions = ARENA_NEW(translator->arena, Conversion, terms.count);
    for (int i = 0; i < terms.count; i++)
        conversions[i] = terms.items[i].conversion;
    const Digest name = hash_bytes(name_within((Digest){0}, OBJECT_STRING, -3), conversions,
                                   (size_t)terms.count * sizeof *conversions);
    StringForm *form = RECALL(translator, StringForm, name);
    *form = (StringForm){.count = terms.count, .conversions = conversions};
    Object *object = object_new(translator, OBJECT_STRING, form);
    for (int i = 0; i < terms.count; i++)
        object_set(translator, object, (Key){KEY_INTEGER, i}, terms.items[i].value);
    const Value *string = value_of_object(translator, object);
    /* A choice nests the strings that it has, so only the pieces tell the whole size. */
    watch_growth(translator, (size_t)pieces_of(translator, string).count, KIND_OBJECT);
    return string;
}

const Value *string_build(Translator *translator, StringTermList terms) {
    StringTermList flat = {0};
    bool is_known = true;
    if (!translator->ir->reachable || translator->is_abandoned)
        return value_text(translator, "");
    for (int i = 0; i < terms.count; i++) {
        is_known = is_known && is_constant_term(terms.items[i].value);
        add_term(translator, &flat, terms.items[i]);
    }
    if (!is_known)
        return new_built_string(translator, flat);
    PieceList pieces = {0};
    Text text = {.arena = translator->arena};
    for (int i = 0; i < flat.count; i++)
        add_pieces(translator, &pieces, flat.items[i], ir_boolean(translator->ir, true));
    for (int i = 0; i < pieces.count; i++)
        text_add_bytes(&text, pieces.items[i].text.bytes, pieces.items[i].text.size);
    watch_growth(translator, text.size, KIND_STRING);
    return value_of_text(translator, &text);
}

const Value *string_of(Translator *translator, Conversion conversion, const Value *value) {
    return string_build(
        translator,
        (StringTermList){.items = &(StringTerm){.conversion = conversion, .value = value}, .count = 1});
}

const Value *string_opaque(Translator *translator, const Value *string) {
    return new_built_string(
        translator, (StringTermList){.items = &(StringTerm){.conversion = PLAIN_CONVERSION, .value = string},
                                     .count = 1});
}
