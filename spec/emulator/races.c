/* Accesses whose outcome a GPU leaves to chance. */
#include "machine.h"

#include <inttypes.h>
#include <stdlib.h>

static bool is_concurrent(const Machine *machine, Access earlier, Access now) {
    const bool is_ordered_in_warp =
        earlier.thread / WARP_SIZE == now.thread / WARP_SIZE && earlier.warp_period != now.warp_period;
    return earlier.period == machine->period && earlier.thread != now.thread && !is_ordered_in_warp &&
           !(earlier.is_atomic && now.is_atomic);
}

/* A thread reads a byte of shared memory that another changes, with no barrier in between. */
void check_for_race(Machine *machine, const Thread *thread, const Instruction *at, uint32_t address) {
    if (at->may_race)
        return;
    const Access now = {machine->period, machine->warp_periods[thread->number / WARP_SIZE],
                        (uint16_t)thread->number, at->action == DO_ATOMIC};
    for (uint32_t byte = address; byte < address + at->type.bits / 8U; byte++) {
        History *history = &machine->histories[byte];
        const Access *rival = NULL;
        /* Of several plain stores, one stays. */
        const bool overwrites = at->action == DO_STORE && !history->write.is_atomic;
        if (!overwrites && is_concurrent(machine, history->write, now))
            rival = &history->write;
        for (int i = 0; i < 2 && at->action != DO_LOAD; i++) {
            if (is_concurrent(machine, history->reads[i], now))
                rival = &history->reads[i];
        }
        if (rival)
            thread_fault(machine, thread, at, CUDA_ERROR_LAUNCH_FAILED,
                         "a race with a %s by thread %d, at the shared address %#x",
                         rival == &history->write ? "write" : "read", rival->thread, byte);

        /* Of the readers, the first and the latest other one are kept: a writer differs from one of them. */
        if (at->action != DO_LOAD)
            history->write = now;
        else
            history->reads[history->reads[0].period == now.period && history->reads[0].thread != now.thread] =
                now;
    }
}

/* A launch both changes a byte and loads it as read-only, as a wrong `restrict` makes it do. Bytes are
 * followed only once their allocation has had both uses, which few have. */
void check_read_only(Machine *machine, const Thread *thread, const Instruction *at, uint64_t address) {
    enum { READ_ONLY = 1, WRITTEN = 2, BOTH = 3 };
    Allocation *allocation = memory_found(at->hint);
    if (allocation->launch != machine->number) {
        free(allocation->byte_uses);
        allocation->byte_uses = NULL;
        allocation->uses = 0;
        allocation->launch = machine->number;
    }
    const unsigned char use = at->action == DO_LOAD ? READ_ONLY : WRITTEN;
    if ((allocation->uses |= use) != BOTH)
        return;
    if (!allocation->byte_uses)
        allocation->byte_uses = allocate_or_abort(allocation->size);
    for (int byte = 0; byte < at->type.bits / 8; byte++) {
        if ((allocation->byte_uses[address - allocation->address + (size_t)byte] |= use) == BOTH)
            thread_fault(machine, thread, at, CUDA_ERROR_LAUNCH_FAILED,
                         "the global address %#" PRIx64 " is both written and loaded as read-only", address);
    }
}
