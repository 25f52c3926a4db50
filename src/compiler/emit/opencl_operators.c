/* OpenCL C takes a shift's count modulo the width, and lets an integer division by zero give some value. C
 * leaves both undefined, and no macro can change an operator. So this file finds the operands among the
 * tokens of a body, and puts macros of kernels/library/opencl_builtins.cl around them:
 *
 *     a + b << n    becomes    a + b << LUA_COUNT((a + b), (n))
 *     a * b / c     becomes    LUA_DIVIDE(/, (a * b), (c))
 *
 * Nor does C promise that `long` has 64 bits, so each way of spelling that width becomes one that does.
 *
 * No line moves. Where one of the body's own macros or types hides how far an operand reaches, the result is
 * a text that the C compiler refuses, which leaves the body to an OpenCL compiler. */
#include "compiler/emit/printer.h"

#include <string.h>

/* How tightly a binary operator binds. A token that is none has LEVEL_OPERAND. */
typedef enum Level {
    LEVEL_END, /* of an assignment's right side */
    LEVEL_LOOSE,
    LEVEL_SHIFT,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_OPERAND,
} Level;

typedef struct Token {
    const char *start;
    int length;
    int partner;                /* of a bracket; or -1 */
    int directive;              /* the `#` that starts its line; or -1 */
    const char *before, *after; /* what is added around it; or NULL */
    const char *replacement;    /* or NULL */
} Token;

typedef struct Tokens {
    Arena *arena;
    LIST(Token) list;
    LIST(int) macros, types; /* the tokens that name the body's own */
    bool has_open_macro;     /* a macro may stand for more or less than one operand */
    bool has_bare_parameter; /* a macro puts an argument next to an operator */
} Tokens;

