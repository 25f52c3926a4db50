#include "runtime/interrupt.h"

#include "os/process.h"

/* Work that ends within a few looks is left to end, so a script that catches the error keeps its arrays. */
enum { LOOK_NANOSECONDS = 100000000, LOOKS_OF_GRACE = 3 };

static void look(void *data) {
    Interrupter *self = data;
    self->looks = self->source.is_pending(self->source.host) ? self->looks + 1 : 0;
    if (self->looks > LOOKS_OF_GRACE) {
        self->is_raised = true;
        *self->flag = 1;
    }
}

void interrupter_start(Interrupter *self, volatile int32_t *flag) {
    if (!flag || !self->source.is_pending)
        return;
    *flag = 0;
    *self = (Interrupter){.source = self->source, .flag = flag};
    self->is_running = ticker_start(&self->ticker, LOOK_NANOSECONDS, look, self);
}

/* A forked child has no such thread. */
void interrupter_end(Interrupter *self) {
    if (!self->is_running || process_is_forked())
        return;
    ticker_stop(&self->ticker);
    self->is_running = false;
}

void interrupter_lower(Interrupter *self) {
    if (!interrupter_is_raised(self))
        return;
    ticker_pause(&self->ticker);
    *self->flag = 0;
    self->is_raised = false;
    ticker_resume(&self->ticker);
}
