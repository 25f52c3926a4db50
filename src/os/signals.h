/* Keeps the host's signal handlers. LLVM, the compiler of several OpenCL drivers, installs its own for
 * SIGINT, SIGTERM, SIGHUP, SIGUSR1 and the faults, even when PoCL is only asked for its devices. */
#ifndef LUA_GPU_OS_SIGNALS_H
#define LUA_GPU_OS_SIGNALS_H

/* These stand around whatever may start a driver or its compiler. Pairs may overlap, on any threads. Inside
 * one, child processes can be waited for even if the host ignores SIGCHLD. */
void signals_remember(void);
void signals_restore(void);
/* Ends the pairs of the parent's other threads, in a new child. */
void signals_forget(void);

typedef enum SignalAction { SIGNAL_DEFAULT, SIGNAL_IGNORED, SIGNAL_HANDLED } SignalAction;

/* What Ctrl-C would do now. Any thread may ask. Windows does not tell, so there it counts as handled until
 * the first one comes, which is when C's `signal` drops a handler. */
SignalAction signals_interrupt_action(void);

#endif
