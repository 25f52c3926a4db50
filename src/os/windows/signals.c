#include "os/system.h"

#ifdef _WIN32

#include "os/signals.h"

#include "os/library.h"

#include <stdatomic.h>
#include <windows.h>

/* A compiler adds its handlers to a list here, and leaves the host's on it. */
void signals_remember(void) {}

void signals_restore(void) {}

void signals_forget(void) {}

static atomic_bool was_interrupted;

/* The newest handler is asked first, and this one passes every event on. */
static BOOL WINAPI note_event(DWORD event) {
    if (event == CTRL_C_EVENT)
        was_interrupted = true;
    return FALSE;
}

SignalAction signals_interrupt_action(void) {
    static atomic_bool is_watching;
    if (!atomic_exchange(&is_watching, true)) {
        library_pin_self();
        (void)SetConsoleCtrlHandler(note_event, TRUE);
    }
    return was_interrupted ? SIGNAL_DEFAULT : SIGNAL_HANDLED;
}

#endif
