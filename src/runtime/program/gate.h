/* Lets a device's background builds run a few at a time. Each has a thread, which waits here for its turn. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_GATE_H
#define LUA_GPU_RUNTIME_PROGRAM_GATE_H

#include "os/thread.h"

/* All zeros is one that has not been used. */
typedef struct Gate {
    bool is_open;
    unsigned forks; /* of the process when it was opened */
    Monitor monitor;
    int inside, room;
    bool is_shut;
    struct Turn *first, *last; /* that wait */
} Gate;

/* A build's place in the line. */
typedef struct Turn {
    struct Turn *next;
    bool has_come;
} Turn;

/* The device's own thread calls these two. Turns come in the order of joining, unless one is hurried, which
 * gives it its turn at once. */
void gate_join(Gate *gate, Turn *turn);
void gate_hurry(Gate *gate, Turn *turn);

/* Waits for the turn. Gives false if the gate has been shut, and otherwise gate_leave must follow. */
bool gate_enter(Gate *gate, Turn *turn);
void gate_leave(Gate *gate);

/* Turns away those that wait, and waits for those inside. Any thread may call it. */
void gate_shut(Gate *gate);

#endif
