/* The functions that work on tables: the raw ones, metatables, iteration, and the `table` library. */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/captured/captured.h"
#include "compiler/front/ffi/ffi.h"
#include "compiler/front/frame.h"
#include "compiler/front/objects/objects.h"
#include "compiler/front/strings/strings.h"

static const Value *table_argument(const BuiltinCall *call) {
    const char *action = arena_format(call->translator->arena, "call '%s' with", call->builtin->name);
    return require_table(call->translator, call_argument(call, 0), action);
}

static Values translate_rawget(const BuiltinCall *call) {
    return call_result(call, table_get(call->translator, table_argument(call), call_argument(call, 1)));
}

static Values translate_rawset(const BuiltinCall *call) {
    const Value *table = table_argument(call);
    table_set(call->translator, table, call_argument(call, 1), call_argument(call, 2));
    return call_result(call, table);
}

/* Each read of a nested aggregate makes a new reference, which a kernel does not keep track of. */
static Values translate_rawequal(const BuiltinCall *call) {
    if (may_be_cdata(call->translator, call_argument(call, 0)) &&
        may_be_cdata(call->translator, call_argument(call, 1)))
        refuse(call->translator, "a kernel cannot compare cdata with rawequal; use ==");
    Node *is_equal =
        apply_test(call->translator, OPERATOR_EQUAL, call_argument(call, 0), call_argument(call, 1));
    return call_result(call, value_boolean(call->translator, is_equal));
}

static Values translate_rawlen(const BuiltinCall *call) {
    if (value_is_string(call->translator, call_argument(call, 0)))
        return call_result(call, length_of(call->translator, call_argument(call, 0)));
    return call_result(call, table_length(call->translator, table_argument(call)));
}

static Values translate_getmetatable(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Values options = value_options(translator, call_argument(call, 0));
    for (int i = 0; i < options.count; i++) {
        const Kind kind = options.items[i]->type.kind;
        if (value_is_string(translator, options.items[i]) || kind == KIND_ARRAY || kind == KIND_SHAPE ||
            kind == KIND_FOREIGN)
            refuse(translator, "a kernel cannot get the metatable of a %s",
                   value_type_name(translator, options.items[i]));
    }
    const Value *mask = metamethod_of(translator, call_argument(call, 0), "__metatable");
    if (may_be_cdata(translator, call_argument(call, 0)))
        mask = value_either(translator, value_has_type(translator, call_argument(call, 0), "cdata"),
                            value_text(translator, "ffi"), mask);
    return call_result(call, value_either(translator, mask->is_nil,
                                          metatable_of(translator, call_argument(call, 0)),
                                          value_refine(translator, mask, ~(unsigned)MAY_NIL)));
}

/* A finalizer would run later, and a weak field might vanish, neither of which a kernel can do. */
static Values translate_setmetatable(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *table = table_argument(call), *metatable = call_argument(call, 1);
    Node *is_table = value_has_type(translator, metatable, "table");
    require(translator,
            ir_and(call->ir, ir_boolean(call->ir, call->arguments.count >= 2),
                   ir_or(call->ir, metatable->is_nil, is_table)),
            "bad argument #2 to 'setmetatable' (nil or table expected)");
    require(translator, metamethod_of(translator, table, "__metatable")->is_nil,
            "cannot change a protected metatable");
    metatable = value_or_nil(translator, only_tables(translator, metatable), is_table, NULL);
    table_set_metatable(translator, table, metatable);
    return call_result(call, table);
}

/* Iteration */

/* Exactly that many, with nil for those that are missing. */
static Values adjusted(Translator *translator, Values values, int count) {
    Values results = values_new(translator, count);
    for (int i = 0; i < count; i++)
        results.items[i] = values_at(translator, values, i);
    return results;
}

