#include "runtime/program/gate.h"

#include "os/machine.h"
#include "os/process.h"

/* A forked child has none of the threads, and one of them may have held the lock. */
static bool is_usable(const Gate *gate) {
    return gate->is_open && gate->forks == process_fork_count();
}

static void admit(Gate *gate, Turn *turn) {
    Turn **link = &gate->first, *previous = NULL;
    for (; *link != turn; link = &previous->next)
        previous = *link;
    *link = turn->next;
    if (gate->last == turn)
        gate->last = previous;
    turn->has_come = true;
    gate->inside++;
    monitor_wake_all(&gate->monitor);
}

static void admit_next(Gate *gate) {
    if (gate->first && gate->inside < gate->room && !gate->is_shut)
        admit(gate, gate->first);
}

/* A core is left to the script, where there are enough. */
void gate_join(Gate *gate, Turn *turn) {
    if (!is_usable(gate)) {
        const int cores = machine_cores();
        *gate = (Gate){.is_open = true, .forks = process_fork_count(), .room = cores > 2 ? cores - 1 : cores};
        monitor_init(&gate->monitor);
    }
    monitor_lock(&gate->monitor);
    *turn = (Turn){0};
    if (!gate->is_shut) {
        *(gate->first ? &gate->last->next : &gate->first) = turn;
        gate->last = turn;
    }
    admit_next(gate);
    monitor_unlock(&gate->monitor);
}

void gate_hurry(Gate *gate, Turn *turn) {
    monitor_lock(&gate->monitor);
    if (!turn->has_come && !gate->is_shut)
        admit(gate, turn);
    monitor_unlock(&gate->monitor);
}

bool gate_enter(Gate *gate, Turn *turn) {
    monitor_lock(&gate->monitor);
    while (!turn->has_come && !gate->is_shut)
        monitor_wait(&gate->monitor);
    const bool has_come = turn->has_come;
    monitor_unlock(&gate->monitor);
    return has_come;
}

void gate_leave(Gate *gate) {
    monitor_lock(&gate->monitor);
    gate->inside--;
    admit_next(gate);
    monitor_wake_all(&gate->monitor);
    monitor_unlock(&gate->monitor);
}

void gate_shut(Gate *gate) {
    if (!is_usable(gate))
        return;
    monitor_lock(&gate->monitor);
    gate->is_shut = true;
    gate->first = gate->last = NULL;
    monitor_wake_all(&gate->monitor);
    while (gate->inside > 0)
        monitor_wait(&gate->monitor);
    monitor_unlock(&gate->monitor);
}
