/* Equations are substituted away, and inequalities go by Fourier and Motzkin's elimination. Dividing each row
 * by its common factor, and rounding its constant down, keeps much of what integers rule out. As in Pugh's
 * Omega test, an elimination loses nothing if of each two bounds one has a coefficient of 1. */
#include "compiler/race/linear.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double LARGEST_TERM = 0x1p61;

bool linear_add(Linear *sum, const Linear *other, int64_t factor) {
    for (int i = 0; i <= LINEAR_VARIABLES; i++) {
        if (other->terms[i] == 0)
            continue;
        if (fabs((double)other->terms[i] * (double)factor) + fabs((double)sum->terms[i]) > LARGEST_TERM)
            return false;
        sum->terms[i] += other->terms[i] * factor;
    }
    return true;
}

typedef struct Eliminator {
    Constraints system;
    bool is_exact;
} Eliminator;

static void remove_row(Constraints *system, int row) {
    system->rows[row] = system->rows[--system->count];
    system->is_zero[row] = system->is_zero[system->count];
}

/* Dropping a row only admits more solutions. */
static void give_up_row(Eliminator *solver, int row) {
    remove_row(&solver->system, row);
    solver->is_exact = false;
}

/* Of two inequalities that differ only in their constants, the tighter stays. */
static bool merge_row(Constraints *system, int row) {
    Linear *form = &system->rows[row];
    for (int other = row + 1; other < system->count && !system->is_zero[row]; other++) {
        Linear *kept = &system->rows[other];
        if (system->is_zero[other] ||
            memcmp(form->terms + 1, kept->terms + 1, (size_t)system->variables * sizeof(int64_t)) != 0)
            continue;
        kept->terms[0] = form->terms[0] < kept->terms[0] ? form->terms[0] : kept->terms[0];
        return true;
    }
    return false;
}

/* False if a row cannot hold. */
static bool tighten(Constraints *system) {
    for (int row = system->count - 1; row >= 0; row--) {
        int64_t *terms = system->rows[row].terms;
        int64_t divisor = 0;
        for (int i = 1; i <= system->variables; i++)
            divisor = terms[i] == 0 ? divisor : greatest_divisor(llabs(terms[i]), divisor);
        if (divisor == 0 ? terms[0] < 0 || (system->is_zero[row] && terms[0] > 0)
                         : system->is_zero[row] && terms[0] % divisor != 0)
            return false;
        for (int i = 0; i <= system->variables && divisor > 1; i++)
            terms[i] = divide_down(terms[i], divisor);
        if (divisor == 0 || merge_row(system, row))
            remove_row(system, row);
    }
    return true;
}

/* Puts variable + form in the variable's place everywhere. */
static void substitute(Eliminator *solver, int variable, Linear form) {
    for (int row = solver->system.count - 1; row >= 0; row--) {
        Linear *target = &solver->system.rows[row];
        if (target->terms[variable] != 0 && !linear_add(target, &form, target->terms[variable]))
            give_up_row(solver, row);
    }
}

/* Without a coefficient of 1, a change of variable does a step of Euclid's algorithm on the others. */
static void reduce_equation(Eliminator *solver, int row) {
    const Linear equation = solver->system.rows[row];
    int least = 0;
    for (int i = 1; i <= solver->system.variables; i++) {
        if (equation.terms[i] != 0 && (least == 0 || llabs(equation.terms[i]) < llabs(equation.terms[least])))
            least = i;
    }
    const int64_t pivot = equation.terms[least];
    Linear change = {{0}};
    for (int i = 0; i <= solver->system.variables; i++)
        change.terms[i] = i == least && llabs(pivot) != 1 ? 0 : -(equation.terms[i] / pivot);
    substitute(solver, least, change);
}

/* What is exact goes first, and then what makes the fewest rows. 0 if no variable is left. */
static int choose_variable(const Constraints *system, bool *is_exact) {
    int best = 0, best_cost = 0;
    for (int i = 1; i <= system->variables; i++) {
        int counts[2] = {0}, steep[2] = {0};
        for (int row = 0; row < system->count; row++) {
            const int64_t term = system->rows[row].terms[i];
            counts[term > 0] += term != 0;
            steep[term > 0] += llabs(term) > 1;
        }
        const bool loses = steep[0] > 0 && steep[1] > 0;
        const int cost = counts[0] * counts[1] + (loses ? LINEAR_ROWS * LINEAR_ROWS : 0);
        if (counts[0] + counts[1] > 0 && (best == 0 || cost < best_cost)) {
            best = i;
            best_cost = cost;
            *is_exact = !loses;
        }
    }
    return best;
}

static void eliminate(Eliminator *solver, int variable) {
    Constraints *system = &solver->system;
    const int count = system->count;
    for (int low = 0; low < count; low++) {
        for (int high = 0; high < count && system->rows[low].terms[variable] > 0; high++) {
            if (system->rows[high].terms[variable] >= 0)
                continue;
            Linear sum = {{0}};
            if (system->count < LINEAR_ROWS &&
                linear_add(&sum, &system->rows[low], -system->rows[high].terms[variable]) &&
                linear_add(&sum, &system->rows[high], system->rows[low].terms[variable])) {
                system->is_zero[system->count] = false;
                system->rows[system->count++] = sum;
            } else {
                solver->is_exact = false;
            }
        }
    }
    for (int row = count - 1; row >= 0; row--) {
        if (system->rows[row].terms[variable] != 0)
            remove_row(system, row);
    }
}

Certainty linear_solve(const Constraints *constraints) {
    Eliminator solver;
    Constraints *system = &solver.system;
    solver.is_exact = true;
    system->count = constraints->count;
    system->variables = constraints->variables;
    memcpy(system->rows, constraints->rows, (size_t)system->count * sizeof(Linear));
    memcpy(system->is_zero, constraints->is_zero, sizeof system->is_zero);
    while (tighten(system)) {
        int row = 0;
        while (row < system->count && !system->is_zero[row])
            row++;
        if (row < system->count) {
            reduce_equation(&solver, row);
            continue;
        }
        bool is_exact = true;
        const int variable = choose_variable(system, &is_exact);
        if (variable == 0)
            return solver.is_exact ? CERTAINLY : POSSIBLY;
        solver.is_exact = solver.is_exact && is_exact;
        eliminate(&solver, variable);
    }
    return CERTAINLY_NOT;
}