/* Gives false if the table has no such metamethod. Cdata can have one in any build, and needs it. */
static bool iterate_by_event(const BuiltinCall *call, const char *event, bool serves_tables,
                             Values *results) {
    Translator *translator = call->translator;
    const Value *subject = call_argument(call, 0);
    if (may_be_cdata(translator, subject) && (!aggregate_type(translator, subject) ||
                                              metamethod_of(translator, subject, event)->type.may == MAY_NIL))
        require(translator, ir_not(call->ir, value_has_type(translator, subject, "cdata")),
                arena_format(translator->arena, "the cdata has no '%s' metamethod", event));
    if (!serves_tables && !aggregate_type(translator, subject))
        return false;
    const Value *handler = metamethod_of(translator, call_argument(call, 0), event);
    if (handler->type.may == MAY_NIL)
        return false;
    *results = call_value(translator, handler, call_result(call, call_argument(call, 0)));
    return true;
}

static Values translate_ipairs(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Values results;
    if (iterate_by_event(call, "__ipairs", translator->rules.host->has_ipairs_event, &results))
        return adjusted(translator, results, 3);
    if (translator->rules.host->ipairs_is_raw)
        require(translator, ir_not(call->ir, value_has_type(translator, call_argument(call, 0), "string")),
                "bad argument #1 to 'ipairs' (table expected, got string)");
    return VALUES(translator, value_builtin(translator, "(ipairs iterator)"), call_argument(call, 0),
                  value_whole(translator, 0));
}

/* A loop that is being written out must end by constants, so the length of the rows is compiled in. */
static void fix_end_of_row(Translator *translator, const Value *list, const Value *key) {
    const Values options = value_options(translator, list);
    for (int i = 0; i < options.count; i++) {
        const Value *row = value_refine(translator, options.items[i], MAY_PAYLOAD);
        if (row->type.kind == KIND_ARRAY)
            fix_and_restart(translator, length_of_other(translator, row)->number);
        else if (row->type.kind == KIND_TABLE)
            fix_and_restart(translator, value_is(translator, table_get(translator, row, key), ~MAY_NIL));
    }
}

static Values translate_ipairs_iterator(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const Value *list = call_argument(call, 0);
    const Value *key =
        apply_binary(translator, OPERATOR_ADD, call_argument(call, 1), value_whole(translator, 1));
    const Value *value = translator->rules.host->ipairs_is_raw && value_is_table(translator, list)
                             ? table_get(translator, table_argument(call), key)
                             : index_value(translator, list, key);
    Node *goes_on = value_is(translator, value, ~MAY_NIL);
    const Values results = call_results(call, value_or_nil(translator, key, goes_on, NULL), value);
    if (!translator->frame || !frame_code(translator->frame)->iterates) {
        Node *at_end = ir_integer(call->ir, TYPE_I64, !translator->rules.host->ipairs_ends_with_nothing);
        return values_counted(results,
                              ir_select(call->ir, goes_on, ir_integer(call->ir, TYPE_I64, 2), at_end));
    }
    if (is_constant(key->number))
        fix_end_of_row(translator, list, key);
    return results;
}

/* Whether the call's results go straight to a generic `for`, where no code can look at them. */
static bool starts_loop(const Translator *translator) {
    if (!translator->frame || frame_code(translator->frame)->opcode != CODE_CALL)
        return false;
    const Code *call = frame_code(translator->frame), *next = call + 1;
    const Prototype *prototype = translator->frame->prototype;
    if (call->results < 3 || !code_jumps(next))
        return false;
    next = &prototype->codes.items[next->jump];
    return next->iterates && next->a.index == call->target;
}

/* control/unrolling.c writes out a loop over `next`, which would tie a kernel to the length of a captured
 * list. */
static Values translate_pairs(const BuiltinCall *call) {
    Translator *translator = call->translator;
    const int count = translator->rules.host->pairs_has_closing_value ? 4 : 3;
    Values results;
    if (iterate_by_event(call, "__pairs", translator->rules.host->has_pairs_event, &results))
        return adjusted(translator, results, count);
    const Value *table = table_argument(call);
    if (starts_loop(translator) && is_captured_list(translator, table))
        return VALUES(translator, value_builtin(translator, "(ipairs iterator)"), table,
                      value_whole(translator, 0));
    return adjusted(translator, VALUES(translator, value_builtin(translator, "next"), table), count);
}

