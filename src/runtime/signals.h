/* Keeps the host's signal handlers. LLVM, the compiler of several OpenCL drivers, installs its own for
 * SIGINT, SIGTERM, SIGHUP, SIGUSR1 and the faults, even when PoCL is only asked for its devices. */
#ifndef LUA_GPU_RUNTIME_SIGNALS_H
#define LUA_GPU_RUNTIME_SIGNALS_H

/* These stand around whatever may start a driver or its compiler. Pairs may overlap, on any threads. */
void signals_remember(void);
void signals_restore(void);

#endif