static const char WORD_BYTES[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz0123456789";
static const char TYPE_WORDS[] =
    " bool char uchar short ushort int uint long ulong float double signed unsigned "
    "size_t ptrdiff_t intptr_t uintptr_t const volatile ";

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static const char *past_token(const char *at) {
    static const char *const long_ones[] = {
        "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++",
        "--",  "->",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##"};
    const char first = *at;
    if (is_digit(first) || (first == '.' && is_digit(at[1]))) {
        do
            at++;
        while (*at &&
               (strchr(WORD_BYTES, *at) || *at == '.' || (strchr("+-", *at) && strchr("eEpP", at[-1]))));
        return at;
    }
    if (strchr(WORD_BYTES, first))
        return at + strspn(at, WORD_BYTES);
    if (first == '"' || first == '\'') {
        for (at++; *at && *at != first && *at != '\n'; at++)
            at += *at == '\\' && at[1];
        return at + (*at == first);
    }
    for (size_t i = 0; i < sizeof long_ones / sizeof *long_ones; i++) {
        if (strncmp(at, long_ones[i], strlen(long_ones[i])) == 0)
            return at + strlen(long_ones[i]);
    }
    return at + 1;
}

/* Passes one piece of what stands between tokens, if there is any. */
static const char *past_space(const char *at) {
    if (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
        return strchr(at, '\n') + 1;
    if (strncmp(at, "//", 2) == 0)
        return at + strcspn(at, "\n");
    if (strncmp(at, "/*", 2) == 0)
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
    return strchr(" \t\r\n\f\v", *at) ? at + 1 : at;
}

static void read_tokens(Tokens *self, const char *at) {
    LIST(int) open = {0};
    int directive = -1;
    while (*at) {
        if (past_space(at) != at) {
            directive = *at == '\n' ? -1 : directive;
            at = past_space(at);
            continue;
        }
        const int index = self->list.count;
        directive = *at == '#' && directive < 0 ? index : directive;
        Token token = {
            .start = at, .length = (int)(past_token(at) - at), .partner = -1, .directive = directive};
        if (strchr("([{", *at)) {
            LIST_PUSH(self->arena, open, index);
        } else if (strchr(")]}", *at) && open.count > 0) {
            token.partner = open.items[--open.count];
            self->list.items[token.partner].partner = index;
        }
        LIST_PUSH(self->arena, self->list, token);
        at += token.length;
    }
}

/* `words` has a space on each side of each. */
static bool is_among(const Tokens *self, int i, const char *words) {
    if (i < 0 || i >= self->list.count)
        return false;
    const Token *token = &self->list.items[i];
    for (const char *at = words; at[1]; at = strchr(at + 1, ' ')) {
        if (strncmp(at + 1, token->start, (size_t)token->length) == 0 && at[1 + token->length] == ' ')
            return true;
    }
    return false;
}

static bool are_alike(const Tokens *self, int i, int j) {
    const Token *a = &self->list.items[i], *b = &self->list.items[j];
    return a->length == b->length && memcmp(a->start, b->start, (size_t)a->length) == 0;
}

static bool is_word(const Tokens *self, int i) {
    const char first = *self->list.items[i].start;
    return strchr(WORD_BYTES, first) && !is_digit(first);
}

/* Where the text that a macro stands for starts, given the `#` of its definition. */
static int replacement_of(const Tokens *self, int directive) {
    const Token *name = &self->list.items[directive + 2];
    const bool has_parameters = name->start[name->length] == '(' && name[1].partner >= 0;
    return has_parameters ? name[1].partner + 1 : directive + 3;
}

static bool is_definition(const Tokens *self, int directive) {
    return directive >= 0 && is_among(self, directive + 1, " define ") && directive + 2 < self->list.count;
}

/* Whether token `i` may be part of an expression with token `other`. */
static bool is_in_reach(const Tokens *self, int i, int other) {
    const int directive = self->list.items[other].directive;
    return i >= 0 && i < self->list.count && self->list.items[i].directive == directive &&
           (!is_definition(self, directive) || i >= replacement_of(self, directive));
}

static bool closes_head(const Tokens *self, int i) {
    return is_among(self, i, " ) ") &&
           is_among(self, self->list.items[i].partner - 1, " if while for switch ");
}

static bool closes_cast(const Tokens *self, int i) {
    const int open = self->list.items[i].partner;
    return is_among(self, i, " ) ") && (is_among(self, i - 1, TYPE_WORDS) || is_among(self, i - 1, " * ")) &&
           !is_among(self, open - 1, " sizeof ") &&
           (open < 1 || !is_word(self, open - 1) || !is_in_reach(self, open - 1, i) ||
            is_among(self, open - 1, " return else do case "));
}

static bool follows_operand(const Tokens *self, int i) {
    int last = i - 1;
    while (is_among(self, last, " ++ -- "))
        last--;
    if (!is_in_reach(self, last, i) || is_among(self, last, " return else do case sizeof "))
        return false;
    const Token *token = &self->list.items[last];
    if (*token->start == ')')
        return !closes_head(self, last) && !closes_cast(self, last);
    return strchr(WORD_BYTES, *token->start) || strchr("]'\".", *token->start);
}

static Level level_of(const Tokens *self, int i) {
    if (is_among(self, i, " ; , return else do case "))
        return LEVEL_END;
    if (is_among(self, i, " + - * & ") && !follows_operand(self, i))
        return LEVEL_OPERAND;
    if (is_among(self, i, " * / % "))
        return LEVEL_PRODUCT;
    if (is_among(self, i, " + - "))
        return LEVEL_SUM;
    if (is_among(self, i, " << >> "))
        return LEVEL_SHIFT;
    const char *loose = " < > <= >= == != & ^ | && || ? : = += -= *= /= %= &= |= ^= <<= >>= ";
    return is_among(self, i, loose) ? LEVEL_LOOSE : LEVEL_OPERAND;
}

/* The next token that is not inside this one's brackets. */
static int next_outside(const Tokens *self, int i) {
    return (self->list.items[i].partner > i ? self->list.items[i].partner : i) + 1;
}

/* The first token of the operand before an operator. It takes in operators of `least` and above. */
static int operand_start(const Tokens *self, int sign, Level least) {
    int i = sign - 1;
    while (is_in_reach(self, i, sign) && level_of(self, i) >= least && !is_among(self, i, " ( [ { } ") &&
           !closes_head(self, i))
        i = (self->list.items[i].partner >= 0 ? self->list.items[i].partner : i) - 1;
    return i + 1;
}

/* The last token of the operand that starts at `first`. */
static int operand_end(const Tokens *self, int first, int sign, Level least) {
    int i = first, questions = 0;
    while (is_in_reach(self, i, sign) && !is_among(self, i, " ) ] } ") &&
           (level_of(self, i) >= least || questions > 0)) {
        questions += is_among(self, i, " ? ") - is_among(self, i, " : ");
        if (questions < 0)
            break;
        i = next_outside(self, i);
    }
    return i - 1;
}

static bool is_macro(const Tokens *self, int i) {
    for (int macro = 0; macro < self->macros.count; macro++) {
        if (are_alike(self, i, self->macros.items[macro]))
            return true;
    }
    return false;
}

static bool is_parameter(const Tokens *self, int i) {
    const int directive = self->list.items[i].directive;
    if (!is_definition(self, directive) || !is_word(self, i))
        return false;
    for (int at = directive + 4; at < replacement_of(self, directive); at++) {
        if (are_alike(self, i, at))
            return true;
    }
    return is_among(self, i, " __VA_ARGS__ ");
}

static bool is_macro_argument(const Tokens *self, int i) {
    while (i < self->list.count && !is_among(self, i, " ) ] } "))
        i = next_outside(self, i);
    return is_among(self, i, " ) ") && self->list.items[i].partner > 0 &&
           is_macro(self, self->list.items[i].partner - 1);
}

/* After a cast to one of the body's own types, a sign would look like a binary operator. */
static bool may_follow_own_cast(const Tokens *self, int i) {
    if (i < 3 || !is_among(self, i, " + - * & ") || !is_among(self, i - 1, " ) ") ||
        !is_among(self, i - 3, " ( "))
        return false;
    for (int type = 0; type < self->types.count; type++) {
        if (are_alike(self, i - 2, self->types.items[type]))
            return true;
    }
    return false;
}

static bool is_in_conditional(const Tokens *self, int i) {
    return i >= 0 && i < self->list.count && self->list.items[i].directive >= 0 &&
           is_among(self, self->list.items[i].directive + 1, " if ifdef ifndef elif else endif ");
}

/* Whether the operation may reach further or less far than these tokens, once the preprocessor has run. */
static bool is_doubtful(const Tokens *self, int first, int last, bool assigns) {
    for (int i = first; i <= last; i = next_outside(self, i)) {
        if (is_parameter(self, i) || (self->has_open_macro && is_macro(self, i)) ||
            may_follow_own_cast(self, i))
            return true;
    }
    if (may_follow_own_cast(self, first - 1) || may_follow_own_cast(self, last + 1) ||
        (self->has_bare_parameter && is_macro_argument(self, first)))
        return true;
    if (self->list.items[first].directive >= 0)
        return !assigns && (!is_in_reach(self, first - 1, first) || !is_in_reach(self, last + 1, last));
    return (!assigns && is_in_conditional(self, first - 1)) || is_in_conditional(self, last + 1);
}

static void read_macro(Tokens *self, int directive) {
    LIST_PUSH(self->arena, self->macros, directive + 2);
    const int first = replacement_of(self, directive);
    if (!is_in_reach(self, first, directive))
        return;
    const int last = operand_end(self, first, directive, LEVEL_OPERAND);
    self->has_open_macro |= is_in_reach(self, last + 1, directive) || is_among(self, last, " + - * & ");
    for (int i = first; i <= last; i = next_outside(self, i))
        self->has_open_macro |= is_parameter(self, i);
    for (int i = first; is_in_reach(self, i, directive); i++)
        self->has_bare_parameter |=
            is_parameter(self, i) && !(is_among(self, i - 1, " ( [ , ") && is_among(self, i + 1, " ) ] , "));
}

/* Any macro may stand for a type, and so may any word of a typedef. */
static void read_definitions(Tokens *self) {
    for (int i = 0; i < self->list.count; i++) {
        if (self->list.items[i].directive == i && is_definition(self, i)) {
            read_macro(self, i);
            LIST_PUSH(self->arena, self->types, i + 2);
        }
        if (!is_among(self, i, " typedef "))
            continue;
        for (int at = i; at < self->list.count && !is_among(self, at, " ; "); at = next_outside(self, at)) {
            if (is_word(self, at) && !is_among(self, at, TYPE_WORDS))
                LIST_PUSH(self->arena, self->types, at);
        }
    }
}

/* Most counts and divisors are plain numbers, which need no guard and may be part of a constant. */
static bool is_harmless(const Tokens *self, int first, int last, bool is_shift) {
    const Token *token = &self->list.items[first];
    if (!is_shift && is_among(self, first, " sizeof "))
        return true;
    if (first != last || !(is_digit(*token->start) || *token->start == '.'))
        return false;
    const size_t digits = strspn(token->start, "0123456789");
    if (is_shift)
        return !strchr("xXbB", token->start[digits]) &&
               (digits == 1 || (digits == 2 && strncmp(token->start, "32", 2) < 0));
    return strspn(token->start, "0xXbBuUlL") < (size_t)token->length;
}

static const char *joined(Arena *arena, const char *first, const char *second) {
    return arena_format(arena, "%s%s", first ? first : "", second ? second : "");
}

/* Only the type of the left operand is needed. A shift in it changes nothing about that. */
static const char *copy_for_type(const Tokens *self, int first, int sign) {
    Text text = {.arena = self->arena};
    for (int i = first; i < sign && level_of(self, i) != LEVEL_SHIFT;) {
        for (const int end = next_outside(self, i); i < end; i++)
            text_format(&text, "%.*s ", self->list.items[i].length, self->list.items[i].start);
    }
    return text_string(&text);
}

/* Operators come from left to right. So one that starts with the same token as an earlier one lies around it,
 * and one that ends with the same token lies inside. */
static void guard(Tokens *self, int sign) {
    Token *tokens = self->list.items;
    const bool is_shift = is_among(self, sign, " << >> <<= >>= ");
    const bool assigns = tokens[sign].start[tokens[sign].length - 1] == '=';
    const Level level = is_shift ? LEVEL_SHIFT : LEVEL_PRODUCT;
    const int first = operand_start(self, sign, level);
    const int last = operand_end(self, sign + 1, sign, assigns ? LEVEL_LOOSE : (Level)(level + 1));
    if (last > sign && is_harmless(self, sign + 1, last, is_shift))
        return;
    if (first == sign || last == sign || is_doubtful(self, first, last, assigns)) {
        tokens[sign].after = " LUA_NEEDS_PARENTHESES ";
        return;
    }
    tokens[last].after = joined(self->arena, "))", tokens[last].after);
    if (is_shift) {
        tokens[sign].after =
            arena_format(self->arena, " LUA_COUNT((%s), (", copy_for_type(self, first, sign));
        return;
    }
    const char *head =
        arena_format(self->arena, " LUA_DIVIDE%s(%c, (", assigns ? "_IN_PLACE" : "", *tokens[sign].start);
    tokens[first].before = joined(self->arena, head, tokens[first].before);
    tokens[sign].replacement = "), (";
}

/* The token without the letters that make a literal long; or NULL if it has none. */
static const char *without_long_suffix(const Tokens *self, int i) {
    const Token *token = &self->list.items[i];
    int digits = token->length;
    while (digits > 0 && strchr("uUlL", token->start[digits - 1]))
        digits--;
    const char *suffix = arena_format(self->arena, "%.*s", token->length - digits, token->start + digits);
    const bool is_pasted = digits == 0 && i >= 2 && is_among(self, i - 1, " ## ") && !is_parameter(self, i);
    if (!(is_digit(*token->start) || is_pasted) || !strpbrk(suffix, "lL") ||
        strpbrk(suffix, "lL")[1] == 'L' || strstr(suffix, "ll"))
        return NULL;
    return arena_format(self->arena, "%.*s%s", digits, token->start, strpbrk(suffix, "uU") ? "U" : "");
}

static const char *with_long_formats(const Tokens *self, const Token *token) {
    Text text = {.arena = self->arena};
    for (const char *at = token->start, *end = at + token->length; at < end;) {
        const size_t flags = *at == '%' ? strspn(at + 1, "-+ #0123456789.") : 0;
        const char *letter = at + 1 + flags;
        const bool is_long = *at == '%' && *letter == 'l' && letter[1] && strchr("diouxX", letter[1]);
        const char *next = *at == '%' && *letter == '%' ? letter + 1 : letter;
        text_add_bytes(&text, at, (size_t)((next < end ? next : end) - at));
        text_add(&text, is_long ? "\" LUA_LONG_FORMAT \"" : "");
        at = next + is_long;
    }
    return text_string(&text);
}

static bool is_in_format(const Tokens *self, int i) {
    while (i >= 0 && *self->list.items[i].start == '"')
        i--;
    return is_among(self, i, " ( ") && is_among(self, i - 1, " printf ");
}

static void widen(Tokens *self, int i) {
    Token *token = &self->list.items[i];
    const char *literal = without_long_suffix(self, i);
    if (literal && is_digit(*token->start)) {
        token->replacement = arena_format(self->arena, "LUA_LONG(%s)", literal);
    } else if (literal) {
        token[-2].before = "LUA_LONG(";
        token[-1].replacement = *literal ? NULL : "";
        token->replacement = joined(self->arena, literal, ")");
    } else if (is_among(self, i, " long ") && is_among(self, i - 1, " long ")) {
        token->replacement = "";
    } else if (*token->start == '"' && is_in_format(self, i)) {
        token->replacement = with_long_formats(self, token);
    }
}

/* Gives the body with all that has been added to its tokens. */
static const char *rewritten(const Tokens *self, const char *body) {
    Text text = {.arena = self->arena};
    for (int i = 0; i < self->list.count; i++) {
        const Token *token = &self->list.items[i];
        text_add_bytes(&text, body, (size_t)(token->start - body));
        text_add(&text, token->before ? token->before : "");
        if (token->replacement)
            text_add(&text, token->replacement);
        else
            text_add_bytes(&text, token->start, (size_t)token->length);
        text_add(&text, token->after ? token->after : "");
        body = token->start + token->length;
    }
    text_add(&text, body);
    return text_string(&text);
}

static const char *widen_longs(Arena *arena, const char *body) {
    Tokens self = {.arena = arena};
    read_tokens(&self, body);
    for (int i = 0; i < self.list.count; i++)
        widen(&self, i);
    return rewritten(&self, body);
}

const char *guard_operators(Arena *arena, const char *body) {
    Tokens self = {.arena = arena};
    read_tokens(&self, body);
    read_definitions(&self);
    for (int i = 0; i < self.list.count; i++) {
        const int directive = self.list.items[i].directive;
        if (is_among(&self, i, " << >> <<= >>= / % /= %= ") &&
            (directive < 0 || is_definition(&self, directive)))
            guard(&self, i);
    }
    return widen_longs(arena, rewritten(&self, body));
}