static Values translate_next(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Value *table = table_argument(call), *previous = call_argument(call, 1);
    const Values keys = table_keys(translator, table);
    Case *found_keys = ARENA_NEW(translator->arena, Case, keys.count);
    Case *found_values = ARENA_NEW(translator->arena, Case, keys.count);
    Node *is_passed = previous->is_nil, *is_found = ir_boolean(ir, false);
    for (int i = 0; i < keys.count; i++) {
        const Value *value = table_get(translator, table, keys.items[i]);
        Node *is_next =
            ir_and(ir, ir_and(ir, is_passed, ir_not(ir, is_found)), value_is(translator, value, ~MAY_NIL));
        found_keys[i] = (Case){is_next, keys.items[i]};
        found_values[i] = (Case){is_next, value};
        is_found = ir_or(ir, is_found, is_next);
        is_passed = ir_or(ir, is_passed, apply_test(translator, OPERATOR_EQUAL, previous, keys.items[i]));
    }
    raise_unless(translator, is_passed,
                 "'next' cannot go on from a key that the table does not have; use pairs", NULL);
    Values results = call_results(
        call, value_or_nil(translator, value_select(translator, found_keys, keys.count), is_found, NULL),
        value_or_nil(translator, value_select(translator, found_values, keys.count), is_found, NULL));
    Node *given = ir_select(ir, is_found, ir_integer(ir, TYPE_I64, 2), ir_integer(ir, TYPE_I64, 1));
    return values_counted(results, given);
}

/* The table library */

static Node *position_argument(const BuiltinCall *call, int index, Node *otherwise) {
    Translator *translator = call->translator;
    const Value *given = call_argument(call, index);
    if (otherwise)
        given = value_either(translator, given->is_nil, value_integer(translator, otherwise),
                             value_refine(translator, given, ~(unsigned)MAY_NIL));
    return as_integer(
        translator,
        number_of(translator, given, arena_format(translator->arena, "call '%s' with", call->builtin->name)));
}

const Value *list_argument(const BuiltinCall *call, Node **length) {
    Translator *translator = call->translator;
    const Value *list = table_argument(call);
    table_require_own(translator, list);
    if (!translator->rules.host->table_library_is_raw &&
        metamethod_of(translator, list, "__len")->type.may != MAY_NIL)
        refuse(translator, "a kernel cannot call '%s' on a table that has __len; move its elements in a loop",
               call->builtin->name);
    *length = as_integer(translator, number_in(table_length(translator, list)));
    return list;
}

static Node *is_between(Builder *ir, Node *first, Node *number, Node *last) {
    return ir_and(ir, ir_binary(ir, OP_LESS_EQUAL, first, number),
                  ir_binary(ir, OP_LESS_EQUAL, number, last));
}

static Node *plus(Builder *ir, Node *number, int64_t step) {
    return ir_binary(ir, OP_ADD, number, ir_integer(ir, TYPE_I64, step));
}

/* The greatest that a position may be, if it comes from the list's length. A length is a selection among
 * constants, so its estimate needs no check. After `if #t < 4`, that keeps a loop from adding fields without
 * end. */
static int last_position(Translator *translator, const Value *list, const Node *position) {
    return (int)fmax(fmin(table_keys(translator, list).count + 1, estimate_of(translator, position).most), 0);
}

/* Each element from `first` to `last` takes the value that its neighbour on that side had. */
static void shift(const BuiltinCall *call, const Value *list, Node *first, Node *last, int side) {
    Translator *translator = call->translator;
    const int count = last_position(translator, list, last);
    for (int i = 1; i <= count; i++) {
        const Key key = {KEY_INTEGER, side < 0 ? count + 1 - i : i};
        Node *moves = is_between(call->ir, first, ir_integer(call->ir, TYPE_I64, key.bits), last);
        const Value *moved = table_field(translator, list, (Key){KEY_INTEGER, key.bits + side});
        if (!is_integer(moves, 0) && key.bits + side > 0)
            table_write(translator, list, key, moved, moves);
    }
}

