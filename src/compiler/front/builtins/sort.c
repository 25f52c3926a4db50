/* `table.sort` of a list that the kernel has made, as Batcher's odd-even merge network. Its comparisons are
 * at constant keys, so the elements stay in registers. Lua leaves the order of ties open, and so does this.
 */
#include "compiler/front/builtins/builtins.h"
#include "compiler/front/objects/objects.h"

typedef struct Sorting {
    const BuiltinCall *call;
    Node *length;
} Sorting;

/* A call may move objects, so the list is read from the arguments each time. Their registers keep it in
 * place. */
static const Value *element(const Sorting *sorting, int key) {
    Translator *translator = sorting->call->translator;
    return table_field(translator, only_tables(translator, call_argument(sorting->call, 0)),
                       (Key){KEY_INTEGER, key});
}

static const Value *precedes(const Sorting *sorting, const Value *a, const Value *b) {
    Translator *translator = sorting->call->translator;
    const Value *order = call_argument(sorting->call, 1);
    if (order->type.may == MAY_NIL)
        return operate(translator, OPERATOR_LESS, a, b);
    const Value *verdict = values_at(translator, call_value(translator, order, VALUES(translator, a, b)), 0);
    return value_boolean(translator, value_is(translator, verdict, MAY_PAYLOAD | MAY_TRUE));
}

static void order_pair(const Sorting *sorting, int low, int high) {
    Translator *translator = sorting->call->translator;
    Builder *ir = translator->ir;
    Join *fork = join_open(translator);
    if (fork_enter(translator, fork,
                   ir_binary(ir, OP_LESS_EQUAL, ir_integer(ir, TYPE_I64, high), sorting->length))) {
        const Value *swaps =
            precedes(sorting, value_refine(translator, element(sorting, high), ~(unsigned)MAY_NIL),
                     value_refine(translator, element(sorting, low), ~(unsigned)MAY_NIL));
        fork_leave(translator, fork, values_one(translator, swaps));
    }
    if (fork_enter(translator, fork, ir_boolean(ir, true)))
        fork_leave(translator, fork,
                   values_one(translator, value_boolean(translator, ir_boolean(ir, false))));
    Node *swaps = value_is(translator, values_at(translator, fork_close(translator, fork), 0), MAY_TRUE);
    if (!ir->reachable)
        return;
    const Value *list = only_tables(translator, call_argument(sorting->call, 0));
    const Value *first = element(sorting, low), *second = element(sorting, high);
    /* An element that may be missing is there if they swap, and must not make the other one's cell look so.
     */
    table_write(translator, list, (Key){KEY_INTEGER, low},
                value_refine(translator, second, ~(unsigned)MAY_NIL), swaps);
    table_write(translator, list, (Key){KEY_INTEGER, high},
                value_refine(translator, first, ~(unsigned)MAY_NIL), swaps);
}

/* With NaN, Lua gives an order that depends on its algorithm, or raises this. */
static void require_no_nan(const Sorting *sorting, int count) {
    Translator *translator = sorting->call->translator;
    Builder *ir = translator->ir;
    for (int key = 1; key <= count && count > 1; key++) {
        const Value *value = element(sorting, key);
        if (kind_is_number(value->type.kind) && type_is_float(value->number->type))
            require(translator,
                    ir_or(ir, ir_not(ir, value->has_payload),
                          ir_binary(ir, OP_EQUAL, value->number, value->number)),
                    "invalid order for sorting: the list holds NaN");
    }
}

static Values translate_sort(const BuiltinCall *call) {
    Translator *translator = call->translator;
    Sorting sorting = {.call = call};
    const Value *list = list_argument(call, &sorting.length);
    int count = 0;
    while (table_field(translator, list, (Key){KEY_INTEGER, count + 1})->type.may & ~MAY_NIL)
        count++;
    require_no_nan(&sorting, count);
    /* Sorted runs of `run` elements merge in pairs, by comparisons across ever smaller gaps. */
    for (int run = 1; run < count; run *= 2) {
        for (int gap = run; gap >= 1; gap /= 2) {
            for (int low = gap % run; low + gap < count && call->ir->reachable; low++) {
                const bool is_lower_of_pair = (low - gap % run) / gap % 2 == 0;
                if (is_lower_of_pair && low / (2 * run) == (low + gap) / (2 * run))
                    order_pair(&sorting, low + 1, low + gap + 1);
            }
        }
    }
    return (Values){0};
}

const Builtin sort_builtins[] = {
    {"sort", translate_sort, .takes_choices = true},
    {0},
};
