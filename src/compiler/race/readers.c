#include "compiler/race/readers.h"

#include "compiler/ir/clone.h"
#include "compiler/race/shadow.h"

/* Each read gets a check at each store. */
enum { MOST_SITES = 16, MAX_DEPTH = 6 };

/* Gives the dimension of the launch that the index follows, or -1. */
static int dimension_of(const Node *index) {
    while (index->op == OP_CONVERT)
        index = index->operands[0];
    return index->op == OP_INDEX ? (int)index->integer : -1;
}

static bool has_plain_indices(const Node *load) {
    unsigned followed = 0;
    for (int i = 1; i < load->count; i++) {
        const int dimension = dimension_of(load->operands[i]);
        if (dimension < 0 ? !is_same_for_launch(load->operands[i], MAX_DEPTH) : followed >> dimension & 1)
            return false;
        followed |= dimension < 0 ? 0 : 1U << dimension;
    }
    return true;
}

static bool is_always_made(const Function *function, const Node *load) {
    const Node *node = function->body;
    while (node && node != load)
        node = straight_on(node);
    return node && is_integer(load->operands[0], 1);
}

bool are_readers_known(const Function *function, const SiteSurvey *survey, const uint8_t *needs) {
    const Site *sites = survey->model.sites.items;
    Node *const *accesses = survey->accesses.items;
    const int count = survey->accesses.count;
    bool are_known = !function->module->is_cooperative && count <= MOST_SITES;
    for (int site = 0; site < count && are_known; site++) {
        if (!needs[site])
            continue;
        const Node *access = accesses[site];
        are_known =
            sites[site].use == USE_READ
                ? access->op == OP_LOAD && has_plain_indices(access) && is_always_made(function, access)
                : access->op == OP_STORE && writes_only_changes(&sites[site], needs[site]);
        /* A store's check takes the values of the read's indices. */
        for (int other = 0; other < count && are_known && sites[site].use == USE_READ; other++) {
            are_known = !needs[other] || sites[other].use == USE_READ ||
                        sites[other].array != sites[site].array ||
                        (access->id < accesses[other]->id && node_is_within(accesses[other], access->parent));
        }
    }
    return are_known;
}

static Node *compare(Builder *builder, Op op, Node *a, Node *b) {
    const Type type = a->type == b->type ? a->type : TYPE_I64;
    return ir_binary(builder, op, ir_convert(builder, type, a), ir_convert(builder, type, b));
}

typedef struct OtherReader {
    Node *exists, *element;
} OtherReader;

/* Finds another element that loads the cell at those indices. */
static OtherReader reader_of(Cloner *cloner, const Node *load, Node *const *cell) {
    Builder *builder = cloner->builder;
    Module *module = builder->function->module;
    Node *owns[MAX_RANK] = {0}, *places[MAX_RANK] = {0};
    Node *reads = ir_boolean(builder, true), *differs = ir_boolean(builder, false);
    for (int i = 1; i < load->count; i++) {
        Node *index = clone_of(cloner, load->operands[i]);
        Node *is_same = compare(builder, OP_EQUAL, index, cell[i - 1]);
        const int dimension = dimension_of(load->operands[i]);
        if (dimension < 0) {
            reads = ir_and(builder, reads, is_same);
        } else {
            owns[dimension] = index;
            places[dimension] = cell[i - 1];
            differs = ir_or(builder, differs, ir_not(builder, is_same));
        }
    }
    Node *zero = ir_integer(builder, TYPE_I64, 0), *one = ir_integer(builder, TYPE_I64, 1), *element = zero;
    for (int dimension = 0; dimension < module->rank; dimension++) {
        Node *extent = ir_leaf(builder, OP_PARAMETER, TYPE_I64,
                               module_input(module, INPUT_EXTENT, 0, dimension, 0, NULL));
        Node *place = places[dimension];
        if (!place) {
            /* Elements that differ only here read one cell, so any other place will do. */
            Node *has_others = ir_binary(builder, OP_LESS, one, extent);
            Node *is_first =
                ir_binary(builder, OP_EQUAL, ir_leaf(builder, OP_INDEX, TYPE_I64, dimension), zero);
            place = ir_select(builder, ir_and(builder, has_others, is_first), one, zero);
            differs = ir_or(builder, differs, has_others);
        } else if (place != owns[dimension]) {
            reads = ir_and(builder, reads, compare(builder, OP_LESS, place, extent));
        }
        element = ir_binary(builder, OP_ADD, ir_binary(builder, OP_MULTIPLY, element, extent),
                            ir_convert(builder, TYPE_I64, place));
    }
    return (OtherReader){.exists = ir_and(builder, reads, differs), .element = element};
}

typedef struct ReaderChecks {
    const SiteSurvey *survey;
    const uint8_t *needs;
    DescribeRace *describe;
} ReaderChecks;

/* A store that changes nothing is left out, since another element may be reading the cell. */
static Node *check_store(Cloner *cloner, const Node *node) {
    const ReaderChecks *checks = cloner->context;
    const NodeList *accesses = &checks->survey->accesses;
    Builder *builder = cloner->builder;
    int site = 0;
    while (site < accesses->count && accesses->items[site] != node)
        site++;
    if (site == accesses->count || node->op != OP_STORE || !checks->needs[site])
        return clone_plain(cloner, node);
    Node *cell[MAX_RANK];
    for (int i = 2; i < node->count; i++)
        cell[i - 2] = clone_of(cloner, node->operands[i]);
    Node *changes = changes_cell(cloner, node, cell);
    for (int other = 0; other < accesses->count; other++) {
        const Node *load = accesses->items[other];
        if (load->op != OP_LOAD || load->array != node->array || !checks->needs[other])
            continue;
        const OtherReader reader = reader_of(cloner, load, cell);
        require_no_race(builder, ir_not(builder, ir_and(builder, changes, reader.exists)), reader.element,
                        checks->describe(builder->function->module, checks->survey, site, other));
    }
    return clone_replacing(cloner, node, 0, changes);
}

Function *check_against_readers(const Function *function, const SiteSurvey *survey, const uint8_t *needs,
                                DescribeRace *describe) {
    ReaderChecks checks = {.survey = survey, .needs = needs, .describe = describe};
    return clone_function(function, (Cloner){.rewrite = check_store, .context = &checks});
}