static Values translate_insert(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    Node *length, *one = ir_integer(ir, TYPE_I64, 1);
    const Value *list = list_argument(call, &length);
    const int count = call_count(call);
    require(translator, ir_boolean(ir, count == 2 || count == 3), "wrong number of arguments to 'insert'");
    Node *end = plus(ir, length, 1), *position = count == 3 ? position_argument(call, 1, NULL) : end;
    const Value *value = call_argument(call, count - 1);
    if (!ir->reachable)
        return (Values){0};
    if (count == 2 && !translator->rules.host->table_library_is_raw) {
        assign_value(translator, list, value_integer(translator, end), value);
        return (Values){0};
    }
    if (!translator->rules.host->table_library_is_raw &&
        metamethod_of(translator, list, "__newindex")->type.may != MAY_NIL)
        refuse(translator,
               "a kernel cannot call 'insert' on a table that has __newindex; move its elements in a loop");
    if (count == 3)
        require(translator, is_between(ir, one, position, end),
                "bad argument #2 to 'insert' (position out of bounds)");
    const int most = last_position(translator, list, end);
    /* Wherever the value goes, the list gains an element. Saying so keeps a constant length a constant. */
    const bool has_known_end = count == 3 && is_constant(end);
    if (has_known_end) {
        const Value *last = table_field(translator, list, (Key){KEY_INTEGER, length->integer});
        table_write(translator, list, (Key){KEY_INTEGER, end->integer}, length->integer > 0 ? last : value,
                    ir_boolean(ir, true));
    }
    if (count == 3)
        shift(call, list, plus(ir, position, 1), has_known_end ? length : end, -1);
    for (int key = 1; key <= most; key++) {
        Node *is_here = ir_binary(ir, OP_EQUAL, position, ir_integer(ir, TYPE_I64, key));
        table_write(translator, list, (Key){KEY_INTEGER, key}, value, is_here);
    }
    return (Values){0};
}

/* LuaJIT has its own in Lua. */
static Values translate_remove(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    Node *length;
    const Value *list = list_argument(call, &length);
    Node *position = position_argument(call, 1, length);
    Node *is_valid = ir_or(ir, ir_binary(ir, OP_EQUAL, position, length),
                           is_between(ir, ir_integer(ir, TYPE_I64, 1), position, plus(ir, length, 1)));
    require(translator, is_valid, "bad argument #2 to 'remove' (position out of bounds)");
    Node *is_element = is_between(ir, ir_integer(ir, TYPE_I64, 1), position, length);
    if (metamethod_of(translator, list, "__newindex")->type.may != MAY_NIL)
        raise_unless(translator, is_element,
                     "a kernel cannot remove what a table with __newindex does not have", NULL);
    const Value *removed = index_value(translator, list, value_integer(translator, position));
    if (position != length)
        shift(call, list, position, plus(ir, length, -1), 1);
    table_set(translator, list, value_integer(translator, ir_binary(ir, OP_MAX, position, length)),
              translator->nil);
    return call_result(call, removed);
}

static Values translate_pack(const BuiltinCall *call) {
    return call_result(call, table_packed(call->translator, call->arguments));
}

/* The sizes are only hints, but the host checks them. */
static Values translate_create(const BuiltinCall *call) {
    Builder *ir = call->ir;
    Node *zero = ir_integer(ir, TYPE_I64, 0);
    for (int i = 0; i < 2; i++) {
        Node *size = position_argument(call, i, i == 0 ? NULL : zero);
        require(call->translator, is_between(ir, zero, size, ir_integer(ir, TYPE_I64, INT32_MAX)),
                arena_format(call->translator->arena, "bad argument #%d to 'create' (out of range)", i + 1));
    }
    return call_result(call, table_new(call->translator, (Values){0}));
}

/* Elements of the list that is the call's first argument. */
static Values unpack_range(const BuiltinCall *call, const Value *list, Node *first, Node *count,
                           bool is_raw) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    count = ir_binary(ir, OP_MAX, count, ir_integer(ir, TYPE_I64, 0));
    Node *fixed = count->is_invariant ? fix_value(translator, count) : NULL;
    count = fixed ? fixed : count;
    const double most = fmax(estimate_of(translator, count).most, 0);
    if (!ir->reachable || (!is_constant(count) && unroll_for_key(translator, count, !(most <= MAX_FIELDS))))
        return (Values){0};
    if (!(most <= MAX_FIELDS))
        refuse(translator,
               "a kernel can unpack at most %d values, and must know how many; give the range with constants",
               MAX_FIELDS);
    raise_unless(translator, ir_binary(ir, OP_LESS_EQUAL, count, ir_integer(ir, TYPE_I64, (int64_t)most)),
                 "too many results to unpack", NULL);
    /* A metamethod may bring paths together, while the values so far are in no register. */
    Roots roots = {.outer = translator->roots, .values = values_new(translator, (int)most)};
    translator->roots = &roots;
    for (int i = 0; i < roots.values.count && ir->reachable; i++) {
        const Value *key = value_integer(translator, plus(ir, first, i));
        Node *is_given = ir_binary(ir, OP_LESS, ir_integer(ir, TYPE_I64, i), count);
        if (is_raw || (value_is_table(translator, list) &&
                       metamethod_of(translator, list, "__index")->type.may == MAY_NIL)) {
            roots.values.items[i] =
                value_or_nil(translator, table_get(translator, table_argument(call), key), is_given, NULL);
            continue;
        }
        Join *fork = join_open(translator);
        if (fork_enter(translator, fork, is_given))
            fork_leave(translator, fork, values_one(translator, index_value(translator, list, key)));
        if (fork_enter(translator, fork, ir_boolean(ir, true)))
            fork_leave(translator, fork, values_one(translator, translator->nil));
        roots.values.items[i] = values_at(translator, fork_close(translator, fork), 0);
    }
    translator->roots = roots.outer;
    return values_counted(roots.values, count);
}

static Values translate_unpack(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const bool is_raw =
        translator->rules.host->table_library_is_raw && (value_is_table(translator, call_argument(call, 0)) ||
                                                         may_be_cdata(translator, call_argument(call, 0)));
    const Value *list = is_raw ? table_argument(call) : call_argument(call, 0);
    Node *first = position_argument(call, 1, ir_integer(ir, TYPE_I64, 1)), *length = NULL;
    if (call_argument(call, 2)->type.may & MAY_NIL)
        length = as_integer(translator,
                            number_of(translator,
                                      is_raw ? table_length(translator, list) : length_of(translator, list),
                                      "unpack as far as"));
    Node *count = plus(ir, ir_binary(ir, OP_SUBTRACT, position_argument(call, 2, length), first), 1);
    return unpack_range(call, list, first, count, is_raw);
}

/* `...` in a function whose varargs have a name. It follows what the function has done to their table. */
static Values translate_vararg_table(const BuiltinCall *call) {
    static const char *const improper = "vararg table has no proper 'n'";
    Translator *translator = call->translator;
    Builder *ir = call->ir;
    const Value *list = table_argument(call);
    const Value *field = table_get(translator, list, value_text(translator, "n"));
    require(translator, value_has_type(translator, field, "number"), improper);
    if (!ir->reachable)
        return (Values){0};
    const Number number = number_of(translator, field, "count varargs with");
    require(translator, number_is_integer(translator, number), improper);
    Node *count = as_integer(translator, number);
    require(translator,
            is_between(ir, ir_integer(ir, TYPE_I64, 0), count, ir_integer(ir, TYPE_I64, INT32_MAX / 2)),
            improper);
    return unpack_range(call, list, ir_integer(ir, TYPE_I64, 1), count, true);
}

const Builtin raw_builtins[] = {
    {"(vararg table)", translate_vararg_table, .takes_choices = true},
    {"(ipairs iterator)", translate_ipairs_iterator, .takes_choices = true},
    {"ipairs", translate_ipairs, .takes_choices = true},
    {"pairs", translate_pairs, .takes_choices = true},
    {"next", translate_next, .takes_choices = true},
    {"rawget", translate_rawget, .takes_choices = true},
    {"rawset", translate_rawset, .takes_choices = true},
    {"rawequal", translate_rawequal, .takes_choices = true},
    {"rawlen", translate_rawlen},
    {"getmetatable", translate_getmetatable, .takes_choices = true},
    {"setmetatable", translate_setmetatable, .takes_choices = true},
    {"unpack", translate_unpack, .takes_choices = true},
    {0},
};

const Builtin table_builtins[] = {
    {"create", translate_create},
    {"insert", translate_insert, .takes_choices = true},
    {"remove", translate_remove, .takes_choices = true},
    {"pack", translate_pack, .takes_choices = true},
    {"unpack", translate_unpack, .takes_choices = true},
    {0},
};
